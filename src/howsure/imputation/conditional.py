"""The distribution of a table's blanks, given its answers and a Gaussian over all the terms.

With mean mu and precision Q, a row's blanks b given its known terms k are Gaussian, with

    precision Q[b, b]   and   Q[b, b] @ mean = h = (Q @ mu)[b] - Q[b, k] @ x[k]

Let Q[b, b] = L L'. Column i of L is then the regression of blank i on the later blanks j (Rue and
Held 2005, section 2.4): its sd is 1 / L[i, i], and its slopes are -L[j, i] / L[i, i]. Its intercept
comes from forward substitution in h.

Blanks are drawn from the last to the first, each with its column's own shape. So a row's blanks
are drawn jointly and afresh, and a total that is blank along with its items cannot get stuck.
"""

from copy import copy
from dataclasses import dataclass

import numpy as np
from numpy.typing import DTypeLike
from scipy.sparse import csr_array

from howsure.arrays import Array
from howsure.imputation.patterns import Batch, Patterns


@dataclass(frozen=True, eq=False)
class Conditional:
    blanks: Patterns
    known: Array  # (covariates + terms, rows), with 0 in every blank
    centre: Array
    precision: Array
    dtype: DTypeLike = float

    def mean(self) -> Array:
        """(blanks,)."""
        means = np.empty(len(self.blanks), self.dtype)
        for batch in self.blanks.batches():
            means[batch.places] = Regressions(self, batch).mean()
        return means

    def draw(self, uniforms: Array, by_column: bool = False, possible: bool = False) -> Array:
        """(blanks, fills).

        Args:
            uniforms: (blanks, fills); or, `by_column`, (columns, fills) for all the rows alike.
            possible: keep to values that the columns could hold, at some cost to the means
                and the covariance.
        """
        fills = np.empty((len(self.blanks), uniforms.shape[1]), self.dtype)
        for batch in self.blanks.batches():
            if batch.rows == self.blanks.rows:  # the only batch, which needs no copying
                return Regressions(self, batch).draw(uniforms, by_column, possible)
            own = uniforms if by_column else uniforms.take(batch.places, axis=0)
            fills[batch.places] = Regressions(self, batch).draw(own, by_column, possible)
        return fills


class Regressions:
    """Of each blank of one batch, on the later blanks of its row."""

    def __init__(self, given: Conditional, batch: Batch) -> None:
        self.batch = batch
        precision, dtype = given.precision, given.dtype
        factors = [np.linalg.cholesky(precision.take(gather)).ravel() for gather in batch.gathers]
        joined = np.concatenate([*factors, []])
        sd = 1 / joined.take(batch.diagonal)
        slopes = joined.take(batch.link_place) * batch.per_link(-sd)
        h = (precision @ given.centre).take(batch.term)
        h -= (precision @ given.known[:, batch.part]).take(batch.flat)

        self.slopes: dict[int, csr_array] = {}
        narrow_slopes = slopes.astype(dtype, copy=False)
        for term, (links, structure) in batch.linked.items():
            own = batch.of(term)
            # Forward substitution: each blank passes its share of h on to the later ones.
            np.add.at(h, structure.indices, slopes[links] * h[own].repeat(batch.links[own]))
            self.slopes[term] = copy(structure)
            self.slopes[term].data = narrow_slopes[links]
        self.intercepts = (h * sd * sd).astype(dtype)[:, None]
        self.sd = sd.astype(dtype)[:, None]

    def mean(self) -> Array:
        batch, values = self.batch, np.empty_like(self.intercepts)
        for term in reversed(range(batch.covariates, len(batch.per_term))):
            self._regress(term, values)
        return np.asarray(values[batch.starts[batch.covariates] :, 0])

    def draw(self, uniforms: Array, by_column: bool, possible: bool) -> Array:
        batch, fills = self.batch, uniforms.shape[1]
        skipped = batch.starts[batch.covariates]
        values = np.empty((len(batch), fills), self.sd.dtype)
        for place, shape in reversed(batch.shapes.items()):
            span = batch.spans[place]
            for term in reversed(range(span.start, span.stop)):
                self._regress(term, values)
            means = values[batch.of(span)].reshape(span.stop - span.start, -1, fills)
            first = batch.of(span.start)  # a column takes one uniform, however many terms it has
            own = place if by_column else slice(first.start - skipped, first.stop - skipped)
            means[:] = shape.draw(means, self.sd[first], uniforms[own].astype(np.intp), possible)
        return values[skipped:]

    def _regress(self, term: int, values: Array) -> None:
        """Put in `values` the term's means, given the later blanks that are there already."""
        own = self.batch.of(term)
        if term in self.slopes:
            np.add(self.slopes[term] @ values, self.intercepts[own], out=values[own])
        else:
            values[own] = self.intercepts[own]
