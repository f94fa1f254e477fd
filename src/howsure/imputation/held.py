"""An input model that was learned before the sampler starts, and is held there.

The fills are still accepted or rejected by the outcome, but no longer inform the input model. That
is a *cut* (Plummer 2015), as in multiple imputation. It loses little, as the model was learned with
the outcome among its columns.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from howsure.arrays import Array
from howsure.columns import Schema
from howsure.imputation.blanks import Fills
from howsure.imputation.conditional import Table
from howsure.imputation.gaussian import GaussianModel, GaussianSampler
from howsure.imputation.growing import can_be_tried, grow
from howsure.imputation.input_model import ColumnModel, InputSampler, Statistics
from howsure.imputation.recoding import RecodedModel, has_few_values, recoded_schema, recoded_values
from howsure.imputation.sample import Sample
from howsure.imputation.trial import Trial, is_clearly_better
from howsure.work import one_blas_thread

VERSIONS, MOST_ROWS = 16, 30_000
"""For one Gaussian. So many rows give each correlation to within 0.006."""


class Learned(NamedTuple):
    """The model that predicts; and plausible versions of it, for the sampler to draw among."""

    model: ColumnModel
    versions: list[ColumnModel]


@one_blas_thread()
def learn_richer(sample: Sample, schema: Schema, rng: np.random.Generator) -> Learned | None:
    """Of the inputs, which `schema` has; or None if one Gaussian over their terms is enough."""
    recoded = _recoded(sample)
    has_levels = any(map(has_few_values, schema.columns))
    if has_levels and can_be_tried(recoded) and _levels_are_better(sample, rng):
        # One Gaussian knows only pairs of levels, and would fill in triples that cannot occur.
        grown = grow(recoded, rng, always=True)
        assert grown is not None
        model: ColumnModel = RecodedModel(
            schema, grown.mixture().of_first_columns(recoded_schema(schema))
        )
    elif grown := grow(sample, rng):
        model = grown.mixture().of_first_columns(schema)
    else:
        return None
    return Learned(model, [model])  # a mixture is an average of several fits already


def _recoded(sample: Sample) -> Sample:
    values = recoded_values(sample.schema, sample.values)
    return replace(sample, schema=recoded_schema(sample.schema), values=values)


def _levels_are_better(sample: Sample, rng: np.random.Generator) -> bool:
    held_out, rest = sample.for_trial(rng)
    trial, recoded = Trial(held_out, rng), _recoded(rest)
    as_numbers = GaussianModel(rest.schema, rest.moments(rng))
    as_levels = RecodedModel(rest.schema, GaussianModel(recoded.schema, recoded.moments(rng)))
    return is_clearly_better(trial.losses(as_levels), trial.losses(as_numbers))


@one_blas_thread()
def learn_gaussian(sample: Sample, schema: Schema, rng: np.random.Generator) -> Learned:
    sample, terms = sample.some(MOST_ROWS, rng), len(schema.terms)
    steps = GaussianSampler(sample.schema, sample.values, sample.weights).chain(VERSIONS, rng)
    steps = [moments.of_first(terms) for moments in steps]
    model = GaussianModel.of_steps(
        schema, steps, sample.values[: sample.inputs], sample.weights, rng
    )
    return Learned(model, [GaussianModel(schema, moments.drawn(rng)) for moments in steps])


class HeldSampler(InputSampler):
    def __init__(self, learned: Learned, values: Array) -> None:
        table = Table(learned.model.schema, values)
        self.model = learned.model
        self.regressors, self.known, self.blanks = table.schema, table.terms, table.blanks
        self.versions = [own.given(table) for own in learned.versions if len(table.blanks)]

    def init(self, rng: np.random.Generator) -> Array:
        terms = self.known.astype(np.float32)
        if len(self.blanks):
            terms.put(self.blanks.flat, self.step(terms, 1, rng)[1].values)
        return terms

    def step(self, terms: Array, count: int, rng: np.random.Generator) -> tuple[Statistics, Fills]:
        return (), self.versions[rng.integers(len(self.versions))].sample(count, rng)

    def fitted(self, steps: Sequence[Statistics], rng: np.random.Generator) -> ColumnModel:
        return self.model
