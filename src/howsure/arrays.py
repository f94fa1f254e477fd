"""The array types that every layer uses, and the few operations that they share."""

from collections.abc import Iterable
from importlib import import_module
from itertools import accumulate, pairwise
from types import ModuleType
from typing import Any

import numpy as np
from array_api_compat import array_namespace, device, is_jax_array, is_torch_array
from numpy.typing import NDArray

type Array = NDArray[Any]
"""A NumPy array, of any shape and type."""

type Tensor = Any
"""A NumPy, JAX or PyTorch array. The three libraries share no static type."""

TINY = 1e-300
"""Added to a denominator that may be exactly 0, where the numerator is then 0 too."""


def namespace(values: Tensor) -> ModuleType:
    """The array API functions of the library that `values` belongs to."""
    module: ModuleType = np
    if not isinstance(values, np.ndarray | np.generic):
        module = array_namespace(values)
    return module


def like(tensor: Tensor, values: Tensor) -> Tensor:
    """`values` with the library, type and device of `tensor`."""
    xp = namespace(tensor)
    if is_torch_array(values):
        return values.to(tensor)
    if is_torch_array(tensor):
        return xp.asarray(np.array(values), dtype=tensor.dtype, device=device(tensor))
    return xp.asarray(values, dtype=xp.result_type(tensor.dtype, xp.float32))


def as_numpy(values: Tensor) -> Array:
    """From any library and device. It may share their memory. A masked value becomes NaN."""
    if is_torch_array(values):
        return np.asarray(in_full_precision(values.detach().cpu()).numpy())
    if np.ma.is_masked(values):
        return np.asarray(values.astype(float).filled(np.nan))
    return np.asarray(values)


def in_full_precision(values: Tensor) -> Tensor:
    """PyTorch's half-precision floats as float32. NumPy has no bfloat16, and with its eight bits
    the class 257 is 256."""
    is_half = is_torch_array(values) and values.is_floating_point() and values.element_size() < 4
    return values.float() if is_half else values


def log_sum_exp(values: Tensor, axis: int = -1) -> Tensor:
    xp = namespace(values)
    top = xp.max(values, axis=axis, keepdims=True)
    top = xp.where(xp.isfinite(top), top, xp.zeros_like(top))
    return xp.log(xp.sum(xp.exp(values - top), axis=axis)) + xp.squeeze(top, axis=axis)


def log_softmax(logits: Tensor, axis: int = -1) -> Tensor:
    xp = namespace(logits)
    shifted = logits - xp.max(logits, axis=axis, keepdims=True)
    return shifted - xp.log(xp.sum(xp.exp(shifted), axis=axis, keepdims=True))


def log_sigmoid(values: Tensor) -> Tensor:
    """-log(1 + exp(-x)), without overflow."""
    xp = namespace(values)
    if xp is np:
        small = np.exp(-np.abs(values))
        # log1p does not use the vector units. Instead, what rounding added to the sum is taken off.
        total = 1 + small
        return np.minimum(values, 0) - np.log(total) + (total - 1 - small) / total
    # Libraries differ on the gradients of abs and minimum at 0, so neither is used.
    negative = values < 0
    minus_size = xp.where(negative, values, -values)
    return xp.where(negative, values, 0.0) - xp.log1p(xp.exp(minus_size))


def sigmoid(values: Array) -> Array:
    """1 / (1 + exp(-x)). Unlike SciPy's `expit`, these steps use the processor's vector units."""
    result = np.asarray(-values)
    with np.errstate(over="ignore"):
        np.exp(result, out=result)
    result += 1
    np.reciprocal(result, out=result)
    return result


def log_gamma(values: Tensor) -> Tensor:
    if is_torch_array(values):
        return values.lgamma()
    special = import_module("jax.scipy.special" if is_jax_array(values) else "scipy.special")
    return special.gammaln(values)


def choose(probabilities: Array, uniform: Array) -> Array:
    """A random index along the last axis, by inverting the CDF at each of `uniform`."""
    passed = np.cumsum(probabilities, axis=-1)[..., :-1] < uniform[..., None]
    return np.asarray(passed.sum(axis=-1))


def stack_last(parts: list[Array]) -> Array:
    """`parts`, broadcast and stacked along a new last axis, which is the slowest in memory.

    NumPy is slow along a short axis that is the fastest in memory, so outputs are laid out thus.
    """
    return np.moveaxis(np.array(np.broadcast_arrays(*parts), parts[0].dtype), 0, -1)


def last_axis_slowest(values: Array) -> Array:
    """A copy that is laid out as `stack_last` does."""
    return np.moveaxis(np.array(np.moveaxis(values, -1, 0), order="C"), 0, -1)


def slices(count: int, size: int) -> list[slice]:
    """Consecutive slices of at most `size` items, which together cover `count`."""
    return [slice(start, min(start + size, count)) for start in range(0, count, size)]


def spans_of(sizes: Iterable[int]) -> list[slice]:
    """Consecutive slices of these sizes."""
    return [slice(start, stop) for start, stop in pairwise(accumulate(sizes, initial=0))]


def distinct_rows(table: Array) -> tuple[Array, Array]:
    """Where each distinct row first occurs, and which of these each row is."""
    row_bytes = table.shape[1] * table.itemsize
    rows = np.ascontiguousarray(table).view(f"V{row_bytes}")[:, 0]
    _, first, which = np.unique(rows, return_index=True, return_inverse=True)
    return first, which


def effective_weights(weights: Array) -> Array:
    """Relative weights, scaled to add up to the effective sample size of Kish (1965).

    That size is (sum of w)**2 / (sum of w**2).
    """
    weights = weights / weights.max()
    return np.asarray(weights * weights.sum() / (weights @ weights))


def quadrature(samples: Array, edges: Array) -> tuple[Array, Array]:
    """A few nodes (rows, nodes) and their weights (nodes,), to stand for (rows, samples).

    The sorted samples are cut at the probabilities in `edges`, and each stratum is replaced by
    its mean. That loses the variance within strata, so the nodes are then stretched to restore it.
    """
    count = samples.shape[1]
    starts = np.append(0, np.round(edges * count).astype(int))
    sizes = np.diff(starts, append=count)
    weights = sizes / count
    mean = samples.mean(axis=1, keepdims=True)
    deviations = np.add.reduceat(np.sort(samples, axis=1), starts, axis=1) / sizes - mean
    stretch = np.sqrt(samples.var(axis=1) / (np.square(deviations) @ weights + TINY))
    return mean + deviations * stretch[:, None], weights
