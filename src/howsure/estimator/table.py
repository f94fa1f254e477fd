"""A scikit-learn estimator that reads tables as they come, and can be saved."""

import os
import warnings
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils import Tags, check_random_state
from sklearn.utils.validation import check_is_fitted

from howsure import saved
from howsure.arrays import Array
from howsure.bayes import Imputer
from howsure.columns import Cells
from howsure.errors import HowsureWarning
from howsure.model import Model

type RandomState = int | np.random.RandomState | None


class TableEstimator(BaseEstimator):
    """`model_` is all that `fit` learned."""

    model_: Model | Imputer
    random_state: RandomState

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags

    @property
    def n_features_in_(self) -> int:
        return len(self.model_.schema.names)

    @property
    def feature_names_in_(self) -> Array:
        if not self.model_.schema.named:
            raise AttributeError("The training table had no column names.")
        return np.array(self.model_.schema.names, dtype=object)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model to one file, which `howsure.load` opens. It holds no training rows."""
        check_is_fitted(self)
        settings = self.get_params(deep=False)
        if isinstance(self.random_state, np.random.RandomState):
            settings["random_state"] = None
        if "network" in settings:
            settings["network"] = None  # code is never saved
        saved.write(path, saved.Saved(self.model_, settings))

    def _read(self, X: Any) -> Cells:
        check_is_fitted(self)
        return self.model_.schema.read(X, type(self).__name__)

    def _rng(self) -> np.random.Generator:
        return np.random.default_rng(check_random_state(self.random_state).randint(2**31))


def warn(notes: list[str]) -> None:
    for note in notes:
        warnings.warn(note, HowsureWarning, stacklevel=3)
