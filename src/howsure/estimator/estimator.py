"""Fitting and predicting, apart from how the model is learned."""

from abc import ABC, abstractmethod
from copy import copy
from dataclasses import replace
from typing import Any, Self, cast

import numpy as np
import pandas as pd
from sklearn.base import ClassifierMixin, RegressorMixin
from sklearn.utils.validation import check_is_fitted

from howsure.arrays import Array
from howsure.columns import Cells, Classes, Schema, Targets, as_outcome, as_weights
from howsure.columns.codes import declared, without
from howsure.errors import HowsureError, listed
from howsure.estimator.ask_next import ask_next
from howsure.estimator.explain import explain
from howsure.estimator.notes import notes_on
from howsure.estimator.predictor import FixedFunction, Predictor
from howsure.estimator.questions import Questions
from howsure.estimator.recalibration import recalibration
from howsure.estimator.table import TableEstimator, training_table, warn
from howsure.estimator.training import Cohort, Training, wording
from howsure.prediction import ClassPrediction, NumberPrediction, Prediction, Rows


class Estimator(TableEstimator, ABC):
    """Predicts an outcome. A subclass says what the outcome is, and another how it is learned."""

    categorical: Any
    group: Any
    blank: Any
    predictor_: Any

    @property
    def family_(self) -> str:
        """The name of the outcome's distribution."""
        return str(self.predictor_.family.name)

    def describe(self) -> list[str]:
        """The model in a few sentences."""
        check_is_fitted(self)
        return [*self._describe(), *self.recalibrations_]

    @abstractmethod
    def _describe(self) -> list[str]: ...

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Learn from a table: pandas, polars or NumPy, with text and blanks as they come.

        Rows with a blank outcome teach only how the inputs go together. Weights are relative.
        """
        data = self._training(X, y, sample_weight)
        warn(data.notes)
        self.schema_, self.predictor_ = self._learn(data, self._rng())
        self.outcome_, blank = data.outcome, int((~data.known).sum())
        self.wording_ = wording(X, [*data.schema.names, *data.outcome.names])
        self.scores_: dict[str, Any] = {}
        self.recalibrations_: tuple[str, ...] = ()
        classes = data.y[data.known] if isinstance(data.outcome, Classes) else np.zeros(0)
        self.cohort_ = Cohort(
            len(data.y) - blank,
            blank,
            tuple(np.bincount(classes.astype(int)).tolist()),
            data.cells.blank.mean(axis=1),
            tuple(data.notes),
            sample_weight is not None,
        )
        return self

    def explain(self, X: Any, of: Any = None) -> pd.DataFrame:
        """Rows x inputs: how far each answer moved the prediction from the base rate.

        These are Shapley values on the probability or outcome scale. A row adds up to its
        prediction less that of an all-blank row, and blanks contribute nothing. They are
        associations, not causes. `of` names the class or target, where there are several; by
        default it is the event, each row's most probable class, or the first target.
        """
        return explain(self._questions(), self._read(X), self.outcome_.place(of))

    def ask_next(self, X: Any, of: Any = None) -> pd.DataFrame:
        """Rows x inputs: the expected drop in predictive variance from learning that one answer.

        It is 0 for an answer already given. `of` names the target, where there are several.
        """
        return ask_next(self._questions(), self._read(X), self.outcome_.place(of))

    def recalibrate(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """A new model, adjusted to a new site or year. This one stays as it is.

        Risks get a new intercept, and a new slope as far as the rows support one. Numbers get a
        new location and spread. The doubt about these joins the `model` part.
        """
        prediction = self.predict_dist(X)
        y, weights = (
            self.read_outcome(y, len(prediction)),
            as_weights(sample_weight, len(prediction)),
        )
        adjustment, note = recalibration(
            prediction, self.predictor_.family, y, weights, self._rng()
        )
        model = copy(self)
        model.predictor_ = self.predictor_.adjusted(adjustment)
        model.scores_, model.recalibrations_ = {}, (*self.recalibrations_, note)
        return model

    def read_outcome(self, y: Any, rows: int) -> Array:
        """Places of classes, or numbers shaped (rows, targets). A blank is NaN."""
        outcomes, names = as_outcome(y, rows, True), list(self.outcome_.names)
        if outcomes.shape[1] != len(names):
            raise HowsureError(
                f"y has {outcomes.shape[1]} columns, and the model predicts {listed(names)}."
            )
        outcomes = (
            outcomes[names] if set(outcomes) == set(names) else outcomes.set_axis(names, axis=1)
        )
        return np.asarray(self.outcome_.read(_without_codes(outcomes, self.schema_.codes)))

    @abstractmethod
    def predict_dist(self, X: Any) -> Prediction: ...

    def _training(self, X: Any, y: Any, sample_weight: Any) -> Training:
        table, named = training_table(X)
        used, outcome, y, weights, codes = self._outcomes(y, sample_weight, len(table), list(table))
        table = table if used.all() else table[used]
        schema = Schema.learn(table, named, self.categorical, self.group, codes)
        data = Training(schema, outcome, schema.read(table, training=True), y, weights, [])
        return replace(data, notes=notes_on(data, table))

    def _outcomes(self, y: Any, sample_weight: Any, rows: int, names: list[str]) -> tuple[Any, ...]:
        """The rows with any weight; their outcome, its values and their weights; blank codes."""
        outcomes = as_outcome(y, rows, self.__sklearn_tags__().target_tags.multi_output)
        weights = as_weights(sample_weight, rows)
        codes = declared(self.blank, [*names, *outcomes.columns])
        outcomes = _without_codes(outcomes, codes)[weights > 0]
        outcome = self._learn_outcome(outcomes)
        return weights > 0, outcome, outcome.read(outcomes), weights[weights > 0], codes

    def _questions(self) -> Questions:
        check_is_fitted(self)
        return Questions(self.schema_, self.predictor_, self._prediction)

    @abstractmethod
    def _learn_outcome(self, outcomes: pd.DataFrame) -> Any: ...

    @abstractmethod
    def _learn(self, data: Training, rng: np.random.Generator) -> tuple[Schema, Predictor]:
        """The fitted function, and the columns that it reads."""

    def _prediction(self, cells: Cells, predictor: FixedFunction | None = None) -> Any:
        source = (predictor or self.predictor_).source(self.schema_, cells)
        kind = ClassPrediction if isinstance(self.outcome_, Classes) else NumberPrediction
        return kind(source, Rows.of(cells.index, *self.schema_.flags(cells)), self.outcome_)


def _without_codes(table: pd.DataFrame, codes: dict[str, Any]) -> pd.DataFrame:
    columns = {name: without(series, codes.get(name, ())) for name, series in table.items()}
    return pd.DataFrame(columns).infer_objects()


class Classifier(ClassifierMixin, Estimator):
    event: Any
    outcome_: Classes

    @property
    def classes_(self) -> Array:
        return np.array(self.outcome_.labels)

    def predict_dist(self, X: Any) -> ClassPrediction:
        """The full prediction. Columns match by name, and an absent one is blank."""
        return cast(ClassPrediction, self._prediction(self._read(X)))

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
        return cast(NumberPrediction, self._prediction(self._read(X)))

    def predict(self, X: Any) -> Array:
        """The mean."""
        return self.predict_dist(X).mean()

    def _learn_outcome(self, outcomes: pd.DataFrame) -> Targets:
        return Targets.learn(outcomes)
