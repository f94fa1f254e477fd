"""Trained members as a fixed function from inputs to a family's outputs."""

from collections.abc import Callable
from dataclasses import astuple, dataclass, fields, replace
from functools import cached_property
from typing import Any

import jax
import numpy as np

from howsure.arrays import Array, distinct_rows
from howsure.columns import Cells
from howsure.estimator import Adjustment
from howsure.families import Family
from howsure.imputation import Holes, evened
from howsure.neural.architecture import Architecture
from howsure.neural.head import Head
from howsure.neural.inputs import TableInputs
from howsure.neural.loop import Members, forward
from howsure.neural.own import OwnInputs
from howsure.prediction import Filled, Source

SKETCH_FILLS, SKETCH_MASKS = 32, 16


@dataclass(frozen=True, eq=False)
class Ensemble:
    """A draw is one member under one dropout mask. `adjustment` calibrates and restores units."""

    family: Family
    inputs: TableInputs | OwnInputs
    head: Head
    weights: list[Array]  # as in Members
    buffers: list[Array]
    keys: Array  # (members, masks, 2)
    adjustment: Adjustment
    least: Array  # see Head.least; in the outcome's units
    steps: int  # at which training was stopped

    @cached_property
    def architecture(self) -> Architecture:
        return self.inputs.architecture(self.family.size)

    @cached_property
    def _on_device(self) -> tuple[Head, Members]:
        members = Members(self.weights, self.buffers, self.keys)
        return jax.device_put(self.head), jax.device_put(members)

    def __getstate__(self) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in fields(self)}

    def source(self, schema: Any, cells: Cells) -> Source:
        draws = self.keys.shape[0] * self.keys.shape[1]
        return self.filled(schema, cells, draws, self.inputs.fills, self._crossed)

    def filled(
        self, schema: Any, cells: Cells, draws: int, fills: int, run: Callable[[Array], Array]
    ) -> Filled:
        """`run` maps (rows, fills, ...) to (rows, fills, draws, size)."""

        def fill(rows: Array) -> Callable[[slice], Array]:
            x = self.inputs.complete(schema, cells, rows)
            return lambda part: run(x[part])

        return Filled(self.family, draws, fills, fill)

    def _crossed(self, x: Array) -> Array:
        flat = x.reshape(1, -1, *x.shape[2:])
        if x.shape[1] == 1:
            return self.outputs(flat)[:, None]
        first, same = distinct_rows(flat[0])  # fills of levels often repeat
        by_output = np.moveaxis(self.outputs(flat[:, first]), -1, 0)
        return np.moveaxis(by_output.take(same.reshape(x.shape[:2]), axis=1), 0, -1)

    def fills(self, schema: Any, values: Array, ranks: Array) -> tuple[Holes, Array]:
        assert isinstance(self.inputs, TableInputs)
        return self.inputs.model.fill(schema, values, ranks)[1:]

    @cached_property
    def sketch(self) -> "Sketch":
        assert isinstance(self.inputs, TableInputs)
        mean = (
            np.reshape(part, (-1, part.shape[-1])).mean(axis=0) for part in astuple(self.adjustment)
        )
        keys = self.keys[:, : -(-SKETCH_MASKS // len(self.keys))]
        draws, fills = keys.shape[0] * keys.shape[1], self.inputs.fills
        ranks = self.inputs.ranks[:, np.arange(SKETCH_FILLS + -SKETCH_FILLS % draws) % fills]
        return Sketch(
            replace(
                self,
                inputs=replace(self.inputs, ranks=evened(ranks)),
                weights=[array.repeat(keys.shape[1], axis=0) for array in self.weights],
                buffers=[array.repeat(keys.shape[1], axis=0) for array in self.buffers],
                keys=keys.reshape(draws, 1, 2),
                adjustment=Adjustment(*mean),
            )
        )

    def adjusted(self, adjustment: Adjustment) -> "Ensemble":
        return replace(self, adjustment=self.adjustment.then(adjustment))

    def outputs(self, x: Array) -> Array:
        """From (members or 1, rows, ...) to (rows, draws, size)."""
        outputs = forward(self.architecture, *self._on_device, x).astype(float)
        outputs = self.adjustment(self.family, outputs)
        return np.asarray(np.maximum(outputs, self.least, out=outputs))


@dataclass(frozen=True, eq=False)
class Sketch:
    """The members, with one mask each, share out the fills, and count as one draw."""

    ensemble: Ensemble

    def source(self, schema: Any, cells: Cells) -> Source:
        return self.ensemble.filled(schema, cells, 1, self.ensemble.inputs.fills, self._shared_out)

    def _shared_out(self, x: Array) -> Array:
        (rows, fills, size), model = x.shape, self.ensemble
        members = min(len(model.keys), fills)  # a run of fills is evenly spread by itself
        by_member = x.reshape(rows, members, -1, size).swapaxes(0, 1).reshape(members, -1, size)
        return model.outputs(by_member).reshape(rows, -1, 1, model.family.size)
