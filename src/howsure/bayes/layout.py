"""The sampler's *position*: all the parameters that Hamiltonian moves change, as one vector.

    [ coefficients, by location | auxiliary outputs | group effects, by location ]
    [ ................... dense ................... ]

A *location* is one linear predictor. There is one, or one for each of several unordered classes.
The *auxiliary* outputs are the family's others, such as log(sigma), which all rows share.
"""

from dataclasses import dataclass
from functools import cached_property

from howsure.arrays import Array


@dataclass(frozen=True)
class Layout:
    """How many there are of each. `terms` includes the intercept, which is the first."""

    locations: int
    terms: int
    auxiliaries: int
    groups: int

    @cached_property
    def dense(self) -> int:
        """The length of the part whose curvature is a full matrix."""
        return self.locations * self.terms + self.auxiliaries

    @cached_property
    def size(self) -> int:
        return self.dense + self.locations * self.groups

    @cached_property
    def auxiliary(self) -> slice:
        return slice(self.locations * self.terms, self.dense)

    def coef(self, position: Array) -> Array:
        """A view, shaped (..., locations, terms)."""
        flat = position[..., : self.locations * self.terms]
        return flat.reshape(*position.shape[:-1], self.locations, self.terms)

    def effects(self, position: Array) -> Array:
        """A view, shaped (..., locations, groups)."""
        flat = position[..., self.dense :]
        return flat.reshape(*position.shape[:-1], self.locations, self.groups)
