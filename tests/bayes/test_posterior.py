"""Is it the right posterior?"""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, softmax
from scipy.stats import multivariate_normal
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression

from howsure import BayesianClassifier, BayesianRegressor, HowsureWarning
from howsure.bayes.coefficients import matched
from tests import oracles
from tests.oracles import bayesian


def assert_same(ours, theirs):
    shared = set(ours) & set(theirs)
    assert {"coef", "intercept"} <= shared
    for name in shared:
        a, b = ours[name], theirs[name]
        if name in ("shape", "freedom"):  # an sd is a noisy measure of a long tail
            a, b = (np.clip(draws, *np.quantile(b, [0.02, 0.9])) for draws in (a, b))
        sd = b.std(axis=(0, 1))
        assert np.all(np.abs(a.mean(axis=(0, 1)) - b.mean(axis=(0, 1))) < 0.1 * sd), name
        np.testing.assert_allclose(a.std(axis=(0, 1)), sd, rtol=0.1, err_msg=name)


@pytest.mark.parametrize(
    "family, blank",
    [("bernoulli", 0), *((family, 0.2) for family in oracles.FAMILIES + oracles.WARPED_FAMILIES)],
)
def test_agrees_with_numpyro(family, blank):
    X, y = oracles.cohort(250, 3, blank, family)
    model = bayesian(family, prior_scale=1.0, smooth=False, chains=2, draws=4000).fit(X, y)
    assert_same(model.posterior_, oracles.nuts(X, y, family, draws=4000))


def test_more_columns_than_rows_agree_with_the_closed_form():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(30, 45))
    X = (X - X.mean(axis=0)) / X.std(axis=0)
    y = X @ rng.normal(0, 0.1, 45) + rng.normal(0, 0.7, 30)
    y = (y - y.mean()) / y.std()
    sigmas, signal = np.linspace(0.002, 2, 1000), 0.1**2 * X @ X.T + 5**2
    logs = [multivariate_normal.logpdf(y, cov=signal + s**2 * np.eye(30)) for s in sigmas]
    weights = softmax(logs - sigmas**2 / (2 * 2.5**2))
    sd = np.sqrt(np.cov(sigmas, aweights=weights, ddof=0))
    model = BayesianRegressor(family="gaussian", prior_scale=0.1, smooth=False, draws=3000)
    found = model.fit(X, y).posterior_["sigma"]
    assert (found.mean(), found.std()) == pytest.approx((weights @ sigmas, sd), abs=0.1 * sd)


@pytest.mark.parametrize("family", ["bernoulli", "ordinal"])
def test_nearly_separated_classes_agree_with_numpyro(family):
    rng = np.random.default_rng(0)
    X = oracles.inputs(rng, 50, 14)
    y = oracles.outcome(rng, X @ rng.normal(0, 1.5, 14), family)
    model = bayesian(family, smooth=False, chains=2, draws=5000).fit(X, y)
    assert_same(model.posterior_, oracles.nuts(X, y, family, prior_scale=None, draws=10_000))


def test_groups_and_a_learned_scale_agree_with_numpyro():
    rng = np.random.default_rng(0)
    X, groups = oracles.inputs(rng, 300, 4), rng.integers(12, size=300)
    y = oracles.outcome(rng, X @ [0.6, -0.4, 0, 0.2] + rng.normal(0, 0.8, 12)[groups], "bernoulli")
    model = BayesianClassifier(group=4, smooth=False, chains=2, draws=5000)
    theirs = oracles.nuts(X, y, groups=groups, prior_scale=None, draws=10_000)
    assert {"group_sd", "prior_scale"} <= set(theirs)
    assert_same(model.fit(np.column_stack([X, groups]), y).posterior_, theirs)


@pytest.mark.filterwarnings("ignore::howsure.HowsureWarning")
def test_unbiased_when_blanks_depend_on_the_outcome_and_an_input():
    rng, rows, truth = np.random.default_rng(0), 20_000, np.array([0.5, 1.0, 0.8, -0.6])
    seen, x = oracles.inputs(rng, rows, 2).T
    level = np.argmax(np.outer(seen, [0, 0.4, -0.4]) + rng.gumbel(size=(rows, 3)) + [0.5, 0, 0], 1)
    terms = np.column_stack([seen, x, level == 1, level == 2])
    y = oracles.outcome(rng, terms @ truth - 0.5, "bernoulli")
    gone = rng.random((2, rows)) < expit(-1.2 + 1.5 * y * seen + 0.5 * y)
    X = pd.DataFrame({"seen": seen, "x": x, "level": np.array(list("abc"))[level]})
    X = X.mask(np.column_stack([np.zeros(rows, bool), *gone]))

    found = BayesianClassifier(smooth=False).fit(X, y).summary()[1:]
    assert list(found.index) == ["seen", "x", "level[b]", "level[c]"]
    assert (np.abs(found["mean"] - truth) < 3 * found["sd"]).all()

    kept, filled = ~gone.any(axis=0), np.ma.array(terms, mask=X.isna().to_numpy()[:, [0, 1, 2, 2]])
    for rows, outcomes in (
        (terms[kept], y[kept]),
        (np.where(filled.mask, filled.mean(0), terms), y),
    ):
        naive = LogisticRegression().fit(rows, outcomes).coef_[0]
        assert (np.abs(naive - truth) > 5 * found["sd"]).any()


def test_the_summary_is_in_the_users_units():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(
        {"grams": rng.normal(3000, 500, 4000), "twin": rng.choice(["yes", "no"], 4000)}
    )
    linear = -6 + 0.002 * X["grams"] - 0.7 * (X["twin"] == "yes")
    y = np.where(oracles.outcome(rng, linear, "bernoulli"), "case", "control")
    model = BayesianClassifier(event="case", smooth=False).fit(X, y)
    found = model.summary()
    assert (np.abs(found["mean"] - [-6, 0.002, -0.7]) < 3.5 * found["sd"]).all()
    np.testing.assert_allclose(found["odds_ratio"], np.exp(found["mean"]))
    assert found["r_hat"].max() < 1.01
    assert found["ess"].min() > 400
    risk = model.predict_dist(X).to_frame()["probability"]
    assert np.abs(risk - expit(linear)).mean() < 0.02


def test_without_an_event_none_is_guessed():
    X, y = oracles.cohort(200, 2)
    found = BayesianClassifier().fit(X, np.where(y, "case", "control")).predict_dist(X).to_frame()
    assert "probability" not in found
    assert {"probability_case", "probability_upper_control"} <= set(found)


def test_a_short_run_says_so():
    with pytest.warns(ConvergenceWarning, match="had not converged"):
        model = BayesianClassifier(draws=20).fit(*oracles.cohort(100, 2))
    assert "NOT converged" in model.describe()[-1]


def test_blank_outcomes_are_counted_and_teach_the_outcome_model_nothing():
    X, y = oracles.cohort(900, 2, family="gaussian")
    with pytest.warns(HowsureWarning, match="blank in 600 rows of 900"):
        some = BayesianRegressor().fit(X, np.where(np.arange(900) < 300, y, np.nan)).summary()
    alone = BayesianRegressor().fit(X[:300], y[:300]).summary()
    np.testing.assert_allclose(some["sd"], alone["sd"], rtol=0.12)
    assert (np.abs(some["mean"] - alone["mean"]) < 0.2 * alone["sd"]).all()


def awkward(kind):
    rng = np.random.default_rng(0)
    X = oracles.inputs(rng, *{"wide": (40, 60), "rare": (1000, 4)}.get(kind, (150, 4)))
    y = oracles.outcome(rng, 2 * X[:, 0] - 6 * (kind == "rare"), "bernoulli")
    extra = {"constant": np.ones(len(X)), "duplicate": X[:, 0], "total": X.sum(axis=1)}
    X = np.column_stack([X, extra.get(kind, X[:, :0])])
    return oracles.blanked(rng, X, 0.1), X[:, 0] > 0 if kind == "separated" else y


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("kind", ["separated", "rare", "wide", "constant", "duplicate", "total"])
def test_awkward_tables_give_sensible_risks(kind):
    X, y = awkward(kind)
    model = BayesianClassifier(draws=200).fit(X, y)
    found = model.predict_dist(X).to_frame()
    assert np.isfinite(model.summary()).all(axis=None)
    assert (found["probability_lower"] <= found["probability_upper"]).all()
    assert abs(found["probability"].mean() - y.mean()) < y.std() / np.sqrt(len(y))
    assert found["probability"][y == 1].mean() > 1.3 * found["probability"][y == 0].mean()


def test_kept_draws_have_the_moments_of_all_and_no_noise_that_was_never_drawn():
    rng = np.random.default_rng(0)
    whole = rng.standard_normal((2000, 4))
    # A chain strays in two coefficients, with a larger noise. The subsample has one such draw.
    whole[:, 1] = whole[:, 0] + 1e-3 * whole[:, 1]
    whole[0, 1] += 0.1
    whole[1000:1300, 1] += 1
    whole[1000:1300, 3] += 4
    kept = matched(whole[:512], whole, auxiliary=slice(3, 4))

    np.testing.assert_allclose(kept.mean(axis=0), whole.mean(axis=0), atol=1e-9)
    np.testing.assert_allclose(np.cov(kept.T, ddof=0), np.cov(whole.T, ddof=0), atol=1e-9)
    assert kept[:, 3].max() < whole[:, 3].max()
