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

WAVES, MOST_WAVES = 8, 64  # for each number, and in all


@dataclass(frozen=True, eq=False)
class Features:
    """Numbers first, with long tails drawn in; then indicators of 0 and 1, centred."""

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

    def __call__(self, terms: Array) -> Array:
        """From (..., terms) to the same shape."""
        features = terms[..., self.order]
        numbers = features[..., : self.numbers]
        numbers[:] = np.arcsinh((numbers - self.middle) / self.width)
        return np.asarray(features * self.scale, dtype=np.float32)


class TableNetwork(eqx.Module):
    """A multilayer perceptron that sees each number beside a few learned waves of it.

    The waves let a small network follow sharp and fine structure (Gorishniy et al. 2022).
    """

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

        terms = len(features.order)
        shape = min(WAVES, MOST_WAVES // max(features.numbers, 1)), features.numbers
        self.frequencies = normal(detail, *shape)
        self.phases = rng.random(shape, np.float32)
        sizes = [terms + self.phases.size, *hidden, outputs]
        self.weights = [normal(a**-0.5, a, b) for a, b in itertools.pairwise(sizes)]
        self.weights[0][:terms] = normal(terms**-0.5, terms, sizes[1])
        self.weights[0][terms:] *= 0.2
        self.weights[-1] *= 0.1
        self.biases = [normal(0.1, size) for size in sizes[1:]]
        self.direct = normal(0, terms, outputs)
        self.dropout = eqx.nn.Dropout(dropout)

    def __call__(self, x: jax.Array, *, key: jax.Array) -> jax.Array:
        turn = self.frequencies * x[: self.phases.shape[1]] + self.phases
        turn -= jnp.round(turn)
        waves = 10.4 * turn * (1 - 4 * turn * turn)  # close to a sine, and far quicker
        units = jnp.concatenate([x, waves.ravel()])
        for layer, (weights, biases) in enumerate(
            zip(self.weights[:-1], self.biases, strict=False)
        ):
            units = jax.nn.silu(units @ weights + biases)
            units = self.dropout(units, key=jax.random.fold_in(key, layer))
        return units @ self.weights[-1] + self.biases[-1] + x @ self.direct
