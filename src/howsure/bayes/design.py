"""The design matrix: the terms of a list of blocks, one block after another."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from howsure.arrays import Array, slices, spans_of
from howsure.bayes.terms import DenseBlock, Monomial
from howsure.columns import Schema
from howsure.imputation import Blanks, Fills

MOST_FILLED_CELLS = 10_000_000


@dataclass(frozen=True, eq=False)
class Design:
    """The blocks are the intercept, the main effects of `schema`'s columns, and then any others."""

    schema: Schema
    blocks: tuple[DenseBlock, ...]

    @cached_property
    def spans(self) -> list[slice]:
        """Each block's terms."""
        return spans_of(block.size for block in self.blocks)

    @property
    def size(self) -> int:
        return int(self.spans[-1].stop)

    @property
    def main_effects(self) -> slice:
        """The terms that are the schema's own."""
        return slice(1, 1 + len(self.schema.terms))

    @cached_property
    def _parts(self) -> list[tuple[DenseBlock, slice, tuple[slice, ...]]]:
        """Each block, with its span and its sources."""
        pairs = zip(self.blocks, self.spans, strict=True)
        return [(block, span, block.sources) for block, span in pairs]

    def matrix(self, inputs: Array, out: Array | None = None) -> Array:
        """(terms, rows), from the inputs' terms (schema's terms, rows)."""
        matrix = np.empty((self.size, inputs.shape[1]), inputs.dtype) if out is None else out
        for block, span, sources in self._parts:
            block.evaluate([inputs[source] for source in sources], matrix[span])
        return matrix

    def blanks(self, of_inputs: Blanks) -> Blanks:
        """A block's terms are blank in each row where a column that it reads is."""
        mask = np.zeros((self.size, of_inputs.rows), bool)
        if not len(of_inputs):
            return Blanks(mask)
        for _, span, sources in self._parts:
            for source in sources:
                mask[span] |= of_inputs.mask[source.start]
        return Blanks(mask)

    def fills(self, of_inputs: Fills, blanks: Blanks) -> Array:
        """(blanks, fills): what the design's `blanks` are, under each fill of the inputs."""
        count = of_inputs.values.shape[1]
        values = np.empty((len(blanks), count), of_inputs.values.dtype)
        for block, span, sources in self._parts:
            rows = blanks.row[blanks.of(span.start)]
            if len(rows):
                out = values[blanks.of(span)].reshape(-1, len(rows), count)
                block.evaluate([of_inputs.of(source, rows) for source in sources], out)
        return values

    def each_fill(self, of_inputs: Fills, blanks: Blanks) -> Iterator[Array]:
        """The columns of `fills` in turn, of which only a few are in memory at once."""
        for part in slices(of_inputs.values.shape[1], MOST_FILLED_CELLS // len(blanks) + 1):
            some = of_inputs._replace(values=of_inputs.values[:, part])
            yield from np.ascontiguousarray(self.fills(some, blanks).T)

    @cached_property
    def monomials(self) -> list[Monomial]:
        """What the reported coefficients multiply. The intercept's is first."""
        return [monomial for block in self.blocks for monomial in block.monomials]

    @property
    def names(self) -> list[str]:
        """Of the reported coefficients, but for the intercept."""
        terms = self.schema.terms
        return [":".join(terms[term] for term in monomial) for monomial in self.monomials[1:]]

    def report(self, coef: Array) -> tuple[Array, Array]:
        """From (..., terms) to the intercept and the others (..., names), in the inputs' units."""
        totals = {monomial: np.zeros(coef.shape[:-1]) for monomial in self.monomials}
        for block, span in zip(self.blocks, self.spans, strict=True):
            for monomial, values in block.report(coef[..., span]).items():
                totals[monomial] += values
        intercept, *others = totals.values()
        return intercept, np.stack(others, axis=-1)
