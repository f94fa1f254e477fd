"""Bayesian iterative imputation by itself: the input model, with no regression on top."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from howsure.arrays import Array
from howsure.columns import Schema
from howsure.columns.labels import Label, blanks_in
from howsure.imputation import (
    Conditional,
    GaussianModel,
    GaussianSampler,
    Moments,
    Patterns,
    average,
    random_uniforms,
)
from howsure.work import each, progress

CHAINS, DRAWS_PER_CHAIN = 4, 8
"""More tables than these 32 draws of the model reuse them, with new fills."""


class ModelDraw(NamedTuple):
    mean: Array
    precision: Array


@dataclass(frozen=True, eq=False)
class Imputer:
    """One Gaussian over the terms of the inputs, and then of any outcome.

    Methods take `values` for both: (columns, rows), with NaN for a blank.

    Attributes:
        constants: the one value of each column that had only one in training.
        moments: the posterior mean, for the single most plausible table.
        draws: from the posterior, one for each table of a multiple imputation (Rubin 1987).
    """

    schema: Schema
    outcome: Schema | None
    constants: dict[str, Label]
    moments: Moments
    draws: list[ModelDraw]

    @classmethod
    def learn(
        cls,
        schema: Schema,
        outcome: Schema | None,
        constants: dict[str, Label],
        values: Array,
        rng: np.random.Generator,
    ) -> Self:
        sampler = GaussianSampler(_joint(schema, outcome), values, np.ones(values.shape[1]))

        def run(rng: np.random.Generator) -> list[tuple[Moments, ModelDraw]]:
            steps = sampler.chain(DRAWS_PER_CHAIN, rng, advance)
            return [(moments, ModelDraw(*moments.draw(rng))) for moments in steps]

        with progress("Learning the inputs", CHAINS) as advance:
            chains = list(each(run, rng.spawn(CHAINS)))
        # Chains take turns, so that the first few tables come from different ones.
        steps = [step for turn in zip(*chains, strict=True) for step in turn]
        mean = Moments(*average([moments for moments, _ in steps]))
        return cls(schema, outcome, constants, mean, [draw for _, draw in steps])

    def expected_terms(self, values: Array) -> Array:
        """(terms, rows), with its conditional mean in each blank."""
        return GaussianModel(_joint(self.schema, self.outcome), self.moments).expected_terms(values)

    def sampled_terms(self, values: Array, count: int, rng: np.random.Generator) -> Iterator[Array]:
        """`count` times (terms, rows), each under a draw of the model, with only values that the
        columns could hold."""
        joint = _joint(self.schema, self.outcome)
        patterns, known = Patterns(joint, np.isnan(values)), joint.encode(values)
        with progress("Imputing", count) as advance:
            for number in range(count):
                given = Conditional(patterns, known, *self.draws[number % len(self.draws)])
                terms = known.copy()
                uniforms = random_uniforms(rng, (len(patterns), 1))
                terms.put(patterns.flat, given.draw(uniforms, possible=True))
                yield terms
                advance(1)

    def completed(self, table: pd.DataFrame, named: bool, terms: Array) -> pd.DataFrame:
        """The training table's columns: the answers of `table`, and its blanks from `terms`."""
        schema, found = self.schema, self.schema.find(table, named)
        places = {column.name: place for place, column in enumerate(schema.columns)}
        completed = {}
        for name in schema.names:
            series = table[found[name]] if name in found else pd.Series(np.nan, table.index)
            blank = blanks_in(series)
            if blank.any() and name in places:
                column, span = schema.columns[places[name]], schema.spans[places[name]]
                series = _patched(series, blank, column.decode(terms[span][:, blank]))
            elif blank.any() and name in self.constants:
                series = _patched(series, blank, np.full(blank.sum(), self.constants[name], object))
            completed[name] = series.array
        return pd.DataFrame(completed, index=table.index)


def _joint(schema: Schema, outcome: Schema | None) -> Schema:
    return schema if outcome is None else replace(schema, columns=schema.columns + outcome.columns)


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
