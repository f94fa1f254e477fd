"""Families for classes."""

from dataclasses import dataclass

import numpy as np
from scipy.special import logit

from howsure.arrays import Array, Tensor, log_softmax, namespace, sigmoid, softplus
from howsure.errors import HowsureError, require_count
from howsure.families.family import ClassFamily, Regression, like

GAP_RATE = 0.2


def _frequencies(y: Array, classes: int) -> Array:
    counts = np.bincount(y.astype(int), minlength=classes) + 0.5
    return np.asarray(counts / counts.sum())


@dataclass(frozen=True)
class Bernoulli(ClassFamily, Regression):
    """Two classes from one output, the log odds of class 1."""

    name, ratio, classes, size = "bernoulli", "odds_ratio", 2, 1

    def loss(self, location: Tensor, shared: Tensor, y: Tensor) -> Tensor:
        return softplus(location[..., 0] * (1 - 2 * y))

    def slopes(self, location: Array, shared: Array, y: Array) -> list[Array]:
        return [sigmoid(location[:, 0]) - y]

    def start(self, y: Array) -> Array:
        return np.asarray(logit(_frequencies(y, 2)[1:]))

    def shares(self, outputs: Array) -> Array:
        return sigmoid(outputs * [-1, 1])

    def moments(self, outputs: Array) -> tuple[Array, Array]:
        risk = sigmoid(outputs)
        variance = 1 - risk
        variance *= risk
        return risk, variance


@dataclass(frozen=True)
class Categorical(ClassFamily, Regression):
    """One logit for each class.

    >>> Categorical(3).nll(np.zeros((1, 3)), [2]).round(4)  # log 3
    array([1.0986])
    """

    classes: int
    name, ratio = "categorical", "odds_ratio"

    def __post_init__(self) -> None:
        require_count("classes", self.classes, 2)

    @property
    def size(self) -> int:
        return self.classes

    @property
    def locations(self) -> int:
        return self.classes

    def loss(self, location: Tensor, shared: Tensor, y: Tensor) -> Tensor:
        return -_pick(log_softmax(location), y)

    def slopes(self, location: Array, shared: Array, y: Array) -> list[Array]:
        return [share - (y == place) for place, share in enumerate(self.shares(location).T)]

    def start(self, y: Array) -> Array:
        logs = np.log(_frequencies(y, self.classes))
        return np.asarray(logs - logs.mean())

    def shares(self, outputs: Array) -> Array:
        return np.asarray(np.exp(log_softmax(outputs)))


@dataclass(frozen=True)
class Ordinal(ClassFamily, Regression):
    """Cumulative logit: P(rank <= k) = sigmoid(cut[k] - location).

    The outputs are the location, then the logs of the gaps between cuts. The first cut is 0.
    `ranks` gives each class's rank, where the classes are not in order already.
    """

    classes: int
    ranks: tuple[int, ...] = ()
    name, ratio = "ordinal", "odds_ratio"

    def __post_init__(self) -> None:
        require_count("classes", self.classes, 3)
        if self.ranks and sorted(self.ranks) != list(range(self.classes)):
            raise HowsureError(f"ranks must hold each of 0 to {self.classes - 1} once.")

    @property
    def size(self) -> int:
        return self.classes - 1

    def _ranks(self) -> Array:
        return np.array(self.ranks or range(self.classes))

    def _tables(self, shared: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """For each class: the cut below, the cut above, and the gap. The ends lie very far off."""
        gaps, rank = namespace(shared).exp(shared), self._ranks()
        inner, far = np.arange(1, self.classes - 1)[:, None], 1e30
        first, last = far * (rank == 0), far * (rank == self.classes - 1)
        return (
            gaps @ like(gaps, inner < rank) - like(gaps, first),
            gaps @ like(gaps, inner <= rank) + like(gaps, last),
            gaps @ like(gaps, inner == rank) + like(gaps, first + last),
        )

    def loss(self, location: Tensor, shared: Tensor, y: Tensor) -> Tensor:
        xp, at = namespace(location), location[..., 0]
        below, above, gap = self._tables(shared)
        inside = xp.log(-xp.expm1(-gap))
        return softplus(at - _pick(above, y)) + softplus(_pick(below, y) - at) - _pick(inside, y)

    def slopes(self, location: Array, shared: Array, y: Array) -> list[Array]:
        below, above, _ = self._tables(shared)
        over = sigmoid(location[:, 0] - _pick(above, y))
        slope = over - sigmoid(_pick(below, y) - location[:, 0])
        rank = _pick(like(y, self._ranks()), y)
        return [slope] + [
            -gap * (slope * (rank > k) + (over + 1 / np.expm1(min(gap, 50))) * (rank == k))
            for k, gap in enumerate(np.exp(shared), start=1)
        ]

    def start(self, y: Array) -> Array:
        cuts = logit(np.cumsum(_frequencies(self._ranks()[y.astype(int)], self.classes))[:-1])
        return np.append(-cuts[0], np.log(np.diff(cuts)))

    def prior(self, shared: Array) -> tuple[float, Array]:
        """Each gap is exponential, with a mean of 5."""
        rate = GAP_RATE * np.exp(shared)
        return float(np.sum(rate - shared)), rate - 1

    def named(self, shared: Array) -> dict[str, Array]:
        return {"gaps": np.exp(shared)}

    def shares(self, outputs: Array) -> Array:
        below, above, gap = self._tables(outputs[..., 1:])
        at = outputs[..., :1]
        return np.asarray(sigmoid(above - at) * sigmoid(at - below) * -np.expm1(-gap))

    def _respread(self, shared: Tensor, slope: Tensor, log_spread: Tensor) -> Tensor:
        return shared + log_spread


def _pick(table: Tensor, y: Tensor) -> Tensor:
    """table[..., y]. NaN where `y` is not a class, as compiled code cannot raise."""
    xp, classes = namespace(table), table.shape[-1]
    if xp is np and table.ndim == 1 and y.size and 0 <= y.min() <= y.max() < classes:
        return table[y.astype(np.intp)]
    if xp is np and classes < 20:  # NumPy is slow along a short last axis
        picked = sum(table[..., place] * (y == place) for place in range(classes))
    else:
        picked = xp.sum(xp.where(y[..., None] == like(y, range(classes)), table, 0.0), axis=-1)
    return xp.where((y >= 0) & (y < classes), picked, xp.nan)
