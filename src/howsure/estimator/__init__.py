"""What the Bayesian and the neural estimators share."""

from howsure.estimator.estimator import Classifier, Estimator, Predictor, Regressor
from howsure.estimator.table import TableEstimator, training_table, warn
from howsure.estimator.training import Cohort, Training, effective

__all__ = [
    "Classifier",
    "Cohort",
    "Estimator",
    "Predictor",
    "Regressor",
    "TableEstimator",
    "Training",
    "effective",
    "training_table",
    "warn",
]
