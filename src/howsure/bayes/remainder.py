"""A very long table: the chains run on a *core* of its rows, and the others join the prior.

The log likelihood of so many rows is all but quadratic (the Bernstein-von Mises theorem). So a few
passes over them, a part at a time, give all that they have to say:

- Their gradient, averaged over fills that are drawn given each outcome (Fisher's identity).
- Their curvature, with rows that have blanks discounted as in `laplace_fit`.

Each pass expands about the posterior mean that the last one led to, as in Newton's method.
"""

from dataclasses import replace

import numpy as np

from howsure.arrays import Array
from howsure.bayes.adaptation import HAMILTONIAN_ACCEPTANCE
from howsure.bayes.chain import Chain
from howsure.bayes.curvature import dense_part
from howsure.bayes.laplace_fit import of_answers
from howsure.bayes.prior import Quadratic
from howsure.bayes.problem import USUAL_STEPS, Problem
from howsure.bayes.settings import Form
from howsure.bayes.setup import Setup
from howsure.bayes.stalls import swamped_rows
from howsure.columns import Classes
from howsure.model import Training
from howsure.work import each, one_blas_thread, progress

CORE_ROWS, PART_ROWS = 50_000, 25_000

EVENTS_PER_TERM = 20
"""Where a class or an event is rare, the core is large enough to hold so many."""

MOST_PASSES, SETTLED = 6, 1.0
"""Passes end once the mean has moved by less than this, in squared sds for each parameter."""

PILOT_STEPS = 20

MOST_FILL_SDS = 3
"""Where fills move a row's location by more sds of the noise, so few steps could not find those
that suit its outcome. It has under a tenth of a complete row's information, and is left out."""


def core_and_others(data: Training, rng: np.random.Generator) -> tuple[Array, Array] | None:
    """Rows, at random; or None if the chains should have them all. Groups need all their own."""
    known = np.flatnonzero(data.known)
    if len(known) < 2 * CORE_ROWS or data.groups is not None:
        return None
    if isinstance(data.outcome, Classes):
        rarest = np.bincount(data.y[known].astype(int)).min()
    else:
        rarest = np.isfinite(data.observed.upper[known]).sum()
    share = EVENTS_PER_TERM * len(data.schema.terms) / max(int(rarest), 1)
    size = max(CORE_ROWS, int(share * len(known)))
    if len(known) < 2 * size:
        return None
    core, others = np.split(rng.permutation(known), [size])
    return np.sort(core), others


@one_blas_thread()
def with_others(
    core: Setup, form: Form, data: Training, others: Array, rng: np.random.Generator
) -> Problem:
    """The core's problem, with the `others` among the rows of `data` in its prior."""
    problem = core.problem(form)
    parts = [np.sort(rows) for rows in np.array_split(others, len(others) // PART_ROWS)]
    fills: list[Array | None] = [None] * len(parts)  # they go on from one pass to the next
    pilot, mean = _pilot(problem, rng)

    def on_part(place: int) -> tuple[Array, Array]:
        own = core.problem_of_others(problem, data.take(parts[place]))
        gradient, curvature, fills[place] = _expand(own, pilot, mean, fills[place], streams[place])
        return gradient, curvature

    for _ in range(MOST_PASSES):
        streams, by_part = rng.spawn(len(parts)), []
        with progress("Reading the other rows", len(parts)) as advance:
            for expansion in each(on_part, range(len(parts))):
                by_part.append(expansion)
                advance(1)
        gradient, curvature = (np.sum(own, axis=0) for own in zip(*by_part, strict=True))
        # The likelihood need not be concave everywhere; see `curvature`.
        eigenvalues, vectors = np.linalg.eigh(curvature)
        expanded = Quadratic(mean, gradient, (vectors * np.abs(eigenvalues)) @ vectors.T)
        problem = replace(problem, prior=problem.prior.times(expanded))
        pilot, mean = _pilot(problem, rng)
        shift = mean - expanded.centre
        if shift @ expanded.curvature @ shift < SETTLED * len(shift):
            break
    return problem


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
