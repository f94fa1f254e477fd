"""A family that is defined outside the package works everywhere, with no other change."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest
import scoringrules
import statsmodels.api as sm
from scipy import stats

import howsure
from howsure import HowsureError, families
from howsure.arrays import log_gamma, namespace
from tests import oracles


@dataclass(frozen=True)
class Poisson(families.NumberFamily):
    name, ratio, support = "poisson", "rate_ratio", families.COUNTS
    parameters = (families.Parameter("rate", families.LOG, families.Role.LOCATION),)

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


@pytest.fixture(autouse=True)
def registered():
    families.register(Poisson)
    yield
    families.FAMILIES.pop("poisson", None)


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
        assert result.scores["estimate"][score] == pytest.approx(by_row.mean(), rel=0.01)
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
