"""A Bayesian regression as a `Model` holds it: the function that predicts, and what users read."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from howsure.arrays import Array
from howsure.bayes.crossing import Crossing
from howsure.bayes.posterior import (
    EFFECTS,
    LEAST_ESS,
    SLOPES,
    Posterior,
    effective_draws,
    summary_table,
)
from howsure.bayes.projection import Projection
from howsure.bayes.regression import Regression
from howsure.bayes.terms import Curve
from howsure.columns import Cells, Classes, Targets
from howsure.errors import counted, listed
from howsure.families import Family, Rescaling, Transformation
from howsure.imputation import InputModel, balanced
from howsure.model import MEANS_FILLS, Cohort, Detail, GroupEffects, Predictor
from howsure.prediction import Source

SLOWEST_FACTOR = 2
"""A column is named as slow if its ESS is within this of the least."""

SIGNED = {"intercept", "coef", EFFECTS, SLOPES}


@dataclass(frozen=True, eq=False)
class BayesianPredictor(Predictor):
    """`regression` has the few draws that predict, and `posterior` has them all."""

    regression: Regression
    posterior: Posterior
    family_was_picked: bool  # by "auto"
    remarks: tuple[str, ...]  # on what was done about a stall

    @property
    def family(self) -> Family:
        return self.regression.family

    @property
    def sampled_family(self) -> Family:
        errors = self.regression.warp_errors
        return self.family if errors is None else errors.family

    @property
    def family_name(self) -> str:
        return self.sampled_family.name

    @property
    def input_model(self) -> InputModel:
        return self.regression.inputs

    def source(self, cells: Cells, detail: Detail) -> Source:
        if detail is Detail.MEANS:
            return Crossing(self._at_posterior_mean, cells)
        if detail is Detail.FULL or self.family.locations > 1:
            return Crossing(self.regression, cells)
        return Projection(self.regression, cells)

    @cached_property
    def _at_posterior_mean(self) -> Regression:
        regression = self.regression
        few_fills = balanced(regression.uniforms[:, :MEANS_FILLS])
        mean = regression.coefficients.mean()
        return replace(regression, coefficients=mean, uniforms=few_fills, warp_errors=None)

    def rescaled(self, by: Rescaling) -> Self:
        coefficients = self.regression.coefficients.rescaled(self.family, by)
        return replace(self, regression=replace(self.regression, coefficients=coefficients))

    @property
    def group_effects(self) -> GroupEffects | None:
        return self.regression.coefficients.groups

    def with_group_effects(self, effects: GroupEffects) -> Self:
        coefficients = replace(self.regression.coefficients, groups=effects)
        return replace(self, regression=replace(self.regression, coefficients=coefficients))

    @property
    def _slopes(self) -> list[str]:
        """The terms whose effects vary by group."""
        effects = self.group_effects
        return [column.terms[0] for column in effects.slopes.values()] if effects else []

    @property
    def terms(self) -> list[str]:
        """The names of the entries of `draws()["coef"]`."""
        interactions = self.regression.design.names[len(self.input_model.regressors.terms) :]
        return self.input_model.schema.terms + interactions

    def draws(self, outcome: Classes | Targets) -> dict[str, Array]:
        """Each (chains, draws, ...), with coefficients for the table's own columns."""
        draws = self.posterior.draws
        intercept, coef = self.input_model.by_column(draws["intercept"], draws["coef"])
        draws = draws | {"intercept": intercept, "coef": coef}
        if isinstance(outcome, Classes) and outcome.event == 0:  # the family models class 1
            draws |= {own: -draws[own] for own in draws.keys() & SIGNED}
        return draws

    def summary(self, outcome: Classes | Targets, level: float) -> pd.DataFrame:
        classes = outcome.written if isinstance(outcome, Classes) else []
        draws, family = self.draws(outcome), self.sampled_family
        table = summary_table(draws, self.terms, self._slopes, classes, family, level)
        if self.input_model.approximation():
            table["approximate"] = True
        return table

    def describe(self, outcome: Classes | Targets, cohort: Cohort) -> list[str]:
        subject = outcome.name
        if isinstance(outcome, Classes) and (place := outcome.place(None)) is not None:
            subject = outcome.title(place)
        picked = ", picked from the outcome" if self.family_was_picked else ""
        lines = [f"Bayesian regression of {subject}; {self.sampled_family.describe()}{picked}."]
        if isinstance(self.sampled_family, Transformation):
            lines.append(
                "The outcome is made normal by a learned, increasing transformation, and "
                "coefficients are in sds of the result. Predictions are in its own units."
            )
        if self.regression.coefficients.spread is not None:
            lines.append("The size of the noise depends on the inputs.")

        if curves := sum(isinstance(block, Curve) for block in self.regression.design.blocks):
            lines.append(
                f"The effects of {counted(curves, 'number')} may curve; "
                "a coefficient is then the overall slope."
            )
        if approximation := self.input_model.approximation():
            lines.append(approximation)
        if groups := self.regression.coefficients.groups:
            labels = groups.count
            slopes = f", and slope on {listed(self._slopes)}" if self._slopes else ""
            saved = f"Its {labels:,} labels are" if labels else "No label is"
            lines.append(
                f"Each {cohort.group!r} has its own intercept{slopes}. "
                f"{saved} saved with the model."
            )
        if cohort.weighted:
            lines.append(
                "Rows are weighted, so estimates are for the weighted population. Intervals "
                "reflect Kish's effective sample size, and not clusters or strata."
            )
        return [*lines, *self.remarks, self._convergence()]

    def slowest_columns(self) -> list[str]:
        """Those with the least effective draws of a coefficient, if that is too few."""
        schema = self.input_model.regressors
        ess = effective_draws(self.posterior.draws["coef"])
        by_column = np.array([ess[span].min() for span in schema.spans])
        bar = min(SLOWEST_FACTOR * by_column.min(), LEAST_ESS)
        return [
            schema.columns[place].name for place in np.argsort(by_column) if by_column[place] < bar
        ]

    def _convergence(self) -> str:
        posterior = self.posterior
        chains, draws = posterior.draws["coef"].shape[:2]
        verdict = "converged" if posterior.converged else "have NOT converged"
        return (
            f"{chains} chains of {draws:,} kept draws {verdict}: "
            f"largest R-hat {posterior.r_hat:.3f}, smallest ESS {posterior.ess:,.0f}."
        )
