"""What a user should know of a training table before trusting a model of it."""

import numpy as np
import pandas as pd
from scipy.special import ndtri

from howsure.arrays import TINY, Array
from howsure.columns import Classes, Column, Number, Targets
from howsure.columns.remarks import remarks_on
from howsure.errors import counted, listed
from howsure.model.training import Training

MOST_ROWS = 20_000

CLASSES_GIVEN_AWAY, NUMBERS_GIVEN_AWAY = 0.85, 0.97
"""As the R-squared of one column. An input that is known beforehand seldom reaches it."""

LEAST_ROWS, LEAST_KNOWN_SHARE, ROWS_PER_BIN, MOST_BINS = 30, 0.25, 5, 50
"""With less to go on, a high R-squared is no sign of anything."""

FALSE_ALARM_RATE, LEAST_CORRELATION, LEAST_BLANKS = 0.001, 0.05, 10
"""Blankness must predict the outcome beyond chance over all the columns, and by enough to
matter."""


def notes_on(data: Training, table: pd.DataFrame) -> list[str]:
    notes = remarks_on(data.schema, data.cells, table)
    if blank := int((~data.known).sum()):
        notes.append(
            f"The outcome {data.outcome.name!r} is blank in {counted(blank, 'row')} of "
            f"{len(data.y):,}, which the outcome model leaves out."
        )
    partly = np.isnan(data.y[data.known]).reshape(-1, len(data.outcome.names)).sum(axis=0)
    notes += [
        f"The target {name!r} is blank in {counted(int(count), 'row')} with another target. These "
        "still teach the targets that they have."
        for name, count in zip(data.outcome.names, partly, strict=True)
        if count
    ]
    rows = np.flatnonzero(data.known)
    rows = rows[:: len(rows) // MOST_ROWS + 1]
    return notes + _giveaways(data, rows) + _telling_blanks(data, rows)


def _explained(column: Column, values: Array, y: Array) -> float:
    """The adjusted R-squared of the outcome on the column alone, as levels or as quantile bins."""
    known = ~np.isnan(values) & ~np.isnan(y[:, 0])
    if known.sum() < max(LEAST_ROWS, LEAST_KNOWN_SHARE * len(y)):
        return 0.0
    values, y = values[known], y[known] - y[known].mean(axis=0)
    if not y.any():
        return 0.0
    bins = values.astype(int) if not isinstance(column, Number) else _bins(column, values)
    counts = np.bincount(bins)
    between = sum(np.sum(np.bincount(bins, own) ** 2 / np.maximum(counts, 1)) for own in y.T)
    unexplained = 1 - between / np.sum(y * y)
    return float(1 - unexplained * len(y) / max(len(y) - np.count_nonzero(counts), 1))


def _bins(column: Number, values: Array) -> Array:
    levels = np.linspace(0, 1, min(len(values) // ROWS_PER_BIN, MOST_BINS))
    return np.searchsorted(column.values if column.discrete else column.quantile(levels), values)


def _standardised(y: Array) -> Array:
    """Blanks stay NaN."""
    known = np.ma.masked_invalid(y)
    return np.asarray(
        np.ma.filled((known - known.mean(axis=0)) / (known.std(axis=0) + TINY), np.nan)
    )


def _giveaways(data: Training, rows: Array) -> list[str]:
    bar = CLASSES_GIVEN_AWAY if isinstance(data.outcome, Classes) else NUMBERS_GIVEN_AWAY
    y = _standardised(data.outcome_columns[rows])
    outcomes = np.hsplit(y, len(data.outcome.names))  # each target by itself, or all the classes
    checks = [(own, bar) for own in outcomes]
    if isinstance(data.outcome, Targets) and data.outcome.is_time:  # so may its status be
        checks.append((np.isfinite(data.observed.upper[rows]).astype(float), CLASSES_GIVEN_AWAY))
    pairs = zip(data.schema.columns, data.cells.values, strict=True)
    found = [
        column.name
        for column, values in pairs
        if any(_explained(column, values[rows], own) > least for own, least in checks)
    ]
    if not found:
        return []
    return [
        f"The outcome is all but given away by {listed(found)}. Drop what is not known beforehand."
    ]


def _telling_blanks(data: Training, rows: Array) -> list[str]:
    """By a score test of each column's blankness against the outcome."""
    y = data.outcome_columns[rows]
    standardised = np.nan_to_num(_standardised(y))
    blank = data.cells.blank[:, rows]
    sums = np.array([np.abs(standardised[own].sum(axis=0)).max() for own in blank])
    variances = blank.sum(axis=1) * (1 - blank.mean(axis=1))
    z = sums / np.sqrt(np.maximum(variances, LEAST_BLANKS))
    beyond_chance = -ndtri(FALSE_ALARM_RATE / (len(z) * y.shape[1]))
    bar = max(beyond_chance, LEAST_CORRELATION * np.sqrt(len(y)))
    is_telling = (z > bar) & (variances > LEAST_BLANKS)
    found = [data.schema.columns[place].name for place in np.argsort(-z) if is_telling[place]]
    if not found:
        return []
    return [
        f"Being blank predicts the outcome in {listed(found)}. The model takes a blank for "
        '"unknown". If it means more, and will for new rows too, add a level or a yes/no column '
        'such as "test was ordered".'
    ]
