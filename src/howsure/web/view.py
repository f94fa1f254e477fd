"""One person's prediction, in the words and shapes that the page shows."""

from typing import cast

import numpy as np
import pandas as pd
from matplotlib.ticker import MaxNLocator

from howsure.arrays import TINY, Array
from howsure.columns import Category, Number, Targets
from howsure.errors import HowsureError
from howsure.model import Model
from howsure.model.ask_next import ask_next
from howsure.model.explain import explain
from howsure.prediction import ClassPrediction, NumberPrediction
from howsure.prediction.rows import COMBINATION
from howsure.web.form import choices_of, label_of

MOST_REASONS, MOST_CHOICES = 6, 8


def percent(risk: float) -> str:
    """Never 0% or 100%: nothing here is certain."""
    return "under 1%" if risk < 0.01 else "over 99%" if risk > 0.99 else f"{risk:.0%}"


def in_hundred(risk: float) -> str:
    return (
        "Fewer than 1"
        if risk < 0.01
        else "More than 99"
        if risk > 0.99
        else f"About {100 * risk:.0f}"
    )


def title_of(model: Model) -> str:
    outcome = model.outcome
    title = ", ".join(label_of(model, name) for name in outcome.names)
    if isinstance(outcome, Targets) and outcome.censoring and outcome.censoring.has_status:
        title = f"Time to event: {label_of(model, outcome.censoring.columns[1])}"
    return str(model.wording.title or title)


def faults(model: Model, answers: dict[str, object]) -> tuple[dict[str, str], dict[str, str]]:
    """By field: answers that cannot be read, and answers unlike the training data."""
    errors, flags = {}, {}
    for column in model.schema.columns:
        if answers.get(column.name) is None:
            continue
        try:
            (cell,), (unfamiliar,) = model.schema.cells(column, pd.Series([answers[column.name]]))
        except HowsureError:
            form = (
                "a date"
                if isinstance(column, Number) and column.unit == "date"
                else "a number, such as 12 or 12.5"
            )
            errors[column.name] = f"Enter {form}. Until then this counts as blank."
            continue
        if unfamiliar:
            seen = "" if isinstance(column, Category) else f" ({column.describe()[1]})"
            fate = "It counts as blank." if np.isnan(cell) else "The result is an extrapolation."
            if isinstance(column, Category) and column.pooled:
                fate = "It counts as one of the rare answers."
            flags[column.name] = f"Unlike the training data{seen}. {fate}"
    return errors, flags


def skipped_fields(model: Model, row: pd.DataFrame) -> dict[str, str]:
    """The questions that do not apply, given the other answers; and a sentence on why."""
    schema, found = model.schema, {}
    (values,) = schema.read(row).values.T
    for skip in schema.skips:
        if values[skip.gate] in skip.cells:
            gate = label_of(model, schema.columns[skip.gate].name)
            found[schema.columns[skip.column].name] = f"Does not apply, given: {gate}."
    return found


def view(model: Model, row: pd.DataFrame) -> dict[str, object]:
    prediction = model.predict_dist(row)
    if isinstance(prediction, ClassPrediction):
        place, found = _classes(prediction)
    else:
        place, found = 0, _numbers(model, cast(NumberPrediction, prediction))
    noise, limited, missing = prediction.uncertainty().iloc[0, :3]
    limited, is_risk = np.nan_to_num(limited), "densities" not in found
    total = limited + missing + (0 if is_risk else noise) + TINY
    return found | {
        "title": title_of(model),
        "shares": {"noise": noise / total, "model": limited / total, "missing": missing / total},
        "single": prediction.source.draws == 1,
        "blanks": int(prediction.rows.blanks[0]),
        "unusual": prediction.rows.notes()["unfamiliar"][0] == COMBINATION,
        "next": _next(model, row, place, is_risk),
        "reasons": _reasons(model, row, place, is_risk),
    }


def _classes(prediction: ClassPrediction) -> tuple[int, dict[str, object]]:
    """The place of the class that is explained, and what the page shows."""
    (lower,), (upper,) = prediction.proba_interval(0.9)
    risks, outcome = prediction.proba()[0], prediction.outcome
    places = np.argsort(outcome.ranks) if outcome.ranks else range(len(risks))
    bars = [
        {"label": outcome.written[p], "risk": risks[p], "lower": lower[p], "upper": upper[p]}
        for p in places
    ]
    place = outcome.place(None)
    place = int(risks.argmax()) if place is None else place
    if outcome.event is None:
        return place, {"subject": outcome.title(place), "bars": bars}
    return place, {"subject": outcome.title(place), "risk": bars[list(places).index(place)]}


def _numbers(model: Model, prediction: NumberPrediction) -> dict[str, object]:
    densities, modes, names = [], prediction.modes(), prediction.outcome.names
    for target, name in enumerate(names):
        grid, density, lower, upper, piles = prediction.outline(0, target)
        x = 10 + 380 * (grid - grid[0]) / (grid[-1] - grid[0] or 1)
        points, inside = (
            np.column_stack([x, 100 - 92 * density / (density.max() or 1)]),
            (grid >= lower) & (grid <= upper),
        )
        peaks = modes[modes["target"] == name] if len(names) > 1 else modes
        densities.append(
            {
                "label": label_of(model, name),
                "unit": model.wording.units.get(name, ""),
                "mean": prediction.expected()[0, target],
                "lower": lower,
                "upper": upper,
                "line": _path(points),
                "area": _path(
                    np.vstack([[x[inside][0], 100], points[inside], [x[inside][-1], 100]])
                )
                if inside.any()
                else "",
                "ticks": [
                    (10 + 380 * (t - grid[0]) / (grid[-1] - grid[0] or 1), f"{t:g}")
                    for t in _ticks(grid[0], grid[-1])
                ],
                "piles": [(rounded(value), percent(share)) for value, share in piles.items()],
                "peaks": list(peaks.itertuples()) if len(peaks) > 1 else [],
            }
        )
    return {"subject": names[0], "densities": densities}


def _path(points: Array) -> str:
    return " ".join(f"{x:.1f},{y:.1f}" for x, y in points)


def _ticks(low: float, high: float) -> list[float]:
    """A few round values."""
    ticks = MaxNLocator(nbins=6, steps=[1, 2, 5, 10]).tick_values(low, high)
    return [float(tick) or 0.0 for tick in ticks if low <= tick <= high]  # never -0


def rounded(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"


def _next(model: Model, row: pd.DataFrame, place: int, is_risk: bool) -> dict[str, object] | None:
    worth = ask_next(model, model.schema.read(row), model.outcome.place(None)).iloc[0]
    if not worth.max() > 0:
        return None
    name, outcomes = worth.idxmax(), []
    column = next((column for column in model.schema.columns if column.name == name), None)
    if column and 0 < len(choices := choices_of(column)) <= MOST_CHOICES:
        trials = row.iloc[[0] * len(choices)].assign(**{name: choices})
        expected = model.predict_dist(trials).expected()[:, place]
        outcomes = list(zip(choices, map(percent if is_risk else rounded, expected), strict=True))
    return {"name": name, "label": label_of(model, name), "outcomes": outcomes}


def _answer(row: pd.DataFrame, name: str) -> object:
    answer = row[name].iloc[0]
    return "implied by another answer" if pd.isna(answer) else answer


def _reasons(model: Model, row: pd.DataFrame, place: int, is_risk: bool) -> dict[str, object]:
    table = explain(model, model.schema.read(row), place)
    moves = table.iloc[0][table.iloc[0] != 0]
    moves = moves.iloc[np.argsort(-moves.abs().to_numpy(), kind="stable")]
    lines = [
        (f"{label_of(model, name)}: {_answer(row, name)}", move) for name, move in moves.items()
    ]
    if len(lines) > MOST_REASONS + 1:
        lines[MOST_REASONS:] = [
            (f"{len(lines) - MOST_REASONS} other answers", moves.iloc[MOST_REASONS:].sum())
        ]
    widest = max([abs(move) for _, move in lines], default=1)
    return {
        "base": (percent if is_risk else rounded)(table.attrs["base"]),
        "lines": [
            (text, f"{100 * move:+.1f} points" if is_risk else f"{move:+.3g}", move / widest)
            for text, move in lines
        ],
    }
