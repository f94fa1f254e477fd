"""Where the training rows lie. The *territory* is what two regions have in common:

- `Stretches`: the parts of each column's range that have rows, whatever the other columns hold.
- `Boxes`, each around many rows, which say how the columns go together.

A row's distance from a region is over the numbers that it answers:

    distance**2 = sum over columns j of (slope[j] * (x[j] - the region's nearest point[j]))**2

`slope[j]` is how fast the prediction usually changes with that column, in sds of the outcome. So
the distance is about how much the outcome could have changed on the way, as with one length scale
for each input of a Gaussian process (Rasmussen and Williams 2006, section 5.1).

Many familiar rows lie a little outside a region, so each reaches as far as that usual distance.
Among many columns the boxes' is long, and would hide a gap in one column. The stretches' is short.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
lazy from sklearn.tree import DecisionTreeRegressor

from howsure.arrays import TINY, Array
from howsure.columns import Number, Schema
from howsure.imputation.compiled import compiled
from howsure.model.training import Training

MOST_BOXES, MOST_ROWS = 128, 8192
MOST_SPLIT_COLUMNS = 16
"""The steepest. So few boxes could not tell the others apart."""

HALF_WIDTH = 1.0
"""Of a box, in sds of its rows. Means and sds, unlike extremes, are no single row's values."""

HUGE = 1e100
"""Any value further out counts as this, whose square is still a number."""

STRETCHES = 4
"""A column's range is cut at its three widest gaps."""

FAMILIAR_SHARE = 0.99
"""Of the training rows lie within a region's usual distance."""


@dataclass(frozen=True, eq=False)
class Region(ABC):
    """`lows` and `highs` are (boxes or stretches, columns), and x is (rows, columns)."""

    lows: Array
    highs: Array
    usual_distance: float = 0.0

    @abstractmethod
    def nearest(self, x: Array, slopes: Array) -> Array:
        """(rows, columns): its nearest point; or any that is within the usual distance."""

    def reaching(self, x: Array, slopes: Array) -> Self:
        """With the usual distance of these training rows."""
        usual = np.quantile(_lengths(x - self.nearest(x, slopes), slopes), FAMILIAR_SHARE)
        return replace(self, usual_distance=float(usual))

    def edge(self, x: Array, slopes: Array) -> Array:
        """Each row, moved straight toward it until it is within the usual distance."""
        nearest = self.nearest(x, slopes)
        distances = _lengths(x - nearest, slopes)[:, None]
        edge = nearest + (x - nearest) * self.usual_distance / (distances + TINY)
        return np.where(distances > self.usual_distance, edge, x)


class Stretches(Region):
    @classmethod
    def learn(cls, x: Array, ranges: Array, crowd: int) -> Self:
        columns = zip(x.T, ranges[1], strict=True)
        gaps = np.array([_widest_gaps(own, high, crowd // 2) for own, high in columns])
        starts, ends = gaps.transpose(1, 2, 0)
        return cls(np.vstack([ranges[0], ends]), np.vstack([starts, ranges[1]]))

    def nearest(self, x: Array, slopes: Array) -> Array:
        x = x.clip(self.lows[0], self.highs[-1])  # from very far, all would seem equally near
        nearest = x.clip(self.lows[0], self.highs[0])
        for lows, highs in zip(self.lows[1:], self.highs[1:], strict=True):
            own = x.clip(lows, highs)
            nearest = np.where(np.abs(own - x) < np.abs(nearest - x), own, nearest)
        return nearest


class Boxes(Region):
    @classmethod
    def learn(cls, x: Array, ranges: Array, slopes: Array, crowd: int) -> Self:
        leaves = _leaves(x, slopes, crowd)
        boxes = np.array(
            [_box(x[leaves == leaf], ranges, crowd // 2) for leaf in np.unique(leaves)]
        )
        boxes = boxes[np.arange(MOST_BOXES) % len(boxes)]  # so that a model's size is fixed
        return cls(*np.ascontiguousarray(boxes.swapaxes(0, 1)))

    def nearest(self, x: Array, slopes: Array) -> Array:
        x = np.ascontiguousarray(x)
        boxes = _nearest_boxes(x, self.lows, self.highs, slopes, self.usual_distance)
        return np.asarray(x.clip(self.lows[boxes], self.highs[boxes]))


@dataclass(frozen=True, eq=False)
class Territory:
    """`columns` are the places of the numbers that it is about, and each has one of `slopes`.
    `values` are always a table's cells."""

    columns: Array
    slopes: Array
    stretches: Stretches
    boxes: Boxes

    @classmethod
    def learn(cls, data: Training, columns: Array, slopes: Array, rng: np.random.Generator) -> Self:
        ranges = np.array([_range_of(data.schema.columns[place]) for place in columns]).T
        rows = rng.permutation(len(data.weights))[:MOST_ROWS]
        x, crowd = _numbers(data.cells.values[:, rows], columns), data.take(rows).crowd
        inside = x.clip(*ranges)
        stretches = Stretches.learn(inside, ranges, crowd).reaching(x, slopes)
        # Boxes span the whole of a gate, so that moving a row never changes what applies to it.
        inside[:, np.isin(columns, [skip.gate for skip in data.schema.skips])] = np.nan
        boxes = Boxes.learn(inside, ranges, slopes, crowd).reaching(x, slopes)
        return cls(columns, slopes, stretches, boxes)

    def distances_past(self, values: Array) -> Array:
        """(rows,): how far past the territory each row lies, which is 0 for most."""
        x = _numbers(values, self.columns)
        edges = (region.edge(x, self.slopes) for region in (self.stretches, self.boxes))
        return np.asarray(np.maximum(*(_lengths(x - edge, self.slopes) for edge in edges)))

    def toward_edge(self, values: Array, shares_left: Array) -> Array:
        """Each row, moved toward the territory until this share of the way is left."""
        x, moved = _numbers(values, self.columns), values.copy()
        edge = self.boxes.edge(self.stretches.edge(x, self.slopes), self.slopes)
        moved[self.columns] = (edge + shares_left[:, None] * (x - edge)).T
        return moved


def measured_columns(schema: Schema) -> Array:
    """The numbers, but for those that are a yes/no."""
    return np.flatnonzero(
        [isinstance(own, Number) and own.values.tolist() != [0, 1] for own in schema.columns]
    )


def _numbers(values: Array, columns: Array) -> Array:
    return np.asarray(values[columns].T.clip(-HUGE, HUGE))


def _range_of(column: object) -> tuple[float, float]:
    assert isinstance(column, Number)
    return column.low, column.high


def _lengths(steps: Array, slopes: Array) -> Array:
    """(rows,), from (rows, columns). A blank adds nothing."""
    return np.asarray(np.sqrt(np.nansum(np.square(steps * slopes), axis=1)))


def _widest_gaps(cells: Array, high: float, count: int) -> Array:
    """(2, gaps): their starts and ends, in order. Each is the mean of the `count` values beside
    the gap. A column with too few gaps gets empty ones at its `high` end."""
    values, gaps = np.sort(cells[~np.isnan(cells)]), np.full((2, STRETCHES - 1), high)
    firsts = np.arange(count, len(values) - count + 1)  # after a possible gap
    widths = values[firsts] - values[firsts - 1]
    for gap in range(min(STRETCHES - 1, len(firsts))):
        if widths.max() > 0:
            first = firsts[widths.argmax()]
            beside = values[first - count : first + count]
            gaps[:, gap] = beside.reshape(2, -1).mean(axis=1)
            widths[np.abs(firsts - first) < count] = 0
    return np.sort(gaps)


def _leaves(x: Array, slopes: Array, crowd: int) -> Array:
    """Each row's leaf in a tree that makes them compact (Blockeel, De Raedt and Ramon 1998)."""
    is_given = ~np.isnan(x)
    scaled = (x - np.where(is_given, x, 0).sum(axis=0) / is_given.sum(axis=0).clip(1)) * slopes
    filled = np.nan_to_num(scaled)
    steepest = np.argsort(-filled.var(axis=0))[:MOST_SPLIT_COLUMNS]
    tree = DecisionTreeRegressor(max_leaf_nodes=MOST_BOXES, min_samples_leaf=crowd, random_state=0)
    return np.asarray(tree.fit(scaled[:, steepest], filled[:, steepest]).apply(scaled[:, steepest]))


def _box(x: Array, ranges: Array, count: int) -> Array:
    """(2, columns): the low and the high ends, from its rows (rows, columns). It spans the whole
    of a column that has under `count` answers."""
    box, is_known = ranges.copy(), (~np.isnan(x)).sum(axis=0) >= count
    means, sds = np.nanmean(x[:, is_known], axis=0), np.nanstd(x[:, is_known], axis=0)
    box[:, is_known] = means - HALF_WIDTH * sds, means + HALF_WIDTH * sds
    return np.asarray(box.clip(*ranges))


@compiled
def _nearest_boxes(x: Array, lows: Array, highs: Array, slopes: Array, near_enough: float) -> Array:
    """Each row's nearest box; or else the first that is `near_enough`."""
    boxes = np.zeros(len(x), np.intp)
    for row in range(len(x)):
        least = np.inf
        for box in range(len(lows)):
            square = 0.0
            for column in range(len(slopes)):
                value = x[row, column]
                if value < lows[box, column]:  # a blank is neither below nor above
                    square += (slopes[column] * (lows[box, column] - value)) ** 2
                elif value > highs[box, column]:
                    square += (slopes[column] * (value - highs[box, column])) ** 2
                if square >= least:
                    break
            if square < least:
                boxes[row], least = box, square
                if least <= near_enough**2:
                    break
    return boxes
