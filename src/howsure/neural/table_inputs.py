"""Tables as inputs to the built-in network, with their blanks filled."""

from dataclasses import dataclass, replace
from typing import Self, cast

import numpy as np

from howsure.arrays import Array, slices
from howsure.columns import Cells, Classes
from howsure.imputation import (
    ColumnModel,
    Table,
    balanced,
    even_uniforms,
    learn_gaussian,
    learn_richer,
)
from howsure.model import Sketch, Training
from howsure.neural.architecture import Network
from howsure.neural.features import Features
from howsure.neural.inputs import NetworkInputs
from howsure.neural.optimiser import Pace
from howsure.neural.recipes import BETWEEN, Recipe
from howsure.neural.table_network import TableNetwork

FILLS, FEWER_FILLS = 64, 32
"""At prediction, where each is run under every draw. Dropout has eight times the draws, and so gets
fewer. So do classes: a risk has no peaks to resolve, and its log loss rises by only 0.0002."""

TRAINING_FILLS_RANGE, MOST_TRAINING_CELLS = (2, 32), 100_000_000
"""Training picks among completed copies of the table: as many as fit in 400 MB."""

ROWS_AT_ONCE = 4096


@dataclass(frozen=True, eq=False)
class TableInputs(NetworkInputs):
    model: ColumnModel
    features: Features
    uniforms: Array  # (`model.uniforms_for_fill`, fills), in two independent halves
    hidden: tuple[int, ...]
    dropout: float

    @classmethod
    def learn(
        cls, data: Training, hidden: tuple[int, ...], dropout: float, rng: np.random.Generator
    ) -> Self:
        schema, sample = data.schema, data.sample()
        model, _ = learn_richer(sample, schema, rng) or learn_gaussian(sample, schema, rng)
        fills = FEWER_FILLS if dropout or isinstance(data.outcome, Classes) else FILLS
        halves = [even_uniforms(rng, model.uniforms_for_fill, fills // 2) for _ in range(2)]
        return cls(model, Features.learn(schema), np.hstack(halves), hidden, dropout)

    def network(self, outputs: int, rng: np.random.Generator, recipe: Recipe = BETWEEN) -> Network:
        parts = self.model.schema, self.features, self.hidden, outputs, self.dropout
        return Network(TableNetwork(*parts, recipe, rng), None)

    def paces(self, outputs: int, recipe: Recipe, rows: int) -> list[Pace]:
        module = cast(TableNetwork, self.network(outputs, np.random.default_rng(0)).module)
        return module.paces(recipe, rows)

    def training(self, data: Training, rng: np.random.Generator) -> Array:
        values = data.cells.values[:, data.known]
        rows, size = values.shape[1], self.features.size
        count = np.clip(MOST_TRAINING_CELLS // (rows * size), *TRAINING_FILLS_RANGE)
        x = np.empty(
            (count if data.cells.blank[:, data.known].any() else 1, rows, size), np.float32
        )
        for part in slices(rows, ROWS_AT_ONCE):
            table = Table(self.model.schema, values[:, part])
            fills = self.model.given(table).sample(len(x), rng, possible=True)
            x[:, part] = self.features(fills).swapaxes(0, 1)
        return x

    def complete(self, cells: Cells, rows: Array) -> Array:
        return self.features(self.model.fill(cells.values[:, rows], self.uniforms, possible=True))

    def describe(self) -> str:
        return " x ".join(map(str, self.hidden)) + " units"

    @property
    def input_model(self) -> ColumnModel:
        return self.model

    @property
    def fills(self) -> int:
        return int(self.uniforms.shape[1])

    def with_fills(self, count: int) -> Self:
        return replace(self, uniforms=balanced(self.uniforms[:, np.arange(count) % self.fills]))

    def sketched(self, sketch: Sketch) -> Self:
        return replace(self, uniforms=sketch.uniforms(len(self.uniforms)))

    @property
    def have_waves(self) -> bool:
        return self.features.numbers > 0
