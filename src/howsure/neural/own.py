"""Arrays of any shape, as inputs to a user's own Equinox module."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Self, TypeAlias, cast

import equinox as eqx
import jax
import numpy as np
import pandas as pd

from howsure.arrays import Array
from howsure.columns import Cells, Schema
from howsure.columns.labels import Label
from howsure.errors import HowsureError
from howsure.model import Training
from howsure.neural.architecture import Architecture, Network, layers, with_dropout_on
from howsure.neural.inputs import NetworkInputs

NetworkFunction: TypeAlias = Callable[[int, jax.Array], object]
"""The user's `network=`: from the number of outputs and a key, to a module."""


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
class ArraySchema(Schema):
    """A schema without columns: each row is one array of this shape."""

    shape: tuple[int, ...] = field(kw_only=True)

    @classmethod
    def of(cls, shape: tuple[int, ...], codes: dict[str, tuple[Label, ...]]) -> Self:
        """`codes` are the outcome's."""
        names = tuple(f"x{place}" for place in range(shape[0]))
        return cls(names, False, (), {}, None, codes, shape=shape)

    def read(self, X: Any, model: str = "the model") -> Cells:
        array = checked_array(X)
        if array.shape[1:] != self.shape:
            raise HowsureError(f"Each row must have shape {self.shape}, not {array.shape[1:]}.")
        no_columns = np.zeros((0, len(array)))
        index = X.index if isinstance(X, pd.DataFrame) else pd.RangeIndex(len(array))
        return ArrayCells(no_columns, no_columns.astype(bool), index, array=array.copy())


@dataclass(frozen=True, eq=False)
class OwnInputs(NetworkInputs):
    """`function` is never saved. `layout` is, to tell whether the one given at loading matches."""

    function: NetworkFunction
    dropout: float
    dtype: str
    layout: list[str]

    @classmethod
    def learn(cls, function: NetworkFunction, data: Training, outputs: int, dropout: float) -> Self:
        array = cast(ArrayCells, data.cells).array
        network = _network(function, outputs, dropout, np.random.default_rng(0))
        takes_tokens = array.dtype.kind in "iu" and layers(network.module, eqx.nn.Embedding)
        dtype = "int32" if takes_tokens else "float32"

        def run(x: jax.Array) -> jax.Array:
            key = np.zeros(2, np.uint32)
            return Architecture.of(network).run(network.arrays(), x, key, training=True)[0]

        shape = jax.eval_shape(run, array[:2].astype(dtype)).shape[1:]
        if shape != (outputs,):
            raise HowsureError(
                f"The module must turn one row into {outputs} outputs, and it gave shape {shape}."
            )
        return cls(function, dropout, dtype, _layout(network.module))

    def check_layout(self, outputs: int) -> None:
        """That `function` makes a network like the one that was trained."""
        made = _layout(self.network(outputs, np.random.default_rng(0)).module)
        for saved, given in zip(
            [*self.layout, "nothing more"], [*made, "nothing more"], strict=False
        ):
            if saved != given:
                raise HowsureError(
                    f"network does not match the saved model, which has {saved} "
                    f"where it has {given}."
                )

    def network(self, outputs: int, rng: np.random.Generator, frequency: float = 1.0) -> Network:
        return _network(self.function, outputs, self.dropout, rng)

    def training(self, data: Training, rng: np.random.Generator) -> Array:
        return np.asarray(cast(ArrayCells, data.cells).array[None, data.known], self.dtype)

    def complete(self, cells: Cells, rows: Array) -> Array:
        return np.asarray(cast(ArrayCells, cells).array[rows, None], self.dtype)

    def describe(self) -> str:
        return "your own"


def _network(
    function: NetworkFunction, outputs: int, dropout: float, rng: np.random.Generator
) -> Network:
    made = function(outputs, jax.random.key(int(rng.integers(2**31))))
    module, state = made if isinstance(made, tuple) else eqx.nn.make_with_state(lambda: made)()
    if not (isinstance(module, eqx.Module) and callable(module)):
        raise HowsureError(
            f"network(outputs, key) must return an Equinox module, not {type(module).__name__}."
        )
    if dropout and not layers(module, eqx.nn.Dropout):
        raise HowsureError("dropout is set, but the network has no equinox.nn.Dropout layer.")
    return Network(with_dropout_on(module, dropout), state)


def _layout(module: eqx.Module) -> list[str]:
    """The shapes of its arrays, and the names of its activations, by their place in the module."""
    found = []
    for path, leaf in jax.tree.leaves_with_path(module):
        if eqx.is_array(leaf) or callable(leaf):
            what = leaf.shape if eqx.is_array(leaf) else getattr(leaf, "__name__", "a function")
            found.append(f"{jax.tree_util.keystr(path)} {what}")
    return found
