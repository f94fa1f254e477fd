"""JSON: one row on each line, or one array of rows."""

import json
from collections.abc import Iterator
from itertools import islice
from typing import Any, BinaryIO, TextIO

import pandas as pd

from howsure.errors import HowsureError
from howsure.files.options import Limits, Options
from howsure.files.source import Source, unique_names, with_row_numbers
from howsure.files.text import encoding_of, lines_of, opened

BLOCK_CHARACTERS = 2**20
NESTED = {dict, list}


def read(stream: BinaryIO, options: Options) -> Source:
    encoding = options.encoding or encoding_of(stream)
    with opened(stream, encoding) as text:
        _check_size(text, options.limits)

    def rows() -> Iterator[dict[str, Any]]:
        with opened(stream, encoding) as text:
            is_array = text.read(BLOCK_CHARACTERS).lstrip().startswith("[")
        with opened(stream, encoding) as text:
            yield from _array(text) if is_array else _lines(text)

    held = None if options.cells else list(rows())
    keys: dict[str, Any] = {}
    for count, row in enumerate(rows() if held is None else held, start=1):
        keys |= row  # any row may add a column
        options.limits.check(count, len(keys))
    names = unique_names(keys)

    def parts(wanted: list[str]) -> Iterator[pd.DataFrame]:
        left, size = rows() if held is None else iter(held), options.rows(len(names))
        part = list(islice(left, size))
        while True:
            yield pd.DataFrame(part, columns=list(keys), dtype=object).set_axis(names, axis=1)
            if not (part := list(islice(left, size))):
                return

    return Source(names, lambda wanted: with_row_numbers(parts(wanted)))


def _check_size(text: TextIO, limits: Limits) -> None:
    """Before anything is parsed: a row starts with a brace, and a comma follows a cell."""
    rows = cells = 0
    while block := text.read(BLOCK_CHARACTERS):
        rows += block.count("{")
        cells += block.count(",")
        if cells > limits.cells:
            raise limits.too_many_cells()
        limits.check(rows, 1)


def _array(text: TextIO) -> Iterator[dict[str, Any]]:
    for number, row in enumerate(_parsed(text.read(), 1), start=1):
        yield _checked(row, f"Item {number}")


def _lines(text: TextIO) -> Iterator[dict[str, Any]]:
    for number, line in enumerate(lines_of(text), start=1):
        if line.strip():
            yield _checked(_parsed(line.rstrip(), number), f"Line {number}")


def _parsed(text: str, first_line: int) -> Any:
    try:
        return json.loads(text)
    except json.JSONDecodeError as error:
        raise HowsureError(
            f"Line {first_line + error.lineno - 1} is not JSON: {error.msg}. "
            "The file must hold an array of rows, or one row on each line."
        ) from error


def _checked(row: Any, where: str) -> dict[str, Any]:
    if not isinstance(row, dict) or _holds_a_table(row):
        raise HowsureError(f'{where} must be one row, such as {{"age": 40}}.')
    return row


def _holds_a_table(row: dict[str, Any]) -> bool:
    """Whole columns, or rows under some key."""
    return bool(row) and NESTED.issuperset(map(type, row.values()))
