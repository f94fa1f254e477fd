"""Checking one model's predictions against outcomes."""

import warnings
from collections.abc import Callable
from dataclasses import replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from howsure.arrays import Array
from howsure.columns import Cells, Censoring, Codebook, has_outcome
from howsure.errors import HowsureError, HowsureWarning, counted
from howsure.estimator import Estimator, model_of
from howsure.evaluation import arms, verdict
from howsure.evaluation.bootstrap import Sample
from howsure.evaluation.class_scores import ClassScores
from howsure.evaluation.display import Result
from howsure.evaluation.labels import group_numbers, labels_of, require_outcome
from howsure.evaluation.scorers import scorer_for
from howsure.evaluation.scoring import Scoring
from howsure.evaluation.shift import is_like_training, shift
from howsure.evaluation.subgroups import LEAST_SUBGROUP, members_of
from howsure.evaluation.time_scores import RiskScores
from howsure.families import Observations
from howsure.model import Model, Validation
from howsure.model.contrast import treatment_of
from howsure.model.digest import digest_of
from howsure.model.reading import read_new_outcomes
from howsure.model.records import Score
from howsure.model.threshold import ThresholdModel, threshold_of
from howsure.prediction import Prediction
from howsure.prediction.thresholds import Threshold, ThresholdSource

SHARES_BLANKED = (0, 0.25, 0.5, 0.75, 1)
MOST_SINGLE_COLUMNS, LEAST_BLANKED_ROWS = 60, 200


class Subject(NamedTuple):
    """What was checked. A ready prediction has nothing but itself.

    Attributes:
        model: under any threshold.
        cells: of the scored rows, if the inputs are a table.
        blanked: from some of these rows and a mask (columns, rows), to their prediction without
            those answers.
        method: the cross-validation, in words, if there was one.
        is_apparent: whether the model had learned from the scored rows.
        is_by_group: whether whole groups, or stretches, were held out.
        is_of_copy: whether the user's fitted model had to be fitted again, as `estimator`.
    """

    prediction: Prediction
    estimator: Estimator | None = None
    model: Model | None = None
    cells: Cells | None = None
    blanked: Callable[[Array, Array], Prediction] | None = None
    method: str = ""
    is_apparent: bool = False
    is_by_group: bool = False
    is_of_copy: bool = False


def evaluate(
    model: Estimator | Model | Prediction,
    X: Any,
    y: Any = None,
    *,
    by: Any = None,
    group: Any = None,
    sample_weight: Any = None,
    horizon: float | None = None,
) -> Evaluation:
    """Check a fitted model on rows that it was not trained on; or `evaluate(prediction, y)`.

    On the training table, the scores are called apparent. `validate` is for that table.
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
        require_outcome(y)
        threshold = _threshold_to_apply(prediction, y)
        outcome = threshold.outcome if threshold else prediction.outcome
        y, weights = prediction.by_element(y, sample_weight)
        observed = read_new_outcomes(outcome, y, len(weights), {}, Codebook())
    else:
        require_outcome(y)
        fitted = model_of(model)
        cells = fitted.schema.read(X)
        prediction = fitted.predict_cells(cells)
        threshold = threshold_of(fitted)
        y, weights = prediction.by_element(y, sample_weight)
        whole = fitted.whole if isinstance(fitted, ThresholdModel) else fitted
        observed = whole.read_outcome(y, len(weights))
        group = _own_groups(fitted, X, len(prediction)) if group is None else group
    is_apparent = bool(
        fitted and cells and fitted.cohort.has_learned_from(_digest(cells, observed, weights))
    )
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
    scorer = scorer_for(prediction.elements[rows], observed[rows], threshold, horizon)
    sample = Sample(weights[rows], groups, owners if prediction.is_dense else None)
    scored = cells[rows] if cells is not None and len(cells.values) else None

    def blanked(some: Array, mask: Array) -> Prediction:
        assert fitted and scored
        own = scored[some]
        return fitted.predict_cells(replace(own, values=np.where(mask, np.nan, own.values)))

    estimator = model if isinstance(model, Estimator) else None
    subject = Subject(prediction, estimator, fitted, scored, blanked, is_apparent=is_apparent)
    by = None if by is None else by.iloc[owners]
    return Evaluation(subject, Scoring([scorer], sample), by, len(weights) - len(rows))


def _threshold_to_apply(prediction: Prediction, y: Any) -> Threshold | None:
    """A threshold's chance takes a yes/no outcome. But censored times cannot be given as one."""
    source = prediction.source
    return source.threshold if isinstance(source, ThresholdSource) and Censoring.of(y) else None


def _own_groups(model: Model, X: Any, rows: int) -> pd.Series | None:
    """Without their column, all the rows are one new group, unless the model takes each for a
    blank answer."""
    labels, groups = model.read_groups(X), model.schema.groups
    if labels is None and groups and not groups.is_input and model.schema.along:
        return pd.Series(np.zeros(rows))
    return labels


def _digest(cells: Cells, observed: Observations, weights: Array) -> str:
    """Without the rows of no weight, which training leaves out."""
    is_used = (weights > 0).reshape(-1, *[1] * (observed.lower.ndim - 1))
    return digest_of(cells, observed.map(lambda ends: np.where(is_used, ends, np.nan)))


class Evaluation(Result):
    """`scores` has each score's `estimate` and its 95% bootstrap interval (`lower`, `upper`); the
    `baseline` of a model that ignores the inputs; and the paired `difference` from that, with its
    interval. The other tables are worked out when first used.

    After `validate`, scores are means over the repeats. `prediction` and the figures are of the
    first repeat.
    """

    template = "evaluation.html"

    def __init__(
        self, subject: Subject, scoring: Scoring, by: pd.Series | None, left_out: int
    ) -> None:
        self.subject = subject
        self.prediction, self.estimator = subject.prediction, subject.estimator
        self.model, self.cells = subject.model, subject.cells
        self.outcome, self.apparent = subject.prediction.outcome, subject.is_apparent
        self.scoring, self.scorer, self.sample = scoring, scoring.scorers[0], scoring.sample
        scorer = self.scorer
        self.y = scorer.observed.points
        self.weighted = (
            scorer.weighted(self.sample) if isinstance(scorer, ClassScores) else self.sample
        )
        """The sample with any weights for censoring, which figures and brief scores need."""
        self.horizon = scorer.horizon.time if isinstance(scorer, RiskScores) else None
        self.left_out = left_out
        self.whole_rows = self.sample.whole_rows(np.arange(len(self.y)))
        self.scores = scoring.table()
        self._too_few = scorer.why_unchecked()
        self._are_new = not (subject.method or self.apparent)
        self.is_like_training = bool(
            self.model
            and self._are_new
            and is_like_training(self.model, self.whole_rows, self.cells)
        )
        self._can_judge = not (self.apparent or self._too_few or self.sample.group_count == 1)
        self.findings: dict[str, str] = scorer.findings(self.scores) if self._can_judge else {}
        """What is wrong, if anything, by name, such as "shifted" or "overconfident"."""
        self.arms = None
        """With a treatment: the rows, events and means under each."""
        if self.model and self.cells and self.model.schema.treatment:
            given = self.cells.values[self.model.schema.treatment_place]
            table = arms.by_arm(scorer, self.sample, given, treatment_of(self.model).levels)
            self.findings |= arms.findings(table) if self._can_judge else {}
            self.arms = table.drop(columns="is_off")
        self.subgroups = None if by is None else self._subgroups(by)

    def _subgroups(self, by: pd.Series) -> pd.DataFrame:
        tables = {}
        for label, is_member in members_of(by).items():
            rows = np.flatnonzero(is_member)
            if (count := self.sample.whole_rows(rows)) >= LEAST_SUBGROUP:
                tables[label] = self.scoring.table(rows).assign(rows=count)
            elif count:  # the scores of a few rows would give them away
                tables[label] = (self.scores * np.nan).assign(rows=count)
        return pd.concat(tables, names=[by.name or "subgroup"])

    @property
    def headline(self) -> pd.DataFrame:
        """The main scores: for each target, but not for each class."""
        suffixes = [""] if isinstance(self.scorer, ClassScores) else ["", *self.scorer.suffixes]
        names = [
            name + suffix for suffix in dict.fromkeys(suffixes) for name in self.scorer.headline
        ]
        return self.scores.loc[
            [name for name in names if name in self.scores.index], list(Score._fields)
        ]

    @property
    def shown(self) -> pd.DataFrame:
        return self.scores[list(Score._fields)]

    @cached_property
    def shift(self) -> pd.DataFrame | None:
        """Which columns differ from the training data. None but for new rows of a table."""
        return (
            shift(self.model, self.cells) if self.model and self.cells and self._are_new else None
        )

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
        rows = self._some_rows(len(SHARES_BLANKED))
        chance = np.random.default_rng(0).random((len(self.cells.values), len(rows)))
        return self._blanked(rows, {share: chance < share for share in SHARES_BLANKED}, "blanked")

    @cached_property
    def without_column(self) -> pd.DataFrame | None:
        """The same with one column blanked at a time. The first line blanks none."""
        if not (self.model and self.cells) or len(self.cells.values) > MOST_SINGLE_COLUMNS:
            return None
        columns, is_answered = self.model.schema.columns, ~self.cells.blank.all(axis=1)
        rows = self._some_rows(1 + int(is_answered.sum()))
        places = np.tile(np.arange(len(columns))[:, None], len(rows))
        masks: dict[object, Array] = {"(none)": places < 0}
        masks |= {columns[place].name: places == place for place in np.flatnonzero(is_answered)}
        return self._blanked(rows, masks, "without")

    def _some_rows(self, lines: int) -> Array:
        """The same for every line of a table, and few enough to stay quick."""
        count = max(self.scorer.brief_rows // lines, LEAST_BLANKED_ROWS)
        return np.random.default_rng(0).permutation(len(self.y))[:count]

    def _blanked(self, rows: Array, masks: dict[object, Array], name: str) -> pd.DataFrame:
        assert self.subject.blanked
        weights, lines = self.weighted.weights[rows], {}
        for label, mask in masks.items():
            scores = self.scorer.brief(self.subject.blanked(rows, mask), rows)
            lines[label] = {key: _known_mean(own, weights) for key, own in scores.items()}
        table = pd.DataFrame.from_dict(lines, orient="index")
        return table.rename_axis(name).assign(rows=len(rows))

    def sentences(self) -> list[str]:
        """The result in plain words."""
        scorer, checked = self.scorer, counted(self.whole_rows, "row")
        if self.sample.owners is not None:
            checked = f"{checked} with {counted(len(self.y), 'element')}"
        if isinstance(scorer, ClassScores) and len(scorer.titles) == 1:
            checked = f"{checked}, of which {int(scorer.events.sum()):,} had {scorer.titles[0]}"
        how = f", by {self.subject.method}" if self.subject.method else ""
        lines = [f"Predictions of {self.outcome.name} were checked on {checked}{how}."]
        if self.apparent:
            return [verdict.APPARENT, *lines, *scorer.remarks]
        lines += self._judgement()
        if self._can_judge and not self.findings:
            lines.append("The checks found no clear fault of calibration.")
        if self.shift is not None:
            lines += verdict.on_shift(self.shift)
        could_be_recalibrated = self.findings.keys() - {"treatment"}
        if could_be_recalibrated and self.model is not None and not self.subject.method:
            lines.append(verdict.advice(bool(self.model.recalibrations)))
        return lines

    def _judgement(self) -> list[str]:
        return [
            *([verdict.LIKE_TRAINING] if self.is_like_training else []),
            *([self._too_few] if self._too_few else verdict.on_scores(self.scores, self.scorer)),
            *verdict.on_groups(self.sample),
            *self.scorer.remarks,
            *self.findings.values(),
        ]

    def _caution(self) -> str:
        """The one sentence that a user of the model must not miss, if there is one."""
        if self._too_few:
            return "It was checked on too few rows to judge it."
        if (how := verdict.against_no_inputs(self.scores, self.scorer)) != verdict.BETTER:
            return f"When it was checked, it was {how} a model that ignores the answers."
        if self.is_like_training:
            return "It may have been checked on the rows that it learned from."
        return ""

    def tables(self) -> dict[str, pd.DataFrame]:
        tables = {"scores": self.scores, "subgroups": self.subgroups, "shift": self.shift}
        tables |= {"arms": self.arms}
        tables |= {"fewer_answers": self.fewer_answers, "without_column": self.without_column}
        return {name: table for name, table in tables.items() if table is not None}

    def store(self) -> None:
        """Keep the headline scores in `estimator`, for `howsure show` and the web page."""
        if self.estimator is None or self.model is None or isinstance(self.model, ThresholdModel):
            raise HowsureError("Only the scores of a model's own outcome can be stored in it.")
        if self.apparent:
            raise HowsureError(
                "The scores were not stored, as they are only apparent: the model has learned from "
                "these rows. Store those of validate instead."
            )
        if self.subject.is_of_copy:
            raise HowsureError(
                "The scores were not stored. They are for a model fitted to this table, and this "
                "one was fitted to another, or has been adjusted since. Use evaluate for new rows."
            )
        if self.estimator.model_.predictor is not self.model.predictor:
            raise HowsureError("The model has been fitted again since these scores were taken.")
        scores = {name: Score(*line.tolist()) for name, line in self.headline.iterrows()}
        sentences, method = tuple(self._judgement()), self.subject.method
        validation = Validation(self.whole_rows, scores, sentences, method, self._caution())
        if old := self.estimator.model_.validation:
            message = f"These scores replace the stored ones, which were on {old.basis}."
            warnings.warn(message, HowsureWarning, stacklevel=2)
        self.estimator.model_ = replace(self.estimator.model_, validation=validation)


def _known_mean(scores: Array, weights: Array) -> float:
    """A row that lacks a target has no score for it."""
    known = ~np.isnan(scores)
    return float(np.average(scores[known], weights=weights[known])) if known.any() else np.nan
