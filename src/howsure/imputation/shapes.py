"""From a blank's conditional mean and sd, to a value with its column's own shape."""

from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from howsure.arrays import Array
from howsure.columns import Column, Number, Schema
from howsure.columns.number import MOST_LISTED_VALUES
from howsure.imputation.compiled import compiled
from howsure.imputation.uniforms import NORMAL, RESOLUTION

NEARLY_NORMAL = 0.998
"""A column whose quantiles correlate so well with a normal's is drawn as one."""

TAIL = RESOLUTION // 20
"""Near a bound, the spread is narrowed until no more than this twentieth would pass it."""

LEAST_NARROWING = 0.25

POINTS = 1e30
"""As a number of strata: each is a single point, and so lies in one level."""

SHAPE = np.dtype(
    [
        ("start", "i8"),  # of the column's terms
        ("width", "i8"),
        ("has_levels", "?"),  # as a number with two values has too
        # The rest are for other numbers, and are standardised.
        ("quantiles", "f4", RESOLUTION),  # at each uniform
        ("likeness", "f8"),  # their correlation with the normal's
        ("low", "f8"),
        ("high", "f8"),
        ("zero", "f8"),
        ("step", "f8"),  # between the values that can be recorded, or 0
        ("listed", "i8"),  # how many of `values` are the only ones possible, or 0
        ("values", "f8", MOST_LISTED_VALUES),
    ],
    align=True,
)


class Shapes(NamedTuple):
    """A schema, in a form that compiled code can read.

    Attributes:
        columns: a SHAPE for each.
        absent: for each term that is an indicator, its standardised value when it is 0.
        gap: and how much more it is when it is 1.
        column_of: each term.
    """

    columns: Array
    absent: Array
    gap: Array
    column_of: Array


_known_shapes: WeakKeyDictionary[Schema, Shapes] = WeakKeyDictionary()


def shapes_of(schema: Schema) -> Shapes:
    if schema not in _known_shapes:
        columns = np.zeros(len(schema.columns), SHAPE)
        columns["start"], columns["width"] = [span.start for span in schema.spans], schema.widths
        absent, gap = -schema.centre / schema.scale, 1 / schema.scale
        for shape, column in zip(columns, schema.columns, strict=True):
            shape["has_levels"] = has_levels(column)
            if isinstance(column, Number) and has_levels(column):
                absent[shape["start"]] = (column.low - column.mean) / column.sd
                gap[shape["start"]] = (column.high - column.low) / column.sd
            elif isinstance(column, Number):
                _describe(column, shape)
        column_of = np.repeat(np.arange(len(columns)), schema.widths)
        _known_shapes[schema] = Shapes(columns, absent, gap, column_of)
    return _known_shapes[schema]


def has_levels(column: Column) -> bool:
    return not isinstance(column, Number) or len(column.values) == 2


def _describe(column: Number, shape: np.void) -> None:
    quantiles = column.quantile((np.arange(RESOLUTION) + 0.5) / RESOLUTION)
    if quantiles[0] == quantiles[-1]:  # it varies in fewer rows than one in RESOLUTION
        quantiles = NORMAL
    shape["quantiles"] = (quantiles - quantiles.mean()) / quantiles.std()
    shape["likeness"] = shape["quantiles"] @ NORMAL / RESOLUTION
    values = (column.values - column.mean) / column.sd
    shape["low"], shape["high"] = values[0], values[-1]
    shape["zero"], shape["step"] = -column.mean / column.sd, column.step / column.sd
    if column.discrete:
        shape["listed"] = len(values)
        shape["values"][: len(values)] = values


@compiled
def draw_rows(
    shapes: Shapes, column: int, means: Array, sd: float, uniforms: Array, possible: bool
) -> Array:
    """`draw_column` for `means` (rows, terms, fills), with `uniforms` (rows or 1, fills). The
    result is (terms, rows, fills)."""
    for row in range(len(means)):
        draw_column(shapes, column, means[row], sd, uniforms[row % len(uniforms)], possible, POINTS)
    return means.transpose(1, 0, 2)


@compiled
def draw_column(
    shapes: Shapes,
    column: int,
    terms: Array,
    sd: float,
    uniforms: Array,
    possible: bool,
    strata: float,
) -> None:
    """Replace the conditional means in `terms`, (the column's terms, fills), by draws. Each uniform
    is the middle of one of so many `strata`."""
    shape = shapes.columns[column]
    if shape.has_levels:
        _draw_levels(shapes, shape.start, terms, uniforms, possible, strata)
    elif possible:
        _draw_possible_numbers(shape, terms[0], sd, uniforms)
    else:
        own, normal = _blend(shape, sd) if shape.likeness <= NEARLY_NORMAL else (0.0, sd)
        for fill, uniform in enumerate(uniforms):
            terms[0, fill] += own * shape.quantiles[uniform] + normal * NORMAL[uniform]


@compiled
def _draw_levels(
    shapes: Shapes, start: int, terms: Array, uniforms: Array, possible: bool, strata: float
) -> None:
    """The conditional mean of a level's indicator is that level's probability. The levels lie end
    to end from 0 to 1, and each gets the share of a uniform's stratum that falls within it."""
    absent, gap, width = shapes.absent[start:], shapes.gap[start:], len(terms)
    for level in range(width):
        no, per_step = absent[level], 1 / gap[level]
        for fill in range(len(uniforms)):
            terms[level, fill] = (terms[level, fill] - no) * per_step
    if width == 1:
        no, step = absent[0], gap[0]
        for fill in range(len(uniforms)):
            past = terms[0, fill] - (uniforms[fill] + 0.5) / RESOLUTION
            terms[0, fill] = no + step * _share_passed(past, strata)
        return

    for fill, uniform in enumerate(uniforms):
        total, positive = 0.0, 0.0
        for level in range(width):
            total += terms[level, fill]
            positive += max(terms[level, fill], 0.0)
        per_share = 1 / (positive + max(1 - total, 0.0))

        past, before = -(uniform + 0.5) / RESOLUTION, 0.0
        for level in range(width):
            share = terms[level, fill]
            chance = max(share, 0.0) * per_share
            past += chance
            indicator = _share_passed(past, strata) - before
            before += indicator
            if not possible:
                # A level nested in a known category gets shares on both sides of 0. Clipping these
                # would favour levels that cannot occur, so what it took is added back.
                indicator += share - chance
            terms[level, fill] = absent[level] + gap[level] * indicator


@compiled
def _share_passed(past_its_middle: float, strata: float) -> float:
    """Of one of so many strata."""
    return min(max(0.5 + past_its_middle * strata, 0.0), 1.0)


@compiled
def _blend(shape: np.record, sd: float) -> tuple[float, float]:
    """The weights of the column's own quantiles and of the normal's, for a spread with this sd.
    The spread turns normal as more of the column is explained."""
    own = min(sd * sd, 1.0)
    normal = 1 - own
    scale = sd / np.sqrt(own * own + normal * normal + 2 * shape.likeness * own * normal)
    return scale * own, scale * normal


@compiled
def _draw_possible_numbers(shape: np.record, means: Array, sd: float, uniforms: Array) -> None:
    """Near a bound the spread is narrowed, as clipping alone would move the mean."""
    own, normal = _blend(shape, sd)
    below = own * shape.quantiles[TAIL] + normal * NORMAL[TAIL]
    above = own * shape.quantiles[-TAIL] + normal * NORMAL[-TAIL]
    for fill, uniform in enumerate(uniforms):
        room = min((shape.low - means[fill]) / below, (shape.high - means[fill]) / above, 1.0)
        spread = own * shape.quantiles[uniform] + normal * NORMAL[uniform]
        means[fill] = _nearest(shape, means[fill] + max(room, LEAST_NARROWING) * spread)


@compiled
def _nearest(shape: np.record, value: float) -> float:
    """That the column could hold."""
    if shape.listed:
        place = 0
        for other in range(1, shape.listed):
            place += 2 * value > shape.values[other - 1] + shape.values[other]
        return float(shape.values[place])
    value = min(max(value, shape.low), shape.high)
    if shape.step:
        value = shape.zero + np.rint((value - shape.zero) / shape.step) * shape.step
    return value
