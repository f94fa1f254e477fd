"""Arrays of any shape, as inputs to a user's own Equinox module."""

import itertools
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Any, Self, cast

import equinox as eqx
import jax
import numpy as np
import pandas as pd

from howsure.arrays import Array
from howsure.columns import Cells, Schema
from howsure.columns.labels import Label
from howsure.errors import HowsureError
from howsure.families import Family
from howsure.model import Training
from howsure.neural.architecture import Architecture, Arrays, Network, layers, with_dropout_on
from howsure.neural.inputs import NetworkInputs
from howsure.neural.recipes import BETWEEN, Recipe
from howsure.neural.runtime import on_jax
from howsure.prediction import Layout

type NetworkFunction = Callable[[int, jax.Array], object]
"""The user's `network=`: from the number of outputs and a key, to a module."""

FEW_ROWS, ANY_KEY = 2, np.zeros(2, np.uint32)

WILD_TRIALS, WILD_BIAS_SD = 16, 10.0
"""Outputs are probabilities if they stay between 0 and 1 in so many trials, with such biases and
with random signs for the weights."""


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
    output_layout: Layout = field(kw_only=True)

    @classmethod
    def of(
        cls, shape: tuple[int, ...], output_layout: Layout, codes: dict[str, tuple[Label, ...]]
    ) -> Self:
        """`codes` are the outcome's."""
        names = tuple(f"x{place}" for place in range(shape[0]))
        return cls(names, False, (), {}, None, codes, shape=shape, output_layout=output_layout)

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
    schema: ArraySchema

    @classmethod
    def learn(
        cls, function: NetworkFunction, data: Training, family: Family, dropout: float
    ) -> Self:
        schema, array = cast(ArraySchema, data.schema), cast(ArrayCells, data.cells).array
        network = _network(function, family.size, dropout, np.random.default_rng(0))
        few = _few_rows(network, array)
        wanted = schema.output_layout.shape_with(family.size)
        if (shape := _row_shape(network, few)) != wanted:
            raise HowsureError(
                f"The module must turn one row into {family.size} outputs, shaped {wanted}, and "
                f"it gave shape {shape}."
            )
        if family.takes_logits and _gives_probabilities(network, few):
            raise HowsureError(
                "The module's outputs always lie between 0 and 1, as after a softmax or a sigmoid, "
                "and would be squashed twice. Remove that last step, so that it gives logits."
            )
        return cls(function, dropout, few.dtype.name, _layout(network.module), schema)

    @property
    def output_layout(self) -> Layout:
        return self.schema.output_layout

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

    def network(self, outputs: int, rng: np.random.Generator, recipe: Recipe = BETWEEN) -> Network:
        return _network(self.function, outputs, self.dropout, rng)

    def training(self, data: Training, rng: np.random.Generator) -> Array:
        array = cast(ArrayCells, data.cells).array
        return np.asarray(array[None, data.known.reshape(len(array), -1).any(axis=1)], self.dtype)

    def complete(self, cells: Cells, rows: Array) -> Array:
        return np.asarray(cast(ArrayCells, cells).array[rows, None], self.dtype)

    def describe(self) -> str:
        return "your own"


@on_jax()
def layout_for(function: NetworkFunction, array: Array, y_shape: tuple[int, ...]) -> Layout:
    """Dense if the module gives each row more than a vector. y then has all its axes but one.

    The family's size is not known yet. One that no axis of y has shows where its outputs go.
    """
    if len(y_shape) < 2:
        return Layout()
    elements = y_shape[1:]
    size = next(size for size in itertools.count(2) if size not in elements)
    network = _network(function, size, 0, np.random.default_rng(0))
    shape = _row_shape(network, _few_rows(network, array))
    if len(shape) < 2:
        return Layout()
    for place in range(len(shape)):
        layout = Layout(shape[:place] + shape[place + 1 :], axis=place - len(shape))
        if elements in (layout.shape, layout.shape_with(1)):
            return layout
    raise HowsureError(
        f"Given outputs={size}, the module turns one row into shape {shape}, and a row of y has "
        f"{elements}. It must give that shape, with one more axis for the outputs."
    )


def _few_rows(network: Network, array: Array) -> Array:
    takes_tokens = array.dtype.kind in "iu" and layers(network.module, eqx.nn.Embedding)
    return array[:FEW_ROWS].astype(np.int32 if takes_tokens else np.float32)


def _outputs(architecture: Architecture, arrays: Arrays, x: Array) -> jax.Array:
    return architecture.as_returned(arrays, x, ANY_KEY, training=True)[0]


def _row_shape(network: Network, x: Array) -> tuple[int, ...]:
    run = partial(_outputs, Architecture.of(network, Layout()))
    return tuple(jax.eval_shape(run, network.arrays(), x).shape[1:])


def _gives_probabilities(network: Network, x: Array) -> bool:
    run = jax.jit(partial(_outputs, Architecture.of(network, Layout())))
    (weights, buffers), rng = network.arrays(), np.random.default_rng(0)

    def wild(array: Array) -> Array:
        if array.squeeze().ndim <= 1:  # a bias, or the weights of one output
            return rng.normal(0, WILD_BIAS_SD, array.shape).astype(np.float32)
        return np.asarray(array * rng.choice([-1, 1], array.shape), np.float32)

    trials = [Arrays([wild(array) for array in weights], buffers) for _ in range(WILD_TRIALS)]
    outputs = np.array([run(arrays, x) for arrays in trials])
    return bool(0 <= outputs.min() < outputs.max() <= 1)


@on_jax()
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
