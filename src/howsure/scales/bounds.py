"""An outcome's floor and ceiling: those that the user gave, or those that its values show."""

import math
from dataclasses import dataclass
from numbers import Real
from typing import Self

import numpy as np

from howsure.arrays import Array
from howsure.errors import HowsureError, counted, listed
from howsure.scales.rounding import Rounding

LEAST_LACKING_ROWS = 5
"""Where so many rows are expected, the chance of none is under 1%."""

MOST_ANSWERS, ANSWERED_SHARE = 12, 0.98
"""An outcome with nearly all its rows on so few values is a rating or a band. Its ties are no
accident."""

STRAYS_PER_PILE, LEAST_STRAYED_SHARE = 1 / 100, 0.1
"""A refund does not undo the floor of a cost. So few rows may lie beyond a pile that is so
large."""


@dataclass(frozen=True)
class Bounds:
    """
    Attributes:
        low_gap, high_gap: how far a bound that outcomes reach stands for; see `Rounding`. So the
            *pile* at a score of 0 takes all that lies under 0.5.
        is_open_ended: whether the ceiling is only as far as anyone looked, as is the end of
            follow-up. Its pile then stands for "not by then".
    """

    low: float = -math.inf
    high: float = math.inf
    low_gap: float = 0.0
    high_gap: float = 0.0
    is_open_ended: bool = False

    @classmethod
    def learn(cls, setting: object, name: str, y: Array, rounding: Rounding) -> Self:
        """`setting` is "auto" or (low, high). `y` holds the exact outcomes."""
        if isinstance(setting, str) and setting == "auto":
            low, high = _found(y)
        else:
            low, high = _given(setting)
            cls(low, high).require_within(name, y)
        low_gap = float(rounding.reach(np.asarray(low))[1]) if low in y else 0.0
        high_gap = float(rounding.reach(np.asarray(high))[0]) if high in y else 0.0
        return cls(low, high, low_gap, high_gap)

    def require_within(self, name: str, y: Array) -> None:
        if len(outside := y[self.is_beyond(y)]):
            raise HowsureError(
                f"The outcome {name!r} lies outside its bounds in {counted(len(outside), 'row')} "
                f"({listed((float(f'{value:.12g}') for value in np.unique(outside)), 3)}). Correct "
                "these, declare them blank, or widen the bounds."
            )

    def is_beyond(self, y: Array) -> Array:
        return np.asarray((y < self.low) | (y > self.top))

    def __bool__(self) -> bool:
        """Whether there is any bound."""
        return math.isfinite(self.low) or math.isfinite(self.high)

    @property
    def edges(self) -> tuple[float, float]:
        """Where the floor's pile ends, and where the ceiling's begins."""
        return self.low + self.low_gap, self.high - self.high_gap

    @property
    def top(self) -> float:
        """The value of the ceiling's pile."""
        return math.inf if self.is_open_ended else self.high

    def excludes(self, y: Array) -> Array:
        """Which values cannot occur. A blank is not among them."""
        low_edge, high_edge = self.edges
        is_too_high = (y > high_edge) & (y != self.high) & (not self.is_open_ended)
        return np.asarray(((y < low_edge) & (y != self.low)) | is_too_high)

    def describe(self) -> str:
        """Such as "a floor at 0 and a ceiling at 27". A mere lack of negatives gets no word."""
        ends = []
        if math.isfinite(self.low) and (self.low or self.low_gap):
            ends.append(f"a floor at {self.low:.6g}")
        if math.isfinite(self.top):
            ends.append(f"a ceiling at {self.high:.6g}")
        return " and ".join(ends)


def _given(setting: object) -> tuple[float, float]:
    match setting.tolist() if isinstance(setting, np.ndarray) else setting:
        case [Real() | None as first, Real() | None as second]:
            low = -math.inf if first is None else float(first)
            high = math.inf if second is None else float(second)
            if low < high:
                return low, high
    raise HowsureError(
        "bounds must be 'auto' or (low, high), with the lower first and None for no bound, "
        f"not {setting!r}."
    )


def _found(y: Array) -> tuple[float, float]:
    """A bound where outcomes pile up; and a floor at 0 for an outcome that is never negative."""
    values, counts = np.unique(y, return_counts=True)
    low, high = 0.0 if values[0] >= 0 else -math.inf, math.inf
    is_gapless = np.allclose(np.diff(values), np.ptp(values) / max(len(values) - 1, 1), atol=0)
    if (place := _first_pile(counts, is_gapless)) is not None:
        low = float(values[place])
    if (place := _first_pile(counts[::-1], is_gapless)) is not None and values[::-1][place] > low:
        high = float(values[::-1][place])
    return low, high


def _first_pile(counts: Array, is_gapless: bool) -> int | None:
    """Among the distinct values' counts, the place at which they stop short, if they do.

    Past a value with c rows, whose inner neighbour has d, a geometric tail would have c * c / d
    more; or at least c, if the counts are rising outward. These *lacking* rows are the evidence.
    """
    is_rating = np.sort(counts)[-MOST_ANSWERS:].sum() >= ANSWERED_SHARE * counts.sum()
    is_rating |= is_gapless and counts[0] >= np.median(counts) / 2  # such as days of the month
    place, largest = 0, int(counts.argmax())
    has_strays = 0 < counts[:largest].sum() <= math.ceil(STRAYS_PER_PILE * counts[largest])
    if has_strays and not is_rating and counts[largest] >= LEAST_STRAYED_SHARE * counts.sum():
        # The peak of a count's own distribution has neighbours nearly as large. A pile has none.
        place = largest if np.partition(counts, -2)[-2] < counts[largest] / 2 else 0
    own, inner = counts[place], counts[place + 1 :]
    if not len(inner):
        return None
    lacking_rows = own * min(own / inner[0], 1)
    # The rows of one person or site may share a value, and are then one piece of evidence.
    rows_per_piece = 1 if is_rating else np.quantile(inner, 0.25)
    return place if lacking_rows >= LEAST_LACKING_ROWS * rows_per_piece else None
