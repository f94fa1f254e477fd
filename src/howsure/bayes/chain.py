"""One Markov chain over the input model, the blanks, the coefficients and their scales.

It is Metropolis-within-Gibbs, with the four updates of docs/methods.md:

1. draw the input model given the completed table, and from it some independent fills;
2. offer each row one of these fills (`refill`);
3. move the coefficients (`hamiltonian`);
4. move the scales (`scale_moves`).

A *step* is updates 2 to 4. A *sweep* is update 1, and then a step for each of its fills.
"""

import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace

import numpy as np

from howsure.arrays import Array
from howsure.bayes import adaptation
from howsure.bayes.kernels import hamiltonian, refill
from howsure.bayes.likelihood import Likelihood
from howsure.bayes.problem import Problem
from howsure.bayes.scale_moves import draw_scales, move_noise, move_pooled_scale, stretch
from howsure.bayes.state import Move, PosteriorDensity, State, Tuning
from howsure.bayes.tally import Tally
from howsure.bayes.terms import GROUP_POOLS, Pool
from howsure.errors import HowsureError
from howsure.imputation import Statistics, average

STRETCHES = 2
"""In each step. They need no pass over the design, and so are cheap."""

STEPS_PER_TALLY = 3
"""A tally costs one more gradient, and neighbouring steps have like fills."""

WARM_UP_SWEEPS, SWEEPS_IF_TALL, STEPS_PER_WARM_UP_SWEEP = 24, 12, 4

CLIMBS = (2, 5)
"""The warm-up's sweeps before which the mode is sought again. It moves as the fills and scales
settle."""

MEASUREMENTS = (4, 8, 12, 16, 20)
"""And those before which the curvature is measured. From SETTLED on, the results are averaged."""

SETTLED = 8


def warm_up_steps(problem: Problem) -> int:
    return (SWEEPS_IF_TALL if problem.is_tall else WARM_UP_SWEEPS) * STEPS_PER_WARM_UP_SWEEP


def move_parameters(
    rng: np.random.Generator,
    state: State,
    density: PosteriorDensity,
    tuning: Tuning,
    turn: int | None,
    stretches: int,
) -> tuple[State, dict[Move | Pool, float]]:
    """Updates 3 and 4. Also gives the Metropolis kernels' acceptance probabilities.

    `turn` counts the times that the scales have moved; or is None, to leave them as they are.
    """
    prior, acceptances = density.prior, dict[Move | Pool, float]()
    state, acceptances[Move.HAMILTONIAN] = hamiltonian(rng, state, density, tuning)
    if turn is None:
        return state, acceptances
    for _ in range(stretches):
        state, acceptances[Move.STRETCH] = stretch(rng, state, density, tuning)
    if prior.learned or prior.is_horseshoe.any():
        state = draw_scales(rng, state, prior)
    for pool in _pools_to_move(list(prior.learned), turn):
        state, acceptances[pool] = move_pooled_scale(rng, state, density, tuning, pool)
    if density.noise_place is not None:
        state, acceptances[Move.NOISE] = move_noise(rng, state, density, tuning)
    return state, acceptances


def _pools_to_move(learned: list[Pool], turn: int) -> list[Pool]:
    """Each move costs a Cholesky factor, so pools take turns. The groups' sds are reported to
    users, and so move every time."""
    others = [pool for pool in learned if pool not in GROUP_POOLS]
    in_turn: list[Pool] = [others[turn % len(others)]] if others else []
    return in_turn + [pool for pool in learned if pool in GROUP_POOLS]


class Chain:
    """Runs the kernels, and holds what changes.

    The design matrix is too large to copy at each step. So the chain keeps one, and writes the
    state's fills into it whenever they change. A chain that is made `beside` another shares that
    one's matrix, so the two must not run at once, and each must `resume` before it is read.

    Attributes:
        tuning: what the warm-up has learned.
        statistics: the mean of the input model's, over the sweeps since the warm-up.
        tally: over the same time.
    """

    def __init__(
        self, problem: Problem, rng: np.random.Generator, beside: Chain | None = None
    ) -> None:
        self.problem = problem
        self.rng = rng
        shared = beside.density.likelihood.matrix if beside else None
        matrix = problem.design.matrix(problem.inputs.init(rng), shared)
        likelihood = Likelihood(
            problem.family,
            problem.layout,
            matrix,
            problem.groups,
            problem.observed,
            problem.weights,
        )
        self.density: PosteriorDensity = PosteriorDensity(
            likelihood, problem.prior, problem.noise_place
        )
        self.state = _first_state(problem, self.density, rng)
        self.tuning: Tuning
        self.statistics: Statistics = ()
        self.steps = self.sweeps = 0
        self.tally: Tally | None = None

    def resume(self) -> None:
        """Write the state's fills into the matrix."""
        self.density.likelihood.matrix.reshape(-1)[self.problem.blanks.flat] = self.state.fills

    @np.errstate(all="ignore")  # a wild proposal may overflow, and is then rejected
    def warm_up(self, advance: Callable[[int], None], aim: float) -> None:
        """`aim` is the share of Hamiltonian moves that should be accepted."""
        self.resume()
        self.state, curvature = adaptation.climb(self.state, self.density)
        tuning = Tuning(curvature, adaptation.FIRST_STEP_SIZES)
        averaged = 0
        for sweep in range(warm_up_steps(self.problem) // STEPS_PER_WARM_UP_SWEEP):
            if sweep in CLIMBS:
                self.state, curvature = adaptation.climb(self.state, self.density)
                tuning = tuning._replace(curvature=curvature)
            elif sweep in MEASUREMENTS:
                here = adaptation.measure_curvature(self.state, self.density)
                if sweep >= SETTLED:
                    averaged += 1
                curvature = tuning.curvature.toward(here, 1 / averaged) if averaged > 1 else here
                tuning = tuning._replace(curvature=curvature)
                self.state = self.state._replace(metric=None)
            for offered in self._draw_input_model(STEPS_PER_WARM_UP_SWEEP)[1]:
                acceptances = self._step(offered, tuning)
                rate = 1 / math.sqrt(1 + sweep)
                tuning = adaptation.adapt_step_sizes(tuning, acceptances, rate, aim)
            advance(STEPS_PER_WARM_UP_SWEEP)
        self.statistics, self.sweeps, self.tally = (), 0, None
        self.tuning = adaptation.finish(tuning)

    @np.errstate(all="ignore")
    def sample(self, advance: Callable[[int], None], steps: int, thinning: int) -> Array:
        """(steps / thinning, size + pools): the position and then the pooled scales."""
        self.resume()
        kept, done = [], 0
        while done < steps:
            count = min(self.problem.steps_per_sweep, steps - done)
            statistics, offers = self._draw_input_model(count)
            self._record(statistics)
            for offered in offers:
                self._step(offered, self.tuning)
                done += 1
                if done % STEPS_PER_TALLY == 0:
                    here = Tally.of(self.state, self.density)
                    self.tally = Tally.pooled([self.tally, here]) if self.tally else here
                if done % thinning == 0:
                    kept.append(np.append(self.state.position, self.state.scales.pooled))
            advance(count)
        return np.array(kept)

    @np.errstate(all="ignore")
    def states(self, steps: int) -> list[State]:
        """The next few."""
        states = []
        for offered in self.offers(steps):
            self._step(offered, self.tuning)
            states.append(self.state)
        return states

    def move_to(self, position: Array, fills: Array) -> None:
        self.state = self.state._replace(fills=fills)
        self.resume()
        self.state = self.density.state_at(position, self.state.scales, fills)

    def refills(self, steps: int) -> Iterator[State]:
        """The next few states, if only the fills move."""
        for offered in self.offers(steps):
            self._refill(offered)
            yield self.state

    def switch_to(self, problem: Problem) -> None:
        """Go on from this state, with other weights or another input sampler."""
        likelihood = replace(self.density.likelihood, weights=problem.weights)
        self.problem, self.density = problem, self.density._replace(likelihood=likelihood)

    def offers(self, count: int) -> Array:
        """(count, blanks): fills from the input model, which ignore the outcome."""
        self.resume()
        return np.array(list(self._draw_input_model(count)[1]))

    def _draw_input_model(self, fills: int) -> tuple[Statistics, Iterable[Array]]:
        """Its statistics, and what to offer the design's blanks in each step."""
        problem = self.problem
        if not len(problem.blanks):
            return (), np.zeros((fills, 0))
        main_effects = self.density.likelihood.matrix[problem.design.main_effects]
        statistics, of_inputs = problem.inputs.step(main_effects, fills, self.rng)
        return statistics, problem.design.each_fill(of_inputs, problem.blanks)

    def _refill(self, offered: Array) -> None:
        if len(blanks := self.problem.blanks):
            self.state = refill(self.rng, self.state, self.density, blanks, offered)
            self.resume()

    def _step(self, offered: Array, tuning: Tuning) -> dict[Move | Pool, float]:
        self._refill(offered)
        stretches = STRETCHES if self.problem.may_separate else 0
        turn, waited = divmod(self.steps, self.problem.steps_per_move_of_scales)
        self.state, acceptances = move_parameters(
            self.rng, self.state, self.density, tuning, None if waited else turn, stretches
        )
        self.steps += 1
        return acceptances

    def _record(self, statistics: Statistics) -> None:
        so_far = self.statistics or statistics
        self.statistics = average([so_far, statistics], weights=[self.sweeps, 1])
        self.sweeps += 1


def _first_state(problem: Problem, density: PosteriorDensity, rng: np.random.Generator) -> State:
    """The model without inputs, and random scales."""
    layout = problem.layout
    outputs = problem.family.start(problem.observed.points[problem.weights > 0].astype(float))
    position = np.zeros(layout.size)
    layout.coef(position)[:, 0] = outputs[: layout.locations]
    position[layout.auxiliary] = outputs[layout.locations :]
    fills = density.likelihood.matrix.take(problem.blanks.flat)
    state = density.state_at(position, problem.prior.start(rng), fills)
    if impossible := np.sum(~np.isfinite(state.log_likelihoods)):
        raise HowsureError(
            f"Family {problem.family.name!r} gives {impossible:,} of the outcomes no finite log "
            "density, at the outputs that it starts from."
        )
    return state
