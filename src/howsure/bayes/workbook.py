"""An `Equation` as an Excel workbook that works out a prediction, with ordinary `formulas`.

| Sheet    | Holds                                                                         |
|----------|-------------------------------------------------------------------------------|
| predict  | The answers, which the user types; and the result.                            |
| answers  | Each answer as the tables take it, beside the cells that this goes by.        |
| equation | The tables, and each line's *weight*: 1 for the level given, or for a number, |
|          | its share in going straight between two lines.                                |
| draws    | Each part's weighted sum, and the result, under each draw.                    |

Each sheet is written by one class, from those before it; the results come last. Rows count from 1,
as in formulas. Names and levels are written as text, and formulas only refer to their cells. So
nothing from the user's table can run.
"""

from itertools import groupby, product
from typing import IO, Any, NamedTuple

import numpy as np
from xlsxwriter import Workbook
from xlsxwriter.utility import xl_col_to_name

from howsure.bayes import formulas
from howsure.bayes.equation import (
    LIMIT,
    NOT_ASKED,
    OTHER_GROUP,
    SCORE,
    SPREAD,
    Equation,
    Key,
    Table,
    key_of,
)
from howsure.columns import Classes, Number, Targets
from howsure.scales.rounding import TOLERANCE

FIRST_DRAW = 7
"""Column H of the sheets "equation" and "draws". G has the mean, and F of "equation" the weight."""

INCOMPLETE = "Answer every question with a value that it takes"
NO_VALUE = "Give a value for the outcome above"


def write_workbook(equation: Equation, stream: IO[bytes]) -> None:
    with Workbook(stream, {"in_memory": True}) as book:
        form = _Form(book, equation)
        answers = _Answers(book, equation, form.entries)
        lines = _Lines(book, equation, answers.cells)
        draws = _Draws(book, equation, lines)
        form.finish(_results(equation, answers.cells, lines, draws), lines.are_looked_up())


class Result(NamedTuple):
    title: str
    formula: str
    is_chance: bool = True


class Span(NamedTuple):
    """A table's rows of the sheet "equation"."""

    table: Table
    first: int
    last: int

    def column(self, letter: str) -> str:
        return f"equation!{letter}{self.first}:{letter}{self.last}"


class _Form:
    """`entries` has the cell in which each answer is typed, by name."""

    def __init__(self, book: Any, equation: Equation) -> None:
        self.book, self.equation = book, equation
        self.sheet, self.bold = book.add_worksheet("predict"), book.add_format({"bold": True})
        self.sheet.write_row("A1", ["Input", "Answer", "It takes"], self.bold)
        for place, width in enumerate((36, 18, 56)):
            self.sheet.set_column(place, place, width)

        entry = book.add_format({"bg_color": "#fff8dc", "border": 1, "align": "right"})
        self.entries: dict[str, str] = {}
        for row, (name, keys) in enumerate(equation.questions().items(), 2):
            self.sheet.write_string(f"A{row}", name)
            self.sheet.write_blank(f"B{row}", None, entry)
            self.sheet.write_string(f"C{row}", self._takes(name, keys))
            self.entries[name] = f"predict!$B${row}"

    def _takes(self, name: str, keys: list[Key]) -> str:
        numbers = [key for key in keys if isinstance(key, float)]
        column = next((own for own in self.equation.model.schema.columns if own.name == name), None)
        written = column.written if isinstance(column, Number) else "{:.6g}".format
        extent = [f"{written(numbers[0])} to {written(numbers[-1])}"] if numbers else []
        levels = [key for key in keys if isinstance(key, str) and key != NOT_ASKED]
        unasked = ["ignored where it does not apply"] if NOT_ASKED in keys else []
        return "; ".join([*extent, *levels, *unasked])

    def finish(self, results: list[Result], is_complete: str) -> None:
        """The results and the notes go under the questions, each after an empty row."""
        percent = self.book.add_format({"bold": True, "num_format": "0.0%"})
        first = len(self.entries) + 3
        for row, (title, formula, is_chance) in enumerate(results, first):
            self.sheet.write_string(f"A{row}", title, self.bold)
            shown = f'IF({is_complete},{formula},"{INCOMPLETE}")'
            _write_formula(self.sheet, f"B{row}", shown, percent if is_chance else self.bold)

        wrapped = self.book.add_format({"text_wrap": True})
        notes = [*self.equation.model.describe(), *self.equation.instructions()]
        for row, text in enumerate(notes, first + len(results) + 1):
            self.sheet.merge_range(f"A{row}:C{row}", "", wrapped)
            self.sheet.write_string(f"A{row}", text, wrapped)
            self.sheet.set_row(row - 1, 15 * (len(text) // 100 + 1))


class _Answers:
    """`cells` has each answer as the model reads it, by name. A date counts days, a question that
    does not apply is `NOT_ASKED`, and a rounded outcome is the end of what it stands for."""

    def __init__(self, book: Any, equation: Equation, entries: dict[str, str]) -> None:
        self.sheet, self.model = book.add_worksheet("answers"), equation.model
        self.rows = {name: row for row, name in enumerate(entries, 1)}
        self.cells = {name: f"answers!$B${row}" for name, row in self.rows.items()}
        self.free_row = len(entries) + 2
        columns = {column.name: column for column in self.model.schema.columns}
        outcome = self.model.outcome
        for name, entry in entries.items():
            column, answer = columns.get(name), entry
            if isinstance(column, Number) and column.unit == "date":
                answer = formulas.days_since_1970(entry)
            elif name == outcome.name and isinstance(outcome, Targets) and not outcome.is_time:
                answer = f'IF(ISNUMBER({entry}),{self._boundary(entry, outcome)},"")'
            answer = f'IF(OR(ISBLANK({entry}),{entry}&""="{NOT_ASKED}"),"",{answer})'
            if closed := self._closed_gates(name):
                answer = f'IF(OR({",".join(closed)}),"{NOT_ASKED}",{answer})'
            self.sheet.write_string(f"A{self.rows[name]}", name)
            _write_formula(self.sheet, f"B{self.rows[name]}", answer)

    def _closed_gates(self, name: str) -> list[str]:
        """A condition for each answer under which this question does not apply."""
        columns, conditions = self.model.schema.columns, []
        for skip in self.model.schema.skips:
            if columns[skip.column].name == name:
                gate = columns[skip.gate]
                for cell in skip.cells:
                    row = self._note(f"closes {name}", [str(key_of(gate, cell)).removesuffix(".0")])
                    conditions.append(formulas.is_same_text(f"B{row}", self.cells[gate.name]))
        return conditions

    def _boundary(self, entry: str, outcome: Targets) -> str:
        """As `Rounding.boundary`. A value just under a shared one ends where that one starts."""
        rounding, rows = outcome.roundings[0], []
        for value, down, up in rounding.shared.T.tolist():
            start = value - TOLERANCE * min(down, up)
            rows.append(self._note("from, to, ends at", [value - down, start, value - down]))
            rows.append(self._note("from, to, ends at", [start, value + up, value + up]))
        by_step = formulas.end_of_step(entry, float(rounding.step))
        if not rows:
            return by_step
        starts, ends, results = (f"{own}{rows[0]}:{own}{rows[-1]}" for own in "BCD")
        return formulas.by_stretch(entry, starts, ends, results, by_step)

    def _note(self, title: str, values: list[str] | list[float]) -> int:
        """Writes a row under the answers, and gives its number."""
        row, self.free_row = self.free_row, self.free_row + 1
        for place, value in enumerate([title, *values]):
            write = self.sheet.write_string if isinstance(value, str) else self.sheet.write_number
            write(row - 1, place, value)
        return row


class _Lines:
    """The sheet "equation". A line's first input has columns B and C, and any second D and E."""

    def __init__(self, book: Any, equation: Equation, answers: dict[str, str]) -> None:
        self.sheet, self.answers = book.add_worksheet("equation"), answers
        heads = ["part", "input", "value", "input_2", "value_2", "weight", "mean"]
        heads += [f"draw_{draw + 1}" for draw in range(equation.draws)]
        self.sheet.write_row("A1", heads, book.add_format({"bold": True}))
        self.sheet.freeze_panes("F2")
        self.sheet.set_column("A:E", 16)
        self.spans: list[Span] = []
        for table in equation.tables:
            first = self.spans[-1].last + 1 if self.spans else 2
            self.spans.append(Span(table, first, first + len(table.points) - 1))
            self._write(table, first)

    def are_looked_up(self) -> str:
        """In a table whose answers it has, the weights add up to 1."""
        of_inputs = [span for span in self.spans if span.table.part.startswith(SCORE)]
        return f"ABS(SUM(equation!F2:F{of_inputs[-1].last})-{len(of_inputs)})<0.000001"

    @property
    def limits(self) -> Span:
        return next(span for span in self.spans if span.table.part == LIMIT)

    def _write(self, table: Table, first: int) -> None:
        places = product(*(range(len(keys)) for keys in table.keys))
        for row, (own, points) in enumerate(zip(places, table.points, strict=True), first):
            self.sheet.write_string(f"A{row}", table.part)
            for axis, place in enumerate(own):
                key = table.keys[axis][place]
                write = self.sheet.write_string if isinstance(key, str) else self.sheet.write_number
                self.sheet.write_string(f"{'BD'[axis]}{row}", table.names[axis])
                write(f"{'CE'[axis]}{row}", key)
            weights = [self._weight(table, axis, place, row) for axis, place in enumerate(own)]
            _write_formula(self.sheet, f"F{row}", "*".join(weights) or "1")
            self.sheet.write_row(f"G{row}", [points.mean(), *points.tolist()])

    def _weight(self, table: Table, axis: int, place: int, row: int) -> str:
        """Of one input's key, which has this place among its keys."""
        keys, answer = table.keys[axis], self.answers.get(table.names[axis])
        rows_apart = len(table.keys[1]) if axis + 1 < len(table.keys) else 1

        def cell(other: int) -> str:
            return f"{'CE'[axis]}{row + (other - place) * rows_apart}"

        def number_at(other: int) -> str | None:
            return (
                cell(other) if 0 <= other < len(keys) and isinstance(keys[other], float) else None
            )

        if answer is None:  # the limits of ordered classes, which are not looked up
            return "0"
        if not isinstance(key := keys[place], str):
            neighbours = number_at(place - 1), number_at(place + 1)
            return formulas.share_of_line(answer, cell(place), *neighbours)
        if key == OTHER_GROUP:
            is_other = formulas.is_none_of(f"{cell(0)}:{cell(place - 1)}", answer)
            return f"IF({is_other},1,0)" if place else "1"
        case_counts = sum(str(own).lower() == key.lower() for own in keys) > 1
        return f"IF({formulas.is_same_text(cell(place), answer, case_counts)},1,0)"


class _Draws:
    """A row for each quantity. In the formulas that it takes, # stands for a draw's column."""

    def __init__(self, book: Any, equation: Equation, lines: _Lines) -> None:
        self.sheet = book.add_worksheet("draws")
        self.letters = [xl_col_to_name(FIRST_DRAW + draw) for draw in range(equation.draws)]
        self.rows: dict[str, int] = {}
        for part, grouped in groupby(lines.spans, lambda span: span.table.part):
            spans = list(grouped)
            first, last = spans[0].first, spans[-1].last
            self._add(part, f"SUMPRODUCT(equation!$F${first}:$F${last},equation!#{first}:#{last})")

    def each(self, part: str) -> str:
        return f"#{self.rows[part]}"

    def mean(self, part: str) -> str:
        return f"draws!G{self.rows[part]}"

    def averaged(self, title: str, formula: str) -> str:
        """Works the formula out under each draw, and gives the cell of its mean."""
        self._add(name := f"result: {title}", formula)
        return self.mean(name)

    def _add(self, name: str, formula: str) -> None:
        row = self.rows[name] = len(self.rows) + 1
        self.sheet.write_string(f"A{row}", name)
        every_draw = f"{self.letters[0]}{row}:{self.letters[-1]}{row}"
        _write_formula(self.sheet, f"G{row}", f"AVERAGE({every_draw})")
        for letter in self.letters:
            _write_formula(self.sheet, f"{letter}{row}", formula.replace("#", letter))


def _results(
    equation: Equation, answers: dict[str, str], lines: _Lines, draws: _Draws
) -> list[Result]:
    family, outcome = equation.family, equation.model.outcome
    if isinstance(outcome, Classes):
        chances = _class_chances(family, outcome, lines, draws)
        return [Result(f"Chance of {own}", draws.averaged(own, chances[own])) for own in chances]
    name, score = outcome.name, draws.each(SCORE)
    if family == "negative_binomial":
        return [Result(f"Mean of {name}", draws.averaged("mean", f"EXP({score})"), False)]

    limits = lines.limits
    is_given = f"SUM({limits.column('F')})>0.5"
    if family == "proportional_hazards":
        risk = draws.averaged("risk", f"1-EXP(-{draws.each(LIMIT)}*EXP(-{score}))")
        return [Result(f"Risk by that {name}", f'IF({is_given},{risk},"{NO_VALUE}")')]

    chance = f'IF({is_given},{draws.averaged("chance", _cdf(family, draws))},"{NO_VALUE}")'
    if np.isfinite(ceiling := float(outcome.scales[0].bounds.high)):
        chance = f"IF(AND(ISNUMBER({answers[name]}),{answers[name]}>={ceiling!r}),1,{chance})"
    count = len(limits.table.points)
    median = formulas.inverse(draws.mean(SCORE), limits.column("G"), limits.column("C"), count)
    return [
        Result(f"Median of {name}", median, False),
        Result(f"Chance of that {name} or less", chance),
    ]


def _cdf(family: str, draws: _Draws) -> str:
    sigma = draws.each("sigma")
    if SPREAD in draws.rows:
        sigma += f"*{formulas.spread_factor(draws.each(SPREAD))}"
    z = f"({draws.each(LIMIT)}-{draws.each(SCORE)})/({sigma})"
    if family == "student":
        return formulas.student_cdf(z, draws.each("freedom"))
    return f"NORMSDIST({z})"


def _class_chances(family: str, outcome: Classes, lines: _Lines, draws: _Draws) -> dict[str, str]:
    """By title: the formula under one draw."""
    count = len(outcome.labels)
    if family == "categorical":  # the classes' scores are the first rows of "draws"
        total = f"SUMPRODUCT(EXP(#1:#{count}))"
        return {outcome.title(place): f"EXP(#{place + 1})/{total}" for place in range(count)}
    score = draws.each(SCORE)
    if family == "bernoulli":
        return {outcome.title(int(outcome.event != 0)): formulas.logistic(score)}
    rows = range(lines.limits.first, lines.limits.last + 1)
    at_most = ["0", *(formulas.logistic(f"equation!#{row}-{score}") for row in rows), "1"]
    return {
        outcome.title(place): f"{at_most[rank + 1]}-{at_most[rank]}"
        for rank, place in enumerate(outcome.order)
    }


def _write_formula(sheet: Any, cell: str, formula: str, style: Any = None) -> None:
    """With no stored value, so that every program works it out."""
    sheet.write_formula(cell, f"={formula}", style, "")
