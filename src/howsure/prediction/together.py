"""Samples in which the rows' errors go together, while each row keeps its own distribution.

One sample takes a draw of the model for all the rows, with its groups' effects. The noise and the
doubt about the blanks then each follow a standard normal *series*, which runs along each group. The
correlation of two of its rows, a distance d apart, is

    sum over k of shares[k] * exp(-d / lengths[k])

Each term is an Ornstein-Uhlenbeck process, and so can be drawn one row after another. The series
only decide which of a row's possible outcomes a sample gets: they are a Gaussian copula.
"""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from scipy.special import ndtr

from howsure.arrays import TINY, Array
from howsure.columns import Number
from howsure.prediction.distribution import Distribution


@dataclass(frozen=True, eq=False)
class Correlogram:
    """The formula above. What the shares leave of 1 is each row's own. A length may be infinite."""

    lengths: Array = field(default_factory=lambda: np.zeros(0))
    shares: Array = field(default_factory=lambda: np.zeros(0))

    def decays(self, distances: Array) -> Array:
        """(..., terms). Rows of different groups are infinitely far apart."""
        with np.errstate(invalid="ignore"):
            return np.nan_to_num(np.exp(-distances[..., None] / self.lengths))

    def describe(self, along: str) -> str:
        if not self.shares.sum():
            return f"Errors do not run along {along!r}."
        reach = np.average(self.lengths, weights=self.shares)
        return (
            f"{self.shares.sum():.0%} of the noise runs along {along!r}, over a distance of about "
            f"{reach:.3g}. Samples and averages allow for that."
        )

    def independent_shares(self, positions: Array) -> Array:
        """How many independent rows each of one group's counts for, in their mean."""
        positions = np.nan_to_num(positions)
        correlations = self.decays(np.abs(positions - positions[:, None])) @ self.shares
        np.fill_diagonal(correlations, 1)
        return np.asarray(1 / correlations.sum(axis=1))


class Dependence(NamedTuple):
    noise: Correlogram
    fills: Correlogram


class Neighbours(NamedTuple):
    """Where a table's rows lie. Each array is (rows,), or None if the model has no such column."""

    dependence: Dependence = Dependence(Correlogram(), Correlogram())
    groups: Array | None = None
    along: Array | None = None
    along_column: Number | None = None


def in_series(groups: Array | None, along: Array | None, rows: int) -> tuple[Array, Array]:
    """The order of the rows, by group and then along it; and each one's distance from the last.

    A row with a blank group is alone. Those with a blank position all lie at one place.
    """
    groups = np.zeros(rows) if groups is None else groups
    along = np.zeros(rows) if along is None else np.nan_to_num(along)
    order = np.lexsort((along, groups))
    is_first = np.diff(groups[order], prepend=np.nan) != 0
    return order, np.where(is_first, np.inf, np.diff(along[order], prepend=0))


class Series:
    """Draws `samples` independent series, a few rows at a time."""

    def __init__(self, correlogram: Correlogram, samples: int, rng: np.random.Generator) -> None:
        self.correlogram = correlogram
        self.rng = rng
        self.state = np.zeros((len(correlogram.shares), samples), np.float32)

    def next(self, distances: Array) -> Array:
        """(rows, samples), for rows at these distances from the one before."""
        shares = self.correlogram.shares
        values = self.rng.standard_normal((len(distances), self.state.shape[1]), np.float32)
        values *= np.sqrt(max(1 - shares.sum(), 0))
        if len(shares):
            roots, decays = np.sqrt(shares), self.correlogram.decays(distances)[..., None]
            for row, kept in enumerate(decays.astype(np.float32)):
                fresh = self.rng.standard_normal(self.state.shape, np.float32)
                self.state = kept * self.state + np.sqrt(1 - kept * kept) * fresh
                values[row] += roots @ self.state
        return values


class Chance(NamedTuple):
    """What a block's rows share with the others.

    Attributes:
        draws: (samples,), which each block takes modulo its own count.
        noise, fills: (rows, samples, targets), from the two series.
    """

    draws: Array
    noise: Array
    fills: Array


def sampled_classes(distribution: Distribution, chance: Chance, order: Array) -> Array:
    """(rows, samples): the class at which a uniform passes the draw's cumulative probabilities, in
    this `order`. With a uniform for each class, it is the winner of their exponential race."""
    probabilities = distribution.means_by_draw()[:, chance.draws % distribution.block.draws]
    if probabilities.shape[-1] == 1:  # that of the second of two classes
        probabilities = np.concatenate([1 - probabilities, probabilities], axis=-1)
    _, noise, _, missing = (part.sum(axis=1)[:, None, None] for part in distribution.parts())
    share = missing / (noise + missing + TINY)
    uniforms = ndtr(np.sqrt(1 - share) * chance.noise + np.sqrt(share) * chance.fills)
    if uniforms.shape[-1] > 1:
        return np.asarray((probabilities / (TINY - np.log(uniforms + TINY))).argmax(axis=-1))
    return np.asarray(
        order[(probabilities[..., order].cumsum(axis=-1)[..., :-1] < uniforms).sum(axis=-1)]
    )


def sampled_numbers(distribution: Distribution, chance: Chance, rng: np.random.Generator) -> Array:
    """(rows, samples, targets), on the latent scale.

    Each row's own samples are put in the order of normal ones that go together as they should, as
    in the method of Iman and Conover (1982).
    """
    samples, latent = distribution.sample(chance.draws, rng), distribution.latent()
    _, noise, _, missing = (np.sqrt(np.maximum(part, 0))[:, None] for part in latent.parts())
    normal = latent.means_by_draw()[:, chance.draws % distribution.block.draws]
    normal += noise * chance.noise + missing * chance.fills
    rows, ordered = np.arange(len(samples))[:, None], np.empty_like(samples)
    ordered[rows, _order(normal)] = samples[rows, _order(samples)]
    return ordered


def _order(values: Array) -> Array:
    """(rows, samples), from (rows, samples, targets): by the first target; within equal strata of
    that, by the second; and so on. So a sample of several targets stays whole."""
    _, count, targets = values.shape
    order, strata = np.argsort(values[..., 0]), int(count ** (1 / targets))
    for target in range(1, targets):
        own = np.take_along_axis(values[..., target], order, axis=1)
        stratum = np.broadcast_to(np.arange(count) * strata**target // count, own.shape)
        order = np.take_along_axis(order, np.lexsort((own, stratum)), axis=1)
    return order
