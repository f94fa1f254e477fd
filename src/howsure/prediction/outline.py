"""One row's distribution, in the form that a picture needs."""

from typing import NamedTuple

import numpy as np

from howsure.arrays import Array
from howsure.prediction.marginal import Marginal

POINTS = 300
SPAN = 0.002, 0.998
"""As quantiles: the picture's ends."""

LEAST_PILE = 0.005
"""A smaller one would be labelled 0%."""


class Outline(NamedTuple):
    """
    Attributes:
        density: on the grid, without the piles. For counts it is the probability, with them.
        lower, upper: of the 90% interval.
        piles: the probability at each bound, by its value.
    """

    grid: Array
    density: Array
    lower: float
    upper: float
    piles: dict[float, float]


def outline_of(marginal: Marginal, lower: float, upper: float) -> Outline:
    """Of a single row. Each point has its cell's mean density, so no spike dwarfs the rest."""
    bounds = marginal.scale.bounds
    first, last = (min(marginal.quantile(level)[0], bounds.high) for level in SPAN)
    if marginal.is_count:
        grid = np.unique(np.round(np.linspace(first, last, POINTS)))
        probabilities = marginal.cdf(grid[:, None]) - marginal.cdf(grid[:, None] - 1)
        return Outline(grid, probabilities[:, 0], lower, upper, {})

    at_bounds = zip((bounds.low, bounds.high), marginal.piles()[:, 0].tolist(), strict=True)
    piles = {value: share for value, share in at_bounds if share >= LEAST_PILE}
    if first == last:
        return Outline(np.array([first]), np.zeros(1), lower, upper, piles)
    grid, step = np.linspace(first, last, POINTS, retstep=True)
    walls = np.clip(np.append(grid, last + step) - step / 2, *bounds.edges)
    masses = np.diff(marginal.latent.cdf(marginal.scale.warped(walls)[:, None])[:, 0])
    density = masses / np.where(np.diff(walls) > 0, np.diff(walls), np.inf)
    return Outline(grid, density, lower, upper, piles)
