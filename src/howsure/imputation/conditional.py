"""The distribution of one table's blanks, given its answers."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from howsure.arrays import Array
from howsure.columns import Schema
from howsure.imputation import row_loops
from howsure.imputation.blanks import Blanks, Fills
from howsure.imputation.row_loops import Gaussians
from howsure.imputation.shapes import shapes_of
from howsure.imputation.skipping import Skipping
from howsure.imputation.uniforms import random_uniforms


class Table:
    """A table's `values`, laid out once for any number of input models.

    Attributes:
        terms: (terms, rows), with 0 in each of `unknown`.
        unknown: the terms of its blanks, and of its cells that do not apply.
        blanks: of the former alone.
    """

    def __init__(self, schema: Schema, values: Array) -> None:
        self.schema = schema
        self.values = values
        self.terms = schema.encode(values)
        self.unknown = Blanks(np.repeat(np.isnan(values), schema.widths, axis=0))
        self.skipping = Skipping(schema, values, self.unknown) if schema.skips else None
        self.blanks = self.skipping.blanks if self.skipping else self.unknown
        self.rows = values.shape[1]

    def applying(self, fills: Fills) -> Fills:
        """From fills of the `unknown` to fills of the `blanks`."""
        return self.skipping(fills) if self.skipping else fills


@dataclass(frozen=True, eq=False)
class Conditional:
    """
    Attributes:
        shares: (rows, components), each component's probability given the row's answers; or None
            if there is only one.
        covariates: the values of any further terms that inform the blanks, and which of these
            values are unknown. They come first in `gaussians`.
        finish: turns fills of `table` into those of another, which it stands for.
    """

    table: Table
    gaussians: Gaussians
    shares: Array | None = None
    covariates: tuple[Array, Array] | None = None
    finish: Callable[[Fills], Fills] | None = None

    def mean(self) -> Array:
        """(terms, rows), with its conditional mean in each unknown term."""
        shares = np.ones((self.table.rows, 1), np.float32) if self.shares is None else self.shares
        expected = row_loops.expected_terms(self.gaussians, *self._all_terms, shares)
        return expected[-len(self.table.terms) :]

    def fill(self, uniforms: Array, possible: bool = False) -> Fills:
        """As `InputModel.fill`. In a mixture, the first line of `uniforms` picks the component."""
        if self.shares is None:
            return self._draw(None, uniforms, True, possible)
        components = row_loops.pick(self.shares, np.array(uniforms[:1]))
        return self._draw(components, uniforms[1:], True, possible)

    def sample(self, count: int, rng: np.random.Generator, possible: bool = False) -> Fills:
        """Fills that are independent, of each other and from row to row."""
        return self.sample_with_components(count, rng, possible)[0]

    def sample_with_components(
        self, count: int, rng: np.random.Generator, possible: bool = False
    ) -> tuple[Fills, Array | None]:
        """And (rows, count), the component behind each, if there is a choice."""
        components = None
        if self.shares is not None:
            components = row_loops.pick(self.shares, random_uniforms(rng, (self.table.rows, count)))
        uniforms = random_uniforms(rng, (len(self.table.unknown), count))
        return self._draw(components, uniforms, False, possible), components

    @cached_property
    def _all_terms(self) -> tuple[Array, Array]:
        """With any covariates; and which of them are unknown."""
        table = self.table
        if self.covariates is None:
            return table.terms, table.unknown.mask
        values, is_unknown = self.covariates
        return np.vstack([values, table.terms]), np.vstack([is_unknown, table.unknown.mask])

    def _draw(
        self, components: Array | None, uniforms: Array, by_column: bool, possible: bool
    ) -> Fills:
        table = self.table
        if not len(table.unknown):
            return self._finished(np.zeros((0, uniforms.shape[1]), np.float32))
        values = row_loops.draw(
            self.gaussians,
            shapes_of(table.schema),
            *self._all_terms,
            np.zeros((0, 0), np.int16) if components is None else components,
            np.require(uniforms, np.uint16, ["C", "W"]),
            by_column,
            possible,
        )
        return self._finished(values)

    def _finished(self, values: Array) -> Fills:
        finish = self.finish or self.table.applying
        return finish(Fills(self.table.terms, self.table.unknown, values))
