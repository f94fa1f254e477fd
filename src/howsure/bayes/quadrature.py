"""Predictions for a family with one location, quickly.

Fills matter only through that location. So they are summed up in a few nodes that keep their mean,
variance and shape, and each node is tried under each draw. One blank yes/no gives two values.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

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

    def blocks(self, rows: Array) -> Iterator[Block]:
        found = self.locations(rows)
        if found.shape is None:
            for start in range(0, len(rows), 4 * ROWS_IN_CACHE):
                centre = found.centre(slice(start, start + 4 * ROWS_IN_CACHE))
                yield self._block(centre[:, None], np.ones(1), centre)
            return
        # Two nodes are exact where the mean is linear. Logs and log odds can spare some digits.
        edges, dtype = (np.array([0.5]), float) if self.family.has_units else (NODE_EDGES, "f4")
        nodes, weights = summed_up(found.shape.astype(float), edges)
        for start in range(0, len(rows), ROWS_IN_CACHE):
            part = slice(start, start + ROWS_IN_CACHE)
            centre, spread = found.centre(part), found.spread(part)
            grid = nodes[part, :, None].astype(dtype) * spread[:, None]
            grid += centre[:, None].astype(dtype)
            paired = spread * np.tile(found.shape[part], self.draws // found.shape.shape[1])
            yield self._block(grid, weights, centre + paired)

    def _outputs(self, location: Array) -> Array:
        """(..., draws, size), with each output's values side by side in memory."""
        if not len(self.shared):
            return location[..., None]
        parts = np.broadcast_arrays(location, *self.shared)
        return np.moveaxis(np.array(parts, location.dtype), 0, -1)

    def _block(self, grid: Array, weights: Array, paired: Array) -> Block:
        family, joint = self.family, self._outputs(paired)
        mixture = self._mixture(grid, weights, joint) if isinstance(family, NumberFamily) else joint
        return Block(family, self._outputs(grid), weights, joint=joint, mixture=mixture)

    def _mixture(self, grid: Array, weights: Array, joint: Array) -> Array:
        """Evenly spaced outputs, moved to have exactly the grid's mean and variance."""
        family, every = self.family, self.draws // COMPONENTS
        chosen = np.argsort(joint[..., 0], axis=1)[:, every // 2 :: every]
        outputs = np.take_along_axis(joint, chosen[..., None], axis=1)
        mean = (weights @ grid).mean(axis=1, keepdims=True)
        variance = (weights @ np.square(grid - mean[..., None])).mean(axis=1, keepdims=True)
        if family.has_units:
            # Noise that is small beside the blanks' spread would make each component a peak.
            noise = family.moments(joint[:1])[1].mean()
            moved = np.maximum(variance / 16 - noise, 0) * (len(weights) > 1)
            own = family.moments(outputs)[1].mean(axis=1)
            outputs[..., 1] += 0.5 * np.log((noise + moved) / own)
            variance = variance - moved
        spread = outputs[..., 0] - outputs[..., 0].mean(axis=1, keepdims=True)
        stretch = np.sqrt(variance / (spread.var(axis=1, keepdims=True) + 1e-300))
        outputs[..., 0] = mean + spread * stretch
        return outputs
