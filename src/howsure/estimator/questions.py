"""A model as a function of which answers it is given."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from howsure.arrays import Array
from howsure.columns import Cells, Schema
from howsure.errors import HowsureError
from howsure.estimator.predictor import FixedFunction, Predictor

MOST_INPUTS = 1000


@dataclass(frozen=True, eq=False)
class Questions:
    """*Answers* are (inputs, rows): a table's cells, with the group as one more input."""

    schema: Schema
    predictor: Predictor
    prediction: Callable[[Cells, FixedFunction], Any]

    def __post_init__(self) -> None:
        if not self.schema.columns:
            raise HowsureError(
                "This needs a model of a table's columns, and not one with network=."
            )
        if len(self.names) > MOST_INPUTS:
            raise HowsureError(
                f"The model has {len(self.names):,} inputs, and this is limited to {MOST_INPUTS:,}."
            )

    @cached_property
    def names(self) -> list[str]:
        groups = [self.schema.groups.name] if self.schema.groups else []
        return [column.name for column in self.schema.columns] + groups

    def answers(self, cells: Cells) -> Array:
        return cells.values if cells.groups is None else np.vstack([cells.values, cells.groups])

    def expected(self, answers: Array, exact: bool = False) -> Array:
        """(rows, classes or targets). The sketch's errors are shared, so differences are sharp."""
        values = answers[: len(self.schema.columns)]
        groups = answers[-1] if self.schema.groups else None
        cells = Cells(values, np.zeros(values.shape, bool), pd.RangeIndex(values.shape[1]), groups)
        return np.asarray(
            self.prediction(cells, self.predictor if exact else self.predictor.sketch).expected()
        )

    def table(self, values: Array, index: pd.Index) -> pd.DataFrame:
        """(rows, inputs) under the training table's columns. One that was left out gets 0."""
        table = pd.DataFrame(values, index, self.names)
        return table.reindex(columns=list(self.schema.names), fill_value=0.0)
