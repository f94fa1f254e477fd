"""Any table that a caller passes, as a pandas DataFrame."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import issparse
from sklearn.utils import check_array

from howsure.errors import HowsureError, listed

MOST_PROBLEMS = 50


def as_table(X: Any) -> tuple[pd.DataFrame, bool]:
    """`X` with text for column names, and whether the caller chose these names."""
    if hasattr(X, "to_pandas"):
        X = X.to_pandas()
    elif isinstance(X, Mapping) and not issparse(X):
        X = pd.DataFrame([X] if all(np.ndim(cell) == 0 for cell in X.values()) else X)
    elif (isinstance(X, list) and X and isinstance(X[0], Mapping)) or (
        isinstance(X, np.ndarray) and X.dtype.names
    ):
        X = pd.DataFrame(X)
    elif isinstance(X, np.ma.MaskedArray):
        X = pd.DataFrame(X).to_numpy()

    if not isinstance(X, pd.DataFrame):
        X = pd.DataFrame(check_array(X, dtype=None, ensure_all_finite=False, ensure_min_samples=0))
    X = pd.DataFrame(X, copy=False)  # without `attrs`, which pandas would copy at every step
    if X.shape[1] and X.columns.equals(pd.RangeIndex(X.shape[1])):
        return X.set_axis([f"x{place}" for place in X.columns], axis=1), False
    table = X.set_axis([str(name) for name in X.columns], axis=1)
    if table.columns.has_duplicates:
        twice = table.columns[table.columns.duplicated()].unique()
        raise HowsureError(f"More than one column is named {listed(twice)}. Rename or drop them.")
    return table, True


def first_of(series: pd.Series, faulty: Any) -> str:
    """Where the faulty cells of a column are, for a message."""
    first = int(np.argmax(faulty))
    place = f"{series.index.name or 'row'} {series.index[first]}"
    value = listed([series.iloc[first]])
    return f"in {int(np.sum(faulty)):,} of {len(series):,} rows ({place}: {value})"


def each_column[Item, Result](
    read: Callable[[Item], Result], columns: Iterable[Item], apply: Callable[..., Any] = map
) -> list[Result]:
    """`read` for each column. If some are at fault, one error lists the problems of them all."""

    def attempt(column: Item) -> Result | HowsureError:
        try:
            return read(column)
        except HowsureError as error:
            return error

    results = list(apply(attempt, columns))
    problems = [result for result in results if isinstance(result, HowsureError)]
    if not problems:
        return results
    if len(problems) == 1:
        raise problems[0]
    lines = [f"{len(problems):,} columns have problems.", *map(str, problems[:MOST_PROBLEMS])]
    raise HowsureError("\n".join(lines))
