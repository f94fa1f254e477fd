"""Where the table is, among the titles above it and the notes below."""

import re
import warnings
from collections import Counter
from typing import Any

import numpy as np
import pandas as pd

from howsure.arrays import Array
from howsure.columns.labels import fold
from howsure.errors import HowsureError, HowsureWarning

SAMPLE_ROWS = 100
FIGURE = re.compile(r"[-+]?[\d.,][\d.,:/ e+-]*")
TOTALS = {"total", "totals", "grand total", "sum", "mean", "average"}


def _is_figure(text: str) -> bool:
    return bool(FIGURE.fullmatch(text))


def find_header(grid: list[list[Any]]) -> int:
    """The first row that names nearly all the columns and does not look like data."""
    rows = [{p: text for p, c in enumerate(row) if c == c and (text := fold(c))} for row in grid]
    if not any(rows):
        raise HowsureError("The file is empty.")
    seen = Counter(cell for row in rows for cell in row.items())
    widths = [len(row) + (len(row) > 0 and min(row) == 1) for row in rows]  # an unnamed index
    width = sorted(widths)[~(len(widths) // 20)]  # a few overlong rows do not set the width

    def is_data(row: dict[int, str]) -> bool:
        return 2 * sum(_is_figure(text) or seen[p, text] > 1 for p, text in row.items()) >= len(row)

    full = [place for place, count in enumerate(widths) if count >= width]
    names = [
        place for place, row in enumerate(rows) if not is_data(row) and 2 * widths[place] > width
    ]
    first = full[0]
    if first not in names:  # a header with gaps, or else one made of numbers
        return max((place for place in names if place < first), default=first)
    # Details of an export can be as wide as a narrow table, but an empty row follows them.
    after_gap = [p for p in names if first < p < 12 and p in full and not rows[p - 1]]
    return (
        after_gap[0]
        if after_gap
        and width < 4
        and is_data([*rows, {}][after_gap[0] + 1])
        and not any(map(_is_figure, rows[after_gap[0]].values()))
        else first
    )


def column_names(cells: list[Any]) -> list[str]:
    names = ["" if cell != cell else " ".join(str(cell).split()) for cell in cells]
    while not names[-1]:
        names.pop()
    return [name or f"Unnamed: {place}" for place, name in enumerate(names)]


def without_footer(table: pd.DataFrame, width: int, gaps: Array) -> pd.DataFrame:
    """Less the empty rows, notes and totals at its end. A row with only an id in it stays."""
    tail = table.iloc[-SAMPLE_ROWS:]
    known = tail.notna().to_numpy()
    rows = [
        {p: t for p in np.flatnonzero(k).tolist() if (t := fold(row[p]))}
        for row, k in zip(tail.to_numpy(), known, strict=True)
    ]
    seen = Counter(cell for row in rows for cell in row.items())

    def is_total(row: dict[int, str]) -> bool:
        return any(
            text.rstrip(":") in TOTALS and seen[p, text] == 1 for p, text in list(row.items())[:1]
        )

    def is_loose(row: dict[int, str]) -> bool:
        words = not any(_is_figure(text) or seen[p, text] > 1 for p, text in row.items())
        return is_total(row) or (words and len(row) <= max(width // 3, 1))

    end = len(rows)
    while width > 1 and end and is_loose(rows[end - 1]):
        end -= 1
    if not end:  # nothing but rows of blanks, which then are the table
        return table
    body = rows[:end]

    def is_odd(place: int, text: str) -> bool:
        above = [row[place] for row in body if place in row]
        wordy = len(text.split()) > max([1, *(len(cell.split()) for cell in above)])
        return (
            wordy
            or text.startswith(("`", "#", "*"))
            or (bool(above) and all(map(_is_figure, above)))
        )

    loose = range(end, len(rows))
    marks = [p for p in loose if not rows[p] or is_total(rows[p])]
    marks = [
        p
        for p in marks
        if rows[p]
        or all(not r or any(is_odd(*c) for c in r.items()) or is_total(r) for r in rows[p:])
        or gaps[p - len(rows)]
    ]
    odd = [p for p in loose if any(is_odd(*cell) for cell in rows[p].items())]
    if odd and (not marks or odd[0] < marks[0]):
        # A note that is one plain word gives no sign of its own, so it goes with those after it.
        cut = end if len(odd) > 1 else odd[0]
    else:
        cut = marks[0] if marks else len(rows)
    if any(rows[cut:]):
        text = next(iter(next(filter(None, rows[cut:])).values()))
        warnings.warn(
            f"From {table.index.name} {tail.index[cut]} on, the file is taken for notes "
            f"({text[:40]!r}), and left out.",
            HowsureWarning,
            stacklevel=2,
        )
    return table.iloc[: len(table) - len(rows) + cut]
