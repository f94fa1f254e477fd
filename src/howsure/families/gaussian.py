"""A number with normal errors."""

from dataclasses import dataclass

import numpy as np
from scipy import special

from howsure.arrays import Array, Tensor
from howsure.families.family import Outputs
from howsure.families.normal import LOG_ROOT_TWO_PI, NormalInterval, normal_log_density
from howsure.families.numbers import NumberFamily, Parameters
from howsure.families.observations import Observations
from howsure.families.parameters import IDENTITY, LOG, Parameter, Role
from howsure.families.priors import NOISE_PRIOR

MOST_EXACT_COMPONENTS = 64
"""The exact CRPS costs the square of the components. Past this, integrating is quicker."""

EMPTY_TAIL_SDS = 6.5
"""A bound so far off moves a mean by under 1e-11 sds."""


class NormalComponents(NumberFamily):
    """A family whose components are normal, each with a mean and an sd."""

    is_symmetric = True
    has_tail_moments = True

    def cdf(self, y: Array, parameters: Parameters) -> Array:
        mean, sd = parameters
        return np.asarray(special.ndtr((y - mean) / sd))

    def log_cdf(self, y: Array, parameters: Parameters) -> Array:
        mean, sd = parameters
        return np.asarray(special.log_ndtr((y - mean) / sd))

    def log_survival(self, y: Array, parameters: Parameters) -> Array:
        mean, sd = parameters
        return np.asarray(special.log_ndtr((mean - y) / sd))

    def density(self, y: Array, parameters: Parameters) -> Array:
        mean, sd = parameters
        return np.asarray(np.exp(-0.5 * np.square((y - mean) / sd) - LOG_ROOT_TWO_PI) / sd)

    def mean_and_variance(self, parameters: Parameters) -> tuple[Array, Array]:
        mean, sd = parameters
        return mean, np.square(sd)

    def tail_moments(
        self, edge: float, parameters: Parameters, is_upper: bool
    ) -> tuple[Array, Array, Array]:
        mean, sd = parameters
        sign = 1 if is_upper else -1
        distance = sign * (edge - mean) / sd
        if distance.min() > EMPTY_TAIL_SDS:
            return np.zeros(()), np.zeros(()), np.zeros(())
        probability = special.ndtr(-distance)
        density = np.exp(-0.5 * distance * distance - LOG_ROOT_TWO_PI)
        return probability, sign * sd * density, sd * sd * (probability + distance * density)

    def random(self, rng: np.random.Generator, parameters: Parameters) -> Array:
        mean, sd = parameters
        return np.asarray(rng.normal(mean, sd))

    def exact_crps(self, y: Array, weights: Array, parameters: Parameters) -> Array | None:
        """E|X - y| - E|X - X'| / 2, for independent X and X' (Grimit et al. 2006)."""
        if weights.shape[1] > MOST_EXACT_COMPONENTS:
            return None
        means, sds = parameters
        crps = np.vecdot(weights, _mean_absolute(means - y[:, None], sds))
        for first in range(means.shape[1]):  # each pair once, which gives the half
            differences = means[:, first:] - means[:, first, None]
            distances = _mean_absolute(differences, np.hypot(sds[:, first:], sds[:, first, None]))
            distances[:, 0] /= 2  # a component with itself
            crps -= weights[:, first] * np.vecdot(weights[:, first:], distances)
        return np.asarray(crps)


@dataclass(frozen=True)
class Gaussian(NormalComponents):
    """y ~ Normal(mean, sigma). The outputs are the mean and log(sigma).

    >>> Gaussian().nll(np.zeros((1, 2)), [0.0]).round(4)  # a standard normal at 0
    array([0.9189])
    """

    name = "gaussian"
    parameters = (
        Parameter("mean", IDENTITY, Role.LOCATION),
        Parameter("sigma", LOG, Role.SCALE, prior=NOISE_PRIOR),
    )

    def log_density(self, y: Tensor, outputs: Outputs) -> Tensor:
        mean, log_sigma = outputs
        return normal_log_density(y, mean, log_sigma)

    def density_score(self, y: Array, outputs: Outputs) -> list[Array]:
        mean, log_sigma = outputs
        residual = y - mean
        by_mean = residual * np.exp(-2 * log_sigma)
        return [by_mean, by_mean * residual - 1]

    def information(self, packed: Array) -> Array:
        """1 / sigma**2 for the mean, and 2 for log(sigma)."""
        matrices = np.zeros((len(packed), 2, 2))
        matrices[:, 0, 0], matrices[:, 1, 1] = np.exp(-2 * packed[:, 1]), 2
        return matrices

    def interval_log_likelihood(self, observed: Observations, outputs: Outputs) -> Tensor:
        return NormalInterval.of(observed, *outputs).log_likelihood

    def interval_score(self, observed: Observations, outputs: Outputs) -> list[Array]:
        """It is the mean of `density_score` over the interval."""
        mean, log_sigma = outputs
        mean_of_z, mean_square = NormalInterval.of(observed, mean, log_sigma).moments()
        return [mean_of_z * np.exp(-log_sigma), mean_square - 1]

    def start(self, y: Array) -> Array:
        return np.zeros(2)


def _mean_absolute(mean: Array, sd: Array) -> Array:
    """E|X| for a normal X."""
    z = mean / (sd * np.sqrt(2))
    return np.asarray(mean * special.erf(z) + sd * np.sqrt(2 / np.pi) * np.exp(-z * z))
