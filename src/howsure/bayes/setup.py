"""From a training table and the settings, to the problem that the sampler solves."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple, Self

import numpy as np

from howsure.arrays import Array, effective_weights
from howsure.bayes.curves import affordable_curves, usual_curves
from howsure.bayes.design import Design
from howsure.bayes.hyperpriors import hyperpriors
from howsure.bayes.layout import Layout
from howsure.bayes.prior import Prior
from howsure.bayes.problem import Problem
from howsure.bayes.settings import Form, Settings
from howsure.bayes.spread import SpreadSlopes
from howsure.bayes.stated import StatedTerms
from howsure.bayes.terms import (
    DenseBlock,
    GroupTerms,
    Interaction,
    Intercept,
    MainEffect,
    Pool,
    main_effects,
)
from howsure.columns import Classes, Targets
from howsure.columns.outcome import on_latent_scale
from howsure.errors import HowsureError
from howsure.families import Family, Observations, Rescaling, WarpedFamily
from howsure.imputation import (
    Blanks,
    FactorSampler,
    GaussianSampler,
    HeldSampler,
    InputSampler,
    Learned,
    learn_gaussian,
    learn_richer,
)
from howsure.model import Training, outcome_units

MOST_COEFFICIENTS = 3000
"""Each step takes a Cholesky factor of this size, which then lasts a good part of a second."""

ALWAYS_FULL_TERMS, MOST_FULL_TERMS, MOST_FULL_SPARSE_TERMS = 150, 600, 1500
"""When "auto" takes a full covariance, which costs the cube of the terms. Factors would blur a few
strong inputs among many, so the sparse prior is allowed more."""

MOST_CUBED_BLANKS = 2e9
"""Between those limits, it goes by the sum over rows of the cube of each one's number of blanks,
which is the work of their Cholesky factors."""


class Setup(NamedTuple):
    """All that is the same, whatever the outcome's form."""

    data: Training
    settings: Settings
    held: Learned | None  # the input model, if it was learned beforehand
    weights: Array
    inputs: InputSampler
    design: Design
    blanks: Blanks

    @classmethod
    def of(cls, data: Training, settings: Settings, rng: np.random.Generator) -> Self:
        return cls._with(data, settings, _held_model(data, settings, rng), rng)

    def take(self, rows: Array, rng: np.random.Generator) -> Self:
        return self._with(self.data.take(rows), self.settings, self.held, rng).with_blocks(
            [block for block in self.design.blocks if block.pool is Pool.FOUND]
        )

    def with_blocks(self, found: Sequence[DenseBlock]) -> Self:
        if not found:
            return self
        design = Design(self.design.schema, (*self.design.blocks, *found))
        return self._replace(design=design, blanks=design.blanks(self.inputs.blanks))

    @classmethod
    def _with(
        cls, data: Training, settings: Settings, held: Learned | None, rng: np.random.Generator
    ) -> Self:
        weights = row_weights(data)
        inputs = (
            HeldSampler(held, data.cells.values) if held else _input_sampler(data, settings, rng)
        )
        design = _design(inputs, data, settings, float(weights.sum()))
        return cls(data, settings, held, weights, inputs, design, design.blanks(inputs.blanks))

    def problem(self, form: Form) -> Problem:
        data, settings, _, weights, inputs, design, blanks = self
        family = form.family
        by_name = {effect.column.name: effect for effect in main_effects(design.schema)}
        slopes = tuple(by_name[name] for name in settings.slopes)
        groups = None if data.groups is None else GroupTerms(data.groups, slopes)
        spread = SpreadSlopes(tuple(main_effects(design.schema))) if form.has_spread else None
        layout = Layout(
            locations=family.locations,
            terms=design.size,
            auxiliaries=family.size - family.locations,
            groups=groups.count if groups else 0,
            group_terms=1 + len(slopes),
            spread_terms=spread.size if spread else 0,
        )
        if layout.dense > MOST_COEFFICIENTS:
            raise HowsureError(
                f"The model would have {layout.dense:,} coefficients, and the limit is "
                f"{MOST_COEFFICIENTS:,}. Use fewer columns, classes or curves, or set factors."
            )

        input_blocks = max(sum(block.pool is Pool.INPUTS for block in design.blocks), 1)
        by_pool = hyperpriors(settings.sparse, settings.prior_scale, input_blocks, weights.sum())
        units, stated = outcome_units(family, data), None
        if settings.priors:
            is_mirrored = isinstance(data.outcome, Classes) and data.outcome.event == 0
            unit = (-1 if is_mirrored else 1) * family.reported_sign * float(units.slope[0])
            stated = StatedTerms.of(settings.priors, design, unit)
        prior = Prior(design, groups, family, layout, by_pool, spread, stated)
        observed = _observed(data, family, units)
        return Problem(
            family, inputs, design, groups, blanks, layout, prior, observed, weights, units
        )

    def problem_of_others(self, own: Problem, data: Training) -> Problem:
        """`own` problem, for other rows of the same table. It is for the caller to weigh them."""
        values = data.cells.values
        inputs = (
            HeldSampler(self.held, values)
            if self.held
            else GaussianSampler(data.schema, values, data.weights)
        )
        return replace(
            own,
            inputs=inputs,
            blanks=own.design.blanks(inputs.blanks),
            observed=_observed(data, own.family, own.units),
        )


def row_weights(data: Training) -> Array:
    """They add up to the effective number of rows, and are 0 for a blank outcome."""
    weights = np.zeros(len(data.known), np.float32)
    weights[data.known] = effective_weights(data.weights[data.known])
    return weights


def _observed(data: Training, family: Family, units: Rescaling) -> Observations:
    """See `Problem.observed`."""
    observed = data.observed.map(np.ravel)
    if isinstance(data.outcome, Targets):
        (scale,) = data.outcome.within(family.support).scales
        if isinstance(family, WarpedFamily):
            observed = data.outcome.with_shared_as_intervals(observed)
        observed, _ = on_latent_scale(observed, (scale,))

    def standardised(ends: Array) -> Array:
        ends = np.where(data.known, ends, ends[data.known][0])  # as NaN times a weight of 0 is NaN
        return np.asarray((ends - units.shift[0]) / units.slope[0])

    return family.prepared(observed.map(standardised), np.float32)


def _held_model(data: Training, settings: Settings, rng: np.random.Generator) -> Learned | None:
    """The sampler can learn one Gaussian as it goes, but nothing richer; and it cannot see the
    answers that skipped questions would have had."""
    if not has_full_covariance(data, settings):
        return None
    sample, schema = data.sample(), data.schema
    richer = learn_richer(sample, schema, rng)
    return richer or (learn_gaussian(sample, schema, rng) if schema.skips else None)


def _input_sampler(data: Training, settings: Settings, rng: np.random.Generator) -> InputSampler:
    schema, values, factors = data.schema, data.cells.values, settings.factors
    if not schema.skips and has_full_covariance(data, settings):
        return GaussianSampler(schema, values, data.weights)
    rank = None if factors == "auto" else factors
    named = {*settings.slopes, *(name for pair in settings.interactions for name in pair)}
    named |= {
        column.name
        for column in schema.columns
        if column.name == schema.treatment or not settings.priors.keys().isdisjoint(column.terms)
    }
    return FactorSampler(schema, values, data.outcome_columns, rank, named, rng)


def has_full_covariance(data: Training, settings: Settings) -> bool:
    if settings.factors != "auto":
        return settings.factors == 0
    terms = len(data.schema.terms)
    if terms <= ALWAYS_FULL_TERMS:
        return True
    if terms > (MOST_FULL_SPARSE_TERMS if settings.sparse else MOST_FULL_TERMS):
        return False
    blanks_per_row = data.schema.widths @ np.isnan(data.cells.values)
    return bool(np.sum(blanks_per_row**3.0) < MOST_CUBED_BLANKS)


def _design(
    inputs: InputSampler, data: Training, settings: Settings, effective_rows: float
) -> Design:
    effects = main_effects(inputs.regressors)
    by_name = {effect.column.name: effect for effect in effects}
    interactions = [
        Interaction(by_name[a], by_name[b], Pool.INPUTS) for a, b in settings.interactions
    ]
    if treatment := data.schema.treatment:
        interactions += _modifiers(by_name[treatment], effects, interactions)
    if settings.smooth == "auto":
        locations = settings.forms[0].family.locations
        curves = affordable_curves(effects, inputs, data.outcome_columns, effective_rows, locations)
    else:
        curves = usual_curves(effects, inputs) if settings.smooth else []
    return Design(inputs.regressors, (Intercept(), *effects, *interactions, *curves))


def _modifiers(
    treatment: MainEffect, effects: list[MainEffect], named: list[Interaction]
) -> list[Interaction]:
    """The treatment's interactions with each other input, but for those that the user named."""
    pairs = [{own.first, own.second} for own in named]
    return [
        Interaction(treatment, effect, Pool.MODIFIERS)
        for effect in effects
        if effect is not treatment and {treatment, effect} not in pairs
    ]
