"""The outcome's likelihood, given a completed table.

    log likelihood = sum over rows i of weight[i] * log p(y[i] | location[i], auxiliary)

Work over rows is in float32, which halves the memory that each pass must read.
"""

from dataclasses import dataclass

import numpy as np

from howsure.arrays import Array
from howsure.bayes.layout import Layout
from howsure.bayes.terms import GroupIntercepts
from howsure.families import Family, Observations, Outputs
from howsure.families.family import DIFFERENCE_STEP


@dataclass(frozen=True, eq=False)
class Likelihood:
    """Methods take the `location` beside the position, as it is costly, and often known already.

    Attributes:
        matrix: (terms, rows), the design under the chain's present fills.
        weights: 0 for a row whose outcome is blank.
    """

    family: Family
    layout: Layout
    matrix: Array
    groups: GroupIntercepts | None
    observed: Observations
    weights: Array

    def location(self, position: Array) -> Array:
        """(locations, rows)."""
        position = position.astype(np.float32)
        location = np.array([coef @ self.matrix for coef in self.layout.coef(position)])
        if self.groups:
            location += self.groups.by_row(self.layout.effects(position))
        return location

    def by_row(self, position: Array, location: Array) -> Array:
        """(rows,): the log likelihoods, before their weights."""
        return self.family.log_likelihood(self.observed, self._outputs(position, location))

    def gradient(self, position: Array, location: Array) -> Array:
        """By the position: each output's score, summed over the rows against its terms."""
        scores = self.family.score(self.observed, self._outputs(position, location))
        scores = [score * self.weights for score in scores]
        of_locations, of_auxiliaries = scores[: len(location)], scores[len(location) :]
        parts = [self.matrix @ score for score in of_locations]
        parts.append(np.array([score.sum() for score in of_auxiliaries]))
        if self.groups:
            parts += [self.groups.by_group(score) for score in of_locations]
        return np.concatenate(parts, dtype=float)

    def information(self, position: Array, location: Array) -> Array:
        """(outputs, outputs, rows): minus each row's weighted second derivatives, by its outputs.

        They are central differences of the scores, in float64.
        """
        auxiliary, locations = position[self.layout.auxiliary], len(location)
        observed = self.observed.map(lambda ends: ends.astype(float))

        def scores(step: Array) -> Array:
            moved = location + step[:locations, None]
            outputs = self.family.split_apart(moved.T, auxiliary + step[locations:])
            return np.array(self.family.score(observed, outputs))

        steps = DIFFERENCE_STEP * np.eye(self.family.size)
        differences = np.array([scores(-step) - scores(step) for step in steps])
        return np.asarray(differences / (2 * DIFFERENCE_STEP) * self.weights, dtype=np.float32)

    def _outputs(self, position: Array, location: Array) -> Outputs:
        auxiliary = position[self.layout.auxiliary].astype(np.float32)
        return self.family.split_apart(location.T, auxiliary)
