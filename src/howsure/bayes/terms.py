"""The blocks that a regression is made of. Each owns its terms, its prior and its report.

A *term* is one row of the design matrix, which is laid out (terms, rows). A block's coefficients
are normal a priori, with a mean of 0 and the precision `penalty / scale**2`. All the blocks of one
*pool* share that scale; see `prior`.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from enum import IntEnum
from itertools import product

import numpy as np
from scipy.sparse import csr_array

from howsure.arrays import Array
from howsure.columns import Category, Column, Number, RankBasis, Schema, SplineBasis

type Monomial = tuple[int, ...]
"""A product of unstandardised inputs, by their places among the schema's terms. (0, 3) stands for
x0 * x3, each less its mean; (0,) for x0; and () for 1, which is the intercept."""

LEVEL_DIFFERENCE = 2.0
"""A priori, two levels differ as much as two values of a number that lie so many sds apart. This
puts yes/no inputs and numbers on one footing (Gelman 2008)."""


class Pool(IntEnum):
    """Blocks that share one prior scale. The value is that scale's place in an array."""

    INPUTS = 0
    CURVES = 1
    GROUPS = 2
    INTERCEPT = 3
    SPREAD = 4
    FIRST_SLOPES = 5
    SECOND_SLOPES = 6
    THIRD_SLOPES = 7
    TREATMENT = 8
    MODIFIERS = 9
    STATED = 10
    FOUND = 11


SLOPE_POOLS = Pool.FIRST_SLOPES, Pool.SECOND_SLOPES, Pool.THIRD_SLOPES
GROUP_POOLS = Pool.GROUPS, *SLOPE_POOLS
"""Of the groups' intercepts, and of their slopes on each input that has any."""


class TermBlock(ABC):
    """What the prior needs to know of any block."""

    pool: Pool

    @property
    @abstractmethod
    def size(self) -> int:
        """How many terms it has."""


class DenseBlock(TermBlock):
    """A block whose terms are a function of some of the inputs' standardised terms.

    It is worked out from a fill just as from an answer, so the two always agree.
    """

    @property
    @abstractmethod
    def sources(self) -> tuple[slice, ...]:
        """For each column that it reads, that column's span among the schema's terms."""

    @abstractmethod
    def evaluate(self, sources: list[Array], out: Array) -> None:
        """From each source's terms (width, ...), write its own into `out` (size, ...)."""

    def terms_of(self, inputs: Array) -> Array:
        """(size, rows), from all the schema's terms (terms, rows)."""
        return self.evaluated([inputs[source] for source in self.sources])

    def evaluated(self, sources: list[Array]) -> Array:
        """`evaluate`, into a new array."""
        out = np.empty((self.size, *sources[0].shape[1:]), sources[0].dtype)
        self.evaluate(sources, out)
        return out

    def penalty(self) -> Array:
        """(size, size)."""
        return np.eye(self.size)

    @property
    def monomials(self) -> list[Monomial]:
        """Those that it adds to the table of coefficients."""
        return []

    def report(self, coef: Array) -> dict[Monomial, Array]:
        """Its part of the location as a polynomial in the inputs' own units, from (..., size)."""
        return {}


@dataclass(frozen=True)
class Intercept(DenseBlock):
    pool = Pool.INTERCEPT
    size = 1
    sources = ()

    def evaluate(self, sources: list[Array], out: Array) -> None:
        out[:] = 1

    @property
    def monomials(self) -> list[Monomial]:
        return [()]

    def report(self, coef: Array) -> dict[Monomial, Array]:
        return {(): coef[..., 0]}


@dataclass(frozen=True, eq=False)
class MainEffect(DenseBlock):
    """One column's own terms: z = (x - centre) / scale, for a number or for each indicator."""

    column: Column
    place: int  # among the schema's columns
    span: slice  # among its terms
    pool: Pool = Pool.INPUTS

    @property
    def size(self) -> int:
        return int(self.span.stop - self.span.start)

    @property
    def sources(self) -> tuple[slice, ...]:
        return (self.span,)

    def evaluate(self, sources: list[Array], out: Array) -> None:
        out[:] = sources[0]

    @property
    def monomials(self) -> list[Monomial]:
        return [(term,) for term in range(self.span.start, self.span.stop)]

    def report(self, coef: Array) -> dict[Monomial, Array]:
        """b z = (b / scale) x - (b / scale) centre."""
        slopes = coef / self.column.scale
        own = dict(zip(self.monomials, np.moveaxis(slopes, -1, 0), strict=True))
        return {(): -slopes @ self.column.centre, **own}


class Line(MainEffect):
    """The straight-line effect of a number."""

    column: Number

    def penalty(self) -> Array:
        if len(self.column.values) > 2:
            return np.eye(1)
        gap = (self.column.high - self.column.low) / self.column.sd  # two values act as two levels
        return np.eye(1) * (gap / LEVEL_DIFFERENCE) ** 2


class HeldLine(Line):
    """A number's side of a product that the search found. Nothing has shown that the product goes
    on past the training range, where it would soon be vast."""

    def evaluate(self, sources: list[Array], out: Array) -> None:
        out[:] = sources[0].clip(
            *self.column.encode(np.array([self.column.low, self.column.high]))[0]
        )


def held_in_range(effect: MainEffect) -> MainEffect:
    return (
        HeldLine(effect.column, effect.place, effect.span) if isinstance(effect, Line) else effect
    )


class Levels(MainEffect):
    """The effect of each level of a category, against the first.

    Its prior is on differences between levels. Independent priors on standardised indicators would
    let a level seen in three rows have an enormous effect, and would depend on which level is
    first.
    """

    column: Category

    def penalty(self) -> Array:
        others = self.size
        if self.column.ordered:  # a random walk, whose two ends differ by LEVEL_DIFFERENCE
            steps = np.eye(others) - np.eye(others, k=-1)
            precision = steps.T @ steps * others / LEVEL_DIFFERENCE**2
        else:
            # Independent effects, of which any two differ by that much. Their differences from the
            # first have the covariance (I + 11') LEVEL_DIFFERENCE**2 / 2, and this is its inverse.
            precision = (np.eye(others) - 1 / (others + 1)) * 2 / LEVEL_DIFFERENCE**2
        # That is for the effect of a whole indicator, which is its coefficient over its scale.
        return np.asarray(precision / np.outer(self.column.scale, self.column.scale))


@dataclass(frozen=True, eq=False)
class Ranks(DenseBlock):
    """A number's side of a `Surface`; or, by itself, a finer curve that the search found."""

    line: MainEffect
    basis: RankBasis

    pool = Pool.FOUND

    @property
    def column(self) -> Column:
        return self.line.column

    @property
    def columns(self) -> tuple[str]:
        return (self.column.name,)

    @property
    def size(self) -> int:
        return self.basis.size

    @property
    def sources(self) -> tuple[slice, ...]:
        return (self.line.span,)

    def evaluate(self, sources: list[Array], out: Array) -> None:
        out[:] = self.basis(sources[0][0])


@dataclass(frozen=True, eq=False)
class Product(DenseBlock):
    """Each term of one column, times each term of another.

    Terms are centred, so each column's main effect is its average over the other.
    """

    first: MainEffect | Ranks
    second: MainEffect | Ranks
    pool: Pool = Pool.FOUND

    @property
    def columns(self) -> tuple[str, str]:
        return self.first.column.name, self.second.column.name

    @property
    def size(self) -> int:
        return self.first.size * self.second.size

    @property
    def sources(self) -> tuple[slice, ...]:
        return *self.first.sources, *self.second.sources

    def evaluate(self, sources: list[Array], out: Array) -> None:
        first, second = self.first.evaluated(sources[:1]), self.second.evaluated(sources[1:])
        out[:] = (first[:, None] * second[None]).reshape(out.shape)

    def penalty(self) -> Array:
        return np.kron(self.first.penalty(), self.second.penalty())


class Surface(Product):
    """One that may bend along a number. Like a curve, it has no coefficient worth reading."""


class Interaction(Product):
    """One of two main effects. Each of these is then the effect at the other's mean."""

    first: MainEffect
    second: MainEffect

    @property
    def monomials(self) -> list[Monomial]:
        return [a + b for a, b in product(self.first.monomials, self.second.monomials)]

    def report(self, coef: Array) -> dict[Monomial, Array]:
        """b z z' = b / (scale * scale') * (x - centre) * (x' - centre')."""
        slopes = coef / np.outer(self.first.column.scale, self.second.column.scale).ravel()
        return dict(zip(self.monomials, np.moveaxis(slopes, -1, 0), strict=True))


@dataclass(frozen=True, eq=False)
class Curve(DenseBlock):
    """How a number's effect bends away from its line. It has no coefficient worth reading."""

    line: MainEffect
    basis: SplineBasis

    pool = Pool.CURVES

    @property
    def size(self) -> int:
        return self.basis.size

    @property
    def sources(self) -> tuple[slice, ...]:
        return (self.line.span,)

    def evaluate(self, sources: list[Array], out: Array) -> None:
        self.basis(sources[0][0], out)


@dataclass(frozen=True, eq=False)
class GroupBlock(TermBlock):
    """An independent effect of one term, for each group."""

    pool: Pool
    groups: int

    @property
    def size(self) -> int:
        return self.groups


@dataclass(frozen=True, eq=False)
class GroupTerms:
    """The intercept and any `slopes`, each times an indicator of each group. These products are
    never written out; see `model.group_effects`."""

    group_of_row: Array
    slopes: tuple[MainEffect, ...] = ()

    @property
    def count(self) -> int:
        """Of the groups."""
        return int(self.group_of_row.max()) + 1

    @property
    def places(self) -> list[int]:
        """Of the group terms, among the design's."""
        return [0, *(1 + effect.span.start for effect in self.slopes)]

    @property
    def blocks(self) -> list[GroupBlock]:
        return [GroupBlock(pool, self.count) for pool in GROUP_POOLS[: 1 + len(self.slopes)]]

    def by_row(self, effects: Array, matrix: Array) -> Array:
        """From (locations, group terms, groups) and the design, to (locations, rows)."""
        own = effects.take(self.group_of_row, axis=-1)
        return np.asarray((own * matrix[self.places]).sum(axis=1) if self.slopes else own[:, 0])

    def by_group(self, values: Array) -> Array:
        """Sums of (rows,) or (rows, k), as (groups,) or (groups, k)."""
        if values.ndim == 1:
            return np.bincount(self.group_of_row, values)
        rows = len(self.group_of_row)
        indicators = csr_array((np.ones(rows), (self.group_of_row, np.arange(rows))))
        return np.asarray(indicators @ values)


def main_effects(schema: Schema) -> list[MainEffect]:
    """One for each column, in order."""
    return [
        (Line if isinstance(column, Number) else Levels)(
            column,
            place,
            schema.spans[place],
            Pool.TREATMENT if column.name == schema.treatment else Pool.INPUTS,
        )
        for place, column in enumerate(schema.columns)
    ]
