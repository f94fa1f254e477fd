"""Which of several models to use, by cross-validation; and whether any beats no inputs."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, clone, is_classifier

from howsure.errors import HowsureError
from howsure.estimator import Estimator
from howsure.evaluation import verdict
from howsure.evaluation.bootstrap import Resamples
from howsure.evaluation.cross_validation import OutOfFold, Splits, cross_validated
from howsure.evaluation.display import Result
from howsure.evaluation.scorers import scorer_for
from howsure.evaluation.scoring import DIFFERENCES, Scoring
from howsure.evaluation.time_scores import TimeScores

NO_INPUTS = "no inputs"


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
) -> Comparison:
    """Cross-validate a list or dict of unfitted estimators, with all preparation inside the folds.

    Folds are stratified, or made of whole groups. `group` is a column's name or one label for each
    row; by default, the models' own group. `horizon` is as in `evaluate`.
    """
    models = _by_name(models)
    if group is None:
        group = next((model.group for model in models.values() if model.group is not None), None)
    elif not np.ndim(group):  # the column is no input for any of them
        models = {name: clone(model).set_params(group=group) for name, model in models.items()}
    estimators = list(models.values())
    # X stays an array if any of them needs it to.
    reader = next((own for own in estimators if getattr(own, "network", None)), estimators[0])
    splits = Splits.of(reader, X, y, group, sample_weight, folds, repeats=1)
    results = cross_validated(estimators, splits, n_jobs, may_warn=True)
    return Comparison(
        {name: own for name, (own,) in zip(models, results, strict=True)}, splits, horizon
    )


def _by_name(models: Iterable[Estimator] | Mapping[str, Estimator]) -> dict[str, Estimator]:
    """A list is named by class; or by settings, and then by place, where that does not tell."""
    if not isinstance(models, Mapping):
        models = [models] if isinstance(models, BaseEstimator) else list(models)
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
                f"compare takes howsure's classifiers or regressors, not {type(model).__name__}. "
                "They read a raw table themselves, and need no pipeline."
            )
    if len({is_classifier(model) for model in models.values()}) != 1:
        raise HowsureError("models must be all classifiers or all regressors, and one at least.")
    if NO_INPUTS in models:
        raise HowsureError(f"{NO_INPUTS!r} names the line that compare adds. Rename that model.")
    return dict(models)


class Comparison(Result):
    """`scores` has a line for each model, the best first, and a last one for "no inputs". Each has
    its `estimate` of `score` with a 95% interval, its paired `difference` from the `best` model
    with an interval, other scores, and the time of one fit.

    Numbers are ranked by CRPS, which unlike a density cannot be won by spikes on repeated values.
    Censored ones have no CRPS, and are ranked by their log score.
    """

    template = "comparison.html"

    def __init__(
        self, results: dict[str, OutOfFold], splits: Splits, horizon: float | None
    ) -> None:
        self.outcome, self.sample, self.method = (
            splits.outcome.name,
            splits.sample,
            splits.describe(),
        )
        self.folds, rows = splits.count, np.arange(len(splits.rows))
        scorers = {
            name: scorer_for(
                own.prediction()[splits.rows],
                splits.observed,
                None,
                horizon,
                splits.ranked_within(0),
            )
            for name, own in results.items()
        }
        first = next(iter(scorers.values()))
        self.score = "nll" if isinstance(first, TimeScores) else first.main
        found = {name: self.sample.resampled(scorer, rows) for name, scorer in scorers.items()}
        found = dict(sorted(found.items(), key=lambda pair: pair[1].estimate[self.score]))
        self.best = next(iter(found))
        self.remarks = list(filter(None, [first.why_unchecked(), *first.remarks]))
        for name, own in found.items():
            self.remarks += [
                f"{name}: {text}" for text in scorers[name].findings(own.intervals()).values()
            ]

        scoring = Scoring([scorers[self.best]], self.sample, [splits.folds[0][splits.rows]])
        found[NO_INPUTS] = scoring.baseline()
        others = list(dict.fromkeys([self.score, *first.headline]))
        others = [name for name in others if name in found[self.best].estimate]

        def line(own: Resamples) -> pd.Series:
            paired = (own - found[self.best]).intervals().rename(columns=DIFFERENCES)
            alone = scoring.within_limits(own.intervals())
            return pd.concat(
                [alone.loc[self.score], paired.loc[self.score], own.estimate.reindex(others)]
            )

        self.scores = pd.DataFrame({name: line(own) for name, own in found.items()}).T.rename_axis(
            "model"
        )
        seconds = {
            name: np.mean([fold.fit_seconds for fold in own.folds]) for name, own in results.items()
        }
        self.scores["fit_seconds"] = pd.Series(seconds)

    @property
    def verdict(self) -> str:
        """Which to use, in one sentence."""
        score, models = verdict.MAIN_SCORES[self.score], self.scores.drop(NO_INPUTS)
        if not self.scores.loc[NO_INPUTS, "difference_lower"] > 0:
            which = (
                f"{self.best} does not clearly beat"
                if len(models) == 1
                else "None of these clearly beats"
            )
            return f"{which} a constant prediction, which uses no inputs, by {score}."
        tied = models[models["difference_lower"] <= 0]
        if len(models) == 1:
            return (
                f"Only {self.best} was tried, and its {score} is clearly lower than with no inputs."
            )
        if len(tied) == 1:
            return f"Use {self.best}: its {score} is clearly the lowest."
        names = " and ".join(map(str, tied.index))
        return f"The data cannot tell {names} apart by {score}, so any of these will do."

    def sentences(self) -> list[str]:
        return [
            self.verdict,
            f"Predictions of {self.outcome} were compared on {len(self.sample.weights):,} rows, "
            f"by {self.method}.",
            *verdict.on_groups(self.sample),
            *self.remarks,
        ]

    @property
    def shown(self) -> pd.DataFrame:
        return self.scores.drop(columns=self.score).T

    def tables(self) -> dict[str, pd.DataFrame]:
        return {"scores": self.scores}
