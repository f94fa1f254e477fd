"""Penalised splines: how a number's effect may bend away from a straight line."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy.interpolate import BSpline

from howsure.arrays import Array

INNER_KNOTS = 8
GRID = 4096


@dataclass(frozen=True, eq=False)
class Curve:
    """A few basis functions of one standardised term, for coefficients with a common prior sd.

    They are uncorrelated with the term in training, so its own coefficient remains the overall
    slope. Beyond the training range they hold still, and the straight line alone carries on.
    """

    term: int
    knots: Array
    splines: Array  # (B-splines, basis functions)

    @classmethod
    def learn(cls, term: int, x: Array, size: int) -> Self | None:
        """`x` holds the term's known values. A term with few distinct ones gets no curve."""
        x = np.sort(x)
        x = x[np.linspace(0, len(x) - 1, min(len(x), 5000)).astype(int)]
        values = np.unique(x)
        if len(values) < 3:
            return None
        at = np.linspace(0, 1, min(INNER_KNOTS, len(values) - 2) + 2)
        # By rows, by distinct values and by distance, so that neither ties nor tails mislead.
        even = np.linspace(np.quantile(x, 0.002), np.quantile(x, 0.998), len(at))
        edges = (np.quantile(x, at) + np.quantile(values, at) + even) / 3
        edges[[0, -1]] = x[[0, -1]]
        knots = np.concatenate([[x[0]] * 3, edges, [x[-1]] * 3])
        basis = BSpline.design_matrix(x, knots, 3, extrapolate=True).toarray()

        # A P-spline prior: the second differences of the coefficients are independent.
        count = basis.shape[1]
        splines = np.maximum(np.subtract.outer(np.arange(count), np.arange(count - 1.0)), 0)
        # Take out the best straight line, which B-splines hold at their Greville points.
        line = np.stack([np.ones(count), np.convolve(knots[1:-1], np.ones(3) / 3, "valid")], 1)
        splines -= line @ np.linalg.lstsq(basis @ line, basis @ splines)[0]
        _, sizes, directions = np.linalg.svd(basis @ splines, full_matrices=False)
        size = min(size, len(values) - 2)
        splines = splines @ directions[:size].T * np.sqrt(len(x) / (sizes**2).sum())
        return cls(term, knots, splines * np.sign(splines[0]))

    @property
    def size(self) -> int:
        return int(self.splines.shape[1])

    @cached_property
    def _table(self) -> Array:
        grid = np.linspace(self.knots[0], self.knots[-1], GRID)
        return np.ascontiguousarray(BSpline(self.knots, self.splines, 3)(grid).T, np.float32)

    def __call__(self, x: Array, out: Array | None = None) -> Array:
        """(size, ...): the basis at `x`, looked up on a fine grid."""
        low, high = float(self.knots[0]), float(self.knots[-1])
        scale = (GRID - 1) / (high - low)
        place = (x * scale + (0.5 - low * scale)).astype(np.intp)
        out = np.empty((self.size, *x.shape), x.dtype) if out is None else out
        for table, values in zip(self._table.astype(x.dtype, copy=False), out, strict=True):
            table.take(place, out=values, mode="clip")
        return out
