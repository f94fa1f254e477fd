"""Predictions for a family with one location, quickly.

Fills matter only through that location. So they are summed up in a few nodes that keep their mean,
variance and shape, and each node is tried under each draw. One blank yes/no gives two values.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy.special import ndtr

from howsure.arrays import Array, summed_up
from howsure.families import NumberFamily, Regression
from howsure.prediction import Block

NODE_EDGES = ndtr(np.array([-1.95, -1.1, -0.36, 0.36, 1.1, 1.95]))
COMPONENTS = 128
ROWS_IN_CACHE = 48


@dataclass(frozen=True, eq=False)
class Locations:
    """Under draw d and fill f, a row's location is `centre[d] + spread[d] * shape[f]`.

    `centre` and `spread` give (rows, draws) for a slice of the rows. `shape` is (rows, fills),
    with mean 0 and sd 1; or None if the rows are complete.
    """

    centre: Callable[[slice], Array]
    spread: Callable[[slice], Array]
    shape: Array | None


@dataclass(frozen=True, eq=False)
class Quadrature:
    family: Regression
    shared: Array  # (shared outputs, draws)
    locations: Callable[[Array], Locations]

    @property
    def draws(self) -> int:
        return int(self.shared.shape[-1])

    def rows_at_once(self, blanks: bool) -> int:
        return 1024

    def blocks(self, rows: Array, blanks: bool) -> Iterator[Block]:
        found = self.locations(rows)
        if found.shape is None:
            for start in range(0, len(rows), 4 * ROWS_IN_CACHE):
                centre = found.centre(slice(start, start + 4 * ROWS_IN_CACHE))
                yield self._block(centre[:, None], np.ones(1), centre.view)
            return
        # Two nodes are exact where the mean is linear. Logs and log odds can spare some digits.
        edges, dtype = (np.array([0.5]), float) if self.family.has_units else (NODE_EDGES, "f4")
        nodes, weights = summed_up(found.shape.astype(float), edges)
        for start in range(0, len(rows), ROWS_IN_CACHE):
            part = slice(start, start + ROWS_IN_CACHE)
            centre, spread = found.centre(part), found.spread(part)
            grid = nodes[part, :, None].astype(dtype) * spread[:, None]
            grid += centre[:, None].astype(dtype)
            yield self._block(grid, weights, partial(_paired, centre, spread, found.shape[part]))

    def _outputs(self, location: Array) -> Array:
        """(..., draws, size), with each output's values side by side in memory."""
        if not len(self.shared):
            return location[..., None]
        parts = np.broadcast_arrays(location, *self.shared)
        return np.moveaxis(np.array(parts, location.dtype), 0, -1)

    def _block(self, grid: Array, weights: Array, paired: Callable[[], Array]) -> Block:
        def joint() -> Array:
            return self._outputs(paired())

        def mixture(block: Block) -> Array:
            numbers = isinstance(self.family, NumberFamily)
            return self._mixture(grid, weights, paired()) if numbers else joint()

        return Block(self.family, self._outputs(grid), weights, joint=joint, mixture=mixture)

    def _mixture(self, grid: Array, weights: Array, paired: Array) -> Array:
        """Evenly spaced outputs, moved to have exactly the grid's mean and variance."""
        family, every = self.family, self.draws // COMPONENTS
        chosen = np.argsort(paired, axis=1)[:, every // 2 :: every]
        location = np.take_along_axis(paired, chosen, axis=1)
        outputs = np.moveaxis(np.array([location, *self.shared[:, chosen]]), 0, -1)
        mean = (weights @ grid).mean(axis=1, keepdims=True)
        variance = (weights @ np.square(grid - mean[..., None])).mean(axis=1, keepdims=True)
        if family.has_units:
            # Noise that is small beside the blanks' spread would make each component a peak.
            noise = family.moments(self._outputs(paired[0]))[1].mean()
            moved = np.maximum(variance / 16 - noise, 0) * (len(weights) > 1)
            own = family.moments(outputs)[1].mean(axis=1)
            outputs[..., 1] += 0.5 * np.log((noise + moved) / own)
            variance = variance - moved
        spread = outputs[..., 0] - outputs[..., 0].mean(axis=1, keepdims=True)
        stretch = np.sqrt(variance / (spread.var(axis=1, keepdims=True) + 1e-300))
        outputs[..., 0] = mean + spread * stretch
        return outputs


def _paired(centre: Array, spread: Array, shape: Array) -> Array:
    """(rows, draws): each draw's location under one fill."""
    return np.asarray(centre + spread * np.tile(shape, centre.shape[1] // shape.shape[1]))
