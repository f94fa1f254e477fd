"""Bytes as text."""

import io
import logging
from collections.abc import Iterator
from contextlib import contextmanager
from typing import BinaryIO, TextIO

from bs4.dammit import UnicodeDammit

from howsure.errors import HowsureError

OPENING_BYTES = 2**23
LONGEST_LINE = 2**25

# A byte that does not fit gets an error of ours, so the library's own remark stays off the screen.
logging.getLogger("bs4.dammit").addHandler(logging.NullHandler())


def encoding_of(stream: BinaryIO) -> str:
    """For a file whose encoding was not stated."""
    found = UnicodeDammit(_opening(stream), user_encodings=["utf-8", "windows-1252"])
    return found.original_encoding or "utf-8"


def _opening(stream: BinaryIO) -> bytes:
    """The file, or of a long one the first lines, in an even number of bytes as UTF-16 has."""
    stream.seek(0)
    data = stream.read(OPENING_BYTES)
    if len(data) < OPENING_BYTES:
        return data
    end = (data.rfind(b"\n") + 1) or (data.rfind(b"\r") + 1) or len(data)
    return data[: end - end % 2]


@contextmanager
def opened(stream: BinaryIO, encoding: str) -> Iterator[TextIO]:
    """The text from its start, with every kind of line end as a newline. `stream` stays open."""
    stream.seek(0)
    text = io.TextIOWrapper(stream, encoding)
    try:
        if text.read(1) != "\N{BYTE ORDER MARK}":
            text.seek(0)
        yield text
    except UnicodeError as error:
        text.seek(0)
        text.reconfigure(errors="replace")
        faulty = (n for n, line in enumerate(text, 1) if "\N{REPLACEMENT CHARACTER}" in line)
        raise HowsureError(
            f"Line {next(faulty, 1)} is not {encoding} text. "
            "Correct it, or name the file's encoding with --encoding (encoding= in read_table)."
        ) from error
    finally:
        if not stream.closed:
            text.detach()


def next_line(text: TextIO) -> str:
    """With its newline; empty at the end."""
    line = text.readline(LONGEST_LINE)
    if len(line) == LONGEST_LINE:
        raise HowsureError(f"A line is longer than the limit of {LONGEST_LINE >> 20} MB.")
    return line


def lines_of(text: TextIO) -> Iterator[str]:
    return iter(lambda: next_line(text), "")
