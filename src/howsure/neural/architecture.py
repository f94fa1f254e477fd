"""Any Equinox module as a pure function of its arrays.

Members then differ only in these, and share one compiled program.
"""

import inspect
from dataclasses import dataclass
from typing import NamedTuple, Self

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jax.tree_util import PyTreeDef

from howsure.arrays import Tensor
from howsure.errors import HowsureError
from howsure.prediction import Layout
from howsure.prediction.outputs import main_output


class Arrays(NamedTuple):
    """A network's weights; and its buffers, which are the arrays that gradients do not change."""

    weights: list[Tensor]
    buffers: list[Tensor]


class Network(NamedTuple):
    module: eqx.Module
    state: eqx.nn.State | None  # that of layers such as BatchNorm

    def arrays(self) -> Arrays:
        arrays = [leaf for leaf in jax.tree.leaves(self.module) if eqx.is_array(leaf)]
        weights = [np.asarray(leaf, np.float32) for leaf in arrays if eqx.is_inexact_array(leaf)]
        if not weights:
            raise HowsureError("The network has no weights to train.")
        fixed = [leaf for leaf in arrays if not eqx.is_inexact_array(leaf)]
        return Arrays(
            weights, [np.asarray(leaf) for leaf in (*fixed, *jax.tree.leaves(self.state))]
        )


@dataclass(frozen=True)
class Slot:
    """The place of an array in a module."""

    is_weight: bool


@dataclass(frozen=True)
class Architecture:
    """All of a network but its arrays. Equal architectures are compiled once."""

    tree: PyTreeDef
    leaves: tuple[object, ...]  # with a Slot for each array
    state_tree: PyTreeDef | None  # None for a module without state
    takes_key: bool
    batch_axis: object  # the name that its BatchNorm layers use
    has_dropout: bool
    layout: Layout

    @classmethod
    def of(cls, network: Network, layout: Layout) -> Self:
        module, state = network
        leaves, tree = jax.tree.flatten(module)
        slots = [
            Slot(eqx.is_inexact_array(leaf)) if eqx.is_array(leaf) else leaf for leaf in leaves
        ]
        norms = layers(module, eqx.nn.BatchNorm)
        return cls(
            tree=tree,
            leaves=tuple(slots),
            state_tree=jax.tree.structure(state) if jax.tree.leaves(state) else None,
            takes_key="key" in inspect.signature(module).parameters,  # type: ignore[arg-type]
            batch_axis=norms[0].axis_name if norms else "batch",
            has_dropout=any(layer.p > 0 for layer in layers(module, eqx.nn.Dropout)),
            layout=layout,
        )

    @property
    def _module_buffers(self) -> int:
        """How many of the buffers are the module's own. Those of its state follow."""
        return sum(isinstance(leaf, Slot) and not leaf.is_weight for leaf in self.leaves)

    def network(self, arrays: Arrays) -> Network:
        """The inverse of `Network.arrays`."""
        weights, buffers = iter(arrays.weights), iter(arrays.buffers)
        leaves = [
            next(weights if leaf.is_weight else buffers) if isinstance(leaf, Slot) else leaf
            for leaf in self.leaves
        ]
        state = jax.tree.unflatten(self.state_tree, buffers) if self.state_tree else None
        return Network(jax.tree.unflatten(self.tree, leaves), state)

    def run(
        self, arrays: Arrays, x: Tensor, key: Tensor, training: bool
    ) -> tuple[jax.Array, list[Tensor]]:
        """The outputs for a batch, (elements, size), and the new buffers."""
        outputs, buffers = self.as_returned(arrays, x, key, training)
        return self.layout.by_element(outputs, outputs.shape[self.layout.axis]), buffers

    def as_returned(
        self, arrays: Arrays, x: Tensor, key: Tensor, training: bool
    ) -> tuple[jax.Array, list[Tensor]]:
        """`run`, with each row's outputs in the module's own shape.

        Dropout is always on (Gal and Ghahramani 2016). In training each row has its own mask.
        Otherwise all rows share one, so that a draw is a fixed function.
        """
        module, state = self.network(arrays)
        call: Tensor = with_dropout_on(eqx.nn.inference_mode(module, not training))

        def on_row(row: jax.Array, key: jax.Array) -> tuple[jax.Array, eqx.nn.State | None]:
            keys = {"key": key} if self.takes_key else {}
            if not self.state_tree:
                return main_output(call(row, **keys)), None
            returned, new_state = call(row, state, **keys)
            return main_output(returned), new_state

        key = jax.random.wrap_key_data(key, impl="threefry2x32")
        keys, key_axis = (jax.random.split(key, len(x)), 0) if training else (key, None)
        on_batch = jax.vmap(on_row, (0, key_axis), (0, None), axis_name=self.batch_axis)
        outputs, new_state = on_batch(x, keys)
        buffers = [*arrays.buffers[: self._module_buffers], *jax.tree.leaves(new_state)]
        return jnp.asarray(outputs, jnp.float32), buffers


def layers[Layer](module: eqx.Module, kind: type[Layer]) -> list[Layer]:
    leaves = jax.tree.leaves(module, is_leaf=lambda node: isinstance(node, kind))
    return [leaf for leaf in leaves if isinstance(leaf, kind)]


def with_dropout_on(module: eqx.Module, rate: float | None = None) -> eqx.Module:
    """At `rate`, if that is given, and else at each layer's own."""

    def is_dropout(node: object) -> bool:
        return isinstance(node, eqx.nn.Dropout)

    def switched(node: object) -> object:
        return eqx.nn.Dropout(rate or node.p) if isinstance(node, eqx.nn.Dropout) else node

    switched_on: eqx.Module = jax.tree.map(switched, module, is_leaf=is_dropout)
    return switched_on
