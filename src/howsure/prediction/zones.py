"""The average outcome over each of some sets of rows, such as a well's zones."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.sparse import csr_array

from howsure.arrays import Array
from howsure.columns import Classes, Targets
from howsure.errors import HowsureError

MOST_ZONES = 50_000
"""Each keeps the totals of all the samples."""


@dataclass(frozen=True, eq=False)
class Zones:
    """`places` has each row's among the `labels`. A row with a blank label is in none, at -1."""

    labels: pd.Index
    places: Array

    @classmethod
    def of(cls, by: ArrayLike | None, index: pd.Index) -> Self:
        """A Series of the same rows in another order is matched to them by its `index`."""
        rows = len(index)
        if by is None:
            return cls(pd.Index(["all"]), np.zeros(rows, int))
        if np.shape(by) != (rows,):
            raise HowsureError(
                f"by takes one label for each of the {rows:,} rows, such as table['zone'], and "
                f"this has shape {np.shape(by)}."
            )
        series = pd.Series(by)
        if isinstance(by, pd.Series) and index.is_unique and index.isin(by.index).all():
            series = series.loc[index]
        places, labels = pd.factorize(series, sort=True)
        if not 0 < len(labels) <= MOST_ZONES:
            raise HowsureError(f"by may have 1 to {MOST_ZONES:,} labels, not {len(labels):,}.")
        return cls(labels.rename(series.name), places)

    def no_totals(self, *shape: int) -> Array:
        return np.zeros((len(self.labels), *shape))

    def add(self, totals: Array, positions: Array, values: Array) -> None:
        """To each zone's total, the `values` (rows, ...) of its rows among these."""
        rows = np.flatnonzero(self.places[positions] >= 0)
        zones, places = np.unique(self.places[positions[rows]], return_inverse=True)
        members = csr_array((np.ones(len(rows)), (places, rows)), (len(zones), len(values)))
        totals[zones] += (members @ values.reshape(len(values), -1)).reshape(-1, *totals.shape[1:])

    def table(
        self, means: Array, totals: Array, levels: Array, outcome: Classes | Targets
    ) -> pd.DataFrame:
        """From each row's `means` (rows, k), and the samples' `totals` (zones, samples, k)."""
        of_means = self.no_totals(means.shape[1])
        self.add(of_means, np.arange(len(means)), means)
        lower, upper = np.quantile(totals, levels, axis=1, method="inverted_cdf")
        sizes = np.bincount(self.places + 1)[1:, None]
        columns = {"mean": of_means / sizes, "lower": lower / sizes, "upper": upper / sizes}

        names = list(outcome.labels if isinstance(outcome, Classes) else outcome.names)
        only = outcome.event if isinstance(outcome, Classes) else (0 if len(names) == 1 else None)
        if only is not None:
            return pd.DataFrame({name: own[:, only] for name, own in columns.items()}, self.labels)
        kind = "class" if isinstance(outcome, Classes) else "target"
        index = pd.MultiIndex.from_product([self.labels, names], names=[self.labels.name, kind])
        return pd.DataFrame({name: own.ravel() for name, own in columns.items()}, index)
