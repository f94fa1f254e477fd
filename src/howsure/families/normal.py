"""The normal distribution at a point and over an interval, in NumPy and in JAX."""

import math
from importlib import import_module
from typing import NamedTuple, Self

import numpy as np
from scipy import special

from howsure.arrays import Tensor, namespace
from howsure.families.intervals import log_difference, log_width
from howsure.families.observations import Observations

LOG_ROOT_TWO_PI = 0.5 * math.log(2 * math.pi)

OPEN_END = 1e9
"""In sds. It stands for infinity, whose gradients are NaN."""

FRACTION_FROM = 8.0
"""From so many sds out, three terms of the continued fraction are good to float32's precision."""

POINT_WIDTH, POINT_LOG_PROBABILITY = 1e-3, -50
"""An interval so narrow in sds, or ten sds out, has the moments of its nearest point to within
1%. Their formulas cancel there."""


def normal_log_density(y: Tensor, mean: Tensor, log_sd: Tensor) -> Tensor:
    z = (y - mean) * namespace(log_sd).exp(-log_sd)
    return -0.5 * z * z - (log_sd + LOG_ROOT_TWO_PI)


class NormalInterval(NamedTuple):
    """Observations under a normal distribution, with their ends in sds from its mean."""

    lower: Tensor
    upper: Tensor
    log_likelihood: Tensor  # for an exact outcome, the log density

    @classmethod
    def of(cls, observed: Observations, mean: Tensor, log_sd: Tensor) -> Self:
        xp = namespace(mean)
        inverse_sd = xp.exp(-log_sd)

        def standardised(end: Tensor, open_end: float) -> Tensor:
            is_open = xp.isinf(end)
            return xp.where(is_open, open_end, (xp.where(is_open, 0.0, end) - mean) * inverse_sd)

        lower = standardised(observed.lower, -OPEN_END)
        upper = standardised(observed.upper, OPEN_END)
        is_upper = lower > -upper  # by symmetry, S(z) = F(-z)
        larger = log_normal_cdf(xp.where(is_upper, -lower, upper))
        smaller = log_normal_cdf(xp.where(is_upper, -upper, lower))
        narrow = normal_log_density(observed.points, mean, log_sd) + log_width(observed)
        return cls(lower, upper, log_difference(larger, smaller, narrow))

    def moments(self) -> tuple[Tensor, Tensor]:
        """E z and E z**2, for a standard normal z that lies between the ends a and b:

        E z = (phi(a) - phi(b)) / P,    E z**2 = 1 + (a phi(a) - b phi(b)) / P
        """
        (a, b, log_probability), xp = self, namespace(self.lower)
        is_point = (b - a < POINT_WIDTH) | (log_probability < POINT_LOG_PROBABILITY)
        log_divisor = xp.where(is_point, 0.0, log_probability) + LOG_ROOT_TWO_PI
        at_a, at_b = xp.exp(-0.5 * a * a - log_divisor), xp.exp(-0.5 * b * b - log_divisor)
        nearest = xp.minimum(xp.maximum(a, 0.0), b)
        return (
            xp.where(is_point, nearest, at_a - at_b),
            xp.where(is_point, nearest * nearest, 1 + a * at_a - b * at_b),
        )


def log_normal_cdf(z: Tensor) -> Tensor:
    """JAX's own has a gradient that overflows in float32, far out in the tail.

    There this takes Laplace's continued fraction (Abramowitz and Stegun 1964, 26.2.14):

        F(-t) = phi(t) / (t + 1 / (t + 2 / (t + 3 / t)))
    """
    xp = namespace(z)
    if xp is np:
        return special.log_ndtr(z)
    is_far = z < -FRACTION_FROM
    t, near = xp.where(is_far, -z, FRACTION_FROM), xp.where(is_far, 0.0, z)
    by_fraction = -0.5 * t * t - LOG_ROOT_TWO_PI - xp.log(t + 1 / (t + 2 / (t + 3 / t)))
    erfc = import_module("jax.scipy.special").erfc
    return xp.where(is_far, by_fraction, xp.log(0.5 * erfc(-near / math.sqrt(2))))
