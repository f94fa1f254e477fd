"""The input model with a full covariance: one Gaussian over all the terms.

It is learned by data augmentation (Tanner and Wong 1987; Schafer 1997): draw the mean and
covariance given a completed table, then the blanks given these, and so on.
"""

from collections.abc import Callable, Sequence
from copy import copy
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import DTypeLike

from howsure.arrays import Array, effective_weights
from howsure.columns import Schema
from howsure.errors import HowsureError
from howsure.imputation.blanks import Blanks, Fills
from howsure.imputation.conditional import Conditional
from howsure.imputation.covariates import (
    MOST_CHANCE_SHARE,
    Covariate,
    chance_share,
    with_covariates,
)
from howsure.imputation.input_model import InputModel, InputSampler, Statistics, average
from howsure.imputation.patterns import Patterns
from howsure.imputation.uniforms import random_uniforms
from howsure.imputation.wishart import Moments, NormalInverseWishart

MOST_TERMS, MOST_PAIRS = 2000, 200_000_000
"""Past these, a step would take many seconds, or its layout several GB."""

WARM_UP_STEPS, THINNING = 30, 3
"""For a chain without an outcome. Data augmentation forgets its start at the rate of the share of
missing information, so these suffice for a share of up to about 0.8."""

MOST_COVARIATE_ROWS = 20_000


@dataclass(frozen=True, eq=False)
class GaussianModel(InputModel):
    """`moments` are those of the covariates' basis functions, and then of the terms."""

    schema: Schema
    moments: Moments
    covariates: tuple[Covariate, ...] = ()

    @cached_property
    def precision(self) -> Array:
        return np.linalg.inv(self.moments.covariance)

    @cached_property
    def of_terms(self) -> "GaussianModel":
        """Without the covariates."""
        terms = slice(-len(self.schema.terms), None)
        mean, covariance, rows = self.moments
        return GaussianModel(self.schema, Moments(mean[terms], covariance[terms, terms], rows))

    def conditional(self, values: Array, dtype: DTypeLike = float) -> tuple[Array, Conditional]:
        """The terms, with 0 in each blank; and the blanks' distribution."""
        terms, blank = self.schema.encode(values), np.isnan(values)
        curves = [
            covariate.basis(terms[self.schema.spans[covariate.column].start])
            for covariate in self.covariates
        ]
        sources = [own.column for own in self.covariates for _ in range(own.basis.size)]
        known = np.vstack([*curves, terms])
        known[: len(sources)] *= ~blank[sources]
        patterns = Patterns(self.schema, blank, blank[sources])
        return terms, Conditional(patterns, known, self.moments.mean, self.precision, dtype)

    def fill(self, values: Array, uniforms: Array, possible: bool = False) -> Fills:
        if not np.isnan(values).any():
            terms = self.schema.encode(values)
            no_blanks = Blanks(np.zeros(terms.shape, bool))
            return Fills(terms, no_blanks, np.zeros((0, uniforms.shape[1])))
        # Rounding to a possible value would magnify float32's errors, which differ by batch.
        terms, given = self.conditional(values, float if possible else np.float32)
        return Fills(terms, given.blanks, given.draw(uniforms, by_column=True, possible=possible))

    def expected_terms(self, values: Array) -> Array:
        """(terms, rows), with its conditional mean in each blank."""
        terms, given = self.conditional(values)
        terms.put(given.blanks.flat, given.mean())
        return terms

    def distances(self, values: Array) -> Array:
        """With its blanks at their conditional means, a row has its answers' own distance."""
        model = self.of_terms
        deviations = model.expected_terms(values) - model.moments.mean[:, None]
        return np.asarray(np.sum(deviations * (model.precision @ deviations), axis=0))

    def estimation_errors(self, draws: int, rng: np.random.Generator) -> Array:
        """Least squares on n rows has errors with variance 1 / n at the centre, and Q / n in its
        slopes, where Q is the terms' precision."""
        model = self.of_terms
        normal = rng.standard_normal((1 + len(model.moments.mean), draws))
        normal = (normal - normal.mean(axis=1, keepdims=True)) / np.sqrt(model.moments.rows)
        slopes = np.linalg.cholesky(model.precision) @ normal[1:]
        return np.vstack([normal[0] - model.moments.mean @ slopes, slopes])


class GaussianSampler(InputSampler):
    blanks: Patterns

    def __init__(self, schema: Schema, values: Array, weights: Array) -> None:
        terms = len(schema.terms)
        if terms > MOST_TERMS:
            raise HowsureError(
                f"The columns and their levels make {terms:,} terms, and a full covariance is "
                f"limited to {MOST_TERMS:,}. Drop some columns, or use a Bayesian model's factors."
            )
        self.blanks = Patterns(schema, np.isnan(values))
        if (pairs := self.blanks.pairs.sum()) > MOST_PAIRS:
            raise HowsureError(
                f"The table has {pairs:,} pairs of blanks that share a row, and the limit is "
                f"{MOST_PAIRS:,}. Drop the columns that are mostly blank, or use fewer rows."
            )
        self.blanks.keep_batches()
        self.regressors = schema
        self.values = values
        self.known = schema.encode(values)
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
        mean, precision = moments.draw(rng)
        given = Conditional(self.blanks, self.known, mean, precision, np.float32)
        values = given.draw(random_uniforms(rng, (len(self.blanks), count)))
        return moments, Fills(self.known, self.blanks, values)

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
        schema = self.regressors
        moments = Moments(*average(steps)) if steps else self.prior.posterior(self.known, rng)
        plain = GaussianModel(schema, moments)

        rows = rng.permutation(len(self.weights))[:MOST_COVARIATE_ROWS]
        values, weights = self.values[:, rows], self.weights[rows] / self.weights[rows].sum()
        if chance_share(schema, weights) > MOST_CHANCE_SHARE:
            return plain
        terms, given = plain.conditional(values)
        terms.put(given.blanks.flat, given.draw(random_uniforms(rng, (len(given.blanks), 1))))
        moments, covariates = with_covariates(moments, schema, terms, np.isnan(values), weights)
        return GaussianModel(schema, moments, covariates)
