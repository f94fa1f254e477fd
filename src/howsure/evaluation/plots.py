"""The figures of a report. Each takes a result and, if you like, Matplotlib axes to draw on."""

from typing import Protocol

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.ticker import PercentFormatter

from howsure.evaluation.bootstrap import Sample
from howsure.evaluation.class_scores import ClassScores
from howsure.evaluation.number_scores import LEVELS, NumberScores
from howsure.evaluation.row_scores import level_name
from howsure.prediction.plots import INK, WASH, axes, literal

GREY, ACCENT = "#666666", "#c55a11"


class OfClasses(Protocol):
    """An `Evaluation` of predicted classes, or of the risk of an event by a time."""

    scorer: ClassScores
    weighted: Sample
    calibration_curve: pd.DataFrame
    net_benefit: pd.DataFrame


class OfNumbers(Protocol):
    """An `Evaluation` of predicted numbers."""

    scorer: NumberScores
    sample: Sample
    scores: pd.DataFrame


class OfTable(Protocol):
    """An `Evaluation` of a model of a table."""

    fewer_answers: pd.DataFrame


class OfModels(Protocol):
    """A `Comparison`."""

    score: str
    scores: pd.DataFrame


def _colour(place: int, count: int) -> str:
    return INK if count == 1 else f"C{place}"


def _percent(*sides: Axis) -> None:
    for side in sides:
        side.set_major_formatter(PercentFormatter(1, decimals=0))


def calibration(result: OfClasses, ax: Axes | None = None) -> Axes:
    """Observed against predicted risk, with a 95% band."""
    ax, curves = axes(ax), result.calibration_curve
    top = min(1.05 * max(curves["predicted"].max(), curves["upper"].max()), 1)
    ax.plot([0, top], [0, top], "--", color=GREY, label="perfect calibration")
    for place, (title, curve) in enumerate(curves.groupby(level=0, sort=False)):
        colour = _colour(place, len(result.scorer.titles))
        ax.fill_between(
            curve["predicted"], curve["lower"], curve["upper"], color=colour, alpha=0.2, linewidth=0
        )
        ax.plot(curve["predicted"], curve["observed"], color=colour, label=literal(title))
    ax.set(xlabel="Predicted risk", ylabel="Observed rate", xlim=(0, top), ylim=(0, top))
    _percent(ax.xaxis, ax.yaxis)
    ax.legend(frameon=False)
    return ax


def risk_by_outcome(result: OfClasses, ax: Axes | None = None) -> Axes:
    """The predicted risks of rows that had the outcome, and of those that did not."""
    ax, scorer = axes(ax), result.scorer
    edges = np.linspace(0, min(np.ceil(scorer.risks.max() * 10) / 10, 1), 21)
    title = scorer.titles[0] if len(scorer.titles) == 1 else "the class that occurred"
    for chosen, colour, label in (
        (1 - scorer.events, GREY, "other outcomes"),
        (scorer.events, ACCENT, title),
    ):
        weights = chosen * result.weighted.weights
        shares = np.histogram(scorer.risks, edges, weights=weights)[0] / (weights.sum() or 1)
        ax.stairs(shares, edges, color=colour, linewidth=1.5, label=literal(label))
    ax.set(xlabel="Predicted risk", ylabel="Share of these rows", xlim=(0, edges[-1]))
    _percent(ax.xaxis, ax.yaxis)
    ax.legend(frameon=False)
    return ax


def net_benefit(result: OfClasses, ax: Axes | None = None) -> Axes:
    """The decision curve."""
    ax, tables = axes(ax), result.net_benefit
    for place, (title, table) in enumerate(tables.groupby(level=0, sort=False)):
        several, colour = len(result.scorer.titles) > 1, _colour(place, len(result.scorer.titles))
        ax.plot(
            table["threshold"],
            table["model"],
            color=colour,
            label=literal(title) if several else "act on the model",
        )
        ax.plot(
            table["threshold"],
            table["all"],
            ":",
            color=colour if several else ACCENT,
            label=None if place else "act for all",
        )
    ax.axhline(0, color=GREY, linestyle="--", label="act for none")
    top, reach = (
        max(tables["model"].max(), tables["all"].max(), 0.01),
        np.quantile(result.scorer.risks, 0.995),
    )
    ax.set(
        xlabel="Risk threshold",
        ylabel="Net benefit",
        ylim=(-0.1 * top, 1.1 * top),
        xlim=(0, max(reach, 0.1)),
    )
    _percent(ax.xaxis)
    ax.legend(frameon=False)
    return ax


def pit(result: OfNumbers, ax: Axes | None = None) -> Axes:
    """Where outcomes fell in their predicted distributions. Flat is right."""
    ax, titles, edges = axes(ax), result.scorer.titles, np.linspace(0, 1, 11)
    for place, (title, values) in enumerate(zip(titles, result.scorer.pit.T, strict=True)):
        shares = (
            np.histogram(values, edges, weights=result.sample.weights)[0]
            / result.sample.weights.sum()
        )
        single = len(titles) == 1
        ax.stairs(
            shares, edges, fill=single, color=WASH if single else f"C{place}", label=literal(title)
        )
    ax.axhline(0.1, color=GREY, linestyle="--", label="perfect calibration")
    ax.set(
        xlabel="Outcome's place in its predicted distribution (PIT)",
        ylabel="Share of rows",
        xlim=(0, 1),
    )
    ax.set_ylim(0, 1.3 * ax.get_ylim()[1])
    ax.yaxis.set_major_formatter(PercentFormatter(1))
    ax.legend(frameon=False, ncols=2)
    return ax


def coverage(result: OfNumbers, ax: Axes | None = None) -> Axes:
    """How often intervals held the outcome, against how often they should."""
    ax, scorer, levels = axes(ax), result.scorer, sorted(LEVELS)
    ax.plot([0.4, 1], [0.4, 1], "--", color=GREY, label="perfect calibration")
    for place, (title, suffix) in enumerate(zip(scorer.titles, scorer.suffixes, strict=True)):
        found = result.scores.loc[[level_name("coverage", level) + suffix for level in levels]]
        colour = _colour(place, len(scorer.titles))
        ax.vlines(levels, found["lower"], found["upper"], color=colour)
        ax.plot(levels, found["estimate"], "o", color=colour, label=literal(title))
    ax.set(xlabel="Level of the interval", ylabel="Outcomes inside it")
    _percent(ax.xaxis, ax.yaxis)
    ax.legend(frameon=False)
    return ax


def fewer_answers(result: OfTable, ax: Axes | None = None, column: str | None = None) -> Axes:
    """A column of `result.fewer_answers`; by default the score."""
    ax, table = axes(ax), result.fewer_answers
    column = column or table.columns[0]
    ax.plot(table.index, table[column], "o-", color=INK)
    names = {
        "log_loss": "Log loss (lower is better)",
        "nll": "NLL (lower is better)",
        "width": "Mean width of the 90% interval",
    }
    ax.set(
        xlabel="Share of answers blanked at random",
        ylabel=names.get(column, column),
        xticks=table.index,
    )
    if column == "width":
        ax.set_ylim(bottom=0)
    _percent(ax.xaxis)
    return ax


def differences(result: OfModels, ax: Axes | None = None) -> Axes:
    """Each model of a comparison against the best, with a 95% interval."""
    ax, table = axes(ax), result.scores
    places = np.arange(len(table))
    ax.axvline(0, color=GREY, linestyle="--")
    ax.hlines(places, table["difference_lower"], table["difference_upper"], color=INK)
    ax.plot(table["difference"], places, "o", color=INK)
    ax.set_yticks(places, [literal(str(name)) for name in table.index])
    ax.set(
        xlabel=f"Difference in {result.score.replace('_', ' ')} from the best",
        ylim=(len(table) - 0.5, -0.5),
    )
    return ax
