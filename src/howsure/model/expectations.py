"""Expected outcomes under each draw, which contrasts and effects average, subtract and rank."""

import numpy as np
import pandas as pd

from howsure.arrays import Array
from howsure.columns import Classes, Targets
from howsure.columns.labels import Label
from howsure.prediction import Prediction
from howsure.prediction.prediction import tails

NO_RANGE = (
    "A network gives no range for an effect, and no chance of being best. Its members all learn "
    "from the same rows, so they can agree on a difference that is only chance. The Bayesian model "
    "gives both."
)


def places_of(outcome: Classes | Targets, of: Label | None) -> list[int]:
    """Of the class or target that is named; or of the event; or else of them all."""
    if of is None and isinstance(outcome, Targets):
        return list(range(len(outcome.names)))
    if (place := outcome.place(of)) is not None:
        return [place]
    assert isinstance(outcome, Classes)
    return list(map(int, outcome.order))


def measure_name(outcome: Classes | Targets, places: list[int]) -> str:
    """What the expected outcomes at these places are, in a few words."""
    if isinstance(outcome, Classes):
        return f"Chance of {outcome.title(places[0]) if len(places) == 1 else 'each class'}"
    name = outcome.names[places[0]] if len(places) == 1 else "each target"
    return f"{'Restricted mean' if outcome.is_time else 'Mean'} of {name}"


def chosen(means: Array, outcome: Classes | Targets, places: list[int]) -> Array:
    """(..., places), from a family's means. A yes/no has only that of its second class."""
    if isinstance(outcome, Classes) and means.shape[-1] == 1:
        means = np.concatenate([1 - means, means], axis=-1)
    return means[..., places]


def by_draw(prediction: Prediction, places: list[int]) -> Array:
    """(rows, draws, places), averaged over the fills."""
    draws = prediction.source.draws
    means = prediction.draws(draws).reshape(draws, len(prediction), -1)
    return means.swapaxes(0, 1)[..., places].astype(float)


def central_range(values: Array, level: float, axis: int, is_posterior: bool) -> Array:
    """(2, ...): the lower and upper end along `axis`; or NaN, for the reason in `NO_RANGE`."""
    ends = np.quantile(values, tails(level), axis=axis, method="hazen")
    return np.asarray(ends if is_posterior else ends * np.nan)


def long_table(
    keys: dict[str, pd.Index], outcome: Classes | Targets, places: list[int], **columns: Array
) -> pd.DataFrame:
    """A line for each entry of `columns`, which have an axis for each of `keys` and then one for
    `places`. Several classes or targets get a column that names them."""
    name, labels = (
        ("class", outcome.labels) if isinstance(outcome, Classes) else ("target", outcome.names)
    )
    keys = keys | {name: pd.Index([labels[place] for place in places])}
    positions = np.indices([len(own) for own in keys.values()]).reshape(len(keys), -1)
    table = pd.DataFrame({key: keys[key][at] for key, at in zip(keys, positions, strict=True)})
    table = table if len(places) > 1 else table.drop(columns=name)
    return table.assign(**{key: own.ravel() for key, own in columns.items()})
