"""Which rows a prediction is for."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from howsure.arrays import Array
from howsure.prediction.together import Neighbours, in_series

UNUSUAL, COMBINATION = 0.996, "(unusual combination)"
"""A row of more novelty is named. That leaves room for error under a promise of 1 in 100."""

GREAT_DOUBT, FAR = 0.4, "(far from the training rows)"
"""So is a row of more doubt, which adds about a third of the outcome's variance to `model`."""


class Novelty(NamedTuple):
    """It is only worked out on request.

    Attributes:
        of: a function of some rows' cells.
        values: the cells of the whole table, (inputs, rows).
        is_measured: whether it was checked against the training rows, and so can name a row.
    """

    of: Callable[[Array], Array]
    values: Array
    is_measured: bool


@dataclass(frozen=True, eq=False)
class Rows:
    """
    Attributes:
        places: of the rows in the table that the source reads.
        index: their labels in the user's table.
        blanks: how many inputs are blank in each.
        unfamiliar: as text, the inputs that are unlike the training data in each.
        novelty: None if the inputs are no table.
        neighbours: of the whole table.
    """

    places: Array
    index: pd.Index
    blanks: Array
    unfamiliar: Array
    novelty: Novelty | None = None
    neighbours: Neighbours = field(default_factory=Neighbours)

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

    def __getitem__(self, rows: ArrayLike | slice) -> Rows:
        at = np.atleast_1d(np.arange(len(self))[rows])  # type: ignore[index]
        return self.take(at)

    def take(self, at: Array) -> Rows:
        """The rows at these positions."""
        own = self.places[at], self.index[at], self.blanks[at], self.unfamiliar[at]
        return Rows(*own, self.novelty, self.neighbours)

    def in_series(self) -> tuple[Array, Array]:
        """See `together.in_series`."""
        _, groups, along, _ = self.neighbours
        own = (None if whole is None else whole[self.places] for whole in (groups, along))
        return in_series(next(own), next(own), len(self))

    def notes(self, doubts: Array) -> dict[str, Array]:
        """The columns that say what was amiss with each row's inputs. `doubts` are the source's."""
        notes = {"blanks": self.blanks, "unfamiliar": self.unfamiliar}
        is_unusual = np.zeros(len(self), bool)
        if self.novelty:
            notes["novelty"] = self.novelty.of(self.novelty.values[:, self.places])
            is_unusual = (notes["novelty"] > UNUSUAL) & self.novelty.is_measured
        # A single answer that is unfamiliar has been named already, and is the likely cause.
        causes = [self.unfamiliar != "", is_unusual, doubts > GREAT_DOUBT]
        return notes | {"unfamiliar": np.select(causes, [self.unfamiliar, COMBINATION, FAR], "")}
