"""Training the members side by side, and stopping them where their pool does best."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import jax
import numpy as np

from howsure.arrays import Array, choose, last_axis_slowest, log_softmax
from howsure.families import Family, Observations
from howsure.neural.architecture import Architecture, Arrays
from howsure.neural.head import Head
from howsure.neural.holdout import MOST_FOLD_ROWS
from howsure.neural.judging import HeldOut, Judge
from howsure.neural.latent import Latent
from howsure.neural.loop import Batches, Learner, Members, forward, stacked, train
from howsure.neural.optimiser import Pace
from howsure.neural.recipes import Recipe
from howsure.neural.runtime import on_jax
from howsure.work import each, progress

SHOWN_FILLS, JUDGED_FILLS, JUDGED_MASKS = 4, 8, 8

MOST_RUN_ELEMENTS, LEAST_JUDGED_ROWS, MOST_JUDGED_ELEMENTS = 2**17, 4, 2**13
"""Of a fold's dense rows, a few are run, and a random part of their elements is scored."""

BLANK = -1

MOST_NUMBERS_AT_ONCE, MOST_STEPS_AT_ONCE = 2**21, 50
"""Of the batches for one call of the compiled loop: 8 MB, or enough to hide its overhead."""

FIRST_CHECK, CHECK_RATIO, LEAST_CHECKS = 12, 0.7, 7
"""Noisy data peak early, so early checks lie close together. Later ones are evenly spaced."""

CLEARLY_WORSE, PATIENCE = 0.02, 3
"""Training stops once so many checks in a row have been this many nats worse than the best."""

STALE_RATIO, LEAST_STALE_STEPS, LEAST_GAIN = 3, 500, 0.0005
"""It also stops once it has run so many times as long as at its last gain, of this many nats. But a
network may take some hundreds of steps to find any structure at all."""


class Judged(NamedTuple):
    """Held-out rows; which of all their elements are scored; and these ones' places in `latent`."""

    rows: Array
    elements: Array
    places: Array


@dataclass(frozen=True, eq=False)
class Task:
    """
    Attributes:
        x: (fills, rows, ...), several completions of the training table, or the one table.
        places: (rows, elements), where each element's outcome is in `latent` and its weight in
            `weights`; or BLANK. A row that is not dense is one element.
        members: of the ensemble that will predict.
        is_cross_validated: whether the folds only judge. The members then learn from all the rows.
        paces: by the `recipe`.
    """

    architecture: Architecture
    family: Family
    x: Array
    places: Array
    latent: Latent
    weights: Array
    folds: list[Array]  # see `holdouts`
    steps: int
    batch_size: int
    takes_every_step: bool  # even once the held-out loss has turned
    members: int
    is_cross_validated: bool
    paces: list[Pace]
    recipe: Recipe

    @property
    def rows(self) -> int:
        return len(self.places)

    def outcomes(self, rows: Array) -> tuple[Observations, Array]:
        """From (steps, rows) to the outcomes and weights (steps, elements). A blank has another's
        outcome, and no weight."""
        places = self.places[rows].reshape(len(rows), -1)
        return self.latent.observed[places], self.weights[places] * (places != BLANK)

    def judged(self, fold: Array, rng: np.random.Generator) -> Judged:
        most = np.clip(MOST_RUN_ELEMENTS // self.places.shape[1], LEAST_JUDGED_ROWS, MOST_FOLD_ROWS)
        rows = rng.permutation(fold)[:most]
        places = self.places[rows].ravel()
        elements = np.flatnonzero(places != BLANK)
        if len(elements) > MOST_JUDGED_ELEMENTS:
            elements = rng.choice(elements, MOST_JUDGED_ELEMENTS, replace=False)
        return Judged(rows, elements, places[elements])

    @cached_property
    def paces_on_device(self) -> list[Pace]:
        on_device: list[Pace] = jax.device_put(jax.tree.map(np.float32, self.paces))
        return on_device

    @cached_property
    def head(self) -> Head:
        return Head.learn(self.family, self.latent.observed.points, self.latent.least_sds)


@dataclass(frozen=True, eq=False)
class Checkpoint:
    """`loss` is in the user's units, so that runs on different scales can be compared."""

    task: Task
    step: int
    loss: float
    members: list[Arrays]
    judge: Judge
    judged: Array  # the judge's places in the task's `latent`


class Member:
    """One network in training.

    A row with blanks is shown with a few fills, and the loss is that of their mixture. It keeps one
    of them for next time, drawn by how well each explains its outcome. That is iterated importance
    resampling (Andrieu, Doucet and Holenstein 2010), so the fills follow the outcome as the network
    understands it, however curved that is.
    """

    def __init__(
        self, task: Task, held_out: Array, start: Arrays, rng: np.random.Generator
    ) -> None:
        self.task = task
        self.rng = rng
        self.learner = Learner.start(start)
        self.step = 0
        self.rows = np.delete(np.arange(task.rows), held_out)
        self.queue = self.rows[:0]  # of the rows that are next to be shown
        self.kept_fill = rng.integers(len(task.x), size=task.rows)
        self.keys = random_keys(rng, JUDGED_MASKS if task.architecture.has_dropout else 1)

    @on_jax()
    def train_until(self, last_step: int) -> None:
        task, fills = self.task, min(len(self.task.x), SHOWN_FILLS)
        numbers_per_step = fills * task.batch_size * max(task.x[0, 0].size, task.places.shape[1])
        capacity = int(np.clip(MOST_NUMBERS_AT_ONCE // numbers_per_step, 1, MOST_STEPS_AT_ONCE))
        paces = task.paces_on_device
        while self.step < last_step:
            steps = min(capacity, last_step - self.step)
            # The compiled loop takes one shape, so spare batches are padding.
            rows = np.resize(self._next_rows(steps * task.batch_size), (capacity, task.batch_size))
            shown = self._fills_to_show(rows, fills)
            x = task.x.reshape(-1, *task.x.shape[2:]).take(shown * task.rows + rows[:, None], 0)
            batches = Batches(x, *task.outcomes(rows), random_keys(self.rng, capacity))
            self.learner, losses = train(
                task.architecture,
                task.family,
                task.head,
                paces,
                self.learner,
                batches,
                steps,
                task.steps,
            )
            losses_here = np.asarray(losses)  # waits, so that batches do not pile up in memory
            if fills > 1:
                self._keep_one_fill(rows[:steps], shown[:steps], losses_here[:steps])
            self.step += steps

    def _next_rows(self, count: int) -> Array:
        if len(self.queue) < count:
            epochs = np.tile(self.rows, (count // len(self.rows) + 1, 1))
            self.queue = np.append(self.queue, self.rng.permuted(epochs, axis=1))
        rows, self.queue = self.queue[:count], self.queue[count:]
        return rows

    def _fills_to_show(self, rows: Array, fills: int) -> Array:
        """(steps, fills, rows): each row's kept fill, and then some at random."""
        steps, batch_size = rows.shape
        if fills == 1:
            return np.zeros((steps, 1, 1), dtype=int)
        shown = self.rng.integers(len(self.task.x), size=(steps, fills, batch_size))
        shown[:, 0] = self.kept_fill[rows]
        return shown

    def _keep_one_fill(self, rows: Array, shown: Array, losses: Array) -> None:
        probabilities = np.exp(log_softmax(-losses.swapaxes(1, 2)))
        chosen = choose(probabilities, self.rng.random(rows.shape))
        self.kept_fill[rows] = np.take_along_axis(shown, chosen[:, None], axis=1)[:, 0]

    def arrays(self) -> Arrays:
        """Those that predict."""
        return Arrays(self.learner.average, self.learner.arrays.buffers)

    @on_jax()
    def outputs(self, judged: Judged) -> Array:
        """(fills * masks, elements, size)."""
        task, x = self.task, self.task.x[:JUDGED_FILLS, judged.rows]
        alone = jax.device_put(Members(stacked([self.arrays()]), self.keys[None]))
        outputs = forward(task.architecture, task.head, alone, x.reshape(1, -1, *x.shape[2:]))
        by_pair = outputs.swapaxes(0, 1).reshape(-1, len(outputs) // len(x), outputs.shape[-1])
        return by_pair[:, judged.elements]


def random_keys(rng: np.random.Generator, count: int) -> Array:
    return rng.integers(2**32, size=(count, 2), dtype=np.uint32)


def train_members(task: Task, starts: list[Arrays], rng: np.random.Generator) -> list[Checkpoint]:
    """The members as they were when the pooled held-out loss was least; or, if the task is
    cross-validated, at every check."""
    folds = len(task.folds)
    members = [
        Member(task, task.folds[place % folds], start, stream)
        for place, (start, stream) in enumerate(zip(starts, rng.spawn(len(starts)), strict=True))
    ]
    judged = [task.judged(fold, rng) for fold in task.folds]
    every = np.concatenate([own.places for own in judged])
    log_slope = float(np.average(task.latent.log_slopes[every], weights=task.weights[every]))
    checkpoints: list[Checkpoint] = []
    best, worse_checks, last_gain = None, 0, 0
    with progress("Training", task.steps * len(members)) as advance:

        def run(place: int) -> Array:
            member, steps = members[place], step - members[place].step
            member.train_until(step)
            advance(steps)
            return member.outputs(judged[place % folds])

        for step in _check_steps(task.steps):
            # The first call compiles, and two threads would each do so.
            outputs = list(each(run, range(len(members)), threads=best is not None))
            held_out = [
                HeldOut(
                    last_axis_slowest(np.array(outputs[fold::folds])),
                    task.latent.observed[own.places],
                    task.weights[own.places],
                )
                for fold, own in enumerate(judged)
            ]
            judge = Judge(task.family, task.head.least, held_out, task.members)
            loss = judge.loss() - log_slope
            latest = Checkpoint(task, step, loss, [own.arrays() for own in members], judge, every)
            if best is None or loss < best.loss - LEAST_GAIN:
                last_gain = step
            best = best_of([best, latest]) if best else latest
            checkpoints = [*checkpoints, latest] if task.is_cross_validated else [best]
            worse_checks = worse_checks + 1 if loss > best.loss + CLEARLY_WORSE else 0
            is_stale = step >= max(STALE_RATIO * last_gain, LEAST_STALE_STEPS)
            if (worse_checks >= PATIENCE or is_stale) and not task.takes_every_step:
                break
    return checkpoints


def best_of(checkpoints: list[Checkpoint]) -> Checkpoint:
    return min(checkpoints, key=lambda own: math.inf if math.isnan(own.loss) else own.loss)


def train_on_all(
    chosen: list[Checkpoint], starts: list[Arrays], rng: np.random.Generator
) -> list[Arrays]:
    """Members that hold out no row. Each is trained as one of the checkpoints was."""
    streams, no_rows = rng.spawn(len(starts)), np.zeros(0, int)
    with progress("Training on all rows", len(starts)) as advance:

        def run(place: int) -> Arrays:
            member = Member(chosen[place].task, no_rows, starts[place], streams[place])
            member.train_until(chosen[place].step)
            advance(1)
            return member.arrays()

        return list(each(run, range(len(starts))))


def _check_steps(last_step: int) -> list[int]:
    """After which the held-out rows are scored, in order."""
    steps, widest_gap = [last_step], last_step // LEAST_CHECKS + 1
    while steps[-1] > FIRST_CHECK:
        steps.append(max(int(steps[-1] * CHECK_RATIO), steps[-1] - widest_gap))
    return steps[::-1]
