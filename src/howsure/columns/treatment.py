"""The column that is chosen, and not asked; and which level of a column is its reference."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np
import pandas as pd

from howsure.arrays import Array
from howsure.columns.category import Category, natural
from howsure.columns.kinds import Column
from howsure.columns.labels import LEAST_ROWS, Label, fold_name, match, tally
from howsure.errors import HowsureError, listed

MOST_ARMS = 12

CONTROLS = (
    "placebo",
    "control",
    "ctrl",
    "sham",
    "usual care",
    "treatment as usual",
    "tau",
    "standard care",
    "standard of care",
    "standard",
    "usual",
    "waitlist",
    "observation",
    "obs",
    "untreated",
    "none",
)
"""Names for the arm that others are measured against, the plainest first."""


def learn_treatment(name: str, series: pd.Series) -> Category:
    """Numbers are arms too, and no arm is pooled with another."""
    counts = tally(series, isinstance(series.dtype, pd.CategoricalDtype))
    if not 2 <= len(counts) <= MOST_ARMS:
        raise HowsureError(
            f"The treatment {name!r} needs 2 to {MOST_ARMS} arms, and has {len(counts):,}. A dose "
            "with more values can be an ordinary input, whose curve `effect` gives."
        )
    if few := [label for label, count in counts.items() if count < LEAST_ROWS]:
        raise HowsureError(
            f"The treatment {name!r} has under {LEAST_ROWS} rows of {listed(few)}. Correct these "
            "rows, or leave them out."
        )
    column = in_fixed_order(Category.learn(name, series, counts, pool=False), series)
    return replace(column, ordered=False)  # an order says only which arm comes first


def with_reference(name: str, series: pd.Series, reference: Label) -> pd.Series:
    """The treatment's cells, in a form from which `learn_treatment` takes this reference."""
    column = learn_treatment(name, series)
    (place,), _ = match(pd.Series([reference]), column.levels)
    if np.isnan(place):
        raise HowsureError(
            f"The reference {reference!r} is not an arm of {name!r}: {listed(column.levels)}."
        )
    if column.yes_no and place:
        raise HowsureError(
            f"The reference of a yes/no is always no. Give the arms of {name!r} other names."
        )
    column = _reordered(column, list(dict.fromkeys([int(place), *range(len(column.levels))])))
    return as_arms(column, column.read(series)[0], series.index)


def as_arms(column: Category, cells: Array, index: pd.Index) -> pd.Series:
    """An ordered categorical, which has the column's reference in any sample."""
    codes = np.nan_to_num(cells, nan=-1).astype(int)
    return pd.Series(pd.Categorical.from_codes(codes, column.levels, ordered=True), index)


def in_fixed_order(column: Category, series: pd.Series) -> Category:
    """With a reference that does not depend on which level happens to be the commonest.

    It is the first of an ordered categorical; or else one that is named as a control; or else the
    first in a categorical's own order, or in that of numbers or of the alphabet.
    """
    if column.yes_no or column.ordered:
        return column
    order = sorted(range(len(column.answers)), key=lambda place: natural(column.levels[place]))
    if isinstance(series.dtype, pd.CategoricalDtype):
        declared, _ = match(pd.Series(series.dtype.categories), column.answers)
        order = list(dict.fromkeys([*declared[~np.isnan(declared)].astype(int).tolist(), *order]))
    by_name = {fold_name(str(column.levels[place])): place for place in order}
    controls = [by_name[key] for key in map(fold_name, CONTROLS) if key in by_name]
    return _reordered(column, list(dict.fromkeys([*controls[:1], *order])))


def with_terms_for(column: Column, terms: Collection[str], series: pd.Series) -> Column:
    """With a reference under which the named `terms` exist, and mean the same in any sample."""
    if not isinstance(column, Category) or column.yes_no or column.ordered:
        return column
    if column.name in terms:
        return in_fixed_order(column, series)

    def is_named(level: Label) -> bool:
        return f"{column.name}[{level}]" in terms

    if not is_named(column.levels[0]):
        return column
    places = range(len(column.answers))
    first = min(places, key=lambda place: (is_named(column.levels[place]), -column.shares[place]))
    return _reordered(column, list(dict.fromkeys([first, *places])))


def _reordered(column: Category, order: list[int]) -> Category:
    """Any pooled level stays last."""
    order = [*order, *range(len(order), len(column.levels))]
    levels = tuple(column.levels[place] for place in order)
    return replace(column, levels=levels, shares=column.shares[order])
