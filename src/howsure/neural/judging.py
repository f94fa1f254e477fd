"""What held-out rows say of the whole ensemble: how good it is, and how to calibrate it.

No row is held out from all the members, only from a small pool of them. A large pool does better
than a small one, and needs less widening. Both effects go as 1 / n for n members (Lobacheva et al.
2020). So from a result r(1) for single members and r(p) for pools of p, that for all m is

    r(m) = r(p) + (r(p) - r(1)) * (1 / p - 1 / m) / (1 - 1 / p)
"""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize_scalar

from howsure.arrays import Array, log_sum_exp
from howsure.families import Family, Observations, Rescaling
from howsure.model import Rescaler
from howsure.model.rescaler import IMPOSSIBLE_LOSS

MOST_INVERSE_POOL = 0.7
"""Past this mean of 1 / p, most pools are single members, and the step is too long to trust."""

ROUGH_LOG_TEMPERATURES = 0.3, 0.6, 1.0, 1.5
LOG_TEMPERATURE_RANGE, LOG_TEMPERATURE_TOLERANCE = (-2, 3), 0.01
LOG_TEMPERATURE_SD = 0.5
"""A normal prior, for when the held-out rows are few."""

GROSS_MISS = 12
"""In nats over the median loss: about five sds."""


@dataclass(frozen=True, eq=False)
class HeldOut:
    """One fold's rows, and its members' outputs for them: (members, fills * masks, rows, size)."""

    outputs: Array
    observed: Observations
    weights: Array


class BySize(NamedTuple):
    """A result for single members, and for their pools."""

    single: Array
    pooled: Array


class Judge:
    """`least` is as in `Head`, and `members` is the size of the ensemble that will predict."""

    def __init__(self, family: Family, least: Array, folds: list[HeldOut], members: int) -> None:
        self.family = family
        self.least = least
        self.folds = folds
        self.members = members
        self.rescaler = Rescaler.plain(family)
        self.weights = np.concatenate([fold.weights for fold in folds])

    @cached_property
    def row_losses(self) -> Array:
        """After a rough calibration, as overconfidence alone is no reason to stop."""
        best = np.array(self._losses(0.0))
        for log_temperature in ROUGH_LOG_TEMPERATURES:
            losses = np.array(self._losses(log_temperature))
            is_better = losses @ self.weights < best @ self.weights
            if not is_better.any():
                break
            best[is_better] = losses[is_better]
        return self._for_whole_ensemble(BySize(*best))

    def loss(self) -> float:
        return float(np.average(self.row_losses, weights=self.weights))

    @cached_property
    def log_temperature(self) -> float:
        """The log of one factor on the spread of numbers, or of one temperature for classes."""
        best = BySize(*np.array([self._best_log_temperature(size) for size in BySize._fields]))
        # These rows also chose where to stop, which flatters them by about one standard error.
        optimism = 1 / math.sqrt(2 * len(self.weights))
        return float(self._for_whole_ensemble(best) + optimism)

    def samples(self, rescaling: Rescaling, count: int) -> Array:
        """About `count` outcomes in all, (samples, rows, ...). Each call uses the same seed."""
        rng, by_fold = np.random.default_rng(0), []
        for fold in self.folds:
            pairs = fold.outputs.reshape(-1, *fold.outputs.shape[2:])
            chosen = rng.integers(len(pairs), size=max(count // len(self.weights), 2))
            outputs = np.maximum(self.family.rescale(pairs, rescaling), self.least)
            by_fold.append(self.family.sample(outputs[chosen], rng))
        return np.concatenate(by_fold, axis=1)

    def _for_whole_ensemble(self, result: BySize) -> Array:
        inverse_pool = float(np.mean([1 / len(fold.outputs) for fold in self.folds]))
        if inverse_pool >= MOST_INVERSE_POOL:
            return result.pooled
        step = (inverse_pool - 1 / self.members) / (1 - inverse_pool)
        return np.asarray(result.pooled + (result.pooled - result.single) * step)

    def _best_log_temperature(self, size: str) -> float:
        def objective(log_temperature: float) -> float:
            total = getattr(self._losses(log_temperature), size) @ self.weights
            penalty = 0.5 * (log_temperature / LOG_TEMPERATURE_SD) ** 2
            return float(np.nan_to_num(total, nan=IMPOSSIBLE_LOSS) + penalty)

        options = {"xatol": LOG_TEMPERATURE_TOLERANCE}
        return float(minimize_scalar(objective, bounds=LOG_TEMPERATURE_RANGE, options=options).x)

    @np.errstate(all="ignore")
    def _losses(self, log_temperature: float) -> BySize:
        """Each row's negative log-likelihood."""
        widening, singles, pools = self.rescaler.widened(log_temperature), [], []
        for fold in self.folds:
            outputs = np.maximum(self.family.rescale(fold.outputs, widening), self.least)
            logs = self.family.log_likelihood(fold.observed, self.family.split(outputs))
            by_member = _mixed(-logs, axis=1)
            singles.append(_softened(by_member).mean(axis=0))
            pools.append(_softened(_mixed(by_member, axis=0)))
        return BySize(np.concatenate(singles), np.concatenate(pools))


def _mixed(losses: Array, axis: int) -> Array:
    """The loss of an equal mixture, from those of its parts."""
    return np.asarray(math.log(losses.shape[axis]) - log_sum_exp(-losses, axis=axis))


def _softened(losses: Array) -> Array:
    """A small pool's gross miss says little about the whole ensemble, so it counts for less."""
    bar = np.median(losses) + GROSS_MISS
    return np.asarray(np.minimum(losses, bar) + np.log1p(np.maximum(losses - bar, 0)))
