"""A count."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import special

from howsure.arrays import Array, Tensor, log_gamma, log_sigmoid, namespace, sigmoid
from howsure.families.family import Outputs
from howsure.families.gamma_ratio import log_gamma_ratio
from howsure.families.numbers import NumberFamily, Parameters
from howsure.families.observations import COUNTS
from howsure.families.parameters import LOG, LOG_MEAN, Parameter, Role
from howsure.families.priors import LogNormal

SHAPE_PRIOR = LogNormal(mean=1, sd=2)
"""From 0.05, which is wildly overdispersed, to 150, which is all but Poisson."""

LARGEST_COUNT = 1e18
"""Stands for infinity, which the incomplete beta function does not take."""


@dataclass(frozen=True)
class NegativeBinomial(NumberFamily):
    """A Poisson count whose rate is gamma distributed (Hilbe 2011).

    The outputs are the logs of the mean and of the shape. The variance is mean + mean**2 / shape,
    so a large shape gives the Poisson distribution. With p = mean / (mean + shape),

        P(y) = binomial(y + shape - 1, y) * (1 - p)**shape * p**y
    """

    name = "negative_binomial"
    ratio = "rate_ratio"
    support = COUNTS
    parameters = (
        Parameter("mean", LOG_MEAN, Role.LOCATION),
        Parameter("shape", LOG, Role.SHAPE, prior=SHAPE_PRIOR, spread_power=-2),
    )

    def log_density(self, y: Tensor, outputs: Outputs) -> Tensor:
        log_mean, log_shape = outputs
        xp = namespace(log_mean)
        shape, logit_p = xp.exp(log_shape), log_mean - log_shape

        def log_binomial(count: Tensor) -> Tensor:
            """log(gamma(a + b) / (gamma(a) gamma(b)) / (count + shape)), for count + 1 and shape.

            The larger of the two goes into the ratio, where its size does no harm.
            """
            larger, smaller = xp.maximum(count + 1, shape), xp.minimum(count + 1, shape)
            return log_gamma_ratio(larger, smaller) - log_gamma(smaller) - xp.log(count + shape)

        powers = shape * log_sigmoid(-logit_p) + y * log_sigmoid(logit_p)
        return _once_for_each_count(log_binomial, y, shape) + powers

    def density_score(self, y: Array, outputs: Outputs) -> list[Array]:
        log_mean, log_shape = outputs
        shape, logit_p = np.exp(log_shape), log_mean - log_shape

        def digammas(count: Array) -> Array:
            wide = np.float64(shape)
            return np.asarray(special.digamma(count + wide) - special.digamma(wide), shape.dtype)

        by_log_mean = y * sigmoid(-logit_p) - shape * sigmoid(logit_p)
        by_shape = _once_for_each_count(digammas, y, shape) + log_sigmoid(-logit_p)
        return [by_log_mean, shape * by_shape - by_log_mean]

    def start(self, y: Array) -> Array:
        return np.array([np.log(y.mean()), 0.0])

    def cdf(self, y: Array, parameters: Parameters) -> Array:
        mean, shape = parameters
        count = np.minimum(np.floor(y), LARGEST_COUNT)
        return np.asarray(special.betainc(shape, count + 1, shape / (shape + mean)))

    def log_survival(self, y: Array, parameters: Parameters) -> Array:
        mean, shape = parameters
        count = np.minimum(np.floor(y), LARGEST_COUNT)
        return np.asarray(np.log(special.betainc(count + 1, shape, mean / (shape + mean))))

    def mean_and_variance(self, parameters: Parameters) -> tuple[Array, Array]:
        mean, shape = parameters
        return mean, mean + mean * mean / shape

    def random(self, rng: np.random.Generator, parameters: Parameters) -> Array:
        mean, shape = parameters
        return np.asarray(rng.poisson(rng.gamma(shape, mean / shape)), dtype=float)


def _once_for_each_count(function: Callable[[Tensor], Tensor], y: Tensor, shape: Tensor) -> Tensor:
    """`function(y)`. With one shape for all the rows, a table over the counts is quicker."""
    if namespace(y) is np and np.ndim(shape) == 0 and 0 <= y.min() <= y.max() < y.size:
        return function(np.arange(y.max() + 1, dtype=y.dtype))[y.astype(np.intp)]
    return function(y)
