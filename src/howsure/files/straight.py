"""A short cut for a long and tidy file, which pandas reads on all cores when it has the path."""

import io
import re
import warnings
from pathlib import Path
from typing import BinaryIO

import numpy as np
import pandas as pd
from pandas.api.types import infer_dtype

from howsure.files.options import Options
from howsure.files.text import LONGEST_LINE
from howsure.files.values import MOST_EXACT_DIGITS, settles

LEAST_BYTES = 2**22
WIDEST_TABLE = 1000  # in a wider table, Arrow is the quicker
BLOCK_BYTES = 2**17  # stays in the processor's cache


def straight_from_disk(
    stream: BinaryIO, separator: str, sample: list[list[str]], names: list[str], options: Options
) -> pd.DataFrame | None:
    """The table under a header on line 1; or None if pandas might read it in another way than we.

    Each line must be one row. A column of numbers must be whole, or have its decimal mark settled
    by the `sample` of first lines, so that no number in it can be read in two ways.
    """
    path = Path(str(getattr(stream, "name", ""))).absolute()
    if not isinstance(stream, io.BufferedReader) or not path.is_file():
        return None
    if path.stat().st_size < LEAST_BYTES or any(len(row) != len(names) for row in sample):
        return None
    if len(names) > WIDEST_TABLE or len(sample) < 2:
        return None
    if any(re.fullmatch(r"0\d+", cell) for row in sample for cell in row):
        return None
    mark = "," if separator == ";" else "."
    as_written = {*options.verbatim(names), *options.as_text(names)}
    if not (lines := _line_count(stream)):
        return None
    options.limits.check(lines, len(names))
    try:
        with warnings.catch_warnings(action="error", category=pd.errors.DtypeWarning):
            table = pd.read_csv(
                path,
                sep=separator,
                decimal=mark,
                header=0,
                names=names,
                dtype=dict.fromkeys(as_written, object),
                keep_default_na=False,
                na_values=[""] if as_written else ["", "NA"],
                compression=None,
            )
    except ValueError, pd.errors.DtypeWarning:
        return None
    mixed = [name for name in names if table[name].dtype == object and name not in as_written]
    if len(table) != lines - 1 or any(infer_dtype(table[name]) != "string" for name in mixed):
        return None

    unsettled = [
        table[name]
        for name, cells in zip(names, zip(*sample[1:], strict=True), strict=True)
        if table[name].dtype.kind in "fiu" and not any(settles(mark, cell) for cell in cells)
    ]
    if not all(map(_is_whole, unsettled)) or (unsettled and _has_zeros(stream, separator, mark)):
        return None
    table.index = pd.RangeIndex(2, lines + 1, name="line")
    return table


def _line_count(stream: BinaryIO) -> int:
    """Or 0 for a file with a NUL or a bare carriage return, which pandas treats in its own way."""
    stream.seek(0)
    count, last = 0, b"\n"
    while block := stream.read(BLOCK_BYTES) + stream.readline(LONGEST_LINE):
        data = np.frombuffer(block, np.uint8)
        newline = data == ord("\n")
        if b"\0" in block or (b"\r" in block and ((data[:-1] == ord("\r")) > newline[1:]).any()):
            return 0
        count += int(np.count_nonzero(newline))
        last = block[-1:]
    return count + (last != b"\n")


def _is_whole(series: pd.Series) -> bool:
    values = series.to_numpy(float)
    return not ((np.floor(values) < values) | (np.abs(values) >= 10**MOST_EXACT_DIGITS)).any()


def _has_zeros(stream: BinaryIO, separator: str, mark: str) -> bool:
    """Whether some cell has zeros that a whole number would lose, as 007 and 12.000 have."""
    stream.seek(0)
    while block := stream.read(BLOCK_BYTES) + stream.readline():
        data = np.frombuffer(b"\n" + block + b"\n\n\n", np.uint8)
        zero, digit = data == ord("0"), data - ord("0") < 10
        starts_a_cell = (data == ord(separator)) | (data <= ord('"'))  # or a space, or a newline
        padded = starts_a_cell[:-2] & zero[1:-1] & digit[2:]
        grouped = (data == ord(mark))[:-4] & zero[1:-3] & zero[2:-2] & zero[3:-1] & ~digit[4:]
        if padded.any() or grouped.any():
            return True
    return False
