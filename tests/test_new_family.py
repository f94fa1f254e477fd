"""A family that is defined outside the package works everywhere, with no other change."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest
import scoringrules
import statsmodels.api as sm
from scipy import special, stats

import howsure
from howsure import HowsureError, families
from howsure.arrays import log_gamma, log_sigmoid, namespace
from howsure.families import IDENTITY, LOG, Parameter, Role, priors
from tests import oracles


@dataclass(frozen=True)
class Poisson(families.NumberFamily):
    name, ratio, support = "poisson", "rate_ratio", families.COUNTS
    parameters = (families.Parameter("rate", families.LOG_MEAN, families.Role.LOCATION),)

    def log_density(self, y, outputs):
        (log_rate,) = outputs
        return y * log_rate - namespace(log_rate).exp(log_rate) - log_gamma(y + 1)

    def start(self, y):
        return np.log([y.mean()])

    def cdf(self, y, parameters):
        return stats.poisson.cdf(y, *parameters)

    def mean_and_variance(self, parameters):
        return parameters[0], parameters[0]

    def random(self, rng, parameters):
        return rng.poisson(*parameters)


@dataclass(frozen=True)
class Logistic(families.NumberFamily):
    name = "logistic"
    parameters = (
        Parameter("mean", IDENTITY, Role.LOCATION),
        Parameter("s", LOG, Role.SCALE, prior=priors.NOISE_PRIOR),
    )

    def log_density(self, y, outputs):
        mean, log_s = outputs
        z = (y - mean) * namespace(mean).exp(-log_s)
        return log_sigmoid(z) + log_sigmoid(-z) - log_s

    def start(self, y):
        return np.zeros(2)

    def cdf(self, y, parameters):
        return stats.logistic.cdf(y, *parameters)

    def mean_and_variance(self, parameters):
        return parameters[0], (parameters[1] * np.pi) ** 2 / 3

    def random(self, rng, parameters):
        return rng.logistic(*parameters)


@dataclass(frozen=True)
class LogNormal(families.NumberFamily):
    name, support = "lognormal", families.POSITIVE
    parameters = (
        Parameter("median", families.LOG_MEAN, Role.LOCATION),
        Parameter("sigma", LOG, Role.SHAPE, prior=priors.NOISE_PRIOR, spread_power=1),
    )

    def log_density(self, y, outputs):
        log_median, log_sigma = outputs
        return stats.norm.logpdf(np.log(y), log_median, np.exp(log_sigma)) - np.log(y)

    def start(self, y):
        return np.array([np.log(y).mean(), 0])

    def cdf(self, y, parameters):
        return special.ndtr(np.log(y / parameters[0]) / parameters[1])

    def mean_and_variance(self, parameters):
        return stats.lognorm.stats(parameters[1], scale=parameters[0])

    def random(self, rng, parameters):
        return rng.lognormal(np.log(parameters[0]), parameters[1])


@pytest.fixture(autouse=True)
def registered():
    for family in (Poisson, Logistic, LogNormal):
        families.register(family)
    yield
    for family in (Poisson, Logistic, LogNormal):
        families.FAMILIES.pop(family.name, None)


def visits(seed, rows=2000):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(oracles.inputs(rng, rows, 2), columns=["a", "b"])
    rate = np.exp(1 + 0.5 * X["a"] - 0.3 * X["b"]).to_numpy()
    return X, rng.poisson(rate), rate


def test_its_posterior_agrees_with_statsmodels():
    X, y, _ = visits(0)
    found = howsure.BayesianRegressor(family="poisson", smooth=False).fit(X, y).summary()
    theirs = sm.GLM(y, sm.add_constant(X), sm.families.Poisson()).fit()
    errors = 1 / np.sqrt(found["ess"].to_numpy())  # in sds; the prior adds under a tenth
    assert (
        np.abs(found["mean"] - theirs.params.to_numpy()) < (0.1 + 4 * errors) * found["sd"]
    ).all()
    assert (np.abs(found["sd"] / theirs.bse.to_numpy() - 1) < 4 * errors).all()
    np.testing.assert_allclose(found["rate_ratio"], np.exp(found["mean"]))


@pytest.mark.parametrize(
    "estimator",
    [howsure.BayesianRegressor(), howsure.NeuralRegressor(members=4, steps=300)],
    ids=["bayes", "neural"],
)
def test_it_fits_predicts_evaluates_and_is_saved(estimator, tmp_path):
    X, y, _ = visits(0)
    estimator.set_params(family="poisson").fit(oracles.blanked(np.random.default_rng(0), X, 0.1), y)
    estimator.save(tmp_path / "model")
    model, (new, truth, rate) = howsure.load(tmp_path / "model"), visits(1)

    prediction, result = model.predict_dist(new), howsure.evaluate(model, new, truth)
    assert np.mean(prediction.quantile(0.9) == stats.poisson.ppf(0.9, rate)) > 0.7
    best = {
        "nll": -stats.poisson.logpmf(truth, rate),
        "crps": scoringrules.crps_poisson(truth, rate),
    }
    for score, by_row in best.items():
        # A network that has to learn the function's form is 0.8-1.3% behind the truth, by seed.
        assert result.scores["estimate"][score] == pytest.approx(by_row.mean(), rel=0.02)
    assert not result.findings

    # Given a, b is normal with a mean of a / 2 and a variance of 3 / 4.
    partly = model.predict_dist({"a": 1.0}).to_frame().iloc[0]
    assert partly["mean"] == pytest.approx(np.exp(1.5 - 0.15 + 0.09 * 0.75 / 2), rel=0.05)
    assert partly["noise"] == pytest.approx(partly["mean"])
    doubled = model.recalibrate(new, np.random.default_rng(0).poisson(2 * rate))
    assert doubled.predict(new).mean() == pytest.approx(2 * rate.mean(), rel=0.03)

    del families.FAMILIES["poisson"]
    with pytest.raises(HowsureError, match=r"'poisson'.*registers it"):
        howsure.load(tmp_path / "model")


def test_values_outside_its_support_are_refused():
    X, y, _ = visits(0, 100)
    with pytest.raises(HowsureError, match="'poisson' takes counts"):
        howsure.BayesianRegressor(family="poisson").fit(X, y - 0.5)
    with pytest.raises(HowsureError, match=r"'lognormal' takes positive numbers.* holds 0"):
        howsure.BayesianRegressor(family="lognormal").fit(X, y)


def test_a_scale_comes_back_in_the_outcomes_units():
    X, _, _ = visits(0, 1000)
    y = np.random.default_rng(0).logistic(100 + 30 * X["a"], 20)
    found = howsure.BayesianRegressor(family="logistic", smooth=False).fit(X, y).summary()
    assert (np.abs(found["mean"] - [100, 30, 0, 20]) < 3.5 * found["sd"]).all()


def test_a_skewed_family_is_never_asked_about_values_below_its_support():
    p, exact = howsure.Prediction.from_outputs(LogNormal(), [[[0.0, 0.0]]]), stats.lognorm(1)
    levels, y = np.array([0, 0.05, 0.2, 0.9]), np.array([-1.0, 0, 0.5, 4])
    np.testing.assert_allclose(p.quantile(levels)[:, 0], exact.ppf(levels), rtol=1e-6)
    np.testing.assert_allclose(p.cdf(y)[:, 0], exact.cdf(y))
    np.testing.assert_allclose(p.log_prob(y)[:, 0], exact.logpdf(y))
    np.testing.assert_allclose(p.crps(y[2:])[:, 0], scoringrules.crps_lognormal(y[2:], 0, 1), 2e-3)
    np.testing.assert_allclose(p.modes()["value"], [np.exp(-1)], atol=1e-3)
