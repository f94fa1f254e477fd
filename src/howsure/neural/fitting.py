"""From training rows to a calibrated ensemble, by one rule for all data."""

from dataclasses import replace

import numpy as np

from howsure.estimator import Adjuster, Adjustment, Training
from howsure.families import Family, GaussianMixture
from howsure.neural.architecture import parts
from howsure.neural.ensemble import Ensemble
from howsure.neural.head import Head, sd_floors
from howsure.neural.holdout import holdouts
from howsure.neural.inputs import TableInputs
from howsure.neural.loop import stacked
from howsure.neural.own import OwnInputs
from howsure.neural.training import Checkpoint, Task, random_keys, train_members

DROPOUT_DRAWS = 64
PILOT_ROWS = 4000


DETAILS = (0.8, 0.15)
"""Fine waves suit sharp structure, and broad ones smooth structure."""


def fit(
    data: Training,
    family: Family,
    inputs: TableInputs | OwnInputs,
    members: int,
    steps: int | None,
    batch_size: int | None,
    rng: np.random.Generator,
) -> Ensemble:
    y, weights = data.y[data.known], data.weights[data.known]
    units, floors = Adjuster.plain(family).widened(0), np.zeros(1)
    if isinstance(family, GaussianMixture) or getattr(family, "has_units", False):
        mean, sd = y.mean(axis=0), y.std(axis=0)
        units, floors, y = Adjustment(mean, sd, np.log(sd)), sd_floors(y, sd), (y - mean) / sd
    y = (y[:, 0] if y.shape[1:] == (1,) else y).astype(np.float32)
    groups = None if data.groups is None else data.groups[data.known]
    small = len(y) < 2000
    task = Task(
        inputs.architecture(family.size),
        family,
        Head.learn(family, y, floors),
        inputs.training(data, rng),
        y,
        (weights / weights.mean()).astype(np.float32),
        holdouts(members, y.reshape(len(y), -1)[:, 0], groups, rng),
        steps or (4000 if small else int(np.clip(len(y) // 4, 2000, 30_000))),
        batch_size or (64 if small else 128),
        patient=steps is not None,
    )
    best = _best_run(task, inputs, members, rng)
    masks = -(-DROPOUT_DRAWS // members) if task.architecture.drops else 1
    return Ensemble(
        family,
        inputs,
        task.head,
        stacked([weights for weights, _ in best.members]),
        stacked([buffers for _, buffers in best.members]),
        random_keys(rng, members * masks).reshape(members, masks, 2),
        best.judge.calibration().then(units),
        units(family, task.head.least.astype(float)),
        best.step,
    )


def _best_run(
    task: Task, inputs: TableInputs | OwnInputs, members: int, rng: np.random.Generator
) -> Checkpoint:
    """Held-out rows choose the detail. Many rows can do so from a short pilot."""

    def run(task: Task, detail: float, members: int) -> Checkpoint:
        starts = [parts(*inputs.network(task.family.size, rng, detail)) for _ in range(members)]
        return train_members(task, starts, rng)

    if isinstance(inputs, OwnInputs) or not inputs.features.numbers or task.patient:
        return run(task, float(np.mean(DETAILS)), members)
    if len(task.y) < PILOT_ROWS:
        return min((run(task, detail, members) for detail in DETAILS), key=lambda best: best.loss)
    pilot = replace(task, folds=task.folds[:2], steps=min(task.steps // 3, 2000))
    detail = min(DETAILS, key=lambda detail: run(pilot, detail, min(members, 2)).loss)
    return run(task, detail, members)
