"""The mean and variance of an outcome that has a `Scale`, under one component of its family.

With F the latent CDF, a and b the latent edges, and f the latent density:

    E u(outcome) = u(floor) F(a) + u(ceiling) (1 - F(b)) + integral from a to b of u(unwarp(z)) f(z)

A row with blanks needs this for thousands of components. So the integral is taken in closed form
where there is no warp, and is looked up in a table where there is one.
"""

from functools import lru_cache

import numpy as np

from howsure.arrays import TINY, Array, slices
from howsure.families import NumberFamily, Parameters
from howsure.scales import Scale

NODES, NODE_WEIGHTS = np.polynomial.legendre.leggauss(40)
REACH_SDS = 16
"""Together they give a normal's moments to five digits, and reach into a longer tail too."""

COMPONENTS_AT_ONCE = 4096
"""Their nodes fit in a processor's cache."""

TABLE_LOCATIONS, TABLE_MARGIN = 2048, 4.0
"""The table spans the warp's knots, and so much of the latent scale on either side."""

LEVEL_UNIT, LEVEL_STEP, MOST_LEVELS = 0.1, 0.06, 110
"""The table has a *level* for each of the widths LEVEL_UNIT * sinh(LEVEL_STEP * level), which run
from 0 to 37. Interpolating between them is good to about a thousandth."""

LEAST_WIDTH = 1e-6
"""Stands for the first level's width of 0."""

RESOLVED_STEPS, NEAR_STEPS = 2, 16
"""A component whose width is under so many of the table's steps is not resolved by it, if it also
lies within so many steps of an edge."""


def moments_of_targets(
    family: NumberFamily, scales: tuple[Scale, ...], packed: Array
) -> tuple[Array, Array]:
    """As `Family.moments`, for the outcome."""
    weights, parameters = family.as_components(family.split(packed))
    by_target = [
        component_moments(family, scale, tuple(own[..., target] for own in parameters))
        for target, scale in enumerate(scales)
    ]
    means, variances = (
        np.stack(parts, axis=-1) if len(parts) > 1 else parts[0][..., None]
        for parts in zip(*by_target, strict=True)
    )
    return family.mixed_moments(weights, means, variances)


def component_moments(
    family: NumberFamily, scale: Scale, parameters: Parameters
) -> tuple[Array, Array]:
    """Elementwise. With an open-ended ceiling, they are those of the outcome cut off there."""
    if not scale:
        return family.mean_and_variance(parameters)
    parameters = tuple(own.astype(float, copy=False) for own in parameters)
    if scale.warp is None and family.has_tail_moments:
        return _from_tails(family, scale, parameters)
    is_location_and_width = len(parameters) == 2 and family.has_units
    if scale.warp is not None and is_location_and_width:
        return _looked_up(family, scale, parameters)
    return _integrated(family, scale, parameters)


def _from_tails(family: NumberFamily, scale: Scale, parameters: Parameters) -> tuple[Array, Array]:
    """The latent moments, less each tail's share of them, plus that of the pile in its place."""
    bounds = scale.bounds
    mean, variance = family.mean_and_variance(parameters)
    shifts, gains = [], []  # of E(outcome - mean), and of E(outcome - mean)**2
    ends = zip((bounds.low, bounds.high), bounds.edges, (False, True), strict=True)
    for bound, edge, is_upper in ends:
        if np.isfinite(bound):
            probability, first, second = family.tail_moments(edge, parameters, is_upper)
            if probability.any():
                distance = bound - mean
                shifts.append(distance * probability - first)
                gains.append(distance * distance * probability - second)
    if not shifts:
        return mean, variance
    shift = sum(shifts[1:], shifts[0])
    variance = sum(gains, variance) - shift * shift
    return np.clip(mean + shift, bounds.low, bounds.high), np.maximum(variance, 0)


def _integrated(family: NumberFamily, scale: Scale, parameters: Parameters) -> tuple[Array, Array]:
    flat = [own.ravel() for own in parameters]
    parts = [
        _by_quadrature(family, scale, tuple(own[part, None] for own in flat))
        for part in slices(len(flat[0]), COMPONENTS_AT_ONCE)
    ]
    means, variances = np.concatenate(parts, axis=1).reshape(2, *parameters[0].shape)
    return means, variances


def _by_quadrature(family: NumberFamily, scale: Scale, parameters: Parameters) -> Array:
    """(2, components), from parameters (components, 1): Gauss-Legendre in asinh((z - mean) /
    sd)."""
    mean, variance = family.mean_and_variance(parameters)
    sd, edges = np.sqrt(variance), np.maximum(scale.latent_edges, family.support.lowest)
    ends = np.arcsinh(np.clip((edges - mean) / sd, -REACH_SDS, REACH_SDS))
    u = ends[:, :1] + np.diff(ends) * (NODES + 1) / 2
    z = np.clip(mean + sd * np.sinh(u), *edges)

    below = family.support.only_within(lambda at: family.cdf(at, parameters), edges, 0)
    masses = family.support.only_within(lambda at: family.density(at, parameters), z, 0)
    masses *= np.cosh(u) * NODE_WEIGHTS
    masses *= np.diff(below) / (masses.sum(axis=1, keepdims=True) + TINY)

    # A bound that is not there has no probability, so any finite value will do for it.
    piles = np.nan_to_num([scale.bounds.low, scale.bounds.high], posinf=0, neginf=0)
    values = np.hstack([scale.unwarped(z), np.broadcast_to(piles, below.shape)])
    masses = np.hstack([masses, below[:, :1], 1 - below[:, 1:]])
    outcome_mean = np.vecdot(masses, values)
    return np.array([outcome_mean, np.vecdot(masses, np.square(values - outcome_mean[:, None]))])


def _looked_up(family: NumberFamily, scale: Scale, parameters: Parameters) -> tuple[Array, Array]:
    """Bilinear interpolation of the mean and the sd, by the location and the width."""
    location, width = parameters
    start, step = _table_axis(scale)
    across = (location - start) / step
    up = np.arcsinh(width / LEVEL_UNIT) / LEVEL_STEP
    column = np.clip(across, 0, TABLE_LOCATIONS - 2).astype(np.intp)
    level = np.minimum(up, MOST_LEVELS).astype(np.intp)
    across -= column  # from here on, both are shares of the way through one cell
    up -= level

    lowest = int(level.min())
    levels = [_table_level(family, scale, own) for own in range(lowest, int(level.max()) + 2)]
    place = (level - lowest) * TABLE_LOCATIONS + column
    results = []
    for table in np.concatenate(levels, axis=1):
        rises = np.diff(table, append=0)
        narrower = table.take(place) + across * rises.take(place)
        wider = table[TABLE_LOCATIONS:].take(place) + across * rises[TABLE_LOCATIONS:].take(place)
        results.append(narrower + up * (wider - narrower))
    means, variances = results[0], np.square(results[1])

    is_missed = (across < 0) | (across > 1) | (up > 1)
    if width.min() < RESOLVED_STEPS * step:
        distance = np.abs(location[..., None] - scale.latent_edges).min(axis=-1)
        is_missed |= (width < RESOLVED_STEPS * step) & (distance < NEAR_STEPS * step)
    if is_missed.any():
        missed = (location[is_missed], width[is_missed])
        means[is_missed], variances[is_missed] = _integrated(family, scale, missed)
    return means, variances


def _table_axis(scale: Scale) -> tuple[float, float]:
    """The table's first location, and the step to the next."""
    assert scale.warp is not None
    start, stop = scale.warp.values[0] - TABLE_MARGIN, scale.warp.values[-1] + TABLE_MARGIN
    return start, (stop - start) / (TABLE_LOCATIONS - 1)


@lru_cache(maxsize=1024)  # 32 MB
def _table_level(family: NumberFamily, scale: Scale, level: int) -> Array:
    """(2, TABLE_LOCATIONS): the outcome's mean and sd. A level is made when it is first needed."""
    start, step = _table_axis(scale)
    locations = start + step * np.arange(TABLE_LOCATIONS)
    width = max(LEVEL_UNIT * np.sinh(LEVEL_STEP * level), LEAST_WIDTH)
    means, variances = _integrated(family, scale, (locations, np.full(TABLE_LOCATIONS, width)))
    return np.array([means, np.sqrt(variances)])
