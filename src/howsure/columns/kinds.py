"""What a training table's column is: numbers, a category, ticked boxes, or of no use."""

import re

import numpy as np
import pandas as pd

from howsure.arrays import Array
from howsure.columns.category import Category
from howsure.columns.dates import as_dates
from howsure.columns.figures import Figure
from howsure.columns.labels import LEAST_ROWS, Label, blanks_in, is_yes_no, tally
from howsure.columns.number import Number
from howsure.columns.parsing import in_unit, limits_in, parse_numbers
from howsure.columns.people import names_a_person, numbers_identify, rows_needed
from howsure.columns.ticks import Ticks
from howsure.errors import HowsureError

type Column = Number | Category

BLANK, CONSTANT = "wholly blank", "constant"
UNIQUE, PEOPLE = "identifiers or free text", "identifiers that repeat"
RARE = f"no two answers are each in {LEAST_ROWS} rows"
"""The reasons for which a column is left out."""

MOST_SCALE_POINTS = 11  # 0 to 10. More numbers than that are amounts, whatever else is there.
SEVERAL_FIGURES = re.compile(
    r"""\d{1,3}[ ]?[/+x][ ]?\d{1,3}  # 120/80, 38+2
    |\d[ ]?'[ ]?\d\d?[ ]?"?  # 5'4"
    |[$€£][ ]?[\d.]+[ ]?[kKmM]  # $45k
    |(19|20)\d\d[-/]\d\d|\d\d?/(19|20)\d\d  # 2019-03, 03/2019
    |\d+:\d\d(:\d\d)?  # times in several forms
    |(\D{1,8}[ ]|[^\w\s])?\d+\.\d+\D{0,12}  # ~4.5, 4.5H
    """,
    re.VERBOSE,
)
"""Plainly amounts and no ids, though not one number that can be read."""
LEAST_COVER = 0.1  # the share of its rows that a category's own levels must hold
REPEATED_ROWS = 1.5  # for each identifier, from which its rows are worth passing as a group


def learn_column(
    name: str, series: pd.Series, unit: str, declared: bool, as_written: bool
) -> Column | Ticks | str:
    """The column, or why it is left out. The user may have `declared` it a category."""
    if series.dtype.kind == "c":
        raise HowsureError(f"Complex data not supported: column {name!r}.")
    if declared or isinstance(series.dtype, pd.CategoricalDtype):
        counts = tally(series, declared)
        column = _category(name, series, counts, declared, as_written)
        is_left_out = isinstance(column, str)
        if is_left_out and not as_written and (ticks := _ticks(name, counts)):
            return ticks
        return column

    series = as_dates(series)
    amounts = in_unit(series, unit)
    cells, is_text = parse_numbers(amounts)
    known = cells[~np.isnan(cells)]
    if not len(known) and not is_text.any():
        return BLANK
    if len(known) > is_text.sum() and numbers_identify(name, known):
        return _identifiers(len(np.unique(known)), len(known))
    if is_text.any() or limits_in(amounts).any():
        counts = tally(series)
        if not as_written and (ticks := _ticks(name, counts)):
            return ticks
        words = tally(series[is_text]) if len(known) else counts
        if not _holds_amounts(counts, known, words):
            return _category(name, series, counts, False, as_written)
    elif series.dtype.kind not in "mM" and np.isin(known, (0, 1)).all():
        return _category(name, series, tally(series), False, as_written)
    number = Number.learn(name, amounts)  # refuses any text, and names the cell
    return number if number.varies else _constant(len(known))


def learn_position(name: str, series: pd.Series, unit: str) -> Number:
    """A depth or a time. It may well be a row's number, and so is never taken for an id."""
    amounts = in_unit(as_dates(series), unit)
    if blanks_in(amounts).all() or not (number := Number.learn(name, amounts)).varies:
        raise HowsureError(f"along names {name!r}, which needs two different values or more.")
    return number


def _holds_amounts(counts: dict[Label, int], known: Array, words: dict[Label, int]) -> bool:
    """For numbers among text: whether the text is at fault, or the numbers are labels too."""
    if is_yes_no(counts):
        return False
    texts = {str(word).strip(): count for word, count in words.items()}
    rare = {text for text, count in texts.items() if count < 2 * LEAST_ROWS}  # too rare for levels
    unread = [
        text
        for text in texts
        if Figure.read(text) or (text in rare and SEVERAL_FIGURES.fullmatch(text))
    ]
    numbers = len(np.unique(known)) + len(unread)
    if numbers > MOST_SCALE_POINTS:
        return numbers > len(words) - len(unread)
    # On a short scale, a common word such as "other" is one more level, and a rare one is a slip.
    is_slip = 0 < sum(words.values()) < LEAST_ROWS
    return is_slip and len(known) > 4 * sum(words.values())


def _ticks(name: str, counts: dict[Label, int]) -> Ticks | None:
    return None if names_a_person(name) else Ticks.learn(name, counts)


def _category(
    name: str, series: pd.Series, counts: dict[Label, int], declared: bool, as_written: bool
) -> Category | str:
    if len(counts) < 2:
        return _constant(sum(counts.values())) if counts else BLANK
    is_scale = getattr(series.dtype, "ordered", False) and len(counts) <= 2 * MOST_SCALE_POINTS
    least = LEAST_ROWS if declared or is_scale else rows_needed(name, counts)
    rows = sum(counts.values())
    if not (is_scale or is_yes_no(counts)):
        covered = sum(count for count in counts.values() if count >= least)
        if not covered or (covered < LEAST_COVER * rows and not declared):
            return _identifiers(len(counts), rows)
        if getattr(series.dtype, "ordered", False) and not declared and least > LEAST_ROWS:
            series = series.cat.as_unordered()  # so that its small levels are pooled
    column = Category.learn(name, series, counts, int(least), pool=not as_written)
    if column.varies:
        return column
    return RARE


def _constant(rows: int) -> str:
    """An imputer keeps a constant, so one person's remark must not pass for one."""
    return CONSTANT if rows >= LEAST_ROWS else RARE


def _identifiers(different: int, rows: int) -> str:
    return PEOPLE if rows >= REPEATED_ROWS * different else UNIQUE
