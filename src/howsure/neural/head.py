"""From a network's raw outputs to a family's, for an outcome in standard units."""

from dataclasses import dataclass
from typing import Self

import jax
import numpy as np

from howsure.arrays import Array, Tensor, namespace
from howsure.families import Family, Role

LOG_RANGE = 8.0
"""A positive parameter stays within exp(8), about 3,000, of 1."""

UNBOUNDED = np.float32(-1e30)


@jax.tree_util.register_dataclass
@dataclass(frozen=True, eq=False)
class Head:
    """Raw outputs of 0 give roughly the outcome's overall distribution. Each field is (size,).

    Attributes:
        start: added to the raw outputs.
        is_log: which outputs are logs of positive parameters. Such a parameter p is replaced by
            sqrt(p**2 + floor**2), so that it cannot collapse.
    """

    start: Array
    floor: Array
    is_log: Array

    @classmethod
    def learn(cls, family: Family, y: Array, least_sds: Array) -> Self:
        """`y` is in standard units, and `least_sds` has an entry for each target."""
        floor = np.full(family.size, np.exp(-LOG_RANGE), np.float32)
        is_log = np.zeros(family.size, bool)
        for parameter, span in zip(family.parameters, family.spans, strict=True):
            is_log[span] = parameter.role in (Role.SCALE, Role.SHAPE)
            if parameter.role is Role.SCALE:
                floor[span] = np.resize(least_sds, parameter.size)
        return cls(family.start(y).astype(np.float32), floor, is_log)

    @property
    def least(self) -> Array:
        """What no output may fall below, even when it is calibrated."""
        return np.where(self.is_log, np.log(self.floor), UNBOUNDED)

    def __call__(self, raw: Tensor) -> Tensor:
        xp, outputs = namespace(raw), raw + self.start
        # Plain exp and log compile to vector code, and are far quicker than logaddexp.
        squares = xp.exp(2 * xp.clip(outputs, -2 * LOG_RANGE, LOG_RANGE)) + self.floor**2
        return xp.where(self.is_log, 0.5 * xp.log(squares), outputs)
