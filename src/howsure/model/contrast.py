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
from itertools import compress
from typing import NamedTuple, Self, cast

import numpy as np
import pandas as pd

from howsure.arrays import Array, slices
from howsure.columns import Category, Cells
from howsure.errors import HowsureError
from howsure.model.assignment import CAUSAL
from howsure.model.expectations import (
    NO_RANGE,
    by_draw,
    central_range,
    chosen,
    long_table,
    measure_name,
)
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

    For a network, all but `mean` and `difference` are NaN.
    """

    mean: Array
    difference: Array
    lower: Array
    upper: Array
    highest: Array
    lowest: Array

    @classmethod
    def of(cls, means: Array, level: float, is_posterior: bool) -> Self:
        """From (rows, arms, equally likely values, classes or targets)."""
        differences = means - means[:, :1]
        lower, upper = central_range(differences, level, 2, is_posterior)

        def chance(is_extreme: Array) -> Array:
            shares = (is_extreme / is_extreme.sum(axis=1, keepdims=True)).mean(axis=2)
            return np.asarray(shares if is_posterior else shares * np.nan)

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
            parts.append(Contrast.of(np.stack(means, axis=1), level, model.predictor.is_posterior))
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
    return Contrast.of(means, level, model.predictor.is_posterior)


def people_table(model: Model, cells: Cells, places: list[int], level: float) -> pd.DataFrame:
    """`unfamiliar` is what `predict` would say of the row, with that treatment."""
    found = for_people(model, cells, places, level)
    table = as_table(model, found, places, level, {"row": cells.index.to_flat_index()})
    by_arm = [own.notes()["unfamiliar"] for own in _under_each_arm(model, cells, Detail.REDUCED)]
    return table.assign(unfamiliar=np.repeat(np.transpose(by_arm), len(places)))


def cohort_table(
    model: Model, cells: Cells, places: list[int], level: float, weights: Array
) -> pd.DataFrame:
    """`unfamiliar` names the inputs that are so in any row."""
    table = as_table(model, for_cohort(model, cells, places, level, weights), places, level, {})
    names, _, unfamiliar = model.schema.flags(_assigned(model, cells, 0))
    return table.assign(unfamiliar=", ".join(compress(names, unfamiliar.any(axis=1))))


def as_table(
    model: Model, contrast: Contrast, places: list[int], level: float, keys: dict[str, pd.Index]
) -> pd.DataFrame:
    """`keys` label the rows. A cohort has none."""
    table = long_table(
        keys | {"treatment": pd.Index(treatment_of(model).levels)},
        model.outcome,
        places,
        mean=contrast.mean,
        difference=contrast.difference,
        lower=contrast.lower,
        upper=contrast.upper,
        best=contrast.highest,
    )
    measure = measure_name(model.outcome, places)
    on_ranges = (
        f"Ranges are {100 * level:g}%. 'best' is the chance that an arm gives the highest value, "
        "so for a bad outcome it is the chance of being worst."
    )
    table.attrs["measure"] = measure
    table.attrs["notes"] = [
        f"{measure} under each treatment, and its difference from {treatment_of(model).levels[0]}.",
        on_ranges if model.predictor.is_posterior else NO_RANGE,
        CAUSAL,
    ]
    return table


def caveat(model: Model) -> str:
    """What must be read beside any contrast."""
    return CAUSAL if model.predictor.is_posterior else f"{NO_RANGE} {CAUSAL}"


def _count(cells: Cells) -> int:
    if not len(cells.index):
        raise HowsureError("There are no rows to compare treatments for.")
    return len(cells.index)


def _under_each_arm(model: Model, cells: Cells, detail: Detail) -> list[Prediction]:
    arms = range(len(treatment_of(model).levels))
    return [model.predict_cells(_assigned(model, cells, arm), detail) for arm in arms]


def _assigned(model: Model, cells: Cells, arm: int) -> Cells:
    values, unfamiliar = cells.values.copy(), cells.unfamiliar.copy()
    values[model.schema.treatment_place] = arm
    unfamiliar[model.schema.treatment_place] = False
    return replace(cells, values=values, unfamiliar=unfamiliar)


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
