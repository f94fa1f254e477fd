"""What every family provides. All other code works through this, and never asks which it has."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar, Self

import numpy as np

from howsure.arrays import Array, Tensor, in_full_precision, like, namespace, spans_of
from howsure.errors import HowsureError
from howsure.families.observations import Observations, Support
from howsure.families.parameters import LOGIT, MULTINOMIAL_LOGIT, Parameter, Role
from howsure.families.priors import OutputPrior

type Outputs = tuple[Tensor, ...]
"""A model's outputs, split by parameter: (...,) for a number, and (..., length) for a vector."""

type Settings = Mapping[str, float | list[int] | list[float]]

DIFFERENCE_STEP = 1e-4
"""For central differences in float64. A second difference is then still good to eight digits."""

INFORMATION_SAMPLES = 64
"""Outcomes for each row. Its information is only ever used in a sum over many rows."""

ANY_OUTCOME = 1.0
"""A class, a count and a positive number. It stands in for a blank, whose gradient would be NaN."""


@dataclass(frozen=True, eq=False)
class Rescaling:
    """A change of location and spread: for standardising, calibrating and recalibrating.

    The location's output becomes `shift + slope * output`, and the spread is multiplied by
    `exp(log_spread)`. `shift` is (..., locations), and the others are (..., 1) or (..., targets).
    """

    shift: Array
    slope: Array
    log_spread: Array

    @classmethod
    def to_units(cls, mean: Array, sd: Array) -> Self:
        """From a standardised outcome, to one with this mean and sd."""
        return cls(mean, sd, np.log(sd))

    @classmethod
    def by_shift(cls, shift: Array) -> Self:
        return cls(shift, np.ones(1), np.zeros(1))

    def then(self, other: Rescaling) -> Rescaling:
        return Rescaling(
            shift=other.shift + other.slope * self.shift,
            slope=other.slope * self.slope,
            log_spread=self.log_spread + other.log_spread,
        )


class Family(ABC):
    """The distribution of an outcome y, given a model's outputs for its row.

    Methods take the outputs either *packed*, as one array (..., size), or split by parameter, as
    `Outputs`. Either way, their leading axes broadcast against those of y.
    """

    name: ClassVar[str]
    support: ClassVar[Support]

    ratio: ClassVar[str | None] = None
    """What exp(coefficient) is called, if it means anything."""

    reports_intercept: ClassVar[bool] = True
    """False where `report` folds the intercept into other parameters."""

    reported_sign: ClassVar[int] = 1
    """-1 where users expect coefficients that run against the location."""

    is_regression: ClassVar[bool] = True
    """Whether a linear predictor can be its location, so that `family=` may name it."""

    # What each family defines.

    @property
    @abstractmethod
    def parameters(self) -> tuple[Parameter, ...]:
        """In the order of their outputs, with the location first."""

    @abstractmethod
    def log_density(self, y: Tensor, outputs: Outputs) -> Tensor:
        """With all its constants, and in the array library of `outputs`."""

    @abstractmethod
    def start(self, y: Array) -> Array:
        """(size,): outputs that roughly fit y, without any input.

        A family that `has_units` is given y with a mean of 0 and an sd of 1.
        """

    @abstractmethod
    def moments(self, packed: Array) -> tuple[Array, Array]:
        """The outcome's mean and variance, each (..., targets or classes)."""

    @abstractmethod
    def sample(self, packed: Array, rng: np.random.Generator) -> Array:
        """One outcome for each row: (...,) for classes, and (..., targets) for numbers."""

    # What a family may refine.

    def prepared(self, observed: Observations, dtype: type[np.floating]) -> Observations:
        """The training outcomes, with whatever `log_likelihood` can work out once and for all."""
        return observed.map(lambda ends: ends.astype(dtype))

    def log_likelihood(self, observed: Observations, outputs: Outputs) -> Tensor:
        """A class is always observed exactly. `NumberFamily` takes intervals too."""
        return self.log_density(observed.lower, outputs)

    def density_score(self, y: Array, outputs: Outputs) -> list[Array]:
        """The derivative of `log_density` by each output, each (rows,).

        A closed form makes the sampler faster, and should keep the type of `outputs`, which is
        mostly float32. The posterior is the same either way.
        """
        return self.differentiate(lambda moved: self.log_density(y, moved), outputs)

    def information(self, packed: Array) -> Array:
        """(rows, size, size): Fisher's information, the covariance of the score over outcomes.

        Without a closed form, the outcomes are sampled.
        """
        repeated = np.broadcast_to(packed, (INFORMATION_SAMPLES, *packed.shape))
        y = self.sample(repeated, np.random.default_rng(0)).astype(float)
        y = y.reshape(repeated.shape[:2]) if self.targets == 1 else y
        scores = self.differentiate(lambda moved: self.log_density(y, moved), self.split(repeated))
        return np.asarray(np.einsum("isr,jsr->rij", scores, scores) / INFORMATION_SAMPLES)

    def total_information(self, packed: Array) -> Array:
        """(size, size): the sum of `information` over the rows."""
        return np.asarray(self.information(packed).sum(axis=0))

    @property
    def targets(self) -> int:
        """How many outcomes a row has."""
        return 1

    @property
    def knows_noise(self) -> bool:
        """False if its outputs give a mean alone, and nothing has yet given the spread."""
        return True

    def widened(self, factor: float) -> Self:
        """With any spread that the family holds itself multiplied. `rescale` does the outputs'."""
        return self

    def typical_log_sd(self, outputs: Outputs) -> Tensor:
        """How wide each row's distribution is, if a network's training should allow for that."""
        return 0.0

    def report(self, intercept: Array, auxiliary: Array) -> dict[str, Array]:
        """Draws of the auxiliary outputs (..., auxiliary), as the parameters that users know."""
        outputs = self.split_auxiliary(auxiliary)
        return {
            parameter.name: parameter.link.to_parameter(values)
            for parameter, values in zip(self.parameters[1:], outputs, strict=True)
        }

    def row_names(self, name: str, classes: list[str]) -> list[str]:
        """What a summary calls the entries of a vector that `report` gives."""
        length = next(parameter.size for parameter in self.parameters if parameter.name == name)
        return [f"{name}[{place}]" for place in range(length)]

    def describe(self) -> str:
        return f"family {self.name}"

    def settings(self) -> Settings:
        """What a saved model needs, besides `name`, to make the family again."""
        return {}

    @classmethod
    def from_settings(cls, settings: Settings) -> Self:
        """The inverse of `settings`."""
        return cls()

    # What follows from these.

    @cached_property
    def spans(self) -> list[slice]:
        """Where each parameter's outputs lie in a packed array."""
        return spans_of(parameter.size for parameter in self.parameters)

    @property
    def size(self) -> int:
        """How many outputs a model must give for one row."""
        return int(self.spans[-1].stop)

    @property
    def locations(self) -> int:
        """How many linear predictors it takes: one, or one for each class or target."""
        return self.parameters[0].size

    @property
    def has_units(self) -> bool:
        """Whether it is a location-scale family, whose outputs follow the outcome's units."""
        return self.span_of(Role.SCALE) is not None

    @property
    def takes_logits(self) -> bool:
        """Whether a sigmoid or a softmax of all its outputs gives its probabilities."""
        return [own.link for own in self.parameters] in ([LOGIT], [MULTINOMIAL_LOGIT])

    @cached_property
    def auxiliary_places(self) -> list[int | slice]:
        """Where each parameter but the location lies, among the outputs of these alone."""
        places: list[int | slice] = []
        for parameter, span in zip(self.parameters[1:], self.spans[1:], strict=True):
            start = span.start - self.parameters[0].size
            places.append(
                start if parameter.length is None else slice(start, start + parameter.size)
            )
        return places

    @cached_property
    def auxiliary_priors(self) -> list[tuple[OutputPrior, int | slice]]:
        """The prior of each parameter but the location, and its place."""
        priors = []
        for parameter, place in zip(self.parameters[1:], self.auxiliary_places, strict=True):
            if parameter.prior is None:
                raise HowsureError(f"{parameter.name!r} of family {self.name!r} needs a prior.")
            priors.append((parameter.prior, place))
        return priors

    @cached_property
    def spread_powers(self) -> Array:
        """(size,). If all are 0, `rescale` cannot widen the distribution without moving it."""
        return np.concatenate([np.full(own.size, own.spread_power) for own in self.parameters])

    def span_of(self, role: Role) -> slice | None:
        """Of the first parameter with this role, if there is one."""
        for parameter, span in zip(self.parameters, self.spans, strict=True):
            if parameter.role is role:
                return span
        return None

    def split(self, packed: Tensor) -> Outputs:
        boundary = self.parameters[0].size
        return self.split_apart(packed[..., :boundary], packed[..., boundary:])

    def split_apart(self, location: Tensor, auxiliary: Tensor) -> Outputs:
        """From two packed arrays, so that what is the same for all rows is worked on once."""
        if self.parameters[0].length is None:
            location = location[..., 0]
        return (location, *self.split_auxiliary(auxiliary))

    def split_auxiliary(self, auxiliary: Tensor) -> Outputs:
        return tuple([auxiliary[..., place] for place in self.auxiliary_places])

    def nll(self, outputs: Tensor, y: Tensor, axis: int = -1) -> Tensor:
        """The negative log-likelihood of each row, from packed outputs of any array library.

        `axis` holds the family's outputs, and several targets in y. Any other axes, such as
        pixels, stay in the result. Where y is NaN, the loss and its gradient are 0.
        """
        outputs = in_full_precision(outputs)
        xp = namespace(outputs)
        outputs, y = self._aligned(outputs, like(outputs, y), axis)
        is_blank = xp.isnan(y)
        if self.targets > 1:  # `log_density` leaves out single targets
            is_blank = xp.all(is_blank, axis=-1)
        y = xp.where(is_blank[..., None] if self.targets > 1 else is_blank, ANY_OUTCOME, y)
        return xp.where(is_blank, 0.0, -self.log_density(y, self.split(outputs)))

    def _aligned(self, outputs: Tensor, y: Tensor, axis: int) -> tuple[Tensor, Tensor]:
        """With `axis` last; and y without that axis, if it has one target."""
        xp, shapes = namespace(outputs), (tuple(outputs.shape), tuple(y.shape))
        if axis != -1:
            if not -outputs.ndim <= axis < outputs.ndim:
                raise HowsureError(f"Outputs of shape {shapes[0]} have no axis {axis}.")
            y = xp.moveaxis(y, axis, -1) if y.ndim == outputs.ndim else y
            outputs = xp.moveaxis(outputs, axis, -1)
        elif self.size == 1 and shapes[0] == shapes[1] and shapes[0][-1:] != (1,):
            outputs, y = outputs[..., None], y[..., None]  # one output needs no axis
        self.check(outputs)
        if y.ndim > 1 and tuple(y.shape[-2:]) == (*outputs.shape[-2:-1], 1):
            y = y[..., 0]
        try:
            np.broadcast_shapes(outputs.shape[:-1], y.shape[:-1] if self.targets > 1 else y.shape)
        except ValueError:
            raise HowsureError(
                f"The outputs have shape {shapes[0]}, and y has {shapes[1]}. They must agree on "
                f"every axis but {axis}."
            ) from None
        return outputs, y

    def require_noise(self) -> None:
        if not self.knows_noise:
            raise HowsureError(
                f"This needs the noise, which {self} does not know. Find it on held-out rows with "
                "howsure.torch.fit_temperature and pass it as temperature=, or give the family sd=."
            )

    def check(self, packed: Tensor) -> None:
        if packed.ndim == 0 or packed.shape[-1] != self.size:
            raise HowsureError(
                f"{self} takes {self.size} outputs for each row along the last axis, "
                f"and these have shape {tuple(packed.shape)}. For another axis, pass axis=."
            )

    def score(self, observed: Observations, outputs: Outputs) -> list[Array]:
        """The derivative of `log_likelihood` by each output, each (rows,)."""
        return self.density_score(observed.lower, outputs)

    def differentiate(self, function: Callable[[Outputs], Array], outputs: Outputs) -> list[Array]:
        """The derivative of `function` by each output, by central differences."""

        def at(step: Array) -> Array:
            moves = self.split(step)
            return function(tuple(old + move for old, move in zip(outputs, moves, strict=True)))

        steps = DIFFERENCE_STEP * np.eye(self.size)
        return [(at(step) - at(-step)) / (2 * DIFFERENCE_STEP) for step in steps]

    def rescale(self, packed: Array, by: Rescaling) -> Array:
        """Packed outputs, with their location and spread changed."""
        parts = []
        for parameter, span in zip(self.parameters, self.spans, strict=True):
            values = packed[..., span]
            if parameter.role is Role.LOCATION:
                values = _cycled(by.shift, values) + _cycled(by.slope, values) * values
            elif parameter.spread_power:
                values = values + parameter.spread_power * _cycled(by.log_spread, values)
            parts.append(values)
        leading = parts[0].shape[:-1]
        parts = [np.broadcast_to(part, (*leading, part.shape[-1])) for part in parts]
        return np.concatenate(parts, axis=-1)


def _cycled(by_target: Array, outputs: Array) -> Array:
    """A value for each target, repeated for each of a mixture's components."""
    targets = by_target.shape[-1]
    return by_target if targets == 1 else np.tile(by_target, outputs.shape[-1] // targets)
