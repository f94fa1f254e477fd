"""Which of several models to use, by cross-validation."""

import time
import warnings
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from sklearn.base import clone, is_classifier
from sklearn.model_selection import GroupKFold

from howsure.arrays import Array
from howsure.columns import as_outcome, as_table, as_weights, has_outcome
from howsure.errors import HowsureError, HowsureWarning, listed, require_count
from howsure.evaluation.bootstrap import Sample
from howsure.evaluation.display import Result
from howsure.evaluation.evaluation import column_of, group_numbers
from howsure.work import progress


def compare(
    models: Any,
    X: Any,
    y: Any,
    *,
    group: Any = None,
    sample_weight: Any = None,
    folds: int = 5,
    n_jobs: int | None = None,
) -> "Comparison":
    """Cross-validate a list or dict of unfitted estimators, with all preparation inside the folds.

    Folds are stratified, or made of whole groups. `group` is a column's name or one label for each
    row; by default, the models' own group.
    """
    require_count("folds", folds, 2)
    models = dict(models) if isinstance(models, Mapping) else _by_name(list(models))
    if not models or len({is_classifier(model) for model in models.values()}) > 1:
        raise HowsureError("models must be all classifiers or all regressors, and one at least.")
    first = next(iter(models.values()))
    if any(getattr(model, "network", None) for model in models.values()):
        X, names = np.asarray(X), []
    else:
        table, named = as_table(X)
        X, names = table if named else table.to_numpy(), list(table)
    outcomes, weights = as_outcome(y, len(X), True), as_weights(sample_weight, len(X))
    used, outcome, places, *_ = first._outcomes(outcomes.squeeze(axis=1), weights, len(X), names)
    known = has_outcome(places)
    rows, places = np.flatnonzero(used)[known], places[known].reshape(known.sum(), -1)

    if group is None:
        group = next((model.group for model in models.values() if model.group is not None), None)
    elif not np.ndim(group):  # the column is no input for any of them
        models = {name: clone(model).set_params(group=group) for name, model in models.items()}
    labels = column_of(X, group, len(X), "group")
    groups = None if labels is None else group_numbers(labels.iloc[rows])
    tests = _folds(places[:, 0], groups, folds, is_classifier(first))
    for test in tests if is_classifier(first) else []:
        if len(lost := np.setdiff1d(places[test], np.delete(places, test))):
            raise HowsureError(
                f"The class {listed(outcome.labels[int(p)] for p in lost)} is in one fold only, "
                "so it cannot be both learned and tested. Merge it with another."
            )

    jobs = [(name, test) for name in models for test in tests]
    run = Parallel(n_jobs, return_as="generator")
    tasks = (
        delayed(_fold)(
            models[name], X, outcomes, None if sample_weight is None else weights, rows[test]
        )
        for name, test in jobs
    )
    parts: dict[str, list[tuple[pd.DataFrame, float]]] = {name: [] for name in models}
    with progress("Cross-validating", len(jobs)) as advance:
        for result, (name, _) in zip(run(tasks), jobs, strict=True):
            parts[name].append(result)
            advance(1)
    order = np.argsort(np.concatenate(tests))
    losses = {
        name: pd.concat([table for table, _ in found]).iloc[order] for name, found in parts.items()
    }
    seconds = {name: float(np.mean([time for _, time in found])) for name, found in parts.items()}
    return Comparison(outcome.name, losses, seconds, Sample(weights[rows], groups), len(tests))


def _by_name(models: list[Any]) -> dict[str, Any]:
    names = [type(model).__name__ for model in models]
    names = names if len(set(names)) == len(names) else [" ".join(repr(m).split()) for m in models]
    return {
        name if names.count(name) == 1 else f"{name} {p + 1}": m
        for p, (name, m) in enumerate(zip(names, models, strict=True))
    }


def _folds(y: Array, groups: Array | None, folds: int, classes: bool) -> list[Array]:
    if len(y) < 2 * folds:
        raise HowsureError(f"{folds} folds take {2 * folds} rows with an outcome, not {len(y)}.")
    if groups is not None:
        if groups.max() < 2:
            raise HowsureError("Cross-validating by group takes three groups or more.")
        return [test for _, test in GroupKFold(min(folds, groups.max() + 1)).split(y, y, groups)]
    order = np.lexsort((np.random.default_rng(0).random(len(y)), y))
    return [np.sort(order[fold::folds]) for fold in range(folds)]


def _fold(
    model: Any, X: Any, y: pd.DataFrame, weights: Array | None, test: Array
) -> tuple[pd.DataFrame, float]:
    """Each test row's losses, and the seconds that the fit took."""
    train, take = np.setdiff1d(np.arange(len(X)), test), getattr(X, "iloc", X)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", HowsureWarning)  # the same notes, for every fold
        start = time.perf_counter()
        model = clone(model).fit(
            take[train], y.iloc[train].squeeze(axis=1), None if weights is None else weights[train]
        )
        seconds = time.perf_counter() - start
    prediction, truth = model.predict_dist(take[test]), model.read_outcome(y.iloc[test], len(test))
    if is_classifier(model):
        errors = prediction.proba() - (truth[:, None] == np.arange(len(model.classes_)))
        losses = -prediction.log_prob(model.classes_[truth.astype(int)])
        return pd.DataFrame(
            {"log_loss": losses, "brier": (errors**2).sum(axis=1) / (1 + (errors.shape[1] == 2))}
        ), seconds
    if truth.shape[1] > 1:
        return pd.DataFrame({"nll": -prediction.log_prob(truth)}), seconds

    def scores(part: Any, at: Array) -> dict[str, Array]:
        (lower, upper), y = part.interval(0.9), truth[at, 0]
        covered = (lower <= y) & (y <= upper)
        return {"crps": part.crps(y), "nll": -part.log_prob(y), "coverage": covered}

    return pd.DataFrame(prediction.in_one_pass(scores)), seconds


class Comparison(Result):
    """`scores` has a line for each model, the best first: its `estimate` of `score` with a 95%
    interval, its paired `difference` from the best with an interval, other scores, and fit times.

    Numbers are ranked by CRPS, which unlike a density cannot be won by spikes on repeated values.
    """

    template = "comparison.html"

    def __init__(
        self,
        outcome: str,
        losses: dict[str, pd.DataFrame],
        seconds: dict[str, float],
        sample: Sample,
        folds: int,
    ) -> None:
        self.outcome, self.sample, self.folds = outcome, sample, folds
        means = pd.DataFrame(
            {
                name: sample.weights @ table.astype(float) / sample.weights.sum()
                for name, table in losses.items()
            }
        ).T
        self.score = str(means.columns[0])
        means = means.sort_values(self.score)
        own = {name: losses[name][self.score].to_numpy() for name in means.index}
        self.best = means.index[0]

        def intervals(values: dict[str, Array]) -> pd.DataFrame:
            return sample.intervals(
                lambda rows, w: {n: w @ v[rows] for n, v in values.items()},
                np.arange(len(sample.weights)),
            )

        gaps = intervals({name: values - own[self.best] for name, values in own.items()})
        gaps.columns = ["difference", "difference_lower", "difference_upper"]
        parts = [intervals(own), gaps, means, pd.Series(seconds, name="fit_seconds")]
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
        ]

    def tables(self) -> dict[str, pd.DataFrame]:
        return {"scores": self.scores}
