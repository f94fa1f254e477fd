"""How often predictions put two outcomes in the right order, where that order is known."""

import numpy as np

from howsure.arrays import Array
from howsure.families import Observations


@np.errstate(invalid="ignore")
def concordance(observed: Observations, predicted: Array, weights: Array) -> Array:
    """Harrell's C (Harrell et al. 1982), for each row of `weights`, shaped (repeats, rows).

    The order of two outcomes is known if one's interval ends where the other's starts, or before,
    and they are not the same exact value. A pair weighs the product of its rows' weights, and tied
    predictions count as half right. It takes O(n log n) for each repeat.

    >>> times = Observations(np.array([1.0, 2.0, 3.0]), np.array([1.0, np.inf, 3.0]))
    >>> concordance(times, np.array([5.0, 4.0, 6.0]), np.ones((1, 3)))  # 1 < 2 is missed
    array([0.5])
    """
    right, known = ordered_pairs(observed, predicted, weights)
    return np.asarray(right / known)


def ordered_pairs(observed: Observations, predicted: Array, weights: Array) -> tuple[Array, Array]:
    """The weight of the pairs that are put in the right order, and of all whose order is known."""
    # Sweep up through the ends of all the intervals. Each lower end then makes a pair with every
    # upper end before it. At a tie, intervals end first and start last, with exact values between.
    count = len(predicted)
    is_upper = np.arange(2 * count) >= count
    is_exact = observed.lower == observed.upper
    place_in_tie = np.append(np.where(is_exact, 1, 3), np.where(is_exact, 2, 0))
    sweep = np.lexsort([place_in_tie, np.append(observed.lower, observed.upper)])
    ranks = np.unique(predicted, return_inverse=True)[1][sweep % count]
    is_upper, weights = is_upper[sweep], weights[:, sweep % count]

    def pairs(groups: Array, is_first: Array, is_second: Array) -> Array:
        """The weight of the pairs within groups, of an end `is_first` before one `is_second`."""
        order = np.argsort(groups, kind="stable")
        own, groups = weights[:, order], groups[order]
        before = np.pad(np.cumsum(own * is_first[order], axis=1), [(0, 0), (1, 0)])
        within_group = before[:, :-1] - before[:, np.searchsorted(groups, groups)]
        return np.asarray(np.vecdot(own * is_second[order], within_group))

    # One rank is under another if it has a 0 at the highest bit in which they differ.
    right = pairs(ranks, is_upper, ~is_upper) / 2
    for bit in range(int(ranks.max()).bit_length()):
        is_set = (ranks >> bit) & 1 == 1
        right += pairs(ranks >> (bit + 1), is_upper & ~is_set, ~is_upper & is_set)
    return right, pairs(np.zeros_like(ranks), is_upper, ~is_upper)
