"""The small models that the page's tests serve."""

import numpy as np
import pandas as pd

import howsure
from tests.columns.helpers import fitted

MARKUP = "<img src=x onerror=alert(1)>"
HEALTH = ["poor", "fair", "good", "very good", "excellent"]
STAFF = ["1-5", "6-25", "26-100", "100-500", "More than 500"]
GRADES = ["none", "mild", "severe"]


def people(rows=400, seed=0):
    """Waist follows weight closely, and cigarettes are asked of smokers alone."""
    rng = np.random.default_rng(seed)
    weight, smokes = rng.uniform(50, 110, rows).round(), rng.random(rows) < 0.4
    X = pd.DataFrame(
        {
            "age": np.resize(np.arange(18, 81), rows),
            "weight": weight,
            "waist": (weight + 15 + rng.normal(0, 2, rows)).round(),
            "general_health": rng.choice(HEALTH, rows),
            "staff": rng.choice(STAFF, rows),
            "smoker": np.where(smokes, "yes", "no"),
            "cigarettes": np.where(smokes, rng.integers(1, 41, rows), np.nan),
            "seen": pd.Timestamp("2015-01-01") + pd.to_timedelta(rng.integers(0, 700, rows), "D"),
            "ward": rng.choice(["east", "west", MARKUP], rows),
            "ID": rng.choice([f"{number:03}" for number in range(8)], rows),
        }
    )
    linear = (X["age"] - 50) / 7 + 2 * (X["general_health"] == "poor") + smokes - 1
    return X, linear + rng.logistic(size=rows)


def illness():
    """Its inputs have no wording, and their levels have underscores."""
    X, latent = people()
    X["general_health"] = X["general_health"].str.replace(" ", "_")
    X.attrs = {"labels": {"ill": "Illness"}}
    y = pd.Series(np.where(latent > 0, "yes", "no"), name="ill")
    model, _ = fitted(X, y, group="ID")
    howsure.evaluate(model, X[:300], y[:300]).store()
    return model


def score():
    """It has the wording, spells a name otherwise, and weighs in pounds."""
    X, latent = people()
    X = X[["age", "weight", "general_health"]].rename(columns={"general_health": "General Health"})
    X["weight"] = (X["weight"] / 0.45359237).round()
    X.attrs = {
        "cases": "patients",
        "labels": {"General Health": "How is your health?", "score": "Symptoms"},
        "units": {"age": "years", "weight": "lb", "score": "points"},
    }
    y = (30 + 2 * latent + X["weight"] / 10).round(2).rename("score")
    return fitted(X, y, howsure.BayesianRegressor, family="gaussian")[0]


def grade():
    X, latent = people()
    y = pd.cut(latent, [-np.inf, -2, 2, np.inf], labels=GRADES).rename("grade")
    X = X[["age", "weight", "general_health"]]
    X.attrs = {"labels": {"grade": f"Grade {MARKUP}"}, "units": {"weight": "kg"}}
    return fitted(X, y)[0]


def therapy():
    """The drug lowers the risk, and the more so in the old."""
    X, latent = people()
    arm = np.resize(["placebo", "drug", "drug", MARKUP], len(X))
    X = X[["age", "weight", "general_health"]].assign(arm=arm)
    y = latent - (arm == "drug") * X["age"] / 25 > 0
    return fitted(X, y.rename("relapse"), treatment="arm")[0]


def relapse():
    X, latent = people()
    weeks = np.ceil(np.random.default_rng(0).exponential(20 * np.exp(-latent / 4)))
    time, status = (
        pd.Series(weeks.clip(max=26), name="week"),
        pd.Series(weeks <= 26, name="relapse"),
    )
    X = X[["age", "smoker"]]
    X.attrs = {"units": {"week": "weeks"}}
    return fitted(X, howsure.censored(time, status), howsure.BayesianRegressor)[0]
