"""Noise whose size depends on the inputs, as in Harvey's (1976) multiplicative model:

log(sigma) = its typical value + limited(slopes . the inputs' terms)
"""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import block_diag

from howsure.arrays import Array
from howsure.bayes.terms import MainEffect, Pool, TermBlock

LIMIT = 2.0
"""However far out a row lies, its noise is within exp(2), or 7 times, of the typical. A few rows
that happen to agree could otherwise draw it to 0, and the sampler after it."""


@dataclass(frozen=True, eq=False)
class SpreadSlopes(TermBlock):
    """One for each term of the main effects. They share a prior scale, which may well be near 0."""

    effects: tuple[MainEffect, ...]

    pool = Pool.SPREAD

    @property
    def size(self) -> int:
        return sum(effect.size for effect in self.effects)

    def penalty(self) -> Array:
        return np.asarray(block_diag(*(effect.penalty() for effect in self.effects)))


def limited(linear: Array) -> Array:
    """x / (1 + (x / LIMIT)**4)**(1 / 4): all but the identity up to half of LIMIT, and never past
    LIMIT."""
    return np.asarray(linear / np.sqrt(np.sqrt(_excess(linear))))


def limited_slope(linear: Array) -> Array:
    excess = _excess(linear)
    return np.asarray(1 / (excess * np.sqrt(np.sqrt(excess))))


def _excess(linear: Array) -> Array:
    return np.asarray(1 + np.square(np.square(linear / LIMIT)))
