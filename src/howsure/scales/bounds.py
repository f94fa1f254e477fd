"""An outcome's floor and ceiling: those that the user gave, or those that its values show."""

import math
from dataclasses import dataclass
from numbers import Real
from typing import Self

import numpy as np

from howsure.arrays import Array
from howsure.errors import HowsureError, counted, listed

LEAST_MISSING_ROWS = 5
"""Where so many rows are expected, the chance of none is under 1%."""

STANDS_OUT = 3
"""Times the usual number of ties. Rows that share a site's value tie too, and are no pile."""


@dataclass(frozen=True)
class Bounds:
    """
    Attributes:
        low_gap, high_gap: half of the recording step, at a bound that outcomes reach. A score of
            0 stands for all that would round to it, so its *pile* takes what lies under 0.5.
        is_open_ended: whether the ceiling is only as far as anyone looked, as is the end of
            follow-up. Its pile then stands for "not by then".
    """

    low: float = -math.inf
    high: float = math.inf
    low_gap: float = 0.0
    high_gap: float = 0.0
    is_open_ended: bool = False

    @classmethod
    def learn(cls, setting: object, name: str, y: Array, step: float) -> Self:
        """`setting` is "auto" or (low, high). `y` holds the known outcomes."""
        if isinstance(setting, str) and setting == "auto":
            low, high = _found(y, step)
        else:
            low, high = _given(setting)
        if len(outside := y[(y < low) | (y > high)]):
            raise HowsureError(
                f"The outcome {name!r} lies outside its bounds in {counted(len(outside), 'row')} "
                f"({listed((float(f'{value:.6g}') for value in np.unique(outside)), 3)}). Correct "
                "these, declare them blank, or widen the bounds."
            )
        return cls(low, high, step / 2 * bool(y.min() == low), step / 2 * bool(y.max() == high))

    def __bool__(self) -> bool:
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


def _found(y: Array, step: float) -> tuple[float, float]:
    """A bound where outcomes pile up; and a floor at 0 for an outcome that is never negative."""
    values, counts = np.unique(y, return_counts=True)
    low = 0.0 if values[0] >= 0 else -math.inf
    if _starts_with_pile(values, counts, step):
        low = float(values[0])
    has_ceiling = _starts_with_pile(values[::-1], counts[::-1], step)
    return low, float(values[-1]) if has_ceiling else math.inf


def _starts_with_pile(values: Array, counts: Array, step: float) -> bool:
    """Whether the distinct values stop short at the first, where a tail would have gone on.

    A geometric tail would put counts[0]**2 / counts[1] rows at the next value out.
    """
    if len(values) < 2:
        return False
    missing_rows = counts[0] * min(counts[0] / counts[1], 1)
    is_next_step = abs(values[1] - values[0]) < 1.5 * step
    stands_out = counts[0] >= STANDS_OUT * np.median(counts[1:])
    return bool(missing_rows >= LEAST_MISSING_ROWS and (is_next_step or stands_out))
