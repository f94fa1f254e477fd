"""AdamW (Loshchilov and Hutter 2019) with clipped gradients, a warm-up and a cosine decay."""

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


def optimiser(run_steps: Tensor) -> optax.GradientTransformation:
    def learning_rate(step: Tensor) -> Tensor:
        return SCHEDULE(WHOLE_RUN * (step + 1) / run_steps)

    return optax.chain(
        optax.clip_by_global_norm(MOST_GRADIENT_NORM),
        optax.stateless(_without_nan),
        optax.adamw(learning_rate, b2=SECOND_MOMENT_DECAY, weight_decay=WEIGHT_DECAY, mask=_decays),
    )


def first_state(weights: list[Tensor]) -> optax.OptState:
    """It is all zeros. Made by NumPy, they need no compiling."""
    shapes = jax.eval_shape(optimiser(1).init, weights)
    return jax.tree.map(lambda shape: np.zeros(shape.shape, shape.dtype), shapes)


def averaged(average: list[Tensor], weights: list[Tensor], step: Tensor) -> list[Tensor]:
    """Polyak averaging, with a window that grows."""
    return list(optax.incremental_update(weights, average, 1 / (1 + AVERAGED_SHARE * step)))


def _without_nan(gradient: list[Tensor], weights: list[Tensor] | None) -> list[Tensor]:
    """Clipping turns a gradient that overflowed into NaN. That batch then teaches nothing."""
    return [jnp.where(jnp.isnan(part), 0, part) for part in gradient]


def _decays(weights: list[Tensor]) -> list[bool]:
    """Matrices and kernels do. Biases and gains do not."""
    return [sum(size > 1 for size in array.shape) > 1 for array in weights]
