"""A number from a network that gives its mean alone."""

import math
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from howsure.arrays import Array, Tensor, like
from howsure.errors import HowsureError
from howsure.families.family import Outputs
from howsure.families.gaussian import NormalComponents
from howsure.families.normal import normal_log_density
from howsure.families.numbers import Parameters
from howsure.families.parameters import IDENTITY, Parameter, Role


@dataclass(frozen=True)
class PointEstimate(NormalComponents):
    """y ~ Normal(output, sd), with one sd for all rows: the model behind the squared error.

    Until `sd` is known, a prediction has means and `model`, and its `noise` is NaN. `nll` then
    takes an sd of 1, and so is half the squared error, plus a constant.

    >>> PointEstimate(sd=2).nll(np.zeros((1, 1)), [2.0]).round(4)  # one sd out
    array([2.1121])
    """

    sd: float | None = None

    name = "point_estimate"
    is_regression = False
    parameters = (Parameter("mean", IDENTITY, Role.LOCATION),)

    def __post_init__(self) -> None:
        if self.sd is not None and not 0 < self.sd < math.inf:
            raise HowsureError(f"sd must be a positive number, not {self.sd!r}.")

    @property
    def knows_noise(self) -> bool:
        return self.sd is not None

    @property
    def _sd_or_one(self) -> float:
        return self.sd or 1.0

    def widened(self, factor: float) -> Self:
        return replace(self, sd=factor * self._sd_or_one)

    def log_density(self, y: Tensor, outputs: Outputs) -> Tensor:
        (mean,) = outputs
        return normal_log_density(y, mean, like(mean, math.log(self._sd_or_one)))

    def information(self, packed: Array) -> Array:
        return np.full((len(packed), 1, 1), self._sd_or_one**-2.0)

    def as_components(self, outputs: Outputs) -> tuple[Array, Parameters]:
        weights, (mean,) = super().as_components(outputs)
        return weights, (mean, np.broadcast_to(float(self.sd or np.nan), mean.shape))

    def start(self, y: Array) -> Array:
        return np.array([y.mean()])
