"""Predict an outcome from a table with blanks, and say how sure the prediction is and why."""

from howsure.version import VERSION

# These load on first use, so that the command line starts quickly.
lazy import howsure.dask as dask  # noqa: F401
lazy import howsure.families as families
lazy import howsure.torch as torch  # noqa: F401
lazy from howsure.columns import censored
lazy from howsure.errors import HowsureError, HowsureWarning
lazy from howsure.estimator import BayesianClassifier, BayesianImputer, BayesianRegressor, load
lazy from howsure.estimator.neural import NeuralClassifier, NeuralRegressor
lazy from howsure.evaluation import compare, evaluate, shortlist, validate
lazy from howsure.files.reading import read_table
lazy from howsure.prediction import Prediction

__version__ = VERSION

__all__ = [
    "BayesianClassifier",
    "BayesianImputer",
    "BayesianRegressor",
    "HowsureError",
    "HowsureWarning",
    "NeuralClassifier",
    "NeuralRegressor",
    "Prediction",
    "censored",
    "compare",
    "evaluate",
    "families",
    "load",
    "read_table",
    "shortlist",
    "validate",
]


def __dir__() -> list[str]:
    """Without the optional parts, which tools such as `help` would then load."""
    return __all__
