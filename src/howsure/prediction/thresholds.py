"""Whether an outcome reaches a value: a yes/no question to the prediction of a number or a grade.

Under each fill and draw, the answer has a probability, such as 1 - F(value). Its log odds are the
output of a Bernoulli family. So the range, the three parts and the scores of any risk follow.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from numbers import Real
from typing import Self, cast

import numpy as np
import pandas as pd

from howsure.arrays import TINY, Array
from howsure.columns import Classes, Targets
from howsure.columns.labels import Label
from howsure.columns.times import step_before
from howsure.errors import HowsureError, counted
from howsure.families import Bernoulli, ClassFamily, Family, NumberFamily, Observations
from howsure.prediction.block import RowBlock, Source
from howsure.scales import Rounding

CERTAIN_LOG_ODDS = 800.0
"""For what the bounds settle. They give a probability of exactly 0 or 1, and are still finite."""


@dataclass(frozen=True, eq=False)
class Reached(Classes):
    """The yes/no outcome of a threshold. Its `name` is the event in words."""

    otherwise: str = ""

    def title(self, place: int) -> str:
        return self.name if place else self.otherwise


@dataclass(frozen=True, eq=False)
class Threshold:
    """The event that `outcome` is at least `value`, or else at most that.

    Attributes:
        value: a number; or for classes, a rank in their order.
        target: its place, for numbers.
    """

    outcome: Classes | Targets
    is_at_least: bool
    value: float
    target: int

    @classmethod
    def of(
        cls, outcome: Classes | Targets, is_at_least: bool, value: Label, target: str | None = None
    ) -> Self:
        """From a number, or from a class's label."""
        if isinstance(outcome, Classes):
            (place,) = outcome.read(pd.DataFrame([value]))
            if np.isnan(place):
                raise HowsureError(f"The threshold must be a class of {outcome.name!r}.")
            return cls(outcome, is_at_least, _ranks(outcome)[int(place)], 0)
        if not isinstance(value, Real) or not np.isfinite(value):
            raise HowsureError(
                f"The threshold for {outcome.name!r} must be a number, not {value!r}."
            )
        if outcome.is_time and value > outcome.follow_up:
            raise HowsureError(
                f"The longest follow-up in training was {outcome.follow_up:.12g}, so nothing is "
                f"known of {outcome.name!r} at {value:.12g}. Ask about an earlier time."
            )
        if target is None and len(outcome.names) > 1:
            raise HowsureError(f"Say which of {outcome.name} the threshold is for, with target=.")
        return cls(outcome, is_at_least, float(value), outcome.place(target))

    def as_outcome(self) -> Reached:
        name, written = self.outcome.names[self.target], f"{self.value:.12g}"
        if isinstance(self.outcome, Classes):
            written = self.outcome.written[_ranks(self.outcome).tolist().index(self.value)]
        if self.time is not None and not self.is_at_least:
            event = f"event by {name} = {written}"
            return Reached(event, (False, True), event=1, otherwise=f"no {event}")
        yes, no = ("at least", "under") if self.is_at_least else ("at most", "over")
        return Reached(
            f"{name} {yes} {written}", (False, True), event=1, otherwise=f"{name} {no} {written}"
        )

    @property
    def time(self) -> float | None:
        """For a time to an event: the one by which the answer is settled."""
        if isinstance(self.outcome, Targets) and self.outcome.is_time:
            return self._boundary(self.outcome.roundings[0])
        return None

    def observe(self, observed: Observations) -> Observations:
        """The yes/no outcomes. An interval gives one only if it lies wholly on one side."""
        answers = self.holds(observed.lower)
        if undecided := int((np.abs(answers - self.holds(observed.upper)) == 1).sum()):
            raise HowsureError(
                f"In {counted(undecided, 'row')} the outcome is censored, and may lie on either "
                f"side of {self.value:.12g}. Choose a threshold that their intervals do not reach."
            )
        return Observations.exactly(answers)

    def holds(self, y: Array) -> Array:
        """1, 0 or NaN for each row, from outcomes as the model reads them."""
        if isinstance(self.outcome, Classes):
            y = np.where(np.isnan(y), np.nan, _ranks(self.outcome)[np.nan_to_num(y).astype(int)])
        else:
            y = y[:, self.target]
        return np.where(
            np.isnan(y), np.nan, y >= self.value if self.is_at_least else y <= self.value
        )

    def log_odds(self, family: Family, outputs: Array) -> Array:
        """Of the event: (..., 1), from packed outputs (..., size)."""
        outputs = outputs.astype(float, copy=False)
        if isinstance(family, ClassFamily):
            is_event = self.holds(np.arange(float(family.classes)))
            probabilities = family.probabilities(outputs)
            yes, no = probabilities @ is_event, probabilities @ (1 - is_event)
        elif np.isinf(boundary := cast(float, self.latent_boundary(family))):
            sign = 1 if (boundary < 0) == self.is_at_least else -1
            return np.full((*outputs.shape[:-1], 1), sign * CERTAIN_LOG_ODDS)
        else:
            below = self._cdf(cast(NumberFamily, family), outputs)
            yes, no = (1 - below, below) if self.is_at_least else (below, 1 - below)
        return np.asarray(np.log(yes + TINY) - np.log(no + TINY))[..., None]

    def _cdf(self, family: NumberFamily, outputs: Array) -> Array:
        """The probability of the values under the threshold; with its own, for "at most"."""
        weights, parameters = family.as_components(family.split(outputs))
        own = tuple(values[..., self.target] for values in parameters)
        boundary = np.asarray(self.latent_boundary(family))
        by_component = family.support.only_within(lambda z: family.cdf(z, own), boundary, 0)
        return np.asarray(np.clip(np.sum(weights * by_component, axis=-1), 0, 1))

    def latent_boundary(self, family: Family) -> float | None:
        """The latent value at which the answer changes. Classes have none."""
        if isinstance(self.outcome, Classes):
            return None
        rounding = Rounding(step=1) if family.support.whole else self.outcome.roundings[self.target]
        boundary = self._boundary(rounding)
        return float(self.outcome.scales[self.target].latent_at_most(np.asarray(boundary)))

    def _boundary(self, rounding: Rounding) -> float:
        """A time is recorded at the end of its step, and any other outcome in the middle."""
        if not cast(Targets, self.outcome).is_time:
            return rounding.boundary(self.value, is_above=not self.is_at_least)
        if not self.is_at_least:
            return self.value
        # A time between two steps was never recorded, and so can only be meant as the true one.
        is_recorded = rounding.boundary(self.value, True) != rounding.boundary(self.value, False)
        start = float(step_before(np.asarray(self.value), rounding)) if is_recorded else self.value
        return start if start > 0 or self.value > 0 else -np.inf


class ThresholdSource(Source):
    def __init__(self, source: Source, threshold: Threshold) -> None:
        super().__init__(Bernoulli(), source.draws, source.fills)
        self.source = source.for_threshold(threshold.latent_boundary(source.family))
        self.threshold = threshold

    def rows_per_batch(self, has_blanks: bool) -> int:
        return self.source.rows_per_batch(has_blanks)

    def doubts(self, rows: Array) -> Array:
        return self.source.doubts(rows)

    def blocks(self, rows: Array) -> Iterator[RowBlock]:
        for block in self.source.blocks(rows):
            outputs = self.threshold.log_odds(block.family, block.outputs)
            pairs = (
                None if block.pairs is None else self.threshold.log_odds(block.family, block.pairs)
            )
            yield replace(block, family=self.family, outputs=outputs, pairs=pairs, reducible=False)


def _ranks(outcome: Classes) -> Array:
    """Each class's place in their order: the declared one, or else that of numbers."""
    if not outcome.ranks and isinstance(outcome.labels[0], str):
        raise HowsureError(
            f"The classes of {outcome.name!r} have no known order, so there is no threshold among "
            "them. Fit it as an ordered categorical, or with --order."
        )
    return np.array(outcome.ranks or range(len(outcome.labels)))
