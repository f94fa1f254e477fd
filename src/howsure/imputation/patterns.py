"""The patterns of a table's blanks, laid out once so that every pass over them is vectorised."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np
from scipy.sparse import csr_array

from howsure.arrays import Array, distinct_rows
from howsure.columns import Schema
from howsure.imputation.blanks import Blanks
from howsure.imputation.shapes import Shape, shape_of

PAIRS_PER_TERM = 25_000
"""A batch's size. A row's work grows with its pairs of blanks, and a batch has an overhead for each
term, so a wider table gets larger batches."""

LEAST_TERMS, PAIRS_PER_ROW = 40, 16
"""In sizing a batch, a table counts as at least so wide, and each row as so many more pairs."""


class Patterns(Blanks):
    """The blanks of a table's terms, which are worked on in batches of rows.

    Attributes:
        by_column: (columns, rows), which cells are blank.
        covariates: (covariates, rows), the same for terms that inform the fills where they are
            known, and are never drawn. They come first in the input model.
        pairs: for each row, the square of its number of blanks.
    """

    def __init__(self, schema: Schema, by_column: Array, covariates: Array | None = None) -> None:
        super().__init__(np.repeat(by_column, schema.widths, axis=0))
        self.schema = schema
        self.by_column = by_column
        self.covariates = by_column[:0] if covariates is None else covariates
        self.pairs = np.square(self.mask.sum(axis=0) + self.covariates.sum(axis=0))
        self._kept: list[Batch] = []

    def keep_batches(self) -> None:
        """Spend memory on laying them out only once, for a caller that comes back often."""
        self._kept = list(self.batches())

    def batches(self) -> Iterator["Batch"]:
        if self._kept:
            yield from self._kept
            return
        size = PAIRS_PER_TERM * max(len(self.mask), LEAST_TERMS)
        batch_of_row = np.cumsum(self.pairs + PAIRS_PER_ROW) // size
        first_rows = np.flatnonzero(np.diff(batch_of_row, prepend=-1))
        first_blanks = np.array(self.starts[:-1])
        for start, stop in pairwise([*first_rows, self.rows]):
            batch = Batch(self, slice(start, stop), first_blanks)
            first_blanks = first_blanks + batch.per_term[batch.covariates :]
            yield batch


class Batch(Blanks):
    """The blanks of some rows, with those of the covariates first.

    A *link* joins a blank to a later blank of the same row. Rows with the same pattern of blanks
    share one Cholesky factor, and patterns of the same size are factorised together.

    Attributes:
        places: among the whole table's blanks, of all but the covariates'.
        gathers: for each size, (patterns, size, size) places in a flat terms x terms matrix.
        diagonal: each blank's place in the factors, flattened and joined end to end.
        links: how many each blank has. `link_place` gives their places in the factors.
        linked: for each term with links: their span, and a sparse matrix (the term's blanks, all
            the blanks) that is to be given their values.
    """

    def __init__(self, table: Patterns, part: slice, first_blanks: Array) -> None:
        """`first_blanks` is the table's number for the first blank of each term in this `part`."""
        super().__init__(np.vstack([table.covariates[:, part], table.mask[:, part]]))
        schema, by_column, skipped = table.schema, table.by_column[:, part], len(table.covariates)
        self.part = part
        self.covariates = skipped
        self.spans = [slice(span.start + skipped, span.stop + skipped) for span in schema.spans]
        self.shapes: dict[int, Shape] = {
            place: shape_of(schema.columns[place])
            for place in np.flatnonzero(by_column.any(axis=1)).tolist()
        }
        offsets = np.repeat(first_blanks - self.starts[skipped:-1], self.per_term[skipped:])
        self.places: Array = np.arange(self.starts[skipped], len(self)) + offsets

        # The blanks in a second order: by row, and then by term.
        by_row = np.argsort(self.row, kind="stable")
        place_by_row = np.empty_like(by_row)
        place_by_row[by_row] = np.arange(len(by_row))
        per_row = self.mask.sum(axis=0)
        row_starts = np.cumsum(per_row) - per_row

        factor_of_row = self._lay_out_factors(by_column, self.term[by_row], per_row, row_starts)
        size, order = per_row[self.row], place_by_row - row_starts[self.row]
        self.diagonal = factor_of_row[self.row] + order * (size + 1)
        self.links = size - order - 1
        self._lay_out_links(by_row, place_by_row, size)

    def _lay_out_factors(
        self, by_column: Array, term_by_row: Array, per_row: Array, row_starts: Array
    ) -> Array:
        """Set `gathers`. Gives where each row's factor starts."""
        examples, pattern_of_row = distinct_rows(np.packbits(by_column, axis=0).T)
        self.gathers: list[Array] = []
        factor_starts, used = np.zeros(len(examples), dtype=int), 0
        for size in np.unique(per_row[per_row > 0]):
            patterns = np.flatnonzero(per_row[examples] == size)
            terms = term_by_row[row_starts[examples[patterns], None] + np.arange(size)]
            self.gathers.append(terms[:, :, None] * len(self.mask) + terms[:, None, :])
            factor_starts[patterns] = used + np.arange(len(patterns)) * size**2
            used += len(patterns) * size**2
        return factor_starts[pattern_of_row]

    def _lay_out_links(self, by_row: Array, place_by_row: Array, size: Array) -> None:
        """Set `link_place` and `linked`. A blank's links run down its column of the factor."""
        first_links = np.concatenate([[0], np.cumsum(self.links)]).astype(np.int32)
        steps_ahead = np.arange(1, first_links[-1] + 1) - self.per_link(first_links[:-1])
        later_blank = by_row.astype(np.int32).take(self.per_link(place_by_row) + steps_ahead)
        self.link_place = self.per_link(self.diagonal) + steps_ahead * self.per_link(size)
        self.linked: dict[int, tuple[slice, csr_array]] = {}
        for term, (start, stop) in enumerate(pairwise(self.starts)):
            span = slice(first_links[start], first_links[stop])
            if span.stop > span.start:
                no_values = np.empty(span.stop - span.start, bool)
                structure = no_values, later_blank[span], first_links[start : stop + 1] - span.start
                self.linked[term] = span, csr_array(structure, (stop - start, len(self)))

    def per_link(self, per_blank: Array) -> Array:
        return np.repeat(per_blank, self.links)
