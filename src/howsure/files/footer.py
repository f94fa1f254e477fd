"""Where a table ends. A last row is a note only if it is set off, or is plainly a total."""

import math
import re

import pandas as pd

from howsure.columns.figures import Figure
from howsure.columns.labels import fold
from howsure.files.grid import Row, as_row, as_text, figure_columns, is_figure, is_word
from howsure.files.options import Options

TAIL_ROWS = 100
SUM = re.compile(r"(grand |sub)?totals?|sum")
MEAN = re.compile(r"mean|average")
NOTE_MARK = re.compile(r"[#*]+ |```|(notes?|sources?): ", re.IGNORECASE)
ENOUGH_IDS = 10  # so many labels without a repeat are not the levels of a category


def rows_before_notes(grid: dict[int, list[str]], unit: str, options: Options) -> int:
    """How many of the last rows belong to the table. `grid` has them by line or row (`unit`)."""
    rows = [as_row(cells) for cells in grid.values()]
    filled = [bool("".join(cells).strip()) for cells in grid.values()]
    end = len(rows)
    while end:
        if (
            not filled[end - 1]
            or _is_total(rows[end - 1], rows[: end - 1])
            or _is_marked(rows[end - 1])
        ):
            end -= 1
        elif (start := _start_of_notes(rows[:end], filled)) is not None:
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


def _is_total(row: Row, above: list[Row]) -> bool:
    """A word such as "Total" beside figures, which cannot be one more level of its column."""
    if not row:
        return False
    place = min(row)
    word = fold(row[place]).rstrip(":")
    if not (SUM.fullmatch(word) or MEAN.fullmatch(word)):
        return False
    others = {column: text for column, text in row.items() if column != place}
    labels = [fold(other[place]) for other in above if place in other]
    if word in labels or any(map(is_word, others.values())):
        return False
    holds_ids = len(set(labels)) == len(labels) >= ENOUGH_IDS
    if holds_ids or place in figure_columns(above):
        return True
    return any(
        _adds_up(word, text, [other[column] for other in above if column in other])
        for column, text in others.items()
    )


def _adds_up(word: str, text: str, above: list[str]) -> bool:
    """Only the last rows are at hand, so a sum may be more than theirs."""
    figure = Figure.read(text)
    figures = list(filter(None, map(Figure.read, above)))
    if not figure or len(figures) < 2:
        return False
    value, total = float(figure.number()), sum(float(one.number()) for one in figures)
    if MEAN.fullmatch(word):
        return math.isclose(value, total / len(figures), rel_tol=1e-3)
    return math.isclose(value, total, rel_tol=1e-3) or (value > total > 0 and len(above) > 50)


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
        if not all(map(is_word, rows[start - 1].values())):
            break
        start -= 1
    used = {place for row in rows[start:] for place in row if place}
    if len(used) >= 2 and len(used & figure_columns(rows[:start])) >= 2:
        return start
    return None


def _fits(row: Row, table: list[Row], figures: set[int]) -> bool:
    """Whether a row is as full as the table's, or most of its cells are like those above them."""

    def is_like_its_column(place: int, text: str) -> bool:
        words = len(text.split())
        if place in figures:
            return is_figure(text) or (words == 1 and any(map(str.isdigit, text)))
        most_words = max((len(other.get(place, "").split()) for other in table), default=0)
        return words <= most_words + 1 and not text.endswith(":")

    alike = sum(is_like_its_column(place, text) for place, text in row.items())
    is_full = len(row) >= max(3, *map(len, table))
    return not row or is_full or 2 * alike > len(row)
