"""The standard regression benchmark of Hernandez-Lobato and Adams (2015)."""

import json

import numpy as np
import pandas as pd

import howsure
from benchmarks import peers
from benchmarks.common import path, resumed, show, table, timed

NAMES = ["yacht", "energy", "concrete", "wine", "kin8nm", "power", "naval", "protein"]


def splits(name):
    rows = table(f"uci/{name}/data.csv")
    X, y = rows.drop(columns="y").to_numpy(), rows["y"].to_numpy()
    for test in json.loads(path(f"uci/{name}/test_rows.json").read_text()):
        train = np.setdiff1d(np.arange(len(y)), test)
        yield X[train], y[train], X[test], y[test]


def scored(method, X, y, new, truth):
    if method == "howsure":
        return peers.scores(howsure.NeuralRegressor().fit(X, y).predict_dist(new), truth)
    return peers.normal_scores(*getattr(peers, method)(X, y)(new), truth)


def accuracy():
    """Means over all the standard splits, with standard errors."""
    for name in NAMES:
        lines = {}
        for method in ("howsure", "ngboost", "catboost"):
            found = pd.DataFrame(
                resumed(f"{method}/{name}-{number}", scored, method, *split)
                for number, split in enumerate(splits(name))
            )
            lines[f"{name}, {method}"] = {
                score: f"{values.mean():.4g} ± {values.sem():.2g}"
                for score, values in found.items()
            }
        show(lines)


def speed():
    """Seconds for a default fit on the first split. Compiling is included."""
    lines = {}
    for name in ("kin8nm", "power", "naval", "protein"):
        X, y, new, truth = next(splits(name))
        line = {"rows": len(y), "howsure": timed(howsure.NeuralRegressor().fit, X, y)[1]}
        line["NGBoost"] = timed(peers.ngboost, X, y)[1]
        predict, line["CatBoost"] = timed(peers.catboost, X, y)
        bar = peers.normal_scores(*predict(new), truth)["nll"]
        for steps in (50, 100, 200, 400, 800, 1600, 3200):
            model, seconds = timed(howsure.NeuralRegressor(steps=steps).fit, X, y)
            if -model.predict_dist(new).log_prob(truth).mean() < bar:
                line["to pass CatBoost's NLL"] = f"{seconds:.2f} ({steps} steps)"
                break
        lines[name] = line | {"share of NGBoost's": line["howsure"] / line["NGBoost"]}
    show(lines, 3)


PARTS = [accuracy, speed]
