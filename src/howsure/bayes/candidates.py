"""The blocks that a round of the `search` looks at closely."""

import math
from itertools import combinations

import numpy as np

from howsure.arrays import TINY, Array, spans_of
from howsure.bayes.evidence import Residuals
from howsure.bayes.terms import (
    Interaction,
    Line,
    MainEffect,
    Pool,
    Product,
    Ranks,
    Surface,
    held_in_range,
)
from howsure.columns import RankBasis

type Candidate = Product | Ranks

MOST_COLUMNS = 48
"""In a wider table, the search is among those with the strongest effects of their own."""

WAVES_ALONE, WAVES_WITH_LEVELS, WAVES_WITH_NUMBER = 16, 8, 6
"""Of a number: in a finer curve, and in a surface. Two numbers make the square of the last."""

SCREENED_WAVES = 4
"""Of each number, in the quick test of all the pairs."""

MOST_COEFFICIENTS = 800
"""On the shortlist. Its evidence costs the square of these."""


def shortlist(
    residuals: Residuals, effects: list[MainEffect], found: list[Candidate], room: int
) -> list[Candidate]:
    """The blocks of the most promising pairs, but for those that are `found` or have more terms
    than there is `room` for."""
    effects = _strongest(effects, residuals)
    promise = _promise(residuals, [_side(effect, SCREENED_WAVES) for effect in effects])
    pairs = sorted(combinations(range(len(effects)), 2), key=lambda pair: -promise[pair])
    seen = {(type(block), block.columns) for block in found}

    blocks, terms_left = [], MOST_COEFFICIENTS // len(residuals.scores)
    for first, second in pairs:
        for block in _blocks(effects[first], effects[second], room):
            if block.size <= room and (type(block), block.columns) not in seen:
                seen.add((type(block), block.columns))
                blocks.append(block)
                terms_left -= block.size
        if terms_left <= 0:
            break
    return blocks


def _strongest(effects: list[MainEffect], residuals: Residuals) -> list[MainEffect]:
    """Up to MOST_COLUMNS, in their order."""
    problem = residuals.chain.problem
    coef = problem.layout.coef(residuals.chain.state.position)[:, problem.design.main_effects]
    ranked = sorted(effects, key=lambda effect: -np.square(coef[:, effect.span]).sum())
    return sorted(ranked[:MOST_COLUMNS], key=lambda effect: effect.place)


def _promise(residuals: Residuals, sides: list[MainEffect | Ranks]) -> Array:
    """(columns, columns): each pair's chi-squared as a z score, with every product of their terms
    judged by itself. That takes only a few products of matrices, however many pairs there are."""
    terms = np.vstack([side.terms_of(residuals.inputs) for side in sides])
    squares, excess = np.square(terms), np.zeros((len(terms), len(terms)))
    for place, scores in enumerate(residuals.scores):
        variances = (residuals.information[place, place] + np.square(scores)) / 2
        gradients = (terms * scores) @ terms.T
        excess += np.square(gradients) / ((squares * variances) @ squares.T + TINY) - 1
    sizes = [side.size for side in sides]
    starts = [span.start for span in spans_of(sizes)]
    by_pair = np.add.reduceat(np.add.reduceat(excess, starts), starts, axis=1)
    return np.asarray(by_pair / np.sqrt(np.outer(sizes, sizes)))


def _blocks(first: MainEffect, second: MainEffect, room: int) -> list[Candidate]:
    """Where there is little `room` for terms, a surface has fewer waves."""
    blocks: list[Candidate] = [Interaction(held_in_range(first), held_in_range(second), Pool.FOUND)]
    straight = []
    for effect in (first, second):
        if isinstance(alone := _side(effect, WAVES_ALONE, keeps_line=False), Ranks):
            blocks.append(alone)
        else:
            straight.append(effect)
    if straight:
        waves = min(WAVES_WITH_LEVELS, room // straight[0].size)
    else:
        waves = min(WAVES_WITH_NUMBER, math.isqrt(room))
    if waves and len(straight) < 2:
        blocks.append(Surface(_side(first, waves), _side(second, waves)))
    return blocks


def _side(effect: MainEffect, waves: int, keeps_line: bool = True) -> MainEffect | Ranks:
    """So many waves of a number that can bend; or else the column's own terms."""
    basis = RankBasis.of(effect.column, waves, keeps_line) if isinstance(effect, Line) else None
    return Ranks(effect, basis) if basis else effect
