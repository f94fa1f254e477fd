"""A change to a fitted model's location and spread: its calibration, and its recalibration."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.optimize import approx_fprime, minimize

from howsure.arrays import Array, effective, log_sum_exp, side_by_side
from howsure.errors import HowsureError
from howsure.families import ClassFamily, Family, NumberFamily, Regression
from howsure.prediction import Prediction

SHIFT_SD, SLOPE_SD, SPREAD_SD = 3.0, 0.3, 1.0
LEAST_ROWS, MOST_ROWS = 5, 20_000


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


def recalibration(
    prediction: Prediction, family: Family, y: Array, weights: Array, rng: np.random.Generator
) -> tuple[Adjustment, str]:
    """An adjustment for each draw of the model, and a sentence on it."""
    rows = np.flatnonzero(~np.isnan(y.reshape(len(y), -1)).any(axis=1) & (weights > 0))
    if len(rows) < LEAST_ROWS:
        raise HowsureError(
            f"Recalibrating takes {LEAST_ROWS} rows with an outcome, not {len(rows)}."
        )
    if getattr(family, "counts", False) and ((y[rows] < 0) | (y[rows] % 1 > 0)).any():
        raise HowsureError("The model predicts counts, and y holds other numbers.")
    rows = np.sort(rng.permutation(rows)[:MOST_ROWS])
    prediction, y, weights = prediction[rows], y[rows], effective(weights[rows])
    outputs = side_by_side(prediction.map(lambda block, _: block.evenly(48)).swapaxes(0, 1))
    adjuster = Adjuster.plain(family)
    if isinstance(family, ClassFamily):
        adjuster = replace(adjuster, pivot=outputs.mean(axis=(0, 1))[: len(adjuster.unit)])
    elif not getattr(family, "counts", False):
        errors = y - prediction.expected()
        adjuster = replace(adjuster, unit=np.sqrt(np.mean(errors**2, axis=0)) + 1e-300)
    y = y[:, 0] if y.shape[1:] == (1,) else y

    def loss(adjustment: Adjustment) -> float:
        return -float(weights @ log_sum_exp(-family.nll(adjustment(family, outputs), y), axis=0))

    mode, draws = adjuster.draws(loss, prediction.source.draws, rng)
    shifts, factors = mode[: len(adjuster.unit)] * adjuster.unit, np.exp(mode[len(adjuster.unit) :])
    what = ("log odds", "slope") if isinstance(family, ClassFamily) else ("location", "spread")
    note = (
        f"Recalibrated on {len(rows):,} rows: {what[0]} {', '.join(f'{s:+.3g}' for s in shifts)}, "
        f"{what[1]} times {', '.join(f'{f:.2f}' for f in factors)}. "
        "Any coefficients shown are from before."
    )
    return adjuster(draws), note
