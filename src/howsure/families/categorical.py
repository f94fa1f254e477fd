"""One of several classes, in no order."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self, cast

import numpy as np

from howsure.arrays import Array, Tensor, log_softmax
from howsure.errors import require_count
from howsure.families.bernoulli import Bernoulli
from howsure.families.classes import ClassFamily, frequencies, pick
from howsure.families.family import Outputs, Settings
from howsure.families.parameters import MULTINOMIAL_LOGIT, Parameter, Role


@dataclass(frozen=True)
class Categorical(ClassFamily):
    """P(y = k) = softmax(outputs)[k]: multinomial logistic regression.

    >>> Categorical(3).nll(np.zeros((1, 3)), [2]).round(4)  # log 3
    array([1.0986])
    """

    classes: int

    name = "categorical"
    ratio = "odds_ratio"

    def __post_init__(self) -> None:
        require_count("classes", self.classes, 2)

    @classmethod
    def for_classes(cls, count: int, ranks: tuple[int, ...]) -> ClassFamily:
        return Bernoulli() if count == 2 else cls(count)

    @cached_property
    def parameters(self) -> tuple[Parameter, ...]:
        return (Parameter("probabilities", MULTINOMIAL_LOGIT, Role.LOCATION, self.classes),)

    def log_density(self, y: Tensor, outputs: Outputs) -> Tensor:
        (logits,) = outputs
        return pick(log_softmax(logits), y)

    def density_score(self, y: Array, outputs: Outputs) -> list[Array]:
        (logits,) = outputs
        by_class = self.probabilities(logits).T
        return [(y == place) - probability for place, probability in enumerate(by_class)]

    def outputs_for(self, probabilities: Array) -> Array:
        return np.asarray(np.log(probabilities))

    def information(self, packed: Array) -> Array:
        """diag(p) - p p'."""
        p = self.probabilities(packed)
        return np.asarray(p[:, :, None] * (np.eye(self.classes) - p[:, None, :]))

    def total_information(self, packed: Array) -> Array:
        p = self.probabilities(packed)
        return np.asarray(np.diag(p.sum(axis=0)) - p.T @ p)

    def start(self, y: Array) -> Array:
        logits = np.log(frequencies(y, self.classes))
        return np.asarray(logits - logits.mean())

    def probabilities(self, packed: Array) -> Array:
        return MULTINOMIAL_LOGIT.to_parameter(packed)

    def settings(self) -> Settings:
        return {"classes": self.classes}

    @classmethod
    def from_settings(cls, settings: Settings) -> Self:
        return cls(cast(int, settings["classes"]))
