"""From the table, outcome and weights that a user passes, to a `Training`."""

import warnings
from collections.abc import Callable, Collection
from dataclasses import replace
from typing import Any, NamedTuple

import pandas as pd

from howsure.arrays import Array
from howsure.columns import (
    Cells,
    Censoring,
    Classes,
    Codebook,
    Schema,
    Targets,
    as_outcome,
    as_table,
    as_weights,
    find_skips,
    has_outcome,
)
from howsure.columns.codes import declared, without
from howsure.columns.labels import Label
from howsure.errors import HowsureError, HowsureWarning, listed
from howsure.families import Observations
from howsure.model.notes import notes_on
from howsure.model.training import Training

Codes = dict[str, tuple[Label, ...]]

HARDLY_ANSWERED = "hardly ever answered beside an outcome"

LEAST_ANSWERS, LEAST_ANSWERED_SHARE = 10, 0.1
"""An input needs so many answers beside an outcome; or in a small table, this share of its rows."""


class Outcomes(NamedTuple):
    """
    Attributes:
        used: which of the user's rows have any weight. The other arrays are for these alone.
        codes: what stands for a blank, for the inputs as well as the outcome.
        codebook: for the inputs as well as the outcome.
    """

    used: Array
    outcome: Classes | Targets
    observed: Observations
    weights: Array
    codes: Codes
    codebook: Codebook
    notes: list[str]


def read_outcomes(
    outcomes: pd.DataFrame,
    censoring: Censoring | None,
    learn: Callable[[pd.DataFrame, Censoring | None], Classes | Targets],
    sample_weight: Any,
    blank: Any,
    input_names: list[str],
    codebook: Codebook,
) -> Outcomes:
    """`blank` is the estimator's setting, which may name inputs too."""
    weights = as_weights(sample_weight, len(outcomes))
    used = weights > 0
    names = [*input_names, *outcomes.columns]
    codebook = codebook.among(names)
    codes = {name: codebook.synonyms(name, own) for name, own in declared(blank, names).items()}
    outcomes = without_codes(outcomes, codes)[used]
    if censoring:
        outcomes = censoring.as_intervals(outcomes, censoring.name)
    outcome = learn(outcomes, censoring)
    observed = outcome.observe(outcomes)
    notes = outcome.notes(outcomes)
    return Outcomes(used, outcome, observed, weights[used], codes, codebook, notes)


def read_new_outcomes(
    outcome: Classes | Targets, y: Any, rows: int, codes: Codes, codebook: Codebook
) -> Observations:
    """Of rows to score or to recalibrate on, given the `codes` and `codebook` of training."""
    outcomes = as_outcome(y, rows, True)
    outcomes, censoring = _as_in_training(outcome, outcomes, Censoring.of(y))
    outcomes, given = without_codes(outcomes, codes), Codebook.of(y)
    for name in outcomes.columns:
        if isinstance(outcome, Classes):
            outcomes[name] = codebook.as_labels(name, outcomes[name], outcome.labels, given)
        else:
            outcomes[name] = codebook.as_amounts(name, outcomes[name], given)
    if censoring:
        outcomes = censoring.as_intervals(outcomes, outcome.name)
    if isinstance(outcome, Targets):
        for note in outcome.notes(outcomes):
            warnings.warn(note, HowsureWarning, stacklevel=4)
    return outcome.observe(outcomes)


def _as_in_training(
    outcome: Classes | Targets, outcomes: pd.DataFrame, censoring: Censoring | None
) -> tuple[pd.DataFrame, Censoring | None]:
    """The columns under the names that they had in training, and how they make one outcome."""
    names = list(outcome.names)
    trained = outcome.censoring if isinstance(outcome, Targets) else None
    if trained and set(outcomes) == set(trained.columns):
        return outcomes, censoring or trained
    if censoring:
        if isinstance(outcome, Classes) or len(names) > 1:
            raise HowsureError(f"y is one censored number, and the model predicts {listed(names)}.")
        if trained and trained.has_status == censoring.has_status:
            return outcomes[list(censoring.columns)].set_axis(trained.columns, axis=1), trained
        return outcomes, censoring
    if isinstance(outcome, Targets) and outcome.is_time:
        raise HowsureError(
            f"{outcome.name!r} is a time to an event, and y does not say which rows had the "
            "event. Pass howsure.censored(time, event)."
        )
    if outcomes.shape[1] != len(names):
        raise HowsureError(
            f"y has {outcomes.shape[1]} columns, and the model predicts {listed(names)}."
        )
    has_our_names = set(outcomes) == set(names)
    return outcomes[names] if has_our_names else outcomes.set_axis(names, axis=1), None


def training_table(X: Any) -> tuple[pd.DataFrame, bool]:
    """As `as_table`."""
    table, named = as_table(X)
    if not len(table):
        raise HowsureError("The training table has no rows.")
    return table, named


def read_training(
    table: pd.DataFrame,
    named: bool,
    outcomes: Outcomes,
    categorical: Any,
    group: Any,
    along: Any,
    skips: Any,
    treatment: Any = None,
    named_terms: Collection[str] = (),
) -> Training:
    table = table if outcomes.used.all() else table[outcomes.used]
    codes, codebook = outcomes.codes, outcomes.codebook
    schema = Schema.learn(
        table,
        named,
        categorical,
        group,
        codes,
        codebook,
        along=along,
        treatment=treatment,
        named_terms=named_terms,
    )
    cells = schema.read(table)
    if unusable := _hardly_answered(schema, cells, has_outcome(outcomes.observed.points)):
        if schema.treatment in unusable:
            raise HowsureError(f"The treatment {schema.treatment!r} is {HARDLY_ANSWERED}.")
        schema = schema.leaving_out(unusable, HARDLY_ANSWERED)
        cells = schema.read(table)
    schema, on_skips = _with_skips(schema, cells, skips)
    cells = schema.with_skips(cells)
    data = Training(schema, outcomes.outcome, cells, outcomes.observed, outcomes.weights, [])
    return replace(data, notes=[*outcomes.notes, *on_skips, *notes_on(data, table)])


def _with_skips(schema: Schema, cells: Cells, setting: Any) -> tuple[Schema, list[str]]:
    """And any note. Everyone could be given each treatment, so it takes no part in a skip."""
    skips = find_skips(schema, cells.values, setting)
    place = schema.treatment_place if schema.treatment else None
    opened = list(
        dict.fromkeys(schema.columns[own.column].name for own in skips if own.gate == place)
    )
    kept = tuple(own for own in skips if place not in (own.gate, own.column))
    note = (
        f"Only some arms of {schema.treatment!r} have answers to {listed(opened)}. The others "
        "count as blank. Drop any column that is part of the treatment, or follows from it."
    )
    return replace(schema, skips=kept), [note] if opened else []


def _hardly_answered(schema: Schema, cells: Cells, is_known: Array) -> list[str]:
    """The columns whose effect the rows with an outcome cannot show. They would stall a sampler."""
    answers = (~cells.blank[:, is_known]).sum(axis=1)
    is_too_few = answers < min(LEAST_ANSWERS, LEAST_ANSWERED_SHARE * is_known.sum())
    if is_too_few.all():
        raise HowsureError(
            f"No column has {LEAST_ANSWERS} answers in the rows that have an outcome. If each "
            "visit has a row of its own, put the inputs and the outcome in the same row."
        )
    return [column.name for column, few in zip(schema.columns, is_too_few, strict=True) if few]


def without_codes(table: pd.DataFrame, codes: Codes) -> pd.DataFrame:
    """True and False are never codes, though they equal 1 and 0."""
    columns = {
        name: series if series.dtype == bool else without(series, codes.get(name, ()))
        for name, series in table.items()
    }
    return pd.DataFrame(columns).infer_objects()
