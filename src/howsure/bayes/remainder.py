"""A very long table: the chains run on a *core* of its rows, and the others join the prior.

The log likelihood of so many rows is all but quadratic (the Bernstein-von Mises theorem). So a few
passes over them, a part at a time, give all that they have to say:

- Their gradient, averaged over fills that are drawn given each outcome (Fisher's identity).
- Their curvature, with rows that have blanks discounted as in `laplace_fit`.

Each pass expands about the posterior mean that the last one led to, as in Newton's method.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

from howsure.arrays import Array
from howsure.bayes.adaptation import HAMILTONIAN_ACCEPTANCE
from howsure.bayes.chain import Chain
from howsure.bayes.curvature import dense_part, with_absolute_eigenvalues
from howsure.bayes.laplace_fit import of_answers
from howsure.bayes.prior import Quadratic
from howsure.bayes.problem import USUAL_STEPS, Problem
from howsure.bayes.setup import Setup, row_weights
from howsure.bayes.stalls import swamped_rows
from howsure.columns import Column, Number
from howsure.model import Training
from howsure.work import each, one_blas_thread, progress

CORE_ROWS, PART_ROWS = 50_000, 25_000

EVENTS_PER_TERM = 20
"""Where a class or an event is rare, the core is large enough to hold so many."""

LEAST_ROWS = 20
"""Of any answer that the table has, are put in the core. An effect that it had not seen would start
so far out that Newton's method could fail. Picking rows by their inputs biases no regression."""

MOST_PASSES, SETTLED = 6, 1.0
"""Passes end once the mean has moved by less than this, in squared sds for each parameter."""

PILOT_STEPS = 20

MOST_FILL_SDS = 3
"""Where fills move a row's location by more sds of the noise, so few steps could not find those
that suit its outcome. It has under a tenth of a complete row's information, and is left out."""


def core_and_others(data: Training, rng: np.random.Generator) -> tuple[Array, Array] | None:
    """Rows, at random; or None if the chains should have them all. Groups need all their own."""
    known = int(data.known.sum())
    size = max(CORE_ROWS, EVENTS_PER_TERM * len(data.schema.terms) / data.rarest_share)
    if known < 2 * size or data.groups is not None:
        return None
    order = rng.permutation(len(data.known))
    is_in_core = np.zeros(len(order), bool)
    is_in_core[order[: round(size * len(order) / known)]] = True
    order = order[data.known[order]]
    for column, cells in zip(data.schema.columns, data.cells.values, strict=True):
        is_in_core[order[_first_of_each_answer(column, cells[order])]] = True
    return np.flatnonzero(is_in_core), order[~is_in_core[order]]


def _first_of_each_answer(column: Column, cells: Array) -> Array:
    """The places of LEAST_ROWS of each level; or of numbers below, at and above the median."""
    if isinstance(column, Number):
        cells = np.sign(cells - column.quantile(np.array(0.5)))
    answers = pd.Series(cells)
    return np.asarray(answers.groupby(answers).head(LEAST_ROWS).dropna().index)


@one_blas_thread()
def with_others(
    problem: Problem, others: list[Callable[[], Problem]], rng: np.random.Generator
) -> Problem | None:
    """The core's `problem`, with the other rows in its prior; or None if the passes do not settle.
    Each of `others` makes the problem of one part."""
    fills: list[Array | None] = [None] * len(others)  # they go on from one pass to the next
    pilot, mean = _pilot(problem, rng)
    for _ in range(MOST_PASSES):
        expanded, fills = _one_pass(others, pilot, mean, fills, rng)
        problem = replace(problem, prior=problem.prior.with_other_rows(expanded))
        pilot, mean = _pilot(problem, rng)
        shift = mean - expanded.centre
        if shift @ expanded.curvature @ shift < SETTLED * len(shift):
            return problem
    return None


def _one_pass(
    parts: list[Callable[[], Problem]],
    pilot: Chain,
    position: Array,
    fills: list[Array | None],
    rng: np.random.Generator,
) -> tuple[Quadratic, list[Array | None]]:
    """Their log likelihood about this position, and each part's new fills."""
    streams = rng.spawn(len(parts))
    with progress("Reading the other rows", len(parts)) as advance:

        def on_part(place: int) -> tuple[Array, Array, Array]:
            expansion = _expand(parts[place](), pilot, position, fills[place], streams[place])
            advance(1)
            return expansion

        gradients, curvatures, new_fills = zip(*each(on_part, range(len(parts))), strict=True)
    curvature = with_absolute_eigenvalues(np.sum(curvatures, axis=0))
    return Quadratic(position, np.sum(gradients, axis=0), curvature), list(new_fills)


def parts_of(
    core: Setup, problem: Problem, whole: Training, rows: Array
) -> list[Callable[[], Problem]]:
    """For `with_others`. A part's problem is only made when it is needed, as it is large."""
    weights = row_weights(whole)

    def part(own: Array) -> Problem:
        return replace(core.problem_of_others(problem, whole.take(own)), weights=weights[own])

    return [partial(part, np.sort(own)) for own in np.array_split(rows, len(rows) // PART_ROWS + 1)]


def _pilot(problem: Problem, rng: np.random.Generator) -> tuple[Chain, Array]:
    """A short chain, and its mean position."""
    chain = Chain(problem, rng)
    chain.warm_up(lambda _: None, HAMILTONIAN_ACCEPTANCE)
    draws = chain.sample(lambda _: None, PILOT_STEPS, thinning=1)
    return chain, draws[:, : problem.layout.size].mean(axis=0)


@np.errstate(all="ignore")
def _expand(
    part: Problem, pilot: Chain, position: Array, fills: Array | None, rng: np.random.Generator
) -> tuple[Array, Array, Array]:
    """The gradient and the curvature of one part's rows; and their latest fills.

    The first fills come from the core's input model. The part then draws its own, so that the
    core's small errors do not count once for every part.
    """
    versions = [pilot.statistics] if pilot.statistics else []
    chain = Chain(replace(part, inputs=part.inputs.held_at(versions)), rng)
    chain.move_to(position, chain.offers(1)[0] if fills is None else fills)
    for _ in chain.refills(USUAL_STEPS):
        pass
    weights = part.weights * ~swamped_rows(chain, MOST_FILL_SDS)
    chain.switch_to(replace(part, weights=weights))
    likelihood = chain.density.likelihood
    gradients = [likelihood.gradient(position, own.location) for own in chain.refills(USUAL_STEPS)]

    at_mean_fills, information = of_answers(chain, position, USUAL_STEPS)
    curvature = dense_part(at_mean_fills.terms_of_outputs, information)
    return np.mean(gradients, axis=0), curvature, chain.state.fills
