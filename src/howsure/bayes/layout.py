"""The sampler's *position*: all the parameters that Hamiltonian moves change, as one vector.

    [ coefficients, by location | spread's slopes | auxiliary outputs | group effects, by location ]
    [ ............................ dense ............................ ]

A *location* is one linear predictor. There is one, or one for each of several unordered classes.
The *auxiliary* outputs are the family's others, such as log(sigma), which all rows share.
Where the inputs change the noise too, the *spread* is one more linear predictor; see `spread`.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from howsure.arrays import Array


@dataclass(frozen=True)
class Layout:
    """How many there are of each. `terms` includes the intercept, which is the first."""

    locations: int
    terms: int
    auxiliaries: int
    groups: int
    spread_terms: int = 0
    group_terms: int = 1  # the intercept, and each input whose slope varies by group

    @cached_property
    def dense(self) -> int:
        """The length of the part whose curvature is a full matrix."""
        return self.locations * self.terms + self.spread_terms + self.auxiliaries

    @cached_property
    def size(self) -> int:
        return self.dense + self.locations * self.group_terms * self.groups

    @cached_property
    def auxiliary(self) -> slice:
        return slice(self.dense - self.auxiliaries, self.dense)

    @cached_property
    def spread(self) -> slice:
        return slice(self.locations * self.terms, self.auxiliary.start)

    @property
    def spread_sources(self) -> slice:
        """The terms that the spread's slopes multiply. They follow the intercept."""
        return slice(1, 1 + self.spread_terms)

    def place_of(self, span: slice | None) -> int | None:
        """In the position, of the first of these auxiliary outputs, if there are any."""
        return span and int(self.auxiliary.start + span.start - self.locations)

    def predictors(self, position: Array) -> Array:
        """(predictors, terms): the coefficients of each location, and then those of any spread."""
        if not self.spread_terms:
            return self.coef(position)
        of_spread = np.zeros(self.terms, position.dtype)
        of_spread[self.spread_sources] = position[self.spread]
        return np.vstack([self.coef(position), of_spread])

    def coef(self, position: Array) -> Array:
        """A view, shaped (..., locations, terms)."""
        flat = position[..., : self.locations * self.terms]
        return flat.reshape(*position.shape[:-1], self.locations, self.terms)

    def effects(self, position: Array) -> Array:
        """A view, shaped (..., locations, group terms, groups)."""
        flat = position[..., self.dense :]
        return flat.reshape(*position.shape[:-1], self.locations, self.group_terms, self.groups)
