"""The training table as numbers, and what a fitted model remembers of it."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from howsure.arrays import Array
from howsure.columns import Cells, Classes, Schema, has_outcome, numbered


@dataclass(frozen=True, eq=False)
class Training:
    """The training table as numbers. `y` is NaN where the outcome is blank."""

    schema: Schema
    outcome: Any
    cells: Cells
    y: Array
    weights: Array
    notes: list[str]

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
        return has_outcome(self.y)


@dataclass(frozen=True, eq=False)
class Cohort:
    """What a model remembers of its training table: counts, and never rows."""

    rows: int  # with an outcome
    blank_outcomes: int
    class_counts: tuple[int, ...]
    blank_shares: Array  # by column
    notes: tuple[str, ...]
    weighted: bool


def wording(X: Any, names: list[str]) -> dict[str, Any]:
    """What to call things on a page, from `X.attrs`: "title", and "labels" and "units" by name."""
    attrs = getattr(X, "attrs", {})
    found = {kind: attrs.get(kind, {}) for kind in ("labels", "units")}
    texts = {kind: {n: str(by[n]) for n in names if n in by} for kind, by in found.items()}
    return {"title": str(attrs.get("title", "")), **texts}
