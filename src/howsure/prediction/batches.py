"""A source for outputs that are too many to keep, and are made again a batch at a time."""

import threading
from collections.abc import Callable, Iterator, Sequence

import numpy as np

from howsure.arrays import Array
from howsure.families import Family
from howsure.prediction.block import RowBlock, Source

type Batch = Array | Callable[[], Array]
"""Outputs shaped (size, draws, elements), or a function that gives the same ones at every call."""

RECENT_BATCHES = 3
"""Blocks are asked for in order, but by several threads, which straddle neighbouring batches."""

_running = threading.Lock()
"""One batch is made at a time: it uses all the cores, and a framework's global random state."""


class BatchedOutputs(Source):
    """Each of its rows is one element. `counts` has the number of them in each batch."""

    def __init__(
        self, family: Family, draws: int, batches: Sequence[Batch], counts: Sequence[int]
    ) -> None:
        super().__init__(family, draws, fills=1)
        self.batches = batches
        self.starts = np.cumsum([0, *counts])
        self._recent: dict[int, Array] = {}

    def __len__(self) -> int:
        return int(self.starts[-1])

    def rows_per_batch(self, has_blanks: bool) -> int:
        return self.rows_per_block(has_blanks)

    def blocks(self, rows: Array) -> Iterator[RowBlock]:
        # NumPy is quickest along the elements, so they stay the fastest axis in memory.
        yield RowBlock.crossed(self.family, self.take(rows).astype(float).T[:, None])

    def take(self, elements: Array) -> Array:
        """(size, draws, elements). Each run of them that lies in one batch is fetched at once."""
        numbers = np.searchsorted(self.starts, elements, side="right") - 1
        cuts = np.flatnonzero(np.diff(numbers)) + 1
        runs = zip(numbers[np.append(0, cuts)], np.split(elements, cuts), strict=True)
        parts = [self._batch(at).take(run - self.starts[at], axis=-1) for at, run in runs]
        return np.concatenate(parts, axis=-1)

    def _batch(self, number: int) -> Array:
        batch = self.batches[number]
        if not callable(batch):
            return batch
        with _running:
            if number not in self._recent:
                if len(self._recent) == RECENT_BATCHES:
                    del self._recent[next(iter(self._recent))]
                self._recent[number] = batch()
            return self._recent[number]
