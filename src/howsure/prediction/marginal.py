"""The distribution of one numeric target in the user's units, for a block of rows."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from howsure.arrays import Array
from howsure.prediction.distribution import Distribution
from howsure.prediction.mixture import Mixture
from howsure.prediction.moments import component_moments
from howsure.scales import Scale


@dataclass(frozen=True, eq=False)
class Marginal:
    """A latent mixture, seen through a scale. Methods take y shaped (..., rows)."""

    latent: Mixture
    scale: Scale

    @classmethod
    def of_each_target(cls, distribution: Distribution) -> list[Self]:
        mixtures = Mixture.of_each_target(distribution)
        return [cls(*pair) for pair in zip(mixtures, distribution.scales, strict=True)]

    def __len__(self) -> int:
        return len(self.latent)

    def __getitem__(self, rows: Array | slice) -> Marginal:
        return Marginal(self.latent[rows], self.scale)

    @property
    def is_count(self) -> bool:
        return self.latent.family.support.whole

    def cdf(self, y: Array) -> Array:
        return self.latent.cdf(self.scale.latent_at_most(y))

    def quantile(self, level: float) -> Array:
        """(rows,): the least y with F(y) >= level."""
        return self.scale.outcome(self.latent.quantile(level))

    def density(self, y: Array) -> Array:
        """Between the piles; for counts, the probability."""
        return np.asarray(self.latent.density(self.scale.warped(y)) * self.scale.slope(y))

    def piles(self) -> Array:
        """(2, rows): the probability at the floor, and at the ceiling."""
        piles = np.zeros((2, len(self)))
        low_edge, high_edge = self.scale.latent_edges
        if np.isfinite(low_edge):
            piles[0] = self.latent.cdf(np.full(len(self), low_edge))
        if np.isfinite(high_edge):
            piles[1] = 1 - self.latent.cdf(np.full(len(self), high_edge))
        return piles

    def component_means_and_sds(self) -> tuple[Array, Array]:
        means, variances = component_moments(self.latent.family, self.scale, self.latent.parameters)
        return means, np.sqrt(variances)
