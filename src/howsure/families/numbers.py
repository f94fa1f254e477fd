"""What the families for numbers have in common."""

from abc import abstractmethod
from functools import partial

import numpy as np

from howsure.arrays import Array, Tensor, choose, log_sum_exp, namespace
from howsure.families.family import Family, Outputs
from howsure.families.intervals import Tails, log_difference, log_width
from howsure.families.observations import REALS, Observations
lazy from howsure.families.callback import log_likelihood_by_callback

type Parameters = tuple[Array, ...]
"""A distribution's parameters in their own terms, such as a mean and an sd: not their links."""


class NumberFamily(Family):
    """A weighted sum of *components*, each a distribution for every target.

    Most families have one component and one target. `cdf`, `density`, `mean_and_variance` and
    `random` are those of a single component, and work elementwise.
    """

    support = REALS

    is_symmetric = False
    """Whether a component peaks at its mean, which makes a mixture's peaks quicker to find."""

    @abstractmethod
    def cdf(self, y: Array, parameters: Parameters) -> Array:
        """P(Y <= y), for y that is not below the support."""

    @abstractmethod
    def mean_and_variance(self, parameters: Parameters) -> tuple[Array, Array]: ...

    @abstractmethod
    def random(self, rng: np.random.Generator, parameters: Parameters) -> Array: ...

    def log_cdf(self, y: Array, parameters: Parameters) -> Array:
        """A family with thin tails should refine this, as they underflow."""
        return np.asarray(np.log(self.cdf(y, parameters)))

    def log_survival(self, y: Array, parameters: Parameters) -> Array:
        """log P(Y > y). Unless a family refines this, it loses its digits from 1e-12."""
        return np.asarray(np.log(-np.expm1(self.log_cdf(y, parameters))))

    def density(self, y: Array, parameters: Parameters) -> Array:
        """For counts, the probability."""
        pairs = zip(self.parameters, parameters, strict=True)
        outputs = tuple(parameter.link.to_output(values) for parameter, values in pairs)
        return np.asarray(np.exp(self.log_density(y, outputs)))

    def exact_crps(self, y: Array, weights: Array, parameters: Parameters) -> Array | None:
        """The CRPS of a mixture shaped (rows, components), where a closed form is quickest."""
        return None

    @property
    def has_tail_moments(self) -> bool:
        """Whether `tail_moments` works. If not, a bounded outcome's moments are integrated."""
        return self.support.whole

    def tail_moments(
        self, edge: float, parameters: Parameters, is_upper: bool
    ) -> tuple[Array, Array, Array]:
        """E[(Y - mean)**k, where Y is beyond `edge`], for k = 0, 1 and 2. Here, by a sum."""
        mean, variance = self.mean_and_variance(parameters)
        probability, first, second = np.zeros((3, *mean.shape))
        for count in np.arange(self.support.lowest, np.floor(edge) + 1):
            mass = self.density(np.asarray(count), parameters)
            probability += mass
            first += mass * (count - mean)
            second += mass * (count - mean) ** 2
        return (
            (1 - probability, -first, variance - second)
            if is_upper
            else (probability, first, second)
        )

    def as_components(self, outputs: Outputs) -> tuple[Array, Parameters]:
        """The weights (..., components), and the parameters (..., components, targets)."""
        pairs = zip(self.parameters, outputs, strict=True)
        parameters = [parameter.link.to_parameter(values) for parameter, values in pairs]
        weights = np.broadcast_to(1.0, (*np.shape(outputs[0]), 1))
        return weights, tuple(values[..., None, None] for values in parameters)

    def moments(self, packed: Array) -> tuple[Array, Array]:
        weights, parameters = self.as_components(self.split(packed))
        return self.mixed_moments(weights, *self.mean_and_variance(parameters))

    @staticmethod
    def mixed_moments(weights: Array, means: Array, variances: Array) -> tuple[Array, Array]:
        """From those of the components, by the laws of total expectation and variance."""
        if weights.shape[-1] == 1:
            return means[..., 0, :], variances[..., 0, :]
        mean = np.einsum("...k,...kt->...t", weights, means)
        squares = variances + np.square(means - mean[..., None, :])
        return mean, np.einsum("...k,...kt->...t", weights, squares)

    def sample(self, packed: Array, rng: np.random.Generator) -> Array:
        weights, parameters = self.as_components(self.split(packed))
        component = choose(weights, rng.random(packed.shape[:-1]))[..., None, None]
        chosen = (np.take_along_axis(values, component, axis=-2) for values in parameters)
        return self.random(rng, tuple(values[..., 0, :] for values in chosen))

    def log_likelihood(self, observed: Observations, outputs: Outputs) -> Tensor:
        """The log density of an exact outcome, and the log probability of an interval.

        With several targets, `observed` is (..., targets), and each target may be of either kind,
        or blank. It takes NumPy and JAX arrays.
        """
        if observed.all_exact:
            return self.log_density(observed.lower, outputs)
        if namespace(outputs[0]) is not np or self.targets > 1:
            return self.interval_log_likelihood(observed, outputs)
        with np.errstate(all="ignore"):  # an interval's point may lie outside the support
            logs = np.asarray(self.log_density(observed.points, outputs))
        where, intervals, their_outputs = self._intervals_among(observed, outputs, logs.shape)
        logs[where] = self.interval_log_likelihood(intervals, their_outputs)
        return logs

    def score(self, observed: Observations, outputs: Outputs) -> list[Array]:
        scores = self.density_score(observed.points, outputs)
        if observed.all_exact:
            return scores
        where, intervals, their_outputs = self._intervals_among(observed, outputs, scores[0].shape)
        for score, own in zip(scores, self.interval_score(intervals, their_outputs), strict=True):
            score[where] = own
        return scores

    def interval_log_likelihood(self, observed: Observations, outputs: Outputs) -> Tensor:
        """`log_likelihood`, without its short cut for exact outcomes.

        A closed form in the array library of `outputs` makes networks train several times faster.
        """
        if namespace(outputs[0]) is np:
            return self._log_likelihood_from_tails(observed, outputs)
        return log_likelihood_by_callback(self, observed, outputs)

    def interval_score(self, observed: Observations, outputs: Outputs) -> list[Array]:
        """As `density_score`, of `interval_log_likelihood`."""
        return self.differentiate(partial(self.interval_log_likelihood, observed), outputs)

    @np.errstate(all="ignore")  # a tail may underflow
    def _log_likelihood_from_tails(self, observed: Observations, outputs: Outputs) -> Array:
        """For one target, in float64."""
        observed = observed.map(lambda ends: ends.astype(float))
        outputs = tuple(np.asarray(values, dtype=float) for values in outputs)
        weights, by_target = self.as_components(outputs)
        parameters = tuple(values[..., 0] for values in by_target)
        ends, (means, _) = (
            observed.map(lambda own: own[..., None]),
            self.mean_and_variance(parameters),
        )
        tails = Tails(self.support, self.log_cdf, self.log_survival)
        larger, smaller = tails.larger_and_smaller(ends, parameters, means)

        points = np.floor(observed.points) if self.support.whole else observed.points
        at_point = np.where(
            self.support.excludes(points), -np.inf, self.log_density(points, outputs)
        )
        by_component = log_difference(larger, smaller, at_point[..., None] + log_width(ends))
        return np.asarray(log_sum_exp(np.log(weights) + by_component))

    def _intervals_among(
        self, observed: Observations, outputs: Outputs, shape: tuple[int, ...]
    ) -> tuple[tuple[Array, ...], Observations, Outputs]:
        """Where the intervals are in a result of this shape; and these, and their outputs."""
        if observed.lower.shape != shape:
            observed = observed.map(lambda ends: np.broadcast_to(ends, shape))
        where, intervals = observed.intervals
        their_outputs = []
        for parameter, values in zip(self.parameters, outputs, strict=True):
            own_axes = () if parameter.length is None else (parameter.length,)
            is_shared = np.shape(values) == own_axes
            by_row = values if is_shared else np.broadcast_to(values, shape + own_axes)[where]
            their_outputs.append(by_row)
        return where, intervals, tuple(their_outputs)
