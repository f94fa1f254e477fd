"""Penalised splines: how a number's effect may bend away from a straight line."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy.interpolate import BSpline

from howsure.arrays import Array

DEGREE = 3
INNER_KNOTS = 8
"""More than the few basis functions that are kept need, so that their placing hardly matters."""

MOST_ROWS = 5000
"""So many evenly spaced order statistics describe a column well enough to build its basis."""

BULK = 0.002, 0.998
"""As quantiles: the range over which knots are spread by distance."""

END_GRAIN = 0.01
"""In sds. The outer knots are rounded to this, as they would be two people's exact values."""

TABLE_POINTS = 4096
"""Looking the basis up in a table is many times quicker than evaluating B-splines."""


@dataclass(frozen=True, eq=False)
class SplineBasis:
    """A few basis functions of one number, for coefficients that are independent a priori.

    They come from a P-spline (Eilers and Marx 1996) in its mixed-model form, less its straight
    line, and cut down to its leading principal components (Scheipl, Fahrmeir and Kneib 2012).

    So they are uncorrelated with the number in training, and its own coefficient remains the
    overall slope. Beyond the training range they hold still, and the straight line alone goes on.
    """

    knots: Array
    coefficients: Array  # (B-splines, basis functions)

    @classmethod
    def learn(cls, x: Array, size: int) -> Self | None:
        """From the number's known values. One with under three distinct values cannot bend."""
        x = np.sort(x)
        x = x[np.linspace(0, len(x) - 1, min(len(x), MOST_ROWS)).astype(int)]
        distinct = np.unique(x)
        if len(distinct) < 3:
            return None
        knots = _knots(x, distinct)
        b_splines = BSpline.design_matrix(x, knots, DEGREE, extrapolate=True).toarray()

        # The prior makes the second differences of the B-splines' coefficients independent. Each
        # one starts a ramp in those coefficients.
        count = b_splines.shape[1]
        ramps = np.maximum(np.subtract.outer(np.arange(count), np.arange(count - 1.0)), 0)

        # Take out each ramp's least-squares line. B-splines give x at their Greville abscissae.
        greville = np.convolve(knots[1:-1], np.ones(DEGREE) / DEGREE, "valid")
        line = np.column_stack([np.ones(count), greville])
        ramps -= line @ np.linalg.lstsq(b_splines @ line, b_splines @ ramps)[0]

        # Scale so that all the components together would have a mean square of 1 in training.
        _, singular_values, directions = np.linalg.svd(b_splines @ ramps, full_matrices=False)
        leading = ramps @ directions[: min(size, len(distinct) - 2)].T
        leading *= np.sqrt(len(x) / np.square(singular_values).sum())
        return cls(knots, leading * np.sign(leading[0]))  # an SVD's signs are arbitrary

    @property
    def size(self) -> int:
        return int(self.coefficients.shape[1])

    @cached_property
    def _table(self) -> Array:
        grid = np.linspace(self.knots[0], self.knots[-1], TABLE_POINTS)
        values = BSpline(self.knots, self.coefficients, DEGREE)(grid)
        return np.ascontiguousarray(values.T, np.float32)

    def __call__(self, x: Array, out: Array | None = None) -> Array:
        """(size, *x.shape): the basis at the point of the table that is nearest to x."""
        low, high = float(self.knots[0]), float(self.knots[-1])
        points_per_unit = (TABLE_POINTS - 1) / (high - low)
        nearest = (x * points_per_unit + (0.5 - low * points_per_unit)).astype(np.intp)
        out = np.empty((self.size, *x.shape), x.dtype) if out is None else out
        for function, values in zip(self._table.astype(x.dtype, copy=False), out, strict=True):
            function.take(nearest, out=values, mode="clip")
        return out


def _knots(x: Array, distinct: Array) -> Array:
    """The mean of three spacings, so that neither ties nor long tails mislead."""
    levels = np.linspace(0, 1, min(INNER_KNOTS, len(distinct) - 2) + 2)
    by_rows, by_values = np.quantile(x, levels), np.quantile(distinct, levels)
    first, last = np.quantile(x, BULK)
    by_distance = np.linspace(first, last, len(levels))
    inner = ((by_rows + by_values + by_distance) / 3)[1:-1]
    lowest, highest = np.floor(x[0] / END_GRAIN) * END_GRAIN, np.ceil(x[-1] / END_GRAIN) * END_GRAIN
    return np.concatenate([[lowest] * (DEGREE + 1), inner, [highest] * (DEGREE + 1)])
