"""What a user should know of a training table before trusting a model of it."""

import numpy as np
import pandas as pd
from scipy.special import ndtri

from howsure.arrays import Array
from howsure.columns import Classes, Column, Number
from howsure.columns.remarks import remarks_on
from howsure.errors import counted, listed
from howsure.model.training import Training

MOST_ROWS = 20_000


def notes_on(data: Training, table: pd.DataFrame) -> list[str]:
    notes = remarks_on(data.schema, data.cells, table)
    if blank := int((~data.known).sum()):
        notes.append(
            f"The outcome {data.outcome.name!r} is blank in {counted(blank, 'row')} of "
            f"{len(data.y):,}, which the outcome model leaves out."
        )
    rows = np.flatnonzero(data.known)
    rows = rows[:: len(rows) // MOST_ROWS + 1]
    return notes + _giveaways(data, rows) + _telling_blanks(data, rows)


def _explained(column: Column, values: Array, y: Array) -> float:
    """The share of the outcome's variance that the column explains alone, less chance."""
    known = ~np.isnan(values)
    if known.sum() < max(30, len(y) / 4) or not (y := y[known] - y[known].mean(axis=0)).any():
        return 0.0
    bins = values[known]
    if isinstance(column, Number):
        edges = (
            column.values
            if column.discrete
            else column.quantile(np.linspace(0, 1, min(len(y) // 5, 50)))
        )
        bins = np.searchsorted(edges, bins)
    counts = np.bincount(bins := bins.astype(int))
    between = sum(np.sum(np.bincount(bins, one) ** 2 / np.maximum(counts, 1)) for one in y.T)
    return float(
        1 - (1 - between / np.sum(y * y)) * len(y) / max(len(y) - np.count_nonzero(counts), 1)
    )


def _giveaways(data: Training, rows: Array) -> list[str]:
    y, bar = data.outcome_columns[rows], 0.85 if isinstance(data.outcome, Classes) else 0.97
    y = y / (y.std(axis=0) + 1e-300)
    pairs = zip(data.schema.columns, data.cells.values, strict=True)
    found = [column.name for column, values in pairs if _explained(column, values[rows], y) > bar]
    if not found:
        return []
    return [
        f"The outcome is all but given away by {listed(found)}. Drop what is not known beforehand."
    ]


def _telling_blanks(data: Training, rows: Array) -> list[str]:
    y = data.outcome_columns[rows]
    scores = (y - y.mean(axis=0)) / (y.std(axis=0) + 1e-300)
    blank = data.cells.blank[:, rows]
    sizes = blank.sum(axis=1) * (1 - blank.mean(axis=1))
    z = np.array([np.abs(scores[part].sum(axis=0)).max() for part in blank]) / np.sqrt(sizes + 1e-9)
    # Beyond chance over all the columns, and large enough to matter: a correlation of 0.05.
    bar = max(-ndtri(0.001 / (len(z) * y.shape[1])), 0.05 * np.sqrt(len(y)))
    found = [data.schema.columns[j].name for j in np.argsort(-z) if z[j] > bar and sizes[j] > 10]
    if not found:
        return []
    return [
        f"Being blank predicts the outcome in {listed(found)}. The model takes a blank for "
        '"unknown". If it means more, and will for new rows too, add a level or a yes/no column '
        'such as "test was ordered".'
    ]
