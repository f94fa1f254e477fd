"""The table that `howsure predict` writes for a prediction."""

from collections import Counter
from dataclasses import dataclass

import numpy as np
import pandas as pd

from howsure.arrays import Array
from howsure.columns import Classes, Targets
from howsure.errors import HowsureError, counted
from howsure.prediction.numbers import NumberPrediction
from howsure.prediction.prediction import Prediction, tails
from howsure.prediction.rows import COMBINATION, FAR

MODES = 3
"""Every part of a streamed file must have the same columns, so the heaviest peaks get so many."""

MOST_FATES = 10


@dataclass(frozen=True)
class Columns:
    """`to_frame` at this level, and then any quantiles and peaks."""

    level: float = 0.9
    quantiles: tuple[float, ...] = ()
    modes: bool = False

    def check(self, outcome: Classes | Targets) -> None:
        """Before any work."""
        tails(self.level)
        if isinstance(outcome, Classes) and (self.quantiles or self.modes):
            raise HowsureError(f"--quantile and --modes are for numbers, and not {outcome.name!r}.")
        for level in self.quantiles:
            if not 0 < level < 1:
                raise HowsureError(
                    f"--quantile must lie between 0 and 1, such as 0.1, not {level}."
                )

    def of(self, prediction: Prediction) -> pd.DataFrame:
        frame = prediction.to_frame(self.level)
        if not isinstance(prediction, NumberPrediction):
            return frame
        more: dict[str, Array] = {}
        if self.quantiles:
            by_level = prediction.quantile(self.quantiles).reshape(
                len(self.quantiles), len(frame), -1
            )
            more |= {
                f"quantile_{q:g}": own for q, own in zip(self.quantiles, by_level, strict=True)
            }
        if self.modes:
            values, weights = np.moveaxis(prediction.heaviest_modes(MODES), -1, 0)
            for place in range(MODES):
                more[f"mode_{place + 1}"] = values[..., place]
                more[f"mode_{place + 1}_weight"] = weights[..., place]
        return frame.assign(**prediction.columns_by_target(more))


def in_words(frame: pd.DataFrame) -> pd.DataFrame:
    """With a time past a follow-up of 365 as ">365", for the formats that have no infinity."""
    if "follow_up" not in frame:
        return frame
    not_by_then = f">{frame['follow_up'].iloc[0]:.12g}"
    times = frame.filter(regex="^(median|lower|upper|quantile_.*)$")
    return frame.assign(**times.astype(object).mask(np.isposinf(times), not_by_then))


def notes_on_columns(outcome: Classes | Targets, has_infinity: bool = False) -> list[str]:
    """What the table's columns mean, where their names do not say."""
    if isinstance(outcome, Classes) and outcome.event is not None:
        return [f"The probability is that of {outcome.title(outcome.event)}."]
    if isinstance(outcome, Targets) and outcome.is_time:
        end = f"{outcome.follow_up:.12g}"
        return [
            f"Follow-up went to {end}. The mean is restricted to that, event_free is the chance of "
            f"no event by then, and {'inf' if has_infinity else '>' + end} means not by then."
        ]
    return []


def notes_on_fates(fates: Counter[tuple[str, str]]) -> list[str]:
    """On the commonest of `Schema.fates`."""
    return [
        f"{name!r} is unlike the training data in {counted(count, 'row')}, and there it {fate}. "
        "See the column 'unfamiliar'."
        for (name, fate), count in fates.most_common(MOST_FATES)
    ]


def notes_on_strangers(unfamiliar: Counter[str]) -> list[str]:
    """On the rows for which no single answer is to blame, from counts of that column's cells."""
    faults = {COMBINATION: "seldom go together", FAR: "are far from the training rows"}
    return [
        f"The answers {fault} in {counted(unfamiliar[cell], 'row')}. See the column 'unfamiliar'."
        for cell, fault in faults.items()
        if unfamiliar[cell]
    ]
