"""Predictions of a time to an event."""

from typing import cast

import numpy as np
lazy from matplotlib.axes import Axes

from howsure.arrays import Array
from howsure.columns import Classes, Targets
from howsure.prediction.classes import ClassPrediction
from howsure.prediction.numbers import NumberPrediction
from howsure.prediction.prediction import ALL, Chosen, is_one, tails
lazy from howsure.prediction.plots import plot_survival

CURVE_POINTS = 41
"""Each costs a prediction. They are closer together early on, where survival falls fastest."""


class TimePrediction(NumberPrediction):
    """Nothing is known past the longest follow-up in training, `outcome.follow_up`.

    So `mean` is the *restricted mean*: that of the time or the follow-up, whichever is less (Irwin
    1949). `std`, `crps` and the three parts are of the same. In `quantile`, `interval` and
    `sample`, infinity stands for "not by then". The risk by a time t is `at_most(t)`.
    """

    @classmethod
    def serves(cls, outcome: Classes | Targets) -> bool:
        return isinstance(outcome, Targets) and outcome.is_time

    def plot(self, row: Chosen = ALL, ax: Axes | None = None, target: int | str = 0) -> Axes:
        """The survival curve, with its 90% band."""
        if not is_one(row):
            return super().plot(row, ax, target)
        times = self.outcome.follow_up * np.linspace(0, 1, CURVE_POINTS) ** 2
        lines = []
        for time in times:
            risk = cast(ClassPrediction, self[row].at_most(time))
            lower, upper = risk.proba_interval()
            lines.append([risk.proba()[0, 0], lower[0, 0], upper[0, 0]])  # of no event
        survival, lower, upper = np.transpose(lines)
        return plot_survival(self.outcome.name, times, survival, lower, upper, ax)

    def _estimate_columns(self, level: float) -> dict[str, Array]:
        follow_up = self.outcome.follow_up
        lower, upper, median = self.quantile([*tails(level), 0.5])
        return {
            "restricted_mean": self.mean(),
            "median": median,
            "lower": lower,
            "upper": upper,
            "event_free": 1 - self.cdf(np.full(len(self), follow_up)),
            "follow_up": np.full(len(self), follow_up),
        }
