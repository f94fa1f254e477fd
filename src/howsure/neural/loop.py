"""The two compiled programs: some steps of training, and a forward pass.

Batches are gathered outside them, so neither depends on how many rows a table has.
"""

from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax

from howsure.arrays import Array
from howsure.families import Family, GaussianMixture
from howsure.neural.architecture import Architecture
from howsure.neural.head import Head

MOST_GRADIENT, DECAY, BETA = 1.0, 0.1, 0.4
ADAM = optax.scale_by_adam(b2=0.99)


class Learner(NamedTuple):
    weights: list[Any]
    average: list[Any]  # a moving average of the weights, which is what predicts
    buffers: list[Any]
    adam: Any

    @classmethod
    def start(cls, weights: list[Array], buffers: list[Array]) -> "Learner":
        zeros = [np.zeros_like(array) for array in weights]
        adam = optax.ScaleByAdamState(np.zeros((), np.int32), zeros, zeros)
        return jax.device_put(cls(weights, weights, buffers, adam))  # type: ignore[no-any-return]


class Batches(NamedTuple):
    """Each has a leading axis of steps."""

    x: Any  # (steps, fills, rows, ...)
    y: Any
    weights: Any
    keys: Any
    rate: Any
    averaging: Any


@partial(jax.jit, static_argnums=(0, 1))
def train(
    architecture: Architecture,
    family: Family,
    head: Head,
    learner: Learner,
    batches: Batches,
    steps: int,
) -> tuple[Learner, jax.Array]:
    """AdamW on the first `steps` batches. Also gives each row's loss under each of its fills."""

    def loss(weights: list[Any], buffers: list[Any], batch: Batches) -> tuple[jax.Array, Any]:
        x = batch.x.reshape(-1, *batch.x.shape[2:])
        raw, buffers = architecture.run(weights, buffers, x, batch.keys, True)
        outputs = head(raw).reshape(*batch.x.shape[:2], -1)
        losses = family.nll(outputs, batch.y)
        pooled = losses[0] if len(losses) == 1 else -jax.nn.logsumexp(-losses, axis=0)
        share = batch.weights * jax.lax.stop_gradient(_emphasis(family, outputs))
        return share @ pooled / share.sum(), (buffers, losses)

    def step(place: int, carry: tuple[Learner, jax.Array]) -> tuple[Learner, jax.Array]:
        (weights, average, buffers, adam), record = carry
        batch = jax.tree.map(lambda values: values[place], batches)
        gradient, (buffers, losses) = jax.grad(loss, has_aux=True)(weights, buffers, batch)
        size = jnp.sqrt(sum(jnp.sum(part * part) for part in gradient))
        scale, sound = jnp.minimum(1, MOST_GRADIENT / size), jnp.isfinite(size)
        changes, adam = ADAM.update([jnp.where(sound, part * scale, 0) for part in gradient], adam)
        weights = [
            old - batch.rate * (change + DECAY * _is_matrix(old) * old)
            for old, change in zip(weights, changes, strict=True)
        ]
        average = [a + batch.averaging * (w - a) for a, w in zip(average, weights, strict=True)]
        return Learner(weights, average, buffers, adam), record.at[place].set(losses)

    record = jnp.zeros(batches.x.shape[:3], jnp.float32)
    return jax.lax.fori_loop(0, steps, step, (learner, record))  # type: ignore[no-any-return]


def _is_matrix(array: jax.Array) -> bool:
    """Or a kernel. Biases and gains do not decay."""
    return sum(size > 1 for size in array.shape) > 1


def _emphasis(family: Family, outputs: jax.Array) -> jax.Array | float:
    """Plain likelihood neglects the rows that it has given a wide sd. Weighting each by a power
    of that sd eases this, and leaves the optimum where it is (beta-NLL; Seitzer et al. 2022).
    """
    if not isinstance(family, GaussianMixture):
        return 1.0
    _, log_sds, logits = family.unpack(outputs)
    log_sd = (jax.nn.softmax(logits) * log_sds.mean(axis=-1)).sum(axis=-1).mean(axis=0)
    return jnp.exp(BETA * jnp.minimum(log_sd, 0.5))


class Members(NamedTuple):
    """Each array has a leading axis of members."""

    weights: list[Any]
    buffers: list[Any]
    keys: Any  # (members, masks, 2)


@partial(jax.jit, static_argnums=0)
def _forward(architecture: Architecture, head: Head, members: Members, x: jax.Array) -> jax.Array:
    def member(parts: tuple[Members, jax.Array]) -> Any:
        (weights, buffers, keys), x = parts
        return jax.lax.map(lambda key: architecture.run(weights, buffers, x, key, False)[0], keys)

    raw = jax.lax.map(member, (members, x))
    return head(raw.reshape(-1, *raw.shape[2:])).T  # type: ignore[no-any-return]


def forward(architecture: Architecture, head: Head, members: Members, x: Array) -> Array:
    """From (members or 1, rows, ...) to (rows, draws, size), with each output side by side.

    Batches have one fixed size: it needs compiling once, and a row's rounding errors are the same
    in any company.
    """
    size, rows = 128 if x.ndim == 3 and x.shape[2] <= 256 else 64, x.shape[1]
    parts = []
    for start in range(0, rows, size):
        batch = np.zeros((len(members.keys), size, *x.shape[2:]), x.dtype)
        batch[:, : rows - start] = x[:, start : start + size]
        parts.append(_forward(architecture, head, members, batch))
    return np.moveaxis(np.concatenate(parts, axis=1)[:, :rows], 0, -1)


def stacked(members: list[list[Any]]) -> list[Array]:
    """From each member's arrays, to arrays with a leading axis of members."""
    return [np.array(arrays) for arrays in zip(*members, strict=True)]
