"""An input model that takes numbers with few values for levels.

A dose of 0, 10 or 25, or a setting in a designed experiment, may relate to other columns in any
way. As indicators, one Gaussian follows every such relation between two columns. A mixture would
need a component for each combination of relations.
"""

from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np
from scipy.linalg import block_diag

from howsure.arrays import Array
from howsure.columns import Category, Column, Number, Schema
from howsure.imputation.blanks import Fills
from howsure.imputation.conditional import Conditional, Table
from howsure.imputation.gaussian import GaussianModel
from howsure.imputation.input_model import ColumnModel
from howsure.imputation.wishart import Moments

MOST_VALUES = 12


def has_few_values(column: Column) -> bool:
    """Two values make an indicator as they are."""
    return isinstance(column, Number) and column.discrete and 2 < len(column.values) <= MOST_VALUES


def recoded_schema(schema: Schema) -> Schema:
    def recoded(column: Column) -> Column:
        if not (isinstance(column, Number) and has_few_values(column)):
            return column
        shares = np.diff(column.cumulative, prepend=0)
        return Category(column.name, tuple(column.values.tolist()), shares, ordered=True)

    return replace(schema, columns=tuple(map(recoded, schema.columns)), skips=())


def recoded_values(schema: Schema, values: Array) -> Array:
    """Each such number becomes the place of the nearest value."""
    values = values.copy()
    for column, cells in zip(schema.columns, values, strict=True):
        if isinstance(column, Number) and has_few_values(column):
            is_given = ~np.isnan(cells)
            cells[is_given] = np.searchsorted(column.values, column.nearest(cells[is_given]))
    return values


@dataclass(frozen=True, eq=False)
class RecodedModel(ColumnModel):
    """`inner` is a model of the `recoded_schema`."""

    schema: Schema
    inner: ColumnModel

    @property
    def uniforms_for_fill(self) -> int:
        return self.inner.uniforms_for_fill

    @cached_property
    def overall(self) -> Moments:
        (mean, covariance, rows), (shifts, slopes) = self.inner.overall, self._lines
        matrix = block_diag(*slopes)
        return Moments(np.concatenate(shifts) + matrix @ mean, matrix @ covariance @ matrix.T, rows)

    def describe(self) -> list[str]:
        return self.inner.describe()

    def given(self, table: Table) -> Conditional:
        recoded = Table(self.inner.schema, recoded_values(self.schema, table.values))
        return replace(self.inner.given(recoded), finish=partial(self._as_numbers, table))

    def distances(self, values: Array, were_learned_from: bool = False) -> Array:
        """On the numbers' own scale, as a value between two others is nothing strange."""
        return GaussianModel(self.schema, self.overall).distances(values, were_learned_from)

    @cached_property
    def _lines(self) -> tuple[list[Array], list[Array]]:
        """For each column, its terms are a shift plus slopes times its inner terms."""
        shifts, slopes = [], []
        for column, inner in zip(self.schema.columns, self.inner.schema.columns, strict=True):
            if isinstance(column, Number) and has_few_values(column):
                first, *others = column.encode(column.values)[0]
                steps = np.array([others]) - first
                shifts.append(first + steps @ inner.centre)
                slopes.append(steps * inner.scale)
            else:
                shifts.append(np.zeros(len(column.centre)))
                slopes.append(np.eye(len(column.centre)))
        return shifts, slopes

    def _as_numbers(self, table: Table, inner: Fills) -> Fills:
        count, parts = inner.values.shape[1], []
        for span, shift, slopes in zip(self.inner.schema.spans, *self._lines, strict=True):
            own = inner.values[inner.blanks.of(span)].reshape(slopes.shape[1], -1)
            parts.append((shift[:, None] + slopes @ own).reshape(-1, count))
        values = np.concatenate(parts, dtype=np.float32)
        return table.applying(Fills(table.terms, table.unknown, values))
