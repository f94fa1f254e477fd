"""One row's prediction, in the shapes that the page draws. Places run from 0 to 100."""

from dataclasses import dataclass

import numpy as np
from matplotlib.ticker import MaxNLocator

from howsure.arrays import Array
from howsure.model import Model
from howsure.prediction import ClassPrediction, NumberPrediction
from howsure.web.figures import Amounts, percent, span
from howsure.web.levels import in_order, shown
from howsure.web.measure import grades_of
from howsure.web.wording import label_of, unit_of, with_unit

MOST_TICKS = 5


@dataclass(frozen=True)
class Estimate:
    """A headline with its 90% range, written and placed. A single network's risk has no range."""

    label: str
    figure: str
    unit: str
    range: str
    marks: list[float]
    ends: tuple[float, float] | None


@dataclass(frozen=True)
class Chance(Estimate):
    risk: float


@dataclass(frozen=True)
class Density(Estimate):
    """
    Attributes:
        line, area: the points of the curve, and of its part within the range.
        piles, peaks: each one's value in writing, and its probability.
    """

    amounts: Amounts
    mean: str
    line: str
    area: str
    ticks: list[tuple[float, str]]
    piles: list[tuple[str, float]]
    peaks: list[tuple[str, float]]


def chances(model: Model, prediction: ClassPrediction) -> list[Chance]:
    """Of every class, in order. Of two, only one is shown, and always the same."""
    (lower,), (upper,) = prediction.proba_interval(0.9)
    (risks,), outcome = prediction.proba(), prediction.outcome

    def chance(place: int) -> Chance:
        has_range = not np.isnan(lower[place])
        return Chance(
            label=shown(outcome.written[place]),
            figure=percent(risks[place]),
            unit="",
            range=span(percent(lower[place]), percent(upper[place])) if has_range else "",
            marks=[100 * risks[place]],
            ends=(100 * lower[place], 100 * upper[place]) if has_range else None,
            risk=risks[place],
        )

    if (place := outcome.place(None)) is not None:
        return [chance(place)]
    stated = model.wording.levels.get(outcome.name) or grades_of(outcome)
    return [chance(outcome.written.index(label)) for label in in_order(outcome.written, stated)]


def densities(model: Model, prediction: NumberPrediction) -> list[Density]:
    return [_density(model, prediction, place) for place in range(len(prediction.outcome.names))]


def _density(model: Model, prediction: NumberPrediction, target: int) -> Density:
    name, mean = prediction.outcome.names[target], prediction.expected()[0, target]
    grid, density, lower, upper, piles = prediction.outline(0, target)
    amounts = Amounts.for_spread(upper - lower or grid[-1] - grid[0], unit_of(model, name))
    modes = prediction.modes()
    peaks = modes[modes["target"] == name] if "target" in modes else modes
    peaks = peaks[peaks["value"].between(lower, upper)]  # one beyond the range is no headline
    peaks = peaks if len(peaks) > 1 else peaks[:0]
    centres = list(peaks["value"]) or [mean]

    def placed(values: Array | float) -> Array:
        return np.asarray(np.clip(100 * (values - grid[0]) / (grid[-1] - grid[0] or 1), 0, 100))

    def curve(values: Array) -> Array:
        heights = np.interp(values, grid, density) / (density.max() or 1)
        return np.column_stack([placed(values), 100 - 96 * heights])

    inside = curve(np.array([lower, *grid[(lower < grid) & (grid < upper)], upper]))
    left, right = float(placed(lower)), float(placed(upper))
    return Density(
        label=label_of(model, name),
        figure=" or ".join(map(amounts.bare, centres)),
        unit=amounts.unit,
        range=with_unit(span(amounts.bare(lower), amounts.bare(upper)), amounts.unit),
        marks=[float(placed(centre)) for centre in centres],
        ends=(left, right),
        amounts=amounts,
        mean=amounts.value(mean),
        line=_points(curve(grid)),
        area=_points(np.vstack([[left, 100], inside, [right, 100]])),
        ticks=[(float(placed(tick)), f"{tick:z,.10g}") for tick in _ticks(grid[0], grid[-1])],
        piles=[(with_unit(f"{at:.6g}", amounts.unit), share) for at, share in piles.items()],
        peaks=[(amounts.value(peak.value), peak.weight) for peak in peaks.itertuples()],
    )


def _points(points: Array) -> str:
    return " ".join(f"{x:.2f},{y:.1f}" for x, y in points.tolist())


def _ticks(low: float, high: float) -> list[float]:
    """A few round values."""
    ticks = MaxNLocator(nbins=MOST_TICKS, steps=[1, 2, 5, 10]).tick_values(low, high)
    return [round(float(tick), 12) for tick in ticks if low <= tick <= high]
