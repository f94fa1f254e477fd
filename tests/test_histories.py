"""People with several visits: their own levels and slopes, and learning these without a refit."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from scipy.special import expit

import howsure

LEVEL_SD, SLOPE_SD, NOISE = 2.0, 0.3, 1.0


def visits(rng, people, slope_sd=0.0, prefix="old", count=6):
    who, month = np.divmod(np.arange(people * count), count)
    month = 2.0 * (month - (count - 1) / 2)
    X = pd.DataFrame({"id": [f"{prefix} {own}" for own in who], "month": month})
    X["stress"] = rng.normal(size=len(X))
    levels, slopes = rng.normal(0, LEVEL_SD, people), rng.normal(-0.5, slope_sd, people)
    mean = 20 + X["stress"] + levels[who] + slopes[who] * month
    return X, (mean + rng.normal(0, NOISE, len(X))).rename("score")


def bayesian(**settings):
    return howsure.BayesianRegressor(family="gaussian", smooth=False, group="id", **settings)


@pytest.fixture(scope="module")
def levels():
    return bayesian().fit(*visits(np.random.default_rng(0), 100))


@pytest.fixture(scope="module")
def slopes():
    X, y = visits(np.random.default_rng(0), 100, SLOPE_SD)
    peer = smf.mixedlm(
        "y ~ month + stress",
        X.assign(y=y),
        groups="id",
        re_formula="1",
        vc_formula={"slope": "0 + month"},
    )
    return bayesian(slopes=["month"]).fit(X, y), peer.fit()


def test_a_history_gives_the_normal_update(levels):
    X, y = visits(np.random.default_rng(1), 1, prefix="new")
    before = levels.predict_dist(X)
    after = levels.with_history(X[:4], y[:4]).predict_dist(X[4:])
    between, within = (np.square(levels.posterior_[name]).mean() for name in ("group_sd", "sigma"))
    variance = 1 / (1 / between + 4 / within)
    shift = variance * np.sum(y[:4] - before.mean()[:4]) / within
    error = 3 * np.sqrt(variance / 500)
    np.testing.assert_allclose(after.mean(), before.mean()[4:] + shift, atol=error)
    np.testing.assert_allclose(after.uncertainty()["model"], variance, rtol=0.2)


def test_two_histories_teach_what_one_does_and_nothing_else_changes(levels, tmp_path):
    X, y = visits(np.random.default_rng(1), 2, prefix="new")
    other, first = X[6:], levels.with_history(X[:2], y[:2])
    first.save(tmp_path / "first.howsure")
    twice = howsure.load(tmp_path / "first.howsure").with_history(X[2:5], y[2:5])
    once, then = (own.predict_dist(X[5:6]) for own in (levels.with_history(X[:5], y[:5]), twice))
    assert then.mean() == pytest.approx(once.mean(), abs=0.06)
    assert then.std() == pytest.approx(once.std(), rel=0.03)
    np.testing.assert_allclose(twice.predict(other), levels.predict(other))


def test_slopes_agree_with_statsmodels(slopes):
    model, peer = slopes
    posterior = model.posterior_
    coefficients = posterior["coef"].reshape(-1, 2)
    errors = peer.bse_fe[["month", "stress"]].to_numpy()
    gaps = coefficients.mean(axis=0) - peer.fe_params[["month", "stress"]].to_numpy()
    assert np.all(np.abs(gaps) < 0.3 * errors)
    np.testing.assert_allclose(coefficients.std(axis=0), errors, rtol=0.15)
    sds = [np.median(posterior[name]) for name in ("group_sd", "slope_sd", "sigma")]
    np.testing.assert_allclose(
        sds, np.sqrt([peer.cov_re.iloc[0, 0], *peer.vcomp, peer.scale]), 0.04
    )


def test_each_persons_effects_agree_with_statsmodels(slopes):
    model, peer = slopes
    theirs = pd.DataFrame(peer.random_effects).T
    for name, column in zip(("group_effects", "group_slopes"), theirs, strict=True):
        ours = model.posterior_[name].mean(axis=(0, 1)).ravel()
        # So few rows for each person keep no labels, so only the sets of values can be compared.
        np.testing.assert_allclose(
            np.sort(ours), np.sort(theirs[column]), atol=0.1 * theirs[column].std()
        )


def test_a_history_teaches_a_new_persons_slope(slopes):
    model, _ = slopes
    X, y = visits(np.random.default_rng(1), 300, SLOPE_SD, prefix="new")
    is_last = X["month"] == 5
    prediction = model.with_history(X[~is_last], y[~is_last]).predict_dist(X[is_last])
    # The variance of a regression's prediction, under the true prior.
    design, last = np.c_[np.ones(5), X["month"][:5]], np.array([1, 5])
    precision = design.T @ design / NOISE**2 + np.diag([LEVEL_SD**-2, SLOPE_SD**-2])
    best = np.sqrt(NOISE**2 + last @ np.linalg.solve(precision, last))
    assert prediction.std().mean() == pytest.approx(best, rel=0.1)
    assert np.std(y[is_last] - prediction.mean()) == pytest.approx(best, rel=3 / np.sqrt(600))


def test_a_network_learns_from_a_history():
    model = howsure.NeuralRegressor(members=4, steps=500, group="id")
    model.fit(*visits(np.random.default_rng(0), 300))
    X, y = visits(np.random.default_rng(1), 300, prefix="new")
    is_last = X["month"] == 5
    prediction = model.with_history(X[~is_last], y[~is_last]).predict_dist(X[is_last])
    best = np.sqrt(NOISE**2 + 1 / (LEVEL_SD**-2 + 5 / NOISE**2))
    assert prediction.std().mean() == pytest.approx(best, rel=0.15)
    assert np.std(y[is_last] - prediction.mean()) == pytest.approx(best, rel=3 / np.sqrt(600))


def test_a_history_of_yes_and_no_gives_the_exact_posterior_risk():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"id": np.repeat(np.arange(200), 8), "stress": rng.normal(size=1600)})
    y = rng.random(1600) < expit(X["stress"] + rng.normal(0, 1.5, 200).repeat(8))
    model = howsure.BayesianClassifier(group="id", smooth=False).fit(X, y)
    new = pd.DataFrame({"id": 999, "stress": np.zeros(5)})
    risk = model.with_history(new, [True] * 4 + [False]).predict_proba(new[:1])[0, 1]

    intercept, sd = (model.posterior_[name].mean() for name in ("intercept", "group_sd"))
    grid = np.linspace(-6, 6, 601)
    risks = expit(intercept + sd * grid)
    weights = np.exp(-(grid**2) / 2) * risks**4 * (1 - risks)
    assert risk == pytest.approx(np.average(risks, weights=weights), abs=0.025)


def test_a_history_needs_groups(levels, models):
    X, y = visits(np.random.default_rng(1), 1)
    with pytest.raises(howsure.HowsureError, match="needs the column 'id'"):
        levels.with_history(X.drop(columns="id"), y)
    with pytest.raises(howsure.HowsureError, match="this model has none"):
        models["bayes score"].with_history({"age": [30]}, [25.0])


def test_a_history_with_blanks_counts_their_doubt_as_noise():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"id": np.repeat(np.arange(60), 10), "x": rng.normal(size=600)})
    y = 3 * X["x"] + rng.normal(0, 2, 60).repeat(10) + rng.normal(0, 0.3, 600)
    model = bayesian().fit(X, y)
    earlier, new = 2.5 + 3 * rng.normal(size=6), {"id": 99, "x": 0.0}
    after = model.with_history({"id": [99] * 6}, earlier).predict_dist(new)
    between, within = np.square(model.posterior_["group_sd"]).mean(), 9 * X["x"].var() + 0.09
    variance = 1 / (1 / between + 6 / within)
    shift = variance * np.sum(earlier - model.predict({"id": 99})) / within
    assert after.mean() == pytest.approx(model.predict(new) + shift, abs=0.2)
    assert after.uncertainty()["model"].item() == pytest.approx(variance, rel=0.2)


def test_far_rows_teach_little_and_a_slip_is_pointed_out(levels):
    X, y = visits(np.random.default_rng(1), 1, prefix="new")
    unmoved = levels.with_history(X.assign(stress=30.0), y)
    assert unmoved.predict(X) == pytest.approx(levels.predict(X), abs=0.3)
    with pytest.warns(howsure.HowsureWarning, match="sds from the usual one"):
        levels.with_history(X, 100 * y)
