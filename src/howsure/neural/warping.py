"""Learning a skewed outcome on a log-like scale: which scale, and whether it is the better one."""

import math
from dataclasses import replace
from typing import cast

import numpy as np
from scipy.optimize import minimize_scalar

from howsure.arrays import Array
from howsure.columns import Targets
from howsure.families import Rescaling
from howsure.model import Training
from howsure.neural.training import Checkpoint
from howsure.scales import Compression, Scale

LEAST_GAIN = 0.1
"""In nats for each row, as for a lognormal with a log sd of 0.4. On real tables that were less
skewed, a warp did the networks no good."""

CHANCE_GAP = 1.0
"""Over the root of the held-out rows, it is about two standard errors of a difference in loss."""

SAMPLES = 100_000
"""Over all the held-out rows. They give a mean or a CRPS to about 1%."""

SHIFT_RANGE = -1, 1
"""In sds of the warped outcome."""


def compressed(data: Training) -> Training | None:
    """With a log-like warp for each skewed target; or None, if there is no such target."""
    if not isinstance(data.outcome, Targets):
        return None
    by_target = zip(data.outcome.scales, data.y.T, strict=True)
    scales = tuple(_compressed(scale, y[~np.isnan(y)]) for scale, y in by_target)
    if all(scale.warp is None for scale in scales):
        return None
    return replace(data, outcome=replace(data.outcome, scales=scales))


def _compressed(scale: Scale, y: Array) -> Scale:
    """It is logarithmic from the floor up, or from the least outcome if there is no floor."""
    inside = y[y > scale.bounds.low]
    if len(np.unique(inside)) <= 2:  # a warp could not change their shape
        return scale
    start = scale.bounds.low if np.isfinite(scale.bounds.low) else float(y.min())
    warp = Compression.learn(y, scale.bounds, centres=[start]).as_warp(start, y.max())
    warp = warp.standardised(warp(y).mean(), warp(y).std())
    # How much likelier the outcomes are as normal once warped, than as normal (Box and Cox 1964).
    gain = np.log(inside.std() / warp(inside).std()) + np.log(warp.slope(inside)).mean()
    return replace(scale, warp=warp) if gain > LEAST_GAIN else scale


def plain_is_better(plain: Checkpoint, warped: Checkpoint) -> bool:
    """By the held-out loss, where that is clear.

    Otherwise by the CRPS, which cares more for the large outcomes. A time to an event has none.
    """
    gap = warped.loss - plain.loss
    if abs(gap) > CHANCE_GAP / math.sqrt(len(plain.judge.weights)):
        return gap > 0
    if cast(Targets, plain.task.latent.outcome).is_time:
        return False
    return bool(np.prod(_crps(plain) / _crps(warped)) < 1)


def keeping_means(run: Checkpoint, widening: Rescaling) -> Rescaling:
    """`widening`, with the shift of each warped target that leaves its average mean as it was.

    On a log-like scale, a wider spread alone would raise every mean.
    """
    scales = run.task.latent.outcome.scales
    if all(scale.warp is None for scale in scales):
        return widening
    unchanged = run.judge.rescaler.widened(0)
    before, after = (run.judge.samples(own, SAMPLES) for own in (unchanged, widening))
    shifts = np.zeros(len(scales))
    for t, scale in enumerate(scales):
        if scale.warp is not None:  # then standard units are the latent scale
            shifts[t] = _shift_to_mean(scale, after[..., t], _amounts(scale, before[..., t]).mean())
    return replace(widening, shift=widening.shift + shifts)


def _shift_to_mean(scale: Scale, latent: Array, mean: float) -> float:
    def error(shift: float) -> float:
        return float(np.square(_amounts(scale, latent + shift).mean() - mean))

    return float(minimize_scalar(error, bounds=SHIFT_RANGE, options={"xatol": 1e-3}).x)


def _crps(run: Checkpoint) -> Array:
    """(targets,): E|X - y| - E|X - X'| / 2, over the held-out rows and in the user's units."""
    judge, latent = run.judge, run.task.latent
    samples = judge.samples(judge.rescaler.widened(0), SAMPLES)
    truth = np.concatenate([fold.observed.points for fold in judge.folds]).reshape(
        samples.shape[1:]
    )
    samples, truth = (latent.units.shift + latent.units.slope * own for own in (samples, truth))
    scores = []
    for t, scale in enumerate(latent.outcome.scales):
        x, y = _amounts(scale, samples[..., t]), _amounts(scale, truth[:, t])
        by_row = np.mean(np.abs(x - y) - np.abs(x - np.roll(x, 1, axis=0)) / 2, axis=0)
        scores.append(np.nansum(by_row * judge.weights))  # a blank target adds nothing
    return np.array(scores)


def _amounts(scale: Scale, latent: Array) -> Array:
    """The outcomes, with "not by then" as the end of follow-up."""
    return np.asarray(np.minimum(scale.outcome(latent), scale.bounds.high))
