"""A column of numbers, dates or durations."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd
from scipy.special import ndtr

from howsure.arrays import Array
from howsure.columns.codes import codes_for, forms_beyond, is_among
from howsure.columns.dates import as_dates
from howsure.columns.labels import blanks_in
from howsure.columns.parsing import DAY, EPOCH, finite_numbers, kind_of, numbers
from howsure.columns.spread import bulk, drawn_in
from howsure.columns.table import first_of
from howsure.errors import HowsureError

STRAIGHT_WIDTHS = 3.0
UNFAMILIAR_WIDTHS = 0.1
MOST_LISTED_VALUES = 32
SHARED_ROWS = 20  # a value that so many rows share is nobody's own
LEAST_ID = 10**6  # but a long one may be the number of a person with many rows
KNOTS = np.concatenate([[0], ndtr(np.linspace(-3, 3, 61)), [1]])


@dataclass(frozen=True, eq=False)
class Number:
    """A number's term is the number, standardised, up to some way outside its training range.

    Further out it is drawn in (see `spread.drawn_in`), so that no value has unbounded influence.

    Attributes:
        unit: "number", "factor" (a score), "date" or "duration". The last two count days.
        step: the finest difference on record, or 0.
        values, cumulative: trace the bulk's distribution, by a few listed values or by quantiles.
        straight: for how many widths below and above the bulk a value is left as it is. It is 0 on
            a side where training itself had values far from the bulk.
        spared: far values with a code's form that are no codes, as training had real ones nearby.
    """

    name: str
    unit: str
    mean: float
    sd: float
    step: float
    discrete: bool
    values: Array
    cumulative: Array
    straight: tuple[float, float] = (STRAIGHT_WIDTHS, STRAIGHT_WIDTHS)
    spared: tuple[float, ...] = ()

    @classmethod
    def learn(cls, name: str, series: pd.Series) -> Self:
        cells, kind = finite_numbers(series, f"Column {name!r}"), kind_of(series)
        known = np.sort(cells[~np.isnan(cells)])
        codes = codes_for(known) if kind == "number" else known[:0]
        known = known[~is_among(known, codes)]
        low, high = bulk(known)
        inside = known[(low <= known) & (known <= high)]
        distinct, counts = np.unique(inside, return_counts=True)
        step = recording_step(distinct)
        discrete = len(distinct) <= max(min(MOST_LISTED_VALUES, len(inside) // 3), 2)
        values, cumulative = _listed(distinct, counts) if discrete else _quantiles(inside)
        below = 0.0 if known[0] < low else STRAIGHT_WIDTHS
        above = 0.0 if known[-1] > high else STRAIGHT_WIDTHS
        spared = (
            np.setdiff1d(forms_beyond(values[0], values[-1]), codes) if kind == "number" else ()
        )
        column = cls(name, kind, 0, 1, step, discrete, values, cumulative, (below, above))
        column = replace(column, spared=tuple(map(float, spared)))
        bounded = column.bounded(known)
        return replace(column, mean=float(bounded.mean()), sd=float(bounded.std()))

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

    def read(self, series: pd.Series) -> tuple[Array, Array]:
        """The cells, and which were unfamiliar. Of those, only a code counts as blank."""
        series = as_dates(series) if self.unit == "date" else series
        if self.unit != kind_of(series) and not (blank := blanks_in(series)).all():
            form = ", such as 2024-12-31" if self.unit == "date" else ""
            raise HowsureError(
                f"Column {self.name!r} must hold a {self.unit}{form}, as in training, and does not "
                f"{first_of(series, ~blank)}."
            )
        cells = numbers(series, f"Column {self.name!r}")
        margin = UNFAMILIAR_WIDTHS * (self.high - self.low)
        unfamiliar = (cells < self.low - margin) | (cells > self.high + margin)
        if self.unit == "number" and unfamiliar.any():
            codes = np.setdiff1d(forms_beyond(self.low, self.high), self.spared)
            cells = np.where(is_among(cells, codes), np.nan, cells)
        return cells, unfamiliar

    def bounded(self, cells: Array) -> Array:
        width = self.high - self.low
        floor, ceiling = self.low - self.straight[0] * width, self.high + self.straight[1] * width
        return drawn_in(cells, floor, ceiling, width) if width else cells

    def encode(self, cells: Array) -> Array:
        """(1, rows): standardised; 0 for a blank."""
        return np.where(np.isnan(cells), 0, (self.bounded(cells) - self.mean) / self.sd)[None]

    def decode(self, terms: Array) -> Array:
        """The nearest values that the column could hold."""
        return self.values_of(self.cells_of(terms))

    def values_of(self, cells: Array) -> Array:
        """Numbers, dates or durations."""
        if self.unit == "number":
            return cells
        return np.asarray(cells * DAY + EPOCH if self.unit == "date" else cells * DAY)

    def cells_of(self, terms: Array) -> Array:
        """From (1, ...) to the nearest cells."""
        return self.nearest(terms[0].astype(float) * self.sd + self.mean)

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

    def rank(self, cells: Array) -> Array:
        """The share of the training values below each cell, and half of those equal to it."""
        values, cumulative = self.values, self.cumulative
        if self.discrete:
            values, cumulative = values.repeat(2), np.append(0, cumulative.repeat(2)[:-1])
        from_below, from_above = (
            np.interp(cells, values, cumulative),
            np.interp(-cells, -values[::-1], cumulative[::-1]),
        )
        return np.asarray((from_below + from_above) / 2)

    def written(self, value: float) -> str:
        if self.unit == "date":
            return str(np.datetime_as_string(EPOCH + value * DAY, "D"))
        return f"{value:.0f}" if 1e4 <= abs(value) < 1e12 else f"{value:.4g}"

    def describe(self) -> tuple[str, str]:
        return self.unit, f"{self.written(self.low)} to {self.written(self.high)}"


def grain_of(sd: float) -> float:
    """What values are rounded to, so that a saved model holds nobody's exact measurement."""
    return float(10 ** np.floor(np.log10(sd / 100 or 1)))


def _quantiles(ordered: Array) -> tuple[Array, Array]:
    grain = grain_of(ordered.std())
    lowest, highest = np.ceil(ordered[0] / grain - 1e-6), np.floor(ordered[-1] / grain + 1e-6)
    return np.clip(np.round(np.quantile(ordered, KNOTS) / grain), lowest, highest) * grain, KNOTS


def _listed(values: Array, counts: Array) -> tuple[Array, Array]:
    """Values that could be one person's are blurred, though never past their third digit."""
    values, grain = values.copy(), grain_of(np.repeat(values, counts).std())
    is_personal = (counts < SHARED_ROWS) | (np.abs(values) >= LEAST_ID)
    for place in np.flatnonzero(is_personal & (values != 0)):
        digits = max(-np.log10(grain), 2 - np.floor(np.log10(abs(values[place]))))
        values[place] = round(float(values[place]), round(digits))
    values, places = np.unique(values, return_inverse=True)
    return values, np.cumsum(np.bincount(places, counts)) / counts.sum()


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
