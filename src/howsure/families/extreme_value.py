"""The distribution of the log of a cumulative hazard."""

import math
from dataclasses import dataclass

import numpy as np

from howsure.arrays import Array, Tensor, namespace
from howsure.families.family import Outputs
from howsure.families.numbers import NumberFamily, Parameters
from howsure.families.parameters import IDENTITY, LOG, Parameter, Role

HIGHEST_Z = 50.0
"""exp(-exp(z)) is 0 long before this, and exp(z) would overflow float32 not long after."""


@dataclass(frozen=True)
class ExtremeValue(NumberFamily):
    """P(Y > y) = exp(-exp((y - location) / sigma)): Gumbel's distribution of a minimum.

    It is the latent family of `ProportionalHazards`.
    """

    name = "extreme_value"
    is_regression = False
    parameters = (
        Parameter("location", IDENTITY, Role.LOCATION),
        Parameter("sigma", LOG, Role.SCALE),
    )

    def log_density(self, y: Tensor, outputs: Outputs) -> Tensor:
        location, log_sigma = outputs
        xp = namespace(location)
        z = xp.clip((y - location) * xp.exp(-log_sigma), None, HIGHEST_Z)
        return z - xp.exp(z) - log_sigma

    def start(self, y: Array) -> Array:
        return np.zeros(2)

    def cdf(self, y: Array, parameters: Parameters) -> Array:
        return np.asarray(-np.expm1(-_cumulative_hazard(y, parameters)))

    def log_cdf(self, y: Array, parameters: Parameters) -> Array:
        """log(1 - exp(-H)), in the form that keeps its digits on each side (Mächler 2012)."""
        hazard = _cumulative_hazard(y, parameters)
        with np.errstate(divide="ignore"):
            return np.where(
                hazard < math.log(2), np.log(-np.expm1(-hazard)), np.log1p(-np.exp(-hazard))
            )

    def mean_and_variance(self, parameters: Parameters) -> tuple[Array, Array]:
        location, sigma = parameters
        return location - np.euler_gamma * sigma, np.square(sigma * math.pi) / 6

    def random(self, rng: np.random.Generator, parameters: Parameters) -> Array:
        location, sigma = parameters
        return np.asarray(-rng.gumbel(-location, sigma))


def _cumulative_hazard(y: Array, parameters: Parameters) -> Array:
    location, sigma = parameters
    return np.asarray(np.exp(np.minimum((y - location) / sigma, HIGHEST_Z)))
