"""How good predicted numbers are, where some outcomes are known only to lie in an interval."""

import numpy as np
import pandas as pd
from scipy.special import ndtri

from howsure.arrays import Array
from howsure.errors import counted
from howsure.evaluation import ranking
from howsure.evaluation.bootstrap import LEAST_EVENTS, LEAST_NUMBERS, departs
from howsure.evaluation.histogram import baseline_nll
from howsure.evaluation.number_scores import (
    LEAST_PIT,
    LEAST_PIT_BIAS,
    LEVELS,
    randomised_pit,
    spread_finding,
    too_few_numbers,
)
from howsure.evaluation.row_scores import averaged, level_name, number_losses
from howsure.families import Observations
from howsure.prediction import NumberPrediction, Prediction
from howsure.prediction.prediction import Results


class CensoredScores:
    """A censored row has no error to measure, so there is no CRPS, RMSE or MAE.

    Its PIT is a random point in the share of the predicted distribution that its interval takes up.
    That is uniform if the model is right, and coverage is counted from it. With several targets,
    names have suffixes as in `NumberScores`.
    """

    headline = ("nll", "concordance", "coverage")
    main = "nll"
    least_rows = LEAST_NUMBERS
    brief_rows = 2500

    def __init__(self, prediction: NumberPrediction, observed: Observations, folds: Array) -> None:
        """`folds` are as in `ranking`."""
        self.prediction, self.observed, self.folds = prediction, observed, folds
        self.titles = list(prediction.outcome.names)
        self.suffixes = [f"_{name}" if len(self.titles) > 1 else "" for name in self.titles]
        uniform = np.random.default_rng(0).random(observed.lower.shape)

        def of_part(part: NumberPrediction, positions: Array) -> Results:
            own = observed[positions]
            pit = randomised_pit(part, own, uniform[positions])
            return {"nll": -part.log_likelihood(own), "mean": part.expected(), "pit": pit}

        by_row = prediction.in_one_pass(of_part)
        self.losses, self.expected = by_row["nll"], by_row["mean"]
        self.pit = np.where(np.isnan(observed.lower), np.nan, by_row["pit"])
        censored = int((observed.lower < observed.upper).any(axis=1).sum())
        self.remarks = [
            f"The outcome is censored in {counted(censored, 'row')}, so there is no CRPS, RMSE or "
            "MAE."
        ]

    def why_unchecked(self) -> str:
        """A sentence if the rows are too few to judge the model by, and otherwise nothing."""
        return too_few_numbers(len(self.losses))

    def means(self, rows: Array, weights: Array) -> tuple[Array, Array]:
        """The predicted and the observed, each (targets, repeats). The second is not known."""
        predicted = self.expected[rows].T @ weights.T
        return predicted, predicted * np.nan

    def __call__(self, rows: Array, weights: Array) -> dict[str, Array]:
        scores = {"nll": weights @ self.losses[rows]}
        for target, suffix in enumerate(self.suffixes):
            known = ~np.isnan(self.pit[rows, target])
            if known.any():
                shares = weights[:, known] / weights[:, known].sum(axis=1, keepdims=True)
                own = self._of_target(target, rows[known], shares)
                scores |= {name + suffix: values for name, values in own.items()}
        return scores

    def _of_target(self, target: int, rows: Array, weights: Array) -> dict[str, Array]:
        pit, means = self.pit[rows, target], self.expected[rows, target]
        z = ndtri(np.clip(pit, LEAST_PIT, 1 - LEAST_PIT))
        observed = self.observed[rows][:, target]
        scores = {"concordance": checked_concordance(observed, means, weights, self.folds[rows])}
        for level in LEVELS:
            scores[level_name("coverage", level)] = weights @ (np.abs(pit - 0.5) <= level / 2)
        scores["pit_bias"] = weights @ z
        scores["pit_spread"] = np.sqrt(weights @ z**2 - scores["pit_bias"] ** 2)
        return scores

    def without_inputs(self, rows: Array, weights: Array) -> dict[str, Array]:
        """Each row's scores, under each target's own histogram."""
        scores = {"nll": np.zeros(len(rows))}
        for target, suffix in enumerate(self.suffixes):
            own, bounds = (
                self.observed[rows][:, target],
                self.prediction.outcome.scales[target].bounds,
            )
            if self.prediction.is_count:  # a count takes up the width of 1 around it
                own = Observations(np.ceil(own.lower) - 0.5, np.floor(own.upper) + 0.5)
            if (known := ~np.isnan(own.lower)).any():
                scores["nll"][known] += baseline_nll(own[known], bounds, weights[known])
            scores[f"concordance{suffix}"] = np.full(len(rows), 0.5)
        return scores

    def averaged(self, by_row: dict[str, Array], rows: Array, weights: Array) -> dict[str, Array]:
        """From what `without_inputs` gives, to scores."""
        return averaged(by_row, weights)

    def brief(self, prediction: Prediction, rows: Array) -> Results:
        """Row by row, for comparing sets of answers. The interval is the first target's."""
        assert isinstance(prediction, NumberPrediction)
        observed = self.observed[rows]
        scores = prediction.in_one_pass(lambda part, at: number_losses(part, observed[at]))
        return {name: scores[name][:, 0] for name in ("nll", "width")}

    def findings(self, scores: pd.DataFrame) -> dict[str, str]:
        found = {}
        counts = (~np.isnan(self.pit)).sum(axis=0)
        for title, suffix, rows in zip(self.titles, self.suffixes, counts, strict=True):
            if f"pit_bias{suffix}" not in scores.index or rows < self.least_rows:
                continue
            if way := departs(scores.loc[f"pit_bias{suffix}"], 0, LEAST_PIT_BIAS):
                found[f"shifted{suffix}"] = (
                    f"Predictions of {title} run too {'low' if way > 0 else 'high'}."
                )
            found |= spread_finding(scores, title, suffix)
        return found


def checked_concordance(
    observed: Observations, predicted: Array, weights: Array, folds: Array
) -> Array:
    """NaN if too few outcomes have an upper end, as an event does. Every pair needs one."""
    if np.isfinite(observed.upper).sum() < LEAST_EVENTS:
        return np.full(len(weights), np.nan)
    return ranking.concordance(observed, predicted, weights, folds)
