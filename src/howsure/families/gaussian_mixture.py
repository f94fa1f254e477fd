"""The family of mean-and-sd networks and mixture density networks."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Self, cast

import numpy as np

from howsure.arrays import Array, Tensor, choose, like, log_softmax, log_sum_exp, namespace
from howsure.errors import HowsureError, counted, require_count
from howsure.families.family import Outputs, Settings
from howsure.families.gaussian import NormalComponents
from howsure.families.joint_normal import correlation_matrix, joint_log_likelihood
from howsure.families.normal import NormalInterval, normal_log_density
from howsure.families.numbers import Parameters
from howsure.families.observations import Observations
from howsure.families.parameters import IDENTITY, LOG, MULTINOMIAL_LOGIT, Parameter, Role

START_LOG_SD = -0.3
"""A little under the outcome's own sd, as the spread of the means makes up the rest."""


@dataclass(frozen=True)
class GaussianMixture(NormalComponents):
    """A mixture of normals (Bishop 1994), over components k and targets t:

        p(y) = sum over k of weight[k] * product over t of Normal(y[t]; mean[k, t], sd[k, t])

    The outputs are the means, then the logs of the sds, then the logits of the weights. With
    several targets (`outputs` > 1), means and sds run by component, then by target, and y is
    (rows, targets). With a `floor`, each sd is sqrt(exp(output)**2 + floor**2), so that it cannot
    collapse. A target that is NaN is left out of its row's density.

    If `correlated`, each component has a full covariance. The means and sds are still those of
    each target by itself, and one more output for each component and pair of targets comes last;
    see `correlation_matrix`. The work then grows with the cube of the targets.

    >>> GaussianMixture(1).nll(np.zeros((1, 3)), [0.0]).round(4)  # a standard normal at 0
    array([0.9189])
    """

    components: int
    outputs: int = 1
    floor: float = 0.0
    correlated: bool = False

    name = "mixture"
    is_regression = False

    def __post_init__(self) -> None:
        require_count("components", self.components)
        require_count("outputs", self.outputs)
        if not 0 <= self.floor < math.inf:
            raise HowsureError(f"floor must be 0 or more, not {self.floor!r}.")

    @cached_property
    def parameters(self) -> tuple[Parameter, ...]:
        length = self.components * self.targets
        marginal = (
            Parameter("means", IDENTITY, Role.LOCATION, length),
            Parameter("sds", LOG, Role.SCALE, length),
            Parameter("weights", MULTINOMIAL_LOGIT, Role.WEIGHT, self.components),
        )
        if not self.pairs:
            return marginal
        length = self.components * self.pairs
        return (*marginal, Parameter("correlations", IDENTITY, Role.CORRELATION, length))

    @property
    def pairs(self) -> int:
        """Of targets that have a correlation."""
        return math.comb(self.targets, 2) if self.correlated else 0

    @property
    def targets(self) -> int:
        return self.outputs

    @property
    def locations(self) -> int:
        return self.targets

    def log_density(self, y: Tensor, outputs: Outputs) -> Tensor:
        return self.interval_log_likelihood(Observations.exactly(y), outputs)

    def interval_log_likelihood(self, observed: Observations, outputs: Outputs) -> Tensor:
        if self.targets > 1:
            return self._joint_log_likelihood(observed, outputs)
        means, log_sds, logits = self._by_component(outputs)
        ends = observed.map(lambda own: own[..., None])
        logs = _each_normal(ends, means[..., 0], log_sds[..., 0])
        return log_sum_exp(log_softmax(logits) + logs)

    def sample(self, packed: Array, rng: np.random.Generator) -> Array:
        if not self.pairs:
            return super().sample(packed, rng)
        outputs = self.split(packed)
        weights, (means, sds) = self.as_components(outputs)
        component = choose(weights, rng.random(packed.shape[:-1]))[..., None, None]
        mean, sd, by_pair = (
            np.take_along_axis(values, component, axis=-2)[..., 0, :]
            for values in (means, sds, self._by_pair(outputs))
        )
        correlation: Array = np.array(correlation_matrix(by_pair, self.targets))
        factor = np.linalg.cholesky(np.moveaxis(correlation, (0, 1), (-2, -1)))
        return np.asarray(
            mean + sd * np.vecdot(factor, rng.standard_normal(mean.shape)[..., None, :])
        )

    def as_components(self, outputs: Outputs) -> tuple[Array, Parameters]:
        means, log_sds, logits = self._by_component(outputs)
        return MULTINOMIAL_LOGIT.to_parameter(logits), (means, np.exp(log_sds))

    def typical_log_sd(self, outputs: Outputs) -> Tensor:
        _, log_sds, logits = self._by_component(outputs)
        xp = namespace(logits)
        return xp.sum(xp.exp(log_softmax(logits)) * xp.mean(log_sds, axis=-1), axis=-1)

    def start(self, y: Array) -> Array:
        """Equal, uncorrelated components, at evenly spaced quantiles."""
        levels = (np.arange(self.components) + 0.5) / self.components
        means = np.nanquantile(y, levels, axis=0).ravel()
        rest = np.zeros(self.size - 2 * len(means))
        return np.concatenate([means, np.full(len(means), START_LOG_SD), rest])

    def describe(self) -> str:
        components = counted(self.components, "Gaussian component")
        return f"{components}, each with a full covariance" if self.pairs else components

    def settings(self) -> Settings:
        sizes = {"components": self.components, "targets": self.targets}
        return {**sizes, "floor": self.floor, "correlated": self.correlated}

    @classmethod
    def from_settings(cls, settings: Settings) -> Self:
        components, targets = cast(int, settings["components"]), cast(int, settings["targets"])
        floor, correlated = cast(float, settings["floor"]), bool(settings.get("correlated"))
        return cls(components, targets, floor, correlated)

    def _joint_log_likelihood(self, observed: Observations, outputs: Outputs) -> Tensor:
        """For several targets. It is NaN for a row that has none of them."""
        if tuple((shape := observed.lower.shape)[-1:]) != (self.targets,):
            raise HowsureError(f"y must have shape (rows, {self.targets}), not {tuple(shape)}.")
        means, log_sds, logits = self._by_component(outputs)
        xp, ends = namespace(means), observed.map(lambda own: own[..., None, :])
        if self.pairs:
            correlation = correlation_matrix(self._by_pair(outputs), self.targets)
            logs = joint_log_likelihood(ends, means, log_sds, correlation)
        else:
            is_blank = xp.isnan(ends.lower)
            ends = ends.map(lambda own: xp.where(is_blank, 0.0, own))
            logs = xp.sum(xp.where(is_blank, 0.0, _each_normal(ends, means, log_sds)), axis=-1)
        has_none = xp.all(xp.isnan(observed.lower), axis=-1)
        return xp.where(has_none, math.nan, log_sum_exp(log_softmax(logits) + logs))

    def _by_pair(self, outputs: Outputs) -> Tensor:
        """The outputs for the correlations, (..., components, pairs)."""
        *_, values = outputs
        return namespace(values).reshape(values, (*values.shape[:-1], self.components, self.pairs))

    def _by_component(self, outputs: Outputs) -> Outputs:
        """The means and the floored log sds, each (..., components, targets); and the logits."""
        means, log_sds, logits, *_ = outputs
        xp = namespace(means)
        if self.floor:
            log_sds = 0.5 * xp.logaddexp(2 * log_sds, like(log_sds, 2 * math.log(self.floor)))
        shape = (*means.shape[:-1], self.components, self.targets)
        return xp.reshape(means, shape), xp.reshape(log_sds, shape), logits


def _each_normal(observed: Observations, means: Tensor, log_sds: Tensor) -> Tensor:
    """The log likelihood under each normal by itself."""
    if observed.all_exact:
        return normal_log_density(observed.lower, means, log_sds)
    return NormalInterval.of(observed, means, log_sds).log_likelihood
