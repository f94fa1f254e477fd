"""A small, smooth mixture that stands for the one over all fills and draws.

Quantiles and CRPS take many passes over a mixture, and the whole one has hundreds of pairs of a
fill and a draw, or tens of thousands. It is reduced in three steps:

1. **Thin.** Sort the pairs by their mean, and keep the middle one of each of 128 equal strata.
2. **Smooth.** A few pairs stand for a continuum. Where the noise is small, each would show as a
   peak, so each pair is widened as in a kernel density estimate (Silverman 1986, chapter 5).
3. **Match moments.** Move and stretch what is left, so that it has the whole mixture's mean and
   variance. This also takes back the variance that the kernels added (Jones 1991).

A block that is not `reducible` skips all this. A model gives such blocks when it is asked for
`model.Detail.FULL`, and the tests check the reduced mixture against those.
"""

import numpy as np

from howsure.arrays import TINY, Array
from howsure.families import Family, Rescaling, Role
from howsure.prediction.block import RowBlock
from howsure.prediction.variance import VarianceParts, over_fills

KEPT_PAIRS = 128

SPACING_SHARE = 1 / 16
"""The local spacing of the means is measured across this share of them: four of 64 fills, so
that a gap between two of them by chance does not count."""

WIDEST_USUAL_BANDWIDTH = 0.3
"""In sds of the means. It is a little under Silverman's rule for 64 to 128 fills, 0.9 n**-0.2."""

MOST_TAIL_WIDENING = 3
"""A lonely fill in a long tail gets at most so many times the usual bandwidth. With the bound
above, the kernels never hold more than 81% of the variance of the means."""


def reduced(block: RowBlock, pairs: Array, pair_means: Array, parts: VarianceParts) -> Array:
    """(rows, KEPT_PAIRS or fewer, size), from `pairs` with means (rows, pairs, targets)."""
    family = block.family
    kept = thinned(pairs, pair_means[..., 0], min(KEPT_PAIRS, pairs.shape[1]))
    if not family.has_units:
        return _match_location(kept, block)

    between = parts.model + parts.missing
    kernel_variance = _smooth(family, kept, np.sqrt(between))
    within, between = parts.noise + kernel_variance, between - kernel_variance
    return _match_moments(family, kept, parts.mean, within, between)


def thinned(pairs: Array, keys: Array, count: int) -> Array:
    """(rows, count, size), in float64: the middle pair of each stratum, in the order of `keys`."""
    rows, available, size = pairs.shape
    middles = ((np.arange(count) + 0.5) * available / count).astype(int)
    chosen = np.argsort(keys, axis=1)[:, middles]
    places = chosen + available * np.arange(rows)[:, None]
    by_output = np.moveaxis(pairs, -1, 0).reshape(size, -1)
    kept: Array = by_output.take(places, axis=1).astype(float, copy=False)
    return np.moveaxis(kept, 0, -1)


def _smooth(family: Family, kept: Array, sd_of_means: Array) -> Array:
    """Widen the scales in `kept`, in place. Gives the variance added, (rows, targets)."""
    scales = family.span_of(Role.SCALE)
    rows, count, targets = len(kept), kept.shape[1], sd_of_means.shape[1]
    log_scales = kept[..., scales].reshape(rows, count, -1, targets)

    # A row whose narrowest component is wider than the usual kernel is smooth already.
    narrowest = np.exp(log_scales.min(axis=(1, 2)))
    is_spiky = (narrowest < WIDEST_USUAL_BANDWIDTH * sd_of_means).any(axis=1)
    added = np.zeros((rows, targets))
    if is_spiky.any():
        spiky = slice(None) if is_spiky.all() else is_spiky
        means = family.moments(kept[spiky])[0]
        kernels = np.square(_bandwidths(means, sd_of_means[spiky, None]))
        widened = 0.5 * np.log(np.exp(2 * log_scales[spiky]) + kernels[:, :, None])
        kept[spiky, :, scales] = widened.reshape(len(means), count, -1)
        added[spiky] = kernels.mean(axis=1)
    return added


def _bandwidths(means: Array, sd: Array) -> Array:
    """A kernel's sd for each of (rows, pairs, targets), from the spacing of the means near it.

    Fills that repeat, as those of a yes/no do, have no spacing. They are real peaks, and stay
    sharp.
    """
    count = means.shape[1]
    order = np.argsort(means, axis=1, kind="stable")
    ordered = np.take_along_axis(means, order, axis=1)
    reach = max(int(count * SPACING_SHARE), 1)
    widths = ordered[:, reach:] - ordered[:, :-reach]  # of each window of `reach` steps

    # Each mean goes by the narrowest window that holds it, so the edge of a clump stays sharp.
    padded = np.pad(widths, [(0, 0), (reach, reach), (0, 0)], mode="edge")
    local = padded[:, :count].copy()
    for offset in range(1, reach + 1):
        np.minimum(local, padded[:, offset : offset + count], out=local)

    # Kernels as wide as two typical windows leave no ripple between neighbours.
    usual = np.minimum(2 * np.median(widths, axis=1, keepdims=True), WIDEST_USUAL_BANDWIDTH * sd)
    # In a sparse tail, half the local window reaches the neighbours on both sides.
    bandwidths = np.empty_like(means)
    np.put_along_axis(bandwidths, order, np.clip(local / 2, usual, MOST_TAIL_WIDENING * usual), 1)
    return bandwidths


def _match_moments(
    family: Family, kept: Array, mean: Array, within: Array, between: Array
) -> Array:
    """Afterwards, the pairs' means have this `mean` and the variance `between`, and their variances
    have the mean `within`."""
    means, variances = family.moments(kept)
    new_means = _with_moments(means, mean[:, None], between[:, None])
    stretch = np.sqrt(within / variances.mean(axis=1))[:, None]
    return family.rescale(kept, Rescaling(new_means - stretch * means, stretch, np.log(stretch)))


def _match_location(kept: Array, block: RowBlock) -> Array:
    """For a family such as counts, which cannot be stretched: match on the link's scale."""
    location = block.family.spans[0]
    every = block.outputs[..., location]
    mean = over_fills(block, every).mean(axis=1, keepdims=True)
    squares = np.square(every - mean[:, None].astype(every.dtype))
    variance = over_fills(block, squares).mean(axis=1, keepdims=True)
    kept[..., location] = _with_moments(kept[..., location], mean, variance)
    return kept


def _with_moments(values: Array, mean: Array, variance: Array) -> Array:
    """`values`, moved and stretched along axis 1."""
    deviations = values - values.mean(axis=1, keepdims=True)
    own_variance = np.square(deviations).mean(axis=1, keepdims=True)
    return np.asarray(mean + deviations * np.sqrt(variance / (own_variance + TINY)))
