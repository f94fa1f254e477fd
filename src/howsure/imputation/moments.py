"""The joint mean and covariance of the terms, and their posterior."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.linalg import solve_triangular
from scipy.special import gammaln

from howsure.arrays import Array
from howsure.columns import Schema
from howsure.errors import HowsureError
from howsure.imputation.blanks import Blanks
from howsure.imputation.conditional import Conditional
from howsure.imputation.shapes import random_ranks

STRENGTHS = np.geomspace(1e-2, 1e5, 71)
ROWS_AT_ONCE = 2048
MOST_TERMS, MOST_PAIRS = 2000, 200_000_000
WARM_UP, SPACING = 30, 3


@dataclass(frozen=True, eq=False)
class Moments:
    mean: Array
    covariance: Array
    rows: float  # how many rows' worth of evidence it rests on

    def blend(self, other: "Moments", share: float) -> "Moments":
        return Moments(
            self.mean + share * (other.mean - self.mean),
            self.covariance + share * (other.covariance - self.covariance),
            self.rows + share * (other.rows - self.rows),
        )

    @staticmethod
    def average(models: list["Moments"]) -> "Moments":
        mean = models[0]
        for count, model in enumerate(models[1:], start=2):
            mean = mean.blend(model, 1 / count)
        return mean

    def drift(self, draws: int, rng: np.random.Generator) -> Array:
        """(1 + terms, draws): errors in the intercept and slopes of a regression with unit noise.

        Applied to a row's mean fill, they have the variance of its leverage.
        """
        chance = rng.standard_normal((1 + len(self.mean), draws))
        chance = (chance - chance.mean(axis=1, keepdims=True)) / np.sqrt(self.rows)
        slopes = np.linalg.cholesky(self.precision) @ chance[1:]
        return np.vstack([chance[0] - self.mean @ slopes, slopes])

    @cached_property
    def precision(self) -> Array:
        return np.linalg.inv(self.covariance)


class InputPosterior:
    """Normal-inverse-Wishart, shrunk toward independent terms by a strength that is learned.

    With strength k, the covariance is a priori inverse-Wishart(k I, terms + 1 + k): as if k more
    rows had shown no correlation. That keeps it invertible beside duplicated columns, totals and
    more columns than rows.
    """

    def __init__(self, schema: Schema, values: Array, weights: Array) -> None:
        """`weights` add up to the effective number of rows."""
        terms = len(schema.terms)
        if terms > MOST_TERMS:
            raise HowsureError(
                f"The columns and their levels make {terms:,} terms, and a full covariance is "
                f"limited to {MOST_TERMS:,}. Drop some columns, or use a Bayesian model's factors."
            )
        self.holes, self.answers = Blanks(schema, np.isnan(values)), schema.encode(values)
        if (pairs := self.holes.pairs.sum()) > MOST_PAIRS:
            raise HowsureError(
                f"The table has {pairs:,} pairs of blanks that share a row, and the limit is "
                f"{MOST_PAIRS:,}. Drop the columns that are mostly blank, or use fewer rows."
            )
        self.holes.kept = list(self.holes.batches())
        self.schema, self.weights, self.rows = schema, weights, float(weights.sum())
        self.freedom = terms + 1 + STRENGTHS
        halves = (self.freedom[:, None] - np.arange(terms)) / 2
        self.evidence = (gammaln(halves + (self.rows - 1) / 2) - gammaln(halves)).sum(axis=1)
        self.evidence += self.freedom * terms / 2 * np.log(STRENGTHS)

    def update(self, filled: Array, rng: np.random.Generator) -> Moments:
        """The posterior mean given a completed table, under one draw of the strength."""
        terms = len(filled)
        total, scatter = np.zeros(terms), np.zeros((terms, terms))
        for start in range(0, filled.shape[1], ROWS_AT_ONCE):
            root = np.sqrt(self.weights[start : start + ROWS_AT_ONCE])
            part = filled[:, start : start + ROWS_AT_ONCE] * root
            total += part @ root
            scatter += part @ part.T
        mean = total / self.rows
        scatter -= np.outer(total, mean)
        spectrum = np.maximum(np.linalg.eigvalsh(scatter), 0)
        log_volume = np.log(spectrum + STRENGTHS[:, None]).sum(axis=1)
        log_posterior = self.evidence - (self.freedom + self.rows - 1) / 2 * log_volume
        strength = STRENGTHS[np.argmax(log_posterior + rng.gumbel(size=len(STRENGTHS)))]
        rows = self.rows - 1 + strength
        return Moments(mean, (scatter + strength * np.eye(terms)) / rows, rows)

    def draw(self, model: Moments, rng: np.random.Generator) -> tuple[Array, Array]:
        """A mean and a precision from around `model`, by Bartlett's decomposition."""
        terms = len(model.mean)
        bartlett = np.tril(rng.standard_normal((terms, terms)), -1)
        bartlett.flat[:: terms + 1] = np.sqrt(
            rng.chisquare(model.rows + terms + 1 - np.arange(terms))
        )
        factor = np.linalg.cholesky(model.covariance * model.rows)
        root = solve_triangular(factor, bartlett, trans="T", lower=True, check_finite=False)
        shift = solve_triangular(
            bartlett, rng.standard_normal(terms), trans="T", lower=True, check_finite=False
        )
        return model.mean + factor @ shift / np.sqrt(self.rows), root @ root.T

    def propose(self, filled: Array, count: int, rng: np.random.Generator) -> tuple[Moments, Array]:
        """Draw the input model given a completed table; then (holes, count) independent fills."""
        model = self.update(filled, rng)
        given = Conditional(self.holes, self.answers, *self.draw(model, rng), dtype=np.float32)
        return model, given.draw(random_ranks(rng, (len(self.holes), count)))

    def start(self, rng: np.random.Generator) -> Array:
        """A completed table to start a chain from, with fills that ignore the answers."""
        filled = self.answers.astype(np.float32)
        filled.put(self.holes.flat, rng.standard_normal(len(self.holes)))
        return filled

    def chain(
        self, keep: int, rng: np.random.Generator, advance: Callable[[float], None]
    ) -> list[Moments]:
        """Bayesian iterative imputation by itself: `keep` well-spaced states of one chain."""
        filled, models = self.start(rng), []
        if not len(self.holes):
            return [self.update(filled, rng)] * keep
        sweeps = WARM_UP + SPACING * keep
        for sweep in range(sweeps):
            model, fills = self.propose(filled, 1, rng)
            filled.put(self.holes.flat, fills)
            if sweep >= WARM_UP and sweep % SPACING == 0:
                models.append(model)
            advance(1 / sweeps)
        return models
