"""One prediction whose rows come from several models, as out-of-fold predictions do.

Each fold's model may have picked its own family, bounds and transformation. So every question goes
to the folds' own predictions, and their answers are put back in the table's order.
"""

from collections.abc import Callable, Iterator, Sequence
from copy import copy
from dataclasses import replace
from typing import Any, Self

import numpy as np
import pandas as pd

from howsure.arrays import Array
from howsure.columns import Classes, Targets
from howsure.prediction import ClassPrediction, NumberPrediction, Prediction, Rows, TimePrediction
from howsure.prediction.distribution import Distribution
from howsure.prediction.prediction import Chosen, Results, Seed
from howsure.prediction.thresholds import Threshold


def stitched(
    parts: Sequence[Prediction], positions: Sequence[Array], outcome: Classes | Targets
) -> Prediction:
    """`positions` has, for each part, the places of its rows in the whole."""
    kind: type[Stitched] = StitchedClasses
    if isinstance(outcome, Targets):
        kind = StitchedTimes if outcome.is_time else StitchedNumbers
    return kind(parts, np.argsort(np.concatenate(positions)), outcome)


class Stitched(Prediction):
    """A row's *place* counts through all the parts, one after another. `source` is only the first
    part's, for what they all share."""

    def __init__(
        self, parts: Sequence[Prediction], places: Array, outcome: Classes | Targets
    ) -> None:
        own = [part.rows for part in parts]
        index: pd.Index = own[0].index.append([rows.index for rows in own[1:]])
        blanks = np.concatenate([rows.blanks for rows in own])
        unfamiliar = np.concatenate([rows.unfamiliar for rows in own])
        rows = Rows(np.arange(len(index)), index, blanks, unfamiliar).take(places)
        super().__init__(parts[0].source, rows, outcome)
        self.parts = parts

    @classmethod
    def serves(cls, outcome: Classes | Targets) -> bool:
        return False  # `stitched` makes it

    def __getitem__(self, rows: Chosen) -> Self:
        some = copy(self)
        some.rows, some._known_parts = self.rows[rows], None
        return some

    def in_one_pass(self, question: Callable[[Any, Array], Results]) -> Results:
        return self._joined(
            lambda part, own: part.in_one_pass(lambda block, at: question(block, own[at]))
        )

    def _gather(self, question: Callable[[Distribution, Array], Results]) -> Results:
        return self._joined(
            lambda part, own: part._gather(lambda block, at: question(block, own[at]))
        )

    def notes(self) -> dict[str, Array]:
        return dict(self._joined(lambda part, _: part.notes()))

    def _have_one_draw(self) -> Array:
        return self._joined(lambda part, _: {"result": part._have_one_draw()})["result"]

    def _samples(self, n: int, random_state: Seed) -> Iterator[tuple[Array, Array]]:
        rng = np.random.default_rng(random_state)
        for part, positions in self._pieces():
            for at, samples in part._samples(n, rng):
                yield positions[at], samples

    def _reaches(self, threshold: Threshold) -> Prediction:
        parts = [part._reaches(replace(threshold, outcome=part.outcome)) for part in self.parts]
        return StitchedClasses(parts, self.rows.places, threshold.as_outcome())

    def _pieces(self) -> Iterator[tuple[Prediction, Array]]:
        """Each part's prediction for those of these rows that it has, and their positions."""
        self._require_rows()
        places = self.rows.places
        for part in self.parts:
            if len(positions := np.flatnonzero((places >= 0) & (places < len(part)))):
                yield part[places[positions]], positions
            places = places - len(part)

    def _joined(self, ask: Callable[[Prediction, Array], Results]) -> Results:
        pieces = list(self._pieces())
        results = [ask(*piece) for piece in pieces]
        order = np.argsort(np.concatenate([positions for _, positions in pieces]))
        return {name: np.concatenate([own[name] for own in results])[order] for name in results[0]}


class StitchedClasses(Stitched, ClassPrediction):
    pass


class StitchedNumbers(Stitched, NumberPrediction):
    @property
    def is_count(self) -> bool:
        return all(part.source.family.support.whole for part in self.parts)


class StitchedTimes(Stitched, TimePrediction):
    """Each row's mean is restricted to the longest follow-up in its own fold's training rows."""
