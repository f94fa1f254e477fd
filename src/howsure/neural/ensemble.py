"""Trained members as a fixed function from inputs to a family's outputs."""

from dataclasses import astuple, dataclass, replace
from functools import cached_property
from typing import Any

import jax
import numpy as np

from howsure.arrays import Array, side_by_side
from howsure.columns import Cells
from howsure.estimator import Adjustment
from howsure.families import Family
from howsure.imputation import Holes, evened
from howsure.neural.architecture import Architecture
from howsure.neural.head import Head
from howsure.neural.inputs import TableInputs
from howsure.neural.loop import forward
from howsure.neural.own import OwnInputs
from howsure.prediction import Filled, Source


@dataclass(frozen=True, eq=False)
class Ensemble:
    """A draw is one member under one dropout mask. `adjustment` calibrates and restores units."""

    family: Family
    inputs: TableInputs | OwnInputs
    head: Head
    weights: list[list[Array]]  # of each member
    buffers: list[list[Array]]
    keys: Array  # (members, masks, 2)
    adjustment: Adjustment
    least: Array  # see Head.least; in the outcome's units
    steps: int  # at which training was stopped

    @cached_property
    def architecture(self) -> Architecture:
        return self.inputs.architecture(self.family.size)

    @cached_property
    def _members(self) -> list[Any]:
        return list(jax.device_put(list(zip(self.weights, self.buffers, self.keys, strict=True))))

    def __getstate__(self) -> dict[str, Any]:
        return {k: v for k, v in vars(self).items() if k not in ("architecture", "_members")}

    def source(self, schema: Any, cells: Cells) -> Source:
        def outputs(rows: Array) -> Array:
            return self.outputs(self.inputs.complete(schema, cells, rows))

        draws = self.keys.shape[0] * self.keys.shape[1]
        return Filled(self.family, draws, self.inputs.fills, outputs)

    def fills(self, schema: Any, values: Array, ranks: Array) -> tuple[Holes, Array]:
        assert isinstance(self.inputs, TableInputs)
        return self.inputs.model.fill(schema, values, ranks)[1:]

    def sketch(self) -> "Ensemble":
        assert isinstance(self.inputs, TableInputs)
        mean = (
            np.reshape(part, (-1, part.shape[-1])).mean(axis=0) for part in astuple(self.adjustment)
        )
        inputs = replace(self.inputs, ranks=evened(self.inputs.ranks[:, :16]))
        keys = self.keys[:, : -(-8 // len(self.keys))]
        return replace(self, inputs=inputs, keys=keys, adjustment=Adjustment(*mean))

    def adjusted(self, adjustment: Adjustment) -> "Ensemble":
        return replace(self, adjustment=self.adjustment.then(adjustment))

    def outputs(self, x: Array) -> Array:
        """From (rows, fills, ...) to (rows, fills, draws, size)."""
        flat = x.reshape(-1, *x.shape[2:])
        found = [forward(self.architecture, self.head, w, b, k, flat) for w, b, k in self._members]
        outputs = np.reshape(found, (-1, *x.shape[:2], self.family.size))
        outputs = side_by_side(np.moveaxis(outputs, 0, 2), float)
        return np.asarray(np.maximum(self.adjustment(self.family, outputs), self.least))
