"""The continuous ranked probability score: the integral of (F(x) - [x >= y])**2."""

import numpy as np
from scipy.special import erf

from howsure.arrays import Array
from howsure.families.numbers import NormalComponents
from howsure.prediction.mixture import Mixture

MOST_EXACT_COMPONENTS = 64
MOST_SUMMED_COUNT = 300
NODES, WEIGHTS = np.polynomial.legendre.leggauss(24)


def crps(mixture: Mixture, y: Array) -> Array:
    """(rows,). The closed form is quadratic in the components, so large mixtures are integrated."""
    if (
        isinstance(mixture.family, NormalComponents)
        and mixture.weights.shape[1] <= MOST_EXACT_COMPONENTS
    ):
        return _closed_form(mixture, y)
    if mixture.family.counts and (top := mixture.quantile(1 - 1e-4).max()) < MOST_SUMMED_COUNT:
        counts = np.arange(top + 1)[:, None]
        reached = np.cumsum([mixture.density(count) for count in counts], axis=0)
        return np.asarray(
            np.sum((reached - (counts >= y)) ** 2, axis=0) + np.maximum(y - top - 1, 0)
        )

    # x = middle + width * sinh(u) puts the nodes where F changes, and still reaches long tails.
    (mean, sd), (means, sds) = mixture.mean_sd(), mixture.components()
    width = np.sum(mixture.weights * (sds + np.abs(means - mean[:, None])), axis=1) / 1.5
    reach = np.arcsinh(10 * sd / width)
    at = np.clip(np.arcsinh((y - mean) / width), -reach, reach)
    total = np.abs(y - mean - width * np.sinh(at))
    for start, end, step in ((-reach, at, 0), (at, reach, 1)):
        for node, weight in zip(NODES, WEIGHTS, strict=True):
            u = start + (end - start) * (node + 1) / 2
            miss = mixture.cdf(mean + width * np.sinh(u)) - step
            total += weight * (end - start) / 2 * width * np.cosh(u) * miss**2
    return np.asarray(total)


def _closed_form(mixture: Mixture, y: Array) -> Array:
    """E|X - y| - E|X - X'| / 2."""
    (means, sds), weights = mixture.components(), mixture.weights
    total = np.vecdot(weights, _mean_size(means - y[:, None], sds))
    for one in range(means.shape[1]):
        gaps = _mean_size(
            means[:, one:] - means[:, one, None], np.hypot(sds[:, one:], sds[:, one, None])
        )
        gaps[:, 0] /= 2
        total -= weights[:, one] * np.vecdot(weights[:, one:], gaps)
    return np.asarray(total)


def _mean_size(mean: Array, sd: Array) -> Array:
    """E|X| for a normal X."""
    z = mean / (sd * np.sqrt(2))
    return np.asarray(mean * erf(z) + sd * np.sqrt(2 / np.pi) * np.exp(-z * z))
