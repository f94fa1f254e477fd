"""The rescalings that calibrating and recalibrating search among."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.optimize import approx_fprime, minimize

from howsure.arrays import TINY, Array
from howsure.families import ClassFamily, Family, Rescaling

SHIFT_SD, LOG_SLOPE_SD, LOG_SPREAD_SD = 3.0, 0.3, 1.0
"""Normal priors. A new site's level may be anything, but its slope is seldom far from 1, and a few
rows cannot estimate one (Steyerberg et al. 2004)."""

GRADIENT_STEP, HESSIAN_STEP = 1e-6, 1e-2
"""For finite differences. The second must be far larger than the first's error."""

IMPOSSIBLE_LOSS = 1e30
"""Stands for a loss that is not a number, so that the optimiser backs away."""


@dataclass(frozen=True, eq=False)
class Rescaler:
    """Turns a vector, in which zero means no change, into a `Rescaling` that suits the family.

    A vector holds a shift for each location, in multiples of `unit`. Then, for classes, it holds
    the log of the slope about `pivot`, as in logistic recalibration (Cox 1958); and for numbers,
    the log of the factor on each target's spread.
    """

    family: Family
    unit: Array
    pivot: Array

    @classmethod
    def plain(cls, family: Family) -> Self:
        count = family.locations
        return cls(family, np.ones(count, np.float32), np.zeros(count, np.float32))

    @property
    def has_classes(self) -> bool:
        return isinstance(self.family, ClassFamily)

    @property
    def size(self) -> int:
        return self.family.locations + (1 if self.has_classes else self.family.locations)

    def split(self, vector: Array) -> tuple[Array, Array]:
        """The shifts, in the outputs' units; and the logs of the factors."""
        shifts, log_factors = np.split(vector, [self.family.locations], axis=-1)
        return shifts * self.unit, log_factors

    def __call__(self, vector: Array) -> Rescaling:
        shift, log_factor = self.split(vector)
        if not self.has_classes:
            return Rescaling(shift, np.ones_like(log_factor), log_factor)
        slope = np.exp(log_factor)
        return Rescaling(shift + (1 - slope) * self.pivot, slope, log_factor)

    def widened(self, log_temperature: float) -> Rescaling:
        """Spreads times a temperature, or logits divided by it (Guo et al. 2017)."""
        vector = np.zeros(self.size, np.float32)
        vector[self.family.locations :] = -log_temperature if self.has_classes else log_temperature
        return self(vector)

    def posterior(
        self, loss: Callable[[Rescaling], float], draws: int, rng: np.random.Generator
    ) -> tuple[Array, Array]:
        """The mode, and (draws, size) from Laplace's approximation. `loss` is an NLL."""
        prior_sds = np.full(self.size, LOG_SLOPE_SD if self.has_classes else LOG_SPREAD_SD)
        prior_sds[: self.family.locations] = SHIFT_SD

        @np.errstate(all="ignore")
        def objective(vector: Array) -> float:
            of_data = np.nan_to_num(loss(self(vector)), nan=IMPOSSIBLE_LOSS)
            return float(of_data + 0.5 * np.square(vector / prior_sds).sum())

        def gradient(vector: Array) -> Array:
            return np.asarray(approx_fprime(vector, objective, GRADIENT_STEP))

        mode = minimize(objective, np.zeros(self.size), jac=gradient, method="L-BFGS-B").x
        hessian = np.atleast_2d(approx_fprime(mode, gradient, HESSIAN_STEP))
        precisions, axes = np.linalg.eigh((hessian + hessian.T) / 2)
        sds = np.maximum(precisions, SHIFT_SD**-2) ** -0.5  # none is wider than the widest prior

        normal = rng.standard_normal((draws, self.size))
        normal -= normal.mean(axis=0)
        normal /= normal.std(axis=0) + TINY
        return mode, mode + (normal * sds) @ axes.T
