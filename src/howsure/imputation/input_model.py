"""What every model of the inputs provides: while the sampler runs, and once it is fitted.

An input model also decides what the outcome is regressed on. These *regressors* are the table's
own columns, unless there are too many, and it offers a few summaries of them instead.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Self, TypeAlias

import numpy as np
from scipy.special import chdtr

from howsure.arrays import Array
from howsure.columns import Schema
from howsure.imputation.blanks import Blanks, Fills

Statistics: TypeAlias = tuple[Array, ...]
"""What one step learned. Their mean over a chain's steps defines the fitted model."""


class InputModel(ABC):
    """A fitted distribution of a table's columns. `values` are always (columns, rows), as in
    Cells."""

    schema: Schema

    @abstractmethod
    def fill(self, values: Array, uniforms: Array, possible: bool = False) -> Fills:
        """Of the regressors' terms. A row's fills are the same in any batch.

        Args:
            uniforms: (regressors or more, fills).
            possible: keep to values that the columns could hold.
        """

    @abstractmethod
    def distances(self, values: Array) -> Array:
        """(rows,): the squared Mahalanobis distance of each row's answers from the centre."""

    def novelty(self, values: Array) -> Array:
        """(rows,): the share of the model's own rows that are more typical, on the answers given.

        Under a Gaussian, the distance is chi-squared, with a degree of freedom for each known term.
        """
        known_terms = self.schema.widths @ ~np.isnan(values)
        return np.where(known_terms, chdtr(np.maximum(known_terms, 1), self.distances(values)), 0)

    @property
    def regressors(self) -> Schema:
        return self.schema

    def fill_columns(self, values: Array, uniforms: Array) -> Fills:
        """As `fill`, but of the table's own terms. `uniforms` is (`uniforms_needed`, fills)."""
        return self.fill(values, uniforms)

    @property
    def uniforms_needed(self) -> int:
        return len(self.schema.columns)

    def by_column(self, intercept: Array, coef: Array) -> tuple[Array, Array]:
        """Coefficients of the regressors as those of the table's own terms, all in users' units.

        `coef` is (..., regressors' terms and then others). The others stay as they are.
        """
        return intercept, coef

    def estimation_errors(self, draws: int, rng: np.random.Generator) -> Array | None:
        """(1 + regressors' terms, draws): how far the fills' means could be off, if that is known.

        A mean fill is a regression's prediction, from coefficients that were estimated. These are
        draws of the errors in such a regression's intercept and slopes, for a residual sd of 1.
        """
        return None

    def approximation(self) -> str | None:
        """A sentence for users, if the regressors make the posterior approximate."""
        return None


class InputSampler(ABC):
    """The inputs' part of a Gibbs sampler over a training table. It is shared by all the chains.

    Attributes:
        known: (regressors' terms, rows), with 0 in each of `blanks`.
    """

    regressors: Schema
    known: Array
    blanks: Blanks

    @abstractmethod
    def init(self, rng: np.random.Generator) -> Array:
        """(terms, rows) in float32: a completed table to start a chain from."""

    @abstractmethod
    def step(self, terms: Array, count: int, rng: np.random.Generator) -> tuple[Statistics, Fills]:
        """Draw the input model given a completed table; and from that, `count` independent fills.

        The fills ignore the outcome. It is for the caller to accept or reject them.
        """

    def held_at(self, versions: Sequence[Statistics]) -> Self:
        """One whose `step` draws among these statistics, and no longer from the completed table."""
        return self

    @abstractmethod
    def fitted(self, steps: Sequence[Statistics], rng: np.random.Generator) -> InputModel:
        """From the statistics of some steps, or their means. A complete table needs none."""


def average(steps: Sequence[Statistics], weights: Sequence[float] | None = None) -> Statistics:
    shares = np.ones(len(steps)) if weights is None else np.array(weights, float)
    shares /= shares.sum()
    return tuple(
        np.asarray(sum(share * value for share, value in zip(shares, values, strict=True)))
        for values in zip(*steps, strict=True)
    )
