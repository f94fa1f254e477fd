"""A NumPy function of a family's outputs, as one that JAX can compile and differentiate.

JAX lacks the gradients of most CDFs, such as those that rest on the incomplete beta function. So
it calls back to NumPy for the value and for central differences, in float64. Importing this imports
JAX.
"""

from collections.abc import Callable

import jax
import jax.numpy as jnp
import numpy as np

from howsure.arrays import Array, Tensor
from howsure.families.family import DIFFERENCE_STEP, Family, Outputs
from howsure.families.observations import Observations


def log_likelihood_by_callback(family: Family, observed: Observations, outputs: Outputs) -> Tensor:
    """For one target."""
    columns = [
        values[..., None] if parameter.length is None else values
        for parameter, values in zip(family.parameters, outputs, strict=True)
    ]
    rows = jnp.broadcast_shapes(observed.lower.shape, *(own.shape[:-1] for own in columns))
    packed = jnp.concat([jnp.broadcast_to(own, (*rows, own.shape[-1])) for own in columns], axis=-1)

    fixed = jax.lax.stop_gradient(packed)
    shapes = [packed[..., 0], packed]  # of the value and the gradient
    value, gradient = jax.pure_callback(
        _value_and_gradient(family), shapes, observed.lower, observed.upper, fixed
    )
    # The second term is 0, and gives the first its gradient.
    return value + jnp.sum(gradient * (packed - fixed), axis=-1)


def _value_and_gradient(family: Family) -> Callable[[Tensor, Tensor, Tensor], list[Array]]:
    steps = DIFFERENCE_STEP * np.eye(family.size)
    moves = np.vstack([np.zeros(family.size), steps, -steps])

    @np.errstate(all="ignore")
    def in_numpy(lower: Tensor, upper: Tensor, packed: Tensor) -> list[Array]:
        lower, upper, packed = np.asarray(lower), np.asarray(upper), np.asarray(packed)
        observed = Observations(lower, upper).map(lambda ends: ends[..., None].astype(float))
        logs = family.log_likelihood(observed, family.split(packed[..., None, :] + moves))
        value, above, below = np.split(logs, [1, 1 + family.size], axis=-1)
        gradient = (above - below) / (2 * DIFFERENCE_STEP)
        gradient[~np.isfinite(gradient)] = 0
        return [value[..., 0].astype(packed.dtype), gradient.astype(packed.dtype)]

    return in_numpy
