"""The doubt about a learned transformation, as a change of each draw's location and width.

Each draw d has its own transformation h[d], and a prediction takes just one: their mean, h. On that
common scale, a draw's latent variable Z becomes T[d](Z), where

    T[d](z) = h(inverse(h[d])(z))

T[d] is nearly the identity. Over the range that one row's outcome may take, it is replaced by its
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

TABLE_POINTS, TABLE_MARGIN = 128, 1.0
"""T[d] is tabulated a little past the ends of h[d]. Both functions are straight from there on."""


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
        """A grid of z, and T on it, (draws, points)."""
        knots = self.warp.knots
        own = self.weights @ self.family.basis(knots)
        common = own.mean(axis=0)
        grid = np.linspace(own.min() - TABLE_MARGIN, own.max() + TABLE_MARGIN, TABLE_POINTS)
        end_slopes = self.weights @ self.family.splines.slopes(knots[[0, -1]])
        before, after = (end_slopes.mean(axis=0) / end_slopes).T[..., None]
        tables = np.array([np.interp(grid, values, common) for values in own])
        tables += before * np.minimum(grid - own[:, :1], 0) + after * np.maximum(
            grid - own[:, -1:], 0
        )
        return grid, tables

    def on_common_scale(self, location: Array, log_sigma: Array) -> tuple[Array, Array]:
        """Both are (..., draws)."""
        low, high = self.warp(self.edges)
        mean, variance = self.family.latent.mean_and_variance((location, np.exp(log_sigma)))
        length = np.minimum(2 * CHORD_SDS * np.sqrt(variance), max(high - low, TABLE_MARGIN))
        start = np.minimum(np.maximum(mean - length / 2, low), high - length)
        at_start = self._mapped(start)
        slope = (self._mapped(start + length) - at_start) / length
        return at_start + slope * (location - start), log_sigma + np.log(slope)

    def shifts_at(self, latent: float) -> Array:
        """(draws,): what to add to each location, for the exact chance of lying below `latent`."""
        ends = self.warp.knots[[0, -1]]
        y = self.warp.inverse(np.array([latent]))
        within = np.clip(y, *ends)
        own = self.weights @ (
            self.family.basis(within) + (y - within) * self.family.splines.slopes(within)
        )
        return np.asarray(own.mean() - own[:, 0])

    def _mapped(self, z: Array) -> Array:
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
