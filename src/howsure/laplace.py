"""Laplace's approximation for the last, linear layer of a trained network.

The layer turns features phi, which end in a 1 if it has a bias, into a family's outputs W phi. With
the prior W ~ Normal(0, 1 / delta), the posterior about the trained weights W* is (MacKay 1992;
Kristiadi, Hein and Hennig 2020)

    W ~ Normal(W*, (H + delta I)^-1),    H = sum over rows of F (x) phi phi'

where F is the family's Fisher information, and (x) the Kronecker product. delta maximises the
marginal likelihood, with W* held fixed (Daxberger et al. 2021):

    log p(y | delta) = log p(y | W*) - delta |W*|^2 / 2 - log det(I + H / delta) / 2
"""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import reduce

import numpy as np
from scipy.linalg import helmert
from scipy.optimize import minimize_scalar

from howsure.arrays import TINY, Array, slices
from howsure.errors import HowsureError
from howsure.families import Family

MOST_EXACT_WEIGHTS = 2048
"""The whole of H costs the square of the weights for each row, and then their cube once."""

ROWS_AT_ONCE, NUMBERS_AT_ONCE = 1024, 2**20
LOG_PRECISION_RANGE, LOG_PRECISION_TOLERANCE = (-60, 60), 1e-6

USUAL_DRAWS, LEAST_DRAWS, MOST_DRAWN_WEIGHTS = 256, 32, 2**25
"""A layer with a thousand classes gets fewer draws, so that they fit in memory."""


@dataclass(frozen=True, eq=False)
class Posterior:
    """
    Attributes:
        family: with its noise, if that had to be estimated.
        mean: (outputs, features), the trained weights.
        bases: the eigenvectors of H are the columns of their Kronecker product.
        precisions: the eigenvalues of H + delta I.
    """

    family: Family
    mean: Array
    prior_precision: float
    bases: tuple[Array, ...]
    precisions: Array

    def covariance(self) -> Array:
        """Of the weights, output by output."""
        basis = reduce(np.kron, self.bases)
        return np.asarray((basis / self.precisions) @ basis.T)

    @property
    def usual_draws(self) -> int:
        return int(np.clip(MOST_DRAWN_WEIGHTS // self.mean.size, LEAST_DRAWS, USUAL_DRAWS))

    def draws(self, count: int, rng: np.random.Generator) -> Array:
        """(count, outputs, features)."""
        deviations = _matched_normals(count, self.mean.size, rng) / np.sqrt(self.precisions)
        deviations = deviations.reshape(count, *map(len, self.bases))
        for basis in self.bases:  # each product takes the first axis but one, and puts it last
            deviations = np.tensordot(deviations, basis, axes=(1, 1))
        return np.asarray(self.mean + deviations.reshape(count, *self.mean.shape))


class Curvature(ABC):
    """H, as a sum that grows.

    A layer may give several elements side by side, each with the family's outputs. They are
    independent given the weights, so F is then block diagonal.
    """

    @abstractmethod
    def add(self, family: Family, features: Array, outputs: Array, is_known: Array) -> None:
        """They are (rows, features), (rows, elements, size) and (rows, elements)."""

    @abstractmethod
    def factors(self) -> tuple[Array, ...]:
        """Symmetric matrices whose Kronecker product is H."""


class FullCurvature(Curvature):
    def __init__(self, outputs: int, features: int) -> None:
        self.blocks = np.zeros((outputs, features, outputs, features))

    def add(self, family: Family, features: Array, outputs: Array, is_known: Array) -> None:
        for element, span in enumerate(slices(len(self.blocks), family.size)):
            known = np.flatnonzero(is_known[:, element])
            for part in slices(len(known), NUMBERS_AT_ONCE // family.size**2 + 1):
                information = family.information(outputs[known[part], element])
                _add_lower_blocks(self.blocks[span, :, span], features[known[part]], information)

    def factors(self) -> tuple[Array, ...]:
        lower = np.tril(self.blocks.reshape(math.prod(self.blocks.shape[:2]), -1))
        return (lower + np.tril(lower, -1).T,)


def _add_lower_blocks(blocks: Array, features: Array, information: Array) -> None:
    """H is symmetric, so only its blocks on and below the diagonal are summed."""
    for output, own in enumerate(blocks):
        weighted = information[:, output, : output + 1, None] * features[:, None]
        own[:, : output + 1] += np.tensordot(features, weighted, axes=(0, 0))


class KroneckerCurvature(Curvature):
    """H ~ (mean of F) (x) (sum of phi phi'), as in Ritter, Botev and Barber (2018).

    It is exact where F is the same for all rows, as with the squared error.
    """

    def __init__(self, outputs: int, features: int) -> None:
        self.information = np.zeros((outputs, outputs))
        self.products = np.zeros((features, features))
        self.rows = 0

    def add(self, family: Family, features: Array, outputs: Array, is_known: Array) -> None:
        for element, span in enumerate(slices(len(self.information), family.size)):
            known = outputs[is_known[:, element], element]
            self.information[span, span] += family.total_information(known)
        features = features[is_known.any(axis=1)]
        self.products += features.T @ features
        self.rows += len(features)

    def factors(self) -> tuple[Array, ...]:
        return self.information / self.rows, self.products


class Laplace:
    """Takes the training rows a batch at a time, and keeps only sums.

    `weights` are (outputs, features).
    """

    def __init__(self, family: Family, weights: Array) -> None:
        self.family = family
        self.weights = weights
        kind = FullCurvature if weights.size <= MOST_EXACT_WEIGHTS else KroneckerCurvature
        self.curvature: Curvature = kind(*weights.shape)
        self.outcomes = 0
        self.squared_error = 0.0

    def add(self, features: Array, y: Array) -> None:
        """`features` are (rows, features), and `y` (elements, ...) with NaN for a blank."""
        y = y.reshape(len(features), len(self.weights) // self.family.size, -1)
        for part in slices(len(features), ROWS_AT_ONCE):
            self._add(features[part].astype(float), y[part])

    def _add(self, features: Array, y: Array) -> None:
        outputs = (features @ self.weights.T).reshape(*y.shape[:2], self.family.size)
        is_known = np.asarray(~np.isnan(y).all(axis=-1))
        self.curvature.add(self.family, features, outputs, is_known)
        self.outcomes += int(is_known.sum())
        if not self.family.knows_noise:
            self.squared_error += float(np.square(y - outputs)[is_known].sum())

    def posterior(self) -> Posterior:
        if not self.outcomes:
            raise HowsureError("y is blank in every row.")
        spectra, bases = zip(*map(np.linalg.eigh, self.curvature.factors()), strict=True)
        eigenvalues = reduce(np.kron, [np.maximum(spectrum, 0) for spectrum in spectra])
        ridge = self._best_ridge(eigenvalues)
        family, variance = self.family, 1.0
        if not family.knows_noise:
            variance = self._noise_variance(ridge)
            family = family.widened(math.sqrt(variance))
        precisions = (eigenvalues + ridge) / variance
        return Posterior(family, self.weights, ridge / variance, bases, precisions)

    def _best_ridge(self, eigenvalues: Array) -> float:
        """delta; or delta sigma^2, where H was summed with 1 for an unknown noise sigma.

        The marginal likelihood is concave in its log, so the search finds the one maximum.
        """
        squared_norm = np.square(self.weights).sum()

        def minus_twice_log_evidence(log_ridge: float) -> float:
            ridge = math.exp(log_ridge)
            misfit = ridge * squared_norm
            if not self.family.knows_noise:
                misfit = self.outcomes * math.log(self._noise_variance(ridge))
            return float(misfit + np.log1p(eigenvalues / ridge).sum())

        options = {"xatol": LOG_PRECISION_TOLERANCE}
        best = minimize_scalar(
            minus_twice_log_evidence, bounds=LOG_PRECISION_RANGE, options=options
        )
        return math.exp(best.x)

    def _noise_variance(self, ridge: float) -> float:
        """The sigma^2 that maximises the marginal likelihood, given delta sigma^2."""
        penalised = self.squared_error + ridge * np.square(self.weights).sum()
        return float(penalised / self.outcomes + TINY)


def _matched_normals(count: int, size: int, rng: np.random.Generator) -> Array:
    """(count, size): standard normals whose mean is exactly 0, and whose covariance is exactly the
    identity if count > size. Otherwise it is so on average.

    They are a random matrix with orthonormal rows or columns, scaled, and taken through Helmert's
    contrasts, which are orthonormal and add up to 0.
    """
    rank = min(count - 1, size)
    orthonormal, triangle = np.linalg.qr(rng.standard_normal((max(count - 1, size), rank)))
    orthonormal *= np.sign(np.diag(triangle))  # or else the factorisation favours some signs
    contrasts = helmert(count).T * math.sqrt(count * size / rank)
    return np.asarray(contrasts @ (orthonormal if rank == size else orthonormal.T))
