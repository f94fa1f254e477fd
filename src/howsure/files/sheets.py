"""Excel and OpenDocument workbooks."""

import datetime
import json
import pickle
import subprocess
import sys
import zipfile
from dataclasses import replace
from pathlib import Path
from typing import Any, BinaryIO

import pandas as pd

from howsure.columns.codebook import Notation
from howsure.errors import HowsureError, listed
from howsure.files.footer import rows_before_notes_in
from howsure.files.grid import as_text
from howsure.files.header import HEAD_ROWS, find_head
from howsure.files.options import Options
from howsure.files.source import Source

MOST_SHEET_CELLS = 50_000_000  # a sheet is held whole, at 100 bytes a cell


def read(stream: BinaryIO, options: Options) -> Source:
    """The first visible sheet that holds anything, unless another is named."""
    sheet = _sheet(stream, options)
    if "name" not in sheet:
        raise HowsureError(f"There is no sheet {options.sheet!r}, only {listed(sheet['names'])}.")
    options.on_sheets(sheet["names"], sheet["name"])
    others = [name for name in sheet["names"] if name != sheet["name"]]
    if others and options.sheet is None:
        options.notify(
            f"The sheet {sheet['name']!r} is read, and not {listed(others)}. "
            "Pass --sheet for another (sheet= in read_table)."
        )
    grid = pd.DataFrame([list(map(_value, row)) for row in sheet["cells"]], dtype=object)
    grid.index = pd.RangeIndex(len(grid), name="row") + sheet.get("first_row", 1)
    first_row = None if isinstance(options.header, bool) else options.header
    grid = grid.loc[first_row : options.last_row].dropna(axis=1, how="all")
    if grid.empty:
        raise HowsureError(f"The sheet {sheet['name']!r} is empty.")

    top = grid.iloc[:HEAD_ROWS]
    head = find_head(as_text(top), "row", options, end=top.index[-1] + 1)
    body = grid.loc[head.first_row :]
    if options.last_row is None and body.shape[1] > 1:
        body = body.loc[: body.last_valid_index()]
        body = body.iloc[: rows_before_notes_in(body, options)]
    if len(empty := body.index[body.isna().all(axis=1)]):
        options.notify(f"Empty rows inside the table count as rows of blanks: {listed(empty)}.")
    unnamed = [f"Unnamed: {place}" for place in range(len(head.names), body.shape[1])]
    table = body.set_axis([*head.names, *unnamed], axis=1)
    table = table.drop(columns=[name for name in unnamed if table[name].isna().all()])
    fractions = [name for name in table if _holds_fractions(table[name])]
    attrs = head.attrs | {"notations": dict.fromkeys(fractions, Notation.SHEET_FRACTIONS.value)}
    return Source(list(table.columns), lambda names: iter([table]), attrs)


def _holds_fractions(cells: pd.Series) -> bool:
    """Whether a column's numbers may be shown as percentages. The library gives no formats."""
    first = cells.dropna().iloc[:HEAD_ROWS]
    sizes = [abs(cell) for cell in first if type(cell) in (int, float) and cell]
    return 2 * sum(size <= 1 for size in sizes) >= len(sizes) > 0


def _sheet(stream: BinaryIO, options: Options) -> dict[str, Any]:
    """What `sheet_process` finds."""
    limits = replace(options.limits, cells=min(options.limits.cells, MOST_SHEET_CELLS))
    if zipfile.is_zipfile(stream):
        with zipfile.ZipFile(stream) as archive:
            limits.check_unpacked(sum(member.file_size for member in archive.infolist()))
    stream.seek(0)
    script = Path(__file__).with_name("sheet_process.py")
    settings = json.dumps([options.sheet, limits.cells, limits.rows + HEAD_ROWS])
    command = [sys.executable, "-P", str(script), settings]
    done = subprocess.run(command, input=stream.read(), capture_output=True, check=False)
    if done.returncode:
        report = done.stderr.decode(errors="replace").strip()
        if any(sign in report for sign in ("memory allocation", "MemoryError", "Cell limit")):
            raise limits.too_many_cells()
        raise ValueError(report.rpartition("\n")[2].partition(": ")[2] or "it is damaged")
    sheet: dict[str, Any] = pickle.loads(done.stdout)
    rows, columns = sheet.get("size", (0, 0))
    limits.check(rows if not sheet.get("cells") else 0, columns)
    return sheet


def _value(cell: Any) -> Any:
    """A sheet holds whole numbers as floats, and a duration under a day as a time."""
    if isinstance(cell, float):
        return int(cell) if cell.is_integer() and abs(cell) < 2**63 else cell
    if isinstance(cell, datetime.time):
        return pd.Timedelta(cell.isoformat())
    if isinstance(cell, datetime.date):
        return pd.Timestamp(cell)
    return None if cell == "" else cell
