"""The change of variables under which the posterior is nearly a standard normal."""

import numpy as np
from scipy.linalg.blas import dtrmv, dtrsv

from howsure.arrays import Array
from howsure.bayes.likelihood import Curvature


class Metric:
    """T, where T'T is the likelihood's curvature plus the prior's precision.

    Group effects are eliminated first, so thousands of groups cost little.
    """

    def __init__(self, curvature: Curvature, penalty: Array, strengths: Array) -> None:
        self.size, self.linear = len(penalty), curvature.linear
        dense = curvature.dense + penalty * strengths[: self.size]
        self.grouped = len(strengths) > self.size
        if self.grouped:
            self.root = np.sqrt(curvature.diagonal + strengths[self.size :])
            self.cross = curvature.cross / self.root[:, None]
            dense -= self.cross.T @ self.cross
        self.factor = np.linalg.cholesky(dense).T

    def log_volume(self) -> float:
        groups = np.log(self.root).sum() if self.grouped else 0
        return float(np.log(self.factor.diagonal()).sum() + groups)

    def whiten(self, position: Array) -> Array:
        """T x."""
        top: Array = dtrmv(self.factor, position[: self.size])
        if not self.grouped:
            return top
        return np.append(
            top, self.cross @ position[: self.size] + self.root * position[self.size :]
        )

    def colour(self, white: Array) -> Array:
        """The inverse of `whiten`."""
        top: Array = dtrsv(self.factor, white[: self.size])
        if not self.grouped:
            return top
        return np.append(top, (white[self.size :] - self.cross @ top) / self.root)

    def force(self, gradient: Array) -> Array:
        """A gradient with respect to the position, as one with respect to the white variables."""
        if not self.grouped:
            return np.asarray(dtrsv(self.factor, gradient, trans=1))
        bottom = gradient[self.size :] / self.root
        top = dtrsv(self.factor, gradient[: self.size] - bottom @ self.cross, trans=1)
        return np.append(top, bottom)

    def centre(self) -> Array:
        """The approximate posterior mean, whitened."""
        return self.force(self.linear)
