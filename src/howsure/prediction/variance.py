"""The outcome's mean, and its variance in three parts.

Let m[f, d] and v[f, d] be the outcome's mean and variance under fill f and draw d, and let m[d] be
the mean of m[f, d] over the fills. The law of total variance, applied twice, gives

    variance = E v[f, d]  +  Var over d of m[d]  +  E over d of Var over f of m[f, d]
               (noise)       (model)                (missing)

The first two are the aleatoric and epistemic parts of Depeweg et al. (2018).
"""

from typing import NamedTuple

import numpy as np

from howsure.arrays import Array
from howsure.prediction.block import RowBlock

MOST_SAMPLING_SHARE = 0.9
"""Of `model`, that may be put down to having few fills. The estimate of that share is noisy
itself, and draws that differ at all must never be said to agree exactly."""


class VarianceParts(NamedTuple):
    """The three parts, and the mean that they are about. Each is (rows, targets or classes)."""

    mean: Array
    noise: Array
    model: Array
    missing: Array

    @property
    def variance(self) -> Array:
        return np.asarray(self.noise + self.model + self.missing)


def over_fills(block: RowBlock, values: Array) -> Array:
    """The weighted mean of (rows, fills, ...), in float64."""
    weights = block.fill_weights.astype(values.dtype)
    return np.asarray(np.einsum("f,rf...->r...", weights, values), float)


def decompose(block: RowBlock, means: Array, variances: Array) -> VarianceParts:
    """`means` and `variances` are m and v, each (rows, fills, draws, targets)."""
    by_draw = over_fills(block, means)
    deviations = means - by_draw[:, None].astype(means.dtype)
    squares = np.square(deviations, out=deviations)

    noise = over_fills(block, variances).mean(axis=1)
    model = by_draw.var(axis=1)
    missing = over_fills(block, squares).mean(axis=1)
    if block.fills_in_halves:
        sampling = np.minimum(_sampling_variance(means, by_draw), MOST_SAMPLING_SHARE * model)
        model = model - sampling
        missing = missing + sampling
    return VarianceParts(by_draw.mean(axis=1), noise, model, missing)


def _sampling_variance(means: Array, by_draw: Array) -> Array:
    """How much of the variance between draws comes from averaging over so few fills.

    m[d] has a Monte Carlo error, which differs by draw and so looks like disagreement. With
    independent errors a and b in the two halves, that error is (a + b) / 2. The first half less
    the whole is (a - b) / 2, which has the same variance, and can be seen.
    """
    first_half = means[:, : means.shape[1] // 2].mean(axis=1)
    return np.asarray((first_half - by_draw).var(axis=1))
