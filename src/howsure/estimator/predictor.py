"""What the shared code needs of a fitted model."""

from typing import Protocol

from howsure.arrays import Array
from howsure.columns import Cells, Schema
from howsure.estimator.adjustment import Adjustment
from howsure.imputation import Holes
from howsure.prediction import Source


class FixedFunction(Protocol):
    """A fixed function from cells to a family's outputs."""

    def source(self, schema: Schema, cells: Cells) -> Source: ...


class Predictor(FixedFunction, Protocol):
    def fills(self, schema: Schema, values: Array, ranks: Array) -> tuple[Holes, Array]:
        """What the input model takes the blanks of all the columns to be."""

    @property
    def sketch(self) -> FixedFunction:
        """Nearly the same means from far less work, for comparing many sets of answers."""

    def adjusted(self, adjustment: Adjustment) -> "Predictor": ...
