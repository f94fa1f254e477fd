"""Opening a saved model. Only the classes listed here can come out of a file."""

import os
from importlib import import_module
from typing import Any

from howsure.files import model_file

CLASSES = {
    "howsure.columns": ["Category", "Classes", "Curve", "Groups", "Number", "Schema", "Targets"],
    "howsure.imputation": ["FactorModel", "InputModel", "Moments"],
    "howsure.families": [
        "Bernoulli",
        "Categorical",
        "Gaussian",
        "GaussianMixture",
        "NegativeBinomial",
        "Ordinal",
        "Student",
    ],
    "howsure.estimator": ["Adjustment", "Cohort"],
    "howsure.neural": ["NeuralClassifier", "NeuralRegressor"],
    "howsure.neural.ensemble": ["Ensemble"],
    "howsure.neural.head": ["Head"],
    "howsure.neural.inputs": ["TableInputs"],
    "howsure.neural.own": ["OwnInputs", "Shaped"],
    "howsure.neural.table_network": ["Features"],
    "howsure.bayes.predictor": ["LinearPredictor"],
    "howsure.bayes.design": ["Design"],
    "howsure.bayes.fitting": ["Posterior"],
    "howsure.bayes": ["BayesianClassifier", "BayesianImputer", "BayesianRegressor"],
}


def _find(name: str) -> Any:
    module = {kind: module for module, kinds in CLASSES.items() for kind in kinds}[name]
    return getattr(import_module(module), name)


def load(path: str | os.PathLike[str], network: Any = None) -> Any:
    """The model that `save` wrote to `path`. One trained with `network=` needs it again."""
    content = model_file.read(path, _find)
    try:
        model = _find(content["estimator"])(**content["settings"])
        vars(model).update(content["fitted"])
    except (KeyError, TypeError) as error:
        raise model_file.damaged(path) from error
    model._restore(network)
    return model
