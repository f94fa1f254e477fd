"""Which family suits an outcome: the one that the user named, or those that "auto" tries."""

import numpy as np
import pandas as pd

from howsure.columns import Classes, Targets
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
    ProportionalHazards,
    Student,
    Transformation,
    WarpedFamily,
)
from howsure.model.training import Training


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


def likely_families(data: Training) -> list[Family]:
    """Those that "auto" compares for one target, the simplest first."""
    assert isinstance(data.outcome, Targets)
    if data.outcome.is_time:
        return [number_family(ProportionalHazards.name, data)]
    kinds: list[type[Family]] = [Gaussian, Student, Transformation]
    y, bounds = data.y[data.known, 0], data.outcome.scales[0].bounds
    is_unbounded_count = bounds.low <= 0 and bounds.high == np.inf and not COUNTS.excludes(y).any()
    if is_unbounded_count and data.outcome.steps[0] == 1:
        kinds.insert(1, NegativeBinomial)
    return [number_family(kind.name, data) for kind in kinds]


def number_family(name: str, data: Training, may_warp: bool = True) -> Family:
    """For one target. Only a Bayesian model can take a family that learns a warp."""
    kinds = (NumberFamily, WarpedFamily) if may_warp else (NumberFamily,)
    require_choice("family", name, ["auto", *(own for kind in kinds for own in family_names(kind))])
    kind, y = FAMILIES[name], data.y[data.known, 0]
    if len(impossible := y[kind.support.excludes(y)]):
        raise HowsureError(
            f"{name!r} takes {kind.support.name}, and {data.outcome.name!r} holds "
            f"{listed((float(f'{value:.6g}') for value in impossible), 3)}."
        )
    if issubclass(kind, WarpedFamily):
        return kind.learn(data.observed[data.known].map(np.ravel), data.outcome.scales[0].bounds)
    family = kind()
    if family.has_units and family.support.lowest > -np.inf:
        raise HowsureError(
            f"{name!r} has a parameter with Role.SCALE, so its outcome would be standardised, and "
            f"then no longer be {family.support.name}. Give that parameter Role.SHAPE."
        )
    return family


def holds_classes(series: pd.Series) -> bool:
    """Labels, or just two values. Any other numbers are taken for amounts."""
    cells, text = parse_numbers(series)
    known = cells[~np.isnan(cells)]
    labelled = isinstance(series.dtype, pd.CategoricalDtype) or 4 * text.sum() >= len(known)
    return bool(labelled or len(np.unique(known)) <= 2)
