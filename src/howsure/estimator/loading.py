"""Opening a saved model, in the estimator that suits it."""

import os
from typing import Any

from howsure import saved
from howsure.bayes import BayesianPredictor, Imputer
from howsure.columns import Classes
from howsure.estimator.bayesian import BayesianClassifier, BayesianRegressor
from howsure.estimator.imputer import BayesianImputer
from howsure.estimator.table import TableEstimator
from howsure.model import Model
from howsure.saved.container import damaged
lazy from howsure.estimator.neural import NeuralClassifier, NeuralRegressor


def load(path: str | os.PathLike[str], network: object = None) -> Any:
    """The estimator that `save` wrote to `path`. One trained with `network=` needs it again."""
    model, settings = saved.read(path, network)
    if network is not None:
        settings["network"] = network
    try:
        estimator = _estimator_class(model)(**settings)
    except TypeError as error:
        raise damaged(path) from error
    estimator.model_ = model
    return estimator


def _estimator_class(model: Model | Imputer) -> type[TableEstimator]:
    if isinstance(model, Imputer):
        return BayesianImputer
    has_classes = isinstance(model.outcome, Classes)
    if isinstance(model.predictor, BayesianPredictor):
        return BayesianClassifier if has_classes else BayesianRegressor
    return NeuralClassifier if has_classes else NeuralRegressor
