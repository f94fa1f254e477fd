"""How unlike the training rows a row is, on the answers that it gives.

It starts from the answers' squared Mahalanobis distance d under the input model. A rare level or a
long tail makes that large in rows that are quite ordinary. So each answer's own squared distance z
is traded for the squared normal score s of its rank in its column:

    d * sum of (1 + s) / sum of (terms + z)

For normal columns this is d itself, which is chi-squared with a degree of freedom for each answer.
Its cube root is then nearly normal (Wilson and Hilferty 1931), and standardised is the row's
*score*.

Real tables follow no model exactly, so a score becomes a share of rows by comparison with the
training rows' own scores, with about as many of their answers given.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import ndtr, ndtri

from howsure.arrays import Array, slices
from howsure.columns import Column, Number
from howsure.imputation.input_model import InputModel
from howsure.work import each

SHARES = np.array([0.001, 0.01, *np.linspace(0.05, 0.95, 19), 0.98, 0.99, 0.995, 0.999])
"""At which the training rows' scores are kept."""

TAIL = 0.9
"""A small table says little of the highest scores. They are taken to reach at least as far as an
exponential tail from this share on."""

COUNT_RATIO = 2.5
"""Between the numbers of answers for which scores are kept."""

ROWS_RANGE, MOST_CUBED_TERMS = (200, 2000), 2e10
"""For each such number: as many rows as keep the work, which is the cube of the terms, under
this."""

MOST_NORMAL_SCORE = 3.0
"""Within a column's range. Its distribution is not kept more finely."""

ROWS_AT_ONCE = 1024


@dataclass(frozen=True, eq=False)
class Familiarity:
    """`quantiles` is (counts, SHARES): of the training rows' scores, from so many answers."""

    counts: Array
    quantiles: Array

    @classmethod
    def learn(cls, model: InputModel, values: Array, rng: np.random.Generator) -> Self:
        most = int(np.clip(MOST_CUBED_TERMS / len(model.schema.terms) ** 3, *ROWS_RANGE))
        answered = np.flatnonzero(~np.isnan(values).all(axis=0))
        values = values[:, np.resize(rng.permutation(answered), most)]
        # Each row's answers get a random order, which its blanks come last in.
        turns = np.argsort(np.argsort(rng.random(values.shape) + np.isnan(values), axis=0), axis=0)
        usual = np.median((~np.isnan(values)).sum(axis=0))
        steps = 1 + int(np.ceil(np.log(usual) / np.log(COUNT_RATIO)))
        counts = np.unique(np.geomspace(1, usual, steps).round())

        def quantiles(count: float) -> Array:
            given = values if count == counts[-1] else np.where(turns < count, values, np.nan)
            return _quantiles(_scores(model, given, were_learned_from=True))

        return cls(counts, np.array(list(each(quantiles, counts.tolist()))))

    def shares(self, scores: Array, counts: Array) -> Array:
        """Of the training rows with a lower score. Past the highest kept, the tail goes on."""
        log_rest, shares = np.log1p(-SHARES), np.empty(len(scores))
        nearest = np.abs(np.log(self.counts / counts[:, None])).argmin(axis=1)
        for place, quantiles in enumerate(self.quantiles):
            own = scores[nearest == place]
            width = (quantiles[-1] - quantiles[-2]) / (log_rest[-2] - log_rest[-1])
            beyond = np.maximum(own - quantiles[-1], 0) / width
            shares[nearest == place] = -np.expm1(np.interp(own, quantiles, log_rest) - beyond)
        return shares


def novelty(model: InputModel, familiarity: Familiarity | None, values: Array) -> Array:
    """(rows,), and 0 without any answer. Without `familiarity`, the model is taken at its word."""
    counts = (~np.isnan(values)).sum(axis=0)
    parts = slices(len(counts), ROWS_AT_ONCE)
    scores = np.concatenate([[], *each(lambda rows: _scores(model, values[:, rows]), parts)])
    shares = familiarity.shares(scores, np.maximum(counts, 1)) if familiarity else ndtr(scores)
    return np.where(counts, shares, 0)


def _scores(model: InputModel, values: Array, were_learned_from: bool = False) -> Array:
    by_rank, by_distance = np.zeros((2, values.shape[1]))
    for place, (column, cells) in enumerate(zip(model.schema.columns, values, strict=True)):
        is_given = ~np.isnan(cells)
        by_rank[is_given] += 1 + _by_rank(column, cells[is_given])
        by_distance[is_given] += len(column.centre) + model.distances_alone(place, cells[is_given])
    squares = model.distances(values, were_learned_from) * by_rank / np.maximum(by_distance, 1)
    counts = np.maximum((~np.isnan(values)).sum(axis=0), 1)
    variance = 2 / (9 * counts)
    return np.asarray((np.cbrt(squares / counts) - 1 + variance) / np.sqrt(variance))


def _by_rank(column: Column, cells: Array) -> Array:
    """s of the formula above."""
    if not isinstance(column, Number):
        shares = column.shares
        as_rare = (shares[:, None] > shares) @ shares + (shares[:, None] == shares) @ shares / 2
        return np.asarray(np.square(ndtri(as_rare / 2))[cells.astype(int)])
    (terms,) = column.encode(cells)
    normal = np.abs(ndtri(column.rank(cells))).clip(max=MOST_NORMAL_SCORE)
    past_range = np.abs(terms - column.encode(cells.clip(column.low, column.high))[0])
    return np.asarray(np.square(normal + past_range))


def _quantiles(scores: Array) -> Array:
    """Strictly increasing, and for a score that many rows share, at the first of these."""
    quantiles = np.quantile(scores, SHARES)
    start = np.quantile(scores, TAIL)
    width = np.maximum(scores - start, 0).mean() / (1 - TAIL)
    exponential = start + width * np.log((1 - TAIL) / (1 - SHARES))
    quantiles = np.where(SHARES > TAIL, np.maximum(quantiles, exponential), quantiles)
    return np.asarray(quantiles + 1e-3 * np.arange(1, len(SHARES) + 1))
