"""SPSS, Stata and SAS files, with their labels. Declared missing values are blank."""

import itertools
from collections.abc import Iterator
from typing import Any, BinaryIO

import numpy as np
import pandas as pd

from howsure.files.formats import finished
from howsure.files.options import Options


def read(function: str, stream: BinaryIO, options: Options) -> Iterator[pd.DataFrame]:
    """`function` names the reader in pyreadstat."""
    import pyreadstat

    def load(**which: Any) -> Any:
        stream.seek(0)
        return getattr(pyreadstat, function)(stream, encoding=options.encoding, **which)

    # Parts are long, as reaching one can mean reading all that comes before it.
    size = 10 * (options.rows(load(metadataonly=True)[1].number_columns) or 0)
    first, meta = load(row_limit=size)

    def parts() -> Iterator[pd.DataFrame]:
        yield first
        for offset in itertools.count(size, size) if len(first) == size > 0 else []:
            if not len(table := load(row_offset=offset, row_limit=size)[0]):
                return
            yield table

    # A scale on which only some points have a label stays a column of numbers.
    labels, measures = dict(meta.variable_value_labels), meta.variable_measure
    for table in parts() if labels else []:
        for name, own in list(labels.items()):
            if measures.get(name) != "nominal" and not table[name].dropna().isin(own).all():
                del labels[name]
    tables = (_converted(table, labels, measures) for table in parts())
    return finished(tables, options, labels=meta.column_names_to_labels)


def _converted(
    table: pd.DataFrame, labels: dict[str, dict[Any, str]], measures: dict[str, str]
) -> pd.DataFrame:
    for name, own in labels.items():
        values = sorted(table[name].dropna().unique())
        levels = {value: own.get(value, f"{value}".removesuffix(".0")) for value in values}
        ordered = measures.get(name) == "ordinal"
        kind = pd.CategoricalDtype(list(dict.fromkeys(levels.values())), ordered)
        table[name] = table[name].map(levels).astype(kind)
    for name, cells in table.select_dtypes("object").items():
        if pd.api.types.infer_dtype(cells) in ("date", "datetime"):
            table[name] = np.array(cells.where(cells.notna(), None), "datetime64[us]")
    return table
