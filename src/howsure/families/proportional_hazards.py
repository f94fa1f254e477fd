"""A time to an event."""

from functools import cached_property
from typing import Self

import numpy as np

from howsure.arrays import Array
from howsure.families.extreme_value import HIGHEST_Z, ExtremeValue
from howsure.families.family import Outputs
from howsure.families.observations import Observations, Support
from howsure.families.parameters import IDENTITY, LOG, Parameter, Role
from howsure.families.warped import SHAPE_PRIOR, WarpedFamily, random_walk
from howsure.scales import Bounds, Compression, IncreasingSplines

EARLIEST_SHARE = 0.01
"""Of the first event's time. Before that the spline is in time itself, as 0 has no log."""


class ProportionalHazards(WarpedFamily):
    """Cox's (1972) model, with the smooth baseline of Royston and Parmar (2002):

        log(cumulative hazard by time t) = h(t) - location

    h is a spline in log(t). Equal weights give a Weibull distribution, and weights of 1 a constant
    hazard. A higher location means a later event, so coefficients are reported with their signs
    reversed, as log hazard ratios.
    """

    name = "proportional_hazards"
    ratio = "hazard_ratio"
    # A support leaves out its lowest value, and a time may be 0.
    support = Support("times, which are never negative", lowest=float(np.nextafter(0, -1)))
    reports_intercept = False
    reported_sign = -1
    latent = ExtremeValue()

    @classmethod
    def learn(cls, observed: Observations, bounds: Bounds) -> Self:
        events = observed.upper[np.isfinite(observed.upper)]  # by when each had happened
        last = bounds.high if np.isfinite(bounds.high) else observed.points.max()
        earliest = events.min(where=events > 0, initial=last)
        width = earliest if (events <= 0).any() else EARLIEST_SHARE * earliest
        splines = IncreasingSplines.learn(Compression(0.0, float(width)), events)
        return cls(splines, splines(events).mean(axis=1), np.zeros(0), (0.0, float(last)))

    @cached_property
    def parameters(self) -> tuple[Parameter, ...]:
        return (
            Parameter("location", IDENTITY, Role.LOCATION),
            Parameter("shape", LOG, Role.SHAPE, self.splines.size, SHAPE_PRIOR),
        )

    @cached_property
    def _walk(self) -> Array:
        """The first output is the walk's level: the log of a Weibull distribution's shape."""
        return np.insert(random_walk(self.splines.size), 0, 1, axis=1)

    def weights(self, shape: Array) -> Array:
        return np.asarray(np.exp(shape @ self._walk.T))

    def jacobian(self, shape: Array) -> Array:
        return np.asarray(self.weights(shape)[:, None] * self._walk)

    def log_sigma(self, outputs: Outputs) -> Array:
        return np.zeros(outputs[-1].shape[:-1], outputs[-1].dtype)

    def start(self, y: Array) -> Array:
        return np.zeros(self.size)

    def noise_log_density(self, z: Array) -> tuple[Array, Array]:
        hazard = np.exp(np.minimum(z, HIGHEST_Z))
        return z - hazard, 1 - hazard

    def noise_log_probability(self, lower: Array, upper: Array) -> Array:
        """Of lasting until the interval, and then of an event within it."""
        before, by_end = np.exp(lower), np.exp(upper)
        return np.asarray(np.log(-np.expm1(before - by_end)) - before)
