"""Which family suits an outcome."""

import numpy as np
import pandas as pd

from howsure.columns import Classes
from howsure.columns.number import parse_numbers
from howsure.errors import HowsureError, listed, require_choice
from howsure.estimator.training import Training
from howsure.families import (
    Bernoulli,
    Categorical,
    Gaussian,
    NegativeBinomial,
    Ordinal,
    Regression,
    Student,
)

CLASS_FAMILIES = ("bernoulli", "categorical", "ordinal")
NUMBER_FAMILIES = ("gaussian", "student", "negative_binomial")


def class_family(name: str, outcome: Classes) -> Regression:
    require_choice("family", name, ["auto", *CLASS_FAMILIES])
    count = len(outcome.labels)
    if count == 2:
        return Bernoulli()
    if name == "bernoulli":
        raise HowsureError(f"{outcome.name!r} has {count} classes, and 'bernoulli' takes two.")
    if name == "categorical" or (name == "auto" and not outcome.ranks):
        return Categorical(count)
    if not outcome.ranks and isinstance(outcome.labels[0], str):
        raise HowsureError(
            f"The order of {listed(outcome.labels)} is not known. Pass {outcome.name!r} as an "
            "ordered categorical, or list its classes with --order."
        )
    return Ordinal(count, outcome.ranks)


def number_family(name: str, data: Training) -> Regression | None:
    """None for "auto", unless the outcome looks like counts: whole, from near 0, and skewed."""
    require_choice("family", name, ["auto", *NUMBER_FAMILIES])
    y = data.y[data.known, 0]
    odd = y[(y < 0) | (y % 1 > 0)]
    if name == "negative_binomial" and len(odd):
        raise HowsureError(
            f"'negative_binomial' takes counts, and {data.outcome.name!r} holds {listed(odd, 3)}."
        )
    if name != "auto":
        families: list[Regression] = [Gaussian(), Student(), NegativeBinomial()]
        return families[NUMBER_FAMILIES.index(name)]
    counts = not len(odd) and y.min() <= 1 and np.gcd.reduce(y.astype(np.int64)) == 1
    skew = np.mean(((y - y.mean()) / y.std()) ** 3)
    return NegativeBinomial() if counts and skew > 0.7 else None


def holds_classes(series: pd.Series) -> bool:
    """Labels, or just two values. Any other numbers are taken for amounts."""
    cells, text = parse_numbers(series)
    known = cells[~np.isnan(cells)]
    labelled = isinstance(series.dtype, pd.CategoricalDtype) or 4 * text.sum() >= len(known)
    return bool(labelled or len(np.unique(known)) <= 2)
