"""The input model of low rank, for tables too wide for a full covariance.

The regressors are the factor *scores* that a complete row would get, and a few single columns. So
a complete row has no doubt about them, and a row with blanks has the exact Gaussian doubt. The
loadings are a variational estimate, and are not sampled.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import DTypeLike
from scipy.special import ndtri

from howsure.arrays import Array
from howsure.columns import Number, Schema, has_outcome
from howsure.columns.skips import skipped
from howsure.errors import counted
from howsure.imputation.blanks import Blanks, Fills
from howsure.imputation.factor_analysis import Factors, fit_factors, outer
from howsure.imputation.input_model import InputModel, InputSampler, Statistics
from howsure.imputation.shapes import draw_rows, shapes_of
from howsure.imputation.uniforms import NORMAL, random_uniforms

SCORE_UNIT = "factor"
"""What a regressor that is a factor's score measures."""

MOST_SINGLE_COLUMNS = 100
FALSE_POSITIVE_RATE = 0.05
"""For each tail of the tests that choose single columns, over all of them together (Bonferroni)."""


@dataclass(frozen=True, eq=False)
class FactorModel(InputModel):
    schema: Schema
    factors: Factors
    single_columns: tuple[int, ...]  # the places of those that are regressors beside the scores

    @property
    def rank(self) -> int:
        return int(self.factors.loadings.shape[1])

    @cached_property
    def regressors(self) -> Schema:
        quantiles, levels = np.array([-3.0, 0, 3]), np.array([0, 0.5, 1])
        scores = [
            Number(f"factor {place + 1}", SCORE_UNIT, 0, 1, 0, False, quantiles, levels)
            for place in range(self.rank)
        ]
        singles = [self.schema.columns[place] for place in self.single_columns]
        return replace(self.schema, columns=(*scores, *singles), skips=())

    @cached_property
    def complete_covariance(self) -> Array:
        """Of the factors, given a complete row."""
        _, loadings, noise = self.factors
        return np.linalg.inv(np.eye(self.rank) + (loadings / noise[:, None]).T @ loadings)

    def fill(self, values: Array, uniforms: Array, possible: bool = False) -> Fills:
        return Scores(self, values, float).draw(uniforms[:, None], possible)

    def fill_columns(self, values: Array, uniforms: Array) -> Fills:
        every_column = replace(self, single_columns=tuple(range(len(self.schema.columns))))
        known, blanks, filled = every_column.fill(values, uniforms)
        after_scores = slice(self.rank, None)
        own_blanks = Blanks(blanks.mask[after_scores])
        return Fills(known[after_scores], own_blanks, filled[blanks.starts[self.rank] :])

    @property
    def uniforms_needed(self) -> int:
        return self.rank + len(self.schema.columns)

    def distances(self, values: Array, were_learned_from: bool = False) -> Array:
        """By the Woodbury identity: that of the scores, plus that of the noise that they leave."""
        terms, known = self.schema.encode(values), _known_terms(self.schema, values)
        mean, loadings, noise = self.factors
        scores, _ = self.factors.posterior(terms, known)
        residuals = (terms - mean[:, None] - loadings @ scores.T) * known
        return np.asarray(np.square(scores).sum(axis=1) + (1 / noise) @ np.square(residuals))

    def by_column(self, intercept: Array, coef: Array) -> tuple[Array, Array]:
        """A complete row's scores are linear in its terms, which so share their coefficients."""
        schema, (mean, loadings, noise) = self.schema, self.factors
        scores_per_unit = self.complete_covariance @ (loadings / noise[:, None]).T / schema.scale
        regressor_terms = len(self.regressors.terms)
        of_scores, of_singles, others = np.split(coef, [self.rank, regressor_terms], axis=-1)

        of_terms = of_scores @ scores_per_unit
        intercept = intercept - of_terms @ (schema.centre + mean * schema.scale)
        is_single = np.isin(np.arange(len(schema.columns)), self.single_columns)
        of_terms[..., np.repeat(is_single, schema.widths)] += of_singles
        return intercept, np.concatenate([of_terms, others], axis=-1)

    def approximation(self) -> str:
        return (
            f"Approximate: the inputs are reduced to {counted(self.rank, 'factor')} and "
            f"{counted(len(self.single_columns), 'single column')}. The loadings and the choice of "
            "columns are estimated, not sampled, so the coefficients' intervals are too narrow."
        )


class Scores:
    """The regressors of one table, and the distribution of those that are blank.

    A row with any blank has all its scores blank. By the law of total variance, their covariance
    is that of the factors given its answers, less that of the factors given a complete row.
    """

    def __init__(self, model: FactorModel, values: Array, dtype: DTypeLike) -> None:
        self.model, self.dtype = model, dtype
        terms, known = model.schema.encode(values, dtype), _known_terms(model.schema, values)
        loading_squares = outer(model.factors.loadings) if dtype == np.float32 else None
        means, covariances = model.factors.posterior(terms, known, loading_squares)

        self.incomplete = ~known.all(axis=0)
        self.means = means[self.incomplete].astype(dtype)
        covariances = covariances[self.incomplete] - model.complete_covariance
        self.roots = _symmetric_root(covariances).astype(dtype)

        singles = [model.schema.spans[place] for place in model.single_columns]
        self.known = np.vstack([means.T * ~self.incomplete, *(terms[span] for span in singles)])
        blank_scores = np.tile(self.incomplete, (model.rank, 1))
        self.blanks = Blanks(np.vstack([blank_scores, *(~known[span] for span in singles)]))

    def draw(self, uniforms: Array, possible: bool = False) -> Fills:
        """`uniforms` is (regressors, 1 or incomplete rows, fills)."""
        model, fills = self.model, uniforms.shape[-1]
        mean, loadings, noise = model.factors
        normal = NORMAL[uniforms[: model.rank]].astype(self.dtype, copy=False).swapaxes(0, 1)
        scores = self.roots @ normal + self.means[..., None]  # (incomplete rows, rank, fills)
        parts, shapes = [scores.swapaxes(0, 1)], shapes_of(model.regressors)
        for regressor, place in enumerate(model.single_columns, start=model.rank):
            span = model.schema.spans[place]
            blank = self.blanks.mask[model.regressors.spans[regressor].start, self.incomplete]
            means = (loadings[span] @ scores[blank]).astype(float) + mean[span, None]
            own = uniforms[regressor, blank] if uniforms.shape[1] > 1 else uniforms[regressor]
            sd = float(np.sqrt(noise[span.start]))
            parts.append(draw_rows(shapes, regressor, means, sd, np.array(own), possible))
        values = np.concatenate([part.reshape(-1, fills) for part in parts], dtype=self.dtype)
        return Fills(self.known, self.blanks, values)


class FactorSampler(InputSampler):
    """The factors are fitted once, beforehand. A step only draws the blank regressors anew."""

    def __init__(
        self,
        schema: Schema,
        values: Array,
        y: Array,
        rank: int | None,
        wanted: set[str],
        rng: np.random.Generator,
    ) -> None:
        """`y` is (rows, outcomes). The `wanted` columns are regressors whatever the tests say."""
        terms, known = schema.encode(values, np.float32), _known_terms(schema, values)
        factors = fit_factors(terms, known, rank, rng)
        singles = _telling_columns(schema, factors, terms, known, y)
        singles |= {place for place, column in enumerate(schema.columns) if column.name in wanted}
        del terms, known  # each is as large as the table

        self.model = FactorModel(schema, factors, tuple(sorted(singles)))
        self.scores = Scores(self.model, values, np.float32)
        self.regressors = self.model.regressors
        self.known, self.blanks = self.scores.known, self.scores.blanks

    def init(self, rng: np.random.Generator) -> Array:
        terms = self.known.astype(np.float32)
        _, fills = self.step(terms, 1, rng)
        terms.put(self.blanks.flat, fills.values)
        return terms

    def step(self, terms: Array, count: int, rng: np.random.Generator) -> tuple[Statistics, Fills]:
        shape = len(self.regressors.columns), len(self.scores.means), count
        return (), self.scores.draw(random_uniforms(rng, shape))

    def fitted(self, steps: Sequence[Statistics], rng: np.random.Generator) -> FactorModel:
        return self.model


def _telling_columns(
    schema: Schema, factors: Factors, terms: Array, known: Array, y: Array
) -> set[int]:
    """Those that clearly add to what the scores predict, by a score test of each term.

    It tests the covariance of what the scores leave of the term, and what they leave of y.
    """
    scores, _ = factors.posterior(terms, known, outer(factors.loadings))
    rows = has_outcome(y)
    design = np.column_stack([scores[rows], np.ones(rows.sum())])
    ridge = np.linalg.solve(design.T @ design + np.eye(design.shape[1]), design.T @ y[rows])
    y_left = y[rows] - design @ ridge

    z = np.zeros(len(schema.columns))
    for place, span in enumerate(schema.spans):
        left = terms[span] - factors.loadings[span] @ scores.T - factors.mean[span, None]
        left = (left * known[span])[:, rows]
        # The larger of two variances, so that neither a rare level nor a rare outcome misleads.
        robust = np.square(left) @ np.square(y_left)
        plain = np.outer(np.square(left).sum(axis=1), y_left.var(axis=0))
        z[place] = np.max(np.abs(left @ y_left) / np.sqrt(np.maximum(robust, plain) + 1e-12))

    bar = -ndtri(FALSE_POSITIVE_RATE / (len(schema.terms) * y.shape[1]))
    return {int(place) for place in np.argsort(-z)[:MOST_SINGLE_COLUMNS] if z[place] > bar}


def _known_terms(schema: Schema, values: Array) -> Array:
    """A cell that does not apply counts as known, with its terms at 0."""
    return np.repeat(~np.isnan(values) | skipped(schema.skips, values), schema.widths, axis=0)


def _symmetric_root(covariances: Array) -> Array:
    """Unlike a Cholesky factor, it exists for a singular matrix, and is steady under rounding."""
    eigenvalues, vectors = np.linalg.eigh(covariances)
    return np.asarray((vectors * np.sqrt(np.maximum(eigenvalues, 0))[:, None]) @ vectors.mT)
