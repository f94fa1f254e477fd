"""One Markov chain over the input model, the blanks, the coefficients and their scales.

It is Metropolis-within-Gibbs. A *sweep* draws the input model given the completed table, and from
that some independent fills. Then, once for each fill, a *step*

1. offers each row its fill (`refill`);
2. moves the coefficients (`hamiltonian`);
3. moves the scales (`scale_moves`).
"""

import math
from collections.abc import Callable

import numpy as np

from howsure.arrays import Array
from howsure.bayes import adaptation
from howsure.bayes.kernels import hamiltonian, refill
from howsure.bayes.likelihood import Likelihood
from howsure.bayes.problem import Problem
from howsure.bayes.scale_moves import draw_scales, move_noise, move_pooled_scale, stretch
from howsure.bayes.state import Move, State, Target, Tuning
from howsure.bayes.terms import Pool
from howsure.imputation import Statistics, average

STRETCHES = 2
"""In each step. They need no pass over the design, and so are cheap."""

WARM_UP_SWEEPS, WARM_UP_STEPS = 24, 4

CLIMBS = (0, 2, 5)
"""The warm-up's sweeps before which the mode is sought. It moves as the fills and scales settle."""

MEASUREMENTS = (4, 8, 12, 16, 20)
"""And those before which the curvature is measured. From SETTLED on, the results are averaged."""

SETTLED = 8


def move_parameters(
    rng: np.random.Generator,
    state: State,
    target: Target,
    tuning: Tuning,
    turn: int,
    stretches: int,
) -> tuple[State, dict[Move | Pool, float]]:
    """Parts 2 and 3 of a step. Also gives the acceptance probability of each kernel that has
    one."""
    prior, acceptances = target.prior, dict[Move | Pool, float]()
    state, acceptances[Move.HAMILTONIAN] = hamiltonian(rng, state, target, tuning)
    for _ in range(stretches):
        state, acceptances[Move.STRETCH] = stretch(rng, state, target, tuning)
    if prior.learned or prior.is_horseshoe.any():
        state = draw_scales(rng, state, prior)
    for pool in _pools_to_move(list(prior.learned), turn):
        state, acceptances[pool] = move_pooled_scale(rng, state, target, tuning, pool)
    if target.noise is not None:
        state, acceptances[Move.NOISE] = move_noise(rng, state, target, tuning)
    return state, acceptances


def _pools_to_move(learned: list[Pool], turn: int) -> list[Pool]:
    """Each move costs a Cholesky factor, so pools take turns. The groups' sd is reported to users,
    and so moves every time."""
    others = [pool for pool in learned if pool is not Pool.GROUPS]
    in_turn: list[Pool] = [others[turn % len(others)]] if others else []
    return [*in_turn, Pool.GROUPS] if Pool.GROUPS in learned else in_turn


class Chain:
    """Runs the kernels, and holds what changes.

    The design matrix is too large to copy at each step. So the chain owns one, and writes the
    state's fills into it whenever they change.

    Attributes:
        statistics: the mean of the input model's, over the sweeps since the warm-up.
    """

    def __init__(self, problem: Problem, rng: np.random.Generator) -> None:
        self.problem = problem
        self.rng = rng
        matrix = problem.design.matrix(problem.inputs.init(rng))
        likelihood = Likelihood(
            problem.family,
            problem.layout,
            matrix,
            problem.groups,
            problem.observed,
            problem.weights,
        )
        self.target = Target(likelihood, problem.prior, problem.noise)
        self.state = _first_state(problem, likelihood, rng)
        self.statistics: Statistics = ()
        self.sweeps = 0

    @np.errstate(all="ignore")  # a wild proposal may overflow, and is then rejected
    def warm_up(self, advance: Callable[[int], None]) -> Tuning:
        step_sizes = adaptation.FIRST_STEP_SIZES
        for sweep in range(WARM_UP_SWEEPS):
            if sweep in CLIMBS:
                self.state, curvature = adaptation.climb(self.state, self.target)
            elif sweep in MEASUREMENTS:
                averaged = max(sum(SETTLED <= earlier <= sweep for earlier in MEASUREMENTS), 1)
                here = adaptation.measure_curvature(self.state, self.target)
                curvature = curvature.toward(here, 1 / averaged)
                self.state = self.state._replace(metric=None)
            tuning = Tuning(curvature, step_sizes)
            _, offers = self._draw_input_model(WARM_UP_STEPS)
            for turn, offered in enumerate(offers):
                acceptances = self._step(offered, tuning, turn)
                tuning = adaptation.adapt_step_sizes(tuning, acceptances, 1 / math.sqrt(1 + sweep))
            step_sizes = tuning.step_sizes
            advance(1)
        return adaptation.finish(tuning)

    @np.errstate(all="ignore")
    def sample(
        self, tuning: Tuning, steps: int, thinning: int, advance: Callable[[int], None]
    ) -> Array:
        """(steps / thinning, size + pools): the position and then the pooled scales."""
        kept, done = [], 0
        while done < steps:
            statistics, offers = self._draw_input_model(
                min(self.problem.steps_per_sweep, steps - done)
            )
            self._record(statistics)
            for turn, offered in enumerate(offers):
                self._step(offered, tuning, turn)
                done += 1
                if done % thinning == 0:
                    kept.append(np.append(self.state.position, self.state.scales.pooled))
            advance(len(offers))
        return np.array(kept)

    def _draw_input_model(self, fills: int) -> tuple[Statistics, Array]:
        """Its statistics, and (fills, blanks): what to offer the design's blanks in each step."""
        problem = self.problem
        if not len(problem.blanks):
            return (), np.zeros((fills, 0))
        main_effects = self.target.likelihood.matrix[1 : 1 + len(problem.inputs.known)]
        statistics, of_inputs = problem.inputs.step(main_effects, fills, self.rng)
        return statistics, problem.design.fills(of_inputs, problem.blanks).T

    def _step(self, offered: Array, tuning: Tuning, turn: int) -> dict[Move | Pool, float]:
        blanks, target = self.problem.blanks, self.target
        if len(blanks):
            self.state = refill(self.rng, self.state, target, blanks, offered)
            target.likelihood.matrix.reshape(-1)[blanks.flat] = self.state.fills
        stretches = STRETCHES if self.problem.may_separate else 0
        self.state, acceptances = move_parameters(
            self.rng, self.state, target, tuning, turn, stretches
        )
        return acceptances

    def _record(self, statistics: Statistics) -> None:
        so_far = self.statistics or statistics
        self.statistics = average([so_far, statistics], weights=[self.sweeps, 1])
        self.sweeps += 1


def _first_state(problem: Problem, likelihood: Likelihood, rng: np.random.Generator) -> State:
    """The model without inputs, and random scales."""
    layout = problem.layout
    outputs = problem.family.start(problem.observed.points[problem.weights > 0].astype(float))
    position = np.zeros(layout.size)
    layout.coef(position)[:, 0] = outputs[: layout.locations]
    position[layout.auxiliary] = outputs[layout.locations :]
    location = likelihood.location(position)
    fills = likelihood.matrix.take(problem.blanks.flat)
    scales = problem.prior.start(rng)
    return State(position, scales, fills, location, likelihood.by_row(position, location))
