"""How much a chain's state speaks for blocks that its model lacks, without fitting them.

The log likelihood is expanded about the state, where the new coefficients are 0. With the model's
own coefficients integrated out, that leaves a gradient g and a curvature H for the new ones, as in
a score test. Under a prior precision P / t**2, a block then has the log Bayes factor

    g' inverse(H + P / t**2) g / 2 - log det(I + t**2 inverse(P) H) / 2

and the factor itself is averaged over the prior of the scale t.

A likelihood is too sure where the noise is uneven, one row is far out, or rows go together. So a
block's g and H are divided by its *design effect*, if that is over 1: the variance that g really
has, over the variance that the likelihood expects (Rao and Scott 1981).
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.linalg import eigh
from scipy.sparse import csr_array

from howsure.arrays import TINY, Array, log_sum_exp, spans_of
from howsure.bayes.chain import Chain
from howsure.bayes.curvature import dense_part, group_parts
from howsure.bayes.hyperpriors import FOUND_WIDTH
from howsure.bayes.terms import DenseBlock

SCALES = FOUND_WIDTH * np.exp(np.linspace(-8, 3, 23))
LOG_SCALE_PRIOR = np.log(SCALES / (SCALES**2 + FOUND_WIDTH**2))
LOG_SCALE_PRIOR -= log_sum_exp(LOG_SCALE_PRIOR, axis=0)
"""A half-Cauchy, on a grid that is even in logs."""


@dataclass(frozen=True, eq=False)
class Residuals:
    """What a chain's present state leaves unexplained. `clusters` is as in `Training`."""

    chain: Chain
    clusters: Array | None

    @cached_property
    def scores(self) -> Array:
        """(locations, rows): the slope of each row's weighted log likelihood."""
        likelihood, state = self.chain.density.likelihood, self.chain.state
        scores = likelihood.scores(state.position, state.location)[: likelihood.layout.locations]
        return np.asarray(np.array(scores) * likelihood.weights, np.float32)

    @cached_property
    def information(self) -> Array:
        """(locations, locations, rows). Under heavy tails, an outlier's is negative, and counts as
        none."""
        likelihood, state = self.chain.density.likelihood, self.chain.state
        own = slice(likelihood.layout.locations)
        information = likelihood.information(state.position, state.location)[own, own]
        return np.asarray(information * (np.trace(information) > 0))

    @property
    def inputs(self) -> Array:
        """(schema's terms, rows), under the present fills."""
        return self.chain.density.likelihood.matrix[self.chain.problem.design.main_effects]

    def design_effect(self, terms: Array) -> float:
        """Of a block with these (terms, rows)."""
        rows = terms.shape[1]
        clusters = np.arange(rows) if self.clusters is None else self.clusters
        real = sum(
            np.square(csr_array((own, (clusters, np.arange(rows)))) @ terms.T).sum()
            for own in self.scores
        )
        expected = np.trace(self.information) @ np.square(terms).sum(axis=0)
        return max(float(real / (expected + TINY)), 1.0)


class Evidence:
    """For some candidate blocks. `gradient` and `curvature` are g and H for them all together, by
    location and then by term."""

    def __init__(self, residuals: Residuals, blocks: Sequence[DenseBlock]) -> None:
        by_block = [block.terms_of(residuals.inputs) for block in blocks]
        self.gradient, self.curvature = _expansion(residuals, np.vstack(by_block))
        self.total_information = float(np.trace(residuals.information).sum()) + TINY
        locations = len(residuals.scores)
        places = np.arange(len(self.gradient)).reshape(locations, -1)
        self.places = [places[:, span].ravel() for span in spans_of(map(len, by_block))]
        self.penalties = [np.kron(np.eye(locations), block.penalty()) for block in blocks]
        self.design_effects = [
            residuals.design_effect(np.linalg.solve(np.linalg.cholesky(block.penalty()), terms))
            for block, terms in zip(blocks, by_block, strict=True)
        ]

    def log_bayes_factor(self, block: int, discounted: bool = True) -> float:
        effect = self.design_effects[block] if discounted else 1.0
        return float(log_sum_exp(self._by_scale(block, effect), axis=0))

    def variance(self, block: int) -> float:
        """About how much the block would add to that of the locations."""
        return 2 * self.log_bayes_factor(block, discounted=False) / self.total_information

    def admit(self, block: int) -> None:
        """Integrate this block out too, so that the others are judged on what it leaves."""
        own, scale = self.places[block], SCALES[self._by_scale(block, 1.0).argmax()]
        precision = self.curvature[np.ix_(own, own)] + self.penalties[block] / scale**2
        slopes = np.linalg.solve(precision, self.curvature[own])
        self.gradient = self.gradient - self.gradient[own] @ slopes
        self.curvature = self.curvature - self.curvature[:, own] @ slopes

    def _by_scale(self, block: int, effect: float) -> Array:
        """The log of the Bayes factor times the prior, at each of SCALES, under this design
        effect."""
        own = self.places[block]
        # In this basis P is the identity, and H is diagonal.
        h, basis = eigh(self.curvature[np.ix_(own, own)] / effect, self.penalties[block])
        h, g = np.abs(h), self.gradient[own] @ basis / effect
        variances = SCALES[:, None] ** 2
        by_direction = g**2 / (h + 1 / variances) - np.log1p(variances * h)
        return np.asarray(by_direction.sum(axis=1) / 2 + LOG_SCALE_PRIOR)


def _expansion(residuals: Residuals, new_terms: Array) -> tuple[Array, Array]:
    """g and H. The family's other parameters are held where they are."""
    state, density = residuals.chain.state, residuals.chain.density
    layout, precisions = density.prior.layout, state.scales.precisions
    old, groups = slice(layout.locations * layout.terms), slice(layout.dense, None)
    new = slice(old.stop, None)

    terms = [density.likelihood.matrix] * layout.locations + [new_terms] * layout.locations
    information = np.tile(residuals.information, (2, 2, 1))
    curvature = dense_part(terms, information)
    curvature[old, old] += density.prior.penalty[old, old] * precisions[old]
    of_model = density.gradient(state.position, state.location, state.scales)
    gradient = np.append(of_model[old], residuals.scores @ new_terms.T)

    if layout.groups:
        cross, diagonal = group_parts(terms, information, density.likelihood)
        slopes = cross / (diagonal + precisions[groups])[:, None]
        gradient, curvature = gradient - of_model[groups] @ slopes, curvature - cross.T @ slopes
    slopes = np.linalg.solve(curvature[old, old], curvature[old, new])
    return (
        gradient[new] - gradient[old] @ slopes,
        curvature[new, new] - curvature[new, old] @ slopes,
    )
