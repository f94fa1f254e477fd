"""Running means over a chain's states, from which `unshrinking` works out the likelihood."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from howsure.arrays import Array
from howsure.bayes.state import PosteriorDensity, State


class Tally(NamedTuple):
    """Each is a mean over `states`, with an entry for each of the position's.

    Attributes:
        gradient: of the log likelihood, given the fills. Its mean over the fills is the gradient of
            the likelihood of the answers alone (Fisher's identity; Louis 1982).
        variances: what the inverse of each entry's penalty is multiplied by.
    """

    states: int
    position: Array
    gradient: Array
    variances: Array

    @classmethod
    def of(cls, state: State, density: PosteriorDensity) -> Self:
        gradient = density.likelihood.gradient(state.position, state.location)
        return cls(1, state.position, gradient, 1 / state.scales.precisions)

    @classmethod
    def pooled(cls, tallies: Sequence[Tally]) -> Self:
        counts, *parts = zip(*tallies, strict=True)
        shares = np.array(counts) / sum(counts)
        return cls(sum(counts), *(shares @ np.array(part) for part in parts))
