"""A column that says which site, well or person each row belongs to."""

import zlib
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from howsure.arrays import Array
from howsure.columns.labels import Label, distinct, match, spelling, tally


@dataclass(frozen=True, eq=False)
class Groups:
    """`labels` is empty in a model that keeps none, and then every group is new."""

    name: str
    labels: tuple[Label, ...]

    @classmethod
    def learn(cls, name: str, series: pd.Series) -> Self:
        return cls(name, tuple(sorted(tally(series), key=str)))

    def read(self, series: pd.Series) -> Array:
        """Each row's place among the labels; NaN for a blank; below 0 for a new group.

        A new group's number depends on its label alone, so it is the same in any batch.
        """
        places, new = match(series, self.labels)
        codes, values = distinct(series[new])
        places[new] = np.array([-1.0 - zlib.crc32(spelling(v).encode()) for v in values])[codes]
        return places


def numbered(places: Array) -> Array:
    """Whole numbers for a training table's groups. Each blank is a group of its own."""
    blank = np.isnan(places)
    first = int(np.nanmax(places, initial=-1)) + 1
    return np.where(blank, first + np.cumsum(blank) - 1, places).astype(np.intp)
