"""Whether each event had happened by a time, and the weights that make up for rows lost before."""

from dataclasses import dataclass
from numbers import Real
from typing import Self

import numpy as np

from howsure.arrays import TINY, Array
from howsure.columns import Classes, Targets
from howsure.errors import HowsureError, counted
from howsure.families import Observations

MOST_STRADDLING_SHARE = 0.05
"""Of the rows. Each is given a time that ignores its inputs, so more would slander a good model."""


def chosen_horizon(
    outcome: Classes | Targets, observed: Observations, setting: object
) -> float | None:
    """`setting`, or else the median of the times at which rows had the event or were censored."""
    if not (isinstance(outcome, Targets) and outcome.is_time):
        if setting is not None:
            raise HowsureError(
                f"A horizon is for a time to an event, and not for {outcome.name!r}."
            )
        return None
    if setting is None:
        median = float(np.quantile(_last_seen(observed), 0.5, method="lower"))
        return min(median, outcome.follow_up)
    if not (isinstance(setting, Real) and float(setting) >= 0):
        raise HowsureError(f"The horizon must be a time of 0 or more, not {setting!r}.")
    return float(setting)


@dataclass(frozen=True, eq=False)
class Horizon:
    """
    Attributes:
        last_seen: when each row had the event, or was censored.
        is_lost: whether it was censored before `time`, so that its outcome there is not known.
        had_event: by `time`. It is false for a lost row.
        straddling: how many events lie in an interval that holds `time`.
    """

    time: float
    last_seen: Array
    is_lost: Array
    had_event: Array
    straddling: int

    @classmethod
    def at(cls, time: float, observed: Observations) -> Self:
        """From times shaped (rows, 1). A straddling event takes a random place in its interval."""
        lower, upper = observed.lower[:, 0], observed.upper[:, 0]
        is_lost = np.isposinf(upper) & (lower < time)
        straddles = (lower < time) & (time < upper) & ~is_lost
        places = np.random.default_rng(0).uniform(lower[straddles], upper[straddles])
        had_event = upper <= time
        had_event[straddles] = places <= time
        horizon = cls(time, _last_seen(observed), is_lost, had_event, int(straddles.sum()))
        count = len(lower)
        if np.isnan(horizon.weights(np.arange(count), np.full((1, count), 1 / count))).any():
            raise HowsureError(
                f"These rows were followed to {horizon.last_seen.max():.12g} at most, so the risk "
                f"by {time:.12g} cannot be checked. Choose an earlier time."
            )
        return horizon

    def why_unchecked(self) -> str | None:
        """A sentence, if these rows cannot show whether a risk by this time is right."""
        if self.straddling > MOST_STRADDLING_SHARE * len(self.had_event):
            cause = f"in {counted(self.straddling, 'row')} the event may have been before or after"
        elif len(np.unique(self.had_event[~self.is_lost])) < 2:
            cause = f"{'every' if self.had_event.any() else 'no'} row had the event by then"
        else:
            return None
        return f"The risk by {self.time:.12g} cannot be checked, as {cause}."

    def weights(self, rows: Array, weights: Array) -> Array:
        """`weights`, shaped (repeats, rows), over each row's chance of being followed long enough.

        That chance is the Kaplan-Meier estimate for censoring, in which an event at the same time
        comes first. A lost row gets 0 (Graf et al. 1999). So the total stays the same, and the
        weighted share of events is the Kaplan-Meier risk. If the last row to be seen is a lost one,
        nobody is left to stand for it, and the weights are NaN.
        """
        order = np.lexsort([self.is_lost[rows], self.last_seen[rows]])
        is_lost, own = self.is_lost[rows][order], weights[:, order]
        at_risk = np.cumsum(own[:, ::-1], axis=1)[:, ::-1]
        still_followed = np.cumprod(1 - is_lost * own / np.maximum(at_risk, TINY), axis=1)
        weighted = np.empty_like(own)
        weighted[:, order] = ~is_lost * own / np.maximum(still_followed, TINY)
        return np.where(still_followed[:, -1:] > 0, weighted, np.nan)

    def remarks(self) -> list[str]:
        """How the rows were scored."""
        lines = []
        if lost := int(self.is_lost.sum()):
            lines.append(
                f"Follow-up ended before {self.time:.12g} in {counted(lost, 'row')}. The others "
                "are weighted to stand for these, which assumes that it ended for reasons "
                "unrelated to the risk."
            )
        if self.straddling:
            lines.append(
                f"In {counted(self.straddling, 'row')} the event may have been before or after "
                f"{self.time:.12g}, and was given a random time within its interval."
            )
        return lines


def _last_seen(observed: Observations) -> Array:
    return np.where(np.isinf(observed.upper), observed.lower, observed.upper)[:, 0]
