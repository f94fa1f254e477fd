"""What each treatment would do: for one person, and on average over a cohort.

Let m[a, f, d] be a row's expected outcome under arm a, fill f and draw d. Every arm gets the same
fills and draws (see `assignment`), so what they share cancels in

    difference[a, f, d] = m[a, f, d] - m[reference, f, d]

A person's range is over fills and draws. It holds the average difference for people like them, and
not their own, which no trial can show. A cohort's is over the draws alone, of the mean over its
rows and their fills: the g-formula of Robins (1986).
"""

from dataclasses import replace
from functools import partial
from typing import NamedTuple, Self, cast

import numpy as np
import pandas as pd

from howsure.arrays import Array, slices
from howsure.columns import Category, Cells
from howsure.errors import HowsureError
from howsure.model.assignment import CAUSAL
from howsure.model.expectations import by_draw, central_range, chosen, long_table, measure_name
from howsure.model.model import Model
from howsure.model.predictor import Detail
from howsure.prediction import Prediction
from howsure.prediction.distribution import Distribution
from howsure.work import progress

PAIRS = 4096
"""Of a fill and a draw, for a person. Each draw, and each fill, is in equally many."""

NUMBERS_AT_ONCE = 4_000_000


class Contrast(NamedTuple):
    """Each is (rows, arms, classes or targets).

    Attributes:
        mean: the expected outcome.
        highest, lowest: the chance that it is so under this arm. Ties are shared.
    """

    mean: Array
    difference: Array
    lower: Array
    upper: Array
    highest: Array
    lowest: Array

    @classmethod
    def of(cls, means: Array, level: float, draws: int) -> Self:
        """From (rows, arms, equally likely values, classes or targets)."""
        differences = means - means[:, :1]
        lower, upper = central_range(differences, level, 2, draws)

        def chance(is_extreme: Array) -> Array:
            shares = (is_extreme / is_extreme.sum(axis=1, keepdims=True)).mean(axis=2)
            return np.asarray(shares if draws > 1 else shares * np.nan)

        highest = chance(means == means.max(axis=1, keepdims=True))
        lowest = chance(means == means.min(axis=1, keepdims=True))
        return cls(means.mean(axis=2), differences.mean(axis=2), lower, upper, highest, lowest)


def treatment_of(model: Model) -> Category:
    if model.schema.treatment is None:
        raise HowsureError(
            "This model has no treatment. Name its column when fitting, with treatment= or "
            "--treatment."
        )
    return cast(Category, model.schema.columns[model.schema.treatment_place])


def for_people(model: Model, cells: Cells, places: list[int], level: float) -> Contrast:
    rows, arms, parts = _count(cells), len(treatment_of(model).levels), []
    with progress("Comparing treatments", rows) as advance:
        for part in slices(rows, NUMBERS_AT_ONCE // (arms * PAIRS * len(places)) + 1):
            predictions = _under_each_arm(model, cells[np.arange(rows)[part]], Detail.FULL)
            means = [own.map(partial(_paired_means, model, places)) for own in predictions]
            parts.append(Contrast.of(np.stack(means, axis=1), level, predictions[0].source.draws))
            advance(part.stop - part.start)
    return Contrast(*map(np.concatenate, zip(*parts, strict=True)))


def for_cohort(
    model: Model, cells: Cells, places: list[int], level: float, weights: Array
) -> Contrast:
    """As if the cohort were one row."""
    rows, shares, totals = _count(cells), weights / weights.sum(), []
    with progress("Comparing treatments", rows) as advance:
        for part in slices(rows, NUMBERS_AT_ONCE // PAIRS):
            predictions = _under_each_arm(model, cells[np.arange(rows)[part]], Detail.REDUCED)
            totals.append(
                [np.tensordot(shares[part], by_draw(own, places), 1) for own in predictions]
            )
            advance(part.stop - part.start)
    means = np.sum(totals, axis=0)[None]
    return Contrast.of(means, level, means.shape[2])


def as_table(
    model: Model, contrast: Contrast, places: list[int], index: pd.Index | None
) -> pd.DataFrame:
    """`index` is that of the rows, or None for a cohort."""
    keys = {} if index is None else {"row": index.to_flat_index()}
    table = long_table(
        keys | {"treatment": pd.Index(treatment_of(model).levels)},
        model.outcome,
        places,
        difference=contrast.difference,
        lower=contrast.lower,
        upper=contrast.upper,
        best=contrast.highest,
    )
    table.attrs["measure"] = measure_name(model.outcome, places)
    table.attrs["notes"] = [
        f"Differences are from {treatment_of(model).levels[0]}. 'best' is the chance that an arm "
        "gives the highest value, so for a bad outcome it is the chance of being worst.",
        CAUSAL,
    ]
    return table


def _count(cells: Cells) -> int:
    if not len(cells.index):
        raise HowsureError("There are no rows to compare treatments for.")
    return len(cells.index)


def _under_each_arm(model: Model, cells: Cells, detail: Detail) -> list[Prediction]:
    predictions = []
    for arm in range(len(treatment_of(model).levels)):
        values = cells.values.copy()
        values[model.schema.treatment_place] = arm
        predictions.append(model.predict_cells(replace(cells, values=values), detail))
    return predictions


def _paired_means(
    model: Model, places: list[int], distribution: Distribution, positions: Array
) -> Array:
    """(rows, PAIRS, places), from a block that has every fill under every draw."""
    block = distribution.block
    fills, draws = block.outputs.shape[1:3]
    turn, draw = np.divmod(np.arange(PAIRS), draws)
    if fills == 1:
        return chosen(distribution.moments()[0][:, 0], model.outcome, places)[:, draw]
    fill = (draw + turn * max(fills * draws // PAIRS, 1)) % fills
    paired = Distribution(replace(block, pairs=block.outputs[:, fill, draw]), distribution.scales)
    return chosen(paired.pair_means(), model.outcome, places)
