"""The distribution of one numeric target for a block of rows: a finite mixture in each row."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self, cast

import numpy as np
from scipy.special import ndtri

from howsure.arrays import Array
from howsure.families import NumberFamily, Parameters
from howsure.prediction.distribution import Distribution

PROBIT_TOLERANCE = 1e-9
"""About the error that is left in the normal score of a quantile's CDF."""

RESOLUTION = 1e-15
"""A bracket that is this narrow, for its size, holds no other float64."""

NEWTON_STEPS, MOST_STEPS = 8, 200
"""Newton's method needs two to five steps. If it takes more, every other step bisects."""


@dataclass(frozen=True, eq=False)
class Mixture:
    """F(y) = sum over components c of weights[c] * F(y; parameters[c]).

    `weights` and each of `parameters` are (rows, components). Methods take y shaped (..., rows).
    """

    family: NumberFamily
    weights: Array
    parameters: Parameters

    @classmethod
    def of_each_target(cls, distribution: Distribution) -> list[Self]:
        """The components of all the pairs of a fill and a draw, side by side."""
        family, outputs = cast(NumberFamily, distribution.family), distribution.mixture()
        family.require_noise()
        rows, pairs, _ = outputs.shape
        weights, parameters = family.as_components(family.split(outputs))
        weights = weights.reshape(rows, -1) / pairs
        return [
            cls(family, weights, tuple(p[..., target].reshape(rows, -1) for p in parameters))
            for target in range(family.targets)
        ]

    def __len__(self) -> int:
        return len(self.weights)

    def __getitem__(self, rows: Array | slice) -> Mixture:
        return Mixture(self.family, self.weights[rows], tuple(p[rows] for p in self.parameters))

    def cdf(self, y: Array) -> Array:
        return np.clip(self._mixed(self.family.cdf, y), 0, 1)

    def density(self, y: Array) -> Array:
        return self._mixed(self.family.density, y)

    def _mixed(self, of_component: Callable[[Array, Parameters], Array], y: Array) -> Array:
        def mixed(y: Array) -> Array:
            return self._weighted_sum(of_component(y[..., None], self.parameters))

        return self.family.support.only_within(mixed, y, elsewhere=0)

    def component_means_and_sds(self) -> tuple[Array, Array]:
        means, variances = self.family.mean_and_variance(self.parameters)
        return means, np.sqrt(variances)

    def mean_and_sd(self) -> tuple[Array, Array]:
        means, variances = self.family.mean_and_variance(self.parameters)
        mean = self._weighted_sum(means)
        variance = self._weighted_sum(variances + np.square(means - mean[:, None]))
        return mean, np.sqrt(variance)

    def quantile(self, level: float) -> Array:
        """(rows,): the least y with F(y) >= level."""
        if level in (0, 1):
            return np.full(len(self), np.inf if level else self.family.support.lowest)
        # Cantelli's inequality brackets a quantile of any distribution with this mean and sd.
        mean, sd = self.mean_and_sd()
        low = np.maximum(mean - sd * np.sqrt((1 - level) / level), self.family.support.lowest)
        high = mean + sd * np.sqrt(level / (1 - level))
        guess = np.clip(mean + sd * ndtri(level), low, high)
        if self.family.support.whole:
            return self._search_whole_numbers(level, np.ceil(low) - 1, np.ceil(high), guess)
        return self._safeguarded_newton(level, low, high, guess, sd)

    def _safeguarded_newton(
        self, level: float, low: Array, high: Array, guess: Array, sd: Array
    ) -> Array:
        """Solve probit(F(y)) = probit(level), bisecting where a step would leave the bracket.

        On the probit scale a normal CDF is a straight line, and most mixtures' are nearly so. The
        derivative is f(y) / phi(z), for z = probit(F(y)). The safeguard is that of Press et al.
        (2007, section 9.4). Rows drop out as they converge.
        """
        found, wanted_z = guess.copy(), ndtri(level)
        rows, mixture = np.arange(len(self)), self
        for step in range(MOST_STEPS):
            y = found[rows]
            cdf = mixture.cdf(y)
            low = np.where(cdf < level, y, low)
            high = np.where(cdf < level, high, y)
            with np.errstate(all="ignore"):  # a step that is not finite is not inside the bracket
                z = ndtri(cdf)
                derivative = mixture.density(y) * np.sqrt(2 * np.pi) * np.exp(z * z / 2)
                newton = y - (z - wanted_z) / derivative
            may_step = step < NEWTON_STEPS or step % 2 == 0
            takes_newton = (low <= newton) & (newton <= high) & may_step
            found[rows] = np.where(takes_newton, newton, (low + high) / 2)

            # A Newton step squares the error, so the one just taken need not be checked.
            converged = takes_newton & (np.square(z - wanted_z) < PROBIT_TOLERANCE)
            left = ~converged & (high - low > RESOLUTION * (sd[rows] + np.abs(y)))
            if not left.any():
                break
            if not left.all():
                rows, mixture, low, high = rows[left], mixture[left], low[left], high[left]
        return found

    def _search_whole_numbers(self, level: float, low: Array, high: Array, guess: Array) -> Array:
        """Exponential search outward from the guess, which turns into bisection.

        Throughout, F(low) < level <= F(high). The answer is `high`, once the two are neighbours.
        """
        stride = 1
        while len(rows := np.flatnonzero(high - low > 1 + RESOLUTION * high)):
            y = np.clip(np.round(guess[rows]), low[rows] + 1, high[rows] - 1)
            reached = self[rows].cdf(y) >= level
            high[rows[reached]] = y[reached]
            low[rows[~reached]] = y[~reached]
            distance = np.minimum(stride, (high[rows] - low[rows]) / 2)
            guess[rows] = np.where(reached, y - distance, y + distance)
            stride *= 2
        return high

    def _weighted_sum(self, by_component: Array) -> Array:
        return np.asarray(np.einsum("rc,...rc->...r", self.weights, by_component))
