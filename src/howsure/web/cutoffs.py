"""The boxes in which a user of the page sets a threshold, or the time by which a risk is shown."""

from dataclasses import dataclass
from typing import cast

import numpy as np

from howsure.columns import Classes, Targets
from howsure.errors import HowsureError
from howsure.model import Model
from howsure.model.threshold import ThresholdModel
from howsure.prediction.thresholds import Threshold
from howsure.web.measure import grades_of, is_time, threshold_text
from howsure.web.messages import Cutoff
from howsure.web.served import Served, threshold_of
from howsure.web.wording import label_of, unit_of, with_unit


@dataclass(frozen=True)
class Boxes:
    """What they start with.

    Attributes:
        grades: the classes to choose from, if the outcome is no number.
        targets: the label of each by its name, if there are several.
    """

    is_time: bool
    is_at_least: bool
    value: str
    target: str
    hint: str
    grades: list[str]
    targets: dict[str, str]


def boxes_of(served: Served) -> Boxes | None:
    """None for an outcome that takes no threshold."""
    model, outcome = served.whole, served.whole.outcome
    if isinstance(outcome, Classes) and not grades_of(outcome):
        return None
    threshold = _first_threshold(served)
    targets = {name: label_of(model, name) for name in outcome.names}
    hint = unit_of(model, outcome.name)
    if is_time(model):
        hint = f"{hint or label_of(model, outcome.name)}, up to {_follow_up(model)}"
    return Boxes(
        is_time=is_time(model),
        is_at_least=threshold.is_at_least if threshold else True,
        value=threshold_text(threshold) if threshold else "",
        target=outcome.names[threshold.target if threshold else 0],
        hint=hint,
        grades=grades_of(outcome) if isinstance(outcome, Classes) else [],
        targets=targets if len(targets) > 1 else {},
    )


def shown_model(served: Served, cutoff: Cutoff | None) -> Model:
    """With no `cutoff`, as the page starts. An empty one asks for the whole outcome."""
    model = served.whole
    if cutoff is None or boxes_of(served) is None:
        threshold = _first_threshold(served)
    elif is_time(model):
        threshold = _time(model, cutoff)
    else:
        threshold = threshold_of(model, cutoff)
    return ThresholdModel.of(model, threshold) if threshold else model


def _follow_up(model: Model) -> str:
    return f"{cast(Targets, model.outcome).follow_up:.12g}"


def _first_threshold(served: Served) -> Threshold | None:
    """A time starts at half of the follow-up, to one figure, in whole steps."""
    if served.threshold or not is_time(served.whole):
        return served.threshold
    outcome = cast(Targets, served.whole.outcome)
    half, step = float(f"{outcome.follow_up / 2:.1g}"), outcome.steps[0]
    return Threshold.of(outcome, False, float(step * np.ceil(half / step)) if step else half)


def _time(model: Model, cutoff: Cutoff) -> Threshold:
    end = with_unit(_follow_up(model), unit_of(model, model.outcome.name))
    remedy = f"Enter a time from 0 to {end}. Nothing is known past the longest follow-up."
    try:
        threshold = threshold_of(model, cutoff)
    except HowsureError as error:
        raise HowsureError(remedy) from error
    if threshold is None or threshold.value < 0:
        raise HowsureError(remedy)
    return threshold
