"""Outcomes that many rows share."""

import numpy as np

from howsure.families import Observations
from howsure.scales import Bounds

LEAST_SHARE, LEAST_ROWS = 0.01, 3
"""Fewer ties than this cannot make a spike that a smooth density would follow."""


def with_ties_as_intervals(observed: Observations, bounds: Bounds) -> Observations:
    """A much-repeated value stands for all that lies nearer to it than to any other that was seen.

    A flexible density would otherwise win by putting spikes on such values. An interval's
    probability cannot be won so, and is comparable with that of a count. `observed` is (rows,).
    """
    is_exact = observed.lower == observed.upper
    values, which, counts = np.unique(
        observed.lower[is_exact], return_inverse=True, return_counts=True
    )
    is_tied = counts >= max(LEAST_SHARE * len(is_exact), LEAST_ROWS)
    is_tied &= (bounds.low < values) & (values < bounds.high)  # a pile has its own interval
    if len(values) < 2 or not is_tied.any():
        return observed
    half_gaps = np.pad(np.diff(values) / 2, 1, mode="edge")
    lower, upper = observed.lower.copy(), observed.upper.copy()
    lower[is_exact] -= (half_gaps[:-1] * is_tied)[which]
    upper[is_exact] += (half_gaps[1:] * is_tied)[which]
    return Observations(lower, upper)
