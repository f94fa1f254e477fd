"""What the Bayesian and the neural estimators share."""

from howsure.estimator.adjustment import Adjuster, Adjustment
from howsure.estimator.estimator import Classifier, Estimator, Regressor
from howsure.estimator.table import TableEstimator, training_table, warn
from howsure.estimator.training import Cohort, Training

__all__ = [
    "Adjuster",
    "Adjustment",
    "Classifier",
    "Cohort",
    "Estimator",
    "Regressor",
    "TableEstimator",
    "Training",
    "training_table",
    "warn",
]
