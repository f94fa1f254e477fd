"""The formats that libraries read for us. Each reader yields tables indexed for messages."""

import io
import itertools
import json
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, BinaryIO

import pandas as pd

from howsure.errors import HowsureError, listed
from howsure.files.layout import SAMPLE_ROWS, column_names, find_header, without_footer
from howsure.files.options import Options, check_names
from howsure.files.text import blocks
from howsure.files.values import Interpreter


def finished(
    parts: Iterable[pd.DataFrame], options: Options, first: int | None = 1, **wording: Any
) -> Iterator[pd.DataFrame]:
    """The `parts` have the same columns. Their rows are numbered from `first`, if given."""
    interpret = None
    attrs = {kind: {n: t for n, t in texts.items() if t} for kind, texts in wording.items()}
    for part in parts:
        names = [str(name).strip() for name in part.columns]
        check_names(names)
        interpret = interpret or Interpreter(
            options, None, options.wanted(names), options.verbatim(names)
        )
        table = part.set_axis(names, axis=1)
        if first is not None:
            table.index = pd.RangeIndex(first, first + len(table), name="row")
            first += len(table)
        table = interpret(table)
        table.attrs = {kind: texts for kind, texts in attrs.items() if texts}
        yield table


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
    return finished([body.iloc[:, : len(names)].set_axis(names, axis=1)], options, None)


def parquet(source: BinaryIO | Path, options: Options) -> Iterator[pd.DataFrame]:
    """A file, or a folder of them."""
    import pyarrow.dataset
    import pyarrow.parquet

    if not options.cells:
        parts = [pyarrow.parquet.read_table(source)]
    elif isinstance(source, Path):
        data = pyarrow.dataset.dataset(source, partitioning="hive")
        rows = options.rows(len(data.schema))
        parts = data.to_batches(batch_size=rows, batch_readahead=1, fragment_readahead=1)
    else:
        file = pyarrow.parquet.ParquetFile(source)
        parts = file.iter_batches(options.rows(file.metadata.num_columns))

    def converted(part: Any) -> pd.DataFrame:
        # With a blank among them, long ids would become floats, and lose digits.
        exact = {pyarrow.int64(): pd.Int64Dtype(), pyarrow.uint64(): pd.UInt64Dtype()}
        copied = options.verbatim(part.schema.names)
        table = part.to_pandas(types_mapper=exact.get if copied else None)
        return table.reset_index() if any(table.index.names) else table

    return finished(map(converted, parts), options)


def json_lines(stream: BinaryIO, options: Options) -> Iterator[pd.DataFrame]:
    def rows() -> Iterator[Any]:
        lines = (line for text in blocks(stream, options) for line in io.StringIO(text))
        for number, line in enumerate(lines, start=1):
            if not line.strip():
                continue
            try:
                row = json.loads(line)
            except json.JSONDecodeError as error:
                raise HowsureError(f"Line {number} is not JSON: {error.msg}.") from error
            if not isinstance(row, dict):
                raise HowsureError(f'Line {number} must be one row, such as {{"age": 40}}.')
            yield row

    if not options.cells or not stream.seekable():
        return finished([pd.DataFrame(rows(), dtype=object)], options)
    names = list(dict.fromkeys(name for row in rows() for name in row))  # any row may add one
    stream.seek(0)
    left, size = rows(), options.rows(len(names))
    parts = iter(lambda: list(itertools.islice(left, size)), [])
    return finished((pd.DataFrame(part, columns=names, dtype=object) for part in parts), options)


def las(stream: BinaryIO, options: Options) -> Iterator[pd.DataFrame]:
    import lasio

    log = lasio.read(io.StringIO("".join(blocks(stream, options))), mnemonic_case="preserve")
    return finished(
        [pd.DataFrame({curve.mnemonic: curve.data for curve in log.curves})],
        options,
        labels={curve.mnemonic: curve.descr for curve in log.curves},
        units={curve.mnemonic: curve.unit.strip("_") for curve in log.curves},
    )
