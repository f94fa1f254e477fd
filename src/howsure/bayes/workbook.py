"""An `Equation` as an Excel workbook that works out a prediction, with ordinary formulas.

| Sheet    | Holds                                                                         |
|----------|-------------------------------------------------------------------------------|
| predict  | The answers, which the user types; and the result.                            |
| equation | The tables, and each line's *weight*: 1 for the level given, or for a number, |
|          | its share in going straight between two lines.                                |
| draws    | Each part's weighted sum, and the result, under each draw.                    |

Names and levels are written as text, and formulas only refer to their cells. So nothing from the
user's table can run.
"""

from itertools import groupby, product
from typing import IO, Any

import numpy as np
from xlsxwriter import Workbook
from xlsxwriter.utility import xl_col_to_name

from howsure.bayes.equation import LIMIT, OTHER_GROUP, SCORE, SPREAD, Equation, Key, Table
from howsure.columns import Classes, Number

WEIGHT, MEAN, FIRST_DRAW = 5, 6, 7
"""Columns of the sheets "equation" and "draws", from 0."""

DAYS_TO_1970 = 25_569
"""From the day at which Excel starts counting."""

INCOMPLETE = "Answer every question with a value that it takes"


def write_workbook(equation: Equation, stream: IO[bytes]) -> None:
    with Workbook(stream, {"in_memory": True}) as book:
        _Writer(equation, book).write()


class _Writer:
    def __init__(self, equation: Equation, book: Any) -> None:
        self.equation, self.model = equation, equation.model
        self.form, self.lines, self.draws = map(
            book.add_worksheet, ("predict", "equation", "draws")
        )
        self.bold, self.wrapped = (
            book.add_format({"bold": True}),
            book.add_format({"text_wrap": True}),
        )
        self.entry = book.add_format({"bg_color": "#fff8dc", "border": 1, "align": "right"})
        self.percent = book.add_format({"bold": True, "num_format": "0.0%"})
        self.columns = [xl_col_to_name(FIRST_DRAW + draw) for draw in range(equation.draws)]
        self.answers: dict[str, str] = {}  # by input: a formula for its answer
        self.spans: list[tuple[Table, int, int]] = []  # each table's first and last row, from 1
        self.rows: dict[str, int] = {}  # by part: its row of "draws", from 1

    def write(self) -> None:
        row = self._questions()
        self._tables()
        self._sums()
        row = self._results(row + 1)
        for place, text in enumerate([*self.model.describe(), *self.equation.instructions()]):
            self.form.merge_range(row + 1 + place, 0, row + 1 + place, 2, "", self.wrapped)
            self.form.write_string(row + 1 + place, 0, text, self.wrapped)
            self.form.set_row(row + 1 + place, 15 * (len(text) // 100 + 1))

    def _questions(self) -> int:
        """Gives the next row that is free."""
        keys: dict[str, list[Key]] = {}
        for table in self.equation.tables:
            for name, own in zip(table.names, table.keys, strict=True):
                if table.part != LIMIT or self.equation.family != "ordinal":
                    keys.setdefault(name, own)
        columns = {column.name: column for column in self.model.schema.columns}
        self.form.write_row(0, 0, ["Input", "Answer", "It takes"], self.bold)
        for place, width in enumerate((36, 18, 56)):
            self.form.set_column(place, place, width)
        for row, (name, own) in enumerate(keys.items(), 1):
            numbers, column = [key for key in own if isinstance(key, float)], columns.get(name)
            is_date = isinstance(column, Number) and column.unit == "date"
            written = column.written if isinstance(column, Number) else "{:.6g}".format
            takes = [f"{written(numbers[0])} to {written(numbers[-1])}"] if numbers else []
            self.form.write_string(row, 0, name)
            self.form.write_blank(row, 1, None, self.entry)
            self.form.write_string(row, 2, "; ".join([*takes, *map(str, own[len(numbers) :])]))
            cell = f"predict!$B${row + 1}"
            self.answers[name] = (
                f'IF(ISNUMBER({cell}),{cell}-{DAYS_TO_1970},{cell}&"")' if is_date else cell
            )
        return len(keys) + 1

    def _tables(self) -> None:
        heads = ["part", "input", "value", "input_2", "value_2", "weight", "mean"]
        heads += [f"draw_{draw + 1}" for draw in range(self.equation.draws)]
        self.lines.write_row(0, 0, heads, self.bold)
        self.lines.freeze_panes(1, WEIGHT)
        self.lines.set_column(0, WEIGHT - 1, 16)
        row = 1
        for table in self.equation.tables:
            self.spans.append((table, row + 1, row + len(table.points)))
            places = product(*(range(len(keys)) for keys in table.keys))
            for at, points in zip(places, table.points, strict=True):
                self.lines.write_string(row, 0, table.part)
                factors = [self._key(table, axis, at[axis], row) for axis in range(len(at))]
                self._formula(self.lines, row, WEIGHT, "*".join(factors) or "1")
                self.lines.write_row(row, MEAN, [points.mean(), *points.tolist()])
                row += 1

    def _key(self, table: Table, axis: int, place: int, row: int) -> str:
        """Writes one input's name and key on a line, and gives the formula for its weight."""
        name, keys, letter = table.names[axis], table.keys[axis], "CE"[axis]
        key, cell, answer = keys[place], f"{letter}{row + 1}", self.answers.get(name)
        stride = len(table.keys[1]) if axis + 1 < len(table.keys) else 1
        self.lines.write_string(row, 1 + 2 * axis, name)
        if isinstance(key, str):
            self.lines.write_string(row, 2 + 2 * axis, key)
            if answer is None:
                return "0"
            if key == OTHER_GROUP and place:
                listed = f"{letter}{row + 1 - place * stride}:{letter}{row}"
                return f'IF(SUMPRODUCT(--EXACT({listed},{answer}&""))=0,1,0)'
            if key == OTHER_GROUP:
                return "1"
            # Case counts only where it tells two levels apart.
            is_exact = sum(str(own).lower() == key.lower() for own in keys) > 1
            same = (
                f'EXACT({cell},{answer}&"")'
                if is_exact
                else f'EXACT(LOWER({cell}),LOWER({answer}&""))'
            )
            return f"IF({same},1,0)"

        self.lines.write_number(row, 2 + 2 * axis, key)
        sides = []
        for way, sign in ((-1, "<"), (1, ">")):
            if 0 <= place + way < len(keys) and isinstance(keys[place + way], float):
                other = f"{letter}{row + 1 + way * stride}"
                sides.append(f"({answer}-{other})/({cell}-{other})")
            else:
                sides.append(f"IF({answer}{sign}{cell},0,1)")
        return f"IF(ISNUMBER({answer}),MAX(0,MIN({','.join(sides)})),0)"

    def _sums(self) -> None:
        for part, spans in groupby(self.spans, lambda span: span[0].part):
            ends = [end for _, *own in spans for end in own]
            weights = f"equation!$F${ends[0]}:$F${ends[-1]}"
            self._by_draw(part, f"SUMPRODUCT({weights},equation!#{ends[0]}:#{ends[-1]})")

    def _by_draw(self, name: str, formula: str) -> int:
        """A new row of "draws", in whose formula # is the column. Gives its number, from 1."""
        row = self.rows[name] = len(self.rows) + 1
        self.draws.write_string(row - 1, 0, name)
        self._formula(
            self.draws, row - 1, MEAN, f"AVERAGE({self.columns[0]}{row}:{self.columns[-1]}{row})"
        )
        for draw, column in enumerate(self.columns):
            self._formula(self.draws, row - 1, FIRST_DRAW + draw, formula.replace("#", column))
        return row

    def _results(self, row: int) -> int:
        """Gives the next row that is free."""
        of_inputs = [span for span in self.spans if span[0].part.startswith(SCORE)]
        # In a table that has been looked up, the weights add up to 1.
        complete = f"ABS(SUM(equation!F2:F{of_inputs[-1][2]})-{len(of_inputs)})<0.000001"
        for title, formula, is_chance in self._outputs():
            self.form.write_string(row, 0, title, self.bold)
            style = self.percent if is_chance else self.bold
            self._formula(self.form, row, 1, f'IF({complete},{formula},"{INCOMPLETE}")', style)
            row += 1
        return row

    def _outputs(self) -> list[tuple[str, str, bool]]:
        """Each one's title and formula, and whether it is a chance."""
        family, outcome, rows = self.equation.family, self.model.outcome, dict(self.rows)

        def mean(title: str, formula: str) -> str:
            return f"draws!G{self._by_draw(f'result: {title}', formula)}"

        if isinstance(outcome, Classes):
            chances = self._class_chances(outcome)
            return [(f"Chance of {own}", mean(own, chances[own]), True) for own in chances]
        score = f"#{rows[SCORE]}"
        if family == "negative_binomial":
            return [(f"Mean of {outcome.name}", mean("mean", f"EXP({score})"), False)]

        _, first, last = next(span for span in self.spans if span[0].part == LIMIT)
        limit, given = f"#{rows[LIMIT]}", f"SUM(equation!F{first}:F{last})>0.5"
        ask = '"Give a value for the outcome above"'
        if family == "proportional_hazards":
            risk = mean("risk", f"1-EXP(-{limit}*EXP(-{score}))")
            return [(f"Risk by that {outcome.name}", f"IF({given},{risk},{ask})", True)]
        sigma = f"#{rows['sigma']}"
        if SPREAD in rows:
            sigma += f"*EXP(#{rows[SPREAD]}/(1+(#{rows[SPREAD]}/2)^4)^0.25)"
        z = f"({limit}-{score})/({sigma})"
        cdf = f"NORMSDIST({z})"
        if family == "student":  # Excel's own t distribution rounds its degrees of freedom
            df = f"#{rows['freedom']}"
            cdf = f"0.5+SIGN({z})*(1-BETADIST({df}/({df}+({z})^2),{df}/2,0.5))/2"
        chance = f"IF({given},{mean('chance', cdf)},{ask})"
        return [
            (f"Median of {outcome.name}", _inverse(f"draws!G{rows[SCORE]}", first, last), False),
            (f"Chance of that {outcome.name} or less", chance, True),
        ]

    def _class_chances(self, outcome: Classes) -> dict[str, str]:
        """By title: the formula under one draw."""
        family, count = self.equation.family, len(outcome.labels)
        if family == "categorical":
            total = f"SUMPRODUCT(EXP(#1:#{count}))"
            return {outcome.title(at): f"EXP(#{at + 1})/{total}" for at in range(count)}
        score = f"#{self.rows[SCORE]}"
        if family == "bernoulli":
            return {outcome.title(int(outcome.event != 0)): f"1/(1+EXP(-{score}))"}
        _, first, last = self.spans[-1]
        at_most = [
            "0",
            *(f"1/(1+EXP({score}-equation!#{at}))" for at in range(first, last + 1)),
            "1",
        ]
        order = np.argsort(outcome.ranks or range(count))
        return {outcome.title(at): f"{at_most[k + 1]}-{at_most[k]}" for k, at in enumerate(order)}

    @staticmethod
    def _formula(sheet: Any, row: int, column: int, formula: str, style: Any = None) -> None:
        """With no stored value, so that every program works it out."""
        sheet.write_formula(row, column, f"={formula}", style, "")


def _inverse(score: str, first: int, last: int) -> str:
    """The value at which the mean limit, in these rows, equals the score; or else an end."""
    limits, values = f"equation!G{first}:G{last}", f"equation!C{first}:C{last}"
    within = f"MEDIAN({score},equation!G{first},equation!G{last})"
    below = f"MATCH({within},equation!G{first}:G{last - 1},1)"
    (x0, x1), (y0, y1) = (
        (f"INDEX({own},{below})", f"INDEX({own},{below}+1)") for own in (limits, values)
    )
    return f"{y0}+({y1}-{y0})*({within}-{x0})/({x1}-{x0})"
