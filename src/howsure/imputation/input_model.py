"""The fitted model of the inputs, from which a new row's blanks are filled."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from howsure.arrays import Array
from howsure.columns import Curve, Number, Schema
from howsure.imputation.blanks import Blanks, Holes
from howsure.imputation.conditional import Conditional
from howsure.imputation.moments import Moments
from howsure.imputation.shapes import random_ranks

MOST_ROWS, MOST_BENDS, BEND_SIZE = 20_000, 12, 2


@dataclass(frozen=True, eq=False)
class InputModel:
    """One Gaussian over some *bends* and then the terms.

    A bend is a curved function of a number. Where that number is given, its bend informs the
    blanks too, so that short and long sleep can both point to poor health. Bends are never drawn.
    """

    moments: Moments
    bends: tuple[Curve, ...]

    @classmethod
    def learn(
        cls,
        moments: Moments,
        schema: Schema,
        values: Array,
        weights: Array,
        rng: np.random.Generator,
    ) -> Self:
        """Add to the terms' `moments` those bends that the terms clearly predict."""
        plain, rows = cls(moments, ()), rng.permutation(len(weights))[:MOST_ROWS]
        weights = weights[rows] / weights[rows].sum()
        chance = len(schema.terms) * (weights @ weights)  # the share that noise would explain
        if chance > 0.2:
            return plain
        terms, holes, given = plain.given(schema, values[:, rows])
        curves = [
            curve
            for column, span in zip(schema.columns, schema.spans, strict=True)
            if isinstance(column, Number) and not holes.mask[span.start].all()
            if (curve := Curve.learn(span.start, terms[span][~holes.mask[span]], BEND_SIZE))
        ]
        terms.put(holes.flat, given.draw(random_ranks(rng, (len(holes), 1))))
        centred = terms - (terms @ weights)[:, None]
        inverse = np.linalg.inv((centred * weights) @ centred.T + 1e-3 * np.eye(len(terms)))
        found = []
        for curve in curves:
            bend = curve(terms[curve.term])
            products = (bend * weights) @ centred.T
            variances = np.square(bend) @ weights - np.square(bend @ weights)
            explained = np.vecdot(products @ inverse, products) / (variances + 1e-12) + 1e-12
            if explained.max() > max(0.02, chance * (1 + 8 / np.sqrt(len(terms)))):
                slopes = products @ inverse * np.maximum(1 - chance / explained, 0)[:, None]
                found.append((explained.max(), curve, slopes, bend - slopes @ terms))
        if not found:
            return plain
        _, bends, parts, rests = zip(*sorted(found, key=lambda f: -f[0])[:MOST_BENDS], strict=True)
        spread, rest = np.vstack([*parts, np.eye(len(terms))]), np.vstack(rests)
        mean, covariance = spread @ moments.mean, spread @ moments.covariance @ spread.T
        own = slice(len(rest))
        mean[own] += rest @ weights
        noise = np.atleast_2d(np.cov(rest, aweights=weights))
        covariance[own, own] += noise + np.diag(0.01 * noise.diagonal() + 1e-6)
        return cls(Moments(mean, covariance, moments.rows), bends)

    def given(
        self, schema: Schema, values: Array, dtype: type = float
    ) -> tuple[Array, Holes, Conditional]:
        """The terms with 0 in each hole, the holes, and their distribution."""
        answers, blank = schema.encode(values), np.isnan(values)
        terms = [bend.term for bend in self.bends for _ in range(bend.size)]
        unknown = np.repeat(blank, schema.widths, axis=0)[terms]
        known = np.vstack([*(bend(answers[bend.term]) for bend in self.bends), answers])
        known[: len(unknown)] *= ~unknown
        holes, moments = Blanks(schema, blank, unknown), self.moments
        return answers, holes, Conditional(holes, known, moments.mean, moments.precision, dtype)

    def fill(
        self, schema: Schema, values: Array, ranks: Array, possible: bool = False
    ) -> tuple[Array, Holes, Array]:
        """The terms with 0 in each hole; the holes; and (holes, fills), the same for any batch."""
        if not np.isnan(values).any():
            answers = schema.encode(values)
            return answers, Holes(np.zeros(answers.shape, bool)), np.zeros((0, ranks.shape[1]))
        answers, holes, given = self.given(schema, values, float if possible else np.float32)
        return answers, holes, given.draw(ranks, True, possible)
