"""The real peaks of a density. Components are not peaks: two can make one, and often do."""

import itertools

import numpy as np
from scipy.optimize import minimize_scalar

from howsure.arrays import Array
from howsure.prediction.mixture import Mixture

LEAST_WEIGHT = 0.03
LEAST_DIP = 0.2
POINTS = 192


def peaks(mixture: Mixture) -> list[Array]:
    """For each row, (peaks, 2): where each lies, and the probability between its valleys.

    A bump joins its neighbour unless it holds 3% of the probability, and the valley between
    them dips a fifth below the lower one.
    """
    even = np.linspace(mixture.quantile(0.001), mixture.quantile(0.999), POINTS)
    # An even grid can step over a narrow component.
    heavy = np.argsort(-mixture.weights, axis=1, kind="stable")[:, :64]
    grid = np.vstack([even, np.take_along_axis(mixture.components()[0], heavy, 1).T])
    grid = np.sort(np.round(grid) if mixture.family.counts else grid, axis=0)
    return [_of_row(mixture[row : row + 1], np.unique(grid[:, row])) for row in range(len(heavy))]


def _of_row(mixture: Mixture, grid: Array) -> Array:
    density = mixture.density(grid[:, None])[:, 0]
    padded = np.concatenate([[-1], density, [-1]])
    tops = np.flatnonzero((density > padded[:-2]) & (density >= padded[2:]))
    weights = np.ones(1)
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
    return np.column_stack([[_summit(mixture, grid, top) for top in tops.tolist()], weights])


def _summit(mixture: Mixture, grid: Array, top: int) -> float:
    if mixture.family.counts or len(grid) == 1:
        return float(grid[top])
    low, high = grid[max(top - 1, 0)], grid[min(top + 1, len(grid) - 1)]

    def depth(share: float) -> float:
        return -float(mixture.density(np.array([low + share * (high - low)]))[0])

    best = minimize_scalar(depth, bounds=(0, 1), method="bounded", options={"xatol": 1e-3})
    return float(low + best.x * (high - low))
