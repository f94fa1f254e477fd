"""The continuous ranked probability score (Matheson and Winkler 1976):

    CRPS(F, y) = integral over x of (F(x) - [x >= y])**2

It has the outcome's units, and is the absolute error where F is a single point.
"""

import numpy as np

from howsure.arrays import Array
from howsure.prediction.mixture import Mixture

NEGLIGIBLE_TAIL = 1e-4
"""Where 1 - F is below this, its square adds nothing that matters."""

MOST_SUMMED_COUNT = 300
"""A row whose counts reach further is smooth enough to integrate, which is then quicker."""

REACH_SDS = 10
"""The integral's range on each side. By Chebyshev's inequality, F**2 is under 1e-4 past it."""

SPREAD_PER_WIDTH = 1.5
"""A width somewhat under the mixture's spread puts more nodes in its bulk."""

LEGENDRE_NODES, LEGENDRE_WEIGHTS = np.polynomial.legendre.leggauss(24)
"""Gauss-Legendre quadrature on [-1, 1]. With so many, the error is about a thousandth."""


def crps(mixture: Mixture, y: Array) -> Array:
    """(rows,): in closed form where the family has a quick one, else as a sum or an integral."""
    family = mixture.family
    exact = family.exact_crps(y, mixture.weights, mixture.parameters)
    if exact is not None:
        return exact
    if not family.support.whole:
        return _integrated(mixture, y)

    scores, largest = np.empty(len(y)), mixture.quantile(1 - NEGLIGIBLE_TAIL)
    is_small = largest - family.support.lowest < MOST_SUMMED_COUNT
    if is_small.any():
        counts = np.arange(family.support.lowest, largest[is_small].max() + 1)
        scores[is_small] = _summed(mixture[is_small], y[is_small], counts)
    if not is_small.all():
        scores[~is_small] = _integrated(mixture[~is_small], y[~is_small])
    return scores


def _summed(mixture: Mixture, y: Array, counts: Array) -> Array:
    """F is constant from one count to the next, and is taken as 1 after the last of `counts`."""
    cdf = np.cumsum([mixture.density(count) for count in counts[:, None]], axis=0)
    within = np.square(cdf - (counts[:, None] >= y)).sum(axis=0)
    beyond = np.maximum(y - counts[-1] - 1, 0)
    return np.asarray(within + beyond)


def _integrated(mixture: Mixture, y: Array) -> Array:
    """On each side of y apart, as the integrand jumps there.

    The substitution x = mean + width * sinh(u) puts most nodes where F changes, and still reaches
    long tails. The width goes by absolute deviations, which a rare wide component hardly moves.
    """
    mean, sd = mixture.mean_and_sd()
    means, sds = mixture.component_means_and_sds()
    spread = np.vecdot(mixture.weights, sds + np.abs(means - mean[:, None]))
    width = spread / SPREAD_PER_WIDTH
    u_end = np.arcsinh(REACH_SDS * sd / width)
    u_of_y = np.clip(np.arcsinh((y - mean) / width), -u_end, u_end)

    def integral(start: Array, stop: Array, indicator: int) -> Array:
        total = np.zeros(len(y))
        for node, weight in zip(LEGENDRE_NODES, LEGENDRE_WEIGHTS, strict=True):
            u = start + (stop - start) * (node + 1) / 2
            dx = weight * (stop - start) / 2 * width * np.cosh(u)
            total += np.square(mixture.cdf(mean + width * np.sinh(u)) - indicator) * dx
        return total

    # Between the end of the range and an outcome past it, the integrand is 1.
    past_the_range = np.abs(y - mean - width * np.sinh(u_of_y))
    return np.asarray(integral(-u_end, u_of_y, 0) + integral(u_of_y, u_end, 1) + past_the_range)
