"""The training table, as numbers."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from howsure.arrays import Array
from howsure.columns import Cells, Classes, Schema, Targets, has_outcome, numbered
from howsure.families import Family, Observations, Rescaling


@dataclass(frozen=True, eq=False)
class Training:
    """`observed` is (rows,) for the places of classes, and (rows, targets) for numbers."""

    schema: Schema
    outcome: Classes | Targets
    cells: Cells
    observed: Observations
    weights: Array
    notes: list[str]

    def take(self, rows: Array) -> "Training":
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
    def groups(self) -> Array | None:
        """A whole number for each row's group."""
        return None if self.cells.groups is None else numbered(self.cells.groups)

    @property
    def outcome_columns(self) -> Array:
        """(rows, k): the targets, or an indicator of each class; NaN for a blank."""
        if not isinstance(self.outcome, Classes):
            return self.y
        indicators = self.y[:, None] == np.arange(len(self.outcome.labels))
        return np.where(self.known[:, None], indicators, np.nan)


def outcome_units(family: Family, data: Training) -> Rescaling:
    """From the scale on which a model is learned, back to the user's.

    An outcome with units is learned in standard units, so that no prior or setting depends on them.
    """
    if not family.has_units:
        return Rescaling(np.zeros(family.locations), np.ones(1), np.zeros(1))
    y = data.y[data.known]
    return Rescaling.to_units(np.nanmean(y, axis=0), np.nanstd(y, axis=0))
