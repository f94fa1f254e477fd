"""The options that turn a model of a number or a grade into one of a risk."""

from contextlib import suppress
from typing import Annotated

from typer import Option

from howsure.errors import HowsureError
lazy from howsure.columns import Targets
lazy from howsure.model import Model
lazy from howsure.model.threshold import ThresholdModel
lazy from howsure.prediction.thresholds import Threshold

AtLeast = Annotated[
    str | None,
    Option(metavar="[TARGET=]VALUE", help="Use the chance that the outcome is this or higher."),
]
AtMost = Annotated[
    str | None,
    Option(metavar="[TARGET=]VALUE", help="Use the chance that the outcome is this or lower."),
]


def at_threshold(model: Model, at_least: str | None, at_most: str | None) -> Model:
    """The model that the options ask for. Without either, it is `model` itself."""
    if at_least is not None and at_most is not None:
        raise HowsureError("Pass --at-least or --at-most, and not both.")
    text = at_most if at_least is None else at_least
    if text is None:
        return model
    value: str | float = text
    target = ""
    if isinstance(model.outcome, Targets):
        target, _, value = text.rpartition("=")
        with suppress(ValueError):  # Threshold says what is wrong
            value = float(value)
    threshold = Threshold.of(model.outcome, at_least is not None, value, target or None)
    return ThresholdModel.of(model, threshold)
