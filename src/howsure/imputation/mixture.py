"""The input model for tables that are not one Gaussian cloud: a mixture of such clouds.

Curves, skew, clusters, a pile at zero and a category nested in another all become components.
Given a row's answers, component k has a probability in proportion to

    weight[k] * Normal(its numbers; mean[k], covariance[k]) * product of Pr(its level | k)

as in the mixed-data mixture of Hunt and Jorgensen (1999). A level's probability is the mean of its
indicator. A fill picks a component, and is then drawn from that one's Gaussian over all the terms.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from howsure.arrays import Array, slices
from howsure.columns import Number, Schema
from howsure.imputation import row_loops
from howsure.imputation.conditional import Conditional, Table
from howsure.imputation.input_model import ColumnModel
from howsure.imputation.row_loops import Gaussians
from howsure.imputation.shapes import shapes_of
from howsure.imputation.wishart import Moments

LEAST_CHANCE = 1e-6
"""Of a level in a component. Fills can put an indicator's mean a little outside 0 to 1."""

ROWS_AT_ONCE = 4096


@dataclass(frozen=True, eq=False)
class MixtureModel(ColumnModel):
    """
    Attributes:
        weights: (components,), which add up to 1.
        components: their moments, each with a first axis for the component.
    """

    schema: Schema
    weights: Array
    components: Moments

    @property
    def uniforms_for_fill(self) -> int:
        return 1 + len(self.schema.columns)

    @cached_property
    def gaussians(self) -> Gaussians:
        return Gaussians.of(self.components.mean, self.components.covariance)

    @cached_property
    def overall(self) -> Moments:
        means, covariances, rows = self.components
        mean = self.weights @ means
        between = ((means - mean).T * self.weights) @ (means - mean)
        return Moments(mean, np.tensordot(self.weights, covariances, 1) + between, rows.max())

    def of_first_columns(self, schema: Schema) -> Self:
        """The distribution of just these."""
        return replace(self, schema=schema, components=self.components.of_first(len(schema.terms)))

    def describe(self) -> list[str]:
        return [
            f"The inputs are not one Gaussian cloud, so blanks are filled from a mixture of "
            f"{len(self.weights)} components."
        ]

    def given(self, table: Table) -> Conditional:
        shares = np.empty((table.rows, len(self.weights)), np.float32)
        for rows in slices(table.rows, ROWS_AT_ONCE):
            log_shares = self._log_joint(table.terms[:, rows], table.unknown.mask[:, rows])
            own = np.exp(log_shares - log_shares.max(axis=1, keepdims=True))
            shares[rows] = own / own.sum(axis=1, keepdims=True)
        return Conditional(table, self.gaussians, shares)

    def distances(self, values: Array, were_learned_from: bool = False) -> Array:
        table = Table(self.schema, values)
        squares, log_volumes = row_loops.distances(self.gaussians, table.terms, table.unknown.mask)
        if were_learned_from:
            squares = self.components.without_own_row(squares)
        return self._soft_minimum(squares, log_volumes)

    def distances_alone(self, place: int, cells: Array) -> Array:
        column, term = self.schema.columns[place], self.schema.spans[place].start
        if not isinstance(column, Number):
            return super().distances_alone(place, cells)
        means, variances = self.components.mean[:, term], self.components.covariance[:, term, term]
        squares = np.square(column.encode(cells).T - means) / variances
        return self._soft_minimum(squares, np.log(variances)[None])

    def _soft_minimum(self, squares: Array, log_volumes: Array) -> Array:
        """-2 log of the weighted mean of exp(-distance / 2), over the components.

        One that is broader than usual has its rows thinly spread, so its excess of log determinant
        adds to the distance, as it does in the density. Both arrays are (rows, components).
        """
        squares = squares + np.maximum(log_volumes - (log_volumes @ self.weights)[:, None], 0)
        least = squares.min(axis=1)
        return np.asarray(least - 2 * np.log(np.exp((least[:, None] - squares) / 2) @ self.weights))

    def _log_joint(self, terms: Array, is_unknown: Array) -> Array:
        """(rows, components): the log of the formula above, but for a constant."""
        is_number, shapes = self._is_number, shapes_of(self.schema)
        squares, log_determinants = row_loops.distances(
            self._of_numbers, terms[is_number], is_unknown[is_number]
        )
        is_known = ~is_unknown[~is_number]
        indicators = ((terms.T - shapes.absent) / shapes.gap)[:, ~is_number] * is_known.T
        of_first_level, log_odds = self._of_levels
        of_levels = is_known.T @ of_first_level + indicators @ log_odds
        return np.asarray(np.log(self.weights) - (squares + log_determinants) / 2 + of_levels)

    @cached_property
    def _is_number(self) -> Array:
        """(terms,). The others are indicators."""
        return ~np.repeat(shapes_of(self.schema).columns["has_levels"], self.schema.widths)

    @cached_property
    def _of_numbers(self) -> Gaussians:
        (means, covariances, _), own = self.components, self._is_number
        return Gaussians.of(means[:, own], covariances[:, own][:, :, own])

    @cached_property
    def _of_levels(self) -> tuple[Array, Array]:
        """Two (indicators, components): the log probability of a column's first level, which its
        first indicator carries; and each other level's log odds against that one."""
        shapes, widths = shapes_of(self.schema), self.schema.widths
        chances = ((self.components.mean - shapes.absent) / shapes.gap).T
        starts = shapes.columns["start"]
        of_first = np.log(np.maximum(1 - np.add.reduceat(chances, starts), LEAST_CHANCE))
        log_odds = np.log(np.maximum(chances, LEAST_CHANCE)) - of_first.repeat(widths, axis=0)
        carried = np.zeros(chances.shape)
        carried[starts] = of_first
        return carried[~self._is_number], log_odds[~self._is_number]
