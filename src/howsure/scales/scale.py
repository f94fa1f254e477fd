"""Going between one outcome and its latent variable."""

from dataclasses import dataclass

import numpy as np

from howsure.arrays import Array
from howsure.scales.bounds import Bounds
from howsure.scales.warp import Warp


@dataclass(frozen=True, eq=False)
class Scale:
    """It is false if the latent variable is the outcome itself."""

    bounds: Bounds = Bounds()  # noqa: RUF009 (it is frozen)
    warp: Warp | None = None

    def __bool__(self) -> bool:
        return bool(self.bounds) or self.warp is not None

    def warped(self, y: Array) -> Array:
        return y if self.warp is None else self.warp(y)

    def unwarped(self, z: Array) -> Array:
        return z if self.warp is None else self.warp.inverse(z)

    def slope(self, y: Array) -> Array:
        """Of `warped`. It turns a latent density into the outcome's."""
        return np.ones(np.shape(y)) if self.warp is None else self.warp.slope(y)

    @property
    def latent_edges(self) -> Array:
        """The outcome is at its floor below the first of these, and at its ceiling above the
        second."""
        return self.warped(np.array(self.bounds.edges))

    def outcome(self, z: Array) -> Array:
        """For these latent values."""
        low_edge, high_edge = self.latent_edges
        y = np.where(z >= high_edge, self.bounds.top, self.unwarped(z))
        return np.where(z <= low_edge, self.bounds.low, y)

    def latent_at_most(self, y: Array) -> Array:
        """The z for which P(outcome <= y) = P(Z <= z)."""
        z = self.warped(np.clip(y, *self.bounds.edges))
        return np.where(y < self.bounds.low, -np.inf, np.where(y >= self.bounds.top, np.inf, z))

    def latent_interval(self, lower: Array, upper: Array) -> tuple[Array, Array]:
        """What is known of Z, if the outcome lies in this interval.

        An interval that reaches a pile takes in all that lies beyond. An outcome past a bound
        counts as one at it. But a value under a detection limit is not taken for a floor that no
        outcome was seen to reach.
        """
        low_edge, high_edge = self.bounds.edges
        bounds = self.bounds
        # Halfway into a gap, as a neighbour's interval ends at its edge, give or take rounding.
        takes_in_floor = (lower < bounds.low + bounds.low_gap / 2) & (bounds.low_gap > 0)
        reaches_floor = takes_in_floor | (upper <= bounds.low)
        reaches_ceiling = (upper > bounds.high - bounds.high_gap / 2) | (lower >= bounds.high)
        lower = np.where(reaches_floor, -np.inf, np.clip(lower, low_edge, high_edge))
        upper = np.where(reaches_ceiling, np.inf, np.clip(upper, low_edge, high_edge))
        return self.warped(lower), self.warped(upper)
