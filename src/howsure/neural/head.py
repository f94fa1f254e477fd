"""From a network's raw outputs to a family's, for an outcome in standard units."""

from dataclasses import dataclass
from typing import Self

import jax
import numpy as np

from howsure.arrays import Array, Tensor, namespace
from howsure.columns.number import recording_step
from howsure.families import Family, GaussianMixture, Regression

LEAST_SD = 1e-3
LOG_RANGE = 8.0


@jax.tree_util.register_dataclass
@dataclass(frozen=True, eq=False)
class Head:
    """Raw outputs of 0 give roughly the outcome's overall distribution.

    Attributes:
        start: added to the raw outputs.
        floor: (size,), the smooth floor under the exponential of each bounded output.
        bounded: (size,), which outputs are logs that must not overflow.
    """

    start: Array
    floor: Array
    bounded: Array

    @classmethod
    def learn(cls, family: Family, y: Array, floors: Array) -> Self:
        """`y` is in standard units. No sd may be finer than the outcome's rounding error."""
        floor, bounded = np.full(family.size, np.exp(-LOG_RANGE)), np.zeros(family.size, dtype=bool)
        if isinstance(family, GaussianMixture):
            count = family.components
            means = np.quantile(y, (np.arange(count) + 0.5) / count, axis=0).reshape(count, -1)
            start = family.pack(means, np.full(means.shape, -0.3), np.zeros(count))
            sds = slice(means.size, 2 * means.size)
            bounded[sds], floor[sds] = True, np.tile(floors, count)
        else:
            assert isinstance(family, Regression)
            start, bounded[family.locations :] = family.start(y), True
            if family.has_units:
                floor[1] = floors[0]
        return cls(start.astype(np.float32), floor.astype(np.float32), bounded)

    @property
    def least(self) -> Array:
        """(size,): what no output may fall below, even when it is calibrated."""
        return np.where(self.bounded, np.log(self.floor), np.float32(-1e30))

    def __call__(self, raw: Tensor) -> Tensor:
        xp, outputs = namespace(raw), raw + self.start
        # Plain exp and log compile to vector code, and are far quicker than logaddexp.
        squares = xp.exp(2 * xp.clip(outputs, -2 * LOG_RANGE, LOG_RANGE)) + self.floor**2
        return xp.where(self.bounded, 0.5 * xp.log(squares), outputs)


def sd_floors(y: Array, sd: Array) -> Array:
    """For each target: the rounding error, a step / sqrt(12), in standard units."""
    steps = np.array([recording_step(np.unique(values)) for values in y.T])
    return np.asarray(np.maximum(steps / np.sqrt(12) / sd, LEAST_SD))
