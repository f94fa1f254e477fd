"""A last check on a fit that may have gone wrong: it must beat no inputs, on its own rows."""

import numpy as np

from howsure.model.model import Model
from howsure.model.training import Training
from howsure.prediction import NumberPrediction

MOST_ROWS, CLEAR_ERRORS = 2000, 3


def is_worse_than_no_inputs(model: Model, data: Training) -> bool:
    """By the Brier score or the CRPS. Censored outcomes have neither, and are not checked; nor is a
    model that has not kept its groups' effects."""
    effects = model.predictor.group_effects
    if not data.observed.all_exact or (effects and not effects.count):
        return False
    rows = np.flatnonzero(data.known)
    rows = rows[:: len(rows) // MOST_ROWS + 1]
    cells, y, weights = data.cells[rows], data.outcome_columns[rows], data.weights[rows]
    prediction, shares = model.predict_cells(cells), weights / weights.sum()

    if isinstance(prediction, NumberPrediction):
        distances = np.abs(y - y.T) @ shares
        losses = prediction.crps(y[:, 0]) - (distances - distances @ shares / 2)
    else:
        losses = (np.square(y - prediction.expected()) - np.square(y - shares @ y)).sum(axis=1)
    losses *= weights
    return bool(losses.mean() > CLEAR_ERRORS * losses.std() / np.sqrt(len(rows)))
