"""The network for tables."""

import itertools
import math

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np

from howsure.arrays import Array
from howsure.columns import Schema
from howsure.neural.features import Features, padded
from howsure.neural.optimiser import WEIGHT_DECAY, Pace
from howsure.neural.recipes import Recipe

BENDS, MOST_BENDS = 8, 64  # for each number, and in all
RAMP_SHARE = 0.3

CUBIC_HEIGHT = 10.4
"""On [-1/2, 1/2], t (1 - 4 t**2) times this, which is near 6 sqrt(3), is close to sin(2 pi t)."""

RAMP_TURN = 0.25
"""A ramp goes from -1 to 1 over twice this turn."""

BEND_GAIN, OUTPUT_GAIN, BIAS_SD = 0.2, 0.1, 0.1
"""On LeCun's starting weights, so that a network starts smooth, and near a constant."""

GATE_SPEED = 8.0
"""So the network picks its inputs before it has fitted their noise."""

LASSO_ROWS = 3500
"""With more, a lasso weakens with the root of the rows."""


class TableNetwork(eqx.Module):
    """A multilayer perceptron that sees each number beside a few learned *bends* of it.

    A bend is a wave or a ramp. These let a small network follow fine structure and thresholds
    (Gorishniy, Rubachev and Babenko 2022). Each feature has a learned *gate* that multiplies it and
    its bends, and one more for the bends alone (after Holzmüller, Grinsztajn and Steinwart 2024).
    Weights for the padding are zero, and get no gradient.
    """

    sources: Array  # the number behind each bend
    is_ramp: Array
    centres: Array
    frequencies: Array
    phases: Array
    gates: Array
    bend_gates: Array
    weights: list[Array]
    biases: list[Array]
    direct: Array  # a linear path from the features to the outputs
    dropout: eqx.nn.Dropout

    def __init__(
        self,
        schema: Schema,
        features: Features,
        hidden: tuple[int, ...],
        outputs: int,
        dropout: float,
        recipe: Recipe,
        rng: np.random.Generator,
    ) -> None:
        def normal(sd: float, *shape: int) -> Array:
            return rng.normal(0, sd, shape).astype(np.float32)

        def pad(values: Array) -> Array:
            """With zeros, along the first axis."""
            zeros = np.zeros((padded(len(values)) - len(values), *values.shape[1:]), values.dtype)
            return np.concatenate([values, zeros])

        terms, numbers = len(features.order), features.numbers
        each = min(BENDS, MOST_BENDS // max(numbers, 1))
        bends, ramps = each * numbers, math.ceil(RAMP_SHARE * each)
        which, sources = np.divmod(np.arange(bends, dtype=np.int32), max(numbers, 1))
        is_ramp = which < ramps
        # A number's ramps start at ranks that are spread over its range.
        ranks = np.minimum((which + rng.random(bends)) / max(ramps, 1), 1)
        self.sources, self.is_ramp, self.centres, self.frequencies, self.phases = (
            pad(own).reshape(-1, BENDS)
            for own in (
                sources,
                is_ramp,
                (features.quantiles(schema, sources, ranks) * is_ramp).astype(np.float32),
                np.where(is_ramp, recipe.ramp_frequency, normal(recipe.wave_frequency, bends)),
                rng.random(bends, np.float32) * ~is_ramp,
            )
        )
        self.gates, self.bend_gates = np.ones((2, features.size), np.float32)

        sizes = [terms + bends, *hidden, outputs]
        self.weights = [normal(a**-0.5, a, b) for a, b in itertools.pairwise(sizes)]
        from_terms = normal(terms**-0.5, terms, sizes[1])
        from_bends = BEND_GAIN * self.weights[0][terms:]
        self.weights[0] = np.vstack([pad(from_terms), pad(from_bends)])
        self.weights[-1] *= OUTPUT_GAIN
        self.biases = [normal(BIAS_SD, size) for size in sizes[1:]]
        self.direct = pad(np.zeros((terms, outputs), np.float32))
        self.dropout = eqx.nn.Dropout(dropout)

    def __call__(self, x: jax.Array, *, key: jax.Array) -> jax.Array:
        turn = self.frequencies * (x[self.sources] - self.centres) + self.phases
        within = turn - jnp.round(turn)
        waves = CUBIC_HEIGHT * within * (1 - 4 * within * within)  # far quicker than a sine
        bends = jnp.where(self.is_ramp, jnp.clip(turn / RAMP_TURN, -1, 1), waves)

        # Gating the weights is the same as gating the features, and is done once for a whole batch.
        of_bends = (self.gates * self.bend_gates)[self.sources].ravel()
        first, *others = self.weights
        weights = [first * jnp.concatenate([self.gates, of_bends])[:, None], *others]
        units = jnp.concatenate([x, bends.ravel()])
        for layer in range(len(weights) - 1):
            units = jax.nn.silu(units @ weights[layer] + self.biases[layer])
            units = self.dropout(units, key=jax.random.fold_in(key, layer))
        return units @ weights[-1] + self.biases[-1] + x @ (self.direct * self.gates[:, None])

    def paces(self, recipe: Recipe, rows: int) -> list[Pace]:
        """For each array of weights, in the order of the fields."""
        lasso = recipe.lasso * min(math.sqrt(LASSO_ROWS / rows), 1)
        of_bends, of_gates = Pace(recipe.bend_speed), Pace(GATE_SPEED)
        of_layers = Pace(decay=WEIGHT_DECAY)
        return [
            of_bends,
            of_bends._replace(decay=WEIGHT_DECAY / recipe.bend_speed),
            of_bends,
            of_gates,
            of_gates,
            of_layers._replace(sparsity=lasso),
            *(of_layers._replace(sparsity=lasso / 2) for _ in self.weights[1:]),
            *(Pace() for _ in self.biases),
            of_layers,
        ]
