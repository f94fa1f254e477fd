"""Which questions do not apply to whom: from a training table's blanks, and the `skips` setting.

A column is taken not to apply under some answers of a gate if no such row answers it, chance cannot
explain that, and nearly all the other rows do answer it.
"""

from collections.abc import Mapping, Sequence
from graphlib import CycleError, TopologicalSorter
from typing import Any

import numpy as np
import pandas as pd

from howsure.arrays import Array
from howsure.columns.schema import Schema
from howsure.columns.skips import Skip, possible_cells
from howsure.errors import HowsureError, hint, listed

MOST_COLUMNS = 1000
"""The search takes a pass over the table for each answer of each gate."""

LEAST_ROWS = 10

GATE_CHANCE, ANSWER_CHANCE = 1e-8, 0.01
"""How unlikely it must be that so many rows are all blank: for a gate as a whole, of which there
may be a million pairs to try; and then for each of its answers."""

MOST_OTHER_BLANKS = 0.2
"""As a share of the rows where the column applies. People refuse questions that they are asked."""

EXAMPLE = "{'cigarettes': {'smoker': 'no'}}"


def find_skips(schema: Schema, values: Array, setting: Any) -> tuple[Skip, ...]:
    """`setting` is "auto", None, or by column: its gates' answers, or None if it always applies."""
    if setting is None:
        return ()
    declared = _declared(schema, {} if setting == "auto" else setting)
    skips = [skip for own in declared.values() for skip in own]
    if len(schema.columns) <= MOST_COLUMNS:
        gates = _Gates(schema, values)
        for column in np.flatnonzero(gates.blanks >= LEAST_ROWS).tolist():
            skips += [] if column in declared else gates.of(column)
    return _gates_first(schema, skips)


class _Gates:
    def __init__(self, schema: Schema, values: Array) -> None:
        self.values = values
        self.is_answered = ~np.isnan(values)
        self.blanks = values.shape[1] - self.is_answered.sum(axis=1)
        self.cells = [possible_cells(column) for column in schema.columns]

    def of(self, column: int) -> list[Skip]:
        """The gate that explains the most blanks, then the best for those left, and so on."""
        candidates = self._never_answered(column)
        skips: list[Skip] = []
        is_left = np.ones(self.values.shape[1], bool)
        while tried := [self._clear_part(skip, is_left) for skip in candidates]:
            best, is_explained = max(tried, key=lambda pair: pair[1].sum())
            if not is_explained.any():
                break
            skips.append(best)
            candidates = [skip for skip in candidates if skip.gate != best.gate]
            is_left &= ~is_explained & (self.is_answered[best.gate] | self.is_answered[column])
        # A column that is answered only where its gate is blank is from another form, and no skip.
        is_asked = is_left & self.is_answered[[skip.gate for skip in skips]].all(axis=0)
        answers = self.is_answered[column, is_asked].sum()
        return skips if answers >= max((1 - MOST_OTHER_BLANKS) * is_asked.sum(), 1) else []

    def _never_answered(self, column: int) -> list[Skip]:
        """For each gate, the cells beside which the column has no answer. A gate has fewer blanks
        than its column, so that no two gate each other."""
        rows, found = np.flatnonzero(self.is_answered[column]), []
        for gate in np.flatnonzero(self.blanks < self.blanks[column]).tolist():
            cells = self.cells[gate]
            for some_rows in (rows[:200], rows):  # a few rows rule out most gates
                if len(cells):
                    cells = cells[~np.isin(cells, self.values[gate, some_rows])]
            if len(cells):
                found.append(Skip(column, gate, tuple(cells.tolist())))
        return found

    def _clear_part(self, skip: Skip, is_left: Array) -> tuple[Skip, Array]:
        """The skip with just the cells that chance cannot explain, and the rows that it covers."""
        has_cell = (self.values[skip.gate] == np.array(skip.cells)[:, None]) & is_left
        others = is_left & ~has_cell.any(axis=0) & self.is_answered[skip.gate]
        blank_rate = ((~self.is_answered[skip.column, others]).sum() + 1) / (others.sum() + 2)
        chances = blank_rate ** has_cell.sum(axis=1)
        is_clear = chances < ANSWER_CHANCE
        is_explained = has_cell[is_clear].any(axis=0)
        is_explained &= chances[is_clear].prod() < GATE_CHANCE and is_explained.sum() >= LEAST_ROWS
        cells = tuple(np.array(skip.cells)[is_clear].tolist())
        return Skip(skip.column, skip.gate, cells), is_explained


def _declared(schema: Schema, setting: Any) -> dict[int, list[Skip]]:
    is_well_formed = isinstance(setting, Mapping) and all(
        gates is None or isinstance(gates, Mapping) for gates in setting.values()
    )
    if not is_well_formed:
        raise HowsureError(f"skips is 'auto', None, or such as {EXAMPLE}, and not {setting!r}.")
    declared: dict[int, list[Skip]] = {}
    for name, gates in setting.items():
        for column in _places(schema, name):
            declared[column] = [
                _skip(schema, column, gate, answers) for gate, answers in (gates or {}).items()
            ]
    return declared


def _places(schema: Schema, name: Any) -> list[int]:
    """Of the named column; of each box of a tick-all answer; and none if it is left out."""
    name = schema.names[name] if name in range(len(schema.names)) else str(name)
    if name not in schema.accepted:
        raise HowsureError(f"skips names {name!r}, which is no input.{hint(name, schema.accepted)}")
    names = schema.ticks[name].names if name in schema.ticks else [name]
    return [place for place, column in enumerate(schema.columns) if column.name in names]


def _skip(schema: Schema, column: int, gate_name: Any, answers: Any) -> Skip:
    places = _places(schema, gate_name)
    if len(places) != 1:
        raise HowsureError(f"skips depends on {gate_name!r}, which is not one column in use.")
    gate = schema.columns[places[0]]
    answers = (
        list(answers)
        if isinstance(answers, Sequence | set) and answers != str(answers)
        else [answers]
    )
    cells, is_unfamiliar = schema.cells(gate, pd.Series(answers))
    if (is_wrong := np.isnan(cells) | is_unfamiliar).any() or not answers:
        wrong = listed(answer for answer, own in zip(answers, is_wrong, strict=True) if own)
        raise HowsureError(
            f"skips needs answers that {gate.name!r} has ({gate.describe()[1]}), and not {wrong}."
        )
    return Skip(column, places[0], tuple(np.unique(cells).tolist()))


def _gates_first(schema: Schema, skips: list[Skip]) -> tuple[Skip, ...]:
    sorter = TopologicalSorter[int]()
    for skip in skips:
        sorter.add(skip.column, skip.gate)
    try:
        order = list(sorter.static_order())
    except CycleError as error:
        names = listed(schema.columns[place].name for place in error.args[1][1:])
        raise HowsureError(f"skips makes {names} depend on itself or each other.") from error
    return tuple(sorted(skips, key=lambda skip: order.index(skip.column)))
