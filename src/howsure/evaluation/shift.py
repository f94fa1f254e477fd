"""How a table's columns differ from those that the model was trained on."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from howsure.arrays import Array
from howsure.columns import Category, Cells, Column, Number
from howsure.evaluation.bootstrap import CLEAR_ERRORS
from howsure.model import Model

LEAST_LEVEL_CHANGE = 0.2
"""In sds: the smallest effect that Cohen (1988) counts."""

LEAST_CATEGORY_CHANGE, LEAST_BLANK_CHANGE, LEAST_UNFAMILIAR = 0.08, 0.1, 0.05
"""As shares of the rows. The first is what a change of 0.2 sd does to a yes/no."""

NEAR_COUNT, NEAR_MEANS = 0.05, 0.4
"""As a share of the rows, and in standard errors. A table that lacks such a share of the training
rows has its means about 0.16 away, and one of new rows about 1."""

COLUMNS = ["training", "now", "distance", "blank_training", "blank_now", "differs"]


class Change(NamedTuple):
    before: str
    now: str = ""
    distance: float = np.nan
    differs: str = ""


def shift(model: Model, cells: Cells) -> pd.DataFrame:
    """One line for each input. `differs` names what is both clear and large enough to matter.

    `distance` is, for numbers, the change of the mean in training sds; and for categories, the
    share of rows that would have to change level.
    """
    trained, rows = model.cohort.rows + model.cohort.blank_outcomes, len(cells.index)
    largest_error_of_share = 0.5 / np.sqrt(min(rows, trained))
    lines = {}
    for place, column in enumerate(model.schema.columns):
        values, unfamiliar = cells.values[place], cells.unfamiliar[place]
        change = _change(column, values[~np.isnan(values)], trained)
        differs = [change.differs] if change.differs else []

        blank_before = model.cohort.blank_shares[place]
        blank = float(np.mean(cells.blank[place] & ~unfamiliar))
        if abs(blank - blank_before) > max(
            LEAST_BLANK_CHANGE, CLEAR_ERRORS * largest_error_of_share
        ):
            differs.append("blanks")
        # Labels that were too rare to keep in training are unfamiliar, and to be expected again.
        rare = column.shares[-1] if isinstance(column, Category) and column.pooled else 0
        if unfamiliar.mean() > LEAST_UNFAMILIAR + 2 * rare:
            differs.append("unfamiliar values")

        verdict = "absent" if blank == 1 else ", ".join(differs)
        lines[column.name] = (
            change.before,
            change.now,
            change.distance,
            blank_before,
            blank,
            verdict,
        )
    return pd.DataFrame.from_dict(lines, orient="index", columns=COLUMNS).rename_axis("input")


def is_like_training(model: Model, rows: int, cells: Cells | None) -> bool:
    """Whether these may be the training table with a few changes, which the digest cannot know.

    They are about as many, and their inputs' means are nearer to training's than chance would put
    those of new rows. Where training's means are of other rows, or weighted, the count decides.
    """
    cohort = model.cohort
    if abs(rows - cohort.rows) > NEAR_COUNT * cohort.rows:
        return False
    if cells is None or cohort.blank_outcomes or cohort.weighted:
        return True
    squares = []
    for column, values in zip(model.schema.columns, cells.values, strict=True):
        if len(known := values[~np.isnan(values)]):
            squares.append(np.mean(column.encode(known).mean(axis=1) ** 2) * len(known) / 2)
    return bool(squares) and bool(np.sqrt(np.median(squares)) < NEAR_MEANS)


def _change(column: Column, known: Array, trained: int) -> Change:
    standard_error = np.sqrt(1 / max(len(known), 1) + 1 / trained)  # of two standardised means
    if isinstance(column, Number):
        return _change_of_number(column, known, standard_error)
    return _change_of_category(column, known, standard_error)


def _change_of_number(column: Number, known: Array, standard_error: float) -> Change:
    before = column.written(column.mean)
    if not len(known):
        return Change(before)
    distance = (known.mean() - column.mean) / column.sd
    differs = abs(distance) > max(LEAST_LEVEL_CHANGE, CLEAR_ERRORS * standard_error)
    return Change(before, column.written(known.mean()), distance, "level" if differs else "")


def _change_of_category(column: Category, known: Array, standard_error: float) -> Change:
    shares = np.bincount(known.astype(int), minlength=len(column.levels)) / max(len(known), 1)
    gaps = np.abs(shares - column.shares)[: len(column.answers)]
    shown = 1 if column.yes_no else int(gaps.argmax())
    before = f"{column.shares[shown]:.0%} {column.levels[shown]}"
    if not len(known):
        return Change(before)
    distance = gaps.sum() / 2  # chance alone gives up to 0.4 of the bar below
    differs = distance > max(LEAST_CATEGORY_CHANGE, standard_error * np.sqrt(len(gaps)))
    now = f"{shares[shown]:.0%} {column.levels[shown]}"
    return Change(before, now, distance, "categories" if differs else "")
