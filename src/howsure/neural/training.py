"""Training the members side by side, and stopping them where their pool does best."""

import math
from dataclasses import dataclass
from typing import Any

import jax
import numpy as np

from howsure.arrays import Array, choose, log_sum_exp, side_by_side
from howsure.families import Family
from howsure.neural.architecture import Architecture
from howsure.neural.head import Head
from howsure.neural.holdout import MOST_ROWS
from howsure.neural.judging import HeldOut, Judge
from howsure.neural.loop import Batches, Learner, Members, forward, stacked, train
from howsure.work import each, progress

Arrays = tuple[list[Array], list[Array]]
"""A member's weights and buffers."""

RATE = 7e-3
TRAINING_FILLS, JUDGED_FILLS, JUDGED_MASKS = 4, 8, 8


@dataclass(frozen=True, eq=False)
class Task:
    """`x` is (fills, rows, ...): several completions of the training table, or the one table."""

    architecture: Architecture
    family: Family
    head: Head
    x: Array
    y: Array
    weights: Array
    folds: list[Array]
    steps: int
    batch_size: int
    patient: bool  # whether to take every step, even once the held-out loss has turned


@dataclass(frozen=True, eq=False)
class Checkpoint:
    step: int
    loss: float
    members: list[Arrays]
    judge: Judge


class Member:
    def __init__(self, task: Task, place: int, start: Arrays, rng: np.random.Generator) -> None:
        self.task, self.rng, self.learner = task, rng, Learner.start(*start)
        self.rows = np.flatnonzero(~task.folds[place % len(task.folds)])
        self.queue, self.step = self.rows[:0], 0
        self.fill = rng.integers(len(task.x), size=len(task.y))
        self.keys = random_keys(rng, JUDGED_MASKS if task.architecture.drops else 1)

    def train_until(self, end: int) -> None:
        """A row with blanks is shown with a few fills, and the loss is that of their mixture.

        It keeps one of them for next time, drawn by how well each explains its outcome. So the
        fills follow the outcome as the network understands it, however curved that is.
        """
        task, rng = self.task, self.rng
        fills = min(len(task.x), TRAINING_FILLS)
        at_once = int(np.clip(2**21 // (fills * task.batch_size * task.x[0, 0].size), 1, 50))
        while self.step < end:
            count = min(at_once, end - self.step)
            rows = np.resize(self._next_rows(count * task.batch_size), (at_once, task.batch_size))
            shown = np.zeros((at_once, 1, 1), dtype=int)
            if fills > 1:
                shown = rng.integers(len(task.x), size=(at_once, fills, task.batch_size))
                shown[:, 0] = self.fill[rows]
            x = task.x.reshape(-1, *task.x.shape[2:]).take(shown * len(task.y) + rows[:, None], 0)
            schedule = self._schedule(self.step + np.arange(at_once))
            batches = Batches(
                x, task.y[rows], task.weights[rows], random_keys(rng, at_once), *schedule
            )
            self.learner, losses = train(
                task.architecture, task.family, task.head, self.learner, batches, count
            )
            losses = np.asarray(losses)[:count].swapaxes(1, 2)
            if fills > 1:
                chances = np.exp(-losses - log_sum_exp(-losses)[..., None])
                kept = choose(chances, rng.random(chances.shape[:2]))[:, None]
                self.fill[rows[:count]] = np.take_along_axis(shown[:count], kept, 1)[:, 0]
            self.step += count

    def _next_rows(self, count: int) -> Array:
        if len(self.queue) < count:
            epochs = np.tile(self.rows, (count // len(self.rows) + 1, 1))
            self.queue = np.append(self.queue, self.rng.permuted(epochs, axis=1))
        rows, self.queue = self.queue[:count], self.queue[count:]
        return rows

    def _schedule(self, steps: Array) -> Array:
        """A warm-up and a cosine decay of the rate; and an average over the latest steps."""
        task = self.task
        warm = np.minimum((steps + 1) / (0.03 * task.steps), 1)
        rate = RATE * warm * (1 + np.cos(np.pi * steps / task.steps)) / 2
        averaging = 1 / (1 + 0.1 * steps)
        return np.array([rate, averaging], np.float32)

    def outputs(self, rows: Array) -> Array:
        """(fills * masks, rows, size)."""
        task, x = self.task, self.task.x[:JUDGED_FILLS, rows]
        weights, buffers = (stacked([arrays]) for arrays in self.snapshot())
        alone = Members(weights, buffers, self.keys[None])
        found = forward(
            task.architecture, task.head, jax.device_put(alone), x.reshape(1, -1, *x.shape[2:])
        )
        return found.swapaxes(0, 1).reshape(-1, len(rows), found.shape[-1])

    def snapshot(self) -> tuple[Any, list[Any]]:
        return self.learner.average, self.learner.buffers


def random_keys(rng: np.random.Generator, count: int) -> Array:
    return rng.integers(2**32, size=(count, 2), dtype=np.uint32)


def train_members(task: Task, starts: list[Arrays], rng: np.random.Generator) -> Checkpoint:
    """The members as they were when the pooled held-out loss was least."""
    members = [Member(task, place, start, rng.spawn(1)[0]) for place, start in enumerate(starts)]
    judged = [rng.permutation(np.flatnonzero(fold))[:MOST_ROWS] for fold in task.folds]
    ends = [task.steps]
    while ends[0] > 12:  # noisy data peak early, so early checks lie close together
        ends.insert(0, max(int(ends[0] * 0.7), ends[0] - task.steps // 7 - 1))
    best, rising = None, 0
    with progress("Training", task.steps * len(members)) as advance:

        def run(place: int) -> Array:
            done = members[place].step
            members[place].train_until(end)
            advance(end - done)
            return members[place].outputs(judged[place % len(judged)])

        for end in ends:
            # The first call compiles, and two threads would each do so.
            outputs = list(each(run, range(len(members)), threads=end > ends[0]))
            folds = [
                HeldOut(side_by_side(outputs[f :: len(judged)]), task.y[rows], task.weights[rows])
                for f, rows in enumerate(judged)
            ]
            judge = Judge(task.family, task.head.least, folds)
            loss = judge.loss()
            if best is None or loss < best.loss or math.isnan(best.loss):
                best = Checkpoint(end, loss, [member.snapshot() for member in members], judge)
            rising = rising + 1 if loss > best.loss + 0.02 else 0
            if rising >= 3 and not task.patient:
                break
    assert best is not None
    return best
