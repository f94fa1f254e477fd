"""Splitting rows into folds, for cross-validation and for held-out rows."""

import warnings

import numpy as np
lazy from sklearn.model_selection import GroupKFold, StratifiedKFold

from howsure.arrays import Array

MOST_STRATA = 2000
"""A number is balanced over strata with one row for each fold, so that even its tails are shared
out evenly. The split takes a pass over the rows for each stratum, hence this limit."""


def balanced_folds(y: Array, are_classes: bool, count: int, seed: int) -> list[Array]:
    """Each fold's rows. Folds get like shares of each class, or of each quantile of a number."""
    if are_classes and np.bincount(y.astype(int)).max() >= count:
        strata = y.astype(int)
    else:
        ranks = np.argsort(np.argsort(y, kind="stable"))
        strata = ranks * min(len(y) // count, MOST_STRATA) // len(y)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "The least populated class")  # it is spread all the same
        splitter = StratifiedKFold(count, shuffle=True, random_state=seed)
        return [rows for _, rows in splitter.split(y, strata)]


def group_folds(groups: Array, count: int) -> list[Array]:
    """Each fold's rows: whole groups, in at most `count` folds of like size."""
    splitter = GroupKFold(min(count, len(np.unique(groups))))
    return [rows for _, rows in splitter.split(groups, groups=groups)]
