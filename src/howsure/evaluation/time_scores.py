"""How good predictions of a time to an event are: of the risk by one time, and as a whole."""

from dataclasses import replace
from typing import cast

import numpy as np
import pandas as pd
from scipy.special import logit

from howsure.arrays import Array
from howsure.evaluation.bootstrap import Sample
from howsure.evaluation.class_scores import ClassScores
from howsure.evaluation.histogram import baseline_nll
from howsure.evaluation.horizon import Horizon
from howsure.families import Bernoulli, Observations
from howsure.model.concordance import concordance
from howsure.prediction import ClassPrediction, Layout, Prediction, TimePrediction
from howsure.prediction.batches import BatchedOutputs
from howsure.prediction.prediction import Results
from howsure.scales import Bounds

OF_RISK = "brier", "calibration_slope", "calibration_intercept"
LEAST_RISK = 1e-12
"""So that log odds are finite."""


class RiskScores(ClassScores):
    """The scores of any yes/no outcome, weighted for censoring before the horizon.

    The weights are worked out afresh in each subgroup, and in each of the bootstrap's resamples.
    """

    def __init__(
        self, prediction: ClassPrediction, horizon: Horizon, of_event: bool = True
    ) -> None:
        """`of_event` is false where "yes" means no event by the horizon."""
        is_yes = (horizon.had_event == of_event) & ~horizon.is_lost
        super().__init__(prediction, Observations.exactly(is_yes.astype(float)))
        self.horizon = horizon
        self.remarks = horizon.remarks()

    def __call__(self, rows: Array, weights: Array) -> dict[str, Array]:
        return super().__call__(rows, self.horizon.weights(rows, weights))

    def baseline(self, rows: Array, weights: Array) -> dict[str, float]:
        """Of giving every row the Kaplan-Meier risk."""
        return super().baseline(rows, self.horizon.weights(rows, weights[None])[0])

    def weighted(self, sample: Sample) -> Sample:
        rows = np.arange(len(sample.weights))
        return replace(sample, weights=self.horizon.weights(rows, sample.weights[None])[0])


class TimeScores(RiskScores):
    """`nll` is the censored log score, and `concordance` is that of the restricted means. Both
    take in the whole follow-up. The other scores are of the risk by the horizon."""

    headline = ("nll", "concordance", *OF_RISK)
    main = "brier"  # the log score varies too much from row to row to tell a modest gain
    brief_rows = 2500

    def __init__(self, prediction: TimePrediction, observed: Observations, horizon: float) -> None:
        risk = cast(ClassPrediction, prediction.at_most(horizon))
        super().__init__(risk, Horizon.at(horizon, observed))
        self.times, self.bounds = observed[:, 0], prediction.outcome.scales[0].bounds

        self.event_count = int(np.isfinite(observed.upper).sum())

        def of_part(part: TimePrediction, positions: Array) -> Results:
            return {"nll": -part.log_likelihood(observed[positions]), "mean": part.mean()}

        self.by_row = prediction.in_one_pass(of_part)
        self.remarks = [
            "NLL and concordance are of the whole follow-up, and the other scores are of the risk "
            f"of an {self.titles[0]}.",
            *self.remarks,
        ]

    def __call__(self, rows: Array, weights: Array) -> dict[str, Array]:
        whole = {
            "nll": weights @ self.by_row["nll"][rows],
            "concordance": concordance(self.times[rows], self.by_row["mean"][rows], weights),
        }
        return whole | super().__call__(rows, weights)

    def baseline(self, rows: Array, weights: Array) -> dict[str, float]:
        whole = {"nll": baseline_nll(self.times[rows], self.bounds, weights), "concordance": 0.5}
        return whole | super().baseline(rows, weights)

    def brief(self, prediction: Prediction, rows: Array) -> Results:
        return super().brief(prediction.at_most(self.horizon.time), rows)


def compare_risks(
    risks: dict[str, Array], times: Observations, bounds: Bounds, horizon: Horizon, sample: Sample
) -> tuple[pd.DataFrame, list[str]]:
    """The scores of each model's out-of-fold risks by the horizon, and sentences on them.

    Concordance is that of the risks too, as each fold restricts its means to its own follow-up.
    """
    rows, lines, findings = np.arange(len(sample.weights)), {}, []
    for name, own in risks.items():
        log_odds = logit(np.clip(own, LEAST_RISK, 1 - LEAST_RISK))
        outputs = BatchedOutputs(Bernoulli(), 1, [log_odds[None, None]], [len(log_odds)])
        prediction = Prediction.from_elements(outputs, Layout())
        scorer = RiskScores(cast(ClassPrediction, prediction), horizon)
        scorer.titles = [f"an event by {horizon.time:.12g}"]
        scores = sample.intervals(scorer, rows)
        (ordered,) = concordance(times[:, 0], -own, sample.weights[None])
        lines[name] = {"concordance": ordered, **scores.loc[list(OF_RISK), "estimate"]}
        findings += [f"{name}: {finding}" for finding in scorer.findings(scores).values()]
    nll = baseline_nll(times[:, 0], bounds, sample.weights)
    brier = scorer.baseline(rows, sample.weights)["brier"]
    baseline = (
        f"The Brier score and calibration are of the risk of {scorer.titles[0]}. A model that "
        f"ignores the inputs has an NLL of {nll:.3f}, and a Brier score of {brier:.3f}."
    )
    return pd.DataFrame(lines).T, [baseline, *horizon.remarks(), *findings]
