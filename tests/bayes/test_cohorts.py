"""Families, curves, groups, weights, sparsity and width."""

import re

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LinearRegression

import howsure
from howsure import BayesianClassifier, BayesianRegressor, HowsureError
from tests import oracles

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")


@pytest.mark.parametrize("family", ["gaussian", "student", "negative_binomial"])
def test_auto_picks_the_family_and_says_so(family):
    model = BayesianRegressor(draws=20).fit(*oracles.cohort(3000, 2, family=family))
    assert f"family {family}, picked" in model.describe()[0]


def test_ordered_classes_keep_their_order_apart_from_classes_():
    X, rank = oracles.cohort(1000, 2, family="ordinal")
    names = ["none", "mild", "severe", "extreme"]
    model = BayesianClassifier().fit(X, pd.Categorical.from_codes(rank, names, ordered=True))
    plain = BayesianClassifier(family="ordinal").fit(X, rank)
    assert list(model.classes_) == sorted(names)
    np.testing.assert_allclose(
        model.predict_proba(X), plain.predict_proba(X)[:, np.argsort(names)], atol=0.01
    )
    cuts = model.summary().filter(like="cutpoint", axis=0)
    assert cuts.index[0] == "cutpoint none|mild"
    assert (np.abs(cuts["mean"] - oracles.CUTS) < 3.5 * cuts["sd"]).all()
    with pytest.raises(HowsureError, match=r"order .* is not known"):
        plain.fit(X, np.array(names)[rank])


def test_a_score_that_cannot_be_negative_gets_no_interval_below_zero():
    X, y = oracles.cohort(300, 2, family="gaussian")
    p = BayesianRegressor(family="gaussian").fit(X, np.maximum(y, 0)).predict_dist(X)
    assert p.interval()[0].min() == p.sample(20).min() == 0 <= p.mean_interval()[0].min()


def test_curves_follow_a_bend_and_cost_a_straight_line_little():
    rng, grid = np.random.default_rng(0), np.linspace(-2, 2, 21)[:, None]
    x = rng.normal(size=(1000, 1))
    model = BayesianRegressor().fit(x, np.sin(2 * x[:, 0]) + rng.normal(0, 0.5, 1000))
    assert np.abs(model.predict(grid) - np.sin(2 * grid[:, 0])).max() < 0.3  # 3 se at the ends
    X, y = oracles.cohort(1100, 6, family="gaussian")
    curved, straight = (
        BayesianRegressor(smooth=smooth)
        .fit(X[:100], y[:100])
        .predict_dist(X[100:])
        .log_prob(y[100:])
        for smooth in (True, False)
    )
    assert curved.mean() > straight.mean() - 0.015


def test_a_very_long_table_keeps_the_curve_that_matters(monkeypatch):
    monkeypatch.setattr("howsure.bayes.curves.MOST_CELLS", 0)
    X, y = oracles.cohort(1000, 12, family="gaussian")
    model = BayesianRegressor(draws=50).fit(X, y + X[:, 2] ** 2)
    assert re.search("effects of [1-4] numbers? may curve", model.describe()[1])
    assert np.std(model.predict(X) - y - X[:, 2] ** 2) < 1.1


def test_an_interaction_is_recovered_through_blanks():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"age": rng.normal(50, 10, 3000), "male": rng.random(3000) < 0.5})
    y = 2 + 0.1 * X["age"] + 3 * X["male"] - 0.08 * X["age"] * X["male"] + rng.normal(size=3000)
    model = BayesianRegressor(interactions=[("age", "male")], smooth=False)
    found = model.fit(oracles.blanked(rng, X, 0.25), y).summary()
    assert model.terms_ == ["age", "male", "age:male"]
    age, male = X.mean()  # each main effect is that at the other's mean
    truth = [2 + 0.08 * age * male, 0.1 - 0.08 * male, 3 - 0.08 * age, -0.08, 1]
    assert (np.abs(found["mean"] - truth) < 3.5 * found["sd"]).all()


def test_a_new_site_is_model_doubt_and_a_blank_site_is_missing(tmp_path):
    rng = np.random.default_rng(0)
    site, effects = rng.integers(40, size=2000), rng.normal(0, 1, 40)
    X = pd.DataFrame({"x": rng.normal(size=2000), "site": [f"Clinic{s}" for s in site]})
    y = X["x"] + effects[site] + rng.normal(size=2000)
    model = BayesianRegressor(group="site").fit(X, y)
    rows = pd.DataFrame({"x": 0.0, "site": ["Clinic3", "Elsewhere", None]})
    known, new, blank = model.predict_dist(rows).to_frame().itertuples()
    assert known.mean == pytest.approx(effects[3], abs=4 / np.sqrt(50))
    assert known.model < 0.05
    assert new.missing == 0
    assert (new.model, blank.missing) == pytest.approx((effects.var(),) * 2, rel=0.25)
    assert new.unfamiliar == "site"

    for keep in (True, False):
        model.set_params(keep_groups=keep).fit(X, y).save(tmp_path / "model")
        assert (b"Clinic" in (tmp_path / "model").read_bytes()) == keep
    assert howsure.load(tmp_path / "model").predict_dist(rows).uncertainty()["model"][0] > 0.5


def test_weights_move_the_estimate_and_count_as_kishs_sample():
    rng = np.random.default_rng(0)
    x, heavy = rng.normal(size=(2000, 1)), rng.random(2000) < 0.2
    y, weights = x[:, 0] * (1 + 0.3 * heavy) + rng.normal(size=2000), np.where(heavy, 9e4, 1e4)
    found = BayesianRegressor(smooth=False).fit(x, y, weights).summary().loc["x0"]
    exact = LinearRegression().fit(x, y, weights).coef_[0]
    assert found["mean"] == pytest.approx(exact, abs=0.2 * found["sd"])
    assert found["sd"] == pytest.approx(np.sqrt(weights @ weights) / weights.sum(), rel=0.1)


def test_the_sparse_prior_finds_a_few_strong_inputs():
    rng = np.random.default_rng(0)
    X, truth = rng.normal(size=(100, 60)), np.append([2, -2, 1.5], np.zeros(57))
    y, errors = X @ truth + rng.normal(size=100), {}
    for prior in ("sparse", "normal"):
        model = BayesianRegressor(prior=prior, smooth=False, chains=2, draws=400).fit(X, y)
        errors[prior] = np.square(model.posterior_["coef"].mean(axis=(0, 1)) - truth).sum()
    assert errors["sparse"] < errors["normal"] / 4


def factor_cohort(rows, columns):
    rng = np.random.default_rng(0)
    scores = rng.normal(size=(rows, 3))
    X = scores @ rng.normal(0, 0.6, (3, columns)) + rng.normal(size=(rows, columns))
    X[:, ::4] = X[:, ::4] > 0
    return rng, X, scores @ [1, -0.7, 0.5]


def test_factors_agree_with_the_exact_sampler():
    rng, X, linear = factor_cohort(3400, 24)
    X, y = oracles.blanked(rng, X, 0.25), oracles.outcome(rng, linear, "gaussian")
    low, full = (
        BayesianRegressor(factors=factors, smooth=False, draws=300).fit(X[:3000], y[:3000])
        for factors in (3, 0)
    )
    assert low.summary()["approximate"].all()
    assert "approximate" not in full.summary()
    for new in (X[3000:], oracles.blanked(rng, X[3000:], 0.8)):
        a, b = low.predict_dist(new), full.predict_dist(new)
        assert np.std(a.mean() - b.mean()) < 0.12 * b.std().mean()
        np.testing.assert_allclose(a.std(), b.std(), rtol=0.06)
        missing = [p.uncertainty()["missing"].mean() for p in (a, b)]
        assert missing[0] == pytest.approx(missing[1], rel=0.2)


def test_a_wide_table_switches_factors_on_and_covers_from_few_answers():
    rng, X, linear = factor_cohort(900, 800)
    X, y = oracles.blanked(rng, X, 0.25), oracles.outcome(rng, linear, "gaussian")
    model = BayesianRegressor().fit(X[:400], y[:400])
    assert "Approximate" in " ".join(model.describe())
    assert model.converged_
    lower, upper = model.predict_dist(oracles.blanked(rng, X[400:], 0.98)).mean_interval()
    assert np.mean((lower < linear[400:]) & (linear[400:] < upper)) == pytest.approx(0.9, abs=0.05)


def test_a_skewed_amount_keeps_its_mean():
    X, logs = oracles.cohort(1000, 2, family="gaussian")
    model = BayesianRegressor(smooth=False).fit(X, y := np.exp(1.5 * logs))
    assert abs(model.predict(X).mean() - y.mean()) < y.std() / np.sqrt(len(y))
