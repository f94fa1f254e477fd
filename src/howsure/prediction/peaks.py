"""The real peaks of a density. Components are not peaks: two can make one, and often do.

The density is scanned on a grid, and each local maximum is a *bump*. A bump that is too shallow or
too light is merged with a neighbour, as in pruning a mode tree (Minnotte and Scott 1993). Those
that remain are the peaks, and a peak's weight is the probability between its two valleys. A pile
at a bound is a bump too. Its height is its probability over the outcome's recording step.
"""

from itertools import pairwise

import numpy as np

from howsure.arrays import TINY, Array
from howsure.prediction.marginal import Marginal
from howsure.prediction.mixture import Mixture

LEAST_WEIGHT = 0.03
"""A lighter bump is no alternative that a user would plan for."""

LEAST_DIP = 0.2
"""The share by which a valley must fall below the lower of its two bumps, to be seen in a plot."""

COARSE_POINTS, FINE_POINTS, MOST_MEANS_IN_GRID = 20, 192, 64
"""Each point costs a pass over the components. A fine grid's step is about a thirtieth of an sd."""

FINE_RANGE = 0.001, 0.999
"""As quantiles. A bump further out would be far too light to be a peak."""

NEGLIGIBLE_WEIGHT = 0.01
"""Components that together hold less than this cannot make a peak."""

MOST_MASS_PER_STEP = 0.3
"""A grid resolves a component whose greatest density, times the step, is under this. For a normal
component, the step is then under three quarters of its sd."""

REFINEMENTS = 8
"""Each halves the bracket around a peak, so it is placed to 1 / 256 of the grid's step."""


def peaks(marginal: Marginal) -> list[Array]:
    """For each row, (peaks, 2): where each peak lies, and its weight."""
    piles, edges = marginal.piles(), marginal.scale.bounds.edges
    piles[0] *= marginal.scale.bounds.low_gap > 0  # a floor that no outcome reached is no peak
    is_single, coarse_brackets = np.zeros(len(marginal), bool), np.zeros((len(marginal), 3))
    if marginal.latent.family.is_symmetric and marginal.scale.warp is None:
        is_single, coarse_brackets = _single_peaks(marginal.latent)
        is_single &= (piles < LEAST_WEIGHT).all(axis=0)
    brackets = list(np.clip(coarse_brackets, *edges)[:, None])
    weights = [np.ones(1)] * len(marginal)
    others = np.flatnonzero(~is_single)
    if len(others):
        for row, grid in zip(others, _fine_grids(marginal[others]), strict=True):
            one = marginal[row : row + 1]
            brackets[row], weights[row] = _peaks_on_grid(one, np.unique(grid), piles[:, row])

    counts = [len(own) for own in weights]
    low, places, high = np.vstack(brackets).T
    if not marginal.is_count:
        row_of_peak = np.repeat(np.arange(len(marginal)), counts)
        places = _refined(marginal[row_of_peak], low, places, high)
    lines = np.column_stack([places, np.concatenate(weights)])
    by_row = np.split(lines, np.cumsum(counts)[:-1])
    if marginal.scale.bounds.is_open_ended:  # what lies past the end of follow-up has no shape
        end = marginal.scale.bounds.high
        return [own[~np.isclose(own[:, 0], end, atol=0)] for own in by_row]
    return by_row


def _single_peaks(mixture: Mixture) -> tuple[Array, Array]:
    """The rows in which a coarse grid is enough, and shows one peak; and (rows, 3) points that
    bracket it.

    Most rows are such, and need no fine grid. With symmetric components, peaks lie between the
    lowest and the highest of their means, and are no narrower than they are.
    """
    components = mixture.weights.shape[1]
    means, _ = mixture.component_means_and_sds()
    matters = mixture.weights > NEGLIGIBLE_WEIGHT / components
    low = np.where(matters, means, np.inf).min(axis=1)
    high = np.where(matters, means, -np.inf).max(axis=1)
    grid, step = np.linspace(low, high, COARSE_POINTS, retstep=True)
    density = np.array([mixture.density(points) for points in grid])

    heights = mixture.family.density(means, mixture.parameters)
    is_narrow = heights * np.expand_dims(step, 1) > MOST_MASS_PER_STEP
    is_resolved = np.vecdot(mixture.weights, is_narrow) < NEGLIGIBLE_WEIGHT
    has_one_bump = _is_bump(density).sum(axis=0) == 1
    highest = low + step * density.argmax(axis=0)
    brackets = np.column_stack([highest - step, highest, highest + step])
    return (has_one_bump & is_resolved) | (step == 0), brackets


def _is_bump(density: Array) -> Array:
    """Which points along axis 0 are local maxima. An end point can be one."""
    rises = np.diff(density, axis=0, prepend=-1, append=-1) > 0
    return np.asarray(rises[:-1] & ~rises[1:])


def _fine_grids(marginal: Marginal) -> Array:
    """(rows, points). An even grid can step over a narrow component, so means are added."""
    latent, edges = marginal.latent, marginal.scale.latent_edges
    low, high = (np.clip(latent.quantile(level), *edges) for level in FINE_RANGE)
    even = np.linspace(low, high, FINE_POINTS, axis=1)
    means, _ = latent.component_means_and_sds()
    heaviest = np.argsort(-latent.weights, axis=1, kind="stable")[:, :MOST_MEANS_IN_GRID]
    grids = np.clip(np.hstack([even, np.take_along_axis(means, heaviest, axis=1)]), *edges)
    if marginal.is_count:
        return np.asarray(np.clip(np.round(grids), np.ceil(edges[0]), np.floor(edges[1])))
    return np.clip(marginal.scale.unwarped(grids), *marginal.scale.bounds.edges)


def _peaks_on_grid(marginal: Marginal, grid: Array, piles: Array) -> tuple[Array, Array]:
    """For one row: (peaks, 3) points that bracket each peak, and the peaks' weights."""
    density = marginal.density(grid[:, None])[:, 0]
    brackets = grid.take(np.arange(len(grid))[:, None] + np.arange(-1, 2), mode="clip")
    bounds = marginal.scale.bounds
    if piles[0] >= LEAST_WEIGHT:
        density = np.append(piles[0] / (2 * bounds.low_gap + TINY), density)
        brackets = np.vstack([np.full(3, bounds.low), brackets])
    if piles[1] >= LEAST_WEIGHT:
        density = np.append(density, piles[1] / (2 * bounds.high_gap + TINY))
        brackets = np.vstack([brackets, np.full(3, bounds.high)])

    bumps = np.flatnonzero(_is_bump(density))
    while len(bumps) > 1:
        valleys = np.array([left + density[left:right].argmin() for left, right in pairwise(bumps)])
        # A valley may lie at the ceiling's very edge, and must then leave its pile above.
        splits = np.minimum(brackets[valleys, 1:2], np.nextafter(bounds.high, -np.inf))
        weights = np.diff(marginal.cdf(splits)[:, 0], prepend=0, append=1)
        weakest = _bump_to_merge(density[bumps], density[valleys], weights)
        if weakest is None:
            break
        bumps = np.delete(bumps, weakest)
    if len(bumps) == 1:
        weights = np.ones(1)
    return brackets[bumps], weights


def _bump_to_merge(heights: Array, valleys: Array, weights: Array) -> int | None:
    """The lower bump beside the shallowest valley, or else the lightest; None if all are peaks."""
    dips = 1 - valleys / np.minimum(heights[:-1], heights[1:])
    if dips.min() < LEAST_DIP:
        left = int(dips.argmin())
        return left + 1 if heights[left] > heights[left + 1] else left
    if weights.min() < LEAST_WEIGHT:
        return int(weights.argmin())
    return None


def _refined(marginal: Marginal, low: Array, middle: Array, high: Array) -> Array:
    """Each row's maximum, by interval halving. Of the three points, `middle` is the highest."""
    height = marginal.density(middle)
    for _ in range(REFINEMENTS):
        left, right = (low + middle) / 2, (middle + high) / 2
        heights = np.array([marginal.density(left), height, marginal.density(right)])
        best, height = heights.argmax(axis=0), heights.max(axis=0)
        low, middle, high = (
            np.choose(best, [low, left, middle]),
            np.choose(best, [left, middle, right]),
            np.choose(best, [middle, right, high]),
        )
    return middle
