"""A number with outliers."""

import math
from dataclasses import dataclass

import numpy as np
from scipy import special

from howsure.arrays import Array, Tensor, like, namespace
from howsure.families.family import DIFFERENCE_STEP, Outputs
from howsure.families.gamma_ratio import log_gamma_ratio
from howsure.families.normal import OPEN_END, NormalInterval
from howsure.families.numbers import NumberFamily, Parameters
from howsure.families.observations import Observations
from howsure.families.parameters import IDENTITY, LOG, Link, Parameter, Role
from howsure.families.priors import NOISE_PRIOR, Gamma

FREEDOM_PRIOR = Gamma(shape=2, rate=0.1)
"""For the degrees of freedom past 2. It spans heavy and near-normal tails (Juárez and Steel
2010)."""

START_LOG_SIGMA, START_LOG_EXCESS = -0.2, 2.0
"""About nine degrees of freedom, and the scale that then gives an sd near 1."""


def _log_excess(freedom: Array) -> Array:
    return np.asarray(np.log(freedom - 2))


def _freedom(log_excess: Tensor) -> Tensor:
    return 2 + namespace(log_excess).exp(log_excess)


def normal_score(t: Array, freedom: Array) -> Array:
    """The z with the same tail as t, by the series of Hill (1970, algorithm 395).

    A tail over 0.001 is within 5% at 2 degrees of freedom, and within 0.01% from 5.
    """
    a = freedom - 0.5
    b, y = 48 * a * a, a * np.log1p(t * t / freedom)
    correction = (((-0.4 * y - 3.3) * y - 24) * y - 85.5) / (0.8 * y * y + 100 + b) + y + 3
    return np.asarray(np.copysign((correction / b + 1) * np.sqrt(y), t))


@dataclass(frozen=True)
class Student(NumberFamily):
    """(y - mean) / sigma has Student's t distribution (Lange, Little and Taylor 1989).

    The outputs are the mean, log(sigma), and log(degrees of freedom - 2). With more than two
    degrees of freedom, the variance is finite.
    """

    name = "student"
    is_symmetric = True
    has_tail_moments = True
    parameters = (
        Parameter("mean", IDENTITY, Role.LOCATION),
        Parameter("sigma", LOG, Role.SCALE, prior=NOISE_PRIOR),
        Parameter("freedom", Link(_log_excess, _freedom), Role.SHAPE, prior=FREEDOM_PRIOR),
    )

    def log_density(self, y: Tensor, outputs: Outputs) -> Tensor:
        mean, log_sigma, log_excess = outputs
        xp, freedom = namespace(mean), _freedom(log_excess)
        z = (y - mean) * xp.exp(-log_sigma)
        gamma_ratio = log_gamma_ratio(freedom / 2, like(freedom, 0.5))
        constant = gamma_ratio - log_sigma - 0.5 * xp.log(math.pi * freedom)
        return constant - (freedom + 1) / 2 * xp.log1p(z * z / freedom)

    def density_score(self, y: Array, outputs: Outputs) -> list[Array]:
        mean, log_sigma, log_excess = outputs
        freedom, residual = _freedom(log_excess), y - mean
        width = freedom * np.exp(2 * log_sigma)
        by_mean = (freedom + 1) * residual / (width + residual * residual)
        by_log_sigma = by_mean * residual - 1
        half = float(freedom) / 2
        digammas = float(special.digamma(half + 0.5) - special.digamma(half))
        by_freedom = (digammas + by_log_sigma / freedom - np.log1p(residual * residual / width)) / 2
        return [by_mean, by_log_sigma, by_freedom * np.exp(log_excess)]

    def interval_score(self, observed: Observations, outputs: Outputs) -> list[Array]:
        """From the normal scores of an interval's ends, as the exact CDF is slow.

        It only steers the sampler, whose Metropolis test takes the exact likelihood.
        """
        mean, log_sigma, log_excess = (np.asarray(own, float) for own in outputs)
        ends = np.array([observed.lower, observed.upper], float)
        t = np.clip((ends - mean) * np.exp(-log_sigma), -OPEN_END, OPEN_END)

        def log_probability(log_excess: Array) -> Array:
            scores = Observations(*normal_score(t, _freedom(log_excess)))
            return np.asarray(NormalInterval.of(scores, np.zeros(1), np.zeros(1)).log_likelihood)

        here = log_probability(log_excess)
        at_lower, at_upper = np.exp(self.log_density(t, (np.zeros(1), 0.0, log_excess)) - here)
        by_excess = (log_probability(log_excess + DIFFERENCE_STEP) - here) / DIFFERENCE_STEP
        by_mean = (at_lower - at_upper) * np.exp(-log_sigma)
        return [by_mean, t[0] * at_lower - t[1] * at_upper, by_excess]

    def start(self, y: Array) -> Array:
        return np.array([np.median(y), START_LOG_SIGMA, START_LOG_EXCESS])

    def cdf(self, y: Array, parameters: Parameters) -> Array:
        mean, sigma, freedom = parameters
        return np.asarray(special.stdtr(freedom, (y - mean) / sigma))

    def log_survival(self, y: Array, parameters: Parameters) -> Array:
        mean, sigma, freedom = parameters
        return np.asarray(np.log(special.stdtr(freedom, (mean - y) / sigma)))

    def mean_and_variance(self, parameters: Parameters) -> tuple[Array, Array]:
        mean, sigma, freedom = parameters
        return mean, sigma * sigma * freedom / (freedom - 2)

    def tail_moments(
        self, edge: float, parameters: Parameters, is_upper: bool
    ) -> tuple[Array, Array, Array]:
        """By parts, as t f(t) is the derivative of -(freedom + t**2) f(t) / (freedom - 1)."""
        mean, sigma, freedom = parameters
        sign = 1 if is_upper else -1
        distance = sign * (edge - mean) / sigma
        probability = special.ndtr(normal_score(-distance, freedom))
        boundary = (freedom + distance**2) * sigma * self.density(np.asarray(edge), parameters)
        second = (freedom * probability + distance * boundary) / (freedom - 2)
        return probability, sign * sigma * boundary / (freedom - 1), sigma * sigma * second

    def random(self, rng: np.random.Generator, parameters: Parameters) -> Array:
        mean, sigma, freedom = parameters
        return np.asarray(mean + sigma * rng.standard_t(freedom))
