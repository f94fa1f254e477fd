"""Fitting and predicting, apart from how the model is learned."""

from abc import ABC, abstractmethod
from typing import Any, Protocol, Self

import numpy as np
import pandas as pd
from sklearn.base import ClassifierMixin, RegressorMixin

from howsure.arrays import Array
from howsure.columns import Cells, Classes, Schema, Targets, as_outcome, as_weights
from howsure.errors import counted
from howsure.estimator.table import TableEstimator, training_table, warn
from howsure.estimator.training import Cohort, Training, telling_blanks
from howsure.prediction import ClassPrediction, NumberPrediction, Rows, Source


class Predictor(Protocol):
    """The fitted function from cells to a family's outputs."""

    def source(self, schema: Schema, cells: Cells) -> Source: ...


class Estimator(TableEstimator, ABC):
    """Predicts an outcome. A subclass says what the outcome is, and another how it is learned."""

    categorical: Any
    group: Any
    predictor_: Any

    @property
    def family_(self) -> str:
        """The name of the outcome's distribution."""
        return str(self.predictor_.family.name)

    @abstractmethod
    def describe(self) -> list[str]:
        """The model in a few sentences."""

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Learn from a table: pandas, polars or NumPy, with text and blanks as they come.

        Rows with a blank outcome teach only how the inputs go together. Weights are relative.
        """
        table, named = training_table(X)
        outcomes = as_outcome(y, len(table), self.__sklearn_tags__().target_tags.multi_output)
        weights = as_weights(sample_weight, len(table))
        if not (used := weights > 0).all():
            table, outcomes, weights = table[used], outcomes[used], weights[used]
        outcome = self._learn_outcome(outcomes)
        schema = Schema.learn(table, named, self.categorical, self.group)
        data = Training(schema, outcome, schema.read(table), outcome.read(outcomes), weights)

        notes = schema.notes(data.cells)
        if blank := int((~data.known).sum()):
            notes.append(
                f"The outcome {outcome.name!r} is blank in {counted(blank, 'row')} of "
                f"{len(table):,}, which the outcome model leaves out."
            )
        notes += telling_blanks(data)
        warn(notes)
        self.schema_, self.predictor_ = self._learn(data, self._rng())
        self.outcome_ = outcome
        classes = data.y[data.known].astype(int) if isinstance(outcome, Classes) else []
        self.cohort_ = Cohort(
            len(table) - blank,
            blank,
            tuple(np.bincount(np.array(classes, dtype=int)).tolist()),
            data.cells.blank.mean(axis=1),
            tuple(notes),
        )
        return self

    @abstractmethod
    def _learn_outcome(self, outcomes: pd.DataFrame) -> Any: ...

    @abstractmethod
    def _learn(self, data: Training, rng: np.random.Generator) -> tuple[Schema, Predictor]:
        """The fitted function, and the columns that it reads."""

    def _source(self, X: Any) -> tuple[Source, Rows]:
        cells = self._read(X)
        rows = Rows.of(cells.index, *self.schema_.flags(cells))
        return self.predictor_.source(self.schema_, cells), rows


class Classifier(ClassifierMixin, Estimator):
    event: Any
    outcome_: Classes

    @property
    def classes_(self) -> Array:
        return np.array(self.outcome_.labels)

    def predict_dist(self, X: Any) -> ClassPrediction:
        """The full prediction. Columns match by name, and an absent one is blank."""
        return ClassPrediction(*self._source(X), self.outcome_)

    def predict_proba(self, X: Any) -> Array:
        return self.predict_dist(X).proba()

    def predict(self, X: Any) -> Array:
        """The most probable class."""
        places = self.predict_proba(X).argmax(axis=1)
        return np.asarray(self.classes_[places])

    def _learn_outcome(self, outcomes: pd.DataFrame) -> Classes:
        return Classes.learn(outcomes, self.event)


class Regressor(RegressorMixin, Estimator):
    outcome_: Targets

    def predict_dist(self, X: Any) -> NumberPrediction:
        """The full prediction. Columns match by name, and an absent one is blank."""
        return NumberPrediction(*self._source(X), self.outcome_)

    def predict(self, X: Any) -> Array:
        """The mean."""
        return self.predict_dist(X).mean()

    def _learn_outcome(self, outcomes: pd.DataFrame) -> Targets:
        return Targets.learn(outcomes)
