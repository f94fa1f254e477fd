"""AdamW (Loshchilov and Hutter 2019) with clipped gradients, a warm-up and a cosine decay."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax

from howsure.arrays import Tensor

LEARNING_RATE, WEIGHT_DECAY, SECOND_MOMENT_DECAY = 7e-3, 0.1, 0.99
MOST_GRADIENT_NORM = 1.0
"""These were tuned on inner splits of the UCI tables' training rows."""

WHOLE_RUN, WARM_UP = 1000, 30
SCHEDULE = optax.warmup_cosine_decay_schedule(0.0, LEARNING_RATE, WARM_UP, WHOLE_RUN)
"""Over thousandths of a run, so that runs of any length share one compiled program."""

AVERAGED_SHARE = 0.1
"""The weights that predict are a moving average, over about this share of the steps so far."""


class Pace(NamedTuple):
    """How one array of weights w learns. With r the learning rate times `speed`, a step is

        w -= r * (Adam's direction + decay * w)

    and then takes each weight toward 0 by r * `sparsity`, which is the proximal step of a lasso.
    """

    speed: float = 1.0
    decay: float = 0.0
    sparsity: float = 0.0


def usual_paces(weights: list[Tensor]) -> list[Pace]:
    """Matrices and kernels decay. Biases and gains do not."""
    return [Pace(decay=WEIGHT_DECAY * (sum(size > 1 for size in own.shape) > 1)) for own in weights]


def _without_nan(gradient: list[Tensor], weights: list[Tensor] | None) -> list[Tensor]:
    """Clipping turns a gradient that overflowed into NaN. That batch then teaches nothing."""
    return [jnp.where(jnp.isnan(part), 0, part) for part in gradient]


ADAM = optax.chain(
    optax.clip_by_global_norm(MOST_GRADIENT_NORM),
    optax.stateless(_without_nan),
    optax.scale_by_adam(b2=SECOND_MOMENT_DECAY),
)


def first_state(weights: list[Tensor]) -> optax.OptState:
    """It is all zeros. Made by NumPy, they need no compiling."""
    shapes = jax.eval_shape(ADAM.init, weights)
    return jax.tree.map(lambda shape: np.zeros(shape.shape, shape.dtype), shapes)


def stepped(weights: Tensor, direction: Tensor, pace: Pace, share_done: Tensor) -> Tensor:
    rate = SCHEDULE(WHOLE_RUN * share_done) * pace.speed
    weights = weights - rate * (direction + pace.decay * weights)
    return weights - jnp.clip(weights, -rate * pace.sparsity, rate * pace.sparsity)


def averaged(average: list[Tensor], weights: list[Tensor], step: Tensor) -> list[Tensor]:
    """Polyak averaging, with a window that grows."""
    return list(optax.incremental_update(weights, average, 1 / (1 + AVERAGED_SHARE * step)))
