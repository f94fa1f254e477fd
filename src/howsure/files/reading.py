"""Tables from files, in whichever format their name says."""

import bz2
import gzip
import io
import lzma
import math
import os
import shutil
import sys
import tempfile
import zipfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager, nullcontext
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from typing import Any, BinaryIO

import pandas as pd

from howsure.columns.codes import matching
from howsure.errors import HowsureError, listed
from howsure.files import delimited, json_rows, labelled, las, parquet, sheets, wells
from howsure.files.interpreter import Interpreter
from howsure.files.options import MOST_CELLS_HELD, Limits, Options
from howsure.files.source import Source

type Where = str | os.PathLike[str] | list[Path]
"""A file or a folder; or several, of LAS files."""

Reader = Callable[[BinaryIO, Options], Source]

READERS: dict[str, Reader] = {
    **dict.fromkeys([".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"], sheets.read),
    **dict.fromkeys([".parquet", ".pq"], parquet.read),
    **dict.fromkeys([".jsonl", ".ndjson", ".json"], json_rows.read),
    **dict.fromkeys([".sav", ".zsav"], partial(labelled.read, "read_sav")),
    ".por": partial(labelled.read, "read_por"),
    ".dta": partial(labelled.read, "read_dta"),
    ".sas7bdat": partial(labelled.read, "read_sas7bdat"),
    ".xpt": partial(labelled.read, "read_xport"),
}
UNPACKERS: dict[str, Any] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
MOST_PIPED_IN_MEMORY = 2**27


def read_table(
    path: str | os.PathLike[str],
    *,
    sheet: str | int | None = None,
    decimal: str | None = None,
    dayfirst: bool | None = None,
    encoding: str | None = None,
    header: int | bool = True,
    last_row: int | None = None,
    text: str | Iterable[str] = (),
) -> pd.DataFrame:
    """A CSV, TSV, Excel, Parquet, JSON, SPSS, Stata, SAS or LAS file; "-" is standard input.

    A folder of LAS files gives one table, with each well's name in the column WELL.

    Variable labels, units and value labels are in `attrs`, as "labels", "units" and "codes". The
    options are needed only where a file is ambiguous, and then the error says so.

    Args:
        sheet: the name of a workbook's sheet, or its place from 0.
        decimal: "." or ",", for numbers such as 1,234.
        dayfirst: the order in dates such as 03/04/2024.
        encoding: of a text file, if not UTF-8, UTF-16 or Windows-1252.
        header: the number of the header's line or row, from 1. False names the columns x0, x1...
        last_row: the number of the table's last line or row.
        text: names or patterns of columns to keep as written, such as codes 250.1 and 250.10.
    """
    patterns = [text] if isinstance(text, str) else list(text)

    def as_text(names: list[str]) -> list[str]:
        return [name for pattern in patterns for name in matching(pattern, names, "text")]

    options = Options(sheet, decimal, dayfirst, encoding, header, last_row, as_text=as_text)
    return read_whole(path, options).reset_index(drop=True)


def read_whole(path: Where, options: Options, stream: BinaryIO | None = None) -> pd.DataFrame:
    """Indexed by line or row, for messages."""
    limits = replace(options.limits, cells=min(options.limits.cells, MOST_CELLS_HELD))
    (table,) = read_parts(path, replace(options, limits=limits), stream)
    return table


def read_parts(
    path: Where, options: Options, stream: BinaryIO | None = None
) -> Iterator[pd.DataFrame]:
    """One table, or several with `options.cells`. With a `stream`, `path` is only its name."""
    options = replace(options, notify=cache(options.notify))  # once, however often it is read
    paths = path if isinstance(path, list) else [path]
    with ExitStack() as stack:
        if stream is None and (logs := wells.logs_among(paths)):
            source = wells.joined({log: _well(log, options) for log in logs})
        elif stream is None and Path(paths[0]).is_dir():
            stack.enter_context(naming(paths[0], "Parquet"))
            source = parquet.read(Path(paths[0]), options)
        else:
            source = _source(paths[0], options, stream, stack)
        yield from Interpreter.of(source, options).tables(source)


def read_log(path: Path, options: Options) -> Any:
    """A LAS file, as lasio has it."""
    with ExitStack() as stack:
        stream, ending = _content(path, options, None, stack)
        if ending != ".las":
            raise HowsureError("Only a LAS file can be written again as one. Write CSV instead.")
        return las.read_log(stream, options)


def _well(path: Path, options: Options) -> Source:
    with ExitStack() as stack:
        return _source(path, replace(options, known=(las.WELL,)), None, stack)


def _source(
    path: str | os.PathLike[str], options: Options, stream: BinaryIO | None, stack: ExitStack
) -> Source:
    stream, ending = _content(path, options, stream, stack)
    if ending == ".las":
        return las.read(stream, options, Path(path).stem)
    return READERS.get(ending, delimited.read)(stream, options)


def _content(
    path: str | os.PathLike[str], options: Options, stream: BinaryIO | None, stack: ExitStack
) -> tuple[BinaryIO, str]:
    """And its name's ending. Until `stack` closes, any fault is put down to this file."""
    stream = stream or stack.enter_context(_opened(path))
    with naming(path, "an archive"):
        stream, ending = _unpacked(stream, Path(path), options.limits, stack)
    stack.enter_context(naming(path, ending[1:].upper() or "a table"))
    return stream, ending


@contextmanager
def naming(path: str | os.PathLike[str], kind: str) -> Iterator[None]:
    """Make every fault in a file an error of ours that names it."""
    try:
        yield
    except HowsureError as error:
        raise HowsureError(f"{path}: {error}") from error
    except MemoryError, Warning:
        raise
    except Exception as error:  # each format's library has errors of its own
        raise HowsureError(f"{path} cannot be read as {kind}: {str(error).strip()}") from error


@contextmanager
def _opened(path: str | os.PathLike[str]) -> Iterator[Any]:
    """A file is read more than once, so a pipe is copied: if long, to a file without a name."""
    is_piped = os.fspath(path) == "-"
    with nullcontext(sys.stdin.buffer) if is_piped else Path(path).open("rb") as stream:
        if stream.seekable() and not stream.tell():
            yield stream
            return
        with tempfile.SpooledTemporaryFile(MOST_PIPED_IN_MEMORY) as copy:
            shutil.copyfileobj(stream, copy)
            yield copy


def _unpacked(stream: Any, name: Path, limits: Limits, stack: ExitStack) -> tuple[BinaryIO, str]:
    """What a compressed file holds, and the ending of its name."""
    if name.suffix.lower() == ".zip":
        archive = stack.enter_context(zipfile.ZipFile(stream))
        files = [n for n in archive.namelist() if not n.endswith("/") and n[:8] != "__MACOSX"]
        if len(files) != 1:
            raise HowsureError(f"The archive must hold one file, not {listed(files) or 0}.")
        stream, name = stack.enter_context(archive.open(files[0])), Path(files[0])
    elif unpack := UNPACKERS.get(name.suffix.lower()):
        stream, name = stack.enter_context(unpack(stream)), Path(name.stem)
    else:
        return stream, name.suffix.lower()
    if math.isfinite(limits.unpacked):
        content = stream.read(int(limits.unpacked) + 1)
        limits.check_unpacked(len(content))
        stream = io.BytesIO(content)
    return stream, name.suffix.lower()
