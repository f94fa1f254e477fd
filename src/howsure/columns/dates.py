"""Dates that are written as text."""

import re
from collections import Counter
from collections.abc import Iterable
from datetime import date
from enum import Enum, auto

import numpy as np
import pandas as pd

from howsure.columns.labels import distinct, fold, spelling
from howsure.columns.table import first_of
from howsure.errors import HowsureError

TIME = r"(?:[ t:]\d{1,2}:\d\d.*)?"
MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
YEAR_FIRST = r"\d{4}[/.-]\d\d?[/.-]\d\d?"
YEAR_LAST = r"(\d\d?)([/.-])(\d\d?)[/.-](?:\d\d|\d{4})"
MONTH_NAMED = rf"\d\d?[ -]?{MONTH}[ -]?\d{{2,4}}|{MONTH} \d\d?,? \d{{4}}"
DATE = re.compile(rf"(?:{YEAR_FIRST}|{MONTH_NAMED}|{YEAR_LAST}){TIME}")
SAS_DATETIME = r"([a-z]\d{2,4}):(?=\d\d?:\d\d:)"  # has a colon before its time: 14MAR2024:13:05:00
SAMPLE = 50


class Order(Enum):
    """What one date shows of the order of its day and month."""

    DAY_FIRST = auto()
    MONTH_FIRST = auto()
    EITHER = auto()
    DOTTED = auto()  # either, though 03.04.2024 is day first by custom


def order_shown(text: str) -> Order | None:
    """None for a date in which the order is no question."""
    match = re.match(YEAR_LAST, text)
    if not match or int(match[1]) == int(match[3]):
        return None
    if int(match[3]) > 12:
        return Order.MONTH_FIRST
    if int(match[1]) > 12:
        return Order.DAY_FIRST
    return Order.DOTTED if match[2] == "." else Order.EITHER


def day_comes_first(shown: Counter[Order], by_custom: bool = True) -> bool | None:
    """The order that most of a column's dates show, or None if they show none."""
    if shown[Order.DAY_FIRST] or shown[Order.MONTH_FIRST]:
        return shown[Order.DAY_FIRST] >= shown[Order.MONTH_FIRST]
    return True if by_custom and shown[Order.DOTTED] else None


def orders_shown(texts: Iterable[str]) -> Counter[Order]:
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

    orders = texts.map(order_shown)
    doubtful = list(texts[orders.isin([Order.EITHER, Order.DOTTED])])
    if dayfirst is None and doubtful:
        raise HowsureError(
            f"Column {series.name!r} has dates that could be day first or month first, "
            f"{where(doubtful)}. "
            "Pass --dayfirst or --monthfirst (dayfirst= in read_table), or write 2024-12-31."
        )
    contrary = list(texts[orders == (Order.MONTH_FIRST if dayfirst else Order.DAY_FIRST)])
    if dayfirst is not None and contrary:
        raise HowsureError(
            f"Column {series.name!r} has dates with the {'day' if dayfirst else 'month'} first, "
            f"and the other order {where(contrary)}. Write them all one way, such as 2024-12-31."
        )
    year_first = texts.str.match(YEAR_FIRST)
    spaced = texts.str.replace(SAS_DATETIME, r"\1 ", regex=True)
    parts = [
        pd.to_datetime(part, format="mixed", dayfirst=order, errors="coerce", utc=True)
        for part, order in ((spaced[year_first], False), (spaced[~year_first], bool(dayfirst)))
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
