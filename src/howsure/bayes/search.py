"""For `interactions="auto"`: the few pairs of inputs that clearly act together.

Each pair offers a plain product, and a surface if either input is a number that can bend. A *round*
warms up one chain, takes the pairs that look most promising, and admits their blocks one at a time,
by their `evidence`. Rounds go on while they find any.

The prior allows for the search. Every number of blocks is equally likely, so with k of N admitted,
the odds on one more are (k + 1) / (N - k) (Scott and Berger 2010).
"""

import math
from itertools import combinations
from typing import NamedTuple

import numpy as np

from howsure.arrays import TINY, Array, spans_of
from howsure.bayes.adaptation import HAMILTONIAN_ACCEPTANCE
from howsure.bayes.chain import Chain
from howsure.bayes.evidence import Evidence, Residuals
from howsure.bayes.leftovers import remarks_on_leftovers
from howsure.bayes.settings import Form
from howsure.bayes.setup import Setup
from howsure.bayes.terms import (
    Interaction,
    Line,
    MainEffect,
    Pool,
    Product,
    Ranks,
    Surface,
    main_effects,
)
from howsure.columns import RankBasis
from howsure.work import one_blas_thread, progress

CLEAR_ODDS = 3.0
"""The posterior odds from which a block is admitted."""

MOST_ROWS, MOST_ROUNDS = 6000, 4
"""More rows would show only what is too small to matter."""

MOST_COLUMNS = 48
"""In a wider table, the search is among those with the strongest effects of their own."""

WAVES_WITH_NUMBER, WAVES_WITH_LEVELS = 6, 8
"""Of a number in a surface. Two numbers make the square of this many terms."""

MOST_COEFFICIENTS, ROWS_PER_COEFFICIENT, MOST_CELLS = 240, 8, 30_000_000
"""What may be added in all. The last is for rows times terms."""

SCREENED_WAVES, SHORTLISTED_COEFFICIENTS = 4, 700


class Found(NamedTuple):
    blocks: tuple[Product, ...] = ()
    remarks: tuple[str, ...] = ()


@one_blas_thread()
def find_pairs(setup: Setup, form: Form, rng: np.random.Generator) -> Found:
    locations, known = form.family.locations, np.flatnonzero(setup.data.known)
    coefficients = min(MOST_COEFFICIENTS, setup.weights.sum() / ROWS_PER_COEFFICIENT)
    room = int(min(coefficients / locations, MOST_CELLS / len(setup.weights)))
    if len(setup.weights) > MOST_ROWS:
        setup = setup.take(np.sort(rng.permutation(known)[:MOST_ROWS]), rng)
    effects = main_effects(setup.design.schema)
    effects = [effect for effect in effects if effect.pool is not Pool.TREATMENT]
    if len(effects) < 2 or not room:
        return Found()

    found: list[Product] = []
    with progress("Looking for interactions", MOST_ROUNDS) as advance:
        for _ in range(MOST_ROUNDS):
            residuals = _residuals(setup.with_blocks(found), form, rng)
            left = room - sum(block.size for block in found)
            shortlist = _shortlist(residuals, effects, found, left)
            if not (new := _admitted(residuals, shortlist, len(found), len(effects), left)):
                break
            found += new
            advance(1)
        else:
            residuals = _residuals(setup.with_blocks(found), form, rng)
    return Found(tuple(found), remarks_on_leftovers(residuals))


def _residuals(setup: Setup, form: Form, rng: np.random.Generator) -> Residuals:
    chain = Chain(setup.problem(form), rng)
    chain.warm_up(lambda _: None, HAMILTONIAN_ACCEPTANCE)
    return Residuals(chain, setup.data.clusters)


def _admitted(
    residuals: Residuals, shortlist: list[Product], earlier: int, columns: int, room: int
) -> list[Product]:
    """Forward selection. `earlier` blocks are in the model already, and `room` counts terms."""
    if not shortlist:
        return []
    evidence, on_offer = Evidence(residuals, shortlist), columns * (columns - 1)
    admitted: list[Product] = []
    waiting = list(range(len(shortlist)))
    while waiting := [place for place in waiting if shortlist[place].size <= room]:
        best, count = max(waiting, key=evidence.log_bayes_factor), earlier + len(admitted)
        prior_odds = (count + 1) / (on_offer - count)
        if not evidence.log_bayes_factor(best) + math.log(prior_odds) > math.log(CLEAR_ODDS):
            break
        evidence.admit(best)
        waiting.remove(best)
        admitted.append(shortlist[best])
        room -= shortlist[best].size
    return admitted


def _shortlist(
    residuals: Residuals, effects: list[MainEffect], found: list[Product], room: int
) -> list[Product]:
    """The blocks of the most promising pairs, but for those that are `found` or too large."""
    effects = _strongest(effects, residuals)
    promise = _promise(residuals, [_profile(effect, SCREENED_WAVES) for effect in effects])
    pairs = sorted(combinations(range(len(effects)), 2), key=lambda pair: -promise[pair])
    taken = {(type(block), block.columns) for block in found}

    shortlist, terms_left = [], SHORTLISTED_COEFFICIENTS // len(residuals.scores)
    for first, second in pairs:
        for block in _blocks(effects[first], effects[second], room):
            if block.size <= room and (type(block), block.columns) not in taken:
                shortlist.append(block)
                terms_left -= block.size
        if terms_left <= 0:
            break
    return shortlist


def _strongest(effects: list[MainEffect], residuals: Residuals) -> list[MainEffect]:
    """Up to MOST_COLUMNS, in their order."""
    problem = residuals.chain.problem
    coef = problem.layout.coef(residuals.chain.state.position)[:, problem.design.main_effects]
    ranked = sorted(effects, key=lambda effect: -np.square(coef[:, effect.span]).sum())
    return sorted(ranked[:MOST_COLUMNS], key=lambda effect: effect.place)


def _promise(residuals: Residuals, profiles: list[MainEffect | Ranks]) -> Array:
    """(columns, columns): each pair's chi-squared as a z score, with every product of their terms
    judged by itself. That takes only a few products of matrices, however many pairs there are."""
    terms = np.vstack([profile.terms_of(residuals.inputs) for profile in profiles])
    squares, excess = np.square(terms), np.zeros((len(terms), len(terms)))
    for place, scores in enumerate(residuals.scores):
        variances = (residuals.information[place, place] + np.square(scores)) / 2
        gradients = (terms * scores) @ terms.T
        excess += np.square(gradients) / ((squares * variances) @ squares.T + TINY) - 1
    sizes = [profile.size for profile in profiles]
    starts = [span.start for span in spans_of(sizes)]
    by_pair = np.add.reduceat(np.add.reduceat(excess, starts), starts, axis=1)
    return np.asarray(by_pair / np.sqrt(np.outer(sizes, sizes)))


def _blocks(first: MainEffect, second: MainEffect, room: int) -> list[Product]:
    """Where there is little `room` for terms, a surface has fewer waves."""
    product = Interaction(first, second, Pool.FOUND)
    straight = [effect for effect in (first, second) if _profile(effect, 1) is effect]
    if straight:
        waves = min(WAVES_WITH_LEVELS, room // straight[0].size)
    else:
        waves = min(WAVES_WITH_NUMBER, math.isqrt(room))
    if len(straight) == 2 or not waves:
        return [product]
    return [product, Surface(_profile(first, waves), _profile(second, waves))]


def _profile(effect: MainEffect, waves: int) -> MainEffect | Ranks:
    """A column's side of a surface."""
    basis = RankBasis.of(effect.column, waves) if isinstance(effect, Line) else None
    return Ranks(effect, basis) if basis else effect
