"""Where a table's terms are blank, and what is put in their place."""

from copy import copy
from typing import NamedTuple

import numpy as np
from scipy.sparse import csc_array

from howsure.arrays import Array


class Blanks:
    """The blank entries of a (terms, rows) matrix, numbered by term and then by row.

    A blank category of four levels has three terms, and so makes three of them.

    Attributes:
        mask: (terms, rows), True for a blank.
        term, row: of each blank. `flat` is its place in the flattened matrix.
        starts: the blanks of term t are those from starts[t] to starts[t + 1].
    """

    def __init__(self, mask: Array) -> None:
        self.mask = mask
        self.rows = mask.shape[1]
        self.flat = np.flatnonzero(mask)
        self.term, self.row = np.divmod(self.flat, max(self.rows, 1))
        self.per_term = mask.sum(axis=1)
        self.starts: list[int] = [0, *np.cumsum(self.per_term).tolist()]
        self._structure: csc_array | None = None

    def __len__(self) -> int:
        return len(self.flat)

    def of(self, terms: int | slice) -> slice:
        """The blanks of one term, or of a run of them."""
        if isinstance(terms, slice):
            return slice(self.starts[terms.start], self.starts[terms.stop])
        return slice(self.starts[terms], self.starts[terms + 1])

    def as_matrix(self, values: Array) -> csc_array:
        """A sparse (rows, terms) matrix, with one of `values` in each blank."""
        if self._structure is None:
            indices = self.row.astype(np.int32), np.array(self.starts, np.int32)
            self._structure = csc_array((values, *indices), (self.rows, len(self.mask)))
        matrix = copy(self._structure)
        matrix.data = values
        return matrix

    def sum_by_row(self, weights: Array, values: Array) -> Array:
        """(rows, fills): over each row's blanks, the weighted sum of `values` (blanks, fills)."""
        structure = weights.astype(values.dtype), self.row, np.arange(len(self) + 1)
        return np.asarray(csc_array(structure, (self.rows, len(self))) @ values)


class Fills(NamedTuple):
    """Several completions of one table.

    Attributes:
        known: (terms, rows). What it holds in a blank is of no account.
        values: (blanks, fills).
    """

    known: Array
    blanks: Blanks
    values: Array

    def table(self, fill: int = 0) -> Array:
        """(terms, rows), as one fill completes it."""
        terms = self.known.copy()
        terms.put(self.blanks.flat, self.values[:, fill])
        return terms

    def of(self, span: slice, rows: Array) -> Array:
        """(terms, len(rows), fills): one column's terms under each fill.

        `rows` is in order, and holds at least those in which the column is blank.
        """
        width, count = span.stop - span.start, self.values.shape[1]
        filled = self.values[self.blanks.of(span)].reshape(width, -1, count)
        if filled.shape[1] == len(rows):
            return filled
        terms = np.repeat(self.known[span, rows, None].astype(filled.dtype), count, axis=-1)
        terms[:, self.blanks.mask[span.start, rows]] = filled
        return terms
