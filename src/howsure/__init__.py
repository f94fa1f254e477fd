"""Predict an outcome from a table with blanks, and say how sure the prediction is and why."""

from importlib import import_module
from typing import TYPE_CHECKING

from howsure.version import VERSION

if TYPE_CHECKING:
    from howsure import families
    from howsure.columns import censored
    from howsure.errors import HowsureError, HowsureWarning
    from howsure.estimator import BayesianClassifier, BayesianImputer, BayesianRegressor, load
    from howsure.estimator.neural import NeuralClassifier, NeuralRegressor
    from howsure.evaluation import compare, evaluate, shortlist, validate
    from howsure.files.reading import read_table
    from howsure.prediction import Prediction

__version__ = VERSION

# Names load on first use, so that the command line starts quickly.
_HOMES = {
    "BayesianClassifier": "estimator",
    "BayesianImputer": "estimator",
    "BayesianRegressor": "estimator",
    "HowsureError": "errors",
    "HowsureWarning": "errors",
    "NeuralClassifier": "estimator.neural",
    "NeuralRegressor": "estimator.neural",
    "Prediction": "prediction",
    "censored": "columns",
    "compare": "evaluation",
    "evaluate": "evaluation",
    "shortlist": "evaluation",
    "validate": "evaluation",
    "load": "estimator",
    "read_table": "files.reading",
}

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


def __getattr__(name: str) -> object:
    if name in _HOMES:
        return getattr(import_module(f"howsure.{_HOMES[name]}"), name)
    if name in ("families", "torch", "dask"):
        return import_module(f"howsure.{name}")
    raise AttributeError(f"module 'howsure' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
