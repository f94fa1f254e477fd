"""Bayesian regression, sampled jointly with the blank cells."""

from howsure.bayes.estimators import Bayesian, BayesianClassifier, BayesianRegressor
from howsure.bayes.imputer import BayesianImputer

__all__ = ["Bayesian", "BayesianClassifier", "BayesianImputer", "BayesianRegressor"]
