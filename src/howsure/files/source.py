"""A file's table before its text is interpreted: what the reader of each format gives."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

import pandas as pd


@dataclass(frozen=True)
class Source:
    """
    Attributes:
        names: of all the columns, no two alike.
        parts: goes through the table from its start, and gives at least the named columns. There
            is one part or more, indexed by line or row.
        attrs: "labels", "units", "codes" and "notations", each by column.
        separator: between cells, if the file is delimited text.
    """

    names: list[str]
    parts: Callable[[list[str]], Iterator[pd.DataFrame]]
    attrs: dict[str, dict[str, Any]] = field(default_factory=dict)
    separator: str | None = None


def unique_names(cells: Iterable[object]) -> list[str]:
    """A name for each column. A repeated one gets the suffix _2, then _3, and so on."""
    written = [" ".join(str(cell).replace("\0", "").split()) for cell in cells]
    written = [name or f"Unnamed: {place}" for place, name in enumerate(written)]
    taken, names = set(written), []
    last_suffix: dict[str, int] = {}
    for name in written:
        unique = name
        while name in last_suffix and unique in taken:
            last_suffix[name] += 1
            unique = f"{name}_{last_suffix[name]}"
        last_suffix.setdefault(name, 1)
        taken.add(unique)
        names.append(unique)
    return names


def with_row_numbers(parts: Iterable[pd.DataFrame], first: int = 1) -> Iterator[pd.DataFrame]:
    """For formats whose rows have no lines."""
    for part in parts:
        part.index = pd.RangeIndex(first, first + len(part), name="row")
        first += len(part)
        yield part
