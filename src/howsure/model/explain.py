"""How far each answer moved a prediction: its Shapley value (Štrumbelj and Kononenko 2014).

Let v(S) be the prediction given only the answers in S, with the others blank. The Shapley value of
answer j is the mean, over all the orders in which the answers could be given, of

    v(those before j, and j) - v(those before j)

A few fixed orders stand for them all. Each is used with its reverse, which is exact for
interactions between pairs (Mitchell et al. 2022). With many inputs, the orders share few of their
subsets. They are then dealt out among a few `Sketch`es, which have fewer fills.
"""

from itertools import product

import numpy as np
import pandas as pd

from howsure.arrays import TINY, Array, distinct_rows, slices
from howsure.columns import Cells
from howsure.model.model import Model
from howsure.model.predictor import Detail, Sketch
from howsure.model.questions import Questions
from howsure.work import each, progress

SUBSETS_PER_ROW, LEAST_ORDERS, MOST_ORDERS = 128, 2, 16
"""Before reversing. An order takes a subset for each input, so fewer inputs afford more orders."""

MOST_SKETCHES = 4

CELLS_AT_ONCE = 2_000_000


def explain(model: Model, cells: Cells, place: int | None) -> pd.DataFrame:
    """`place` is that of the class or target; None for each row's most probable class."""
    questions = Questions(model)
    answers = questions.answers(cells)
    inputs, rows = answers.shape
    with_all_blank_row = np.column_stack([answers, np.full(inputs, np.nan)])
    expected, (base,) = np.split(questions.expected(with_all_blank_row, Detail.REDUCED), [rows])
    places = expected.argmax(axis=1) if place is None else np.full(rows, place)
    totals = expected[np.arange(rows), places] - base[places]

    turns, values = _turns(inputs), np.zeros((rows, inputs))
    details: list[Detail | Sketch] = [Detail.MEANS]
    if 2**inputs > SUBSETS_PER_ROW:
        count = min(MOST_SKETCHES, len(turns))
        details = [Sketch(number, count) for number in range(count)]

    def total_gains(job: tuple[slice, int]) -> Array:
        part, share = job
        own_turns = np.concatenate(turns[share :: len(details)])
        return _gains(questions, answers[:, part].T, places[part], own_turns, details[share])

    parts = slices(rows, CELLS_AT_ONCE * len(details) // (turns.size * inputs) + 1)
    jobs = list(product(parts, range(len(details))))
    with progress("Explaining", len(jobs)) as advance:
        for (part, _), gains in zip(jobs, each(total_gains, jobs), strict=True):
            values[part] += gains / (2 * len(turns))
            advance(1)

    # These came from rough means. What they miss of the total is shared out by their sizes.
    sizes = np.abs(values) + TINY * ~np.isnan(answers.T)
    shares = sizes / np.maximum(sizes.sum(axis=1, keepdims=True), TINY)
    values += shares * (totals - values.sum(axis=1))[:, None]
    table = questions.table(values, cells.index)
    table.attrs["base"] = base.tolist() if place is None else float(base[place])
    return table


def _turns(inputs: int) -> Array:
    """(orders, 2, inputs): when each input is given, in an order and in its reverse."""
    rng = np.random.RandomState(0)  # NumPy guarantees this stream, unlike Generator's
    orders = np.clip(SUBSETS_PER_ROW // inputs, LEAST_ORDERS, MOST_ORDERS)
    turns = np.array([rng.permutation(inputs) for _ in range(orders)])
    return np.stack([turns, inputs - 1 - turns], axis=1)


def _gains(
    questions: Questions, answers: Array, places: Array, turns: Array, detail: Detail | Sketch
) -> Array:
    """Each answer's, summed over the orders. `answers` is (rows, inputs), and so is the result."""
    (rows, inputs), orders = answers.shape, len(turns)
    has_had_turn = turns[:, None] < np.arange(inputs + 1)[:, None]  # (orders, stages, inputs)
    subsets = (has_had_turn & ~np.isnan(answers)[:, None, None]).reshape(-1, inputs)
    row = np.repeat(np.arange(rows), orders * (inputs + 1))

    # A blank's turn changes nothing, so many subsets repeat. Each is predicted once.
    # They are sorted by their blanks, and fills are quickest for a run of like rows.
    keys = np.hstack([np.packbits(subsets, axis=1), row[:, None].view(np.uint8)])
    first, which = distinct_rows(keys)
    expected = questions.expected(np.where(subsets[first], answers[row[first]], np.nan).T, detail)

    by_stage = expected[which, places[row]].reshape(rows, orders, inputs + 1)
    gains = np.take_along_axis(np.diff(by_stage), turns[None], axis=2)
    return np.asarray(gains.sum(axis=1))
