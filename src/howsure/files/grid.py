"""The first or last rows of a sheet or a text file, from which its layout is judged."""

import re
from collections import Counter

import pandas as pd

from howsure.columns.dates import DATE
from howsure.columns.figures import Figure
from howsure.columns.labels import BLANK_WORDS

type Row = dict[int, str]
"""The cells that hold anything, by the place of their column."""

MOST_JUDGED_COLUMNS = 200  # the first so many show the layout as well as all would
ROWS_JUDGED = 25


def as_text(rows: pd.DataFrame) -> dict[int, list[str]]:
    """Each row's cells, by its line or row."""
    cells = rows.to_numpy(dtype=object, na_value="").tolist()
    return {number: list(map(str, row)) for number, row in zip(rows.index, cells, strict=True)}


def as_row(cells: list[str]) -> Row:
    texts = enumerate(cell.strip() for cell in cells[:MOST_JUDGED_COLUMNS])
    return {place: text for place, text in texts if text}


def is_figure(text: str) -> bool:
    """A number or a date."""
    if text.replace(".", "", 1).isdecimal():
        return True
    return bool(DATE.fullmatch(text.lower()) or Figure.read(text))


def is_word(text: str) -> bool:
    """Neither a figure nor a blank."""
    return text.lower() not in BLANK_WORDS and not is_figure(text)


def shape(text: str) -> str:
    """How a cell is written, with 0 for a digit and a for any letters: P12 and Q34 are a00."""
    return re.sub(r"\d", "0", re.sub(r"[^\W\d]+(?: [^\W\d]+)*", "a", text))


def figure_columns(rows: list[Row]) -> set[int]:
    """The places of the columns that hold no more words than figures."""
    figures: Counter[int] = Counter()
    words: Counter[int] = Counter()
    for row in rows[:: len(rows) // ROWS_JUDGED + 1]:
        for place, text in row.items():
            if is_figure(text):
                figures[place] += 1
            elif text.lower() not in BLANK_WORDS:
                words[place] += 1
    return {place for place, count in figures.items() if count >= words[place]}
