"""A fitted model. It is what is saved, and all that evaluation and the web page need."""

from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import pandas as pd

from howsure.columns import Cells, Classes, Schema, Targets, as_table
from howsure.errors import counted
from howsure.families import Observations
from howsure.imputation.novelty import Familiarity, novelty
from howsure.model.assignment import CAUSAL, Assigned
from howsure.model.extrapolation import Extrapolated, Extrapolation
from howsure.model.predictor import Detail, Predictor, Sketch
from howsure.model.reading import read_new_outcomes
from howsure.model.records import Cohort, Validation, Wording
from howsure.prediction import Prediction, Rows, Source
from howsure.prediction.rows import Novelty
from howsure.prediction.together import Dependence, Neighbours


@dataclass(frozen=True, eq=False)
class Model:
    """`schema` reads a table, `predictor` turns its cells into outputs, for `outcome`."""

    schema: Schema
    predictor: Predictor
    outcome: Classes | Targets
    cohort: Cohort
    wording: Wording
    validation: Validation | None = None
    recalibrations: tuple[str, ...] = ()  # a sentence on each
    familiarity: Familiarity | None = None
    extrapolation: Extrapolation | None = None
    dependence: Dependence | None = None

    def predict_dist(self, X: Any) -> Prediction:
        """For a user's table. Columns match by name, and an absent one is blank."""
        return self.predict_cells(self.schema.read(X))

    def predict_cells(self, cells: Cells, detail: Detail | Sketch = Detail.REDUCED) -> Prediction:
        rows = Rows.of(cells.index, *self.schema.flags(cells))
        if input_model := self.predictor.input_model:
            of_table = Novelty(
                partial(novelty, input_model, self.familiarity),
                cells.values,
                bool(self.familiarity),
            )
            rows = replace(rows, novelty=of_table)
        if self.dependence:
            neighbours = Neighbours(self.dependence, cells.groups, cells.along, self.schema.along)
            rows = replace(rows, neighbours=neighbours)
        return Prediction.of(self.source(cells, detail), rows, self.outcome)

    def source(self, cells: Cells, detail: Detail | Sketch) -> Source:
        source_of = partial(self.assigning.source, detail=detail)
        if self.extrapolation is None:
            return source_of(cells)
        return Extrapolated(self.extrapolation, source_of, cells, detail, self.outcome.scales)

    @cached_property
    def assigning(self) -> Predictor:
        """The predictor, with fills that ignore any treatment; see `assignment`."""
        inputs = self.predictor.input_model
        if self.schema.treatment is None or inputs is None:
            return self.predictor
        return self.predictor.with_input_model(Assigned(inputs))

    def read_outcome(self, y: Any, rows: int) -> Observations:
        """Places of classes, or numbers shaped (rows, targets)."""
        return read_new_outcomes(self.outcome, y, rows, self.schema.codes, self.schema.codebook)

    def read_groups(self, X: Any) -> pd.Series | None:
        """The column of X that named the groups in training, if there was one and X has it."""
        if self.cohort.group is None:
            return None
        table, named = as_table(X)
        name = self.schema.find(table, named).get(self.cohort.group)
        return None if name is None else table[name]

    def describe(self) -> list[str]:
        """The model in a few sentences."""
        lines = self.predictor.describe(self.outcome, self.cohort)
        for name, scale in zip(self.outcome.names, self.outcome.scales, strict=False):
            if bounds := scale.bounds.describe():
                lines = [*lines, f"{name} has {bounds}."]
        lines = [*lines, *self.describe_censoring()]
        if input_model := self.predictor.input_model:
            lines += input_model.describe()
        if self.dependence and (along := self.schema.along):
            lines.append(self.dependence.noise.describe(along.name))
        if self.schema.treatment:
            reference = self.schema.columns[self.schema.treatment_place].levels[0]  # type: ignore[union-attr]
            lines += [f"The treatment is {self.schema.treatment!r}, against {reference}.", CAUSAL]
        groups = self.schema.groups
        if groups and (hashed := len(groups.labels) - len(groups.listed)):
            lines = [*lines, f"{hashed:,} of those labels could be people's, and are only hashes."]
        return [*lines, *self.recalibrations]

    def describe_censoring(self) -> list[str]:
        outcome, rows, censored = self.outcome, self.cohort.rows, self.cohort.censored_rows
        if isinstance(outcome, Targets) and outcome.is_time:
            return [
                f"{outcome.name} is a time to an event, which {rows - censored:,} of "
                f"{counted(rows, 'row')} had. The longest follow-up was {outcome.follow_up:.12g}: "
                "nothing is known past it, and means are restricted to it."
            ]
        return [f"The outcome is censored in {censored:,} of {rows:,} rows."] if censored else []

    def summary(self, level: float = 0.9, shrunk: bool = False) -> pd.DataFrame:
        """See `Predictor.summary`."""
        table = self.predictor.summary(self.outcome, level, shrunk)
        table.attrs["notes"] = [*self.describe(), *table.attrs.get("key", [])]
        return table
