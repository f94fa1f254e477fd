"""How good predictions of a time to an event are: of the risk by one time, and as a whole."""

from dataclasses import replace
from typing import cast

import numpy as np

from howsure.arrays import Array
from howsure.evaluation.bootstrap import Sample
from howsure.evaluation.censored_scores import checked_concordance
from howsure.evaluation.class_scores import ClassScores
from howsure.evaluation.histogram import baseline_nll
from howsure.evaluation.horizon import Horizon
from howsure.evaluation.row_scores import averaged
from howsure.evaluation.stitched import Stitched
from howsure.families import Observations
from howsure.prediction import ClassPrediction, Prediction, TimePrediction
from howsure.prediction.prediction import Results

OF_RISK = "brier", "calibration_slope", "calibration_intercept"


class RiskScores(ClassScores):
    """The scores of any yes/no outcome, weighted for censoring before the horizon.

    The weights are worked out afresh in each subgroup, and in each of the bootstrap's resamples.
    """

    def __init__(
        self, prediction: ClassPrediction, horizon: Horizon, folds: Array, of_event: bool = True
    ) -> None:
        """`of_event` is false where "yes" means no event by the horizon."""
        is_yes = (horizon.had_event == of_event) & ~horizon.is_lost
        super().__init__(prediction, Observations.exactly(is_yes.astype(float)), folds)
        self.horizon, self.is_known = horizon, ~horizon.is_lost
        self.remarks = horizon.remarks()

    def __call__(self, rows: Array, weights: Array) -> dict[str, Array]:
        return super().__call__(rows, self.horizon.weights(rows, weights))

    def means(self, rows: Array, weights: Array) -> tuple[Array, Array]:
        return super().means(rows, self.horizon.weights(rows, weights))

    def without_inputs(self, rows: Array, weights: Array) -> dict[str, Array]:
        """If all were given the Kaplan-Meier risk."""
        return super().without_inputs(rows, self.horizon.weights(rows, weights[None])[0])

    def averaged(self, by_row: dict[str, Array], rows: Array, weights: Array) -> dict[str, Array]:
        return averaged(by_row, self.horizon.weights(rows, weights))

    def weighted(self, sample: Sample) -> Sample:
        rows = np.arange(len(sample.weights))
        return replace(sample, weights=self.horizon.weights(rows, sample.weights[None])[0])


class TimeScores(RiskScores):
    """`nll` is the censored log score, and `concordance` is that of the restricted means. Both
    take in the whole follow-up. The other scores are of the risk by the horizon."""

    headline = ("nll", "concordance", *OF_RISK)
    main = "brier"  # the log score varies too much from row to row to tell a modest gain
    brief_rows = 2500

    def __init__(
        self, prediction: TimePrediction, observed: Observations, horizon: float, folds: Array
    ) -> None:
        risk = cast(ClassPrediction, prediction.at_most(horizon))
        super().__init__(risk, Horizon.at(horizon, observed), folds)
        self.times, self.bounds = observed[:, 0], prediction.outcome.scales[0].bounds

        self.event_count = int(np.isfinite(observed.upper).sum())

        def of_part(part: TimePrediction, positions: Array) -> Results:
            return {"nll": -part.log_likelihood(observed[positions]), "mean": part.mean()}

        self.by_row = dict(prediction.in_one_pass(of_part))
        if isinstance(prediction, Stitched):  # each fold restricts its means to its own follow-up
            self.by_row["mean"] = -self.risks[0]
        self.remarks = [
            "NLL and concordance are of the whole follow-up, and the other scores are of the risk "
            f"of an {self.titles[0]}.",
            *self.remarks,
        ]

    def __call__(self, rows: Array, weights: Array) -> dict[str, Array]:
        whole = {
            "nll": weights @ self.by_row["nll"][rows],
            "concordance": checked_concordance(
                self.times[rows], self.by_row["mean"][rows], weights, self.folds[rows]
            ),
        }
        return whole | super().__call__(rows, weights)

    def without_inputs(self, rows: Array, weights: Array) -> dict[str, Array]:
        nll = baseline_nll(self.times[rows], self.bounds, weights)
        whole = {"nll": nll, "concordance": np.full(len(rows), 0.5)}
        return whole | super().without_inputs(rows, weights)

    def averaged(self, by_row: dict[str, Array], rows: Array, weights: Array) -> dict[str, Array]:
        whole = {name: by_row[name] for name in ("nll", "concordance")}
        return super().averaged(by_row, rows, weights) | averaged(whole, weights)

    def brief(self, prediction: Prediction, rows: Array) -> Results:
        return super().brief(prediction.at_most(self.horizon.time), rows)
