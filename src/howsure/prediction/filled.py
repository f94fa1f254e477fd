"""The source for any model of complete rows: each row with blanks is run under several fills."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from howsure.arrays import Array
from howsure.families import Family
from howsure.prediction.block import BLOCK_NUMBERS, Block


@dataclass(frozen=True, eq=False)
class Filled:
    """`outputs` maps rows to (rows, fills, draws, size), with one fill if they are complete."""

    family: Family
    draws: int
    fills: int
    outputs: Callable[[Array], Array]

    def rows_at_once(self, blanks: bool) -> int:
        numbers = self.draws * self.family.size * (self.fills if blanks else 1)
        return min(BLOCK_NUMBERS // numbers + 1, 4096)

    def blocks(self, rows: Array) -> Iterator[Block]:
        outputs = self.outputs(rows)
        fills = outputs.shape[1]
        if fills == 1:
            yield Block(self.family, outputs)
            return
        # Every fill with every draw would make a needlessly large mixture. Each of these pairs
        # holds every fill and every draw equally often.
        pairs = np.arange(np.lcm(fills, self.draws))
        turns = np.arange(min(fills * self.draws, max(512, len(pairs))) // len(pairs))[:, None]
        mixture = outputs[:, (pairs % fills), (pairs + turns) % self.draws]
        mixture = mixture.reshape(len(rows), -1, self.family.size)
        yield Block(self.family, outputs, np.full(fills, 1 / fills), sampled=True, mixture=mixture)
