"""What families provide."""

from abc import ABC, abstractmethod
from typing import ClassVar

import numpy as np
from array_api_compat import device, is_torch_array

from howsure.arrays import Array, Tensor, choose, namespace
from howsure.errors import HowsureError


class Family(ABC):
    """`outputs` is always (..., size), and its leading axes broadcast against those of `y`."""

    name: ClassVar[str]

    @property
    @abstractmethod
    def size(self) -> int:
        """How many outputs a model must give for one row."""

    @abstractmethod
    def nll(self, outputs: Tensor, y: Tensor) -> Tensor:
        """(...,): the negative log-likelihood of each row, with all its constants."""

    @abstractmethod
    def moments(self, outputs: Array) -> tuple[Array, Array]:
        """The outcome's mean and variance, each (..., targets or classes)."""

    @abstractmethod
    def sample(self, outputs: Array, rng: np.random.Generator) -> Array:
        """One outcome for each row: (...,) for classes, and (..., targets) for numbers."""

    @abstractmethod
    def adjust(self, outputs: Tensor, shift: Tensor, slope: Tensor, log_spread: Tensor) -> Tensor:
        """Outputs whose location is `shift + slope * location`, and whose spread is multiplied.

        `shift` is (..., locations), and the others are (..., 1) or (..., targets).
        """

    def check(self, outputs: Tensor) -> None:
        if outputs.ndim == 0 or outputs.shape[-1] != self.size:
            raise HowsureError(
                f"{self} takes {self.size} outputs for each row along the last axis, "
                f"and these have shape {tuple(outputs.shape)}."
            )

    def _beside(self, outputs: Tensor, y: Tensor) -> Tensor:
        """`y` as floats in the library of `outputs`. A column of outcomes is one for each row."""
        self.check(outputs)
        y = like(outputs, y)
        return y[..., 0] if y.ndim > 1 and tuple(y.shape[-2:]) == (*outputs.shape[-2:-1], 1) else y


def like(tensor: Tensor, values: Tensor) -> Tensor:
    """`values` with the library, type and device of `tensor`."""
    xp = namespace(tensor)
    if is_torch_array(values):
        return values.to(tensor)
    if is_torch_array(tensor):
        return xp.asarray(np.array(values), dtype=tensor.dtype, device=device(tensor))
    return xp.asarray(values, dtype=xp.result_type(tensor.dtype, xp.float32))


class ClassFamily(Family):
    """`y` is the place of the class, counted from 0."""

    classes: int

    @abstractmethod
    def shares(self, outputs: Array) -> Array:
        """(..., classes): the probabilities."""

    def moments(self, outputs: Array) -> tuple[Array, Array]:
        """Of each class's indicator. Two classes are one yes/no, so they give class 1 alone."""
        shares = self.shares(outputs)[..., int(self.classes == 2) :]
        return shares, shares * (1 - shares)

    def sample(self, outputs: Array, rng: np.random.Generator) -> Array:
        return choose(self.shares(outputs), rng.random(outputs.shape[:-1]))


class NumberFamily(Family):
    """Each target's distribution is a weighted sum of components, often just one."""

    counts: ClassVar[bool] = False

    @property
    def targets(self) -> int:
        return 1

    @abstractmethod
    def parameters(self, outputs: Array) -> tuple[Array, tuple[Array, ...]]:
        """Weights (..., components), and parameters (..., components, targets)."""

    @abstractmethod
    def cdf(self, y: Array, *parameters: Array) -> Array:
        """Of each component."""

    @abstractmethod
    def density(self, y: Array, *parameters: Array) -> Array:
        """Of each component; for counts, the probability."""

    @abstractmethod
    def mean_variance(self, *parameters: Array) -> tuple[Array, Array]:
        """Of each component."""

    @abstractmethod
    def random(self, rng: np.random.Generator, *parameters: Array) -> Array:
        """One outcome from each component."""

    def moments(self, outputs: Array) -> tuple[Array, Array]:
        weights, parameters = self.parameters(outputs)
        means, variances = self.mean_variance(*parameters)
        if weights.shape[-1] == 1:
            return means[..., 0, :], variances[..., 0, :]
        mean = np.einsum("...k,...kt->...t", weights, means)
        spread = variances + np.square(means - mean[..., None, :])
        return mean, np.einsum("...k,...kt->...t", weights, spread)

    def sample(self, outputs: Array, rng: np.random.Generator) -> Array:
        weights, parameters = self.parameters(outputs)
        chosen = choose(weights, rng.random(outputs.shape[:-1]))[..., None, None]
        return self.random(rng, *(np.take_along_axis(p, chosen, -2)[..., 0, :] for p in parameters))


class Regression(Family):
    """A family that the Bayesian sampler can fit.

    Its first `locations` outputs are linear in the inputs. The rest, such as a log sd, are
    *shared* by all rows; a network lets them vary too.
    """

    ratio: ClassVar[str | None] = None  # what exp(coefficient) is called
    has_units: ClassVar[bool] = False  # whether location and scale follow the outcome's units

    @property
    def locations(self) -> int:
        return 1

    @abstractmethod
    def loss(self, location: Tensor, shared: Tensor, y: Tensor) -> Tensor:
        """`nll`, with the outputs in two parts so that shared ones are worked on once."""

    @abstractmethod
    def slopes(self, location: Array, shared: Array, y: Array) -> list[Array]:
        """The derivatives of `loss` by each output, each (rows,)."""

    @abstractmethod
    def start(self, y: Array) -> Array:
        """(size,): outputs that roughly fit `y` without any input."""

    def prior(self, shared: Array) -> tuple[float, Array]:
        """The negative log prior density of the shared outputs, and its gradient."""
        return 0.0, shared

    def named(self, shared: Array) -> dict[str, Array]:
        """The shared outputs as users know them."""
        return {}

    def nll(self, outputs: Tensor, y: Tensor) -> Tensor:
        y = self._beside(outputs, y)
        return self.loss(outputs[..., : self.locations], outputs[..., self.locations :], y)

    def adjust(self, outputs: Tensor, shift: Tensor, slope: Tensor, log_spread: Tensor) -> Tensor:
        location = shift + slope * outputs[..., : self.locations]
        shared = self._respread(outputs[..., self.locations :], slope, log_spread)
        xp = namespace(location)
        shared = xp.broadcast_to(shared, (*location.shape[:-1], shared.shape[-1]))
        return xp.concat([location, shared], axis=-1)

    def _respread(self, shared: Tensor, slope: Tensor, log_spread: Tensor) -> Tensor:
        return shared
