"""What the warm-up does between steps: find the mode, measure the curvature, and tune step sizes.

None of this leaves the posterior invariant, so no draw from the warm-up is kept.
"""

import math

from howsure.bayes.curvature import Curvature, curvature_at
from howsure.bayes.kernels import TRAJECTORY_LENGTH
from howsure.bayes.state import Move, PosteriorDensity, State, Tuning
from howsure.bayes.terms import Pool

FIRST_STEP_SIZES: dict[Move | Pool, float] = {
    Move.HAMILTONIAN: 1.0,
    **dict.fromkeys([Move.NOISE, Move.STRETCH, *Pool], 0.5),
}

HAMILTONIAN_ACCEPTANCE = 0.85
"""Above the usual 0.65 to 0.8, as the curvature changes with the fills and the scales."""

CAREFUL_ACCEPTANCE = 0.95
"""For a second warm-up. Smaller steps get through narrows in which larger ones stick."""

WALK_ACCEPTANCE = 0.45
"""The best rate for a random walk in one dimension (Gelman, Roberts and Gilks 1996)."""

LARGEST_HAMILTONIAN_STEP = 1.2 * TRAJECTORY_LENGTH
"""Past the trajectory's length, a larger step changes nothing, and would be slow to come back."""

LARGEST_WALK_STEP = 3.0
"""In logs, a factor of 20. Where the data say nothing, any step is accepted, and this stops it."""

FINAL_STEP_SHARE = 0.9
"""The step size tends to hover just where a trajectory needs one more leapfrog step. One too few
mixes badly, so the warm-up ends on the safe side."""

MOST_NEWTON_STEPS, MOST_HALVINGS = 30, 12
"""A few of each are usual. These only bound the work where the classes separate."""

NEGLIGIBLE_GAIN, NEGLIGIBLE_GAIN_PER_PARAMETER = 1.0, 0.1
"""A typical draw lies half a unit of log density below the mode for each parameter, so there is no
use in climbing much nearer than that."""


def measure_curvature(state: State, density: PosteriorDensity) -> Curvature:
    """At this state; or as it would be for a noise sd of 1, if that is treated as a scale."""
    separately = density.noise_place is not None
    position, layout = state.position, density.prior.layout
    curvature = curvature_at(
        position, state.location, density.likelihood, density.prior, separately
    )
    if density.noise_place is None:
        return curvature
    return curvature.with_noise_times(math.exp(-position[density.noise_place]), layout)


def climb(state: State, density: PosteriorDensity) -> tuple[State, Curvature]:
    """Newton's method, to near the mode given the fills and scales; and the curvature there."""
    negligible_gain = NEGLIGIBLE_GAIN + NEGLIGIBLE_GAIN_PER_PARAMETER * density.prior.layout.dense
    state = state._replace(metric=None)
    for _ in range(MOST_NEWTON_STEPS):
        curvature = measure_curvature(state, density)
        state, gain = _newton_step(state, density, curvature)
        if gain <= negligible_gain:
            break
    return state, curvature


def _newton_step(
    state: State, density: PosteriorDensity, curvature: Curvature
) -> tuple[State, float]:
    """Toward the approximation's mean, halving the step until the log posterior gains."""
    metric = density.metric(curvature, state.position, state.scales)
    step = density.without_noise(metric.unwhiten(metric.whitened_mean()) - state.position)
    for _ in range(MOST_HALVINGS):
        moved = density.state_at(state.position + step, state.scales, state.fills)
        gain = density.log_ratio(moved, state)
        if gain > 0:
            return moved, gain
        step = step / 2
    return state, 0.0


def adapt_step_sizes(
    tuning: Tuning, acceptances: dict[Move | Pool, float], rate: float, hamiltonian_aim: float
) -> Tuning:
    """One Robbins-Monro step (Andrieu and Thoms 2008) for each kernel that has just run:

    log(step size) += rate * (acceptance probability - the one aimed at)
    """
    step_sizes = dict(tuning.step_sizes)
    for move, acceptance in acceptances.items():
        aim, largest = WALK_ACCEPTANCE, LARGEST_WALK_STEP
        if move is Move.HAMILTONIAN:
            aim, largest = hamiltonian_aim, LARGEST_HAMILTONIAN_STEP
        step_sizes[move] = min(step_sizes[move] * math.exp(rate * (acceptance - aim)), largest)
    return tuning._replace(step_sizes=step_sizes)


def finish(tuning: Tuning) -> Tuning:
    smaller = FINAL_STEP_SHARE * tuning.step_sizes[Move.HAMILTONIAN]
    return tuning._replace(step_sizes=tuning.step_sizes | {Move.HAMILTONIAN: smaller})
