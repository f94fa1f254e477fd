"""From a training table to a predictor: set the problem, sample it, and keep what predicts."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from howsure.arrays import Array
from howsure.bayes.coefficients import Coefficients, draws_last, matched
from howsure.bayes.curves import pruned
from howsure.bayes.outputs import for_prediction
from howsure.bayes.posterior import Posterior, named_draws
from howsure.bayes.predictor import BayesianPredictor, Fresh
from howsure.bayes.problem import Problem
from howsure.bayes.regression import Regression
from howsure.bayes.remainder import core_and_others, parts_of, with_others
from howsure.bayes.sampling import Draws, Run, run_chains
from howsure.bayes.search import find_pairs
from howsure.bayes.selection import best_forms
from howsure.bayes.settings import Form, Settings
from howsure.bayes.setup import Setup, has_full_covariance, row_weights
from howsure.bayes.terms import GROUP_POOLS, Pool
from howsure.bayes.unshrinking import shrunk_pools, unshrunk
from howsure.families import WarpedFamily
from howsure.imputation import InputModel, even_uniforms
from howsure.model import GroupEffects, Training
from howsure.work import one_blas_thread

KEPT_DRAWS, FILLS = 512, 128
"""For prediction with one location. A risk's Monte Carlo error is then well under a point."""

SCALED_DRAWS = 256
"""For an outcome with bounds or a warp, whose mean takes several times the work under each."""

MOST_COLUMNS_FOR_FILLS, MORE_FILLS = 64, 512
"""The columns' uniforms can only be made uncorrelated while the fills far outnumber the columns."""

CROSSED_DRAWS, CROSSED_FILLS = 128, 64
"""With several locations, every fill is run under every draw, so there are fewer of each."""

MOST_FRESH_NUMBERS = 4_000_000
"""Of the table and the draws: 32 MB. A larger fit does not keep these in memory."""

MOST_VARIANCE_ROWS = 20_000
"""They give each term's variance to about 1%, which is ample for pruning."""

ON_OTHERS = "The chains ran on {:,} rows. The other {:,} count through a normal approximation."


def fit(data: Training, settings: Settings, rng: np.random.Generator) -> BayesianPredictor:
    rows = core_and_others(data, rng) if has_full_covariance(data, settings) else None
    if rows:
        core, others = rows
        setup = Setup.of(data.take(core), settings, rng)._replace(weights=row_weights(data)[core])

        def completed(setup: Setup, problem: Problem) -> Problem | None:
            return with_others(problem, parts_of(setup, problem, data, others), rng)

        if predictor := _fitted(setup, completed, rng):
            advice = *predictor.advice, ON_OTHERS.format(len(core), len(others))
            return replace(predictor, advice=advice, fresh=None)
    predictor = _fitted(Setup.of(data, settings, rng), lambda _, problem: problem, rng)
    assert predictor is not None
    return predictor


def _fitted(
    setup: Setup, completed: Callable[[Setup, Problem], Problem | None], rng: np.random.Generator
) -> BayesianPredictor | None:
    """`completed` adds any rows that the setup lacks. If it cannot, there is no predictor."""
    data, settings = setup.data, setup.settings
    setup, forms, advice = _chosen(setup, rng)
    groups = data.schema.groups
    kept_groups = len(groups.labels) if groups and settings.keep_groups else 0
    for form in forms:
        if not (problem := completed(setup, setup.problem(form))):
            return None
        summarise = partial(_posterior, problem, data, kept_groups)
        may_give_up = form is not forms[-1]
        if sampled := run_chains(
            problem, settings.chains, settings.draws, summarise, rng, may_give_up
        ):
            break
    assert problem is not None and sampled is not None

    regression = _regression(problem, sampled, data, kept_groups, rng)
    posterior = replace(sampled.posterior, unshrunk=_unshrunk(problem, sampled, data))
    return BayesianPredictor(
        regression,
        posterior,
        settings.family_was_picked,
        sampled.remarks,
        settings.priors,
        advice,
        _fresh(problem, sampled, data, regression),
    )


def _chosen(setup: Setup, rng: np.random.Generator) -> tuple[Setup, list[Form], tuple[str, ...]]:
    """With any pairs that interact; the forms to try; and any advice for users."""
    settings, forms = setup.settings, best_forms(setup, rng)
    if not settings.finds_pairs or setup.design.schema is not setup.data.schema:
        return setup, forms, ()  # a pair of factor scores would mean nothing to anyone
    found = find_pairs(setup, forms[0], rng)
    if found.blocks:
        # Heavy tails or uneven noise may only have stood in for them.
        simpler = [own for own in settings.forms if own is settings.forms[0] or own in forms]
        setup = setup.with_blocks(found.blocks)
        forms = best_forms(setup._replace(settings=replace(settings, forms=tuple(simpler))), rng)
    return setup, forms, found.remarks


def _fresh(problem: Problem, sampled: Run, data: Training, kept: Regression) -> Fresh | None:
    positions, scales = _one_chain_after_another(sampled.draws)
    if data.cells.values.size + positions.size > MOST_FRESH_NUMBERS:
        return None
    coefficients = _coefficients(problem, data, problem.layout.groups, positions, scales)
    _, coefficients, warp_errors = for_prediction(problem, coefficients, data.outcome)
    regression = replace(
        kept, design=problem.design, coefficients=coefficients, warp_errors=warp_errors
    )
    return Fresh(regression, data.cells, data.observed)


def _unshrunk(problem: Problem, sampled: Run, data: Training) -> dict[str, Array] | None:
    """See `Posterior.unshrunk`."""
    if not shrunk_pools(problem.prior):
        return {}
    if problem.design.schema is not data.schema:  # a column's effect runs through the factors
        return None
    with one_blas_thread():
        positions = unshrunk(sampled.chains, np.concatenate(sampled.draws.positions))
    coefficients = Coefficients.from_draws(problem.layout, positions)
    coefficients = coefficients.rescaled(problem.family, problem.units)
    draws = named_draws(coefficients, len(sampled.chains), problem.design, problem.family)
    as_sampled = sampled.posterior.draws
    return {
        name: own for name, own in draws.items() if not np.allclose(own, as_sampled[name], 1e-12, 0)
    }


def _coefficients(
    problem: Problem, data: Training, kept_groups: int, positions: Array, scales: Array
) -> Coefficients:
    """From (draws, size) and (draws, pools). Only the effects of the first `kept_groups` stay."""
    layout, coefficients = problem.layout, Coefficients.from_draws(problem.layout, positions)
    if problem.groups is None:
        return coefficients
    known = draws_last(layout.effects(positions)[..., :kept_groups].astype(np.float32))
    sd = np.tile(scales[:, GROUP_POOLS[: layout.group_terms]].T, (layout.locations, 1, 1))
    places = {column.name: place for place, column in enumerate(data.schema.columns)}
    slopes = {places[effect.column.name]: effect.column for effect in problem.groups.slopes}
    return replace(coefficients, groups=GroupEffects.of_draws(known, sd, slopes))


def _posterior(problem: Problem, data: Training, kept_groups: int, draws: Draws) -> Posterior:
    positions, scales = _one_chain_after_another(draws)
    coefficients = _coefficients(problem, data, kept_groups, positions, scales)
    coefficients = coefficients.rescaled(problem.family, problem.units)
    prior_scale = scales[:, Pool.INPUTS] if Pool.INPUTS in problem.prior.learned else None
    chains = len(draws.positions)
    return Posterior.of(coefficients, prior_scale, chains, problem.design, problem.family)


def _regression(
    problem: Problem, sampled: Run, data: Training, kept_groups: int, rng: np.random.Generator
) -> Regression:
    """A few of the draws and some fixed fills: a function that is quick, and always the same."""
    inputs = problem.inputs.fitted(sampled.statistics, rng)
    draw_count, uniforms = _draws_and_fills(problem, inputs, data, rng)
    positions, scales = _one_chain_after_another(sampled.draws)
    chosen = np.resize(rng.permutation(len(positions)), draw_count)  # a short run's draws repeat
    kept = matched(positions[chosen], positions, problem.layout.auxiliary)
    coefficients = _coefficients(problem, data, kept_groups, kept, scales[chosen])
    family, coefficients, warp_errors = for_prediction(problem, coefficients, data.outcome)

    some_rows = problem.inputs.init(rng)[:, :MOST_VARIANCE_ROWS]
    design, stays = pruned(problem.design, coefficients.coef, problem.design.matrix(some_rows))
    coefficients = replace(coefficients, coef=np.ascontiguousarray(coefficients.coef[:, stays]))

    fill_errors = inputs.estimation_errors(draw_count, rng)
    return Regression(family, inputs, design, coefficients, uniforms, fill_errors, warp_errors)


def _draws_and_fills(
    problem: Problem, inputs: InputModel, data: Training, rng: np.random.Generator
) -> tuple[int, Array]:
    """How many draws to keep; and the uniforms behind the fills, as `Regression` has them."""
    locations = problem.layout.locations
    columns = inputs.uniforms_for_fill + locations * problem.layout.group_terms
    if locations > 1:
        halves = [even_uniforms(rng, columns, CROSSED_FILLS // 2) for _ in range(2)]
        return CROSSED_DRAWS, np.hstack(halves)
    fills = FILLS if columns <= MOST_COLUMNS_FOR_FILLS else MORE_FILLS
    is_scaled = any(data.outcome.scales) or isinstance(problem.family, WarpedFamily)
    return max(SCALED_DRAWS if is_scaled else KEPT_DRAWS, fills), even_uniforms(rng, columns, fills)


def _one_chain_after_another(draws: Draws) -> tuple[Array, Array]:
    return np.concatenate(draws.positions), np.concatenate(draws.scales)
