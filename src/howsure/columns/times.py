"""Times to an event: how far follow-up went, and what a recorded time says of the true one.

| The row has                      | The event's time lies in |
|----------------------------------|--------------------------|
| no event by t                    | (t, inf)                 |
| an event at t                    | [t, t]                   |
| an event at t, recorded in steps | (t - step, t]            |

So the CDF at t is the risk by t, for whole days and weeks too.
"""

import numpy as np

from howsure.arrays import Array
from howsure.columns.number import recording_step
from howsure.errors import HowsureError
from howsure.families import Observations
from howsure.scales import Bounds

MOST_STEPS = 5000
"""In the follow-up. Finer times count as exact: in single precision, which networks train in, the
difference of two CDFs so close together would keep too few digits."""

JUST_AFTER_0 = float(np.finfo(np.float32).tiny)
"""Events at time 0 are the floor's pile, which an interval that starts at 0 itself takes in."""

STEP_DECIMALS, STEP_TOLERANCE = 10, 1e-3
"""0.3 - 0.1 must be the same time as 0.2, and so must 0.2 in single precision."""


def looks_like_times(recorded: Observations) -> bool:
    """Whether intervals are never negative, and some have no upper end."""
    return bool(np.isposinf(recorded.upper).any() and recorded.finite_ends.min() >= 0)


def learn_follow_up(name: str, recorded: Observations) -> tuple[Bounds, float]:
    """The bounds, and the recording step or 0."""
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
    longest = float(_on_steps(times[-1], step))
    return Bounds(0.0, longest, is_open_ended=True), step


def true_times(name: str, recorded: Observations, step: float, longest: float) -> Observations:
    """The intervals of the table above."""
    if (recorded.finite_ends < 0).any():
        raise HowsureError(f"{name!r} is a time to an event, and y holds negative numbers.")
    lower, upper = (_on_steps(ends, step) for ends in (recorded.lower, recorded.upper))
    is_event = lower == upper
    is_after_0 = (is_event & (upper > 0)) | np.isposinf(upper)
    if step:
        lower = np.where(is_event, _on_steps(lower - step, step), lower)
    else:  # the ceiling's pile is for those who have had no event
        is_last = is_event & (upper == longest)
        lower, upper = (np.where(is_last, np.nextafter(longest, 0), t) for t in (lower, upper))
    lower = np.maximum(lower, np.where(is_after_0, JUST_AFTER_0, 0))
    return Observations.between(lower, upper)


@np.errstate(invalid="ignore")
def _on_steps(times: Array, step: float) -> Array:
    """Without the rounding errors of those that are whole steps."""
    if not step:
        return times
    whole = np.round(np.round(times / step) * step, STEP_DECIMALS)
    return np.where(np.abs(times - whole) < STEP_TOLERANCE * step, whole, times)
