"""A low-rank input model, for tables too wide for a full covariance.

Each term is a few factors' weighted sum plus its own noise. The outcome is regressed on the
*scores* that a complete row would get, so a complete row has no doubt about them, and a row with
blanks has the exact Gaussian doubt. The loadings are a variational estimate, and are not sampled.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from scipy.special import ndtri

from howsure.arrays import Array
from howsure.columns import Number, Schema, has_outcome
from howsure.errors import HowsureError
from howsure.imputation.blanks import Holes
from howsure.imputation.shapes import NORMAL, random_ranks, shape_of
from howsure.work import progress

MOST_FACTORS, MOST_AUTO_FACTORS = 200, 50
MOST_KEPT = 100
ROUNDS = 20
LEAST_NOISE = 0.05
AT_ONCE = 1024


@dataclass(frozen=True, eq=False)
class FactorModel:
    mean: Array
    loadings: Array  # (terms, factors)
    noise: Array
    kept: tuple[int, ...] = ()  # columns that enter the regression beside the factors

    @classmethod
    def learn(
        cls, schema: Schema, values: Array, factors: int | None, rng: np.random.Generator
    ) -> Self:
        """Variational EM over the known cells, with a learned prior sd for each factor."""
        terms, known = schema.encode(values, np.float32), _known(schema, values)
        if factors and factors > (most := min(MOST_FACTORS, *terms.shape)):
            raise HowsureError(f"factors is {factors}, and this table allows at most {most}.")
        loadings = _principal_loadings(terms, known, factors, rng)
        count, factors = known.sum(axis=1), loadings.shape[1]
        mean, noise = np.zeros(len(terms)), np.ones(len(terms))
        squares = np.einsum("tr,tr->t", terms, terms, dtype=float)
        second = _outer(loadings)
        with progress("Finding factors", ROUNDS) as advance:
            for _ in range(ROUNDS):
                scores, doubt = _posterior(terms, known, mean, loadings, second, noise)
                # Whitening the scores is a free move that EM would take hundreds of rounds over.
                scores -= scores.mean(axis=0)
                white = np.linalg.inv(np.linalg.cholesky((_outer(scores) + doubt).mean(axis=0)))
                scores = np.column_stack([scores @ white.T, np.ones(len(scores))])
                moments = _outer(scores)
                moments[:, :-1, :-1] += white @ doubt @ white.T
                precision = _masked_sums(known, moments) / noise[:, None, None]
                precision += np.diag(np.append(1 / (np.mean(loadings**2, axis=0) + 1e-6), 1))
                products = terms @ scores.astype(np.float32)
                covariance = np.linalg.inv(precision)
                both = (covariance @ (products / noise[:, None])[..., None])[..., 0]
                left = (squares - np.vecdot(both, products) + 2) / (count + 2)
                before, noise = noise, np.maximum(left, LEAST_NOISE)
                loadings, mean = both[:, :factors], both[:, -1]
                second = _outer(loadings) + covariance[:, :-1, :-1]
                advance(1)
                if np.abs(noise - before).mean() < 5e-4:
                    break
        return cls(mean, loadings, noise + np.trace(covariance, axis1=1, axis2=2))

    @cached_property
    def _complete_doubt(self) -> Array:
        scaled = self.loadings / self.noise[:, None]
        return np.linalg.inv(np.eye(scaled.shape[1]) + scaled.T @ self.loadings)

    @property
    def projection(self) -> Array:
        """(factors, terms): from a complete row's centred terms to its scores."""
        return np.asarray(self._complete_doubt @ (self.loadings / self.noise[:, None]).T)

    def reduced(self, schema: Schema) -> Schema:
        """The columns that the outcome is regressed on."""
        ends = np.array([-3.0, 0, 3]), np.array([0, 0.5, 1])
        factors = [
            Number(f"factor {place + 1}", "factor", 0, 1, 0, False, *ends)
            for place in range(self.loadings.shape[1])
        ]
        return replace(schema, columns=(*factors, *(schema.columns[place] for place in self.kept)))

    def in_terms(self, schema: Schema, intercept: Array, coef: Array) -> tuple[Array, Array]:
        """Coefficients of the reduced columns as those of all the columns, in the user's units."""
        factors, terms = self.loadings.shape[1], np.arange(len(schema.terms))
        kept = np.concatenate([terms[:0], *(terms[schema.spans[place]] for place in self.kept)])
        own = coef[..., :factors] @ (self.projection / schema.scale)
        intercept = intercept - own @ (schema.centre + self.mean * schema.scale)
        own[..., kept] += coef[..., factors : factors + len(kept)]
        return intercept, np.concatenate([own, coef[..., factors + len(kept) :]], axis=-1)

    def fill(self, schema: Schema, values: Array, ranks: Array) -> tuple[Array, Holes, Array]:
        """As `InputModel.fill`, for the reduced columns."""
        scores = FactorScores(self, schema, values, float)
        return scores.answers, scores.holes, scores.draw(ranks[:, None])

    def fill_all(self, schema: Schema, values: Array, ranks: Array) -> tuple[Holes, Array]:
        """The holes and fills of the table's own columns."""
        factors, every = (
            self.loadings.shape[1],
            replace(self, kept=tuple(range(len(schema.columns)))),
        )
        _, holes, fills = every.fill(schema, values, ranks)
        return Holes(holes.mask[factors:]), fills[holes.starts[factors] :]

    def scores(self, schema: Schema, values: Array, y: Array, wanted: set[str]) -> "FactorScores":
        """Also keep the `wanted` columns, and any that clearly add to what the factors predict."""
        terms, known = schema.encode(values, np.float32), _known(schema, values)
        second = _outer(self.loadings)
        scores, _ = _posterior(terms, known, self.mean, self.loadings, second, self.noise)
        rows = has_outcome(y)
        basis = np.column_stack([scores[rows], np.ones(rows.sum())])
        ridge = np.linalg.solve(basis.T @ basis + np.eye(basis.shape[1]), basis.T @ y[rows])
        left = y[rows] - basis @ ridge
        z = np.zeros(len(schema.columns))
        for place, span in enumerate(schema.spans):
            own = terms[span] - self.loadings[span] @ scores.T - self.mean[span, None]
            own = (own * known[span])[:, rows]
            # The larger of two variances, so that neither a rare level nor a rare outcome misleads.
            squares = np.maximum(own**2 @ left**2, np.outer((own**2).sum(axis=1), left.var(axis=0)))
            z[place] = np.max(np.abs(own @ left) / np.sqrt(squares + 1e-12))
        bar = -ndtri(0.05 / (len(schema.terms) * y.shape[1]))
        best = [int(place) for place in np.argsort(-z)[:MOST_KEPT] if z[place] > bar]
        named = [place for place, column in enumerate(schema.columns) if column.name in wanted]
        del terms, known
        return FactorScores(replace(self, kept=tuple(sorted({*best, *named}))), schema, values)


class FactorScores:
    """The reduced columns of one table, and what their holes could be."""

    def __init__(
        self, model: FactorModel, schema: Schema, values: Array, dtype: type = np.float32
    ) -> None:
        self.model, self.schema, self.dtype = model, model.reduced(schema), dtype
        self.spans = [schema.spans[place] for place in model.kept]
        terms, known = schema.encode(values, dtype), _known(schema, values)
        second = _outer(model.loadings) if dtype == np.float32 else None
        self.centre, doubt = _posterior(
            terms, known, model.mean, model.loadings, second, model.noise
        )
        factors, self.unsure = self.centre.shape[1], ~known.all(axis=0)
        extra = doubt[self.unsure] - model._complete_doubt
        values, vectors = np.linalg.eigh(extra)  # the symmetric root is the same in any batch
        self.roots = ((vectors * np.sqrt(np.maximum(values, 0))[:, None]) @ vectors.mT).astype(
            dtype
        )
        self.answers = np.vstack(
            [self.centre.T * ~self.unsure, *(terms[span] for span in self.spans)]
        )
        self.holes = Holes(
            np.vstack([*[self.unsure] * factors, *(~known[span] for span in self.spans)])
        )

    def draw(self, ranks: Array) -> Array:
        """(holes, fills). `ranks` is (columns, 1 or rows with blanks, fills)."""
        factors, model = self.centre.shape[1], self.model
        chance = NORMAL[ranks[:factors]].astype(self.dtype, copy=False).swapaxes(0, 1)
        scores = self.roots @ chance + self.centre[self.unsure, :, None].astype(self.dtype)
        parts = [scores.swapaxes(0, 1).reshape(-1, ranks.shape[-1])]
        for place, span in enumerate(self.spans, start=factors):
            blank = self.holes.mask[self.schema.spans[place].start, self.unsure]
            means = (model.loadings[span] @ scores[blank]).swapaxes(0, 1) + model.mean[
                span, None, None
            ]
            own = ranks[place, blank] if ranks.shape[1] > 1 else ranks[place]
            sd = np.sqrt(model.noise[span][:1])
            drawn = shape_of(self.schema.columns[place]).draw(means, sd, own, False)
            parts.append(drawn.reshape(-1, ranks.shape[-1]))
        return np.concatenate(parts, dtype=self.dtype)

    def propose(self, filled: Array, count: int, rng: np.random.Generator) -> tuple[None, Array]:
        return None, self.draw(
            random_ranks(rng, (len(self.schema.columns), len(self.roots), count))
        )

    def start(self, rng: np.random.Generator) -> Array:
        filled = self.answers.astype(np.float32)
        filled.put(self.holes.flat, self.propose(filled, 1, rng)[1])
        return filled


def _known(schema: Schema, values: Array) -> Array:
    return np.repeat(~np.isnan(values), schema.widths, axis=0)


def _outer(vectors: Array) -> Array:
    return np.asarray(vectors[:, :, None] * vectors[:, None, :])


def _parts(count: int) -> Iterator[slice]:
    return (slice(start, start + AT_ONCE) for start in range(0, count, AT_ONCE))


def _masked_sums(mask: Array, matrices: Array) -> Array:
    """For each row of `mask`, the sum of the symmetric `matrices` that it marks."""
    size = matrices.shape[1]
    upper, places = np.triu_indices(size), np.zeros((size, size), dtype=int)
    places[upper] = places.T[upper] = np.arange(len(upper[0]))
    packed = matrices[:, upper[0], upper[1]].astype(np.float32)
    sums = np.vstack([mask[part].astype(np.float32) @ packed for part in _parts(len(mask))])
    return sums.take(places, axis=1).astype(float)


def _posterior(
    terms: Array, known: Array, mean: Array, loadings: Array, second: Array | None, noise: Array
) -> tuple[Array, Array]:
    """The factors' mean and covariance for each row. `second` is E[loadings loadings'].

    Without it, rows are worked on one by one, which is exact, and quicker for a few.
    """
    scaled = loadings / noise[:, None]
    if second is None:
        root = loadings / np.sqrt(noise)[:, None]
        precision = np.array([(part := root[row]).T @ part for row in known.T])
    else:
        precision = _masked_sums(known.T, second / noise[:, None, None])
    doubt = np.linalg.inv(precision + np.eye(loadings.shape[1]))
    scaled, mean = scaled.astype(terms.dtype), mean.astype(terms.dtype)[:, None]
    pull = [(terms[:, part] - mean * known[:, part]).T @ scaled for part in _parts(len(doubt))]
    return (doubt @ np.vstack(pull)[..., None])[..., 0], doubt


def _principal_loadings(
    terms: Array, known: Array, factors: int | None, rng: np.random.Generator
) -> Array:
    """A start for EM. Without `factors`, as many as stand above what pure noise would give."""
    from sklearn.utils.extmath import randomized_svd

    most = min(factors or MOST_AUTO_FACTORS, *terms.shape)
    vectors, sizes, _ = randomized_svd(terms, most, random_state=int(rng.integers(2**31)))
    if not factors:
        # The Marchenko-Pastur edge, for the variance that the stronger components leave.
        left = np.einsum("tr,tr->", terms, terms, dtype=float) - np.cumsum(sizes**2) + sizes**2
        edge = np.sqrt(np.maximum(left, 0) / terms.size) * np.sqrt(terms.shape).sum()
        most = max(int(np.argmin(np.append(sizes > 1.05 * edge, False))), 1)
    return np.asarray(
        vectors[:, :most] * sizes[:most] / np.sqrt(terms.shape[1]) / known.mean(), float
    )
