"""Cells of text as what they mean: numbers in any common style, dates, blanks, or words.

A column is read in two steps. Its cells give *evidence*, which adds up over the parts of a file.
All the evidence settles one *style*, by which every cell is then converted. So the result does not
depend on the order of the rows, or on where the parts begin.
"""

import re
import unicodedata
from collections import Counter
from dataclasses import dataclass, field
from enum import Enum, auto
from itertools import product
from typing import Any, Literal, NamedTuple, Self

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from howsure.arrays import Array
from howsure.columns.codebook import Notation
from howsure.columns.dates import DATE, Order, day_comes_first, order_shown, parse_dates
from howsure.columns.figures import COMMA_CURRENCIES, Figure
from howsure.columns.labels import BLANK_WORDS
from howsure.columns.table import first_of
from howsure.columns.ticks import may_be_ticks, numbered_boxes
from howsure.errors import HowsureError

TEXT = pd.StringDtype("pyarrow", np.nan)
TRUTHS = {"true": True, "false": False}
INFINITY = re.compile(r"[-+]?inf(inity)?", re.IGNORECASE)
CURRENCY_OR_MONTH = r"[A-Z]{1,2}\$|[A-Z]{3}|[kK]r|Rs|[A-Za-z]{3,9}\.? "
DIGIT = r"[0-9\x{FF10}-\x{FF19}]"  # full-width ones too
MAY_BE_MORE_THAN_A_WORD = rf"^({CURRENCY_OR_MONTH})?[^A-Za-z]*{DIGIT}|^(?i:true|false|[-+]?inf)"
"""Arrow sorts out the plain words by this, so that only the rest are looked at one by one."""
MOST_EXACT_DIGITS = 15  # that a float is sure to hold
SAMPLE = 64
ONE, NO_TEXT = pa.scalar(1), pa.scalar(None, pa.large_string())
SWAPPED_MARKS = bytes.maketrans(b".,", b",.")
BLANKS = pa.array(
    sorted(
        {
            "".join(letters)
            for word in BLANK_WORDS
            for letters in product(*zip(word, word.upper(), strict=True))
        }
    ),
    pa.large_string(),
)


class Sign(Enum):
    """What a cell is, by one of the first five, and what else it shows."""

    NUMBER = auto()
    AMOUNT = auto()  # with a unit, or a limit
    DATE = auto()
    TRUTH = auto()
    WORD = auto()
    DECIMAL_POINT = auto()
    DECIMAL_COMMA = auto()
    DOUBTFUL_MARK = auto()
    CODE = auto()  # digits that a number would not keep, as in 007


MARK_SIGNS = {".": Sign.DECIMAL_POINT, ",": Sign.DECIMAL_COMMA}


@dataclass
class Evidence:
    """How many cells show each sign and each order of dates; and the figures' `numbered_boxes`."""

    signs: Counter[Sign] = field(default_factory=Counter)
    orders: Counter[Order] = field(default_factory=Counter)
    boxes: set[tuple[str, ...]] = field(default_factory=set)

    def add(self, other: Evidence) -> None:
        self.signs.update(other.signs)
        self.orders.update(other.orders)
        self.boxes |= other.boxes

    def add_cell(self, text: str, count: int) -> None:
        signs, boxes = _signs(text), numbered_boxes(text)
        for sign in signs:
            self.signs[sign] += count
        if Sign.DATE in signs and (order := order_shown(text)):
            self.orders[order] += count
        if boxes or Sign.NUMBER in signs or Sign.AMOUNT in signs:
            self.boxes.add(boxes)


@dataclass(frozen=True)
class Style:
    """`kind` is what all cells become. "figures" stay text, with decimal points and no grouping.

    `decimal` and `dayfirst` settle cells that can be read in two ways. If None, those are refused.
    So is a column that could be "ticks or numbers".
    """

    kind: Literal["numbers", "figures", "dates", "truths", "words", "labels", "ticks or numbers"]
    decimal: str | None = None
    dayfirst: bool | None = None
    point_is_decimal: bool = False

    @property
    def notation(self) -> Notation | None:
        """What a model must keep, as another file's cells would not be read so by default."""
        if self.kind == "dates" and self.dayfirst is False:
            return Notation.MONTH_FIRST
        has_points = self.decimal == "." or (self.decimal is None and self.point_is_decimal)
        if self.kind in ("numbers", "figures") and not has_points:
            return Notation.DECIMAL_COMMA
        return None


def style_of_ticks(evidence: Evidence, decimal: str | None) -> Style | None:
    """For a column in which 1,2 lists the boxes that were ticked, or may do."""
    most_boxes = max(map(len, evidence.boxes), default=0)
    if most_boxes > 2 or (most_boxes == 2 and decimal == "." and all(evidence.boxes)):
        return Style("words")
    if decimal is None and may_be_ticks(evidence.boxes):
        return Style("ticks or numbers")
    return None


def style_of(
    evidence: Evidence,
    decimal: str | None,
    dayfirst: bool | None,
    near_commas: bool,
    learned: str | None,
) -> Style:
    """1.234 needs no evidence, unless its file has decimal commas or a model has `learned` them."""
    signs = evidence.signs
    figures = signs[Sign.NUMBER] + signs[Sign.AMOUNT]
    cells = figures + signs[Sign.DATE] + signs[Sign.TRUTH] + signs[Sign.WORD]
    if 2 * signs[Sign.DATE] > cells:
        if dayfirst is None:
            dayfirst = day_comes_first(evidence.orders, by_custom=learned != Notation.MONTH_FIRST)
        return Style("dates", dayfirst=dayfirst)
    if signs[Sign.TRUTH] == cells > 0:
        return Style("truths")
    marks = [mark for mark, sign in MARK_SIGNS.items() if signs[sign]]
    is_code = signs[Sign.CODE] > 0 and not (marks or signs[Sign.DOUBTFUL_MARK])
    if 10 * figures < cells or is_code:
        return Style("words")
    point_is_decimal = not (decimal or near_commas or learned == Notation.DECIMAL_COMMA)
    if decimal is None and len(marks) == 1:
        decimal = marks[0]
    kind: Any = "numbers" if signs[Sign.NUMBER] == cells else "figures"
    return Style(kind, decimal, point_is_decimal=point_is_decimal)


def _signs(text: str) -> list[Sign]:
    if text.lower() in TRUTHS:
        return [Sign.TRUTH]
    if INFINITY.fullmatch(text):
        return [Sign.NUMBER]
    if DATE.fullmatch(text.lower()):
        return [Sign.DATE]
    if not (figure := Figure.read(text)):
        return [Sign.WORD]
    signs = [Sign.AMOUNT if figure.bound or figure.unit else Sign.NUMBER]
    if len(figure.marks) == 1:
        signs.append(MARK_SIGNS[figure.marks[0]])
    elif figure.doubtful_mark:
        signs.append(Sign.DOUBTFUL_MARK)
    is_padded = text[0] == "0" and text != "0"
    if text.removeprefix("-").isdecimal() and (len(text) > MOST_EXACT_DIGITS or is_padded):
        signs.append(Sign.CODE)
    return signs


def settles(mark: str, text: str) -> bool:
    """Whether this one cell shows that its column holds numbers with this decimal mark."""
    if mark not in text or numbered_boxes(text):
        return False
    return _signs(text) == [Sign.NUMBER, MARK_SIGNS[mark]]


def _cast(cells: pa.ChunkedArray, kind: pa.DataType) -> pa.ChunkedArray | None:
    """A cast fails slowly, so a few cells are tried first."""
    try:
        cells[:SAMPLE].cast(kind)
        return cells.cast(kind)
    except pa.ArrowInvalid:
        return None


@dataclass(frozen=True)
class Bare:
    """A short cut for cells that are all digits with at most one mark, and all the same one."""

    texts: pa.ChunkedArray
    numbers: pa.ChunkedArray
    mark: str | None  # None for whole numbers

    @classmethod
    def of(cls, texts: pa.ChunkedArray) -> Self | None:
        if (numbers := _cast(texts, pa.int64())) is not None:
            return cls(texts, numbers, None)
        if (numbers := _cast(texts, pa.float64())) is not None:
            return cls(texts, numbers, ".")
        if not any("," in (text or "") for text in texts[:SAMPLE].to_pylist()):
            return None
        chunks = [_swap_marks(chunk) for chunk in texts.chunks]
        numbers = _cast(pa.chunked_array(chunks, texts.type), pa.float64())
        return None if numbers is None else cls(texts, numbers, ",")

    @classmethod
    def after_tidying(cls, texts: pa.ChunkedArray) -> Self | None:
        """For numbers among stray spaces, and words for a blank."""
        first = _without_blanks(pc.utf8_trim_whitespace(texts[:SAMPLE]))
        return cls.of(first) and cls.of(_without_blanks(pc.utf8_trim_whitespace(texts)))

    def evidence(self) -> Evidence | None:
        """As far as it bears on the style; or None if that takes a look at every cell."""
        count = len(self.numbers) - self.numbers.null_count
        if self.mark is None:
            lengths = pc.binary_length(self.texts)
            longest = pc.max(lengths).as_py() or 0
            is_code = longest > MOST_EXACT_DIGITS
            if longest > 1 and not is_code:
                padded = pc.and_(pc.starts_with(self.texts, "0"), pc.greater(lengths, ONE))
                is_code = pc.any(padded).as_py()
            if is_code and pc.any(pc.starts_with(self.texts, "0x", ignore_case=True)).as_py():
                return None  # Arrow reads 0x1F as a number, and it is a word
            boxes: set[tuple[str, ...]] = {()}
            if longest <= 2:
                boxes = set(map(numbered_boxes, pc.unique(self.texts).drop_null().to_pylist()))
            return Evidence(Counter({Sign.NUMBER: count, Sign.CODE: int(is_code)}), boxes=boxes)
        count -= pc.sum(pc.is_nan(self.numbers)).as_py() or 0
        for text in self.texts[: 16 * SAMPLE].drop_null():
            if settles(self.mark, text.as_py()):
                return Evidence(Counter({Sign.NUMBER: count, MARK_SIGNS[self.mark]: 1}), boxes={()})
        return None

    def follows(self, style: Style) -> bool:
        is_default = self.mark == "." and style.point_is_decimal
        return style.kind == "numbers" and (self.mark in (None, style.decimal) or is_default)


def _swap_marks(texts: pa.Array) -> pa.Array:
    """Commas for points and points for commas, all at once in the array's own bytes."""
    valid, offsets, content = texts.buffers()
    swapped = pa.py_buffer(content.to_pybytes().translate(SWAPPED_MARKS))
    return pa.Array.from_buffers(
        texts.type, len(texts), [valid, offsets, swapped], -1, texts.offset
    )


class Distinct(NamedTuple):
    """A column's distinct cells: as they are written, tidied, and how often each occurs."""

    written: pa.Array
    texts: pa.Array
    counts: Array

    @classmethod
    def of(cls, cells: pa.ChunkedArray) -> Self:
        written, counts = cells.value_counts().flatten()
        known = written.is_valid()
        written, counts = written.filter(known), counts.filter(known)
        texts = pc.utf8_trim_whitespace(written)
        if not pc.all(pc.string_is_ascii(texts), min_count=0).as_py():
            composed = [unicodedata.normalize("NFC", text) for text in texts.to_pylist()]
            texts = pa.array(composed, pa.large_string())
        return cls(written, texts, counts.to_numpy())


class TextCells:
    """One column of one part of a file. `series` holds text and blanks only."""

    def __init__(self, series: pd.Series) -> None:
        self.series = series
        cells = pa.array(series, pa.large_string(), from_pandas=True)
        self.cells = cells if isinstance(cells, pa.ChunkedArray) else pa.chunked_array([cells])
        self.bare = Bare.of(self.cells) or Bare.after_tidying(self.cells)
        self._distinct = None if self.bare else Distinct.of(self.cells)

    def evidence(self) -> Evidence:
        if self.bare and (evidence := self.bare.evidence()):
            return evidence
        _, texts, counts = self._distinct or Distinct.of(self.cells)
        texts = _without_blanks(texts)
        telling = pc.match_substring_regex(texts, MAY_BE_MORE_THAN_A_WORD)
        words = pc.indices_nonzero(pc.invert(telling)).to_numpy()
        others = pc.indices_nonzero(telling).to_numpy()
        evidence = Evidence(Counter({Sign.WORD: int(counts[words].sum())}))
        for text, count in zip(texts.take(others).to_pylist(), counts[others], strict=True):
            evidence.add_cell(text, int(count))
        return evidence

    def converted(self, style: Style) -> pd.Series:
        if style.kind == "ticks or numbers":
            raise HowsureError(
                f"Column {self.series.name!r} has cells like 1,2, which could be numbers or ticked "
                "boxes. Pass --decimal , for numbers, or --decimal . for boxes (decimal= in "
                "read_table)."
            )
        if self.bare and self.bare.follows(style):
            return self._series(self.bare.numbers.to_numpy())
        written, texts, _ = self._distinct or Distinct.of(self.cells)
        if style.kind == "labels":
            texts = pc.if_else(pc.equal(texts, ""), None, texts)
        else:
            texts = _without_blanks(texts)
        if style.kind in ("numbers", "figures"):
            texts = self._with_points(texts, style)
        cells = self.cells
        if not texts.equals(written):
            cells = texts.take(pc.index_in(cells, written))
        if style.kind == "numbers":
            numbers = _cast(cells, pa.int64()) or cells.cast(pa.float64())
            return self._series(numbers.to_numpy())
        words = self._series(pd.array(cells, TEXT))
        if style.kind == "truths":
            return words.str.lower().map(TRUTHS)
        if style.kind == "dates":
            dates, stray = parse_dates(words, style.dayfirst)
            # A stray word stays, for whoever reads the column to report or to take for a blank.
            return dates.astype(object).mask(stray, words) if stray.any() else dates
        return words

    def _with_points(self, texts: pa.Array, style: Style) -> pa.Array:
        """Each figure with a decimal point, and without marks for thousands. One such as 50mg may
        be a label, and so stays as it is written."""
        written, doubtful = [], []
        for text in texts.to_pylist():
            figure = Figure.read(text) if text else None
            mark = figure and figure.doubtful_mark
            is_default = mark == "." and style.point_is_decimal
            is_money = figure is not None and figure.unit in COMMA_CURRENCIES
            decimal = "." if is_default and not is_money else style.decimal
            if mark and not decimal:
                doubtful.append(text)
            if figure and style.kind == "figures" and _is_plain(figure, decimal or "."):
                figure = None
            written.append(figure.written(decimal or ".") if figure else text)
        if doubtful:
            where = first_of(self.series, self.series.astype(TEXT).str.strip().isin(doubtful))
            raise HowsureError(
                f"Column {self.series.name!r} has numbers whose mark could be decimal or for "
                f"thousands, {where}. Pass --decimal . or --decimal , (decimal= in read_table)."
            )
        return pa.array(written, pa.large_string())

    def _series(self, values: Any) -> pd.Series:
        return pd.Series(values, self.series.index, name=self.series.name, copy=False)


def _is_plain(figure: Figure, decimal: str) -> bool:
    """Whether it is an amount whose digits need no change."""
    is_unchanged = figure.number(decimal) == f"{figure.sign}{figure.digits}{figure.exponent}"
    return is_unchanged and bool(figure.bound or figure.unit)


def _without_blanks(texts: Any) -> Any:
    return pc.if_else(pc.is_in(texts, BLANKS), NO_TEXT, texts)
