"""Effects without their own shrinkage, stated priors, and what ArviZ is given."""

import pickle

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy import stats
from scipy.special import expit

import howsure
from howsure import BayesianClassifier, BayesianRegressor, HowsureError
from tests.files import keep_models
from tests.trials import trial

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")

QUICK = {"smooth": False, "chains": 2, "draws": 250}


def noise(rows, columns=25):
    rng = np.random.default_rng(0)
    return pd.DataFrame(rng.normal(size=(rows, columns))).add_prefix("x"), rng


def test_an_effect_is_that_of_least_squares_with_a_ridge_on_the_others(tmp_path):
    X, y, _ = trial(0)
    X["arm"] = X["arm"] == "drug"
    BayesianRegressor(family="gaussian", **QUICK).fit(X, y).save(tmp_path / "model")
    model = howsure.load(tmp_path / "model")
    draws, terms = model.posterior_, sm.add_constant(X.astype(float)).to_numpy()
    prior_sds = np.sqrt(np.mean(draws["prior_scale"] ** 2)) * y.std() / X.iloc[:, :-1].std()
    sigma = draws["sigma"].mean()
    covariance = np.linalg.inv(terms.T @ terms / sigma**2 + np.diag([0, *prior_sds**-2, 0]))
    mean, sd = (covariance @ terms.T @ y)[-1] / sigma**2, np.sqrt(covariance[-1, -1])

    found, shrunk = model.summary(), model.summary(shrunk=True)
    assert found.loc["arm", "mean"] == pytest.approx(mean, abs=0.1 * sd)
    assert found.loc["arm", "sd"] == pytest.approx(sd, rel=3 / np.sqrt(2 * found.loc["arm", "ess"]))
    assert shrunk.loc["arm", "mean"] == pytest.approx(draws["coef"][..., -1].mean())
    assert shrunk.loc["arm", "mean"] < mean - sd
    assert shrunk["shrunk"].all() and "shrunk" not in found


def test_a_rare_exposure_gets_its_exact_odds_ratio():
    X, rng = noise(1000)
    X["rare"], y = np.arange(1000) < 12, rng.random(1000) < 0.03
    y[:12] = np.arange(12) < 4
    found = BayesianClassifier(**QUICK).fit(X, y).summary(0.95).loc["rare"]
    # Under a flat prior on log odds, each risk has a beta posterior. One Newton step gives over 6.
    risks = (rng.beta(own.sum(), (~own).sum(), 100_000) for own in (y[:12], y[12:]))
    exact = np.subtract(*(np.log(risk / (1 - risk)) for risk in risks))
    wanted = [exact.mean(), *np.quantile(exact, [0.025, 0.975])]
    np.testing.assert_allclose(found[["mean", "lower", "upper"]], wanted, atol=0.35 * exact.std())


def test_an_input_that_is_often_blank_has_the_doubt_of_the_rows_that_answer_it():
    X, rng = noise(400)
    y = 0.3 * X["x0"] + rng.normal(size=400)
    X.loc[150:, "x0"] = np.nan
    found = BayesianRegressor(family="gaussian", **QUICK).fit(X, y).summary().loc["x0"]
    exact = sm.OLS(y[:150], sm.add_constant(X["x0"][:150])).fit()
    assert found["mean"] == pytest.approx(exact.params["x0"], abs=0.6 * exact.bse["x0"])
    assert found["sd"] == pytest.approx(
        exact.bse["x0"], rel=0.2
    )  # 0.6 of it, if fills were answers


def test_an_input_of_whole_groups_has_the_doubt_of_so_many_groups():
    X, rng = noise(600)
    site = np.arange(600) // 20
    y = 0.8 * (site % 2) + rng.normal(0, 0.7, 30)[site] + rng.normal(size=600)
    model = BayesianRegressor(family="gaussian", group="site", **QUICK)
    found = model.fit(X.assign(site=site, urban=site % 2), y).summary().loc["urban"]
    exact = sm.OLS(y.reshape(30, 20).mean(axis=1), sm.add_constant(np.arange(30) % 2)).fit()
    assert found["mean"] == pytest.approx(exact.params[1], abs=0.2 * exact.bse[1])
    assert 0.95 < found["sd"] / exact.bse[1] < 1.45  # the shrunk fit puts some of it in the sites


def test_unordered_classes_agree_with_statsmodels():
    X, rng = noise(500, 12)
    X["drug"] = rng.random(500) < 0.3
    y = np.argmax(rng.gumbel(size=(500, 3)) + np.outer(X["drug"], [0, 1, -0.5]), axis=1)
    found = BayesianClassifier(**QUICK).fit(X, y).summary().filter(like="drug", axis=0)
    exact = sm.MNLogit(y, sm.add_constant(X["drug"].to_numpy(float))).fit(disp=False)
    np.testing.assert_allclose(found["mean"], exact.params[1], atol=0.25 * exact.bse[1].min())
    np.testing.assert_allclose(found["sd"], exact.bse[1], rtol=0.1)


def test_a_fixed_prior_is_left_alone_and_a_format_1_table_is_labelled():
    X, y, _ = trial(0, covariates=3)
    model = BayesianRegressor(family="gaussian", prior_scale=0.05, **QUICK).fit(X, y)
    assert model.summary().equals(model.summary(shrunk=True).drop(columns="shrunk"))
    old = keep_models.load(keep_models.FOLDER / "format1/interactions.howsure").summary()
    assert old["shrunk"].all()
    assert all(text in " ".join(old.attrs["key"]) for text in ("Fit the model again", "input is 0"))


@pytest.mark.parametrize("name", ["arm", "arm[drug]"])
def test_a_stated_prior_is_pooled_with_the_data_by_precision(name):
    X, y, _ = trial(1, covariates=3)
    X, y = pd.concat([X, X[X["arm"] == "drug"][:30]]), 10 * np.r_[y, y[X["arm"] == "drug"][:30]]
    model = BayesianRegressor(priors={name: (12, 1.5)}, family="gaussian", **QUICK).fit(X, y)
    found = model.summary().loc["arm[drug]"]  # though the drug is the commoner
    terms = sm.add_constant(X.assign(arm=1.0 * (X["arm"] == "drug")))
    exact = sm.OLS(y, terms).fit()
    precisions = np.array([exact.bse["arm"], 1.5]) ** -2
    sd, mean = precisions.sum() ** -0.5, np.average([exact.params["arm"], 12], weights=precisions)
    assert found["mean"] == pytest.approx(mean, abs=0.3 * sd)
    assert found["sd"] == pytest.approx(sd, rel=0.15)


def test_a_stated_prior_has_the_sign_of_the_summary():
    X, rng = noise(100, 2)
    priors, labels = {"x0": (0.7, 0.01)}, rng.choice(["case", "well"], 100)
    times = howsure.censored(rng.exponential(size=100), rng.random(100) < 0.8)
    for model in (
        BayesianClassifier(priors=priors, event="case", **QUICK).fit(X * 3, labels),
        BayesianRegressor(priors=priors, **QUICK).fit(X * 3, times),
    ):
        assert model.summary().loc["x0", "mean"] == pytest.approx(0.7, abs=0.03)


@pytest.mark.parametrize(
    "priors, cause",
    [({"x9": (0, 1)}, "no term"), ({"x0": (0, 0)}, "sd above 0"), ([("x0", 0, 1)], "a dict")],
)
def test_a_bad_prior_is_named(priors, cause):
    with pytest.raises(HowsureError, match=cause):
        BayesianRegressor(priors=priors).fit(*trial(0, covariates=2)[:2])


@pytest.mark.filterwarnings("ignore::FutureWarning", "ignore::howsure.HowsureWarning")
def test_arviz_gets_the_draws_and_a_loo_that_is_exact(tmp_path):
    az = pytest.importorskip("arviz")
    X, rng = noise(80, 2)
    y = 100 + 10 * (X["x0"] + rng.normal(size=80)).rename("y")
    model = BayesianRegressor(family="gaussian", prior_scale=10.0, **QUICK).fit(X, y)
    data = model.to_arviz()
    np.testing.assert_array_equal(
        data.posterior["coef"].sel(term="x1"), model.posterior_["coef"][..., 1]
    )
    location = data.posterior["intercept"].values + data.posterior["coef"].values @ X.iloc[7].values
    exact = stats.norm.logpdf(y[7], location, data.posterior["sigma"])
    np.testing.assert_allclose(data.log_likelihood["y"].sel(row=7), exact, atol=1e-4)

    left_out = sm.OLS(y, sm.add_constant(X)).fit().get_influence()
    scales = np.sqrt(left_out.sigma2_not_obsi / (1 - left_out.hat_matrix_diag))
    elpd = stats.t.logpdf(left_out.resid_press, 76, scale=scales).sum()
    assert az.loo(data).elpd == pytest.approx(elpd, abs=0.7)

    model.save(tmp_path / "model")
    for stored in (howsure.load(tmp_path / "model"), pickle.loads(pickle.dumps(model))):
        with pytest.warns(howsure.HowsureWarning, match="no log likelihood"):
            stored.to_arviz()
        assert az.loo(stored.to_arviz(X, y)).elpd == pytest.approx(elpd, abs=0.7)


@pytest.mark.filterwarnings("ignore::FutureWarning")
def test_the_log_likelihood_integrates_over_blanks_and_groups():
    pytest.importorskip("arviz")
    X, rng = noise(150, 2)
    y = rng.random(150) < expit(2 * X["x0"].rename("y"))
    X = X.mask(rng.random(X.shape) < 0.3).assign(site=np.arange(150) % 3)
    model = BayesianClassifier(group="site", **QUICK).fit(X, y)
    chances = np.exp(model.to_arviz().log_likelihood["y"]).mean(["chain", "draw"])
    np.testing.assert_allclose(chances, np.exp(model.predict_dist(X).log_prob(y)), atol=0.02)
