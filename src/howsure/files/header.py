"""Where a table starts: its header, below any titles, and any further rows of wording or units."""

import re
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

from howsure.columns.labels import fold_name
from howsure.columns.units import is_known
from howsure.errors import HowsureError, listed
from howsure.files.grid import Row, as_row, figure_columns, is_figure, is_word, shape
from howsure.files.options import Options
from howsure.files.source import unique_names

HEAD_ROWS = 100
LEAST_SERIES = 6  # so many numbers are in order by accident once in 360 times
QUALTRICS = re.compile(r"""\{["']ImportId["']""")


@dataclass(frozen=True)
class Head:
    names: list[str]
    first_row: int  # the number of the line or row on which the data start
    attrs: dict[str, dict[str, Any]]


def find_head(grid: dict[int, list[str]], unit: str, options: Options, end: int) -> Head:
    """`grid` has the first rows by their number, in lines or rows (the `unit`), up to `end`."""
    numbers, cells = [*grid, end], list(grid.values())
    rows = [as_row(row) for row in cells]
    if not any(rows):
        raise HowsureError("The file is empty.")
    if options.header is False:
        first = next(place for place, row in enumerate(rows) if row)
        width = max(map(_extent, cells))
        return Head([f"x{place}" for place in range(width)], numbers[first], {})

    header = 0
    if options.header is True:
        named = _row_with_names(cells, rows, options.known)
        header = _row_like_names(rows) if named is None else named
        if named is None:
            _check_names(rows, header, f"{unit.capitalize()} {numbers[header]}", options)
        if any(len(row) > 1 for row in rows[:header]):
            options.notify(
                f"The header is taken to be {unit} {numbers[header]}, and what is above it is left "
                "out. If not, pass --header-row (header= in read_table)."
            )
    # A last column may lack a name, so long as the header has a cell for it.
    width = min(len(cells[header]), max(map(_extent, cells[header:])))
    names = unique_names(cells[header][:width])
    if not names:
        raise HowsureError(f"The header, {unit} {numbers[header]}, is empty.")

    attrs: dict[str, dict[str, Any]] = {}
    extras = _extra_rows(rows[header + 1 :])
    for place, kind in enumerate(extras, start=header + 1):
        options.notify(f"{unit.capitalize()} {numbers[place]} is taken for the columns' {kind}.")
        texts = dict(zip(names, map(str.strip, cells[place]), strict=False))
        if kind == "labels":
            attrs[kind] = texts
        elif kind == "units":  # which only figures have
            figures = figure_columns(rows[place + 1 :])
            words = {names[at] for at in rows[place].keys() - figures if at < len(names)}
            attrs[kind] = {
                name: text.strip("()[] ").lstrip("-")
                for name, text in texts.items()
                if name not in words
            }
    return Head(names, numbers[header + 1 + len(extras)], attrs)


def _extent(cells: list[str]) -> int:
    """The number of cells, without the empty ones at the end."""
    return next((end for end in range(len(cells), 0, -1) if cells[end - 1].strip()), 0)


def _broad(rows: list[Row]) -> list[int]:
    """The rows that fill over half as many cells as the table's fuller rows do."""
    sizes = sorted(len(row) for row in rows if row)
    usual = sizes[3 * (len(sizes) - 1) // 4]
    first_is_used = 2 * sum(0 in row for row in rows) >= len(sizes)

    def size(row: Row) -> int:
        is_under_an_index = first_is_used and 0 not in row and 1 in row
        return len(row) + is_under_an_index

    return [place for place, row in enumerate(rows) if 2 * size(row) > usual]


def _row_with_names(cells: list[list[str]], rows: list[Row], known: tuple[str, ...]) -> int | None:
    """The first row that holds the most of the `known` names. A title that holds one does not."""
    wanted = set(map(fold_name, known))
    if not wanted:
        return None

    def names_in(row: list[str]) -> int:
        folded = {fold_name(cell) for cell in row if not cell[:1].isdigit()}  # figures are many
        return len(wanted & folded) or len(set(known).intersection(row))

    counts = list(map(names_in, cells))
    most = max(counts)
    best = [place for place, count in enumerate(counts) if count == most > 0]
    broad = set(_broad(rows))
    return next((place for place in best if place in broad), None)


def _row_like_names(rows: list[Row]) -> int:
    """The fullest of the broad rows above the first figures; or else the first broad row."""
    broad = _broad(rows)
    figures = figure_columns([rows[place] for place in broad[len(broad) // 2 :]])

    def is_data(row: Row) -> bool:
        return any(is_figure(row[place]) for place in figures.intersection(row))

    def heads_figures(row: Row) -> bool:
        return bool(figures) and all(is_word(row.get(place, "")) for place in figures)

    # Pairs such as "Exported, 2024-01-31" can be as broad as a narrow table, but end with a gap.
    for place in broad[:-2]:
        if place and not rows[place - 1] and heads_figures(rows[place]):
            return place
        if len(rows[place]) > 2:
            break

    first_data = next((place for place in broad if is_data(rows[place])), broad[0])
    above = [place for place in broad if place < first_data] or broad[:1]
    # A row that is longer than those below has a stray separator, and gains nothing by it.
    ends = sorted(max(rows[place]) for place in broad)
    end = ends[len(ends) // 2]
    return max(above, key=lambda place: sum(column <= end for column in rows[place]))


def _check_names(rows: list[Row], header: int, where: str, options: Options) -> None:
    """Refuse a header that looks like a row of the table. Years or wavelengths do not."""
    row, below = rows[header], rows[header + 1 :]
    figures = figure_columns(below or [row]).intersection(row)
    written = {place: row[place] for place in sorted(figures) if is_figure(row[place])}
    words = [row[place] for place in figures if any(map(str.isalpha, row[place]))]
    if any(map(is_word, words)):
        return

    def recurs(place: int) -> bool:
        return sum(other.get(place) == row[place] for other in below) > 2

    levels = list(filter(recurs, row))
    if written and _figures_are_names(written, row, below):
        options.notify(f"{where} is taken for the header. If there is none, pass --no-header.")
    elif written or 2 * len(levels) > len(row) > 1:
        raise HowsureError(
            f"{where} looks like data ({listed(row.values(), 3)}), so there may be no header. Pass "
            "--no-header, or else --header-row (header=False, or a number, in read_table)."
        )


def _figures_are_names(figures: dict[int, str], row: Row, below: list[Row]) -> bool:
    """Whether the figures in a `row` are written unlike those below, or else make a series."""

    def is_unlike(place: int) -> bool:
        shapes = {shape(other[place]) for other in below if place in other}
        return bool(shapes) and shape(row[place]) not in shapes

    if len(figures) > 1 and all(map(is_unlike, figures)):
        return True
    try:
        steps = [after - before for before, after in pairwise(map(float, figures.values()))]
    except ValueError:
        return False
    if not steps or not (min(steps) > 0 or max(steps) < 0):
        return False
    is_even = set(steps) == {1} or (len(steps) > 1 and len(set(steps)) == 1)
    heads_ids = any(map(is_unlike, row.keys() - figures))  # as "id" does, over P1 and P2
    return is_even or heads_ids or len(figures) >= LEAST_SERIES


def _extra_rows(below: list[Row]) -> list[str]:
    """What each of the header's further rows holds: "labels", "units" or "import ids"."""
    for place, row in enumerate(below[:2]):
        if row and all(map(QUALTRICS.match, row.values())):
            return [*["labels"] * place, "import ids"]
    kinds = []
    for place, row in enumerate(below[:2]):
        kind = _kind_of_extra(row, below[place + 1 :])
        if kind is None or kind in kinds:
            break
        kinds.append(kind)
    return kinds


def _kind_of_extra(row: Row, body: list[Row]) -> str | None:
    """A row is no data if it has only words over the figures, and these are known units or
    prose."""
    if any(text.isdecimal() for text in row.values()):
        return None
    figures = figure_columns(body)
    over_figures = [row[place] for place in figures.intersection(row) if row[place] != "-"]
    recurs = any(other.get(place) == text for place, text in row.items() for other in body[1:])
    if not over_figures or recurs or not all(map(is_word, over_figures)):
        return None
    units = list(filter(is_known, over_figures))
    if 2 * len(units) >= len(over_figures):
        return "units"
    is_prose = any(len(text.split()) >= 3 or text.endswith("?") for text in over_figures)
    all_differ = len(set(over_figures)) == len(figures)
    if is_prose and all_differ and len(figures) >= 3:
        return "labels"
    return None
