"""Censored outcomes on the command line, and in the API."""

import io
import json

import numpy as np
import pandas as pd
import pytest
from fastapi.testclient import TestClient

import howsure
from howsure.web import create_app
from tests.conftest import follow_up

X, Y = follow_up(300)
TABLE = X.assign(weeks=Y["weeks"], relapse=np.where(Y["relapse"], "yes", "no"))
YOUNG = {"age": 20, "health": "good", "smoker": "no"}


@pytest.fixture(scope="module")
def timed():
    return howsure.BayesianRegressor().fit(X, Y)


def test_the_commands_find_a_time_and_its_status(run, timed):
    coded = pd.concat([TABLE, TABLE[:1].assign(relapse="9")])
    coded.to_csv("all.csv", index=False)
    fit = ["fit", "all.csv", "--target", "weeks", "--status", "relapse", "-o", "m"]
    assert "all.csv: The status 'relapse' holds '9', 'no', 'yes'" in run(*fit, fails=True)
    run(*fit, "--blank", "relapse=9")
    model = howsure.load("m")
    assert list(model.feature_names_in_) == list(X)
    assert f"which {Y['relapse'].sum()} of 300 rows had" in run("show", "m")[0]

    exact = howsure.evaluate(model, X, Y, horizon=10).scores.loc["brier", "estimate"]
    for option in ("--horizon", "--at-most"):
        out, _ = run("evaluate", "m", "all.csv", option, 10, "--json", "--report", "r.html")
        assert json.loads(out)["scores"]["brier"]["estimate"] == pytest.approx(exact)
    assert "trained on" in run("recalibrate", "m", "all.csv", "-o", "m2", fails=True)
    TABLE[:200].to_csv("some.csv", index=False)
    assert "Recalibrated on 200 rows" in run("recalibrate", "m", "some.csv", "-o", "m2")[1]
    run("validate", "m", "all.csv", "--folds", 2, "--repeats", 1, "--store")
    assert "concordance" in run("show", "m")[0]
    TABLE.drop(columns="relapse").to_csv("less.csv", index=False)
    assert "'relapse', which is not a column" in run("evaluate", "m", "less.csv", fails=True)


def test_not_by_then_is_never_written_as_a_time(run, timed):
    timed.save("m")
    pd.DataFrame([YOUNG]).to_csv("new.csv", index=False)
    for ending, read, written in (
        ("csv", pd.read_csv, ">26"),
        ("xlsx", pd.read_excel, ">26"),
        ("parquet", pd.read_parquet, np.inf),
    ):
        run("predict", "m", "new.csv", "--quantile", 0.9, "-o", f"out.{ending}")
        row = read(f"out.{ending}").iloc[0]
        assert row["median"] == row["upper"] == row["quantile_0.9"] == written
        assert 0 < row["lower"] < row["restricted_mean"] < row["follow_up"] == 26


def test_the_api_gives_the_risk_by_a_time(timed):
    client = TestClient(create_app({"m": timed}), "http://localhost")
    (row,) = client.post("/api/predict", json={"rows": [YOUNG]}).json()["rows"]
    assert row["median"] == ">26"
    (row,) = client.post("/api/predict?at_most=12", json={"rows": [YOUNG]}).json()["rows"]
    assert row["probability"] == pytest.approx(timed.predict_dist(YOUNG).at_most(12).proba()[0, 1])
    late = client.post("/api/predict?at_most=27", json={"rows": [YOUNG]})
    assert late.status_code == 422 and "nothing is known" in late.text
    upload = client.post("/api/table", content=pd.DataFrame([YOUNG]).to_csv(index=False))
    assert pd.read_csv(io.BytesIO(upload.content)).loc[0, "median"] == ">26"


def test_the_commands_take_intervals_and_bounds(run):
    level = np.random.default_rng(0).normal(X["age"].fillna(50) / 10, 1).round(2).clip(max=9)
    X.assign(low=np.where(level < 4, np.nan, level), high=level.clip(4)).to_csv(
        "a.csv", index=False
    )
    fit = ["fit", "a.csv", "--target", "low", "--upper", "high", "--family", "gaussian", "-o", "m"]
    notes = run(*fit, "--bounds", ":9")[1]
    assert f"censored in {(level < 4).sum()} of 300 rows" in notes and "a ceiling at 9" in notes
    assert howsure.load("m").summary().loc["age", "mean"] == pytest.approx(0.1, abs=0.015)
    assert "no CRPS" in run("evaluate", "m", "a.csv", "--report", "r.html")[0]
    assert "--bounds takes LOW:HIGH" in run(*fit, "--bounds", "9", fails=True)
