"""What was made of a training table's cells, wherever that is not just what they say.

Remarks are saved with the model, so they quote only codes and labels that many rows share.
"""

import re
from collections.abc import Iterator

import numpy as np
import pandas as pd

from howsure.arrays import Array
from howsure.columns import codes, kinds
from howsure.columns.category import Category
from howsure.columns.labels import merged_spellings, spelling
from howsure.columns.number import Number
from howsure.columns.parsing import limits_in, parse_numbers
from howsure.columns.schema import Cells, Schema
from howsure.errors import counted, listed

NO_ANSWER = re.compile(
    r"refus|declin|n.t know|unknown|missing|not (asked|app|ascert|stated)|no answer"
)
REMEDIES = {
    kinds.PEOPLE: " If its rows belong together, as one person's visits do, pass --group (group=). "
    "If it holds no people, pass --categorical (categorical=)."
}


def remarks_on(schema: Schema, cells: Cells, table: pd.DataFrame) -> list[str]:
    by_reason: dict[str, list[str]] = {}
    for name, why in schema.left_out.items():
        by_reason.setdefault(why, []).append(name)
    remarks = [
        f"Left out ({why}): {listed(names, 20)}.{REMEDIES.get(why, '')}"
        for why, names in by_reason.items()
    ]
    for name, ticks in schema.ticks.items():
        remarks.append(f"Column {name!r}: each box becomes a yes/no column: {listed(ticks.boxes)}.")
    remarks += remarks_on_skips(schema)
    unfamiliar = cells.unfamiliar if cells.skipped is None else cells.unfamiliar & ~cells.skipped
    for column, values, odd in zip(schema.columns, cells.values, unfamiliar, strict=True):
        if column.name not in table:
            continue
        series = table[column.name]
        if isinstance(column, Number):
            found = _on_numbers(column, series, values, odd, schema.codebook.labels)
        else:
            found = _on_labels(column, series, odd)
        remarks += [f"Column {column.name!r}: {remark}" for remark in found]
    return remarks


def remarks_on_skips(schema: Schema) -> Iterator[str]:
    conditions: dict[str, list[str]] = {}
    for skip in schema.skips:
        conditions.setdefault(schema.columns[skip.column].name, []).append(
            skip.where(schema.columns)
        )
    alike: dict[str, list[str]] = {}
    for name, own in conditions.items():
        alike.setdefault(", or where ".join(own), []).append(name)
    for condition, names in alike.items():
        yield (
            f"Does not apply where {condition}: {listed(names, 20)}. There it is not filled, asked "
            "for or used. If such a blank is only unknown, pass --applies (skips=)."
        )


def _rows(chosen: Array) -> str:
    return counted(int(chosen.sum()), "row")


def _on_numbers(
    column: Number, series: pd.Series, values: Array, odd: Array, labels: dict[str, dict[str, str]]
) -> Iterator[str]:
    blank = np.isnan(values)
    if (coded := odd & blank).any():
        written = codes.written(parse_numbers(series[coded])[0])
        yield f"{written} looks like a code, and counts as blank in {_rows(coded)}."
    if (far := odd & ~blank).any():
        yield (
            f"values far outside {column.describe()[1]}, in {_rows(far)}, are used with bounded "
            "influence. Correct any that are slips."
        )
    if (limits := limits_in(series)).any():
        yield f"a limit, written with < or >, counts as its own number in {_rows(limits)}."
    if column.unit != "number":
        return

    distinct = np.unique(values[~blank])
    own = labels.get(column.name, {})
    doubtful = dict.fromkeys(codes.suspects(distinct), "may be a code for a missing answer")
    for value in distinct if own else []:
        label = own.get(spelling(value), "")
        if label and (
            value in doubtful or value in codes.CODE_FORMS or NO_ANSWER.search(label.lower())
        ):
            doubtful[value] = f"is labelled {label!r}, and may be a code for a missing answer"
    for text in dict.fromkeys(doubtful.values()):
        alike = np.array([code for code in doubtful if doubtful[code] == text])
        yield f"{codes.written(alike)} {text}. {codes.remedy(column.name, alike[0])}"


def _on_labels(column: Category, series: pd.Series, odd: Array) -> Iterator[str]:
    if odd.any():
        fate = "are pooled" if column.pooled else "count as blank"
        yield f"labels too rare to learn from, in {_rows(odd)}, {fate}."
    if column.holds_text and (merged := merged_spellings(series, column.levels)):
        yield f"spellings are merged: {merged}."
