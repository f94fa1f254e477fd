"""Transformation models (Hothorn, Möst and Bühlmann 2018): the likelihood that they share.

    P(Y <= y) = F((h(y) - location) / sigma),   h(y) = sum over k of weight[k] * basis[k](y)

F is the CDF of a fixed noise, and h is an increasing spline. Its weights are positive, and the
auxiliary outputs behind them are standard normal a priori.

Such a family serves the sampler alone. Predictions come from its `latent` family, under a `Warp`.
"""

from abc import abstractmethod
from dataclasses import dataclass
from typing import ClassVar, NamedTuple, Self

import numpy as np

from howsure.arrays import Array, Tensor
from howsure.errors import HowsureError
from howsure.families.family import Family, Outputs, Settings
from howsure.families.numbers import NumberFamily
from howsure.families.observations import REALS, Observations
from howsure.families.parameters import Role
from howsure.families.priors import LogNormal
from howsure.scales import Bounds, Compression, IncreasingSplines, Warp

STEP_SD = 0.75
"""Of the random walk in the weights' logs: neighbouring slopes often differ by a factor of two."""

SHAPE_PRIOR = LogNormal(mean=0, sd=1)
"""The outputs behind h are logs, and these are standard normal."""

FAR = 200.0
"""Stands for an interval's open end, in widths of the noise."""


@dataclass(frozen=True, eq=False)
class OnBasis(Observations):
    """Outcomes, with the basis worked out at each.

    Attributes:
        heights: (size, rows), at an exact outcome, or at an interval's first finite end.
        rises: (size, rows): the slopes at an exact outcome, and the rises over a finite interval.
        inexact: the rows that are intervals.
    """

    heights: Array
    rises: Array
    inexact: Array


class Terms(NamedTuple):
    """For each row: the log likelihood, and its derivatives by z and by the rise in z."""

    log_likelihood: Array
    by_z: Array
    by_rise: Array


@dataclass(frozen=True, eq=False)
class WarpedFamily(Family):
    """
    Attributes:
        centres: (size,), taken off the splines, so that the location's intercept stays near 0.
        spreads: (size,), how much each spline stretches h; empty if its stretch is free.
        span: the outcomes past which h is straight.
    """

    splines: IncreasingSplines
    centres: Array
    spreads: Array
    span: tuple[float, float]

    support = REALS
    has_units = False  # h sets the latent scale, whatever the outcome's units
    latent: ClassVar[NumberFamily]

    @classmethod
    @abstractmethod
    def learn(cls, observed: Observations, bounds: Bounds) -> Self:
        """With a basis that suits these outcomes, shaped (rows,)."""

    @abstractmethod
    def weights(self, shape: Array) -> Array:
        """(..., size), from the outputs of the last parameter."""

    @abstractmethod
    def jacobian(self, shape: Array) -> Array:
        """(size, outputs): the derivatives of `weights`, at one point."""

    @abstractmethod
    def log_sigma(self, outputs: Outputs) -> Array: ...

    @abstractmethod
    def noise_log_density(self, z: Array) -> tuple[Array, Array]:
        """And its derivative."""

    @abstractmethod
    def noise_log_probability(self, lower: Array, upper: Array) -> Array: ...

    def basis(self, y: Array) -> Array:
        """(size, rows)."""
        return np.asarray(self.splines(y) - self.centres[:, None])

    def warp(self, weights: Array) -> Warp:
        """h, for these weights."""
        knots = self.splines.compression.knots(*self.span)
        return Warp.of(
            knots, lambda y: weights @ self.basis(y), lambda y: weights @ self.splines.slopes(y)
        )

    def prepared(self, observed: Observations, dtype: type[np.floating]) -> OnBasis:
        lower, upper = observed.lower, observed.upper
        is_finite = np.isfinite(lower) & np.isfinite(upper)
        first = np.where(
            np.isfinite(lower), lower, np.where(np.isfinite(upper), upper, self.span[0])
        )
        heights = self.basis(first)
        rises = self.basis(np.where(is_finite, upper, first)) - heights
        is_exact = lower == upper
        rises[:, is_exact] = self.splines.slopes(first[is_exact])
        heights, rises = np.ascontiguousarray(heights, dtype), np.ascontiguousarray(rises, dtype)
        return OnBasis(lower, upper, heights, rises, inexact=np.flatnonzero(~is_exact))

    def log_likelihood(self, observed: Observations, outputs: Outputs) -> Array:
        assert isinstance(observed, OnBasis)
        z, rise = self._standardised(observed, outputs)
        return self._terms(observed, z, rise, with_derivatives=False).log_likelihood

    def score(self, observed: Observations, outputs: Outputs) -> list[Array]:
        """By the chain rule, through z and its rise, which are both linear in the weights."""
        assert isinstance(observed, OnBasis)
        z, rise = self._standardised(observed, outputs)
        _, by_z, by_rise = self._terms(observed, z, rise, with_derivatives=True)
        precision = np.exp(-self.log_sigma(outputs))
        by_weight = observed.heights * (by_z * precision) + observed.rises * (by_rise * precision)
        by_shape = self.jacobian(outputs[-1]).T.astype(by_weight.dtype) @ by_weight
        by_log_sigma = [-(by_z * z + by_rise * rise)] if self.span_of(Role.SCALE) else []
        return [-by_z * precision, *by_log_sigma, *by_shape]

    def _standardised(self, observed: OnBasis, outputs: Outputs) -> tuple[Array, Array]:
        """z = (h - location) / sigma; and its slope, or its rise over the interval."""
        weights = self.weights(outputs[-1]).astype(outputs[0].dtype)
        precision = np.exp(-self.log_sigma(outputs))
        z = (weights @ observed.heights - outputs[0]) * precision
        return z, weights @ observed.rises * precision

    def _terms(self, observed: OnBasis, z: Array, rise: Array, with_derivatives: bool) -> Terms:
        """An exact outcome has the density f(z) * slope, and any other F(upper) - F(lower)."""
        rows = observed.inexact
        slope = rise.copy()
        slope[rows] = 1
        log_density, by_z = self.noise_log_density(z)
        terms = Terms(log_density + np.log(slope), by_z, 1 / slope)
        if not len(rows):
            return terms

        start = z[rows].astype(float)
        lower = np.where(np.isinf(observed.lower[rows]), -FAR, start)
        upper = np.where(np.isinf(observed.upper[rows]), FAR, start + rise[rows])
        terms.log_likelihood[rows] = log_probability = self.noise_log_probability(lower, upper)
        if with_derivatives:
            by_upper = np.exp(self.noise_log_density(upper)[0] - log_probability)
            by_lower = -np.exp(self.noise_log_density(lower)[0] - log_probability)
            terms.by_z[rows], terms.by_rise[rows] = by_lower + by_upper, by_upper
        return terms

    def log_density(self, y: Tensor, outputs: Outputs) -> Tensor:
        return self.log_likelihood(self.prepared(Observations.exactly(y), np.float64), outputs)

    def moments(self, packed: Array) -> tuple[Array, Array]:
        raise HowsureError(self._not_for_outputs)

    def sample(self, packed: Array, rng: np.random.Generator) -> Array:
        raise HowsureError(self._not_for_outputs)

    @property
    def _not_for_outputs(self) -> str:
        return f"Family {self.name!r} is learned by BayesianRegressor, and takes no outputs."

    def report(self, intercept: Array, auxiliary: Array) -> dict[str, Array]:
        """Without the outputs behind h, which mean nothing one by one."""
        return {
            name: own
            for name, own in super().report(intercept, auxiliary).items()
            if name != "shape"
        }

    def settings(self) -> Settings:
        compression = self.splines.compression
        return {
            "compression": [compression.centre, compression.width],
            "knots": self.splines.knots.tolist(),
            "centres": self.centres.tolist(),
            "spreads": self.spreads.tolist(),
            "span": list(self.span),
        }

    @classmethod
    def from_settings(cls, settings: Settings) -> Self:
        names = "compression", "knots", "centres", "spreads", "span"
        compression, knots, centres, spreads, span = (np.array(settings[name]) for name in names)
        splines = IncreasingSplines(Compression(*compression.tolist()), knots)
        return cls(splines, centres, spreads, tuple(span.tolist()))


def random_walk(size: int) -> Array:
    """(size, size - 1): turns standard normals into a random walk with a mean of 0."""
    walk = STEP_SD * np.tri(size, size - 1, k=-1)
    return np.asarray(walk - walk.mean(axis=0))
