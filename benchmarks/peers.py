"""Pipelines of scikit-learn that users have today. `rivals` has the strongest peers."""

import pandas as pd
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.impute import IterativeImputer, SimpleImputer
from sklearn.linear_model import BayesianRidge, LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler


def indicators(X):
    """Numbers as they are, and an indicator for each level but the first. Blanks stay blank."""
    parts = [X.select_dtypes("number")]
    for _, cells in X.select_dtypes(exclude="number").items():
        levels = pd.get_dummies(cells, prefix=cells.name, drop_first=True, dtype=float)
        parts.append(levels.mask(cells.isna()))
    return pd.concat(parts, axis=1)


def median_filled():
    numbers = make_pipeline(SimpleImputer(strategy="median"), StandardScaler())
    levels = OneHotEncoder(handle_unknown="ignore", sparse_output=False)
    return make_column_transformer(
        (numbers, make_column_selector(dtype_include="number")),
        (levels, make_column_selector(dtype_exclude="number")),
    )


def iterative_logistic(**settings):
    imputer = IterativeImputer(random_state=0, **settings)
    return make_pipeline(StandardScaler(), imputer, LogisticRegression(max_iter=1000))


def iterative_ridge():
    imputer = IterativeImputer(random_state=0, sample_posterior=True)
    return make_pipeline(StandardScaler(), imputer, BayesianRidge())


def boosting():
    return make_pipeline(median_filled(), HistGradientBoostingRegressor(random_state=0))
