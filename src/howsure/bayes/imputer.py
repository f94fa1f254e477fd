"""Bayesian iterative imputation by itself."""

from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import OneToOneFeatureMixin, TransformerMixin, clone

from howsure.arrays import Array
from howsure.columns import Column, Schema, as_outcome, as_table
from howsure.columns.labels import blanks_in, tally
from howsure.errors import require_count
from howsure.estimator import TableEstimator, training_table, warn
from howsure.imputation import Blanks, Conditional, InputPosterior, Moments, random_ranks
from howsure.work import each, progress

CHAINS, DRAWS_PER_CHAIN = 4, 8


class BayesianImputer(OneToOneFeatureMixin, TransformerMixin, TableEstimator):
    """Completes a table with values that its columns could really hold. Answers stay as they are.

    `transform` gives the one most plausible table. `sample` gives several that differ as much as
    the blanks are in doubt, which is what multiple imputation needs. A DataFrame comes back for
    any table with named columns, and an array for an array.
    """

    def __init__(self, *, categorical: Any = None, random_state: Any = 0) -> None:
        self.categorical, self.random_state = categorical, random_state

    def fit(self, X: Any, y: Any = None) -> Self:
        """With `y`, the model covers the outcome too, for `sample` to use."""
        table, named = training_table(X)
        schema = Schema.learn(table, named, self.categorical, pool=False)
        cells = schema.read(table, training=True)
        constants = {
            n: next(iter(tally(table[n])))
            for n, why in schema.left_out.items()
            if why == "constant"
        }
        warn(
            [
                f"Column {n!r} ({why}) keeps its blanks."
                for n, why in schema.left_out.items()
                if n not in constants and blanks_in(table[n]).any()
            ]
        )
        outcome = None if y is None else Schema.learn(as_outcome(y, len(table), True), False)
        joint, values = _joined(schema, cells.values, outcome, y)
        posterior = InputPosterior(joint, values, np.ones(len(table)))

        def run(rng: np.random.Generator) -> list[tuple[Moments, tuple[Array, Array]]]:
            models = posterior.chain(DRAWS_PER_CHAIN, rng, advance)
            return [(model, posterior.draw(model, rng)) for model in models]

        with progress("Learning the inputs", CHAINS) as advance:
            chains = list(each(run, self._rng().spawn(CHAINS)))
        states = [state for step in zip(*chains, strict=True) for state in step]
        self.schema_, self.outcome_, self.constants_ = schema, outcome, constants
        self.model_ = Moments.average([model for model, _ in states])
        self.draws_ = [draw for _, draw in states]
        return self

    def transform(self, X: Any) -> Any:
        """Each blank gets its expected value or its most probable level, given the inputs."""
        cells = self._read(X)
        blanks, terms = _encoded(*_joined(self.schema_, cells.values, self.outcome_, None))
        given = Conditional(blanks, terms, self.model_.mean, self.model_.precision)
        terms.put(blanks.flat, given.mean())
        return self._completed(X, terms)

    def sample(self, X: Any, n: int, y: Any = None) -> list[Any]:
        """`n` completed tables. Each has its own draw of the model, and independent rows.

        Pass `y` if the tables will be used to study that outcome: without it, the fills weaken
        every association with it. If `fit` had no outcome, the model is learned anew from X and y.
        """
        require_count("n", n)
        cells = self._read(X)
        if y is not None and self.outcome_ is None:
            return list(clone(self).fit(X, y).sample(X, n, y))
        blanks, terms = _encoded(*_joined(self.schema_, cells.values, self.outcome_, y))
        rng, tables = self._rng(), []
        with progress("Imputing", n) as advance:
            for number in range(n):
                terms.put(blanks.flat, 0)
                given = Conditional(blanks, terms, *self.draws_[number % len(self.draws_)])
                ranks = random_ranks(rng, (len(blanks), 1))
                terms.put(blanks.flat, given.draw(ranks, possible=True))
                tables.append(self._completed(X, terms))
                advance(1)
        return tables

    def _completed(self, X: Any, terms: Array) -> Any:
        table, named = as_table(X)
        schema, found = self.schema_, self.schema_.find(table, named)
        spans: dict[str, tuple[Column, slice]] = {
            column.name: (column, span)
            for column, span in zip(schema.columns, schema.spans, strict=True)
        }
        completed = {}
        for name in schema.names:
            series = table[found[name]] if name in found else pd.Series(np.nan, table.index)
            blank = blanks_in(series)
            if name in spans and blank.any():
                series = _patched(
                    series, blank, spans[name][0].decode(terms[spans[name][1]][:, blank])
                )
            elif name in self.constants_ and blank.any():
                series = _patched(
                    series, blank, np.full(blank.sum(), self.constants_[name], object)
                )
            completed[name] = series.array
        result = pd.DataFrame(completed, index=table.index)
        if isinstance(X, pd.DataFrame) and not (named and schema.named):
            return result.set_axis(X.columns, axis=1)
        return result if named else result.to_numpy()


def _joined(schema: Schema, values: Array, outcome: Schema | None, y: Any) -> tuple[Schema, Array]:
    """The inputs and the outcome as one table. Without `y`, the outcome is blank."""
    if outcome is None:
        return schema, values
    joint = Schema(schema.names, schema.named, schema.columns + outcome.columns, {}, None, {})
    if y is None:
        return joint, np.vstack([values, np.full((len(outcome.columns), values.shape[1]), np.nan)])
    return joint, np.vstack([values, outcome.read(as_outcome(y, values.shape[1], True)).values])


def _encoded(schema: Schema, values: Array) -> tuple[Blanks, Array]:
    return Blanks(schema, np.isnan(values)), schema.encode(values)


def _patched(series: pd.Series, blank: Array, values: Array) -> pd.Series:
    """`series` with `values` in its blanks, and with its type wherever that can hold them."""
    cells = series.to_numpy(
        dtype=float if series.dtype == values.dtype == float else object, copy=True
    )
    cells[blank] = values if cells.dtype == float else pd.Series(values).tolist()
    patched = pd.Series(cells).infer_objects()
    if isinstance(series.dtype, pd.CategoricalDtype):
        levels = series.dtype.categories.union(patched.unique(), sort=False)
        return patched.astype(pd.CategoricalDtype(levels, series.dtype.ordered))
    if series.dtype.kind == "M" and series.dt.tz:
        return pd.to_datetime(patched, utc=True).dt.tz_convert(series.dt.tz)
    same_kind = series.dtype.kind == "f" and patched.dtype.kind in "if"
    whole = series.dtype.kind in "iub" and patched.dtype.kind in "ifb" and not (patched % 1).any()
    return patched.astype(series.dtype) if same_kind or whole else patched
