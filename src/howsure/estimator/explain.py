"""Shapley values of the prediction given a subset of the answers."""

import numpy as np
import pandas as pd

from howsure.arrays import Array, distinct_rows
from howsure.columns import Cells
from howsure.estimator.questions import Questions
from howsure.work import progress

CELLS_AT_ONCE = 2_000_000


def explain(questions: Questions, cells: Cells, place: int | None) -> pd.DataFrame:
    """`place` is that of the class or target; None for each row's most probable class."""
    answers = questions.answers(cells)
    inputs, rows = answers.shape
    exact = questions.expected(np.column_stack([answers, np.full(inputs, np.nan)]), exact=True)
    places = exact[:-1].argmax(axis=1) if place is None else np.full(rows, place)
    totals = exact[np.arange(rows), places] - exact[-1, places]

    # An order and its reverse together are exact for interactions between pairs.
    rng = np.random.RandomState(0)  # whose stream never changes
    ranks = np.array([rng.permutation(inputs) for _ in range(np.clip(128 // inputs, 2, 16))])
    ranks = np.vstack([ranks, inputs - 1 - ranks])
    size, values = CELLS_AT_ONCE // (ranks.size * inputs) + 1, np.zeros((rows, inputs))
    with progress("Explaining", rows) as advance:
        for start in range(0, rows, size):
            part = slice(start, start + size)
            values[part] = _shares(questions, answers[:, part].T, places[part], ranks)
            advance(size)

    # What the sketch misses of the exact total is spread in proportion to each answer's effect.
    sizes = np.abs(values) + 1e-300 * ~np.isnan(answers.T)
    sizes /= np.maximum(sizes.sum(axis=1, keepdims=True), 1e-300)
    table = questions.table(values + sizes * (totals - values.sum(axis=1))[:, None], cells.index)
    table.attrs["base"] = exact[-1].tolist() if place is None else float(exact[-1, place])
    return table


def _shares(questions: Questions, answers: Array, places: Array, ranks: Array) -> Array:
    """`answers` is (rows, inputs), and `ranks` (orders, inputs) gives each input's turn."""
    rows, inputs = answers.shape
    given = ~np.isnan(answers)
    shown = (ranks[:, None] < np.arange(inputs + 1)[:, None]) & given[:, None, None]
    # A blank's turn changes nothing, so many subsets repeat.
    row = np.repeat(np.arange(rows), len(ranks) * (inputs + 1))
    shown = shown.reshape(len(row), inputs)
    first, same = distinct_rows(np.hstack([row[:, None].view(np.uint8), np.packbits(shown, 1)]))
    expected = questions.expected(np.where(shown[first], answers[row[first]], np.nan).T)
    steps = np.diff(expected[same, places[row]].reshape(rows, len(ranks), inputs + 1))
    return np.asarray(np.take_along_axis(steps, ranks[None], axis=2).mean(axis=1))
