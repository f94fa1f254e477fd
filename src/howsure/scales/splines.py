"""A basis for increasing functions of an outcome: the I-splines of Ramsay (1988).

With t the compressed outcome, and B[k] quadratic B-splines in t,

    h(y) = sum over k of weight[k] * (integral of B[k] up to t(y))

Any positive weights give an increasing cubic spline, and equal ones give t itself. Past its outer
knots it is straight in t.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy.interpolate import BSpline

from howsure.arrays import Array
from howsure.scales.compression import Compression

DEGREE = 2
INNER_KNOTS = 6
"""As Royston and Parmar (2002) found, more seldom fit better."""

LEAST_KNOT_SPACING = 0.02
"""As a share of the range. Ties would put several knots in one place."""


@dataclass(frozen=True, eq=False)
class IncreasingSplines:
    """`knots` are compressed outcomes, each given once."""

    compression: Compression
    knots: Array

    @classmethod
    def learn(cls, compression: Compression, y: Array) -> Self:
        """The knots lie midway between quantiles of the rows and of their distinct values."""
        t, levels = compression(y), np.linspace(0, 1, INNER_KNOTS + 2)
        wanted = (np.quantile(t, levels) + np.quantile(np.unique(t), levels)) / 2
        first, last = wanted[0], max(wanted[-1], wanted[0] + LEAST_KNOT_SPACING)
        spacing, knots = LEAST_KNOT_SPACING * (last - first), [first]
        for knot in wanted[1:-1]:
            if knots[-1] + spacing < knot < last - spacing:
                knots.append(knot)
        return cls(compression, np.array([*knots, last]))

    @property
    def size(self) -> int:
        return len(self.knots) + DEGREE - 1

    @cached_property
    def _b_splines(self) -> BSpline:
        return BSpline(np.pad(self.knots, DEGREE, mode="edge"), np.eye(self.size), DEGREE)

    def __call__(self, y: Array) -> Array:
        """(size, rows)."""
        t = self.compression(y)
        within = np.clip(t, self.knots[0], self.knots[-1])
        beyond = (t - within) * self._b_splines(within).T
        return np.asarray(self._b_splines.antiderivative()(within).T + beyond)

    def slopes(self, y: Array) -> Array:
        """(size, rows): the derivatives by y."""
        within = np.clip(self.compression(y), self.knots[0], self.knots[-1])
        return np.asarray(self._b_splines(within).T * self.compression.slope(y))
