"""A column of numbers, dates or durations."""

import shlex
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd
from pandas.api import types
from scipy.special import ndtr

from howsure.arrays import Array
from howsure.columns.codes import LARGE_CODES, suspects
from howsure.columns.dates import as_dates as as_dates
from howsure.columns.labels import BLANK_WORDS, blanks_in, distinct, fold
from howsure.columns.table import first_of
from howsure.errors import HowsureError

WILD_WIDTHS, TRAINING_WIDTHS = 3.0, 2.0  # stricter in training, where one slip would admit the next
UNFAMILIAR_WIDTHS = 0.1
MOST_LISTED_VALUES = 32
KNOTS = np.concatenate([[0], ndtr(np.linspace(-3, 3, 61)), [1]])
EPOCH, DAY = np.datetime64(0, "ms"), np.timedelta64(86_400_000, "ms")


@dataclass(frozen=True, eq=False)
class Number:
    """`values` and `cumulative` trace the distribution: a few listed values, or quantiles."""

    name: str
    unit: str  # "number", "factor" (a score), "date" or "duration"; the last two count days
    mean: float
    sd: float
    step: float  # the finest difference on record, or 0
    discrete: bool
    values: Array
    cumulative: Array

    @classmethod
    def learn(cls, name: str, series: pd.Series) -> Self:
        cells = finite_numbers(series, f"Column {name!r}")
        known = np.sort(cells[~np.isnan(cells)])
        known = _without_wild(known[~np.isin(known, suspects(np.unique(known), LARGE_CODES, 1))])
        values, counts = np.unique(known, return_counts=True)
        step, sd = recording_step(values), float(known.std())
        discrete = len(values) <= max(min(MOST_LISTED_VALUES, len(known) // 3), 2)
        if discrete or not sd:
            cumulative = np.cumsum(counts) / len(known)
        else:
            # Blurred, so that the saved model holds nobody's exact measurement.
            grain = 10 ** np.floor(np.log10(sd / 100))
            ends = np.ceil(known[0] / grain - 1e-6), np.floor(known[-1] / grain + 1e-6)
            values = np.clip(np.round(np.quantile(known, KNOTS) / grain), *ends) * grain
            cumulative = KNOTS
        return cls(name, _unit(series), float(known.mean()), sd, step, discrete, values, cumulative)

    @property
    def low(self) -> float:
        return float(self.values[0])

    @property
    def high(self) -> float:
        return float(self.values[-1])

    @property
    def varies(self) -> bool:
        return self.sd > 1e-12 * abs(self.mean) + 1e-100

    @property
    def terms(self) -> list[str]:
        return [self.name]

    @cached_property
    def centre(self) -> Array:
        return np.array([self.mean])

    @cached_property
    def scale(self) -> Array:
        return np.array([self.sd])

    def read(self, series: pd.Series, training: bool = False) -> tuple[Array, Array]:
        """The cells, and which were unfamiliar. One that is far out of range counts as blank."""
        series = as_dates(series) if self.unit == "date" else series
        if self.unit != _unit(series) and not (blank := blanks_in(series)).all():
            form = ", such as 2024-12-31" if self.unit == "date" else ""
            raise HowsureError(
                f"Column {self.name!r} must hold a {self.unit}{form}, as in training, and does not "
                f"{first_of(series, ~blank)}."
            )
        cells = numbers(series, f"Column {self.name!r}")
        beyond = np.maximum(self.low - cells, cells - self.high)
        width = self.high - self.low
        wild = beyond > (TRAINING_WIDTHS if training else WILD_WIDTHS) * width
        if (far := beyond > width).any():
            wild |= far & np.isin(cells, LARGE_CODES)
        cells = np.where(wild, np.nan, cells)
        return cells, beyond > UNFAMILIAR_WIDTHS * width

    def encode(self, cells: Array) -> Array:
        """(1, rows): standardised; 0 for a blank."""
        return np.where(np.isnan(cells), 0, (cells - self.mean) / self.sd)[None]

    def decode(self, terms: Array) -> Array:
        """The nearest values that the column could hold."""
        values = self.nearest(terms[0] * self.sd + self.mean)
        if self.unit == "number":
            return values
        return np.asarray(values * DAY + EPOCH if self.unit == "date" else values * DAY)

    def nearest(self, values: Array) -> Array:
        if self.discrete:
            return self.values[np.searchsorted((self.values[1:] + self.values[:-1]) / 2, values)]
        values = np.clip(values, self.low, self.high)
        if not self.step:
            return values
        return np.round(np.round(values / self.step) * self.step, _decimals(self.step))

    def quantile(self, q: Array) -> Array:
        if self.discrete:
            return self.values[np.searchsorted(self.cumulative, q)]
        return np.asarray(np.interp(q, self.cumulative, self.values))

    def written(self, value: float) -> str:
        if self.unit == "date":
            return str(np.datetime_as_string(EPOCH + value * DAY, "D"))
        return f"{value:.0f}" if 1e4 <= abs(value) < 1e12 else f"{value:.4g}"

    def describe(self) -> tuple[str, str]:
        return self.unit, f"{self.written(self.low)} to {self.written(self.high)}"


def _unit(series: pd.Series) -> str:
    if series.dtype == object and types.infer_dtype(series) in ("date", "datetime"):
        return "date"
    return {"M": "date", "m": "duration"}.get(series.dtype.kind, "number")


def parse_numbers(series: pd.Series) -> tuple[Array, Array]:
    """The cells as floats, and which of them held text."""
    unit = _unit(series)
    if unit == "date":
        series = pd.to_datetime(series, utc=True, errors="coerce").dt.tz_localize(None)
        series = pd.Series(series.to_numpy("datetime64[ms]") - EPOCH)
    if unit != "number":
        series = pd.Series(series.to_numpy("timedelta64[ms]") / DAY)
    if series.dtype.kind in "fiub":
        return series.to_numpy(dtype=float, na_value=np.nan), np.zeros(len(series), dtype=bool)
    codes, values = distinct(series)
    words = np.array([*map(fold, values), ""], dtype=object)
    parsed = pd.to_numeric(words, errors="coerce").astype(float)
    text = np.isnan(parsed) & ~pd.Index(words).isin(BLANK_WORDS)
    return parsed[codes], text[codes]


def numbers(series: pd.Series, subject: str) -> Array:
    cells, text = parse_numbers(series)
    if text.any():
        raise HowsureError(
            f"{subject} holds text {first_of(series, text)}, where numbers belong. "
            f"Correct it, or pass --blank {shlex.quote(str(series[text].iloc[0]))} "
            "(blank= in Python)."
        )
    return cells


def finite_numbers(series: pd.Series, subject: str) -> Array:
    cells = numbers(series, subject)
    if (infinite := np.abs(cells) > 1e100).any():
        raise HowsureError(
            f"{subject} holds infinity, or as good as, {first_of(series, infinite)}. "
            "Correct it, or leave it blank."
        )
    return cells


def recording_step(values: Array) -> float:
    """The largest decimal of which all the distinct `values` are multiples, or 0."""
    values = values[:: len(values) // 2000 + 1]
    for decimals in range(10):
        scaled = values * 10.0**decimals
        if np.abs(scaled).max() > 2**53:
            break
        whole = np.round(scaled)
        # float32 holds 0.1 only to seven digits.
        if np.all(np.abs(scaled - whole) <= np.minimum(2e-7 * np.abs(scaled), 1e-2)):
            return float(np.gcd.reduce(whole.astype(np.int64)) / 10**decimals)
    return 0.0


def _decimals(step: float) -> int:
    return len(f"{step:.10f}".rstrip("0").partition(".")[2])


def _without_wild(ordered: Array) -> Array:
    """Grow a range from the bulk of the sorted values; those that it never reaches are wild."""
    values = np.unique(ordered)
    tenth, quarter = len(ordered) // 10, (len(values) + 2) // 4
    low, high = min(ordered[tenth], values[quarter]), max(ordered[~tenth], values[~quarter])
    if low >= high:
        return ordered
    while True:
        reach = TRAINING_WIDTHS * (high - low)
        near = values[(values >= low - reach) & (values <= high + reach)]
        if (near[0], near[-1]) == (low, high):
            break
        low, high = near[0], near[-1]
    # Codes and slips take few values. Many far values are a second population.
    if len(values) - len(near) > max(5, len(ordered) // 100):
        return ordered
    return np.asarray(ordered[(ordered >= low) & (ordered <= high)])
