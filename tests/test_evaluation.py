import json

import numpy as np
import pandas as pd
import pytest
import scoringrules
import statsmodels.api as sm
from matplotlib.figure import Figure
from scipy import stats
from scipy.special import expit
from sklearn import metrics
from sklearn.base import is_classifier

import howsure
from howsure import HowsureError, Prediction, evaluate, families
from howsure.evaluation import plots
from tests import oracles
from tests.conftest import clinic

rng = np.random.default_rng(0)
LINEAR, WEIGHTS = rng.normal(-1, 1.2, 3000), rng.uniform(1, 9, 3000)
EVENTS, NUMBERS = (oracles.outcome(rng, LINEAR, family) for family in ("bernoulli", "gaussian"))


def risks(logits):
    return Prediction.from_outputs(families.Bernoulli(), logits[None, :, None])


def normals(means, sd=1.0):
    outputs = np.column_stack(np.broadcast_arrays(means, np.log(sd)))
    return Prediction.from_outputs(families.Gaussian(), outputs[None])


def test_weighted_scores_of_risks_agree_with_scikit_learn_and_statsmodels():
    result, risk = evaluate(risks(LINEAR), EVENTS, sample_weight=WEIGHTS), expit(LINEAR)
    logistic = {"family": sm.families.Binomial(), "var_weights": WEIGHTS}
    exact = {
        "log_loss": metrics.log_loss(EVENTS, risk, sample_weight=WEIGHTS),
        "brier": metrics.brier_score_loss(EVENTS, risk, sample_weight=WEIGHTS),
        "auc": metrics.roc_auc_score(EVENTS, risk, sample_weight=WEIGHTS),
        "calibration_slope": sm.GLM(EVENTS, sm.add_constant(LINEAR), **logistic).fit().params[1],
        "calibration_intercept": sm.GLM(EVENTS, np.ones(3000), offset=LINEAR, **logistic)
        .fit()
        .params[0],
    }
    assert result.scores["estimate"][list(exact)].to_dict() == pytest.approx(exact, abs=1e-6)
    rate = np.full(3000, np.average(EVENTS, weights=WEIGHTS))
    baseline = metrics.log_loss(EVENTS, rate, sample_weight=WEIGHTS)
    assert result.scores.loc["log_loss", "baseline"] == pytest.approx(baseline)
    benefit = np.average((risk >= 0.2) * (EVENTS - (1 - EVENTS) / 4), weights=WEIGHTS)
    assert result.net_benefit.set_index("threshold")["model"][0.2] == pytest.approx(benefit)
    curve = result.calibration_curve
    assert curve["predicted"].between(curve["lower"], curve["upper"]).mean() > 0.7


def test_scores_of_numbers_agree_with_scipy_and_scoringrules():
    scores, errors = evaluate(normals(LINEAR), NUMBERS).scores, NUMBERS - LINEAR
    exact = {
        "nll": -stats.norm.logpdf(errors).mean(),
        "crps": scoringrules.crps_normal(NUMBERS, LINEAR, 1.0).mean(),
        "rmse": metrics.root_mean_squared_error(NUMBERS, LINEAR),
        "mae": metrics.mean_absolute_error(NUMBERS, LINEAR),
        "coverage": np.mean(np.abs(errors) < stats.norm.ppf(0.95)),
        "width_50": 2 * stats.norm.ppf(0.75),
    }
    assert scores["estimate"][list(exact)].to_dict() == pytest.approx(exact)
    width = scores.loc["mae", "upper"] - scores.loc["mae", "lower"]
    assert width == pytest.approx(3.92 * stats.sem(np.abs(errors)), rel=0.15)


def test_copies_within_a_group_do_not_narrow_the_interval():
    rows = np.repeat(np.arange(120), 25)
    grouped = evaluate(normals(LINEAR[rows]), NUMBERS[rows], group=rows).scores.loc["mae"]
    error = stats.sem(np.abs(NUMBERS - LINEAR)[:120])
    assert grouped["upper"] - grouped["lower"] == pytest.approx(3.92 * error, rel=0.15)


@pytest.mark.parametrize(
    "faults, stretch, shift",
    [([], 1, 0), (["overconfident"], 1.5, 0), (["underconfident"], 0.65, 0), (["shifted"], 1, 0.5)],
)
def test_faults_are_called_out_and_a_correct_model_is_not(faults, stretch, shift):
    logits = (LINEAR + 0.8) * stretch - 0.8 + shift
    found = evaluate(risks(logits), EVENTS).findings
    assert [name for name in found if name != "shifted" or stretch == 1] == faults
    assert list(evaluate(normals(LINEAR + shift, 1 / stretch), NUMBERS).findings) == faults


def test_the_pit_of_counts_is_flat():
    outputs = np.column_stack([LINEAR, np.full(3000, np.log(3))])
    p = Prediction.from_outputs(families.NegativeBinomial(), outputs[None])
    result = evaluate(p, oracles.outcome(np.random.default_rng(1), LINEAR, "negative_binomial"))
    assert stats.kstest(result.scorer.pit[:, 0], "uniform").pvalue > 0.001
    assert not result.findings


def test_subgroups_fewer_answers_shift_and_the_report(model, tmp_path):
    X, ill, score = clinic(300, seed=5)
    y, name = (ill, "log_loss") if is_classifier(model) else (score, "nll")
    X = X.drop(columns="smoker").assign(bmi=X["bmi"] + 3, who=[f"Person{n}" for n in range(300)])
    result = evaluate(model, X, y, by=np.where(X.index < 100, "<b>first</b>", "rest"))
    first = result.subgroups.loc["<b>first</b>", name]
    assert first["rows"] == 100
    assert first["estimate"] == pytest.approx(-model.predict_dist(X[:100]).log_prob(y[:100]).mean())
    assert result.shift["differs"].tolist() == ["", "level", "", "absent"]
    assert result.fewer_answers["width"].is_monotonic_increasing
    assert result.without_column[name].idxmax() in ("age", "health")
    assert json.loads(result.to_json())["scores"][name]["lower"] < result.scores["estimate"][name]

    result.save_html(tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text()
    assert "&lt;b&gt;first" in page
    assert not any(text in page for text in ("<b>first", "Person", "http:", "https:"))
    ax = Figure().subplots()
    assert plots.fewer_answers(result, ax=ax) is ax


@pytest.mark.parametrize("kind", ["bayes", "neural"])
def test_recalibration_mends_a_shift_and_its_doubt_reaches_the_intervals(models, kind, tmp_path):
    X, ill, score = clinic(3000, seed=7, blank=0.3)
    ill = ill.mask(np.random.default_rng(0).random(3000) < 0.4, "no")
    old = models[f"{kind} risk"]
    before = old.predict_proba(X)
    few, many = (old.recalibrate(X[:rows], ill[:rows]) for rows in (30, 1500))
    assert many.predict_proba(X)[:, 1].mean() == pytest.approx((ill == "yes").mean(), abs=0.03)
    doubts = [m.predict_dist(X[:200]).uncertainty()["model"].mean() for m in (few, many)]
    assert doubts[0] > 2 * doubts[1]
    np.testing.assert_array_equal(old.predict_proba(X), before)

    score = score + 5 + np.random.default_rng(1).normal(0, 6, 3000)
    models[f"{kind} score"].recalibrate(X[:1000], score[:1000]).save(tmp_path / "model")
    p = howsure.load(tmp_path / "model").predict_dist(X[2000:])
    lower, upper = p.interval()
    assert p.mean().mean() == pytest.approx(score[2000:].mean(), abs=1)
    assert score[2000:].between(lower, upper).mean() == pytest.approx(0.9, abs=0.04)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_compare_names_a_clear_winner_and_admits_a_tie(tmp_path):
    X = np.random.default_rng(0).normal(size=(300, 2))
    y = X[:, 0] ** 2 + np.random.default_rng(1).normal(size=300)
    curved, straight = (
        howsure.BayesianRegressor(smooth=s, chains=1, draws=200) for s in (True, False)
    )
    result = howsure.compare({"straight": straight, "curved": curved}, X, y, folds=3)
    assert result.verdict.startswith("Use curved")
    assert result.scores.loc["straight", "difference_lower"] > 0
    result.save_html(tmp_path / "report.html")
    assert result.verdict in (tmp_path / "report.html").read_text()
    assert "cannot tell" in howsure.compare([curved, curved], X, y, folds=3).verdict


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_compare_keeps_groups_whole():
    rng = np.random.default_rng(0)
    site = rng.integers(20, size=400)
    X = pd.DataFrame({"x": rng.normal(size=400), "site": site})
    y = rng.normal(0, 3, 20)[site] + rng.normal(size=400)
    model = howsure.BayesianRegressor(group="site", chains=1, draws=200)
    assert (
        howsure.compare([model], X, y, folds=3).scores["crps"].iloc[0] > 1.2
    )  # 0.56 if they leaked


def test_an_unknown_class_is_named(models):
    with pytest.raises(HowsureError, match=r"unknown class.*'maybe'"):
        evaluate(models["bayes risk"], {"age": [30, 40]}, ["yes", "maybe"])


@pytest.mark.parametrize("knows_the_spread", [True, False])
def test_a_spread_that_grows_with_the_prediction_is_called_out(knows_the_spread):
    rng = np.random.default_rng(0)
    mean = rng.uniform(0, 1, 3000)
    sd = 0.2 + mean
    told = sd if knows_the_spread else np.full(3000, np.sqrt(np.mean(sd**2)))
    y, outputs = rng.normal(mean, sd), np.column_stack([mean, np.log(told)])
    prediction = howsure.Prediction.from_outputs(howsure.families.Gaussian(), outputs[None])
    result = howsure.evaluate(prediction, y)
    highest = np.argsort(mean)[2000:]
    held = np.abs(y - mean)[highest] <= stats.norm.ppf(0.95) * told[highest]
    assert result.scores["estimate"]["coverage_high"] == pytest.approx(held.mean())
    assert list(result.findings) == ([] if knows_the_spread else ["narrow_high"])
