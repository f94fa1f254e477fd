"""Where the bulk of a column's numbers lies, and how those far from it are kept from dominating."""

import numpy as np

from howsure.arrays import Array

GAP_WIDTHS = 2  # the bulk grows across a gap of so many times its own width
COMMON_SHARE, COMMON_ROWS = 0.02, 5  # far values that are this common are no slips
COMMON_GAP_WIDTHS = 100  # but beyond this, the rest would be squeezed into a point


def bulk(ordered: Array) -> tuple[float, float]:
    """The range of the sorted values, less any that a wide gap sets apart from the middle ones."""
    values = ordered[np.append(True, ordered[1:] > ordered[:-1])]
    tenth, quarter = len(ordered) // 10, (len(values) + 2) // 4
    low, high = min(ordered[tenth], values[quarter]), max(ordered[~tenth], values[~quarter])
    if low >= high:
        return float(values[0]), float(values[-1])
    low, high = _grown(values, low, high)

    common = min(max(int(COMMON_SHARE * len(ordered)), COMMON_ROWS), len(ordered))
    reach = COMMON_GAP_WIDTHS * (high - low)
    if low - reach <= ordered[common - 1] < low:
        low = ordered[common - 1]
    if high < ordered[-common] <= high + reach:
        high = ordered[-common]
    return _grown(values, low, high)


def _grown(values: Array, low: float, high: float) -> tuple[float, float]:
    while True:
        reach = GAP_WIDTHS * (high - low)
        lowest = values[np.searchsorted(values, low - reach)]
        highest = values[np.searchsorted(values, high + reach, "right") - 1]
        if (lowest, highest) == (low, high):
            return float(low), float(high)
        low, high = lowest, highest


def drawn_in(values: Array, floor: float, ceiling: float, width: float) -> Array:
    """Values between `floor` and `ceiling` as they are, and the others within `width` of these.

    An excess of u widths becomes t / (1 + t) widths, with t = log(1 + u). That starts with slope 1
    and never stops rising, so far values keep their order; and it is bounded, as the influence of
    a point is in robust regression (Hampel, Ronchetti, Rousseeuw and Stahel 1986).
    """
    if not ((values < floor) | (values > ceiling)).any():
        return values
    inside = np.clip(values, floor, ceiling)
    with np.errstate(over="ignore"):
        t = np.log1p(np.abs(values - inside) / width)
    return np.asarray(inside + np.sign(values - inside) * width * (1 - 1 / (1 + t)))
