"""Where a table's blanks are, laid out once so that every later pass over them is vectorised."""

from collections.abc import Iterator
from itertools import pairwise
from typing import Any

import numpy as np
from scipy.sparse import csc_array, csr_array

from howsure.arrays import Array, distinct_rows
from howsure.columns import Schema
from howsure.imputation.shapes import Shape, shape_of

PAIRS_PER_TERM = 25_000
"""A row's work grows with its pairs of holes, and a batch has some overhead for each term."""


class Holes:
    """A *hole* is one blank term of one row. Holes are numbered by term, then by row.

    Attributes:
        term, row: of each hole. `flat` is its place in a flat (terms, rows) array.
        starts: the holes of term t are starts[t]:starts[t + 1].
    """

    def __init__(self, mask: Array) -> None:
        self.mask, self.rows = mask, mask.shape[1]
        self.flat = np.flatnonzero(mask)
        self.term, self.row = np.divmod(self.flat, max(self.rows, 1))
        self.per_term = mask.sum(axis=1)
        self.starts: list[int] = [0, *np.cumsum(self.per_term).tolist()]

    def __len__(self) -> int:
        return len(self.flat)

    def by_row(self, weights: Array, values: Array) -> Array:
        """(rows, ...): the weighted sum of `values` (holes, ...) over each row's holes."""
        parts = weights.astype(values.dtype), self.row, np.arange(len(self) + 1)
        sums = csc_array(parts, (self.rows, len(self)))
        return np.asarray(sums @ values)

    def of(self, terms: int | slice) -> slice:
        """The holes of one term, or of a run of them."""
        if isinstance(terms, slice):
            return slice(self.starts[terms.start], self.starts[terms.stop])
        return slice(self.starts[terms], self.starts[terms + 1])


class Blanks(Holes):
    """The holes of a table's columns, which are worked on in batches of rows."""

    def __init__(self, schema: Schema, blank: Array, lead: Array | None = None) -> None:
        """`blank` is (columns, rows). `lead` marks the holes of terms that are never drawn."""
        super().__init__(np.repeat(blank, schema.widths, axis=0))
        self.schema, self.blank, self.lead = schema, blank, blank[:0] if lead is None else lead
        self.pairs = np.square(self.mask.sum(axis=0) + self.lead.sum(axis=0))
        self.kept: list[Batch] = []

    def batches(self) -> Iterator["Batch"]:
        """Those in `kept`, if a caller that comes back often has put them there."""
        if self.kept:
            yield from self.kept
            return
        turns = np.cumsum(self.pairs + 16) // (PAIRS_PER_TERM * max(len(self.mask), 40))
        before = np.array(self.starts[:-1])
        for start, end in pairwise([*np.flatnonzero(np.diff(turns, prepend=-1)), self.rows]):
            batch = Batch(self, slice(start, end), before)
            before = before + batch.per_term[batch.lead :]
            yield batch


class Batch(Holes):
    """The holes of some rows, with those of the leading terms first.

    A *link* joins a hole to a later hole of the same row. Rows with the same pattern of blanks
    share one Cholesky factor, and patterns of the same size are factorised together.

    Attributes:
        places: among the whole table's holes, of all but the leading ones.
        gathers: for each size, (patterns, size, size) places in a flat terms x terms matrix.
        diagonal: each hole's place in the factors, flattened and joined end to end.
        links: how many each hole has. `link_place` gives their places in the factors.
        linked: for each term with links: their span, and its holes x all holes, to be given values.
    """

    def __init__(self, table: Blanks, part: slice, before: Array) -> None:
        """`before` is the table's number for the first hole of each term in this `part`."""
        schema, blank = table.schema, table.blank[:, part]
        self.part, self.lead = part, len(table.lead)
        self.spans = [slice(s.start + self.lead, s.stop + self.lead) for s in schema.spans]
        self.shapes: dict[int, Shape] = {
            place: shape_of(schema.columns[place])
            for place in np.flatnonzero(blank.any(axis=1)).tolist()
        }
        super().__init__(np.vstack([table.lead[:, part], table.mask[:, part]]))
        self.places = np.arange(self.starts[self.lead], len(self))
        self.places += np.repeat(before - self.starts[self.lead : -1], self.per_term[self.lead :])
        terms, sizes = len(self.mask), self.mask.sum(axis=0)

        by_row = np.argsort(self.row, kind="stable")
        position = np.empty_like(by_row)  # of each hole, in the order by row
        position[by_row] = np.arange(len(by_row))
        row_starts = np.cumsum(sizes) - sizes

        examples, pattern = distinct_rows(np.packbits(blank, axis=0).T)
        self.gathers: list[Array] = []
        offsets, filled = np.zeros(len(examples), dtype=int), 0
        for size in np.unique(sizes[sizes > 0]):
            members = np.flatnonzero(sizes[examples] == size)
            holes = self.term[by_row[row_starts[examples[members], None] + np.arange(size)]]
            self.gathers.append(holes[:, :, None] * terms + holes[:, None, :])
            offsets[members] = filled + np.arange(len(members)) * size**2
            filled += len(members) * size**2

        size, order = sizes[self.row], position - row_starts[self.row]
        self.diagonal = offsets[pattern[self.row]] + order * (size + 1)
        self.links = size - order - 1
        firsts = np.concatenate([[0], np.cumsum(self.links)]).astype(np.int32)
        ahead = np.arange(1, firsts[-1] + 1) - self.per_link(firsts[:-1])
        later = by_row.astype(np.int32).take(self.per_link(position) + ahead)
        self.link_place = self.per_link(self.diagonal) + ahead * self.per_link(size)
        self.linked: dict[int, tuple[slice, Any]] = {}
        for term, (start, end) in enumerate(pairwise(self.starts)):
            if (span := slice(firsts[start], firsts[end])).stop > span.start:
                none = np.empty(span.stop - span.start, bool)
                parts = none, later[span], firsts[start : end + 1] - span.start
                self.linked[term] = span, csr_array(parts, (end - start, len(self)))

    def per_link(self, per_hole: Array) -> Array:
        return np.repeat(per_hole, self.links)
