"""The change of variables under which the posterior is nearly a standard normal.

Given the scales, the posterior is about Normal(inverse(A) linear, inverse(A)), where A is the
likelihood's curvature plus the prior's precision. With A = T'T, the *whitened* position is T x.
For Hamiltonian Monte Carlo, A is the mass matrix.

A is arrow shaped, as in `curvature`, with the parts D, C and diag(g). The group effects are
eliminated first, so that thousands of groups cost little:

    T = [ U  0       ]      r = sqrt(g),   B = C / r,   U'U = D - B'B
        [ B  diag(r) ]
"""

import numpy as np
from scipy.linalg.blas import dtrmv, dtrsv

from howsure.arrays import Array
from howsure.bayes.curvature import Curvature


class Metric:
    """BLAS's triangular product and solve are called directly, as SciPy's checks cost more."""

    def __init__(
        self, curvature: Curvature, penalty: Array, precisions: Array, linear: Array
    ) -> None:
        """All but `curvature` are the prior's."""
        self.dense = len(penalty)
        self.has_groups = len(precisions) > self.dense
        self.linear = curvature.linear.copy()
        self.linear[: self.dense] += linear
        schur_complement = curvature.dense + penalty * precisions[: self.dense]
        if self.has_groups:
            self.r = np.sqrt(curvature.diagonal + precisions[self.dense :])
            self.B = curvature.cross / self.r[:, None]
            schur_complement -= self.B.T @ self.B
        self.U = np.linalg.cholesky(schur_complement).T

    def log_determinant(self) -> float:
        """Of T."""
        of_groups = np.log(self.r).sum() if self.has_groups else 0
        return float(np.log(self.U.diagonal()).sum() + of_groups)

    def whiten(self, position: Array) -> Array:
        """T x."""
        dense_part, effects = position[: self.dense], position[self.dense :]
        top: Array = dtrmv(self.U, dense_part)
        return np.append(top, self.B @ dense_part + self.r * effects) if self.has_groups else top

    def unwhiten(self, white: Array) -> Array:
        """inverse(T) z."""
        dense_part: Array = dtrsv(self.U, white[: self.dense])
        if not self.has_groups:
            return dense_part
        return np.append(dense_part, (white[self.dense :] - self.B @ dense_part) / self.r)

    def whiten_gradient(self, gradient: Array) -> Array:
        """inverse(T') g: a gradient by the position, as one by the whitened position."""
        if not self.has_groups:
            return np.asarray(dtrsv(self.U, gradient, trans=1))
        bottom = gradient[self.dense :] / self.r
        top = dtrsv(self.U, gradient[: self.dense] - bottom @ self.B, trans=1)
        return np.append(top, bottom)

    def whitened_mean(self) -> Array:
        """Of the approximate posterior: T inverse(A) linear, which is inverse(T') linear."""
        return self.whiten_gradient(self.linear)
