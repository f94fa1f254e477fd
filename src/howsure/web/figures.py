"""Numbers in the words of the page."""

import math
from dataclasses import dataclass, replace
from typing import Self

from howsure.web.wording import with_unit

MINUS = "\N{MINUS SIGN}"
UNDER_ONE, OVER_99 = "under 1%", "over 99%"


def percent(risk: float) -> str:
    """Never 0% or 100%: nothing here is certain."""
    return UNDER_ONE if risk < 0.01 else OVER_99 if risk > 0.99 else f"{risk:.0%}"


def in_hundred(risk: float) -> str:
    if risk < 0.01:
        return "fewer than 1 in 100"
    return "more than 99 in 100" if risk > 0.99 else f"about {100 * risk:.0f} in 100"


def span(lower: str, upper: str) -> str:
    """Two ends that are written alike are said once."""
    if lower == upper:
        return f"all {lower}" if lower in (UNDER_ONE, OVER_99) else f"all about {lower}"
    if lower == UNDER_ONE and upper != OVER_99:
        return f"up to {upper}"
    return f"{lower} to {upper}"


class Chances:
    """Writes a probability, and a change in one."""

    def value(self, risk: float) -> str:
        return percent(risk)

    def change(self, move: float) -> str:
        return _signed(100 * move, 1, "points")

    def difference(self, move: float) -> str:
        return POINTS.difference(100 * move)

    def differences(self, lower: float, upper: float) -> str:
        return POINTS.differences(100 * lower, 100 * upper)


@dataclass(frozen=True)
class Amounts:
    """Writes an outcome, and a change in one, to no more digits than its spread warrants."""

    decimals: int
    unit: str

    @classmethod
    def for_spread(cls, spread: float, unit: str) -> Self:
        return cls(max(0, 1 - math.floor(math.log10(spread or 1))), unit)

    def bare(self, value: float) -> str:
        return f"{value:z,.{self.decimals}f}".replace("-", MINUS)

    def value(self, value: float) -> str:
        return with_unit(self.bare(value), self.unit)

    def change(self, move: float) -> str:
        return _signed(move, self.decimals + 1, self.unit)

    def difference(self, move: float) -> str:
        """As `change`, but never empty."""
        return self.change(move) or with_unit("0", self.unit)

    def differences(self, lower: float, upper: float) -> str:
        return f"{replace(self, unit='').difference(lower)} to {self.difference(upper)}"


POINTS = Amounts(0, "points")


def _signed(move: float, decimals: int, unit: str) -> str:
    """Empty for a move that would be written as 0."""
    if not round(move, decimals):
        return ""
    return with_unit(f"{move:+,.{decimals}f}".replace("-", MINUS), unit)
