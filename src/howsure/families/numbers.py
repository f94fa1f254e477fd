"""What the families for numbers have in common."""

from abc import abstractmethod
from functools import partial
from typing import TypeAlias

import numpy as np

from howsure.arrays import Array, choose, log_sum_exp
from howsure.families.family import Family, Outputs
from howsure.families.observations import REALS, Observations

Parameters: TypeAlias = tuple[Array, ...]
"""A distribution's parameters in their own terms, such as a mean and an sd: not their links."""


class NumberFamily(Family):
    """A weighted sum of *components*, each a distribution for every target.

    Most families have one component and one target. `cdf`, `density`, `mean_and_variance` and
    `random` are those of a single component, and work elementwise.
    """

    support = REALS

    is_symmetric = False
    """Whether a component peaks at its mean, which makes a mixture's peaks quicker to find."""

    @abstractmethod
    def cdf(self, y: Array, parameters: Parameters) -> Array:
        """P(Y <= y), for y that is not below the support."""

    @abstractmethod
    def mean_and_variance(self, parameters: Parameters) -> tuple[Array, Array]: ...

    @abstractmethod
    def random(self, rng: np.random.Generator, parameters: Parameters) -> Array: ...

    def log_cdf(self, y: Array, parameters: Parameters) -> Array:
        """A family with thin tails should refine this, as they underflow."""
        return np.asarray(np.log(self.cdf(y, parameters)))

    def density(self, y: Array, parameters: Parameters) -> Array:
        """For counts, the probability."""
        pairs = zip(self.parameters, parameters, strict=True)
        outputs = tuple(parameter.link.to_output(values) for parameter, values in pairs)
        return np.asarray(np.exp(self.log_density(y, outputs)))

    def exact_crps(self, y: Array, weights: Array, parameters: Parameters) -> Array | None:
        """The CRPS of a mixture shaped (rows, components), where a closed form is quickest."""
        return None

    @property
    def has_tail_moments(self) -> bool:
        """Whether `tail_moments` works. If not, a bounded outcome's moments are integrated."""
        return self.support.whole

    def tail_moments(
        self, edge: float, parameters: Parameters, is_upper: bool
    ) -> tuple[Array, Array, Array]:
        """E[(Y - mean)**k, where Y is beyond `edge`], for k = 0, 1 and 2. Here, by a sum."""
        mean, variance = self.mean_and_variance(parameters)
        probability, first, second = np.zeros((3, *mean.shape))
        for count in np.arange(self.support.lowest, np.floor(edge) + 1):
            mass = self.density(np.asarray(count), parameters)
            probability += mass
            first += mass * (count - mean)
            second += mass * (count - mean) ** 2
        return (
            (1 - probability, -first, variance - second)
            if is_upper
            else (probability, first, second)
        )

    @property
    def targets(self) -> int:
        return 1

    def as_components(self, outputs: Outputs) -> tuple[Array, Parameters]:
        """The weights (..., components), and the parameters (..., components, targets)."""
        pairs = zip(self.parameters, outputs, strict=True)
        parameters = [parameter.link.to_parameter(values) for parameter, values in pairs]
        weights = np.broadcast_to(1.0, (*np.shape(outputs[0]), 1))
        return weights, tuple(values[..., None, None] for values in parameters)

    def moments(self, packed: Array) -> tuple[Array, Array]:
        weights, parameters = self.as_components(self.split(packed))
        return self.mixed_moments(weights, *self.mean_and_variance(parameters))

    @staticmethod
    def mixed_moments(weights: Array, means: Array, variances: Array) -> tuple[Array, Array]:
        """From those of the components, by the laws of total expectation and variance."""
        if weights.shape[-1] == 1:
            return means[..., 0, :], variances[..., 0, :]
        mean = np.einsum("...k,...kt->...t", weights, means)
        squares = variances + np.square(means - mean[..., None, :])
        return mean, np.einsum("...k,...kt->...t", weights, squares)

    def sample(self, packed: Array, rng: np.random.Generator) -> Array:
        weights, parameters = self.as_components(self.split(packed))
        component = choose(weights, rng.random(packed.shape[:-1]))[..., None, None]
        chosen = (np.take_along_axis(values, component, axis=-2) for values in parameters)
        return self.random(rng, tuple(values[..., 0, :] for values in chosen))

    def log_likelihood(self, observed: Observations, outputs: Outputs) -> Array:
        """The log density of an exact outcome, and the log probability of an interval.

        With several targets, `observed` is (..., targets), and each target may be of either kind.
        """
        if observed.all_exact:
            return np.asarray(self.log_density(observed.lower, outputs))
        if self.targets == 1:
            observed = observed.map(lambda ends: ends[..., None])
        lower, upper = observed.lower[..., None, :], observed.upper[..., None, :]
        weights, parameters = self.as_components(outputs)
        with np.errstate(all="ignore"):  # each row uses only one of the two results
            at_point = np.log(self.density(lower, parameters))
            # log(F(upper) - F(lower)), arranged so that neither tail loses its digits.
            log_cdf = partial(self.log_cdf, parameters=parameters)
            top = self.support.only_within(log_cdf, upper, -np.inf)
            bottom = self.support.only_within(log_cdf, self.support.before(lower), -np.inf)
            within = top + np.log(-np.expm1(bottom - top))
            by_component = np.where(lower == upper, at_point, within).sum(axis=-1)
            return np.asarray(log_sum_exp(np.log(weights) + by_component))
