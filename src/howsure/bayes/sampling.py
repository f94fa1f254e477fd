"""Running the chains: a warm-up, and then more draws until they have converged."""

from collections.abc import Callable, Iterator
from itertools import islice
from threading import Event
from typing import NamedTuple

import numpy as np

from howsure.arrays import Array
from howsure.bayes.adaptation import CAREFUL_ACCEPTANCE, HAMILTONIAN_ACCEPTANCE
from howsure.bayes.chain import WARM_UP_SWEEPS, Chain
from howsure.bayes.posterior import LEAST_ESS, Posterior
from howsure.bayes.problem import Problem
from howsure.bayes.stalls import eased
from howsure.bayes.state import Tuning
from howsure.imputation import Statistics
from howsure.work import each, progress

Advance = Callable[[int], None]

DRAWS = 500
"""Kept from each chain. Four such chains can show an ESS of 400 even if they mix rather slowly."""

STALLED_R_HAT, LEAST_ESS_GROWTH = 1.05, 1.3
"""A run has stalled if its chains are so far apart, or if doubling it gains less than this."""

HOPELESS_R_HAT = 1.4
"""The chains then lie about an sd apart, and smaller steps alone will not bring them together."""

BUDGET = 6e9
"""Work for one chain, counted in numbers touched. A limit in seconds would not be repeatable."""

GROWTH_RANGE = 4, 64
"""Whatever the budget, a run that has not converged may grow to 4 times its first length, and never
past 64 times."""

WORK_PER_ROW, WORK_PER_BLANK, CUBES_PER_WORK, WORK_PER_STEP = 20, 10, 30, 100_000
"""What parts of a step cost, beside reading one number of the design: a row's likelihood, a blank's
fill, the Cholesky factors, and Python's own overhead."""

LEAST_THREADED_WORK = 300_000
"""With less in a step, NumPy's calls are so short that threads only wait for each other."""


class Draws(NamedTuple):
    positions: Array  # (chains, draws, size)
    scales: Array  # (chains, draws, pools)


class Run(NamedTuple):
    draws: Draws
    posterior: Posterior
    statistics: list[Statistics]  # of the input model, for each chain that has any
    remarks: tuple[str, ...]  # on what was done about a stall
    chains: list[Chain]


def run_chains(
    problem: Problem,
    chain_count: int,
    draw_count: int | None,
    summarise: Callable[[Draws], Posterior],
    rng: np.random.Generator,
    may_give_up: bool,
) -> Run | None:
    """Without a `draw_count`, the run goes on until it has converged or its budget is spent.

    If it stalls, the problem is eased, and the chains warm up again with more care. If they stall
    once more, a run that `may_give_up` gives None.
    """
    chains = [Chain(problem, stream) for stream in rng.spawn(chain_count)]
    affordable = BUDGET / (DRAWS * (_work_per_step(problem) + WORK_PER_STEP))
    most_growth = 1 if draw_count else np.clip(affordable, *GROWTH_RANGE)

    def attempt(aim: float, stops_if_stalled: bool) -> tuple[Run, bool]:
        """And whether it has stalled."""
        earlier, has_stalled = None, False
        for draws in islice(
            _ever_longer(chains, draw_count or DRAWS, aim), 1 + int(np.log2(most_growth))
        ):
            posterior = summarise(draws)
            if posterior.converged:
                break
            if has_stalled := stops_if_stalled and _has_stalled(posterior, earlier):
                break
            earlier = posterior
        statistics = [chain.statistics for chain in chains if chain.statistics]
        return Run(draws, posterior, statistics, (), chains), has_stalled

    run, has_stalled = attempt(HAMILTONIAN_ACCEPTANCE, stops_if_stalled=not draw_count)
    if not has_stalled:
        return run
    problem, remarks = eased(problem, chains)
    if may_give_up and not remarks and not run.posterior.r_hat < HOPELESS_R_HAT:
        return None
    for chain in chains:
        chain.switch_to(problem)
    run, has_stalled = attempt(CAREFUL_ACCEPTANCE, stops_if_stalled=may_give_up)
    return None if has_stalled else run._replace(remarks=tuple(remarks))


def _ever_longer(chains: list[Chain], count: int, aim: float) -> Iterator[Draws]:
    """After a warm-up, `count` draws from each chain; then from a run twice as long, and so on.

    Each doubling keeps every other draw, so a saved model has the same size however long it took.
    """
    problem = chains[0].problem
    threads = _work_per_step(problem) > LEAST_THREADED_WORK

    def warm_up(place: int, advance: Advance) -> Tuning:
        return chains[place].warm_up(advance, aim)

    tunings = _on_each_chain(warm_up, len(chains), "Warming up", WARM_UP_SWEEPS, threads)

    def run(title: str, steps: int, thinning: int) -> Array:
        def task(place: int, advance: Advance) -> Array:
            return chains[place].sample(tunings[place], steps, thinning, advance)

        return np.array(_on_each_chain(task, len(chains), title, steps, threads))

    kept, thinning = run("Sampling", count, 1), 1
    while True:
        yield Draws(*np.split(kept, [problem.layout.size], axis=-1))
        steps_so_far, thinning = count * thinning, 2 * thinning
        kept = np.concatenate([kept[:, 1::2], run("Sampling on", steps_so_far, thinning)], axis=1)


def _has_stalled(posterior: Posterior, at_half_length: Posterior | None) -> bool:
    if not posterior.r_hat < STALLED_R_HAT:
        return True
    if at_half_length is None:
        return False
    return posterior.ess < min(LEAST_ESS, LEAST_ESS_GROWTH * at_half_length.ess)


def _work_per_step(problem: Problem) -> int:
    rows, dense = len(problem.weights), problem.layout.dense
    passes = rows * (dense + WORK_PER_ROW)
    return passes + WORK_PER_BLANK * len(problem.blanks) + dense**3 // CUBES_PER_WORK


def _on_each_chain[Result](
    task: Callable[[int, Advance], Result], chains: int, title: str, steps: int, threads: bool
) -> list[Result]:
    """`task(place, advance)` for each chain, under one progress bar."""
    stop = Event()
    with progress(title, chains * steps) as advance_bar:

        def advance(done: int) -> None:
            if stop.is_set():  # lets Ctrl-C end the other threads too
                raise InterruptedError
            advance_bar(done)

        return list(each(lambda place: task(place, advance), range(chains), threads, stop))
