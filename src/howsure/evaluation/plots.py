"""The figures of a report. Each takes a result and, if you like, Matplotlib axes to draw on."""

from textwrap import fill
from typing import Any, Protocol

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.ticker import MaxNLocator, PercentFormatter

from howsure.columns.labels import Label
from howsure.errors import HowsureError
from howsure.evaluation.bootstrap import Sample
from howsure.evaluation.class_scores import ClassScores
from howsure.evaluation.number_scores import LEVELS, NumberScores
from howsure.evaluation.row_scores import level_name
from howsure.prediction.plots import INK, WASH, axes, literal

GREY, ACCENT = "#666666", "#c55a11"
COLOURS, STYLES = 10, ("-", "--", "-.", ":")

LINE_CHARACTERS, MOST_LEVELS = 44, 12
"""That fit across a figure: letters of a legend or a label; and levels of an input."""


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


def _style(place: int) -> str:
    """For when the colours repeat."""
    return STYLES[place // COLOURS % len(STYLES)]


def _legend(ax: Axes) -> None:
    """Above the axes, where it covers nothing."""
    widest = max(map(len, ax.get_legend_handles_labels()[1]))
    columns = max(LINE_CHARACTERS // (widest + 2), 1)
    ax.legend(
        loc="lower left",
        bbox_to_anchor=(0, 1),
        ncols=columns,
        frameon=False,
        fontsize="small",
        borderaxespad=0.2,
        columnspacing=1.0,
        handlelength=1.5,
    )


def _of_class(
    table: pd.DataFrame, result: OfClasses, of: Label | None
) -> list[tuple[str, pd.DataFrame]]:
    """The lines of each class, or of one, with its name."""
    outcome = result.scorer.prediction.outcome
    places = result.scorer.places if of is None else [int(outcome.place(of) or 0)]
    titles = dict(zip(result.scorer.places, result.scorer.titles, strict=True))
    if places[0] not in titles:
        raise HowsureError(f"The figures are of {result.scorer.titles[0]}, and not of {of!r}.")
    return [
        (
            literal(titles[place] if len(places) == 1 else outcome.written[place]),
            table.loc[[titles[place]]],
        )
        for place in places
    ]


def _percent(*sides: Axis) -> None:
    for side in sides:
        side.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
        side.set_major_formatter(lambda share, _: f"{100 * share:.3g}%")


def calibration(result: OfClasses, ax: Axes | None = None, of: Label | None = None) -> Axes:
    """Observed against predicted risk, with a 95% band. `of` picks one of several classes."""
    ax, curves = axes(ax), _of_class(result.calibration_curve, result, of)
    top = min(1.05 * max(curve[["predicted", "upper"]].max(axis=None) for _, curve in curves), 1)
    ax.plot(
        [0, top], [0, top], "--", color=GREY, label="perfect calibration" if of is None else None
    )
    for place, (title, curve) in enumerate(curves):
        colour, x = _colour(place, len(curves)), curve["predicted"]
        ax.fill_between(x, curve["lower"], curve["upper"], color=colour, alpha=0.2, linewidth=0)
        ax.plot(x, curve["observed"], _style(place), color=colour, label=title)
    ax.set(xlabel="Predicted risk", ylabel="Observed rate", xlim=(0, top), ylim=(0, top))
    _percent(ax.xaxis, ax.yaxis)
    _legend(ax)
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
    _legend(ax)
    return ax


def net_benefit(result: OfClasses, ax: Axes | None = None, of: Label | None = None) -> Axes:
    """The decision curve. `of` picks one of several classes."""
    ax, tables = axes(ax), _of_class(result.net_benefit, result, of)
    for place, (title, table) in enumerate(tables):
        colour, x, several = _colour(place, len(tables)), table["threshold"], len(tables) > 1
        ax.plot(x, table["model"], color=colour, label=title if several else "act on the model")
        ax.plot(
            x,
            table["all"],
            ":",
            color=colour if several else ACCENT,
            label=None if place else "act for all",
        )
    ax.axhline(0, color=GREY, linestyle="--", label="act for none")
    top = max(0.01, *(table[["model", "all"]].max(axis=None) for _, table in tables))
    ax.set(
        xlabel=fill(
            f"Threshold for the risk of {tables[0][0] if len(tables) == 1 else 'each class'}",
            LINE_CHARACTERS,
        ),
        ylabel="Net benefit",
        ylim=(-0.1 * top, 1.1 * top),
        xlim=(0, max(np.quantile(result.scorer.risks, 0.995), 0.1)),
    )
    _percent(ax.xaxis)
    _legend(ax)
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
    ax.yaxis.set_major_formatter(PercentFormatter(1))
    _legend(ax)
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
    _legend(ax)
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
    ax.xaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    return ax


def differences(result: OfModels, ax: Axes | None = None) -> Axes:
    """Each model of a comparison against the best, with a 95% interval."""
    ax, table = axes(ax), result.scores
    places = np.arange(len(table))
    ax.axvline(0, color=GREY, linestyle="--")
    ax.hlines(places, table["difference_lower"], table["difference_upper"], color=INK)
    ax.plot(table["difference"], places, "o", color=INK)
    ax.set_yticks(places, [literal(fill(str(name), LINE_CHARACTERS // 2)) for name in table.index])
    ax.set(
        xlabel=f"Difference in {result.score.replace('_', ' ')} from the best",
        ylim=(len(table) - 0.5, -0.5),
    )
    return ax


def effect(
    model: Any, column: str | int | Axes | None = None, ax: Axes | None = None, **settings: Any
) -> Axes:
    """The average prediction as one input varies, with its range.

    Pass a fitted model, a column and any settings of its `effect`; or else the table that gives.
    """
    if isinstance(column, Axes):  # the table came with axes, as for the other figures
        column, ax = None, column
    table = model if isinstance(model, pd.DataFrame) else model.effect(column, **settings)
    ax, about = axes(ax), table.attrs
    key = next((name for name in ("class", "target") if name in table), None)
    curves = list(table.groupby(key, sort=False)) if key else [("", table)]
    name, measure = literal(about.get("column", "value")), literal(about.get("measure", "Mean"))
    for place, (label, curve) in enumerate(curves):
        look: dict[str, Any] = {"color": _colour(place, len(curves)), "label": literal(str(label))}
        if about.get("are_levels"):
            _dots(ax, curve, 0.6 * ((place + 0.5) / len(curves) - 0.5), look)
        else:
            ends = curve["lower"], curve["upper"]
            ax.fill_between(curve["value"], *ends, color=look["color"], alpha=0.2, linewidth=0)
            ax.plot(curve["value"], curve["mean"], _style(place), **look)

    of_input, of_measure = (ax.yaxis, ax.xaxis) if about.get("are_levels") else (ax.xaxis, ax.yaxis)
    of_input.set_label_text(fill(name, LINE_CHARACTERS * 2 // 3))
    of_measure.set_label_text(fill(measure, LINE_CHARACTERS * 2 // 3))
    if table["value"].dtype.kind == "M":
        ax.tick_params(axis="x", labelrotation=30)
    if about.get("is_chance"):
        _percent(of_measure)
    if key:
        _legend(ax)
    return ax


def _dots(ax: Axes, curve: pd.DataFrame, offset: float, look: dict[str, Any]) -> None:
    """One line for each level. Of many, only those at the two extremes have room for a name."""
    places, labels = np.arange(len(curve)), curve["value"].tolist()
    ax.hlines(places + offset, curve["lower"], curve["upper"], color=look["color"])
    ax.plot(curve["mean"], places + offset, "o", markersize=4, **look)
    named = places if len(curve) <= MOST_LEVELS else np.argsort(curve["mean"].to_numpy())[[0, -1]]
    texts = [
        f"{labels[at]:g}" if isinstance(labels[at], float) else str(labels[at]) for at in named
    ]
    ax.set_yticks(named, [literal(fill(text, LINE_CHARACTERS // 3)) for text in texts])
    ax.set_ylim(len(curve) - 0.5, -0.5)
