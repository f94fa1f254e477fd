"""From a training table to a posterior and a predictor."""

from dataclasses import dataclass, replace

import numpy as np

from howsure.arrays import Array, effective
from howsure.bayes.chain import Problem
from howsure.bayes.design import Design
from howsure.bayes.likelihood import Layout
from howsure.bayes.posterior import is_converged, named_draws, worst
from howsure.bayes.predictor import LinearPredictor
from howsure.bayes.prior import GROUPS, Prior
from howsure.bayes.sampling import sample
from howsure.columns import Schema
from howsure.errors import HowsureError
from howsure.estimator import Training
from howsure.families import Regression
from howsure.imputation import (
    FactorModel,
    FactorScores,
    InputModel,
    InputPosterior,
    Moments,
    even_ranks,
)

MOST_COEFFICIENTS = 3000


@dataclass(frozen=True)
class Settings:
    sparse: bool
    prior_scale: float | None
    smooth: bool | str
    interactions: list[tuple[str, str]]
    factors: int | str
    keep_groups: bool
    chains: int
    draws: int | None


@dataclass(frozen=True, eq=False)
class Posterior:
    """With factors, "coef" is that of the factors and the columns kept beside them."""

    draws: dict[str, Array]
    r_hat: float
    ess: float


def fit(
    data: Training, family: Regression, settings: Settings, rng: np.random.Generator
) -> tuple[Schema, LinearPredictor, Posterior]:
    y, known = data.y.reshape(-1), data.known
    shift, unit = (y[known].mean(), y[known].std()) if family.has_units else (0.0, 1.0)
    weights = np.zeros(len(y), np.float32)
    weights[known] = effective(data.weights[known])
    inputs = _inputs(data, settings, rng)
    schema, rows = inputs.schema, float(weights.sum())
    design = Design.learn(
        schema, inputs.answers, inputs.holes, settings.smooth, settings.interactions, rows
    )
    if settings.smooth == "auto":
        design = design.affordable(inputs.answers, inputs.holes, data.outcome_columns)
    holes, groups = design.holes(inputs.holes), data.groups
    layout = Layout(
        family.locations,
        1 + len(holes.mask),
        family.size - family.locations,
        0 if groups is None else int(groups.max()) + 1,
    )
    if layout.dense > MOST_COEFFICIENTS:
        raise HowsureError(
            f"The model would have {layout.dense:,} coefficients, and the limit is "
            f"{MOST_COEFFICIENTS:,}. Use fewer columns, classes or curves, or set factors."
        )
    prior = Prior(schema, design, layout, family, rows, settings.prior_scale, settings.sparse)
    y = ((np.where(known, y, y[known][0]) - shift) / unit).astype(np.float32)
    problem = Problem(family, inputs, design, holes, layout, prior, y, weights, groups)

    checked: list[tuple[Array, Posterior]] = []

    def posterior_of(draws: Array) -> Posterior:
        if not checked or checked[0][0] is not draws:
            named = named_draws(draws, problem, schema, shift, unit)
            checked[:] = [(draws, Posterior(named, *worst(named)))]
        return checked[0][1]

    def converged(draws: Array) -> bool:
        return is_converged(posterior_of(draws).r_hat, posterior_of(draws).ess)

    draws, moments = sample(problem, settings.chains, settings.draws, converged, rng)
    schema_read = data.schema
    if schema_read.groups and not settings.keep_groups:
        schema_read = replace(schema_read, groups=replace(schema_read.groups, labels=()))
    predictor = _predictor(problem, draws, moments, data, schema_read, shift, unit, rng)
    return schema_read, predictor, posterior_of(draws)


def _inputs(
    data: Training, settings: Settings, rng: np.random.Generator
) -> InputPosterior | FactorScores:
    schema, factors = data.schema, settings.factors
    if factors == "auto":
        # A full covariance costs the cube of the terms, and the cube of each row's blanks.
        terms = len(schema.terms)
        blanks = sum(w * blank for w, blank in zip(schema.widths, data.cells.blank, strict=True))
        affordable = terms <= (1500 if settings.sparse else 600) and np.sum(blanks**3.0) < 2e9
        factors = 0 if terms <= 150 or affordable else factors
    if not factors:
        return InputPosterior(schema, data.cells.values, effective(data.weights))
    model = FactorModel.learn(
        schema, data.cells.values, None if factors == "auto" else int(factors), rng
    )
    wanted = {name for pair in settings.interactions for name in pair}
    return model.scores(schema, data.cells.values, data.outcome_columns, wanted)


def _predictor(
    problem: Problem,
    draws: Array,
    moments: Moments | None,
    data: Training,
    schema: Schema,
    shift: float,
    unit: float,
    rng: np.random.Generator,
) -> LinearPredictor:
    layout, family = problem.layout, problem.family
    columns = len(problem.inputs.schema.columns) + layout.locations
    if layout.locations == 1:
        count, ranks = 512, even_ranks(rng, columns, 128 if columns <= 64 else 512)
    else:
        count, ranks = 128, np.hstack([even_ranks(rng, columns, 32) for _ in range(2)])
    few = _representative(draws.reshape(-1, draws.shape[-1]), count, layout.size, rng)
    coef, shared = layout.coef(few) * unit, few[:, layout.shared_span].copy()
    variances = problem.design.terms(problem.inputs.start(rng)[:, :20_000]).var(axis=1)
    design, stays = problem.design.pruned(coef[..., 1:], variances)
    coef = coef[..., np.append(True, stays)]
    coef[..., 0] += shift
    shared[:, :1] += np.log(unit)  # the log scale, wherever the unit is not 1
    effects = layout.effects(few)[..., : len(schema.groups.labels) if schema.groups else 0] * unit
    inputs: InputModel | FactorModel
    if isinstance(problem.inputs, FactorScores):
        inputs = problem.inputs.model
    else:
        moments = moments or problem.inputs.update(problem.inputs.answers, rng)
        inputs = InputModel.learn(moments, schema, data.cells.values, data.weights, rng)
    return LinearPredictor(
        family,
        inputs,
        design,
        np.moveaxis(coef, 0, -1).copy(),
        shared.T.copy(),
        np.moveaxis(effects, 0, -1).astype(np.float32, order="C"),
        few[:, layout.size + GROUPS] * unit if layout.groups else None,
        ranks,
        moments.drift(count, rng) if moments else None,
    )


def _representative(draws: Array, count: int, size: int, rng: np.random.Generator) -> Array:
    """A few draws, moved so that their first `size` entries keep the mean and spread of all."""
    few = draws[np.resize(rng.permutation(len(draws)), count)]
    whole = draws[:, :size] - draws[:, :size].mean(axis=0)
    part = few[:, :size] - few[:, :size].mean(axis=0)
    if 3 * size < count < len(draws):
        old, new = (np.asarray(np.linalg.qr(v / np.sqrt(len(v)), "r")) for v in (part, whole))
        if np.all(old.diagonal()):
            signs = np.sign(old.diagonal() * new.diagonal())[:, None]
            part = part @ np.linalg.solve(old, signs * new)
    few[:, :size] = part + draws[:, :size].mean(axis=0)
    return np.asarray(few)
