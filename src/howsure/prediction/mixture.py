"""The exact distribution of one numeric target, for a block of rows."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import ndtri

from howsure.arrays import Array
from howsure.families import NumberFamily
from howsure.prediction.block import Block

TOLERANCE = 1e-9


@dataclass(frozen=True, eq=False)
class Mixture:
    """`weights` and each of `parameters` are (rows, components)."""

    family: NumberFamily
    weights: Array
    parameters: tuple[Array, ...]

    @classmethod
    def each_target(cls, block: Block) -> list[Self]:
        family, outputs = block.family, block.equally_likely
        assert isinstance(family, NumberFamily)
        weights, parameters = family.parameters(outputs)
        weights = weights.reshape(len(outputs), -1) / outputs.shape[1]
        return [
            cls(family, weights, tuple(p[..., target].reshape(weights.shape) for p in parameters))
            for target in range(family.targets)
        ]

    def __getitem__(self, rows: Array | slice) -> "Mixture":
        return Mixture(self.family, self.weights[rows], tuple(p[rows] for p in self.parameters))

    def _total(self, each: Array) -> Array:
        return np.asarray(np.einsum("rc,...rc->...r", self.weights, each))

    def cdf(self, y: Array) -> Array:
        """`y` is (..., rows)."""
        return np.clip(self._total(self.family.cdf(y[..., None], *self.parameters)), 0, 1)

    def density(self, y: Array) -> Array:
        return self._total(self.family.density(y[..., None], *self.parameters))

    def components(self) -> tuple[Array, Array]:
        """Their means and sds."""
        means, variances = self.family.mean_variance(*self.parameters)
        return means, np.sqrt(variances)

    def mean_sd(self) -> tuple[Array, Array]:
        means, variances = self.family.mean_variance(*self.parameters)
        mean = self._total(means)
        return mean, np.sqrt(self._total(variances + np.square(means - mean[:, None])))

    def quantile(self, q: float) -> Array:
        """Newton's method on the probit scale, kept inside a bracket that only shrinks."""
        if q in (0, 1):
            return np.full(len(self.weights), np.inf if q else -np.inf)
        mean, sd = self.mean_sd()
        # Cantelli's inequality brackets the quantile of any distribution.
        low, high = mean - sd * np.sqrt((1 - q) / q), mean + sd * np.sqrt(q / (1 - q))
        found = np.clip(mean + sd * ndtri(q), low, high)
        if self.family.counts:
            return self._count_quantile(q, np.maximum(np.ceil(low) - 1, -1), np.ceil(high), found)
        rows, part = np.arange(len(found)), self
        for step in range(200):
            at = found[rows]
            reached = part.cdf(at)
            low, high = np.where(reached < q, at, low), np.where(reached < q, high, at)
            with np.errstate(all="ignore"):
                score = ndtri(reached)
                slope = part.density(at) * np.sqrt(2 * np.pi) * np.exp(score * score / 2)
                newton = at - (score - ndtri(q)) / slope
            inside = (newton >= low) & (newton <= high) & (step < 8 or step % 2 == 0)
            found[rows] = np.where(inside, newton, (low + high) / 2)
            # A Newton step squares the error, so the one just taken need not be checked.
            close = inside & (np.square(score - ndtri(q)) < TOLERANCE)
            left = ~close & (high - low > 1e-15 * (sd[rows] + np.abs(at)))
            if not left.any():
                break
            if not left.all():
                rows, part, low, high = rows[left], part[left], low[left], high[left]
        return np.asarray(found)

    def _count_quantile(self, q: float, low: Array, high: Array, guess: Array) -> Array:
        """The least count whose CDF reaches q. It stays above `low`, and at or below `high`."""
        stride = 1
        while len(rows := np.flatnonzero(high - low > 1 + 1e-15 * high)):
            at = np.clip(np.round(guess[rows]), low[rows] + 1, high[rows] - 1)
            enough = self[rows].cdf(at) >= q
            high[rows[enough]], low[rows[~enough]] = at[enough], at[~enough]
            reach = np.minimum(stride, (high[rows] - low[rows]) / 2)
            guess[rows], stride = np.where(enough, at - reach, at + reach), stride * 2
        return high
