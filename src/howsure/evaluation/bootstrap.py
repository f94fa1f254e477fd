"""Intervals for scores, by resampling rows or whole groups."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from howsure.arrays import Array
from howsure.work import each

REPEATS, CELLS_AT_ONCE = 500, 200_000
MOST_ROWS, LEAST_UNITS = 20_000, 1000
"""A larger sample is resampled in part, if so many independent units are then left."""

LEAST_REPEATS = 50
"""Dense rows cannot be resampled in part, as they are few and large. They get fewer repeats
instead: too few for percentiles, but enough for a standard error to within a tenth."""

Z_95 = 1.96
CLEAR_ERRORS = 3
"""A report makes many checks, so a finding needs so many standard errors."""

LEAST_EVENTS, LEAST_NUMBERS = 10, 30
"""Resampling fewer events, or rows of a number, misses so much of their variation that a right
model often gets a finding."""

FEW_GROUPS = 20
"""With fewer, the reader is told. Intervals allow for any number."""

Scorer = Callable[[Array, Array], dict[str, Array]]
"""From some rows and (repeats, rows) weights that add up to 1, to each score's (repeats,)."""


@dataclass(frozen=True, eq=False)
class Resamples:
    """Some scores, and how they vary (Efron 1979). Those of one `Sample` and rows are paired.

    Attributes:
        errors: (resamples, scores): each resample's scores, less the `estimate`.
        units: how many independent rows or groups were resampled.
    """

    estimate: pd.Series
    errors: pd.DataFrame
    units: int

    def __sub__(self, other: Self) -> Self:
        """For the scores that both have."""
        names = self.estimate.index.intersection(other.estimate.index, sort=False)
        estimate, errors = self.estimate - other.estimate, self.errors - other.errors
        return replace(self, estimate=estimate[names], errors=errors[names])

    @classmethod
    def over_repeats(cls, repeats: Sequence[Self], folds: int) -> Self:
        """The mean over the repeats of a cross-validation, widened for what resampling misses.

        Each row is scored, and also trains the models that score the others. So the rows' errors
        are correlated, and plain intervals are too narrow (Bates, Hastie and Tibshirani 2023).
        A pair of rows enters the score twice, once each way, and resampling takes the two for
        independent. It therefore finds just half of the variance that comes from training.

        Repeats show that half. They differ by leaving out 1 / folds of the training rows, which
        varies a prediction by 1 / (folds - 1) of what a new training set would. The variance can at
        most double, as it does on pure noise; and with one repeat, it is taken to.
        """
        count = len(repeats)
        estimate = sum(own.estimate for own in repeats) / count
        errors: pd.DataFrame = sum(own.errors for own in repeats) / count
        missed: pd.Series | float = 1.0
        if count > 1:
            between = sum((own.errors - errors).var() for own in repeats) / (count - 1)
            missed = ((folds - 1) * between / errors.var()).fillna(0).clip(upper=1)
        return cls(estimate, errors * np.sqrt(1 + missed), repeats[0].units)

    def intervals(self) -> pd.DataFrame:
        """`estimate`, and the `lower` and `upper` ends of a 95% interval.

        Percentiles are too close together where the units are few. They are moved out as far as a
        t interval is wider than a normal one (after Hesterberg 2015).
        """
        count = max(self.units, 2)
        if len(self.errors) >= REPEATS:
            widening = stdtrit(count - 1, 0.975) / Z_95 * math.sqrt(count / (count - 1))
            below, above = self.errors.quantile([0.025, 0.975]).to_numpy() * widening
        else:
            above = stdtrit(min(len(self.errors), count) - 1, 0.975) * self.errors.std().to_numpy()
            below = -above
        ends = {"lower": self.estimate + below, "upper": self.estimate + above}
        return pd.DataFrame({"estimate": self.estimate, **ends}).rename_axis("score")


@dataclass(frozen=True, eq=False)
class Sample:
    """The scored rows' weights, and their groups if they come in groups.

    For a dense prediction, what is scored is elements, and `owners` has the row of each.
    """

    weights: Array
    groups: Array | None
    owners: Array | None = None

    @property
    def group_count(self) -> int | None:
        return None if self.groups is None else len(np.unique(self.groups))

    def units(self, rows: Array) -> Array:
        """A number from 0 for each independent unit: a group, or a row if there is one group."""
        if self.groups is not None and len(np.unique(self.groups[rows])) > 1:
            return np.unique(self.groups[rows], return_inverse=True)[1]
        if self.owners is not None:
            return np.unique(self.owners[rows], return_inverse=True)[1]
        return np.arange(len(rows))

    def whole_rows(self, rows: Array) -> int:
        """How many of the user's rows these come from."""
        return len(rows if self.owners is None else np.unique(self.owners[rows]))

    @property
    def repeats(self) -> int:
        if self.owners is None:
            return REPEATS
        return int(np.clip(REPEATS * MOST_ROWS // len(self.weights), LEAST_REPEATS, REPEATS))

    def estimates(self, scorer: Scorer, rows: Array) -> pd.Series:
        with np.errstate(all="ignore"):
            found = scorer(rows, self.weights[None, rows] / self.weights[rows].sum())
        return pd.Series({name: float(values[0]) for name, values in found.items()})

    def resampled(self, scorer: Scorer, rows: Array) -> Resamples:
        rng = np.random.default_rng(0)
        estimate, units = self.estimates(scorer, rows), self.units(rows)
        centre, shrinkage, count = estimate, 1.0, int(units.max()) + 1
        if count > LEAST_UNITS and len(rows) > MOST_ROWS:
            # The spread in a part is scaled down by the square-root law (Bickel et al. 1997).
            kept = max(count * MOST_ROWS // len(rows), LEAST_UNITS)
            units = rng.permutation(count)[units]
            rows, units = rows[units < kept], units[units < kept]
            centre, shrinkage, count = self.estimates(scorer, rows), np.sqrt(kept / count), kept
        at_once = min(CELLS_AT_ONCE // len(rows) + 1, self.repeats)

        @np.errstate(all="ignore")
        def resample(rng: np.random.Generator) -> pd.DataFrame:
            drawn = rng.integers(count, size=(at_once, count)) + count * np.arange(at_once)[:, None]
            times_drawn = np.bincount(drawn.ravel(), minlength=drawn.size).reshape(at_once, count)
            weights = times_drawn[:, units] * self.weights[rows]
            return pd.DataFrame(scorer(rows, weights / weights.sum(axis=1, keepdims=True)))

        parts = list(each(resample, rng.spawn(math.ceil(self.repeats / at_once))))
        scores = pd.concat(parts, ignore_index=True).replace([np.inf, -np.inf], np.nan)
        return Resamples(estimate, (scores - centre)[estimate.index] * shrinkage, count)


def departs(score: pd.Series, ideal: float, least: float) -> int:
    """+1 or -1 if the score lies clearly, and by `least`, above or below `ideal`; or else 0."""
    gap = score["estimate"] - ideal
    standard_error = (score["upper"] - score["lower"]) / (2 * Z_95)
    return int(np.sign(gap)) if abs(gap) > least and abs(gap) > CLEAR_ERRORS * standard_error else 0
