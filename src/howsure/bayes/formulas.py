"""The spreadsheet formulas of a `workbook`. Each takes references to cells, or other formulas."""

from howsure.scales.rounding import TOLERANCE

DAYS_TO_1970 = 25_569
"""From the day at which Excel starts counting."""


def days_since_1970(date: str) -> str:
    return f'IF(ISNUMBER({date}),{date}-{DAYS_TO_1970},{date}&"")'


def is_same_text(first: str, second: str, case_counts: bool = False) -> str:
    if case_counts:
        return f'EXACT({first},{second}&"")'
    return f'EXACT(LOWER({first}),LOWER({second}&""))'


def is_none_of(listed: str, answer: str) -> str:
    return f'SUMPRODUCT(--EXACT({listed},{answer}&""))=0'


def share_of_line(answer: str, line: str, below: str | None, above: str | None) -> str:
    """1 at a line's own number, falling straight to 0 at its neighbours'; and 0 past an end."""
    sides = [
        f"({answer}-{other})/({line}-{other})" if other else f"IF({answer}{past}{line},0,1)"
        for other, past in ((below, "<"), (above, ">"))
    ]
    return f"IF(ISNUMBER({answer}),MAX(0,MIN({','.join(sides)})),0)"


def end_of_step(value: str, step: float) -> str:
    """As `Rounding.boundary`, for a value that no shared one stands for."""
    return f"(INT({value}/{step!r}+{TOLERANCE:f})+0.5)*{step!r}" if step else value


def by_stretch(value: str, starts: str, ends: str, results: str, otherwise: str) -> str:
    """The result of the one stretch that holds the value."""
    holds = f"({value}>={starts})*({value}<{ends})"
    return f"IF(SUMPRODUCT({holds})>0,SUMPRODUCT({holds}*{results}),{otherwise})"


def logistic(log_odds: str) -> str:
    return f"1/(1+EXP(-({log_odds})))"


def spread_factor(spread: str) -> str:
    return f"EXP({spread}/(1+({spread}/2)^4)^0.25)"


def student_cdf(z: str, freedom: str) -> str:
    """By the beta distribution, as Excel's own t distribution rounds its degrees of freedom."""
    return f"0.5+SIGN({z})*(1-BETADIST({freedom}/({freedom}+({z})^2),{freedom}/2,0.5))/2"


def inverse(wanted: str, results: str, values: str, lines: int) -> str:
    """The value at which increasing `results`, with straight lines between, reach `wanted`; or
    else an end."""
    within = f"MEDIAN({wanted},MIN({results}),MAX({results}))"
    below = f"MIN(MATCH({within},{results},1),{lines - 1})"
    x0, x1 = f"INDEX({results},{below})", f"INDEX({results},{below}+1)"
    y0, y1 = f"INDEX({values},{below})", f"INDEX({values},{below}+1)"
    return f"{y0}+({y1}-{y0})*({within}-{x0})/({x1}-{x0})"
