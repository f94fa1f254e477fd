"""Which rows a prediction is for."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from howsure.arrays import Array


@dataclass(frozen=True, eq=False)
class Rows:
    """
    Attributes:
        places: of the rows in the table that the source reads.
        index: their labels in the user's table.
        blanks: how many inputs are blank in each.
        unfamiliar: as text, the inputs that are unlike the training data in each.
    """

    places: Array
    index: pd.Index
    blanks: Array
    unfamiliar: Array

    @classmethod
    def of(cls, index: pd.Index, names: list[str], blank: Array, unfamiliar: Array) -> Self:
        """All the rows of a table. `blank` and `unfamiliar` are (inputs, rows), in bool."""
        text = np.full(len(index), "", dtype=object)
        for name, flagged in zip(names, unfamiliar, strict=True):
            if flagged.any():
                text[flagged & (text != "")] += ", "
                text[flagged] += name
        return cls(np.arange(len(index)), index, blank.sum(axis=0), text)

    @classmethod
    def complete(cls, count: int) -> Self:
        """So many rows, with nothing amiss."""
        no_inputs = np.zeros((0, count), dtype=bool)
        return cls.of(pd.RangeIndex(count), [], no_inputs, no_inputs)

    def __len__(self) -> int:
        return len(self.places)

    def __getitem__(self, rows: ArrayLike | slice) -> "Rows":
        at = np.atleast_1d(np.arange(len(self))[rows])  # type: ignore[index]
        return self.take(at)

    def take(self, at: Array) -> "Rows":
        """The rows at these positions."""
        return Rows(self.places[at], self.index[at], self.blanks[at], self.unfamiliar[at])
