"""Pictures of one dense row: curves along one axis, or a map over two."""

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap

from howsure.arrays import Array
from howsure.prediction.plots import INK, WASH, axes, literal

MOST_DISTINCT_COLOURS = 10


def plot_values(
    title: str, values: Array, ax: Axes | None, band: tuple[Array, Array] | None = None
) -> Axes:
    """`band` is the 90% interval about a curve."""
    ax = axes(ax)
    if values.ndim == 2:
        ax.figure.colorbar(ax.imshow(values, interpolation="nearest"), ax=ax, label=literal(title))
        return ax
    ax.plot(values, color=INK, label="mean")
    if band:
        ax.fill_between(np.arange(len(values)), *band, color=WASH, label="90% interval")
        ax.legend(frameon=False)
    ax.set(xlabel="Element", ylabel=literal(title))
    return ax


def plot_probabilities(titles: list[str], proba: Array, ax: Axes | None) -> Axes:
    """`proba` is (..., classes). A map shows the likeliest class."""
    ax, count = axes(ax), len(titles)
    titles = [literal(title) for title in titles]
    if proba.ndim == 2:
        ax.plot(proba, label=titles)
        ax.legend(frameon=False, loc="upper left", bbox_to_anchor=(1, 1))
        ax.set(xlabel="Element", ylabel="Probability", ylim=(0, 1))
        return ax
    colours = colormaps["turbo"].resampled(count)
    if count <= MOST_DISTINCT_COLOURS:
        colours = ListedColormap([f"C{place}" for place in range(count)])
    likeliest = proba.argmax(axis=-1)
    image = ax.imshow(likeliest, colours, vmin=-0.5, vmax=count - 0.5, interpolation="nearest")
    named = np.unique(likeliest).tolist() if count > MOST_DISTINCT_COLOURS else range(count)
    ax.figure.colorbar(image, ax=ax).set_ticks(named, labels=[titles[at] for at in named])
    return ax
