"""Contrasts between treatments, and the curves of single inputs."""

import io
import re

import numpy as np
import pandas as pd
import pytest
from fastapi.testclient import TestClient
from scipy import stats
from scipy.special import expit

import howsure
from howsure import BayesianRegressor, HowsureError
from howsure.evaluation import plots
from howsure.model.expectations import NO_RANGE
from howsure.web import create_app
from tests.columns.helpers import fitted
from tests.trials import EFFECT, trial

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")

QUICK = {"family": "gaussian", "smooth": False, "chains": 2, "draws": 200, "treatment": "arm"}


@pytest.fixture(scope="module")
def modified():
    X, y, differences = trial(0, 1500, 3, blank=0.1, modifier=0.6)
    return BayesianRegressor(**QUICK).fit(X, y), X, differences


def test_a_persons_range_holds_the_doubt_about_a_blank_modifier(modified):
    model = modified[0]
    found = model.contrast(pd.DataFrame({"x0": [1.0, np.nan]}, index=["Al", "Bo"]))
    assert list(found) == [
        "row",
        "treatment",
        "mean",
        "difference",
        "lower",
        "upper",
        "best",
        "unfamiliar",
    ]
    assert found["treatment"].tolist() == ["placebo", "drug"] * 2
    assert not found.loc[::2, "difference":"upper"].any(axis=None)
    al, bo = (line for _, line in found[1::2].set_index("row").iterrows())
    error = 2 / np.sqrt(1500)  # of the arms' difference, and of its slope
    assert al["difference"] == pytest.approx(EFFECT + 0.6, abs=3 * np.sqrt(2) * error)
    assert al["upper"] - al["lower"] < 0.5  # the other blanks move both arms alike
    unknown = stats.norm(EFFECT, 0.6)
    np.testing.assert_allclose([bo["lower"], bo["upper"]], unknown.interval(0.9), atol=6 * error)
    # The errors of the difference and of its slope move this by 0.024 and 0.020.
    assert bo["best"] == pytest.approx(unknown.sf(0), abs=3 * np.hypot(0.024, 0.020))
    np.testing.assert_allclose(found.groupby("row")["best"].sum(), 1)


def test_the_cohorts_difference_is_the_mean_of_its_peoples(modified, run):
    model, X, differences = modified
    cohort = model.contrast(X, 0.95, average=True).iloc[1]
    assert cohort["lower"] < differences.mean() < cohort["upper"]
    assert cohort["upper"] - cohort["lower"] == pytest.approx(3.92 * 2 / np.sqrt(1500), rel=0.2)
    people, weights = model.contrast(X[:40])["difference"][1::2], np.arange(1, 41)
    weighted = model.contrast(X[:40], average=True, sample_weight=weights)["difference"][1]
    assert weighted == pytest.approx(np.average(people, weights=weights), abs=0.003)

    model.save("model")
    X[:40].assign(id=range(100, 140)).to_csv("new.csv", index=False)
    out, notes = run("contrast", "model", "new.csv", "--keep", "id")
    found = pd.read_csv(io.StringIO(out))
    np.testing.assert_allclose(found["difference"][1::2], people, atol=1e-5)
    assert found["id"].tolist() == np.repeat(range(100, 140), 2).tolist() and "randomised" in notes
    assert set(zip(found["measure"], found["level"], strict=True)) == {("Mean of y", 0.9)}


def test_no_difference_between_people_is_invented():
    X, y, _ = trial(2)
    drug = BayesianRegressor(**QUICK).fit(X, y).contrast(X)[1::2]
    assert drug["difference"].std() < 0.2  # least squares would give 2 sqrt(20 / 200), or 0.63
    assert ((drug["lower"] < EFFECT) & (drug["upper"] > EFFECT)).mean() > 0.9


@pytest.mark.parametrize("kind", ["bayes", "network"])
def test_choosing_a_treatment_says_nothing_of_the_blanks(kind):
    """The sick get the drug, which helps. Taken as an answer, it would seem to harm."""
    rng = np.random.default_rng(0)
    severity = rng.normal(size=1500)
    is_treated = rng.random(1500) < expit(2 * severity)
    X = pd.DataFrame({"severity": severity, "arm": is_treated.astype(int)})
    y = 2 * severity - 0.5 * is_treated + rng.normal(0, 0.5, 1500)
    network = howsure.NeuralRegressor(treatment="arm", members=4, steps=150)
    model = (network if kind == "network" else BayesianRegressor(**QUICK)).fit(X, y)
    found = model.contrast({"severity": None})
    difference = found["difference"][1]
    assert difference == pytest.approx(-0.5, abs=0.15)
    assert np.diff(model.predict({"arm": [0, 1]})) == pytest.approx(difference, abs=0.02)
    asked = model.ask_next({"severity": None}).iloc[0]
    assert asked["arm"] == 0 < asked["severity"]
    assert np.polyfit(*model.effect("severity")[["value", "mean"]].T.values, 1)[0] == pytest.approx(
        2, abs=0.15
    )


def test_thresholds_and_classes_have_contrasts_too(modified):
    model, X, _ = modified
    rows = pd.DataFrame({"x0": 1.0, "x1": 0.0, "x2": 0.0, "arm": ["placebo", "drug"]})
    risks = model.predict_dist(rows).at_least(1).proba()[:, 1]
    assert model.contrast(rows[:1], at_least=1)["difference"][1] == pytest.approx(np.diff(risks)[0])
    classes, _ = fitted(X[:200], np.resize(list("abc"), 200), treatment="arm", smooth=False)
    found = classes.contrast(rows[:1]).query("treatment == 'drug'")
    assert found["class"].tolist() == list("abc")
    np.testing.assert_allclose(
        found["difference"], np.diff(classes.predict_proba(rows), axis=0)[0], atol=1e-6
    )


@pytest.mark.parametrize(
    "arms, reference",
    [
        (["b", "b", "a"], "a"),
        ([20, 20, 5, 100], 5),
        (["aspirin", "aspirin", "Usual_care"], "Usual_care"),
        (pd.Categorical(["new", "new", "old"], ["old", "new"]), "old"),
    ],
)
def test_the_reference_does_not_go_by_the_arms_sizes(arms, reference):
    X, y, _ = trial(0, 60, 1)
    X["arm"] = pd.concat([pd.Series(arms)] * 20, ignore_index=True)[:60]
    model, _ = fitted(X, y > 0, treatment="arm", smooth=False)
    assert model.contrast(X[:1])["treatment"][0] == reference


def test_a_network_gives_no_range_for_an_effect(tmp_path):
    X, y, _ = trial(0, 200, 1)
    model = howsure.NeuralRegressor(treatment="arm", members=4, steps=150).fit(X, y)
    for found in (model.contrast(X[:2], at_least=0), model.contrast(X, average=True)):
        assert found[["lower", "upper", "best"]].isna().all(axis=None)
        assert found["difference"].notna().all() and NO_RANGE in found.attrs["notes"]
    assert model.effect("arm")[["lower", "upper"]].isna().all(axis=None)
    client = TestClient(create_app({"m": model}), "http://localhost")
    reply = client.post("/api/contrast", json={"rows": [{}]}).json()
    assert reply["lines"][1]["best"] is None and NO_RANGE in reply["note"]
    (card,) = client.post("/api/view", json={}).json()["results"]
    howsure.evaluate(model, *trial(1, 40, 1)[:2]).save_html(tmp_path / "report.html")
    for page in (card, (tmp_path / "report.html").read_text()):
        assert NO_RANGE in page and not re.search("credible|Lowest|it is lowest|95% range", page)


def test_a_contrast_names_what_is_unfamiliar(modified):
    model = modified[0]
    rows = pd.DataFrame({"x0": [0.0, 50.0], "arm": ["durg", "drug"]})  # the arm given is ignored
    assert model.contrast(rows)["unfamiliar"].tolist() == ["", "", "x0", "x0"]
    assert model.contrast(rows, average=True)["unfamiliar"].tolist() == ["x0", "x0"]


def test_new_rows_are_shown_by_arm_and_can_contradict_the_model(modified, tmp_path):
    model, (X, y, _) = modified[0], trial(0, 1500, 3, blank=0.1, modifier=0.6)
    X, y = X[:600], pd.Series(y[:600])
    assert "treatment" not in howsure.evaluate(model, X, y).findings
    X["arm"] = X["arm"].map({"drug": "placebo", "placebo": "drug"})
    result = howsure.evaluate(model, X, y)
    by_arm, drug = y.groupby(X["arm"]), result.arms.loc["drug"].iloc[0]
    assert (drug["rows"], drug["observed"]) == pytest.approx(
        (by_arm.size()["drug"], by_arm.mean()["drug"])
    )
    assert drug["difference"] == pytest.approx(by_arm.mean()["drug"] - by_arm.mean()["placebo"])
    assert drug["upper"] - drug["lower"] == pytest.approx(3.92 * np.hypot(*by_arm.sem()), rel=0.15)
    assert "do not bear out" in result.findings["treatment"]
    result.save_html(tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text()
    assert "1,500 training rows alone" in page and f"{drug['observed']:.3f}" in page
    assert all(f"arm[drug]:x{place}" in page for place in range(3))


def test_the_reference_is_chosen_and_no_prior_moves_it(run):
    X, y, _ = trial(0, 90, 1, risk=True)
    X["arm"] = np.resize(["placebo", "50mg", "5mg"], 90)
    X.assign(y=np.where(y, "worse", "better")).to_csv("trial.csv", index=False)
    fit = ["fit", "trial.csv", "--target", "y", "--treatment", "arm", "--no-smooth", "-o", "m"]
    assert "which is the reference" in run(*fit, "--prior", "arm[placebo]=0,1", fails=True)
    assert "is not an arm" in run(*fit, "--reference", "6mg", fails=True)
    _, notes = run(*fit, "--reference", "5 mg", "--prior", "arm[placebo]:x0=2,0.01")
    assert "against 5mg" in notes and "--event better" in notes
    model = howsure.load("m")
    assert model.summary().loc["arm[placebo]:x0", "mean"] == pytest.approx(2, abs=0.01)
    assert model.contrast({})["treatment"].tolist() == ["5mg", "placebo", "50mg"]
    table = pd.read_csv("trial.csv")
    assert howsure.evaluate(model, table, table["y"]).apparent
    assert "ratio_lower" in run("show", "m")[0]
    run("validate", "m", "trial.csv", "--folds", 2, "--repeats", 1)  # each fold needs that term


def test_an_arm_too_small_for_the_folds_is_named():
    X, y, _ = trial(0, 60, 1)
    X.loc[:4, "arm"] = "rare"
    with pytest.raises(HowsureError, match="'rare' is too small to cross-validate"):
        howsure.validate(BayesianRegressor(**QUICK), X, y)


def test_a_bad_treatment_is_named():
    X, y, _ = trial(0, 60, 1)
    with pytest.raises(HowsureError, match="2 to 12 arms, and has 60"):
        BayesianRegressor(treatment="x0").fit(X, y)
    with pytest.raises(HowsureError, match="under 5 rows of 'durg'"):
        BayesianRegressor(treatment="arm").fit(X.assign(arm=["durg", *X["arm"][1:]]), y)
    with pytest.raises(HowsureError, match="no treatment"):
        fitted(X, y > 0)[0].contrast(X)


def test_an_effect_follows_a_curve_and_not_what_goes_with_it():
    rng = np.random.default_rng(0)
    dose = rng.uniform(-2, 2, 800)
    X = pd.DataFrame(
        {"dose": dose, "twin": dose + rng.normal(size=800), "sex": rng.choice(["f", "m"], 800)}
    )
    y = 10 - dose**2 + X["twin"] + (X["sex"] == "m") + rng.normal(0, 0.5, 800)
    model, _ = fitted(X, y, BayesianRegressor, family="gaussian")
    for rows in (None, X):
        found = model.effect("dose", rows)
        assert list(found) == ["value", "mean", "lower", "upper"]
        truth = 10.5 - found["value"] ** 2 + X["twin"].mean()
        np.testing.assert_allclose(found["mean"], truth, atol=0.25)
        assert truth.between(found["lower"], found["upper"]).mean() > 0.5
    by_sex = model.effect("sex").set_index("value")["mean"]
    assert by_sex["m"] - by_sex["f"] == pytest.approx(1, abs=0.11)
    (line,) = plots.effect(model, "dose").lines
    np.testing.assert_array_equal(line.get_ydata(), model.effect("dose")["mean"])
    with pytest.raises(HowsureError, match="Did you mean 'dose'"):
        model.effect("doze")
