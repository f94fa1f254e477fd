"""The source for any model of complete rows: each row with blanks is run under several fills."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from howsure.arrays import Array
from howsure.families import Family, GaussianMixture
from howsure.prediction.block import BLOCK_NUMBERS, Block

LEAST_ROWS, MOST_ROWS = 256, 4096  # to fill at once; each time has an overhead for every column
MOST_COMPONENTS, LEAST_PAIRS = 640, 128


@dataclass(frozen=True, eq=False)
class Filled:
    """`fill` takes rows, and gives a function from a slice of them to their outputs.

    These are (rows, fills, draws, size), with one fill if the rows are complete.
    """

    family: Family
    draws: int
    fills: int
    fill: Callable[[Array], Callable[[slice], Array]]

    def rows_at_once(self, blanks: bool) -> int:
        return int(np.clip(self._block_rows(blanks), LEAST_ROWS, MOST_ROWS))

    def _block_rows(self, blanks: bool) -> int:
        return BLOCK_NUMBERS // (self.draws * self.family.size * (self.fills if blanks else 1)) + 1

    def blocks(self, rows: Array, blanks: bool) -> Iterator[Block]:
        of, size = self.fill(rows), self._block_rows(blanks)
        for start in range(0, len(rows), size):
            outputs = of(slice(start, start + size))
            if (fills := outputs.shape[1]) == 1:
                yield Block(self.family, outputs)
            else:
                yield Block(self.family, outputs, np.full(fills, 1 / fills), True, mixture=_mixture)


def _mixture(block: Block) -> Array:
    """Every fill with every draw would make a needlessly large mixture. These pairs hold every
    fill equally often, and every draw."""
    family, (_, fills, draws, _) = block.family, block.outputs.shape
    most = max(MOST_COMPONENTS // getattr(family, "components", 1), LEAST_PAIRS)
    cycle = np.lcm(fills, draws)
    turn, pair = np.divmod(np.arange(max(min(fills * draws, most) // cycle, 1) * cycle), cycle)
    fill, by_output = pair % fills, np.moveaxis(block.outputs, -1, 0)
    chosen = by_output.reshape(*by_output.shape[:2], -1).take(
        fill * draws + (pair + turn) % draws, axis=2
    )
    outputs = np.moveaxis(chosen, 0, -1)
    return (
        _smoothed(family, outputs, fill, block) if isinstance(family, GaussianMixture) else outputs
    )


def _smoothed(family: GaussianMixture, outputs: Array, fill: Array, block: Block) -> Array:
    """Where noise is small, each fill would be a peak, so blur them. The mean and variance stay
    those of the whole block."""
    moves = np.einsum("rfdt->rft", block.moments[0]) / block.outputs.shape[2]
    moves -= moves.mean(axis=1, keepdims=True)
    sd = moves.std(axis=1, keepdims=True) + 1e-300
    blurs = _blurs(moves / sd)
    means, log_sds, _ = family.unpack(outputs)
    means += ((np.sqrt(1 - np.square(blurs).mean(axis=1, keepdims=True)) - 1) * moves)[
        :, fill, None
    ]
    log_sds[:] = 0.5 * np.log(np.exp(2 * log_sds) + np.square(blurs * sd)[:, fill, None])

    own, whole = Block(family, outputs[:, None]).summary, block.summary
    stretch = np.sqrt(whole[:, 1:].sum(axis=1) / own[:, 1:].sum(axis=1))[:, None]
    shift = whole[:, :1] - stretch * own[:, :1]
    return np.asarray(family.adjust(outputs, shift, stretch, np.log(stretch)))


def _blurs(moves: Array) -> Array:
    """An sd for each of the standardised (rows, fills, targets). Fills that repeat, as those of a
    yes/no do, are real peaks, and stay sharp. Lonely ones in a long tail get more."""
    order, fills = np.argsort(moves, axis=1), moves.shape[1]
    ordered, apart = np.take_along_axis(moves, order, 1), max(fills // 16, 1)
    spacings = ordered[:, apart:] - ordered[:, :-apart]
    usual = np.minimum(2 * np.median(spacings, axis=1, keepdims=True), 0.3)
    padded = np.pad(spacings, [(0, 0), (apart, apart), (0, 0)], mode="edge")
    nearest = np.min([padded[:, at : at + fills] for at in range(apart + 1)], axis=0)
    return np.take_along_axis(np.clip(nearest / 2, usual, 3 * usual), order.argsort(axis=1), 1)
