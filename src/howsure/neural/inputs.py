"""What an ensemble needs of its inputs: a network that takes them, and arrays to run it on."""

from abc import ABC, abstractmethod
from typing import Self

import numpy as np

from howsure.arrays import Array
from howsure.columns import Cells
from howsure.imputation import InputModel
from howsure.model import Sketch, Training
from howsure.neural.architecture import Architecture, Network
from howsure.neural.optimiser import Pace, usual_paces
from howsure.neural.recipes import BETWEEN, Recipe
from howsure.prediction import Layout


class NetworkInputs(ABC):
    """Inputs without blanks have one fill, and need no input model."""

    @abstractmethod
    def network(self, outputs: int, rng: np.random.Generator, recipe: Recipe = BETWEEN) -> Network:
        """With random weights. Only networks that `have_waves` follow the recipe."""

    @abstractmethod
    def training(self, data: Training, rng: np.random.Generator) -> Array:
        """(fills, rows, ...), for the rows with an outcome. Rows' fills are independent."""

    @abstractmethod
    def complete(self, cells: Cells, rows: Array) -> Array:
        """(rows, fills, ...), with one fill if the rows have no blanks."""

    @abstractmethod
    def describe(self) -> str:
        """The network, in a few words."""

    def architecture(self, outputs: int) -> Architecture:
        return Architecture.of(self.network(outputs, np.random.default_rng(0)), self.output_layout)

    def paces(self, outputs: int, recipe: Recipe, rows: int) -> list[Pace]:
        """How each of the network's weights learns, from so many rows."""
        return usual_paces(self.network(outputs, np.random.default_rng(0)).arrays().weights)

    @property
    def output_layout(self) -> Layout:
        return Layout()

    @property
    def input_model(self) -> InputModel | None:
        return None

    @property
    def fills(self) -> int:
        return 1

    def with_fills(self, count: int) -> Self:
        return self

    def sketched(self, sketch: Sketch) -> Self:
        return self

    @property
    def have_waves(self) -> bool:
        """Whether the network has periodic features, for which a recipe must be chosen."""
        return False
