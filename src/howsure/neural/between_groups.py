"""Parting the effect of a well or a site from the noise, by the groups that members held out.

A network learns the outcome's distribution over all groups, with their effects counted as noise. So
its distribution is narrowed, and a normal effect with an sd is added to its location:

    p(y, y' of one group) = mean over effects e of p(y | narrowed + e) * p(y' | narrowed + e)

The narrowing and the sd maximise the product of this over random pairs of rows. That is a pairwise
likelihood (Varin, Reid and Firth 2011), and it suits any family and groups of any size.
"""

from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize

from howsure.arrays import Array, last_axis_slowest, log_sum_exp
from howsure.families import Family, Observations, Rescaling
from howsure.neural.judging import LOG_TEMPERATURE_SD, Judge
from howsure.prediction.block import normal_deviates

PAIRS, LEAST_PAIRS = 1500, 10
EFFECTS, MOST_FILLS = 32, 4
"""For each pair. The effects resolve a noise that is a tenth of their own sd."""

START, LIMITS = (-0.3, -0.3, 0.4), ((-3, 3), (-3, 0), (1e-3, 4))
"""Of the log temperature, the log contraction and the sd, in standard units or log odds."""

LEAST_FREEDOM = 4


class Parted(NamedTuple):
    """
    Attributes:
        contraction: see `contracted`.
        rescaling: comes after that, in the place of the judge's calibration.
        sd: of a new group's effect, for each target; or one for all classes.
    """

    contraction: Array
    rescaling: Rescaling
    sd: Array


def contracted(family: Family, outputs: Array, factor: Array) -> Array:
    """A mixture's components, drawn in toward its mean. They may have stood for the groups."""
    if (factor == 1).all() or not family.has_units:
        return outputs
    shift = (1 - factor) * family.moments(outputs)[0]
    return family.rescale(outputs, Rescaling(shift, factor, np.zeros(1)))


def part_groups(judge: Judge, groups: Array, rng: np.random.Generator) -> Parted | None:
    """`groups` are those of the judge's rows. None if too few of these share one."""
    pairs = _pairs(groups, rng)
    if pairs.shape[1] < LEAST_PAIRS:
        return None
    outputs, observed = _held_out(judge, pairs.ravel())
    weights, targets = judge.weights[pairs].mean(axis=0), observed.lower[0].size
    found = [_fitted(judge, outputs, _only(observed, own), weights) for own in range(targets)]
    log_temperatures, log_contractions, sds = np.transpose(found)
    # An sd from few groups is in doubt itself. This is the variance of Student's t.
    freedom = max(len(np.unique(groups[pairs])), LEAST_FREEDOM)
    rescaling = judge.rescaler(np.append(np.zeros(judge.family.locations), log_temperatures))
    return Parted(np.exp(log_contractions), rescaling, sds * np.sqrt(freedom / (freedom - 2)))


def _only(observed: Observations, target: int) -> Observations:
    """With the other targets blank."""
    if observed.lower.ndim == 1:
        return observed
    is_it = np.arange(observed.lower.shape[1]) == target
    return Observations.between(
        *(np.where(is_it, own, np.nan) for own in (observed.lower, observed.upper))
    )


def _fitted(judge: Judge, outputs: Array, observed: Observations, weights: Array) -> Array:
    """The log temperature, the log contraction and the sd."""
    family = judge.family
    deviates = normal_deviates(family.locations, EFFECTS).T[:, None, None]

    @np.errstate(all="ignore")
    def loss(settings: Array) -> float:
        log_temperature, log_contraction, sd = settings
        own = contracted(family, outputs, np.exp([log_contraction]))
        own = np.maximum(family.rescale(own, judge.rescaler.widened(log_temperature)), judge.least)
        own = family.rescale(own, Rescaling.by_shift(sd * deviates))
        by_fill = family.log_likelihood(observed, family.split(last_axis_slowest(own)))
        by_pair = log_sum_exp(by_fill, axis=1).reshape(EFFECTS, 2, -1).sum(axis=1)
        total = -weights @ np.nan_to_num(log_sum_exp(by_pair, axis=0), nan=-1e6, neginf=-1e6)
        return float(total + 0.5 * np.square(settings[:2] / LOG_TEMPERATURE_SD).sum())

    found = minimize(loss, START, bounds=LIMITS, options={"eps": 1e-3, "ftol": 1e-5})
    return np.asarray(found.x)


def _pairs(groups: Array, rng: np.random.Generator) -> Array:
    """(2, pairs): rows in a random order within their groups, each with the next."""
    order = np.lexsort((rng.random(len(groups)), groups))
    pairs = np.array([order[:-1], order[1:]])[:, np.diff(groups[order]) == 0]
    return np.asarray(rng.permutation(pairs, axis=1)[:, :PAIRS])


def _held_out(judge: Judge, rows: Array) -> tuple[Array, Observations]:
    """The outputs (fills, rows, size) of each fold's first member, and the outcomes."""
    outputs = np.concatenate([fold.outputs[0, :MOST_FILLS] for fold in judge.folds], axis=1)
    observed = Observations.between(
        np.concatenate([fold.observed.lower for fold in judge.folds]),
        np.concatenate([fold.observed.upper for fold in judge.folds]),
    )
    return last_axis_slowest(outputs[:, rows].astype(float)), observed[rows]
