"""The input model with a full covariance: one Gaussian over all the terms.

It is learned by data augmentation (Tanner and Wong 1987; Schafer 1997): draw the mean and
covariance given a completed table, then the blanks given these, and so on.
"""

from collections.abc import Callable, Sequence
from copy import copy
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from howsure.arrays import Array, effective_weights
from howsure.columns import Schema
from howsure.errors import HowsureError
from howsure.imputation import row_loops
from howsure.imputation.blanks import Fills
from howsure.imputation.conditional import Conditional, Table
from howsure.imputation.covariates import (
    MOST_CHANCE_SHARE,
    Covariate,
    chance_share,
    with_covariates,
)
from howsure.imputation.input_model import ColumnModel, InputSampler, Statistics, average
from howsure.imputation.row_loops import Gaussians
from howsure.imputation.wishart import Moments, NormalInverseWishart

MOST_TERMS, MOST_PAIRS = 2000, 200_000_000
"""Past these, a step would take many seconds."""

WARM_UP_STEPS, THINNING = 30, 3
"""For a chain without an outcome. Data augmentation forgets its start at the rate of the share of
missing information, so these suffice for a share of up to about 0.8."""

MOST_COVARIATE_ROWS = 20_000


@dataclass(frozen=True, eq=False)
class GaussianModel(ColumnModel):
    """`moments` are those of the covariates' basis functions, and then of the terms."""

    schema: Schema
    moments: Moments
    covariates: tuple[Covariate, ...] = ()

    @classmethod
    def of_steps(
        cls,
        schema: Schema,
        steps: Sequence[Statistics],
        values: Array,
        weights: Array,
        rng: np.random.Generator,
    ) -> Self:
        """The mean of a chain's `steps`, with any covariates that its table calls for."""
        moments = Moments(*average(steps))
        rows = rng.permutation(len(weights))[:MOST_COVARIATE_ROWS]
        values, weights = values[:, rows], weights[rows] / weights[rows].sum()
        if chance_share(schema, weights) > MOST_CHANCE_SHARE:
            return cls(schema, moments)
        table = Table(replace(schema, skips=()), values)
        terms = cls(schema, moments).given(table).sample(1, rng).table()
        return cls(schema, *with_covariates(moments, schema, terms, np.isnan(values), weights))

    @cached_property
    def gaussians(self) -> Gaussians:
        return Gaussians.of(self.moments.mean, self.moments.covariance)

    @cached_property
    def overall(self) -> Moments:
        terms = slice(-len(self.schema.terms), None)
        mean, covariance, rows = self.moments
        return Moments(mean[terms], covariance[terms, terms], rows)

    def given(self, table: Table) -> Conditional:
        if not self.covariates:
            return Conditional(table, self.gaussians)
        terms = [self.schema.spans[own.column].start for own in self.covariates]
        curves = [own.basis(table.terms[t]) for own, t in zip(self.covariates, terms, strict=True)]
        is_unknown = table.unknown.mask[np.repeat(terms, [len(curve) for curve in curves])]
        return Conditional(table, self.gaussians, covariates=(np.vstack(curves), is_unknown))

    def distances(self, values: Array, were_learned_from: bool = False) -> Array:
        table = Table(self.schema, values)
        squares = row_loops.distances(self._of_terms, table.terms, table.unknown.mask)[0][:, 0]
        return self.moments.without_own_row(squares) if were_learned_from else squares

    @cached_property
    def _of_terms(self) -> Gaussians:
        return Gaussians.of(self.overall.mean, self.overall.covariance)


class GaussianSampler(InputSampler):
    """For a schema without skips."""

    def __init__(self, schema: Schema, values: Array, weights: Array) -> None:
        terms = len(schema.terms)
        if terms > MOST_TERMS:
            raise HowsureError(
                f"The columns and their levels make {terms:,} terms, and a full covariance is "
                f"limited to {MOST_TERMS:,}. Drop some columns, or use a Bayesian model's factors."
            )
        self.table = Table(schema, values)
        self.regressors, self.known, self.blanks = schema, self.table.terms, self.table.blanks
        if (pairs := np.square(self.blanks.mask.sum(axis=0)).sum()) > MOST_PAIRS:
            raise HowsureError(
                f"The table has {pairs:,} pairs of blanks that share a row, and the limit is "
                f"{MOST_PAIRS:,}. Drop the columns that are mostly blank, or use fewer rows."
            )
        self.values = values
        self.weights = effective_weights(weights)
        self.prior = NormalInverseWishart(terms, self.weights)
        self.held: list[Moments] = []

    def init(self, rng: np.random.Generator) -> Array:
        """The fills ignore the answers, so that chains start apart."""
        terms = self.known.astype(np.float32)
        terms.put(self.blanks.flat, rng.standard_normal(len(self.blanks)))
        return terms

    def step(self, terms: Array, count: int, rng: np.random.Generator) -> tuple[Moments, Fills]:
        if self.held:
            moments = self.held[rng.integers(len(self.held))]
        else:
            moments = self.prior.posterior(terms, rng)
        drawn = GaussianModel(self.regressors, moments.drawn(rng))
        return moments, drawn.given(self.table).sample(count, rng)

    def held_at(self, versions: Sequence[Statistics]) -> Self:
        sampler = copy(self)
        sampler.held = [Moments(*own) for own in versions]
        return sampler

    def chain(
        self, keep: int, rng: np.random.Generator, advance: Callable[[float], None] | None = None
    ) -> list[Moments]:
        """Without an outcome model: `keep` well-spaced steps. `advance` gets shares of 1."""
        terms = self.init(rng)
        if not len(self.blanks):
            return [self.prior.posterior(terms, rng)] * keep
        kept, steps = [], WARM_UP_STEPS + THINNING * keep
        for step in range(steps):
            moments, fills = self.step(terms, 1, rng)
            terms.put(self.blanks.flat, fills.values)
            if step >= WARM_UP_STEPS and step % THINNING == 0:
                kept.append(moments)
            if advance:
                advance(1 / steps)
        return kept

    def fitted(self, steps: Sequence[Statistics], rng: np.random.Generator) -> GaussianModel:
        steps = steps or [self.prior.posterior(self.known, rng)]
        return GaussianModel.of_steps(self.regressors, steps, self.values, self.weights, rng)
