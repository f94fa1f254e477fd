"""Predictions with a value for each element of a row: each pixel, or each depth.

They hold no probability of their own. Each question goes to `elements`, an ordinary prediction
with a row for every element, and the answer is given the shape of the network's outputs.
"""

from abc import abstractmethod
from dataclasses import replace
from functools import cached_property
from typing import Any, cast

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
lazy from matplotlib.axes import Axes

from howsure.arrays import Array
from howsure.columns import Classes, Targets, as_weights
from howsure.errors import HowsureError, require_choice
from howsure.families import Observations
from howsure.prediction.block import DenseSource
from howsure.prediction.classes import ClassPrediction
from howsure.prediction.layout import Layout
from howsure.prediction.numbers import NumberPrediction
from howsure.prediction.prediction import ALL, Chosen, Prediction, Seed, is_one
from howsure.prediction.rows import Rows
from howsure.prediction.thresholds import Threshold
lazy from howsure.prediction.maps import plot_probabilities, plot_values


class DensePrediction[Elements: Prediction](Prediction):
    """Results are shaped (rows, ...) as the outputs were, and so is any y that is given.

    The axis that held the family's outputs holds the classes, or several targets. A result with
    one value for each element lacks it.

    >>> from howsure.families import Categorical
    >>> logits = np.zeros((5, 2, 3, 32, 48))  # draws, rows, classes, height, width
    >>> p = Prediction.from_outputs(Categorical(3), logits, axis=2)
    >>> p.proba().shape, p.uncertainty()["model"].shape
    ((2, 3, 32, 48), (2, 32, 48))
    """

    is_dense = True
    source: DenseSource

    @classmethod
    def serves(cls, outcome: Classes | Targets) -> bool:
        return True

    @property
    def layout(self) -> Layout:
        return self.source.layout

    @cached_property
    def elements(self) -> Elements:
        places = self.layout.elements_of(self.rows.places)
        rows = replace(Rows.complete(len(places)), places=places)
        return cast(Elements, Prediction.of(self.source.elements, rows, self.outcome))

    def by_element(self, y: Any, sample_weight: Any) -> tuple[Array, Array]:
        weights = np.repeat(as_weights(sample_weight, len(self)), self.layout.count)
        return self.layout.outcomes(y, len(self), len(self.outcome.names)), weights

    def __repr__(self) -> str:
        shape = self.layout.shape
        return f"Prediction of {self.outcome.name} for {len(self):,} rows, each shaped {shape}"

    def expected(self) -> Array:
        return self.layout.by_row(self.elements.expected(), has_axis=True)

    def log_prob(self, y: ArrayLike) -> Array:
        """Of each element by itself; NaN where y is."""
        return self.layout.by_row(self.elements.log_prob(self._given(y)), has_axis=False)

    def log_likelihood(self, observed: Observations) -> Array:
        return self.layout.by_row(self.elements.log_likelihood(observed), has_axis=False)

    def sample(self, n: int, random_state: Seed = 0) -> Array:
        """The elements of one sample share a draw of the model. Their noise is independent."""
        return self._by_target(self.elements.sample(n, random_state))

    def uncertainty(self) -> dict[str, Array]:
        """`noise`, `model` and `missing`, each with a variance for every element."""
        parts = self.elements.uncertainty().items()
        return {name: self.layout.by_row(part.to_numpy(copy=True), False) for name, part in parts}

    def to_frame(self, level: float = 0.9) -> pd.DataFrame:
        """One line for each element. The index has its row, and its place along each axis."""
        places = [range(length) for length in self.layout.shape]
        names = ["row", *(f"axis_{axis}" for axis in range(1, len(places) + 1))]
        index = pd.MultiIndex.from_product([self.rows.index, *places], names=names)
        return self.elements.to_frame(level).set_axis(index)

    def plot(self, row: Chosen = ALL, ax: Axes | None = None, part: str | None = None) -> Axes:
        """This row's prediction, or one `part` of its uncertainty: as curves, or as a map."""
        if not is_one(row):
            raise HowsureError("plot draws one dense row. Give its position, as in plot(0).")
        if len(self.layout.shape) > 2 or len(self.outcome.names) > 1:
            raise HowsureError(
                "plot draws one target along one or two axes. Draw a slice of the results instead."
            )
        if part is None:
            return self[row]._plot(ax)
        parts = self[row].uncertainty()
        require_choice("part", part, list(parts))
        return plot_values(f"{part} (variance)", parts[part][0], ax)

    @abstractmethod
    def _plot(self, ax: Axes | None) -> Axes:
        """The estimates of a prediction for one row."""

    def _estimate_columns(self, level: float) -> dict[str, Array]:
        return self.elements._estimate_columns(level)

    def _variance_columns(self, parts: dict[str, Array]) -> dict[str, Array]:
        return self.elements._variance_columns(parts)

    def _reaches(self, threshold: Threshold) -> Prediction:
        reached = self.elements._reaches(threshold)
        return Prediction.of(DenseSource(reached.source, self.layout), self.rows, reached.outcome)

    def _given(self, y: ArrayLike) -> ArrayLike:
        """One value stands for all the elements."""
        return y if np.ndim(y) == 0 else self.layout.outcomes(y, len(self), len(self.outcome.names))

    def _by_target(self, values: Array) -> Array:
        return self.layout.by_row(values, has_axis=len(self.outcome.names) > 1)


class DenseClassPrediction(DensePrediction[ClassPrediction]):
    """See `ClassPrediction` for the meaning of each method."""

    outcome: Classes

    @classmethod
    def serves(cls, outcome: Classes | Targets) -> bool:
        return isinstance(outcome, Classes)

    @property
    def classes_(self) -> Array:
        return self.elements.classes_

    def proba(self) -> Array:
        return self.expected()

    def likeliest(self) -> Array:
        return self.layout.by_row(self.elements.likeliest(), has_axis=False)

    def proba_interval(self, level: float = 0.9) -> tuple[Array, Array]:
        lower, upper = self.elements.proba_interval(level)
        return self.layout.by_row(lower, has_axis=True), self.layout.by_row(upper, has_axis=True)

    def draws(self, n: int) -> Array:
        return self.layout.by_row(self.elements.draws(n), has_axis=True)

    def _plot(self, ax: Axes | None) -> Axes:
        titles = [self.outcome.title(place) for place in range(len(self.classes_))]
        return plot_probabilities(titles, self.elements.proba().reshape(*self.layout.shape, -1), ax)


class DenseNumberPrediction(DensePrediction[NumberPrediction]):
    """See `NumberPrediction` for the meaning of each method."""

    outcome: Targets

    @classmethod
    def serves(cls, outcome: Classes | Targets) -> bool:
        return isinstance(outcome, Targets)

    def mean(self) -> Array:
        return self._by_target(self.elements.mean())

    def std(self) -> Array:
        return self._by_target(self.elements.std())

    def quantile(self, q: ArrayLike) -> Array:
        return self._by_target(self.elements.quantile(q))

    def interval(self, level: float = 0.9) -> tuple[Array, Array]:
        lower, upper = self.elements.interval(level)
        return self._by_target(lower), self._by_target(upper)

    def mean_interval(self, level: float = 0.9) -> tuple[Array, Array]:
        lower, upper = self.elements.mean_interval(level)
        return self._by_target(lower), self._by_target(upper)

    def cdf(self, y: ArrayLike) -> Array:
        return self._by_target(self.elements.cdf(self._given(y)))

    def crps(self, y: ArrayLike) -> Array:
        return self._by_target(self.elements.crps(self._given(y)))

    def draws(self, n: int) -> Array:
        return self._by_target(self.elements.draws(n))

    def _plot(self, ax: Axes | None) -> Axes:
        has_band = len(self.layout.shape) == 1 and self.source.family.knows_noise
        band = self.elements.interval() if has_band else None
        return plot_values(self.outcome.name, self.mean()[0], ax, band)
