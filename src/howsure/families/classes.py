"""What the families for classes have in common."""

from abc import abstractmethod

import numpy as np

from howsure.arrays import Array, Tensor, choose, like, namespace
from howsure.families.family import Family
from howsure.families.observations import CLASSES

MOST_CLASSES_TO_LOOP = 20
"""NumPy is slow along a short last axis, so it is quicker to loop over a few classes."""


class ClassFamily(Family):
    """y is the place of a class, counted from 0.

    A family for two classes models class 1. Its link must be symmetric, as the logit and the probit
    are, because the coefficients for class 0 are reported as their negatives.
    """

    support = CLASSES
    classes: int

    needs_order = False
    """Whether the classes must be in a known order."""

    @classmethod
    @abstractmethod
    def for_classes(cls, count: int, ranks: tuple[int, ...]) -> ClassFamily:
        """The family for an outcome. `ranks` has each class's place in their order, if any."""

    @abstractmethod
    def probabilities(self, packed: Array) -> Array:
        """(..., classes)."""

    def outputs_for(self, probabilities: Array) -> Array | None:
        """The inverse of `probabilities`; or None, if the family cannot give just any."""
        return None

    def never_sure(self, packed: Array, least: float) -> Array:
        """With `least` added to each class's probability, where the family allows."""
        raised = (self.probabilities(packed) + least) / (1 + self.classes * least)
        outputs = self.outputs_for(raised)
        return packed if outputs is None else outputs

    def moments(self, packed: Array) -> tuple[Array, Array]:
        """Of each class's indicator. Two classes are one yes/no, so they give class 1 alone."""
        probabilities = self.probabilities(packed)
        if self.classes == 2:
            probabilities = probabilities[..., 1:]
        return probabilities, probabilities * (1 - probabilities)

    def sample(self, packed: Array, rng: np.random.Generator) -> Array:
        return choose(self.probabilities(packed), rng.random(packed.shape[:-1]))


def frequencies(y: Array, classes: int) -> Array:
    """The share of each class. Half a row is added to each, so that none is 0 (Jeffreys' prior)."""
    counts = np.bincount(y.astype(int), minlength=classes) + 0.5
    return np.asarray(counts / counts.sum())


def pick(table: Tensor, y: Tensor) -> Tensor:
    """table[..., y]. It is NaN where y is not a class, as compiled code cannot raise."""
    xp, classes = namespace(table), table.shape[-1]
    if xp is np and table.ndim == 1 and y.size and 0 <= y.min() <= y.max() < classes:
        return table[y.astype(np.intp)]
    if xp is np and classes < MOST_CLASSES_TO_LOOP:
        picked = sum(table[..., place] * (y == place) for place in range(classes))
    else:
        is_observed = y[..., None] == like(y, range(classes))
        picked = xp.sum(xp.where(is_observed, table, 0.0), axis=-1)
    return xp.where((y >= 0) & (y < classes), picked, xp.nan)
