"""The outcome as a network learns it: on its latent scale, and in standard units."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from howsure.arrays import Array
from howsure.columns import Classes, Targets
from howsure.columns.outcome import on_latent_scale
from howsure.families import Family, Observations, Rescaling
from howsure.model import Training, outcome_units

LEAST_SD = 1e-3
"""In standard units, for an outcome that is not rounded."""


@dataclass(frozen=True, eq=False)
class Latent:
    """
    Attributes:
        observed: in float32; (rows,), or (rows, targets) if there are several.
        units: from standard units to the latent scale.
        log_slopes: (rows,), what to add to a log likelihood to have it in the user's units.
        least_sds: for each target, in standard units.
    """

    outcome: Classes | Targets
    observed: Observations
    units: Rescaling
    log_slopes: Array
    least_sds: Array

    @classmethod
    def of(cls, data: Training, family: Family, rng: np.random.Generator) -> Self:
        """For the rows that have an outcome, on the scales that `data.outcome` has."""
        outcome, observed = data.outcome, data.observed[data.known]
        units = outcome_units(family, data)
        log_slopes, least_sds = np.zeros(len(observed.lower)), np.zeros(0)
        if isinstance(outcome, Targets):
            outcome = outcome.within(family.support)
            observed = _dequantised(outcome, observed, rng)
            observed, log_slopes = on_latent_scale(observed, outcome.scales)
            if family.has_units:
                # A warp gives standard units already.
                is_warped = [scale.warp is not None for scale in outcome.scales]
                mean, sd = np.where(is_warped, 0, units.shift), np.where(is_warped, 1, units.slope)
                units = Rescaling.to_units(mean, sd)
                observed = observed.map(lambda ends: (ends - mean) / sd)
                log_slopes = log_slopes - (observed.lower == observed.upper) @ np.log(sd)
                least_sds = np.maximum(_rounding_sds(outcome) / sd, LEAST_SD)
            if len(outcome.names) == 1:
                observed = observed.map(lambda ends: ends[:, 0])
        observed = observed.map(lambda ends: ends.astype(np.float32))
        return cls(outcome, observed, units, log_slopes, least_sds)


def _rounding_sds(outcome: Targets) -> Array:
    """Each target's rounding error, a step / sqrt(12), where it is least on the latent scale.

    A finer sd could only be fitting the spikes that rounding makes.
    """
    slopes = [1 if scale.warp is None else scale.warp.slopes.min() for scale in outcome.scales]
    return np.asarray(np.multiply(outcome.steps, slopes) / np.sqrt(12))


def _dequantised(
    outcome: Targets, observed: Observations, rng: np.random.Generator
) -> Observations:
    """A warp stretches some steps far more than others, so no one floor on the sds suits them all.

    Instead, each rounded value moves to a random place within its step (Uria, Murray and Larochelle
    2013). That leaves no spike to fit.
    """
    lower, upper = observed.lower.copy(), observed.upper.copy()
    for target, (scale, step) in enumerate(zip(outcome.scales, outcome.steps, strict=True)):
        if scale.warp is not None:
            y, (low_edge, high_edge) = lower[:, target], scale.bounds.edges
            rows = np.flatnonzero((y == upper[:, target]) & (low_edge < y) & (y < high_edge))
            moved = y[rows] + step * rng.uniform(-0.5, 0.5, len(rows))
            lower[rows, target] = upper[rows, target] = moved
    return Observations.between(lower, upper)
