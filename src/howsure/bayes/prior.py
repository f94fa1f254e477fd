"""The prior on the coefficients, and the scales that it learns."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.linalg import block_diag

from howsure.arrays import Array
from howsure.bayes.design import Design
from howsure.bayes.likelihood import Layout
from howsure.columns import Column, Number, Schema
from howsure.families import Regression

INTERCEPT_SD = 5.0
SLAB_SD = 2.5
CURVE_SCALE = 0.1
EXPECTED_STRONG_INPUTS = 5

LINEAR, CURVES, GROUPS, UNSCALED = range(4)


@dataclass(frozen=True, eq=False)
class Scales:
    shared: Array  # one for each kind of block
    own: Array  # one for each block; 1 unless its kind has a horseshoe


class Prior:
    """Coefficients come in *blocks*: a column's terms, an interaction, a curve, the groups.

    A block is normal, with precision `penalty` / (its kind's scale * its own scale)**2.
    Inputs and groups have a half-normal(0, 1) scale. Curves, and inputs under the sparse prior,
    have a horseshoe: half-Cauchy shared and own scales, times a wide normal slab.
    """

    def __init__(
        self,
        schema: Schema,
        design: Design,
        layout: Layout,
        family: Regression,
        rows: float,
        scale: float | None,
        sparse: bool,
    ) -> None:
        """A `scale` fixes that of the inputs, and puts the plain identity penalty on them."""
        columns = [_penalty(c) if scale is None else np.eye(len(c.centre)) for c in schema.columns]
        inputs = columns + [np.kron(columns[a], columns[b]) for a, b in design.interactions]
        blocks = [np.zeros((1, 1)), *inputs, *(np.eye(curve.size) for curve in design.curves)]
        self.kind = np.array(
            [UNSCALED, *[LINEAR] * len(inputs), *[CURVES] * len(design.curves), GROUPS]
        )
        by_term = np.repeat(np.arange(len(blocks)), [len(block) for block in blocks])
        rest = np.repeat([0, len(blocks)], [layout.shared, layout.size - layout.dense])
        self.block = np.concatenate([np.tile(by_term, layout.locations), rest])
        self.sizes = np.bincount(self.block, minlength=len(self.kind))
        self.penalty = block_diag(*blocks * layout.locations, np.zeros((layout.shared,) * 2))
        self.layout, self.family = layout, family

        self.cauchy = {CURVES: CURVE_SCALE}
        if sparse:  # Piironen and Vehtari's guess at the shared scale
            self.cauchy[LINEAR] = 2 * EXPECTED_STRONG_INPUTS / len(inputs) / math.sqrt(rows)
        self.horseshoe = np.isin(self.kind, list(self.cauchy))
        self.slab = self.horseshoe / SLAB_SD**2
        self.counts = np.bincount(self.kind, self.sizes, 4)
        self.scale = scale
        self.learned = [k for k in (LINEAR, CURVES, GROUPS) if self.counts[k] and (k or not scale)]
        self.intercepts = np.arange(layout.locations) * layout.terms

    def start(self, rng: np.random.Generator) -> Scales:
        shared = np.exp(rng.uniform(-1.5, -0.5, 4)) * [1, 0.2, 1, 1]
        shared[LINEAR], shared[UNSCALED] = self.scale or shared[LINEAR], 1
        return Scales(shared, np.ones(len(self.kind)))

    def strengths(self, scales: Scales) -> Array:
        """The multiple of `penalty` that is each coefficient's precision."""
        return np.asarray(((scales.shared[self.kind] * scales.own) ** -2 + self.slab)[self.block])

    def penalised(self, position: Array) -> Array:
        dense = self.layout.dense
        return np.concatenate([self.penalty @ position[:dense], position[dense:]])

    def unscaled(self, position: Array) -> tuple[float, Array]:
        """The energy of the intercepts and the family's shared outputs, and its gradient."""
        gradient, intercepts = np.zeros(len(position)), position[self.intercepts]
        energy, gradient[self.layout.shared_span] = self.family.prior(
            position[self.layout.shared_span]
        )
        gradient[self.intercepts] = intercepts / INTERCEPT_SD**2
        return energy + 0.5 * float(intercepts @ intercepts) / INTERCEPT_SD**2, gradient

    def energy(self, position: Array, strengths: Array) -> tuple[float, Array]:
        """The negative log density, less the terms in the scales alone; and its gradient."""
        energy, gradient = self.unscaled(position)
        pull = strengths * self.penalised(position)
        return energy + 0.5 * pull @ position, gradient + pull

    def scale_energy(self, kind: int, scale: float) -> float:
        """The terms in one shared scale alone, for a density over its log."""
        return float(self._hyper(kind, scale) + self.counts[kind] * math.log(scale))

    def _hyper(self, kind: int, scale: float) -> float:
        width = self.cauchy.get(kind)
        return (math.log1p((scale / width) ** 2) if width else scale**2 / 2) - math.log(scale)

    def redraw(self, position: Array, scales: Scales, rng: np.random.Generator) -> Scales:
        """New scales, given the coefficients."""
        squares = np.bincount(self.block, position * self.penalised(position), len(self.kind))
        shared, own = scales.shared.copy(), scales.own
        if self.horseshoe.any():  # a half-Cauchy is an inverse gamma mixed over another
            rate = rng.standard_exponential(len(own)) / (1 + own**-2)
            rate += squares / (2 * shared[self.kind] ** 2)
            drawn = np.sqrt(rate / rng.standard_gamma((self.sizes + 1) / 2))
            own = np.where(self.horseshoe, np.clip(drawn, 1e-6, 1e6), 1)
        totals = np.bincount(self.kind, squares / own**2, 4)
        for kind in self.learned:
            scale = math.sqrt(totals[kind] / rng.chisquare(self.counts[kind])) + 1e-12
            if self._hyper(kind, scale) - self._hyper(kind, shared[kind]) < rng.exponential():
                shared[kind] = scale
        return Scales(shared, own)


def _penalty(column: Column) -> Array:
    """Any two levels differ a priori as much as two numbers that lie 2 sd apart.

    Standardised indicators would let a level seen in three rows have an enormous effect, and would
    make the prior depend on which level is the reference.
    """
    if isinstance(column, Number):
        two_values = len(column.values) == 2
        return np.array([[(2 * column.sd / (column.high - column.low)) ** -2 if two_values else 1]])
    count = len(column.centre)
    if column.ordered:  # a random walk, whose two ends differ by that much
        steps = np.eye(count) - np.eye(count, k=-1)
        precision = steps.T @ steps * count / 4
    else:
        precision = (np.eye(count) - 1 / (count + 1)) / 2
    return np.asarray(precision / np.outer(column.scale, column.scale))
