"""Predictions of a yes/no outcome, or of one among several classes."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
lazy from matplotlib.axes import Axes

from howsure.arrays import Array
from howsure.columns import Classes, Targets
from howsure.errors import HowsureError
from howsure.families import Observations
from howsure.prediction.prediction import ALL, Chosen, Prediction, Seed, is_one
lazy from howsure.prediction.plots import WASH, plot_classes, plot_risk
lazy from howsure.prediction.tracks import Track

LEAST_EXACT_PROBABILITY = 1e-5
"""Probabilities may be averaged in float32, and a yes/no's other class is 1 less the first. So
one that is smaller than this has few true digits, and its log is worked out from logs."""


class ClassPrediction(Prediction):
    """Here m is the probability of each class."""

    outcome: Classes

    @classmethod
    def serves(cls, outcome: Classes | Targets) -> bool:
        return isinstance(outcome, Classes)

    @property
    def classes_(self) -> Array:
        return np.array(self.outcome.labels)

    def proba(self) -> Array:
        """(rows, classes), in the order of `classes_`."""
        return _every_class(self._parts().mean)

    def expected(self) -> Array:
        return self.proba()

    def likeliest(self) -> Array:
        """(rows,): the most probable class."""
        return np.asarray(self.classes_[self.proba().argmax(axis=1)])

    def proba_interval(self, level: float = 0.9) -> tuple[Array, Array]:
        """Where each probability would lie, with every answer and unlimited training data."""
        lower, upper = self._interval_of_means(level)
        if lower.shape[1] == 1:  # where the second class is highest, the first is lowest
            return np.hstack([1 - upper, lower]), np.hstack([1 - lower, upper])
        return lower, upper

    def log_prob(self, y: ArrayLike) -> Array:
        """(rows,): the log probability of each row's label; NaN where that is blank."""
        labels = np.full(len(self), y) if np.ndim(y) == 0 else np.asarray(y)
        if len(labels) != len(self):
            raise HowsureError(f"There are {len(self):,} rows, and y has {len(labels):,}.")
        return self.log_likelihood(Observations.exactly(self.outcome.read(pd.DataFrame(labels))))

    def log_likelihood(self, observed: Observations) -> Array:
        classes = observed.points
        is_blank = np.isnan(classes)
        probability = self.proba()[np.arange(len(self)), np.nan_to_num(classes).astype(int)]
        logs = np.log(np.maximum(probability, LEAST_EXACT_PROBABILITY))
        small = np.flatnonzero((probability < LEAST_EXACT_PROBABILITY) & ~is_blank)
        if len(small):
            logs[small] = self[small].map(lambda own, at: own.log_likelihood(observed[small[at]]))
        return np.where(is_blank, np.nan, logs)

    def sample(self, n: int, random_state: Seed = 0) -> Array:
        return np.asarray(self.classes_[self._sample(n, random_state)])

    def draws(self, n: int) -> Array:
        return _every_class(self._draws(n))

    def plot(self, row: Chosen = ALL, ax: Axes | None = None) -> Axes:
        if not is_one(row):
            return self[row]._track(ax)
        one, event = self[row], self.outcome.event
        (lower,), (upper,) = one.proba_interval()
        (proba,) = one.proba()
        if event is None:
            titles = [self.outcome.title(place) for place in range(len(proba))]
            return plot_classes(titles, proba, lower, upper, ax)
        (risks,) = _every_class(one.map(lambda distribution, _: distribution.pair_means()))
        title = self.outcome.title(event)
        return plot_risk(title, risks[:, event], proba[event], lower[event], upper[event], ax)

    def _track(self, ax: Axes | None) -> Axes:
        """A risk within its range; or several classes' probabilities, stacked."""
        track, event, proba = Track(self.rows, ax), self.outcome.event, self.proba()
        track.as_percentages()
        if event is not None:
            lower, upper = (ends[:, event] for ends in self.proba_interval())
            track.band(lower, upper, WASH, "90% range")
            track.line(proba[:, event], "estimate")
            return track.finished(f"Chance of {self.outcome.title(event)}")
        top = np.zeros(len(self))
        for place in self.outcome.order:
            bottom, top = top, top + proba[:, place]
            track.band(bottom, top, f"C{place}", self.outcome.written[place])
        return track.finished(f"Probability of each {self.outcome.name}")

    def _estimate_columns(self, level: float) -> dict[str, Array]:
        lower, upper = self.proba_interval(level)
        estimates = {
            "probability": self.proba(),
            "probability_lower": lower,
            "probability_upper": upper,
        }
        if self.outcome.event is not None:
            return {name: values[:, self.outcome.event] for name, values in estimates.items()}
        return {
            f"{name}_{label}": values[:, place]
            for place, label in enumerate(self.outcome.written)
            for name, values in estimates.items()
        }

    def _variance_columns(self, parts: dict[str, Array]) -> dict[str, Array]:
        return {name: by_class.sum(axis=1) for name, by_class in parts.items()}


def _every_class(means: Array) -> Array:
    """Families give a yes/no outcome as one probability, that of the second class."""
    return np.concatenate([1 - means, means], axis=-1) if means.shape[-1] == 1 else means.copy()
