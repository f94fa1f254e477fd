"""Families for one number: Gaussian, heavy-tailed, and counts."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import special

from howsure.arrays import Array, Tensor, log_gamma, namespace, sigmoid, softplus
from howsure.families.family import NumberFamily, Regression, like

LOG_ROOT_TWO_PI = 0.5 * math.log(2 * math.pi)


class NormalComponents(NumberFamily):
    """The parameters are a mean and an sd."""

    def cdf(self, y: Array, *parameters: Array) -> Array:
        mean, sd = parameters
        return np.asarray(special.ndtr((y - mean) / sd))

    def density(self, y: Array, *parameters: Array) -> Array:
        mean, sd = parameters
        return np.asarray(np.exp(-0.5 * np.square((y - mean) / sd) - LOG_ROOT_TWO_PI) / sd)

    def mean_variance(self, *parameters: Array) -> tuple[Array, Array]:
        return parameters[0], np.square(parameters[1])

    def random(self, rng: np.random.Generator, *parameters: Array) -> Array:
        return np.asarray(rng.normal(parameters[0], parameters[1]))


def normal_nll(y: Tensor, mean: Tensor, log_sd: Tensor) -> Tensor:
    distance = (y - mean) * namespace(log_sd).exp(-log_sd)
    return 0.5 * distance * distance + (log_sd + LOG_ROOT_TWO_PI)


def _single(*parameters: Array) -> tuple[Array, tuple[Array, ...]]:
    weights = np.broadcast_to(1.0, (*parameters[0].shape, 1))
    return weights, tuple(parameter[..., None, None] for parameter in parameters)


def _scale_prior(log_scale: float) -> tuple[float, float]:
    """Half-normal(0, 2.5), for an outcome with sd 1. A soft floor keeps an exact fit finite."""
    wide, floor = np.exp(2 * log_scale) / 2.5**2, 1e-8 * np.exp(-2 * log_scale)
    return 0.5 * wide + floor - log_scale, wide - 2 * floor - 1


@dataclass(frozen=True)
class Gaussian(NormalComponents, Regression):
    """The outputs are the mean and the log sd."""

    name, has_units, size = "gaussian", True, 2

    def loss(self, location: Tensor, shared: Tensor, y: Tensor) -> Tensor:
        return normal_nll(y, location[..., 0], shared[..., 0])

    def slopes(self, location: Array, shared: Array, y: Array) -> list[Array]:
        error = location[:, 0] - y
        slope = error * np.exp(-2 * shared[0])
        return [slope, 1 - slope * error]

    def start(self, y: Array) -> Array:
        return np.zeros(2)

    def prior(self, shared: Array) -> tuple[float, Array]:
        energy, slope = _scale_prior(shared[0])
        return energy, np.array([slope])

    def named(self, shared: Array) -> dict[str, Array]:
        return {"sigma": np.exp(shared[..., 0])}

    def parameters(self, outputs: Array) -> tuple[Array, tuple[Array, ...]]:
        return _single(outputs[..., 0], np.exp(outputs[..., 1]))

    def _respread(self, shared: Tensor, slope: Tensor, log_spread: Tensor) -> Tensor:
        return shared + log_spread


@dataclass(frozen=True)
class Student(NumberFamily, Regression):
    """The outputs are the mean, the log scale, and log(degrees of freedom - 2).

    With more than two degrees of freedom, the variance is finite.
    """

    name, has_units, size = "student", True, 3

    def loss(self, location: Tensor, shared: Tensor, y: Tensor) -> Tensor:
        xp = namespace(location)
        log_scale, freedom = shared[..., 0], 2 + xp.exp(shared[..., 1])
        distance = (y - location[..., 0]) * xp.exp(-log_scale)
        half = freedom / 2
        ratio = _log_gamma_ratio(half, like(half, 0.5))
        constant = log_scale + 0.5 * xp.log(math.pi * freedom) - ratio
        return (half + 0.5) * xp.log1p(distance * distance / freedom) + constant

    def slopes(self, location: Array, shared: Array, y: Array) -> list[Array]:
        extra = np.exp(shared[1])
        freedom, error = 2 + extra, location[:, 0] - y
        width = freedom * np.exp(2 * shared[0])
        slope = (freedom + 1) * error / (width + error * error)
        by_scale = 1 - slope * error
        half = float(freedom) / 2
        constant = float(special.digamma(half) - special.digamma(half + 0.5))
        by_freedom = np.log1p(error * error / width) + by_scale / freedom + constant
        return [slope, by_scale, extra / 2 * by_freedom]

    def start(self, y: Array) -> Array:
        return np.array([np.median(y), -0.2, 2.0])

    def prior(self, shared: Array) -> tuple[float, Array]:
        """The degrees of freedom, less 2, are gamma(2, 0.1)."""
        (energy, slope), rate = _scale_prior(shared[0]), 0.1 * np.exp(shared[1])
        return energy + rate - 2 * shared[1], np.array([slope, rate - 2])

    def named(self, shared: Array) -> dict[str, Array]:
        return {"sigma": np.exp(shared[..., 0]), "freedom": 2 + np.exp(shared[..., 1])}

    def parameters(self, outputs: Array) -> tuple[Array, tuple[Array, ...]]:
        return _single(outputs[..., 0], np.exp(outputs[..., 1]), 2 + np.exp(outputs[..., 2]))

    def cdf(self, y: Array, *parameters: Array) -> Array:
        mean, scale, freedom = parameters
        return np.asarray(special.stdtr(freedom, (y - mean) / scale))

    def density(self, y: Array, *parameters: Array) -> Array:
        mean, scale, freedom = parameters
        shared = np.stack([np.log(scale), np.log(freedom - 2)], axis=-1)
        return np.asarray(np.exp(-self.loss(mean[..., None], shared, y)))

    def mean_variance(self, *parameters: Array) -> tuple[Array, Array]:
        mean, scale, freedom = parameters
        return mean, scale * scale * freedom / (freedom - 2)

    def random(self, rng: np.random.Generator, *parameters: Array) -> Array:
        mean, scale, freedom = parameters
        return np.asarray(mean + scale * rng.standard_t(freedom))

    def _respread(self, shared: Tensor, slope: Tensor, log_spread: Tensor) -> Tensor:
        return shared + log_spread * like(shared, [1, 0])


@dataclass(frozen=True)
class NegativeBinomial(NumberFamily, Regression):
    """Counts. The outputs are the logs of the mean and of the shape.

    The variance is mean + mean**2 / shape, so a large shape gives the Poisson distribution.
    """

    name, ratio, counts, size = "negative_binomial", "rate_ratio", True, 2

    def loss(self, location: Tensor, shared: Tensor, y: Tensor) -> Tensor:
        log_shape = shared[..., 0]
        shape, odds = namespace(shared).exp(log_shape), location[..., 0] - log_shape

        def ways(count: Tensor) -> Tensor:
            xp = namespace(count)
            larger, smaller = xp.maximum(count + 1, shape), xp.minimum(count + 1, shape)
            return _log_gamma_ratio(larger, smaller - 1) - log_gamma(smaller)

        return shape * softplus(odds) + y * softplus(-odds) - _by_count(ways, y, shape)

    def slopes(self, location: Array, shared: Array, y: Array) -> list[Array]:
        shape, odds = np.exp(shared[0]), location[:, 0] - shared[0]
        slope = shape * sigmoid(odds) - y * sigmoid(-odds)

        def ways(count: Array) -> Array:
            rise = special.digamma(count + np.float64(shape)) - special.digamma(np.float64(shape))
            return np.asarray(rise, dtype=y.dtype)

        return [slope, shape * (softplus(odds) - _by_count(ways, y, shape)) - slope]

    def start(self, y: Array) -> Array:
        return np.array([np.log(y.mean()), 0.0])

    def prior(self, shared: Array) -> tuple[float, Array]:
        """The log shape is normal(1, 2)."""
        return float((shared[0] - 1) ** 2 / 8), (shared - 1) / 4

    def named(self, shared: Array) -> dict[str, Array]:
        return {"shape": np.exp(shared[..., 0])}

    def parameters(self, outputs: Array) -> tuple[Array, tuple[Array, ...]]:
        # Far extrapolation must not overflow; no count comes near exp(34).
        return _single(np.exp(np.minimum(outputs[..., 0], 34)), np.exp(outputs[..., 1]))

    def cdf(self, y: Array, *parameters: Array) -> Array:
        mean, shape = parameters
        count = np.clip(np.floor(y), 0, 1e18)
        return np.asarray(special.betainc(shape, count + 1, shape / (shape + mean)) * (y >= 0))

    def density(self, y: Array, *parameters: Array) -> Array:
        mean, shape = parameters
        return np.asarray(np.exp(-self.loss(np.log(mean)[..., None], np.log(shape)[..., None], y)))

    def mean_variance(self, *parameters: Array) -> tuple[Array, Array]:
        mean, shape = parameters
        return mean, mean + mean * mean / shape

    def random(self, rng: np.random.Generator, *parameters: Array) -> Array:
        mean, shape = parameters
        return np.asarray(rng.poisson(rng.gamma(shape, mean / shape)), dtype=float)

    def _respread(self, shared: Tensor, slope: Tensor, log_spread: Tensor) -> Tensor:
        return shared - 2 * log_spread


def _log_gamma_ratio(x: Tensor, more: Tensor) -> Tensor:
    """log(gamma(x + more) / gamma(x)), whose two parts nearly cancel when x is large."""
    if (xp := namespace(x)) is np:
        wide = np.asarray(x, dtype=float)
        return (log_gamma(wide + more) - log_gamma(wide)).astype(x.dtype)
    # Without float64: Stirling's series, from four steps up.
    steps, low = sum(xp.log1p(more / (x + step)) for step in range(4)), x + 4
    ends = [(1 / 12 - (1 / 360 - 1 / 1260 / z**2) / z**2) / z for z in (low + more, low)]
    series = (low - 0.5) * xp.log1p(more / low) + more * (xp.log(low + more) - 1)
    return series + ends[0] - ends[1] - steps


def _by_count(function: Callable[[Tensor], Tensor], y: Tensor, shape: Tensor) -> Tensor:
    """`function(y)`. With one shape for all the rows, once for each count is enough."""
    if namespace(y) is np and np.ndim(shape) == 0 and 0 <= y.min() <= y.max() < y.size:
        return function(np.arange(y.max() + 1, dtype=y.dtype))[y.astype(np.intp)]
    return function(y)
