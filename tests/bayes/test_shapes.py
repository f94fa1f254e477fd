"""Outcomes that are skewed, bounded, mostly zero or censored, against simulations with a known
truth."""

from functools import cache

import numpy as np
import pytest
from scipy import stats
from scipy.special import expit
from statsmodels.duration.hazard_regression import PHReg

import howsure
from howsure import BayesianRegressor, HowsureError
from howsure.model import Detail
from tests import oracles
from tests.test_scales import check_one_distribution

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")

ROWS = 800
SHORT = {"chains": 2, "draws": 250, "smooth": False}

rng = np.random.default_rng(0)
X = oracles.inputs(rng, 4 * ROWS, 3, rho=0.3)
TRAIN, TEST = slice(ROWS), slice(ROWS, None)
linear, noise = 0.8 * X[:, 0] + 0.4 * X[:, 1], rng.standard_normal(len(X))
OUTCOMES = {
    "normal": linear + noise,
    "lognormal": np.exp(linear + noise),
    "outliers": 3 * linear + rng.standard_t(2.5, len(X)),
    "uneven noise": linear + noise * np.exp(0.5 * X[:, 2]),
    "counts": rng.poisson(np.exp(linear + 0.5)).astype(float),
    "cost": (rng.random(len(X)) < expit(linear - 1.3)) * np.exp(5.7 + 0.3 * linear + noise),
    "adherence": np.minimum(95 + 12 * (linear + noise), 100),
    "times": oracles.outcome(rng, linear, "proportional_hazards"),
}


@cache
def fitted(name, family="auto"):
    return BayesianRegressor(family=family, **SHORT).fit(X[TRAIN], OUTCOMES[name][TRAIN])


@pytest.mark.parametrize(
    "name, family, has_spread",
    [
        ("normal", "gaussian", False),
        ("lognormal", "transformation", False),
        ("outliers", "student", False),
        ("uneven noise", "gaussian", True),
        ("counts", "negative_binomial", False),
        ("adherence", "gaussian", False),
        ("times", "proportional_hazards", False),
    ],
)
def test_auto_picks_the_simplest_true_form(name, family, has_spread):
    model = fitted(name)
    assert (model.family_, "spread" in model.posterior_) == (family, has_spread)


@pytest.mark.parametrize("name", [name for name in OUTCOMES if name != "times"])
@pytest.mark.parametrize("blank", [0, 0.5])
def test_the_mean_is_kept_and_each_third_is_covered(name, blank):
    y = OUTCOMES[name][TEST]
    p = fitted(name).predict_dist(oracles.blanked(np.random.default_rng(1), X[TEST], blank))
    errors = p.mean() - y
    assert abs(errors.mean()) < 3 * errors.std() * np.sqrt(1 / ROWS + 1 / len(y))
    lower, upper = p.interval()
    for third in np.array_split(np.argsort(p.mean()), 3):
        covered = np.mean((lower[third] <= y[third]) & (y[third] <= upper[third]))
        assert covered > 0.9 - 3 * np.sqrt(0.09 * (3 / ROWS + 3 / len(y)))


@pytest.mark.parametrize("name", OUTCOMES)
@pytest.mark.parametrize("blank", [0, 0.5])
def test_all_methods_describe_one_distribution(name, blank):
    # With outliers, the samples' variance has no standard error. Student takes other data.
    model = fitted("adherence", "student") if name == "outliers" else fitted(name)
    rows = oracles.blanked(np.random.default_rng(2), X[TEST][:4], blank)
    check_one_distribution(model.predict_dist(rows), slack=0.25 / np.sqrt(128))


@pytest.mark.parametrize("name, family", [("cost", "auto"), ("uneven noise", "transformation")])
def test_the_quick_prediction_agrees_with_every_fill_under_every_draw(name, family):
    model = fitted(name, family).model_
    cells = model.schema.read(oracles.blanked(np.random.default_rng(3), X[TEST][:12], 0.6))
    quick, full = model.predict_cells(cells), model.predict_cells(cells, Detail.FULL)
    assert (np.abs(quick.mean() - full.mean()) < 0.02 * full.std()).all()
    np.testing.assert_allclose(quick.std(), full.std(), rtol=0.07)
    np.testing.assert_allclose(full.cdf(quick.quantile(0.95)), 0.95, atol=0.012)


def test_as_many_columns_as_rows_get_no_transformation():
    wide, y = oracles.cohort(60, 60, family="gaussian")
    model = BayesianRegressor(**SHORT).fit(wide, np.exp(y / 3))
    assert model.family_ in ("gaussian", "student")
    assert model.posterior_["sigma"].mean() > 0.1 * np.exp(y / 3).std()
    with pytest.raises(HowsureError, match="takes 2 rows for each"):
        BayesianRegressor(family="transformation").fit(wide, y)


def test_a_transformation_finds_the_lognormal():
    p = fitted("lognormal").predict_dist(X[TEST])
    for level in (0.05, 0.5, 0.95):
        errors = np.log(p.quantile(level)) - linear[TEST] - stats.norm.ppf(level)
        assert np.sqrt(np.mean(errors**2)) < 0.15  # five parameters from 800 rows give about 0.1


def test_the_spreads_slopes_are_found_and_named():
    table = fitted("uneven noise").summary().filter(like="log sigma", axis=0)
    assert list(table.index) == ["log sigma: x0", "log sigma: x1", "log sigma: x2"]
    assert (np.abs(table["mean"] - [0, 0, 0.5]) < 3 * table["sd"]).all()


def test_a_pile_holds_its_share_and_leaves_the_coefficients_unbiased():
    model, y = fitted("adherence"), OUTCOMES["adherence"][TEST]
    at_ceiling = np.exp(model.predict_dist(X[TEST]).log_prob(100))
    assert at_ceiling.mean() == pytest.approx(np.mean(y == 100), abs=3 * 0.5 / np.sqrt(ROWS))
    table = model.summary().loc[["x0", "x1", "sigma"]]
    assert (np.abs(table["mean"] - [9.6, 4.8, 12]) < 3 * table["sd"]).all()


def test_bounds_can_be_given_or_turned_off():
    y, far = OUTCOMES["adherence"][TRAIN], [[6, 6, 0], [-20, -20, 0]]
    free = BayesianRegressor(family="gaussian", bounds=(None, None), **SHORT).fit(X[TRAIN], y)
    held = BayesianRegressor(family="gaussian", bounds=(20, 100), **SHORT).fit(X[TRAIN], y)
    assert free.predict(far)[0] > 100
    assert (held.predict_dist(far).sample(100) >= 20).all()
    assert held.predict_dist(far).quantile(0.5)[0] == pytest.approx(100)


def test_unshrunk_hazard_ratios_agree_with_cox():
    y = OUTCOMES["times"][TRAIN]
    is_event, time = (y[name] for name in y.dtype.names)
    cox = PHReg(time, X[TRAIN], is_event).fit()
    table = BayesianRegressor(prior_scale=10.0, smooth=False).fit(X[TRAIN], y).summary()
    assert (np.abs(np.log(table["hazard_ratio"]) - cox.params) < 0.2 * cox.bse).all()
    np.testing.assert_allclose(table["sd"], cox.bse, rtol=0.08)


@pytest.mark.parametrize("name, value", [("times", 0.2), ("times", 2.0), ("cost", 500.0)])
def test_a_thresholds_risk_agrees_with_the_cdf(name, value):
    p = fitted(name).predict_dist(X[TEST][:50])
    np.testing.assert_allclose(p.at_most(value).proba()[:, 1], p.cdf(value), atol=0.006)


@pytest.mark.parametrize("name", ["cost", "times", "uneven noise"])
def test_a_saved_model_gives_the_same_answers(name, tmp_path):
    model, rows = fitted(name), oracles.blanked(np.random.default_rng(4), X[TEST][:5], 0.4)
    model.save(tmp_path / "model")
    again = howsure.load(tmp_path / "model")
    assert again.predict_dist(rows).to_frame().equals(model.predict_dist(rows).to_frame())
    assert again.summary().equals(model.summary())


def test_a_negative_time_has_no_hazard():
    with pytest.raises(HowsureError, match="never negative"):
        fitted("normal", "proportional_hazards")
