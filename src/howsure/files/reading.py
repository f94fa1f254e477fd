"""Tables from files, in whichever format their name says."""

import bz2
import gzip
import lzma
import os
import sys
import zipfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Any, BinaryIO, cast

import pandas as pd

from howsure.errors import HowsureError, listed
from howsure.files import delimited, formats, labelled
from howsure.files.options import Options

Reader = Callable[[BinaryIO, Options], Iterator[pd.DataFrame]]

READERS: dict[str, Reader] = {
    **dict.fromkeys([".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"], formats.excel),
    **dict.fromkeys([".parquet", ".pq"], formats.parquet),
    **dict.fromkeys([".jsonl", ".ndjson", ".json"], formats.json_lines),
    **dict.fromkeys([".sav", ".zsav"], partial(labelled.read, "read_sav")),
    ".dta": partial(labelled.read, "read_dta"),
    ".sas7bdat": partial(labelled.read, "read_sas7bdat"),
    ".xpt": partial(labelled.read, "read_xport"),
    ".las": formats.las,
}
UNPACKERS: dict[str, Any] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}


def read_table(
    path: str | os.PathLike[str],
    *,
    sheet: str | int | None = None,
    decimal: str | None = None,
    dayfirst: bool | None = None,
    encoding: str | None = None,
) -> pd.DataFrame:
    """A CSV, TSV, Excel, Parquet, JSON Lines, SPSS, Stata, SAS or LAS file; "-" is standard input.

    Variable labels and units are in `attrs["labels"]` and `attrs["units"]`. The options are needed
    only where a file is ambiguous, and then the error says so.
    """
    return read_whole(path, Options(sheet, decimal, dayfirst, encoding)).reset_index(drop=True)


def read_whole(
    path: str | os.PathLike[str], options: Options, stream: BinaryIO | None = None
) -> pd.DataFrame:
    """Indexed by line or row, for messages."""
    (table,) = read_parts(path, options, stream)
    return table


def read_parts(
    path: str | os.PathLike[str], options: Options, stream: BinaryIO | None = None
) -> Iterator[pd.DataFrame]:
    """One table, or several with `options.cells`. With a `stream`, `path` is only its name."""
    name = Path(path)
    with ExitStack() as stack:
        if stream is None and name.is_dir():
            yield from formats.parquet(name, options)
            return
        if stream is None:
            stream = (
                sys.stdin.buffer if os.fspath(path) == "-" else stack.enter_context(name.open("rb"))
            )
        try:
            if name.suffix.lower() == ".zip":
                archive = stack.enter_context(zipfile.ZipFile(stream))
                files = [
                    n
                    for n in archive.namelist()
                    if not n.endswith("/") and not n.startswith("__MACOSX")
                ]
                if len(files) != 1:
                    raise HowsureError(f"The archive must hold one file, not {listed(files) or 0}.")
                stream = cast(BinaryIO, stack.enter_context(archive.open(files[0])))
                name = Path(files[0])
            elif unpack := UNPACKERS.get(name.suffix.lower()):
                stream, name = stack.enter_context(unpack(stream)), Path(name.stem)
            assert stream is not None
            yield from READERS.get(name.suffix.lower(), delimited.read)(stream, options)
        except HowsureError as error:
            raise HowsureError(f"{path}: {error}") from error
        except (MemoryError, Warning):
            raise
        except Exception as error:  # each format's library has errors of its own
            kind = name.suffix[1:].upper() or "a table"
            raise HowsureError(f"{path} cannot be read as {kind}: {str(error).strip()}") from error
