"""A quick check of whether a regression has left much structure unexplained.

It is one step of gradient boosting (Friedman 2001). A small forest learns the residuals of half of
the rows, and moves the locations of the other half, and the other way round.
"""

import numpy as np
lazy from sklearn.ensemble import ExtraTreesRegressor

from howsure.arrays import TINY, Array
from howsure.bayes.adaptation import climb
from howsure.bayes.evidence import Residuals

LEAST_ROWS = 400
"""With fewer, a network seldom does better, whatever is left."""

TREES, LEAF_ROWS, MOST_TRIED_TERMS = 16, 5, 16

STEPS = 0.5, 1.0, 2.0
"""As shares of a Newton step."""

MUCH, CLEAR_ERRORS = 0.015, 3.0
"""The gain in log likelihood for each row, and in its standard errors. One step finds only a part
of what a network would."""

REMARK = (
    "This model leaves a pattern in its errors, as when several inputs act together. A network "
    "(NeuralClassifier or NeuralRegressor, or --method ensemble) is likely to predict better."
)


def remarks_on_leftovers(residuals: Residuals) -> tuple[str, ...]:
    """The chain moves to its mode, as a draw's own error would pass for structure."""
    chain, clusters = residuals.chain, residuals.clusters
    likelihood, weights = chain.density.likelihood, chain.problem.weights
    is_odd = (np.arange(len(weights)) if clusters is None else clusters) % 2 == 1
    if weights.sum() < LEAST_ROWS or not (weights[is_odd].any() and weights[~is_odd].any()):
        return ()
    with np.errstate(all="ignore"):
        chain.state = state = climb(chain.state, chain.density)[0]
        moves = np.zeros_like(state.location)
        moves[: likelihood.layout.locations] = _newton_step(Residuals(chain, clusters), is_odd)
        by_step = [likelihood.by_row(state.position, state.location + s * moves) for s in STEPS]
    gains = max((own - state.log_likelihoods for own in by_step), key=lambda own: own @ weights)
    gain = np.average(gains, weights=weights)
    error = np.sqrt(np.average(np.square(gains - gain), weights=weights) / weights.sum())
    return (REMARK,) if gain > max(MUCH, CLEAR_ERRORS * error) else ()


def _newton_step(residuals: Residuals, is_odd: Array) -> Array:
    """(locations, rows): the other half's mean score about each row, over its mean information."""
    x = residuals.inputs.T
    information = np.einsum("aar->ar", residuals.information)
    targets, scores = np.vstack([residuals.scores, information]).T, residuals.scores.T
    predicted, tried = np.zeros(targets.shape), min(x.shape[1], MOST_TRIED_TERMS)
    for half in (is_odd, ~is_odd):
        forest = ExtraTreesRegressor(
            TREES, min_samples_leaf=LEAF_ROWS, max_features=tried, random_state=0
        )
        forest.fit(x[half], scores[half].squeeze())
        # Each row gets the mean of the training rows that share its leaves.
        for known, new in zip(forest.apply(x[half]).T, forest.apply(x[~half]).T, strict=True):
            sums = np.array([np.bincount(known, own) for own in targets[half].T])
            predicted[~half] += (sums[:, new] / np.bincount(known)[new]).T
    of_scores, of_information = np.split(predicted.T, 2)
    return np.asarray(of_scores / (of_information + TINY))
