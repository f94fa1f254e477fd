"""The form in which the network for tables takes its inputs."""

from dataclasses import dataclass
from typing import Self, cast

import numpy as np

from howsure.arrays import Array
from howsure.columns import Number, Schema
from howsure.imputation import Fills

WIDTH_IN_QUARTILE_RANGES, LEAST_WIDTH = 2.0, 0.3
"""Values within a width of the median keep nearly their spacing. The least is in sds."""

LEAST_SPREAD = 0.1
"""In sds. A number that is nearly constant but for its outliers is not magnified past this."""

INDICATOR_STEP = 1.5
"""Between a no and a yes: a little over an sd of a number, however rare the yes is."""

QUANTILES = 200


def padded(count: int) -> int:
    """One of 0, 8, 16, 32, 48, 64, 96, 128, 192 and so on, so that tables share compiled code."""
    step = 8 if count <= 16 else max(2 ** ((count - 1).bit_length() - 2), 16)
    return count + -count % step


@dataclass(frozen=True, eq=False)
class Features:
    """Numbers first, with long tails drawn in; then indicators, centred; then zeros.

    A number's feature is scale * arcsinh((term - middle) / width), with an sd of about 1.
    """

    order: Array  # of the terms
    numbers: int
    middle: Array  # for each number
    width: Array
    scale: Array  # for each term, in `order`

    @classmethod
    def learn(cls, schema: Schema) -> Self:
        levels = (np.arange(QUANTILES) + 0.5) / QUANTILES
        number_terms, number_quantiles, scale = [], [], np.empty(len(schema.terms))
        for column, span in zip(schema.columns, schema.spans, strict=True):
            if isinstance(column, Number) and len(column.values) > 2:
                number_terms.append(span.start)
                number_quantiles.append((column.quantile(levels) - column.mean) / column.sd)
            else:  # a standardised indicator of a rare level would be huge
                gap = column.high - column.low if isinstance(column, Number) else 1
                scale[span] = INDICATOR_STEP * column.scale / gap

        quantiles = np.reshape(number_quantiles, (-1, QUANTILES))
        lower, middle, upper = (quantiles[:, QUANTILES * quarter // 4] for quarter in (1, 2, 3))
        width = np.maximum(WIDTH_IN_QUARTILE_RANGES * (upper - lower), LEAST_WIDTH)
        spread = np.arcsinh((quantiles - middle[:, None]) / width[:, None]).std(axis=1)
        scale[number_terms] = 1 / np.maximum(spread, LEAST_SPREAD / width)

        is_number = np.isin(np.arange(len(scale)), number_terms)
        order = np.argsort(~is_number, kind="stable")
        return cls(order, len(number_terms), middle, width, scale[order])

    @property
    def size(self) -> int:
        return padded(len(self.order))

    def __call__(self, fills: Fills) -> Array:
        """(rows, fills, size), with one fill if there are no blanks."""
        known, blanks, values = fills
        terms = len(self.order)
        features = np.zeros((blanks.rows, 1, self.size), np.float32)
        features[:, 0, :terms] = self._of(known[self.order], np.arange(terms)).T
        if len(blanks):
            features = np.repeat(features, values.shape[1], axis=1)
            places = np.argsort(self.order)[blanks.term]
            features[blanks.row, :, places] = self._of(values.copy(), places)
        return features

    def quantiles(self, schema: Schema, places: Array, ranks: Array) -> Array:
        """For each of some numbers' `places`, the feature at that one of `ranks`."""
        by_term = dict(zip((span.start for span in schema.spans), schema.columns, strict=True))
        columns = [cast(Number, by_term[term]) for term in self.order[places]]
        terms = [
            own.encode(own.quantile(at))[0] for own, at in zip(columns, ranks[:, None], strict=True)
        ]
        return self._of(np.reshape(terms, (-1, 1)), places)[:, 0]

    def _of(self, values: Array, places: Array) -> Array:
        """Each row of `values` is a term, which goes to one of `places`. They are overwritten."""
        is_number = places < self.numbers
        at = places[is_number, None]
        values[is_number] = np.arcsinh((values[is_number] - self.middle[at]) / self.width[at])
        return np.asarray(values * self.scale[places, None])
