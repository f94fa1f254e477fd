"""The average prediction as one input varies: its partial dependence (Friedman 2001).

Every row gets the same value of that input, and keeps its other answers. A model holds no training
row, so unless the user gives some, the rows are drawn from its input model.

This is the fitted function itself. It has none of the doubt that a prediction gets away from the
data, as setting one input apart from those that go with it would put many rows there.
"""

from dataclasses import replace

import numpy as np
import pandas as pd

from howsure.arrays import Array
from howsure.columns import Category, Cells, Classes, Column, Number
from howsure.columns.groups import UNNAMED
from howsure.columns.labels import fold_name
from howsure.columns.skips import skipped
from howsure.errors import HowsureError, hint
from howsure.imputation import even_uniforms
from howsure.model.expectations import NO_RANGE, by_draw, central_range, long_table, measure_name
from howsure.model.model import Model
from howsure.model.predictor import Detail
from howsure.model.questions import Questions
from howsure.model.threshold import ThresholdModel

TYPICAL_ROWS, MOST_ROWS, RANKING_ROWS = 256, 1000, 64
VALUES, RANGE = 25, (0.01, 0.99)
"""A number runs between these quantiles, as few rows lie further out."""


def effect(
    model: Model, name: str | int, cells: Cells | None, places: list[int], level: float
) -> pd.DataFrame:
    model = _without_doubt(model)
    place = _place_of(model, name)
    column = model.schema.columns[place]
    cells = _where_asked(model, place, _typical(model, TYPICAL_ROWS) if cells is None else cells)
    grid, labels = _grid(column)
    curve = []
    for cell in grid:
        values = cells.values.copy()
        values[place] = cell
        prediction = model.predict_cells(model.schema.with_skips(replace(cells, values=values)))
        curve.append(by_draw(prediction, places).mean(axis=0))

    means = np.array(curve)  # (values, draws, places)
    lower, upper = central_range(means, level, 1, model.predictor.is_posterior)
    keys, mean = {"value": pd.Index(labels)}, means.mean(axis=1)
    table = long_table(keys, model.outcome, places, mean=mean, lower=lower, upper=upper)
    table.attrs |= {"column": column.name, "are_levels": isinstance(column, Category)}
    table.attrs |= {
        "measure": measure_name(model.outcome, places),
        "is_chance": isinstance(model.outcome, Classes),
        "notes": [] if model.predictor.is_posterior else [NO_RANGE],
    }
    return table


def strongest(model: Model) -> list[str]:
    """The inputs that matter, by how far predictions move when one is shuffled among rows."""
    model = _without_doubt(model)
    cells, columns = _typical(model, RANKING_ROWS), model.schema.columns
    trials = cells[np.tile(np.arange(RANKING_ROWS), len(columns) + 1)]
    by_trial = trials.values.reshape(len(columns), -1, RANKING_ROWS)
    for place in range(len(columns)):
        by_trial[place, place] = np.roll(cells.values[place], RANKING_ROWS // 3)
    expected = model.predict_cells(model.schema.with_skips(trials), Detail.MEANS).expected()
    expected = expected.reshape(len(columns) + 1, RANKING_ROWS, -1)
    moves = np.square(expected[:-1] - expected[-1]).mean(axis=(1, 2))
    return [columns[place].name for place in np.argsort(-moves) if moves[place] > 0]


def _without_doubt(model: Model) -> Model:
    if isinstance(model, ThresholdModel):
        return ThresholdModel.of(_without_doubt(model.whole), model.threshold)
    return replace(model, extrapolation=None)


def _place_of(model: Model, name: str | int) -> int:
    schema = Questions(model).schema if not model.schema.columns else model.schema
    name = schema.names[int(name)] if name in range(len(schema.names)) else str(name)
    names = [column.name for column in schema.columns]
    for same in (str, fold_name):
        if same(name) in (keys := [same(own) for own in names]):
            return keys.index(same(name))
    why = f"is left out ({schema.left_out[name]})" if name in schema.left_out else "is not an input"
    raise HowsureError(f"Column {name!r} {why}, so it has no effect to show.{hint(name, names)}")


def _typical(model: Model, count: int) -> Cells:
    """Complete rows from the input model. Each is of a new group, so groups even out."""
    schema, inputs = model.schema, model.predictor.input_model
    assert inputs is not None
    uniforms = even_uniforms(np.random.default_rng(0), inputs.uniforms_needed, count)
    fills = inputs.fill_columns(np.full((len(schema.columns), 1), np.nan), uniforms)
    pairs = zip(schema.columns, schema.spans, strict=True)
    values = np.array([column.cells_of(fills.values[span]) for column, span in pairs], float)
    groups = UNNAMED - np.arange(count) if schema.groups else None
    return Cells(values, np.zeros(values.shape, bool), pd.RangeIndex(count), groups)


def _where_asked(model: Model, place: int, cells: Cells) -> Cells:
    """Some of the rows to which the question applies."""
    rows = np.flatnonzero(~skipped(model.schema.skips, cells.values)[place])
    if not len(rows):
        raise HowsureError(
            f"There is no row to which {model.schema.columns[place].name!r} applies."
        )
    return cells[np.sort(np.random.default_rng(0).permutation(rows)[:MOST_ROWS])]


def _grid(column: Column) -> tuple[Array, list[object]]:
    """Some cells, and each as the user would write it."""
    if not isinstance(column, Number):
        return np.arange(len(column.answers)), list(column.answers)
    first, last = column.quantile(np.array(RANGE))
    first, last = (first, last) if first < last else (column.low, column.high)
    spaced = np.unique(column.nearest(np.linspace(first, last, VALUES)))
    cells = column.values if column.discrete else spaced
    if column.unit == "number":
        return cells, cells.tolist()
    return cells, list(column.decode(((cells - column.mean) / column.sd)[None]))
