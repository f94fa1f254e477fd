"""The doubt about a learned transformation, as a change of each draw's location and width.

Each draw d has its own transformation h[d], and a prediction takes just one: their mean, h. With z
a value on that common scale, and F the noise's CDF,

    P(h(Y) <= z) = F((U[d](z) - location) / sigma),   where U[d](z) = h[d](inverse(h)(z))

U[d] is nearly the identity. Over the range that one row's outcome may take, it is replaced by its
chord, so the latent variable stays in its family. The chance of one given value needs no chord.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from howsure.arrays import Array
from howsure.columns import Classes, Targets
from howsure.families.warped import WarpedFamily
from howsure.scales import Warp

CHORD_SDS = 1.3
"""The chord joins the points that lie so far on each side of the mean: near the outer deciles."""

LEAST_ROOM = 0.1
"""The chord is kept between the piles, unless they leave less than this of the latent scale."""

TABLE_POINTS = 512
"""For U[d], over the warp's knots. Beyond them it is straight."""


@dataclass(frozen=True, eq=False)
class WarpErrors:
    """
    Attributes:
        weights: (draws, size), of each draw's spline.
        edges: those of the outcome's piles, in its own units. Beyond them, no shape matters.
    """

    family: WarpedFamily
    weights: Array
    edges: Array

    @cached_property
    def warp(self) -> Warp:
        return self.family.warp(self.weights.mean(axis=0))

    @cached_property
    def _tables(self) -> tuple[Array, Array]:
        """A grid of z; and U on it, (draws, points)."""
        on_knots = self.weights @ self.family.basis(self.warp.knots)
        grid = np.linspace(self.warp.values[0], self.warp.values[-1], TABLE_POINTS)
        errors = on_knots - self.warp.values
        return grid, grid + np.array([np.interp(grid, self.warp.values, own) for own in errors])

    def on_common_scale(self, location: Array, log_sigma: Array) -> tuple[Array, Array]:
        """The location and log sigma, each (..., draws), under the chord of U[d].

        If U[d](z) = at_start + slope * (z - start), then (U[d](z) - location) / sigma is z less a
        new location, over sigma / slope. With a few hundred rows, a CDF is then within 0.003.
        """
        low, high = self.warp(self.edges)
        mean, variance = self.family.latent.mean_and_variance((location, np.exp(log_sigma)))
        length = np.minimum(2 * CHORD_SDS * np.sqrt(variance), max(high - low, LEAST_ROOM))
        start = np.minimum(np.maximum(mean - length / 2, low), high - length)
        at_start = self._on_own_scale(start)
        slope = (self._on_own_scale(start + length) - at_start) / length
        return start + (location - at_start) / slope, log_sigma - np.log(slope)

    def shifts_at(self, latent: float) -> Array:
        """(draws,): what to add to each location, for the exact chance of lying below `latent`."""
        return latent - self._on_own_scale(np.full(len(self.weights), latent))

    def _on_own_scale(self, z: Array) -> Array:
        """U, for z shaped (..., draws)."""
        grid, tables = self._tables
        steps = (z - grid[0]) / (grid[1] - grid[0])
        cell = np.clip(steps, 0, TABLE_POINTS - 2).astype(np.intp)
        steps -= cell
        cell += TABLE_POINTS * np.arange(len(tables))
        left = tables.take(cell)
        return np.asarray(left + steps * (tables.take(cell + 1) - left))


def with_warp(outcome: Classes | Targets, errors: WarpErrors | None) -> Classes | Targets:
    """The outcome on the common scale, if there is one."""
    if errors is None or isinstance(outcome, Classes):
        return outcome
    return replace(outcome, scales=(replace(outcome.scales[0], warp=errors.warp),))
