"""How to read a table, and how large it may be."""

import math
import warnings
from collections.abc import Callable
from dataclasses import dataclass, field

from howsure.errors import HowsureError, HowsureWarning, require_choice, require_count

Picker = Callable[[list[str]], list[str]]
"""Picks some of a file's columns, from all their names."""

MOST_COLUMNS = 50_000
MOST_CELLS_HELD = 2_000_000_000  # 16 GB, as numbers
LEAST_PART_ROWS = 100  # however wide the table is
LEAST_WIDTH = 32  # what a row's results take, counted in cells
VERBATIM = "\0"
"""Starts the name of a column's verbatim copy. No header holds it."""


@dataclass(frozen=True)
class Limits:
    """Each reader checks these before it spends memory. `unpacked` counts bytes of content."""

    cells: float = math.inf
    rows: float = math.inf
    unpacked: float = math.inf

    def check(self, rows: int, columns: int) -> None:
        """`rows` may be only those that were seen so far."""
        if columns > MOST_COLUMNS:
            raise HowsureError(f"There are {columns:,} columns, and the limit is {MOST_COLUMNS:,}.")
        if rows * columns > self.cells:
            raise self.too_many_cells()
        if rows > self.rows:
            raise HowsureError(
                f"It has more than the limit of {self.rows:,} rows ({self.cells:,} cells in all). "
                "Split it, or delete anything that lies far below the table."
            )

    def too_many_cells(self) -> HowsureError:
        return HowsureError(
            f"It has more than the limit of {self.cells:,} cells, empty ones included. "
            "Split it, or delete anything that lies far outside the table."
        )

    def check_unpacked(self, size: int) -> None:
        if size > self.unpacked:
            raise HowsureError(
                f"Unpacked, its cells take more than the limit of {self.unpacked / 1e6:.0f} MB."
            )


def nothing(names: list[str]) -> list[str]:
    return []


def no_notations(names: list[str]) -> dict[str, str]:
    return {}


def ignore_sheets(names: list[str], chosen: str) -> None:
    pass


def warn(note: str) -> None:
    warnings.warn(note, HowsureWarning, stacklevel=2)


@dataclass(frozen=True)
class Options:
    """The first six are those of `read_table`.

    Attributes:
        known: names that the header is expected to hold, which help to find it.
        wanted: the columns to interpret. Faults in the others do not matter.
        as_text: those of them that hold labels, whatever these look like.
        as_numbers: those of them that hold numbers, so that 1,2 is no list of answers.
        notations: those that a model learned, by the file's names (see `Notation`).
        verbatim: columns to give exactly as they are written as well (see VERBATIM).
        cells: about how many at a time, for formats that can be read in parts.
        notify: is told what was left out, or taken for something other than rows.
        on_sheets: is told the names of a workbook's sheets, and which one is read.
    """

    sheet: str | int | None = None
    decimal: str | None = None
    dayfirst: bool | None = None
    encoding: str | None = None
    header: int | bool = True
    last_row: int | None = None
    known: tuple[str, ...] = ()
    wanted: Picker = list
    as_text: Picker = nothing
    as_numbers: Picker = nothing
    notations: Callable[[list[str]], dict[str, str]] = no_notations
    verbatim: Picker = nothing
    cells: int | None = None
    limits: Limits = field(default_factory=Limits)
    notify: Callable[[str], None] = warn
    on_sheets: Callable[[list[str], str], None] = ignore_sheets

    def __post_init__(self) -> None:
        require_choice("decimal", self.decimal, [None, ".", ","])
        if not isinstance(self.header, bool):
            require_count("header, which is a line's number or False,", self.header)
        if self.last_row is not None:
            require_count("last_row", self.last_row)
        try:
            "".encode(self.encoding or "utf-8")
        except (LookupError, ValueError) as error:
            raise HowsureError(
                f"There is no encoding {self.encoding!r}. Some are utf-8, utf-16 and cp1252."
            ) from error

    def rows(self, width: int) -> int | None:
        """How many at a time, of a table with this many columns; None for all."""
        return self.cells and max(self.cells // max(width, LEAST_WIDTH), LEAST_PART_ROWS)
