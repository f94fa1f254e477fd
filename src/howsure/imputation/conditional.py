"""The distribution of a table's blanks, given its answers and one draw of the input model."""

from typing import Any

import numpy as np
from scipy.sparse import csr_array

from howsure.arrays import Array
from howsure.imputation.blanks import Blanks


class Conditional:
    """Each blank column is regressed on the answers and on the row's blanks that are drawn already.

    All the regressions come from the Cholesky factor of one precision matrix. So a row's blanks
    are drawn jointly and afresh, and a total that is blank along with its items cannot get stuck.
    """

    def __init__(
        self, blanks: Blanks, answers: Array, mean: Array, precision: Array, dtype: Any = float
    ) -> None:
        """`answers` is (terms, rows), with 0 in every hole."""
        self.blanks, self.dtype = blanks, dtype
        parts = [np.linalg.cholesky(precision.take(gather)).ravel() for gather in blanks.gathers]
        factors = np.concatenate([*parts, []])
        sd = 1 / factors[blanks.diagonal]
        slopes = factors[blanks.link_place] * blanks.per_link(-sd)
        pull = (precision @ mean)[blanks.term] - (precision @ answers).take(blanks.flat)

        self.regressions: dict[int, Any] = {}
        narrow = slopes.astype(dtype, copy=False)
        for term in np.flatnonzero(blanks.per_term).tolist():
            holes = blanks.of(term)
            starts = blanks.link_starts[holes.start : holes.stop + 1]
            links = slice(starts[0], starts[-1])
            if links.stop > links.start:
                later = blanks.link_to[links]
                pull[later] += slopes[links] * np.repeat(pull[holes], blanks.links[holes])
            if links.stop > links.start and term >= blanks.lead:
                self.regressions[term] = csr_array(
                    (narrow[links], later, starts - starts[0]), (len(starts) - 1, len(blanks))
                )
        self.intercepts = (pull * sd * sd).astype(dtype)[:, None]
        self.sd = sd.astype(dtype)[:, None]

    def mean(self) -> Array:
        """(holes,)."""
        values = np.zeros((len(self.blanks), 1), self.dtype)
        for term in range(len(self.blanks.per_term) - 1, -1, -1):
            self._regress(term, values)
        return values[:, 0]

    def draw(self, ranks: Array, by_column: bool = False, possible: bool = False) -> Array:
        """(holes, fills), without the leading terms. Levels are always real levels.

        Args:
            ranks: (holes, fills); or, `by_column`, (columns, fills) for all the rows alike.
            possible: keep numbers to values that their column could hold, at some cost to
                the covariance.
        """
        blanks, skipped = self.blanks, self.blanks.starts[self.blanks.lead]
        values = np.empty((len(blanks), ranks.shape[1]), self.dtype)
        for place, shape in reversed(blanks.shapes.items()):
            span = blanks.spans[place]
            for term in range(span.stop - 1, span.start - 1, -1):
                self._regress(term, values)
            first = blanks.of(span.start)
            means = values[blanks.of(span)].reshape(span.stop - span.start, -1, ranks.shape[1])
            own = place if by_column else slice(first.start - skipped, first.stop - skipped)
            chance = ranks[own].astype(np.intp)
            means[:] = shape.draw(means, self.sd[first], chance, possible)
        return values[skipped:]

    def _regress(self, term: int, values: Array) -> None:
        holes = self.blanks.of(term)
        if term in self.regressions:
            np.add(self.regressions[term] @ values, self.intercepts[holes], out=values[holes])
        else:
            values[holes] = self.intercepts[holes]
