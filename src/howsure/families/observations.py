"""What is known of each outcome, and which values an outcome can take at all."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from howsure.arrays import Array, namespace


@dataclass(frozen=True, eq=False)
class Observations:
    """Each outcome as the closed interval that holds it. A blank is NaN at both ends.

    | The outcome is             | lower     | upper     |
    |----------------------------|-----------|-----------|
    | exactly y                  | y         | y         |
    | rounded to y, in steps h   | y - h / 2 | y + h / 2 |
    | at a floor, or below limit | -inf      | y         |
    | at a ceiling, or censored  | y         | inf       |

    An exact outcome's likelihood is its density, and any other's is its interval's probability
    (Turnbull 1976).
    """

    lower: Array
    upper: Array

    @classmethod
    def exactly(cls, y: Array) -> Self:
        return cls(y, y)

    @classmethod
    def between(cls, lower: Array, upper: Array) -> Self:
        return cls(lower, lower if np.array_equal(lower, upper, equal_nan=True) else upper)

    @property
    def all_exact(self) -> bool:
        """Whether both ends are one array, so that no CDF is needed."""
        return self.lower is self.upper

    @cached_property
    def points(self) -> Array:
        """One value for each outcome, for rough work: its interval's middle, or its finite end.

        The whole line gives 0.
        """
        if self.all_exact:
            return self.lower
        xp = namespace(self.lower)
        lower = xp.where(xp.isinf(self.lower), self.upper, self.lower)
        lower = xp.where(xp.isinf(lower), 0.0, lower)
        upper = xp.where(xp.isinf(self.upper), lower, self.upper)
        middle: Array = (lower + upper) / 2
        return middle

    @cached_property
    def intervals(self) -> tuple[tuple[Array, ...], Observations]:
        """The index of the outcomes that are neither exact nor blank; and these."""
        where = np.nonzero(self.lower < self.upper)
        return where, self.map(lambda ends: ends[where])

    @property
    def has_intervals(self) -> bool:
        """Whether any of these very outcomes is not exact."""
        return bool((self.lower < self.upper).any())

    @property
    def finite_ends(self) -> Array:
        """All the values that were recorded, in one flat array."""
        ends = self.lower if self.all_exact else np.append(self.lower, self.upper)
        return np.asarray(ends[np.isfinite(ends)])

    def map(self, function: Callable[[Array], Array]) -> Observations:
        """`function` applied to both ends. It may select, reshape or rescale, but not reverse."""
        if self.all_exact:
            return Observations.exactly(function(self.lower))
        return Observations(function(self.lower), function(self.upper))

    def __getitem__(self, rows: Array | slice | tuple[slice, int]) -> Observations:
        return self.map(lambda ends: ends[rows])


@dataclass(frozen=True)
class Support:
    """The values that an outcome can take: whole numbers from `lowest` up, or any above it."""

    name: str  # for messages, as in "the model predicts counts"
    lowest: float = -np.inf
    whole: bool = False

    def excludes(self, y: Array) -> Array:
        """Which values cannot occur. A blank is not among them."""
        if self.whole:
            return (y < self.lowest) | (y > np.floor(y))
        return y <= self.lowest

    def only_within(self, function: Callable[[Array], Array], y: Array, elsewhere: float) -> Array:
        """`function(y)`, which is never asked about a value below the support."""
        if self.lowest == -np.inf:
            return function(y)
        is_below = y < self.lowest if self.whole else y <= self.lowest
        return np.where(is_below, elsewhere, function(np.where(is_below, self.lowest + 1, y)))

    def before(self, y: Array) -> Array:
        """The point at which the CDF gives P(Y < y)."""
        return np.ceil(y) - 1 if self.whole else y


REALS = Support("numbers")
POSITIVE = Support("positive numbers", lowest=0)
COUNTS = Support("counts", lowest=0, whole=True)
CLASSES = Support("classes", lowest=0, whole=True)
