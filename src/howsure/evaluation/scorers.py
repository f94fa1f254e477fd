"""Which scores suit a prediction and its outcomes."""

from typing import TypeAlias

from howsure.evaluation.censored_scores import CensoredScores
from howsure.evaluation.class_scores import ClassScores
from howsure.evaluation.horizon import Horizon, chosen_horizon
from howsure.evaluation.number_scores import NumberScores
from howsure.evaluation.time_scores import RiskScores, TimeScores
from howsure.families import Observations
from howsure.prediction import ClassPrediction, NumberPrediction, Prediction, TimePrediction
from howsure.prediction.thresholds import Threshold

Scores: TypeAlias = ClassScores | NumberScores | CensoredScores


def scorer_for(
    prediction: Prediction, observed: Observations, threshold: Threshold | None, horizon: object
) -> Scores:
    """With a `threshold`, `observed` holds the times that it is yet to be applied to."""
    time = chosen_horizon(prediction.outcome, observed, horizon)
    if isinstance(prediction, TimePrediction):
        assert time is not None
        return TimeScores(prediction, observed, time)
    if isinstance(prediction, NumberPrediction):
        kind = CensoredScores if observed.has_intervals else NumberScores
        return kind(prediction, observed)
    assert isinstance(prediction, ClassPrediction)
    if threshold is None or threshold.time is None:
        return ClassScores(prediction, observed)
    return RiskScores(prediction, Horizon.at(threshold.time, observed), not threshold.is_at_least)
