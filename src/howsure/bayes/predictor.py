"""A fitted regression: some draws of its coefficients, and what the blanks could be."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy.special import ndtri

from howsure.arrays import Array
from howsure.bayes.design import Design
from howsure.bayes.quadrature import Locations, Quadrature
from howsure.columns import Cells, Schema
from howsure.estimator import Adjustment
from howsure.families import Regression
from howsure.imputation import NORMAL, FactorModel, Holes, InputModel, evened
from howsure.prediction import Filled, Source


@dataclass(frozen=True, eq=False)
class LinearPredictor:
    """All arrays end in an axis of draws, and are in the outcome's own units.

    Attributes:
        coef: (locations, 1 + terms, draws), the intercept first.
        shared: (shared outputs, draws).
        effects: (locations, groups, draws), for the groups whose labels are kept.
        group_sd: (draws,), or None without groups.
        ranks: (columns + locations, fills): the fixed chance behind fills and unknown groups.
        drift: (1 + inputs' terms, draws): how far the input model's regressions could be off.
    """

    family: Regression
    inputs: InputModel | FactorModel
    design: Design
    coef: Array
    shared: Array
    effects: Array
    group_sd: Array | None
    ranks: Array
    drift: Array | None

    def source(self, schema: Schema, cells: Cells) -> Source:
        draws, fills = self.coef.shape[-1], self.ranks.shape[1]
        if len(self.coef) == 1 and draws > 1:
            return Quadrature(
                self.family, self.shared, lambda rows: self._locations(schema, cells[rows])
            )
        return Filled(self.family, draws, fills, lambda rows: self._crossed(schema, cells[rows]))

    def fills(self, schema: Schema, values: Array, ranks: Array) -> tuple[Holes, Array]:
        if isinstance(self.inputs, InputModel):
            return self.inputs.fill(schema, values, ranks)[1:]
        return self.inputs.fill_all(schema, values, ranks)

    @cached_property
    def sketch(self) -> "LinearPredictor":
        def mean(draws: Any) -> Any:
            return None if draws is None else draws.mean(axis=-1, keepdims=True)

        parts = {
            name: mean(getattr(self, name)) for name in ("coef", "shared", "effects", "group_sd")
        }
        return replace(self, ranks=evened(self.ranks[:, :32]), **parts)

    def adjusted(self, adjustment: Adjustment) -> "LinearPredictor":
        slope = adjustment.slope[:, 0]
        ends = adjustment(self.family, np.vstack([self.coef[:, 0], self.shared]).T).T
        coef = self.coef * slope
        coef[:, 0], shared = ends[: len(coef)], ends[len(coef) :]
        group_sd = None if self.group_sd is None else self.group_sd * slope
        return replace(
            self, coef=coef, shared=shared, effects=self.effects * slope, group_sd=group_sd
        )

    @cached_property
    def hole_coef(self) -> Array:
        """`coef` without the intercept. A blank group is one more hole for each location."""
        if self.group_sd is None:
            return self.coef[:, 1:]
        spread = np.eye(len(self.coef))[:, :, None] * self.group_sd
        return np.concatenate([self.coef[:, 1:], spread], axis=1)

    @cached_property
    def _straight(self) -> tuple[list[int], Array]:
        """The places in `hole_coef` of all but the curves, and each draw's errors there."""
        coef, end = self.hole_coef[0], self.coef.shape[1] - 1
        start = end - sum(curve.size for curve in self.design.curves)
        places = [*range(start), *range(end, len(coef))]
        return places, coef[places] - coef[places].mean(axis=1, keepdims=True)

    def _filled(self, schema: Schema, cells: Cells) -> tuple[Array, Holes, Array]:
        """The terms under the mean fill; the holes; and each fill's departure from the mean."""
        answers, own, fills = self.inputs.fill(schema, cells.values, self.ranks)
        holes, fills = self.design.holes(own), self.design.fills(answers, own, fills)
        terms, mean = self.design.terms(answers), fills.mean(axis=1)
        terms.put(holes.flat, mean)
        fills -= mean[:, None]
        if self.group_sd is not None and cells.groups is not None:
            blank, chance = np.isnan(cells.groups), NORMAL[self.ranks[-len(self.coef) :]]
            chance = (chance - chance.mean(axis=1)[:, None]) / chance.std(axis=1)[:, None]
            holes = Holes(np.vstack([holes.mask, *[blank] * len(chance)]))
            fills = np.vstack([fills, np.repeat(chance, blank.sum(), axis=0)], dtype=fills.dtype)
        return terms, holes, fills

    def _location(self, terms: Array, groups: Array | None) -> Array:
        """(locations, rows, draws), with no effect for a blank group."""
        location = terms.T @ self.coef[:, 1:]
        location += self.coef[:, :1]
        if self.group_sd is not None and groups is not None:
            known, new = groups >= 0, groups < 0
            location[:, known] += self.effects[:, groups[known].astype(int)]
            # Each new label reads the same deviates from its own starting point.
            turns = -groups[new, None].astype(int) + np.arange(len(self.group_sd))
            location[:, new] += self._deviates[:, turns % len(self.group_sd)] * self.group_sd
        return np.asarray(location)

    @cached_property
    def _deviates(self) -> Array:
        """(locations, draws): normal quantiles in a fixed, shuffled order."""
        draws, rng = self.coef.shape[-1], np.random.RandomState(0)
        quantiles = ndtri((np.arange(draws) + 0.5) / draws)
        return np.array([rng.permutation(quantiles / (quantiles.std() or 1)) for _ in self.coef])

    def _crossed(self, schema: Schema, cells: Cells) -> Callable[[slice], Array]:
        """For `Filled`: every fill under every draw."""
        terms, holes, fills = self._filled(schema, cells)
        centres = self._location(terms, cells.groups)[:, :, None]
        if single := len(holes) and centres.shape[-1] == 1:
            moves = [holes.by_row(coef[holes.term, 0], fills) for coef in self.hole_coef]
            centres = centres + np.array(moves)[..., None]

        def outputs(rows: slice) -> Array:
            location = centres[:, rows]
            if len(holes) and not single:
                own = np.flatnonzero((holes.row >= rows.start) & (holes.row < rows.stop))
                used, places = np.unique(holes.term[own], return_inverse=True)
                dense = np.zeros((location.shape[1], fills.shape[1], len(used)))
                dense[holes.row[own] - rows.start, :, places] = fills[own]
                location = location + dense @ self.hole_coef[:, None, used]
            shape = (len(self.shared), *location.shape[1:])
            shared = np.broadcast_to(self.shared[:, None, None], shape)
            return np.moveaxis(np.concatenate([location, shared]), 0, -1)

        return outputs

    def _locations(self, schema: Schema, cells: Cells) -> Locations:
        """Fills move a draw's location along the mean model's direction, and by a small rest."""
        terms, holes, fills = self._filled(schema, cells)
        coef, count = self.hole_coef[0], fills.shape[1]

        def location(rows: slice) -> Array:
            groups = None if cells.groups is None else cells.groups[rows]
            return np.asarray(self._location(terms[:, rows], groups)[0])

        if not len(holes):
            return Locations(location, location, None)
        shape = holes.by_row(coef.mean(axis=1)[holes.term], fills)
        sd = np.sqrt(np.square(shape, dtype=float).mean(axis=1, keepdims=True)) + 1e-300
        shape = (shape / sd).astype(fills.dtype)
        # How a draw's own straight terms stretch that direction. Its curves count in the rest.
        straight, errors = self._straight
        direction = np.zeros((holes.rows, len(straight)))
        for place, part in enumerate(map(holes.of, straight)):
            if len(rows := holes.row[part]):
                direction[rows, place] = np.vecdot(fills[part], shape[rows]) / count
        for term, first in enumerate(coef[:, :count].astype(fills.dtype)):
            fills[holes.of(term)] *= first
        paired = holes.by_row(np.ones(len(holes)), fills)  # fill d under draw d
        rest = np.square(paired - (sd + direction @ errors[:, :count]) * shape)
        rest = rest.mean(axis=1, keepdims=True).astype(np.float32)

        def centre(rows: slice) -> Array:
            if self.drift is None:
                return location(rows)
            moved = np.hstack([sd[rows], sd[rows] * terms[: len(self.drift) - 1, rows].T])
            return np.asarray(location(rows) + moved @ self.drift)

        def spread(rows: slice) -> Array:
            slope = (sd[rows] + direction[rows] @ errors).astype(np.float32)
            return np.asarray(np.copysign(np.sqrt(slope * slope + rest[rows]), slope))

        return Locations(centre, spread, shape)
