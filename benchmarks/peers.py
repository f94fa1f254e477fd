"""Today's tools with their default settings, and the same scores for them as for howsure."""

import numpy as np
import pandas as pd
from scipy.stats import norm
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


def ngboost(X, y):
    """A function from inputs to means and sds."""
    from ngboost import NGBRegressor

    model = NGBRegressor(verbose=False, random_state=0).fit(np.asarray(X), np.asarray(y))
    return lambda X: tuple(model.pred_dist(np.asarray(X)).params[name] for name in ("loc", "scale"))


def catboost_model(**settings):
    from catboost import CatBoostRegressor

    return CatBoostRegressor(
        loss_function="RMSEWithUncertainty", verbose=False, allow_writing_files=False, **settings
    )


def catboost(X, y):
    model = catboost_model().fit(X, y)
    return lambda X: ((found := model.predict(X))[:, 0], np.sqrt(found[:, 1]))


def normal_scores(mean, sd, y):
    z = (np.asarray(y) - mean) / sd
    return {
        "nll": float(np.mean(np.log(sd) - norm.logpdf(z))),
        "rmse": float(np.sqrt(np.mean((z * sd) ** 2))),
        "crps": float(np.mean(sd * (z * (2 * norm.cdf(z) - 1) + 2 * norm.pdf(z) - np.pi**-0.5))),
        "coverage": float(np.mean(np.abs(z) <= norm.ppf(0.95))),
    }


def scores(prediction, y):
    y, (lower, upper) = np.asarray(y), prediction.interval(0.9)
    return {
        "nll": -float(prediction.log_prob(y).mean()),
        "rmse": float(np.sqrt(np.mean((prediction.mean() - y) ** 2))),
        "crps": float(prediction.crps(y).mean()),
        "coverage": float(np.mean((lower <= y) & (y <= upper))),
    }
