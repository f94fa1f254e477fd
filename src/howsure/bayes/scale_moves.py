"""The kernels for the scales.

Where the data pin the coefficients down, `draw_scales` mixes well. Where they say little, a scale
and its coefficients pin each other, and must move together, as in the other kernels here. Using
both kinds serves either case, as in the interweaving of Yu and Meng (2011).
"""

import math

import numpy as np

from howsure.arrays import Array
from howsure.bayes.prior import Prior, Scales
from howsure.bayes.state import Move, PosteriorDensity, State, Tuning, metropolis
from howsure.bayes.terms import Pool

LEAST_SCALE = 1e-12
LOCAL_SCALE_RANGE = 1e-6, 1e6
"""These keep the precisions finite. The priors put next to nothing beyond them."""


def draw_scales(rng: np.random.Generator, state: State, prior: Prior) -> State:
    """Given the coefficients: the local scales, and then each pooled one.

    The n coefficients of a pool give its scale tau the likelihood tau**-n exp(-S / (2 tau**2)),
    where S is the sum of b'Pb / lambda**2. With a flat prior on log(tau), a draw is
    sqrt(S / chi-squared(n)). That is the proposal, so the hyperprior alone decides on it.
    """
    squares = prior.squares(state.position)
    pooled, local = state.scales.pooled.copy(), state.scales.local
    if prior.is_horseshoe.any():
        local = _draw_local_scales(rng, prior, local, squares / pooled[prior.pool_of] ** 2)
    sums = np.bincount(prior.pool_of, squares / local**2, len(Pool))
    for pool, hyperprior in prior.learned.items():
        proposal = math.sqrt(sums[pool] / rng.chisquare(prior.pool_sizes[pool])) + LEAST_SCALE
        log_ratio = hyperprior.log_density(proposal) - hyperprior.log_density(pooled[pool])
        if -rng.exponential() < log_ratio:  # the log of a uniform
            pooled[pool] = proposal
    scales = prior.scales(pooled, local)
    log_prior = prior.log_density(state.position, scales)
    return state._replace(scales=scales, log_prior=log_prior, metric=None)


def _draw_local_scales(
    rng: np.random.Generator, prior: Prior, local: Array, squares: Array
) -> Array:
    """The Gibbs step of Makalic and Schmidt (2016). `squares` is b'Pb / tau**2, for n coefficients.

    A half-Cauchy is an inverse gamma, mixed over an extra variable nu that is one too:

        1 / nu ~ Exponential(rate 1 + 1 / lambda**2)
        1 / lambda**2 ~ Gamma((n + 1) / 2, rate 1 / nu + squares / 2)
    """
    inverse_nu = rng.standard_exponential(len(local)) / (1 + local**-2)
    rate = inverse_nu + squares / 2
    drawn = np.sqrt(rate / rng.standard_gamma((prior.block_sizes + 1) / 2))
    return np.where(prior.is_horseshoe, np.clip(drawn, *LOCAL_SCALE_RANGE), 1)


def move_pooled_scale(
    rng: np.random.Generator, state: State, density: PosteriorDensity, tuning: Tuning, pool: Pool
) -> tuple[State, float]:
    """A random walk of one pool's scale, which carries the coefficients along."""
    step, old = tuning.step_sizes[pool] * rng.standard_normal(), state.scales.pooled[pool]
    if density.prior.hyperpriors[pool].often_near_zero:
        new = max(abs(old + step), LEAST_SCALE)
        log_correction = math.log(old / new)  # the posterior is a density over the scale's log
    else:
        new = max(old * math.exp(step), LEAST_SCALE)
        log_correction = 0.0
    pooled = state.scales.pooled.copy()
    pooled[pool] = new
    scales = density.prior.scales(pooled, state.scales.local)
    return _carry_coefficients(rng, state, density, tuning, state.position, scales, log_correction)


def move_noise(
    rng: np.random.Generator, state: State, density: PosteriorDensity, tuning: Tuning
) -> tuple[State, float]:
    """A random walk of the noise's log sd, which carries the coefficients along."""
    position = state.position.copy()
    position[density.noise_place] += tuning.step_sizes[Move.NOISE] * rng.standard_normal()
    return _carry_coefficients(rng, state, density, tuning, position, state.scales, 0.0)


def _carry_coefficients(
    rng: np.random.Generator,
    state: State,
    density: PosteriorDensity,
    tuning: Tuning,
    position: Array,
    scales: Scales,
    log_correction: float,
) -> tuple[State, float]:
    """Propose new `scales`, or a `position` with new noise, and move the coefficients to suit.

    Under either set of scales, the coefficients are about normal, with a mean m and a whitening
    matrix T. They keep their standardised place:

        T_new (x_new - m_new) = T_old (x_old - m_old)

    This has the Jacobian det(T_old) / det(T_new). If the approximation were exact, the scale would
    walk on its marginal posterior, as in the block update of Knorr-Held and Rue (2002).
    """
    state, old = density.with_metric(state, tuning)
    new = density.metric(tuning.curvature, position, scales)
    standardised = old.whiten(position) - old.whitened_mean()
    carried = new.unwhiten(standardised + new.whitened_mean())
    proposal = density.state_at(carried, scales, state.fills, new)
    log_jacobian = old.log_determinant() - new.log_determinant()
    log_ratio = density.log_ratio(proposal, state) + log_jacobian + log_correction
    return metropolis(rng, state, proposal, log_ratio)


def stretch(
    rng: np.random.Generator, state: State, density: PosteriorDensity, tuning: Tuning
) -> tuple[State, float]:
    """Multiply all the log odds, and the scales that are learned, by one random factor.

    Where the inputs can separate the classes, the posterior is a long ridge in this direction. It
    is a move along a group of transformations (Liu and Sabatti 2000). The auxiliary outputs, such
    as the logs of gaps between cutpoints, are shifted to suit, which adds nothing to the Jacobian.
    """
    prior, layout = density.prior, density.prior.layout
    log_factor = tuning.step_sizes[Move.STRETCH] * rng.standard_normal()
    factor = math.exp(log_factor)

    position = state.position * factor
    powers = prior.family.spread_powers[layout.locations :]
    position[layout.auxiliary] = state.position[layout.auxiliary] + powers * log_factor
    pooled = state.scales.pooled.copy()
    pooled[list(prior.learned)] *= factor
    scales = prior.scales(pooled, state.scales.local)
    proposal = density.state_at(position, scales, state.fills, location=state.location * factor)
    log_jacobian = (layout.size - layout.auxiliaries) * log_factor
    return metropolis(rng, state, proposal, density.log_ratio(proposal, state) + log_jacobian)
