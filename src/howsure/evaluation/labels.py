"""What comes for each row beside X: an outcome, and labels for subgroups and groups."""

from typing import Any

import numpy as np
import pandas as pd

from howsure.arrays import Array
from howsure.columns import Groups, as_table, numbered
from howsure.columns.codes import matching
from howsure.errors import HowsureError


def labels_of(X: Any, wanted: Any, rows: int, option: str) -> pd.Series | None:
    """A column of X by name or position, or the labels themselves. Errors name the `option`."""
    if wanted is None:
        return None
    if np.ndim(wanted) > 1:
        raise HowsureError(f"{option} needs one label for each row, not shape {np.shape(wanted)}.")
    if np.ndim(wanted):
        if len(wanted) != rows:
            raise HowsureError(f"{option} has {len(wanted):,} labels for {rows:,} rows.")
        return pd.Series(wanted.to_pandas() if hasattr(wanted, "to_pandas") else wanted)
    if X is None:
        raise HowsureError(
            f"With a Prediction, {option} needs one label for each row, and not a name."
        )
    table, _ = as_table(X)
    if isinstance(wanted, int) and str(wanted) not in table.columns:
        return table.iloc[:, wanted]
    return table[matching(str(wanted), list(table), option)[0]]


def require_outcome(y: Any) -> None:
    if y is None or isinstance(y, str):
        given = "was not given" if y is None else f"is only the name {y!r}"
        raise HowsureError(
            f"Checking a model takes the outcome of each row, and y {given}. Pass the column "
            f"itself, as in table[{y or 'outcome'!r}]."
        )


def group_numbers(labels: pd.Series) -> Array:
    return numbered(Groups.learn("", labels).read(labels))
