"""The best question to ask next, and how far each answer moved a result."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from howsure.arrays import Array
from howsure.columns import Column
from howsure.model.ask_next import ask_next
from howsure.model.explain import explain
from howsure.model.predictor import Detail
from howsure.model.questions import Questions
from howsure.web.doubts import Reading
from howsure.web.fields import Field
from howsure.web.figures import Amounts, Chances
from howsure.web.measure import Measure

MOST_REASONS, MOST_CHOICES = 6, 8


@dataclass(frozen=True)
class NextQuestion:
    field: Field
    outcomes: dict[str, str]  # the measure under each choice, if these are few


@dataclass(frozen=True)
class Reason:
    text: str
    change: str
    size: float  # from -1 to 1


@dataclass(frozen=True)
class Reasons:
    base: str  # the measure with no answers
    lines: list[Reason]


def next_question(
    reading: Reading, measure: Measure, writer: Amounts | Chances
) -> NextQuestion | None:
    model = measure.model
    worth = ask_next(model, reading.cells, model.outcome.place(None)).iloc[0]
    worth = worth.drop(list(reading.answers))  # one that was left out has been asked
    if not worth.max() > 0:
        return None
    field = reading.fields[worth.idxmax()]
    question = field.questions[reading.name]
    if question.column is None or not 0 < len(question.choices) <= MOST_CHOICES:
        return NextQuestion(field, {})
    texts = [text for text in field.choices if question.value_of(text) is not None]
    values = pd.Series(map(question.value_of, texts))
    expected = _under_each(values, question.column, reading, measure)
    return NextQuestion(field, dict(zip(texts, map(writer.value, expected), strict=True)))


def _under_each(values: pd.Series, column: Column, reading: Reading, measure: Measure) -> Array:
    """The measure, with each of these values for the column."""
    questions = Questions(measure.model)
    trials = np.repeat(questions.answers(reading.cells), len(values), axis=1)
    trials[questions.names.index(column.name)], _ = questions.schema.cells(column, values)
    return questions.expected(trials, Detail.REDUCED)[:, measure.place]


def reasons(reading: Reading, measure: Measure, writer: Amounts | Chances) -> Reasons:
    def text_of(name: str) -> str:
        answer = reading.answers.get(name)
        written = answer.written if answer else "implied by another answer"
        return f"{reading.fields[name].label}: {written}"

    table = explain(measure.model, reading.cells, measure.place)
    moves = [(text_of(name), move) for name, move in table.iloc[0].items() if move]
    moves.sort(key=lambda pair: -abs(pair[1]))
    if len(rest := moves[MOST_REASONS:]) > 1:
        moves[MOST_REASONS:] = [(f"{len(rest)} other answers", sum(move for _, move in rest))]
    widest = max((abs(move) for _, move in moves), default=1)
    lines = [Reason(text, writer.change(move), move / widest) for text, move in moves]
    return Reasons(writer.value(table.attrs["base"]), [line for line in lines if line.change])
