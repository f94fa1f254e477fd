"""The prior on the position, given the scales; and on the scales themselves.

A block with coefficients b and penalty P has the *pooled* scale tau of its pool, and a *local*
scale lambda, which is 1 unless the pool is a horseshoe:

    b ~ Normal(0, (tau lambda)**2 inverse(P))

A horseshoe's density is also multiplied by a *slab*, exp(-b'Pb / (2 SLAB_SD**2)). That cuts off
its Cauchy tails where the data cannot, as with separated classes (after Piironen and Vehtari 2017).
With several locations, a block has coefficients for each, and they share its scales.
Only a term whose prior the user stated has a mean other than 0.
"""

import math
from copy import copy
from typing import NamedTuple

import numpy as np
from scipy.linalg import block_diag
from scipy.sparse import csr_array

from howsure.arrays import Array
from howsure.bayes.design import Design
from howsure.bayes.hyperpriors import Fixed, HalfCauchy, HalfNormal, Hyperprior
from howsure.bayes.layout import Layout
from howsure.bayes.spread import SpreadSlopes
from howsure.bayes.stated import StatedTerms
from howsure.bayes.terms import GroupTerms, Pool, TermBlock
from howsure.families import Family
from howsure.families.family import DIFFERENCE_STEP

SLAB_SD = 2.5
"""The weakly informative scale for standardised coefficients, of Gelman et al. (2008)."""

START_LOG_RANGE = -1.5, -0.5
"""Chains start apart, so that R-hat can tell whether they have met."""

MOST_DENSE_PRODUCT = 200
"""A larger penalty is quicker to multiply by as a sparse matrix."""


class Scales(NamedTuple):
    pooled: Array  # by Pool
    local: Array  # by block
    precisions: Array  # by entry of the position: what its block's penalty is multiplied by


class Quadratic(NamedTuple):
    """A log likelihood, by its gradient and curvature at one position."""

    centre: Array
    slope: Array
    curvature: Array

    def at(self, position: Array) -> float:
        step = position - self.centre
        return float(step @ (self.slope - self.curvature @ step / 2))

    def gradient(self, position: Array) -> Array:
        return np.asarray(self.slope - self.curvature @ (position - self.centre))


class Prior:
    """
    Attributes:
        learned: the hyperprior of each pool that has blocks and whose scale is not fixed.
        penalty: (dense, dense), block diagonal. It is 0 for the auxiliary outputs, which have
            their family's priors. That of the group effects is the identity.
        means: of the position. `linear` is their product with the precision, for the dense part.
        block_of: for each entry of the position, the place of its block.
        pool_of, is_horseshoe, slab_precisions: for each block.
        block_sizes, pool_sizes: how many entries of the position each has.
        other_rows: the likelihood of any that the chains do not see; see `remainder`.
    """

    def __init__(
        self,
        design: Design,
        groups: GroupTerms | None,
        family: Family,
        layout: Layout,
        hyperpriors: dict[Pool, Hyperprior],
        spread: SpreadSlopes | None = None,
        stated: StatedTerms | None = None,
    ) -> None:
        self.family = family
        self.layout = layout
        self.hyperpriors = hyperpriors
        self.other_rows: Quadratic | None = None

        of_groups = groups.blocks if groups else []
        blocks: list[TermBlock] = [*design.blocks, *of_groups, *filter(None, [stated, spread])]
        self.pool_of = np.array([block.pool for block in blocks])
        self.is_horseshoe = np.array([hyperpriors[block.pool].is_horseshoe for block in blocks])
        self.slab_precisions = self.is_horseshoe / SLAB_SD**2
        self.block_sizes = layout.locations * np.array([block.size for block in blocks])
        self.block_of = np.zeros(layout.size, int)  # any block will do for the auxiliary outputs
        for place, span in enumerate(design.spans):
            layout.coef(self.block_of)[:, span] = place
        layout.effects(self.block_of)[:] = len(design.blocks) + np.c_[: layout.group_terms]
        self.block_of[layout.spread] = len(blocks) - 1
        self.means = np.zeros(layout.size)
        if stated:
            np.subtract.at(self.block_sizes, self.block_of[stated.places], 1)
            self.block_of[stated.places] = blocks.index(stated)
            self.means[stated.places] = stated.means

        self.pool_sizes: list[float] = np.bincount(
            self.pool_of, self.block_sizes, len(Pool)
        ).tolist()
        self.learned: dict[Pool, HalfNormal | HalfCauchy] = {
            pool: hyperprior.scale
            for pool, hyperprior in hyperpriors.items()
            if self.pool_sizes[pool] and not isinstance(hyperprior.scale, Fixed)
        }

        is_textbook = isinstance(hyperpriors[Pool.INPUTS].scale, Fixed)  # Normal(0, scale**2 I)
        penalties = [
            np.eye(block.size) if block.pool is Pool.INPUTS and is_textbook else block.penalty()
            for block in design.blocks
        ]
        of_spread = [spread.penalty()] if spread else []
        unpenalised = np.zeros((layout.auxiliaries, layout.auxiliaries))
        self.penalty = block_diag(*(penalties * layout.locations), *of_spread, unpenalised)
        if stated:
            self.penalty = stated.within(self.penalty)
        self.linear = self.penalty @ self.means[: layout.dense]
        is_large = layout.dense > MOST_DENSE_PRODUCT
        self._for_products = csr_array(self.penalty) if is_large else self.penalty

    def with_other_rows(self, other_rows: Quadratic) -> Prior:
        """In the place of any that it had."""
        prior = copy(self)
        prior.other_rows = other_rows
        return prior

    def start(self, rng: np.random.Generator) -> Scales:
        # The last pools draw only if they are in use, so that others' fits do not depend on them.
        count = max(self.pool_of.max(), Pool.THIRD_SLOPES) + 1
        pooled = np.ones(len(Pool))
        pooled[:count] = np.exp(rng.uniform(*START_LOG_RANGE, count))
        for pool, hyperprior in self.hyperpriors.items():
            scale = hyperprior.scale
            pooled[pool] = (
                scale.value if isinstance(scale, Fixed) else pooled[pool] * hyperprior.start
            )
        return self.scales(pooled, np.ones(len(self.pool_of)))

    def scales(self, pooled: Array, local: Array) -> Scales:
        by_block = (pooled[self.pool_of] * local) ** -2 + self.slab_precisions
        return Scales(pooled, local, by_block[self.block_of])

    def log_density(self, position: Array, scales: Scales) -> float:
        """Joint, of the position and the logs of the learned scales, given the local scales."""
        quadratic = (position - self.means) @ (scales.precisions * self._penalised(position))
        total = self._auxiliary_log_density(position) - 0.5 * float(quadratic)
        pooled = scales.pooled.tolist()
        for pool, hyperprior in self.learned.items():
            scale = pooled[pool]
            normalising_constant = -self.pool_sizes[pool] * math.log(scale)
            total += hyperprior.log_density(scale) + normalising_constant
        return float(total) + (self.other_rows.at(position) if self.other_rows else 0.0)

    def gradient(self, position: Array, scales: Scales) -> Array:
        """Of `log_density`, by the position."""
        gradient: Array = -scales.precisions * self._penalised(position)
        if self.layout.auxiliaries:
            gradient[self.layout.auxiliary] = self.auxiliary_gradient(position)
        return gradient + self.other_rows.gradient(position) if self.other_rows else gradient

    def squares(self, position: Array) -> Array:
        """b'Pb for each block."""
        return np.bincount(
            self.block_of, (position - self.means) * self._penalised(position), len(self.pool_of)
        )

    def auxiliary_gradient(self, position: Array) -> Array:
        gradient = position[self.layout.auxiliary].copy()
        for prior, place in self.family.auxiliary_priors:
            gradient[place] = prior.gradient(gradient[place])
        return gradient

    def auxiliary_curvature(self, position: Array) -> Array:
        """Minus the second derivatives. The priors are independent, so all can be moved at once."""
        below, above = (
            self.auxiliary_gradient(position + way * DIFFERENCE_STEP) for way in (-1, 1)
        )
        return np.asarray((below - above) / (2 * DIFFERENCE_STEP))

    def _auxiliary_log_density(self, position: Array) -> float:
        auxiliary, total = position[self.layout.auxiliary], 0.0
        for prior, place in self.family.auxiliary_priors:
            total += prior.log_density(auxiliary[place]).sum()
        return total

    def _penalised(self, position: Array) -> Array:
        """Each block's P (b - its mean)."""
        dense = self.layout.dense
        of_dense: Array = self._for_products @ position[:dense] - self.linear
        return np.concatenate([of_dense, position[dense:]]) if self.layout.groups else of_dense
