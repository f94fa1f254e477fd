"""One Markov chain over the input model, the blank cells, the coefficients and their scales.

A *sweep* draws the input model and some fills from it. Then, once for each fill, a *step*

1. offers each row its fill, and accepts on the likelihood of the row's outcome;
2. moves the coefficients by Hamiltonian Monte Carlo, in whitened variables;
3. draws the prior's scales.
"""

import math
from dataclasses import dataclass, replace

import numpy as np
from scipy.sparse import csc_array

from howsure.arrays import Array
from howsure.bayes.design import Design
from howsure.bayes.likelihood import Curvature, Layout, Likelihood
from howsure.bayes.metric import Metric
from howsure.bayes.prior import GROUPS, INTERCEPT_SD, Prior, Scales
from howsure.families import ClassFamily, Regression
from howsure.imputation import FactorScores, Holes, InputPosterior, Moments

MOST_LEAPS, STRETCHES = 24, 2
NOISE, STRETCH = -1, -2  # beside the prior's kinds of scale
# Past a quarter turn, successive draws fall on opposite sides of the mean. That offsets the drag
# of the fills, which pull each draw toward the last.
TURN = 0.62 * math.pi


@dataclass(frozen=True, eq=False)
class Problem:
    """`weights` is 0 for a row whose outcome is blank. `holes` are those of all the terms."""

    family: Regression
    inputs: InputPosterior | FactorScores
    design: Design
    holes: Holes
    layout: Layout
    prior: Prior
    y: Array
    weights: Array
    groups: Array | None


class Chain:
    def __init__(self, problem: Problem, rng: np.random.Generator) -> None:
        self.problem, self.prior, self.rng = problem, problem.prior, rng
        holes, layout = problem.holes, problem.layout
        terms = problem.design.terms(problem.inputs.start(rng))
        terms = np.ascontiguousarray(np.vstack([np.ones(holes.rows, np.float32), terms]))
        self.likelihood = Likelihood(
            problem.family, layout, terms, problem.y, problem.weights, problem.groups
        )
        self.has_outcome = (problem.weights > 0).astype(np.float32)
        self.cells = terms[1:].take(holes.flat)
        self.changes = csc_array(
            (self.cells.copy(), holes.row.astype(np.int32), np.array(holes.starts, np.int32)),
            (holes.rows, len(holes.per_term)),
        )
        self.moments: Moments | None = None  # the mean over the sweeps so far
        self.sweeps = 0

        start = problem.family.start(problem.y[problem.weights > 0].astype(float))
        position = np.zeros(layout.size)
        position[self.prior.intercepts] = start[: layout.locations]
        position[layout.shared_span] = start[layout.locations :]
        self._go(position, *self._evaluate(position))
        self.scales = self.prior.start(rng)
        # With few rows for each coefficient, the noise's sd is loose, and sets their curvature. It
        # then moves as the scales do, and Hamiltonian moves leave it alone.
        crowded = 4 * layout.size > problem.weights.sum()
        self.noise = layout.shared_span.start if crowded and problem.family.has_units else None
        # In a short, wide table a sweep is dear, and it is the scales that mix slowly.
        self.steps = 25 if 2 * len(problem.inputs.answers) > holes.rows else 10
        self.stretches = (
            crowded and isinstance(problem.family, ClassFamily) and not self.prior.scale
        )
        self.angle, self.strides = 1.0, dict.fromkeys([*self.prior.learned, NOISE, STRETCH], 0.5)
        self.tuning = 0.0  # how fast `angle` and `strides` adapt; 0 after the warm-up

    def climb(self) -> None:
        """Newton's method, to near the mode given the present fills."""
        for _ in range(30):
            self.measure(1.0)
            before = self.prior.energy(self.position, self.strengths)[0]
            move = self._held(self.metric.colour(self.metric.centre()) - self.position)
            gain = 0.0
            for length in 0.5 ** np.arange(12):
                position = self.position + length * move
                location, losses = self._evaluate(position)
                after = self.prior.energy(position, self.strengths)[0]
                if (gain := before - after - self._rise(losses)) > 0:
                    self._go(position, location, losses)
                    break
            if not gain > 1 + self.problem.layout.dense / 10:
                break

    def measure(self, share: float) -> None:
        """Give the curvature here this `share` in the metric."""
        floor = np.zeros(self.problem.layout.dense)
        floor[self.prior.intercepts], floor[self.problem.layout.shared_span] = INTERCEPT_SD**-2, 1
        pull = self.prior.unscaled(self.position)[1]
        apart = self.noise is not None
        here = self.likelihood.curvature(self.location, self.position, pull, floor, apart)
        if apart:  # kept as for an sd of 1
            here = here.sharpened(math.exp(self.position[self.noise]), self.problem.layout)
        self.curvature: Curvature = here if share == 1 else self.curvature.blend(here, share)
        self._use(self.scales)

    def sweep(self, steps: int) -> Array:
        """(steps, size + kinds): the position and the shared scales after each step."""
        problem, draws = self.problem, []
        if len(problem.holes):
            filled = self.likelihood.terms[1 : 1 + len(problem.inputs.answers)]
            model, fills = problem.inputs.propose(filled, steps, self.rng)
            fills = problem.design.fills(problem.inputs.answers, problem.inputs.holes, fills).T
            self.sweeps += 1
            if model:
                self.moments = (self.moments or model).blend(model, 1 / self.sweeps)
        for step in range(steps):
            if len(problem.holes):
                self._refill(fills[step])
            self._leap()
            for _ in range(STRETCHES * self.stretches):
                self._stretch()
            if self.prior.learned or self.prior.horseshoe.any():
                self._use(self.prior.redraw(self.position, self.scales, self.rng))
            if others := [kind for kind in self.prior.learned if kind != GROUPS]:
                self._rescale(others[step % len(others)])
            if GROUPS in self.prior.learned:
                self._rescale(GROUPS)
            if self.noise is not None:
                self._rescale(NOISE)
            draws.append(np.append(self.position, self.scales.shared))
        return np.array(draws)

    def _evaluate(self, position: Array) -> tuple[Array, Array]:
        location = self.likelihood.location(position)
        return location, self.likelihood.losses(location, position)

    def _rise(self, losses: Array) -> float:
        """Row by row, as the difference of two large float32 sums would be lost."""
        return float((losses - self.losses) @ self.problem.weights)

    def _go(self, position: Array, location: Array, losses: Array) -> None:
        self.position, self.location, self.losses = position, location, losses

    def _use(self, scales: Scales) -> None:
        self.scales, self.strengths = scales, self.prior.strengths(scales)
        self.metric = self._metric(self.strengths, self.position)

    def _metric(self, strengths: Array, position: Array) -> Metric:
        curvature = self.curvature
        if self.noise is not None:
            curvature = curvature.sharpened(math.exp(-position[self.noise]), self.problem.layout)
        return Metric(curvature, self.prior.penalty, strengths)

    def _held(self, move: Array) -> Array:
        if self.noise is not None:
            move[self.noise] = 0
        return move

    def _accepts(self, cost: float) -> tuple[bool, float]:
        """The Metropolis decision, and its chance."""
        chance = 0.0 if math.isnan(cost) else math.exp(-max(cost, 0))
        return self.rng.random() < chance, chance

    def _refill(self, cells: Array) -> None:
        holes, change = self.problem.holes, self.changes.data
        np.subtract(cells, self.cells, out=change)
        coef = self.problem.layout.coef(self.position)[:, 1:].astype(np.float32)
        shift = np.array([self.changes @ one for one in coef])
        losses = self.likelihood.losses(self.location + shift, self.position)
        bar = -np.log(self.rng.random(holes.rows, np.float32))
        accept = (losses - self.losses) * self.has_outcome <= bar
        change *= accept.astype(np.float32).take(holes.row)
        self.cells += change
        self.likelihood.terms[1:].reshape(-1)[holes.flat] = self.cells
        self.location = self.location + shift * accept
        self.losses = np.where(accept, losses, self.losses)

    def _leap(self) -> None:
        """Leapfrog, with kicks and drifts sized to be exact for a standard normal."""
        leaps = min(math.ceil(TURN / self.angle), MOST_LEAPS)
        angle = min(TURN / leaps, self.angle) * self.rng.uniform(0.85, 1.1)
        position, location = self.position, self.location
        momentum = self._held(self.rng.standard_normal(len(position)))
        before = 0.5 * momentum @ momentum
        for leap in range(leaps + 1):
            if leap:
                position = position + self.metric.colour(math.sin(angle) * momentum)
                location = self.likelihood.location(position)
            energy, gradient = self.prior.energy(position, self.strengths)
            before += 0 if leap else energy
            gradient += self.likelihood.gradient(location, position)
            kick = math.tan(angle / 2) * (2 if 0 < leap < leaps else 1)
            momentum -= kick * self._held(self.metric.force(gradient))
        losses = self.likelihood.losses(location, position)
        accepted, chance = self._accepts(
            self._rise(losses) + energy + float(0.5 * momentum @ momentum - before)
        )
        if accepted:
            self._go(position, location, losses)
        self.angle = min(self.angle * math.exp(self.tuning * (chance - 0.85)), 1.2 * TURN)

    def _rescale(self, kind: int) -> None:
        """Change a shared scale, and carry the coefficients along in whitened variables.

        Where the data say little, scale and coefficients pin each other, and only this moves them.
        """
        shared, moved = self.scales.shared.copy(), self.position.copy()
        stride, cost = self.strides[kind] * self.rng.standard_normal(), 0.0
        if kind == NOISE:
            moved[self.noise] += stride
        else:
            old = shared[kind]
            # Groups may hardly differ, and a walk in logs would get lost among tiny values.
            new = max(abs(old + stride) if kind == GROUPS else old * math.exp(stride), 1e-12)
            cost = self.prior.scale_energy(kind, new) - self.prior.scale_energy(kind, old)
            shared[kind], cost = new, cost + (kind == GROUPS) * math.log(new / old)
        scales = replace(self.scales, shared=shared)
        strengths = self.prior.strengths(scales)
        metric = self._metric(strengths, moved)
        white = self.metric.whiten(moved) - self.metric.centre()
        position = metric.colour(white + metric.centre())
        location, losses = self._evaluate(position)
        accepted, chance = self._accepts(
            self._rise(losses)
            + (self.prior.energy(position, strengths)[0] + metric.log_volume())
            - (self.prior.energy(self.position, self.strengths)[0] + self.metric.log_volume())
            + cost
        )
        if accepted:
            self._go(position, location, losses)
            self.scales, self.strengths, self.metric = scales, strengths, metric
        self._tune(kind, chance)

    def _stretch(self) -> None:
        """Multiply the log odds and their scales alike. The metric is left for the next step.

        Where the inputs can separate the classes, the posterior is a long ridge in this direction.
        """
        prior, stride = self.prior, self.strides[STRETCH] * self.rng.standard_normal()
        factor, logs = math.exp(stride), self.problem.layout.shared_span
        position, shared = self.position * factor, self.scales.shared.copy()
        position[logs] = self.position[logs] + stride
        shared[prior.learned] *= factor
        scales, location = replace(self.scales, shared=shared), self.location * factor
        losses = self.likelihood.losses(location, position)

        def energy(position: Array, scales: Scales) -> float:
            own = sum(prior.scale_energy(kind, scales.shared[kind]) for kind in prior.learned)
            return prior.energy(position, prior.strengths(scales))[0] + own

        accepted, chance = self._accepts(
            self._rise(losses)
            + (energy(position, scales) - energy(self.position, self.scales))
            - stride * (len(position) - self.problem.layout.shared)
        )
        if accepted:
            self._go(position, location, losses)
            self.scales = scales
        self._tune(STRETCH, chance)

    def _tune(self, move: int, chance: float) -> None:
        self.strides[move] = min(self.strides[move] * math.exp(self.tuning * (chance - 0.45)), 3)
