"""Predictions of a yes/no outcome, or of one among several classes."""

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from howsure.arrays import Array
from howsure.columns import Classes
from howsure.errors import HowsureError
from howsure.prediction.prediction import PARTS, Prediction

if TYPE_CHECKING:
    from matplotlib.axes import Axes

TINY = 1e-5


class ClassPrediction(Prediction):
    """Here m is the probability of each class."""

    outcome: Classes

    @property
    def classes_(self) -> Array:
        return np.array(self.outcome.labels)

    def proba(self) -> Array:
        """(rows, classes), in the order of `classes_`."""
        return _every_class(self._summary()[:, 0])

    def expected(self) -> Array:
        return self.proba()

    def proba_interval(self, level: float = 0.9) -> tuple[Array, Array]:
        """Where each probability would lie, with every answer and unlimited training data."""
        found = self._mean_ends(level)
        if found.shape[-1] == 1:
            found = np.concatenate([1 - found[:, ::-1], found], axis=-1)
        return found[:, 0], found[:, 1]

    def log_prob(self, y: Any) -> Array:
        """(rows,): the log probability of each row's label; NaN where that is blank."""
        if np.ndim(y) == 0:
            y = [y] * len(self)
        if len(y) != len(self):
            raise HowsureError(f"There are {len(self):,} rows, and y has {len(y):,}.")
        places = self.outcome.read(pd.DataFrame(np.asarray(y)))

        # A class's probability is its mean, which the quadrature gives best. Logs keep tiny ones.
        chosen = np.nan_to_num(places)
        shares = self.proba()[np.arange(len(self)), chosen.astype(int)]
        logs = np.log(np.maximum(shares, TINY))
        if len(tiny := np.flatnonzero(shares < TINY)):
            logs[tiny] = self[tiny].map(lambda block, at: block.log_prob(chosen[tiny[at]]))
        return np.where(np.isnan(places), np.nan, logs)

    def sample(self, n: int, random_state: Any = 0) -> Array:
        return np.asarray(self.classes_[self._sample(n, random_state)])

    def draws(self, n: int) -> Array:
        return _every_class(self._draws(n))

    def plot(self, row: int, ax: "Axes | None" = None) -> "Axes":
        from howsure.prediction.plots import plot_classes, plot_risk

        one = self[row]
        if self.outcome.event is None:
            titles = [self.outcome.title(place) for place in range(len(self.classes_))]
            return plot_classes(titles, one.proba()[0], np.array(one.proba_interval())[:, 0], ax)
        risks = _every_class(one.map(lambda block, _: block.equally_likely_means()))
        event = self.outcome.event
        return plot_risk(self.outcome.title(event), risks[0, :, event], one.to_frame().iloc[0], ax)

    def _estimates(self, level: float) -> dict[str, Array]:
        lower, upper = self.proba_interval(level)
        parts = {
            "probability": self.proba(),
            "probability_lower": lower,
            "probability_upper": upper,
        }
        if self.outcome.event is not None:
            return {name: values[:, self.outcome.event] for name, values in parts.items()}
        return {
            f"{name}_{label}": values[:, place]
            for place, label in enumerate(self.outcome.written)
            for name, values in parts.items()
        }

    def _part_columns(self, parts: Array) -> dict[str, Array]:
        return dict(zip(PARTS, parts.sum(axis=-1).T, strict=True))


def _every_class(means: Array) -> Array:
    """Families give a yes/no outcome as one probability."""
    return np.concatenate([1 - means, means], axis=-1) if means.shape[-1] == 1 else means.copy()
