"""Arrays of any shape, as inputs to a user's own Equinox module."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any, Self

import equinox as eqx
import jax
import numpy as np
import pandas as pd

from howsure.arrays import Array
from howsure.columns import Cells, Schema
from howsure.errors import HowsureError
from howsure.estimator import Training
from howsure.neural.architecture import Architecture, layers, parts, replace_dropout


def checked_array(X: Any) -> Array:
    array = np.asarray(X)
    if array.dtype.kind not in "fiub" or array.ndim < 2 or not len(array):
        raise HowsureError(
            f"With network=, X must be numbers shaped (rows, ...), not {array.dtype} {array.shape}."
        )
    if not (finite := np.isfinite(array).reshape(len(array), -1).all(axis=1)).all():
        raise HowsureError(
            f"X holds NaN or infinity in {(~finite).sum():,} of {len(array):,} rows (first in row "
            f"{finite.argmin()}). Only the built-in network takes blanks, so fill these first."
        )
    return array


@dataclass(frozen=True, eq=False)
class ArrayCells(Cells):
    array: Array = field(kw_only=True)


@dataclass(frozen=True, eq=False)
class Shaped(Schema):
    """A schema without columns: each row is one array."""

    shape: tuple[int, ...]

    @classmethod
    def of(cls, array: Array, codes: dict[str, Any]) -> Self:
        names = tuple(f"x{place}" for place in range(array.shape[1]))
        return cls(names, False, (), {}, None, codes, array.shape[1:])

    def read(self, X: Any, model: str = "the model", training: bool = False) -> Cells:
        array = checked_array(X)
        if array.shape[1:] != self.shape:
            raise HowsureError(f"Each row must have shape {self.shape}, not {array.shape[1:]}.")
        none = np.zeros((0, len(array)))
        index = X.index if isinstance(X, pd.DataFrame) else pd.RangeIndex(len(array))
        return ArrayCells(none, none.astype(bool), index, array=array.copy())


@dataclass(frozen=True, eq=False)
class OwnInputs:
    """`function` is never saved. `layout` is, to tell whether the one given at loading matches."""

    dropout: float
    dtype: str
    layout: list[str]
    function: Callable[..., Any] | None = field(default=None, metadata={"saved": False})
    fills = 1

    @classmethod
    def learn(
        cls, function: Callable[..., Any], data: Training, outputs: int, dropout: float
    ) -> Self:
        assert isinstance(data.cells, ArrayCells)
        inputs, array = cls(dropout, "float32", [], function), data.cells.array
        module, state = inputs.network(outputs, np.random.default_rng(0))
        tokens = array.dtype.kind in "iu" and layers(module, eqx.nn.Embedding)
        inputs = replace(inputs, dtype="int32" if tokens else "float32", layout=_layout(module))

        def run(x: jax.Array) -> jax.Array:
            key = np.zeros(2, np.uint32)
            return Architecture.of(module, state).run(*parts(module, state), x, key, True)[0]

        shape = jax.eval_shape(run, array[:2].astype(inputs.dtype)).shape[1:]
        if shape != (outputs,):
            raise HowsureError(
                f"The module must turn one row into {outputs} outputs, and it gave shape {shape}."
            )
        return inputs

    def restored(self, function: Callable[..., Any] | None, outputs: int) -> Self:
        if function is None:
            raise HowsureError(
                "This model was trained with network=, and code is never saved. "
                "Pass the same function: howsure.load(path, network=...)."
            )
        inputs = replace(self, function=function)
        layout = _layout(inputs.network(outputs, np.random.default_rng(0))[0])
        if layout != self.layout:
            pairs = zip([*self.layout, "nothing more"], [*layout, "nothing more"], strict=False)
            saved, given = next(pair for pair in pairs if pair[0] != pair[1])
            raise HowsureError(
                f"network does not match the saved model, which has {saved} where it has {given}."
            )
        return inputs

    def network(
        self, outputs: int, rng: np.random.Generator, detail: float = 1.0
    ) -> tuple[Any, Any]:
        assert self.function is not None
        made = self.function(outputs, jax.random.key(int(rng.integers(2**31))))
        module, state = made if isinstance(made, tuple) else eqx.nn.make_with_state(lambda: made)()
        if not (isinstance(module, eqx.Module) and callable(module)):
            raise HowsureError(
                f"network(outputs, key) must return an Equinox module, not {type(module).__name__}."
            )
        if self.dropout and not layers(module, eqx.nn.Dropout):
            raise HowsureError("dropout is set, but the network has no equinox.nn.Dropout layer.")
        return replace_dropout(module, self.dropout), state

    def architecture(self, outputs: int) -> Architecture:
        return Architecture.of(*self.network(outputs, np.random.default_rng(0)))

    def complete(self, schema: Schema, cells: Any, rows: Array) -> Array:
        return np.asarray(cells.array[rows, None], self.dtype)

    def training(self, data: Any, rng: np.random.Generator) -> Array:
        return np.asarray(data.cells.array[None, data.known], self.dtype)


def _layout(module: Any) -> list[str]:
    """The shapes of its arrays, and the names of its activations, by their place in the module."""
    found = []
    for path, leaf in jax.tree.leaves_with_path(module):
        if eqx.is_array(leaf) or callable(leaf):
            what = leaf.shape if eqx.is_array(leaf) else getattr(leaf, "__name__", "a function")
            found.append(f"{jax.tree_util.keystr(path)} {what}")
    return found
