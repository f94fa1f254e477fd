"""When two models' levels are the same answer, and the order in which a person expects them."""

import math
import re
from collections.abc import Iterable, Sequence

from howsure.columns.labels import spelling
from howsure.columns.remarks import NO_ANSWER
from howsure.columns.units import factor

SCALES = [
    scale.split(", ")
    for scale in (
        "no, borderline, maybe, yes",
        "very poor, very bad, poor, bad, fair, average, good, very good, excellent",
        "never, almost never, rarely, seldom, occasionally, sometimes, often, frequently, "
        "very often, usually, almost always, always",
        "never, less than monthly, monthly, weekly, some days, most days, daily, every day",
        "never, former, current, some days, daily, every day",
        "not at all, several days, more than half the days, nearly every day",
        "not at all, a little, a little bit, slightly, somewhat, moderately, quite a bit, a lot, "
        "very, very much, extremely",
        "none, absent, minimal, slight, mild, moderate, moderately severe, severe, very severe",
        "none, very low, low, marginal, mid, middle, medium, moderate, normal, high, "
        "very high, full",
        "very small, small, medium, large, very large",
        "underweight, normal, overweight, obese",
        "strongly disagree, disagree, somewhat disagree, neutral, neither agree nor disagree, "
        "somewhat agree, agree, strongly agree",
        "very dissatisfied, dissatisfied, neutral, satisfied, very satisfied",
        "very easy, easy, somewhat easy, somewhat difficult, difficult, very difficult",
        "much worse, worse, same, unchanged, better, much better",
        "monday, tuesday, wednesday, thursday, friday, saturday, sunday",
        "january, february, march, april, may, june, july, august, september, october, november, "
        "december",
    )
]
"""Common scales of answers. One orders a column only if it has every one of its levels."""

AMOUNT = re.compile(
    r"(?:(?P<below>under|below|less than|fewer than|up to|<=?|≤)"
    r"|(?P<above>over|above|more than|at least|>=?|≥))?"
    r" ?[(\[$£€]?(?P<number>-?\d+(?:,\d{3})*(?:\.\d+)?)(?P<rest>.*)"
)
NOTHING = ("none", "never", "no")


def shown(level: object) -> str:
    return str(level).replace("_", " ").strip() or str(level)


def meaning(level: object) -> str:
    """The same for `very good`, `very_good` and `Very Good`."""
    return spelling(shown(level)) or str(level)


def in_order(levels: Iterable[str], stated: Sequence[str] = ()) -> list[str]:
    """Those that are `stated`, in that order; the rest by nature; and then the likes of "other"."""
    places = {meaning(level): place for place, level in enumerate(stated)}
    first, rest, last = [], [], []
    for level in levels:
        if meaning(level) in places:
            first.append(level)
        elif meaning(level) == "other" or NO_ANSWER.search(meaning(level)):
            last.append(level)
        else:
            rest.append(level)
    first.sort(key=lambda level: places[meaning(level)])
    return [*first, *_by_nature(rest), *sorted(last, key=meaning)]


def _by_nature(levels: list[str]) -> list[str]:
    for scale in SCALES:
        if all(meaning(level) in scale for level in levels):
            return sorted(levels, key=lambda level: scale.index(meaning(level)))
    levels = sorted(levels, key=_alphabetical)
    amounts = {level: amount for level in levels if (amount := _amount(meaning(level)))}
    return sorted(levels, key=amounts.__getitem__) if len(amounts) == len(levels) else levels


def _amount(text: str) -> tuple[float, int] | None:
    """Where a band such as "6-25" or "under 3 months" starts, and on which side of that it lies."""
    if text in NOTHING:
        return -math.inf, 0
    if not (band := AMOUNT.fullmatch(text)):
        return None
    seconds = (factor(word, "s") for word in re.findall(r"[a-z]+", band["rest"]))
    number = float(band["number"].replace(",", "")) * next(filter(None, seconds), 1)
    return number, -1 if band["below"] else 1 if band["above"] else 0


def _alphabetical(level: str) -> list[str | float]:
    """With "site 2" before "site 10"."""
    pieces = re.split(r"([0-9]+)", meaning(level))
    return [float(piece) if place % 2 else piece for place, piece in enumerate(pieces)]
