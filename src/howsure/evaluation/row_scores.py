"""Each row's score. Evaluating, blanking answers and comparing models all average these."""

from collections.abc import Sequence

import numpy as np

from howsure.arrays import Array
from howsure.families import Observations
from howsure.prediction import ClassPrediction, NumberPrediction

USUAL_LEVEL = 0.9


def level_name(name: str, level: float) -> str:
    """Such as "coverage" for the usual level, and "coverage_50" for another."""
    return name if level == USUAL_LEVEL else f"{name}_{round(100 * level)}"


def class_losses(prediction: ClassPrediction, observed: Observations) -> dict[str, Array]:
    """`log_loss` and `brier`, each (rows,). A yes/no has the Brier score of one of its classes."""
    probabilities = prediction.proba()
    classes = probabilities.shape[1]
    errors = probabilities - (observed.points[:, None] == np.arange(classes))
    brier = np.square(errors[:, 1:] if classes == 2 else errors).sum(axis=1)
    return {"log_loss": -prediction.log_likelihood(observed), "brier": brier}


def number_losses(
    prediction: NumberPrediction, observed: Observations, levels: Sequence[float] = (USUAL_LEVEL,)
) -> dict[str, Array]:
    """`nll` (rows, 1), of all targets together; `coverage` and `width` (rows, targets) by level.

    Each is a question to the prediction, so call this within `in_one_pass`.
    """
    y = observed.points
    scores = {"nll": -prediction.log_likelihood(observed)[:, None]}
    for level in levels:
        lower, upper = np.reshape(prediction.interval(level), (2, *y.shape))
        scores[level_name("coverage", level)] = (lower <= y) & (y <= upper)
        scores[level_name("width", level)] = upper - lower
    return scores


def crps(prediction: NumberPrediction, y: Array) -> Array:
    """(rows, targets), from y of that shape."""
    return prediction.crps(as_given(y)).reshape(y.shape)


def averaged(by_row: dict[str, Array], weights: Array) -> dict[str, Array]:
    """(repeats,) for each score, over the rows where it is not NaN. An RMSE's rows are squares."""
    means = {
        name: weights @ np.nan_to_num(own) / (weights @ ~np.isnan(own))
        for name, own in by_row.items()
    }
    return {name: np.sqrt(own) if name.startswith("rmse") else own for name, own in means.items()}


def as_given(y: Array) -> Array:
    """From (rows, targets), to the shape in which a user would give a prediction its outcomes."""
    return y[:, 0] if y.shape[1] == 1 else y
