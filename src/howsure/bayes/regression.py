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
from howsure.bayes.warp_errors import WarpErrors
from howsure.columns import Cells
from howsure.families import Family
from howsure.imputation import NORMAL, Blanks, InputModel
from howsure.model import GroupEffects


class FilledRows(NamedTuple):
    """
    Attributes:
        terms: (terms, rows), x above.
        blanks: of the design's terms, and then of each location's *group terms*; see
            `Regression`.
        deviations: (blanks, fills), delta above.
        groups: as `Groups.read` gives them, if the model has any.
        group_terms: as `GroupEffects.terms` gives them.
    """

    terms: Array
    blanks: Blanks
    deviations: Array
    groups: Array | None = None
    group_terms: Array | None = None


@dataclass(frozen=True, eq=False)
class Regression:
    """A blank group's effect is its sd times a standard normal. So it counts as one more blank
    term, whose fills are standard normal and whose coefficient is that sd. So does a group's slope
    on an input that is blank.

    Attributes:
        coefficients: in the outcome's own units.
        uniforms: (uniforms, fills), the fixed chance behind the fills. The first are for the
            inputs, and the last for the group terms.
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
        of_locations = np.eye(len(coef), self.coefficients.locations)[:, :, None, None] * groups.sd
        return np.concatenate([coef, of_locations.reshape(len(coef), -1, groups.draws)], axis=1)

    @cached_property
    def mean_coef(self) -> Array:
        """The posterior mean of the first location's `coef_with_group_terms`."""
        return np.asarray(self.coef_with_group_terms[0].mean(axis=1))

    @cached_property
    def straight_deviations(self) -> tuple[list[int], Array]:
        """The terms that cannot bend; and (those terms, draws), each draw less the mean."""
        is_straight = np.ones(self.coef_with_group_terms.shape[1], bool)
        for block, span in zip(self.design.blocks, self.design.spans, strict=True):
            is_straight[span] = bool(block.monomials)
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
        filled, effects = FilledRows(terms, blanks, deviations), self.coefficients.groups
        return self._with_groups(filled, cells, effects) if effects else filled

    def _with_groups(self, filled: FilledRows, cells: Cells, effects: GroupEffects) -> FilledRows:
        assert cells.groups is not None
        terms, locations = effects.terms(cells.values), self.coefficients.locations
        lacks_input = np.isnan(np.vstack([terms[0], cells.values[list(effects.slopes)]]))
        mask = np.tile(lacks_input | np.isnan(cells.groups), (locations, 1))
        sizes = np.tile(np.where(lacks_input, 1, terms), (locations, 1))  # a term has an sd of 1

        normal = NORMAL[self.uniforms[-len(mask) :]]
        normal = (normal - normal.mean(axis=1, keepdims=True)) / normal.std(axis=1, keepdims=True)
        of_groups = np.repeat(normal, mask.sum(axis=1), axis=0) * sizes[mask][:, None]
        deviations = np.vstack([filled.deviations, of_groups], dtype=filled.deviations.dtype)
        blanks = Blanks(np.vstack([filled.blanks.mask, mask]))
        return FilledRows(filled.terms, blanks, deviations, cells.groups, terms)

    def mean_fill_location(self, filled: FilledRows, rows: slice) -> Array:
        """(predictors, rows, draws): x . coef[d], with the effect of any group that is not
        blank."""
        location = filled.terms[:, rows].T @ self.predictor_coef
        if effects := self.coefficients.groups:
            assert filled.groups is not None and filled.group_terms is not None
            shifts = effects.shifts(filled.groups[rows], filled.group_terms[:, rows])
            location[: len(shifts)] += shifts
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
