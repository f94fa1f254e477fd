"""What a recorded outcome stands for. Fits, piles and thresholds all go by this.

A value that many rows share stands for all that lies nearer to it than to its neighbours, as an
answer on a scale does, or the label of a band. Any other stands for half a step on each side.
"""

import math
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Self

import numpy as np

from howsure.arrays import Array

LEAST_SHARE, LEAST_ROWS = 0.01, 5
"""Fewer ties cannot make a spike that a smooth density would follow, and might tell of a person."""

MOST_STRAY_SHARE = 0.1
"""Between two shared values, so few rows beside theirs are strays, such as prorated scores. They
are nobody's neighbour."""

MOST_CHANCE_TIES, FINE_SHARE = 2, 1e-3
"""A neighbour with so few rows is one of a continuum, and a new value may well lie nearer. Toward
it a shared value reaches half a step; or without a step, this share of the way."""

COARSE_SHARE = 0.2
"""Of an interval. A value that stands for more than this holds several percent of the
probability."""

TOLERANCE = 1e-6
"""As a share of a step or a gap. 0.3 / 0.1 is a hair under 3, and must count as 3."""


@dataclass(frozen=True, eq=False)
class Rounding:
    """
    Attributes:
        step: of which all the values are multiples, or 0.
        shared: (3, values): the shared values in order, and how far each reaches down and up.
    """

    step: float = 0.0
    shared: Array = field(default_factory=lambda: np.zeros((3, 0)))

    @classmethod
    def learn(cls, y: Array, step: float) -> Self:
        """From the exact outcomes."""
        values, counts = np.unique(y, return_counts=True)
        is_shared = counts >= max(LEAST_SHARE * len(y), LEAST_ROWS)
        is_kept = np.ones(len(values), bool)
        for left, right in pairwise(np.flatnonzero(is_shared)):
            most_strays = max(MOST_STRAY_SHARE * min(counts[left], counts[right]), 1)
            is_kept[left + 1 : right] = counts[left + 1 : right].sum() > most_strays
        values, counts, is_shared = values[is_kept], counts[is_kept], is_shared[is_kept]
        if len(values) < 2:
            return cls(step)
        half_gaps = np.diff(values) / 2
        is_continuum = np.minimum(counts[:-1], counts[1:]) <= MOST_CHANCE_TIES
        half_gaps = np.where(is_continuum, step / 2 or FINE_SHARE * half_gaps, half_gaps)
        half_gaps = np.pad(half_gaps, 1, mode="edge")
        return cls(step, np.array([values, half_gaps[:-1], half_gaps[1:]])[:, is_shared])

    def reach(self, y: Array, of_all: bool = True) -> tuple[Array, Array]:
        """How far down and up each value stands for. Unless `of_all`, only shared ones do so."""
        reaches = np.full((2, *np.shape(y)), self.step / 2 if of_all else 0.0)
        for value, down, up in self.shared.T:
            is_it = np.abs(y - value) <= TOLERANCE * min(down, up)
            reaches[0], reaches[1] = (
                np.where(is_it, down, reaches[0]),
                np.where(is_it, up, reaches[1]),
            )
        return reaches[0], reaches[1]

    def boundary(self, value: float, is_above: bool) -> float:
        """Where the recorded values up to `value` end; or, unless `is_above`, those under it.

        So a score of 10 or more starts at 9.5. This is the usual continuity correction.
        """
        for shared, down, up in self.shared.T:
            if shared - down <= value <= shared + up:
                is_it = abs(value - shared) <= TOLERANCE * min(down, up)
                return float(
                    shared + up if (is_above if is_it else value > shared) else shared - down
                )
        if not self.step:
            return value if is_above else math.nextafter(value, -math.inf)
        if is_above:
            return (math.floor(value / self.step + TOLERANCE) + 0.5) * self.step
        return (math.ceil(value / self.step - TOLERANCE) - 0.5) * self.step

    def widened(self, lower: Array, upper: Array) -> tuple[Array, Array]:
        """Intervals that take in any coarse value whose reach they end within.

        One from 2.3 to 4.6 on a rating would leave out most of the 2s and 5s that it speaks for.
        """
        coarse = COARSE_SHARE * (upper - lower)
        for value, down, up in self.shared.T:
            is_coarse = down + up > coarse
            lower = np.where(is_coarse & (value < lower) & (lower < value + up), value, lower)
            upper = np.where(is_coarse & (value - down < upper) & (upper < value), value, upper)
        return lower, upper
