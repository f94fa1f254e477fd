"""From the table, outcome and weights that a user passes, to a `Training`."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

import pandas as pd

from howsure.arrays import Array
from howsure.columns import Classes, Codebook, Schema, Targets, as_table, as_weights
from howsure.columns.codes import declared, without
from howsure.columns.labels import Label
from howsure.errors import HowsureError
from howsure.families import Observations
from howsure.model.notes import notes_on
from howsure.model.training import Training

Codes = dict[str, tuple[Label, ...]]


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
    learn: Callable[[pd.DataFrame], Classes | Targets],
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
    outcome = learn(outcomes)
    observed = Observations.exactly(outcome.read(outcomes))
    notes = outcome.notes(outcomes)
    return Outcomes(used, outcome, observed, weights[used], codes, codebook, notes)


def training_table(X: Any) -> tuple[pd.DataFrame, bool]:
    """As `as_table`."""
    table, named = as_table(X)
    if not len(table):
        raise HowsureError("The training table has no rows.")
    return table, named


def read_training(
    table: pd.DataFrame, named: bool, outcomes: Outcomes, categorical: Any, group: Any
) -> Training:
    table = table if outcomes.used.all() else table[outcomes.used]
    schema = Schema.learn(table, named, categorical, group, outcomes.codes, outcomes.codebook)
    cells = schema.read(table)
    data = Training(schema, outcomes.outcome, cells, outcomes.observed, outcomes.weights, [])
    return replace(data, notes=[*outcomes.notes, *notes_on(data, table)])


def without_codes(table: pd.DataFrame, codes: Codes) -> pd.DataFrame:
    columns = {name: without(series, codes.get(name, ())) for name, series in table.items()}
    return pd.DataFrame(columns).infer_objects()
