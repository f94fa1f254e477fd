"""A model of a number or a grade, as a model of whether that reaches a threshold.

Whatever takes a model of a risk then takes this one: scores, reports, explanations and the page.
"""

from dataclasses import dataclass, field, replace
from typing import Any, Self

from howsure.columns import Cells, Classes, Targets
from howsure.families import Bernoulli, Family, Observations, Rescaling
from howsure.imputation import InputModel
from howsure.model.model import Model
from howsure.model.predictor import Detail, Predictor
from howsure.model.records import Cohort
from howsure.prediction import Source
from howsure.prediction.thresholds import Threshold, ThresholdSource


@dataclass(frozen=True, eq=False)
class ThresholdPredictor(Predictor):
    whole: Predictor
    threshold: Threshold

    @property
    def family(self) -> Family:
        return Bernoulli()

    @property
    def input_model(self) -> InputModel | None:
        return self.whole.input_model

    def source(self, cells: Cells, detail: Detail) -> Source:
        return ThresholdSource(self.whole.source(cells, detail), self.threshold)

    def rescaled(self, by: Rescaling) -> Self:
        raise TypeError("It is the model of the whole outcome that is recalibrated.")

    def describe(self, outcome: Classes | Targets, cohort: Cohort) -> list[str]:
        of_whole = self.whole.describe(self.threshold.outcome, cohort)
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
            predictor=ThresholdPredictor(whole.predictor, threshold),
            outcome=threshold.as_outcome(),
            cohort=replace(whole.cohort, class_counts=()),
            wording=whole.wording,
            recalibrations=whole.recalibrations,
            familiarity=whole.familiarity,
            whole=whole,
            threshold=threshold,
        )

    def describe(self) -> list[str]:
        return [*super().describe(), *self.whole.describe_censoring()]

    def read_outcome(self, y: Any, rows: int) -> Observations:
        return self.threshold.observe(self.whole.read_outcome(y, rows))
