"""Outcomes that are known only to lie in an interval, and the two columns that say so."""

import re
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from howsure.arrays import Array
from howsure.columns.labels import TRUTH, distinct, spelling
from howsure.columns.parsing import (
    as_typed,
    commonest_unit,
    finite_numbers,
    in_unit,
    kind_of,
    limits_in,
    numbers,
)
from howsure.columns.table import first_of
from howsure.errors import HowsureError, listed

END_TITLES = "lower end", "upper end"
"""NumPy keeps these beside the fields' names. They tell an interval from two targets."""


def censored(time: Any = None, event: Any = None, *, lower: Any = None, upper: Any = None) -> Array:
    """A `y` for the regressors, in which some outcomes are not known exactly.

    Args:
        time: until the event, or else until follow-up ended. Durations count days.
        event: whether the event was seen: True and False, 1 and 0, or yes and no. A blank in
            `time` or `event` makes the outcome blank.
        lower, upper: in place of those two, the ends of an interval that holds the outcome. A blank
            or infinite end is open, and equal ends are an exact value.

    The result is a structured array, which scikit-learn can split. Series give it their names.

    >>> censored([30, 180], ["yes", "no"]).tolist()
    [(True, 30.0), (False, 180.0)]
    """
    given = tuple(column is not None for column in (time, event, lower, upper))
    if given == (True, True, False, False):
        table = _two_columns({"time": time, "event": event})
    elif given == (False, False, True, True):
        table = _two_columns({"lower": lower, "upper": upper})
    else:
        raise HowsureError("censored takes either time and event, or lower= and upper=.")
    censoring = Censoring((table.columns[0], table.columns[1]), has_status=time is not None)
    return censoring.as_array(table)


@dataclass(frozen=True)
class Censoring:
    """How two `columns` make one outcome: as a time and its status, or else as two ends."""

    columns: tuple[str, str]
    has_status: bool

    @classmethod
    def of(cls, y: Any) -> Self | None:
        """Of an array from `censored` or from scikit-survival. None for any other y."""
        if not isinstance(y, np.ndarray) or y.dtype.names is None or len(y.dtype.names) != 2:
            return None
        first, second = y.dtype.names
        if set(END_TITLES) <= set(y.dtype.fields or ()):
            return cls((first, second), has_status=False)
        is_status = [y.dtype[name].kind == "b" for name in (first, second)]
        if sum(is_status) != 1:
            return None
        return cls((second, first) if is_status[0] else (first, second), has_status=True)

    @property
    def name(self) -> str:
        """The time's; or the words that both ends start with, as in `lead_low` and `lead_high`."""
        if self.has_status:
            return self.columns[0]
        if self.columns == ("lower", "upper"):
            return "y"
        stem = re.match(r"(.+)[\W_].*\n\1[\W_]", "\n".join(self.columns))
        return stem[1] if stem else " to ".join(self.columns)

    def as_array(self, table: pd.DataFrame) -> Array:
        """What `censored` returns. An open end is NaN there."""
        lower, upper = self._ends(table)
        if self.has_status:  # the status comes first, as scikit-survival has it
            time, status = self.columns
            array = np.empty(len(table), [(status, bool), (time, float)])
            array[status], array[time] = lower == upper, lower
            return array
        fields = [(titled, float) for titled in zip(END_TITLES, self.columns, strict=True)]
        array = np.empty(len(table), fields)
        for name, ends in zip(self.columns, (lower, upper), strict=True):
            array[name] = np.where(np.isinf(ends), np.nan, ends)
        return array

    def as_intervals(self, table: pd.DataFrame, name: str) -> pd.DataFrame:
        """One column of closed intervals, which `Targets` reads."""
        lower, upper = self._ends(table)
        intervals = pd.arrays.IntervalArray.from_arrays(lower, upper, closed="both")
        return pd.DataFrame({name: intervals}, index=table.index)

    def _ends(self, table: pd.DataFrame) -> tuple[Array, Array]:
        """Infinite where open, and both NaN for a blank."""
        first, second = (table[name] for name in self.columns)
        if self.has_status:
            lower, status = _times(first), _status(second)
            upper = np.where(status == 1, lower, np.inf)
            is_blank = np.isnan(lower) | np.isnan(status)
        else:
            lower, upper = _end(first, open_end=-np.inf), _end(second, open_end=np.inf)
            is_blank = np.isinf(lower) & np.isinf(upper)
            if (is_reversed := lower > upper).any():
                raise HowsureError(
                    f"The lower end {first.name!r} is above the upper end {second.name!r} "
                    f"{first_of(first, is_reversed)}. Correct these, or swap the columns."
                )
        return np.where(is_blank, np.nan, lower), np.where(is_blank, np.nan, upper)


def _two_columns(by_role: dict[str, Any]) -> pd.DataFrame:
    """Matched by position. A column without a name of its own is named after its role."""
    columns = {}
    for role, column in by_role.items():
        column = column.to_pandas() if hasattr(column, "to_pandas") else column
        if np.ndim(column) != 1:
            raise HowsureError(
                f"{role} must have one value for each row, and its shape is {np.shape(column)}."
            )
        columns[role] = pd.Series(column)
    (first_role, first), (second_role, second) = columns.items()
    if len(first) != len(second):
        raise HowsureError(
            f"{first_role} has {len(first):,} rows, and {second_role} has {len(second):,}."
        )
    names = [str(own.name or role) for role, own in columns.items()]
    if names[0] == names[1]:
        names[1] += f"_{second_role}"
        names[0] += "_lower" if first_role == "lower" else ""
    return pd.DataFrame({names[0]: first.array, names[1]: second.array}, index=first.index)


def _bare(series: pd.Series) -> pd.Series:
    """The cells without their unit. The other column already says what a limit would."""
    series = in_unit(series, commonest_unit(series))
    if (is_limit := limits_in(series)).any():
        raise HowsureError(
            f"Column {series.name!r} holds a limit {first_of(series, is_limit)}, where numbers "
            "belong. Write the number alone: the other column says that it is censored."
        )
    return series


def _times(series: pd.Series) -> Array:
    if kind_of(series) == "date":
        raise HowsureError(
            f"The time {series.name!r} holds dates. Subtract the date on which follow-up began."
        )
    times = finite_numbers(as_typed(_bare(series)), f"The time {series.name!r}")
    if (is_negative := times < 0).any():
        raise HowsureError(
            f"The time {series.name!r} is negative {first_of(series, is_negative)}. Times count "
            "from the start of follow-up: correct these, or leave them blank."
        )
    return times


def _status(series: pd.Series) -> Array:
    """1 for an event, 0 for none, and NaN for a blank."""
    places, values = distinct(series)
    words = [spelling(value) for value in values]
    if any(word and word not in TRUTH for word in words):
        labels = sorted({word for word in words if word})
        raise HowsureError(
            f"The status {series.name!r} holds {listed(labels, 6)}, which does not say which rows "
            "had the event. Recode it as 1 or yes for an event, 0 or no where follow-up ended "
            "first, and blank where that is not known."
        )
    return np.asarray(np.array([*(TRUTH.get(word, np.nan) for word in words), np.nan])[places])


def _end(series: pd.Series, open_end: float) -> Array:
    ends = numbers(as_typed(_bare(series)), f"Column {series.name!r}")
    finite_numbers(pd.Series(ends, series.index).mask(ends == open_end), f"Column {series.name!r}")
    return np.where(np.isnan(ends), open_end, ends)
