"""When two spellings are the same answer."""

import math
import re
import unicodedata
from collections import Counter
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from howsure.arrays import Array
from howsure.columns.figures import Figure
from howsure.errors import listed

type Label = str | int | float | bool

BLANK_WORDS = frozenset({"", "na", "n/a", "#n/a", "<na>", "nan", "nat", "null", "."})
TRUTH = {"yes": 1, "y": 1, "true": 1, "1": 1, "no": 0, "n": 0, "false": 0, "0": 0}
LEAST_ROWS = 5
"""A label in fewer rows teaches next to nothing, and may be somebody's name. None is saved."""


def fold(text: object) -> str:
    """`text` without its letter case and stray spaces."""
    return " ".join(unicodedata.normalize("NFKC", str(text)).split()).casefold()


def fold_name(name: str) -> str:
    """Column names match however their words are joined."""
    return " ".join(re.split(r"[\s_.]+", fold(name))).strip()


def spelling(value: object) -> str:
    """One spelling for all the ways to write `value`; empty if it stands for a blank."""
    text = fold(value)
    if text in BLANK_WORDS and value not in (
        "NAT",
        "Nat",
    ):  # a party or a name, and not pandas' NaT
        return ""
    if text.isdecimal():  # a float would merge long codes
        return text.lstrip("0") or "0"
    try:
        number = float(text.replace(",", ".") if re.fullmatch(r"\d+,\d\d?", text) else text)
    except ValueError:
        if figure := Figure.read(str(value).strip()):  # 50mg is 50 mg, and 1,000 is 1000
            text = fold(figure.written())
            if not (figure.bound or figure.unit):
                return spelling(text)
        return text.removesuffix(".")
    if "_" in text or not math.isfinite(number):
        return text
    return str(int(number)) if number.is_integer() else repr(number)


def plain(value: Any) -> Label:
    """`value` as something that JSON can hold."""
    value = value.item() if isinstance(value, np.generic) else value
    return value if isinstance(value, int | float) else str(value)


def distinct(series: pd.Series) -> tuple[Array, list[Any]]:
    """Each cell's place among the distinct values, or -1 for a blank; and these values."""
    try:
        codes, values = pd.factorize(series)
    except TypeError:  # lists and dicts cannot be hashed
        codes, values = pd.factorize(series.map(_as_text, na_action="ignore"))
    return codes, values.tolist()


def _as_text(cell: Any) -> str:
    """A list becomes a tick-all answer."""
    return ";".join(map(str, cell)) if isinstance(cell, list | set | np.ndarray) else str(cell)


def spellings(series: pd.Series, declared: bool = False) -> dict[Label, Counter[Label]]:
    """Each answer, under its commonest spelling, with the rows of every spelling. No blank is one.

    The levels of a `declared` category are taken as they are, and so are a pandas category's.
    """
    codes, values = distinct(series)
    counts = np.bincount(codes[codes >= 0], minlength=len(values)).tolist()
    ranked = sorted(zip(counts, values, strict=True), key=lambda pair: (-pair[0], str(pair[1])))
    is_categorical = isinstance(series.dtype, pd.CategoricalDtype)
    families: dict[str, Counter[Label]] = {}
    for count, value in ranked:
        key = str(value).strip() if is_categorical else spelling(value)
        if key:
            families.setdefault(key, Counter())[plain(value)] += count

    answers: dict[Label, Counter[Label]] = {}
    for key, family in families.items():
        if len(family) == 1 or not (declared or _are_codes(key, family, sum(counts))):
            answers[next(iter(family))] = family
            continue
        labels: dict[str, Label] = {}
        for value, count in family.items():
            label = labels.setdefault(str(value).strip(), value)
            answers.setdefault(label, Counter())[value] = count
    return answers


def _are_codes(key: str, family: Counter[Label], rows: int) -> bool:
    """Whether spellings are each common, and no word: BB and Bb, or 250.1 and 250.10."""
    least = min(LEAST_ROWS, max(rows // 10, 2))
    common = {_as_code(value) for value, count in family.items() if count >= least}
    if key in TRUTH or len(common) < 2:
        return False
    letters = set(filter(str.isalpha, key))
    has_inner_capital = any(re.search("[a-z][A-Z]", text) for text in common)
    return len(letters) <= 2 or has_inner_capital


def _as_code(value: Label) -> str:
    """A code keeps its case and its zeros; but 50mg and 50 mg are not two codes."""
    text = str(value).strip()
    figure = Figure.read(text)
    return figure.written() if figure else text


def tally(series: pd.Series, declared: bool = False) -> dict[Label, int]:
    """How often each answer occurs."""
    return {label: family.total() for label, family in spellings(series, declared).items()}


def merged_spellings(series: pd.Series, labels: tuple[Label, ...]) -> str:
    """Which other spellings stand for these labels, for a note. No rare one is quoted."""
    own, merged = {str(label).strip() for label in labels}, []
    for label, family in spellings(series).items():
        others = {text: count for text, count in family.items() if str(text).strip() not in own}
        if others and str(label).strip() in own:
            common = [text for text, count in others.items() if count >= LEAST_ROWS]
            merged.append(f"{listed(common) or 'rare spellings'} as {label!r}")
    return "; ".join(merged[:8])


def is_yes_no(labels: Any) -> bool:
    return {TRUTH.get(spelling(label)) for label in labels} == {0, 1}


def match(series: pd.Series, labels: tuple[Label, ...]) -> tuple[Array, Array]:
    """Each cell's place among `labels`, NaN if it has none; and which cells held something else.

    A cell that is no label exactly takes the label with its spelling, if there is only one.
    """
    exact = {str(label).strip(): place for place, label in enumerate(labels)}
    loose: dict[str, float] = {}
    for place, key in enumerate(map(spelling, labels)):
        loose[key] = np.nan if key in loose or not key else place
    if len(labels) == 2 and is_yes_no(labels):
        by_truth = {TRUTH[key]: place for key, place in loose.items()}
        loose = {word: by_truth[truth] for word, truth in TRUTH.items()}
    codes, values = distinct(series)
    keys = [spelling(value) for value in values]
    places = [
        exact.get(str(value).strip(), loose.get(key, np.nan))
        for value, key in zip(values, keys, strict=True)
    ]
    cells = np.array([*places, np.nan], dtype=float)[codes]
    answered = np.array([*map(bool, keys), False])[codes]
    return cells, answered & np.isnan(cells)


def blanks_in(series: pd.Series) -> Array:
    if series.dtype.kind in "fiubmM":
        return np.asarray(series.isna())
    codes, values = distinct(series)
    is_categorical = isinstance(series.dtype, pd.CategoricalDtype)
    keys = [str(value).strip() if is_categorical else spelling(value) for value in values]
    return np.asarray(np.array([*(not key for key in keys), True])[codes])


def replaced(series: pd.Series, change: Callable[[Any], Any]) -> pd.Series:
    """`series` with each distinct value changed. Blanks stay."""
    codes, values = distinct(series)
    changed = pd.Series([*map(change, values), np.nan], dtype=object).to_numpy()
    return pd.Series(changed[codes], series.index, name=series.name).infer_objects()
