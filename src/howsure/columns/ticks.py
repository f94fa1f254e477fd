"""Answers to "tick all that apply", such as "sleep;appetite": one yes/no column for each box."""

from collections import Counter
from dataclasses import dataclass
from itertools import islice
from typing import Self

import numpy as np
import pandas as pd

from howsure.arrays import Array
from howsure.columns.category import Category, natural
from howsure.columns.labels import LEAST_ROWS, Label, distinct, spelling

SEPARATORS = ";|,\n"
LOOSE_SEPARATORS = "/+ "  # which ordinary labels hold too, so it takes more to show a list
MOST_BOXES = 100
MOST_COMBINATIONS = 5000  # so many of the commonest show the boxes
LEAST_COVER = 0.8  # of all the ticks, by boxes that are not rare. The rest are "other: ...".


@dataclass(frozen=True)
class Ticks:
    name: str
    separator: str
    boxes: tuple[str, ...]

    @classmethod
    def learn(cls, name: str, counts: dict[Label, int]) -> Self | None:
        """From a column's tally. None unless its answers combine a few boxes in various ways."""
        counts = dict(islice(counts.items(), MOST_COMBINATIONS))
        for separator in SEPARATORS + LOOSE_SEPARATORS:
            if any(separator in str(label) for label in counts):
                answers = [(_split(label, separator), count) for label, count in counts.items()]
                if boxes := _boxes(answers, 2 if separator in LOOSE_SEPARATORS else 1):
                    return cls(name, separator, boxes)
        return None

    @property
    def names(self) -> list[str]:
        return [f"{self.name}[{box}]" for box in self.boxes]

    def columns(self, series: pd.Series) -> list[Category]:
        shares = {name: np.nanmean(cells) for name, (cells, _) in self.read(series).items()}
        return [
            Category(name, ("no", "yes"), np.array([1 - share, share]), ordered=False)
            for name, share in shares.items()
        ]

    def read(self, series: pd.Series) -> dict[str, tuple[Array, Array]]:
        """For each box its cells, of 0, 1 or NaN; and which answers hold an unknown box."""
        codes, values = distinct(series)
        answers = [set(_split(value, self.separator)) for value in values]
        keys = [spelling(box) for box in self.boxes]
        unknown = np.array([*(not answer.issubset(keys) for answer in answers), False])[codes]
        found = {}
        for name, key in zip(self.names, keys, strict=True):
            ticked = [float(key in answer) if answer else np.nan for answer in answers]
            found[name] = np.array([*ticked, np.nan])[codes], unknown
        return found


def _split(answer: object, separator: str) -> dict[str, str]:
    """The ticked boxes, each by its spelling."""
    boxes = (box.strip().strip("[]{}'\"") for box in str(answer).split(separator))
    return {key: box for box in boxes if (key := spelling(box))}


def _boxes(answers: list[tuple[dict[str, str], int]], variety: int) -> tuple[str, ...]:
    """The common boxes, if they come in over `variety` times as many combinations."""
    rows: Counter[str] = Counter()
    written: dict[str, str] = {}
    for answer, count in answers:
        rows.update(dict.fromkeys(answer, count))
        written |= {key: box for key, box in answer.items() if key not in written}
    common = {key for key, count in rows.items() if count >= LEAST_ROWS}
    if len(common) > MOST_BOXES or sum(rows[key] for key in common) < LEAST_COVER * rows.total():
        return ()
    lists = [list(answer) for answer, _ in answers if answer and common >= set(answer)]
    alone = {boxes[0] for boxes in lists if len(boxes) == 1}
    combinations = len(set(map(frozenset, lists)))
    # "Yes, often" and "Smith, Jo" are one answer each: their parts do not change places.
    first, later = {boxes[0] for boxes in lists}, {box for boxes in lists for box in boxes[1:]}
    is_varied = combinations > variety * len(common) and 2 * len(first & later) >= len(common)
    if not (is_varied or (variety == 1 and alone == common and later)):
        return ()
    if all(map(str.isdecimal, common)) and not all(_ascends(answer) for answer, _ in answers):
        return ()  # numbers with a decimal comma
    everyone = sum(count for answer, count in answers if answer)
    return tuple(sorted((written[key] for key in common if rows[key] < everyone), key=natural))


def _ascends(answer: dict[str, str]) -> bool:
    boxes = [int(key) for key in answer if key.isdecimal()]
    return len(boxes) != 2 or boxes[0] < boxes[1]
