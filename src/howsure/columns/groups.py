"""A column that says which site, well or person each row belongs to."""

import hashlib
import zlib
from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from howsure.arrays import Array
from howsure.columns.labels import Label, distinct, spelling, tally
from howsure.columns.people import CROWD_ROWS, rows_needed

HASHED = "sha256:"
HASH_DIGITS = 20  # among a million groups, two share a hash less than once in 10^12


@dataclass(frozen=True, eq=False)
class Groups:
    """`labels` has one entry for each known group, and none in a model that keeps no groups.

    A group that could be a person has a salted hash for its entry, by which it is known again.
    """

    name: str
    labels: tuple[Label, ...]
    salt: str = ""

    @classmethod
    def learn(cls, name: str, series: pd.Series) -> Self:
        counts = tally(series)
        labels = sorted(counts, key=str)
        # The salt differs from table to table, and yet a fit can be repeated exactly.
        salt = _digest("\0".join(map(str, labels)))
        least = max(CROWD_ROWS, rows_needed(name, counts))
        alike = Counter(map(spelling, labels))

        def entry(label: Label) -> Label:
            if counts[label] >= least:
                return label
            key = spelling(label)
            return _hashed(salt, key if key and alike[key] == 1 else _exactly(label))

        return cls(name, tuple(map(entry, labels)), salt)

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
            key = spelling(value)
            for text in (_exactly(value), key):
                if (place := self._places.get(_hashed(self.salt, text))) is not None:
                    return place
            return -1.0 - zlib.crc32(key.encode(errors="replace")) if key else np.nan

        codes, values = distinct(series)
        return np.asarray(np.array([*map(place_of, values), np.nan], dtype=float)[codes])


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
