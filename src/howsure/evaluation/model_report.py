"""What a report says of the model itself: its effects, its curves and its treatments."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from howsure.arrays import Array
from howsure.columns import Cells
from howsure.model import Model, contrast
from howsure.model.effect import effect, strongest
from howsure.model.expectations import places_of
from howsure.model.threshold import ThresholdModel, at_threshold

LEVEL = 0.95
MOST_LINES = 1000
CURVES, MOST_RANKED_INPUTS = 6, 300
MOST_CONTRASTED_ROWS = 5000


@dataclass(frozen=True, eq=False)
class ModelReport:
    """
    Attributes:
        whole: the model without any threshold.
        checked: that of what was checked. For a time, it is of the risk by the horizon.
        cells, weights: of the rows that were checked.
    """

    whole: Model
    checked: Model
    cells: Cells | None
    weights: Array

    @classmethod
    def of(cls, model: Model, horizon: float | None, cells: Cells | None, weights: Array) -> Self:
        if isinstance(model, ThresholdModel):
            return cls(model.whole, model, cells, weights)
        return cls(model, at_threshold(model, None, horizon), cells, weights)

    @cached_property
    def summary(self) -> pd.DataFrame | None:
        predictor = self.whole.predictor
        lines = len(predictor.terms) * predictor.family.locations
        return self.whole.summary(LEVEL) if 0 < lines <= MOST_LINES else None

    @property
    def is_modifier(self) -> Array:
        """Which lines of the summary are of the treatment's interactions."""
        assert self.summary is not None
        terms = contrast.treatment_of(self.whole).terms if self.whole.schema.treatment else []
        return np.array([any(f"{term}:" in name for term in terms) for name in self.summary.index])

    @property
    def curves(self) -> list[pd.DataFrame]:
        """Of the strongest inputs but the treatment."""
        schema = self.whole.schema
        if not 0 < len(schema.columns) <= MOST_RANKED_INPUTS:
            return []
        names = [name for name in strongest(self.checked) if name != schema.treatment]
        places = places_of(self.checked.outcome, None)
        return [effect(self.checked, name, None, places, LEVEL) for name in names[:CURVES]]

    @property
    def treatments(self) -> pd.DataFrame | None:
        """The model's own contrast, averaged over the inputs of the rows that were checked."""
        if self.cells is None or not self.whole.schema.treatment:
            return None
        rows = np.random.default_rng(0).permutation(len(self.weights))[:MOST_CONTRASTED_ROWS]
        places = places_of(self.checked.outcome, None)
        found = contrast.for_cohort(
            self.checked, self.cells[rows], places, LEVEL, self.weights[rows]
        )
        table = contrast.as_table(self.checked, found, places, LEVEL, {})
        table.attrs["caveat"] = contrast.caveat(self.checked)
        return table.assign(lowest=found.lowest.ravel())
