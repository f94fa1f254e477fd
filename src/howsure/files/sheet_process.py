"""Reads one sheet of a workbook, as a process of its own.

A few kilobytes can describe billions of cells, and the library sets memory aside for them all
before it tells their number. So this runs with its memory capped. It takes the sheet's name and
the limits as JSON in its argument, and the workbook on standard input. It writes a pickled dict.
"""

import io
import json
import pickle
import sys
from contextlib import suppress
from typing import Any

from python_calamine import CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

BYTES_PER_CELL = 100  # 32 in the library, and the rest as a Python object
SPARE_BYTES = 2**27


def read(content: bytes, wanted: str | int | None, cells: int, rows: float) -> dict[str, Any]:
    """The sheets' names; and of the one chosen its name, size and, if within limits, cells."""
    book = CalamineWorkbook.from_filelike(io.BytesIO(content))
    sheets = [sheet for sheet in book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
    names = [sheet.name for sheet in sheets]
    visible = [sheet.name for sheet in sheets if sheet.visible == SheetVisibleEnum.Visible]
    if wanted is None:
        candidates = visible or names
    else:
        candidates = [name for place, name in enumerate(names) if wanted in (name, place)]
    found: dict[str, Any] = {"names": names}
    for name in candidates:
        sheet = book.get_sheet_by_name(name)
        found |= {"name": name, "size": (sheet.height, sheet.width), "cells": []}
        if sheet.start is None:
            continue
        if sheet.height * sheet.width <= cells and sheet.height <= rows:
            found |= {"cells": sheet.to_python(), "first_row": sheet.start[0] + 1}
        break
    return found


def main() -> None:
    wanted, cells, rows = json.loads(sys.argv[1])
    content = sys.stdin.buffer.read()
    with suppress(ImportError, ValueError, OSError):  # not every system has such limits
        import resource

        most = SPARE_BYTES + 2 * len(content) + BYTES_PER_CELL * cells
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        resource.setrlimit(resource.RLIMIT_AS, (most, most))
    pickle.dump(read(content, wanted, cells, rows), sys.stdout.buffer)


if __name__ == "__main__":
    main()
