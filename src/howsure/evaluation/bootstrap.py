"""Intervals for scores, by resampling rows or whole groups."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from howsure.arrays import Array
from howsure.work import each

REPEATS, MOST_ROWS, CELLS_AT_ONCE = 500, 20_000, 200_000

Scorer = Callable[[Array, Array], dict[str, Array]]
"""From some rows and (repeats, rows) weights that add up to 1, to each score's (repeats,)."""


@dataclass(frozen=True, eq=False)
class Sample:
    """The scored rows' weights, and their groups if they come in groups."""

    weights: Array
    groups: Array | None

    def units(self, rows: Array) -> Array:
        """A number from 0 for each independent unit: a group, or a row if there is one group."""
        if self.groups is None or len(np.unique(self.groups[rows])) < 2:
            return np.arange(len(rows))
        return np.unique(self.groups[rows], return_inverse=True)[1]

    def estimates(self, scorer: Scorer, rows: Array) -> pd.Series:
        with np.errstate(all="ignore"):
            found = scorer(rows, self.weights[None, rows] / self.weights[rows].sum())
        return pd.Series({name: float(values[0]) for name, values in found.items()})

    def intervals(self, scorer: Scorer, rows: Array) -> pd.DataFrame:
        """`estimate`, and the `lower` and `upper` ends of a 95% percentile interval."""
        estimate, units, rng = (
            self.estimates(scorer, rows),
            self.units(rows),
            np.random.default_rng(0),
        )
        # In a large sample, the spread in a part of it is scaled down by the square-root law.
        count = every = int(units.max()) + 1
        if every > 1000 and len(rows) > MOST_ROWS:
            count = max(every * MOST_ROWS // len(rows), 1000)
            units = rng.permutation(every)[units]
            rows, units = rows[units < count], units[units < count]
        centre = self.estimates(scorer, rows) if count < every else estimate
        size = min(CELLS_AT_ONCE // len(rows) + 1, REPEATS)

        @np.errstate(all="ignore")
        def resample(rng: np.random.Generator) -> pd.DataFrame:
            drawn = rng.integers(count, size=(size, count)) + count * np.arange(size)[:, None]
            weights = np.bincount(drawn.ravel(), minlength=drawn.size).reshape(size, count)
            weights = weights[:, units] * self.weights[rows]
            return pd.DataFrame(scorer(rows, weights / weights.sum(axis=1, keepdims=True)))

        repeats = pd.concat(list(each(resample, rng.spawn(-(-REPEATS // size)))))
        ends = (
            repeats.replace([np.inf, -np.inf], np.nan).quantile([0.025, 0.975]) - centre
        ) * np.sqrt(count / every) + estimate
        table = pd.DataFrame({"estimate": estimate, "lower": ends.iloc[0], "upper": ends.iloc[1]})
        return table.rename_axis("score")


def departs(score: pd.Series, ideal: float, least: float) -> int:
    """+1 or -1 if the score lies three standard errors, and `least`, above or below `ideal`."""
    gap, error = score["estimate"] - ideal, (score["upper"] - score["lower"]) / 3.92
    return int(np.sign(gap)) if abs(gap) > least and abs(gap) > 3 * error else 0
