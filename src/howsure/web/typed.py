"""From what a person typed in a field, to an answer that every model can take."""

import math
from dataclasses import dataclass
from typing import cast

import pandas as pd

from howsure.columns import Number
from howsure.columns.figures import Figure
from howsure.columns.units import factor
from howsure.errors import HowsureError
from howsure.web.fields import Field, Kind, Question
from howsure.web.wording import with_unit

NOT_A_NUMBER = "Enter a number, such as 12 or 12.5."
NOT_A_DATE = "Enter a date that exists, with the year first: 2024-12-31."


@dataclass(frozen=True)
class Answer:
    """
    Attributes:
        value: a number in the field's unit, or text.
        written: the value as it was understood.
        problem: why it cannot be read, and what to do. Then it has no value.
    """

    field: Field
    typed: str
    value: float | str | None
    written: str
    problem: str = ""

    @property
    def is_as_typed(self) -> bool:
        return self.written in (self.typed, with_unit(self.typed, self.field.unit))

    @property
    def is_limit(self) -> bool:
        """Whether a number was typed as in ">10", and has lost its sign."""
        figure = Figure.read(self.typed)
        return isinstance(self.value, float) and figure is not None and bool(figure.bound)

    def cell(self, question: Question) -> object:
        """In the spelling and the unit of one model."""
        if isinstance(self.value, float):
            return self.value * self.field.scale(question)
        level = question.value_of(self.value) if self.value else None
        return self.value if level is None else level


def read_answer(field: Field, typed: str) -> Answer:
    try:
        value, written = _understood(field, typed)
    except HowsureError as error:
        return Answer(field, typed, None, typed, str(error))
    return Answer(field, typed, value, written)


def read_number(typed: str, unit: str) -> float:
    """With a decimal point or comma, and in `unit` or any that converts to it."""
    if not (figure := Figure.read(typed)):
        raise HowsureError(NOT_A_NUMBER)
    if figure.doubtful_mark == ",":
        raise HowsureError(f"Enter {figure.number('.')} or {figure.number(',')}: it may be either.")
    scale = factor(figure.unit, unit)
    if scale is None or (figure.unit and not unit):
        raise HowsureError(f"Enter it in {unit}." if unit else "Enter the number without a unit.")
    number = float(figure.number()) * scale
    if not math.isfinite(number):
        raise HowsureError(NOT_A_NUMBER)
    return number


def _understood(field: Field, typed: str) -> tuple[float | str, str]:
    """An answer's value, and that value in writing."""
    if field.kind in (Kind.CHOICE, Kind.GROUP):
        return typed, typed
    question = field.first
    if field.kind == Kind.DATE:
        days = _as_in_a_table(question, typed, NOT_A_DATE)
        return typed, cast(Number, question.column).written(days)
    if Figure.read(typed):
        number = read_number(typed, field.unit)
    else:  # a time such as 1:30, or the label of a code
        number = _as_in_a_table(question, typed, NOT_A_NUMBER) / field.scale(question)
    is_plain = typed.replace(".", "", 1).isdecimal()
    return number, with_unit(typed if is_plain else f"{number:.10g}", field.unit)


def _as_in_a_table(question: Question, typed: str, problem: str) -> float:
    column = cast(Number, question.column)
    try:
        (cell,), _ = question.model.schema.cells(column, pd.Series([typed]))
    except HowsureError as error:
        raise HowsureError(problem) from error
    if not math.isfinite(cell):
        raise HowsureError(problem)
    return float(cell)
