"""The distribution of a table's blanks, given its answers and one draw of the input model."""

from copy import copy
from dataclasses import dataclass
from typing import Any

import numpy as np

from howsure.arrays import Array
from howsure.imputation.blanks import Batch, Blanks


@dataclass(frozen=True, eq=False)
class Conditional:
    """Each blank column is regressed on the answers and on the row's blanks that are drawn already.

    All the regressions come from the Cholesky factor of one precision matrix. So a row's blanks
    are drawn jointly and afresh, and a total that is blank along with its items cannot get stuck.
    """

    blanks: Blanks
    answers: Array  # (leading terms + terms, rows), with 0 in every hole
    centre: Array
    precision: Array
    dtype: Any = float

    def mean(self) -> Array:
        """(holes,)."""
        means = np.empty(len(self.blanks), self.dtype)
        for batch in self.blanks.batches():
            means[batch.places] = Regressions(self, batch).mean()
        return means

    def draw(self, ranks: Array, by_column: bool = False, possible: bool = False) -> Array:
        """(holes, fills).

        Args:
            ranks: (holes, fills); or, `by_column`, (columns, fills) for all the rows alike.
            possible: keep to values that the columns could hold, at some cost to the means
                and the covariance.
        """
        fills = np.empty((len(self.blanks), ranks.shape[1]), self.dtype)
        for batch in self.blanks.batches():
            if batch.rows == self.blanks.rows:
                return Regressions(self, batch).draw(ranks, by_column, possible)
            own = ranks if by_column else ranks.take(batch.places, axis=0)
            fills[batch.places] = Regressions(self, batch).draw(own, by_column, possible)
        return fills


class Regressions:
    """Of each hole of one batch on the later holes of its row."""

    def __init__(self, given: Conditional, batch: Batch) -> None:
        self.batch, precision, dtype = batch, given.precision, given.dtype
        parts = [np.linalg.cholesky(precision.take(gather)).ravel() for gather in batch.gathers]
        factors = np.concatenate([*parts, []])
        sd = 1 / factors.take(batch.diagonal)
        slopes = factors.take(batch.link_place) * batch.per_link(-sd)
        pull = (precision @ given.centre).take(batch.term)
        pull -= (precision @ given.answers[:, batch.part]).take(batch.flat)

        self.slopes: dict[int, Any] = {}
        narrow = slopes.astype(dtype, copy=False)
        for term, (span, pattern) in batch.linked.items():
            holes = batch.of(term)
            np.add.at(pull, pattern.indices, slopes[span] * pull[holes].repeat(batch.links[holes]))
            self.slopes[term] = copy(pattern)
            self.slopes[term].data = narrow[span]
        self.intercepts = (pull * sd * sd).astype(dtype)[:, None]
        self.sd = sd.astype(dtype)[:, None]

    def mean(self) -> Array:
        batch, values = self.batch, np.empty_like(self.intercepts)
        for term in range(len(batch.per_term) - 1, batch.lead - 1, -1):
            self._regress(term, values)
        return np.asarray(values[batch.starts[batch.lead] :, 0])

    def draw(self, ranks: Array, by_column: bool, possible: bool) -> Array:
        batch, skipped = self.batch, self.batch.starts[self.batch.lead]
        values = np.empty((len(batch), ranks.shape[1]), self.sd.dtype)
        for place, shape in reversed(batch.shapes.items()):
            span = batch.spans[place]
            for term in range(span.stop - 1, span.start - 1, -1):
                self._regress(term, values)
            first = batch.of(span.start)
            means = values[batch.of(span)].reshape(span.stop - span.start, -1, ranks.shape[1])
            own = place if by_column else slice(first.start - skipped, first.stop - skipped)
            chance = ranks[own].astype(np.intp)
            means[:] = shape.draw(means, self.sd[first], chance, possible)
        return values[skipped:]

    def _regress(self, term: int, values: Array) -> None:
        holes = self.batch.of(term)
        if term in self.slopes:
            np.add(self.slopes[term] @ values, self.intercepts[holes], out=values[holes])
        else:
            values[holes] = self.intercepts[holes]
