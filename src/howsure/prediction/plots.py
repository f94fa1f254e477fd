"""Pictures of one row's prediction."""

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter

from howsure.arrays import Array
from howsure.prediction.outline import Outline

INK, WASH, PALE = "#1f4e79", "#a9c7e4", "#dbe8f4"
MOST_BARS, RISK_BINS = 100, 40
MARGIN = 1.2  # an axis runs this far past the data, to leave room for the legend


def axes(ax: Axes | None) -> Axes:
    ax = ax or plt.subplots(figsize=(6, 3), layout="constrained")[1]
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def literal(text: str) -> str:
    """Matplotlib would read a pair of dollar signs as a formula."""
    return text.replace("$", r"\$")


def plot_risk(
    event: str, risks: Array, estimate: float, lower: float, upper: float, ax: Axes | None
) -> Axes:
    """A histogram of the risks under all the draws and fills."""
    ax = axes(ax)
    top = min(1.0, MARGIN * float(risks.max()))
    ax.hist(risks, bins=RISK_BINS, range=(0, top), color=WASH, label="plausible risks")
    ax.axvline(estimate, color=INK, label=f"estimate, {estimate:.1%}")
    if np.isfinite(lower):
        label = f"90% range, {lower:.1%} to {upper:.1%}"
        ax.plot([lower, upper], [0, 0], color=INK, linewidth=5, clip_on=False, label=label)
    ax.set(xlabel=literal(f"Risk of {event}"), xlim=(0, top), yticks=[])
    ax.xaxis.set_major_formatter(PercentFormatter(1))
    ax.spines["left"].set_visible(False)
    ax.legend(frameon=False)
    return ax


def plot_classes(
    titles: list[str], probabilities: Array, lower: Array, upper: Array, ax: Axes | None
) -> Axes:
    """A bar for each class, with its range."""
    ax = axes(ax)
    places = np.arange(len(titles))
    ax.barh(places, probabilities, color=WASH)
    ax.hlines(places, lower, upper, color=INK, linewidth=2)
    ax.set_yticks(places, [literal(title) for title in titles])
    ax.set(xlabel="Probability, with its 90% range", xlim=(0, 1), ylim=(len(titles) - 0.5, -0.5))
    ax.xaxis.set_major_formatter(PercentFormatter(1))
    return ax


def plot_survival(
    name: str, times: Array, survival: Array, lower: Array, upper: Array, ax: Axes | None
) -> Axes:
    """The chance of no event by each time, up to the longest follow-up."""
    ax = axes(ax)
    ax.plot(times, survival, color=INK, label="estimate")
    if np.isfinite(lower).all():
        ax.fill_between(times, lower, upper, color=WASH, linewidth=0, label="90% range")
    ax.set(xlabel=literal(name), ylabel="Chance of no event yet", xlim=(0, times[-1]), ylim=(0, 1))
    ax.yaxis.set_major_formatter(PercentFormatter(1))
    ax.legend(frameon=False)
    return ax


def plot_density(name: str, outline: Outline, counts: bool, ax: Axes | None) -> Axes:
    """A curve, or bars for a few counts, shaded within the interval. A pile is a labelled stem."""
    ax = axes(ax)
    grid, density, lower, upper, piles = outline
    top = density.max() or 1
    for value, share in piles.items():
        ax.plot([value, value], [0, top], color=INK, linewidth=3, marker="o", markevery=[1])
        side, offset = ("left", 7) if value <= grid[0] else ("right", -7)
        text = f"{share:.0%} at {value:.4g}"
        ax.annotate(text, (value, top), (offset, 4), textcoords="offset points", ha=side)
    inside = (grid >= lower) & (grid <= upper)
    label = f"90% interval, {lower:.4g} to {upper:.4g}"
    if counts and len(grid) < MOST_BARS:
        ax.bar(grid, density, color="white", edgecolor=INK)
        ax.bar(grid[inside], density[inside], color=WASH, edgecolor=INK, label=label)
    else:
        ax.plot(grid, density, color=INK)
        ax.fill_between(grid, density, where=inside.tolist(), color=WASH, label=label)
    ax.set(xlabel=literal(name), ylabel="Probability" if counts else "Density")
    ax.set_ylim(0, (MARGIN**2 if piles else MARGIN) * top)
    ax.legend(frameon=False)
    return ax
