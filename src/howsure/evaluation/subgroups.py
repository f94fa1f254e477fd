"""Which rows each subgroup has."""

import re
from itertools import pairwise

import numpy as np
import pandas as pd

from howsure.arrays import Array
from howsure.columns.category import natural
from howsure.columns.labels import match, spelling, tally
from howsure.errors import HowsureError
from howsure.evaluation.formatting import plain

LEAST_SUBGROUP, MOST_SUBGROUPS = 10, 50
MOST_SUBGROUP_VALUES = 12
"""A number with more values, which is then no month or grade, is cut into quarters."""

LEAST_DIGITS, MOST_DIGITS = 3, 15


def members_of(by: pd.Series) -> dict[object, Array]:
    """In their natural order. Those too small to score are put together."""
    if by.dtype.kind in "fiu" and by.nunique() > MOST_SUBGROUP_VALUES:
        by = _quarters(by)
    counts = tally(by)
    if isinstance(by.dtype, pd.CategoricalDtype):
        in_order = list(by.dtype.categories)
    else:
        in_order = sorted(counts, key=_by_amount)
    labels = tuple(label for label in in_order if counts.get(label, 0) >= LEAST_SUBGROUP)
    if len(labels) > MOST_SUBGROUPS:
        raise HowsureError(
            f"by makes {len(labels):,} subgroups, and the limit is {MOST_SUBGROUPS}."
        )
    places, is_small = match(by, labels)
    members: dict[object, Array] = {label: places == place for place, label in enumerate(labels)}
    return members | {"(smaller groups)": is_small, "(blank)": np.isnan(places) & ~is_small}


def _by_amount(label: object) -> list[object]:
    """So that 6 comes before 12, and "week 6" before "week 12"."""
    if not isinstance(label, str):
        return [natural(float(label))]  # type: ignore[arg-type]
    parts = re.split(r"((?:^-)?\d+(?:\.\d+)?)", spelling(label))
    return [natural(float(part) if at % 2 else part) for at, part in enumerate(parts) if part]


def _quarters(by: pd.Series) -> pd.Series:
    """The outer ones are open, as their ends would be single rows' values."""
    cuts = np.unique(by.quantile([0.25, 0.5, 0.75]))
    for digits in range(LEAST_DIGITS, MOST_DIGITS):
        rounded = np.array([float(f"{cut:.{digits}g}") for cut in cuts])
        if np.abs(rounded - cuts).max() <= by.std() / 100 and len(set(rounded)) == len(cuts):
            break
    texts = [plain(cut) for cut in rounded]
    inner = [f"over {low}, up to {high}" for low, high in pairwise(texts)]
    labels = [f"up to {texts[0]}", *inner, f"over {texts[-1]}"]
    return pd.cut(by, [-np.inf, *rounded, np.inf], labels=labels)
