"""CSV and its kin, as people really save them."""

import csv
import io
import re
import warnings
from collections import Counter
from collections.abc import Callable, Iterator
from functools import partial
from itertools import chain, islice
from operator import itemgetter
from pathlib import Path
from typing import BinaryIO

import numpy as np
import pandas as pd

from howsure.errors import HowsureError
from howsure.files.layout import SAMPLE_ROWS, column_names, find_header, without_footer
from howsure.files.options import MOST_COLUMNS, Options, check_names
from howsure.files.text import BLOCK_BYTES, Joined, blocks
from howsure.files.values import Interpreter, decimal_mark, needs_care

LINE = re.compile(r".*\n|.+")
EMPTY_LINE = re.compile(r"\n[ \t]*(?=\n)")
GAP = "\x1e"
"""Stands in for an empty line, which unlike a row of blanks is no row, but counts as a line."""


def read(stream: BinaryIO, options: Options) -> Iterator[pd.DataFrame]:
    parts = blocks(stream, options)
    head = next(parts, "")
    if not head or head.isspace():
        raise HowsureError("The file is empty.")
    if head.count("\0", 0, 4096) > 8:
        raise HowsureError("This is not text. Give the file its proper ending, such as .xlsx.")
    separator = _separator(head)
    reader = csv.reader(
        map(itemgetter(0), LINE.finditer(head)), delimiter=separator, skipinitialspace=True
    )
    sample = [(row, reader.line_num) for row in islice(reader, SAMPLE_ROWS)]
    header = find_header([row for row, _ in sample])
    (cells, line), body = sample[header], [row for row, _ in sample[header + 1 :]]
    names = column_names(cells)
    check_names(names)

    # A spare column catches a row with more cells than the header.
    width = max([len(names) + 1, *map(len, body)])
    decimal = options.decimal or decimal_mark(cell for row in body for cell in row)
    verbatim, wanted = options.verbatim(names), options.wanted(names)
    careful = {
        p for row in body for p, cell in enumerate(row) if needs_care(cell, separator, decimal)
    }
    parse = partial(
        pd.read_csv,
        sep=separator,
        dtype=dict.fromkeys(careful | {names.index(name) for name in verbatim}, object),
        decimal=decimal if decimal and decimal != separator else ".",
        keep_default_na=False,
        na_values=[""] if verbatim else ["", "NA"],
        skipinitialspace=True,
        skip_blank_lines=False,
    )
    interpret = Interpreter(options, decimal, wanted, verbatim)
    regular = not (options.cells or options.encoding or header) and len(cells) == len(names)
    regular = regular and all(len(row) == len(names) for row in body)
    quick = partial(parse, skipinitialspace=f"{separator} " in head)
    if regular and (table := _straight_from_disk(stream, quick, len(names))) is not None:
        lines = pd.RangeIndex(line + 1, line + 1 + len(table), name="line")
        table.index = _lines(table, line)[0] if '"' in head else lines
        table = without_footer(table, len(names), np.zeros(len(table), dtype=bool))
        yield interpret(table.set_axis(names, axis=1))
        return

    head = "".join(head.split("\n", line)[line:])
    texts = (_marked(text, separator) if len(names) > 1 else text for text in chain([head], parts))
    tables = parse(
        Joined(chain([separator * (width - 1) + "\n"], texts)),
        header=0,
        names=range(width),
        low_memory=False,
        chunksize=options.rows(width),
    )
    for table, last in _with_last(tables) if options.cells else [(tables, True)]:
        table.index, line = _lines(table, line)
        gaps = np.asarray(table[0] == GAP)
        if gaps.any():
            table[0] = table[0].mask(gaps)
        if last:
            table = without_footer(table, len(names), gaps)
        table = table[~gaps[: len(table)]] if gaps.any() else table
        if (spilled := table.iloc[:, len(names) :].notna().any(axis=1)).any():
            raise HowsureError(
                f"Line {spilled.idxmax()} has more cells than the {len(names)} of the header. "
                f"Put text that holds {separator!r} in quotes, and give every column a name."
            )
        yield interpret(table.iloc[:, : len(names)].set_axis(names, axis=1))


def _straight_from_disk(
    stream: BinaryIO, parse: Callable[..., pd.DataFrame], width: int
) -> pd.DataFrame | None:
    """A long, tidy file, which pandas reads on all cores when it has the path. Otherwise None."""
    path = Path(str(getattr(stream, "name", ""))).absolute()
    plain = isinstance(stream, io.BufferedReader) and path.is_file()
    if not plain or path.stat().st_size < BLOCK_BYTES:
        return None
    try:
        with warnings.catch_warnings(action="error", category=pd.errors.DtypeWarning):
            table = parse(str(path), header=0, names=range(width), compression=None)
    except (ValueError, pd.errors.DtypeWarning):
        return None
    empty = np.flatnonzero(table[0].isna())  # could be an empty line, or a row of blanks
    for place in table:
        empty = empty[table[place].iloc[empty].isna()]
    return None if len(empty) else table


def _separator(head: str) -> str:
    """The one that splits most lines into the same number of cells."""
    if said := re.match(r'"?sep=(.)', head):
        return said[1]
    lines = [line for line in head[: 2**21].split("\n", SAMPLE_ROWS)[:SAMPLE_ROWS] if line.strip()]

    def fit(separator: str) -> int:
        if lines[0].count(separator) > 20 * MOST_COLUMNS:
            raise HowsureError(f"There are more columns than the limit of {MOST_COLUMNS:,}.")
        rows = csv.reader(lines, delimiter=separator, skipinitialspace=True)
        try:
            counts = Counter(len(row) for row in rows if len(row) > 1)
        except csv.Error:  # under the wrong separator, a wide line is one enormous cell
            return 0
        return max(counts.values(), default=0)

    return max("\t;,|", key=lambda separator: fit(separator) or -(separator != ","))


def _marked(text: str, separator: str) -> str:
    if "\n\n" not in text and "\n " not in text and not text.startswith(("\n", " ")):
        return text
    pattern = re.compile(r"\n *(?=\n)") if separator == "\t" else EMPTY_LINE
    return pattern.sub("\n" + GAP, "\n" + text)[1:]


def _lines(table: pd.DataFrame, before: int) -> tuple[pd.Index, int]:
    """The line on which each row starts, and the last line. A quoted cell can span several."""
    spans = np.ones(len(table), dtype=int)
    for _, cells in table.select_dtypes(["object", "string"]).items():
        if any("\n" in str(value) for value in cells.unique()):
            spans += cells.str.count("\n").fillna(0).to_numpy(dtype=int)
    ends = before + np.cumsum(spans)
    return pd.Index(ends - spans + 1, name="line"), before + int(spans.sum())


def _with_last(tables: Iterator[pd.DataFrame]) -> Iterator[tuple[pd.DataFrame, bool]]:
    """A short last part joins the one before, so that notes below the table are seen whole."""
    held = next(tables)
    for table in tables:
        if len(table) < SAMPLE_ROWS:
            held = pd.concat([held.astype(object), table.astype(object)]).infer_objects()
        else:
            yield held, False
            held = table
    yield held, True
