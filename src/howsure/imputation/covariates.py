"""Curved functions of the numbers, which inform the blanks where those numbers are known.

A Gaussian relates its terms by straight lines. With a curve of sleep among them, short and long
sleep can both point to poor health. These *covariates* are never drawn.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from howsure.arrays import Array
from howsure.columns import Number, Schema, SplineBasis
from howsure.imputation.wishart import Moments

MOST_CURVES, BASIS_SIZE = 12, 2
"""Each makes every row's Cholesky factor larger, so there are only a few, and broad ones."""

MOST_CHANCE_SHARE = 0.2
"""Where noise alone would seem to explain more of a curve than this, none is tried."""

LEAST_SHARE, CHANCE_SDS = 0.02, 5.7
"""A curve's R-squared must be worth having, and so many sds above what chance gives."""

RIDGE = 1e-3
"""Keeps the regressions defined beside totals and duplicated columns."""

EXTRA_NOISE = 0.01
"""As a share of each residual variance. It keeps the joint covariance invertible."""


@dataclass(frozen=True, eq=False)
class Covariate:
    column: int
    basis: SplineBasis


class _Regression(NamedTuple):
    """Of one covariate's basis functions on the terms."""

    covariate: Covariate
    r_squared: float
    slopes: Array
    residuals: Array


def with_covariates(
    moments: Moments, schema: Schema, terms: Array, blank: Array, weights: Array
) -> tuple[Moments, tuple[Covariate, ...]]:
    """The curves that the terms clearly predict; and the moments of these and then the terms.

    `terms` is a completed table, `blank` is (columns, rows), and `weights` add up to 1.
    """
    chance = chance_share(schema, weights)
    # Under no relation, R-squared is `chance` times a chi-squared over its degrees of freedom.
    bar = max(LEAST_SHARE, chance * (1 + CHANCE_SDS * np.sqrt(2 / len(terms))))
    centred = terms - (terms @ weights)[:, None]
    precision = np.linalg.inv((centred * weights) @ centred.T + RIDGE * np.eye(len(terms)))

    found = []
    for place, (column, span) in enumerate(zip(schema.columns, schema.spans, strict=True)):
        if not isinstance(column, Number) or blank[place].all():
            continue
        basis = SplineBasis.learn(terms[span.start, ~blank[place]], BASIS_SIZE)
        if basis is None:
            continue
        curves = basis(terms[span.start])
        covariances = (curves * weights) @ centred.T
        variances = np.square(curves) @ weights - np.square(curves @ weights)
        slopes = covariances @ precision
        r_squared = np.vecdot(slopes, covariances) / (variances + 1e-12) + 1e-12
        if r_squared.max() > bar:
            slopes *= np.maximum(1 - chance / r_squared, 0)[:, None]  # James-Stein shrinkage
            residuals = curves - slopes @ terms
            found.append(_Regression(Covariate(place, basis), r_squared.max(), slopes, residuals))

    best = sorted(found, key=lambda regression: -regression.r_squared)[:MOST_CURVES]
    if not best:
        return moments, ()
    return _joint(moments, best, weights), tuple(regression.covariate for regression in best)


def chance_share(schema: Schema, weights: Array) -> float:
    """The R-squared that the terms would have for pure noise: their number, over the rows'."""
    return float(len(schema.terms) * (weights @ weights))


def _joint(moments: Moments, regressions: list[_Regression], weights: Array) -> Moments:
    """Each covariate is its slopes times the terms, plus a residual. The terms' own part stays."""
    slopes = [regression.slopes for regression in regressions]
    residuals = np.vstack([regression.residuals for regression in regressions])
    from_terms = np.vstack([*slopes, np.eye(len(moments.mean))])
    mean = from_terms @ moments.mean
    covariance = from_terms @ moments.covariance @ from_terms.T

    covariates = slice(len(residuals))
    noise = np.atleast_2d(np.cov(residuals, aweights=weights))
    mean[covariates] += residuals @ weights
    covariance[covariates, covariates] += noise + np.diag(EXTRA_NOISE * noise.diagonal() + 1e-6)
    return Moments(mean, covariance, moments.rows)
