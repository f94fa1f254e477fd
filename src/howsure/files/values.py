"""Cells of text as what they mean: numbers in any common style, dates, blanks, or words."""

import re
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from howsure.arrays import Array
from howsure.columns.dates import DATE, text_dates
from howsure.columns.labels import BLANK_WORDS, distinct
from howsure.columns.table import first_of
from howsure.errors import HowsureError
from howsure.files.options import VERBATIM, Options
from howsure.work import each


def _style(decimal: str, thousands: str) -> re.Pattern[str]:
    whole = rf"(?:\d+|[1-9]\d{{0,2}}(?:[{thousands} ']\d{{3}})+)"
    return re.compile(rf"[-+]?(?:{whole}(?:[{decimal}]\d*)?|[{decimal}]\d+)(?:[eE][-+]?\d+)?")


STYLES = {".": _style(".", ","), ",": _style(",", ".")}
EITHER = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")


def decimal_mark(cells: Iterable[str]) -> str | None:
    """The mark that the unambiguous numbers among `cells` use, if they mostly agree."""
    votes = dict.fromkeys(STYLES, 0)
    for cell in set(cells):
        fits = [mark for mark, style in STYLES.items() if style.fullmatch(cell.strip())]
        if len(fits) == 1:
            votes[fits[0]] += 1
    return (
        max(votes, key=votes.__getitem__) if max(votes.values()) > 2 * min(votes.values()) else None
    )


def needs_care(cell: str, separator: str, decimal: str | None) -> bool:
    """Whether reading the cell as a plain number could lose or change something."""
    code = cell.isdecimal() and len(cell) > 1 and (cell[0] == "0" or len(cell) > 15)
    return code or (separator == ";" and not decimal and bool(EITHER.fullmatch(cell)))


@dataclass
class Interpreter:
    """Turns the parts of one file into typed tables. It remembers what earlier parts settled."""

    options: Options
    decimal: str | None
    wanted: list[str]
    verbatim: list[str]
    marks: dict[str, str] = field(default_factory=dict)

    def __call__(self, table: pd.DataFrame) -> pd.DataFrame:
        typed = each(self._typed, [table[name] for name in self.wanted], len(table) > 100_000)
        columns = dict(zip(self.wanted, typed, strict=True))
        columns |= {VERBATIM + name: table[name] for name in self.verbatim}
        return pd.DataFrame(columns, index=table.index, copy=False)

    def _typed(self, series: pd.Series) -> pd.Series:
        if series.dtype.kind != "O" or isinstance(series.dtype, pd.CategoricalDtype):
            return series
        if (typed := series.infer_objects()).dtype.kind != "O":
            return typed
        if isinstance(series.dtype, pd.StringDtype) and _plain_words(series):
            return series
        codes, values = distinct(series)
        cells = np.array([*map(_tidy, values), np.nan], dtype=object)
        numbers = self._numbers(series, cells)
        typed = pd.Series(cells[codes], series.index, name=series.name)
        if numbers:
            return typed.infer_objects()
        dates = text_dates(typed, self.options.dayfirst)
        if dates is None:
            return typed.infer_objects()
        # A stray word stays, for whoever reads the column to report or to take for a blank.
        return dates[0].astype(object).mask(dates[1], typed) if dates[1].any() else dates[0]

    def _numbers(self, series: pd.Series, cells: Array) -> bool:
        """If most of the distinct `cells` are numbers, turn those into floats."""
        texts = {p: cell for p, cell in enumerate(cells) if isinstance(cell, str)}
        sample = list(texts.values())[:200]
        figures = sum(any(style.fullmatch(text) for style in STYLES.values()) for text in sample)
        if 2 * figures <= len(sample) or any(needs_care(text, ",", None) for text in sample):
            return False
        mark = (
            self.options.decimal
            or self.marks.get(series.name)
            or decimal_mark(texts.values())
            or self.decimal
        )
        if mark:
            self.marks[series.name] = mark
        elif doubtful := [text for text in texts.values() if EITHER.fullmatch(text)]:
            where = first_of(series, series.map(_tidy).isin(doubtful))
            raise HowsureError(
                f"Column {series.name!r} has numbers whose mark could be decimal or for thousands, "
                f"{where}. Pass --decimal . or --decimal , (decimal= in read_table)."
            )
        mark = mark or "."
        plain = str.maketrans({**dict.fromkeys(".,' ", ""), mark: "."})
        for place, text in texts.items():
            if STYLES[mark].fullmatch(text):
                number = text.translate(plain)
                cells[place] = int(number) if number.isdecimal() else float(number)
        return True


def _plain_words(series: pd.Series) -> bool:
    """Whether the text needs no tidying, and is neither numbers nor dates."""
    words = pd.Series(series.unique()).dropna()
    first = words.iloc[:200].tolist()
    if any(
        DATE.fullmatch(word.lower()) or STYLES["."].fullmatch(word) or STYLES[","].fullmatch(word)
        for word in first
    ):
        return False
    short = words[words.str.len() <= 4].str.lower()
    return not (short.isin(BLANK_WORDS).any() or words.str.contains(r"[^ -~]|^ | $").any())


def _tidy(value: object) -> object:
    if not isinstance(value, str):
        return value
    text = value.replace("\x1e", "").strip()
    if not text.isascii():
        folded = unicodedata.normalize("NFKC", text).replace("\N{MINUS SIGN}", "-")
        text = (
            folded
            if STYLES["."].fullmatch(folded) or STYLES[","].fullmatch(folded)
            else unicodedata.normalize("NFC", text)
        )
    return np.nan if text.casefold() in BLANK_WORDS else text
