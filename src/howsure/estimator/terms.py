"""The Bayesian settings that name columns or terms, checked against those in use."""

import math
from collections.abc import Mapping, Sequence
from itertools import product
from numbers import Real
from typing import cast

from howsure.bayes.terms import SLOPE_POOLS
from howsure.columns import Category, Schema
from howsure.errors import HowsureError, hint, listed

type Columns = Sequence[str | int]
type Pairs = Sequence[Sequence[str | int]]
type Priors = Mapping[str, Sequence[float]]


def stated(
    schema: Schema, interactions: list[tuple[str, str]], priors: Priors | None
) -> dict[str, tuple[float, float]]:
    """The `priors` setting, by the names of terms. A column with one term stands for that."""
    by_column = {column.name: column.terms for column in schema.columns}
    terms = {term: term for term in schema.terms}
    terms |= {name: own[0] for name, own in by_column.items() if len(own) == 1}
    for first, second in interactions:
        products = [f"{a}:{b}" for a, b in product(by_column[first], by_column[second])]
        terms |= {term: term for term in products}

    found = {}
    for name, prior in (priors or {}).items():
        if name in by_column and name not in terms:
            raise HowsureError(
                f"priors names {name!r}, which has several terms. Name one of "
                f"{listed(by_column[name])}."
            )
        if name == _reference_arm(schema):
            raise HowsureError(
                f"priors names {name!r}, which is the reference, and has no effect of its own. "
                f"Name {listed(by_column[str(schema.treatment)])}, or choose another reference."
            )
        if name not in terms:
            why = f"is left out ({schema.left_out[name]})" if name in schema.left_out else ""
            raise HowsureError(
                f"priors names {name!r}, which {why or 'is no term'}.{hint(str(name), terms)} "
                f"The terms are {listed(dict.fromkeys(terms.values()))}."
            )
        if terms[name] in found:
            raise HowsureError(f"priors names the term {terms[name]!r} twice.")
        found[terms[name]] = _mean_and_sd(name, prior)
    return found


def _reference_arm(schema: Schema) -> str | None:
    """Written as a term would be."""
    if schema.treatment is None:
        return None
    column = cast(Category, schema.columns[schema.treatment_place])
    return f"{column.name}[{column.levels[0]}]"


def _mean_and_sd(name: str, prior: object) -> tuple[float, float]:
    match prior:
        case (Real() as mean, Real() as sd) if math.isfinite(mean) and 0 < float(sd) < math.inf:
            return float(mean), float(sd)
    raise HowsureError(
        f"The prior for {name!r} must be (mean, sd), with an sd above 0, and not {prior!r}."
    )


def interacting(
    schema: Schema, interactions: Pairs | None, priors: Priors | None
) -> list[tuple[str, str]]:
    """The `interactions` setting, as distinct pairs of the names of columns in use. A prior for one
    of the treatment's interactions counts as naming that pair."""
    pairs: list[tuple[str, str]] = []
    named = [interactions] if isinstance(interactions, str) else interactions or ()
    for pair in (*named, *_modifiers_in(schema, priors or {})):
        if isinstance(pair, str) or len(pair) != 2 or pair[0] == pair[1]:
            raise HowsureError(
                "interactions is 'auto', or pairs of two columns such as [('age', 'sex')], not "
                f"{pair!r}."
            )
        first, second = (_input_name(schema, column, "interactions") for column in pair)
        if (first, second) not in pairs and (second, first) not in pairs:
            pairs.append((first, second))
    return pairs


def _modifiers_in(schema: Schema, priors: Priors) -> list[tuple[str, str]]:
    if schema.treatment is None:
        return []
    treatment = schema.columns[schema.treatment_place]
    return [
        (treatment.name, other.name)
        for other in schema.columns
        if other is not treatment
        and any(f"{a}:{b}" in priors for a, b in product(treatment.terms, other.terms))
    ]


def varying(schema: Schema, slopes: Columns | None) -> list[str]:
    """The `slopes` setting, as distinct names of numbers in use."""
    given = [slopes] if isinstance(slopes, str) else list(() if slopes is None else slopes)
    names = list(dict.fromkeys(_input_name(schema, column, "slopes") for column in given))
    if names and schema.groups is None:
        raise HowsureError("slopes vary by group, so name the column of groups too.")
    if len(names) > len(SLOPE_POOLS):
        raise HowsureError(f"slopes may name {len(SLOPE_POOLS)} columns, not {len(names)}.")
    for column in schema.columns:
        if column.name in names and len(column.terms) > 1:
            raise HowsureError(
                f"slopes names {column.name!r}, which has several levels. It takes numbers, and "
                "columns with two levels."
            )
    return names


def _input_name(schema: Schema, column: str | int, setting: str) -> str:
    """From a name or a position."""
    name = schema.names[int(column)] if column in range(len(schema.names)) else str(column)
    in_use = [own.name for own in schema.columns]
    if name not in in_use:
        why = (
            f"is left out ({schema.left_out[name]})"
            if name in schema.left_out
            else "is not an input"
        )
        raise HowsureError(f"{setting} names {name!r}, which {why}.{hint(name, in_use)}")
    return name
