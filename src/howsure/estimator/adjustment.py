"""A change to a fitted model's location and spread: its calibration, and its recalibration."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.optimize import approx_fprime, minimize

from howsure.arrays import Array
from howsure.families import ClassFamily, Family, NumberFamily, Regression

SHIFT_SD, SLOPE_SD, SPREAD_SD = 3.0, 0.3, 1.0


@dataclass(frozen=True, eq=False)
class Adjustment:
    """See `Family.adjust`. Each field may have a leading axis, with an entry for each draw."""

    shift: Array
    slope: Array
    log_spread: Array

    def __call__(self, family: Family, outputs: Array) -> Array:
        return np.asarray(family.adjust(outputs, self.shift, self.slope, self.log_spread))

    def then(self, other: "Adjustment") -> "Adjustment":
        shift = other.shift + other.slope * self.shift
        return Adjustment(shift, other.slope * self.slope, self.log_spread + other.log_spread)


@dataclass(frozen=True, eq=False)
class Adjuster:
    """The adjustments that a family allows, as vectors for which zero means no change.

    A vector holds the shifts, in multiples of `unit`. Then, for classes, the log of the slope
    about `pivot`; and for numbers, the log of each target's spread.
    """

    family: Family
    unit: Array
    pivot: Array

    @classmethod
    def plain(cls, family: Family) -> Self:
        count = (
            family.locations if isinstance(family, Regression) else getattr(family, "targets", 1)
        )
        return cls(family, np.ones(count, np.float32), np.zeros(count, np.float32))

    @property
    def size(self) -> int:
        return len(self.unit) + (
            self.family.targets if isinstance(self.family, NumberFamily) else 1
        )

    def __call__(self, vector: Array) -> Adjustment:
        shift, rest = vector[..., : len(self.unit)] * self.unit, vector[..., len(self.unit) :]
        if not isinstance(self.family, ClassFamily):
            return Adjustment(shift, np.ones_like(rest), rest)
        slope = np.exp(rest)
        return Adjustment(shift + (1 - slope) * self.pivot, slope, rest)

    def widened(self, amount: float) -> Adjustment:
        """Spreads times exp(amount), or logits divided by it."""
        vector = np.zeros(self.size, np.float32)
        vector[len(self.unit) :] = -amount if isinstance(self.family, ClassFamily) else amount
        return self(vector)

    def draws(
        self, loss: Callable[[Adjustment], float], count: int, rng: np.random.Generator
    ) -> tuple[Array, Array]:
        """The posterior mode, and `count` vectors from a normal approximation around it."""
        last = SLOPE_SD if isinstance(self.family, ClassFamily) else SPREAD_SD
        sds = np.where(np.arange(self.size) < len(self.unit), SHIFT_SD, last)

        @np.errstate(all="ignore")
        def energy(vector: Array) -> float:
            return float(
                np.nan_to_num(loss(self(vector)), nan=1e30) + 0.5 * np.sum((vector / sds) ** 2)
            )

        def slope(vector: Array) -> Array:
            return np.asarray(approx_fprime(vector, energy, 1e-6))

        mode = minimize(energy, np.zeros(self.size), jac=slope, method="L-BFGS-B").x
        curvature = np.atleast_2d(approx_fprime(mode, slope, 1e-2))
        values, vectors = np.linalg.eigh((curvature + curvature.T) / 2)
        chance = rng.standard_normal((count, self.size))
        chance -= chance.mean(axis=0)
        chance /= chance.std(axis=0) + 1e-300
        return mode, mode + chance / np.sqrt(np.maximum(values, SHIFT_SD**-2)) @ vectors.T
