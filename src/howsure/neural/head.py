"""From a network's raw outputs to a family's, for an outcome in standard units."""

from dataclasses import dataclass
from typing import Self

import jax
import numpy as np

from howsure.arrays import Array, Tensor, namespace
from howsure.columns.number import recording_step
from howsure.families import Family, GaussianMixture, Regression
from howsure.families.mixture import floored

LEAST_SD = 1e-3
LOG_RANGE = 8.0


@jax.tree_util.register_dataclass
@dataclass(frozen=True, eq=False)
class Head:
    """Raw outputs of 0 give roughly the outcome's overall distribution.

    Attributes:
        start: added to the raw outputs.
        log_floor: (size,), the smooth floor under each output that is a log sd; else far below.
        bounded: (size,), which outputs are logs that must not overflow.
    """

    start: Array
    log_floor: Array
    bounded: Array

    @classmethod
    def learn(cls, family: Family, y: Array, unit: Array) -> Self:
        """`y` is in standard units. No sd may be finer than the outcome's rounding error."""
        log_floor, bounded = np.full(family.size, -1e30), np.zeros(family.size, dtype=bool)
        if isinstance(family, GaussianMixture):
            count = family.components
            means = np.quantile(y, (np.arange(count) + 0.5) / count, axis=0).reshape(count, -1)
            start = family.pack(means, np.full(means.shape, -0.3), np.zeros(count))
            sds = slice(means.size, 2 * means.size)
            bounded[sds], log_floor[sds] = True, np.tile(unit, count)
        else:
            assert isinstance(family, Regression)
            start, bounded[family.locations :] = family.start(y), True
            if family.has_units:
                log_floor[1] = unit[0]
        return cls(start.astype(np.float32), log_floor.astype(np.float32), bounded)

    def __call__(self, raw: Tensor) -> Tensor:
        xp, outputs = namespace(raw), raw + self.start
        capped = LOG_RANGE - xp.logaddexp(LOG_RANGE - outputs, 0.0)
        return xp.where(
            self.bounded, floored(capped, xp.maximum(self.log_floor, -LOG_RANGE)), outputs
        )


def log_floors(y: Array, sd: Array) -> Array:
    """For each target: the rounding error, a step / sqrt(12), in standard units."""
    steps = np.array([recording_step(np.unique(values)) for values in y.T])
    return np.asarray(np.log(np.maximum(steps / np.sqrt(12) / sd, LEAST_SD)))
