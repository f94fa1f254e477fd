"""The chance behind fills.

A fill is a fixed function of some *uniforms*, so a model that keeps its uniforms gives a row the
same fills in any batch. Each is held as a whole number under RESOLUTION, which makes any quantile
function a table to look up.
"""

import numpy as np
from scipy.special import ndtri
lazy from scipy.stats import qmc

from howsure.arrays import Array

RESOLUTION = 2048
"""This reaches 3.5 sds, and the tables stay in the processor's cache."""

UNIFORM = ((np.arange(RESOLUTION) + 0.5) / RESOLUTION).astype(np.float32)
NORMAL = ndtri(UNIFORM) / ndtri(UNIFORM).std()

FEW_FILLS = 8
"""So few even fills would round a level's chance to an eighth. So each stands for its whole
stratum, and one that straddles two levels is shared between them."""

BALANCING_ROUNDS = 4
"""Further rounds hardly lower the correlations."""


def random_uniforms(rng: np.random.Generator, shape: tuple[int, ...]) -> Array:
    return rng.integers(RESOLUTION, size=shape, dtype=np.uint16)


def even_uniforms(rng: np.random.Generator, columns: int, fills: int) -> Array:
    """(columns, fills): scrambled Sobol points (Owen 1995), which leave no large gap."""
    return balanced(qmc.Sobol(columns, rng=rng).random(fills).T)


def balanced(points: Array, within: Array | float = 0.5) -> Array:
    """A Latin hypercube near `points` (columns, fills), with its columns nearly uncorrelated.

    A sum of blanks then has the right mean and variance, even from a few fills. As in Iman and
    Conover (1982), the normal scores are whitened, and the strata put in the resulting order.
    `within` is where in its stratum each value lies, from 0 to 1.
    """
    fills = points.shape[1]
    for _ in range(BALANCING_ROUNDS):
        strata = points.argsort(axis=1).argsort(axis=1)
        uniforms = ((strata + within) / fills * RESOLUTION).astype(np.uint16)
        left, _, right = np.linalg.svd(NORMAL[uniforms].astype(float), full_matrices=False)
        points = left[:, : fills - 1] @ right[: fills - 1]  # centred scores have one rank less
    return np.asarray(uniforms)
