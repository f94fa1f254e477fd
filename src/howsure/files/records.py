"""Delimited text as rows of cells, a block at a time."""

import codecs
import csv
import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, islice, zip_longest
from typing import Self, TextIO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from howsure.arrays import Array
from howsure.errors import HowsureError
from howsure.files.options import MOST_COLUMNS, Limits
from howsure.files.text import LONGEST_LINE, lines_of, next_line

BLOCK_CHARACTERS = 2**22
PIECES = 8  # of a block, for Arrow's threads to share
BLOCK_CHARACTERS_PER_COLUMN = 1024  # each block costs a little for each column
SEPARATORS = "\t;,|"  # of two that fit equally well, the first is less likely to be in the text
ARROW_TEXT = pa.large_string()

csv.field_size_limit(max(csv.field_size_limit(), LONGEST_LINE))


@dataclass(frozen=True)
class Dialect:
    separator: str
    spaced: bool  # whether spaces follow the separators

    @classmethod
    def of(cls, lines: list[str]) -> Self:
        """The separator is the one that splits most `lines` into the same number of cells."""
        lines = [line for line in lines if line.strip()]

        def fit(separator: str) -> int:
            for line in lines:
                _check_width(line, separator)
            rows = csv.reader(lines, delimiter=separator, skipinitialspace=True)
            widths = Counter(len(row) for row in rows if len(row) > 1)
            return max(widths.values(), default=0)

        fits = {separator: fit(separator) for separator in SEPARATORS}
        separator = max(fits, key=fits.__getitem__) if any(fits.values()) else ","
        if stated := re.match(r'"?sep=([^"\n])', lines[0]):
            separator = stated[1]
        cells = chain.from_iterable(csv.reader(lines, delimiter=separator))
        return cls(separator, any(cell.startswith(" ") for cell in cells))

    def rows(self, lines: Iterable[str], first: int) -> Iterator[tuple[int, int, list[str]]]:
        """Each row's first and last line, and its cells, of which an empty line has none."""
        taken: list[str] = []

        def taking() -> Iterator[str]:
            for line in lines:
                _check_width(line, self.separator)
                taken.append(line)
                yield line
            if taken:
                raise _open_quote(first)

        for cells in csv.reader(taking(), delimiter=self.separator, skipinitialspace=self.spaced):
            if len(taken) > 1 and not self.closes_its_quotes(taken):
                raise _open_quote(first)
            is_empty = len(cells) < 2 and not taken[0].strip()
            yield first, first + len(taken) - 1, [] if is_empty else cells
            first += len(taken)
            taken.clear()

    def closes_its_quotes(self, lines: list[str]) -> bool:
        """A stray quote would swallow all the rows as far as the next one."""
        try:
            next(csv.reader(lines, delimiter=self.separator, skipinitialspace=True, strict=True))
        except csv.Error:
            return False
        return True


def _open_quote(line: int) -> HowsureError:
    return HowsureError(
        f'Line {line} opens a quote (") that is not closed at the end of a cell. Correct it.'
    )


def _check_width(line: str, separator: str) -> None:
    """Before the line is split. Text in quotes may hold many separators, hence the margin."""
    if len(line) > MOST_COLUMNS and line.count(separator) > 20 * MOST_COLUMNS:
        raise HowsureError(f"There are more columns than the limit of {MOST_COLUMNS:,}.")


@dataclass(frozen=True)
class Block:
    """Some rows, as columns of text. An empty cell is null."""

    cells: pa.Table
    lines: Array  # on which each row starts
    is_gap: Array  # which rows are empty lines, and so no rows of the table

    def __len__(self) -> int:
        return len(self.lines)

    def __getitem__(self, rows: slice) -> Block:
        return Block(self.cells[rows], self.lines[rows], self.is_gap[rows])

    @classmethod
    def joined(cls, blocks: list[Block]) -> Block:
        cells = pa.concat_tables([block.cells for block in blocks])
        lines = np.concatenate([block.lines for block in blocks])
        return cls(cells, lines, np.concatenate([block.is_gap for block in blocks]))


def blocks(
    text: TextIO, dialect: Dialect, first: int, last: int | None, width: int, limits: Limits
) -> Iterator[Block]:
    """The rest of `text`, which starts at line `first`, in `width` columns and one to spare.

    The spare column holds the first cell that a row has beyond the others, if any.
    """
    size = max(BLOCK_CHARACTERS, BLOCK_CHARACTERS_PER_COLUMN * width)
    start = first
    yield _from_rows([], [], width)
    while (last is None or first <= last) and (chunk := text.read(size) + next_line(text)):
        unread = io.StringIO(chunk) if last else io.StringIO()
        if last:
            chunk = "".join(islice(unread, last - first + 1))
        content = (chunk if chunk.endswith("\n") else chunk + "\n").encode()
        count = int(np.count_nonzero(np.frombuffer(content, np.uint8) == ord("\n")))
        limits.check(first - start + count, width)
        cells = _full_rows(content, dialect, width)
        starts = None if cells is None else _starts(cells, chunk, count, dialect)
        if starts is not None:
            yield Block(cells, first + starts, np.zeros(len(starts), dtype=bool))
            first += count
            continue
        # A quoted cell may run on beyond the chunk, and then takes what it needs.
        rows, lines, end = [], [], first + count
        for line, final, row in dialect.rows(
            chain(io.StringIO(chunk), unread, lines_of(text)), first
        ):
            rows.append(row)
            lines.append(line)
            first = final + 1
            if first >= end:
                break
        yield _from_rows(rows, lines, width)


def _full_rows(content: bytes, dialect: Dialect, width: int) -> pa.Table | None:
    """Where every row is full, Arrow splits them ten times as fast as `csv` does."""
    if dialect.spaced or content.startswith(codecs.BOM_UTF8):  # which Arrow would drop
        return None
    names = [str(place) for place in range(width)]
    size = max(len(content) // PIECES, 2**18)
    try:
        table = pyarrow.csv.read_csv(
            pa.py_buffer(content),
            pyarrow.csv.ReadOptions(column_names=names, block_size=size),
            pyarrow.csv.ParseOptions(
                delimiter=dialect.separator, newlines_in_values=b'"' in content
            ),
            pyarrow.csv.ConvertOptions(
                column_types=dict.fromkeys(names, ARROW_TEXT),
                null_values=[""],
                strings_can_be_null=True,
                check_utf8=False,
            ),
        )
    except ValueError:
        return None
    return table.append_column(str(width), pa.nulls(len(table), ARROW_TEXT))


def _starts(cells: pa.Table, chunk: str, count: int, dialect: Dialect) -> Array | None:
    """On which of its `count` lines each row starts; None if one is empty, or a quote is open."""
    if not len(cells) or (cells.columns[-2][-1].as_py() or "").endswith("\n"):
        return None
    if len(cells) == count:
        return np.arange(count)
    breaks = (pc.count_substring(column, "\n").fill_null(0) for column in cells.columns)
    spans = 1 + np.sum([column.to_numpy() for column in breaks], axis=0)
    if spans.sum() != count:
        return None
    starts, lines = np.cumsum(spans) - spans, io.StringIO(chunk).readlines()
    longer = zip(starts[spans > 1], spans[spans > 1], strict=True)
    if not all(dialect.closes_its_quotes(lines[start : start + span]) for start, span in longer):
        return None
    return np.asarray(starts)


def _from_rows(rows: list[list[str]], lines: list[int], width: int) -> Block:
    for row in rows:
        if len(row) > width + 1:
            row[width:] = [next(filter(str.strip, row[width:]), "")]
    # A first row of the full width makes every column appear.
    columns = zip_longest([""] * (width + 1), *rows)
    arrays = [pa.array([cell or None for cell in column[1:]], ARROW_TEXT) for column in columns]
    names = [str(place) for place in range(width + 1)]
    # In a table of one column, an empty line is a blank answer.
    is_gap = np.array([not row and width > 1 for row in rows], dtype=bool)
    return Block(pa.table(arrays, names), np.array(lines, dtype=int), is_gap)
