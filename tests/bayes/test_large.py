"""The ways in which a large fit is made quick leave its answers as they were."""

import numpy as np
import pytest

import howsure
from howsure.bayes import remainder, team
from tests import oracles

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")


@pytest.mark.parametrize("family", ["gaussian", "bernoulli"])
def test_a_core_of_rows_gives_the_posterior_of_them_all(family, monkeypatch):
    X, y = oracles.cohort(12_000, 4, 0.2, family)
    kind = howsure.BayesianRegressor if family == "gaussian" else howsure.BayesianClassifier
    model = kind(family=family, smooth=False, chains=2, draws=400)
    exact = model.fit(X, y).summary()
    monkeypatch.setattr(remainder, "CORE_ROWS", 1500)
    monkeypatch.setattr(remainder, "PART_ROWS", 3000)
    found = model.fit(X, y).summary()
    assert any("The chains ran on 1,5" in line for line in model.describe())
    # The blanks hold up to half of the information, and a few fills stand for them: that is an
    # error of about a third of an sd. The core alone would be 2.8 times as wide.
    assert (np.abs(found["mean"] - exact["mean"]) < exact["sd"]).all()
    np.testing.assert_allclose(found["sd"], exact["sd"], rtol=0.2)


def test_the_draws_are_the_same_however_the_chains_are_shared_out(monkeypatch):
    X, y = oracles.cohort(200, 3, 0.2, "bernoulli")

    def draws(cores, apart):
        monkeypatch.setattr(team, "cores", lambda: cores)
        monkeypatch.setattr(team, "LEAST_SECONDS_APART", 0 if apart else np.inf)
        return howsure.BayesianClassifier(draws=20).fit(X, y).posterior_["coef"]

    alone = draws(1, apart=False)
    np.testing.assert_array_equal(draws(4, apart=False), alone)
    np.testing.assert_array_equal(draws(2, apart=True), alone)


def test_a_rare_answer_is_put_in_the_core(monkeypatch):
    monkeypatch.setattr(remainder, "CORE_ROWS", 300)
    rng = np.random.default_rng(0)
    X = np.c_[rng.normal(size=20_000), np.arange(20_000) < 12]
    y = rng.poisson(np.exp(X @ [0.3, 4]))
    model = howsure.BayesianRegressor(family="negative_binomial", smooth=False, chains=1, draws=100)
    found = model.fit(X, y).summary().loc[["x0", "x1"]]
    assert any("The chains ran on 3" in line for line in model.describe())
    assert (np.abs(found["mean"] - [0.3, 4]) < 3.5 * found["sd"]).all()
