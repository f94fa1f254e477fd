"""What every model of the inputs provides: while the sampler runs, and once it is fitted.

An input model also decides what the outcome is regressed on. These *regressors* are the table's
own columns, unless there are too many, and it offers a few summaries of them instead.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Self

import numpy as np

from howsure.arrays import Array
from howsure.columns import Number, Schema
from howsure.imputation.blanks import Blanks, Fills
from howsure.imputation.conditional import Conditional, Table
from howsure.imputation.wishart import Moments

type Statistics = tuple[Array, ...]
"""What one step learned. Their mean over a chain's steps defines the fitted model."""


class InputModel(ABC):
    """A fitted distribution of a table's columns. `values` are always (columns, rows), as in
    Cells."""

    schema: Schema

    @abstractmethod
    def fill(self, values: Array, uniforms: Array, possible: bool = False) -> Fills:
        """Of the regressors' terms. A row's fills are the same in any batch.

        Args:
            uniforms: (`uniforms_for_fill` or more, fills). See `FEW_FILLS`.
            possible: keep to values that the columns could hold.
        """

    @abstractmethod
    def distances(self, values: Array, were_learned_from: bool = False) -> Array:
        """(rows,): the squared Mahalanobis distance of each row's answers. Rows that
        `were_learned_from` get about what they would have if they had not been."""

    def distances_alone(self, place: int, cells: Array) -> Array:
        """(rows,): the same, for rows that answer only the column at this place."""
        column = self.schema.columns[place]
        if isinstance(column, Number):
            return np.asarray(np.square(column.encode(cells)[0]))
        return np.asarray((1 / column.shares - 1)[cells.astype(int)])

    def describe(self) -> list[str]:
        """Anything that users should know of it."""
        return []

    @property
    def regressors(self) -> Schema:
        return self.schema

    def fill_columns(self, values: Array, uniforms: Array) -> Fills:
        """As `fill`, but of the table's own terms. `uniforms` is (`uniforms_needed`, fills)."""
        return self.fill(values, uniforms)

    @property
    def uniforms_for_fill(self) -> int:
        return len(self.regressors.columns)

    @property
    def uniforms_needed(self) -> int:
        return self.uniforms_for_fill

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


class ColumnModel(InputModel):
    """One whose regressors are the table's own columns."""

    @property
    @abstractmethod
    def overall(self) -> Moments:
        """Of the terms."""

    @abstractmethod
    def given(self, table: Table) -> Conditional: ...

    def fill(self, values: Array, uniforms: Array, possible: bool = False) -> Fills:
        table = Table(self.schema, values)
        if not len(table.blanks):
            return Fills(table.terms, table.blanks, np.zeros((0, uniforms.shape[1])))
        return self.given(table).fill(uniforms, possible)

    def estimation_errors(self, draws: int, rng: np.random.Generator) -> Array:
        """Least squares on n rows has errors with variance 1 / n at the centre, and Q / n in its
        slopes, where Q is the terms' precision."""
        mean, covariance, rows = self.overall
        normal = rng.standard_normal((1 + len(mean), draws))
        normal = (normal - normal.mean(axis=1, keepdims=True)) / np.sqrt(rows)
        slopes = np.linalg.cholesky(np.linalg.inv(covariance)) @ normal[1:]
        return np.vstack([normal[0] - mean @ slopes, slopes])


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
