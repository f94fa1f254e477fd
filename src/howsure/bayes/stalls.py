"""What to change in a problem whose chains have stalled on its blanks.

Fills and parameters are drawn in turn, so each remembers the other. Where the data say next to
nothing of one, the pair moves in tiny steps. Two such cases can be set aside at little loss.
"""

from dataclasses import replace

import numpy as np

from howsure.arrays import Array
from howsure.bayes.chain import Chain
from howsure.bayes.problem import Problem
from howsure.errors import counted
from howsure.families import Role

MOST_FILL_SDS = 10
"""Where fills move a row's location by so many sds of the noise, the row holds a hundredth of a
complete one's information about the coefficients, and hardly any fill is accepted."""

LEAST_ROWS_PER_TERM = 2
"""Of the inputs' own terms. So many rows must be left."""


def eased(problem: Problem, chains: list[Chain]) -> tuple[Problem, list[str]]:
    """And a sentence for users on each change."""
    remarks = []
    # How columns relate that are seldom answered together is a slow random walk. Each chain has
    # one plausible version by now, and from here on all of them draw among these. That cuts the
    # feedback from the fills, as multiple imputation does (Plummer 2015).
    if versions := [chain.statistics for chain in chains if chain.statistics]:
        problem = replace(problem, inputs=problem.inputs.held_at(versions))
        remarks.append(
            "The sampler stalled at first, so the inputs' relations were held at its first "
            "estimates. Intervals for columns that are often blank may be a little narrow."
        )

    place = _log_sd_place(problem)
    furthest = min(chains, key=lambda own: own.state.position[place or 0])  # by the least noise
    is_swamped = swamped_rows(furthest, MOST_FILL_SDS) & (problem.weights > 0)
    weights = problem.weights * ~is_swamped
    if is_swamped.any() and weights.sum() >= LEAST_ROWS_PER_TERM * len(problem.design.schema.terms):
        problem = replace(problem, weights=weights)
        remarks.append(
            "The inputs all but determine the outcome, so the coefficients do not rest on the "
            f"{counted(int(is_swamped.sum()), 'row')} in which those that matter are blank."
        )
    return problem, remarks


def _log_sd_place(problem: Problem) -> int | None:
    return problem.layout.place_of(problem.family.span_of(Role.SCALE))


def swamped_rows(chain: Chain, sds: float) -> Array:
    """Those whose location has an sd over the fills of more than so many of the noise's."""
    problem, place = chain.problem, _log_sd_place(chain.problem)
    if place is None or not len(problem.blanks):
        return np.zeros(len(problem.weights), bool)
    blanks, (coef,) = problem.blanks, problem.layout.coef(chain.state.position)
    shifts = blanks.sum_by_row(coef[blanks.term], chain.offers(problem.steps_per_sweep).T)
    return np.asarray(shifts.std(axis=1) > sds * np.exp(chain.state.position[place]))
