"""Intervals for scores, by resampling rows or whole groups."""

import math
from collections.abc import Callable
from dataclasses import dataclass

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

Scorer = Callable[[Array, Array], dict[str, Array]]
"""From some rows and (repeats, rows) weights that add up to 1, to each score's (repeats,)."""


@dataclass(frozen=True, eq=False)
class Sample:
    """The scored rows' weights, and their groups if they come in groups.

    For a dense prediction, what is scored is elements, and `owners` has the row of each.
    """

    weights: Array
    groups: Array | None
    owners: Array | None = None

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

    def intervals(self, scorer: Scorer, rows: Array) -> pd.DataFrame:
        """`estimate`, and the `lower` and `upper` ends of a 95% percentile interval (Efron
        1979)."""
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

        repeats = pd.concat(list(each(resample, rng.spawn(math.ceil(self.repeats / at_once)))))
        repeats = repeats.replace([np.inf, -np.inf], np.nan)
        if self.repeats == REPEATS:
            margins = repeats.quantile([0.025, 0.975]) - centre
        else:
            margin = stdtrit(min(len(repeats), count) - 1, 0.975) * repeats.std()
            margins = pd.DataFrame([-margin, margin])
        ends = estimate + margins * shrinkage
        table = pd.DataFrame({"estimate": estimate, "lower": ends.iloc[0], "upper": ends.iloc[1]})
        return table.rename_axis("score")


def departs(score: pd.Series, ideal: float, least: float) -> int:
    """+1 or -1 if the score lies clearly, and by `least`, above or below `ideal`; or else 0."""
    gap = score["estimate"] - ideal
    standard_error = (score["upper"] - score["lower"]) / (2 * Z_95)
    return int(np.sign(gap)) if abs(gap) > least and abs(gap) > CLEAR_ERRORS * standard_error else 0
