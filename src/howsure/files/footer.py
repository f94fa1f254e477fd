"""Where a table ends. A last row is a note only if it is set off, or is plainly a total."""

import math
import re
from statistics import median

import pandas as pd

from howsure.columns.figures import Figure
from howsure.columns.labels import fold
from howsure.files.grid import Row, as_row, as_text, figure_columns, is_figure, is_word, shape
from howsure.files.options import Options

TAIL_ROWS = 100
SUM = re.compile(r"((grand |sub)?totals?|sum)\b")
MEAN = re.compile(r"(mean|average|median)\b")
SUMMARY = re.compile(rf"{SUM.pattern}|{MEAN.pattern}|(sd|std|stdev|sem?|min|max|n|count)\b")
NOTE_MARK = re.compile(r"[#*]+ |```|(notes?|sources?): ", re.IGNORECASE)
LONG_TABLE = TAIL_ROWS - 10  # with so many rows at hand, there may be more above them
LEAST_ADDENDS = 5  # fewer add up to the next row by accident


def rows_before_notes(grid: dict[int, list[str]], unit: str, options: Options) -> int:
    """How many of the last rows belong to the table. `grid` has them by line or row (`unit`)."""
    rows = [as_row(cells) for cells in grid.values()]
    filled = [bool("".join(cells).strip()) for cells in grid.values()]
    end = len(rows)
    while end:
        if not filled[end - 1] or _is_marked(rows[end - 1]):
            end -= 1
        elif (start := _start_of_summaries(rows[:end])) is not None or (
            start := _start_of_notes(rows[:end], filled)
        ) is not None:
            end = start
        else:
            break
    notes = [(number, row) for number, row in list(zip(grid, rows, strict=True))[end:] if row]
    if notes:
        number, row = notes[0]
        options.notify(
            f"From {unit} {number} on, the file is taken for notes ({row[min(row)][:40]!r}), and "
            "left out. If not, pass --last-row (last_row= in read_table)."
        )
    return end


def rows_before_notes_in(table: pd.DataFrame, options: Options) -> int:
    """The same for a whole table, which is indexed by line or row."""
    tail = table.iloc[-TAIL_ROWS:]
    return len(table) - len(tail) + rows_before_notes(as_text(tail), table.index.name, options)


def _is_marked(row: Row) -> bool:
    return len(row) == 1 and bool(NOTE_MARK.match(row[min(row)]))


def _label(row: Row) -> str:
    return fold(row[min(row)]) if row else ""


def _start_of_summaries(rows: list[Row]) -> int | None:
    """A total or a mean, with any rows such as "SD" that follow it."""
    start = len(rows) - 1
    while start and SUMMARY.match(_label(rows[start])) and SUMMARY.match(_label(rows[start - 1])):
        start -= 1
    above = rows[:start]
    return next((at for at in range(start, len(rows)) if _is_total(rows[at], above)), None)


def _is_total(row: Row, above: list[Row]) -> bool:
    """Whether a row's figures follow from those above, or "Total" stands where figures belong."""
    label = _label(row)
    if not row or any(is_word(text) for place, text in row.items() if place != min(row)):
        return False
    is_named = bool(SUM.match(label) or MEAN.match(label))
    if is_named and min(row) in figure_columns(above):
        return True
    labels = set(map(_label, above))
    if is_word(label) and label in labels:
        return False  # one more row of a level, such as "average"
    is_long = len(above) >= LONG_TABLE
    if MEAN.match(label) and is_long:  # it cannot be checked, so it must stand among ids
        return len(labels) >= LONG_TABLE

    figures = {place: figure for place, text in row.items() if (figure := Figure.read(text))}
    columns = [(one, _numbers(above, place)) for place, one in figures.items()]
    if not is_named:  # in another language, or without a word: then every figure must be a sum
        return len(columns) > 1 and all(
            _is_sum(value, numbers, LEAST_ADDENDS) for value, numbers in columns
        )
    adds_up = _may_be_sum if is_long else _is_sum
    follows = _is_mean if MEAN.match(label) else adds_up
    return 2 * sum(follows(value, numbers) for value, numbers in columns) >= len(columns) > 0


def _rounds_to(number: float, written: Figure) -> bool:
    return math.isclose(
        number, float(written.number()), rel_tol=1e-4, abs_tol=0.51 * written.last_digit
    )


def _is_mean(value: Figure, numbers: list[float]) -> bool:
    if len(numbers) < 2:
        return False
    return _rounds_to(sum(numbers) / len(numbers), value) or _rounds_to(median(numbers), value)


def _is_sum(value: Figure, numbers: list[float], addends: int = 2) -> bool:
    return sum(map(bool, numbers)) >= addends and _rounds_to(sum(numbers), value)


def _may_be_sum(value: Figure, numbers: list[float]) -> bool:
    """Of a long table only the last rows are at hand, so a sum may be more than theirs."""
    is_more = abs(float(value.number())) > abs(sum(numbers)) > max(map(abs, numbers), default=0)
    return is_more or _is_sum(value, numbers)


def _numbers(rows: list[Row], place: int) -> list[float]:
    figures = (Figure.read(row[place]) for row in rows if place in row)
    return [float(figure.number()) for figure in figures if figure]


def _start_of_notes(rows: list[Row], filled: list[bool]) -> int | None:
    """Rows that do not fit the table are notes after a gap, or if they sprawl over its figures."""
    gaps = [place for place in range(len(rows)) if not filled[place]]
    if gaps and any(table := rows[: gaps[-1]]):
        figures = figure_columns(table)
        if not any(_fits(row, table, figures) for row in rows[gaps[-1] + 1 :]):
            return gaps[-1]

    width = max(map(len, rows))
    start = len(rows)
    while start and 0 < 3 * len(rows[start - 1]) <= width:
        row = rows[start - 1]
        if not all(map(is_word, row.values())) or _has_id(row, rows[: start - 1]):
            break
        start -= 1
    # Words beside a first cell are somebody's answers, such as "refused".
    sprawl = {place for row in rows[start:] if 0 not in row for place in row}
    if len(sprawl) >= 2 and len(sprawl & figure_columns(rows[:start])) >= 2:
        return start
    return None


def _has_id(row: Row, table: list[Row]) -> bool:
    """Whether its first cell has digits, and is written like one above it."""
    first = shape(row.get(0, ""))
    return "0" in first and any(shape(other.get(0, "")) == first for other in table)


def _fits(row: Row, table: list[Row], figures: set[int]) -> bool:
    """Whether a row starts with an id, is full, or has most of its cells like those above them."""

    def is_like_its_column(place: int, text: str) -> bool:
        words = len(text.split())
        if place in figures:
            return is_figure(text) or (words == 1 and any(map(str.isdigit, text)))
        most_words = max((len(other.get(place, "").split()) for other in table), default=0)
        return words <= most_words + 1 and not text.endswith(":")

    alike = sum(is_like_its_column(place, text) for place, text in row.items())
    is_full = len(row) >= max(3, *map(len, table))
    return not row or _has_id(row, table) or is_full or 2 * alike > len(row)
