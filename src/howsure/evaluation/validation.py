"""Checking a way of modelling on the one table that there is, by repeated cross-validation."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone

from howsure.arrays import Array
from howsure.columns import Censoring, Classes, Codebook, Targets, as_outcome, as_table
from howsure.columns.labels import Label
from howsure.columns.treatment import as_arms
from howsure.errors import HowsureError
from howsure.estimator import Estimator
from howsure.evaluation.cross_validation import Splits, cross_validated
from howsure.evaluation.evaluation import Evaluation, Subject
from howsure.evaluation.labels import labels_of, require_outcome
from howsure.evaluation.scorers import scorer_for
from howsure.evaluation.scoring import Scoring
from howsure.model import Model
from howsure.model.contrast import treatment_of
from howsure.model.digest import digest_of
from howsure.model.reading import without_codes
from howsure.model.threshold import at_threshold, threshold_of
from howsure.prediction import Prediction


def validate(
    model: Estimator,
    X: Any,
    y: Any,
    *,
    by: Any = None,
    group: Any = None,
    sample_weight: Any = None,
    folds: int = 5,
    repeats: int = 5,
    horizon: float | None = None,
    at_least: Label | None = None,
    at_most: Label | None = None,
    target: str | None = None,
    n_jobs: int | None = None,
) -> Evaluation:
    """How well a model fitted to this table will do on new rows: what `evaluate` returns.

    Everything is learned afresh in each fold, from the reading of the columns on. The result's
    `prediction` has the first repeat's out-of-fold predictions, for every row of X. Its `estimator`
    is the model of all the rows, which the report describes and `store` keeps the scores in. That
    is `model` itself if it was fitted to this table, and otherwise a fitted copy.

    Args:
        group: a column's name, or one label for each row. Whole groups are held out, so the scores
            are for a new group. By default, it is the model's own.
        at_least, at_most, target: to check a threshold's chance, in place of the whole outcome.
        n_jobs: how many processes fit the folds.

    The others are as in `evaluate`.
    """
    if not isinstance(model, Estimator):
        raise HowsureError(
            f"validate takes one of howsure's classifiers or regressors, not "
            f"{type(model).__name__}. They read a raw table themselves, and need no pipeline."
        )
    require_outcome(y)
    given, by = model, labels_of(X, by, len(y), "by")
    if hasattr(model, "model_"):
        if model.model_.cohort.weighted and sample_weight is None:
            raise HowsureError("The model was fitted with weights, so pass them here too.")
        group = labels_of(X, group, len(y), "group")
        X, y = _as_in_training(model.model_, X, y)
    elif group is not None and not np.ndim(group):  # the column is no input
        model = clone(model).set_params(group=group)
    splits = Splits.of(model, X, y, group, sample_weight, folds, repeats)
    if not _is_fitted_to(model, splits):
        model = clone(model).fit(splits.X, splits.y, splits.weights)

    whole, rows = model.model_, splits.rows
    checked = at_threshold(whole, at_least, at_most, target)
    threshold, observed = threshold_of(checked), splits.observed
    if threshold and threshold.time is None:  # a time's censored rows are weighted for later
        observed, threshold = threshold.observe(observed), None

    def as_asked(prediction: Prediction) -> Prediction:
        if at_least is not None:
            return prediction.at_least(at_least, target)
        return prediction if at_most is None else prediction.at_most(at_most, target)

    (by_repeat,) = cross_validated([model.for_folds()], splits, n_jobs, may_warn=False)
    predictions = [as_asked(own.prediction()) for own in by_repeat]
    scorers = [
        scorer_for(own[rows], observed, threshold, horizon, splits.ranked_within(repeat))
        for repeat, own in enumerate(predictions)
    ]

    def blanked(some: Array, mask: Array) -> Prediction:
        masks = {column.name: own for column, own in zip(whole.schema.columns, mask, strict=True)}
        return as_asked(by_repeat[0].blanked(rows[some], masks))

    cells = whole.schema.read(splits.X)
    subject = Subject(
        prediction=predictions[0],
        estimator=model,
        model=checked,
        cells=cells[rows] if len(cells.values) else None,
        blanked=blanked,
        method=splits.describe(),
        is_by_group=bool(splits.together),
        is_of_copy=hasattr(given, "model_") and given is not model,
    )
    scoring = Scoring(scorers, splits.sample, [own[rows] for own in splits.folds])
    return Evaluation(subject, scoring, None if by is None else by.iloc[rows], len(y) - len(rows))


def _is_fitted_to(estimator: Estimator, splits: Splits) -> bool:
    """And not changed since. A model of format 1 has no digest, and goes by its count of rows."""
    if not hasattr(estimator, "model_"):
        return False
    model, cohort = estimator.model_, estimator.model_.cohort
    if model.recalibrations or cohort.later_digests:
        return False
    if cohort.digest is None:
        return cohort.rows == len(splits.rows)
    X, y = (getattr(own, "iloc", own)[splits.rows] for own in (splits.X, splits.y))
    return cohort.was_trained_on(digest_of(model.schema.read(X), model.read_outcome(y, len(y))))


def _as_in_training(model: Model, X: Any, y: Any) -> tuple[Any, Any]:
    """The fitted model's own columns, and no others, such as the outcome. They get what a file
    cannot say: the reference arm, the order of the classes, or that y is a censored time."""
    schema, outcome = model.schema, model.outcome
    table, named = as_table(X) if schema.columns else (None, False)
    if table is not None and named and schema.named:
        found, blank = schema.find(table, named), pd.Series(np.nan, table.index)
        columns = {name: table[found[name]] if name in found else blank for name in schema.names}
        if schema.treatment and (name := schema.treatment) in found:
            column, given = treatment_of(model), Codebook.of(X).renamed(found)
            columns[name] = as_arms(
                column, schema.cells(column, columns[name], given)[0], table.index
            )
        attrs, X = getattr(X, "attrs", {}), pd.DataFrame(columns)
        X.attrs = attrs
    if Censoring.of(y):
        return X, y
    if isinstance(outcome, Classes) and outcome.ranks:
        places = model.read_outcome(y, len(y)).points
        ranks = np.append(outcome.ranks, -1)[np.nan_to_num(places, nan=-1).astype(int)]
        order = [outcome.labels[place] for place in outcome.order]
        return X, pd.Series(pd.Categorical.from_codes(ranks, order, True), name=outcome.name)
    censoring = outcome.censoring if isinstance(outcome, Targets) else None
    if censoring and set(outcomes := as_outcome(y, len(y), True)) == set(censoring.columns):
        outcomes = without_codes(outcomes, schema.codes)
        amounts = {
            name: schema.codebook.as_amounts(name, outcomes[name], None) for name in outcomes
        }
        return X, censoring.as_array(pd.DataFrame(amounts))
    return X, y
