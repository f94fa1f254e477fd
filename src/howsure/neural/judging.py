"""What held-out rows say of the whole ensemble: how good it is, and how to calibrate it.

No row is held out from all the members, only from a small pool of them. A large pool does better
than a small one, and needs less widening. Both effects go as one over the pool's size, so results
for single members and for the small pools are extrapolated to the ensemble.
"""

import math
from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize_scalar

from howsure.arrays import Array, log_sum_exp
from howsure.estimator import Adjuster, Adjustment
from howsure.families import Family


@dataclass(frozen=True, eq=False)
class HeldOut:
    """One fold's rows, and its members' outputs for them: (members, fills * masks, rows, size)."""

    outputs: Array
    y: Array
    weights: Array


class Judge:
    def __init__(self, family: Family, least: Array, folds: list[HeldOut]) -> None:
        self.least = least
        self.family, self.folds, self.adjuster = family, folds, Adjuster.plain(family)
        self.weights = np.concatenate([fold.weights for fold in folds])
        members = sum(len(fold.outputs) for fold in folds)
        pool = np.mean([1 / len(fold.outputs) for fold in folds])
        # From pools that are mostly single members, the step would be too long to trust.
        self.reach = float((pool - 1 / members) / (1 - pool)) if pool < 0.7 else 0.0

    def loss(self) -> float:
        """After a rough calibration, as overconfidence alone is no reason to stop."""
        best = self._losses(0.0)
        for widening in (0.3, 0.6, 1.0, 1.5):
            losses = self._losses(widening)
            if not (losses < best).any():
                break
            best = np.minimum(best, losses)
        return float(best[1] + self.reach * (best[1] - best[0]))

    def calibration(self) -> Adjustment:
        """One factor on the spread of numbers, or one temperature for classes."""

        def best(pooled: int) -> float:
            def energy(widening: float) -> float:
                losses = self._losses(widening)[pooled] * self.weights.sum()
                return float(np.nan_to_num(losses, nan=1e30) + 0.5 * (widening / 0.5) ** 2)

            return float(minimize_scalar(energy, bounds=(-2, 3), options={"xatol": 0.01}).x)

        single, pooled = best(0), best(1)
        # These rows also chose where to stop, which flatters them by about one standard error.
        optimism = 1 / math.sqrt(2 * len(self.weights))
        return self.adjuster.widened(pooled + self.reach * (pooled - single) + optimism)

    @np.errstate(all="ignore")
    def _losses(self, widening: float) -> Array:
        """The mean loss of single members, and of their pools."""
        adjustment, singles, pools = self.adjuster.widened(widening), [], []
        for fold in self.folds:
            outputs = np.maximum(adjustment(self.family, fold.outputs), self.least)
            each = self.family.nll(outputs, fold.y)
            each = math.log(each.shape[1]) - log_sum_exp(-each, axis=1)
            singles.append(_tempered(each).mean(axis=0))
            pools.append(_tempered(math.log(len(each)) - log_sum_exp(-each, axis=0)))
        both = [np.concatenate(singles), np.concatenate(pools)]
        return np.asarray(np.average(both, axis=1, weights=self.weights))


def _tempered(losses: Array) -> Array:
    """A small pool's gross miss says little about the whole ensemble, so it counts for less."""
    bar = np.median(losses) + 12
    return np.asarray(np.minimum(losses, bar) + np.log1p(np.maximum(losses - bar, 0)))
