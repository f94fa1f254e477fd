"""The continuous ranked probability score (Matheson and Winkler 1976):

    CRPS(F, y) = integral over x of (F(x) - [x >= y])**2

It has the outcome's units, and is the absolute error where F is a single point.
"""

import numpy as np

from howsure.arrays import Array
from howsure.prediction.marginal import Marginal

NEGLIGIBLE_TAIL = 1e-4
"""Where F or 1 - F is below this, its square adds nothing that matters."""

MOST_SUMMED_COUNT = 300
"""A row whose counts reach further is smooth enough to integrate, which is then quicker."""

REACH_SDS = 10
"""The integral's range on each side. By Chebyshev's inequality, F**2 is under 1e-4 past it."""

SPREAD_PER_WIDTH = 1.5
"""A width somewhat under the mixture's spread puts more nodes in its bulk."""

LEGENDRE_NODES, LEGENDRE_WEIGHTS = np.polynomial.legendre.leggauss(24)
"""Gauss-Legendre quadrature on [-1, 1]. With so many, the error is about a thousandth."""


def crps(marginal: Marginal, y: Array) -> Array:
    """(rows,): in closed form where the family has a quick one, else as a sum or an integral.

    With an open-ended ceiling, the integral stops there.
    """
    latent, bounds = marginal.latent, marginal.scale.bounds
    if bounds.is_open_ended:
        y = np.minimum(y, bounds.high)
    scores = np.full(len(y), np.nan)
    if marginal.is_count:
        largest = marginal.quantile(1 - NEGLIGIBLE_TAIL)
        lowest = max(latent.family.support.lowest, bounds.low)
        if (is_small := largest - lowest < MOST_SUMMED_COUNT).any():
            counts = np.arange(lowest, largest[is_small].max() + 1)
            scores[is_small] = _summed(marginal[is_small], y[is_small], counts)
    elif marginal.scale.warp is None:
        is_plain = marginal.piles().sum(axis=0) < NEGLIGIBLE_TAIL
        if is_plain.any():
            plain = latent[is_plain]
            exact = latent.family.exact_crps(y[is_plain], plain.weights, plain.parameters)
            scores[is_plain] = np.nan if exact is None else exact
    if (is_left := np.isnan(scores)).any():
        scores[is_left] = _integrated(marginal[is_left], y[is_left])
    return scores


def _summed(marginal: Marginal, y: Array, counts: Array) -> Array:
    """F is constant from one count to the next, and is taken as 1 after the last of `counts`."""
    cdf = np.cumsum([marginal.density(count) for count in counts[:, None]], axis=0)
    cdf += marginal.cdf(counts[:1]) - cdf[0]  # the first holds any pile
    cdf[counts >= marginal.scale.bounds.high] = 1
    within = np.square(cdf - (counts[:, None] >= y)).sum(axis=0)
    beyond = np.maximum(y - counts[-1] - 1, 0) + np.maximum(counts[0] - y, 0)
    return np.asarray(within + beyond)


def _integrated(marginal: Marginal, y: Array) -> Array:
    """Over the latent variable z, between its edges; on each side of y apart, for the jump there.

    The substitution z = mean + width * sinh(u) puts most nodes where F changes, and still reaches
    long tails. The width goes by absolute deviations, which a rare wide component hardly moves.
    """
    latent, scale = marginal.latent, marginal.scale
    mean, sd = latent.mean_and_sd()
    means, sds = latent.component_means_and_sds()
    spread = np.vecdot(latent.weights, sds + np.abs(means - mean[:, None]))
    width = spread / SPREAD_PER_WIDTH
    first, last = np.clip([mean - REACH_SDS * sd, mean + REACH_SDS * sd], *scale.latent_edges)
    at_y = np.clip(scale.warped(y), first, last)

    def integral(start: Array, stop: Array, indicator: int) -> Array:
        start, stop = np.arcsinh((start - mean) / width), np.arcsinh((stop - mean) / width)
        total = np.zeros(len(y))
        for node, weight in zip(LEGENDRE_NODES, LEGENDRE_WEIGHTS, strict=True):
            u = start + (stop - start) * (node + 1) / 2
            z = mean + width * np.sinh(u)
            dz = weight * (stop - start) / 2 * width * np.cosh(u)
            total += np.square(latent.cdf(z) - indicator) * dz / scale.slope(scale.unwarped(z))
        return total

    within = integral(first, at_y, 0) + integral(at_y, last, 1)
    return np.asarray(within + _outside(marginal, y, scale.unwarped(first), scale.unwarped(last)))


def _outside(marginal: Marginal, y: Array, first: Array, last: Array) -> Array:
    """The integral beyond these two outcomes, where F is a step: 0, a pile's level, or 1."""
    bounds, (at_floor, at_ceiling) = marginal.scale.bounds, marginal.piles()
    bottom, top = np.minimum(first, y), np.maximum(last, y)
    floor = np.where(np.isfinite(bounds.low), bounds.low, bottom)
    ceiling = np.where(np.isfinite(bounds.high), bounds.high, top)

    def flat(start: Array, stop: Array, cdf: Array | float) -> Array:
        at_y = np.clip(y, start, stop)
        return np.asarray((at_y - start) * cdf**2 + (stop - at_y) * (1 - cdf) ** 2)

    below = flat(np.minimum(bottom, floor), floor, 0) + flat(floor, first, at_floor)
    above = flat(last, ceiling, 1 - at_ceiling) + flat(ceiling, np.maximum(top, ceiling), 1)
    return np.asarray(below + above)
