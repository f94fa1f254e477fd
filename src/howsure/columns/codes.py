"""Values that stand for a blank, such as 999 for "don't know": declared, or only suspected."""

from collections.abc import Iterable, Mapping
from fnmatch import fnmatchcase
from typing import Any

import numpy as np
import pandas as pd

from howsure.arrays import Array
from howsure.columns.labels import Label, fold_name, match, plain
from howsure.errors import HowsureError, hint

SMALL_CODES = [7, 8, 9, -1, -2, -7, -8, -9]
LARGE_CODES = [
    *(sign * int(digit * count) for digit in "789" for count in range(2, 7) for sign in (1, -1)),
    *(97, 98, 997, 998, 9997, 9998, -999.25),
]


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


def suspects(values: Array, codes: list[Any], widths: float) -> Array:
    """Those of `codes` among the sorted distinct `values` that lie `widths` beyond the others."""
    coded = np.isin(values, codes)
    rest = values[~coded]
    if len(rest) < 2 or not coded.any():
        return values[:0]
    reach = widths * (rest[-1] - rest[0])
    return np.asarray(values[coded & ((values > rest[-1] + reach) | (values < rest[0] - reach))])
