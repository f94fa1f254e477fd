"""`at_least` and `at_most`, in Python, on the command line and on the page."""

import io
import json

import numpy as np
import pandas as pd
import pytest
from fastapi.testclient import TestClient
from scipy import special, stats
from sklearn.metrics import log_loss

import howsure
from howsure import HowsureError, Prediction, families
from howsure.cli.thresholds import at_threshold
from howsure.web import create_app
from tests import oracles
from tests.conftest import clinic

NEW, _, SCORE = clinic(200, seed=1, blank=0.3)


def test_the_risk_and_its_parts_agree_with_scipy():
    outputs = np.random.default_rng(0).normal(size=(40, 6, 2))
    risks = stats.norm.sf(0.5, outputs[..., 0], np.exp(outputs[..., 1]))
    p = Prediction.from_outputs(families.Gaussian(), outputs)
    found = p.at_least(0.5).to_frame()
    exact = [risks.mean(axis=0), np.mean(risks * (1 - risks), axis=0), risks.var(axis=0)]
    np.testing.assert_allclose(found[["probability", "noise", "model"]].T, exact)
    np.testing.assert_allclose(
        found["probability_upper"], np.quantile(risks, 0.95, 0, method="hazen")
    )
    np.testing.assert_allclose(p.at_most(0.5).proba()[:, 1], 1 - risks.mean(axis=0))


@pytest.mark.parametrize("value", [-1, 0, 2, 2.5])
def test_a_count_at_the_threshold_is_on_both_sides(value):
    p = Prediction.from_outputs(families.NegativeBinomial(), np.log([[[3.0, 2.0]]]))
    counts = np.arange(200)
    shares = stats.nbinom.pmf(counts, 2, 0.4)
    assert p.at_least(value).proba()[0, 1] == pytest.approx(shares[counts >= value].sum())
    assert p.at_most(value).proba()[0, 1] == pytest.approx(shares[counts <= value].sum())


def test_a_rounded_score_with_blanks_agrees_with_the_closed_form():
    rng, rows = np.random.default_rng(0), 20_000
    X = rng.normal(size=(rows, 2))
    y = np.round(8 + X[:, 0] + 2 * X[:, 1] + rng.normal(0, 0.7, rows))
    model = howsure.BayesianRegressor(family="gaussian", smooth=False, chains=2, draws=500).fit(
        X, y
    )
    p = model.predict_dist([[1, 0], [1, np.nan]])
    found = p.at_least(10).to_frame()
    exact = stats.norm.sf(9.5, 9, [0.7, np.hypot(0.7, 2)])
    # Rounding adds a twelfth to the fitted variance, which moves the first risk by 0.017.
    np.testing.assert_allclose(found["probability"], exact, atol=0.017 + 3 * 0.003)
    by_fill = stats.norm.sf(9.5, 9 + 2 * rng.normal(size=100_000), np.hypot(0.7, 12**-0.5))
    np.testing.assert_allclose(found["missing"], [0, by_fill.var()], atol=0.005)
    np.testing.assert_allclose(p.at_most(9).proba()[:, 1], 1 - found["probability"])
    np.testing.assert_allclose(p.at_least(9.2).proba()[:, 1], found["probability"])


@pytest.mark.parametrize("name", ["bayes score", "neural score"])
def test_it_agrees_with_the_cdf_and_nothing_is_under_a_floor(models, name):
    p = models[name].predict_dist(NEW[:40])
    np.testing.assert_allclose(p.at_most(30).proba()[:, 1], p.cdf(30), atol=2 / 128)
    np.testing.assert_allclose([p.at_least(0).proba()[:, 1], p.at_most(-1).proba()[:, 0]], 1)


def test_ordered_classes_go_by_their_order_and_not_their_spelling():
    X, rank = oracles.cohort(300, 2, 0.2, "ordinal")
    names = ["none", "mild", "severe", "extreme"]
    model = howsure.BayesianClassifier().fit(
        X, pd.Categorical.from_codes(rank, names, ordered=True)
    )
    p = model.predict_dist(X[:20])
    by_name = pd.DataFrame(p.proba(), columns=model.classes_)
    np.testing.assert_allclose(
        p.at_least("severe").proba()[:, 1], by_name[names[2:]].sum(axis=1), atol=2e-3
    )
    assert p.at_most("Mild").outcome.name == "y at most mild"


def test_one_of_several_targets():
    outputs = np.array([[[-3, 1, 3, 2, 0, 0, 0, 0, 0, 1.0]]])
    p = Prediction.from_outputs(families.GaussianMixture(2, outputs=2), outputs)
    exact = special.softmax([0, 1]) @ stats.norm.sf(1.5, [1, 2])
    assert p.at_least(1.5, target="y1").proba()[0, 1] == pytest.approx(exact)
    with pytest.raises(HowsureError, match="which of y0, y1"):
        p.at_least(1.5)


def test_misuse_is_named(models):
    with pytest.raises(HowsureError, match="must be a number, not 'high'"):
        models["bayes score"].predict_dist({}).at_least("high")
    with pytest.raises(HowsureError, match="no known order"):
        models["bayes risk"].predict_dist({}).at_least("yes")


@pytest.fixture
def files(models, run):
    models["bayes score"].save("model")
    NEW.assign(score=SCORE).to_csv("new.csv", index=False)
    return models["bayes score"].predict_dist(NEW)


def test_the_commands_predict_and_evaluate_at_a_threshold(files, run, tmp_path):
    risks = files.at_least(32).proba()[:, 1]
    out, err = run("predict", "model", "new.csv", "--at-least", "32")
    np.testing.assert_allclose(pd.read_csv(io.StringIO(out))["probability"], risks, rtol=1e-5)
    assert "that of score at least 32" in err

    out, _ = run("evaluate", "model", "new.csv", "--at-least", "32", "--json", "--report", "r.html")
    exact = log_loss(SCORE >= 32, risks)
    assert json.loads(out)["scores"]["log_loss"]["estimate"] == pytest.approx(exact)
    assert "score under 32" in (tmp_path / "r.html").read_text()
    in_python = howsure.evaluate(files.at_least(32), SCORE >= 32)
    assert in_python.scores["estimate"]["log_loss"] == pytest.approx(exact)

    assert "whole outcome" in run(
        "evaluate", "model", "new.csv", "--at-most", 3, "--store", fails=True
    )
    assert "not both" in run(
        "predict", "model", "new.csv", "--at-most", 3, "--at-least", 1, fails=True
    )
    assert "for numbers" in run(
        "predict", "model", "new.csv", "--at-most", 3, "--modes", fails=True
    )


def test_predict_adds_quantiles_and_peaks(files, run):
    out, _ = run("predict", "model", "new.csv", "--quantile", 0.1, "--quantile", 0.5, "--modes")
    found, modes = pd.read_csv(io.StringIO(out)), files.modes()
    np.testing.assert_allclose(
        found[["quantile_0.1", "quantile_0.5"]].T, files.quantile([0.1, 0.5]), 1e-5
    )
    heaviest = modes.loc[modes.groupby("row")["weight"].idxmax(), ["value", "weight"]]
    np.testing.assert_allclose(found[["mode_1", "mode_1_weight"]], heaviest, 1e-5)
    assert found["mode_2"].notna().tolist() == (modes.groupby("row").size() > 1).tolist()
    assert "between 0 and 1" in run("predict", "model", "new.csv", "--quantile", 90, fails=True)


@pytest.mark.parametrize("name", ["bayes score", "neural score"])
def test_the_page_shows_it_as_a_risk(models, name):
    app = create_app({"score": at_threshold(models[name].model_, "32", None)})
    reply = TestClient(app, base_url="http://localhost").post(
        "/api/view", json={"answers": {"age": 70}}
    )
    risk = models[name].predict_dist({"age": 70}).at_least(32).proba()[0, 1]
    (result,) = reply.json()["results"]
    assert f"about {100 * risk:.0f} in 100" in result
    assert "“Score” is at least 32" in result
