"""The one quantity by which a result is explained. It has a name, and no answer changes it."""

from dataclasses import dataclass
from typing import cast

import numpy as np

from howsure.columns import Classes, Targets
from howsure.columns.labels import TRUTH, is_yes_no, spelling
from howsure.model import Model
from howsure.model.threshold import ThresholdModel
from howsure.prediction.thresholds import Threshold
from howsure.web.levels import shown
from howsure.web.wording import event_of, label_of, unit_of, with_unit


@dataclass(frozen=True)
class Measure:
    """The expected value of `model`'s class or target at `place`.

    Attributes:
        name: it follows "the".
        condition: the threshold or the class, where a headline would be ambiguous without it.
    """

    model: Model
    place: int
    name: str
    condition: str = ""


def is_time(model: Model) -> bool:
    return isinstance(model.outcome, Targets) and model.outcome.is_time


def grades_of(outcome: Classes) -> list[str]:
    """Three or more classes from the lowest up, if they have an order; and otherwise none."""
    if len(outcome.labels) == 2 or (not outcome.ranks and isinstance(outcome.labels[0], str)):
        return []
    return _ranked(outcome)


def _ranked(outcome: Classes) -> list[str]:
    return [outcome.written[p] for p in outcome.order]


def threshold_text(threshold: Threshold) -> str:
    if isinstance(threshold.outcome, Classes):
        return _ranked(threshold.outcome)[int(threshold.value)]
    return f"{threshold.value:.12g}"


def time_text(model: Model, figure: str) -> str:
    name = model.outcome.name
    unit = unit_of(model, name)
    return with_unit(figure, unit) if unit else f"{figure} ({label_of(model, name)})"


def measure_of(model: Model) -> Measure:
    if isinstance(model, ThresholdModel):
        return Measure(model, 1, _chance_of_reaching(model), condition(model))
    outcome = model.outcome
    label = label_of(model, outcome.names[0])
    if isinstance(outcome, Targets):
        return Measure(model, 0, f"average of “{label}”")
    if grades_of(outcome):
        return measure_of(ThresholdModel.of(model, _middle_grade(model)))
    place = outcome.place(None)
    if place is None:
        place = int(np.argmax(model.cohort.class_counts))
    if is_yes_no(outcome.labels) and TRUTH[spelling(outcome.labels[place])]:
        return Measure(model, place, f"chance of “{label}”")
    level = shown(outcome.written[place])
    return Measure(model, place, f"chance that “{label}” is {level}", level)


def _middle_grade(model: Model) -> Threshold:
    """The one that parts the training rows most evenly."""
    outcome = cast(Classes, model.outcome)
    grades = grades_of(outcome)
    counts = dict(zip(outcome.written, model.cohort.class_counts, strict=True))
    below = np.cumsum([counts[grade] for grade in grades])
    middle = 1 + int(np.argmin(np.abs(below[:-1] - below[-1] / 2)))
    return Threshold.of(outcome, True, grades[middle])


def condition(model: ThresholdModel) -> str:
    """Such as "at least 10 points", or "by 30 days"."""
    whole, threshold = model.whole, model.threshold
    value = threshold_text(threshold)
    if is_time(whole):
        when = "not coming before" if threshold.is_at_least else "by"
        return f"{when} {time_text(whole, value)}"
    unit = unit_of(whole, whole.outcome.names[threshold.target])
    return f"{'at least' if threshold.is_at_least else 'at most'} {with_unit(shown(value), unit)}"


def _chance_of_reaching(model: ThresholdModel) -> str:
    whole = model.whole
    if is_time(whole):
        event = f"“{event_of(whole)}”" if event_of(whole) else "the event"
        return f"chance of {event} {condition(model)}"
    label = label_of(whole, whole.outcome.names[model.threshold.target])
    return f"chance that “{label}” is {condition(model)}"
