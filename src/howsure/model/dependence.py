"""How the errors of neighbouring rows go together, as the training rows show it.

Each row's error is standardised, and its group's mean error is taken off, as the group's effect
holds that. The mean product of the errors of rows so many places apart is their correlation. A
`Correlogram` is fitted to these by non-negative least squares, over a fixed ladder of lengths.

Where an answer is blank, its part of the prediction is in doubt. Such errors are taken to go
together as the predictions themselves do.
"""

from typing import NamedTuple, Self, cast

import numpy as np
import pandas as pd
from scipy.optimize import nnls
from scipy.special import ndtri

from howsure.arrays import TINY, Array
from howsure.columns import Cells, Classes, numbered
from howsure.model.model import Model
from howsure.model.predictor import Detail
from howsure.model.training import Training
from howsure.prediction import ClassPrediction, NumberPrediction
from howsure.prediction.together import Correlogram, Dependence, in_series

MOST_ROWS = 20_000
LAGS, LENGTHS = 40, 8
LEAST_PAIRS = 10

LOOKED_AT_ROWS, ALIKE, CLEAR_ERRORS = 500, 0.4, 5
"""Without `group` or `along`, the errors of so many rows in a row are plainly alike if each has
this correlation with the next, and by so many standard errors."""


class Errors(NamedTuple):
    """
    Attributes:
        scores, means: (rows, targets): the errors and the predictions, with an sd of 1.
        attenuation: the ratio of a small correlation of two outcomes, to that of the normal
            variables behind them. It is 1 for numbers, and at most 2 / pi for a yes/no.
    """

    scores: Array
    means: Array
    attenuation: float

    @classmethod
    def of(cls, model: Model, cells: Cells, y: Array) -> Self:
        prediction = model.predict_cells(cells, Detail.MEANS)
        means = prediction.expected()
        if not isinstance(prediction, ClassPrediction):
            sds = cast(NumberPrediction, prediction).std().reshape(means.shape)
            scores = (y - means) / (sds + TINY)
            return cls(_normal_scores(np.nan_to_num(scores)), _normal_scores(means), 1.0)
        classes = cast(Classes, model.outcome)
        places: Array  # (classes, series)
        if classes.series > 1:  # each class is a yes/no of its own
            places, cut_at = np.eye(len(classes.labels)), means[..., None]
        else:  # a class counts by its rank, as sampling cuts one normal variable in that order
            places = np.argsort(classes.order)[:, None]
            cut_at = means[:, None, classes.order].cumsum(axis=2)[..., :-1]
        mean = means @ places
        sds = np.sqrt(np.maximum(means @ places**2 - mean**2, 0)) + TINY
        cuts = ndtri(cut_at.clip(0, 1))
        # An outcome's covariance with its normal variable is the sum of the densities at its cuts.
        covariances = np.exp(-np.square(cuts) / 2).sum(axis=2) / np.sqrt(2 * np.pi)
        shared, whole = (np.square(own.sum(axis=0)).sum() for own in (covariances, sds))
        attenuation = float(shared / whole)
        return cls(_standardised(places[y.astype(int)] - mean), _normal_scores(mean), attenuation)


def learn_dependence(model: Model, data: Training, rng: np.random.Generator) -> Dependence | None:
    """None if the rows have neither a group nor a position."""
    if data.cells.groups is None and data.cells.along is None:
        return None
    is_placed = data.known if data.cells.along is None else data.known & ~np.isnan(data.cells.along)
    rows = np.sort(rng.permutation(np.flatnonzero(is_placed))[:MOST_ROWS])
    if not len(rows):
        return None
    cells = data.cells[rows]
    errors = Errors.of(model, cells.as_one_new_group(), data.y[rows])
    order, distances = in_series(cells.groups, cells.along, len(rows))
    fills = _fitted(errors.means[order], distances, has_offsets=True)
    if cells.along is None:
        return Dependence(Correlogram(), fills)

    scores = errors.scores
    if cells.groups is not None:
        groups = numbered(cells.groups)
        sums = np.array([np.bincount(groups, own) for own in scores.T]).T
        scores = _standardised(scores - sums[groups] / np.bincount(groups)[groups, None])
    noise = _fitted(scores[order], distances, has_offsets=False, attenuation=errors.attenuation)
    return Dependence(noise, fills)


def note_on_neighbours(model: Model, data: Training) -> list[str]:
    """For a table with neither a group nor a position. One that is sorted by its outcome has like
    errors whatever its rows are."""
    rows = np.flatnonzero(data.known)
    rows = rows[max(len(rows) - LOOKED_AT_ROWS, 0) // 2 :][:LOOKED_AT_ROWS]
    if len(rows) * ALIKE**2 < CLEAR_ERRORS or _is_sorted(data.y[data.known]):
        return []
    scores = Errors.of(model, data.cells[rows], data.y[rows]).scores
    correlation = float(np.mean(scores[1:] * scores[:-1]))
    if correlation < max(ALIKE, CLEAR_ERRORS / np.sqrt(len(rows))):
        return []
    return [
        f"Neighbouring rows have like errors (a correlation of {correlation:.2f}), so ranges may "
        "be too narrow, and most of all for totals. If the rows belong to wells, sites or people, "
        "name that column as the group. If they run along depth or time, name that one as along."
    ]


def _is_sorted(y: Array) -> bool:
    """Rising, falling, or with each of a few values in one run."""
    first = y.reshape(len(y), -1)[:, 0]
    steps, values = np.diff(first), len(np.unique(first))
    is_in_runs = np.count_nonzero(steps) < values < len(first) / 2
    return bool(is_in_runs or (steps >= 0).all() or (steps <= 0).all())


def _fitted(
    scores: Array, distances: Array, has_offsets: bool, attenuation: float = 1.0
) -> Correlogram:
    """From rows `in_series`. If each group `has_offsets` of its own, one length is infinite."""
    series = np.cumsum(np.isinf(distances))
    positions = np.cumsum(np.where(np.isinf(distances), 0, distances))
    longest = int(np.bincount(series).max())
    spans, correlations = [], []
    for lag in np.unique(np.geomspace(1, max(longest // 2, 1), LAGS).astype(int)):
        is_pair = series[lag:] == series[:-lag]
        if is_pair.sum() >= LEAST_PAIRS:
            spans.append((positions[lag:] - positions[:-lag])[is_pair])
            correlations.append(np.mean((scores[lag:] * scores[:-lag])[is_pair]))
    if not spans:
        return Correlogram()

    typical = [own.mean() for own in spans if own.any()]
    lengths = np.unique(np.geomspace(min(typical), max(typical), LENGTHS) if typical else np.inf)
    if has_offsets:
        lengths = np.union1d(lengths, np.inf)
    decays = np.array([Correlogram(lengths).decays(own).mean(axis=0) for own in spans])
    weights = np.sqrt([len(own) for own in spans])
    shares, _ = nnls(decays * weights[:, None], _latent(correlations, attenuation) * weights)
    return Correlogram(lengths[shares > 0], shares[shares > 0] / max(shares.sum(), 1))


def _latent(correlations: list[float], attenuation: float) -> Array:
    """The normal variables' correlations. For an even yes/no, this is Sheppard's (1899) formula."""
    if attenuation == 1:
        return np.array(correlations)
    return np.asarray(np.sin(np.clip(np.divide(correlations, attenuation), -1.5, np.pi / 2)))


def _normal_scores(values: Array) -> Array:
    ranks = pd.DataFrame(values).rank().to_numpy()
    return _standardised(ndtri((ranks - 0.5) / len(values)))


def _standardised(values: Array) -> Array:
    """By one sd for all the columns, so that a rare class counts for little."""
    deviations = values - values.mean(axis=0)
    return np.asarray(deviations / (deviations.std() + TINY))
