"""One of several classes, in order."""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple, Self, cast

import numpy as np
from scipy.special import logit

from howsure.arrays import Array, Tensor, like, log_sigmoid, namespace, sigmoid
from howsure.errors import HowsureError, require_count
from howsure.families.bernoulli import Bernoulli
from howsure.families.classes import ClassFamily, frequencies, pick
from howsure.families.family import Outputs, Settings
from howsure.families.parameters import IDENTITY, LOG, Parameter, Role
from howsure.families.priors import Gamma

GAP_PRIOR = Gamma(shape=1, rate=0.2)
"""Exponential with a mean of 5 in log odds, which allows a class to hold nearly every row."""

FAR = 1e30
"""Stands for the infinite cutpoints at the two ends, whose gradients would be NaN."""

WIDEST_GAP = 50
"""Past this, 1 / expm1(gap) is 0 for all purposes, and would overflow float32."""


class Bounds(NamedTuple):
    """For each class (..., classes): the cutpoints below and above it, and their distance."""

    below: Tensor
    above: Tensor
    gap: Tensor


@dataclass(frozen=True)
class Ordinal(ClassFamily):
    """P(rank <= k) = sigmoid(cutpoint[k] - location): proportional odds (McCullagh 1980).

    The outputs are the location, then the logs of the gaps between cutpoints. The first cutpoint
    is 0. `ranks` gives each class's rank, where the classes are not in order already.

    A class's probability is a difference of two sigmoids. Written as a product, it loses no digits:

        P(y) = sigmoid(above - location) * sigmoid(location - below) * (1 - exp(-gap))

    >>> Ordinal(3).nll(np.zeros((1, 2)), [0]).round(4)  # the first class has half
    array([0.6931])
    """

    classes: int
    ranks: tuple[int, ...] = ()

    name = "ordinal"
    ratio = "odds_ratio"
    needs_order = True
    reports_intercept = False

    def __post_init__(self) -> None:
        require_count("classes", self.classes, 3)
        if self.ranks and sorted(self.ranks) != list(range(self.classes)):
            raise HowsureError(f"ranks must hold each of 0 to {self.classes - 1} once.")

    @classmethod
    def for_classes(cls, count: int, ranks: tuple[int, ...]) -> ClassFamily:
        return Bernoulli() if count == 2 else cls(count, ranks)

    @cached_property
    def parameters(self) -> tuple[Parameter, ...]:
        return (
            Parameter("location", IDENTITY, Role.LOCATION),
            Parameter("gaps", LOG, Role.SHAPE, self.classes - 2, GAP_PRIOR, spread_power=1),
        )

    @cached_property
    def _rank(self) -> Array:
        return np.array(self.ranks or range(self.classes))

    def _bounds(self, log_gaps: Tensor) -> Bounds:
        """Each is a sum of some gaps, taken as a matrix product so as to suit any library."""
        gaps = namespace(log_gaps).exp(log_gaps)
        gap_rank = np.arange(1, self.classes - 1)[:, None]  # of the class that fills each gap
        first = FAR * (self._rank == 0)
        last = FAR * (self._rank == self.classes - 1)
        return Bounds(
            below=gaps @ like(gaps, gap_rank < self._rank) - like(gaps, first),
            above=gaps @ like(gaps, gap_rank <= self._rank) + like(gaps, last),
            gap=gaps @ like(gaps, gap_rank == self._rank) + like(gaps, first + last),
        )

    def outputs_for(self, probabilities: Array) -> Array:
        cutpoints = logit(probabilities[..., np.argsort(self._rank)].cumsum(axis=-1)[..., :-1])
        return np.concatenate([-cutpoints[..., :1], np.log(np.diff(cutpoints))], axis=-1)

    def log_density(self, y: Tensor, outputs: Outputs) -> Tensor:
        location, log_gaps = outputs
        xp, bounds = namespace(location), self._bounds(log_gaps)
        return (
            log_sigmoid(pick(bounds.above, y) - location)
            + log_sigmoid(location - pick(bounds.below, y))
            + pick(xp.log(-xp.expm1(-bounds.gap)), y)
        )

    def density_score(self, y: Array, outputs: Outputs) -> list[Array]:
        location, log_gaps = outputs
        bounds, rank = self._bounds(log_gaps), pick(like(y, self._rank), y)
        higher = sigmoid(location - pick(bounds.above, y))  # P(a higher class than y)
        lower = sigmoid(pick(bounds.below, y) - location)
        by_location = lower - higher
        scores = [by_location]
        for gap_rank, gap in enumerate(np.exp(log_gaps), start=1):
            # A wider gap raises both cutpoints of each higher class, and the top of its own.
            by_own_gap = higher + 1 / np.expm1(min(gap, WIDEST_GAP))
            scores.append(gap * (by_own_gap * (rank == gap_rank) - by_location * (rank > gap_rank)))
        return scores

    def start(self, y: Array) -> Array:
        by_rank = frequencies(self._rank[y.astype(int)], self.classes)
        cutpoints = logit(np.cumsum(by_rank)[:-1])
        return np.append(-cutpoints[0], np.log(np.diff(cutpoints)))

    def probabilities(self, packed: Array) -> Array:
        location, log_gaps = self.split(packed)
        location, (below, above, gap) = location[..., None], self._bounds(log_gaps)
        return np.asarray(sigmoid(above - location) * sigmoid(location - below) * -np.expm1(-gap))

    def report(self, intercept: Array, auxiliary: Array) -> dict[str, Array]:
        """Cutpoints for a location without an intercept, as textbooks give them."""
        gaps = np.insert(np.exp(auxiliary), 0, 0, axis=-1)
        return {"cutpoints": np.cumsum(gaps, axis=-1) - intercept[..., None]}

    def row_names(self, name: str, classes: list[str]) -> list[str]:
        in_order = [classes[place] for place in np.argsort(self._rank)]
        return [f"cutpoint {lower}|{higher}" for lower, higher in pairwise(in_order)]

    def settings(self) -> Settings:
        return {"classes": self.classes, "ranks": list(self.ranks)}

    @classmethod
    def from_settings(cls, settings: Settings) -> Self:
        return cls(cast(int, settings["classes"]), tuple(cast(list[int], settings["ranks"])))
