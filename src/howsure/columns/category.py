"""A column whose answers are levels: yes/no, or ordered or unordered categories."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from howsure.arrays import Array
from howsure.columns.labels import LEAST_ROWS, TRUTH, Label, is_yes_no, match, spelling
from howsure.errors import listed

MOST_LEVELS = 500
POOLED = "(rare labels)"


@dataclass(frozen=True, eq=False)
class Category:
    """A cell is the place of its level. The first level is the reference, and has no term."""

    name: str
    levels: tuple[Label, ...]
    shares: Array
    ordered: bool
    pooled: bool = False  # whether the last level stands for all the rare labels of training

    @classmethod
    def learn(
        cls,
        name: str,
        series: pd.Series,
        counts: dict[Label, int],
        least: int = LEAST_ROWS,
        pool: bool = True,
    ) -> Self:
        """`counts` is the series' tally. A label needs `least` rows to be a level of its own."""
        ordered = bool(getattr(series.dtype, "ordered", False)) and len(counts) <= MOST_LEVELS
        commonest = sorted(counts, key=lambda label: (-counts[label], spelling(label)))
        if is_yes_no(counts):
            levels = commonest
        elif ordered:
            order = [str(label) for label in series.dtype.categories]
            levels = sorted(counts, key=lambda label: order.index(str(label)))
        else:
            common = [label for label in commonest[:MOST_LEVELS] if counts[label] >= least]
            levels = common[:1] + sorted(common[1:], key=natural)
        if is_yes_no(levels):
            by_truth = {TRUTH[spelling(k)]: k for k in sorted(levels, key=counts.__getitem__)}
            levels = [by_truth[0], by_truth[1]]
        levels = [label.strip() if isinstance(label, str) else label for label in levels]

        cells, others = match(series, tuple(levels))
        seen = np.bincount(cells[~np.isnan(cells)].astype(int), minlength=len(levels))
        pooled = pool and bool(others.sum() >= LEAST_ROWS)
        if pooled:
            levels, seen = [*levels, POOLED], np.append(seen, others.sum())
        return cls(name, tuple(levels), seen / np.maximum(seen.sum(), 1), ordered, pooled)

    @property
    def answers(self) -> tuple[Label, ...]:
        """The levels that a new row can have."""
        return self.levels[: len(self.levels) - self.pooled]

    @property
    def holds_text(self) -> bool:
        return not self.yes_no and any(isinstance(level, str) for level in self.answers)

    @property
    def varies(self) -> bool:
        return len(self.levels) > 1

    @cached_property
    def yes_no(self) -> bool:
        return is_yes_no(self.levels)

    @property
    def terms(self) -> list[str]:
        return [self.name] if self.yes_no else [f"{self.name}[{k}]" for k in self.levels[1:]]

    @cached_property
    def centre(self) -> Array:
        return self.shares[1:]

    @cached_property
    def scale(self) -> Array:
        return np.asarray(np.sqrt(self.centre * (1 - self.centre)))

    def read(self, series: pd.Series) -> tuple[Array, Array]:
        """The cells, and which were unfamiliar. These get the pooled level, or else are blank."""
        cells, others = match(series, self.answers)
        if self.pooled:
            cells[others] = len(self.answers)
        return cells, others

    def encode(self, cells: Array) -> Array:
        """(terms, rows): a standardised indicator for each level but the first; 0 for a blank."""
        indicators = cells == np.arange(1, len(self.levels))[:, None]
        terms = (indicators - self.centre[:, None]) / self.scale[:, None]
        return np.asarray(terms * ~np.isnan(cells))

    def cells_of(self, terms: Array) -> Array:
        """From (terms, ...) to the place of the level that these make most probable."""
        shares = (terms.T * self.scale + self.centre).T
        of_first = 1 - shares.sum(axis=0, keepdims=True)
        return np.asarray(np.argmax(np.vstack([of_first, shares]), axis=0))

    def decode(self, terms: Array) -> Array:
        return np.asarray(np.array(self.levels, dtype=object)[self.cells_of(terms)])

    def describe(self) -> tuple[str, str]:
        if self.yes_no:
            return "yes/no", f"{self.shares[1]:.0%} {self.levels[1]}"
        if self.ordered:
            return "ordered", " < ".join(map(str, self.levels))
        return "category", listed(self.levels)


def natural(label: Label) -> tuple[bool, Label]:
    return (True, spelling(label)) if isinstance(label, str) else (False, label)
