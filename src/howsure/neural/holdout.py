"""Which rows each member must not train on."""

import numpy as np

from howsure.arrays import Array
from howsure.model.folds import balanced_folds, group_folds

FOLDS_RANGE, LEAST_FOLD_ROWS = (6, 14), 20
"""A member gives up a fourteenth of the rows; or more, up to a sixth, if that would be too few."""

MOST_FOLD_ROWS = 2048
"""So many judge a member well enough."""

FEW_MEMBERS = 3
"""So few have only one fold between them, which must then be the largest."""

LEAST_GROUP_FOLDS, CROSS_FOLDS = 4, 4


def holdouts(
    members: int, y: Array, are_classes: bool, groups: Array | None, rng: np.random.Generator
) -> list[Array]:
    """The rows of each fold in use. Member m holds out fold m % folds.

    Two members share each fold, so that they can be judged as a pool, which is wider than either.
    With groups, a fold is made of whole groups, so that it stands for a new one. They differ so
    much that each member then gets its own.
    """
    if groups is not None:
        smallest_first = sorted(group_folds(groups, max(members, LEAST_GROUP_FOLDS)), key=len)
        return smallest_first[:members]
    rows = len(y)
    count = int(np.clip(rows // LEAST_FOLD_ROWS, *FOLDS_RANGE))
    if members <= FEW_MEMBERS:
        count = min(FOLDS_RANGE)
    count = min(max(count, rows // MOST_FOLD_ROWS), rows)
    folds = balanced_folds(y, are_classes, count, int(rng.integers(2**31)))
    return [folds[place] for place in rng.permutation(count)[: max(members // 2, 1)]]


def cross_folds(y: Array, are_classes: bool) -> list[Array]:
    """Folds that hold every row once. Networks then learn from all the rows afterwards, so nothing
    is gained by folds that change with the seed."""
    return balanced_folds(y, are_classes, min(CROSS_FOLDS, len(y)), seed=0)
