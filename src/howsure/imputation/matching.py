"""Fills that look like a column's real values: in its zeros, its tail and its steps.

Given the rest of its row, a term has a normal distribution under the row's component. A real column
departs from that, and differently where its mean is low and where it is high. So the training rows
are sorted into bins by that mean. In each, a draw z becomes the real value of the same rank:

    x = (quantile function of the bin's real values)(CDF of the bin's draws at z)

Where the rest says little, this is predictive mean matching (Little 1988), from a table of
quantiles in place of donors. Where the rest determines the term, it changes nothing. A column that
the model describes as well as chance allows is not matched, as that would only add noise.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from howsure.arrays import Array
from howsure.columns import Column, Number
from howsure.columns.number import grain_of
from howsure.imputation.conditional import Table
from howsure.imputation.input_model import ColumnModel

ROWS_PER_BIN, MOST_BINS = 60, 16
CLEAR_ERRORS = 3
LEVELS = (np.arange(50) + 0.5) / 50


class Completed:
    """One draw of a table's components and blanks."""

    def __init__(self, model: ColumnModel, table: Table, rng: np.random.Generator) -> None:
        given = model.given(table)
        fills, components = given.sample_with_components(1, rng, possible=True)
        self.gaussians = given.gaussians
        self.terms = fills.table()
        self.components = np.zeros(table.rows, int) if components is None else components[:, 0]

    def redrawn(self, term: int, rows: Array, rng: np.random.Generator) -> tuple[Array, Array]:
        """The term's mean given the rest of each of these rows, and a normal draw around that."""
        own = self.components[rows]
        precisions = self.gaussians.precisions[:, term][own]
        deviations = self.terms[:, rows].T - self.gaussians.means[own]
        variances = 1 / precisions[:, term]
        means = self.terms[term, rows] - np.vecdot(precisions, deviations) * variances
        return means, rng.normal(means, np.sqrt(variances))


class Matching(NamedTuple):
    """For one term. `drawn` and `real` are (bins, LEVELS), and `edges` lie between the bins."""

    term: int
    edges: Array
    drawn: Array
    real: Array

    def __call__(self, means: Array, draws: Array) -> Array:
        """Past a bin's outermost quantiles, a draw keeps its distance from them."""
        values, bins = np.empty(len(draws)), np.searchsorted(self.edges, means, side="right")
        for place, (drawn, real) in enumerate(zip(self.drawn, self.real, strict=True)):
            own = draws[bins == place]
            beyond = own - own.clip(drawn[0], drawn[-1])
            beyond *= np.where(beyond < 0, real[0] < real[1], real[-2] < real[-1])
            values[bins == place] = np.interp(own, drawn, real) + beyond
        return values


def learn_matchings(
    versions: Sequence[ColumnModel], table: Table, rng: np.random.Generator
) -> list[Matching]:
    """For each column of one term, from the rows that answer it, under several `versions`."""
    completions = [Completed(version, table, rng) for version in versions]
    matchings = []
    for column, span in zip(table.schema.columns, table.schema.spans, strict=True):
        term, rows = span.start, np.flatnonzero(~table.unknown.mask[span.start])
        if span.stop - span.start > 1 or len(rows) < ROWS_PER_BIN:
            continue
        means, draws = np.hstack([own.redrawn(term, rows, rng) for own in completions])
        real = np.tile(table.terms[term, rows], len(completions))
        count = min(len(rows) // ROWS_PER_BIN, MOST_BINS)
        edges = np.unique(np.quantile(means, np.arange(count) / count, method="lower"))[1:]
        bins = np.searchsorted(edges, means, side="right")
        own_bins = [bins == place for place in range(len(edges) + 1)]
        drawn, real = (
            np.array([np.quantile(own[b], LEVELS) for b in own_bins]) for own in (draws, real)
        )
        if _clearly_differ(drawn, real, len(rows)):
            matchings.append(
                Matching(term, *(_blurred(column, own) for own in (edges, drawn, real)))
            )
    return matchings


def _clearly_differ(drawn: Array, real: Array, rows: int) -> bool:
    """By the sum of the bins' Cramér-von Mises statistics. By chance, each has a mean of 1 / 6 and
    a variance of 1 / 45 (Anderson and Darling 1952)."""
    ranks = [np.interp(values, own, LEVELS) for values, own in zip(real, drawn, strict=True)]
    statistic, bins = rows * np.mean(np.square(ranks - LEVELS)), len(real)
    return bool(statistic > bins / 6 + CLEAR_ERRORS * np.sqrt(bins / 45))


def _blurred(column: Column, terms: Array) -> Array:
    """As the column's own quantiles are, so that none is a person's exact measurement."""
    if not isinstance(column, Number):
        return terms
    grain = grain_of(column.sd)
    return np.asarray(
        (np.round((terms * column.sd + column.mean) / grain) * grain - column.mean) / column.sd
    )


def matched(
    model: ColumnModel, matchings: Sequence[Matching], table: Table, rng: np.random.Generator
) -> Array:
    """(terms, rows): one completed table. Its blanks are drawn jointly, and then matched in
    turn."""
    completed = Completed(model, table, rng)
    for matching in matchings:
        rows = np.flatnonzero(table.unknown.mask[matching.term])
        if len(rows):
            completed.terms[matching.term, rows] = matching(
                *completed.redrawn(matching.term, rows, rng)
            )
    return completed.terms
