"""The prior on each pool's scale."""

import math
from dataclasses import dataclass

from howsure.bayes.terms import GROUP_POOLS, Pool

INTERCEPT_SD = 5.0
"""Two of these reach a risk of 1 in 20,000, or ten sds of a standardised outcome."""

WIDE_SD = 2.5
"""For an effect that is not shrunk. Two levels then differ by an odds ratio of under 20,000."""

MODIFIER_WIDTH = 0.05
"""Most inputs do not change a treatment's effect. At this scale, one that does would change it by
a tenth of the outcome's sd, or of a log odds, for each of its own sds."""

CURVE_WIDTH = 0.1
"""Most effects are nearly straight. The half-Cauchy's tail lets the data overrule that."""

FOUND_WIDTH = 0.2
"""Each pair that the search found has a half-Cauchy scale of this width."""

SPREAD_SD = 0.2
"""An input seldom changes the noise by more than a fifth for each of its sds."""

EXPECTED_STRONG_INPUTS, PSEUDO_SD = 5, 2.0
"""For the sparse prior. The second is the noise of one yes/no outcome, in log odds. It is within
a factor of a few for other families too, which a half-Cauchy forgives."""


@dataclass(frozen=True)
class Fixed:
    """A scale that is not learned."""

    value: float


@dataclass(frozen=True)
class HalfNormal:
    sd: float

    def log_density(self, scale: float) -> float:
        """Over log(scale), and without its constant."""
        return math.log(scale) - (scale / self.sd) ** 2 / 2


@dataclass(frozen=True)
class HalfCauchy:
    width: float

    def log_density(self, scale: float) -> float:
        """Over log(scale), and without its constant."""
        return math.log(scale) - math.log1p((scale / self.width) ** 2)


@dataclass(frozen=True)
class Hyperprior:
    """
    Attributes:
        is_horseshoe: whether each block has a half-Cauchy(0, 1) scale of its own too, which
            multiplies the pool's (Carvalho, Polson and Scott 2010).
        often_near_zero: whether the scale is best walked on its own axis. A walk in logs would get
            lost among the tiny values.
        start: chains start at a fifth to three fifths of this.
    """

    scale: Fixed | HalfNormal | HalfCauchy
    is_horseshoe: bool = False
    often_near_zero: bool = False
    start: float = 1.0


def hyperpriors(
    sparse: bool, fixed_scale: float | None, input_blocks: int, effective_rows: float
) -> dict[Pool, Hyperprior]:
    of_inputs: Fixed | HalfNormal | HalfCauchy = HalfNormal(1)
    if fixed_scale is not None:
        of_inputs = Fixed(fixed_scale)
    elif sparse:  # Piironen and Vehtari (2017), for a small share of strong inputs
        share = EXPECTED_STRONG_INPUTS / input_blocks
        of_inputs = HalfCauchy(share * PSEUDO_SD / math.sqrt(effective_rows))
    return {
        Pool.INPUTS: Hyperprior(of_inputs, is_horseshoe=sparse),
        Pool.CURVES: Hyperprior(HalfCauchy(CURVE_WIDTH), is_horseshoe=True, start=2 * CURVE_WIDTH),
        **dict.fromkeys(GROUP_POOLS, Hyperprior(HalfNormal(1), often_near_zero=True)),
        Pool.INTERCEPT: Hyperprior(Fixed(INTERCEPT_SD)),
        Pool.SPREAD: Hyperprior(HalfNormal(SPREAD_SD), start=SPREAD_SD),
        Pool.TREATMENT: Hyperprior(Fixed(WIDE_SD)),
        Pool.MODIFIERS: Hyperprior(
            HalfCauchy(MODIFIER_WIDTH), is_horseshoe=True, start=2 * MODIFIER_WIDTH
        ),
        Pool.STATED: Hyperprior(Fixed(1.0)),
        Pool.FOUND: Hyperprior(Fixed(FOUND_WIDTH), is_horseshoe=True),
    }
