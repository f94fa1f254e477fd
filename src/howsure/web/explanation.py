"""The best question to ask next, and how far each answer moved a result."""

from dataclasses import dataclass

from howsure.model.ask_next import ask_next
from howsure.model.explain import explain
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
    field = reading.fields[name := worth.idxmax()]
    own = field.questions[reading.name].choices
    if not 0 < len(own) <= MOST_CHOICES:
        return NextQuestion(field, {})
    trials = {text: {name: own[key].value} for key, text in field.choices.items() if key in own}
    expected = model.predict_dist(reading.table(*trials.values())).expected()[:, measure.place]
    return NextQuestion(field, dict(zip(trials, map(writer.value, expected), strict=True)))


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
