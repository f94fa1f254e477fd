"""A fingerprint by which a model knows a table that it has learned from. It reveals no row.

It is one SHA-256 of all the rows together, so it can only be checked by someone who has them all.
For the same reason, it cannot know a part of the table, or a table with more rows.
"""

import hashlib

import numpy as np

from howsure.arrays import Array
from howsure.columns import Cells, has_outcome
from howsure.families import Observations


def digest_of(cells: Cells, observed: Observations) -> str:
    """Of the inputs and outcomes as the model reads them, in the rows that have an outcome.

    So the order of rows and of columns, other columns, and the file's format are of no account.
    """
    inputs: Array = getattr(cells, "array", cells.values.T)  # a network's own arrays
    parts = [inputs, observed.lower, observed.upper]
    with np.errstate(over="ignore"):  # in float32, as a text file may change the last digits
        table = np.hstack([_by_row(part, cells) for part in parts], dtype="<f4", casting="unsafe")
    table = table[has_outcome(_by_row(observed.points, cells))] + np.float32(0)  # -0 is 0
    table[np.isnan(table)] = np.nan  # NaN has many bit patterns
    by_row = sorted(hashlib.sha256(row.tobytes()).digest() for row in table)
    return hashlib.sha256(b"".join(by_row)).hexdigest()


def _by_row(values: Array, cells: Cells) -> Array:
    """(rows, numbers). A dense row has many outcomes, and a table may have no rows."""
    rows = len(cells.index)
    return values.reshape(rows, values.size // max(rows, 1))
