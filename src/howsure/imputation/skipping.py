"""Fills for a table in which some questions do not apply.

An input model knows nothing of skips. It is learned as if such cells were blank, so it describes
the answers that people would give if they were asked. This turns its fills into the table's own.
"""

import numpy as np

from howsure.arrays import Array
from howsure.columns import Schema
from howsure.columns.skips import skipped
from howsure.imputation.blanks import Blanks, Fills


class Skipping:
    """For one table's `values`, whose NaNs are the model's blanks.

    Attributes:
        blanks: those that are left.
    """

    def __init__(self, schema: Schema, values: Array, of_model: Blanks) -> None:
        is_skipped = skipped(schema.skips, values)
        self.schema = schema
        self.is_blank = np.isnan(values) & ~is_skipped
        self.blanks = Blanks(np.repeat(self.is_blank, schema.widths, axis=0))
        self.is_kept = self.blanks.mask.take(of_model.flat)

    def __call__(self, of_model: Fills) -> Fills:
        """Under a blank gate, a column's terms are 0 in the fills where it does not apply."""
        fills = Fills(of_model.known, self.blanks, of_model.values[self.is_kept])
        applies: dict[int, Array] = {}  # by column: (rows where it is blank, fills)
        columns, spans, count = self.schema.columns, self.schema.spans, fills.values.shape[1]
        for skip in self.schema.skips:
            column_blank, gate_blank = self.is_blank[skip.column], self.is_blank[skip.gate]
            if not (column_blank & gate_blank).any():
                continue
            gate = fills.of(spans[skip.gate], np.flatnonzero(gate_blank))
            closes = np.isin(columns[skip.gate].cells_of(gate), skip.cells)
            closes &= applies.get(skip.gate, True)
            own = applies.setdefault(skip.column, np.ones((column_blank.sum(), count), bool))
            own[gate_blank[column_blank]] &= ~closes[column_blank[gate_blank]]
        for column, own in applies.items():
            fills.values[self.blanks.of(spans[column])].reshape(-1, *own.shape)[:] *= own
        return fills
