"""From a training table to a predictor: set the problem, sample it, and keep what predicts."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from howsure.arrays import Array, effective_weights
from howsure.bayes.coefficients import Coefficients, matched
from howsure.bayes.curves import affordable_curves, pruned, usual_curves
from howsure.bayes.design import Design
from howsure.bayes.hyperpriors import hyperpriors
from howsure.bayes.layout import Layout
from howsure.bayes.posterior import Posterior
from howsure.bayes.predictor import BayesianPredictor
from howsure.bayes.prior import Prior
from howsure.bayes.problem import Problem
from howsure.bayes.regression import Regression
from howsure.bayes.sampling import Draws, Run, run_chains
from howsure.bayes.terms import GroupIntercepts, Interaction, Intercept, Pool, main_effects
from howsure.columns.outcome import on_latent_scale
from howsure.errors import HowsureError
from howsure.families import Family, Rescaling
from howsure.imputation import FactorSampler, GaussianSampler, InputSampler, even_uniforms
from howsure.model import Training, outcome_units

MOST_COEFFICIENTS = 3000
"""Each step takes a Cholesky factor of this size, which then lasts a good part of a second."""

ALWAYS_FULL_TERMS, MOST_FULL_TERMS, MOST_FULL_SPARSE_TERMS = 150, 600, 1500
"""When "auto" takes a full covariance, which costs the cube of the terms. Factors would blur a few
strong inputs among many, so the sparse prior is allowed more."""

MOST_CUBED_BLANKS = 2e9
"""Between those limits, it goes by the sum over rows of the cube of each one's number of blanks,
which is the work of their Cholesky factors."""

KEPT_DRAWS, FILLS = 512, 128
"""For prediction with one location. A risk's Monte Carlo error is then well under a point."""

MOST_COLUMNS_FOR_FILLS, MORE_FILLS = 64, 512
"""The columns' uniforms can only be made uncorrelated while the fills far outnumber the columns."""

CROSSED_DRAWS, CROSSED_FILLS = 128, 64
"""With several locations, every fill is run under every draw, so there are fewer of each."""

MOST_VARIANCE_ROWS = 20_000
"""They give each term's variance to about 1%, which is ample for pruning."""


@dataclass(frozen=True)
class Settings:
    """Those of `BayesianClassifier` and `BayesianRegressor`, once they are checked."""

    family: Family
    family_was_picked: bool
    sparse: bool
    prior_scale: float | None  # None to learn it
    smooth: bool | Literal["auto"]
    interactions: list[tuple[str, str]]
    factors: int | Literal["auto"]
    keep_groups: bool
    chains: int
    draws: int | None


def fit(data: Training, settings: Settings, rng: np.random.Generator) -> BayesianPredictor:
    family = settings.family
    units = outcome_units(family, data)
    problem = make_problem(data, settings, units, rng)

    def summarise(draws: Draws) -> Posterior:
        positions, scales = _one_chain_after_another(draws)
        coefficients = Coefficients.from_draws(
            problem.layout, positions, scales[:, Pool.GROUPS], kept_groups=0
        )
        coefficients = coefficients.rescaled(family, units)
        prior_scale = scales[:, Pool.INPUTS] if Pool.INPUTS in problem.prior.learned else None
        return Posterior.of(coefficients, prior_scale, settings.chains, problem.design, family)

    sampled = run_chains(problem, settings.chains, settings.draws, summarise, rng)
    groups = data.schema.groups
    kept_groups = len(groups.labels) if groups and settings.keep_groups else 0
    regression = _regression(problem, sampled, units, kept_groups, rng)
    return BayesianPredictor(regression, sampled.posterior, settings.family_was_picked)


def make_problem(
    data: Training, settings: Settings, units: Rescaling, rng: np.random.Generator
) -> Problem:
    family, known = settings.family, data.known
    weights = np.zeros(len(known), np.float32)
    weights[known] = effective_weights(data.weights[known])
    effective_rows = float(weights.sum())

    inputs = _input_sampler(data, settings, rng)
    design = _design(inputs, data, settings, effective_rows)
    groups = None if data.groups is None else GroupIntercepts(data.groups)
    auxiliaries = family.size - family.locations
    layout = Layout(family.locations, design.size, auxiliaries, groups.size if groups else 0)
    if layout.dense > MOST_COEFFICIENTS:
        raise HowsureError(
            f"The model would have {layout.dense:,} coefficients, and the limit is "
            f"{MOST_COEFFICIENTS:,}. Use fewer columns, classes or curves, or set factors."
        )

    input_blocks = sum(block.pool is Pool.INPUTS for block in design.blocks)
    by_pool = hyperpriors(settings.sparse, settings.prior_scale, input_blocks, effective_rows)
    prior = Prior(design, groups, family, layout, by_pool)

    def standardised(ends: Array) -> Array:
        ends = ends.reshape(-1)
        ends = np.where(known, ends, ends[known][0])  # a blank's weight is 0, but NaN * 0 is NaN
        return np.asarray((ends - units.shift[0]) / units.slope[0], np.float32)

    latent, _ = (
        on_latent_scale(data.observed, data.outcome.scales)
        if data.outcome.scales
        else (data.observed, 0)
    )
    observed, blanks = latent.map(standardised), design.blanks(inputs.blanks)
    return Problem(family, inputs, design, groups, blanks, layout, prior, observed, weights)


def _input_sampler(data: Training, settings: Settings, rng: np.random.Generator) -> InputSampler:
    """This is the one place where the input models are told apart."""
    schema, values, factors = data.schema, data.cells.values, settings.factors
    if factors == 0 or (factors == "auto" and _affords_full_covariance(data, settings.sparse)):
        return GaussianSampler(schema, values, data.weights)
    rank = None if factors == "auto" else factors
    interacting = {name for pair in settings.interactions for name in pair}
    return FactorSampler(schema, values, data.outcome_columns, rank, interacting, rng)


def _affords_full_covariance(data: Training, sparse: bool) -> bool:
    terms = len(data.schema.terms)
    if terms <= ALWAYS_FULL_TERMS:
        return True
    if terms > (MOST_FULL_SPARSE_TERMS if sparse else MOST_FULL_TERMS):
        return False
    blanks_per_row = data.schema.widths @ data.cells.blank
    return bool(np.sum(blanks_per_row**3.0) < MOST_CUBED_BLANKS)


def _design(
    inputs: InputSampler, data: Training, settings: Settings, effective_rows: float
) -> Design:
    effects = main_effects(inputs.regressors)
    by_name = {effect.column.name: effect for effect in effects}
    interactions = [Interaction(by_name[a], by_name[b]) for a, b in settings.interactions]
    if settings.smooth == "auto":
        curves = affordable_curves(effects, inputs, data.outcome_columns, effective_rows)
    else:
        curves = usual_curves(effects, inputs) if settings.smooth else []
    return Design(inputs.regressors, (Intercept(), *effects, *interactions, *curves))


def _regression(
    problem: Problem, sampled: Run, units: Rescaling, kept_groups: int, rng: np.random.Generator
) -> Regression:
    """A few of the draws and some fixed fills: a function that is quick, and always the same."""
    draw_count, uniforms = _draws_and_fills(problem, rng)
    positions, scales = _one_chain_after_another(sampled.draws)
    chosen = np.resize(rng.permutation(len(positions)), draw_count)  # a short run's draws repeat
    coefficients = Coefficients.from_draws(
        problem.layout,
        matched(positions[chosen], positions, problem.layout.auxiliary),
        scales[chosen, Pool.GROUPS],
        kept_groups,
    )
    coefficients = coefficients.rescaled(problem.family, units)

    some_rows = problem.inputs.init(rng)[:, :MOST_VARIANCE_ROWS]
    design, stays = pruned(problem.design, coefficients.coef, problem.design.matrix(some_rows))
    coefficients = replace(coefficients, coef=np.ascontiguousarray(coefficients.coef[:, stays]))

    inputs = problem.inputs.fitted(sampled.statistics, rng)
    fill_errors = inputs.estimation_errors(draw_count, rng)
    return Regression(problem.family, inputs, design, coefficients, uniforms, fill_errors)


def _draws_and_fills(problem: Problem, rng: np.random.Generator) -> tuple[int, Array]:
    """How many draws to keep; and the uniforms behind the fills, as `Regression` has them."""
    locations = problem.layout.locations
    columns = len(problem.inputs.regressors.columns) + locations
    if locations > 1:
        halves = [even_uniforms(rng, columns, CROSSED_FILLS // 2) for _ in range(2)]
        return CROSSED_DRAWS, np.hstack(halves)
    fills = FILLS if columns <= MOST_COLUMNS_FOR_FILLS else MORE_FILLS
    return KEPT_DRAWS, even_uniforms(rng, columns, fills)


def _one_chain_after_another(draws: Draws) -> tuple[Array, Array]:
    return np.concatenate(draws.positions), np.concatenate(draws.scales)
