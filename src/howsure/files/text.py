"""Bytes as text, a block at a time."""

import io
from collections.abc import Iterator
from typing import BinaryIO

from bs4.dammit import UnicodeDammit

from howsure.errors import HowsureError
from howsure.files.options import Options

BLOCK_BYTES = 2**20
LONGEST_LINE = 2**25


def blocks(stream: BinaryIO, options: Options) -> Iterator[str]:
    """Whole lines, with every kind of line end as a newline."""
    encodings, total = [options.encoding] if options.encoding else ["utf-8", "windows-1252"], 0
    while data := stream.read(BLOCK_BYTES):
        data += stream.readline(LONGEST_LINE)
        if len(data) >= BLOCK_BYTES + LONGEST_LINE:
            raise HowsureError(f"A line is longer than the limit of {LONGEST_LINE >> 20} MB.")
        if encodings[0].startswith("utf-16") or data[:2] == b"\xff\xfe":
            data += stream.read(len(data) % 2)  # the other half of the line end
        if (total := total + len(data)) > options.most_bytes:
            raise HowsureError(f"Unpacked, it is larger than {options.most_bytes / 1e6:.0f} MB.")
        decoded = UnicodeDammit(data, user_encodings=encodings)
        encodings = [decoded.original_encoding or "utf-8", *encodings[-2:]]
        text = decoded.unicode_markup or ""
        yield text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text


class Joined(io.RawIOBase):
    """Blocks as a stream, for a parser that takes whatever it is given."""

    def __init__(self, parts: Iterator[str]) -> None:
        self.parts = parts

    def readable(self) -> bool:
        return True

    def read(self, size: int | None = -1) -> bytes:
        return next(filter(None, self.parts), "").encode()
