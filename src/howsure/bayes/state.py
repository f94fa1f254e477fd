"""What the kernels work on: the posterior, a point in it, and their own settings.

A *kernel* is a function from a state to a new one that leaves the posterior invariant. It changes
nothing that it is given, and its only source of chance is its `rng`.
"""

import math
from enum import Enum, auto
from typing import NamedTuple

import numpy as np

from howsure.arrays import Array
from howsure.bayes.curvature import Curvature
from howsure.bayes.likelihood import Likelihood
from howsure.bayes.metric import Metric
from howsure.bayes.prior import Prior, Scales
from howsure.bayes.terms import Pool


class Move(Enum):
    """The kernels that have a step size. That which moves a pooled scale has one for each Pool."""

    HAMILTONIAN = auto()
    NOISE = auto()
    STRETCH = auto()


class Tuning(NamedTuple):
    """What the warm-up learns. It is fixed from then on."""

    curvature: Curvature
    step_sizes: dict[Move | Pool, float]


class State(NamedTuple):
    """The first three are the chain's state. The rest follow from them, and are kept for speed.

    Attributes:
        fills: (blanks,), the present value in each blank of the design.
        location: see `Likelihood.location`.
        log_likelihoods: (rows,), before their weights.
        log_prior: as `Prior.log_density` gives it.
        metric: for these scales; or None, if it has not been needed since they changed.
    """

    position: Array
    scales: Scales
    fills: Array
    location: Array
    log_likelihoods: Array
    log_prior: float
    metric: Metric | None = None


class PosteriorDensity(NamedTuple):
    """The posterior, given the fills.

    Attributes:
        noise_place: of the noise's log sd in the position, if that is treated as one more scale. It
            then has a kernel of its own, and the curvature is kept as for an sd of 1.
    """

    likelihood: Likelihood
    prior: Prior
    noise_place: int | None

    def state_at(
        self,
        position: Array,
        scales: Scales,
        fills: Array,
        metric: Metric | None = None,
        location: Array | None = None,
    ) -> State:
        """Give the `metric` and the `location` if they are known."""
        if location is None:
            location = self.likelihood.location(position)
        log_likelihoods = self.likelihood.by_row(position, location)
        log_prior = self.prior.log_density(position, scales)
        return State(position, scales, fills, location, log_likelihoods, log_prior, metric)

    def log_ratio(self, new: State, old: State) -> float:
        """Of the posterior densities of two states with the same fills and local scales."""
        # Row by row, as the difference of two large sums would be lost in float32.
        of_likelihood = float((new.log_likelihoods - old.log_likelihoods) @ self.likelihood.weights)
        return of_likelihood + new.log_prior - old.log_prior

    def gradient(self, position: Array, location: Array, scales: Scales) -> Array:
        """Of the log posterior, by the position."""
        of_prior = self.prior.gradient(position, scales)
        return np.asarray(self.likelihood.gradient(position, location) + of_prior)

    def metric(self, curvature: Curvature, position: Array, scales: Scales) -> Metric:
        """It depends on the scales, and on no entry of the position but `noise_place`."""
        if self.noise_place is not None:
            curvature = curvature.with_noise_times(
                math.exp(position[self.noise_place]), self.prior.layout
            )
        return Metric(curvature, self.prior.penalty, scales.precisions, self.prior.linear)

    def with_metric(self, state: State, tuning: Tuning) -> tuple[State, Metric]:
        if state.metric is not None:
            return state, state.metric
        metric = self.metric(tuning.curvature, state.position, state.scales)
        return state._replace(metric=metric), metric

    def without_noise(self, change: Array) -> Array:
        """A change of the position, whitened or not, that leaves `noise_place` where it is."""
        if self.noise_place is None:
            return change
        change = change.copy()
        change[self.noise_place] = 0
        return change


def metropolis(
    rng: np.random.Generator, old: State, proposal: State, log_ratio: float
) -> tuple[State, float]:
    """The next state, and the probability with which the proposal was to be accepted."""
    probability = 0.0 if math.isnan(log_ratio) else math.exp(min(log_ratio, 0))
    return (proposal if rng.random() < probability else old), probability
