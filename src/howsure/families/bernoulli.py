"""Yes or no."""

from dataclasses import dataclass

import numpy as np
from scipy.special import logit

from howsure.arrays import Array, Tensor, log_sigmoid, sigmoid
from howsure.families.classes import ClassFamily, frequencies
from howsure.families.family import Outputs
from howsure.families.parameters import LOGIT, Parameter, Role


@dataclass(frozen=True)
class Bernoulli(ClassFamily):
    """P(y = 1) = sigmoid(output): logistic regression.

    >>> Bernoulli().nll(np.zeros((1, 1)), [1]).round(4)  # log 2
    array([0.6931])
    """

    name = "bernoulli"
    ratio = "odds_ratio"
    classes = 2
    parameters = (Parameter("risk", LOGIT, Role.LOCATION),)

    @classmethod
    def for_classes(cls, count: int, ranks: tuple[int, ...]) -> ClassFamily:
        return cls()

    def log_density(self, y: Tensor, outputs: Outputs) -> Tensor:
        (log_odds,) = outputs
        sign = 2 * y - 1
        return log_sigmoid(sign * log_odds)

    def density_score(self, y: Array, outputs: Outputs) -> list[Array]:
        (log_odds,) = outputs
        return [y - sigmoid(log_odds)]

    def information(self, packed: Array) -> Array:
        return np.asarray(sigmoid(packed) * sigmoid(-packed))[..., None]

    def start(self, y: Array) -> Array:
        return np.asarray(logit(frequencies(y, 2)[1:]))

    def probabilities(self, packed: Array) -> Array:
        return sigmoid(packed * [-1, 1])

    def outputs_for(self, probabilities: Array) -> Array:
        return np.asarray(np.log(probabilities[..., 1:] / probabilities[..., :1]))

    def moments(self, packed: Array) -> tuple[Array, Array]:
        risk = sigmoid(packed)
        variance = 1 - risk
        variance *= risk
        return risk, variance
