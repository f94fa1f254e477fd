"""Which scores suit a prediction and its outcomes."""

import numpy as np

from howsure.arrays import Array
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
    prediction: Prediction,
    observed: Observations,
    threshold: Threshold | None,
    horizon: object,
    folds: Array | None = None,
) -> Scores:
    """With a `threshold`, `observed` holds the times that it is yet to be applied to.

    `folds` has each row's fold, where only rows of one fold may be ranked; see `ranking`.
    """
    folds = np.zeros(len(prediction), int) if folds is None else folds
    time = chosen_horizon(prediction.outcome, observed, horizon)
    if isinstance(prediction, TimePrediction):
        assert time is not None
        if (why := Horizon.at(time, observed).why_unchecked()) is None:
            return TimeScores(prediction, observed, time, folds)
        if horizon is not None:
            raise HowsureError(f"{why} Choose another time, or none.")
        scorer = CensoredScores(prediction, observed, folds)
        scorer.remarks = [why, *scorer.remarks]
        return scorer
    if isinstance(prediction, NumberPrediction):
        if observed.has_intervals:
            return CensoredScores(prediction, observed, folds)
        return NumberScores(prediction, observed)
    assert isinstance(prediction, ClassPrediction)
    if threshold is None or threshold.time is None:
        return ClassScores(prediction, observed, folds)
    at_time = Horizon.at(threshold.time, observed)
    if why := at_time.why_unchecked():
        raise HowsureError(f"{why} Choose another time.")
    return RiskScores(prediction, at_time, folds, not threshold.is_at_least)
