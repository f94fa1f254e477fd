"""A number that is normal once it is transformed."""

from functools import cached_property
from typing import Self

import numpy as np
from scipy import special

from howsure.arrays import Array
from howsure.families.family import Outputs
from howsure.families.gaussian import Gaussian
from howsure.families.normal import LOG_ROOT_TWO_PI
from howsure.families.observations import Observations
from howsure.families.parameters import IDENTITY, LOG, Parameter, Role
from howsure.families.priors import NOISE_PRIOR
from howsure.families.warped import SHAPE_PRIOR, WarpedFamily, random_walk
from howsure.scales import Bounds, Compression, IncreasingSplines
from howsure.scales.compression import normal_plot

MOST_BOUND_DISTANCE = 1.0
"""In ranges of the outcome. The spline is followed out to a bound that lies so near."""


class Transformation(WarpedFamily):
    """h(y) ~ Normal(location, sigma), for a learned, increasing h.

    The location and sigma could make up for any shift or stretch of h. So h is held to the scale of
    the outcomes' normal scores: its least-squares line on them has the intercept 0 and the slope 1.
    A coefficient is then in sds of the transformed outcome, and the Gaussian's priors suit it.
    """

    name = "transformation"
    latent = Gaussian()

    @classmethod
    def learn(cls, observed: Observations, bounds: Bounds) -> Self:
        y = observed.map(lambda ends: np.clip(ends, bounds.low, bounds.high)).points
        values, scores = normal_plot(y, bounds)
        splines = IncreasingSplines.learn(Compression.learn(y, bounds), values)
        spreads, centres = np.polyfit(scores, splines(values).T, 1)
        reach = MOST_BOUND_DISTANCE * np.ptp(y)
        first = bounds.low if y.min() - bounds.low < reach else y.min()
        last = bounds.high if bounds.high - y.max() < reach else y.max()
        return cls(splines, centres, np.maximum(spreads, 0), (float(first), float(last)))

    @cached_property
    def parameters(self) -> tuple[Parameter, ...]:
        return (
            Parameter("location", IDENTITY, Role.LOCATION),
            Parameter("sigma", LOG, Role.SCALE, prior=NOISE_PRIOR),
            Parameter("shape", LOG, Role.SHAPE, self.splines.size - 1, SHAPE_PRIOR),
        )

    @cached_property
    def _walk(self) -> Array:
        return random_walk(self.splines.size)

    def weights(self, shape: Array) -> Array:
        relative = np.exp(shape @ self._walk.T)
        return np.asarray(relative / (relative @ self.spreads)[..., None])

    def jacobian(self, shape: Array) -> Array:
        weights = self.weights(shape)
        return np.asarray(weights[:, None] * (self._walk - (weights * self.spreads) @ self._walk))

    def log_sigma(self, outputs: Outputs) -> Array:
        return np.asarray(outputs[1])

    def start(self, y: Array) -> Array:
        return np.zeros(self.size)

    def noise_log_density(self, z: Array) -> tuple[Array, Array]:
        return -0.5 * z * z - LOG_ROOT_TWO_PI, -z

    def noise_log_probability(self, lower: Array, upper: Array) -> Array:
        """An interval above 0 is mirrored, as the CDF has its digits in the lower tail."""
        sign = np.where(lower > 0, -1, 1)
        return np.asarray(np.log(sign * (special.ndtr(sign * upper) - special.ndtr(sign * lower))))
