"""Cross-validation, the training table's digest, and checks that must not mislead."""

import json
import re
from datetime import date
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from fastapi.testclient import TestClient
from scipy import stats
from scipy.special import expit, softmax
from sklearn.base import clone
from sklearn.metrics import log_loss, roc_auc_score
from sklearn.pipeline import make_pipeline

import howsure
from howsure import (
    BayesianClassifier,
    BayesianRegressor,
    HowsureError,
    Prediction,
    evaluate,
    families,
)
from howsure.evaluation import ranking
from howsure.evaluation.bootstrap import Resamples, Sample
from howsure.evaluation.stitched import stitched
from howsure.web import create_app
from tests.columns.helpers import fitted
from tests.conftest import clinic
from tests.test_evaluation import EVENTS, LINEAR, NUMBERS, normals, risks

pytestmark = pytest.mark.filterwarnings(
    "ignore::sklearn.exceptions.ConvergenceWarning", "ignore::howsure.HowsureWarning"
)

QUICK = {"smooth": False, "chains": 1, "draws": 40}
X, ILL, SCORE = clinic(150)


def said(result):
    return " ".join(result.sentences())


def test_validate_agrees_with_a_loop_over_the_same_folds():
    y, model = ILL.mask(X.index < 10), BayesianClassifier(**QUICK)
    result = howsure.validate(model, X, y, folds=3, repeats=2)
    by_hand = np.zeros((2, 140))
    for own, folds in zip(by_hand, result.scoring.folds, strict=True):
        for fold in range(3):
            test = 10 + np.flatnonzero(folds == fold)
            fit = clone(model).fit(X.drop(test), y.drop(test))
            own[test - 10] = fit.predict_proba(X.loc[test])[:, 1]
    assert not np.array_equal(*result.scoring.folds) and not hasattr(model, "model_")
    np.testing.assert_allclose(
        result.prediction.to_frame()["probability"][10:], by_hand[0], atol=1e-6
    )
    for name, score in (("auc", roc_auc_score), ("log_loss", log_loss)):
        exact = np.mean([score(y[10:] == "yes", own) for own in by_hand])
        assert result.scores.loc[name, "estimate"] == pytest.approx(exact, abs=1e-4)
    assert result.fewer_answers["log_loss"][0] == pytest.approx(log_loss(y[10:], by_hand[0]), 1e-4)


def test_intervals_allow_for_rows_that_train_each_others_models():
    """On noise, a linear score's cross-validated covariance with y is a degenerate U-statistic."""
    rng, rows = np.random.default_rng(0), np.arange(100)
    sample, found, plain = Sample(np.ones(100), None), [], []
    for _ in range(120):
        x, y, repeats = rng.normal(size=(100, 30)), rng.normal(size=100), []
        for _ in range(3):
            folds = rng.permutation(100) % 5
            gains = y * ((x @ x.T * (folds[:, None] != folds)) @ y)
            repeats.append(
                sample.resampled(lambda at, w, gains=gains: {"gain": w @ gains[at]}, rows)
            )
        pooled = Resamples.over_repeats(repeats, 5)
        found.append([pooled.estimate["gain"], pooled.errors["gain"].var()])
        plain.append((sum(own.errors["gain"] for own in repeats) / 3).var())
    estimates, variances = np.transpose(found)
    assert variances.mean() / estimates.var() == pytest.approx(1, abs=0.35)  # 2.5 standard errors
    assert variances.mean() > 1.6 * np.mean(plain)


def test_whole_groups_are_held_out_and_few_are_named():
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"x": rng.normal(size=200), "site": np.arange(200) % 4})
    y = np.array([-6, -2, 2, 6])[table["site"]] + rng.normal(size=200)
    model = BayesianRegressor(group="site", family="gaussian", **QUICK)
    result = howsure.validate(model, table, y)
    assert result.scores.loc["rmse", "estimate"] > 4  # 1, if a site's own rows leaked
    assert "4-fold cross-validation of whole groups" in said(result)
    assert "only 4 groups" in said(result)

    new = table[table["site"] == 0].assign(site=9)
    alone = evaluate(result.estimator, new, rng.normal(size=50))
    assert not alone.findings and "One group cannot judge" in said(alone)
    assert "ecalibrat" not in said(alone)
    with pytest.warns(howsure.HowsureWarning, match="all of one 'site'"):
        result.estimator.recalibrate(new, rng.normal(size=50))


def test_an_interval_from_few_groups_is_as_wide_as_a_t_interval():
    groups = np.arange(3000) % 5
    y = NUMBERS + np.array([0.1, 0.5, 0.6, 0.9, 1.5])[groups]
    found = evaluate(normals(LINEAR), y, group=groups).scores.loc["mean_observed"]
    means = pd.Series(y).groupby(groups).mean()
    assert found["upper"] - found["lower"] == pytest.approx(
        2 * stats.t.ppf(0.975, 4) * means.sem(), rel=0.15
    )


def test_folds_with_different_families_make_one_prediction():
    student = Prediction.from_outputs(families.Student(), np.tile([5.0, 0, 1], (3, 2, 1)))
    normal = normals(np.array([1.0, 2.0]))
    whole = stitched([normal, student], [np.array([0, 3]), np.array([2, 1])], normal.outcome)
    for ask in (
        lambda p: p.quantile(0.9),
        lambda p: p.at_least(3.0).proba()[:, 1],
        lambda p: p.crps(2.0),
    ):
        np.testing.assert_allclose(ask(whole)[[0, 3, 2, 1]], [*ask(normal), *ask(student)])
    np.testing.assert_allclose(whole.sample(4000).mean(axis=0), [1, 5, 5, 2], atol=0.1)
    assert whole[1:].to_frame()["mean"].tolist() == [5, 5, 2]


def test_the_training_table_is_known_in_any_order_and_gets_no_advice(tmp_path):
    fitted(X, ILL)[0].save(tmp_path / "model")
    model, shuffled = (
        howsure.load(tmp_path / "model"),
        X.assign(ill=ILL).sample(frac=1, random_state=0),
    )
    result = evaluate(model, shuffled.iloc[:, ::-1], shuffled["ill"])
    assert result.apparent and "apparent" in said(result) and not result.findings
    assert not re.search("ecalibrat|no clear fault|better than", said(result))
    with pytest.raises(HowsureError, match="only apparent"):
        result.store()
    with pytest.raises(HowsureError, match="trained on"):
        model.recalibrate(X, ILL)
    assert model.model_.validation is None
    assert not evaluate(model, *clinic(150, seed=1)[:2]).apparent


def test_the_commands_validate_and_store(run):
    grades = pd.qcut(SCORE, 3, ["low", "middle", "high"])
    X.assign(grade=grades, note="same").to_csv("clinic.csv", index=False)
    order = ["--order", "low", "--order", "middle", "--order", "high"]
    fit = ["fit", "clinic.csv", "--target", "grade", *order, "--no-smooth", "-o", "m"]
    few = ["--folds", 2, "--repeats", 1]
    run(
        *fit,
        "--treatment",
        "smoker",
        "--prior",
        "age=0.05,0.02",
        "--validate",
        *few,
        "--report",
        "r.html",
    )
    shown, page = run("show", "m")[0], Path("r.html").read_text()
    assert "by 2-fold cross-validation" in shown and "age, 0.05 with an sd of 0.02" in shown
    assert all(
        text in page for text in ("clinic.csv", date.today().isoformat(), "Treatments", "strongest")
    )
    again = json.loads(run("validate", "m", "clinic.csv", *few, "--by", "health", "--json")[0])
    stored = howsure.load("m").model_.validation.scores["log_loss"]
    assert again["scores"]["log_loss"]["estimate"] == pytest.approx(stored.estimate)

    before = Path("m").read_bytes()
    assert "only apparent" in run("evaluate", "m", "clinic.csv", "--store", fails=True)
    assert (
        Path("m").read_bytes() == before
        and "Shrunk coefficients" in run("show", "m", "--shrunk")[0]
    )


def test_the_baseline_is_compared_row_by_row():
    rng = np.random.default_rng(0)
    linear = rng.normal(-2.5, 0.7, 1500)
    events = rng.random(1500) < expit(linear)
    result = evaluate(risks(linear), events)
    found = result.scores.loc["log_loss"]
    gains = stats.bernoulli.logpmf(events, events.mean()) - stats.bernoulli.logpmf(
        events, expit(linear)
    )
    assert found["difference"] == pytest.approx(gains.mean())
    assert found["difference_upper"] - found["difference_lower"] == pytest.approx(
        3.92 * stats.sem(gains), rel=0.15
    )
    assert found["upper"] > found["baseline"] and "better than" in said(result)

    y = NUMBERS[:300]
    distances = np.abs(y - y[:, None])
    assert evaluate(normals(LINEAR[:300]), y).scores.loc["crps", "baseline"] == pytest.approx(
        distances.mean() / 2
    )


def test_rows_without_an_event_cannot_be_checked(tmp_path):
    result = evaluate(risks(LINEAR[:200]), 0 * EVENTS[:200])
    assert "could not be checked" in said(result) and "no clear fault" not in said(result)
    result.save_html(tmp_path / "report.html")


@pytest.mark.parametrize("rows, events", [(2, 1), (40, 1), (200, 9)])
def test_a_few_events_give_no_finding(rows, events):
    logits = np.sort(LINEAR[:rows])  # the events come in the rows of the lowest risk
    result = evaluate(risks(logits), np.arange(rows) < events)
    assert not result.findings and "could not be checked" in said(result)
    assert not re.search("AUC|no clear fault|ignores the inputs", said(result))
    assert result.scores.loc[["auc", "calibration_slope"], "estimate":"upper"].isna().all(axis=None)
    assert result.calibration_curve["observed"].isna().all()


def test_a_few_numbers_give_no_finding():
    result = evaluate(normals(np.zeros(3)), [0.01, 0.02, 0.03])
    assert not result.findings and "could not be checked" in said(result)


def test_a_subgroup_that_the_risks_part_perfectly_has_no_slope():
    is_parted = np.arange(400) < 60
    events = np.where(is_parted, LINEAR[:400] > -1, EVENTS[:400])
    found = evaluate(risks(LINEAR[:400]), events, by=is_parted).subgroups["estimate"]
    assert found[True, "auc"] == pytest.approx(1) and np.isnan(found[True, "calibration_slope"])
    assert found[False, "calibration_slope"] == pytest.approx(1, abs=0.45)  # 3 standard errors


def test_with_groups_held_out_only_rows_of_one_fold_are_ranked():
    """A site's own high rate is missing from the model that scores it, and so lowers its risks."""
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"x": rng.normal(size=600), "site": np.arange(600) % 3})
    y = pd.Series(rng.random(600) < expit(0.7 * table["x"] + 2 * (table["site"] - 1)))
    result = howsure.validate(BayesianClassifier(group="site", **QUICK), table, y)
    risk = pd.Series(result.prediction.proba()[:, 1])
    sites = table.groupby("site").groups.values()
    within = [roc_auc_score(y[own], risk[own]) for own in sites]
    pairs = [y[own].sum() * (~y[own]).sum() for own in sites]
    assert result.scores.loc["auc", "estimate"] == pytest.approx(np.average(within, weights=pairs))
    assert roc_auc_score(y, risk) < 0.5 < min(within)

    times = families.Observations.exactly(np.array([1.0, 2, 3, 4]))
    predicted, folds = np.array([8.0, 9, 1, 2]), np.array([0, 0, 1, 1])
    assert ranking.concordance(times, predicted, np.ones((1, 4)), folds) == 1


def test_stored_scores_keep_their_verdict_and_say_what_they_replace(run):
    noise = ILL.sample(frac=1, random_state=0).to_numpy()
    model = fitted(X, noise, smooth=False)[0]
    howsure.validate(model, X, noise, folds=2, repeats=1).store()
    model.save("m")
    assert "not clearly different from those of a model" in run("show", "m")[0]
    page = TestClient(create_app({"m": howsure.load("m")}), "http://localhost").get("/").text
    caution = re.search('<p class="caution">.*', page)[0]
    assert "not clearly different" in caution and "not converged" in caution

    X.assign(y=noise)[1:].to_csv("nearly.csv", index=False)
    out, notes = run("evaluate", "m", "nearly.csv", "--store")
    assert "largely the same rows" in out
    assert "replace the stored ones, which were on 150 rows, by 2-fold" in notes
    assert evaluate(model, X.drop(columns="bmi"), noise).is_like_training
    assert not evaluate(model, *clinic(150, seed=1)[:2]).is_like_training


@pytest.mark.parametrize("check", [evaluate, howsure.validate])
def test_a_missing_outcome_is_named(check):
    for y, cause in ((None, "was not given"), ("ill", "only the name 'ill'")):
        with pytest.raises(HowsureError, match=cause):
            check(BayesianClassifier(), X, y)


def test_an_absent_class_leaves_the_others_their_auc(tmp_path):
    rng = np.random.default_rng(0)
    logits = rng.normal(size=(300, 4)) + np.array([0, 0, 0, -20])
    y = np.argmax(logits + rng.gumbel(size=logits.shape), axis=1)
    result = evaluate(Prediction.from_outputs(families.Categorical(4), logits[None]), y)
    exact = [roc_auc_score(y == k, softmax(logits, axis=1)[:, k]) for k in range(3)]
    np.testing.assert_allclose(
        result.scores["estimate"][["auc_0", "auc_1", "auc_2", "auc"]], [*exact, np.mean(exact)]
    )
    assert "No row had '3'" in said(result)
    result.save_html(tmp_path / "report.html")
    assert re.findall(
        'alt="Calibration of y = (.)', (tmp_path / "report.html").read_text()
    ) == list("012")


@pytest.mark.parametrize(
    "by, labels",
    [
        ([12, 0, 6], [0, 6, 12]),
        (["week 12", "week 6"], ["week 6", "week 12"]),
        (
            np.arange(60) * 237.0 + 7000,
            [
                "up to 10,500",
                "over 10,500, up to 14,000",
                "over 14,000, up to 17,500",
                "over 17,500",
            ],
        ),
    ],
)
def test_subgroups_are_in_order_and_plainly_written(by, labels):
    found = evaluate(risks(LINEAR[:60]), EVENTS[:60], by=np.resize(by, 60)).subgroups
    assert found.index.unique(0).tolist() == labels


def test_compare_says_when_nothing_beats_a_constant():
    y = ILL.sample(frac=1, random_state=0).to_numpy()
    result = howsure.compare({"bayes": BayesianClassifier(**QUICK)}, X, y, folds=3)
    assert "does not clearly beat a constant" in result.verdict
    rate = np.mean(y == "yes")
    assert result.scores.loc["no inputs", "estimate"] == pytest.approx(
        stats.bernoulli.entropy(rate), abs=0.002
    )
    assert result.scores.loc["bayes", ["auc", "calibration_slope"]].notna().all()
    for check in (howsure.compare, howsure.validate):
        with pytest.raises(HowsureError, match="not Pipeline"):
            check(make_pipeline(BayesianClassifier()), X, y)
