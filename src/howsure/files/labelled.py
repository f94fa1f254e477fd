"""SPSS, Stata and SAS files, with their labels. Declared missing values are blank."""

import math
import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import pandas as pd
lazy import pyreadstat

from howsure.files.options import Options
from howsure.files.source import Source, unique_names, with_row_numbers

Labels = dict[Any, str]

SECOND_MS, DAY_MS = 1000, 86_400_000  # in milliseconds
SPSS_TIMES = [
    (r"[AEJS]?DATE|QYR|MOYR|WKYR|YMDHMS", "1582-10-14", SECOND_MS),
    (r"[DM]?TIME", None, SECOND_MS),
]
STATA_TIMES = [
    (r"%-?t?d", "1960-01-01", DAY_MS),
    (r"%-?t[cC][HhMmSs:.]+$", None, 1),
    (r"%-?t[cC]", "1960-01-01", 1),
]
SAS_TIMES = [
    (
        r"DATETIME|DATEAMPM|[BE]8601D[TZNX]|IS8601D[TZN]|NLDATM|MDYAMPM|DTDATE",
        "1960-01-01",
        SECOND_MS,
    ),
    (r"TIME|HHMM|MMSS|HOUR|TOD|[BE]8601TM|IS8601TM", None, SECOND_MS),
    (
        r"DATE|DDMMYY|MMDDYY|YYMM|MMYY|MONYY|YYMON|YYQ|WEEKDAT|WORDDAT|JULIAN|NLDATE|EURDF"
        r"|[BE]8601DA|IS8601DA",
        "1960-01-01",
        DAY_MS,
    ),
]
TIMES: dict[str, list[tuple[str, str | None, int]]] = {
    "read_sav": SPSS_TIMES,
    "read_por": SPSS_TIMES,
    "read_dta": STATA_TIMES,
    "read_sas7bdat": SAS_TIMES,
    "read_xport": SAS_TIMES,
}
"""By reader: how a display format starts, its first day (None for a duration), its unit."""

MOST_STRAYS = 0.1  # the share of rows that may lie unlabelled between a category's codes


def read(function: str, stream: BinaryIO, options: Options) -> Source:
    """`function` names the reader in pyreadstat."""
    stated = {"encoding": options.encoding} if options.encoding else {}

    def load(**which: Any) -> Any:
        stream.seek(0)
        reader = getattr(pyreadstat, function)
        return reader(stream, disable_datetime_conversion=True, **stated, **which)

    meta = load(metadataonly=True)[1]
    own_names, limits = meta.column_names, options.limits
    names = dict(zip(own_names, unique_names(own_names), strict=True))
    limits.check(meta.number_rows or 0, len(names))
    # Parts are long, as reaching one can mean reading all that comes before it.
    size = 10 * (options.rows(len(names)) or 0)
    most = min(limits.rows, limits.cells / max(len(names), 1))
    if math.isfinite(most):  # not every file states its number of rows
        size = min(size or math.inf, int(most) + 1)  # type: ignore[assignment]
    first = load(row_limit=min(size, 2**31 - 1))[0]

    def raw_parts() -> Iterator[pd.DataFrame]:
        table, rows = first, 0
        while True:
            rows += len(table)
            limits.check(rows, len(names))
            yield table
            if not len(table) == size > 0:
                return
            table = load(row_offset=rows, row_limit=size)[0]
            if not len(table):
                return

    labels = {**_catalogue(stream, meta, options), **meta.variable_value_labels}
    counts: dict[str, Counter[Any]] = {name: Counter() for name in labels}
    for table in raw_parts() if labels else []:
        for name, seen in counts.items():
            seen.update(table[name].value_counts().to_dict())
    levels = {
        name: _levels(labels[name], seen)
        for name, seen in counts.items()
        if _is_category(labels[name], seen)
    }

    def converted(table: pd.DataFrame) -> pd.DataFrame:
        columns = {}
        for name, cells in table.items():
            if name in levels:
                ordered = meta.variable_measure.get(name) == "ordinal"
                kind = pd.CategoricalDtype(list(dict.fromkeys(levels[name].values())), ordered)
                columns[names[name]] = cells.map(levels[name]).astype(kind)
            else:
                form = meta.original_variable_types.get(name) or ""
                columns[names[name]] = _as_times(cells, form, TIMES[function])
        return pd.DataFrame(columns, copy=False)

    attrs = {
        "labels": {names[name]: text for name, text in meta.column_names_to_labels.items()},
        "codes": {names[name]: own for name, own in labels.items()},
    }
    return Source(
        list(names.values()), lambda _: with_row_numbers(map(converted, raw_parts())), attrs
    )


def _catalogue(stream: BinaryIO, meta: Any, options: Options) -> dict[str, Labels]:
    """SAS keeps value labels in a file of their own, beside the data."""
    path = Path(str(getattr(stream, "name", "")))
    if path.suffix.lower() != ".sas7bdat" or not path.is_file():
        return {}
    beside = sorted(path.parent.glob("*.sas7bcat"))
    chosen = [one for stem in (path.stem, "formats") for one in beside if one.stem == stem]
    if not chosen:
        if beside:
            options.notify(f"For the labels in {beside[0].name}, name it {path.stem}.sas7bcat.")
        return {}
    options.notify(f"Value labels come from {chosen[0].name}.")
    formats = pyreadstat.read_sas7bcat(chosen[0], encoding=options.encoding)[1].value_labels
    return {name: formats[form] for name, form in meta.variable_to_label.items() if form in formats}


def _is_category(labels: Labels, seen: Counter[Any]) -> bool:
    """A few stray codes leave a category what it is. A scale with labelled points is a number."""
    if any(isinstance(value, str) for value in seen):
        return True
    codes = [code for code in labels if not isinstance(code, str)]  # Stata's .a is a blank
    strays = [value for value in seen if value not in labels]
    if len(codes) < 2 or len(strays) > len(codes):
        return False
    between = sum(seen[value] for value in strays if min(codes) < value < max(codes))
    return between <= MOST_STRAYS * seen.total()


def _levels(labels: Labels, seen: Counter[Any]) -> Labels:
    """The level for each value that occurs, in the order of the codes."""
    values = sorted(value for value in seen if value != "")
    return {value: labels.get(value) or f"{value}".removesuffix(".0") for value in values}


def _as_times(cells: pd.Series, form: str, times: list[tuple[str, str | None, int]]) -> pd.Series:
    """Numbers that the file displays as dates or durations, as these."""
    for start, epoch, unit in times:
        if re.match(start, form) and pd.api.types.infer_dtype(cells) != "string":
            spans = np.round(cells.to_numpy(float, na_value=np.nan) * unit).astype(
                "timedelta64[ms]"
            )
            return pd.Series(spans if epoch is None else np.datetime64(epoch) + spans, cells.index)
    return cells
