"""What one model makes of the form: its cells, and every answer that it does not take as it is."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from enum import Enum
from functools import cached_property

from howsure.columns import Cells, Number
from howsure.model import Model
from howsure.web.fields import Field, Kind
from howsure.web.rows import as_rows
from howsure.web.typed import Answer


class Fate(Enum):
    """The gravest comes first. Each value follows a field's label, where there is little room."""

    HELD = "needs checking"
    UNREADABLE = "cannot be read"
    LEFT_OUT = "is left out"
    EXTRAPOLATED = "is extrapolated"
    LIMIT = "is taken as exact"
    UNKNOWN = "is new to the model"
    IGNORED = "does not apply"


@dataclass(frozen=True)
class Doubt:
    answer: Answer
    fate: Fate
    reason: str

    @property
    def rank(self) -> int:
        return list(Fate).index(self.fate)


@dataclass(frozen=True, eq=False)
class Reading:
    """
    Attributes:
        name: the model's, by which fields know its questions.
        fields, answers: by the name of the model's column.
        confirmed: the keys of the fields whose far values are to be used.
    """

    name: str
    model: Model
    fields: dict[str, Field]
    answers: dict[str, Answer]
    confirmed: Collection[str]

    @cached_property
    def cells(self) -> Cells:
        row = {
            column: answer.cell(answer.field.questions[self.name])
            for column, answer in self.answers.items()
        }
        return self.model.schema.read(as_rows([row], self.model))

    @cached_property
    def skipped(self) -> dict[str, str]:
        """The columns that do not apply, given the other answers; and a sentence on why."""
        schema, found = self.model.schema, {}
        for skip in schema.skips:
            if self.cells.values[skip.gate, 0] in skip.cells:
                gate = self.fields[schema.columns[skip.gate].name].label
                found[schema.columns[skip.column].name] = f"Does not apply, given “{gate}”."
        return found

    @cached_property
    def doubts(self) -> list[Doubt]:
        return sorted(self._doubts(), key=lambda doubt: doubt.rank)

    def _doubts(self) -> Iterator[Doubt]:
        names, blank, unfamiliar = self.model.schema.flags(self.cells)
        for place, name in enumerate(names):
            if not (answer := self.answers.get(name)):
                continue
            kind, column = answer.field.kind, answer.field.questions[self.name].column
            if name in self.skipped:
                yield Doubt(answer, Fate.IGNORED, f"{self.skipped[name]} It is left out.")
            elif answer.problem:
                yield Doubt(answer, Fate.UNREADABLE, f"{answer.problem} Until then it is left out.")
            elif blank[place, 0]:
                why = "Not in the training data" if kind == Kind.CHOICE else "Taken for “no answer”"
                yield Doubt(answer, Fate.LEFT_OUT, f"{why}, so it is left out.")
            elif isinstance(column, Number):
                cell = self.cells.values[place, 0]
                if not column.low <= cell <= column.high:
                    yield self._outside(answer, unfamiliar[place, 0] or _is_slip(cell, column))
                if answer.is_limit:
                    reason = f"“{answer.typed}” is only a limit, and is taken as this exact value."
                    yield Doubt(answer, Fate.LIMIT, reason)
            elif unfamiliar[place, 0]:
                fate = "a new one" if kind == Kind.GROUP else "one of the rare answers"
                yield Doubt(
                    answer, Fate.UNKNOWN, f"The model does not know it, and counts it as {fate}."
                )

    def _outside(self, answer: Answer, is_far: bool) -> Doubt:
        field = answer.field
        extent = field.extent(field.questions[self.name])
        where = f"{'Far outside' if is_far else 'Outside'} the training data ({extent})"
        if is_far and field.key not in self.confirmed:
            return Doubt(answer, Fate.HELD, f"{where}.")
        reason = f"{where}, so the result is an extrapolation, and less sure than it looks."
        return Doubt(answer, Fate.EXTRAPOLATED, reason)


def _is_slip(cell: float, column: Number) -> bool:
    """A stray minus sign or a smaller unit gives a value that a wide range would let pass."""
    return column.low >= 0 and cell < column.low / 2
