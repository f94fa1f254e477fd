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
from howsure.imputation import Holes

WAVES, MOST_WAVES = 8, 64  # for each number, and in all


def padded(count: int) -> int:
    """One of 0, 8, 16, 32, 48, 64, 96, 128, 192 and so on, so that tables share compiled code."""
    step = 8 if count <= 16 else max(2 ** ((count - 1).bit_length() - 2), 16)
    return count + -count % step


@dataclass(frozen=True, eq=False)
class Features:
    """Numbers first, with long tails drawn in; then indicators of 0 and 1, centred; then zeros."""

    order: Array  # of the terms
    numbers: int
    middle: Array
    width: Array
    scale: Array

    @classmethod
    def learn(cls, schema: Schema) -> Self:
        numbers = [
            (column, span.start)
            for column, span in zip(schema.columns, schema.spans, strict=True)
            if isinstance(column, Number) and len(column.values) > 2
        ]
        first = np.array([term for _, term in numbers], dtype=int)
        order = np.concatenate([first, np.setdiff1d(np.arange(len(schema.terms)), first)])
        grid = (np.arange(200) + 0.5) / 200
        quantiles = np.array([(c.quantile(grid) - c.mean) / c.sd for c, _ in numbers])
        quantiles = quantiles.reshape(len(numbers), len(grid))
        middle = quantiles[:, 100]
        width = np.maximum(2.0 * (quantiles[:, 150] - quantiles[:, 50]), 0.3)
        spread = np.arcsinh((quantiles - middle[:, None]) / width[:, None]).std(axis=1)
        # A standardised indicator of a rare level would be huge.
        levels = np.ones(len(order))
        for column, span in zip(schema.columns, schema.spans, strict=True):
            gap = column.high - column.low if isinstance(column, Number) else 1
            levels[span] = column.scale / gap
        scale = np.append(1 / np.maximum(spread, 0.1 / width), 1.5 * levels[order[len(first) :]])
        return cls(order, len(first), middle, width, scale)

    @property
    def size(self) -> int:
        return padded(len(self.order))

    def __call__(self, answers: Array, holes: Holes, fills: Array) -> Array:
        """(rows, fills, size), with one fill if there are no holes. `answers` is (terms, rows)."""
        places, known = np.argsort(self.order), np.zeros((holes.rows, 1, self.size), np.float32)
        known[:, 0, : len(places)] = self._of(answers[self.order], np.arange(len(places))).T
        if not len(holes):
            return known
        features, places = np.repeat(known, fills.shape[1], axis=1), places[holes.term]
        features[holes.row, :, places] = self._of(fills.copy(), places)
        return features

    def _of(self, values: Array, places: Array) -> Array:
        """Each row of `values` is a term, which goes to one of `places`."""
        at = places[is_number := places < self.numbers, None]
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
    direct: Array
    dropout: eqx.nn.Dropout

    def __init__(
        self,
        features: Features,
        hidden: tuple[int, ...],
        outputs: int,
        dropout: float,
        detail: float,
        rng: np.random.Generator,
    ) -> None:
        """`detail` is the sd of the waves' first frequencies, in turns for each sd of a number."""

        def normal(sd: float, *shape: int) -> Array:
            return rng.normal(0, sd, shape).astype(np.float32)

        def pad(values: Array) -> Array:
            return np.pad(values, [(0, padded(len(values)) - len(values)), (0, 0)][: values.ndim])

        terms, numbers = len(features.order), features.numbers
        waves = min(WAVES, MOST_WAVES // max(numbers, 1)) * numbers
        sources = np.resize(np.arange(numbers, dtype=np.int32), waves)
        self.sources, self.frequencies, self.phases = (
            pad(values).reshape(-1, WAVES)  # as matrices, they decay like weights
            for values in (sources, normal(detail, waves), rng.random(waves, np.float32))
        )
        sizes = [terms + waves, *hidden, outputs]
        self.weights = [normal(a**-0.5, a, b) for a, b in itertools.pairwise(sizes)]
        first = normal(terms**-0.5, terms, sizes[1]), 0.2 * self.weights[0][terms:]
        self.weights[0] = np.vstack([pad(part) for part in first])
        self.weights[-1] *= 0.1
        self.biases = [normal(0.1, size) for size in sizes[1:]]
        self.direct = pad(normal(0, terms, outputs))
        self.dropout = eqx.nn.Dropout(dropout)

    def __call__(self, x: jax.Array, *, key: jax.Array) -> jax.Array:
        turn = self.frequencies * x[self.sources] + self.phases
        turn -= jnp.round(turn)
        waves = 10.4 * turn * (1 - 4 * turn * turn)  # close to a sine, and far quicker
        units = jnp.concatenate([x, waves.ravel()])
        for layer, (weights, biases) in enumerate(
            zip(self.weights[:-1], self.biases, strict=False)
        ):
            units = jax.nn.silu(units @ weights + biases)
            units = self.dropout(units, key=jax.random.fold_in(key, layer))
        return units @ self.weights[-1] + self.biases[-1] + x @ self.direct
