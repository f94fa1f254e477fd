"""What each unanswered question is worth: its expected value of information, under squared error.

By the law of total variance, learning the answer x lowers the outcome's variance on average by

    Var over x of E[y | the answers so far, x]

where x has its distribution under the input model, given the answers so far.
"""

from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

import numpy as np
import pandas as pd

from howsure.arrays import Array, quadrature, slices
from howsure.columns import Cells, Column, Number
from howsure.imputation import even_uniforms
from howsure.model.model import Model
from howsure.model.questions import Questions
from howsure.work import progress

FILLS = 256
"""They give each possible answer's probability to within half a percentage point."""

NODE_EDGES = np.array([0.04, 0.27, 0.73, 0.96])
"""Five strata for a number, with narrow ones in the tails, where a rare answer may matter most."""

MOST_GROUPS = 16
"""So many of the known groups stand for them all."""

CELLS_AT_ONCE = 100_000


class Options(NamedTuple):
    """What one input could be, in the rows where it is blank."""

    input: int
    rows: Array
    cells: Array  # (rows, options)
    probabilities: Array  # likewise


def ask_next(model: Model, cells: Cells, place: int | None) -> pd.DataFrame:
    """`place` is that of the class or target; None sums over the classes."""
    questions = Questions(model)
    answers = questions.answers(cells)
    (inputs, rows), drops = answers.shape, np.zeros(answers.shape)
    with progress("Weighing questions", rows) as advance:
        for part in slices(rows, CELLS_AT_ONCE // inputs**2 + 1):
            drops[:, part] = _drops(questions, answers[:, part], place)
            advance(part.stop - part.start)
    return questions.table(drops.T, cells.index)


def _drops(questions: Questions, answers: Array, place: int | None) -> Array:
    """(inputs, rows). Every option of every blank is tried, in one prediction."""
    drops, every = np.zeros(answers.shape), list(_options(questions, answers))
    if not every:
        return drops
    trials = []
    for options in every:
        trial = np.repeat(answers[:, options.rows], options.cells.shape[1], axis=1)
        trial[options.input] = options.cells.ravel()
        trials.append(trial)
    expected = questions.expected(np.hstack(trials))
    if place is not None:
        expected = expected[:, [place]]

    ends = np.cumsum([options.cells.size for options in every])
    for options, means in zip(every, np.split(expected, ends[:-1]), strict=True):
        means = means.reshape(*options.cells.shape, -1)
        probabilities = options.probabilities[..., None]
        deviations = means - (probabilities * means).sum(axis=1, keepdims=True)
        drops[options.input, options.rows] = (probabilities * deviations**2).sum(axis=(1, 2))
    return drops


def _options(questions: Questions, answers: Array) -> Iterator[Options]:
    schema, input_model = questions.schema, questions.input_model
    values = answers[: len(schema.columns)]
    fills = input_model.fill_columns(values, _uniforms(input_model.uniforms_needed))
    for place, (column, span) in enumerate(zip(schema.columns, schema.spans, strict=True)):
        rows = np.flatnonzero(fills.blanks.mask[span.start])
        if len(rows) and column.name != schema.treatment:  # which is chosen, and not asked
            yield Options(place, rows, *_possible_cells(column, fills.of(span, rows)))

    known_groups = len(schema.groups.labels) if schema.groups else 0
    if known_groups and len(rows := np.flatnonzero(np.isnan(answers[-1]))):
        some_groups = np.linspace(0, known_groups - 1, min(known_groups, MOST_GROUPS)).round()
        cells = np.tile(some_groups, (len(rows), 1))
        yield Options(len(values), rows, cells, np.full(cells.shape, 1 / len(some_groups)))


def _possible_cells(column: Column, fills: Array) -> tuple[Array, Array]:
    """Cells and their probabilities, each (rows, options), from fills (terms, rows, fills)."""
    if isinstance(column, Number) and len(column.values) > 2:
        nodes, weights = quadrature(fills[0], NODE_EDGES)
        return nodes * column.sd + column.mean, np.broadcast_to(weights, nodes.shape)

    # Each term has two values: those of an indicator, or of a number with no others.
    midpoint = column.values.mean() if isinstance(column, Number) else 0.5
    is_higher = fills > ((midpoint - column.centre) / column.scale)[:, None, None]
    shares = is_higher.mean(axis=2)
    probabilities = np.vstack([1 - shares.sum(axis=0), shares]).T
    cells = column.values if isinstance(column, Number) else np.arange(probabilities.shape[1])
    return np.broadcast_to(cells, probabilities.shape), probabilities


@cache
def _uniforms(count: int) -> Array:
    return even_uniforms(np.random.default_rng(0), count, FILLS)
