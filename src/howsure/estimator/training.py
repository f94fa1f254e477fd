"""The training table as numbers, and what a fitted model remembers of it."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy.special import ndtri

from howsure.arrays import Array
from howsure.columns import Cells, Classes, Schema, numbered
from howsure.errors import listed


@dataclass(frozen=True, eq=False)
class Training:
    """The training table as numbers. `y` is NaN where the outcome is blank."""

    schema: Schema
    outcome: Any
    cells: Cells
    y: Array
    weights: Array

    @property
    def groups(self) -> Array | None:
        return None if self.cells.groups is None else numbered(self.cells.groups)

    @property
    def outcome_columns(self) -> Array:
        """(rows, k): the targets, or an indicator of each class; NaN for a blank."""
        if not isinstance(self.outcome, Classes):
            return self.y
        indicators = self.y[:, None] == np.arange(len(self.outcome.labels))
        return np.where(self.known[:, None], indicators, np.nan)

    @cached_property
    def known(self) -> Array:
        """The rows that have an outcome."""
        return np.asarray(~np.isnan(self.y.reshape(len(self.y), -1)).any(axis=1))


@dataclass(frozen=True, eq=False)
class Cohort:
    """What a model remembers of its training table: counts, and never rows."""

    rows: int  # with an outcome
    blank_outcomes: int
    class_counts: tuple[int, ...]
    blank_shares: Array  # by column
    notes: tuple[str, ...]


def effective(weights: Array) -> Array:
    """Relative weights, scaled to add up to Kish's effective sample size."""
    weights = weights / weights.max()
    return np.asarray(weights * weights.sum() / (weights @ weights))


def telling_blanks(data: Training) -> list[str]:
    """A note on the columns whose being blank goes with the outcome, if there are any."""
    y = data.outcome_columns[data.known]
    scores = ((y - y.mean(axis=0)) / y.std(axis=0)).astype(np.float32)
    blank = data.cells.blank[:, data.known]
    counts = blank.sum(axis=1)
    sizes = counts * (len(y) - counts) / len(y)
    z = np.array([np.abs(scores[rows].sum(axis=0)).max() for rows in blank]) / np.sqrt(sizes + 1e-9)
    # Beyond chance over all the columns, and large enough to matter: a correlation of 0.1.
    bar = max(-ndtri(0.001 / (len(z) * y.shape[1])), 0.1 * np.sqrt(len(y)))
    found = [data.schema.columns[j].name for j in np.argsort(-z) if z[j] > bar and sizes[j] > 10]
    if not found:
        return []
    return [
        f"Being blank predicts the outcome in {listed(found)}. The model takes a blank for "
        '"unknown". If it means more, and will for new rows too, add a level or a yes/no column '
        'such as "test was ordered".'
    ]
