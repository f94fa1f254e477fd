"""The posterior of the terms' mean and covariance, given a completed table.

The mean has a flat prior. With p terms and a *strength* k, the covariance has the prior

    InverseWishart(k I, p + 1 + k)

as if k more rows had shown no correlation. That keeps it invertible beside duplicated columns,
totals, and more columns than rows. Given n rows with scatter matrix S, it has the posterior

    InverseWishart(S + k I, p + k + n)

(Gelman et al. 2013, section 3.6). The strength is learned too, from its marginal likelihood.
"""

from typing import NamedTuple

import numpy as np
from scipy.linalg import solve_triangular
from scipy.special import gammaln

from howsure.arrays import Array, slices

STRENGTHS = np.geomspace(1e-2, 1e5, 71)
"""Equally likely a priori: from next to no shrinkage to next to no correlation, ten to a decade."""

LEAST_REST = 0.25
"""No row is taken to make up more than three quarters of the variance in its own direction."""

ROWS_AT_ONCE = 2048
"""The scatter is summed in float64, a cache's worth of rows at a time."""


class Moments(NamedTuple):
    """The posterior mean of the terms' mean and covariance."""

    mean: Array
    covariance: Array
    rows: Array  # a single number: how many rows' worth of evidence they rest on

    def drawn(self, rng: np.random.Generator) -> Moments:
        """A mean and a covariance from the posterior, by Bartlett's (1933) decomposition."""
        terms = len(self.mean)
        freedom = self.rows + terms + 1
        bartlett = np.tril(rng.standard_normal((terms, terms)), -1)
        np.fill_diagonal(bartlett, np.sqrt(rng.chisquare(freedom - np.arange(terms))))
        scale_factor = np.linalg.cholesky(self.covariance * self.rows)
        root = solve_triangular(bartlett, scale_factor.T, lower=True, check_finite=False).T
        deviation = root @ rng.standard_normal(terms) / np.sqrt(self.rows)
        return Moments(self.mean + deviation, root @ root.T, self.rows)

    def of_first(self, terms: int) -> Moments:
        mean, covariance = self.mean[..., :terms], self.covariance[..., :terms, :terms]
        return Moments(mean.copy(), covariance.copy(), self.rows)

    def without_own_row(self, squares: Array) -> Array:
        """Training rows' squared distances, had each been left out of the moments. That is a change
        of rank one, which the Sherman-Morrison formula undoes."""
        return np.asarray(squares / np.maximum(1 - (1 + squares) / (self.rows + 1), LEAST_REST))


class NormalInverseWishart:
    """`weights` add up to the effective number of rows."""

    def __init__(self, terms: int, weights: Array) -> None:
        self.weights = weights
        self.rows = float(weights.sum())
        prior_freedom = terms + 1 + STRENGTHS
        self.freedom = prior_freedom + self.rows - 1

        # The part of each strength's log marginal likelihood that the table does not change.
        def log_multivariate_gamma(freedom: Array) -> Array:
            return np.asarray(gammaln((freedom[:, None] - np.arange(terms)) / 2).sum(axis=1))

        self.constant = log_multivariate_gamma(self.freedom) - log_multivariate_gamma(prior_freedom)
        self.constant += prior_freedom * terms / 2 * np.log(STRENGTHS)

    def posterior(self, terms: Array, rng: np.random.Generator) -> Moments:
        """Given a completed (terms, rows) table, and under one draw of the strength."""
        mean, scatter = self._mean_and_scatter(terms)
        eigenvalues = np.maximum(np.linalg.eigvalsh(scatter), 0)
        log_determinant = np.log(eigenvalues + STRENGTHS[:, None]).sum(axis=1)
        log_marginal = self.constant - self.freedom / 2 * log_determinant
        # The largest of log probabilities plus Gumbel noise is a draw with those probabilities.
        strength = STRENGTHS[np.argmax(log_marginal + rng.gumbel(size=len(STRENGTHS)))]
        rows = np.asarray(self.rows - 1 + strength)
        return Moments(mean, (scatter + strength * np.eye(len(mean))) / rows, rows)

    def _mean_and_scatter(self, terms: Array) -> tuple[Array, Array]:
        total, products = np.zeros(len(terms)), np.zeros((len(terms), len(terms)))
        for rows in slices(terms.shape[1], ROWS_AT_ONCE):
            root_weights = np.sqrt(self.weights[rows])
            weighted = terms[:, rows] * root_weights
            total += weighted @ root_weights
            products += weighted @ weighted.T
        mean = total / self.rows
        return mean, products - np.outer(total, mean)
