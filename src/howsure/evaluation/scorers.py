"""Which scores suit a prediction and its outcomes."""

from howsure.errors import HowsureError
from howsure.evaluation.censored_scores import CensoredScores
from howsure.evaluation.class_scores import ClassScores
from howsure.evaluation.horizon import Horizon, chosen_horizon
from howsure.evaluation.number_scores import NumberScores
from howsure.evaluation.time_scores import RiskScores, TimeScores
from howsure.families import Observations
from howsure.prediction import ClassPrediction, NumberPrediction, Prediction, TimePrediction
from howsure.prediction.thresholds import Threshold

type Scores = ClassScores | NumberScores | CensoredScores


def scorer_for(
    prediction: Prediction, observed: Observations, threshold: Threshold | None, horizon: object
) -> Scores:
    """With a `threshold`, `observed` holds the times that it is yet to be applied to."""
    time = chosen_horizon(prediction.outcome, observed, horizon)
    if isinstance(prediction, TimePrediction):
        assert time is not None
        if (why := Horizon.at(time, observed).why_unchecked()) is None:
            return TimeScores(prediction, observed, time)
        if horizon is not None:
            raise HowsureError(f"{why} Choose another time, or none.")
        scorer = CensoredScores(prediction, observed)
        scorer.remarks = [why, *scorer.remarks]
        return scorer
    if isinstance(prediction, NumberPrediction):
        kind = CensoredScores if observed.has_intervals else NumberScores
        return kind(prediction, observed)
    assert isinstance(prediction, ClassPrediction)
    if threshold is None or threshold.time is None:
        return ClassScores(prediction, observed)
    at_time = Horizon.at(threshold.time, observed)
    if why := at_time.why_unchecked():
        raise HowsureError(f"{why} Choose another time.")
    return RiskScores(prediction, at_time, not threshold.is_at_least)
