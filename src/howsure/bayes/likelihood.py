"""The outcome's likelihood given a completed table, with its gradient and curvature."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from howsure.arrays import Array
from howsure.families import Regression

NUDGE = 1e-4


@dataclass(frozen=True)
class Layout:
    """A *position* is one vector: coefficients, the family's shared outputs, group effects."""

    locations: int
    terms: int  # the intercept included
    shared: int
    groups: int

    @property
    def dense(self) -> int:
        return self.locations * self.terms + self.shared

    @property
    def size(self) -> int:
        return self.dense + self.locations * self.groups

    @property
    def shared_span(self) -> slice:
        return slice(self.locations * self.terms, self.dense)

    def coef(self, position: Array) -> Array:
        """(..., locations, terms), the intercept first."""
        flat = position[..., : self.locations * self.terms]
        return flat.reshape(*position.shape[:-1], self.locations, self.terms)

    def effects(self, position: Array) -> Array:
        """(..., locations, groups)."""
        flat = position[..., self.dense : self.size]
        return flat.reshape(*position.shape[:-1], self.locations, self.groups)


@dataclass(frozen=True, eq=False)
class Curvature:
    """A quadratic that approximates an energy: x' H x / 2 - linear' x.

    H has a `dense` corner, a `diagonal` for the group effects, and their `cross` terms.
    """

    dense: Array
    cross: Array
    diagonal: Array
    linear: Array

    def sharpened(self, factor: float, layout: Layout) -> "Curvature":
        """As if the noise's sd were divided by `factor`. The shared outputs' part stays."""
        by = np.full(layout.size, factor)
        by[layout.shared_span] = 1
        top = by[: layout.dense]
        dense, cross = self.dense * top * top[:, None], self.cross * (top * factor)
        return Curvature(dense, cross, self.diagonal * factor**2, self.linear * by**2)

    def blend(self, other: "Curvature", share: float) -> "Curvature":
        pairs = zip(vars(self).values(), vars(other).values(), strict=True)
        return Curvature(*(mine + share * (theirs - mine) for mine, theirs in pairs))


@dataclass(frozen=True, eq=False)
class Likelihood:
    """Work over rows is in float32. `weights` is 0 for a row whose outcome is blank."""

    family: Regression
    layout: Layout
    terms: Array  # (terms, rows); the chain writes its fills into it
    y: Array
    weights: Array
    groups: Array | None

    def location(self, position: Array) -> Array:
        """(locations, rows)."""
        position = position.astype(np.float32)
        location = np.array([coef @ self.terms for coef in self.layout.coef(position)])
        if self.groups is not None:
            location += self.layout.effects(position).take(self.groups, axis=1)
        return location

    def losses(self, location: Array, position: Array) -> Array:
        shared = position[self.layout.shared_span].astype(np.float32)
        return np.asarray(self.family.loss(location.T, shared, self.y))

    def gradient(self, location: Array, position: Array) -> Array:
        shared = position[self.layout.shared_span].astype(np.float32)
        slopes = [slope * self.weights for slope in self.family.slopes(location.T, shared, self.y)]
        own, rest = slopes[: len(location)], slopes[len(location) :]
        parts = [*(self.terms @ slope for slope in own), [slope.sum() for slope in rest]]
        if self.groups is not None:
            parts += [np.bincount(self.groups, slope, self.layout.groups) for slope in own]
        return np.concatenate(parts, dtype=float)

    def curvature(
        self, location: Array, position: Array, pull: Array, floor: Array, apart: bool
    ) -> Curvature:
        """At `position`, made positive definite. `pull` adds a gradient; `floor`, a diagonal.

        `apart` leaves out the cross terms between outputs.
        """
        layout, rows = self.layout, len(self.y)
        # A shared output is like a location whose only term is the intercept.
        sides = [self.terms] * layout.locations + [self.terms[:1]] * layout.shared
        second = self._second_derivatives(location, position)
        if apart:
            second *= np.eye(len(second))[..., None]
        dense = np.block(
            [
                [
                    (left * second[a, b]) @ right.T if b <= a else np.zeros((len(left), len(right)))
                    for b, right in enumerate(sides)
                ]
                for a, left in enumerate(sides)
            ]
        ).astype(float)
        dense = np.tril(dense) + np.tril(dense, -1).T + np.diag(floor)
        cross, diagonal = np.zeros((0, layout.dense)), np.zeros(0)
        if self.groups is not None:
            members = csr_array(
                (np.ones(rows), (self.groups, np.arange(rows))), (layout.groups, rows)
            )
            own = range(layout.locations)
            cross = np.block(
                [[members @ (side * second[a, b]).T for b, side in enumerate(sides)] for a in own]
            )
            # Summing over the classes bounds the cross terms that a diagonal cannot hold.
            diagonal = np.concatenate([members @ np.abs(second[a, own]).sum(axis=0) for a in own])
            diagonal += 1e-9
        explained = cross.T @ (cross / diagonal[:, None])
        values, vectors = np.linalg.eigh(dense - explained)
        dense = (vectors * np.abs(values)) @ vectors.T + explained
        dense += np.diag(np.diag(dense)) * 1e-7
        top, bottom = position[: layout.dense], position[layout.dense :]
        linear = np.concatenate([dense @ top + bottom @ cross, cross @ top + diagonal * bottom])
        return Curvature(dense, cross, diagonal, linear - self.gradient(location, position) - pull)

    def _second_derivatives(self, location: Array, position: Array) -> Array:
        """(outputs, outputs, rows), by differences of the slopes."""
        shared, y = position[self.layout.shared_span], self.y.astype(float)

        def slopes(nudge: Array) -> Array:
            moved = location + nudge[: len(location), None]
            return np.array(self.family.slopes(moved.T, shared + nudge[len(location) :], y))

        nudges = NUDGE * np.eye(self.family.size)
        second = np.array([slopes(nudge) - slopes(-nudge) for nudge in nudges]) / (2 * NUDGE)
        return np.asarray(second * self.weights, dtype=np.float32)
