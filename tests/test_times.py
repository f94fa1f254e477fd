"""Predictions of times to an event, and the scores of censored outcomes."""

import itertools

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from sklearn.model_selection import cross_val_score
from statsmodels.duration.survfunc import SurvfuncRight

import howsure
from howsure import HowsureError, Prediction, censored, evaluate, families
from howsure.evaluation.histogram import baseline_nll
from howsure.families import Observations
from howsure.model.concordance import concordance
from howsure.model.threshold import ThresholdModel
from howsure.prediction.thresholds import Threshold
from howsure.scales import Bounds
from tests.conftest import follow_up

SD, END = 6.0, 30


def normal_times(means, y):
    """A ready prediction in which each latent time is normal, for an outcome like y."""
    outputs = np.column_stack(np.broadcast_arrays(means, np.log(SD)))
    plain = Prediction.from_outputs(families.Gaussian(), outputs[None])
    outcome = howsure.BayesianRegressor().read_outcomes(y, None, len(y), []).outcome
    return Prediction.of(plain.source, plain.rows, outcome)


def study(rows, seed=0):
    """Means; the true times in whole days; and what is seen of them under heavy censoring."""
    rng = np.random.default_rng(seed)
    means = rng.normal(20, 5, rows)
    true = np.ceil(rng.normal(means, SD)).clip(0)
    ends = rng.integers(5, 45, rows).clip(max=END)
    return means, true, censored(np.minimum(true, ends), true <= ends)


MEANS, TRUE, Y = study(4000)
TRUTH = normal_times(MEANS, Y)


def test_the_risk_by_a_day_is_the_cdf_there():
    p, latent = TRUTH[:5], stats.norm(MEANS[:5], SD)
    assert_allclose(p.at_most(12).proba()[:, 1], latent.cdf(12), atol=1e-6)
    assert_allclose(p.cdf(12), latent.cdf(12), atol=1e-6)
    assert_allclose(p.at_least(12).proba()[:, 1], latent.sf(11), atol=1e-6)
    for question in (p.at_most, p.at_least):
        with pytest.raises(HowsureError, match="was 30, so nothing is known of 'time' at 31"):
            question(31)


def test_the_table_has_the_restricted_mean_and_says_not_by_then():
    means = np.array([15.0, 33.0])
    frame, latent = normal_times(means, Y).to_frame(), stats.norm(means, SD)
    grid = np.linspace(0, END, 3001)[:, None]
    restricted = np.trapezoid(latent.sf(grid), grid, axis=0)
    assert_allclose(frame["restricted_mean"], restricted, rtol=1e-4)
    assert_allclose(frame["median"], [15, np.inf], rtol=1e-4)
    assert_allclose(frame["upper"], [15 + 1.6449 * SD, np.inf], rtol=1e-4)
    assert_allclose(frame["event_free"], latent.sf(END))


def test_the_end_of_follow_up_is_no_peak():
    modes = normal_times(np.array([10.0, 24.0, 33.0, 90.0]), Y).modes()
    assert modes["row"].tolist() == [0, 1]
    assert_allclose(modes["value"], [10, 24], atol=0.05)
    assert modes["weight"].iloc[1] == pytest.approx(stats.norm.cdf(1), abs=0.01)


def test_the_plot_is_the_survival_curve():
    times, survival = TRUTH.plot(0).lines[0].get_data()
    assert (times[0], times[-1]) == (0, END)
    assert_allclose(survival, stats.norm.sf(times, MEANS[0], SD), atol=1e-6)


def test_concordance_agrees_with_a_count_of_all_pairs():
    rng = np.random.default_rng(0)
    lower = rng.integers(8, size=60).astype(float)
    upper = lower + rng.choice([0, 0, 1, 3, np.inf], 60)
    lower[:5], upper[:5] = -np.inf, 2
    predicted, weights = rng.integers(13, size=60), rng.random((2, 60))
    right = known = 0
    for i, j in itertools.permutations(range(60), 2):
        if upper[i] <= lower[j] and lower[i] < upper[j]:
            pair = weights[:, i] * weights[:, j]
            right, known = (
                right + pair * (np.sign(predicted[j] - predicted[i]) + 1) / 2,
                known + pair,
            )
    assert_allclose(concordance(Observations(lower, upper), predicted, weights), right / known)


def test_scores_at_a_horizon_are_those_that_the_uncensored_times_would_give():
    result = evaluate(TRUTH, Y, horizon=22)
    scores, risk = result.scores, stats.norm.cdf(22, MEANS, SD)
    assert (~Y["event"] & (Y["time"] < 22)).mean() > 0.25
    uncensored = evaluate(TRUTH.at_most(22), TRUE <= 22).scores
    for name in ("brier", "auc", "calibration_slope", "calibration_intercept"):
        assert (
            scores.loc[name, "lower"] < uncensored.loc[name, "estimate"] < scores.loc[name, "upper"]
        )
    assert not result.findings

    curve = SurvfuncRight(Y["time"], Y["event"])
    rate = 1 - curve.surv_prob[curve.surv_times <= 22][-1]
    assert scores.loc["mean_observed", "estimate"] == pytest.approx(rate)
    assert scores.loc["brier", "baseline"] == pytest.approx(rate * (1 - rate))

    # Graf's weights, with censoring half a day after any event of the same day.
    followed = SurvfuncRight(Y["time"] + 0.5 * ~Y["event"], ~Y["event"])
    before = np.searchsorted(followed.surv_times, np.minimum(Y["time"], 22))
    weights = (Y["event"] | (Y["time"] >= 22)) / np.append(1, followed.surv_prob)[before]
    brier = np.mean(weights * (risk - (Y["event"] & (Y["time"] <= 22))) ** 2)
    assert scores.loc["brier", "estimate"] == pytest.approx(brier)
    for threshold in (TRUTH.at_most(22), TRUTH.at_least(23)):
        assert evaluate(threshold, Y).scores.loc["brier", "estimate"] == pytest.approx(brier)


def test_the_log_score_is_that_of_each_day_or_of_lasting_longer():
    latent, time = stats.norm(MEANS, SD), Y["time"]
    on_the_day = latent.cdf(time) - latent.cdf(time - 1) * (time > 0)
    logs = np.log(np.where(Y["event"], on_the_day, latent.sf(time)))
    assert_allclose(TRUTH.log_prob(Y), logs, atol=1e-6)
    result = evaluate(TRUTH, Y)
    assert result.scores.loc["nll", "estimate"] == pytest.approx(-logs.mean())
    assert result.horizon == np.median(time)


def test_the_baseline_log_score_is_that_of_the_outcomes_own_distribution():
    rng = np.random.default_rng(0)
    true, ends = rng.exponential(size=8000), rng.uniform(0, 3, 8000)
    seen = np.minimum(true, ends)
    observed = Observations(seen, np.where(true < ends, true, np.inf))
    # The unit exponential's is the mean time seen. Fitting 20 bins gains about 10 / n.
    assert baseline_nll(observed, Bounds(0), np.ones(8000)).mean() == pytest.approx(
        seen.mean(), abs=0.005
    )


def test_wrong_risks_are_called_out():
    assert "too high" in evaluate(normal_times(MEANS - 3, Y), Y).findings["shifted"]
    assert "overconfident" in evaluate(normal_times(2 * MEANS - 20, Y), Y).findings


def test_a_horizon_must_be_one_that_was_seen():
    early = Y["time"] < 15
    with pytest.raises(HowsureError, match="followed to 14 at most, so the risk by 20 cannot"):
        evaluate(TRUTH[early], Y[early], horizon=20)
    with pytest.raises(HowsureError, match="does not say which rows had the event"):
        evaluate(TRUTH, Y["time"])


def test_a_number_under_a_limit_is_not_scored_as_exact():
    true = np.random.default_rng(1).normal(MEANS, SD)
    is_low = true < 18
    y = censored(lower=np.where(is_low, np.nan, true), upper=np.maximum(true, 18))

    def scored(means):
        outputs = np.column_stack(np.broadcast_arrays(means, np.log(SD)))
        prediction = Prediction.from_outputs(families.Gaussian(), outputs[None])
        return prediction, evaluate(prediction, y)

    prediction, result = scored(MEANS)
    logs = np.where(is_low, stats.norm.logcdf(18, MEANS, SD), stats.norm.logpdf(true, MEANS, SD))
    assert result.scores.loc["nll", "estimate"] == pytest.approx(-logs.mean())
    assert result.scores.loc["coverage", "estimate"] == pytest.approx(0.9, abs=3 * 0.3 / 4000**0.5)
    assert not result.findings and "rmse" not in result.scores.index
    assert "too high" in scored(MEANS + 3)[1].findings["shifted"]
    rate = evaluate(prediction.at_least(20), y).scores.loc["mean_observed", "estimate"]
    assert rate == pytest.approx(np.mean(true >= 20))
    with pytest.raises(HowsureError, match="may lie on either side of 15"):
        evaluate(prediction.at_least(15), y)


@pytest.mark.parametrize(
    "estimator",
    [howsure.BayesianRegressor(), howsure.NeuralRegressor(members=2, steps=150)],
    ids=["bayes", "neural"],
)
def test_a_fitted_model_takes_times_everywhere(estimator, tmp_path):
    (X, y), (new, seen) = follow_up(400), follow_up(400, seed=1)
    estimator.fit(X, y).save(tmp_path / "model")
    model = howsure.load(tmp_path / "model")
    pd.testing.assert_frame_equal(
        model.predict_dist(new[:5]).to_frame(), estimator.predict_dist(new[:5]).to_frame()
    )
    assert f"which {y['relapse'].sum()} of 400 rows had" in " ".join(model.describe())
    result = evaluate(model, new, seen, horizon=12)
    assert model.score(new, seen) == pytest.approx(result.scores.loc["concordance", "estimate"])
    assert result.scores.loc["concordance", "lower"] > 0.6
    by_12 = ThresholdModel.of(model.model_, Threshold.of(model.model_.outcome, False, 12))
    pd.testing.assert_frame_equal(evaluate(by_12, new, seen).scores, result.scores[2:])

    sooner = censored(np.ceil(seen["weeks"] / 3), seen["relapse"])
    before = evaluate(model, new, sooner)
    after = evaluate(model.recalibrate(new, sooner), new, sooner)
    assert after.apparent and not before.apparent
    assert "too low" in before.findings["shifted"]
    for name in ("nll", "brier"):
        assert after.scores.loc[name, "estimate"] < before.scores.loc[name, "estimate"]


def test_cross_validation_takes_times():
    X, y = follow_up(300)
    models = {
        "inputs": howsure.BayesianRegressor(smooth=False),
        "none": howsure.BayesianRegressor(smooth=False, prior_scale=1e-3),
    }
    result = howsure.compare(models, X, y, folds=2)
    scores = result.scores
    assert (result.score, result.best) == ("nll", "inputs")
    assert scores.loc["inputs", "brier"] < scores.loc["none", "brier"]
    by_fold = cross_val_score(models["inputs"], X, y, cv=2)
    assert by_fold.mean() == pytest.approx(scores.loc["inputs", "concordance"], abs=0.04)
