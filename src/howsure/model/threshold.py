"""A model of a number or a grade, as a model of whether that reaches a threshold.

Whatever takes a model of a risk then takes this one: scores, reports, explanations and the page.
"""

from dataclasses import dataclass, field, replace
from typing import Any, Self

from howsure.columns import Cells, Classes, Targets
from howsure.columns.labels import Label
from howsure.errors import HowsureError
from howsure.families import Bernoulli, Family, Observations, Rescaling
from howsure.imputation import InputModel
from howsure.model.group_effects import GroupEffects
from howsure.model.model import Model
from howsure.model.predictor import Detail, Predictor, Sketch
from howsure.model.records import Cohort
from howsure.prediction import Source
from howsure.prediction.thresholds import Threshold, ThresholdSource


@dataclass(frozen=True, eq=False)
class ThresholdPredictor(Predictor):
    whole: Model
    threshold: Threshold

    @property
    def family(self) -> Family:
        return Bernoulli()

    @property
    def input_model(self) -> InputModel | None:
        return self.whole.predictor.input_model

    @property
    def is_posterior(self) -> bool:
        return self.whole.predictor.is_posterior

    def source(self, cells: Cells, detail: Detail | Sketch) -> Source:
        return ThresholdSource(self.whole.source(cells, detail), self.threshold)

    def with_input_model(self, inputs: InputModel) -> Self:
        return self  # the whole model has assigned any treatment already

    def rescaled(self, by: Rescaling) -> Self:
        raise TypeError("It is the model of the whole outcome that is recalibrated.")

    def with_group_effects(self, effects: GroupEffects) -> Self:
        raise TypeError("It is the model of the whole outcome that learns from a history.")

    def describe(self, outcome: Classes | Targets, cohort: Cohort) -> list[str]:
        of_whole = self.whole.predictor.describe(self.threshold.outcome, cohort)
        return [f"The chance of {outcome.name}, from this model.", *of_whole]


@dataclass(frozen=True, eq=False)
class ThresholdModel(Model):
    """It takes the same outcomes as the `whole` model does, and applies the threshold itself."""

    whole: Model = field(kw_only=True)
    threshold: Threshold = field(kw_only=True)

    @classmethod
    def of(cls, whole: Model, threshold: Threshold) -> Self:
        """The stored scores and the counts of classes are the whole outcome's, so they go."""
        return cls(
            schema=whole.schema,
            predictor=ThresholdPredictor(whole, threshold),
            outcome=threshold.as_outcome(),
            cohort=replace(whole.cohort, class_counts=()),
            wording=whole.wording,
            recalibrations=whole.recalibrations,
            familiarity=whole.familiarity,
            dependence=whole.dependence,
            whole=whole,
            threshold=threshold,
        )

    def describe(self) -> list[str]:
        return [*super().describe(), *self.whole.describe_censoring()]

    def read_outcome(self, y: Any, rows: int) -> Observations:
        return self.threshold.observe(self.whole.read_outcome(y, rows))


def threshold_of(model: Model) -> Threshold | None:
    return model.threshold if isinstance(model, ThresholdModel) else None


def at_threshold(
    model: Model, at_least: Label | None, at_most: Label | None, target: Label | None = None
) -> Model:
    """Without either, it is `model` itself."""
    if at_least is not None and at_most is not None:
        raise HowsureError("Pass at_least or at_most, and not both.")
    if (value := at_most if at_least is None else at_least) is None:
        return model
    name = None if target is None else str(target)
    return ThresholdModel.of(model, Threshold.of(model.outcome, at_most is None, value, name))
