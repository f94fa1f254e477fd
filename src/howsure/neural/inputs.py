"""Tables as inputs to the built-in network, with their blanks filled."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from howsure.arrays import Array, effective
from howsure.columns import Cells, Schema
from howsure.estimator import Training
from howsure.imputation import InputModel, InputPosterior, Moments, even_ranks, random_ranks
from howsure.neural.architecture import Architecture
from howsure.neural.table_network import Features, TableNetwork

MOST_LEARNING_ROWS = 30_000
MOST_FILLED_CELLS = 100_000_000
ROWS_AT_ONCE = 4096


@dataclass(frozen=True, eq=False)
class TableInputs:
    model: InputModel
    features: Features
    ranks: Array
    hidden: tuple[int, ...]
    dropout: float

    @classmethod
    def learn(
        cls, data: Training, hidden: tuple[int, ...], dropout: float, rng: np.random.Generator
    ) -> Self:
        schema, rows = data.schema, rng.permutation(len(data.y))[:MOST_LEARNING_ROWS]
        posterior = InputPosterior(
            schema, data.cells.values[:, rows], effective(data.weights[rows])
        )
        moments = Moments.average(posterior.chain(4, rng, lambda done: None))
        model = InputModel.learn(moments, schema, data.cells.values, data.weights, rng)
        halves = [even_ranks(rng, len(schema.columns), 16 if dropout else 32) for _ in range(2)]
        return cls(model, Features.learn(schema), np.hstack(halves), hidden, dropout)

    @property
    def fills(self) -> int:
        return int(self.ranks.shape[1])

    def network(
        self, outputs: int, rng: np.random.Generator, detail: float = 1.0
    ) -> tuple[Any, Any]:
        return TableNetwork(self.features, self.hidden, outputs, self.dropout, detail, rng), None

    def architecture(self, outputs: int) -> Architecture:
        return Architecture.of(*self.network(outputs, np.random.default_rng(0)))

    def complete(self, schema: Schema, cells: Cells, rows: Array) -> Array:
        """(rows, fills, features), with one fill if the rows have no blanks."""
        return self.features(*self.model.fill(schema, cells.values[:, rows], self.ranks, True))

    def training(self, data: Training, rng: np.random.Generator) -> Array:
        """(fills, rows, features) for the rows with an outcome. Rows' fills are independent."""
        schema, values = data.schema, data.cells.values[:, data.known]
        shape = values.shape[1], self.features.size
        count = np.clip(MOST_FILLED_CELLS // np.prod(shape), 2, 32)
        x = np.empty((count if np.isnan(values).any() else 1, *shape), np.float32)
        for start in range(0, values.shape[1], ROWS_AT_ONCE):
            rows = slice(start, start + ROWS_AT_ONCE)
            answers, holes, given = self.model.given(schema, values[:, rows])
            fills = given.draw(random_ranks(rng, (len(holes), len(x))), possible=True)
            x[:, rows] = self.features(answers, holes, fills).swapaxes(0, 1)
        return x
