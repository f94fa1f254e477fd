"""The family of mean-and-sd networks and mixture density networks."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Self, cast

import numpy as np

from howsure.arrays import Array, Tensor, like, log_softmax, log_sum_exp, namespace
from howsure.errors import HowsureError, counted, require_count
from howsure.families.family import Outputs, Settings
from howsure.families.gaussian import NormalComponents, normal_log_density
from howsure.families.numbers import Parameters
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
    collapse.

    >>> GaussianMixture(1).nll(np.zeros((1, 3)), [0.0]).round(4)  # a standard normal at 0
    array([0.9189])
    """

    components: int
    outputs: int = 1
    floor: float = 0.0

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
        return (
            Parameter("means", IDENTITY, Role.LOCATION, length),
            Parameter("sds", LOG, Role.SCALE, length),
            Parameter("weights", MULTINOMIAL_LOGIT, Role.WEIGHT, self.components),
        )

    @property
    def targets(self) -> int:
        return self.outputs

    @property
    def locations(self) -> int:
        return self.targets

    def log_density(self, y: Tensor, outputs: Outputs) -> Tensor:
        if self.targets == 1:
            y = y[..., None]
        elif tuple(y.shape[-1:]) != (self.targets,):
            raise HowsureError(f"y must have shape (rows, {self.targets}), not {tuple(y.shape)}.")
        means, log_sds, logits = self._by_component(outputs)
        by_target = normal_log_density(y[..., None, :], means, log_sds)
        return log_sum_exp(log_softmax(logits) + namespace(means).sum(by_target, axis=-1))

    def as_components(self, outputs: Outputs) -> tuple[Array, Parameters]:
        means, log_sds, logits = self._by_component(outputs)
        return MULTINOMIAL_LOGIT.to_parameter(logits), (means, np.exp(log_sds))

    def typical_log_sd(self, outputs: Outputs) -> Tensor:
        _, log_sds, logits = self._by_component(outputs)
        xp = namespace(logits)
        return xp.sum(xp.exp(log_softmax(logits)) * xp.mean(log_sds, axis=-1), axis=-1)

    def start(self, y: Array) -> Array:
        """Equal components, at evenly spaced quantiles."""
        means = np.quantile(y, (np.arange(self.components) + 0.5) / self.components, axis=0).ravel()
        return np.concatenate([means, np.full(len(means), START_LOG_SD), np.zeros(self.components)])

    def describe(self) -> str:
        return counted(self.components, "Gaussian component")

    def settings(self) -> Settings:
        return {"components": self.components, "targets": self.targets, "floor": self.floor}

    @classmethod
    def from_settings(cls, settings: Settings) -> Self:
        components, targets = cast(int, settings["components"]), cast(int, settings["targets"])
        return cls(components, targets, cast(float, settings["floor"]))

    def _by_component(self, outputs: Outputs) -> Outputs:
        """The means and the floored log sds, each (..., components, targets); and the logits."""
        means, log_sds, logits = outputs
        xp = namespace(means)
        if self.floor:
            log_sds = 0.5 * xp.logaddexp(2 * log_sds, like(log_sds, 2 * math.log(self.floor)))
        shape = (*means.shape[:-1], self.components, self.targets)
        return xp.reshape(means, shape), xp.reshape(log_sds, shape), logits
