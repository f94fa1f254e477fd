"""A quick approximation to `crossing`, for a family with one location.

Under draw d, fill f shifts a row's location by delta[f] . coef[d]; see `regression`. The draws lie
near their mean, so all of them rank the fills in nearly the same way. The fills are therefore
projected on one direction, the shift under the mean coefficients:

    u[f] = delta[f] . mean(coef) / s,   where s makes the sd of u equal to 1

Regressing the shift under each draw on u, over the fills, splits it in two:

    delta[f] . coef[d] = slope[d] * u[f] + remainder[f, d]
    slope[d] = s + Cov(delta, u) . (coef[d] - mean(coef))

The remainder is small, and is uncorrelated with u. Its variance is added to slope[d]**2, to give
reach[d]**2. That leaves one variable for the fills, and one for the draws:

    location[f, d] ~ centre[d] + reach[d] * u[f]

Last, a few quadrature nodes stand for the values of u. They keep its mean, variance and shape, so
that one blank yes/no still gives two values. A row then costs 7 nodes x 512 draws, and not 128
fills x 512 draws x its blanks.

Where the inputs change the noise too, fill f shifts the spread by v[f], under its mean slopes. Each
node is then doubled: v lies one residual sd above its regression on u, and one below.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.special import ndtr

from howsure.arrays import TINY, Array, quadrature, slices
from howsure.bayes.regression import FilledRows, Regression
from howsure.columns import Cells
from howsure.prediction import RowBlock, Source

NODE_EDGES = ndtr(np.array([-1.95, -1.1, -0.36, 0.36, 1.1, 1.95]))
"""Seven strata, which are narrower in probability toward the tails, where a risk bends most."""

LINEAR_NODE_EDGES = np.array([0.5])
"""Where the outcome's mean is the location itself, two nodes give its mean and variance exactly."""

FINE_NODE_EDGES = ndtr(np.linspace(-2.2, 2.2, 23))
"""Strata a fifth of an sd wide. Even with no noise, a probability is then off by at most 0.04."""

ROWS_PER_BATCH = 1024
ROWS_PER_BLOCK, COMPLETE_ROWS_PER_BLOCK = 48, 192
"""These fit in a processor's cache."""


class Projected(NamedTuple):
    """A batch's fills, in the terms of the formulas above.

    Attributes:
        u: (rows, fills).
        s: (rows, 1).
        covariances: (rows, straight terms), Cov(delta, u). Those of the curves' terms are small and
            many, so they are left to the remainder.
        remainder_variance: (rows, 1).
    """

    u: Array
    s: Array
    covariances: Array
    remainder_variance: Array


class Projection(Source):
    def __init__(self, regression: Regression, cells: Cells, edges: Array | None = None) -> None:
        """`edges` are those of the strata behind the nodes."""
        super().__init__(regression.family, regression.coefficients.draws, regression.fills)
        self.regression = regression
        self.cells = cells
        usual_edges = LINEAR_NODE_EDGES if self.family.has_units else NODE_EDGES
        self.edges = usual_edges if edges is None else edges

    def for_curved_means(self) -> Source:
        return Projection(self.regression, self.cells, NODE_EDGES)

    def for_threshold(self, latent: float | None) -> Source:
        return Projection(self.regression.exact_at(latent), self.cells, FINE_NODE_EDGES)

    def rows_per_batch(self, has_blanks: bool) -> int:
        return ROWS_PER_BATCH

    def blocks(self, rows: Array) -> Iterator[RowBlock]:
        filled = self.regression.fill(self.cells[rows])
        return self._with_blanks(filled) if len(filled.blanks) else self._complete(filled)

    def _complete(self, filled: FilledRows) -> Iterator[RowBlock]:
        for part in slices(filled.blanks.rows, COMPLETE_ROWS_PER_BLOCK):
            location = self.regression.mean_fill_location(filled, part)[:, :, None]
            yield RowBlock.crossed(self.family, self.regression.outputs(location), reducible=True)

    def _with_blanks(self, filled: FilledRows) -> Iterator[RowBlock]:
        projected = self._project(filled)
        nodes, weights = quadrature(projected.u.astype(float), self.edges)
        v = self._spread_shifts(filled)
        if v is not None:
            v_at_nodes = _doubled_nodes(v, projected.u, nodes)
            nodes, weights = np.tile(nodes, 2), np.tile(weights, 2) / 2

        # A location in the outcome's units may be large beside its spread. Logs and log odds are
        # not, and can spare some digits.
        dtype = "f8" if self.family.has_units else "f4"
        # Nodes differ in weight. For equally likely pairs, each draw gets one real fill, in turn.
        # The number of draws is a multiple of that of the fills.
        turns = self.draws // self.fills
        for part in slices(filled.blanks.rows, ROWS_PER_BLOCK):
            predictors = self.regression.mean_fill_location(filled, part)
            centre = self._centre(predictors[0], filled, projected, part).astype(dtype, copy=False)
            reach = self._reach(projected, part)
            at_nodes = [nodes[part, :, None].astype(dtype) * reach[:, None]]
            at_nodes[0] += centre[:, None]
            at_fills = [centre + reach * np.tile(projected.u[part], turns)]
            if v is not None:
                at_nodes.append(predictors[-1][:, None] + v_at_nodes[part, :, None])
                at_fills.append(predictors[-1] + np.tile(v[part], turns))
            outputs, pairs = self.regression.outputs(at_nodes), self.regression.outputs(at_fills)
            yield RowBlock(self.family, outputs, weights, pairs=pairs, reducible=True)

    def _spread_shifts(self, filled: FilledRows) -> Array | None:
        """(rows, fills): v above, if there is any."""
        if self.regression.coefficients.spread is None:
            return None
        mean_slopes = self.regression.coef_with_group_terms[-1].mean(axis=1)
        return filled.blanks.sum_by_row(mean_slopes[filled.blanks.term], filled.deviations)

    def _project(self, filled: FilledRows) -> Projected:
        blanks, delta = filled.blanks, filled.deviations
        coef = self.regression.coef_with_group_terms[0]
        straight_terms, coef_deviations = self.regression.straight_deviations

        mean_shifts = blanks.sum_by_row(self.regression.mean_coef[blanks.term], delta)
        s = np.sqrt(np.square(mean_shifts, dtype=float).mean(axis=1, keepdims=True)) + TINY
        u = (mean_shifts / s).astype(delta.dtype)

        covariances = np.zeros((blanks.rows, len(straight_terms)))
        for place, term in enumerate(straight_terms):
            own = blanks.of(term)
            if len(rows := blanks.row[own]):
                covariances[rows, place] = np.vecdot(delta[own], u[rows]) / self.fills

        # The remainder's variance is estimated from one exact shift for each fill: under the draw
        # with the same number.
        paired_draws = slice(self.fills)
        products = coef[:, paired_draws].astype(delta.dtype).repeat(blanks.per_term, axis=0)
        products *= delta
        exact = blanks.sum_by_row(np.ones(len(blanks)), products)
        remainder = exact - (s + covariances @ coef_deviations[:, paired_draws]) * u
        variance = np.square(remainder).mean(axis=1, keepdims=True).astype(np.float32)
        return Projected(u, s, covariances, variance)

    def _centre(
        self, centre: Array, filled: FilledRows, projected: Projected, rows: slice
    ) -> Array:
        """(rows, draws): x . coef[d], plus a draw of the input model's own error.

        The blanks' part of the location is predicted from the row's answers, by a regression whose
        residual sd is s. That regression was estimated. With e[d] a draw of the errors in its
        coefficients, for a residual sd of 1, its prediction is off by s * (1, inputs' terms) .
        e[d].
        """
        errors = self.regression.fill_errors
        if errors is not None:
            intercept_and_inputs = filled.terms[: len(errors), rows].T
            centre += (projected.s[rows] * intercept_and_inputs) @ errors
        return np.asarray(centre)

    def _reach(self, projected: Projected, rows: slice) -> Array:
        """(rows, draws), with the sign of the slope."""
        _, coef_deviations = self.regression.straight_deviations
        slope = (projected.s[rows] + projected.covariances[rows] @ coef_deviations).astype(
            np.float32
        )
        reach = np.sqrt(slope * slope + projected.remainder_variance[rows])
        return np.asarray(np.copysign(reach, slope))


def _doubled_nodes(v: Array, u: Array, nodes: Array) -> Array:
    """(rows, 2 * nodes): v at each node of u, from both at the fills."""
    slope = np.mean(u * v, axis=1, keepdims=True)
    residual_sd = np.std(v - slope * u, axis=1, keepdims=True)
    return np.hstack([slope * nodes + residual_sd, slope * nodes - residual_sd])
