"""`interactions="auto"`: what it finds, what it leaves alone, and what it says."""

import numpy as np
import pandas as pd
import pytest
from scipy import integrate, stats
from scipy.special import expit

import howsure
from howsure import bayes
from howsure.bayes import evidence
from howsure.bayes.chain import Chain
from howsure.bayes.hyperpriors import FOUND_WIDTH
from howsure.bayes.search import find_pairs
from howsure.bayes.setup import Setup
from howsure.bayes.terms import Interaction, Pool, Product, main_effects
from howsure.families import Bernoulli, Gaussian
from tests.bayes.test_kernels import settings_with, training

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
SHORT = {"chains": 2, "draws": 100}


def people(rows, seed=0):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.normal(size=(rows, 4)), columns=["age", "dose", "sleep", "weight"])
    return X.assign(site=rng.choice(["north", "south", "west"], rows)), rng


def ridge(X):
    """Neither input has an effect by itself, and their product has none either."""
    return 2 * np.sign(X["age"]) * (np.exp(-(X["dose"] ** 2)) - 3**-0.5) + X["sleep"]


@pytest.fixture(scope="module")
def of_ridge():
    X, rng = people(1500)
    y = ridge(X) + rng.normal(0, 0.5, len(X))
    X = X.mask(rng.random(X.shape) < 0.05)
    return howsure.BayesianRegressor(family="gaussian", **SHORT).fit(X, y)


def test_a_curved_pair_is_found_named_and_followed(of_ridge):
    assert of_ridge.interactions_ == [("age", "dose")]
    assert "These inputs were found to interact: age and dose." in of_ridge.describe()
    new, _ = people(1000, seed=1)
    # The pair's own variance is 0.46. Smooth waves cannot follow all of the step in age.
    assert np.mean((of_ridge.predict(new) - ridge(new)) ** 2) < 0.46 / 5


def test_a_surface_is_saved(of_ridge, tmp_path):
    of_ridge.save(tmp_path / "model")
    loaded, new = howsure.load(tmp_path / "model"), people(20, seed=1)[0]
    new.loc[::2, "dose"] = np.nan
    assert loaded.describe() == of_ridge.describe()
    np.testing.assert_array_equal(loaded.predict(new), of_ridge.predict(new))


def test_the_equation_follows_a_surface(of_ridge):
    lines = of_ridge.equation().query("input == 'age' and input_2 == 'dose'")
    table = lines.pivot(index="value", columns="value_2", values="mean").astype(float)

    def looked_up(age, dose):
        by_dose = [np.interp(age, table.index.astype(float), table[own]) for own in table]
        return np.interp(dose, table.columns.astype(float), by_dose)

    # A difference of differences leaves the pair's table alone.
    corners, signs = [(1, 0.1), (-0.7, 0.1), (1, 1.3), (-0.7, 1.3)], np.array([1, -1, -1, 1])
    rows = pd.DataFrame(corners, columns=["age", "dose"]).assign(sleep=0, weight=0, site="west")
    by_hand = signs @ [looked_up(*corner) for corner in corners]
    assert by_hand == pytest.approx(signs @ of_ridge.predict(rows), abs=0.01)


def test_a_plain_product_gets_its_coefficient():
    X, rng = people(2000)
    y = rng.random(len(X)) < expit(0.8 * X["age"] * X["sleep"] + X["dose"])
    model = howsure.BayesianClassifier(**SHORT).fit(X, y)
    line = model.summary().loc["age:sleep"]
    assert model.interactions_ == [("age", "sleep")]
    assert abs(line["mean"] - 0.8) < 3 * line["sd"]
    assert not any("network" in sentence for sentence in model.describe())
    key = " ".join(model.summary().attrs["key"])
    assert "stay shrunk" in key and "bends" not in key


@pytest.mark.parametrize("settings", [{"interactions": ()}, {"smooth": False}])
def test_the_search_can_be_turned_off(settings):
    X, rng = people(300)
    y = X["age"] * X["sleep"] + rng.normal(size=len(X))
    model = howsure.BayesianRegressor(family="gaussian", **SHORT, **settings).fit(X, y)
    assert not model.interactions_ and not any(":" in term for term in model.terms_)


def test_a_found_product_stops_growing_past_the_training_range():
    X, rng = people(500)
    y = X["age"] * X["sleep"] + rng.normal(0, 0.5, len(X))
    model = howsure.BayesianRegressor(family="gaussian", **SHORT).fit(X, y)
    far = model.predict({"age": 8, "sleep": 8, "dose": 0, "weight": 0, "site": "west"})
    assert far.item() < 1.2 * X["age"].max() * X["sleep"].max()


def test_what_no_pair_can_hold_is_left_to_a_network():
    X, rng = people(2000)
    y = rng.random(len(X)) < expit(3 * np.sign(X["age"] * X["dose"] * X["sleep"]))
    model = howsure.BayesianClassifier(**SHORT).fit(X, y)
    assert any("A network" in sentence for sentence in model.describe())


def additive(kind, rng):
    """Tables in which no pair acts together, but one could seem to."""
    X, group = rng.normal(size=(1000, 3) if kind == "threshold" else (240, 6)), None
    noise = rng.normal(size=len(X))
    if kind == "uneven noise":
        noise *= np.abs(X[:, 0] * X[:, 1])
    elif kind == "far rows":
        X, noise = rng.standard_t(2, X.shape), rng.standard_t(2, len(X))
    elif kind == "groups":  # whose rows are near copies
        labels, group = np.arange(len(X)) // 8, "6"
        X, noise = np.c_[X[labels] + X / 10, labels], noise[labels] + noise / 10
    y = np.tanh(X[:, 0]) + X[:, 2] + noise
    if kind == "threshold":  # beside an input that is tied to it
        X[:, 1], y = 0.9 * X[:, 0] + 0.44 * X[:, 1], 2 * (X[:, 0] > 0.5) + 0.3 * noise
    return training(X, y > 1.5 if kind == "rare class" else y, group)


@pytest.mark.parametrize(
    "kind", ["plain", "uneven noise", "far rows", "groups", "rare class", "threshold"]
)
def test_pairs_are_seldom_invented(kind):
    rng, form = np.random.default_rng(0), bayes.Form(Bernoulli() if "class" in kind else Gaussian())
    setups = (Setup.of(additive(kind, rng), settings_with(form), rng) for _ in range(15))
    # At a rate of 1 in 20, four or more of 15 would come once in 200 times.
    found = [find_pairs(setup, form, rng).blocks for setup in setups]
    assert sum(any(isinstance(block, Product) for block in own) for own in found) <= 3


def test_the_bayes_factor_is_the_closed_form_one(monkeypatch):
    """Given its sd, a normal outcome's marginal likelihood is that of one multivariate normal."""
    monkeypatch.setattr(evidence.Residuals, "design_effect", lambda *_: 1.0)
    rng, form = np.random.default_rng(0), bayes.Form(Gaussian())
    X = rng.normal(size=(120, 2))
    y = X[:, 0] + 0.4 * X[:, 0] * X[:, 1] + rng.normal(size=len(X))
    problem = Setup.of(training(X, y), settings_with(form), rng).problem(form)
    chain = Chain(problem, rng)
    chain.warm_up(lambda _: None, 0.85)
    block = Interaction(*main_effects(problem.design.schema), Pool.FOUND)
    residuals = evidence.Residuals(chain, None)

    terms, new = chain.density.likelihood.matrix.astype(float), block.terms_of(residuals.inputs)
    variances = 1 / chain.state.scales.precisions[:-1] / problem.prior.penalty.diagonal()[:-1]
    without = (terms.T * variances) @ terms + np.exp(2 * chain.state.position[-1]) * np.eye(len(y))

    def log_marginal(scale):
        normal = stats.multivariate_normal(cov=without + scale**2 * new.T @ new)
        return normal.logpdf(problem.observed.points)

    scales = np.geomspace(1e-4, 30, 60)
    factors = np.exp([log_marginal(scale) - log_marginal(0) for scale in scales])
    prior = stats.halfcauchy.pdf(scales, scale=FOUND_WIDTH) * scales
    exact = np.log(integrate.trapezoid(factors * prior, np.log(scales)))
    # The grid leaves out 2.5% of the prior, at its far end.
    assert exact > 2
    assert evidence.Evidence(residuals, [block]).log_bayes_factor(0) == pytest.approx(
        exact, abs=0.05
    )
