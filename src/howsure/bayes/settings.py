"""What the user asked for, once it is checked."""

from dataclasses import dataclass, field
from typing import Literal

from howsure.families import Family


@dataclass(frozen=True, eq=False)
class Form:
    """One way to model the outcome."""

    family: Family
    has_spread: bool = False


@dataclass(frozen=True)
class Settings:
    """Those of `BayesianClassifier` and `BayesianRegressor`.

    Attributes:
        forms: to choose among, the simplest first.
        prior_scale: None to learn it.
        interactions: the pairs that the user named.
        priors: a mean and an sd by the name of a term, in the user's units.
    """

    forms: tuple[Form, ...]
    family_was_picked: bool
    sparse: bool
    prior_scale: float | None
    smooth: bool | Literal["auto"]
    interactions: list[tuple[str, str]]
    finds_pairs: bool
    factors: int | Literal["auto"]
    keep_groups: bool
    slopes: list[str]
    chains: int
    draws: int | None
    priors: dict[str, tuple[float, float]] = field(default_factory=dict)
