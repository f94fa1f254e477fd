"""The real peaks of a density. Components are not peaks: two can make one, and often do."""

import itertools

import numpy as np

from howsure.arrays import Array
from howsure.prediction.mixture import Mixture

LEAST_WEIGHT = 0.03
LEAST_DIP = 0.2
FEW_POINTS, POINTS = 20, 192


def peaks(mixture: Mixture) -> list[Array]:
    """For each row, (peaks, 2): where each lies, and the probability between its valleys.

    A bump joins its neighbour unless it holds 3% of the probability, and the valley between
    them dips a fifth below the lower one.
    """
    single, brackets = _single_peaks(mixture)
    found = list(np.column_stack([brackets, np.ones(len(single))])[:, None])
    if len(others := np.flatnonzero(~single)):
        for row, grid in zip(others, _fine_grids(mixture[others]), strict=True):
            found[row] = _of_row(mixture[row : row + 1], np.unique(grid))
    counts, lines = list(map(len, found)), np.vstack(found)
    if not mixture.family.counts:
        lines[:, 1] = _summits(mixture[np.repeat(np.arange(len(found)), counts)], lines[:, :3].T)
    return np.split(lines[:, [1, 3]], np.cumsum(counts)[:-1])


def _single_peaks(mixture: Mixture) -> tuple[Array, Array]:
    """The rows in which a few points prove one peak; and (rows, 3) points around it."""
    rows, components = mixture.weights.shape
    if mixture.family.counts:
        return np.zeros(rows, bool), np.zeros((rows, 3))
    # Peaks lie among the means, and are no narrower than the components.
    means, weighty = mixture.components()[0], mixture.weights > 0.01 / components
    low, high = np.where(weighty, means, np.inf).min(1), np.where(weighty, means, -np.inf).max(1)
    grid, step = np.linspace(low, high, FEW_POINTS, retstep=True)
    narrow = mixture.family.density(means, *mixture.parameters) * step[:, None] > 0.3
    density = np.array([mixture.density(point) for point in grid])
    single = (_tops(density).sum(axis=0) == 1) & (np.vecdot(mixture.weights, narrow) < 0.01)
    top = low + step * density.argmax(axis=0)
    return single | (step == 0), top[:, None] + step[:, None] * [-1, 0, 1]


def _tops(density: Array) -> Array:
    rises = np.diff(density, axis=0, prepend=-1, append=-1) > 0
    return np.asarray(rises[:-1] & ~rises[1:])


def _fine_grids(mixture: Mixture) -> Array:
    """(rows, points). An even grid can step over a narrow component, so means are added."""
    even = np.linspace(mixture.quantile(0.001), mixture.quantile(0.999), POINTS, axis=1)
    heavy = np.argsort(-mixture.weights, axis=1, kind="stable")[:, :64]
    grids = np.hstack([even, np.take_along_axis(mixture.components()[0], heavy, 1)])
    return np.round(grids) if mixture.family.counts else grids


def _of_row(mixture: Mixture, grid: Array) -> Array:
    """(peaks, 4): three points around each, and its weight."""
    density = mixture.density(grid[:, None])[:, 0]
    tops, weights = np.flatnonzero(_tops(density)), np.ones(1)
    while len(tops) > 1:
        valleys = np.array([a + density[a:b].argmin() for a, b in itertools.pairwise(tops)])
        weights = np.diff(mixture.cdf(grid[valleys, None])[:, 0], prepend=0, append=1)
        dips = 1 - density[valleys] / np.minimum(density[tops[:-1]], density[tops[1:]])
        if dips.min() < LEAST_DIP:
            left = dips.argmin()
            merged = left + (density[tops[left]] > density[tops[left + 1]])
        elif weights.min() < LEAST_WEIGHT:
            merged = weights.argmin()
        else:
            break
        tops, weights = np.delete(tops, merged), np.ones(1)
    return np.column_stack([grid.take(tops[:, None] + np.arange(-1, 2), mode="clip"), weights])


def _summits(mixture: Mixture, bracket: Array) -> Array:
    """Halve each of the (3, rows) brackets, around its highest point."""
    low, top, high = bracket
    height = mixture.density(top)
    for _ in range(8):
        points = np.array([low, (low + top) / 2, top, (top + high) / 2, high])
        heights = np.array([mixture.density(points[1]), height, mixture.density(points[3])])
        best, height = heights.argmax(axis=0), heights.max(axis=0)
        low, top, high = np.take_along_axis(points, best + np.arange(3)[:, None], axis=0)
    return np.asarray(top)
