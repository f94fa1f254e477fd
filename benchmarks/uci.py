"""The standard regression benchmark of Hernandez-Lobato and Adams (2015)."""

import json

import numpy as np
import pandas as pd

import howsure
from benchmarks.common import path, resumed, show, table

NAMES = ["yacht", "energy", "concrete", "wine", "kin8nm", "power", "naval", "protein"]


def splits(name):
    rows = table(f"uci/{name}/data.csv")
    X, y = rows.drop(columns="y").to_numpy(), rows["y"].to_numpy()
    for test in json.loads(path(f"uci/{name}/test_rows.json").read_text()):
        train = np.setdiff1d(np.arange(len(y)), test)
        yield X[train], y[train], X[test], y[test]


def scored(X, y, new, truth):
    return scores(howsure.NeuralRegressor().fit(X, y).predict_dist(new), truth)


def scores(prediction, y):
    y, (lower, upper) = np.asarray(y), prediction.interval(0.9)
    return {
        "nll": -float(prediction.log_prob(y).mean()),
        "rmse": float(np.sqrt(np.mean((prediction.mean() - y) ** 2))),
        "crps": float(prediction.crps(y).mean()),
        "coverage": float(np.mean((lower <= y) & (y <= upper))),
    }


def accuracy():
    """The default network's means over all the standard splits, to set beside published ones."""
    lines = {}
    for name in NAMES:
        found = pd.DataFrame(
            resumed(f"uci/{name}-{number}", scored, *split)
            for number, split in enumerate(splits(name))
        )
        lines[name] = {key: f"{own.mean():.4g} ± {own.sem():.2g}" for key, own in found.items()}
    show(lines)


PARTS = [accuracy]
