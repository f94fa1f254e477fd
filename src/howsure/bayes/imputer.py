"""Bayesian iterative imputation by itself: the input model, with no regression on top."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from howsure.arrays import Array
from howsure.columns import Number, Schema
from howsure.columns.labels import Label, blanks_in
from howsure.columns.skips import skipped
from howsure.imputation import (
    ColumnModel,
    GaussianModel,
    GaussianSampler,
    Moments,
    Sample,
    Table,
    average,
)
from howsure.imputation.growing import Grown, grow
from howsure.imputation.matching import Matching, learn_matchings, matched
from howsure.work import each, progress

CHAINS, DRAWS = 4, 32
"""More tables than these draws of the model reuse them, with new fills."""

BOOTSTRAP_STEPS = 3
"""Of EM, for a mixture to follow new weights."""

MATCHING_DRAWS, MOST_MATCHING_ROWS = 8, 10_000


@dataclass(frozen=True, eq=False)
class Imputer:
    """One model of the inputs, and then of any outcome.

    Methods take `values` for both: (columns, rows), with NaN for a blank.

    Attributes:
        constants: the one value of each column that had only one in training.
        model: for the single most plausible table.
        draws: from its posterior, one for each table of a multiple imputation (Rubin 1987).
    """

    schema: Schema
    outcome: Schema | None
    constants: dict[str, Label]
    model: ColumnModel
    draws: list[ColumnModel]
    matchings: list[Matching]

    @classmethod
    def learn(
        cls,
        schema: Schema,
        outcome: Schema | None,
        constants: dict[str, Label],
        values: Array,
        rng: np.random.Generator,
    ) -> Self:
        sample = Sample.of(joint_schema(schema, outcome), values, np.ones(values.shape[1]))
        grown = grow(sample, rng)
        model, draws = _mixtures(grown, rng) if grown else _gaussians(sample, rng)
        table = Table(sample.schema, sample.some(MOST_MATCHING_ROWS, rng).values)
        matchings = learn_matchings(draws[:MATCHING_DRAWS], table, rng)
        return cls(schema, outcome, constants, model, draws, matchings)

    def expected_terms(self, values: Array) -> Array:
        """(terms, rows), with its conditional mean in each blank."""
        return self.model.given(Table(self.model.schema, values)).mean()

    def sampled_terms(self, values: Array, count: int, rng: np.random.Generator) -> Iterator[Array]:
        """`count` times (terms, rows), each under a draw of the model."""
        table, streams = Table(self.model.schema, values), rng.spawn(count)

        def one(number: int) -> Array:
            return matched(
                self.draws[number % len(self.draws)], self.matchings, table, streams[number]
            )

        with progress("Imputing", count) as advance:
            for terms in each(one, range(count)):
                yield terms
                advance(1)

    def completed(self, table: pd.DataFrame, named: bool, terms: Array) -> pd.DataFrame:
        """The training table's columns: the answers of `table`, and its blanks from `terms`. A
        question that does not apply, by the completed answers, stays blank."""
        schema, found = self.schema, self.schema.find(table, named)
        places = {column.name: place for place, column in enumerate(schema.columns)}
        gates = np.full((len(schema.columns), len(table)), np.nan)
        for gate in {skip.gate for skip in schema.skips}:
            gates[gate] = schema.columns[gate].cells_of(terms[schema.spans[gate]])
        is_skipped = skipped(schema.skips, gates)

        completed = {}
        for name in schema.names:
            series = table[found[name]] if name in found else pd.Series(np.nan, table.index)
            if name in places and isinstance(number := schema.columns[places[name]], Number):
                series = _as_read(schema, number, series)
            blank = blanks_in(series) & ~(is_skipped[places[name]] if name in places else np.False_)
            if blank.any() and name in places:
                column, span = schema.columns[places[name]], schema.spans[places[name]]
                series = _patched(series, blank, column.decode(terms[span][:, blank]))
            elif blank.any() and name in self.constants:
                series = _patched(series, blank, np.full(blank.sum(), self.constants[name], object))
            completed[name] = series.array
        return pd.DataFrame(completed, index=table.index)


def joint_schema(schema: Schema, outcome: Schema | None) -> Schema:
    """Of the model, which fills in skipped questions too, as if they had been asked."""
    return replace(schema, columns=schema.columns + (outcome.columns if outcome else ()), skips=())


def _gaussians(sample: Sample, rng: np.random.Generator) -> tuple[ColumnModel, list[ColumnModel]]:
    """The posterior mean, and draws."""
    sampler = GaussianSampler(sample.schema, sample.values, sample.weights)
    with progress("Learning the inputs", CHAINS) as advance:
        chains = list(
            each(lambda own: sampler.chain(DRAWS // CHAINS, own, advance), rng.spawn(CHAINS))
        )
    # Chains take turns, so that the first few tables come from different ones.
    steps = [step for turn in zip(*chains, strict=True) for step in turn]
    mean = GaussianModel(sample.schema, Moments(*average(steps)))
    return mean, [GaussianModel(sample.schema, step.drawn(rng)) for step in steps]


def _mixtures(grown: Grown, rng: np.random.Generator) -> tuple[ColumnModel, list[ColumnModel]]:
    """The members' average, and draws, for which the members take turns."""
    streams = rng.spawn(DRAWS)

    def draw(number: int) -> ColumnModel:
        member, own = grown.members[number % len(grown.members)], streams[number]
        return grown.em.bootstrapped(own).run(member, BOOTSTRAP_STEPS, own).model

    return grown.mixture(), list(each(draw, range(DRAWS)))


def _as_read(schema: Schema, column: Number, series: pd.Series) -> pd.Series:
    """Without codes such as 999; and text such as $3,483 as its number, which its fills will be."""
    cells, _ = schema.cells(column, series)
    if series.dtype.kind in "fiubMm":
        return series.mask(np.isnan(cells))
    return pd.Series(column.values_of(cells), series.index)


def _patched(series: pd.Series, blank: Array, values: Array) -> pd.Series:
    """`series` with `values` in its blanks, and with its type wherever that can hold them."""
    cells = series.to_numpy(
        dtype=float if series.dtype == values.dtype == float else object, copy=True
    )
    cells[blank] = values if cells.dtype == float else pd.Series(values).tolist()
    patched = pd.Series(cells).infer_objects()
    if isinstance(series.dtype, pd.CategoricalDtype):
        levels = series.dtype.categories.union(patched.unique(), sort=False)
        return patched.astype(pd.CategoricalDtype(levels, series.dtype.ordered))
    if series.dtype.kind == "M" and series.dt.tz:
        return pd.to_datetime(patched, utc=True).dt.tz_convert(series.dt.tz)
    same_kind = series.dtype.kind == "f" and patched.dtype.kind in "if"
    whole = series.dtype.kind in "iub" and patched.dtype.kind in "ifb" and not (patched % 1).any()
    return patched.astype(series.dtype) if same_kind or whole else patched
