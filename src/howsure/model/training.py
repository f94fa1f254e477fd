"""The training table, as numbers."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from howsure.arrays import Array
from howsure.columns import (
    Category,
    Cells,
    Classes,
    Column,
    Number,
    Schema,
    Targets,
    has_outcome,
    numbered,
)
from howsure.columns.groups import FEW_PEOPLE, have_traits
from howsure.columns.number import SHARED_ROWS
from howsure.families import Family, Observations, Rescaling
from howsure.imputation import Sample

MOST_OUTCOME_TERMS = 10
"""More would crowd the inputs out of their own model."""

STRETCHES = 32


@dataclass(frozen=True, eq=False)
class Training:
    """`observed` is (rows,) for the places of classes, and (rows, targets) for numbers."""

    schema: Schema
    outcome: Classes | Targets
    cells: Cells
    observed: Observations
    weights: Array
    notes: list[str]

    def take(self, rows: Array) -> Training:
        own = self.cells[rows], self.observed[rows], self.weights[rows]
        return Training(self.schema, self.outcome, *own, self.notes)

    @cached_property
    def y(self) -> Array:
        """One value for each outcome, and NaN for a blank."""
        return self.observed.points

    @cached_property
    def known(self) -> Array:
        """Which rows have an outcome: with several targets, any one of them."""
        return has_outcome(self.y)

    @property
    def rarest_share(self) -> float:
        """Of the rows with an outcome: those of the rarest class, or those that are not censored
        from above."""
        if isinstance(self.outcome, Classes):
            count = np.unique_counts(self.y[self.known]).counts.min()
        else:
            count = np.isfinite(self.observed.upper[self.known]).any(axis=1).sum()
        return float(max(int(count), 1) / self.known.sum())

    @property
    def groups(self) -> Array | None:
        """A whole number for each row's group."""
        return None if self.cells.groups is None else numbered(self.cells.groups)

    @property
    def crowd(self) -> int:
        """So many rows are never one person's."""
        groups = self.groups
        if groups is None or not have_traits(self.schema.columns, self.cells.values, groups):
            return SHARED_ROWS
        return max(SHARED_ROWS, FEW_PEOPLE * int(np.bincount(groups).max()))

    @property
    def clusters(self) -> Array | None:
        """Rows with like errors, which must be held out together: the groups, or else stretches of
        the depth or time."""
        along = self.cells.along
        if self.cells.groups is not None or along is None:
            return self.groups
        ranks = np.argsort(np.argsort(along, kind="stable"))
        return np.asarray(ranks * STRETCHES // len(ranks))

    @property
    def outcome_columns(self) -> Array:
        """(rows, k): the targets, or an indicator of each class; NaN for a blank."""
        if not isinstance(self.outcome, Classes):
            return self.y
        indicators = self.y[:, None] == np.arange(len(self.outcome.labels))
        return np.where(self.known[:, None], indicators, np.nan)

    def sample(self) -> Sample:
        """For an input model to learn from."""
        columns, cells = _as_columns(self.outcome, self.y)
        values = np.vstack([self.cells.values, *cells])
        return Sample.of(self.schema, values, self.weights, self.groups, columns)


def _as_columns(outcome: Classes | Targets, y: Array) -> tuple[tuple[Column, ...], list[Array]]:
    """The outcome, as if it were inputs; and their cells."""
    if isinstance(outcome, Classes):
        counts = np.bincount(y[~np.isnan(y)].astype(int), minlength=len(outcome.labels))
        if len(counts) > MOST_OUTCOME_TERMS or not counts.all():
            return (), []
        return (Category(outcome.name, outcome.labels, counts / counts.sum(), False),), [y]
    targets = [
        (Number.learn("", pd.Series(own)), own)
        for own in y.T[:MOST_OUTCOME_TERMS]
        if not np.isnan(own).all()
    ]
    targets = [(column, own) for column, own in targets if column.varies]
    return tuple(column for column, _ in targets), [own for _, own in targets]


def outcome_units(family: Family, data: Training) -> Rescaling:
    """From the scale on which a model is learned, back to the user's.

    An outcome with units is learned in standard units, so that no prior or setting depends on them.
    """
    if not family.has_units:
        return Rescaling(np.zeros(family.locations), np.ones(1), np.zeros(1))
    y = data.y[data.known]
    return Rescaling.to_units(np.nanmean(y, axis=0), np.nanstd(y, axis=0))
