"""How a family describes its parameters, so that no other code need know what they are.

A model gives unconstrained *outputs*. A *link* ties each output to a parameter, as in a
generalised linear model (McCullagh and Nelder 1989): output = link(parameter).
"""

from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum, auto

import numpy as np
from scipy.special import logit

from howsure.arrays import Array, log_softmax, sigmoid
from howsure.families.priors import OutputPrior

LARGEST_LOG = 34
"""Far extrapolation must not overflow. exp(34) is 6e14, near the last exact whole float."""


@dataclass(frozen=True)
class Link:
    to_output: Callable[[Array], Array]
    to_parameter: Callable[[Array], Array]


def _bounded_exp(outputs: Array) -> Array:
    return np.asarray(np.exp(np.minimum(outputs, LARGEST_LOG)))


def _softmax(outputs: Array) -> Array:
    return np.asarray(np.exp(log_softmax(outputs)))


IDENTITY = Link(np.asarray, np.asarray)
LOG = Link(np.log, np.exp)
LOG_MEAN = Link(np.log, _bounded_exp)  # for a location, which the inputs may push far
LOGIT = Link(logit, sigmoid)
MULTINOMIAL_LOGIT = Link(np.log, _softmax)


class Role(Enum):
    LOCATION = auto()
    """What the inputs move. It is a family's first parameter, and no other is."""

    SCALE = auto()
    """A width in the outcome's units, with a log link. The location then has these units too, and
    the outcome, which must be free to take any value, is standardised for fitting."""

    SHAPE = auto()
    """Any other positive parameter, whose output is a log."""

    WEIGHT = auto()
    """The weights of a mixture's components."""

    CORRELATION = auto()
    """How several targets go together. No change of units or spread moves it."""


@dataclass(frozen=True)
class Parameter:
    """
    Attributes:
        name: what `summary()` and `posterior_` call it.
        length: of a vector, or None for a single number.
        prior: for the Bayesian model, in which every parameter but the location is the same for
            all rows. Such a parameter is called *auxiliary*.
        spread_power: when the outcome's spread is multiplied by c, the parameter is multiplied by
            c to this power. That is how it is calibrated. For a scale, it is always 1.
    """

    name: str
    link: Link
    role: Role
    length: int | None = None
    prior: OutputPrior | None = None
    spread_power: float = 0

    def __post_init__(self) -> None:
        if self.role is Role.SCALE:
            object.__setattr__(self, "spread_power", 1)

    @property
    def size(self) -> int:
        """How many outputs it takes."""
        return 1 if self.length is None else self.length
