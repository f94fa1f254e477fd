"""Whether a few answers predict as well as a model that was built for just those."""

import numpy as np
import pandas as pd

import howsure
from benchmarks import uci
from benchmarks.common import resumed, show, table
from benchmarks.health import SUPPORT_LEAKS

SUBSETS, MOST_TRAINING_ROWS, MOST_TEST_ROWS = 20, 8000, 1500
LOGS = ["CALI", "GR", "RDEP", "RMED", "PEF", "RHOB", "DTC", "DTS"]
BLOCK_METRES = 20
METHODS = {
    "Bayesian": (howsure.BayesianRegressor, howsure.BayesianClassifier),
    "Neural": (howsure.NeuralRegressor, howsure.NeuralClassifier),
}


def tasks():
    """By name: the inputs, the outcome, and which rows are for testing."""
    rng, found = np.random.default_rng(0), {}
    for name in ("concrete", "energy", "protein"):
        X, y, new, truth = next(uci.splits(name))
        X = pd.DataFrame(np.vstack([X, new])).rename(columns=lambda place: f"x{place + 1}")
        found[name] = X, pd.Series(np.append(y, truth)), rng.random(len(X)) < 0.3

    wells = table("wells/force2020_7wells.csv").dropna(subset="NPHI")
    blocks = wells.groupby(["WELL", wells["DEPTH"] // BLOCK_METRES]).ngroup().to_numpy()
    found["wells"] = wells[LOGS], wells["NPHI"], (rng.random(blocks.max() + 1) < 0.3)[blocks]

    support = table("health/support2.csv").drop(columns=SUPPORT_LEAKS.split())
    is_test = rng.random(len(support)) < 0.3
    found["SUPPORT2"] = support.drop(columns="hospdead"), support["hospdead"] == 1, is_test
    return found


def split(X, y, is_test):
    rows = np.random.default_rng(0).permutation(len(X))
    old, new = rows[~is_test[rows]][:MOST_TRAINING_ROWS], rows[is_test[rows]][:MOST_TEST_ROWS]
    return X.iloc[old], y.iloc[old], X.iloc[new], y.iloc[new]


def subsets_of(columns):
    """From one column to all but one."""
    rng = np.random.default_rng(0)
    sizes = rng.integers(1, len(columns), SUBSETS)
    return [list(columns[np.sort(rng.permutation(len(columns))[:size])]) for size in sizes]


def scores(model, X, y):
    """The CRPS and the 90% interval's coverage; or for a yes/no, the log loss and NaN."""
    prediction = model.predict_dist(X)
    if y.dtype == bool:
        return -prediction.log_prob(y).mean(), np.nan
    lower, upper = prediction.interval(0.9)
    return prediction.crps(y).mean(), np.mean((lower <= y) & (y <= upper))


def refitted(estimator, X, y, new, truth):
    return scores(estimator().fit(X, y), new, truth)


def against_refits():
    """The score from a random subset of the columns, as a ratio to a refit's on that subset."""
    for method, estimators in METHODS.items():
        lines = {}
        for name, task in tasks().items():
            X, y, new, truth = split(*task)
            estimator = estimators[y.dtype == bool]
            model, found = estimator().fit(X, y), []
            for number, given in enumerate(subsets_of(X.columns)):
                score, coverage = scores(model, new[given], truth)
                key = f"subsets/{method}-{name}-{number}"
                best, _ = resumed(key, refitted, estimator, X[given], y, new[given], truth)
                found.append((score / best, coverage))
            ratios, coverages = np.transpose(found)
            lines[f"{method}, {name}"] = {
                "mean ratio": ratios.mean(),
                "worst": ratios.max(),
                "mean coverage": coverages.mean(),
                "least": coverages.min(),
            }
        show(lines, 3)


PARTS = [against_refits]
