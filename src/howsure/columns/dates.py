"""Dates that are written as text."""

import re
from collections import Counter
from collections.abc import Iterable
from datetime import date

import numpy as np
import pandas as pd

from howsure.columns.labels import distinct, fold, spelling
from howsure.columns.table import first_of
from howsure.errors import HowsureError

TIME = r"(?:[ t]\d{1,2}:\d\d.*)?"
MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
YEAR_FIRST = r"\d{4}[/.-]\d\d?[/.-]\d\d?"
YEAR_LAST = r"(\d\d?)([/.-])(\d\d?)[/.-](?:\d\d|\d{4})"
MONTH_NAMED = rf"\d\d?[ -]?{MONTH}[ -]?\d{{2,4}}|{MONTH} \d\d?,? \d{{4}}"
DATE = re.compile(rf"(?:{YEAR_FIRST}|{MONTH_NAMED}|{YEAR_LAST}){TIME}")
SAMPLE = 50


def order_shown(text: str) -> str | None:
    """What one date shows: "day first", "month first", "either order", or None if it has none."""
    match = re.match(YEAR_LAST, text)
    if not match or int(match[1]) == int(match[3]):
        return None
    if int(match[3]) > 12:
        return "month first"
    return "day first" if int(match[1]) > 12 or match[2] == "." else "either order"


def day_comes_first(shown: Counter[str]) -> bool | None:
    """The order that a column's dates show, or None if they show neither or both."""
    day_first, month_first = shown["day first"] > 0, shown["month first"] > 0
    return None if day_first == month_first else day_first


def orders_shown(texts: Iterable[str]) -> Counter[str]:
    return Counter(filter(None, map(order_shown, texts)))


def holds_dates(series: pd.Series) -> bool:
    """Whether most of the first answers are written as dates."""
    first = series.iloc[np.flatnonzero(series.notna())[:SAMPLE]]
    texts = [fold(value) for value in first if spelling(value)]
    return 2 * sum(bool(DATE.fullmatch(text)) for text in texts) > len(texts)


def parse_dates(series: pd.Series, dayfirst: bool | None) -> tuple[pd.Series, pd.Series]:
    """The dates, in UTC; and which cells held something else.

    Without `dayfirst`, a date such as 03/04/2024 is refused.
    """
    codes, values = distinct(series)
    texts = pd.Series([str(value).strip() for value in values], dtype=object)
    standard = texts.where(texts.str.match(r"\d{4}\D"))
    dates = pd.to_datetime(standard, format="ISO8601", errors="coerce", utc=True)
    dates = dates.astype("datetime64[us, UTC]")
    rest = texts[dates.isna()].map(fold)
    others = rest.loc[[bool(DATE.fullmatch(text)) for text in rest]]
    if len(others):
        dates = dates.fillna(_other_dates(series, others, dayfirst))
    stray = np.zeros(len(texts) + 1, dtype=bool)
    stray[rest.index] = [pd.isna(dates[at]) and bool(spelling(text)) for at, text in rest.items()]
    taken = dates.dt.tz_localize(None).array.take(codes, allow_fill=True)
    return pd.Series(taken, series.index, name=series.name), pd.Series(stray[codes], series.index)


def _other_dates(series: pd.Series, texts: pd.Series, dayfirst: bool | None) -> pd.Series:
    """Dates that are not in the ISO form. `series` is their column, for messages."""

    def where(faulty: Iterable[str]) -> str:
        return first_of(series, series.map(fold).isin(list(faulty)))

    doubtful = [text for text in texts if order_shown(text) == "either order"]
    if dayfirst is None and doubtful:
        raise HowsureError(
            f"Column {series.name!r} has dates that could be day first or month first, "
            f"{where(doubtful)}. "
            "Pass --dayfirst or --monthfirst (dayfirst= in read_table), or write 2024-12-31."
        )
    year_first = texts.str.match(YEAR_FIRST)
    parts = [
        pd.to_datetime(part, format="mixed", dayfirst=order, errors="coerce", utc=True)
        for part, order in ((texts[year_first], False), (texts[~year_first], bool(dayfirst)))
    ]
    dates = pd.concat([part.astype("datetime64[us, UTC]") for part in parts])[texts.index]
    short_year = ~texts.str.contains(r"^[^:]*\d{4}")
    ahead = short_year & (dates.dt.year > date.today().year)
    if ahead.any():
        raise HowsureError(
            f"Column {series.name!r} has two-digit years that could be in the last century or in "
            f"the future, {where(texts[ahead])}. Write the years in full, or drop the column."
        )
    return dates


def as_dates(series: pd.Series) -> pd.Series:
    """Text that is mostly dates as dates, and anything else as it is."""
    if series.dtype.kind != "O" or not holds_dates(series):
        return series
    if pd.api.types.infer_dtype(series) in ("date", "datetime"):
        return series
    shown = orders_shown(str(value).strip() for value in distinct(series)[1])
    dates, stray = parse_dates(series, day_comes_first(shown))
    if stray.any():
        raise HowsureError(
            f"Column {series.name!r} holds dates, and something else {first_of(series, stray)}. "
            "Correct it, or declare it with --blank (blank= in Python)."
        )
    return dates
