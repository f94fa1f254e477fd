"""Where the training rows lie: a union of boxes, each around many rows.

A row's distance from a box is over the numbers that it answers:

    distance**2 = sum over columns j of (slope[j] * how far x[j] lies outside the box)**2

`slope[j]` is how fast the prediction usually changes with that column, in sds of the outcome. So
the distance is about how much the outcome could have changed on the way, as with one length scale
for each input of a Gaussian process (Rasmussen and Williams 2006, section 5.1).

Many familiar rows lie a little outside the boxes. The *territory* reaches that usual distance.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from howsure.arrays import Array
from howsure.columns import Number, Schema
from howsure.columns.number import SHARED_ROWS
from howsure.imputation.compiled import compiled

MOST_BOXES, MOST_ROWS = 128, 8192
MOST_SPLIT_COLUMNS = 16
"""The steepest. So few boxes could not tell the others apart."""

HALF_WIDTH = 1.0
"""Of a box, in sds of its rows. Means and sds, unlike extremes, are no single row's values."""

LEAST_ANSWERS = 10
"""For a mean and an sd. With fewer, a box spans the whole column."""

FAMILIAR_SHARE = 0.98
"""Of the training rows lie within the territory."""


@dataclass(frozen=True, eq=False)
class Territory:
    """
    Attributes:
        columns: the places of the numbers that it is about.
        slopes: for each of these.
        lows, highs: (boxes, columns), in the cells' own units.
    """

    columns: Array
    slopes: Array
    lows: Array
    highs: Array
    usual_distance: float

    @classmethod
    def learn(
        cls, schema: Schema, columns: Array, slopes: Array, values: Array, rng: np.random.Generator
    ) -> Self:
        """`values` are the training table's cells."""
        values = values[:, rng.permutation(values.shape[1])[:MOST_ROWS]]
        ranges = np.array([_range_of(schema.columns[place]) for place in columns]).T
        x = values[columns].T.clip(*ranges)
        leaves = _leaves(x, slopes)
        boxes = np.array([_box(x[leaves == leaf], ranges) for leaf in np.unique(leaves)])
        boxes = boxes[np.arange(MOST_BOXES) % len(boxes)]  # so that a model's size is fixed
        lows, highs = np.ascontiguousarray(boxes.swapaxes(0, 1))
        bare = cls(columns, slopes, lows, highs, usual_distance=0.0)
        usual = np.quantile(bare.distances_past(values), FAMILIAR_SHARE)
        return replace(bare, usual_distance=float(usual))

    def distances_past(self, values: Array) -> Array:
        """(rows,): how far past the territory each row lies, which is 0 for most."""
        return np.maximum(self._nearest(values)[1] - self.usual_distance, 0)

    def toward_edge(self, values: Array, shares: Array) -> Array:
        """Rows outside it, each moved this share of the way in, straight toward its nearest box."""
        boxes, distances = self._nearest(values)
        x = values[self.columns]
        in_box = x.clip(self.lows[boxes].T, self.highs[boxes].T)
        moved = values.copy()
        left = 1 - shares + shares * self.usual_distance / distances
        moved[self.columns] = in_box + (x - in_box) * left
        return moved

    def _nearest(self, values: Array) -> tuple[Array, Array]:
        x = np.ascontiguousarray(values[self.columns].T)
        return _nearest_boxes(x, self.lows, self.highs, self.slopes, self.usual_distance)


def measured_columns(schema: Schema) -> Array:
    """The numbers with a continuum between their values. A yes/no or a skip's gate has none."""
    gates = {skip.gate for skip in schema.skips}
    is_measured = [isinstance(own, Number) and len(own.values) > 2 for own in schema.columns]
    return np.setdiff1d(np.flatnonzero(is_measured), list(gates))


def _range_of(column: object) -> tuple[float, float]:
    assert isinstance(column, Number)
    return column.low, column.high


def _leaves(x: Array, slopes: Array) -> Array:
    """Each row's leaf in a tree that makes them compact (Blockeel, De Raedt and Ramon 1998)."""
    from sklearn.tree import DecisionTreeRegressor  # slow to import, and not needed to predict

    is_given = ~np.isnan(x)
    scaled = (x - np.where(is_given, x, 0).sum(axis=0) / is_given.sum(axis=0).clip(1)) * slopes
    filled = np.nan_to_num(scaled)
    steepest = np.argsort(-filled.var(axis=0))[:MOST_SPLIT_COLUMNS]
    tree = DecisionTreeRegressor(
        max_leaf_nodes=MOST_BOXES, min_samples_leaf=SHARED_ROWS, random_state=0
    )
    return np.asarray(tree.fit(scaled[:, steepest], filled[:, steepest]).apply(scaled[:, steepest]))


def _box(x: Array, ranges: Array) -> Array:
    """(2, columns): the low and the high ends, from its rows (rows, columns)."""
    box, is_known = ranges.copy(), (~np.isnan(x)).sum(axis=0) >= LEAST_ANSWERS
    means, sds = np.nanmean(x[:, is_known], axis=0), np.nanstd(x[:, is_known], axis=0)
    box[:, is_known] = means - HALF_WIDTH * sds, means + HALF_WIDTH * sds
    return np.asarray(box.clip(*ranges))


@compiled
def _nearest_boxes(
    x: Array, lows: Array, highs: Array, slopes: Array, near_enough: float
) -> tuple[Array, Array]:
    """Each row's nearest box and its distance; or else the first that is `near_enough`."""
    boxes, distances = np.zeros(len(x), np.intp), np.full(len(x), np.inf)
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
        distances[row] = np.sqrt(least)
    return boxes, distances
