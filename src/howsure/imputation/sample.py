"""The rows that an input model is learned from."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from howsure.arrays import Array
from howsure.columns import Column, Schema
from howsure.imputation.gaussian import GaussianSampler
from howsure.imputation.input_model import average
from howsure.imputation.wishart import Moments

HELD_OUT_SHARE = 0.2

TRIAL_ROWS_RANGE, MOST_PRODUCTS = (2000, 6000), 4e6
"""As many rows as keep the products of their terms under this."""

LEAST_GROUPS_TO_SPLIT = 20
"""With fewer, a held-out group is unlike the rest, and would speak against any detail."""


@dataclass(frozen=True, eq=False)
class Sample:
    """The inputs, and then any outcome. With the outcome, the model stays right where it is the
    outcome that made answers go missing, and components form where they matter to it.

    Attributes:
        schema: without skips.
        inputs: how many of its columns are inputs.
        groups: a whole number for each row's group.
    """

    schema: Schema
    inputs: int
    values: Array
    weights: Array
    groups: Array | None

    @classmethod
    def of(
        cls,
        schema: Schema,
        values: Array,
        weights: Array,
        groups: Array | None = None,
        outcome: tuple[Column, ...] = (),
    ) -> Self:
        """`values` has the cells of `schema`'s columns, and then those of the `outcome`'s."""
        joint = replace(schema, columns=schema.columns + outcome, skips=())
        return cls(joint, len(schema.columns), values, weights, groups)

    @property
    def rows(self) -> int:
        return len(self.weights)

    def some(self, most: int, rng: np.random.Generator) -> Self:
        return self if self.rows <= most else self._take(rng.permutation(self.rows)[:most])

    def for_trial(self, rng: np.random.Generator) -> tuple[Self, Self]:
        """Some rows to hold out, and some to learn from: few enough to try several forms on."""
        return self.some(self.trial_rows, rng)._split(HELD_OUT_SHARE, rng)

    @property
    def trial_rows(self) -> int:
        return int(np.clip(MOST_PRODUCTS / len(self.schema.terms) ** 2, *TRIAL_ROWS_RANGE))

    def moments(self, rng: np.random.Generator) -> Moments:
        """A quick estimate of one Gaussian."""
        return Moments(
            *average(GaussianSampler(self.schema, self.values, self.weights).chain(2, rng))
        )

    def _split(self, share: float, rng: np.random.Generator) -> tuple[Self, Self]:
        """This share of the groups, or else of the rows; and the rest."""
        units = np.arange(self.rows)
        if self.groups is not None and self.groups.max() >= LEAST_GROUPS_TO_SPLIT:
            units = self.groups
        is_first = rng.permutation(units.max() + 1)[units] < share * (units.max() + 1)
        return self._take(np.flatnonzero(is_first)), self._take(np.flatnonzero(~is_first))

    def _take(self, rows: Array) -> Self:
        groups = self.groups
        if groups is not None:
            _, groups = np.unique(groups[rows], return_inverse=True)
        return replace(self, values=self.values[:, rows], weights=self.weights[rows], groups=groups)
