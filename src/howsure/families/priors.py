"""Priors for a family's auxiliary parameters.

The sampler moves the output x, which is the parameter's log. So each density here is over x, and
includes the Jacobian exp(x). Constants are left out. x is one number, or a vector's entries.
"""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from howsure.arrays import Tensor


class OutputPrior(Protocol):
    def log_density(self, x: Tensor) -> Tensor: ...

    def gradient(self, x: Tensor) -> Tensor: ...


@dataclass(frozen=True)
class LogNormal:
    """x is normal."""

    mean: float
    sd: float

    def log_density(self, x: Tensor) -> Tensor:
        return -0.5 * np.square((x - self.mean) / self.sd)

    def gradient(self, x: Tensor) -> Tensor:
        return (self.mean - x) / self.sd**2


@dataclass(frozen=True)
class Gamma:
    """exp(x) is gamma. A shape of 1 gives the exponential distribution."""

    shape: float
    rate: float

    def log_density(self, x: Tensor) -> Tensor:
        return self.shape * x - self.rate * np.exp(x)

    def gradient(self, x: Tensor) -> Tensor:
        return self.shape - self.rate * np.exp(x)


@dataclass(frozen=True)
class FlooredHalfNormal:
    """exp(x) is half-normal, times a factor exp(-(floor / exp(x))**2) that keeps it off zero.

    Without the floor, an outcome that the inputs determine exactly would have no posterior.
    """

    sd: float
    floor: float

    def log_density(self, x: Tensor) -> Tensor:
        square = np.exp(2 * x)
        return x - square / (2 * self.sd**2) - self.floor**2 / square

    def gradient(self, x: Tensor) -> Tensor:
        square = np.exp(2 * x)
        return 1 - square / self.sd**2 + 2 * self.floor**2 / square


NOISE_PRIOR = FlooredHalfNormal(sd=2.5, floor=1e-4)
"""For the noise of an outcome that is standardised to an sd of 1, so that it is barely informative.
With n rows, the floor holds it above 1e-4 * sqrt(2 / n), and so above the inputs' rounding
errors."""
