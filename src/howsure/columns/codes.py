"""Values that stand for a blank, such as 999 for "don't know": declared, found, or suspected."""

import shlex
from collections.abc import Iterable, Mapping
from fnmatch import fnmatchcase
from typing import Any

import numpy as np
import pandas as pd

from howsure.arrays import Array
from howsure.columns.labels import Label, fold_name, match, plain
from howsure.columns.spread import bulk
from howsure.errors import HowsureError, hint

CODE_WIDTHS = 3
"""How far beyond all other values a code must lie, in widths of their range."""

_SIZES = [
    *(int(digit * count) for digit in "789" for count in range(2, 13)),
    *(int("9" * count + last) for last in "78" for count in range(1, 6)),
    *(999.25, 9999.25, 999.9, 9999.9, 999.99, 9999.99),
]
CODE_FORMS = np.array([*_SIZES, *(-size for size in _SIZES), -99.9, -99.99])
NULLS = -np.array([999, 999.25, 999.9, 999.99, 9999, 9999.25, 9999.9, 9999.99])
"""What instruments write for no reading. In a column that is never negative, such as a velocity of
2,000 to 4,000, these are codes at any distance."""

SMALL_CODE_FORMS = np.array([7, 8, 9, -1, -2, -7, -8, -9])
"""These are as often real, so they are only ever pointed out."""


def declared(blank: Any, names: list[str]) -> dict[str, tuple[Label, ...]]:
    """The codes by column, from a list for all columns or a dict by name or pattern."""
    codes: dict[str, tuple[Label, ...]] = {}
    if blank is None:
        return codes
    for pattern, values in (blank if isinstance(blank, Mapping) else {"*": blank}).items():
        values = (
            values if isinstance(values, Iterable) and not isinstance(values, str) else [values]
        )
        for name in matching(str(pattern), names, "blank"):
            codes[name] = (*codes.get(name, ()), *map(plain, values))
    return codes


def matching(pattern: str, names: list[str], option: str) -> list[str]:
    """The names that a name or a pattern such as `phq*` stands for."""
    found = [name for name in names if name == pattern]
    found = found or [name for name in names if fold_name(name) == fold_name(pattern)]
    found = found or [name for name in names if fnmatchcase(name.casefold(), pattern.casefold())]
    if not found:
        raise HowsureError(
            f"{option} names {pattern!r}, which is not a column.{hint(pattern, names)}"
        )
    return found


def without(series: pd.Series, codes: tuple[Label, ...]) -> pd.Series:
    return series.mask(~np.isnan(match(series, codes)[0])) if codes else series


def forms_beyond(low: float, high: float) -> Array:
    """The codes' forms that cannot be real, in a column with this range."""
    beyond = np.maximum(low - CODE_FORMS, CODE_FORMS - high)
    is_far = (beyond > CODE_WIDTHS * (high - low)) & (high > low)
    is_null = np.isin(CODE_FORMS, NULLS) & (low >= 0)
    return np.asarray(CODE_FORMS[is_far | is_null])


def is_among(values: Array, codes: Array) -> Array:
    """As `np.isin`. A column that was once held in float32 has -999.99 as -999.989990234375."""
    return np.isin(values, codes) | np.isin(values, codes[codes % 1 > 0].astype(np.float32))


def codes_for(ordered: Array) -> Array:
    """Which of the codes' forms are codes, in a column of these sorted values.

    They lie far from every real value, in widths of the real values' bulk. A value is real if it
    has no such form, or is near one that is real.
    """
    real = ordered[~is_among(ordered, CODE_FORMS)]
    while len(real) and real[0] < real[-1]:
        low, high = bulk(real)
        codes, reach = forms_beyond(low, high), CODE_WIDTHS * (high - low)
        nearby = np.searchsorted(real, codes + reach) - np.searchsorted(real, codes - reach)
        codes = codes[(nearby == 0) | (np.isin(codes, NULLS) & (real[0] >= 0))]
        kept = ordered[~is_among(ordered, codes)]
        if len(kept) <= len(real):
            return np.asarray(codes)
        real = kept
    return NULLS if len(real) and real[0] >= 0 else NULLS[:0]


def suspects(values: Array) -> Array:
    """Those of the sorted distinct `values` that have a code's form, and stand apart.

    Apart is by a third of the others' range, and by half as much again as any gap among them.
    """
    real = ~np.isin(values, [*SMALL_CODE_FORMS, *CODE_FORMS])
    while real.sum() >= 2:
        others = values[real]
        reach = max((others[-1] - others[0]) / 3, 1.5 * np.diff(others).max())
        near = (others[0] - reach <= values) & (values <= others[-1] + reach)
        if near.sum() == len(others):
            return np.asarray(values[~real])
        real = near
    return values[:0]


def remedy(name: str, code: float) -> str:
    """The sentence that follows the naming of a suspect."""
    return f"If so, pass --blank {shlex.quote(f'{name}={code:.12g}')} (blank= in Python)."


def written(codes: Array) -> str:
    return " or ".join(f"{code:.7g}" if code % 1 else f"{code:.0f}" for code in np.unique(codes))
