"""How often predictions put a pair of rows in the right order: the AUC, and the concordance.

A fold of whole groups takes their outcomes out of its own model's training. So the sicker its
groups, the lower that model's risks, and pairs of rows from two folds come out the wrong way round.
Given `folds`, only the pairs that one model scored are counted.

Each function gives one value for each row of `weights`, which are shaped (repeats, rows).
"""

from collections.abc import Callable

import numpy as np

from howsure.arrays import TINY, Array
from howsure.families import Observations
from howsure.model.concordance import ordered_pairs

type Pairs = tuple[Array, Array]
"""The weight of the pairs that are in the right order, and of all whose order is known."""


def auc(scores: Array, events: Array, weights: Array, folds: Array) -> Array:
    """The chance that a case scores above a control, with ties as half (Hanley and McNeil 1982)."""
    return _share(lambda at: _case_control(scores[at], events[at], weights[:, at]), weights, folds)


def concordance(observed: Observations, predicted: Array, weights: Array, folds: Array) -> Array:
    return _share(
        lambda at: ordered_pairs(observed[at], predicted[at], weights[:, at]), weights, folds
    )


def _share(pairs_among: Callable[[Array], Pairs], weights: Array, folds: Array) -> Array:
    """A fold's pairs are divided by its weight, so that one twice the size counts twice, and not
    four times."""
    totals = np.zeros((2, len(weights)))
    for fold in np.unique(folds):
        rows = np.flatnonzero(folds == fold)
        totals += np.array(pairs_among(rows)) / (weights[:, rows].sum(axis=1) + TINY)
    right, known = totals
    return np.asarray(right / known)


def _case_control(scores: Array, events: Array, weights: Array) -> Pairs:
    order = np.argsort(scores)
    distinct_scores = np.flatnonzero(np.diff(scores[order], prepend=-np.inf))
    weights, events = weights.take(order, axis=1), events[order]
    cases = np.add.reduceat(weights * events, distinct_scores, axis=1)
    controls = np.add.reduceat(weights * (1 - events), distinct_scores, axis=1)
    controls_below = np.cumsum(controls, axis=1) - controls / 2
    return np.vecdot(cases, controls_below), cases.sum(axis=1) * controls.sum(axis=1)
