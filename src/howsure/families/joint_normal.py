"""Several targets that are jointly normal, of which any may be blank or known only as an interval.

Their likelihood is a product of one-dimensional ones, p(y1) p(y2 | y1) p(y3 | y1, y2) and so on.
Learning about target t is a rank-one update. With c = covariance[t] / sd[t], and z the target in
sds from its mean:

    mean += c E z,    covariance -= c c' (1 - Var z)

An exact target has Var z = 0, and a blank one changes nothing. Intervals come last, so each is
conditioned on all the exact targets. With two intervals or more in a row, the rest is taken to stay
normal, which is the approximation of Mendell and Elston (1974).

Vectors and matrices here are lists, with an array for each entry. Axes as short as the targets
would be several times slower, in NumPy and in JAX.
"""

from collections.abc import Sequence
from importlib import import_module
from itertools import combinations, combinations_with_replacement
from typing import NamedTuple

import numpy as np
from array_api_compat import is_jax_array

from howsure.arrays import Tensor, namespace
from howsure.families.normal import LOG_ROOT_TWO_PI, NormalInterval
from howsure.families.observations import Observations

OWN_VARIANCE = 1e-4
"""The share of each target's variance that no other explains. Without it, the density of a total
and its parts would grow without end."""

LARGEST_OUTPUT = 8.0
"""Its sinh gives a correlation that is 1 to float32's precision."""


type Matrix = list[list[Tensor]]


def correlation_matrix(outputs: Tensor, targets: int) -> Matrix:
    """From any numbers shaped (..., pairs of targets).

    Their sinh fills a triangular matrix below a diagonal of ones, row by row. With its rows scaled
    to length 1, that is the Cholesky factor (Pinheiro and Bates 1996). So two targets have a
    correlation of tanh(output), but for `OWN_VARIANCE`.
    """
    xp = namespace(outputs)
    below = iter(by_entry(xp.sinh(xp.clip(outputs, -LARGEST_OUTPUT, LARGEST_OUTPUT))))
    one = xp.ones_like(outputs[..., 0])
    rows = [[*(next(below) for _ in range(target)), one] for target in range(targets)]
    scales = [xp.sqrt((1 - OWN_VARIANCE) / _dot(row, row)) for row in rows]
    matrix = [[one] * targets for _ in rows]
    for i, j in combinations(range(targets), 2):
        matrix[i][j] = matrix[j][i] = _dot(rows[i], rows[j]) * scales[i] * scales[j]
    return matrix


def by_entry(values: Tensor) -> list[Tensor]:
    """Along the last axis."""
    xp = namespace(values)
    return list(xp.unstack(xp.moveaxis(values, -1, 0)))


def _dot(first: list[Tensor], second: list[Tensor]) -> Tensor:
    """The shorter is taken to end in zeros."""
    return sum(a * b for a, b in zip(first, second, strict=False))


class JointNormal(NamedTuple):
    mean: list[Tensor]
    covariance: Matrix

    def variance(self, target: int) -> Tensor:
        """Of a target that is known already, it is small but not 0."""
        variance = self.covariance[target][target]
        return namespace(variance).where(variance > OWN_VARIANCE / 2, variance, OWN_VARIANCE / 2)

    def given(
        self, target: int, mean_of_z: Tensor, explained: Tensor, others: Sequence[int]
    ) -> JointNormal:
        """`explained` is 1 - Var z. Only the entries of `others` are brought up to date."""
        mean, covariance = list(self.mean), [list(row) for row in self.covariance]
        inverse_sd = 1 / namespace(mean_of_z).sqrt(self.variance(target))
        column = {i: covariance[i][target] * inverse_sd for i in others}
        for i in others:
            mean[i] = mean[i] + column[i] * mean_of_z
        for i, j in combinations_with_replacement(others, 2):
            covariance[i][j] = covariance[i][j] - column[i] * explained * column[j]
            covariance[j][i] = covariance[i][j]
        return JointNormal(mean, covariance)


def joint_log_likelihood(
    observed: Observations, means: Tensor, log_sds: Tensor, correlation: Matrix
) -> Tensor:
    """(...), from arrays shaped (..., targets)."""
    xp, targets = namespace(means), range(len(correlation))
    lower, upper = by_entry(observed.lower), by_entry(observed.upper)
    means, log_sds = by_entry(means), by_entry(log_sds)
    # Of the targets in their own sds, from their own means.
    normal = JointNormal([xp.zeros_like(mean) for mean in means], correlation)
    logs = []

    for t in targets:
        is_exact = lower[t] == upper[t]
        y = (xp.where(is_exact, lower[t], 0.0) - means[t]) * xp.exp(-log_sds[t])
        z = xp.where(is_exact, (y - normal.mean[t]) / xp.sqrt(normal.variance(t)), 0.0)
        log_sd = log_sds[t] + 0.5 * xp.log(normal.variance(t))
        logs.append(xp.where(is_exact, -0.5 * z * z - log_sd - LOG_ROOT_TWO_PI, 0.0))
        others = targets[t + 1 :] if observed.all_exact else [i for i in targets if i != t]
        normal = normal.given(t, z, xp.astype(is_exact, z.dtype), others)
    if observed.all_exact:
        return sum(logs)

    for t in targets:
        normal = _kept(normal)
        # The whole line stands in for an exact or blank target, as it has a probability of 1.
        is_interval = lower[t] < upper[t]
        ends = xp.where(is_interval, lower[t], -np.inf), xp.where(is_interval, upper[t], np.inf)
        mean = means[t] + xp.exp(log_sds[t]) * normal.mean[t]
        log_sd = log_sds[t] + 0.5 * xp.log(normal.variance(t))
        interval = NormalInterval.of(Observations(*ends), mean, log_sd)
        logs.append(interval.log_likelihood)
        mean_of_z, mean_square = interval.moments()
        variance = xp.clip(mean_square - mean_of_z * mean_of_z, 0.0, 1.0)
        normal = normal.given(t, mean_of_z, 1 - variance, targets[t + 1 :])
    return sum(logs)


def _kept(normal: JointNormal) -> JointNormal:
    """The same, but JAX must keep it in memory.

    Otherwise its compiler works the whole chain of updates out again for each use, which takes
    seven times as long with four targets. It fuses across anything but a branch.
    """
    if not is_jax_array(normal.mean[0]):
        return normal
    jax, xp = import_module("jax"), namespace(normal.mean[0])
    has_overflowed = xp.any(xp.isnan(normal.mean[0]))
    kept: JointNormal = jax.lax.cond(
        has_overflowed, lambda own: jax.tree.map(xp.nan_to_num, own), lambda own: own, normal
    )
    return kept
