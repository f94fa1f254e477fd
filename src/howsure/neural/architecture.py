"""Any Equinox module as a pure function of its arrays.

Members then differ only in these, and share one compiled program.
"""

import inspect
from dataclasses import dataclass
from typing import Any, Self

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np

from howsure.arrays import Array, Tensor
from howsure.errors import HowsureError


def layers(module: Any, kind: type) -> list[Any]:
    leaves = jax.tree.leaves(module, is_leaf=lambda node: isinstance(node, kind))
    return [leaf for leaf in leaves if isinstance(leaf, kind)]


def parts(module: Any, state: Any) -> tuple[list[Array], list[Array]]:
    """The weights; and the buffers, which are the arrays that gradients do not change."""
    leaves = jax.tree.leaves(module)
    weights = [np.asarray(leaf, np.float32) for leaf in leaves if eqx.is_inexact_array(leaf)]
    fixed = [leaf for leaf in leaves if eqx.is_array(leaf) and not eqx.is_inexact_array(leaf)]
    if not weights:
        raise HowsureError("The network has no weights to train.")
    buffers = [np.asarray(leaf) for leaf in (*fixed, *jax.tree.leaves(state))]
    return weights, buffers


@dataclass(frozen=True)
class Slot:
    """The place of an array in a module."""

    trained: bool


@dataclass(frozen=True)
class Architecture:
    tree: Any
    leaves: tuple[Any, ...]
    state_tree: Any  # None for a module without state
    takes_key: bool
    batch_axis: Any  # the name that its BatchNorm layers use
    drops: bool

    @classmethod
    def of(cls, module: Any, state: Any) -> Self:
        leaves, tree = jax.tree.flatten(module)
        slots = (Slot(eqx.is_inexact_array(a)) if eqx.is_array(a) else a for a in leaves)
        norms = layers(module, eqx.nn.BatchNorm)
        return cls(
            tree,
            tuple(slots),
            jax.tree.structure(state) if jax.tree.leaves(state) else None,
            "key" in inspect.signature(module.__call__).parameters,
            norms[0].axis_name if norms else "batch",
            any(layer.p > 0 for layer in layers(module, eqx.nn.Dropout)),
        )

    def run(
        self, weights: list[Any], buffers: list[Any], x: Tensor, key: Tensor, training: bool
    ) -> tuple[jax.Array, list[Any]]:
        """The outputs for a batch, and the new buffers.

        Dropout is always on. In training each row has its own mask; otherwise all share one, so
        that a draw is a fixed function.
        """
        slots = [leaf for leaf in self.leaves if isinstance(leaf, Slot)]
        count = sum(not slot.trained for slot in slots)
        pieces, fixed = iter(weights), iter(buffers[:count])
        arrays = (next(pieces if s.trained else fixed) for s in slots)
        leaves = [next(arrays) if isinstance(leaf, Slot) else leaf for leaf in self.leaves]
        module = eqx.nn.inference_mode(jax.tree.unflatten(self.tree, leaves), not training)
        module = replace_dropout(module)
        state = self.state_tree and jax.tree.unflatten(self.state_tree, buffers[count:])

        def one(row: jax.Array, key: jax.Array) -> Any:
            keys = {"key": key} if self.takes_key else {}
            return module(row, state, **keys) if self.state_tree else (module(row, **keys), None)

        key = jax.random.wrap_key_data(key, impl="threefry2x32")
        outputs, state = jax.vmap(
            one, (0, 0 if training else None), (0, None), axis_name=self.batch_axis
        )(x, jax.random.split(key, len(x)) if training else key)
        return jnp.asarray(outputs, jnp.float32), [*buffers[:count], *jax.tree.leaves(state)]


def replace_dropout(module: Any, rate: float | None = None) -> Any:
    """`module` with its dropout switched on; and at `rate`, if given."""

    def is_dropout(node: Any) -> bool:
        return isinstance(node, eqx.nn.Dropout)

    def switched(node: Any) -> Any:
        return eqx.nn.Dropout(rate or node.p) if is_dropout(node) else node

    return jax.tree.map(switched, module, is_leaf=is_dropout)
