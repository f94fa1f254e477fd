"""The log score of censored outcomes under their own histogram, which ignores the inputs."""

import numpy as np

from howsure.arrays import Array
from howsure.families import Observations
from howsure.scales import Bounds, Scale

MOST_STEPS, TOLERANCE = 500, 1e-6
"""Of the EM algorithm. The tolerance is on the mean log score."""


def baseline_nll(observed: Observations, bounds: Bounds, weights: Array) -> Array:
    """Of each row, for outcomes shaped (rows,), none of them blank.

    There are 2 n^(1/3) bins between quantiles of the recorded values, and an open one at each end.
    Those in the tails hold fewer rows, as the density changes fastest there.
    Their probabilities are fitted by Turnbull's (1976) self-consistency algorithm: share each row
    among the bins that its interval meets, and add up the shares.
    """
    latent = Observations(*Scale(bounds).latent_interval(observed.lower, observed.upper))
    if not len(recorded := latent.finite_ends) or np.ptp(recorded) == 0:
        return np.full(len(weights), np.nan)
    shares = np.linspace(0, 1, 2 * int(np.ceil(len(weights) ** (1 / 3))) + 1)
    levels = np.square(np.sin(shares * np.pi / 2))
    likelihoods = _likelihoods(latent, np.unique(np.quantile(recorded, levels, method="lower")))

    weights, nll = weights / weights.sum(), np.inf
    probabilities = np.full(likelihoods.shape[1], 1 / likelihoods.shape[1])
    for _ in range(MOST_STEPS):
        by_row = likelihoods @ probabilities
        before, nll = nll, -float(weights @ np.log(by_row))
        if before - nll < TOLERANCE:
            break
        probabilities *= (weights / by_row) @ likelihoods
    return np.asarray(-np.log(by_row))


def _likelihoods(observed: Observations, edges: Array) -> Array:
    """(rows, bins): of each outcome, were it spread evenly over that bin. The open bins are
    last."""
    lower, upper, widths = observed.lower[:, None], observed.upper[:, None], np.diff(edges)
    overlaps = np.maximum(np.minimum(upper, edges[1:]) - np.maximum(lower, edges[:-1]), 0)
    is_in_bin = np.searchsorted(edges[1:-1], lower) == np.arange(len(widths))
    inner = np.where(lower == upper, is_in_bin, overlaps) / widths
    return np.hstack([inner, np.isinf(lower), np.isinf(upper)])
