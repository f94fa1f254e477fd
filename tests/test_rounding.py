"""What a recorded value stands for: thresholds and piles must match the share of rows observed."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import howsure
from howsure import BayesianRegressor, HowsureError, HowsureWarning

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")

ROWS = 600
SHARE_ERROR = 3 * 0.5 / np.sqrt(ROWS)

rng = np.random.default_rng(0)
X = pd.DataFrame({"a": rng.normal(size=ROWS), "b": rng.normal(size=ROWS)})
z = (0.7 * X["a"] + 0.7 * rng.normal(size=ROWS)).to_numpy()
score = np.clip(np.round(4.5 + 1.5 * z), 0, 9)
cost = np.where(z > 0.6, np.round(np.exp(4 + z), 2), 0)
months = np.ceil(6 * rng.exponential(size=ROWS) / np.exp(0.5 * X["a"].to_numpy()))


def fit(y, **settings):
    return BayesianRegressor(chains=2, draws=200, smooth=False, **settings).fit(X, y)


def risk(prediction):
    return prediction.proba()[:, 1].mean()


@pytest.mark.parametrize(
    "y, value",
    [
        (np.r_[40 / 9, score[1:]], 5),
        (score / 3, 5 / 3),
        (np.array([17.5, 22, 27, 37, 57])[np.digitize(z, [-1, -0.3, 0.4, 1.2])], 27),
        (np.where(z > 0, 7.5, 3), 7.5),
        (np.clip(0.17 + 0.12 * z, 0.05, 0.3).astype("float32"), 0.05),
    ],
    ids=["one prorated", "mean of items", "bands", "two values", "float32"],
)
def test_a_threshold_on_a_shared_value_takes_in_all_of_it(y, value):
    p, y = fit(y).predict_dist(X), np.round(y.astype(float), 6)
    assert risk(p.at_least(value)) == pytest.approx(np.mean(y >= round(value, 6)), abs=SHARE_ERROR)
    assert risk(p.at_most(value)) == pytest.approx(np.mean(y <= round(value, 6)), abs=SHARE_ERROR)


def test_an_interval_for_a_coarse_outcome_ends_on_recorded_values():
    y = np.clip(np.round(3 + X["a"] + 0.5 * z), 1, 5).to_numpy()
    p = fit(y).predict_dist(X)
    (lower, upper), (low_quantile, high_quantile) = p.interval(), p.quantile([0.05, 0.95])
    assert np.mean((lower <= y) & (y <= upper)) >= 0.9
    assert np.mean((low_quantile <= y) & (y <= high_quantile)) < np.mean(
        (lower <= y) & (y <= upper)
    )
    assert np.abs([lower - low_quantile, upper - high_quantile]).max() < 0.5


def test_months_give_the_same_risks_in_years():
    in_months, in_years = (
        fit(howsure.censored(np.minimum(months, 18) / unit, months <= 18)).predict_dist(X)
        for unit in (1, 12)
    )
    assert risk(in_years.at_most(1 / 12)) == pytest.approx(risk(in_months.at_most(1)), abs=0.01)
    assert risk(in_months.at_most(2.5)) + risk(in_months.at_least(2.5)) == pytest.approx(1)
    assert risk(in_months.at_most(2)) + risk(in_months.at_least(3)) == pytest.approx(1)


def test_a_new_amount_may_lie_nearer_to_a_pile_than_any_before():
    y = np.maximum(z, 0)
    assert np.isfinite(fit(y).predict_dist(X[:1]).log_prob(y[y > 0].min() / 10))


def test_a_refund_does_not_undo_the_floor_of_a_cost():
    with pytest.warns(HowsureWarning, match="outside 0 to inf in 1 row"):
        p = fit(np.r_[-20, cost[1:]]).predict_dist(X)
    assert p.cdf(0).mean() == pytest.approx(np.mean(cost == 0), abs=SHARE_ERROR)
    assert risk(p.at_most(-3)) == 0


def test_a_value_under_a_detection_limit_is_not_taken_for_0():
    amounts = np.exp(z)
    p = fit([f"{v:.2f}" if v >= 0.6 else "<0.6" for v in amounts]).predict_dist(X)
    assert p.cdf(0).mean() < 0.02
    assert p.cdf(0.6).mean() == pytest.approx(stats.norm.cdf(np.log(0.6)), abs=SHARE_ERROR)


def test_new_outcomes_past_a_bound_are_named():
    model = fit(np.minimum(z, 0.5))
    with pytest.warns(HowsureWarning, match=r"outside -inf to 0\.5"):
        howsure.evaluate(model, X, z)
    with pytest.warns(HowsureWarning), pytest.raises(HowsureError, match="wider bounds"):
        model.recalibrate(X, z)


def test_a_skewed_outcomes_own_shape_is_no_credit_to_the_inputs():
    y, new = np.random.default_rng(1).lognormal(size=(2, ROWS))
    result = howsure.evaluate(fit(y), X, new)
    assert "not clearly different" in " ".join(result.sentences())
    nll = result.scores.loc["nll"]
    assert nll["baseline"] == pytest.approx(nll["estimate"], abs=0.15)  # a normal's is 0.7 more


def test_a_code_in_place_of_every_censored_time_is_refused():
    with pytest.raises(HowsureError, match="code such as 999"):
        fit(howsure.censored(np.where(months <= 12, months, 999), months <= 12))


def test_bands_with_an_open_top_are_amounts_if_bounds_are_given():
    edges = np.array([0, 0.5, 1, 2, 4, np.inf])
    band = np.digitize(np.exp(z), edges)
    model = fit(howsure.censored(lower=edges[band - 1], upper=edges[band]), bounds=(0, None))
    assert not model.model_.outcome.is_time
    assert model.predict_dist(X).cdf(2).mean() == pytest.approx(np.mean(band <= 3), abs=SHARE_ERROR)


def test_events_known_only_from_one_visit_are_not_scored_at_a_horizon():
    visit = np.random.default_rng(2).uniform(1, 12, ROWS)
    y = howsure.censored(
        lower=np.where(months < visit, 0, visit), upper=np.where(months < visit, visit, np.inf)
    )
    model = fit(y)
    said = " ".join(howsure.evaluate(model, X, y).sentences())
    assert "cannot be checked" in said
    assert "worse than" not in said
    with pytest.raises(HowsureError, match="before or after"):
        howsure.evaluate(model, X, y, horizon=4)
