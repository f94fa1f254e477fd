"""Running the chains: a warm-up, and then more draws until they have converged."""

from collections.abc import Callable, Sequence
from threading import Event
from typing import NamedTuple, TypeVar

import numpy as np

from howsure.arrays import Array
from howsure.bayes.chain import WARM_UP_SWEEPS, Chain
from howsure.bayes.posterior import Posterior
from howsure.bayes.problem import Problem
from howsure.bayes.state import Tuning
from howsure.imputation import Statistics
from howsure.work import each, progress

Result = TypeVar("Result")
Advance = Callable[[int], None]

DRAWS = 500
"""Kept from each chain. Four such chains can show an ESS of 400 even if they mix rather slowly."""

MOST_R_HAT_TO_GO_ON = 1.05
"""Past this after the first draws, the warm-up had not settled, and is done again."""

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


def run_chains(
    problem: Problem,
    chain_count: int,
    draw_count: int | None,
    summarise: Callable[[Draws], Posterior],
    rng: np.random.Generator,
    may_give_up: bool,
) -> Run | None:
    """Without a `draw_count`, the run doubles until it has converged or its budget is spent.

    Each doubling keeps every other draw, so a saved model has the same size however long it took.
    A run that `may_give_up` gives None if even a second warm-up leaves its chains apart.
    """
    chains = [Chain(problem, stream) for stream in rng.spawn(chain_count)]
    work = _work_per_step(problem)
    threads = work > LEAST_THREADED_WORK

    def warm_up(earlier: Sequence[Tuning | None]) -> list[Tuning]:
        def task(place: int, advance: Advance) -> Tuning:
            return chains[place].warm_up(advance, earlier[place])

        return _on_each_chain(task, chain_count, "Warming up", WARM_UP_SWEEPS, threads)

    def run(title: str, steps: int, thinning: int) -> Array:
        def task(place: int, advance: Advance) -> Array:
            return chains[place].sample(tunings[place], steps, thinning, advance)

        return np.array(_on_each_chain(task, chain_count, title, steps, threads))

    def summarised(kept: Array) -> tuple[Draws, Posterior]:
        draws = Draws(*np.split(kept, [problem.layout.size], axis=-1))
        return draws, summarise(draws)

    tunings = warm_up([None] * chain_count)
    kept, thinning = run("Sampling", draw_count or DRAWS, 1), 1
    draws, posterior = summarised(kept)
    if not draw_count and not posterior.r_hat < MOST_R_HAT_TO_GO_ON:
        tunings = warm_up(tunings)
        kept = run("Sampling", DRAWS, 1)
        draws, posterior = summarised(kept)
        if may_give_up and not posterior.r_hat < MOST_R_HAT_TO_GO_ON:
            return None

    affordable = BUDGET / (DRAWS * (work + WORK_PER_STEP))
    most_growth = 1 if draw_count else np.clip(affordable, *GROWTH_RANGE)
    while not posterior.converged and 2 * thinning <= most_growth:
        steps_so_far, thinning = DRAWS * thinning, 2 * thinning
        kept = np.concatenate([kept[:, 1::2], run("Sampling on", steps_so_far, thinning)], axis=1)
        draws, posterior = summarised(kept)
    return Run(draws, posterior, [chain.statistics for chain in chains if chain.statistics])


def _work_per_step(problem: Problem) -> int:
    rows, dense = len(problem.weights), problem.layout.dense
    passes = rows * (dense + WORK_PER_ROW)
    return passes + WORK_PER_BLANK * len(problem.blanks) + dense**3 // CUBES_PER_WORK


def _on_each_chain(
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
