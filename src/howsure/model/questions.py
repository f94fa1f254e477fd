"""A model as a function of which answers it is given."""

import numpy as np
import pandas as pd

from howsure.arrays import Array
from howsure.columns import Cells
from howsure.errors import HowsureError
from howsure.model.model import Model
from howsure.model.predictor import Detail, Sketch

MOST_INPUTS = 1000
"""The work for a row grows with the square of the inputs, or faster."""


class Questions:
    """*Answers* are (inputs, rows): a table's cells, with any group as one more input, the last."""

    def __init__(self, model: Model) -> None:
        schema, input_model = model.schema, model.predictor.input_model
        if input_model is None:
            raise HowsureError(
                "This needs a model of a table's columns, and not one with network=."
            )
        self.model = model
        self.schema = schema
        self.input_model = model.assigning.input_model or input_model
        self.names = [column.name for column in schema.columns]
        if schema.groups:
            self.names.append(schema.groups.name)
        if len(self.names) > MOST_INPUTS:
            raise HowsureError(
                f"The model has {len(self.names):,} inputs, and this is limited to {MOST_INPUTS:,}."
            )

    def answers(self, cells: Cells) -> Array:
        return cells.values if cells.groups is None else np.vstack([cells.values, cells.groups])

    def expected(self, answers: Array, detail: Detail | Sketch = Detail.MEANS) -> Array:
        """(rows, classes or targets)."""
        values = answers[: len(self.schema.columns)]
        groups = answers[-1] if self.schema.groups else None
        cells = Cells(values, np.zeros(values.shape, bool), pd.RangeIndex(values.shape[1]), groups)
        return self.model.predict_cells(self.schema.with_skips(cells), detail).expected()

    def table(self, values: Array, index: pd.Index) -> pd.DataFrame:
        """(rows, inputs) under the training table's columns. One that was left out gets 0."""
        table = pd.DataFrame(values, index, self.names)
        return table.reindex(columns=list(self.schema.fields), fill_value=0.0)
