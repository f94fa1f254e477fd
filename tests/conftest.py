"""A small clinic's table, and models of it that many tests share."""

import os
import sys
import warnings

import matplotlib
import numpy as np
import pandas as pd
import pytest

import howsure
from tests.oracles import blanked, outcome

matplotlib.use("agg")
os.environ.setdefault("OMP_NUM_THREADS", "1")  # PyTorch's threads would fight the other worker


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    if os.environ.get("CI") and report.skipped:
        report.outcome, report.longrepr = "failed", f"Nothing may skip in CI: {report.longrepr}"
    return report


pytest_make_collect_report = pytest_runtest_makereport


def clinic(rows=600, seed=0, blank=0.1):
    """Inputs of every kind, and the outcomes `ill` and `score`."""
    rng = np.random.default_rng(seed)
    age = rng.integers(18, 81, rows)
    health = rng.choice(["good", "fair", "poor"], rows, p=[0.5, 0.3, 0.2])
    X = pd.DataFrame(
        {
            "age": age,
            "bmi": np.round(18 + rng.gamma(4, 1.5, rows) + age / 20, 1),
            "health": health,
            "smoker": np.where(rng.random(rows) < 0.2 + 0.3 * (health == "poor"), "yes", "no"),
        }
    )
    linear = (age - 50) / 20 + 1.5 * (health == "poor") + 0.8 * (X["smoker"] == "yes") - 1
    ill = pd.Series(np.where(outcome(rng, linear, "bernoulli"), "yes", "no"), name="ill")
    score = pd.Series(np.round(30 + 4 * outcome(rng, linear, "gaussian"), 2), name="score")
    return blanked(rng, X, blank), ill, score


def follow_up(rows=600, seed=0):
    """The clinic's inputs, and the whole weeks to a relapse, which are censored by week 26."""
    X, _, score = clinic(rows, seed)
    rng = np.random.default_rng(seed)
    weeks = np.ceil(rng.exponential(20 * np.exp((30 - score.to_numpy()) / 5)))
    ends = rng.integers(4, 50, rows).clip(max=26)
    time, status = pd.Series(np.minimum(weeks, ends)), pd.Series(weeks <= ends)
    return X, howsure.censored(time.rename("weeks"), status.rename("relapse"))


@pytest.fixture(scope="session")
def models():
    X, ill, score = clinic()
    return {
        "bayes risk": howsure.BayesianClassifier().fit(X, ill),
        "bayes score": howsure.BayesianRegressor().fit(X, score),
        "neural risk": howsure.NeuralClassifier(members=4, steps=150).fit(X, ill),
        "neural score": howsure.NeuralRegressor(members=4, steps=150).fit(X, score),
    }


@pytest.fixture(params=["bayes risk", "bayes score", "neural risk", "neural score"])
def model(request, models):
    return models[request.param]


@pytest.fixture
def hurried(monkeypatch):
    """Short warm-ups and few rounds, for tests of what a fit accepts and gives, and not of how
    right it is."""
    monkeypatch.setattr("howsure.bayes.chain.WARM_UP_SWEEPS", 6)
    monkeypatch.setattr("howsure.bayes.pilot.SETTLING_STEPS", 0)
    monkeypatch.setattr("howsure.imputation.growing.MOST_ROUNDS", 2)
    monkeypatch.setattr("howsure.imputation.growing.STEPS", 2)
    monkeypatch.setattr("howsure.imputation.trial.ROWS", 100)


@pytest.fixture
def run(capfd, monkeypatch, tmp_path):
    """The command line, in this process and an empty folder. Gives the exit status and streams."""
    from howsure.cli import main

    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(os, "environ", os.environ.copy())

    def run(*words, fails=False):
        monkeypatch.setattr(sys, "argv", ["howsure", *map(str, words)])
        with warnings.catch_warnings(action="default"), pytest.raises(SystemExit) as stop:
            main()
        out, err = capfd.readouterr()
        assert bool(stop.value.code) == fails, (stop.value.code, err)
        return f"{err}{stop.value.code}" if fails else (out, err)

    return run
