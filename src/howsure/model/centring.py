"""Centring an error on the location, so that it widens a range and leaves the estimate.

Through a curved link, an error with a mean of 0 moves the outcome's mean: a count's rises, and a
risk goes toward a half. So each row's errors get the offset that keeps its mean where it was. The
offset is at most their sd, so that a 90% range still holds the location itself.
"""

from collections.abc import Callable

import numpy as np
from scipy.special import logit

from howsure.arrays import Array
from howsure.families import ClassFamily, Family, Rescaling
from howsure.prediction import RowBlock
from howsure.prediction.distribution import Distribution
from howsure.scales import Scale

STEPS = 12
LEAST_CHANCE = 1e-12

type MeansAt = Callable[[Array], Array]


def centred(family: Family, scales: tuple[Scale, ...], outputs: Array, errors: Array) -> Array:
    """`errors` (rows, draws, locations), with their offsets. `outputs` is (rows, draws, size)."""
    if family.has_units and not any(scales):  # the mean is the location
        return errors

    def means_at(shifts: Array) -> Array:
        shifted = family.rescale(outputs.astype(float), Rescaling.by_shift(shifts))
        distribution = Distribution(RowBlock.crossed(family, shifted[:, None]), scales)
        return distribution.means_by_draw().mean(axis=1, keepdims=True)

    solve = _for_classes if isinstance(family, ClassFamily) else _for_numbers
    with np.errstate(all="ignore"):
        return np.asarray(errors + solve(means_at, errors, errors.std(axis=1, keepdims=True)))


def _for_numbers(means_at: MeansAt, errors: Array, limits: Array) -> Array:
    """By bisection, as each target's mean rises with its own location."""
    wanted, offsets = means_at(np.zeros_like(errors)), np.zeros_like(limits)
    for step in range(1, STEPS + 1):
        offsets += np.nan_to_num(np.sign(wanted - means_at(errors + offsets))) * limits / 2**step
    return offsets


def _for_classes(means_at: MeansAt, errors: Array, limits: Array) -> Array:
    """By iterative proportional fitting (Deming and Stephan 1940)."""

    def log_odds(shifts: Array) -> Array:
        chances = means_at(shifts).clip(LEAST_CHANCE, 1 - LEAST_CHANCE)
        return np.asarray(logit(chances) if chances.shape[-1] == 1 else np.log(chances))

    wanted, offsets = log_odds(np.zeros_like(errors)), np.zeros_like(limits)
    if wanted.shape != offsets.shape:  # one location cannot keep the chances of ordered classes
        return offsets
    for _ in range(STEPS):
        offsets = (offsets + wanted - log_odds(errors + offsets)).clip(-limits, limits)
    return offsets
