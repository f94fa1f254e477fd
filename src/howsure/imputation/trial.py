"""Judging an input model by its job: filling in answers that were hidden from held-out rows."""

import numpy as np

from howsure.arrays import Array
from howsure.imputation.conditional import Table
from howsure.imputation.input_model import ColumnModel
from howsure.imputation.sample import Sample

ROWS, FILLS = 1200, 12
"""Where fewer rows are held out, each is tried several times, with other answers hidden."""

CLEAR_GAIN, CLEAR_ERRORS = 0.02, 2.0
"""To be worth having, a richer form must lower the CRPS by this share, and by so many standard
errors."""


class Trial:
    """Each row has a random share of its inputs hidden, and all of its outcome.

    Every model gets the same chance behind its fills, so that little of it is left in a comparison.
    """

    def __init__(self, held_out: Sample, rng: np.random.Generator) -> None:
        schema, rows = (
            held_out.schema,
            np.resize(np.arange(held_out.rows), max(held_out.rows, ROWS)),
        )
        values = held_out.values[:, rows]
        is_hidden = rng.random(values.shape) < rng.random(len(rows))
        is_hidden[held_out.inputs :] = True
        self.table = Table(schema, np.where(is_hidden, np.nan, values))
        self.seed = rng.integers(2**63)

        blanks, whole = self.table.blanks, Table(schema, values)
        is_input = blanks.term < schema.spans[held_out.inputs - 1].stop
        is_known = ~whole.blanks.mask.take(blanks.flat)
        self.truth = whole.terms.take(blanks.flat)
        self.row = rows[blanks.row]
        self.weights = held_out.weights[self.row] * is_input * is_known

    def losses(self, model: ColumnModel) -> Array:
        """For each held-out row, the sum of its hidden terms' CRPS: E|X - x| - E|X - X'| / 2."""
        rng = np.random.default_rng(self.seed)
        fills = model.given(self.table).sample(FILLS, rng, possible=True).values
        # In a sorted sample, value i lies above i others, and below the rest.
        pairs = (2 * np.arange(FILLS) - FILLS + 1) / (FILLS * (FILLS - 1))
        crps = np.abs(fills - self.truth[:, None]).mean(axis=1) - np.sort(fills, axis=1) @ pairs
        return np.bincount(self.row, crps * self.weights)


def is_clearly_better(losses: Array, before: Array) -> bool:
    gains = before - losses
    error = gains.std() / np.sqrt(len(gains))
    return bool(gains.mean() > max(CLEAR_GAIN * before.mean(), CLEAR_ERRORS * error))
