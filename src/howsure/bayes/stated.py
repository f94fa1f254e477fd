"""Normal priors that the user states for single terms, as from an earlier study."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np

from howsure.arrays import Array
from howsure.bayes.design import Design
from howsure.bayes.terms import Pool, TermBlock


@dataclass(frozen=True, eq=False)
class StatedTerms(TermBlock):
    """They leave their own blocks, and are independent. All is on the sampler's scale.

    Attributes:
        places: among the design's terms.
    """

    places: Array
    means: Array
    sds: Array

    pool = Pool.STATED

    @classmethod
    def of(cls, priors: Mapping[str, tuple[float, float]], design: Design, unit: float) -> Self:
        """`priors` are by term, as `summary` has them. `unit` is the location's, with its sign."""
        places = np.array([1 + design.names.index(name) for name in priors], int)
        _, reported = design.report(np.eye(design.size)[places])
        factors = unit * reported[np.arange(len(places)), places - 1]
        means, sds = np.reshape(list(priors.values()), (-1, 2)).T
        return cls(places, means / factors, sds / np.abs(factors))

    @property
    def size(self) -> int:
        return len(self.places)

    def within(self, penalty: Array) -> Array:
        """The design's `penalty`, with these terms in it. The rest of their blocks keep their
        marginal prior, whose precision is a Schur complement."""
        own = np.ix_(self.places, self.places)
        shared = penalty[:, self.places]
        penalty = penalty - shared @ np.linalg.solve(penalty[own], shared.T)
        penalty[self.places] = penalty[:, self.places] = 0
        penalty[own] = np.diag(self.sds**-2)
        return np.asarray(penalty)
