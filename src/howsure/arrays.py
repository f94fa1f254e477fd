"""The array type that every layer uses, and the few sums that they share."""

from importlib import import_module
from typing import Any, TypeAlias

import numpy as np
from array_api_compat import array_namespace, is_jax_array, is_torch_array
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
Tensor: TypeAlias = Any
"""A NumPy, JAX or PyTorch array."""

# glibc gives freed memory back to the system until it has seen one large array freed. Work in
# blocks would then spend a third of its time fetching the same pages again.
np.empty(31 * 2**20, np.uint8)


def namespace(values: Tensor) -> Any:
    """The array API functions of the library that `values` belongs to."""
    return np if isinstance(values, np.ndarray | np.generic) else array_namespace(values)


def log_sum_exp(values: Tensor, axis: int = -1) -> Tensor:
    xp = namespace(values)
    top = xp.max(values, axis=axis, keepdims=True)
    top = xp.where(xp.isfinite(top), top, xp.zeros_like(top))
    return xp.log(xp.sum(xp.exp(values - top), axis=axis)) + xp.squeeze(top, axis=axis)


def log_softmax(logits: Tensor, axis: int = -1) -> Tensor:
    xp = namespace(logits)
    shifted = logits - xp.max(logits, axis=axis, keepdims=True)
    return shifted - xp.log(xp.sum(xp.exp(shifted), axis=axis, keepdims=True))


def choose(probabilities: Array, uniform: Array) -> Array:
    """The index along the last axis at which each of `uniform` falls."""
    passed = np.cumsum(probabilities, axis=-1)[..., :-1] < uniform[..., None]
    return np.asarray(passed.sum(axis=-1))


def softplus(values: Tensor) -> Tensor:
    """log(1 + exp(x))."""
    if (xp := namespace(values)) is np:
        return np.log1p(np.exp(-np.abs(values))) + np.maximum(values, 0)
    rising = values > 0  # libraries differ on the slopes of abs and maximum at 0
    return xp.log1p(xp.exp(xp.where(rising, -values, values))) + xp.where(rising, values, 0.0)


def sigmoid(values: Array) -> Array:
    result = np.asarray(-values)
    with np.errstate(over="ignore"):
        np.exp(result, out=result)
    result += 1
    np.reciprocal(result, out=result)
    return result


def log_gamma(values: Tensor) -> Tensor:
    if is_torch_array(values):
        return values.lgamma()
    return import_module(f"{'jax.' * is_jax_array(values)}scipy.special").gammaln(values)


def side_by_side(outputs: Any) -> Array:
    """A copy whose last axis is the slowest in memory. NumPy is slow along a short fast axis."""
    return np.moveaxis(np.array(np.moveaxis(outputs, -1, 0), order="C"), 0, -1)


def distinct_rows(table: Array) -> tuple[Array, Array]:
    """Where each distinct row first occurs, and which of these each row is."""
    whole = np.ascontiguousarray(table).view(f"V{table.shape[1] * table.itemsize}")[:, 0]
    return np.unique(whole, return_index=True, return_inverse=True)[1:]


def effective(weights: Array) -> Array:
    """Relative weights, scaled to add up to Kish's effective sample size."""
    weights = weights / weights.max()
    return np.asarray(weights * weights.sum() / (weights @ weights))


def summed_up(samples: Array, edges: Array) -> tuple[Array, Array]:
    """A few nodes (rows, nodes) and their weights, with the mean, variance and shape of each row.

    Each node stands for the samples between two of the quantiles in `edges`.
    """
    count, mean = samples.shape[1], samples.mean(axis=1, keepdims=True)
    starts = np.append(0, np.round(edges * count).astype(int))
    sizes = np.diff(starts, append=count)
    nodes = np.add.reduceat(np.sort(samples, axis=1), starts, axis=1) / sizes - mean
    stretch = np.sqrt(samples.var(axis=1) / (np.square(nodes) @ sizes / count + 1e-300))
    return mean + nodes * stretch[:, None], sizes / count
