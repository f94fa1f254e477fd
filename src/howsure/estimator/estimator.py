"""Fitting and predicting, apart from how the model is learned."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from copy import copy
from dataclasses import replace
from typing import Any, Literal, NamedTuple, Self, cast

import numpy as np
import pandas as pd
from sklearn.base import ClassifierMixin, RegressorMixin, clone
from sklearn.utils.validation import check_is_fitted
lazy from sklearn.metrics import r2_score

from howsure.arrays import Array
from howsure.columns import (
    Censoring,
    Classes,
    Codebook,
    Schema,
    Targets,
    as_outcome,
    as_weights,
    has_outcome,
)
from howsure.columns.labels import Label
from howsure.errors import HowsureError
from howsure.estimator.table import TableEstimator, warn
from howsure.imputation import Familiarity, InputModel
from howsure.model import Cohort, Model, Predictor, Training, Wording, contrast
from howsure.model.ask_next import ask_next
from howsure.model.concordance import concordance
from howsure.model.dependence import learn_dependence, note_on_neighbours
from howsure.model.digest import digest_of
from howsure.model.effect import effect
from howsure.model.expectations import places_of
from howsure.model.explain import explain
from howsure.model.extrapolation import Extrapolation
from howsure.model.history import with_history
from howsure.model.reading import Outcomes, read_outcomes, read_training, training_table
from howsure.model.recalibration import recalibrated
from howsure.model.threshold import at_threshold
from howsure.prediction import ClassPrediction, NumberPrediction, Prediction

TREATMENT_SETTING = """\
        treatment: the column that is chosen, and not asked. `contrast` compares its levels. The
            Bayesian model does not shrink its effect, and lets that differ with the inputs."""

ALONG_SETTING = """\
        along: the column of depths or times, along which errors run within a group. Samples and
            averages then allow for that. It is not an input."""

TABLE_SETTINGS = """\
        categorical: columns of numbers that stand for categories, by name or position.
        blank: values that stand for a blank: a list for all columns, or lists by name or pattern,
            such as `{"phq*": [7, 9]}`.
        skips: questions that do not apply to everyone. "auto" finds columns that are blank
            exactly where another has some answer, and None finds none. A dict overrides "auto" by
            column: `{"cigarettes": {"smoker": "no"}, "income": None}`.
        random_state: the seed. The same seed and table give the same model."""

EVENT_SETTING = """\
        event: the label whose risk is reported, where neither of two labels reads as yes."""


BOUNDS_SETTING = """\
        bounds: `(low, high)`, with None for no bound. A bound holds probability of its own. "auto"
            finds one where outcomes pile up, and keeps an outcome that is never negative so."""

type BoundsSetting = Literal["auto"] | Sequence[float | None] | Mapping[str, Sequence[float | None]]


class Learned(NamedTuple):
    """The fitted function, how it reads a table, and the outcome with any scale that it learned."""

    schema: Schema
    predictor: Predictor
    outcome: Classes | Targets


class Estimator(TableEstimator, ABC):
    """Predicts an outcome. One subclass says what the outcome is, and another how it is learned."""

    model_: Model
    categorical: Any
    group: Any
    treatment: Any
    along: Any
    blank: Any
    skips: Any

    @abstractmethod
    def _learn_outcome(
        self, outcomes: pd.DataFrame, censoring: Censoring | None
    ) -> Classes | Targets: ...

    @abstractmethod
    def _learn(self, data: Training, rng: np.random.Generator) -> Learned: ...

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Learn from a table: pandas, polars or NumPy, with text and blanks as they come.

        Rows with a blank outcome teach only how the inputs go together. Weights are relative.
        """
        data = self._training(X, y, sample_weight)
        warn(data.notes)
        rng = self._rng()
        schema, predictor, outcome = self._learn(data, rng)
        cohort = Cohort.of(data, weighted=sample_weight is not None)
        names = [
            *schema.names,
            *data.outcome.names,
            *(own.columns if (own := Censoring.of(y)) else ()),
        ]
        wording = Wording.of(getattr(X, "attrs", {}), names)
        model = Model(schema, predictor, outcome, cohort, wording)
        self._check(model, data)
        if predictor.input_model:
            model = self._with_surroundings(model, predictor.input_model, data, rng)
            warn(list(model.cohort.notes[len(cohort.notes) :]))
        self.model_ = model
        return self

    def _with_surroundings(
        self, model: Model, inputs: InputModel, data: Training, rng: np.random.Generator
    ) -> Model:
        """What a fitted function cannot know by itself: which rows are familiar, where they end,
        and whose errors go together."""
        familiarity, extrapolation = Familiarity.learn(inputs, data.cells.values, rng), None
        if not self._is_textbook:
            extrapolation = Extrapolation.learn(data, model.predictor, rng)
        dependence = learn_dependence(model, data, rng)
        notes = [] if dependence else note_on_neighbours(model, data)
        return replace(
            model,
            cohort=replace(model.cohort, notes=(*model.cohort.notes, *notes)),
            familiarity=familiarity,
            extrapolation=extrapolation,
            dependence=dependence,
        )

    @property
    def _named_terms(self) -> list[str]:
        """Those that the settings name, which must not become their columns' references."""
        return []

    @property
    def _is_textbook(self) -> bool:
        """Whether the user asked for a stated model, to which nothing may be added."""
        return False

    def _check(self, model: Model, data: Training) -> None:
        """Warn of a doubtful fit, or refuse a bad one."""

    def read_outcomes(
        self,
        y: Any,
        sample_weight: Any,
        rows: int,
        inputs: list[str],
        codebook: Codebook | None = None,
    ) -> Outcomes:
        """The outcome and weights as `fit` would read them, beside inputs with these names."""
        outcomes = as_outcome(y, rows, self.__sklearn_tags__().target_tags.multi_output)
        codebook = codebook or Codebook.of(y)
        return read_outcomes(
            outcomes,
            Censoring.of(y),
            self._learn_outcome,
            sample_weight,
            self.blank,
            inputs,
            codebook,
        )

    def _training(self, X: Any, y: Any, sample_weight: Any) -> Training:
        table, named = training_table(X)
        outcomes = self.read_outcomes(y, sample_weight, len(table), list(table), Codebook.of(y, X))
        return read_training(
            table,
            named,
            outcomes,
            self.categorical,
            self.group,
            self.along,
            self.skips,
            self.treatment,
            self._named_terms,
        )

    def predict_dist(self, X: Any) -> Prediction:
        """The full prediction. Columns match by name, and an absent one is blank."""
        cells = self._read(X)
        return self.model_.predict_cells(cells)

    @property
    def family_(self) -> str:
        """The name of the outcome's distribution."""
        return self.model_.predictor.family_name

    def describe(self) -> list[str]:
        """The model in a few sentences."""
        return model_of(self).describe()

    def explain(self, X: Any, of: Label | None = None) -> pd.DataFrame:
        """Rows x inputs: how far each answer moved the prediction from the base rate.

        These are Shapley values on the probability or outcome scale. A row adds up to its
        prediction less that of an all-blank row, and blanks contribute nothing. They are
        associations, not causes. `of` names the class or target, where there are several; by
        default it is the event, each row's most probable class, or the first target.
        """
        model = model_of(self)
        return explain(model, self._read(X), model.outcome.place(of))

    def ask_next(self, X: Any, of: Label | None = None) -> pd.DataFrame:
        """Rows x inputs: the expected drop in predictive variance from learning that one answer.

        It is 0 for an answer already given. `of` names the target, where there are several.
        """
        model = model_of(self)
        return ask_next(model, self._read(X), model.outcome.place(of))

    def effect(
        self,
        column: str | int,
        X: Any = None,
        level: float = 0.9,
        *,
        of: Label | None = None,
        at_least: Label | None = None,
        at_most: Label | None = None,
    ) -> pd.DataFrame:
        """The average prediction as one input varies: `value`, `mean`, `lower` and `upper`.

        The average is over the rows of X, or else over rows like those of training. The range is
        the doubt about that average. It is an association, and not a cause. Several classes or
        targets get a line each, unless `of` names one. With a threshold, it is of that chance.
        """
        model, places = self._measure(of, at_least, at_most)
        return effect(model, column, None if X is None else self._read(X), places, level)

    def contrast(
        self,
        X: Any,
        level: float = 0.9,
        average: bool = False,
        *,
        of: Label | None = None,
        at_least: Label | None = None,
        at_most: Label | None = None,
        sample_weight: Any = None,
    ) -> pd.DataFrame:
        """For each row and each level of the `treatment`: the `mean` outcome or risk, its
        `difference` from the reference level with a `lower` and `upper` end, and `best`, the chance
        that this level gives the highest. A network has NaN for these three. Check `unfamiliar`.

        It is causal only if treatment was randomised, or nothing else explains who got it.
        `average=True` gives one line for each level, over all the rows, with any `sample_weight`.
        `of`, `at_least` and `at_most` are as in `effect`.
        """
        model, places = self._measure(of, at_least, at_most)
        cells = self._read(X)
        if not average:
            return contrast.people_table(model, cells, places, level)
        weights = as_weights(sample_weight, len(cells.index))
        return contrast.cohort_table(model, cells, places, level, weights)

    def _measure(
        self, of: Label | None, at_least: Label | None, at_most: Label | None
    ) -> tuple[Model, list[int]]:
        """The model under any threshold, and the places of the classes or targets to report."""
        whole = model_of(self)
        model = at_threshold(whole, at_least, at_most, of)
        return model, places_of(model.outcome, of if model is whole else None)

    def for_folds(self) -> Self:
        """An unfitted copy, to be cross-validated in the place of this fitted one."""
        return cast(Self, clone(self))

    def recalibrate(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """A new model, adjusted to a new site or year. This one stays as it is.

        Risks get a new intercept, and a new slope as far as the rows support one. Numbers get a
        new location and spread. The doubt about these joins the `model` part. The training table
        is refused, as a model always looks underconfident on its own rows.
        """
        cells = self._read(X)
        prediction = self.model_.predict_cells(cells)
        y, weights = prediction.by_element(y, sample_weight)
        observed = self.model_.read_outcome(y, len(weights))
        digest = digest_of(cells, observed)
        if self.model_.cohort.was_trained_on(digest):
            raise HowsureError(
                "These are the rows that the model was trained on. Its calibration on them is only "
                "apparent, and recalibrating would make it worse on any others. Use new rows, or "
                "check it with validate."
            )
        model = recalibrated(self.model_, cells, observed, weights, self._rng())
        if (labels := self.model_.read_groups(X)) is not None and labels.nunique() == 1:
            note = (
                f"Those rows are all of one {self.model_.cohort.group!r}, which cannot judge the "
                "spread between groups. Use this model for that group alone. with_history learns a "
                "group's effect and keeps the model right for others."
            )
            warn([note])
            model = replace(
                model,
                recalibrations=(*model.recalibrations[:-1], f"{model.recalibrations[-1]} {note}"),
            )
        return self._having_learned(model, digest)

    def with_history(self, X: Any, y: Any) -> Self:
        """A new model that has learned the effects of the groups in these rows: a patient's earlier
        visits, or a few cores from a new well. Nothing else is refitted.

        Leave out rows that the model has learned from already, or they count twice.
        """
        cells = self._read(X)
        observed = model_of(self).read_outcome(y, len(cells.index))
        model = with_history(self.model_, X, observed, self._rng())
        return self._having_learned(model, digest_of(cells, observed))

    def _having_learned(self, model: Model, digest: str) -> Self:
        """A copy with this model, which remembers one more table."""
        estimator, cohort = copy(self), model.cohort
        estimator.model_ = replace(
            model, cohort=replace(cohort, later_digests=(*cohort.later_digests, digest))
        )
        return estimator


def model_of(estimator: object) -> Model:
    """What a fitted classifier or regressor has learned. A `Model` is its own."""
    if isinstance(estimator, Model):
        return estimator
    if not isinstance(estimator, Estimator):
        given = type(estimator).__name__
        raise HowsureError(f"This takes one of howsure's classifiers or regressors, not {given}.")
    check_is_fitted(estimator)
    return estimator.model_


class Classifier(ClassifierMixin, Estimator):
    event: Label | None

    @property
    def classes_(self) -> Array:
        return np.array(cast(Classes, self.model_.outcome).labels)

    def predict_dist(self, X: Any) -> ClassPrediction:
        """The full prediction. Columns match by name, and an absent one is blank."""
        return cast(ClassPrediction, super().predict_dist(X))

    def predict_proba(self, X: Any) -> Array:
        """(rows, classes), in the order of `classes_`."""
        return self.predict_dist(X).proba()

    def predict(self, X: Any) -> Array:
        """The most probable class."""
        return self.predict_dist(X).likeliest()

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Accuracy. For dense outputs, it is over the elements that have an outcome."""
        prediction = self.predict_dist(X)
        if not prediction.is_dense:
            return float(super().score(X, y, sample_weight))
        y, weights = prediction.by_element(y, sample_weight)
        places = self.model_.read_outcome(y, len(weights)).points
        if not (known := has_outcome(places)).any():
            raise HowsureError("y is blank in every row.")
        is_right = prediction.elements.expected().argmax(axis=1) == places
        return float(np.average(is_right[known], weights=weights[known]))

    def _learn_outcome(self, outcomes: pd.DataFrame, censoring: Censoring | None) -> Classes:
        if censoring:
            raise HowsureError(
                "A classifier cannot learn a censored outcome. Fit a regressor, and ask its "
                "prediction for the risk by a time with at_most."
            )
        return Classes.learn(outcomes, self.event)


class Regressor(RegressorMixin, Estimator):
    bounds: BoundsSetting

    def predict_dist(self, X: Any) -> NumberPrediction:
        """The full prediction. Columns match by name, and an absent one is blank."""
        return cast(NumberPrediction, super().predict_dist(X))

    def predict(self, X: Any) -> Array:
        """The mean. For a time to an event, it is restricted to the longest follow-up."""
        return self.predict_dist(X).mean()

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """R-squared, over the rows that have an outcome. y is read as `fit` reads it.

        A censored outcome has no R-squared, and gets its concordance: the share of the pairs of
        rows with a known order that the predictions put in that order. Several targets
        get the mean of their scores.
        """
        prediction = self.predict_dist(X)
        y, weights = prediction.by_element(y, sample_weight)
        means = prediction.elements.expected()
        observed = self.model_.read_outcome(y, len(means))
        is_time = cast(Targets, self.model_.outcome).is_time
        is_censored = Censoring.of(y) or is_time or observed.has_intervals
        by_target = []
        for target, predicted in enumerate(means.T):
            if not (known := has_outcome(observed.points[:, target])).any():
                continue
            own = observed[:, target][known]
            if is_censored:
                by_target.append(concordance(own, predicted[known], weights[None, known]).item())
            else:
                by_target.append(
                    r2_score(own.points, predicted[known], sample_weight=weights[known])
                )
        if not by_target:
            raise HowsureError("y is blank in every row.")
        return float(np.mean(by_target))

    def _learn_outcome(self, outcomes: pd.DataFrame, censoring: Censoring | None) -> Targets:
        return Targets.learn(outcomes, self.bounds, censoring)
