"""From a blank's conditional mean and sd to a value with its column's own shape.

Chance enters as *ranks*: whole numbers below RANKS, each standing for one quantile.
"""

from dataclasses import dataclass
from typing import TypeAlias
from weakref import WeakKeyDictionary

import numpy as np
from scipy.special import ndtri

from howsure.arrays import Array
from howsure.columns import Column, Number

RANKS = 2048
UNIFORM = ((np.arange(RANKS) + 0.5) / RANKS).astype(np.float32)
NORMAL = ndtri(UNIFORM) / ndtri(UNIFORM).std()


def random_ranks(rng: np.random.Generator, shape: tuple[int, ...]) -> Array:
    return rng.integers(RANKS, size=shape, dtype=np.uint16)


def even_ranks(rng: np.random.Generator, columns: int, fills: int) -> Array:
    """(columns, fills): scrambled Sobol points, which cover the possibilities evenly."""
    from scipy.stats import qmc

    return evened(qmc.Sobol(columns, rng=rng).random(fills).T)


def evened(points: Array) -> Array:
    """Ranks near `points`, with one in each stratum and columns as uncorrelated as they can be.

    A sum of blanks then has the right mean and variance, even from a few fills.
    """
    middles = ((np.arange(points.shape[1]) + 0.5) / points.shape[1] * RANKS).astype(np.uint16)
    for _ in range(4):
        ranks = middles[points.argsort(axis=1).argsort(axis=1)]
        left, _, right = np.linalg.svd(NORMAL[ranks].astype(float), full_matrices=False)
        points = left[:, : len(middles) - 1] @ right[: len(middles) - 1]
    return np.asarray(ranks)


@dataclass(frozen=True)
class Levels:
    """The conditional mean of a level's indicator is that level's probability."""

    absent: Array  # each indicator's standardised value when it is 0
    gap: Array  # and how much more it is when it is 1

    def draw(self, mean: Array, sd: Array, ranks: Array, possible: bool) -> Array:
        """`mean` is (terms, rows, fills)."""
        absent, gap = (v.astype(mean.dtype)[:, None, None] for v in (self.absent, self.gap))
        shares, uniform = (mean - absent) / gap, UNIFORM[ranks]
        if len(shares) == 1:
            return np.asarray((uniform < shares) * gap + absent)
        chances = np.maximum(shares, 0)
        chances /= chances.sum(axis=0) + np.maximum(1 - shares.sum(axis=0), 0)
        if not possible:
            # A level nested in a known category gets shares on both sides of 0. Clipping these
            # would favour levels that cannot occur, so what it took is added back.
            absent = absent + (shares - chances) * gap
        for level in range(1, len(chances)):
            chances[level] += chances[level - 1]
        reached = uniform < chances
        reached[1:] &= ~reached[:-1]
        return np.asarray(reached * gap + absent)


@dataclass(frozen=True)
class Spread:
    """The spread around the mean has the column's shape, and turns normal as more is explained."""

    column: Number
    quantiles: Array  # standardised, by rank
    likeness: float  # their correlation with NORMAL

    def draw(self, mean: Array, sd: Array, ranks: Array, possible: bool) -> Array:
        """`mean` is (1, rows, fills)."""
        if self.likeness > 0.998 and not possible:  # as good as normal, which is quicker
            return np.asarray(mean + sd * NORMAL[ranks])
        own = np.minimum(sd * sd, 1)
        normal = 1 - own
        sd = sd / np.sqrt(own * own + normal * normal + 2 * self.likeness * own * normal)
        spread = (sd * own) * self.quantiles[ranks] + (sd * normal) * NORMAL[ranks]
        if not possible:
            return np.asarray(mean + spread)

        # Near a bound, narrow the spread: clipping alone would pile values there and move the mean.
        column = self.column
        room = 1.0
        for bound, rank in ((column.low, RANKS // 20), (column.high, RANKS - RANKS // 20)):
            reach = sd * (own * self.quantiles[rank] + normal * NORMAL[rank])
            room = np.minimum(room, ((bound - column.mean) / column.sd - mean) / reach)
        values = (mean + np.maximum(room, 0.25) * spread) * column.sd + column.mean
        return np.asarray((column.nearest(values) - column.mean) / column.sd)


Shape: TypeAlias = Levels | Spread

_tables: WeakKeyDictionary[Number, tuple[Array, float]] = WeakKeyDictionary()


def shape_of(column: Column) -> Shape:
    if not isinstance(column, Number):
        return Levels(-column.centre / column.scale, 1 / column.scale)
    if len(column.values) == 2:
        absent, gap = column.low - column.centre, column.high - column.low
        return Levels(absent / column.scale, gap / column.scale)
    if column not in _tables:
        quantiles = column.quantile(UNIFORM)
        if quantiles[0] == quantiles[-1]:  # it varies in fewer rows than one in RANKS
            quantiles = NORMAL
        quantiles = ((quantiles - quantiles.mean()) / quantiles.std()).astype(np.float32)
        _tables[column] = quantiles, float(quantiles @ NORMAL) / RANKS
    return Spread(column, *_tables[column])
