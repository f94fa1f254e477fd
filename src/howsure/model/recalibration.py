"""Suiting a fitted model to new rows with outcomes, by a change of its location and spread."""

from dataclasses import replace

import numpy as np

from howsure.arrays import TINY, Array, effective_weights, last_axis_slowest, log_sum_exp
from howsure.columns import Cells, has_outcome
from howsure.columns.outcome import on_latent_scale
from howsure.errors import HowsureError
from howsure.families import Family, Observations, Rescaling
from howsure.model.model import Model
from howsure.model.rescaler import Rescaler

LEAST_ROWS = 5
MOST_ROWS = 20_000
"""They fix a shift to about a hundredth of the noise's sd."""

MOST_SHARE_BEYOND = 0.05
"""Of the rows. Fewer count as lying at the bound, which hardly moves the result."""

COMPONENTS = 48
"""Of each row's mixture. The search evaluates its likelihood about a hundred times."""


def recalibrated(
    model: Model, cells: Cells, observed: Observations, weights: Array, rng: np.random.Generator
) -> Model:
    """Each draw of the model gets its own draw of the rescaling, so that doubt joins `model`."""
    family = model.predictor.family
    rows = np.flatnonzero(has_outcome(observed.points) & (weights > 0))
    if len(rows) < LEAST_ROWS:
        raise HowsureError(
            f"Recalibrating takes {LEAST_ROWS} rows with an outcome, not {len(rows)}."
        )
    for name, values in zip(
        model.outcome.names, observed.points[rows].reshape(len(rows), -1).T, strict=True
    ):
        if (count := np.count_nonzero(~np.isnan(values))) < LEAST_ROWS:
            raise HowsureError(f"Recalibrating takes {LEAST_ROWS} rows with {name!r}, not {count}.")
    for name, scale, values in zip(
        model.outcome.names, model.outcome.scales, observed.points[rows].T, strict=False
    ):
        if scale.bounds.is_beyond(values).mean() > MOST_SHARE_BEYOND:
            raise HowsureError(
                f"Many of these outcomes lie beyond the model's bounds for {name!r}, which "
                "recalibrating cannot move. Fit it anew, with wider bounds."
            )
    if family.support.excludes(observed.points[rows]).any():
        raise HowsureError(f"The model predicts {family.support.name}, and y holds other numbers.")
    rows = np.sort(rng.permutation(rows)[:MOST_ROWS])
    prediction, observed = model.predict_cells(cells).elements[rows], observed[rows]
    weights = effective_weights(weights[rows])

    by_row = prediction.map(lambda distribution, _: distribution.thinned_mixture(COMPONENTS))
    outputs = last_axis_slowest(by_row.swapaxes(0, 1))
    if any(model.outcome.scales):
        observed, _ = on_latent_scale(observed, model.outcome.scales)
    rescaler = _rescaler(family, outputs, observed.points)
    if observed.lower.shape[1:] == (1,):
        observed = observed.map(lambda ends: ends[:, 0])

    def loss(rescaling: Rescaling) -> float:
        each = family.log_likelihood(observed, family.split(family.rescale(outputs, rescaling)))
        return -float(weights @ log_sum_exp(each, axis=0))

    mode, draws = rescaler.posterior(loss, prediction.source.draws, rng)
    return replace(
        model,
        predictor=model.predictor.rescaled(rescaler(draws)),
        validation=None,
        recalibrations=(*model.recalibrations, _sentence(rescaler, mode, len(rows))),
    )


def _rescaler(family: Family, outputs: Array, y: Array) -> Rescaler:
    """A slope turns about the mean log odds, and a shift with units counts in typical errors."""
    rescaler = Rescaler.plain(family)
    if rescaler.has_classes:
        return replace(rescaler, pivot=outputs.mean(axis=(0, 1))[: family.locations])
    if family.has_units:
        errors = y - family.moments(outputs)[0].mean(axis=0)
        return replace(
            rescaler, unit=np.sqrt(np.mean(errors**2, axis=0, where=np.isfinite(errors))) + TINY
        )
    return rescaler


def _sentence(rescaler: Rescaler, mode: Array, rows: int) -> str:
    shifts, log_factors = rescaler.split(mode)
    by = ", ".join(f"{shift:+.3g}" for shift in shifts)
    times = ", ".join(f"{factor:.2f}" for factor in np.exp(log_factors))
    if rescaler.has_classes:
        change = f"log odds {by}, slope times {times}"
    elif rescaler.family.spread_powers.any():
        change = f"location {by}, spread times {times}"
    else:
        change = f"location {by}; this family has no spread of its own to change"
    return f"Recalibrated on {rows:,} rows: {change}. Any coefficients shown are from before."
