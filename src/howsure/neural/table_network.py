"""The network for tables, and the form in which it takes its inputs."""

import itertools
from dataclasses import dataclass
from typing import Self

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np

from howsure.arrays import Array
from howsure.columns import Number, Schema
from howsure.imputation import Fills

WAVES, MOST_WAVES = 8, 64  # for each number, and in all

CUBIC_HEIGHT = 10.4
"""On [-1/2, 1/2], t (1 - 4 t**2) times this, which is near 6 sqrt(3), is close to sin(2 pi t)."""

WIDTH_IN_QUARTILE_RANGES, LEAST_WIDTH = 2.0, 0.3
"""Values within a width of the median keep nearly their spacing. The least is in sds."""

LEAST_SPREAD = 0.1
"""In sds. A number that is nearly constant but for its outliers is not magnified past this."""

INDICATOR_STEP = 1.5
"""Between a no and a yes: a little over an sd of a number, however rare the yes is."""

QUANTILES = 200

WAVE_GAIN, OUTPUT_GAIN, BIAS_SD = 0.2, 0.1, 0.1
"""On LeCun's starting weights, so that a network starts smooth, and near a constant."""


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

    def _of(self, values: Array, places: Array) -> Array:
        """Each row of `values` is a term, which goes to one of `places`. They are overwritten."""
        is_number = places < self.numbers
        at = places[is_number, None]
        values[is_number] = np.arcsinh((values[is_number] - self.middle[at]) / self.width[at])
        return np.asarray(values * self.scale[places, None])


class TableNetwork(eqx.Module):
    """A multilayer perceptron that sees each number beside a few learned waves of it.

    The waves let a small network follow sharp and fine structure (Gorishniy et al. 2022).
    Weights for the padding are zero, and get no gradient.
    """

    sources: Array  # the number behind each wave
    frequencies: Array
    phases: Array
    weights: list[Array]
    biases: list[Array]
    direct: Array  # a linear path from the features to the outputs
    dropout: eqx.nn.Dropout

    def __init__(
        self,
        features: Features,
        hidden: tuple[int, ...],
        outputs: int,
        dropout: float,
        frequency: float,
        rng: np.random.Generator,
    ) -> None:
        """`frequency` is the sd of the waves' first ones, in turns for each sd of a number."""

        def normal(sd: float, *shape: int) -> Array:
            return rng.normal(0, sd, shape).astype(np.float32)

        def pad(values: Array) -> Array:
            """With zeros, along the first axis."""
            zeros = np.zeros((padded(len(values)) - len(values), *values.shape[1:]), values.dtype)
            return np.concatenate([values, zeros])

        terms, numbers = len(features.order), features.numbers
        waves = min(WAVES, MOST_WAVES // max(numbers, 1)) * numbers
        # As matrices, these decay like weights.
        self.sources = pad(np.resize(np.arange(numbers, dtype=np.int32), waves)).reshape(-1, WAVES)
        self.frequencies = pad(normal(frequency, waves)).reshape(-1, WAVES)
        self.phases = pad(rng.random(waves, np.float32)).reshape(-1, WAVES)

        sizes = [terms + waves, *hidden, outputs]
        self.weights = [normal(a**-0.5, a, b) for a, b in itertools.pairwise(sizes)]
        from_terms = normal(terms**-0.5, terms, sizes[1])
        from_waves = WAVE_GAIN * self.weights[0][terms:]
        self.weights[0] = np.vstack([pad(from_terms), pad(from_waves)])
        self.weights[-1] *= OUTPUT_GAIN
        self.biases = [normal(BIAS_SD, size) for size in sizes[1:]]
        self.direct = pad(np.zeros((terms, outputs), np.float32))
        self.dropout = eqx.nn.Dropout(dropout)

    def __call__(self, x: jax.Array, *, key: jax.Array) -> jax.Array:
        turn = self.frequencies * x[self.sources] + self.phases
        turn -= jnp.round(turn)
        waves = CUBIC_HEIGHT * turn * (1 - 4 * turn * turn)  # far quicker than a sine
        units = jnp.concatenate([x, waves.ravel()])
        for layer in range(len(self.weights) - 1):
            units = jax.nn.silu(units @ self.weights[layer] + self.biases[layer])
            units = self.dropout(units, key=jax.random.fold_in(key, layer))
        return units @ self.weights[-1] + self.biases[-1] + x @ self.direct
