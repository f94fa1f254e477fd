"""A last check on a fit that may have gone wrong: it must beat no inputs, on its own rows."""

from dataclasses import replace

import numpy as np

from howsure.arrays import Array
from howsure.model.model import Model
from howsure.model.training import Training

MOST_ROWS, CLEAR_ERRORS = 2000, 3


def is_worse_than_no_inputs(model: Model, data: Training) -> bool:
    """By the squared error of its means or probabilities, over the outcomes that are exact."""
    lower, upper = (
        ends.reshape(len(ends), -1) for ends in (data.observed.lower, data.observed.upper)
    )
    rows = np.flatnonzero((lower == upper).all(axis=1))
    if len(rows) < data.known.sum():  # the exact ones are then no fair sample
        return False
    rows = rows[:: len(rows) // MOST_ROWS + 1]
    y, weights = data.outcome_columns[rows], data.weights[rows]

    def squared_errors(expected: Array) -> Array:
        return np.asarray(np.square(y - expected).sum(axis=1))

    cells = data.cells[rows]
    if cells.groups is not None:  # the model may not have kept their effects
        cells = replace(cells, groups=np.full(len(rows), np.nan))
    ours = squared_errors(model.predict_cells(cells).expected())
    losses = (ours - squared_errors(np.average(y, axis=0, weights=weights))) * weights
    return bool(losses.mean() > CLEAR_ERRORS * losses.std() / np.sqrt(len(rows)))
