"""Fitting one mixture to a table with blanks, by stochastic EM (Celeux and Diebolt 1985).

A step draws each row's component and blanks, and then works out each component's moments from its
rows. With n rows and scatter matrix S, over p terms, a component's covariance is

    (S + POOLING * p * pooled) / (n + POOLING * p) + FLOOR * overall

where `pooled` is the covariance within all the components, and `overall` that of the whole table.
Neither has any width across an exact relation, so a total stays the sum of its items.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from howsure.arrays import Array
from howsure.columns.groups import FEW_PEOPLE, have_traits
from howsure.columns.number import SHARED_ROWS
from howsure.imputation.conditional import Table
from howsure.imputation.mixture import MixtureModel
from howsure.imputation.wishart import Moments

POOLING, FLOOR = 0.25, 1e-3
"""Chosen by `trial` on real tables, whose scores change little within a factor of three."""

LEAST_VARIANCE = 1e-6
"""In any direction, so that a covariance can be inverted to ten digits."""

OVERALL_ROWS = 0.1
"""A component's mean counts the overall mean as so many rows, so no level is impossible in it."""

LEAST_ROWS, LEAST_GROUPS, GROUPS_PER_LEAST = SHARED_ROWS, 10, 10
"""No component may describe one person. Groups may be people, so it needs several of these too: a
tenth of them, in a table with under a hundred."""


class Member(NamedTuple):
    """A mixture, with the completed table (terms, rows) and the rows' components behind it."""

    model: MixtureModel
    terms: Array
    labels: Array


@dataclass(frozen=True, eq=False)
class StochasticEM:
    """
    Attributes:
        weights: of the rows, with a mean of 1.
        groups: a whole number for each row's group.
    """

    table: Table
    weights: Array
    groups: Array | None
    overall: Moments

    def start(self, rng: np.random.Generator) -> Member:
        """With one component."""
        only = Moments(*(np.asarray(part)[None] for part in self.overall))
        return self.run(MixtureModel(self.table.schema, np.ones(1), only), 1, rng)

    def run(self, model: MixtureModel, steps: int, rng: np.random.Generator) -> Member:
        for _ in range(steps):
            fills, components = model.given(self.table).sample_with_components(1, rng)
            assert components is not None
            terms, labels = fills.table(), components[:, 0]
            model = self._maximised(terms, labels)
        return Member(model, terms, labels)

    def split(self, member: Member, rng: np.random.Generator) -> MixtureModel:
        """Each component that is large enough is cut in half, across a direction that is drawn from
        its own Gaussian, and so is most often one in which it is wide."""
        labels = 2 * member.labels
        for rows in _rows_by_label(member.labels):
            terms = member.terms[:, rows] - member.terms[:, rows].mean(axis=1, keepdims=True)
            direction = terms @ rng.standard_normal(len(rows))
            halves = np.array_split(rows[np.argsort(direction @ terms)], 2)
            labels[halves[0]] += all(map(self._is_large, halves))
        return self._maximised(member.terms, labels)

    def bootstrapped(self, rng: np.random.Generator) -> Self:
        """With random weights, under which a fit is nearly a posterior draw (Newton and Raftery
        1994)."""
        return replace(self, weights=self.weights * rng.exponential(size=len(self.weights)))

    def _maximised(self, terms: Array, labels: Array) -> MixtureModel:
        """A component that is too small is dropped, and its rows go to others in the next step."""
        members = [rows for rows in _rows_by_label(labels) if self._is_large(rows)]
        members = members or [np.arange(len(labels))]
        parts = [_sums(terms[:, rows], self.weights[rows]) for rows in members]
        sizes, means, scatters = map(np.array, zip(*parts, strict=True))

        pooled, pooled_rows = scatters.sum(axis=0) / sizes.sum(), POOLING * len(terms)
        covariances = (scatters + pooled_rows * pooled) / (sizes + pooled_rows)[:, None, None]
        covariances += FLOOR * self.overall.covariance + LEAST_VARIANCE * np.eye(len(terms))
        means += (self.overall.mean - means) * (OVERALL_ROWS / (sizes + OVERALL_ROWS))[:, None]
        moments = Moments(means, covariances, sizes + pooled_rows)
        return MixtureModel(self.table.schema, sizes / sizes.sum(), moments)

    def _is_large(self, rows: Array) -> bool:
        if len(rows) < LEAST_ROWS or self.groups is None:
            return len(rows) >= LEAST_ROWS
        return len(np.unique(self.groups[rows])) >= self._least_groups

    @cached_property
    def _least_groups(self) -> int:
        assert self.groups is not None
        least = min(LEAST_GROUPS, int(self.groups.max() + 1) // GROUPS_PER_LEAST)
        are_people = have_traits(self.table.schema.columns, self.table.values, self.groups)
        return max(least, FEW_PEOPLE) if are_people else least


def _rows_by_label(labels: Array) -> list[Array]:
    order = np.argsort(labels, kind="stable")
    return np.split(order, np.flatnonzero(np.diff(labels[order])) + 1)


def _sums(terms: Array, weights: Array) -> tuple[float, Array, Array]:
    """The total weight, the mean and the scatter matrix."""
    mean = terms @ weights / weights.sum()
    deviations = (terms - mean[:, None]) * np.sqrt(weights)
    return weights.sum(), mean, deviations @ deviations.T
