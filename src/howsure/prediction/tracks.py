"""A picture of many rows: a track along depth or time."""

import re

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.ticker import PercentFormatter

from howsure.arrays import Array
from howsure.columns.parsing import DAY, EPOCH
from howsure.errors import HowsureError
from howsure.prediction.plots import INK, axes, literal
from howsure.prediction.rows import Rows

PEAK, PEAK_AREA = "#c55a11", 14
DEPTH = re.compile(r"dep|tvd|^md$", re.IGNORECASE)

BREAK_STEPS = 10
"""Nothing is drawn across a stretch without rows that is so many usual steps long."""


class Track:
    """The rows in their order. A depth runs down the page, and anything else runs across it."""

    def __init__(self, rows: Rows, ax: Axes | None) -> None:
        _, groups, along, column = rows.neighbours
        if groups is not None and (count := len(np.unique(groups[rows.places]))) > 1:
            raise HowsureError(
                f"A track is for one group, and these rows have {count}. Choose one's rows, as in "
                "plot(table['WELL'] == name)."
            )
        self.positions: Array
        if along is None or column is None or np.isnan(along[rows.places]).all():
            self.order, self.positions, name = np.arange(len(rows)), np.arange(len(rows)), "Row"
        else:
            order = np.argsort(along[rows.places])
            self.order = order[~np.isnan(along[rows.places[order]])]
            self.positions, name = along[rows.places[self.order]], column.name
        steps = np.diff(self.positions)
        usual = np.median(steps[steps > 0]) if steps.any() else np.inf
        self.breaks = np.flatnonzero(steps > BREAK_STEPS * usual) + 1
        if name != "Row" and column and column.unit == "date":
            self.positions = self.positions * DAY + EPOCH

        self.is_depth = bool(DEPTH.search(name))
        size = (4, 8) if self.is_depth else (8, 3.5)
        self.ax = axes(ax or plt.subplots(figsize=size, layout="constrained")[1])
        across: Axis = self.ax.xaxis
        position_axis, self.value_axis = self._turned(across, self.ax.yaxis)
        position_axis.set_label_text(literal(name))
        self.ax.yaxis.set_inverted(self.is_depth)

    def line(self, values: Array, label: str) -> None:
        points = self._turned(self._broken_positions, self._broken(values))
        self.ax.plot(*points, color=INK, linewidth=0.9, label=label)

    def band(self, lower: Array, upper: Array, colour: str, label: str) -> None:
        fill = self.ax.fill_betweenx if self.is_depth else self.ax.fill_between
        ends = self._broken(lower), self._broken(upper)
        fill(self._broken_positions, *ends, facecolor=colour, linewidth=0, label=literal(label))

    def dots(self, values: Array, weights: Array, label: str) -> None:
        """Both are (rows, dots), with NaN for none."""
        rows, dots = np.nonzero(np.isfinite(values * weights)[self.order])
        if len(rows):
            points = self._turned(self.positions[rows], values[self.order[rows], dots])
            areas = PEAK_AREA * weights[self.order[rows], dots]
            self.ax.scatter(*points, s=areas, color=PEAK, linewidths=0, label=label, zorder=3)

    def as_percentages(self) -> None:
        self.value_axis.set_major_formatter(PercentFormatter(1))

    def finished(self, name: str) -> Axes:
        self.value_axis.set_label_text(literal(name))
        (self.ax.set_ymargin if self.is_depth else self.ax.set_xmargin)(0)
        columns = 2 if self.is_depth else 4
        self.ax.legend(frameon=False, loc="lower left", bbox_to_anchor=(0, 1), ncols=columns)
        return self.ax

    def _turned[Item](self, first: Item, second: Item) -> tuple[Item, Item]:
        return (second, first) if self.is_depth else (first, second)

    @property
    def _broken_positions(self) -> Array:
        return np.insert(self.positions, self.breaks, self.positions[self.breaks])

    def _broken(self, values: Array) -> Array:
        return np.insert(values[self.order].astype(float), self.breaks, np.nan)
