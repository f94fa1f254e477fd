"""CSV and its kin, as people really save them."""

from collections.abc import Iterator
from functools import reduce
from itertools import islice
from typing import BinaryIO, TextIO

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from howsure.errors import HowsureError
from howsure.files.footer import TAIL_ROWS, rows_before_notes, rows_before_notes_in
from howsure.files.header import HEAD_ROWS, Head, find_head
from howsure.files.options import Options
from howsure.files.records import Block, Dialect, blocks
from howsure.files.source import Source
from howsure.files.straight import straight_from_disk
from howsure.files.text import encoding_of, lines_of, opened

SAMPLE_CHARACTERS = 2**21
LEAST_SAMPLE_LINES = 5


def read(stream: BinaryIO, options: Options) -> Source:
    encoding = options.encoding or encoding_of(stream)
    skipped = 0 if isinstance(options.header, bool) else options.header - 1
    with opened(stream, encoding) as text:
        lines = _first_lines(text, skipped, options.last_row)
    dialect = Dialect.of(lines)
    with opened(stream, encoding) as text:
        rows = {}
        for first, last, cells in dialect.rows(islice(lines_of(text), skipped, None), skipped + 1):
            options.limits.check(0, len(cells))
            rows[first] = cells
            if last >= skipped + len(lines):
                break
    head = find_head(rows, "line", options, end=last + 1)

    is_plain = encoding == "utf-8" and head.first_row == 2 and not dialect.spaced
    is_plain &= not (options.cells or options.last_row or options.decimal) and len(head.names) > 1

    def straight() -> pd.DataFrame | None:
        sample = list(rows.values())
        table = straight_from_disk(stream, dialect.separator, sample, head.names, options)
        if table is None or table.iloc[-1].isna().all():
            return None
        return table.iloc[: rows_before_notes_in(table, options)]

    def parts(names: list[str]) -> Iterator[pd.DataFrame]:
        width = len(head.names)
        if is_plain and (table := straight()) is not None:
            yield table
            return
        with opened(stream, encoding) as text:
            for _ in islice(lines_of(text), head.first_row - 1):
                pass
            body = blocks(text, dialect, head.first_row, options.last_row, width, options.limits)
            for block in _without_notes(body, options.rows(width), options):
                yield _as_frame(block, head, names, dialect.separator)

    return Source(head.names, parts, head.attrs, dialect.separator)


def _first_lines(text: TextIO, skipped: int, last: int | None) -> list[str]:
    """Enough to find the separator and the header by."""
    lines, size = [], 0
    for line in islice(lines_of(text), skipped, min(skipped + HEAD_ROWS, last or 2**62)):
        lines.append(line)
        size += len(line)
        if size > SAMPLE_CHARACTERS and len(lines) >= LEAST_SAMPLE_LINES:
            break
    if not any(map(str.strip, lines)):
        raise HowsureError(f"The file is empty{f' from line {skipped + 1} on' if skipped else ''}.")
    if "".join(lines)[:4096].count("\0") > 8:
        raise HowsureError("This is not text. Give the file its proper ending, such as .xlsx.")
    return lines


def _without_notes(body: Iterator[Block], size: int | None, options: Options) -> Iterator[Block]:
    """Parts of `size` rows, or just one. The tail is held back until the end shows what it is."""
    held: list[Block] = []
    for block in body:
        held.append(block)
        if size and sum(map(len, held)) > size + TAIL_ROWS:
            rest = Block.joined(held)
            ready = _tail(rest).start // size * size
            for start in range(0, ready, size):
                yield rest[start : start + size]
            held = [rest[ready:]]
    rest = Block.joined(held)
    tail = _tail(rest)
    is_one_column = rest.cells.num_columns == 2  # where an empty line is a blank answer
    if options.last_row or is_one_column or not tail.stop:
        yield rest
        return
    columns = [column.to_pylist() for column in rest.cells[tail].columns[:-1]]
    cells = [[cell or "" for cell in row] for row in zip(*columns, strict=True)]
    rows = dict(zip(rest.lines[tail].tolist(), cells, strict=True))
    yield rest[: tail.start + rows_before_notes(rows, "line", options)]


def _tail(block: Block) -> slice:
    """The last rows, as far as the last that holds anything."""
    filled = reduce(pc.or_, map(pc.is_valid, block.cells.columns))
    places = np.flatnonzero(filled.to_numpy(zero_copy_only=False))
    end = int(places[-1]) + 1 if len(places) else 0
    return slice(max(end - TAIL_ROWS, 0), end)


def _as_frame(block: Block, head: Head, names: list[str], separator: str) -> pd.DataFrame:
    cells, lines = block.cells, block.lines
    spare = cells.column(len(head.names))
    if spare.null_count < len(spare):
        spilled = pc.index(pc.not_equal(pc.utf8_trim_whitespace(spare), ""), True).as_py()
        if spilled >= 0:
            raise HowsureError(
                f"Line {lines[spilled]} has more cells than the {len(head.names)} of the header. "
                f"Put text that holds {separator!r} in quotes, and give every column a name."
            )
    places = {name: place for place, name in enumerate(head.names)}
    cells = cells.select([places[name] for name in names])
    if block.is_gap.any():
        cells, lines = cells.filter(pa.array(~block.is_gap)), lines[~block.is_gap]
    columns = map(pd.arrays.ArrowExtensionArray, cells.columns)
    index = pd.Index(lines, name="line")
    return pd.DataFrame(dict(zip(names, columns, strict=True)), index, copy=False)
