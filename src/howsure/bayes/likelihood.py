"""The outcome's likelihood, given a completed table.

    log likelihood = sum over rows i of weight[i] * log p(y[i] | location[i], auxiliary)

Work over rows is in float32, which halves the memory that each pass must read; unless the inputs
all but determine the outcome, so that its noise would be lost in the rounding.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from howsure.arrays import Array
from howsure.bayes.layout import Layout
from howsure.bayes.spread import limited, limited_slope
from howsure.bayes.terms import GroupTerms
from howsure.families import Family, Observations, Outputs, Role
from howsure.families.family import DIFFERENCE_STEP

LEAST_SINGLE_LOG_SD = -6.0
"""A noise of 1 / 400 of the outcome's sd. Under that, a curvature in float32 is no guide."""

MOST_ROWS_ALONE = 3


@dataclass(frozen=True, eq=False)
class Likelihood:
    """Methods take the `location` beside the position, as it is costly, and often known already.

    Attributes:
        matrix: (terms, rows), the design under the chain's present fills.
        observed: as `Family.prepared` gives them.
        weights: 0 for a row whose outcome is blank.
    """

    family: Family
    layout: Layout
    matrix: Array
    groups: GroupTerms | None
    observed: Observations
    weights: Array

    def location(self, position: Array) -> Array:
        """(predictors, rows): each location, and then any spread."""
        layout, position = self.layout, position.astype(self._precision(position))
        location: Array = _product(layout.coef(position), self.matrix)
        if layout.spread_terms:
            spread = position[layout.spread] @ self.matrix[layout.spread_sources]
            location = np.vstack([location, spread])
        if self.groups:
            location[: layout.locations] += self.groups.by_row(
                layout.effects(position), self.matrix
            )
        return location

    def by_row(self, position: Array, location: Array) -> Array:
        """(rows,): the log likelihoods, before their weights."""
        auxiliary = position[self.layout.auxiliary].astype(location.dtype)
        outputs = self.outputs(location, auxiliary)
        return np.asarray(self.family.log_likelihood(self.observed, outputs))

    def scores(self, position: Array, location: Array) -> list[Array]:
        """Each (rows,): the slopes of `by_row`, by each predictor and then each other output."""
        return self._scores(location, position[self.layout.auxiliary].astype(location.dtype))

    def gradient(self, position: Array, location: Array) -> Array:
        """By the position: each output's score, summed over the rows against its terms."""
        layout = self.layout
        scores = self.scores(position, location)
        of_predictors = np.array(scores[: len(location)]) * self.weights
        parts = [_product(of_predictors[: layout.locations], self.matrix.T).ravel()]
        if layout.spread_terms:
            parts.append(self.terms[-1] @ of_predictors[-1])
        parts.append(np.array([score @ self.weights for score in scores[len(location) :]]))
        if self.groups:
            parts += [
                self.groups.by_group(score * self.matrix[place])
                for score in of_predictors[: layout.locations]
                for place in self.groups.places
            ]
        return np.concatenate(parts, dtype=float)

    @cached_property
    def terms(self) -> list[Array]:
        """For each predictor, a view of the terms that it is linear in."""
        of_spread = [self.matrix[self.layout.spread_sources]] if self.layout.spread_terms else []
        return [self.matrix] * self.layout.locations + of_spread

    @property
    def terms_of_outputs(self) -> list[Array]:
        """An auxiliary output is like a predictor whose only term is the intercept."""
        return self.terms + [self.matrix[:1]] * self.layout.auxiliaries

    def information(self, position: Array, location: Array) -> Array:
        """(outputs, outputs, rows): minus each row's weighted second derivatives.

        They are by the predictors and then the auxiliary outputs, and are central differences of
        the scores, in float64.
        """
        auxiliary, predictors = position[self.layout.auxiliary], len(location)

        def scores(step: Array) -> Array:
            moved = location + step[:predictors, None]
            return np.array(self._scores(moved, auxiliary + step[predictors:]))

        outputs = predictors + len(auxiliary)
        information = np.empty((outputs, outputs, len(self.weights)), location.dtype)
        for own, step in zip(information, DIFFERENCE_STEP * np.eye(outputs), strict=True):
            own[:] = (scores(-step) - scores(step)) / (2 * DIFFERENCE_STEP) * self.weights
        return information

    def outputs(self, location: Array, auxiliary: Array) -> Outputs:
        """The family's, for each row."""
        outputs = self.family.split_apart(location[: self.layout.locations].T, auxiliary)
        if not self.layout.spread_terms:
            return outputs
        of_location, log_sigma, *others = outputs
        return (of_location, log_sigma + limited(location[-1]), *others)

    def _precision(self, position: Array) -> type[np.floating]:
        place = self._log_sd_place
        return np.float64 if place and position[place] < LEAST_SINGLE_LOG_SD else np.float32

    @cached_property
    def _log_sd_place(self) -> int | None:
        return self.layout.place_of(self.family.span_of(Role.SCALE))

    def _scores(self, location: Array, auxiliary: Array) -> list[Array]:
        """By each predictor, and then by each auxiliary output."""
        scores = self.family.score(self.observed, self.outputs(location, auxiliary))
        if not self.layout.spread_terms:
            return scores
        by_location, by_log_sigma, *others = scores
        return [by_location, by_log_sigma * limited_slope(location[-1]), by_log_sigma, *others]


def _product(few_rows: Array, matrix: Array) -> Array:
    """For very few, BLAS is quicker one row at a time, as it then does not repack the matrix."""
    if len(few_rows) > MOST_ROWS_ALONE:
        return np.asarray(few_rows @ matrix)
    return np.array([row @ matrix for row in few_rows])
