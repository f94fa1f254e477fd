"""Checking one model's predictions against outcomes."""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from howsure.arrays import Array
from howsure.columns import Cells, Groups, as_outcome, as_table, as_weights, has_outcome, numbered
from howsure.columns.codes import matching
from howsure.columns.labels import match, tally
from howsure.errors import HowsureError, counted, listed
from howsure.evaluation.bootstrap import Sample
from howsure.evaluation.class_scores import ClassScores
from howsure.evaluation.display import Result
from howsure.evaluation.number_scores import NumberScores
from howsure.evaluation.shift import shift
from howsure.prediction import ClassPrediction, Prediction

LEAST_SUBGROUP, MOST_SUBGROUPS = 10, 50
SHARES_BLANKED = (0, 0.25, 0.5, 0.75, 1)
MOST_SINGLE_COLUMNS = 60


def evaluate(
    model: Any,
    X: Any,
    y: Any = None,
    *,
    by: Any = None,
    group: Any = None,
    sample_weight: Any = None,
) -> "Evaluation":
    """Check a fitted model on rows that it was not trained on; or `evaluate(prediction, y)`.

    Args:
        by: a column's name, or one label for each row, for the same scores in subgroups.
        group: likewise, for intervals that resample whole groups. By default, the model's group.
        sample_weight: survey weights.
    """
    if isinstance(model, Prediction):
        X, y = (None, X) if y is None else (X, y)
        prediction, cells, model = model, None, None
        y = prediction.outcome.read(as_outcome(y, len(prediction), True))
    else:
        cells = model._read(X)
        prediction, y = model._prediction(cells), model.read_outcome(y, len(cells.index))
        if group is None and model.group is not None:
            group = column_of(X, model.group, len(y), None)
    weights = as_weights(sample_weight, len(y))
    rows = np.flatnonzero(has_outcome(y) & (weights > 0))
    if len(rows) < 2:
        raise HowsureError(f"Evaluating takes two rows with an outcome, not {len(rows)}.")
    by, group = (column_of(X, one, len(y), name) for name, one in (("by", by), ("group", group)))
    sample = Sample(weights[rows], None if group is None else group_numbers(group.iloc[rows]))
    return Evaluation(
        model,
        cells[rows] if cells is not None and len(cells.values) else None,
        prediction[rows],
        y[rows],
        sample,
        None if by is None else by.iloc[rows],
        len(y) - len(rows),
    )


def column_of(X: Any, wanted: Any, rows: int, option: str | None) -> pd.Series | None:
    """A column of X by name, or the labels themselves. Without `option`, it may be absent."""
    if wanted is None:
        return None
    if np.ndim(wanted):
        if len(wanted) != rows:
            raise HowsureError(f"{option} has {len(wanted):,} labels for {rows:,} rows.")
        return pd.Series(wanted.to_pandas() if hasattr(wanted, "to_pandas") else wanted)
    if X is None:
        raise HowsureError(
            f"With a Prediction, {option} needs one label for each row, and not a name."
        )
    table, _ = as_table(X)
    if isinstance(wanted, int) and str(wanted) not in table.columns:
        return table.iloc[:, wanted]
    try:
        return table[matching(str(wanted), list(table), option or "")[0]]
    except HowsureError:
        if option:
            raise
        return None


def group_numbers(labels: pd.Series) -> Array:
    return numbered(Groups.learn("", labels).read(labels))


class Evaluation(Result):
    """`scores` has each score's `estimate`, its 95% bootstrap interval (`lower`, `upper`), and the
    `baseline` of a model that ignores the inputs. The other tables are worked out when first used.
    """

    template = "evaluation.html"

    def __init__(
        self,
        model: Any,
        cells: Cells | None,
        prediction: Any,
        y: Array,
        sample: Sample,
        by: pd.Series | None,
        left_out: int,
    ) -> None:
        self.model, self.cells, self.y, self.sample = model, cells, y, sample
        self.by, self.left_out, self.outcome = by, left_out, prediction.outcome
        self.scorer: Any = (
            ClassScores if isinstance(prediction, ClassPrediction) else NumberScores
        )(prediction, y)
        self.scores = self._scores(np.arange(len(y)))
        self.findings: dict[str, str] = self.scorer.findings(self.scores)
        """What is wrong, if anything, by name: "shifted", "overconfident", "underconfident"."""
        self.subgroups = None if by is None else self._subgroups(by)

    def _scores(self, rows: Array) -> pd.DataFrame:
        baseline = self.scorer.baseline(rows, self.sample.weights[rows])
        return self.sample.intervals(self.scorer, rows).assign(baseline=pd.Series(baseline))

    def _subgroups(self, by: pd.Series) -> pd.DataFrame:
        """Numbers with many values are cut into quarters. Scores of a few rows would leak them."""
        if by.dtype.kind in "fiu" and by.nunique() > 12:
            by = pd.qcut(by, 4, duplicates="drop").map(
                lambda part: f"{part.left:.4g} to {part.right:.4g}", na_action="ignore"
            )
        counts = tally(by)
        ordered = (
            list(by.dtype.categories)
            if isinstance(by.dtype, pd.CategoricalDtype)
            else sorted(counts, key=str)
        )
        labels = tuple(label for label in ordered if counts.get(label, 0) >= LEAST_SUBGROUP)
        if len(labels) > MOST_SUBGROUPS:
            raise HowsureError(
                f"by makes {len(labels):,} subgroups, and the limit is {MOST_SUBGROUPS}."
            )
        places, small = match(by, labels)
        parts = {label: places == place for place, label in enumerate(labels)}
        parts |= {"(smaller groups)": small, "(blank)": np.isnan(places) & ~small}
        tables = {
            label: (
                self._scores(np.flatnonzero(rows))
                if rows.sum() >= LEAST_SUBGROUP
                else self.scores * np.nan
            ).assign(rows=rows.sum())
            for label, rows in parts.items()
            if rows.any()
        }
        return pd.concat(tables, names=[by.name or "subgroup"])

    @property
    def headline(self) -> pd.DataFrame:
        suffixes = ["", *self.scorer.suffixes]
        names = [
            name + suffix for suffix in dict.fromkeys(suffixes) for name in self.scorer.headline
        ]
        return self.scores.loc[[name for name in names if name in self.scores.index]]

    @cached_property
    def shift(self) -> pd.DataFrame | None:
        """Which columns differ from the training data. None without a model of a table."""
        return None if self.cells is None else shift(self.model, self.cells)

    @cached_property
    def calibration_curve(self) -> pd.DataFrame:
        return self._classes().calibration_curve(self.sample)

    @cached_property
    def net_benefit(self) -> pd.DataFrame:
        return self._classes().net_benefit(self.sample)

    def _classes(self) -> ClassScores:
        if not isinstance(self.scorer, ClassScores):
            raise AttributeError("This applies to classes, and the outcome is a number.")
        return self.scorer

    @cached_property
    def fewer_answers(self) -> pd.DataFrame | None:
        """By the share of answers blanked at random: the score, calibration and interval width."""
        if self.cells is None:
            return None
        chance = np.random.default_rng(0).random
        return self._blanked(
            {share: lambda shape, s=share: chance(shape) < s for share in SHARES_BLANKED}, "blanked"
        )

    @cached_property
    def without_column(self) -> pd.DataFrame | None:
        """The same with one column blanked at a time. The first line blanks none."""
        if self.cells is None or len(self.cells.values) > MOST_SINGLE_COLUMNS:
            return None
        masks: dict[Any, Any] = {"(none)": lambda shape: False}
        for place, column in enumerate(self.model.schema_.columns):
            if not self.cells.blank[place].all():
                masks[column.name] = lambda shape, p=place: (np.arange(shape[0]) == p)[:, None]
        return self._blanked(masks, "without")

    def _blanked(self, masks: dict[Any, Callable[..., Any]], name: str) -> pd.DataFrame:
        """On the same random rows for every line, and few enough to stay quick."""
        assert self.cells is not None
        budget = 16_000 if isinstance(self.scorer, ClassScores) else 2500
        rows = np.random.default_rng(0).permutation(len(self.y))[: max(budget // len(masks), 200)]
        cells, lines = self.cells[rows], {}
        for label, mask in masks.items():
            fewer = replace(cells, values=np.where(mask(cells.values.shape), np.nan, cells.values))
            found = self.scorer.brief(self.model._prediction(fewer), self.y[rows])
            lines[label] = {
                k: np.average(v, weights=self.sample.weights[rows]) for k, v in found.items()
            }
        return (
            pd.DataFrame.from_dict(lines, orient="index").rename_axis(name).assign(rows=len(rows))
        )

    def sentences(self) -> list[str]:
        """The result in plain words."""
        main, scorer = self.scores.loc[self.scorer.main], self.scorer
        events = ""
        if isinstance(scorer, ClassScores) and len(scorer.titles) == 1:
            events = f", of which {int(scorer.events.sum()):,} had {scorer.titles[0]}"
        verdict = {-1: "better than", 0: "not clearly different from", 1: "worse than"}
        way = int(main["lower"] > main["baseline"]) - int(main["upper"] < main["baseline"])
        lines = [
            f"Predictions of {self.outcome.name} were checked on "
            f"{counted(len(self.y), 'row')}{events}.",
            f"They are {verdict[way]} those of a model that ignores the inputs "
            f"({scorer.main.replace('_', ' ').replace('nll', 'NLL')} {main['estimate']:.3f} "
            f"against {main['baseline']:.3f}; lower is better).",
            *(self.findings.values() or ["The checks found no clear fault of calibration."]),
        ]
        if self.shift is not None:
            differs = self.shift["differs"]
            if len(absent := differs.index[differs == "absent"]):
                lines.append(
                    f"Absent or wholly blank here ({counted(len(absent), 'column')}): "
                    f"{listed(absent, 30)}."
                )
            if len(moved := differs.index[~differs.isin(["", "absent"])]):
                lines.append(f"Unlike the training data: {listed(moved, 12)}.")
        if self.findings and self.model is not None:
            lines.append(
                "The model is recalibrated already. If that was on rows like these, its shape is "
                "at fault, and it needs fitting anew."
                if self.model.recalibrations_
                else "Recalibrating on rows like these adjusts the level and spread, not the shape."
            )
        return lines

    def tables(self) -> dict[str, pd.DataFrame]:
        tables = {"scores": self.scores, "subgroups": self.subgroups, "shift": self.shift}
        tables |= {"fewer_answers": self.fewer_answers, "without_column": self.without_column}
        return {name: table for name, table in tables.items() if table is not None}

    def store(self) -> None:
        """Keep the headline scores in the model, for `howsure show` and the web page."""
        scores = {name: line.tolist() for name, line in self.headline.iterrows()}
        self.model.scores_ = {
            "rows": len(self.y),
            "scores": scores,
            "findings": list(self.findings.values()),
        }
