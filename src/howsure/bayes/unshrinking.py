"""Each term's effect without its own shrinkage: under a wide prior, while the others keep theirs.

Inputs share a prior whose scale is learned. That predicts well, but pulls one strong effect among
many weak ones toward 0, so that its interval does not cover. Mixed-model association tests treat
one term at a time in the same way (Yang et al. 2014).

No term is sampled again. Let S and g be the covariance and gradient of `laplace_fit`, about the
posterior mean m. Lowering the prior precision of a block J by D is an update of low rank:

    S'[:, J] = S[:, J] inverse(I - D S[J, J]),     shift of m[J] = S'[:, J]' (g + D m[J])

That is exact for a normal outcome. For a rare exposure with a large odds ratio it overshoots, as
one Newton step does. So the real likelihood is followed along the line on which the term moves and
all else follows it, as in the simplified Laplace approximation of Rue, Martino and Chopin (2009).
"""

from typing import NamedTuple

import numpy as np
from scipy.integrate import cumulative_trapezoid
from scipy.interpolate import PchipInterpolator

from howsure.arrays import Array
from howsure.bayes.chain import Chain
from howsure.bayes.hyperpriors import WIDE_SD
from howsure.bayes.laplace_fit import LaplaceFit
from howsure.bayes.likelihood import Likelihood
from howsure.bayes.prior import Prior
from howsure.bayes.tally import Tally
from howsure.bayes.terms import Pool
from howsure.work import each

LEAST_WIDENING = 5.0
"""Where the learned scale is large itself, the wide prior is still so many times wider."""

NODES, GRID = np.linspace(-4.5, 4.5, 14), np.linspace(-4.5, 4.5, 601)
"""Along a line, as the asinh of a distance in sds: where the likelihood is worked out, and where it
is interpolated. They reach 45 sds."""

LEAST_THREADED_LOCATIONS = 10_000

DIFFERENCE_SDS = 0.02
RATIO_RANGE = 1e-4, 1e8

TRUST_POWER, UNSHRUNK = 4, 0.99
"""If a term's variance was a share k of what it now is, the sampler's own draws give k**4 of its
shape and width. They know what the approximation leaves out, such as the doubt about the noise and
the input model; but once they are much shrunk, they have the prior's shape. Past UNSHRUNK, they
give all of it."""


class Line(NamedTuple):
    """One effect under the wide prior, by the Gaussian approximation.

    Attributes:
        shift: of its mean.
        kept: its variance under its own prior, as a share of `variance`.
        direction: how the position moves, for each unit that the effect does.
        prior_precision: the part of 1 / `variance` that the priors give.
    """

    shift: float
    variance: float
    kept: float
    direction: Array
    prior_precision: float


def shrunk_pools(prior: Prior) -> list[Pool]:
    """Those whose terms are reported, and whose scale is learned. Pairs that the search found stay
    shrunk, as they were picked for being large."""
    return [pool for pool in (Pool.INPUTS, Pool.MODIFIERS) if pool in prior.learned]


def unshrunk(chains: list[Chain], positions: Array) -> Array:
    """`positions` (draws, size), with new draws for each term of the `shrunk_pools`.

    Each term is right by itself, and keeps the ranks of its draws. Together they are no model.
    """
    chain, positions = chains[0], positions.copy()
    chain.resume()
    likelihood, prior, _ = chain.density
    fit = LaplaceFit.of(chain, Tally.pooled([own.tally for own in chains if own.tally]))
    location = likelihood.location(fit.position).astype(float)

    def unshrink(block: int) -> None:
        entries = np.flatnonzero(prior.block_of == block)
        effects = _effects(prior.layout.locations, len(entries))
        draws = positions[:, entries] @ effects.T
        for effect, own, line in zip(
            effects, draws.T, _lines(fit, prior, entries, effects), strict=True
        ):
            mean, deviations = _widened(own - own.mean(), line, likelihood, fit.position, location)
            wanted = effect @ fit.position[entries] + mean + deviations
            positions[:, entries[effect.argmax()]] += wanted - own

    blocks = np.flatnonzero(np.isin(prior.pool_of, shrunk_pools(prior)) & (prior.block_sizes > 0))
    list(each(unshrink, blocks.tolist(), threads=location.size >= LEAST_THREADED_LOCATIONS))
    return positions


def _effects(locations: int, entries: int) -> Array:
    """(effects, entries): what is reported of a block. With several locations, each is against the
    first."""
    if locations == 1:
        return np.eye(entries)
    against_first = np.eye(locations)[1:] - np.eye(locations)[0]
    return np.kron(against_first, np.eye(entries // locations))


def _lines(fit: LaplaceFit, prior: Prior, entries: Array, effects: Array) -> list[Line]:
    own, dense = fit.precisions[entries[0]], prior.layout.dense
    wide = min(WIDE_SD**-2, own / LEAST_WIDENING**2)
    lowered = prior.penalty[np.ix_(entries, entries)] * (own - wide)
    before = fit.covariance[:, entries]
    after = before @ np.linalg.inv(np.eye(len(entries)) - lowered @ before[entries])
    shifts = fit.gradient @ after + fit.position[entries] @ lowered @ after[entries]
    precisions = fit.precisions.copy()
    precisions[entries] = wide

    lines = []
    for effect in effects:
        variance = float(effect @ after[entries] @ effect)
        of_dense = after @ effect / variance
        direction = np.append(of_dense, fit.group_response @ of_dense)
        penalised = np.append(prior.penalty @ of_dense, direction[dense:])
        of_others = direction @ prior.other_rows.curvature @ direction if prior.other_rows else 0
        lines.append(
            Line(
                shift=float(effect @ shifts),
                variance=variance,
                kept=float(effect @ before[entries] @ effect) / variance,
                direction=direction,
                prior_precision=float(direction @ (precisions * penalised) + of_others),
            )
        )
    return lines


def _widened(
    deviations: Array, line: Line, likelihood: Likelihood, position: Array, location: Array
) -> tuple[float, Array]:
    """From an effect's draws less their mean: the shift of that mean, and the new deviations."""
    inflated = deviations / np.sqrt(line.kept)
    if line.kept > UNSHRUNK:
        return line.shift, inflated
    t = np.sqrt(line.variance) * np.sinh(GRID)
    of_likelihood = max(1 / line.variance - line.prior_precision, 0)
    excess = -of_likelihood * (_ratios(line, likelihood, position, location) - 1) * t**2 / 2
    # The shift came from the gradient's mean over the draws, which has the excess in it already.
    slope = line.shift / line.variance - np.interp(deviations, t, np.gradient(excess, t)).mean()
    log_density = slope * t - t**2 / (2 * line.variance) + excess

    cumulative = cumulative_trapezoid(np.exp(log_density - log_density.max()), t, initial=0)
    levels = (np.argsort(np.argsort(deviations)) + 0.5) / len(deviations)
    quantiles = np.interp(levels * cumulative[-1], cumulative, t)
    mean, trust = float(quantiles.mean()), line.kept**TRUST_POWER
    return mean, trust * inflated + (1 - trust) * (quantiles - mean)


@np.errstate(all="ignore")  # far out, the likelihood may overflow
def _ratios(line: Line, likelihood: Likelihood, position: Array, location: Array) -> Array:
    """On GRID: how far the log likelihood has fallen below its tangent, over how far the parabola
    with the same curvature has. It is 1 throughout for a normal outcome."""
    direction = line.direction * np.sqrt(line.variance)
    moves = likelihood.location(direction).astype(float)
    counts = likelihood.weights > 0

    def at(sds: float) -> float:
        by_row = likelihood.by_row(position + sds * direction, location + sds * moves)
        return float(by_row[counts] @ likelihood.weights[counts])

    below, centre, above = (at(way * DIFFERENCE_SDS) for way in (-1, 0, 1))
    slope = (above - below) / (2 * DIFFERENCE_SDS)
    curvature = (2 * centre - above - below) / DIFFERENCE_SDS**2
    if not curvature > 0:
        return np.ones(len(GRID))
    sds = np.sinh(NODES)
    fallen = centre + slope * sds - np.array([at(own) for own in sds])
    ratios = np.nan_to_num(fallen / (curvature * sds**2 / 2), nan=np.inf).clip(*RATIO_RANGE)
    middle = len(NODES) // 2
    logs = PchipInterpolator(np.insert(NODES, middle, 0), np.insert(np.log(ratios), middle, 0))
    return np.asarray(np.exp(logs(GRID)))
