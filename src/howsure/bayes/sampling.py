"""Running the chains: a warm-up, and then more draws until they have converged."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from howsure.arrays import Array
from howsure.bayes.adaptation import CAREFUL_ACCEPTANCE, HAMILTONIAN_ACCEPTANCE
from howsure.bayes.chain import Chain, warm_up_steps
from howsure.bayes.posterior import LEAST_ESS, Posterior
from howsure.bayes.problem import Problem
from howsure.bayes.stalls import eased
from howsure.bayes.team import Team
from howsure.bayes.terms import Pool
from howsure.imputation import Statistics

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

WORK_PER_STEP = 100_000
"""Python's own overhead."""

LEAST_COSTLY_WORK, FIRST_COSTLY_DRAWS, MORE_COSTLY_DRAWS = 1_500_000, 250, 50
"""Where a step costs so much, convergence is first checked early, and then often. The posterior of
many rows is nearly normal, and its draws nearly independent."""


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
    team, lengths = Team(problem, chain_count, rng), _lengths(problem, draw_count)

    def attempt(aim: float, stops_if_stalled: bool) -> tuple[Run, bool]:
        """And whether it has stalled."""
        earlier, has_stalled = None, False
        for draws in _ever_longer(team, lengths, draw_count or DRAWS, aim):
            posterior = summarise(draws)
            if posterior.converged:
                break
            if draws.positions.shape[1] < DRAWS:
                continue
            if has_stalled := stops_if_stalled and _has_stalled(posterior, earlier):
                break
            earlier = posterior
        statistics = [chain.statistics for chain in team.chains if chain.statistics]
        return Run(draws, posterior, statistics, (), team.chains), has_stalled

    run, has_stalled = attempt(HAMILTONIAN_ACCEPTANCE, stops_if_stalled=not draw_count)
    if not has_stalled:
        return run
    problem, remarks = eased(problem, team.chains)
    if may_give_up and not remarks and not run.posterior.r_hat < HOPELESS_R_HAT:
        return None
    for chain in team.chains:
        chain.switch_to(problem)
    run, has_stalled = attempt(CAREFUL_ACCEPTANCE, stops_if_stalled=may_give_up)
    return None if has_stalled else run._replace(remarks=tuple(remarks))


def _lengths(problem: Problem, draw_count: int | None) -> list[int]:
    """The steps of each chain after which convergence is checked. Past DRAWS, they double."""
    if draw_count:
        return [draw_count]
    growth = np.clip(BUDGET / (DRAWS * (problem.work_per_step + WORK_PER_STEP)), *GROWTH_RANGE)
    first = FIRST_COSTLY_DRAWS if problem.work_per_step > LEAST_COSTLY_WORK else DRAWS
    doublings = (DRAWS * 2**power for power in range(1 + int(np.log2(growth))))
    return [*range(first, DRAWS, MORE_COSTLY_DRAWS), *doublings]


def _ever_longer(team: Team, lengths: list[int], most_kept: int, aim: float) -> Iterator[Draws]:
    """After a warm-up, the draws at each of these lengths.

    A doubling keeps every other draw, so a saved model does not grow with the time that it took.
    """
    problem = team.chains[0].problem
    team.run(partial(Chain.warm_up, aim=aim), "Warming up", warm_up_steps(problem))
    size = problem.layout.size
    kept = np.empty((len(team.chains), 0, size + len(Pool)))
    for done, length in pairwise([0, *lengths]):
        steps, thinning = length - done, max(length // most_kept, 1)
        task = partial(Chain.sample, steps=steps, thinning=thinning)
        new = team.run(task, "Sampling on" if done else "Sampling", steps)
        kept = np.concatenate([kept[:, 1::2] if thinning > 1 else kept, np.array(new)], axis=1)
        yield Draws(*np.split(kept, [size], axis=-1))


def _has_stalled(posterior: Posterior, at_half_length: Posterior | None) -> bool:
    if not posterior.r_hat < STALLED_R_HAT:
        return True
    if at_half_length is None:
        return False
    return posterior.ess < min(LEAST_ESS, LEAST_ESS_GROWTH * at_half_length.ess)
