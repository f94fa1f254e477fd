"""An increasing function from an outcome to its latent scale."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from howsure.arrays import Array

LARGEST = 1e150
"""Stands for infinity, which would give NaN when multiplied by a curvature of 0."""


@dataclass(frozen=True, eq=False)
class Warp:
    """A quadratic spline: its slope runs straight from knot to knot, and is constant past the ends.

    So a density stays continuous, the inverse has a closed form, and no mean can explode far from
    the data, as it can on a log scale. The latent scale should have an sd of the order of 1.

    >>> log = Warp.of(np.geomspace(1, 100, 200), np.log, np.reciprocal)
    >>> log(np.array([10.0])).round(3), log.inverse(np.log([50.0])).round(1)
    (array([2.303]), array([50.]))

    Attributes:
        first: its value at the first knot.
    """

    knots: Array
    slopes: Array
    first: float

    @classmethod
    def of(
        cls, knots: Array, function: Callable[[Array], Array], slope: Callable[[Array], Array]
    ) -> Self:
        """One that follows `function`, as closely as the knots allow."""
        return cls(knots, slope(knots), float(function(knots[:1])[0]))

    @cached_property
    def values(self) -> Array:
        """At the knots."""
        rises = np.diff(self.knots) * (self.slopes[:-1] + self.slopes[1:]) / 2
        return np.asarray(self.first + np.append(0, np.cumsum(rises)))

    @cached_property
    def _pieces(self) -> tuple[Array, Array, Array, Array]:
        """Each piece's knot, and its value, slope and curvature there. The ends' are straight."""
        knot = np.append(0, np.arange(len(self.knots)))
        curvatures = np.pad(np.diff(self.slopes) / np.diff(self.knots), 1)
        return self.knots[knot], self.values[knot], self.slopes[knot], curvatures

    def __call__(self, y: Array) -> Array:
        piece = np.searchsorted(self.knots, y)
        knot, value, slope, curvature = (part[piece] for part in self._pieces)
        run = np.clip(y - knot, -LARGEST, LARGEST)
        return np.where(np.isinf(y), y, value + run * (slope + curvature * run / 2))

    def inverse(self, z: Array) -> Array:
        piece = np.searchsorted(self.values, z)
        knot, value, slope, curvature = (part[piece] for part in self._pieces)
        rise = np.clip(z - value, -LARGEST, LARGEST)
        # The quadratic formula, in the form that holds where the curvature is 0.
        slope_there = np.sqrt(np.maximum(slope * slope + 2 * curvature * rise, 0))
        return np.where(np.isinf(z), z, knot + 2 * rise / (slope + slope_there))

    def slope(self, y: Array) -> Array:
        return np.asarray(np.interp(y, self.knots, self.slopes))

    def standardised(self, mean: float, sd: float) -> Warp:
        """(this - mean) / sd."""
        return Warp(self.knots, self.slopes / sd, (self.first - mean) / sd)
