"""Draws of a regression's parameters, laid out for prediction."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from howsure.arrays import Array
from howsure.bayes.layout import Layout
from howsure.families import Family, Rescaling
from howsure.model import GroupEffects

LEAST_DRAWS_PER_PARAMETER = 3
"""With fewer, a subsample's covariance is too near singular to be corrected."""


@dataclass(frozen=True, eq=False)
class Coefficients:
    """They multiply the design's standardised terms."""

    coef: Array  # (locations, terms, draws)
    auxiliary: Array  # (auxiliary outputs, draws)
    groups: GroupEffects | None
    spread: Array | None = None  # (main effects' terms, draws)

    @classmethod
    def from_draws(cls, layout: Layout, positions: Array) -> Self:
        """From (draws, size), without the groups."""
        coef, auxiliary = layout.coef(positions), positions[:, layout.auxiliary]
        spread = draws_last(positions[:, layout.spread]) if layout.spread_terms else None
        return cls(draws_last(coef), draws_last(auxiliary), None, spread)

    @property
    def locations(self) -> int:
        return len(self.coef)

    @property
    def draws(self) -> int:
        return int(self.coef.shape[-1])

    def rescaled(self, family: Family, by: Rescaling) -> Self:
        """`by` may have a leading axis of draws. Its shift goes into the intercepts alone."""
        # The outputs of a row whose terms are all 0.
        at_zero = np.vstack([self.coef[:, 0], self.auxiliary]).T
        intercepts, auxiliary = np.split(family.rescale(at_zero, by).T, [self.locations])
        slope = by.slope[..., 0]
        coef = self.coef * slope
        coef[:, 0] = intercepts
        groups = self.groups and self.groups.times(by.slope)
        return replace(self, coef=coef, auxiliary=auxiliary, groups=groups)

    def mean(self) -> Coefficients:
        """The posterior mean, as a single draw."""

        def mean(values: Array) -> Array:
            return np.asarray(values.mean(axis=-1, keepdims=True))

        groups = self.groups and self.groups.mean()
        spread = None if self.spread is None else mean(self.spread)
        return Coefficients(mean(self.coef), mean(self.auxiliary), groups, spread)


def draws_last(values: Array) -> Array:
    return np.ascontiguousarray(np.moveaxis(values, 0, -1))


def matched(subsample: Array, whole: Array, auxiliary: slice) -> Array:
    """`subsample` (draws, size), moved so that it has the mean of `whole`, and its covariance too.

    That removes most of the Monte Carlo error of keeping few draws. With the covariances R'R and
    S'S, the deviations are multiplied by inverse(R) S.

    That matrix is triangular, so each parameter is moved by those before it. The `auxiliary` ones
    go first. Most are logs, and one stray draw of a coefficient must not turn into a vast noise.
    """
    deviations = subsample - subsample.mean(axis=0)
    count, size = subsample.shape
    if LEAST_DRAWS_PER_PARAMETER * size < count < len(whole):
        order = np.roll(np.arange(size), -auxiliary.start)
        own_root = _covariance_root(subsample[:, order])
        if np.all(own_root.diagonal()):
            wanted_root = _covariance_root(whole[:, order])
            deviations[:, order] = deviations[:, order] @ np.linalg.solve(own_root, wanted_root)
    return np.asarray(whole.mean(axis=0) + deviations)


def _covariance_root(draws: Array) -> Array:
    """Upper triangular, with no negative diagonal entry. QR finds it without squaring the draws."""
    root = np.asarray(np.linalg.qr((draws - draws.mean(axis=0)) / np.sqrt(len(draws)), "r"))
    return np.asarray(root * np.sign(root.diagonal())[:, None])
