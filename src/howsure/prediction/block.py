"""A model's outputs for a few rows: all that a Prediction needs to know of the model."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Protocol

import numpy as np

from howsure.arrays import Array, log_sum_exp
from howsure.families import Family

BLOCK_NUMBERS = 200_000
"""How many outputs a block should hold, to stay in the processor's cache."""


@dataclass(frozen=True, eq=False)
class Block:
    """
    Attributes:
        outputs: (rows, fills, draws, family.size).
        weights: of the fills.
        sampled: whether the fills are two independent halves of a sample, and not a quadrature.
        joint: gives (rows, n, family.size), equally likely pairs of a draw and a fill. It is needed
            where the weights differ.
        mixture: gives `equally_likely` from the block, if these are not simply `outputs`.
    """

    family: Family
    outputs: Array
    weights: Array = field(default_factory=lambda: np.ones(1))
    sampled: bool = False
    joint: Callable[[], Array] | None = None
    mixture: Callable[["Block"], Array] | None = None

    @cached_property
    def moments(self) -> tuple[Array, Array]:
        return self.family.moments(self.outputs)

    @cached_property
    def by_draw(self) -> Array:
        """(rows, draws, targets): the outcome's mean under each draw."""
        return self._over_fills(self.moments[0])

    def _over_fills(self, values: Array) -> Array:
        return np.asarray(
            np.einsum("f,rf...->r...", self.weights.astype(values.dtype), values), float
        )

    @cached_property
    def summary(self) -> Array:
        """(rows, 4, targets): the mean, and the noise, model and missing parts of the variance."""
        means, variances = self.moments
        mean = self.by_draw.mean(axis=1)
        noise = self._over_fills(variances).mean(axis=1)
        model = self.by_draw.var(axis=1)
        moves = means - self.by_draw[:, None].astype(means.dtype)
        missing = self._over_fills(np.square(moves, out=moves)).mean(axis=1)
        if self.sampled:
            # The error of a mean over a few fills looks like disagreement between draws. The
            # halves' errors are independent, so their difference measures it.
            error = means[:, : len(self.weights) // 2].mean(axis=1) - self.by_draw
            excess = np.minimum(error.var(axis=1), 0.9 * model)
            model, missing = model - excess, missing + excess
        return np.stack([mean, noise, model, missing], axis=1)

    def equally_likely_means(self) -> Array:
        """(rows, n, targets): the outcome's mean, over draws and fills together."""
        if self.joint is not None:
            return self.family.moments(self.joint())[0]
        means = self.moments[0]
        return means.reshape(len(means), -1, means.shape[-1])

    @cached_property
    def equally_likely(self) -> Array:
        """(rows, n, family.size): the outputs whose mixture is the outcome's distribution."""
        if self.mixture is not None:
            return self.mixture(self)
        return self.outputs.reshape(len(self.outputs), -1, self.family.size)

    def evenly(self, count: int) -> Array:
        """(rows, count, family.size): a few of these, evenly spread by their first output."""
        outputs = self.equally_likely
        if outputs.shape[1] < count and count % outputs.shape[1]:  # keep the weights equal
            outputs = np.tile(outputs, (1, count, 1))
        places = ((np.arange(count) + 0.5) * outputs.shape[1] / count).astype(int)
        return np.take_along_axis(outputs, np.argsort(outputs[..., 0])[:, places, None], axis=1)

    def log_prob(self, y: Array) -> Array:
        """(rows,)."""
        outputs = self.equally_likely
        with np.errstate(all="ignore"):  # an impossible outcome has a log of -inf
            each = -self.family.nll(outputs[:, :, None], y.reshape(len(y), 1, 1, -1))[..., 0]
            return np.asarray(log_sum_exp(each) - np.log(outputs.shape[1]))

    def sample(self, draws: Array, rng: np.random.Generator) -> Array:
        """(rows, n, ...): outcomes. Complete rows share the given draws."""
        outputs = self.outputs[:, 0]
        if len(self.weights) > 1:
            outputs = self.equally_likely
            draws = rng.integers(outputs.shape[1], size=(len(outputs), len(draws)))
        return self.family.sample(outputs[np.arange(len(outputs))[:, None], draws], rng)


class Source(Protocol):
    """Makes blocks on demand, as rows x draws x fills would not fit in memory."""

    @property
    def family(self) -> Family: ...

    @property
    def draws(self) -> int: ...

    def rows_at_once(self, blanks: bool) -> int:
        """How many rows with blanks, or complete rows, to ask for at a time."""

    def blocks(self, rows: Array, blanks: bool) -> Iterator[Block]:
        """For these rows in turn, which either all have `blanks` or are all complete."""


@dataclass(frozen=True, eq=False)
class Held:
    """The source of one block that is made already."""

    family: Family
    draws: int
    block: Block

    def rows_at_once(self, blanks: bool) -> int:
        return len(self.block.outputs)

    def blocks(self, rows: Array, blanks: bool) -> Iterator[Block]:
        yield self.block
