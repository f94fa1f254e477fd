"""The strongest peers, set up as a good user would. Nothing is chosen on the test rows.

Each is a function from training rows and a list of new tables, to a prediction for each of these:
the classes' probabilities, or quantiles at LEVELS. Some have no build for the Python that howsure
needs, so this file does not import howsure, and `common.by_rival` runs it in another process.
"""

import pickle
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax, ndtri, softmax
from sklearn.model_selection import train_test_split

from benchmarks.peers import median_filled

LEVELS = (np.arange(50) + 0.5) / 50
"""The third is 5%, and the third from the end is 95%."""

HELD_OUT, MOST_TREES, PATIENCE = 0.2, 3000, 100
BLANKED_COPIES = 4


def catboost_classes(X, y, tables, blanked=False):
    """Stopped early and given a temperature on a fifth of the rows, then refitted on all."""
    from catboost import CatBoostClassifier

    def temperature(logits, truth):
        def loss(factor):
            return -log_softmax(factor * logits, axis=1)[np.arange(len(truth)), truth].mean()

        return minimize_scalar(loss, bounds=(0.3, 3)).x

    def logits(model, table):
        return model.predict_log_proba(_for_catboost(table, X))

    y = np.unique(y, return_inverse=True)[1]
    stopped, whole, (new, truth) = _stopped_early(CatBoostClassifier, X, y, blanked, strata=y)
    factor = temperature(logits(stopped, new), truth)
    return [softmax(factor * logits(whole, table), axis=1) for table in tables]


def catboost_numbers(X, y, tables, blanked=False, groups=None):
    """A mean and an sd. It is stopped early, and its sd is scaled, on a fifth of the rows or of the
    groups."""
    from catboost import CatBoostRegressor

    def mean_and_sd(model, table):
        mean, variance = model.predict(_for_catboost(table, X)).T
        return mean[:, None], np.sqrt(variance)[:, None]

    def regressor(**settings):
        return CatBoostRegressor(loss_function="RMSEWithUncertainty", **settings)

    stopped, whole, (new, truth) = _stopped_early(regressor, X, y, blanked, groups=groups)
    mean, sd = mean_and_sd(stopped, new)
    normal = ndtri(LEVELS) * np.sqrt(np.mean(np.square((truth[:, None] - mean) / sd)))
    return [mean + sd * normal for mean, sd in (mean_and_sd(whole, table) for table in tables)]


def _stopped_early(model, X, y, blanked, strata=None, groups=None):
    """The model that found when to stop, one for all the rows, and the rows that were held out."""
    old, new, known, truth = train_test_split(
        X, y, test_size=HELD_OUT, stratify=strata, random_state=0
    )
    if groups is not None:
        held = np.isin(
            groups, train_test_split(np.unique(groups), test_size=HELD_OUT, random_state=0)[1]
        )
        old, new, known, truth = X[~held], X[held], y[~held], y[held]
    parts = [(old, known), (new, truth), (X, y)]
    if blanked:
        parts = [_with_blanked_copies(*part) for part in parts]
    train, held_out, whole = ((_for_catboost(table, X), outcome) for table, outcome in parts)
    settings = {"verbose": False, "allow_writing_files": False, "cat_features": _categories(X)}
    stopped = model(iterations=MOST_TREES, early_stopping_rounds=PATIENCE, **settings)
    stopped.fit(*train, eval_set=held_out)
    refitted = model(
        iterations=stopped.tree_count_, learning_rate=stopped.learning_rate_, **settings
    )
    return stopped, refitted.fit(*whole), parts[1]


def _with_blanked_copies(X, y):
    """In a copy, each row has a random share of its cells blanked."""
    rng = np.random.default_rng(0)
    copies = [X.mask(rng.random(X.shape) < rng.random((len(X), 1))) for _ in range(BLANKED_COPIES)]
    return pd.concat([X, *copies]), np.tile(y, 1 + BLANKED_COPIES)


def _categories(X):
    return list(X.select_dtypes(exclude="number"))


def _for_catboost(table, like):
    """An absent column is blank, and a blank category is a level of its own."""
    table = table.reindex(columns=like.columns)
    return table.assign(**{name: table[name].map(str).astype(object) for name in _categories(like)})


def realmlp_classes(X, y, tables):
    """RealMLP (Holzmüller et al. 2024) with its tuned defaults, set to judge by log loss."""
    from pytabkit import RealMLP_TD_Classifier

    def prepared(table):
        return table.fillna(X.median(numeric_only=True)).assign(
            **{name: table[name].map(str).astype("category") for name in _categories(X)}
        )

    model = RealMLP_TD_Classifier(val_metric_name="cross_entropy", use_ls=False, random_state=0)
    model.fit(prepared(X), np.unique(y, return_inverse=True)[1])
    return [model.predict_proba(prepared(table)) for table in tables]


def quantile_forest(X, y, tables):
    """Meinshausen (2006), with the size of a leaf chosen on a fifth of the rows."""
    from quantile_forest import RandomForestQuantileRegressor

    def forest(leaf, trees):
        return RandomForestQuantileRegressor(
            trees, min_samples_leaf=leaf, max_samples_leaf=None, max_features=0.5, n_jobs=-1
        ).set_params(random_state=0)

    def held_out_crps(leaf):
        return crps(forest(leaf, 50).fit(old, known).predict(new, list(LEVELS)), truth).mean()

    X, *tables = _as_numbers(X, tables)
    old, new, known, truth = train_test_split(X, y, test_size=HELD_OUT, random_state=0)
    model = forest(min((1, 3, 10), key=held_out_crps), 200).fit(X, y)
    return [model.predict(table, list(LEVELS)) for table in tables]


def bart(X, y, tables):
    """stochtree's BART, with a forest for the variance too, and four warm-started chains."""
    from stochtree import BARTModel

    X, *tables = _as_numbers(X, tables)
    model, rng = BARTModel(), np.random.default_rng(0)
    model.sample(
        X,
        y,
        num_gfr=10,
        num_mcmc=100,
        general_params={"num_chains": 4, "random_seed": 0, "sample_sigma2_global": False},
        variance_forest_params={"num_trees": 50},
    )

    def quantiles(table):
        found = model.predict(table)
        mean, sd = found["y_hat"], np.sqrt(found["variance_forest_predictions"])
        outcomes = np.hstack([rng.normal(mean, sd) for _ in range(5)])
        return np.quantile(outcomes, LEVELS, axis=1).T

    return [quantiles(table) for table in tables]


def conformal(X, y, tables):
    """MAPIE's cross-conformal intervals (CV+), about boosted trees that stop early."""
    from mapie.regression import CrossConformalRegressor
    from sklearn.ensemble import HistGradientBoostingRegressor

    X, *tables = _as_numbers(X, tables)
    trees = HistGradientBoostingRegressor(max_iter=1000, early_stopping=True, random_state=0)
    # The two widest intervals would need more rows than the smallest tables have.
    widths = np.minimum(1 - 2 * LEVELS[LEVELS < 0.5], 1 - 2 / len(y))
    model = CrossConformalRegressor(trees, list(widths), random_state=0).fit_conformalize(X, y)
    ends = (model.predict_interval(table)[1] for table in tables)
    return [np.hstack([own[:, 0], own[:, 1, ::-1]]) for own in ends]


def _as_numbers(X, tables):
    filler = median_filled().fit(X)
    return [filler.transform(table).astype(float) for table in (X, *tables)]


def crps(quantiles, y):
    """For each row: twice the mean pinball loss."""
    error = np.asarray(y)[:, None] - quantiles
    return 2 * np.maximum(LEVELS * error, (LEVELS - 1) * error).mean(axis=1)


def scores(quantiles, y):
    slack = 1e-6 * y.std()  # an interval may end on a value that many rows have
    held = (quantiles[:, 2] - slack <= y) & (y <= quantiles[:, -3] + slack)
    return {"score": float(crps(quantiles, y).mean()), "coverage": float(held.mean())}


if __name__ == "__main__":
    file = Path(sys.argv[1])
    name, arguments = pickle.loads(file.read_bytes())
    start = time.perf_counter()
    predictions = globals()[name](*arguments)
    file.write_bytes(pickle.dumps((predictions, time.perf_counter() - start)))
