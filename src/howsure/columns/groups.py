"""A column that says which site, well or person each row belongs to."""

import hashlib
import zlib
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from howsure.arrays import Array
from howsure.columns.kinds import Column
from howsure.columns.labels import Label, distinct, spelling, tally
from howsure.columns.number import Number
from howsure.columns.people import CROWD_ROWS, rows_needed

FEW_PEOPLE = 5
"""Where groups `have_traits`, no part of a model may rest on fewer of them."""

UNNAMED = -1.0
"""What a new group without a label reads as."""

HASHED = "sha256:"
HASH_DIGITS = 20  # among a million groups, two share a hash less than once in 10^12


@dataclass(frozen=True, eq=False)
class Groups:
    """`labels` has one entry for each known group, and none in a model that keeps no groups.

    A group that could be a person has a salted hash for its entry, by which it is known again.

    Attributes:
        is_input: whether a blank label is a missing answer, of each row by itself. Otherwise all
            such rows make one new group, as for a network, or for rows along a depth.
    """

    name: str
    labels: tuple[Label, ...]
    salt: str = ""
    is_input: bool = True

    @classmethod
    def learn(cls, name: str, series: pd.Series) -> Self:
        return cls(name, ()).including(series)

    def including(self, series: pd.Series, may_list: bool = True) -> Self:
        """With the groups in `series` that are new, after the others and in the order of text."""
        counts = tally(series)
        labels = sorted(counts, key=str)
        # The salt differs from table to table, and yet a fit can be repeated exactly.
        salt = self.salt or _digest("\0".join(map(str, labels)))
        least = max(CROWD_ROWS, rows_needed(self.name, counts))
        alike = Counter(map(spelling, labels))

        def entry(label: Label) -> Label:
            if may_list and counts[label] >= least:
                return label
            key = spelling(label)
            return _hashed(salt, key if key and alike[key] == 1 else _exactly(label))

        new = [label for label in labels if self._known_place(label) is None]
        return replace(self, labels=(*self.labels, *map(entry, new)), salt=salt)

    @property
    def listed(self) -> list[Label]:
        """The labels that are kept as they are."""
        return [label for label in self.labels if not str(label).startswith(HASHED)]

    @cached_property
    def _places(self) -> dict[str, int]:
        """By hash. A listed label is found as it is written, or by a spelling that is its alone."""
        alike = Counter(map(spelling, self.listed))
        places = {}
        for place, label in enumerate(self.labels):
            if str(label).startswith(HASHED):
                places[str(label)] = place
                continue
            places[_hashed(self.salt, _exactly(label))] = place
            if alike[key := spelling(label)] == 1 and key:
                places[_hashed(self.salt, key)] = place
        return places

    def read(self, series: pd.Series) -> Array:
        """Each row's place among the labels; NaN for a blank; below 0 for a new group.

        A new group's number depends on its label alone, so it is the same in any batch.
        """

        def place_of(value: object) -> float:
            if (place := self._known_place(value)) is not None:
                return place
            key = spelling(value)
            return -1.0 - zlib.crc32(key.encode(errors="replace")) if key else blank

        blank, (codes, values) = np.nan if self.is_input else UNNAMED, distinct(series)
        return np.asarray(np.array([*map(place_of, values), blank], dtype=float)[codes])

    def are_given(self, series: pd.Series) -> Array:
        return np.asarray(~np.isnan(replace(self, is_input=True).read(series)))

    def _known_place(self, label: object) -> int | None:
        hashes = (_hashed(self.salt, text) for text in (_exactly(label), spelling(label)))
        return next((self._places[own] for own in hashes if own in self._places), None)


def _exactly(label: object) -> str:
    """Marked, so that it is never some other label's spelling."""
    return "\0" + str(label).strip()


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:HASH_DIGITS]


def _hashed(salt: str, text: str) -> str:
    return HASHED + _digest(salt + text)


def numbered(places: Array) -> Array:
    """Whole numbers for a training table's groups. Each blank is a group of its own."""
    blank = np.isnan(places)
    first = int(np.nanmax(places, initial=-1)) + 1
    return np.where(blank, first + np.cumsum(blank) - 1, places).astype(np.intp)


def have_traits(columns: Sequence[Column], values: Array, groups: Array | None) -> bool:
    """Whether some measurement is the same in all the rows of each group, as a height is. Many rows
    may then describe one person."""
    if groups is None:
        return False
    is_measured = [isinstance(own, Number) and len(own.values) > 2 for own in columns]
    by_group = pd.DataFrame(values[is_measured].T).groupby(groups)
    return bool(((by_group.max() - by_group.min()).max() == 0).any())
