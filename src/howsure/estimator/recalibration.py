"""The adjustment that suits a fitted model to new rows with outcomes."""

from dataclasses import replace

import numpy as np

from howsure.arrays import Array, effective, log_sum_exp, side_by_side
from howsure.columns import has_outcome
from howsure.errors import HowsureError
from howsure.estimator.adjustment import Adjuster, Adjustment
from howsure.families import ClassFamily, Family
from howsure.prediction import Prediction

LEAST_ROWS, MOST_ROWS = 5, 20_000


def recalibration(
    prediction: Prediction, family: Family, y: Array, weights: Array, rng: np.random.Generator
) -> tuple[Adjustment, str]:
    """An adjustment for each draw of the model, and a sentence on it."""
    rows = np.flatnonzero(has_outcome(y) & (weights > 0))
    if len(rows) < LEAST_ROWS:
        raise HowsureError(
            f"Recalibrating takes {LEAST_ROWS} rows with an outcome, not {len(rows)}."
        )
    if getattr(family, "counts", False) and ((y[rows] < 0) | (y[rows] % 1 > 0)).any():
        raise HowsureError("The model predicts counts, and y holds other numbers.")
    rows = np.sort(rng.permutation(rows)[:MOST_ROWS])
    prediction, y, weights = prediction[rows], y[rows], effective(weights[rows])
    outputs = side_by_side(prediction.map(lambda block, _: block.evenly(48)).swapaxes(0, 1))
    adjuster = Adjuster.plain(family)
    if isinstance(family, ClassFamily):
        adjuster = replace(adjuster, pivot=outputs.mean(axis=(0, 1))[: len(adjuster.unit)])
    elif not getattr(family, "counts", False):
        errors = y - prediction.expected()
        adjuster = replace(adjuster, unit=np.sqrt(np.mean(errors**2, axis=0)) + 1e-300)
    y = y[:, 0] if y.shape[1:] == (1,) else y

    def loss(adjustment: Adjustment) -> float:
        return -float(weights @ log_sum_exp(-family.nll(adjustment(family, outputs), y), axis=0))

    mode, draws = adjuster.draws(loss, prediction.source.draws, rng)
    shifts, factors = mode[: len(adjuster.unit)] * adjuster.unit, np.exp(mode[len(adjuster.unit) :])
    what = ("log odds", "slope") if isinstance(family, ClassFamily) else ("location", "spread")
    note = (
        f"Recalibrated on {len(rows):,} rows: {what[0]} {', '.join(f'{s:+.3g}' for s in shifts)}, "
        f"{what[1]} times {', '.join(f'{f:.2f}' for f in factors)}. "
        "Any coefficients shown are from before."
    )
    return adjuster(draws), note
