"""How to read a table."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass

from howsure.errors import HowsureError, listed, require_choice

MOST_COLUMNS, LEAST_ROWS = 50_000, 100
VERBATIM = "\0"
"""Starts the name of a column's verbatim copy. No header holds it."""


@dataclass(frozen=True)
class Options:
    """
    Attributes:
        wanted: picks, from all the names, those to interpret. Faults in the others do not matter.
        verbatim: columns to give exactly as they are written as well (see VERBATIM).
        cells: about how many at a time, for formats that can be read in parts.
        most_bytes: of text, once unpacked.
    """

    sheet: str | int | None = None
    decimal: str | None = None
    dayfirst: bool | None = None
    encoding: str | None = None
    wanted: Callable[[list[str]], list[str]] = list
    verbatim: Callable[[list[str]], list[str]] = lambda names: []
    cells: int | None = None
    most_bytes: float = float("inf")

    def __post_init__(self) -> None:
        require_choice("decimal", self.decimal, [None, ".", ","])

    def rows(self, width: int) -> int | None:
        """How many at a time, of a table with this many columns; None for all."""
        return self.cells and max(self.cells // max(width, 32), LEAST_ROWS)


def check_names(names: list[str]) -> None:
    if len(names) > MOST_COLUMNS:
        raise HowsureError(f"There are {len(names):,} columns, and the limit is {MOST_COLUMNS:,}.")
    if twice := [name for name, count in Counter(names).items() if count > 1]:
        raise HowsureError(f"More than one column is named {listed(twice)}. Rename them.")
