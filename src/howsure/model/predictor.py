"""What a way of learning must give: a fixed function from cells to a family's outputs."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from enum import Enum, auto
from typing import Self

import numpy as np
import pandas as pd

from howsure.arrays import Array
from howsure.columns import Cells, Classes, Targets
from howsure.families import Family, Rescaling
from howsure.imputation import FEW_FILLS, InputModel, balanced
from howsure.model.group_effects import GroupEffects
from howsure.model.records import Cohort
from howsure.prediction import Source

MEANS_FILLS = 32
"""For `Detail.MEANS`. Their error is the same for all sets of answers, so differences are sharp."""


@dataclass(frozen=True)
class Sketch:
    """Rougher still than `Detail.MEANS`. Each of `count` sketches has a few fills of its own, so
    their errors average out."""

    number: int
    count: int

    def draws(self, total: int) -> Array:
        """One for each of its fills, among so many."""
        return (self.number * FEW_FILLS + np.arange(FEW_FILLS)) % total

    def uniforms(self, columns: int) -> Array:
        """(columns, fills). In a mixture the first line picks the component. There, each sketch has
        its own place within the strata, so that together they reach the small components."""
        within = np.full((columns, 1), 0.5)
        within[0] = (self.number + 0.5) / self.count
        rng = np.random.RandomState(self.number)  # NumPy guarantees this stream
        return balanced(rng.random((columns, FEW_FILLS)), within)


class Detail(Enum):
    MEANS = auto()
    """Nearly the same means from far less work, as one draw. For comparing many sets of answers."""

    REDUCED = auto()
    """What users get."""

    FULL = auto()
    """Every fill under every draw, with nothing approximated. It is the oracle for the others."""


class Predictor(ABC):
    @property
    @abstractmethod
    def family(self) -> Family:
        """That of its outputs. For a number, it describes the latent variable."""

    @property
    def family_name(self) -> str:
        """What users know the family as."""
        return self.family.name

    @property
    @abstractmethod
    def input_model(self) -> InputModel | None:
        """None if the inputs are no table."""

    @abstractmethod
    def with_input_model(self, inputs: InputModel) -> Self:
        """One that takes its fills from `inputs`."""

    @abstractmethod
    def source(self, cells: Cells, detail: Detail | Sketch) -> Source: ...

    @abstractmethod
    def rescaled(self, by: Rescaling) -> Self:
        """`by` has an entry for each draw."""

    @property
    def group_effects(self) -> GroupEffects | None:
        return None

    @abstractmethod
    def with_group_effects(self, effects: GroupEffects) -> Self: ...

    @abstractmethod
    def describe(self, outcome: Classes | Targets, cohort: Cohort) -> list[str]:
        """In a few sentences."""

    @property
    def is_posterior(self) -> bool:
        """Whether its draws are a posterior's, and so give an effect a range."""
        return False

    @property
    def converged(self) -> bool:
        return True

    @property
    def terms(self) -> list[str]:
        """The names of its coefficients, if it has any."""
        return []

    def summary(
        self, outcome: Classes | Targets, level: float, shrunk: bool = False
    ) -> pd.DataFrame:
        """A line for each coefficient, and for any other parameter that users can read."""
        return pd.DataFrame()
