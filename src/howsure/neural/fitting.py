"""From training rows to a calibrated ensemble, by one rule for all data."""

import math
from dataclasses import dataclass, replace
from typing import cast

import numpy as np

from howsure.arrays import Array
from howsure.columns import Classes, Targets
from howsure.errors import HowsureError
from howsure.families import ClassFamily, Family
from howsure.model import GroupEffects, Training
from howsure.neural.architecture import Arrays
from howsure.neural.between_groups import part_groups
from howsure.neural.ensemble import Ensemble
from howsure.neural.holdout import cross_folds, holdouts
from howsure.neural.inputs import NetworkInputs
from howsure.neural.latent import Latent
from howsure.neural.loop import Members, stacked
from howsure.neural.own import NetworkFunction, OwnInputs
from howsure.neural.recipes import BETWEEN, Recipe, recipes_for
from howsure.neural.runtime import on_jax
from howsure.neural.steadying import bagged
from howsure.neural.table_inputs import TableInputs
from howsure.neural.training import (
    BLANK,
    Checkpoint,
    Task,
    best_of,
    random_keys,
    train_members,
    train_on_all,
)
from howsure.neural.warping import compressed, keeping_means, plain_is_better
from howsure.prediction.block import enough_draws

USUAL_LAYERS, WIDE_LAYERS = (64, 64, 64), (128, 128, 128)
ROWS_FOR_WIDE_LAYERS, LEAST_WIDE_GAIN = 20_000, 0.003
"""Wide layers take three times the work. With so many rows they are tried, and kept if they gain
this many nats in a pilot run."""

SMALL_TABLE_ROWS, SMALL_TABLE_STEPS, SMALL_TABLE_BATCH = 2000, 4000, 64
CROSS_VALIDATED_CLASS_ROWS = 8000
"""A class says less than a number does, so a table of classes counts as small for longer."""

ROWS_PER_STEP, STEPS_RANGE, BATCH = 4, (2000, 30_000), 128

LEAST_PILOT_ROWS, PILOT_MEMBERS, PILOT_SHARE, MOST_PILOT_STEPS = 4000, 2, 1 / 3, 2000
"""Many rows can choose the recipe from a short pilot run."""

USUAL_MEMBERS, MOST_MEMBERS = 8, 32
"""The luck of the starting weights shows most on a small table. Training often stops early there,
and the steps that are saved then go to more members."""

POOL_MEMBERS = 2
"""For each fold of a cross-validation. Two show what pooling gains; see `judging`."""

UNSEEN_ROWS = 0.25
"""No table rules a class out. Its least chance is that of so many rows, as in the rule of
succession."""

DROPOUT_DRAWS = 64
"""Masks, over all the members."""


@dataclass(frozen=True)
class Settings:
    """Those of `NeuralClassifier` and `NeuralRegressor`, once they are checked. None is "auto"."""

    family: Family
    members: int | None
    dropout: float
    hidden: tuple[int, ...] | None
    steps: int | None
    batch_size: int | None
    network: NetworkFunction | None
    may_warp: bool  # whether a skewed outcome may be learned on a log-like scale


@on_jax()
def fit(
    data: Training, settings: Settings, rng: np.random.Generator
) -> tuple[Ensemble, Classes | Targets]:
    """A deep ensemble (Lakshminarayanan, Pritzel and Blundell 2017); and the outcome, with the
    scale on which it was learned."""
    family = settings.family
    if data.groups is not None and len(np.unique(data.groups[data.known])) < 2:
        raise HowsureError("Only one group has rows with an outcome, so none can be held out.")
    inputs = _inputs(data, settings, rng)
    task = _task(data, settings, inputs, rng)
    is_ours = settings.hidden is None and isinstance(inputs, TableInputs)
    if is_ours and task.rows >= ROWS_FOR_WIDE_LAYERS:
        inputs, task = _wider_if_better(cast(TableInputs, inputs), task, rng)
    plain = None
    if settings.may_warp and (warped := compressed(data)):
        task, plain = replace(task, latent=Latent.of(warped, family, rng)), task
    checkpoints = _best_runs(task, plain, inputs, rng)
    best = best_of(checkpoints)
    task, arrays, chosen = best.task, best.members, [best]
    if task.is_cross_validated:
        chosen = bagged(checkpoints, settings.members or _affordable_members(best), rng)
        starts = [_start(own.task, inputs, rng) for own in chosen]
        arrays = train_on_all(chosen, starts, rng)
    log_temperature = float(np.mean([own.judge.log_temperature for own in chosen]))

    members = len(arrays)
    masks = math.ceil(DROPOUT_DRAWS / members) if task.architecture.has_dropout else 1
    keys = random_keys(rng, members * masks).reshape(members, masks, 2)
    units = task.latent.units
    ensemble = Ensemble(
        outcome_family=family,
        inputs=inputs,
        head=task.head,
        members=Members(stacked(arrays), keys),
        rescaling=keeping_means(best, best.judge.rescaler.widened(log_temperature)).then(units),
        least=family.rescale(task.head.least.astype(float), units),
        steps=round(np.mean([own.step for own in chosen])),
        least_chance=UNSEEN_ROWS / len(task.weights) if inputs.input_model else 0.0,
    )
    if data.groups is not None:
        ensemble = _with_groups(ensemble, best, data.groups[data.known], rng)
    return ensemble, task.latent.outcome


def _affordable_members(best: Checkpoint) -> int:
    """A multiple of the usual number, so that models share compiled code."""
    return min(USUAL_MEMBERS * (best.task.steps // best.step), MOST_MEMBERS)


def _with_groups(
    ensemble: Ensemble, run: Checkpoint, groups: Array, rng: np.random.Generator
) -> Ensemble:
    """`groups` are those of the rows with an outcome."""
    if not (parted := part_groups(run.judge, groups[run.judged], rng)):
        return ensemble
    units, shape = run.task.latent.units, (ensemble.family.locations, enough_draws(ensemble.draws))
    return replace(
        ensemble,
        rescaling=parted.rescaling.then(units),
        groups=GroupEffects.of_new_groups(np.full(shape, parted.sd[:, None])).times(units.slope),
        contraction=parted.contraction,
    )


def _inputs(data: Training, settings: Settings, rng: np.random.Generator) -> NetworkInputs:
    if settings.network is not None:
        return OwnInputs.learn(settings.network, data, settings.family, settings.dropout)
    hidden = USUAL_LAYERS if settings.hidden is None else settings.hidden
    return TableInputs.learn(data, hidden, settings.dropout, rng)


def _task(
    data: Training,
    settings: Settings,
    inputs: NetworkInputs,
    rng: np.random.Generator,
) -> Task:
    family, weights = settings.family, data.weights[data.known]
    members = settings.members or USUAL_MEMBERS
    places = np.where(data.known, np.cumsum(data.known) - 1, BLANK)
    places = places.reshape(-1, inputs.output_layout.count)
    places = places[(places != BLANK).any(axis=1)]
    rows = len(places)
    if rows < 2:
        raise HowsureError("Only one row has an outcome, so none can be held out.")
    # Folds are balanced on the first target, or on its mean over a dense row.
    first = data.y[data.known].reshape(len(weights), -1)[:, 0]
    by_row = first[places].mean(axis=1, where=places != BLANK)
    are_classes = isinstance(family, ClassFamily) and places.shape[1] == 1
    clusters = None if data.clusters is None else data.clusters[data.known]
    # A few dozen held-out rows cannot tell where to stop, so on a small table they all take a turn.
    is_ours = settings.network is None and settings.steps is None
    most_rows = CROSS_VALIDATED_CLASS_ROWS if are_classes else SMALL_TABLE_ROWS
    is_cross_validated = is_ours and rows < most_rows and clusters is None
    if is_cross_validated:
        folds = cross_folds(by_row, are_classes)
    else:
        folds = holdouts(members, by_row, are_classes, clusters, rng)

    steps, batch_size = int(np.clip(rows // ROWS_PER_STEP, *STEPS_RANGE)), BATCH
    if rows < SMALL_TABLE_ROWS:
        steps, batch_size = SMALL_TABLE_STEPS, SMALL_TABLE_BATCH
    return Task(
        architecture=inputs.architecture(family.size),
        family=family,
        x=inputs.training(data, rng),
        places=places,
        latent=Latent.of(data, family, rng),
        weights=(weights / weights.mean()).astype(np.float32),
        folds=folds,
        steps=settings.steps or steps,
        batch_size=settings.batch_size or batch_size,
        takes_every_step=settings.steps is not None,
        members=members,
        is_cross_validated=is_cross_validated,
        paces=inputs.paces(family.size, BETWEEN, rows),
        recipe=BETWEEN,
    )


def _wider_if_better(
    inputs: TableInputs, task: Task, rng: np.random.Generator
) -> tuple[TableInputs, Task]:
    """A loss that stops falling early in a pilot run is held up by noise, and not by the width. If
    the user has fixed the work, there is no pilot."""
    wide = replace(inputs, hidden=WIDE_LAYERS)
    wide_task = replace(task, architecture=wide.architecture(task.family.size))
    if task.takes_every_step:
        return wide, wide_task
    seed = rng.integers(2**63)  # so that both are judged on the same rows
    usual = best_of(_pilot(task, inputs, np.random.default_rng(seed)))
    if 2 * usual.step < usual.task.steps:
        return inputs, task
    gain = usual.loss - best_of(_pilot(wide_task, wide, np.random.default_rng(seed))).loss
    return (wide, wide_task) if gain > LEAST_WIDE_GAIN else (inputs, task)


def _run(
    task: Task, members: int, inputs: NetworkInputs, rng: np.random.Generator
) -> list[Checkpoint]:
    return train_members(task, [_start(task, inputs, rng) for _ in range(members)], rng)


def _pilot(task: Task, inputs: NetworkInputs, rng: np.random.Generator) -> list[Checkpoint]:
    steps = min(int(task.steps * PILOT_SHARE), MOST_PILOT_STEPS)
    count = min(task.members, PILOT_MEMBERS)
    return _run(
        replace(task, folds=task.folds[:count], steps=steps, members=count), count, inputs, rng
    )


def _best_runs(
    preferred: Task, plain: Task | None, inputs: NetworkInputs, rng: np.random.Generator
) -> list[Checkpoint]:
    """The held-out rows choose the recipe, and then the outcome's scale. Gives the
    checkpoints on that scale.

    If `preferred` has a warp, `plain` is the same task without. If the user has fixed the work,
    nothing is chosen.
    """
    members = preferred.members
    if preferred.is_cross_validated:
        members = len(preferred.folds) * min(members, POOL_MEMBERS)

    if preferred.takes_every_step or not (inputs.have_waves or plain):
        return _run(preferred, members, inputs, rng)
    has_pilot = preferred.rows >= LEAST_PILOT_ROWS and not preferred.is_cross_validated

    def trial(task: Task) -> list[Checkpoint]:
        return _pilot(task, inputs, rng) if has_pilot else _run(task, members, inputs, rng)

    def following(task: Task, recipe: Recipe) -> Task:
        return replace(task, recipe=recipe, paces=inputs.paces(task.family.size, recipe, task.rows))

    recipes = recipes_for(preferred.family) if inputs.have_waves else (preferred.recipe,)
    trials = [own for each in recipes for own in trial(following(preferred, each))]
    chosen, best = preferred, best_of(trials)
    recipe = best.task.recipe
    if plain:
        rivals = trial(following(plain, recipe))
        if plain_is_better(best_of(rivals), best):
            chosen, trials = plain, rivals
    return _run(following(chosen, recipe), members, inputs, rng) if has_pilot else trials


def _start(task: Task, inputs: NetworkInputs, rng: np.random.Generator) -> Arrays:
    return inputs.network(task.family.size, rng, task.recipe).arrays()
