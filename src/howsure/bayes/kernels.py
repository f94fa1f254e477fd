"""The kernels for the blanks and for the coefficients."""

import math

import numpy as np

from howsure.arrays import Array
from howsure.bayes.state import Move, PosteriorDensity, State, Tuning, metropolis
from howsure.imputation import Blanks

TRAJECTORY_LENGTH = 0.62 * math.pi
"""In a standard normal, a trajectory of length t gives a draw whose correlation with the last is
cos(t), here -0.37. That offsets the correlation that the fills add between draws."""

MOST_LEAPFROG_STEPS = 24
"""Bounds the work where the metric fits badly. The trajectory is then cut short."""

STEP_JITTER = 0.85, 1.1
"""A random factor on the step size, so that no trajectory keeps returning to its start."""


def refill(
    rng: np.random.Generator,
    state: State,
    density: PosteriorDensity,
    blanks: Blanks,
    offered: Array,
) -> State:
    """Offer each row new values for all its blanks, and accept or reject row by row.

    The offer is a draw from the input model, given the row's answers. That is the blanks' prior,
    so in the Metropolis-Hastings ratio it cancels, and only the outcome's likelihood is left
    (Bartlett et al. 2015). A row without an outcome always accepts. A weight counts the people whom
    a row stands for, so it does not temper that row's own fill. With weights, the chain therefore
    follows a pseudo-posterior, as survey methods do.

    The likelihood's matrix is not read. It is for the caller to write the new fills into it.
    """
    likelihood = density.likelihood
    changes = offered - state.fills
    coef = likelihood.layout.predictors(state.position).astype(np.float32)
    sparse_changes = blanks.as_matrix(changes)
    shifts = np.array([sparse_changes @ own for own in coef])
    if (groups := likelihood.groups) and groups.slopes:
        effects = likelihood.layout.effects(state.position)
        for slope, place in enumerate(groups.places[1:], 1):
            own = blanks.of(place)
            slopes = effects[:, slope, groups.group_of_row[blanks.row[own]]]
            shifts[: len(effects), blanks.row[own]] += slopes * changes[own]
    log_likelihoods = likelihood.by_row(state.position, state.location + shifts)

    log_ratios = (log_likelihoods - state.log_likelihoods) * (likelihood.weights > 0)
    accepts = np.log(rng.random(blanks.rows, np.float32)) <= log_ratios
    changes *= accepts.astype(np.float32).take(blanks.row)
    return state._replace(
        fills=np.add(state.fills, changes, out=changes),
        location=state.location + shifts * accepts,
        log_likelihoods=np.where(accepts, log_likelihoods, state.log_likelihoods),
    )


def hamiltonian(
    rng: np.random.Generator, state: State, density: PosteriorDensity, tuning: Tuning
) -> tuple[State, float]:
    """Hamiltonian Monte Carlo (Neal 2011) on the whitened position z, with momentum p.

    A leapfrog step of size h is usually a kick of h / 2, a drift of h, and another kick. Here it is

        p += tan(h / 2) * gradient;   z += sin(h) * p;   p += tan(h / 2) * gradient

    which for a standard normal is exactly a rotation by the angle h. The whitened posterior is
    nearly that, so one to three steps are usually enough. The steps are still reversible and keep
    volume, so the usual Metropolis test makes up for the difference.
    """
    state, metric = density.with_metric(state, tuning)
    largest_step = tuning.step_sizes[Move.HAMILTONIAN]
    steps = min(math.ceil(TRAJECTORY_LENGTH / largest_step), MOST_LEAPFROG_STEPS)
    step_size = min(TRAJECTORY_LENGTH / steps, largest_step) * rng.uniform(*STEP_JITTER)

    def kick_at(position: Array, location: Array) -> Array:
        gradient = metric.whiten_gradient(density.gradient(position, location, state.scales))
        return math.tan(step_size / 2) * density.without_noise(gradient)

    position, location = state.position, state.location
    first_momentum = density.without_noise(rng.standard_normal(len(position)))
    momentum, kick = first_momentum, kick_at(position, location)
    for _ in range(steps):
        momentum = momentum + kick
        position = position + metric.unwhiten(math.sin(step_size) * momentum)
        location = density.likelihood.location(position)
        kick = kick_at(position, location)
        momentum = momentum + kick

    proposal = density.state_at(position, state.scales, state.fills, metric, location)
    kinetic_energy_gained = float(momentum @ momentum - first_momentum @ first_momentum) / 2
    return metropolis(
        rng, state, proposal, density.log_ratio(proposal, state) - kinetic_energy_gained
    )
