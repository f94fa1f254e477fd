"""The imputer as a scikit-learn transformer."""

from dataclasses import replace
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import OneToOneFeatureMixin, TransformerMixin, clone

from howsure.arrays import Array
from howsure.bayes import Imputer
from howsure.columns import Cells, Codebook, Number, Schema, as_outcome, as_table, find_skips
from howsure.columns.kinds import CONSTANT
from howsure.columns.labels import blanks_in, tally
from howsure.columns.remarks import remarks_on_skips
from howsure.columns.table import first_of
from howsure.errors import require_count
from howsure.estimator.table import RandomState, TableEstimator, warn
from howsure.model.reading import training_table


class BayesianImputer(OneToOneFeatureMixin, TransformerMixin, TableEstimator):
    """Completes a table with values that its columns could really hold. Answers stay as they are.

    `transform` gives the one most plausible table. `sample` gives several that differ as much as
    the blanks are in doubt, which is what multiple imputation needs. A DataFrame comes back for
    any table with named columns, and an array for an array.

    Args:
        categorical: columns of numbers that stand for categories, by name or position.
        skips: as for the other estimators. A question that does not apply stays blank.
        random_state: the seed. The same seed and table give the same tables.

    >>> table = pd.DataFrame({"feet": np.arange(1, 101), "inches": 12 * np.arange(1, 101)})
    >>> BayesianImputer().fit(table).transform({"feet": 5})
       feet  inches
    0     5    60.0
    """

    model_: Imputer

    def __init__(
        self, *, categorical: Any = None, skips: Any = "auto", random_state: RandomState = 0
    ) -> None:
        self.categorical = categorical
        self.skips = skips
        self.random_state = random_state

    def fit(self, X: Any, y: Any = None) -> Self:
        """With `y`, the model covers the outcome too, for `sample` to use."""
        table, named = training_table(X)
        codebook = Codebook.of(X).among(table.columns)
        schema = Schema.learn(table, named, self.categorical, codebook=codebook, as_written=True)
        cells = schema.read(table)
        schema = replace(schema, skips=find_skips(schema, cells.values, self.skips))
        constants, notes = {}, list(remarks_on_skips(schema))
        for name, why in schema.left_out.items():
            if why == CONSTANT:
                constants[name] = next(iter(tally(table[name])))
            elif blanks_in(table[name]).any():
                notes.append(f"Column {name!r} ({why}) keeps its blanks.")
        for column, own in zip(schema.columns, cells.values, strict=True):
            codes = np.isnan(own) & ~blanks_in(table[column.name])
            if isinstance(column, Number) and codes.any():
                where = first_of(table[column.name], codes)
                notes.append(f"Column {column.name!r} has a code {where}, which counts as blank.")
        warn(notes)
        outcome = None if y is None else Schema.learn(as_outcome(y, len(table), True), False)
        values = _with_outcome(schema.with_skips(cells), outcome, y)
        self.model_ = Imputer.learn(schema, outcome, constants, values, self._rng())
        return self

    def transform(self, X: Any) -> Any:
        """Each blank gets its expected value or its most probable level, given the inputs."""
        values = _with_outcome(self._read(X), self.model_.outcome, None)
        return self._completed(X, self.model_.expected_terms(values))

    def sample(self, X: Any, n: int, y: Any = None) -> list[Any]:
        """`n` completed tables. Each has its own draw of the model, and independent rows.

        Pass `y` if the tables will be used to study that outcome: without it, the fills weaken
        every association with it. If `fit` had no outcome, the model is learned anew from X and y.
        """
        require_count("n", n)
        cells = self._read(X)
        if y is not None and self.model_.outcome is None:
            return list(clone(self).fit(X, y).sample(X, n, y))
        values = _with_outcome(cells, self.model_.outcome, y)
        sampled = self.model_.sampled_terms(values, n, self._rng())
        return [self._completed(X, terms) for terms in sampled]

    def _completed(self, X: Any, terms: Array) -> pd.DataFrame | Array:
        """In the form that X came in."""
        table, named = as_table(X)
        completed = self.model_.completed(table, named, terms)
        matched_by_position = not (named and self.model_.schema.named)
        if isinstance(X, pd.DataFrame) and matched_by_position:
            return completed.set_axis(X.columns, axis=1)
        return completed if named else completed.to_numpy()


def _with_outcome(cells: Cells, outcome: Schema | None, y: Any) -> Array:
    """(columns, rows): the inputs' cells, and then any outcome's. Without `y`, those are blank."""
    if outcome is None:
        return cells.values
    rows = len(cells.index)
    if y is None:
        return np.vstack([cells.values, np.full((len(outcome.columns), rows), np.nan)])
    return np.vstack([cells.values, outcome.read(as_outcome(y, rows, True)).values])
