"""Honesty away from the training data."""

from dataclasses import replace
from itertools import islice, product

import numpy as np
import pandas as pd
from scipy import stats
from sklearn.metrics import roc_auc_score

import howsure
from benchmarks import uci
from benchmarks.common import resumed, show, table

MOST_TRAINING_ROWS, MOST_TEST_ROWS, MOST_PROCESS_ROWS = 2000, 500, 500
MOST_SPLITS = 2
INPUTS = 0, 2, 4, 6
"""By place. Every input of every table would take three hours of processor time."""

LEFT_OUT = {"top fifth": (0.8, 1), "middle third": (1 / 3, 2 / 3)}
METHODS = {
    "network": howsure.NeuralRegressor,
    "dropout": lambda: howsure.NeuralRegressor(members=1, dropout=0.1, components=1),
    "Bayesian": howsure.BayesianRegressor,
}
LOGS = ["GR", "RHOB", "NPHI", "DTC", "PEF", "RDEP"]
RARE_ROCKS, ROCK_ROWS = ["anhydrite", "coal"], 8000


def process_interval(X, y, new):
    """From a Gaussian process with a Matérn 3/2 kernel, and a length scale for each input."""
    from sklearn.gaussian_process import GaussianProcessRegressor, kernels

    mean, sd = X.mean(axis=0), X.std(axis=0) + 1e-12
    kernel = kernels.ConstantKernel() * kernels.Matern(np.ones(len(mean)), (0.05, 100))
    process = GaussianProcessRegressor(kernel + kernels.WhiteKernel(0.1), normalize_y=True)
    process.fit((X[:MOST_PROCESS_ROWS] - mean) / sd, y[:MOST_PROCESS_ROWS])
    return stats.norm(*process.predict((new - mean) / sd, return_std=True)).interval(0.9)


def with_and_without(model, new, truth):
    """Coverage and CRPS; and the same without the doubt away from the data."""
    found = []
    for own in (model.model_, replace(model.model_, extrapolation=None)):
        prediction = own.predict_dist(new)
        lower, upper = prediction.interval(0.9)
        found += [np.mean((lower <= truth) & (truth <= upper)), prediction.crps(truth).mean()]
    return found


def scored(method, X, y, new, truth):
    if method in METHODS:
        return with_and_without(METHODS[method]().fit(X, y), new, truth)
    lower, upper = process_interval(X, y, new)
    return [np.mean((lower <= truth) & (truth <= upper)), *[np.nan] * 3]


def holes(name, shares):
    """For each of INPUTS, the table without the rows that rank so in it, and these rows."""
    rows = table(f"uci/{name}/data.csv").sample(frac=1, random_state=0)
    X, y = rows.drop(columns="y").to_numpy(), rows["y"].to_numpy()
    for place in np.intersect1d(INPUTS, np.flatnonzero(X.std(axis=0) > 1e-9)):
        ranks = stats.rankdata(X[:, place]) / len(y)  # rows with one value stay together
        is_out = (shares[0] < ranks) & (ranks <= shares[1])
        old, new = np.flatnonzero(~is_out), np.flatnonzero(is_out)[:MOST_TEST_ROWS]
        if len(new):
            old = old[:MOST_TRAINING_ROWS]
            yield place, (X[old], y[old], X[new], y[new])


def summary(found):
    coverage, crps, coverage_without, crps_without = np.transpose(found)
    return {
        "coverage": coverage.mean(),
        "without": coverage_without.mean(),
        "CRPS ratio": crps.sum() / crps_without.sum(),
    }


def left_out(methods):
    for method in methods:
        lines = {}
        for part, shares in LEFT_OUT.items():
            for name in uci.NAMES:
                found = [
                    resumed(f"away/{method}-{part}-{name}-{place}", scored, method, *split)
                    for place, split in holes(name, shares)
                ]
                lines[f"{method}, {part}, {name}"] = summary(found)
        show(lines, 3)


def networks():
    """90% coverage where one input's top fifth or middle third was left out of the UCI tables."""
    left_out(["dropout", "network"])


def bayesian():
    """The same for the Bayesian model."""
    left_out(["Bayesian"])


def process():
    """The same for a Gaussian process."""
    left_out(["process"])


def familiar():
    """What the doubt costs on the standard splits."""
    lines = {}
    for method, name in product(METHODS, uci.NAMES):
        found = [
            resumed(f"away/{method}-split-{name}-{number}", scored, method, *split)
            for number, split in enumerate(islice(uci.splits(name), MOST_SPLITS))
        ]
        lines[f"{method}, {name}"] = summary(found)
    show(lines, 3)


def wave():
    """90% coverage of sin(x) and noise, learned from 1,000 rows with 2.5 < abs(x) < 6."""
    rng, lines = np.random.default_rng(0), {}
    sizes = {"training": (2.5, 6), "gap": (0, 2.5), "outside": (6, 9)}
    x = {part: rng.uniform(*ends, 1000) * rng.choice([-1, 1], 1000) for part, ends in sizes.items()}
    rows = {part: (own[:, None], np.sin(own) + rng.normal(0, 0.1, 1000)) for part, own in x.items()}
    for method, estimator in METHODS.items():
        model, lines[method] = estimator().fit(*rows["training"]), {}
        for part in ("gap", "outside"):
            coverage, _, without, _ = with_and_without(model, *rows[part])
            is_named = model.predict_dist(rows[part][0]).to_frame()["unfamiliar"] != ""
            found = {"": coverage, ", without": without, ", named": is_named.mean()}
            lines[method] |= {part + end: value for end, value in found.items()}
    show(lines, 3)


def rocks():
    """The AUC for telling rocks that training lacked from the rest, in held-out blocks of depth."""
    from sklearn.neighbors import NearestNeighbors

    wells = table("wells/force2020_7wells.csv").dropna(subset=[*LOGS, "LITHOLOGY"])
    rock = wells["LITHOLOGY"].str.lower()
    blocks = wells.groupby(["WELL", wells["DEPTH"] // 20]).ngroup().to_numpy()
    is_test = (np.random.default_rng(0).random(blocks.max() + 1) < 0.3)[blocks]
    is_rare = rock.isin(RARE_ROCKS)
    old = wells[~is_test & ~is_rare].sample(ROCK_ROWS, random_state=0)
    new = wells[is_test | is_rare]

    found = {}
    for estimator in (howsure.NeuralClassifier(), howsure.BayesianClassifier()):
        frame = estimator.fit(old[LOGS], old["LITHOLOGY"]).predict_dist(new[LOGS]).to_frame()
        for column in ("model", "novelty"):
            found[f"{type(estimator).__name__}: {column}"] = frame[column]
        found[f"{type(estimator).__name__}: flagged"] = frame["unfamiliar"] != ""
    scaled = [(own[LOGS] - old[LOGS].mean()) / old[LOGS].std() for own in (old, new)]
    distances, _ = NearestNeighbors(n_neighbors=10).fit(scaled[0]).kneighbors(scaled[1])
    found["nearest neighbours"] = pd.Series(distances.mean(axis=1), new.index)

    def auc(values, name):
        rows = new.index[~is_rare[new.index] | (rock[new.index] == name)]
        return roc_auc_score(is_rare[rows], values[rows])

    show({key: {own: auc(values, own) for own in RARE_ROCKS} for key, values in found.items()}, 3)


PARTS = [networks, bayesian, process, familiar, wave, rocks]
