"""The probability of an interval, as a difference of two tails that keeps its digits.

    P(lower <= Y <= upper) = F(upper) - F(lower) = S(lower) - S(upper),    S = 1 - F

The form with the smaller terms is the one to use. Its first term is called the *larger tail* here,
and its second the *smaller tail*.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from howsure.arrays import Array, Tensor, namespace
from howsure.families.observations import Observations, Support

type LogTail = Callable[[Array, tuple[Array, ...]], Array]
"""From y and a distribution's parameters, elementwise."""


def log_difference(larger: Tensor, smaller: Tensor, otherwise: Tensor) -> Tensor:
    """log(exp(larger) - exp(smaller)); or `otherwise`, where that has lost half its digits."""
    xp = namespace(larger)
    gap = larger - smaller
    is_sound = gap > xp.finfo(gap.dtype).eps ** 0.5 * (1 - larger)
    gap = xp.where(is_sound, gap, 1.0)  # an unused branch must still have a finite gradient
    return xp.where(is_sound, larger + xp.log(-xp.expm1(-gap)), otherwise)


def log_width(observed: Observations) -> Tensor:
    """What turns the log density at a narrow interval's middle into its log probability.

    It is 0 for an exact outcome, whose likelihood is the density itself. It is 0 for an open end
    too, where the density stands in only for a tail that has underflowed.
    """
    xp, width = namespace(observed.lower), observed.upper - observed.lower
    return xp.log(xp.where((width > 0) & xp.isfinite(width), width, 1.0))


class Tails(NamedTuple):
    """A distribution's two tails, in NumPy. Each is worked out only where it is needed."""

    support: Support
    log_cdf: LogTail
    log_survival: LogTail

    def larger_and_smaller(
        self, observed: Observations, parameters: tuple[Array, ...], mean: Array
    ) -> tuple[Array, Array]:
        """Their logs."""
        before, upper = self.support.before(observed.lower), observed.upper
        is_upper = (before > mean) | (upper == np.inf)
        larger = self._log_tail(np.where(is_upper, before, upper), parameters, is_upper)
        smaller = self._log_tail(np.where(is_upper, upper, before), parameters, is_upper)
        return larger, smaller

    def _log_tail(self, y: Array, parameters: tuple[Array, ...], is_upper: Array) -> Array:
        """log S(y) where `is_upper`, and log F(y) elsewhere."""
        is_below = self.support.excludes(np.floor(y) if self.support.whole else y)
        is_above = y == np.inf
        logs = np.where(np.where(is_upper, is_below, is_above), 0.0, -np.inf)
        for log_tail, on_its_side in ((self.log_cdf, ~is_upper), (self.log_survival, is_upper)):
            if (needed := on_its_side & ~is_below & ~is_above).any():
                own = tuple(np.broadcast_to(values, y.shape)[needed] for values in parameters)
                logs[needed] = log_tail(y[needed], own)
        return logs
