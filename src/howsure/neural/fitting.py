"""From training rows to a calibrated ensemble, by one rule for all data."""

import math
from dataclasses import dataclass, replace

import numpy as np

from howsure.columns import Targets
from howsure.errors import HowsureError
from howsure.families import ClassFamily, Family, Rescaling
from howsure.model import Training, outcome_units
from howsure.neural.ensemble import Ensemble
from howsure.neural.head import Head, rounding_sds
from howsure.neural.holdout import holdouts
from howsure.neural.inputs import NetworkInputs
from howsure.neural.loop import Members, stacked
from howsure.neural.own import NetworkFunction, OwnInputs
from howsure.neural.table_inputs import TableInputs
from howsure.neural.training import Checkpoint, Task, random_keys, train_members

# The recipe was tuned on inner splits of the UCI tables' training rows.
USUAL_LAYERS, WIDE_LAYERS, ROWS_FOR_WIDE_LAYERS = (64, 64, 64), (128, 128, 128), 20_000
SMALL_TABLE_ROWS, SMALL_TABLE_STEPS, SMALL_TABLE_BATCH = 2000, 4000, 64
ROWS_PER_STEP, STEPS_RANGE, BATCH = 4, (2000, 30_000), 128

FREQUENCIES = (0.8, 0.15)
"""Of the waves at the start. Fine ones suit sharp structure, and broad ones smooth structure."""

LEAST_PILOT_ROWS, PILOT_MEMBERS, PILOT_SHARE, MOST_PILOT_STEPS = 4000, 2, 1 / 3, 2000
"""Many rows can choose the frequency from a short pilot run."""

DROPOUT_DRAWS = 64
"""Masks, over all the members."""


@dataclass(frozen=True)
class Settings:
    """Those of `NeuralClassifier` and `NeuralRegressor`, once they are checked. None is "auto"."""

    family: Family
    members: int
    dropout: float
    hidden: tuple[int, ...] | None
    steps: int | None
    batch_size: int | None
    network: NetworkFunction | None


def fit(data: Training, settings: Settings, rng: np.random.Generator) -> Ensemble:
    """A deep ensemble (Lakshminarayanan, Pritzel and Blundell 2017)."""
    family, members = settings.family, settings.members
    if data.groups is not None and len(np.unique(data.groups[data.known])) < 2:
        raise HowsureError("Only one group has rows with an outcome, so none can be held out.")
    inputs, units = _inputs(data, settings, rng), outcome_units(family, data)
    task = _task(data, settings, inputs, units, rng)
    best = _best_run(task, inputs, members, rng)

    masks = math.ceil(DROPOUT_DRAWS / members) if task.architecture.has_dropout else 1
    keys = random_keys(rng, members * masks).reshape(members, masks, 2)
    return Ensemble(
        outcome_family=family,
        inputs=inputs,
        head=task.head,
        members=Members(stacked(best.members), keys),
        rescaling=best.judge.calibration().then(units),
        least=family.rescale(task.head.least.astype(float), units),
        steps=best.step,
    )


def _inputs(data: Training, settings: Settings, rng: np.random.Generator) -> NetworkInputs:
    if settings.network is not None:
        return OwnInputs.learn(settings.network, data, settings.family.size, settings.dropout)
    hidden = settings.hidden
    if hidden is None:
        hidden = USUAL_LAYERS if data.known.sum() < ROWS_FOR_WIDE_LAYERS else WIDE_LAYERS
    return TableInputs.learn(data, hidden, settings.dropout, rng)


def _task(
    data: Training,
    settings: Settings,
    inputs: NetworkInputs,
    units: Rescaling,
    rng: np.random.Generator,
) -> Task:
    family, rows = settings.family, int(data.known.sum())
    observed, weights = data.observed[data.known], data.weights[data.known]
    recording_steps = data.outcome.steps if isinstance(data.outcome, Targets) else ()
    least_sds = rounding_sds(recording_steps, units.slope)
    if family.has_units:
        observed = observed.map(lambda ends: (ends - units.shift) / units.slope)
    groups = None if data.groups is None else data.groups[data.known]
    first = observed.points.reshape(rows, -1)[:, 0]
    folds = holdouts(settings.members, first, isinstance(family, ClassFamily), groups, rng)
    if observed.lower.shape[1:] == (1,):
        observed = observed.map(lambda ends: ends[:, 0])
    observed = observed.map(lambda ends: ends.astype(np.float32))

    steps, batch_size = int(np.clip(rows // ROWS_PER_STEP, *STEPS_RANGE)), BATCH
    if rows < SMALL_TABLE_ROWS:
        steps, batch_size = SMALL_TABLE_STEPS, SMALL_TABLE_BATCH
    return Task(
        architecture=inputs.architecture(family.size),
        family=family,
        head=Head.learn(family, observed.points, least_sds),
        x=inputs.training(data, rng),
        observed=observed,
        weights=(weights / weights.mean()).astype(np.float32),
        folds=folds,
        steps=settings.steps or steps,
        batch_size=settings.batch_size or batch_size,
        takes_every_step=settings.steps is not None,
    )


def _best_run(
    task: Task, inputs: NetworkInputs, members: int, rng: np.random.Generator
) -> Checkpoint:
    """The held-out rows choose the waves' frequency, unless the user has fixed the work."""

    def run(task: Task, frequency: float, members: int) -> Checkpoint:
        networks = [inputs.network(task.family.size, rng, frequency) for _ in range(members)]
        return train_members(task, [network.arrays() for network in networks], rng)

    if not inputs.have_waves or task.takes_every_step:
        return run(task, float(np.mean(FREQUENCIES)), members)
    if task.rows < LEAST_PILOT_ROWS:
        runs = (run(task, frequency, members) for frequency in FREQUENCIES)
        return min(runs, key=lambda checkpoint: checkpoint.loss)
    pilot_steps = min(int(task.steps * PILOT_SHARE), MOST_PILOT_STEPS)
    pilot = replace(task, folds=task.folds[:PILOT_MEMBERS], steps=pilot_steps)
    best = min(FREQUENCIES, key=lambda own: run(pilot, own, min(members, PILOT_MEMBERS)).loss)
    return run(task, best, members)
