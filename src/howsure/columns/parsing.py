"""A column's cells as floats, from numbers, dates, durations or text."""

import re
import shlex
from collections import Counter
from typing import Any

import numpy as np
import pandas as pd
from pandas.api import types

from howsure.arrays import Array
from howsure.columns.figures import Figure
from howsure.columns.labels import BLANK_WORDS, distinct, fold, replaced
from howsure.columns.table import first_of
from howsure.columns.units import factor
from howsure.errors import HowsureError, listed

EPOCH, DAY = np.datetime64(0, "ms"), np.timedelta64(86_400_000, "ms")
CLOCK = re.compile(r"(\d+):([0-5]\d)(?::([0-5]\d(?:\.\d+)?))?(?: ?([ap])\.?m\.?)?", re.ASCII)
SHORT_CLOCK, LONG_CLOCK = "0:00", "0:00:00"
"""A time's form counts as its unit, since 59:30 beside 1:02:15 may be minutes or hours."""
MOST_CLOCK_LABELS = 24  # so few, if they repeat, may be titres (1:40) or alleles (02:01)
LARGEST = 1e100  # whose square still fits a float
UNIT_SAMPLE = 1000


def kind_of(series: pd.Series) -> str:
    """Either "number", "date" or "duration"."""
    if series.dtype == object and types.infer_dtype(series) in ("date", "datetime"):
        return "date"
    return {"M": "date", "m": "duration"}.get(series.dtype.kind, "number")


def _figure(value: Any) -> Figure | None:
    """Text with a decimal point. Only a file's reader sees enough to take a comma for one."""
    figure = Figure.read(value.strip()) if isinstance(value, str) else None
    if figure and "." in figure.marks and figure.doubtful_mark != ",":
        return figure
    return None


def _clock(value: Any) -> tuple[float, str] | None:
    """A time as a number of its first part, so that 1:30 is 1.5; and its form."""
    text = str(value)
    if ":" not in text or not (clock := CLOCK.fullmatch(fold(text))):
        return None
    first, second, third, half_of_day = clock.groups()
    whole = float(first)
    if half_of_day:
        whole = whole % 12 + (12 if half_of_day == "p" else 0)
    number = whole + float(second) / 60 + float(third or 0) / 3600
    return number, LONG_CLOCK if third else SHORT_CLOCK


def _number(text: str) -> float:
    """What pandas cannot read. A limit such as <2.0 counts as its number."""
    figure = _figure(text)
    return float(figure.number()) if figure and not figure.unit else np.nan


def parse_numbers(series: pd.Series) -> tuple[Array, Array]:
    """The cells as floats, and which of them held text. Dates and durations count days."""
    kind = kind_of(series)
    if kind == "date":
        series = pd.to_datetime(series, utc=True, errors="coerce").dt.tz_localize(None)
        series = pd.Series(series.to_numpy("datetime64[ms]") - EPOCH)
    if kind != "number":
        series = pd.Series(series.to_numpy("timedelta64[ms]") / DAY)
    if series.dtype.kind in "fiub":
        return series.to_numpy(dtype=float, na_value=np.nan), np.zeros(len(series), dtype=bool)
    codes, values = distinct(series)
    words = np.array([*map(fold, values), ""], dtype=object)
    parsed = pd.to_numeric(words, errors="coerce").astype(float)
    answered = ~pd.Index(words).isin(BLANK_WORDS)
    unread = np.isnan(parsed) & answered
    parsed[unread] = [_number(word) for word in words[unread]]
    return parsed[codes], (np.isnan(parsed) & answered)[codes]


def numbers(series: pd.Series, subject: str) -> Array:
    cells, text = parse_numbers(series)
    if text.any():
        raise HowsureError(
            f"{subject} holds text {first_of(series, text)}, where numbers belong. "
            + _remedy([str(value) for value in distinct(series[text])[1]])
        )
    return cells


def _remedy(words: list[str]) -> str:
    """Only a word that tells nothing of the value should be made a blank."""
    if _clock(words[0]):
        return (
            "Write all times in one form, such as 0:59:30: for a fitted model, that of its "
            "training. If all are labels, pass --categorical (categorical= in Python)."
        )
    figure = Figure.read(words[0].strip())
    if figure and figure.unit:
        return "Write the whole column in one unit: for a fitted model, that of its training."
    if figure:
        return "Write a decimal point, or read the file with howsure.read_table."
    if re.search(r"[<>]|^[^#]*\d|\b(below|above|under|over|bdl|lo[dq]|nd|trace)\b", fold(words[0])):
        return (
            "Write a number there, or drop the column. "
            "If all are labels, pass --categorical (categorical= in Python)."
        )
    others = f" So too {listed(words[1:], 5)}." if len(words) > 1 else ""
    return f"Correct it, or pass --blank {shlex.quote(words[0])} (blank= in Python).{others}"


def finite_numbers(series: pd.Series, subject: str) -> Array:
    cells = numbers(series, subject)
    if (infinite := np.abs(cells) > LARGEST).any():
        raise HowsureError(
            f"{subject} holds infinity, or as good as, {first_of(series, infinite)}. "
            "Correct it, or leave it blank."
        )
    return cells


def limits_in(series: pd.Series) -> Array:
    """Which cells hold a limit, such as <2.0."""
    return np.asarray(limit_signs(series) != "")


def limit_signs(series: pd.Series) -> Array:
    """The sign of each cell that holds a limit, such as the < of <2.0; and "" for the others."""
    if series.dtype.kind != "O":
        return np.full(len(series), "")
    codes, values = distinct(series)
    figures = map(_figure, values)
    return np.asarray(np.array([*(one.bound if one else "" for one in figures), ""])[codes])


def commonest_unit(series: pd.Series) -> str:
    """Of those written in the cells, as in 52%, $5,200 or 1:30; or else nothing."""
    if series.dtype.kind != "O":
        return ""
    units: Counter[str] = Counter()
    for value in distinct(series)[1][:UNIT_SAMPLE]:
        if clock := _clock(value):
            units[clock[1]] += 1
        elif (figure := _figure(value)) and figure.unit:
            units[figure.unit] += 1
    return max(sorted(units), key=units.__getitem__, default="")


def unit_of_input(series: pd.Series) -> str:
    """The commonest unit. A few repeated values like 1:40 have none, and so stay labels."""
    unit = commonest_unit(series)
    if unit == SHORT_CLOCK and series.nunique() <= min(MOST_CLOCK_LABELS, series.count() / 2):
        return ""
    return unit


def in_unit(series: pd.Series, unit: str) -> pd.Series:
    """Cells that state `unit`, or one that converts to it, as bare numbers. The others stay."""

    def converted(value: Any) -> Any:
        if clock := _clock(value):
            number, form = clock
            return f"{number:.15g}" if form == unit else value
        figure = _figure(value)
        if not figure or not figure.unit or (scale := factor(figure.unit, unit)) is None:
            return value
        return f"{figure.bound}{float(figure.number()) * scale:.15g}"

    return replaced(series, converted) if unit and series.dtype.kind == "O" else series


def as_typed(series: pd.Series) -> pd.Series:
    """Single precision as the decimals that it stands for: 0.3, and not 0.30000001192."""
    if series.dtype.kind != "f" or series.dtype.itemsize >= np.dtype(float).itemsize:
        return series
    singles = series.to_numpy(np.float32, na_value=np.nan)
    return pd.Series(singles.astype(str).astype(float), series.index, name=series.name)
