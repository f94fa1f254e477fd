"""The source for any model of complete rows: each row with blanks is run under several fills."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from howsure.arrays import Array
from howsure.families import Family, GaussianMixture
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
        if isinstance(self.family, GaussianMixture):
            mixture = _smoothed(self.family, mixture, pairs % fills, outputs)
        mixture = mixture.reshape(len(rows), -1, self.family.size)
        yield Block(self.family, outputs, np.full(fills, 1 / fills), sampled=True, mixture=mixture)


def _smoothed(family: GaussianMixture, mixture: Array, fill: Array, outputs: Array) -> Array:
    """Where noise is small, each fill would be a peak. Blur them, and keep the variance.

    Fills that repeat, as those of a yes/no do, are real peaks, and stay sharp.
    """
    moves = family.moments(outputs[:, :, :: -(-outputs.shape[2] // 8)])[0].mean(axis=2)
    moves -= moves.mean(axis=1, keepdims=True)
    ordered, apart = np.sort(moves, axis=1), max(moves.shape[1] // 16, 1)
    spacing = np.median(ordered[:, apart:] - ordered[:, :-apart], axis=1, keepdims=True)
    sd = moves.std(axis=1, keepdims=True) + 1e-300
    blur = np.minimum(0.3 * sd, 2 * spacing)
    means, log_sds, logits = family.unpack(mixture)
    means = means + ((np.sqrt(1 - (blur / sd) ** 2) - 1) * moves)[:, None, fill, None]
    log_sds = 0.5 * np.log(np.exp(2 * log_sds) + np.square(blur[:, None, None]))
    return np.asarray(family.pack(means, log_sds, logits))
