"""Numbers as people write them: 1.234,5 or 1 234.5, 52%, $5,200, <2.0 or 70 kg."""

import re
import unicodedata
from dataclasses import dataclass
from typing import Self

from howsure.columns.units import is_known

CURRENCY = r"(?:[A-Z]{0,2}\$|[€£¥₹]|USD|EUR|GBP|CHF|SEK|NOK|DKK|INR|(?:[kK]r|Rs)\.?)"
POINT_CURRENCIES = ("$", "US$", "£", "¥", "₹")
"""Those who put these before an amount use the comma for thousands."""
COMMA_CURRENCIES = ("€", "EUR", "kr", "Kr", "SEK", "NOK", "DKK")
"""With these, the point in 1.200 may well be for thousands."""
SYMBOL = re.compile(r"[^\W\d]*/[^\W\d]\S*|[*‰¥₹]")
"""Such as U/L, or a laboratory's star: plainly no part of an id, though not a unit that we know."""


def _digits(decimal: str, thousands: str) -> re.Pattern[str]:
    grouped = rf"[1-9]\d{{0,2}}(?:[{thousands} ']\d{{2,3}})*[{thousands} ']\d{{3}}"
    return re.compile(rf"(?:\d+|{grouped})(?:[{decimal}]\d*)?|[{decimal}]\d+", re.ASCII)


DIGITS = {".": _digits(".", ","), ",": _digits(",", ".")}
"""By decimal mark, the digits that make a number."""

FIGURE = re.compile(
    r"(?P<bound>[<>]=?|[≤≥])? ?"
    rf"(?P<sign>[-+]?)(?:(?P<currency>{CURRENCY}) ?(?P<late_sign>-?))?"
    r"(?P<digits>[.,]?\d(?:[\d.,' ]*[\d.])?)(?P<exponent>[eE][-+]?\d+)?"
    r"(?P<space> ?)(?P<unit>[^\d\s.,;|+-][^\s,;|]{0,15})?",
    re.ASCII,
)
ACCOUNTING = re.compile(r"\((?!\d+\))(?P<bracketed>[^-+()]*\d)\)|(?P<trailed>[^-+()]*\d[.,]\d+)-")
"""A debit: (5.50), ($5) or 5.50-. A bare (1) is as often a label."""


def _is_unit(suffix: str, is_apart: bool) -> bool:
    """Any word after a space is a unit. The endings of 2nd, 119b and 3D are not."""
    if suffix.isalpha() and (is_apart or suffix in "dD"):
        return is_apart
    return is_known(suffix) or bool(SYMBOL.fullmatch(suffix))


@dataclass(frozen=True)
class Figure:
    """One written number, in its parts. `marks` are the decimal marks under which it is one."""

    bound: str
    sign: str
    digits: str
    exponent: str
    unit: str
    marks: tuple[str, ...]

    @classmethod
    def read(cls, text: str) -> Self | None:
        """The figure, or None if `text` is anything else."""
        if not text.isascii():
            text = unicodedata.normalize("NFKC", text)
            text = text.replace("\N{MINUS SIGN}", "-").replace("\u2019", "'")
        if debit := ACCOUNTING.fullmatch(text):
            text = "-" + (debit["bracketed"] or debit["trailed"])
        if not (match := FIGURE.fullmatch(text)):
            return None
        parts = match.groupdict("")
        digits, currency, unit = parts["digits"], parts["currency"].rstrip("."), parts["unit"]
        if unit and (currency or not _is_unit(unit, is_apart=bool(parts["space"]))):
            return None
        marks = tuple(mark for mark, pattern in DIGITS.items() if pattern.fullmatch(digits))
        if not marks:
            return None
        if currency in POINT_CURRENCIES and "." in marks and "," in digits:
            marks = (".",)
        sign = parts["sign"] or parts["late_sign"]
        return cls(parts["bound"], sign, digits, parts["exponent"], currency or unit, marks)

    @property
    def doubtful_mark(self) -> str | None:
        """The mark in 1.234 or 1,234, which could be decimal or for thousands."""
        if len(self.marks) < 2:
            return None
        return next((mark for mark in self.marks if mark in self.digits), None)

    def number(self, decimal: str = ".") -> str:
        """The number as Python writes it. `decimal` matters only where there is doubt."""
        mark = decimal if decimal in self.marks else self.marks[0]
        whole, point, fraction = self.digits.partition(mark)
        whole = re.sub(r"\D", "", whole)
        return f"{self.sign}{whole}{'.' if point else ''}{fraction}{self.exponent}"

    @property
    def last_digit(self) -> float:
        """What a 1 in the last written place is worth: 0.01 for 2.50, and 100 for 2.5e3."""
        decimals = len(self.number().removesuffix(self.exponent).partition(".")[2])
        return float(f"1e-{decimals}") * float(f"1{self.exponent}")

    def written(self, decimal: str = ".") -> str:
        """The whole figure, with a decimal point and no mark for thousands."""
        return f"{self.bound}{self.number(decimal)} {self.unit}".rstrip()
