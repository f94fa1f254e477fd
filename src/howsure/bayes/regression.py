"""A fitted regression: a fixed function from a row's cells to its location under each draw and
fill.

The location is linear in the design's terms. So with x the terms under the mean of the fills, and
delta[f] the deviation of fill f from that mean, which is 0 outside the blanks:

    location[f, d] = x . coef[d] + delta[f] . coef[d]

`crossing` works this out for every fill and draw, and `projection` far more quickly.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from howsure.arrays import Array
from howsure.bayes.coefficients import Coefficients
from howsure.bayes.design import Design
from howsure.bayes.outputs import packed
from howsure.bayes.terms import Pool
from howsure.bayes.warp_errors import WarpErrors
from howsure.columns import Cells
from howsure.families import Family
from howsure.imputation import NORMAL, Blanks, InputModel


class FilledRows(NamedTuple):
    """
    Attributes:
        terms: (terms, rows), x above.
        blanks: of the design's terms, and then of a *group term* for each location; see
            `Regression`.
        deviations: (blanks, fills), delta above.
        groups: as `Groups.read` gives them, if the model has any.
    """

    terms: Array
    blanks: Blanks
    deviations: Array
    groups: Array | None


@dataclass(frozen=True, eq=False)
class Regression:
    """A blank group's effect is its sd times a standard normal. So it counts as one more blank
    term, whose fills are standard normal and whose coefficient is that sd.

    Attributes:
        coefficients: in the outcome's own units.
        uniforms: (`inputs.uniforms_for_fill` + locations, fills), the fixed chance behind the
            fills. The last are for the group terms.
        fill_errors: see `InputModel.estimation_errors`.
        warp_errors: if the outcome's transformation was learned. `family` is then the latent one.
    """

    family: Family
    inputs: InputModel
    design: Design
    coefficients: Coefficients
    uniforms: Array
    fill_errors: Array | None
    warp_errors: WarpErrors | None = None

    @property
    def fills(self) -> int:
        return int(self.uniforms.shape[1])

    @cached_property
    def predictor_coef(self) -> Array:
        """(predictors, terms, draws): of each location, and then of any spread."""
        coef, spread = self.coefficients.coef, self.coefficients.spread
        if spread is None:
            return coef
        of_spread = np.zeros_like(coef[:1])
        of_spread[0, self.design.main_effects] = spread
        return np.concatenate([coef, of_spread])

    @cached_property
    def coef_with_group_terms(self) -> Array:
        """(predictors, terms and then any group terms, draws)."""
        coef, groups = self.predictor_coef, self.coefficients.groups
        if groups is None:
            return coef
        of_group_terms = np.eye(len(coef), self.coefficients.locations)[:, :, None] * groups.sd
        return np.concatenate([coef, of_group_terms], axis=1)

    @cached_property
    def mean_coef(self) -> Array:
        """The posterior mean of the first location's `coef_with_group_terms`."""
        return np.asarray(self.coef_with_group_terms[0].mean(axis=1))

    @cached_property
    def straight_deviations(self) -> tuple[list[int], Array]:
        """The terms that are no curve's; and (those terms, draws), each draw less the mean."""
        is_straight = np.ones(self.coef_with_group_terms.shape[1], bool)
        for block, span in zip(self.design.blocks, self.design.spans, strict=True):
            is_straight[span] = block.pool is not Pool.CURVES
        deviations = self.coef_with_group_terms[0] - self.mean_coef[:, None]
        return np.flatnonzero(is_straight).tolist(), deviations[is_straight]

    def fill(self, cells: Cells) -> FilledRows:
        of_inputs = self.inputs.fill(cells.values, self.uniforms)
        terms = self.design.matrix(of_inputs.known)
        blanks = self.design.blanks(of_inputs.blanks)
        deviations = self.design.fills(of_inputs, blanks)
        mean_fill = deviations.mean(axis=1)
        terms.put(blanks.flat, mean_fill)
        deviations -= mean_fill[:, None]
        if cells.groups is not None:
            blanks, deviations = self._with_group_terms(blanks, deviations, np.isnan(cells.groups))
        return FilledRows(terms, blanks, deviations, cells.groups)

    def _with_group_terms(
        self, blanks: Blanks, deviations: Array, is_blank: Array
    ) -> tuple[Blanks, Array]:
        locations = self.coefficients.locations
        normal = NORMAL[self.uniforms[-locations:]]
        normal = (normal - normal.mean(axis=1, keepdims=True)) / normal.std(axis=1, keepdims=True)
        mask = np.vstack([blanks.mask, np.tile(is_blank, (locations, 1))])
        of_group_terms = np.repeat(normal, is_blank.sum(), axis=0)
        return Blanks(mask), np.vstack([deviations, of_group_terms], dtype=deviations.dtype)

    def mean_fill_location(self, filled: FilledRows, rows: slice) -> Array:
        """(predictors, rows, draws): x . coef[d], with the effect of any group that is not
        blank."""
        location = filled.terms[:, rows].T @ self.predictor_coef
        if (groups := self.coefficients.groups) and filled.groups is not None:
            location[: self.coefficients.locations] += groups.of(filled.groups[rows])
        return np.asarray(location)

    def outputs(self, predictors: Sequence[Array] | Array) -> Array:
        """From (predictors, ..., draws) to the family's packed outputs, (..., draws, size)."""
        return packed(predictors, self.coefficients, self.warp_errors)

    def exact_at(self, latent: float | None) -> Self:
        """For the chance of lying below this value alone; see `warp_errors`."""
        if self.warp_errors is None or latent is None or not np.isfinite(latent):
            return self
        coef = self.coefficients.coef.copy()
        coef[0, 0] += self.warp_errors.shifts_at(latent)
        return replace(self, coefficients=replace(self.coefficients, coef=coef), warp_errors=None)
