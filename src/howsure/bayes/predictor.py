"""A fitted regression: some draws of its coefficients, and what the blanks could be."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy.special import ndtr, ndtri

from howsure.arrays import Array, summed_up
from howsure.bayes.design import Design
from howsure.columns import Cells, Schema
from howsure.estimator import Adjustment
from howsure.families import NumberFamily, Regression
from howsure.imputation import NORMAL, FactorModel, Holes, InputModel
from howsure.prediction import Block, Filled, Source

NODE_EDGES = ndtr(np.array([-2.5, -1.85, -1.25, -0.7, -0.22, 0.22, 0.7, 1.25, 1.85, 2.5]))
COMPONENTS = 128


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
        if draws == fills:
            return Quadrature(self, schema, cells)
        return Filled(self.family, draws, fills, lambda rows: self._crossed(schema, cells[rows]))

    def fills(self, schema: Schema, values: Array, ranks: Array) -> tuple[Holes, Array]:
        if isinstance(self.inputs, InputModel):
            return self.inputs.fill(schema, values, ranks)[1:]
        return self.inputs.fill_all(schema, values, ranks)

    def sketch(self) -> "LinearPredictor":
        def mean(draws: Any) -> Any:
            return None if draws is None else draws.mean(axis=-1, keepdims=True)

        parts = {
            name: mean(getattr(self, name)) for name in ("coef", "shared", "effects", "group_sd")
        }
        return replace(self, ranks=self.ranks[:, :32], **parts)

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

    def spread(self, schema: Schema, cells: Cells) -> tuple[Array, Array, Holes, Array]:
        """Under the mean fill, the location (locations, rows, draws) and the inputs' terms;
        then the holes, and each fill's departure from the mean."""
        answers, own, fills = self.inputs.fill(schema, cells.values, self.ranks)
        holes, fills = self.design.holes(own), self.design.fills(answers, own, fills)
        terms, mean = self.design.terms(answers), fills.mean(axis=1)
        terms.put(holes.flat, mean)
        fills -= mean[:, None]
        location = terms.T @ self.coef[:, 1:] + self.coef[:, :1]
        if self.group_sd is not None and cells.groups is not None:
            known, new, blank = cells.groups >= 0, cells.groups < 0, np.isnan(cells.groups)
            location[:, known] += self.effects[:, cells.groups[known].astype(int)]
            chance = NORMAL[self.ranks[-len(location) :]].astype(float)
            chance = (chance - chance.mean(axis=1, keepdims=True)) / chance.std(
                axis=1, keepdims=True
            )
            # Each new label reads the same deviates from its own starting point.
            turns = -cells.groups[new, None].astype(int) + np.arange(len(self.group_sd))
            location[:, new] += self._deviates[:, turns % len(self.group_sd)] * self.group_sd
            holes = Holes(np.vstack([holes.mask, *[blank] * len(location)]))
            fills = np.vstack([fills, np.repeat(chance, blank.sum(), axis=0)])
        return location, terms[: len(answers)], holes, fills

    @cached_property
    def _deviates(self) -> Array:
        """(locations, draws): normal quantiles in a fixed, shuffled order."""
        draws, rng = self.coef.shape[-1], np.random.RandomState(0)
        quantiles = ndtri((np.arange(draws) + 0.5) / draws)
        return np.array([rng.permutation(quantiles / (quantiles.std() or 1)) for _ in self.coef])

    def _crossed(self, schema: Schema, cells: Cells) -> Array:
        """(rows, fills, draws, locations): every fill under every draw."""
        location, _, holes, fills = self.spread(schema, cells)
        location = location[:, :, None]
        if len(holes) and location.shape[-1] == 1:
            location = location + [
                holes.by_row(coef[holes.term, 0], fills)[..., None] for coef in self.hole_coef
            ]
        elif len(holes):
            dense = np.zeros((holes.rows, fills.shape[1], len(holes.mask)))
            dense[holes.row, :, holes.term] = fills
            location = location + dense @ self.hole_coef[:, None]
        shared = np.broadcast_to(
            self.shared[:, None, None], (len(self.shared), *location.shape[1:])
        )
        return np.moveaxis(np.concatenate([location, shared]), 0, -1)


@dataclass(frozen=True, eq=False)
class Quadrature:
    """The source for a family with one location.

    Fills matter only through that location. So hundreds of them are drawn, and then summed up in
    a few nodes that keep their mean, variance and shape. One blank yes/no gives two values.
    """

    model: LinearPredictor
    schema: Schema
    cells: Cells

    @property
    def family(self) -> Regression:
        return self.model.family

    @property
    def draws(self) -> int:
        return int(self.model.coef.shape[-1])

    def rows_at_once(self, blanks: bool) -> int:
        return 64 if blanks else 256

    def block(self, rows: Array) -> Block:
        model = self.model
        (location,), terms, holes, fills = model.spread(self.schema, self.cells[rows])
        if not len(holes):
            return self._block(location[:, None], np.ones(1), location)
        coef = model.hole_coef[0]

        # Along the direction in which fills move the mean model, and what is left over.
        main = holes.by_row(coef.mean(axis=1)[holes.term], fills)
        sd = np.sqrt(np.mean(main * main, axis=1, keepdims=True)) + 1e-300
        main /= sd
        direction = np.zeros((len(rows), len(coef)))
        for term in np.flatnonzero(holes.per_term):
            part = holes.of(term)
            direction[holes.row[part], term] = np.vecdot(fills[part], main[holes.row[part]])
            fills[part] *= coef[term]
        slope = direction @ coef / self.draws
        paired = holes.by_row(np.ones(len(holes)), fills)  # fill d under draw d
        rest = np.mean(np.square(paired - slope * main), axis=1, keepdims=True)
        if model.drift is not None:
            location += sd * (terms.T @ model.drift[1:] + model.drift[0])

        nodes, weights = summed_up(main, NODE_EDGES)
        grid = nodes[:, :, None] * np.sqrt(slope * slope + rest)[:, None]
        grid += location[:, None]
        return self._block(grid, weights, location + paired)

    def _outputs(self, location: Array) -> Array:
        """(..., draws, size), with each output's values side by side in memory."""
        shared = self.model.shared
        if not len(shared):
            return location[..., None]
        return np.moveaxis(np.array(np.broadcast_arrays(location, *shared)), 0, -1)

    def _block(self, grid: Array, weights: Array, paired: Array) -> Block:
        family, joint = self.model.family, self._outputs(paired)
        mixture = self._mixture(grid, weights, joint) if isinstance(family, NumberFamily) else joint
        return Block(family, self._outputs(grid), weights, joint=joint, mixture=mixture)

    def _mixture(self, grid: Array, weights: Array, joint: Array) -> Array:
        """Evenly spaced outputs, moved to have exactly the grid's mean and variance."""
        family, every = self.model.family, self.draws // COMPONENTS
        chosen = np.argsort(joint[..., 0], axis=1)[:, every // 2 :: every]
        outputs = np.take_along_axis(joint, chosen[..., None], axis=1)
        mean = (weights @ grid).mean(axis=1, keepdims=True)
        variance = (weights @ np.square(grid - mean[..., None])).mean(axis=1, keepdims=True)
        if family.has_units:
            # Noise that is small beside the blanks' spread would make each component a peak.
            noise = family.moments(joint[:1])[1].mean()
            moved = np.maximum(variance / 16 - noise, 0) * (len(weights) > 1)
            outputs[..., 1] += 0.5 * np.log(
                (noise + moved) / family.moments(outputs)[1].mean(axis=1)
            )
            variance = variance - moved
        spread = outputs[..., 0] - outputs[..., 0].mean(axis=1, keepdims=True)
        outputs[..., 0] = mean + spread * np.sqrt(
            variance / (spread.var(axis=1, keepdims=True) + 1e-300)
        )
        return outputs
