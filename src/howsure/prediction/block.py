"""A model's outputs for a few rows: all that a Prediction knows of the model."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from typing import Self

import numpy as np
from scipy.special import ndtri

from howsure.arrays import Array
from howsure.errors import HowsureError
from howsure.families import Family
from howsure.prediction.layout import Layout

OUTPUTS_PER_BLOCK = 200_000
"""So many numbers, and the few arrays that are made from them, fit in a processor's cache."""

LEAST_BATCH_ROWS, MOST_BATCH_ROWS = 256, 4096
"""Filling a batch has an overhead for every column, and its fills must fit in memory."""

LEAST_DRAWS = 32
"""To stand for a normal error. A model with fewer repeats its own, each time with another."""


@dataclass(frozen=True, eq=False)
class RowBlock:
    """
    Attributes:
        outputs: (rows, fills, draws, family.size). Complete rows have one fill.
        fill_weights: (fills,), adding up to 1. They differ where the fills are quadrature nodes.
        fills_in_halves: whether the first and the second half of the fills are two independent
            samples. Their difference then measures the error of having so few.
        pairs: (rows, pairs, family.size), the outputs of equally likely pairs of a fill and a
            draw. None if `outputs` are equally likely themselves.
        reducible: whether a smaller mixture may stand for this one; see `reduction`.
    """

    family: Family
    outputs: Array
    fill_weights: Array
    fills_in_halves: bool = False
    pairs: Array | None = None
    reducible: bool = False

    @classmethod
    def crossed(
        cls, family: Family, outputs: Array, in_halves: bool = False, reducible: bool = False
    ) -> Self:
        """From every draw under each of some equally likely fills."""
        fills = outputs.shape[1]
        return cls(
            family, outputs, np.full(fills, 1 / fills), in_halves and fills > 1, None, reducible
        )

    def __len__(self) -> int:
        return len(self.outputs)

    @property
    def draws(self) -> int:
        return int(self.outputs.shape[2])

    @property
    def has_blanks(self) -> bool:
        return len(self.fill_weights) > 1


class Source(ABC):
    """Makes a table's blocks on demand, as rows x fills x draws would not fit in memory.

    Rows are asked for in *batches*, which are filled at once and then cut into blocks.

    Attributes:
        fills: how many the model draws for a row with blanks.
    """

    def __init__(self, family: Family, draws: int, fills: int) -> None:
        self.family = family
        self.draws = draws
        self.fills = fills

    @abstractmethod
    def blocks(self, rows: Array) -> Iterator[RowBlock]:
        """For a batch of rows, in order. Either all of them have blanks, or none has; and
        either all of them `are_far`, or none is."""

    def doubts(self, rows: Array) -> Array:
        """From 0 among the training rows to 1 far from them; see `model.extrapolation`."""
        return np.zeros(len(rows))

    def are_far(self, rows: Array) -> Array:
        """Which have any doubt. Their blocks may have a multiple of `draws`."""
        return self.doubts(rows) > 0

    def placed_blocks(self, has_blanks: Array) -> Iterator[tuple[Array, RowBlock]]:
        """Each block of a predictor's own source, with its rows. `has_blanks` is (rows,)."""
        for rows in (np.flatnonzero(has_blanks), np.flatnonzero(~has_blanks)):
            for block in self.blocks(rows) if len(rows) else ():
                own, rows = np.split(rows, [len(block)])
                yield own, block

    def for_curved_means(self) -> Source:
        """For an outcome with a scale, whose mean is not the family's own."""
        return self

    def for_threshold(self, latent: float | None) -> Source:
        """For the chance of a value, which can jump from one fill to the next.

        `latent` is that value on the latent scale, for a number.
        """
        return self

    def rows_per_block(self, has_blanks: bool) -> int:
        outputs_per_row = (self.fills if has_blanks else 1) * self.draws * self.family.size
        return OUTPUTS_PER_BLOCK // outputs_per_row + 1

    def rows_per_batch(self, has_blanks: bool) -> int:
        return int(np.clip(self.rows_per_block(has_blanks), LEAST_BATCH_ROWS, MOST_BATCH_ROWS))


class DenseSource(Source):
    """For rows of many elements. Each element is one row of the source `elements`."""

    def __init__(self, elements: Source, layout: Layout) -> None:
        super().__init__(elements.family, elements.draws, elements.fills)
        self.elements = elements
        self.layout = layout

    def blocks(self, rows: Array) -> Iterator[RowBlock]:
        raise HowsureError("This takes one value for each row. Use the prediction's `elements`.")


def laid_out(elements: Source, layout: Layout) -> Source:
    """The source for whole rows, whether they are dense or not."""
    return DenseSource(elements, layout) if layout.shape else elements


def enough_draws(draws: int) -> int:
    """The least multiple that reaches LEAST_DRAWS."""
    return draws * math.ceil(LEAST_DRAWS / draws)


@cache
def normal_deviates(count: int, draws: int, stream: int = 0) -> Array:
    """(count, draws): normal quantiles with an sd of 1, in shuffled orders that never change."""
    quantiles = ndtri((np.arange(draws) + 0.5) / draws)
    quantiles /= quantiles.std() or 1
    rng = np.random.RandomState(stream)  # NumPy guarantees its numbers, unlike Generator's
    return np.array([rng.permutation(quantiles) for _ in range(count)])
