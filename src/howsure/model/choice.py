"""Which family suits an outcome: the one that the user named, or the one that "auto" picks."""

import numpy as np
import pandas as pd

from howsure.columns import Classes
from howsure.columns.parsing import parse_numbers
from howsure.errors import HowsureError, listed, require_choice
from howsure.families import (
    COUNTS,
    FAMILIES,
    Categorical,
    ClassFamily,
    Family,
    Gaussian,
    NegativeBinomial,
    NumberFamily,
    Ordinal,
    Student,
)
from howsure.model.training import Training

LEAST_COUNT_SKEW = 0.7
"""A Poisson count with a mean of 2 has this skew. Less skewed counts are nearly normal."""

SKEWED_DECILE_RATIO, LEAST_ROWS_FOR_DECILES = 3, 50
"""A lognormal passes this ratio from a log sd of 0.9."""

LEAST_KURTOSIS, KURTOSIS_ERRORS = 1.5, 4
"""Tails count as heavy from those of a t with 8 degrees of freedom, if that is beyond chance."""

MOST_TESTED_ROWS, MOST_TESTED_TERMS, LEAST_ROWS_PER_TERM = 20_000, 600, 3


def family_names(kind: type[Family]) -> list[str]:
    """Those that `family=` takes for this kind of outcome, besides "auto"."""
    return [
        name
        for name, family in FAMILIES.items()
        if issubclass(family, kind) and family.is_regression
    ]


def class_family(name: str, outcome: Classes) -> ClassFamily:
    require_choice("family", name, ["auto", *family_names(ClassFamily)])
    kind = (Ordinal if outcome.ranks else Categorical) if name == "auto" else FAMILIES[name]
    assert issubclass(kind, ClassFamily)
    count = len(outcome.labels)
    family = kind.for_classes(count, outcome.ranks)
    if family.classes != count:
        raise HowsureError(
            f"{outcome.name!r} has {count} classes, and {name!r} takes {family.classes}."
        )
    if family.needs_order and not outcome.ranks and isinstance(outcome.labels[0], str):
        raise HowsureError(
            f"The order of {listed(outcome.labels)} is not known. Pass {outcome.name!r} as an "
            "ordered categorical, or list its classes with --order."
        )
    return family


def number_family(name: str, data: Training) -> Family:
    """For one target."""
    require_choice("family", name, ["auto", *family_names(NumberFamily)])
    if name == "auto":
        if _looks_like_counts(data):
            return NegativeBinomial()
        return Student() if _has_heavy_tails(data) and not is_skewed_amount(data) else Gaussian()
    family, y = FAMILIES[name](), data.y[data.known, 0]
    if family.has_units and family.support.lowest > -np.inf:
        raise HowsureError(
            f"{name!r} has a parameter with Role.SCALE, so its outcome would be standardised, and "
            f"then no longer be {family.support.name}. Give that parameter Role.SHAPE."
        )
    if len(impossible := y[family.support.excludes(y)]):
        raise HowsureError(
            f"{name!r} takes {family.support.name}, and {data.outcome.name!r} holds "
            f"{listed((float(f'{value:.6g}') for value in impossible), 3)}."
        )
    return family


def _looks_like_counts(data: Training) -> bool:
    """Whole numbers in steps of 1, from 0 or 1 up, and skewed."""
    y = data.y[data.known, 0]
    if COUNTS.excludes(y).any() or y.min() > 1 or np.gcd.reduce(y.astype(np.int64)) != 1:
        return False
    return bool(np.mean(((y - y.mean()) / y.std()) ** 3) > LEAST_COUNT_SKEW)


def is_skewed_amount(data: Training) -> bool:
    """Never negative, and skewed by its deciles, which a few outliers do not move."""
    least, low, median, high = np.quantile(data.y[data.known, 0], [0, 0.1, 0.5, 0.9])
    is_skewed = high - median > SKEWED_DECILE_RATIO * (median - low) > 0
    return bool(data.known.sum() >= LEAST_ROWS_FOR_DECILES and least >= 0 and is_skewed)


def _has_heavy_tails(data: Training) -> bool:
    """By the excess kurtosis of least-squares residuals, whose standard error is sqrt(24 / n)."""
    rows = np.flatnonzero(data.known)
    rows = rows[:: len(rows) // MOST_TESTED_ROWS + 1]
    if len(data.schema.terms) > min(len(rows) / LEAST_ROWS_PER_TERM, MOST_TESTED_TERMS):
        return False
    terms = np.vstack([np.ones(len(rows)), data.schema.encode(data.cells.values[:, rows])]).T
    y = data.y[rows, 0] / data.y[rows, 0].std()
    residuals = y - terms @ np.linalg.lstsq(terms, y)[0]
    kurtosis = np.mean(residuals**4) / (np.mean(residuals**2) ** 2 + 1e-20) - 3
    return bool(kurtosis > max(LEAST_KURTOSIS, KURTOSIS_ERRORS * np.sqrt(24 / len(rows))))


def holds_classes(series: pd.Series) -> bool:
    """Labels, or just two values. Any other numbers are taken for amounts."""
    cells, text = parse_numbers(series)
    known = cells[~np.isnan(cells)]
    labelled = isinstance(series.dtype, pd.CategoricalDtype) or 4 * text.sum() >= len(known)
    return bool(labelled or len(np.unique(known)) <= 2)
