"""Questions that do not apply: cigarettes a day, for someone who does not smoke.

Such a cell is neither an answer nor a blank. Its terms are 0, as an average answer's would be, so
the other question, its *gate*, carries the whole difference between those asked and those not.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from howsure.arrays import Array
from howsure.columns.category import Category
from howsure.columns.kinds import Column


@dataclass(frozen=True)
class Skip:
    """A column does not apply where its gate has one of `cells`. Both are places in a schema."""

    column: int
    gate: int
    cells: tuple[float, ...]

    def where(self, columns: Sequence[Column]) -> str:
        """As in "'smoker' is no"."""
        gate = columns[self.gate]
        answers = [
            str(gate.levels[int(cell)]).removesuffix(".0")
            if isinstance(gate, Category)
            else gate.written(cell)
            for cell in self.cells
        ]
        return f"{gate.name!r} is {' or '.join(answers)}"


def possible_cells(column: Column) -> Array:
    """Every cell that the column can hold, if these are few; and otherwise none."""
    if isinstance(column, Category):
        return np.arange(len(column.levels), dtype=float)
    return column.values if column.discrete else np.zeros(0)


def skipped(skips: Sequence[Skip], values: Array) -> Array:
    """(columns, rows), like `values`. A gate's own skips must come before those that it opens."""
    is_skipped = np.zeros(values.shape, bool)
    for skip in skips:
        is_skipped[skip.column] |= np.isin(values[skip.gate], skip.cells) & ~is_skipped[skip.gate]
    return is_skipped


def settled(skips: Sequence[Skip], columns: Sequence[Column], values: Array) -> tuple[Array, Array]:
    """`values` with NaN in the cells that do not apply; and which these are.

    An answer shows that its question applied. That gives a blank gate, if only one cell opens it.
    """
    is_skipped, values = skipped(skips, values), values.copy()
    for skip in reversed(skips):
        opening = np.setdiff1d(possible_cells(columns[skip.gate]), skip.cells)
        if len(opening) == 1:
            is_answered = _is_usual(columns[skip.column], values[skip.column])
            is_answered &= ~is_skipped[skip.column]
            values[skip.gate, is_answered & np.isnan(values[skip.gate])] = opening[0]
    is_skipped = skipped(skips, values)
    values[is_skipped] = np.nan
    return values, is_skipped


def _is_usual(column: Column, cells: Array) -> Array:
    """No cigarettes, where every smoker had some, is no sign of a smoker."""
    if isinstance(column, Category):
        return ~np.isnan(cells)
    return (column.low <= cells) & (cells <= column.high)
