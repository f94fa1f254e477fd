"""Which of several models to use, by cross-validation."""

import time
import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from sklearn.base import clone, is_classifier

from howsure.arrays import Array
from howsure.columns import (
    Censoring,
    Classes,
    Targets,
    as_outcome,
    as_table,
    as_weights,
    has_outcome,
)
from howsure.errors import HowsureError, HowsureWarning, listed, require_count
from howsure.estimator import Estimator
from howsure.evaluation.bootstrap import Sample
from howsure.evaluation.display import Result
from howsure.evaluation.horizon import Horizon, chosen_horizon
from howsure.evaluation.labels import group_numbers, labels_of
from howsure.evaluation.row_scores import class_losses, crps, number_losses
from howsure.evaluation.time_scores import compare_risks
from howsure.families import Observations
from howsure.model.folds import balanced_folds, group_folds
from howsure.prediction import ClassPrediction, NumberPrediction, Prediction
from howsure.prediction.prediction import Results
from howsure.work import progress


class FoldResult(NamedTuple):
    losses: pd.DataFrame  # of each test row; models are ranked by the first column
    fit_seconds: float


def compare(
    models: Iterable[Estimator] | Mapping[str, Estimator],
    X: Any,
    y: Any,
    *,
    group: Any = None,
    sample_weight: Any = None,
    folds: int = 5,
    horizon: float | None = None,
    n_jobs: int | None = None,
) -> "Comparison":
    """Cross-validate a list or dict of unfitted estimators, with all preparation inside the folds.

    Folds are stratified, or made of whole groups. `group` is a column's name or one label for each
    row; by default, the models' own group. `horizon` is as in `evaluate`.
    """
    require_count("folds", folds, 2)
    models = _by_name(models)
    X, names = _as_inputs(X, models.values())
    y = y if Censoring.of(y) else as_outcome(y, len(X), True).squeeze(axis=1)
    outcomes = next(iter(models.values())).read_outcomes(y, sample_weight, len(X), names)
    known = has_outcome(outcomes.observed.points)
    rows = np.flatnonzero(outcomes.used)[known]

    if group is None:
        group = next((model.group for model in models.values() if model.group is not None), None)
    elif not np.ndim(group):  # the column is no input for any of them
        models = {name: clone(model).set_params(group=group) for name, model in models.items()}
    labels = labels_of(X, group, len(X), "group")
    groups = None if labels is None else group_numbers(labels.iloc[rows])
    observed = outcomes.observed[known]
    first_outcome = observed.points.reshape(len(rows), -1)[:, 0]
    tests = _folds(outcomes.outcome, first_outcome, groups, folds)

    horizon = chosen_horizon(outcomes.outcome, observed, horizon)
    at_horizon = None if horizon is None else Horizon.at(horizon, observed)
    is_censored = horizon is not None or observed.has_intervals
    if at_horizon and at_horizon.why_unchecked():  # the log score still ranks them
        horizon = at_horizon = None
    score = partial(_censored_losses, horizon) if is_censored else _losses

    weights = None if sample_weight is None else as_weights(sample_weight, len(X))
    jobs = [(name, rows[test]) for name in models for test in tests]
    tasks = (delayed(_run_fold)(models[name], X, y, weights, test, score) for name, test in jobs)
    results: dict[str, list[FoldResult]] = {name: [] for name in models}
    with progress("Cross-validating", len(jobs)) as advance:
        for result, (name, _) in zip(
            Parallel(n_jobs, return_as="generator")(tasks), jobs, strict=True
        ):
            results[name].append(result)
            advance(1)

    by_row = np.argsort(np.concatenate(tests))
    losses, seconds = {}, {}
    for name, by_fold in results.items():
        losses[name] = pd.concat([result.losses for result in by_fold]).iloc[by_row]
        seconds[name] = float(np.mean([result.fit_seconds for result in by_fold]))
    sample = Sample(outcomes.weights[known], groups)
    if at_horizon is None:
        return Comparison(outcomes.outcome.name, losses, seconds, sample, len(tests))
    risks = {name: table.pop("risk").to_numpy() for name, table in losses.items()}
    bounds = outcomes.outcome.scales[0].bounds
    others, remarks = compare_risks(risks, observed, bounds, at_horizon, sample)
    return Comparison(outcomes.outcome.name, losses, seconds, sample, len(tests), others, remarks)


def _by_name(models: Iterable[Estimator] | Mapping[str, Estimator]) -> dict[str, Estimator]:
    """A list is named by class; or by settings, and then by place, where that does not tell."""
    if not isinstance(models, Mapping):
        models = list(models)
        names = [type(model).__name__ for model in models]
        if len(set(names)) < len(names):
            names = [" ".join(repr(model).split()) for model in models]
        names = [
            name if names.count(name) == 1 else f"{name} {n}" for n, name in enumerate(names, 1)
        ]
        models = dict(zip(names, models, strict=True))
    for model in models.values():
        if not isinstance(model, Estimator):
            raise HowsureError(
                f"compare takes howsure's classifiers or regressors, not {type(model).__name__}."
            )
    if len({is_classifier(model) for model in models.values()}) != 1:
        raise HowsureError("models must be all classifiers or all regressors, and one at least.")
    return dict(models)


def _as_inputs(X: Any, models: Iterable[Estimator]) -> tuple[pd.DataFrame | Array, list[str]]:
    """X in a form whose rows can be picked, and the names of its columns."""
    if any(getattr(model, "network", None) for model in models):
        return np.asarray(X), []
    table, named = as_table(X)
    return table if named else table.to_numpy(), list(table)


def _folds(outcome: Classes | Targets, y: Array, groups: Array | None, count: int) -> list[Array]:
    """Each fold's test rows."""
    if len(y) < 2 * count:
        raise HowsureError(f"{count} folds take {2 * count} rows with an outcome, not {len(y)}.")
    if groups is None:
        tests = balanced_folds(y, isinstance(outcome, Classes), count, seed=0)
    elif groups.max() < 2:
        raise HowsureError("Cross-validating by group takes three groups or more.")
    else:
        tests = group_folds(groups, count)
    for test in tests:
        if isinstance(outcome, Classes) and len(lost := np.setdiff1d(y[test], np.delete(y, test))):
            raise HowsureError(
                f"The class {listed(outcome.labels[int(place)] for place in lost)} is in one fold "
                "only, so it cannot be both learned and tested. Merge it with another."
            )
    return tests


def _run_fold(
    estimator: Estimator,
    X: pd.DataFrame | Array,
    y: pd.DataFrame | pd.Series | Array,
    weights: Array | None,
    test: Array,
    score: Callable[[Prediction, Observations], Results],
) -> FoldResult:
    train = np.setdiff1d(np.arange(len(X)), test)
    inputs, outcomes = (getattr(table, "iloc", table) for table in (X, y))  # by position
    train_weights = None if weights is None else weights[train]
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", HowsureWarning)  # the same notes, for every fold
        start = time.perf_counter()
        fitted = clone(estimator).fit(inputs[train], outcomes[train], train_weights)
        seconds = time.perf_counter() - start
    prediction = fitted.predict_dist(inputs[test])
    if prediction.is_dense:
        raise HowsureError("compare takes one outcome a row. Use evaluate for dense outputs.")
    observed = fitted.model_.read_outcome(outcomes[test], len(test))
    return FoldResult(pd.DataFrame(score(prediction, observed)), seconds)


def _censored_losses(
    horizon: float | None, prediction: Prediction, observed: Observations
) -> Results:
    """The log score, which alone needs no exact outcome; and for a time, the risk by the
    horizon."""
    losses = {"nll": -prediction.log_likelihood(observed)}
    if horizon is not None:
        losses["risk"] = prediction.at_most(horizon).expected()[:, 1]
    return losses


def _losses(prediction: Prediction, observed: Observations) -> Results:
    if isinstance(prediction, ClassPrediction):
        return class_losses(prediction, observed)
    assert isinstance(prediction, NumberPrediction)

    def of_part(part: NumberPrediction, positions: Array) -> Results:
        own = observed[positions]
        if len(part.outcome.names) > 1:  # only their joint density gives one score for them all
            return {"nll": number_losses(part, own, levels=())["nll"][:, 0]}
        scores = {"crps": crps(part, own.points), **number_losses(part, own)}
        return {name: scores[name][:, 0] for name in ("crps", "nll", "coverage")}

    return prediction.in_one_pass(of_part)


class Comparison(Result):
    """`scores` has a line for each model, the best first: its `estimate` of `score` with a 95%
    interval, its paired `difference` from the best with an interval, other scores, and fit times.

    Numbers are ranked by CRPS, which unlike a density cannot be won by spikes on repeated values.
    Censored ones have no CRPS, and are ranked by their log score.
    """

    template = "comparison.html"

    def __init__(
        self,
        outcome: str,
        losses: dict[str, pd.DataFrame],
        seconds: dict[str, float],
        sample: Sample,
        folds: int,
        others: pd.DataFrame | None = None,
        remarks: Sequence[str] = (),
    ) -> None:
        """`others` has, by model, the scores that are not means over the rows."""
        self.remarks = remarks
        self.outcome = outcome
        self.sample = sample
        self.folds = folds
        shares = sample.weights / sample.weights.sum()
        means = pd.DataFrame(
            {name: shares @ table.astype(float) for name, table in losses.items()}
        ).T
        self.score = str(means.columns[0])
        means = means.sort_values(self.score)
        self.best = means.index[0]
        own = {name: losses[name][self.score].to_numpy() for name in means.index}

        def intervals(by_model: dict[str, Array]) -> pd.DataFrame:
            def weighted_means(rows: Array, weights: Array) -> dict[str, Array]:
                return {name: weights @ values[rows] for name, values in by_model.items()}

            return sample.intervals(weighted_means, np.arange(len(sample.weights)))

        gaps = intervals({name: values - own[self.best] for name, values in own.items()})
        gaps.columns = ["difference", "difference_lower", "difference_upper"]
        parts = [intervals(own), gaps, means, others, pd.Series(seconds, name="fit_seconds")]
        self.scores = pd.concat(parts, axis=1).rename_axis("model")

    @property
    def verdict(self) -> str:
        """Which to use, in one sentence."""
        score = self.score.replace("_", " ") if "_" in self.score else self.score.upper()
        tied = self.scores[self.scores["difference_lower"] <= 0]
        if len(self.scores) == 1:
            return f"Only {self.best} was tried."
        if len(tied) == 1:
            return f"Use {self.best}: its {score} is clearly the lowest."
        names = " and ".join(map(str, tied.index))
        return f"The data cannot tell {names} apart by {score}, so any of these will do."

    def sentences(self) -> list[str]:
        how = "folds balanced by outcome" if self.sample.groups is None else "folds of whole groups"
        return [
            self.verdict,
            f"Predictions of {self.outcome} were compared on {len(self.sample.weights):,} rows, "
            f"in {self.folds} {how}.",
            *self.remarks,
        ]

    def tables(self) -> dict[str, pd.DataFrame]:
        return {"scores": self.scores}
