"""Times to an event: how far follow-up went, and what a recorded time says of the true one.

| The row has                      | The event's time lies in |
|----------------------------------|--------------------------|
| no event by t                    | (t, inf)                 |
| an event at t                    | [t, t]                   |
| an event at t, recorded in steps | (t - step, t]            |

So the CDF at t is the risk by t, for whole days and weeks too. A step is as `Rounding` has it.
"""

import numpy as np

from howsure.arrays import Array
from howsure.columns.number import recording_step
from howsure.errors import HowsureError
from howsure.families import Observations
from howsure.scales import Bounds, Rounding

MOST_STEPS = 5000
"""In the follow-up. Finer times count as exact: in single precision, which networks train in, the
difference of two CDFs so close together would keep too few digits."""

STEP_DECIMALS = 10
"""0.3 - 0.1 must be the same time as 0.2."""


def looks_like_times(recorded: Observations) -> bool:
    """Whether intervals are never negative, and some have no upper end."""
    return bool(np.isposinf(recorded.upper).any() and recorded.finite_ends.min() >= 0)


def learn_follow_up(name: str, recorded: Observations) -> tuple[Bounds, Rounding]:
    if not np.isfinite(recorded.upper).any():
        raise HowsureError(
            f"No row of {name!r} had the event, so there is nothing to learn. Check that the "
            "status is 1 or yes for an event."
        )
    times = np.unique(recorded.finite_ends)
    longest, step = float(times[-1]), recording_step(times)
    if longest == 0:
        raise HowsureError(f"The time {name!r} is 0 in every row, so there is nothing to learn.")
    step = step if step * MOST_STEPS >= longest else 0.0
    events = recorded.lower[recorded.lower == recorded.upper]
    return Bounds(0.0, longest, is_open_ended=True), Rounding.learn(events, step)


def true_times(
    name: str, recorded: Observations, rounding: Rounding, longest: float
) -> Observations:
    """The intervals of the table above."""
    if (recorded.finite_ends < 0).any():
        raise HowsureError(f"{name!r} is a time to an event, and y holds negative numbers.")
    lower, upper = recorded.lower, recorded.upper
    lower = np.maximum(np.where(lower == upper, step_before(upper, rounding), lower), 0)
    # The ceiling's pile is for those who have had no event.
    is_last = (lower == longest) & (upper == longest)
    lower, upper = (np.where(is_last, np.nextafter(longest, 0), ends) for ends in (lower, upper))
    return Observations.between(lower, upper)


def step_before(times: Array, rounding: Rounding) -> Array:
    """When the step began at whose end each time was recorded."""
    half_steps, _ = rounding.reach(times)
    return np.where(half_steps > 0, np.round(times - 2 * half_steps, STEP_DECIMALS), times)
