"""The regression's terms: the inputs' own, then interactions, then curves."""

from dataclasses import dataclass, replace
from itertools import product
from typing import Any, Self

import numpy as np

from howsure.arrays import Array
from howsure.columns import Curve, Number, Schema, has_outcome
from howsure.errors import HowsureError, hint
from howsure.imputation import Holes

CURVE_SIZE = 4
MOST_CURVE_TERMS, MOST_CURVE_CELLS = 240, 20_000_000


@dataclass(frozen=True, eq=False)
class Design:
    """Derived terms are worked out from fills just as from answers, so the two always agree."""

    interactions: tuple[tuple[int, int], ...]  # pairs of columns
    products: tuple[tuple[int, int], ...]  # pairs of terms
    curves: tuple[Curve, ...]

    @classmethod
    def learn(
        cls, schema: Schema, answers: Array, holes: Holes, smooth: Any, pairs: Any, rows: float
    ) -> Self:
        names = [column.name for column in schema.columns]
        interactions = tuple((names.index(a), names.index(b)) for a, b in pairs)
        terms = [range(span.start, span.stop) for span in schema.spans]
        products = [pair for a, b in interactions for pair in product(terms[a], terms[b])]
        numbers = [
            span.start
            for column, span in zip(schema.columns, schema.spans, strict=True)
            if isinstance(column, Number) and not holes.mask[span.start].all()
            if column.unit != "factor"
        ]
        size = CURVE_SIZE
        if smooth == "auto":  # few numbers can afford finer curves, and very many can afford none
            most = min(MOST_CURVE_TERMS, max(int(rows / 1.5), 16))
            size = min(2 * size if len(numbers) <= 5 else size, most // (len(numbers) or 1))
        curves = [
            Curve.learn(term, answers[term, ~holes.mask[term]], size)
            for term in (numbers if smooth and size > 1 else [])
        ]
        return cls(interactions, tuple(products), tuple(filter(None, curves)))

    def affordable(self, answers: Array, holes: Holes, y: Array) -> Self:
        """In a very long table, keep only the curves that best explain what straight lines leave.

        `y` is (rows, outcomes), with NaN for a blank.
        """
        count = max(MOST_CURVE_CELLS // (CURVE_SIZE * len(y)), 4)
        if len(self.curves) <= count:
            return self
        rows = np.flatnonzero(has_outcome(y))
        rows = rows[:: len(rows) // 100_000 + 1]
        terms = np.vstack([answers[:, rows], np.ones(len(rows))]).T
        left = y[rows] - terms @ np.linalg.lstsq(terms, y[rows])[0]

        def explained(curve: Curve) -> float:
            basis = (curve(terms[:, curve.term]) * ~holes.mask[curve.term, rows]).T
            return float(np.square(basis @ np.linalg.lstsq(basis, left)[0]).sum())

        best = sorted(self.curves, key=explained)[-count:]
        return replace(self, curves=tuple(curve for curve in self.curves if curve in best))

    def terms(self, filled: Array) -> Array:
        """(terms, rows), from the inputs' terms."""
        products = [filled[a] * filled[b] for a, b in self.products]
        return np.vstack([filled, *products, *(curve(filled[curve.term]) for curve in self.curves)])

    def holes(self, holes: Holes) -> Holes:
        """A derived term has a hole wherever one that it rests on has."""
        mask = holes.mask
        products = [mask[a] | mask[b] for a, b in self.products]
        curves = [mask[curve.term] for curve in self.curves for _ in range(curve.size)]
        return Holes(np.vstack([mask, *products, *curves])) if products or curves else holes

    def fills(self, answers: Array, holes: Holes, fills: Array) -> Array:
        """(holes, fills) for all the terms, from those of the inputs' terms."""
        if not (self.products or self.curves):
            return fills
        parts = [fills]
        for pair in self.products:
            rows = np.flatnonzero(holes.mask[list(pair)].any(axis=0))
            sides = answers[list(pair)][:, rows].astype(fills.dtype)[..., None]
            sides = np.repeat(sides, fills.shape[1], axis=-1)
            for side, term in zip(sides, pair, strict=True):
                side[holes.mask[term, rows]] = fills[holes.of(term)]
            parts.append(sides[0] * sides[1])
        ends = np.cumsum(
            [sum(map(len, parts)), *(c.size * holes.per_term[c.term] for c in self.curves)]
        )
        every = np.empty((ends[-1], fills.shape[1]), fills.dtype)
        np.concatenate(parts, out=every[: ends[0]])
        for curve, start, end in zip(self.curves, ends, ends[1:], strict=False):
            own = fills[holes.of(curve.term)]
            curve(own, every[start:end].reshape(curve.size, *own.shape))
        return every

    def pruned(self, coef: Array, variances: Array) -> tuple[Self, Array]:
        """Without the finest wiggles of curves that have none, which would only slow prediction.

        `coef` is (draws, locations, terms), and `variances` are those of the terms. What goes adds
        up to a fiftieth of the doubt about a location. Also gives which terms stay.
        """
        power, stays = np.square(coef).mean(axis=(0, 1)) * variances, np.ones(len(variances), bool)
        first = len(power) - sum(curve.size for curve in self.curves)
        order = first + np.argsort(power[first:])
        stays[order] = np.cumsum(power[order]) > coef.var(axis=0).mean(axis=0) @ variances / 50
        own = np.split(stays[first:], np.cumsum([curve.size for curve in self.curves])[:-1])
        pairs = zip(self.curves, own, strict=False)
        curves = [replace(c, splines=c.splines[:, kept]) for c, kept in pairs if kept.any()]
        return replace(self, curves=tuple(curves)), stays

    def names(self, schema: Schema) -> list[str]:
        """Of the terms that have a coefficient worth reading: all but the curves'."""
        return schema.terms + [f"{schema.terms[a]}:{schema.terms[b]}" for a, b in self.products]

    def in_units(self, schema: Schema, intercept: Array, coef: Array) -> tuple[Array, Array]:
        """The intercept and the named coefficients (..., terms), in the inputs' own units."""
        centre, scale = schema.centre, schema.scale
        own, products = coef[..., : len(scale)] / scale, []
        intercept = intercept - own @ centre
        for place, (a, b) in enumerate(self.products, start=len(scale)):
            both = coef[..., place] / (scale[a] * scale[b])
            own[..., a] -= both * centre[b]
            own[..., b] -= both * centre[a]
            intercept = intercept + both * centre[a] * centre[b]
            products.append(both[..., None])
        return intercept, np.concatenate([own, *products], axis=-1)


def interacting(schema: Schema, interactions: Any) -> list[tuple[str, str]]:
    """The `interactions` setting, as pairs of the names of columns in use."""
    names = [column.name for column in schema.columns]
    pairs: list[tuple[str, str]] = []
    for pair in interactions or ():
        if isinstance(pair, str) or len(pair) != 2 or pair[0] == pair[1]:
            raise HowsureError(
                f"interactions holds pairs of two columns, such as [('age', 'sex')], not {pair!r}."
            )
        a, b = (schema.names[c] if c in range(len(schema.names)) else str(c) for c in pair)
        for name in {a, b}.difference(names):
            why = (
                f"is left out ({schema.left_out[name]})"
                if name in schema.left_out
                else "is not an input"
            )
            raise HowsureError(f"interactions names {name!r}, which {why}.{hint(name, names)}")
        if (a, b) not in pairs and (b, a) not in pairs:
            pairs.append((a, b))
    return pairs
