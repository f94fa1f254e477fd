"""A Bayesian regression as a `Model` holds it: the function that predicts, and what users read."""

from collections.abc import Callable
from dataclasses import dataclass, field, fields, replace
from functools import cache, cached_property
from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from howsure.arrays import Array
from howsure.bayes.coefficients import Coefficients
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
from howsure.bayes.terms import Curve, Interaction, Pool, Product, Surface
from howsure.columns import Category, Cells, Classes, Targets
from howsure.errors import counted, listed
from howsure.families import Family, Observations, Rescaling, Transformation
from howsure.imputation import InputModel, balanced
from howsure.model import MEANS_FILLS, Cohort, Detail, GroupEffects, Predictor, Sketch
from howsure.prediction import Source

SLOWEST_FACTOR = 2
"""A column is named as slow if its ESS is within this of the least."""

UNSHRUNK = (
    "Each effect has its own shrinkage taken off, so that its interval covers. Predictions come "
    "from the shrunk coefficients."
)
SHRUNK = (
    "These coefficients are shrunk toward 0 by a shared prior. They predict well, but understate a "
    "strong effect, and their intervals do not cover it."
)

SIGNED = {"intercept", "coef", EFFECTS, SLOPES}


class Fresh(NamedTuple):
    """What a fit keeps in memory for `inference_data`. It is never saved, pickled or copied.

    Attributes:
        regression: with all the draws, one chain after another.
    """

    regression: Regression
    cells: Cells
    observed: Observations


@dataclass(frozen=True, eq=False)
class BayesianPredictor(Predictor):
    """`regression` has the few draws that predict, and `posterior` has them all."""

    regression: Regression
    posterior: Posterior
    family_was_picked: bool  # by "auto"
    remarks: tuple[str, ...]  # on what was done about a stall
    priors: dict[str, tuple[float, float]] = field(default_factory=dict)  # that the user stated
    advice: tuple[str, ...] = ()  # on what the model leaves unexplained, or approximates
    fresh: Fresh | None = None

    def __getstate__(self) -> dict[str, object]:
        return {own.name: getattr(self, own.name) for own in fields(self)} | {"fresh": None}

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

    def source(self, cells: Cells, detail: Detail | Sketch) -> Source:
        if detail is Detail.MEANS or isinstance(detail, Sketch):
            return Crossing(self._at_posterior_mean(detail), cells)
        if detail is Detail.FULL or self.family.locations > 1:
            return Crossing(self.regression, cells)
        return Projection(self.regression, cells)

    @cached_property
    def _at_posterior_mean(self) -> Callable[[Detail | Sketch], Regression]:
        regression, mean = self.regression, self.regression.coefficients.mean()

        @cache
        def with_few_fills(detail: Detail | Sketch) -> Regression:
            if isinstance(detail, Sketch):
                uniforms = detail.uniforms(len(regression.uniforms))
            else:
                uniforms = balanced(regression.uniforms[:, :MEANS_FILLS])
            return replace(regression, coefficients=mean, uniforms=uniforms, warp_errors=None)

        return with_few_fills

    def with_input_model(self, inputs: InputModel) -> Self:
        return replace(self, regression=replace(self.regression, inputs=inputs))

    def rescaled(self, by: Rescaling) -> Self:
        coefficients = self.regression.coefficients.rescaled(self.family, by)
        return self._with_coefficients(coefficients)

    @property
    def group_effects(self) -> GroupEffects | None:
        return self.regression.coefficients.groups

    def with_group_effects(self, effects: GroupEffects) -> Self:
        coefficients = replace(self.regression.coefficients, groups=effects)
        return self._with_coefficients(coefficients)

    def _with_coefficients(self, coefficients: Coefficients) -> Self:
        regression = replace(self.regression, coefficients=coefficients)
        return replace(self, regression=regression, fresh=None)

    @property
    def is_posterior(self) -> bool:
        return True

    @property
    def converged(self) -> bool:
        return self.posterior.converged

    @property
    def slopes(self) -> list[str]:
        """The terms whose effects vary by group."""
        effects = self.group_effects
        return [column.terms[0] for column in effects.slopes.values()] if effects else []

    @property
    def found_pairs(self) -> list[tuple[str, str]]:
        """The columns that the search found to act together, in the order of their finding."""
        products = [own for own in self.regression.design.blocks if isinstance(own, Product)]
        return list(dict.fromkeys(own.columns for own in products if own.pool is Pool.FOUND))

    @property
    def terms(self) -> list[str]:
        """The names of the entries of `draws()["coef"]`."""
        interactions = self.regression.design.names[len(self.input_model.regressors.terms) :]
        return self.input_model.schema.terms + interactions

    def draws(self, outcome: Classes | Targets, shrunk: bool = True) -> dict[str, Array]:
        """Each (chains, draws, ...), with coefficients for the table's own columns."""
        changed = {} if shrunk else self.posterior.unshrunk or {}
        return self.for_users(self.posterior.draws | changed, outcome)

    def for_users(self, draws: dict[str, Array], outcome: Classes | Targets) -> dict[str, Array]:
        """From the regressors and the family's own event, to the user's columns and event."""
        intercept, coef = self.input_model.by_column(draws["intercept"], draws["coef"])
        draws = draws | {"intercept": intercept, "coef": coef}
        if isinstance(outcome, Classes) and outcome.event == 0:  # the family models class 1
            draws |= {own: -draws[own] for own in draws.keys() & SIGNED}
        return draws

    def summary(
        self, outcome: Classes | Targets, level: float, shrunk: bool = False
    ) -> pd.DataFrame:
        classes = outcome.written if isinstance(outcome, Classes) else []
        draws, family = self.draws(outcome, shrunk), self.sampled_family
        table = summary_table(draws, self.terms, self.slopes, classes, family, level)
        if self.input_model.approximation():
            table["approximate"] = True
        if shrunk or self.posterior.unshrunk is None:
            table["shrunk"] = True
        table.attrs["key"] = self._key(shrunk)
        return table

    def _key(self, shrunk: bool) -> list[str]:
        """How to read a summary."""
        if self.posterior.unshrunk is None:
            why = "Pass factors=0" if self.input_model.approximation() else "Fit the model again"
            lines = [f"{SHRUNK} {why}, for effects that can be reported."]
        elif not self.posterior.unshrunk:
            lines = ["These are the effects under the priors that were asked for."]
        else:
            lines = [SHRUNK if shrunk else UNSHRUNK]
        blocks = self.regression.design.blocks
        products = [block for block in blocks if isinstance(block, Interaction)]
        if found := [own.columns for own in products if own.pool is Pool.FOUND]:
            lines.append(
                f"The search found the products of {_in_pairs(found)}. These stay shrunk, and "
                "their intervals do not allow for the search."
            )
        if bent := [own.columns for own in blocks if isinstance(own, Surface)]:
            lines.append(
                f"These interact in a way that bends, which has no line here: {_in_pairs(bent)}. "
                "Each one's own line is its average effect, and may hold for nobody."
            )
        if products:
            where = "at its mean" if self.posterior.is_centred else "0, or at its reference"
            lines.append(
                f"In an interaction, a main effect is that where the other input is {where}."
            )
        references = [
            f"{column.name}, {column.levels[0]}"
            for column in self.input_model.schema.columns
            if isinstance(column, Category) and not column.yes_no
        ]
        lines.append(
            "An effect is for one unit of a number, for yes against no, or for a level against its "
            "reference." + (f" The references are: {'; '.join(references)}." if references else "")
        )
        return lines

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
        if self.found_pairs:
            lines.append(f"These inputs were found to interact: {_in_pairs(self.found_pairs)}.")
        if approximation := self.input_model.approximation():
            lines.append(approximation)
        if treatment := self.input_model.schema.treatment:
            lines.append(f"The effect of {treatment!r} may differ with the other inputs.")
        if self.priors:
            stated = (
                f"{term}, {mean:.4g} with an sd of {sd:.4g}"
                for term, (mean, sd) in self.priors.items()
            )
            lines.append(f"Normal priors were stated for: {'; '.join(stated)}.")
        if groups := self.regression.coefficients.groups:
            labels = groups.count
            slopes = f", and slope on {listed(self.slopes)}" if self.slopes else ""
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
        return [*lines, *self.advice, *self.remarks, self._convergence()]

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


def _in_pairs(columns: list[tuple[str, str]]) -> str:
    return "; ".join(f"{first} and {second}" for first, second in columns)
