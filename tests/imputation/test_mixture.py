"""The mixture: against closed forms, and on tables whose inputs are not one Gaussian cloud."""

from itertools import product

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import howsure
from howsure.columns import Schema
from howsure.imputation import GaussianModel, MixtureModel, Moments, Sample, Table, learn_richer
from howsure.imputation.growing import grow
from howsure.imputation.recoding import RecodedModel
from tests import oracles


def sample_of(X, groups=None):
    schema = Schema.learn(X, True)
    return Sample.of(schema, schema.read(X).values, np.ones(len(X)), groups)


def parabola(rng, rows):
    a = rng.uniform(-2, 2, rows)
    return pd.DataFrame({"a": a, "b": a**2 + rng.normal(0, 0.2, rows)})


@pytest.mark.parametrize("given", [[0], [0, 1, 2, 3], [0, 4], [4]])
def test_components_get_their_posterior_probabilities_and_fills_their_mean(given):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(5000, 4))).rename(columns=str)
    schema = sample_of(X.assign(level=rng.choice(list("abc"), 5000))).schema
    level, weights = schema.columns[4], np.array([0.3, 0.7])
    chances = np.array([[0.6, 0.3, 0.1], [0.2, 0.2, 0.6]])
    means = np.hstack([rng.normal(size=(2, 4)), (chances[:, 1:] - level.centre) / level.scale])
    covariances = np.array([np.eye(6)] * 2)
    covariances[:, :4, :4] = stats.wishart(8, np.eye(4) / 8).rvs(2, rng)
    model = MixtureModel(schema, weights, Moments(means, covariances, np.array([50.0, 50.0])))

    values = np.full((5, 1), np.nan)
    values[given, 0] = np.array([0.5, -0.2, 0.1, 1.0, 2])[given]
    table, k = Table(schema, values), [place for place in given if place < 4]
    x, shares = table.terms[k, 0], weights * (chances[:, 2] if 4 in given else 1)
    expected = np.zeros((2, 4))
    for place, (mean, covariance) in enumerate(zip(means, covariances, strict=True)):
        own = covariance[np.ix_(k, k)]
        shares[place] *= stats.multivariate_normal(mean[k], own).pdf(x) if k else 1
        expected[place] = mean[:4] + covariance[:4, k] @ np.linalg.solve(own, x - mean[k])
    shares /= shares.sum()

    conditional = model.given(table)
    np.testing.assert_allclose(conditional.shares[0], shares, rtol=1e-5)
    np.testing.assert_allclose(conditional.mean()[:4, 0], shares @ expected, atol=1e-5)
    fills = conditional.sample(20_000, rng)
    for term, own in zip(fills.blanks.term, fills.values, strict=True):
        mean = conditional.mean()[term, 0]
        assert own.mean() == pytest.approx(mean, abs=4 * own.std() / np.sqrt(len(own)))


@pytest.mark.parametrize("rows", [150, 3000])
def test_gaussian_inputs_get_one_gaussian(rows):
    rng = np.random.default_rng(0)
    X = oracles.blanked(rng, pd.DataFrame(oracles.inputs(rng, rows, 6, rho=0.5)), 0.2)
    sample = sample_of(X.rename(columns=str))
    assert learn_richer(sample, sample.schema, rng) is None


@pytest.mark.parametrize("people", [None, 100])
def test_no_component_describes_a_person(people):
    rng = np.random.default_rng(0)
    X = parabola(rng, 100).loc[np.repeat(np.arange(100), 25 if people else 3)]
    X = (X + rng.normal(0, 0.001, X.shape)).rename_axis("person")
    grown = grow(sample_of(X, X.index.to_numpy() if people else None), rng, always=True)
    for member in grown.members:
        assert len(member.weights) > 1
        assert (member.weights * len(X)).min() >= (10 * 25 if people else 20) * 0.8


@pytest.mark.parametrize(
    "estimator", [howsure.BayesianRegressor(), howsure.NeuralRegressor(members=4, steps=400)]
)
@pytest.mark.filterwarnings("ignore:The outcome is all but given away")
def test_a_blank_on_a_curve_gives_both_branches(estimator):
    rng = np.random.default_rng(0)
    X = parabola(rng, 1500)
    y = 3 * X["a"] + rng.normal(0, 0.3, len(X))
    model = estimator.fit(oracles.blanked(rng, X, 0.2), y)
    assert any("mixture of" in line for line in model.describe())

    # Given b = 2.25, a is 1.5 or -1.5, give or take 0.07. One Gaussian would put a third between.
    prediction = model.predict_dist({"b": 2.25})
    peaks = prediction.modes().nlargest(2, "weight")  # a stray fill of 64 may be a small peak too
    np.testing.assert_allclose(sorted(peaks["value"]), [-4.5, 4.5], atol=0.4)
    # A twentieth of the mixture is that one Gaussian, so about one fill of 64 lies there.
    assert prediction.cdf(2)[0] - prediction.cdf(-2)[0] < 3.5 / 64
    assert model.predict({})[0] == pytest.approx(y.mean(), abs=0.1 * y.std())
    rows = oracles.blanked(rng, X[:40], 0.5)
    np.testing.assert_allclose(model.predict(rows)[7:8], model.predict(rows[7:8]), rtol=1e-4)


@pytest.mark.filterwarnings("ignore:Being blank predicts")
def test_a_coefficient_is_unbiased_where_the_outcome_makes_a_curved_input_go_missing():
    rng = np.random.default_rng(0)
    X = parabola(rng, 3000)
    y = X["a"] + X["b"] + rng.normal(size=len(X))
    X["b"] = X["b"].mask(rng.random(len(X)) < 0.8 * (y > 1))
    model = howsure.BayesianRegressor(family="gaussian", smooth=False).fit(X, y)
    table = model.summary().loc[["a", "b", "sigma"]]
    assert (abs(table["mean"] - 1) < 4 * table["sd"]).all()


def test_a_designed_experiment_is_filled_with_settings_that_occur():
    designs = [(1, 7), (2, 3), (3, 9), (4, 1), (5, 5)]
    glazings = [(0, 0), *product([0.1, 0.25, 0.4], [1, 2, 3, 4])]
    rows = [(*design, *glazing) for design, glazing in product(designs, glazings)] * 8
    sample = sample_of(pd.DataFrame(rows, columns=["shape", "wall", "glass", "side"]))
    rng = np.random.default_rng(0)
    model = learn_richer(sample, sample.schema, rng).model
    assert isinstance(model, RecodedModel)
    plain = GaussianModel(sample.schema, sample.moments(rng))
    np.testing.assert_allclose(model.overall.covariance, plain.overall.covariance, atol=0.05)

    values = np.where([[False], [True], [False], [True]], np.nan, sample.values)
    terms = model.given(Table(sample.schema, values)).sample(1, rng, possible=True).table()
    cells = np.array(
        [own.cells_of(terms[[place]]) for place, own in enumerate(sample.schema.columns)]
    )
    assert np.mean([row in rows for row in map(tuple, cells.T)]) > 0.98
