"""The models that are served, and the thresholds that a request puts on them."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

from starlette.exceptions import HTTPException

from howsure.columns import Targets
from howsure.errors import HowsureError, listed
from howsure.model import Model
from howsure.model.threshold import ThresholdModel
from howsure.prediction.thresholds import Threshold
from howsure.web.messages import Cutoff
from howsure.web.typed import read_number
from howsure.web.wording import completed, unit_of


@dataclass(frozen=True)
class Served:
    """A model of a whole outcome, and any threshold that holds until a request gives another."""

    name: str
    whole: Model
    threshold: Threshold | None

    def at(self, cutoff: Cutoff) -> Model:
        threshold = threshold_of(self.whole, cutoff) or self.threshold
        return ThresholdModel.of(self.whole, threshold) if threshold else self.whole


def served_of(models: Mapping[str, Model]) -> dict[str, Served]:
    if not models:
        raise HowsureError("There is no model to serve.")
    served = {}
    for name, model in models.items():
        whole, threshold = model, None
        if isinstance(model, ThresholdModel):
            whole, threshold = model.whole, model.threshold
        # Answers come by name here, even for a model that learned from an array's x0, x1...
        schema = replace(whole.schema, named=True)
        whole = replace(whole, schema=schema, wording=completed(whole, models.values()))
        served[name] = Served(name, whole, threshold)
    return served


def chosen(served: Mapping[str, Served], name: str | None) -> Served:
    if name is None and len(served) == 1:
        return next(iter(served.values()))
    if name is None:
        raise HTTPException(422, f"Choose a model with ?model=: {listed(served)}.")
    if name not in served:
        raise HTTPException(
            404, f"There is no model {name!r}. Choose with ?model=: {listed(served)}."
        )
    return served[name]


def threshold_of(model: Model, cutoff: Cutoff) -> Threshold | None:
    if cutoff.at_least is not None and cutoff.at_most is not None:
        raise HowsureError("Give at_least or at_most, and not both.")
    text = cutoff.at_most if cutoff.at_least is None else cutoff.at_least
    if text is None:
        return None
    value: str | float = text
    outcome = model.outcome
    if isinstance(outcome, Targets):
        unit = unit_of(model, outcome.names[outcome.place(cutoff.target)])
        try:
            value = read_number(text.strip(), unit)
        except HowsureError as error:
            raise HowsureError(f"The threshold {text!r} cannot be read. {error}") from error
    return Threshold.of(outcome, cutoff.at_least is not None, value, cutoff.target)
