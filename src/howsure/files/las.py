"""Well logs in the Log ASCII Standard."""

import io
from typing import Any, BinaryIO

import pandas as pd
lazy import lasio

from howsure.errors import HowsureError
from howsure.files.options import Options
from howsure.files.source import Source, unique_names, with_row_numbers
from howsure.files.text import encoding_of, lines_of, opened

WELL = "WELL"
"""The column that holds the well's name."""

NO_NAMES = "", "UNKNOWN", "WELL"


def read(stream: BinaryIO, options: Options, name: str) -> Source:
    """With the column WELL too, if the options expect one. `name` is the file's, for a well whose
    header has none."""
    log = read_log(stream, options)
    nulls = _values_of(log, "NULL")
    curves = dict(zip(unique_names(c.mnemonic for c in log.curves), log.curves, strict=True))
    table = pd.DataFrame({own: _blanked(curve.data, nulls) for own, curve in curves.items()})
    if WELL in options.known and WELL not in table:
        written = [str(value).strip() for value in _values_of(log, WELL)]
        table[WELL] = next((own for own in written if own.upper() not in NO_NAMES), name)
    attrs = {
        "labels": {own: curve.descr for own, curve in curves.items()},
        "units": {own: curve.unit.strip("_") for own, curve in curves.items()},
    }
    return Source(list(table), lambda names: with_row_numbers([table]), attrs)


def read_log(stream: BinaryIO, options: Options) -> Any:
    """As lasio has it."""
    lines, cells = [], 0
    with opened(stream, options.encoding or encoding_of(stream)) as text:
        for line in lines_of(text):
            lines.append(line)
            cells += len(line.split())
            if cells > options.limits.cells:
                raise options.limits.too_many_cells()
            options.limits.check(len(lines), 1)
    content = "".join(lines)
    head = lasio.read(io.StringIO(content), ignore_data=True)
    if "VERS" in head.version and str(head.version["VERS"].value).startswith("3"):
        raise HowsureError("LAS 3.0 cannot be read. Export the logs as LAS 2.0 or CSV.")
    log = lasio.read(io.StringIO(content), mnemonic_case="preserve")
    if not log.curves or not len(log.curves[0].data):
        raise HowsureError("It has no curves (~C), or no data (~A).")
    return log


def _values_of(log: Any, mnemonic: str) -> list[Any]:
    return [item.value for item in log.well if item.mnemonic.upper() == mnemonic]


def _blanked(data: Any, nulls: list[Any]) -> pd.Series:
    """One word makes lasio give a whole curve as text, with its nulls left in."""
    cells = pd.Series(data)
    numbers = pd.to_numeric(cells, errors="coerce")
    is_null = numbers.isin(nulls)
    if cells.dtype.kind != "f":
        is_null |= cells.isin(list(map(str, nulls)))
    return cells.mask(is_null)
