"""How much each row counts."""

from typing import Any

import numpy as np
import pandas as pd

from howsure.arrays import Array
from howsure.columns.parsing import numbers
from howsure.columns.table import first_of
from howsure.errors import HowsureError


def as_weights(sample_weight: Any, rows: int) -> Array:
    if sample_weight is None:
        return np.ones(rows)
    if isinstance(sample_weight, pd.Series):
        weights = numbers(sample_weight, f"The weight {sample_weight.name!r}")
    else:
        weights = np.asarray(sample_weight, dtype=float)
    if weights.shape != (rows,):
        raise HowsureError(f"sample_weight must have shape ({rows},), not {weights.shape}.")
    if (faulty := ~np.isfinite(weights) | (weights < 0)).any():
        where = first_of(pd.Series(weights, getattr(sample_weight, "axes", [None])[0]), faulty)
        raise HowsureError(f"The weight is blank, infinite or negative {where}.")
    if rows and not weights.any():
        raise HowsureError("Every sample weight is zero.")
    return weights
