"""When two spellings are the same answer."""

import math
import re
import unicodedata
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from howsure.arrays import Array

Label: TypeAlias = str | int | float | bool

BLANK_WORDS = frozenset({"", "na", "n/a", "#n/a", "<na>", "nan", "nat", "null", "."})
TRUTH = {"yes": 1, "y": 1, "true": 1, "1": 1, "no": 0, "n": 0, "false": 0, "0": 0}


def fold(text: object) -> str:
    """`text` without its letter case and stray spaces."""
    return " ".join(unicodedata.normalize("NFKC", str(text)).split()).casefold()


def fold_name(name: str) -> str:
    """Column names match however their words are joined."""
    return " ".join(re.split(r"[\s_.]+", fold(name))).strip()


def spelling(value: object) -> str:
    """One spelling for all the ways to write `value`; empty if it stands for a blank."""
    text = fold(value)
    if text in BLANK_WORDS:
        return ""
    if text.isdecimal():  # a float would merge long codes
        return text.lstrip("0") or "0"
    try:
        number = float(text)
    except ValueError:
        return text.removesuffix(".")
    if "_" in text or not math.isfinite(number):
        return text
    return str(int(number)) if number.is_integer() else repr(number)


def plain(value: Any) -> Label:
    """`value` as something that JSON can hold."""
    value = value.item() if isinstance(value, np.generic) else value
    return value if isinstance(value, int | float) else str(value).strip()


def distinct(series: pd.Series) -> tuple[Array, list[Any]]:
    """Each cell's place among the distinct values, or -1 for a blank; and these values."""
    try:
        codes, values = pd.factorize(series)
    except TypeError:  # lists and dicts cannot be hashed
        codes, values = pd.factorize(series.map(str, na_action="ignore"))
    return codes, values.tolist()


def tally(series: pd.Series, merge: bool = True) -> dict[Label, int]:
    """How often each answer occurs, under its commonest spelling. Blanks are not answers."""
    codes, values = distinct(series)
    counts = np.bincount(codes[codes >= 0], minlength=len(values)).tolist()
    labels: dict[str, Label] = {}
    totals: dict[Label, int] = {}
    for count, value in sorted(zip(counts, values, strict=True), key=lambda c: (-c[0], str(c[1]))):
        if key := spelling(value):
            label = labels.setdefault(key if merge else str(value), plain(value))
            totals[label] = totals.get(label, 0) + count
    return totals


def is_yes_no(labels: Any) -> bool:
    return {TRUTH.get(spelling(label)) for label in labels} == {0, 1}


def match(series: pd.Series, labels: tuple[Label, ...]) -> tuple[Array, Array]:
    """Each cell's place among `labels`, NaN if it has none; and which cells held something else."""
    places = {spelling(label): place for place, label in enumerate(labels)}
    if len(labels) == 2 and is_yes_no(labels):
        by_truth = {TRUTH[key]: place for key, place in places.items()}
        places = {word: by_truth[truth] for word, truth in TRUTH.items()}
    exact = {str(label): place for place, label in enumerate(labels)}
    codes, values = distinct(series)
    keys = [spelling(value) for value in values]
    found = [exact.get(str(v), places.get(k, np.nan)) for v, k in zip(values, keys, strict=True)]
    cells = np.array([*found, np.nan], dtype=float)[codes]
    answered = np.array([*map(bool, keys), False])[codes]
    return cells, answered & np.isnan(cells)


def blanks_in(series: pd.Series) -> Array:
    if series.dtype.kind in "fiubmM":
        return np.asarray(series.isna())
    codes, values = distinct(series)
    return np.asarray(np.array([*(not spelling(value) for value in values), True])[codes])
