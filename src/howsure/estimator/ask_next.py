"""What each unanswered question is worth.

By the law of total variance, the expected drop in predictive variance from learning an answer is
the variance, over the answers that it could have, of the prediction that each would give.
"""

from collections.abc import Iterator
from functools import cache

import numpy as np
import pandas as pd

from howsure.arrays import Array, summed_up
from howsure.columns import Cells, Column, Number
from howsure.estimator.questions import Questions
from howsure.imputation import even_ranks
from howsure.imputation.factors import MOST_FACTORS
from howsure.work import progress

FILLS, MOST_GROUPS = 256, 16
EDGES = np.array([0.04, 0.27, 0.73, 0.96])
CELLS_AT_ONCE = 100_000


def ask_next(questions: Questions, cells: Cells, place: int | None) -> pd.DataFrame:
    """`place` is that of the class or target; None sums over the classes."""
    answers = questions.answers(cells)
    drops, size = np.zeros(answers.shape), CELLS_AT_ONCE // len(answers) ** 2 + 1
    with progress("Weighing questions", answers.shape[1]) as advance:
        for start in range(0, answers.shape[1], size):
            part = slice(start, start + size)
            drops[:, part] = _drops(questions, answers[:, part], place)
            advance(size)
    return questions.table(drops.T, cells.index)


def _drops(questions: Questions, answers: Array, place: int | None) -> Array:
    drops, trials, options = np.zeros(answers.shape), [], list(_options(questions, answers))
    for at, rows, values, _ in options:
        trials.append(np.repeat(answers[:, rows], values.shape[1], axis=1))
        trials[-1][at] = values.ravel()
    if not options:
        return drops
    expected = questions.expected(np.hstack(trials))
    expected = expected if place is None else expected[:, [place]]
    parts = np.split(expected, np.cumsum([trial.shape[1] for trial in trials])[:-1])
    for (at, rows, values, chances), part in zip(options, parts, strict=True):
        part, chances = part.reshape(*values.shape, -1), chances[..., None]
        spread = part - (chances * part).sum(axis=1, keepdims=True)
        drops[at, rows] = (chances * spread**2).sum(axis=(1, 2))
    return drops


def _options(questions: Questions, answers: Array) -> Iterator[tuple[int, Array, Array, Array]]:
    """For each input with blanks: its place, these rows, their possible answers and chances."""
    schema = questions.schema
    values = answers[: len(schema.columns)]
    holes, fills = questions.predictor.fills(schema, values, _ranks(len(values)))
    for at, (column, span) in enumerate(zip(schema.columns, schema.spans, strict=True)):
        if len(rows := np.flatnonzero(np.isnan(values[at]))):
            yield at, rows, *_possible(column, fills[holes.of(span)].reshape(-1, len(rows), FILLS))
    if (
        schema.groups
        and schema.groups.labels
        and len(rows := np.flatnonzero(np.isnan(answers[-1])))
    ):
        count = len(schema.groups.labels)
        labels = np.tile(np.linspace(0, count - 1, min(count, MOST_GROUPS)).round(), (len(rows), 1))
        yield len(values), rows, labels, np.full(labels.shape, 1 / labels.shape[1])


def _possible(column: Column, fills: Array) -> tuple[Array, Array]:
    """Cells and their chances, each (rows, options), from fills shaped (terms, rows, fills)."""
    if isinstance(column, Number) and len(column.values) > 2:
        nodes, weights = summed_up(fills[0], EDGES)
        return nodes * column.sd + column.mean, np.broadcast_to(weights, nodes.shape)
    middle = (column.values.mean() if isinstance(column, Number) else 0.5) - column.centre
    shares = (fills > (middle / column.scale)[:, None, None]).mean(axis=2)
    chances = np.vstack([1 - shares.sum(axis=0), shares]).T
    cells = column.values if isinstance(column, Number) else np.arange(chances.shape[1])
    return np.broadcast_to(cells, chances.shape), chances


@cache
def _ranks(columns: int) -> Array:
    return even_ranks(np.random.default_rng(0), columns + MOST_FACTORS, FILLS)
