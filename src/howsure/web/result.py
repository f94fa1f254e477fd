"""All that the page says for one model."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import cast

import numpy as np

from howsure.arrays import TINY
from howsure.model import Model
from howsure.model.threshold import ThresholdModel
from howsure.prediction import ClassPrediction, NumberPrediction, Prediction, TimePrediction
from howsure.prediction.rows import COMBINATION, FAR
from howsure.web import estimates
from howsure.web.arms import Arms, arms_of
from howsure.web.doubts import Reading
from howsure.web.estimates import Chance, Density, Estimate
from howsure.web.explanation import NextQuestion, Reasons, next_question, reasons
from howsure.web.figures import Amounts, Chances
from howsure.web.measure import is_time, measure_of, time_text

STRANGENESS = {
    COMBINATION: "These answers seldom go together",
    FAR: "These answers are far from any case",
}


@dataclass(frozen=True)
class Result:
    """It has `chances` or `densities`.

    Attributes:
        condition: the threshold or the class that a single chance is of, if it needs saying.
        shares: of the uncertainty, by the names of the three parts. A risk's range has no noise.
        is_single: whether the model is one network, which cannot tell its own doubt.
        strangeness: what is amiss with the answers together, if no single one is to blame.
        course: for a time, a sentence on the median.
    """

    measure: str
    condition: str
    chances: list[Chance]
    densities: list[Density]
    shares: dict[str, float]
    blanks: int
    is_single: bool
    strangeness: str
    course: str
    arms: Arms | None
    next: NextQuestion | None
    reasons: Reasons

    @property
    def headlines(self) -> Sequence[Estimate]:
        return self.densities or [max(self.chances, key=lambda chance: chance.risk)]


def result_of(reading: Reading, model: Model) -> Result:
    """`model` is that of the reading, under any threshold."""
    prediction, measure = model.predict_cells(reading.cells), measure_of(model)
    chances, densities = [], []
    if isinstance(prediction, ClassPrediction):
        chances = estimates.chances(model, prediction)
    else:
        densities = estimates.densities(model, cast(NumberPrediction, prediction))
    writer: Amounts | Chances = densities[0].amounts if densities else Chances()
    has_course = isinstance(model, ThresholdModel) and is_time(model.whole)
    return Result(
        measure=measure.name,
        condition=measure.condition if len(chances) == 1 else "",
        chances=chances,
        densities=densities,
        shares=_shares(prediction),
        blanks=int(prediction.rows.blanks[0]),
        is_single=prediction.source.draws == 1,
        strangeness=STRANGENESS.get(prediction.notes()["unfamiliar"][0], ""),
        course=_course(reading) if has_course else "",
        arms=arms_of(reading.cells, measure, writer),
        next=next_question(reading, measure, writer),
        reasons=reasons(reading, measure, writer),
    )


def _shares(prediction: Prediction) -> dict[str, float]:
    noise, model, missing = prediction.uncertainty().iloc[0, :3].fillna(0)
    parts = {"missing": missing, "model": model}
    if not isinstance(prediction, ClassPrediction):
        parts["noise"] = noise
    return {name: part / (sum(parts.values()) + TINY) for name, part in parts.items() if part}


def _course(reading: Reading) -> str:
    model = reading.model
    prediction = cast(TimePrediction, model.predict_cells(reading.cells))
    median, end = prediction.quantile(0.5)[0], prediction.outcome.follow_up
    if np.isfinite(median):
        by = time_text(model, Amounts.for_spread(median, "").bare(median))
        return f"About half have had the event by {by}."
    by = time_text(model, f"{end:.12g}")
    return f"More than half have not had the event by {by}, the longest follow-up."
