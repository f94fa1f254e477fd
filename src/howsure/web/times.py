"""The page for a time to an event: the risk by a time that the user chooses."""

from typing import cast

import numpy as np
import pandas as pd

from howsure.columns import Targets
from howsure.columns.parsing import numbers
from howsure.errors import HowsureError
from howsure.model import Model
from howsure.model.threshold import ThresholdModel
from howsure.prediction import TimePrediction
from howsure.prediction.thresholds import Threshold
from howsure.web.form import label_of
from howsure.web.view import rounded, title_of, view


def predicts_time(model: Model) -> bool:
    return isinstance(model.outcome, Targets) and model.outcome.is_time


def at_most(model: Model, value: float) -> Model:
    return ThresholdModel.of(model, Threshold.of(model.outcome, False, value))


def first_time(outcome: Targets) -> float:
    """What the page starts with: half of the follow-up, to one figure, in whole steps."""
    half, step = float(f"{outcome.follow_up / 2:.1g}"), outcome.steps[0]
    return float(step * np.ceil(half / step)) if step else half


def time_field(model: Model) -> dict[str, str]:
    """The words of the box in which the time is chosen."""
    outcome = cast(Targets, model.outcome)
    unit = model.wording.units.get(outcome.name, "")
    return {
        "label": f"Show the risk by this time ({unit or label_of(model, outcome.name)})",
        "value": f"{first_time(outcome):.12g}",
        "hint": f"0 to {outcome.follow_up:.12g}, the longest follow-up",
    }


def view_by_time(model: Model, row: pd.DataFrame, typed: str) -> dict[str, object]:
    """As `view`, for the risk by the time that was typed. One that will not do gives no risk."""
    outcome = cast(Targets, model.outcome)
    unit = model.wording.units.get(outcome.name, "")
    end = f"{outcome.follow_up:.12g}"

    def when(time: str) -> str:
        return f"{time} {unit}" if unit else f"{outcome.name} = {time}"

    try:
        (time,) = numbers(pd.Series([typed]), "The time") if typed else [first_time(outcome)]
    except HowsureError:
        time = np.nan
    if not 0 <= time <= outcome.follow_up:
        refusal = f"Enter a time from 0 to {end}. Nothing is known past the longest follow-up."
        return {"title": title_of(model), "refusal": refusal}

    median = cast(TimePrediction, model.predict_dist(row)).quantile(0.5)[0]
    if np.isfinite(median):
        course = f"About half have had the event by {when(rounded(median))}."
    else:
        course = f"More than half have not had the event by {when(end)}, the longest follow-up."
    words = {"title": title_of(model), "subject": f"the event by {when(f'{time:.12g}')}"}
    return view(at_most(model, float(time)), row) | words | {"course": course}
