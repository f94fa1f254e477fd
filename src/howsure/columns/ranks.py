"""Waves over a number's ranks: the basis of surfaces, and of finer curves."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from howsure.arrays import Array
from howsure.columns.number import Number

KNOTS = 21
"""At even steps of rank. They are enough for a surface's waves, and nearly for a finer curve's."""

OUTER_RANK = 0.005
"""Of the first knot, and likewise of the last."""

QUANTILES = 200


@dataclass(frozen=True, eq=False)
class RankBasis:
    """Function k is about cos(k pi u) / k, where u is the number's rank, from 0 to 1.

    These are the eigenfunctions of a random walk in u, with their sds. So with independent normal
    coefficients, they can follow a slope or a threshold, however skewed the number is. They go
    straight between the knots and hold still past them, so a product of two is never far out.
    """

    knots: Array  # standardised, as the number's term is
    values: Array  # (functions, knots)

    @classmethod
    def of(cls, column: Number, size: int, keeps_line: bool = True) -> Self | None:
        """None if the number has too few values to bend. Without the line, each function is
        uncorrelated with the number, whose own coefficient then stays its overall slope."""
        knots = np.unique(column.quantile(np.linspace(OUTER_RANK, 1 - OUTER_RANK, KNOTS)))
        if len(knots) < 3:
            return None
        orders = np.arange(min(size + 1, len(knots)))
        waves = cls(knots, np.cos(np.pi * np.outer(orders, column.rank(knots))))

        # Ties leave the ranks uneven. Make the waves orthonormal again, and drop the constant one.
        sample = column.quantile((np.arange(QUANTILES) + 0.5) / QUANTILES).clip(*knots[[0, -1]])
        in_training = waves(sample)
        root = np.linalg.qr(in_training.T / np.sqrt(QUANTILES), "r")
        values = np.linalg.solve(root.T, waves.values)[1:] / orders[1:, None]
        if not keeps_line:
            slopes, intercepts = np.polyfit(sample, cls(knots, values)(sample).T, 1)
            values -= np.outer(slopes, knots) + intercepts[:, None]
        return cls(column.encode(knots)[0], values)

    @property
    def size(self) -> int:
        return len(self.values)

    def __call__(self, x: Array) -> Array:
        """(size, *x.shape)."""
        return np.array([np.interp(x, self.knots, own) for own in self.values], x.dtype)
