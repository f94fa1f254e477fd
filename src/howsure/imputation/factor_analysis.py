"""Factor analysis of a table with blanks.

    terms = mean + loadings @ factors + noise,   factors ~ Normal(0, I),   noise independent

It is fitted by variational EM over the known cells, with a learned prior sd for each factor (Ilin
and Raiko 2010).
"""

from typing import NamedTuple

import numpy as np
lazy from sklearn.utils.extmath import randomized_svd

from howsure.arrays import Array, slices
from howsure.errors import HowsureError
from howsure.work import progress

MOST_FACTORS, MOST_AUTO_FACTORS = 200, 50
"""Each row and each term has a factors x factors matrix, which bounds the memory."""

MOST_ROUNDS, TOLERANCE = 20, 5e-4
"""EM stops once the noise variances change by less than this on average."""

LEAST_NOISE = 0.05
"""Of a term's variance of 1. Without it, one factor could be spent on a duplicated column."""

NOISE_PRIOR_ROWS = 2
"""Each noise variance is estimated as if so many more rows had shown a variance of 1."""

EDGE_MARGIN = 1.05
"""The largest singular value of pure noise passes its asymptotic edge by a few per cent."""

AT_ONCE = 1024
"""Rows or terms, so that no second array of the table's size is made."""


class Factors(NamedTuple):
    mean: Array
    loadings: Array  # (terms, factors)
    noise: Array  # each term's own variance

    def posterior(
        self, terms: Array, known: Array, loading_squares: Array | None = None
    ) -> tuple[Array, Array]:
        """The factors' mean (rows, factors) and covariance (rows, factors, factors) in each row.

        With W the loadings of a row's known terms x, and D their noise variances:

            covariance = inverse(I + W' inverse(D) W)
            mean = covariance @ W' inverse(D) (x - mean of x)

        Args:
            terms, known: (terms, rows). A term is 0 where it is not known.
            loading_squares: (terms, factors, factors), each term's expected w w'. With it, all rows
                are summed at once in float32. Without it they go one by one, which is exact, and
                quicker for a few.
        """
        if loading_squares is None:
            whitened = self.loadings / np.sqrt(self.noise)[:, None]
            information = np.array([own.T @ own for own in (whitened[row] for row in known.T)])
        else:
            information = _masked_sums(known.T, loading_squares / self.noise[:, None, None])
        covariance = np.linalg.inv(information + np.eye(self.loadings.shape[1]))

        weighted = (self.loadings / self.noise[:, None]).astype(terms.dtype)
        mean = self.mean.astype(terms.dtype)[:, None]
        projections = [
            (terms[:, rows] - mean * known[:, rows]).T @ weighted
            for rows in slices(len(covariance), AT_ONCE)
        ]
        return (covariance @ np.vstack(projections)[..., None])[..., 0], covariance


def fit_factors(terms: Array, known: Array, count: int | None, rng: np.random.Generator) -> Factors:
    """Without a `count`, as many factors as stand above what pure noise would give."""
    most = min(MOST_FACTORS, *terms.shape)
    if count and count > most:
        raise HowsureError(f"factors is {count}, and this table allows at most {most}.")
    loadings = _principal_loadings(terms, known, count, rng)
    model = Factors(np.zeros(len(terms)), loadings, np.ones(len(terms)))
    loading_squares = outer(loadings)
    with progress("Finding factors", MOST_ROUNDS) as advance:
        for _ in range(MOST_ROUNDS):
            scores, covariance = model.posterior(terms, known, loading_squares)
            noise_before = model.noise
            model, errors = _maximise(model, terms, known, scores, covariance)
            loading_squares = outer(model.loadings) + errors[:, :-1, :-1]
            advance(1)
            if np.abs(model.noise - noise_before).mean() < TOLERANCE:
                break
    # For a new row, the errors of the estimates act as more noise.
    return model._replace(noise=model.noise + np.trace(errors, axis1=1, axis2=2))


def _maximise(
    model: Factors, terms: Array, known: Array, scores: Array, covariance: Array
) -> tuple[Factors, Array]:
    """The M step: a Bayesian regression of each term on the factors and a constant.

    Also gives the covariance of each term's coefficients, with that of its mean last.
    """
    # Whitening the scores is a free move that EM would take hundreds of rounds over.
    scores = scores - scores.mean(axis=0)
    whitening = np.linalg.inv(np.linalg.cholesky((outer(scores) + covariance).mean(axis=0)))
    design = np.column_stack([scores @ whitening.T, np.ones(len(scores))])
    design_squares = outer(design)
    design_squares[:, :-1, :-1] += whitening @ covariance @ whitening.T

    prior_variances = np.append(np.mean(model.loadings**2, axis=0) + 1e-6, 1)
    precision = _masked_sums(known, design_squares) / model.noise[:, None, None]
    errors = np.linalg.inv(precision + np.diag(1 / prior_variances))
    products = terms @ design.astype(np.float32)
    coef = (errors @ (products / model.noise[:, None])[..., None])[..., 0]

    residual_squares = np.einsum("tr,tr->t", terms, terms, dtype=float) - np.vecdot(coef, products)
    noise = (residual_squares + NOISE_PRIOR_ROWS) / (known.sum(axis=1) + NOISE_PRIOR_ROWS)
    return Factors(coef[:, -1], coef[:, :-1], np.maximum(noise, LEAST_NOISE)), errors


def _principal_loadings(
    terms: Array, known: Array, count: int | None, rng: np.random.Generator
) -> Array:
    """A start for EM. Blanks are 0 here, which shrinks the loadings by the share that is known."""
    most = min(count or MOST_AUTO_FACTORS, *terms.shape)
    vectors, singular_values, _ = randomized_svd(terms, most, random_state=int(rng.integers(2**31)))
    count = count or _count_above_noise(terms, singular_values)
    loadings = vectors[:, :count] * singular_values[:count] / np.sqrt(terms.shape[1])
    return np.asarray(loadings / known.mean(), float)


def _count_above_noise(terms: Array, singular_values: Array) -> int:
    """Noise with sd s gives singular values up to s (sqrt(rows) + sqrt(terms)), by Marchenko and
    Pastur (1967). For each component, s is what the stronger ones leave."""
    squares = np.square(singular_values)
    left = np.einsum("tr,tr->", terms, terms, dtype=float) - (np.cumsum(squares) - squares)
    edge = np.sqrt(np.maximum(left, 0) / terms.size) * np.sqrt(terms.shape).sum()
    stands_out = singular_values > EDGE_MARGIN * edge
    first_that_does_not = int(np.argmin(np.append(stands_out, False)))
    return max(first_that_does_not, 1)


def outer(vectors: Array) -> Array:
    """Of each row with itself."""
    return np.asarray(vectors[:, :, None] * vectors[:, None, :])


def _masked_sums(mask: Array, matrices: Array) -> Array:
    """For each row of `mask`, the sum of the symmetric `matrices` that it marks.

    It is one matrix product, over the upper triangles alone.
    """
    size = matrices.shape[1]
    rows, columns = np.triu_indices(size)
    triangles = matrices[:, rows, columns].astype(np.float32)
    sums = np.vstack(
        [mask[part].astype(np.float32) @ triangles for part in slices(len(mask), AT_ONCE)]
    )
    place_in_triangle = np.zeros((size, size), dtype=int)
    place_in_triangle[rows, columns] = place_in_triangle[columns, rows] = np.arange(len(rows))
    return sums.take(place_in_triangle, axis=1).astype(float)
