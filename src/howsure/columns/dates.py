"""Dates that are written as text."""

import re

import numpy as np
import pandas as pd

from howsure.columns.labels import distinct, fold, spelling
from howsure.columns.table import first_of
from howsure.errors import HowsureError

TIME = r"(?:[ t]\d{1,2}:\d\d.*)?"
MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
YEAR_LAST = re.compile(rf"(\d\d?)([/.-])(\d\d?)\2(?:\d\d|\d{{4}}){TIME}")
DATE = re.compile(
    rf"(?:\d{{4}}[/.-]\d\d?[/.-]\d\d?|\d\d?[ -]?{MONTH}[ -]?\d{{2,4}}"
    rf"|{MONTH} \d\d?,? \d{{4}}){TIME}"
    rf"|{YEAR_LAST.pattern}"
)


def text_dates(
    series: pd.Series, dayfirst: bool | None = None
) -> tuple[pd.Series, pd.Series] | None:
    """If most of the text is dates: these, and which cells held something else.

    Without `dayfirst`, the order in 03/04/2024 comes from the column's other dates.
    """
    sample = [
        fold(value) for value in series.iloc[np.flatnonzero(series.notna())[:50]] if spelling(value)
    ]
    if 2 * sum(bool(DATE.fullmatch(text)) for text in sample) <= len(sample):
        return None
    codes, values = distinct(series)
    texts = pd.Series([str(value).strip() for value in values])
    dates = pd.to_datetime(
        texts.where(texts.str.match(r"\d{4}\D")), format="ISO8601", errors="coerce", utc=True
    )
    rest = texts[dates.isna()].map(fold)
    other = rest[[bool(DATE.fullmatch(text)) for text in rest]]
    if len(other):
        dayfirst = _day_comes_first(series, other) if dayfirst is None else dayfirst
        parsed = pd.to_datetime(other, format="mixed", dayfirst=dayfirst, errors="coerce", utc=True)
        dates = dates.astype("datetime64[us, UTC]").fillna(parsed.astype("datetime64[us, UTC]"))
    stray = np.zeros(len(texts) + 1, dtype=bool)
    stray[rest.index] = dates[rest.index].isna() & rest.map(spelling).astype(bool)
    taken = dates.dt.tz_localize(None).array.take(codes, allow_fill=True)
    return pd.Series(taken, series.index, name=series.name), pd.Series(stray[codes], series.index)


def _day_comes_first(series: pd.Series, texts: pd.Series) -> bool:
    found = [match for text in texts if (match := YEAR_LAST.fullmatch(text))]
    day_first = any(int(match[1]) > 12 or match[2] == "." for match in found)
    month_first = any(int(match[3]) > 12 for match in found)
    doubtful = [match[0] for match in found if int(match[1]) != int(match[3])]
    if day_first == month_first and doubtful:
        where = first_of(series, series.map(fold).isin(doubtful))
        raise HowsureError(
            f"Column {series.name!r} has dates that could be day first or month first, {where}. "
            "Pass --dayfirst or --monthfirst (dayfirst= in read_table), or write 2024-12-31."
        )
    return day_first
