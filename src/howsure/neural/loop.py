"""The two compiled programs: some steps of training, and a forward pass.

Batches are gathered outside them, so neither depends on how many rows a table has.
"""

from functools import partial
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax

from howsure.arrays import Array, Tensor, slices
from howsure.families import Family, Observations
from howsure.neural.architecture import Architecture, Arrays
from howsure.neural.head import Head
from howsure.neural.optimiser import ADAM, Pace, averaged, first_state, stepped

SD_POWER, MOST_WEIGHTED_LOG_SD = 0.4, 0.5
"""Plain likelihood neglects the rows that it has given a wide sd. Weighting each by a power of that
sd eases this, and leaves the optimum where it is (beta-NLL; Seitzer et al. 2022)."""

TABLE_BATCH, MOST_TABLE_WIDTH, OTHER_BATCH = 128, 256, 64
"""Rows in a forward pass. A few rows pay for a whole batch, so large rows get smaller ones."""

MOST_BATCH_ELEMENTS = 2**13
"""Each has outputs under every draw."""

# Exact outcomes stay one array inside a compiled program, which then holds no CDF.
jax.tree_util.register_pytree_node(
    Observations,
    lambda observed: (
        [observed.lower] if observed.all_exact else [observed.lower, observed.upper],
        None,
    ),
    lambda _, ends: Observations(ends[0], ends[-1]),
)


class Learner(NamedTuple):
    arrays: Arrays
    average: list[Tensor]  # of the weights; it is what predicts
    optimiser_state: optax.OptState
    step: Tensor

    @classmethod
    def start(cls, arrays: Arrays) -> Learner:
        learner = cls(arrays, arrays.weights, first_state(arrays.weights), np.zeros((), np.int32))
        on_device: Learner = jax.device_put(learner)
        return on_device


class Batches(NamedTuple):
    """Each has a leading axis of steps."""

    x: Tensor  # (steps, fills, rows, ...)
    observed: Observations  # (steps, elements)
    weights: Tensor
    keys: Tensor


@partial(jax.jit, static_argnums=(0, 1))
def train(
    architecture: Architecture,
    family: Family,
    head: Head,
    paces: list[Pace],
    learner: Learner,
    batches: Batches,
    steps: int,
    run_steps: int,
) -> tuple[Learner, jax.Array]:
    """Train on the first `steps` batches, of a run that has `run_steps` in all.

    A row's loss is that of the mixture over its fills. Also gives its loss under each fill.
    """

    def loss(
        weights: list[Tensor], buffers: list[Tensor], batch: Batches
    ) -> tuple[jax.Array, tuple[list[Tensor], jax.Array]]:
        fills, rows, *row_shape = batch.x.shape
        x = batch.x.reshape(fills * rows, *row_shape)
        raw, buffers = architecture.run(Arrays(weights, buffers), x, batch.keys, training=True)
        outputs = head(raw).reshape(fills, -1, family.size)
        by_fill = -family.log_likelihood(batch.observed, family.split(outputs))
        by_row = by_fill[0] if fills == 1 else -jax.nn.logsumexp(-by_fill, axis=0)
        row_weights = batch.weights * jax.lax.stop_gradient(_sd_weights(family, outputs))
        return row_weights @ by_row / row_weights.sum(), (buffers, by_fill)

    def step(place: int, carried: tuple[Learner, jax.Array]) -> tuple[Learner, jax.Array]:
        ((weights, buffers), average, state, count), losses = carried
        batch = jax.tree.map(lambda values: values[place], batches)
        gradient, (buffers, by_fill) = jax.grad(loss, has_aux=True)(weights, buffers, batch)
        directions, state = ADAM.update(gradient, state)
        by_array = zip(weights, directions, paces, strict=True)
        weights = [stepped(*own, share_done=(count + 1) / run_steps) for own in by_array]
        average = averaged(average, weights, count)
        learner = Learner(Arrays(weights, buffers), average, state, count + 1)
        return learner, losses.at[place].set(by_fill)

    no_losses = jnp.zeros((*batches.x.shape[:2], batches.weights.shape[1]), jnp.float32)
    result: tuple[Learner, jax.Array] = jax.lax.fori_loop(0, steps, step, (learner, no_losses))
    return result


def _sd_weights(family: Family, outputs: jax.Array) -> jax.Array:
    """(rows,), from (fills, rows, size)."""
    log_sds = jnp.broadcast_to(family.typical_log_sd(family.split(outputs)), outputs.shape[:2])
    return jnp.exp(SD_POWER * jnp.minimum(log_sds.mean(axis=0), MOST_WEIGHTED_LOG_SD))


class Members(NamedTuple):
    """Each array has a leading axis of members."""

    arrays: Arrays
    keys: Tensor  # (members, masks, 2): the random key of each dropout mask


@partial(jax.jit, static_argnums=0)
def _forward(architecture: Architecture, head: Head, members: Members, x: jax.Array) -> Tensor:
    def on_member(own: tuple[Members, jax.Array]) -> Tensor:
        (arrays, keys), x = own
        return jax.lax.map(lambda key: architecture.run(arrays, x, key, training=False)[0], keys)

    raw = jax.lax.map(on_member, (members, x))
    return head(raw.reshape(-1, *raw.shape[2:])).T


def rows_per_pass(architecture: Architecture, row_shape: tuple[int, ...]) -> int:
    """Batches have one fixed size: it needs compiling once, and a row's rounding errors are the
    same in any company."""
    is_table = len(row_shape) == 1 and row_shape[0] <= MOST_TABLE_WIDTH
    most = max(MOST_BATCH_ELEMENTS // architecture.layout.count, 1)
    return min(TABLE_BATCH if is_table else OTHER_BATCH, most)


def forward(architecture: Architecture, head: Head, members: Members, x: Array) -> Array:
    """From (members or 1, rows, ...) to (elements, draws, size), with the last axis slowest in
    memory."""
    rows, row_shape = x.shape[1], x.shape[2:]
    size, parts = rows_per_pass(architecture, row_shape), []
    for part in slices(rows, size):
        batch = np.zeros((len(members.keys), size, *row_shape), x.dtype)
        batch[:, : part.stop - part.start] = x[:, part]
        parts.append(_forward(architecture, head, members, batch))
    elements = rows * architecture.layout.count
    return np.moveaxis(np.concatenate(parts, axis=1)[:, :elements], 0, -1)


def stacked(members: list[Arrays]) -> Arrays:
    """From each member's arrays, to arrays with a leading axis of members."""
    together: Arrays = jax.tree.map(lambda *arrays: np.array(arrays), *members)
    return together
