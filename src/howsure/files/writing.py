"""Tables to CSV, TSV, Parquet or Excel, part by part."""

import gzip
import io
import os
import sys
from collections.abc import Container, Iterable
from contextlib import ExitStack
from pathlib import Path
from typing import IO, Any

import pandas as pd
import pyarrow.csv
lazy from pyarrow import parquet

from howsure.errors import HowsureError
from howsure.files.atomic import replacing
from howsure.files.options import VERBATIM

MOST_EXCEL_ROWS, MOST_EXCEL_COLUMNS = 2**20 - 1, 2**14
NUMBER = r"[+-]([\d.,]*|[\d.,]+[eE][+-]?\d+)"
TEXT_ENDINGS = {"": ",", ".csv": ",", ".txt": ",", ".tsv": "\t"}
"""And the separator for each."""

PARQUET_ENDINGS = ".parquet", ".pq"


def ending_of(path: str | os.PathLike[str]) -> str:
    """The format that an output's name asks for, if it is one that can be written."""
    name = Path(path).name.lower()
    ending = Path(name.removesuffix(".gz")).suffix
    if ending not in (*TEXT_ENDINGS, *PARQUET_ENDINGS, ".xlsx"):
        raise HowsureError(f"Cannot write {path}. Use .csv, .tsv, .csv.gz, .parquet or .xlsx.")
    return ending


def write_table(parts: Iterable[pd.DataFrame], path: str | os.PathLike[str] | None) -> None:
    """In the format that the name says; without a path, CSV on standard output."""
    if path is None or os.fspath(path) == "-":
        write_csv(parts, sys.stdout.buffer)
        sys.stdout.buffer.flush()
        return
    kind = ending_of(path)
    with ExitStack() as stack:
        stream: Any = stack.enter_context(replacing(path))
        if os.fspath(path).lower().endswith(".gz"):
            stream = stack.enter_context(gzip.open(stream, "wb"))
        if kind in PARQUET_ENDINGS:
            _parquet(parts, stream)
        elif kind == ".xlsx":
            write_excel(parts, stream)
        else:
            write_csv(parts, stream, TEXT_ENDINGS[kind])


def write_csv(parts: Iterable[pd.DataFrame], stream: IO[bytes], separator: str = ",") -> None:
    """Text that a spreadsheet would run as a formula gets a leading apostrophe."""
    for number, table in enumerate(parts):
        if not number:
            names = _inert(table.columns.to_series()).tolist()
            header = table[:0].to_csv(sep=separator, index=False, header=names, lineterminator="\n")
            stream.write(header.encode())
        columns = {name: _cells(series) for name, series in table.items()}
        texts = [cells for cells in columns.values() if cells.dtype == "string"]
        quoted = any(cells.str.contains(f'["\r\n{separator}]').any() for cells in texts)
        options = pyarrow.csv.WriteOptions(
            include_header=False, delimiter=separator, quoting_style="needed" if quoted else "none"
        )
        pyarrow.csv.write_csv(pyarrow.table(columns), stream, options)


def _cells(series: pd.Series) -> pd.Series:
    """Arrow writes numbers ten times as fast as pandas, but would give a long id an exponent."""
    if series.dtype.kind in "fiu" and not (series.abs() >= 1e10).any():
        return series
    if series.dtype.kind == "f":
        return series.astype("string").str.removesuffix(".0")
    text = series.astype("string")
    return _inert(text).mask(text == "")


def _inert(text: pd.Series) -> pd.Series:
    is_formula = text.str.match(r"[=@\t\r+-]", na=False) & ~text.str.fullmatch(NUMBER, na=False)
    return text.mask(is_formula, "'" + text)


def _parquet(parts: Iterable[pd.DataFrame], stream: IO[bytes]) -> None:
    with ExitStack() as stack:
        writer = None
        for part in parts:
            texts = part.select_dtypes(["object", "category"])
            table = pyarrow.Table.from_pandas(
                part.astype(dict.fromkeys(texts, "string")), preserve_index=False
            )
            writer = writer or stack.enter_context(parquet.ParquetWriter(stream, table.schema))
            writer.write_table(table.cast(writer.schema))


def write_excel(parts: Iterable[pd.DataFrame], stream: IO[bytes]) -> None:
    tables, rows = [], 0
    for table in parts:
        tables.append(table)
        if (rows := rows + len(table)) > MOST_EXCEL_ROWS:
            raise HowsureError(f"Excel holds {MOST_EXCEL_ROWS:,} rows. Write CSV or Parquet.")
        if table.shape[1] > MOST_EXCEL_COLUMNS:
            raise HowsureError(f"Excel holds {MOST_EXCEL_COLUMNS:,} columns. Write CSV.")
    settings = {"strings_to_formulas": False, "strings_to_urls": False, "in_memory": True}
    book = io.BytesIO()
    with pd.ExcelWriter(book, engine="xlsxwriter", engine_kwargs={"options": settings}) as writer:
        # XlsxWriter takes {=...} for an array formula, whatever the settings.
        sheet = writer.book.add_worksheet("predictions")
        sheet.add_write_handler(
            str, lambda sheet, *cell: sheet.write_string(*cell) if cell[2] else None
        )
        sheet.add_write_handler(int, _long_as_text)
        whole = pd.concat(tables)  # Excel knows no time zones, and would show a duration as 0
        unshown = whole.select_dtypes(["datetimetz", "timedelta"])
        whole = whole.astype(dict.fromkeys(unshown, "string"))
        whole.to_excel(writer, sheet_name="predictions", index=False)
    stream.write(book.getvalue())


def _long_as_text(sheet: Any, row: int, column: int, number: int, *style: Any) -> Any:
    """Excel keeps 15 digits of a number."""
    return sheet.write_string(row, column, str(number)) if abs(number) >= 10**15 else None


def beside(table: pd.DataFrame, results: pd.DataFrame) -> pd.DataFrame:
    """The verbatim columns of `table`, then `results`."""
    names = [name.removeprefix(VERBATIM) for name in table if name.startswith(VERBATIM)]
    kept = {}
    for name, shown in kept_names(names, results.columns).items():
        cells = table[VERBATIM + name]
        is_binary = pd.api.types.infer_dtype(cells) == "bytes"
        kept[shown] = cells.map(bytes.hex, na_action="ignore") if is_binary else cells
    return pd.concat([pd.DataFrame(kept, table.index), results], axis=1)


def kept_names(names: list[str], results: Container[str]) -> dict[str, str]:
    """The output's name for each copied column. One with a result's name gets a suffix."""
    renamed: dict[str, str] = {}
    for name in names:
        shown = name
        while shown in results or (shown != name and shown in names):
            shown += "_input"
        renamed[name] = shown
    return renamed
