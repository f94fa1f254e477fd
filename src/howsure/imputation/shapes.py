"""From a blank's conditional mean and sd, to a value with its column's own shape."""

from dataclasses import dataclass
from typing import TypeAlias
from weakref import WeakKeyDictionary

import numpy as np

from howsure.arrays import Array
from howsure.columns import Column, Number
from howsure.imputation.uniforms import NORMAL, RESOLUTION, UNIFORM

NEARLY_NORMAL = 0.998
"""A column whose quantiles correlate so well with a normal's is drawn as one, which is quicker."""

TAIL = RESOLUTION // 20
"""Near a bound, the spread is narrowed until no more than this twentieth would pass it."""

LEAST_NARROWING = 0.25


@dataclass(frozen=True)
class Levels:
    """The conditional mean of a level's indicator is that level's probability."""

    absent: Array  # each indicator's standardised value when it is 0
    gap: Array  # and how much more it is when it is 1

    def draw(self, mean: Array, sd: Array, uniforms: Array, possible: bool) -> Array:
        """`mean` is (terms, rows, fills)."""
        absent, gap = (v.astype(mean.dtype)[:, None, None] for v in (self.absent, self.gap))
        shares, uniform = (mean - absent) / gap, UNIFORM[uniforms]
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
    quantiles: Array  # standardised, at each of UNIFORM
    likeness: float  # their correlation with NORMAL

    def draw(self, mean: Array, sd: Array, uniforms: Array, possible: bool) -> Array:
        """`mean` is (1, rows, fills)."""
        if self.likeness > NEARLY_NORMAL and not possible:
            return np.asarray(mean + sd * NORMAL[uniforms])
        own = np.minimum(sd * sd, 1)
        normal = 1 - own
        sd = sd / np.sqrt(own * own + normal * normal + 2 * self.likeness * own * normal)
        spread = (sd * own) * self.quantiles[uniforms] + (sd * normal) * NORMAL[uniforms]
        if not possible:
            return np.asarray(mean + spread)

        # Near a bound, narrow the spread: clipping alone would pile values there and move the mean.
        column = self.column
        room = 1.0
        for bound, tail in ((column.low, TAIL), (column.high, RESOLUTION - TAIL)):
            reach = sd * (own * self.quantiles[tail] + normal * NORMAL[tail])
            room = np.minimum(room, ((bound - column.mean) / column.sd - mean) / reach)
        values = (mean + np.maximum(room, LEAST_NARROWING) * spread) * column.sd + column.mean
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
        if quantiles[0] == quantiles[-1]:  # it varies in fewer rows than one in RESOLUTION
            quantiles = NORMAL
        quantiles = ((quantiles - quantiles.mean()) / quantiles.std()).astype(np.float32)
        _tables[column] = quantiles, float(quantiles @ NORMAL) / RESOLUTION
    return Spread(column, *_tables[column])
