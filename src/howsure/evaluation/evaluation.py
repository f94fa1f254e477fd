"""Checking one model's predictions against outcomes."""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd

from howsure.arrays import Array
from howsure.columns import Cells, Censoring, Classes, Codebook, Targets, has_outcome
from howsure.columns.labels import match, tally
from howsure.errors import HowsureError, counted, listed
from howsure.estimator import Estimator, model_of
from howsure.evaluation.bootstrap import Sample
from howsure.evaluation.class_scores import ClassScores
from howsure.evaluation.display import Result
from howsure.evaluation.labels import group_numbers, labels_of
from howsure.evaluation.scorers import Scores, scorer_for
from howsure.evaluation.shift import shift
from howsure.evaluation.time_scores import RiskScores
from howsure.model import Model, Validation
from howsure.model.reading import read_new_outcomes
from howsure.model.records import Score
from howsure.prediction import Prediction

LEAST_SUBGROUP, MOST_SUBGROUPS = 10, 50
MOST_SUBGROUP_VALUES = 12
"""A number with more values, which is then no month or grade, is cut into quarters."""

SHARES_BLANKED = (0, 0.25, 0.5, 0.75, 1)
MOST_SINGLE_COLUMNS, LEAST_BLANKED_ROWS = 60, 200

MAIN_SCORES = {"log_loss": "log loss", "nll": "NLL", "crps": "CRPS", "brier": "Brier score"}

Mask = Callable[[tuple[int, ...]], Array]
"""From the shape of some cells, to which of them are to be blanked."""


def evaluate(
    model: Estimator | Model | Prediction,
    X: Any,
    y: Any = None,
    *,
    by: Any = None,
    group: Any = None,
    sample_weight: Any = None,
    horizon: float | None = None,
) -> "Evaluation":
    """Check a fitted model on rows that it was not trained on; or `evaluate(prediction, y)`.

    Dense outputs are scored on every element that has an outcome, and resampled by whole rows.

    Args:
        by: a column's name, or one label for each row, for the same scores in subgroups.
        group: likewise, for intervals that resample whole groups. By default, the model's group.
        sample_weight: survey weights.
        horizon: for a time to an event, the time by which risks are checked. By default, the median
            of the times at which these rows had the event or were censored.
    """
    if isinstance(model, Prediction):
        X, y = (None, X) if y is None else (X, y)
        fitted, cells, prediction = None, None, model
        threshold = getattr(prediction.source, "threshold", None) if Censoring.of(y) else None
        outcome = threshold.outcome if threshold else prediction.outcome
        y, weights = prediction.by_element(y, sample_weight)
        observed = read_new_outcomes(outcome, y, len(weights), {}, Codebook())
    else:
        fitted = model_of(model)
        cells = fitted.schema.read(X)
        prediction = fitted.predict_cells(cells)
        threshold = getattr(fitted, "threshold", None)
        y, weights = prediction.by_element(y, sample_weight)
        observed = getattr(fitted, "whole", fitted).read_outcome(y, len(weights))
        group = fitted.read_groups(X) if group is None else group
    if threshold and threshold.time is None:  # a time's censored rows are weighted for later
        observed, threshold = threshold.observe(observed), None

    # From here on, a dense prediction's elements stand for rows.
    rows = np.flatnonzero(has_outcome(observed.points) & (weights > 0))
    owners = rows * len(prediction) // len(weights)
    if (count := len(np.unique(owners))) < 2:
        raise HowsureError(f"Evaluating takes two rows with an outcome, not {count}.")
    by = labels_of(X, by, len(prediction), "by")
    group = labels_of(X, group, len(prediction), "group")
    groups = None if group is None else group_numbers(group.iloc[owners])
    return Evaluation(
        estimator=model if isinstance(model, Estimator) else None,
        model=fitted,
        cells=cells[rows] if cells is not None and len(cells.values) else None,
        outcome=prediction.outcome,
        scorer=scorer_for(prediction.elements[rows], observed[rows], threshold, horizon),
        sample=Sample(weights[rows], groups, owners if prediction.is_dense else None),
        by=None if by is None else by.iloc[owners],
        left_out=len(weights) - len(rows),
    )


class Evaluation(Result):
    """`scores` has each score's `estimate`, its 95% bootstrap interval (`lower`, `upper`), and the
    `baseline` of a model that ignores the inputs. The other tables are worked out when first used.
    """

    template = "evaluation.html"

    def __init__(
        self,
        estimator: Estimator | None,
        model: Model | None,
        cells: Cells | None,
        outcome: Classes | Targets,
        scorer: Scores,
        sample: Sample,
        by: pd.Series | None,
        left_out: int,
    ) -> None:
        """Only an `estimator` can store scores. A ready prediction has no `model`, and only a table
        has `cells`."""
        self.estimator = estimator
        self.model = model
        self.cells = cells
        self.outcome = outcome
        self.scorer = scorer
        self.y = scorer.observed.points
        self.sample = sample
        self.weighted = scorer.weighted(sample) if isinstance(scorer, ClassScores) else sample
        """The sample with any weights for censoring, which figures and brief scores need."""
        self.horizon = scorer.horizon.time if isinstance(scorer, RiskScores) else None
        self.left_out = left_out
        self.whole_rows = sample.whole_rows(np.arange(len(self.y)))
        self.scores = self._scores(np.arange(len(self.y)))
        self.findings: dict[str, str] = self.scorer.findings(self.scores)
        """What is wrong, if anything, by name, such as "shifted" or "overconfident"."""
        self.subgroups = None if by is None else self._subgroups(by)

    def _scores(self, rows: Array) -> pd.DataFrame:
        baseline = self.scorer.baseline(rows, self.sample.weights[rows])
        return self.sample.intervals(self.scorer, rows).assign(baseline=pd.Series(baseline))

    def _subgroups(self, by: pd.Series) -> pd.DataFrame:
        tables = {}
        for label, is_member in _subgroup_members(by).items():
            rows = np.flatnonzero(is_member)
            if (count := self.sample.whole_rows(rows)) >= LEAST_SUBGROUP:
                tables[label] = self._scores(rows).assign(rows=count)
            elif count:  # the scores of a few rows would give them away
                tables[label] = (self.scores * np.nan).assign(rows=count)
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
        return shift(self.model, self.cells) if self.model and self.cells else None

    @cached_property
    def calibration_curve(self) -> pd.DataFrame:
        return self._classes().calibration_curve(self.weighted)

    @cached_property
    def net_benefit(self) -> pd.DataFrame:
        return self._classes().net_benefit(self.weighted)

    def _classes(self) -> ClassScores:
        if not isinstance(self.scorer, ClassScores):
            raise AttributeError("This applies to classes and times, and the outcome is a number.")
        return self.scorer

    @cached_property
    def fewer_answers(self) -> pd.DataFrame | None:
        """By the share of answers blanked at random: the score, calibration and interval width."""
        if self.cells is None:
            return None
        rng = np.random.default_rng(0)

        def at_random(share: float, shape: tuple[int, ...]) -> Array:
            return rng.random(shape) < share

        masks: dict[object, Mask] = {share: partial(at_random, share) for share in SHARES_BLANKED}
        return self._blanked(masks, "blanked")

    @cached_property
    def without_column(self) -> pd.DataFrame | None:
        """The same with one column blanked at a time. The first line blanks none."""
        if not (self.model and self.cells) or len(self.cells.values) > MOST_SINGLE_COLUMNS:
            return None

        def one_column(place: int | None, shape: tuple[int, ...]) -> Array:
            return np.asarray(np.arange(shape[0]) == place)[:, None]

        masks: dict[object, Mask] = {"(none)": partial(one_column, None)}
        for place, column in enumerate(self.model.schema.columns):
            if not self.cells.blank[place].all():
                masks[column.name] = partial(one_column, place)
        return self._blanked(masks, "without")

    def _blanked(self, masks: dict[object, Mask], name: str) -> pd.DataFrame:
        """On the same random rows for every line, and few enough to stay quick."""
        assert self.model and self.cells
        count = max(self.scorer.brief_rows // len(masks), LEAST_BLANKED_ROWS)
        rows = np.random.default_rng(0).permutation(len(self.y))[:count]
        cells, weights, lines = self.cells[rows], self.weighted.weights[rows], {}
        for label, mask in masks.items():
            fewer = replace(cells, values=np.where(mask(cells.values.shape), np.nan, cells.values))
            scores = self.scorer.brief(self.model.predict_cells(fewer), rows)
            lines[label] = {key: _known_mean(own, weights) for key, own in scores.items()}
        table = pd.DataFrame.from_dict(lines, orient="index")
        return table.rename_axis(name).assign(rows=len(rows))

    def sentences(self) -> list[str]:
        """The result in plain words."""
        main, scorer = self.scores.loc[self.scorer.main], self.scorer
        events = ""
        if isinstance(scorer, ClassScores) and len(scorer.titles) == 1:
            events = f", of which {int(scorer.events.sum()):,} had {scorer.titles[0]}"
        verdict = {-1: "better than", 0: "not clearly different from", 1: "worse than"}
        way = int(main["lower"] > main["baseline"]) - int(main["upper"] < main["baseline"])
        checked = counted(self.whole_rows, "row")
        if self.sample.owners is not None:
            checked = f"{checked} with {counted(len(self.y), 'element')}"
        lines = [
            f"Predictions of {self.outcome.name} were checked on {checked}{events}.",
            f"They are {verdict[way]} those of a model that ignores the inputs "
            f"({MAIN_SCORES[scorer.main]} {main['estimate']:.3f} "
            f"against {main['baseline']:.3f}; lower is better).",
            *scorer.remarks,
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
                if self.model.recalibrations
                else "Recalibrating on rows like these adjusts the level and spread, not the shape."
            )
        return lines

    def tables(self) -> dict[str, pd.DataFrame]:
        tables = {"scores": self.scores, "subgroups": self.subgroups, "shift": self.shift}
        tables |= {"fewer_answers": self.fewer_answers, "without_column": self.without_column}
        return {name: table for name, table in tables.items() if table is not None}

    def store(self) -> None:
        """Keep the headline scores in the model, for `howsure show` and the web page."""
        if self.estimator is None or self.model is None:
            raise HowsureError("Only the scores of a model's own outcome can be stored in it.")
        if self.estimator.model_.predictor is not self.model.predictor:
            raise HowsureError("The model has been fitted again since these scores were taken.")
        scores = {name: Score(*line.tolist()) for name, line in self.headline.iterrows()}
        sentences = (*self.scorer.remarks, *self.findings.values())
        validation = Validation(self.whole_rows, scores, sentences)
        self.estimator.model_ = replace(self.model, validation=validation)


def _known_mean(scores: Array, weights: Array) -> float:
    """A row that lacks a target has no score for it."""
    known = ~np.isnan(scores)
    return float(np.average(scores[known], weights=weights[known])) if known.any() else np.nan


def _subgroup_members(by: pd.Series) -> dict[object, Array]:
    """Which rows each subgroup has. Those too small to score are put together."""
    if by.dtype.kind in "fiu" and by.nunique() > MOST_SUBGROUP_VALUES:
        quarters = pd.qcut(by, 4, duplicates="drop")
        by = quarters.map(lambda part: f"{part.left:.4g} to {part.right:.4g}", na_action="ignore")
    counts = tally(by)
    is_declared = isinstance(by.dtype, pd.CategoricalDtype)
    in_order = list(by.dtype.categories) if is_declared else sorted(counts, key=str)
    labels = tuple(label for label in in_order if counts.get(label, 0) >= LEAST_SUBGROUP)
    if len(labels) > MOST_SUBGROUPS:
        raise HowsureError(
            f"by makes {len(labels):,} subgroups, and the limit is {MOST_SUBGROUPS}."
        )
    places, is_small = match(by, labels)
    members: dict[object, Array] = {label: places == place for place, label in enumerate(labels)}
    return members | {"(smaller groups)": is_small, "(blank)": np.isnan(places) & ~is_small}
