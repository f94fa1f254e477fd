"""The formats that libraries read for us. Each reader yields tables indexed for messages."""

import io
import json
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import pandas as pd

from howsure.errors import HowsureError, listed
from howsure.files.layout import SAMPLE_ROWS, column_names, find_header, without_footer
from howsure.files.options import Options, check_names
from howsure.files.text import blocks
from howsure.files.values import Interpreter


def _finished(
    table: pd.DataFrame, options: Options, first: int | None = 1, **wording: Any
) -> pd.DataFrame:
    names = [str(name).strip() for name in table.columns]
    check_names(names)
    table = table.set_axis(names, axis=1)
    if first is not None:
        table.index = pd.RangeIndex(first, first + len(table), name="row")
    table = Interpreter(options, None, options.wanted(names), options.verbatim(names))(table)
    table.attrs = {
        kind: found
        for kind, texts in wording.items()
        if (found := {n: t for n, t in texts.items() if t})
    }
    return table


def excel(stream: BinaryIO, options: Options) -> Iterator[pd.DataFrame]:
    """The first sheet, unless another is named."""
    with pd.ExcelFile(stream, engine="calamine") as book:
        sheet = options.sheet or 0
        if sheet not in [*book.sheet_names, *range(len(book.sheet_names))]:
            raise HowsureError(f"There is no sheet {sheet!r}, only {listed(book.sheet_names)}.")
        grid = pd.read_excel(
            book, sheet, header=None, dtype=object, keep_default_na=False, na_values=[""]
        )
    grid.index = pd.RangeIndex(1, len(grid) + 1, name="row")
    grid = grid.dropna(axis=1, how="all")
    header = find_header(grid.iloc[:SAMPLE_ROWS].to_numpy().tolist())
    names = column_names(grid.iloc[header].tolist())
    body = grid.iloc[header + 1 :]
    body = without_footer(body, len(names), body.isna().all(axis=1).to_numpy())
    yield _finished(body.iloc[:, : len(names)].set_axis(names, axis=1), options, None)


def parquet(source: BinaryIO | Path, options: Options) -> Iterator[pd.DataFrame]:
    """A file, or a folder of them."""
    import pyarrow.dataset
    import pyarrow.parquet

    if not options.rows:
        parts = [pyarrow.parquet.read_table(source)]
    elif isinstance(source, Path):
        data = pyarrow.dataset.dataset(source, partitioning="hive")
        parts = data.to_batches(batch_size=options.rows, batch_readahead=1, fragment_readahead=1)
    else:
        parts = pyarrow.parquet.ParquetFile(source).iter_batches(options.rows)
    first = 1
    for part in parts:
        table = part.to_pandas()
        yield _finished(table.reset_index() if any(table.index.names) else table, options, first)
        first += len(table)


def json_lines(stream: BinaryIO, options: Options) -> Iterator[pd.DataFrame]:
    lines = "".join(blocks(stream, options)).split("\n")
    rows = json.loads("[" + "\n".join(f"{line}," if line.strip() else "" for line in lines) + "0]")
    yield _finished(pd.DataFrame(rows[:-1]), options)


def las(stream: BinaryIO, options: Options) -> Iterator[pd.DataFrame]:
    import lasio

    log = lasio.read(io.StringIO("".join(blocks(stream, options))), mnemonic_case="preserve")
    yield _finished(
        pd.DataFrame({curve.mnemonic: curve.data for curve in log.curves}),
        options,
        labels={curve.mnemonic: curve.descr for curve in log.curves},
        units={curve.mnemonic: curve.unit.strip("_") for curve in log.curves},
    )


def labelled(function: str) -> Callable[[BinaryIO, Options], Iterator[pd.DataFrame]]:
    """A reader for SPSS, Stata or SAS. Declared missing values are blank."""

    def read(stream: BinaryIO, options: Options) -> Iterator[pd.DataFrame]:
        import pyreadstat

        table, meta = getattr(pyreadstat, function)(stream, encoding=options.encoding)
        for name, labels in meta.variable_value_labels.items():
            table[name] = _with_labels(table[name], labels, meta.variable_measure.get(name))
        for name in table.select_dtypes("object"):
            if pd.api.types.infer_dtype(table[name]) in ("date", "datetime"):
                table[name] = np.array(
                    table[name].where(table[name].notna(), None), "datetime64[us]"
                )
        yield _finished(table, options, labels=meta.column_names_to_labels)

    return read


def _with_labels(series: pd.Series, labels: dict[Any, str], measure: str | None) -> pd.Series:
    """A scale on which only some points have a label stays a column of numbers."""
    values = sorted(series.dropna().unique())
    if not values or not (set(values) <= set(labels) or measure == "nominal"):
        return series
    levels = {value: labels.get(value, f"{value}".removesuffix(".0")) for value in values}
    kind = pd.CategoricalDtype(list(dict.fromkeys(levels.values())), ordered=measure == "ordinal")
    return series.map(levels).astype(kind)
