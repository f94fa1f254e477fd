"""A scikit-learn estimator that reads tables as they come, and can be saved."""

import os
import warnings
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted

from howsure.arrays import Array
from howsure.columns import Cells, Schema, as_table
from howsure.errors import HowsureError, HowsureWarning
from howsure.files import model_file


class TableEstimator(BaseEstimator):
    """A scikit-learn estimator that takes tables with text and blanks, and can be saved."""

    schema_: Schema
    random_state: Any

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags

    @property
    def n_features_in_(self) -> int:
        return len(self.schema_.names)

    @property
    def feature_names_in_(self) -> Array:
        if not self.schema_.named:
            raise AttributeError("The training table had no column names.")
        return np.array(self.schema_.names, dtype=object)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model to one file, which `howsure.load` opens. It holds no training rows."""
        check_is_fitted(self)
        settings = self.get_params(deep=False)
        if isinstance(self.random_state, np.random.RandomState):
            settings["random_state"] = None
        if "network" in settings:
            settings["network"] = None  # code is never saved
        fitted = {name: value for name, value in vars(self).items() if name.endswith("_")}
        content = {"estimator": type(self).__name__, "settings": settings, "fitted": fitted}
        model_file.write(path, content)

    def _restore(self, network: Any) -> None:
        """Take what `howsure.load` was given that a file cannot hold."""
        if network is not None:
            raise HowsureError("This model was not trained with network=, so load it without.")

    def _read(self, X: Any) -> Cells:
        check_is_fitted(self)
        return self.schema_.read(X, type(self).__name__)

    def _rng(self) -> np.random.Generator:
        return np.random.default_rng(check_random_state(self.random_state).randint(2**31))


def training_table(X: Any) -> tuple[pd.DataFrame, bool]:
    table, named = as_table(X)
    if not len(table):
        raise HowsureError("The training table has no rows.")
    return table, named


def warn(notes: list[str]) -> None:
    for note in notes:
        warnings.warn(note, HowsureWarning, stacklevel=3)
