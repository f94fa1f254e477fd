"""Answers to "tick all that apply", such as "sleep;appetite": one yes/no column for each box."""

import re
from collections import Counter
from collections.abc import Collection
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
LEAST_COMMON_TICKS = 0.8  # the share in boxes that are not rare. The rest are "other: ...".
NUMBERED_BOXES = re.compile(r"[1-9]?\d(,[1-9]?\d)*", re.ASCII)
DECIMAL_COMMA = re.compile(r"\d+,\d+")


def numbered_boxes(text: str) -> tuple[str, ...]:
    """The boxes in an answer such as 3 or 2,1. There are none in 2,2 or 2,05."""
    boxes = tuple(text.split(",")) if NUMBERED_BOXES.fullmatch(text) else ()
    return boxes if len(set(boxes)) == len(boxes) else ()


def may_be_ticks(answers: Collection[tuple[str, ...]]) -> bool:
    """Whether a column's `numbered_boxes` can be ticks, and need not be decimal commas.

    No number has two commas. Short of that, most boxes of the pairs must also occur alone.
    """
    if any(len(boxes) > 2 for boxes in answers):
        return True
    alone = {boxes[0] for boxes in answers if len(boxes) == 1}
    paired = {box for boxes in answers if len(boxes) == 2 for box in boxes}
    return all(answers) and 2 * len(paired & alone) > len(paired)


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
            if not any(separator in str(label) for label in counts):
                continue
            if separator == "," and _are_decimals([str(label).strip() for label in counts]):
                continue
            answers = [(_split(label, separator), count) for label, count in counts.items()]
            if boxes := _boxes(answers, is_loose=separator in LOOSE_SEPARATORS):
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


def _are_decimals(texts: list[str]) -> bool:
    figures = [text for text in texts if text.replace(",", "").isdecimal()]
    has_commas = 2 * len(figures) > len(texts) and any(map(DECIMAL_COMMA.fullmatch, figures))
    return has_commas and not may_be_ticks(set(map(numbered_boxes, figures)))


def _boxes(answers: list[tuple[dict[str, str], int]], is_loose: bool) -> tuple[str, ...]:
    """The common boxes, if the answers combine them. Each answer comes with its number of rows."""
    rows: Counter[str] = Counter()
    written: dict[str, str] = {}
    for answer, count in answers:
        for key, box in answer.items():
            rows[key] += count
            written.setdefault(key, box)
    common = {key for key, count in rows.items() if count >= LEAST_ROWS}
    common_ticks = sum(rows[key] for key in common)
    if len(common) > MOST_BOXES or common_ticks < LEAST_COMMON_TICKS * rows.total():
        return ()
    lists = [list(answer) for answer, _ in answers if answer and common.issuperset(answer)]
    if not _are_combined(lists, common, is_loose):
        return ()
    everyone = sum(count for answer, count in answers if answer)
    varying = [written[key] for key in common if rows[key] < everyone]
    return tuple(sorted(varying, key=natural))


def _are_combined(lists: list[list[str]], boxes: set[str], is_loose: bool) -> bool:
    """Whether every box also occurs alone, or else they come in many combinations."""
    alone = {ticked[0] for ticked in lists if len(ticked) == 1}
    first = {ticked[0] for ticked in lists}
    later = {box for ticked in lists for box in ticked[1:]}
    if later and alone == boxes and not is_loose:
        return True
    combinations = len(set(map(frozenset, lists)))
    is_varied = combinations > (2 if is_loose else 1) * len(boxes)
    # "Yes, often" and "Smith, Jo" are one answer each: their parts do not change places.
    change_places = 2 * len(first & later) >= len(boxes)
    return is_varied and change_places
