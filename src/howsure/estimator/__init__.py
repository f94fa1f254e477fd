"""The scikit-learn estimators: thin, mutable shells around a frozen `Model`.

They check settings, read the user's table, and keep what was learned as `model_`. The neural ones
are not imported here, as they import JAX.
"""

from howsure.estimator.bayesian import BayesianClassifier, BayesianRegressor
from howsure.estimator.estimator import Estimator, model_of
from howsure.estimator.imputer import BayesianImputer
from howsure.estimator.loading import load

__all__ = [
    "BayesianClassifier",
    "BayesianImputer",
    "BayesianRegressor",
    "Estimator",
    "load",
    "model_of",
]
