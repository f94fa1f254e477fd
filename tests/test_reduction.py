"""The quick, reduced prediction against the mixture over every fill and every draw."""

import numpy as np
import pytest

import howsure
from howsure.model import Detail
from tests import oracles
from tests.conftest import clinic

NEW = clinic(12, seed=1, blank=0.4)[0]
LEVELS = np.array([0.05, 0.25, 0.5, 0.75, 0.95])
STRATUM = 1 / 128  # no pair stands for more of the probability


def both(estimator, X):
    model = estimator.model_
    return [model.predict_cells(model.schema.read(X), own) for own in (Detail.REDUCED, Detail.FULL)]


def assert_same_distribution(reduced, full):
    np.testing.assert_allclose(reduced.std(), full.std(), rtol=STRATUM)
    assert np.all(np.abs(reduced.mean() - full.mean()) < STRATUM * full.std())
    points = reduced.quantile(LEVELS)
    np.testing.assert_allclose(reduced.cdf(points), full.cdf(points), atol=2 * STRATUM)


@pytest.mark.parametrize("name", ["bayes score", "neural score"])
def test_numbers(models, name):
    reduced, full = both(models[name], NEW)
    assert len(reduced[reduced.rows.blanks > 0].components()) < len(full.components()) / 1.5
    assert_same_distribution(reduced, full)


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("family", ["student", "negative_binomial", "little noise"])
def test_other_families_and_mixtures_that_need_smoothing(family):
    X, y = oracles.cohort(3000, 3, family=family.replace("little noise", "gaussian"))
    if family == "little noise":
        family, y = "gaussian", X.sum(axis=1) + y / 20
    model = howsure.BayesianRegressor(family=family, draws=200).fit(X, y)
    assert_same_distribution(*both(model, oracles.blanked(np.random.default_rng(0), X[:4], 0.5)))


def test_risks(models):
    reduced, full = (prediction.to_frame() for prediction in both(models["bayes risk"], NEW))
    np.testing.assert_allclose(reduced["probability"], full["probability"], atol=STRATUM / 2)
    # Seven nodes keep the variance of the log odds, and that of the risk only roughly.
    np.testing.assert_allclose(reduced["missing"], full["missing"], rtol=0.08)
    width = full["probability_upper"] - full["probability_lower"]
    for end in ("probability_lower", "probability_upper"):
        # A 5% quantile of 512 pairs has a standard error of 0.03 of a normal's 90% interval.
        # The worst of several dozen passes 3 of these in one run of ten.
        assert (np.abs(reduced[end] - full[end]) < 3.5 * 0.03 * width).all()


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_a_blank_yes_no_with_little_noise_keeps_two_sharp_peaks():
    rng = np.random.default_rng(0)
    X = np.column_stack([rng.normal(size=2000), rng.random(2000) < 0.3])
    model = howsure.BayesianRegressor(draws=200).fit(X, 10 * X[:, 1] + rng.normal(0, 0.3, 2000))
    reduced, full = both(model, [[0, np.nan]])
    np.testing.assert_allclose(reduced.modes(), full.modes(), atol=0.15)
    assert np.diff(reduced.cdf([2, 8])[:, 0]) < STRATUM
