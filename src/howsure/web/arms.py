"""The treatments side by side: for the page, and for the API."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from howsure.columns import Cells
from howsure.model import Model
from howsure.model.contrast import caveat, for_people, people_table, treatment_of
from howsure.model.expectations import places_of
from howsure.web.fields import Question
from howsure.web.figures import Amounts, Chances, percent
from howsure.web.measure import Measure
from howsure.web.rows import as_rows

LEVEL = 0.9

MEANINGS = {
    "row": "The row's place among those that were sent, from 0.",
    "treatment": "Each level has a line. The first is the reference.",
    "class": "With several classes, each has a line. So has each of several targets, as target.",
    "mean": "The expected outcome, or the chance, under this treatment.",
    "difference": "That mean, less the reference's.",
    "lower": "The lower end of the difference's 90% range; null for a network.",
    "upper": "The upper end of the difference's 90% range; null for a network.",
    "best": "The chance that this treatment gives the highest mean, which may be the worst; "
    "null for a network.",
    "unfamiliar": "The inputs that are unlike the training data. Check it before using a result.",
}


@dataclass(frozen=True)
class Arm:
    """
    Attributes:
        difference, range: from the reference, which has neither.
        marks, ends: their places from 0 to 100, on a scale that has no difference at 50.
        lowest, highest: the chance that the measure is so under this arm.
    """

    label: str
    is_chosen: bool
    figure: str
    difference: str
    range: str
    marks: list[float]
    ends: tuple[float, float] | None
    lowest: str
    highest: str


@dataclass(frozen=True)
class Arms:
    measure: str
    lines: list[Arm]
    caveat: str

    @property
    def is_chosen(self) -> bool:
        return any(arm.is_chosen for arm in self.lines)


def arms_of(cells: Cells, measure: Measure, writer: Amounts | Chances) -> Arms | None:
    """For one row. None for a model without a treatment."""
    model = measure.model
    if model.schema.treatment is None:
        return None
    column, found = treatment_of(model), for_people(model, cells, [measure.place], LEVEL)
    mean, difference, lower, upper, highest, lowest = (own[0, :, 0] for own in found)
    reach = np.nanmax(np.abs([difference, lower, upper])) or 1
    has_range = not np.isnan(lower).any()

    def placed(value: float) -> float:
        return float(50 + 48 * value / reach)

    lines = [
        Arm(
            label=label,
            is_chosen=bool(cells.values[model.schema.treatment_place, 0] == arm),
            figure=writer.value(mean[arm]),
            difference=writer.difference(difference[arm]) if arm else "",
            range=writer.differences(lower[arm], upper[arm]) if arm and has_range else "",
            marks=[placed(difference[arm])],
            ends=(placed(lower[arm]), placed(upper[arm])) if has_range else None,
            lowest=percent(lowest[arm]) if has_range else "",
            highest=percent(highest[arm]) if has_range else "",
        )
        for arm, label in enumerate(Question(model, column.name, column).choices)
    ]
    return Arms(measure.name, lines, caveat(model))


def contrasts(rows: Sequence[dict[str, Any]], model: Model) -> list[dict[str, Any]]:
    """The lines of `contrast`."""
    treatment_of(model)
    if not rows:
        return []
    cells, places = model.schema.read(as_rows(rows, model)), places_of(model.outcome, None)
    table = people_table(model, cells, places, LEVEL)
    return list(table.astype(object).where(table.notna(), None).to_dict("records"))
