"""Away from the training rows, every method grows unsure."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import howsure

pytestmark = pytest.mark.filterwarnings("ignore:The outcome is all but given away")

NOISE = 0.1
METHODS = {
    "bayes": howsure.BayesianRegressor,
    "ensemble": lambda: howsure.NeuralRegressor(members=4, steps=1000),
    "dropout": lambda: howsure.NeuralRegressor(members=1, dropout=0.1, components=1, steps=1000),
    "single": lambda: howsure.NeuralRegressor(members=1, components=1, steps=1000),
}


def wave(rng, rows, low, high):
    """sin(x) and noise, where abs(x) lies between `low` and `high`."""
    x = rng.uniform(low, high, rows) * rng.choice([-1, 1], rows)
    return pd.DataFrame({"x": x}), np.sin(x) + rng.normal(0, NOISE, rows)


def coverage(model, X, y):
    lower, upper = model.predict_dist(X).interval(0.9)
    return np.mean((lower <= y) & (y <= upper))


@pytest.fixture(scope="module", params=METHODS)
def fitted(request):
    return METHODS[request.param]().fit(*wave(np.random.default_rng(0), 400, 2.5, 6))


def test_intervals_hold_a_wave_in_a_gap_and_past_the_ends(fitted):
    rng = np.random.default_rng(1)
    assert coverage(fitted, *wave(rng, 1000, 0, 2.5)) > 0.8
    assert coverage(fitted, *wave(rng, 1000, 6, 9)) > 0.7


def test_familiar_rows_pay_almost_nothing(fitted):
    X, y = wave(np.random.default_rng(1), 2000, 2.5, 6)
    without = replace(fitted.model_, extrapolation=None)
    ours, plain = (own.predict_dist(X).crps(y).mean() for own in (fitted, without))
    assert ours < 1.02 * plain


def test_model_grows_with_the_distance_and_the_row_is_named(fitted):
    frame = fitted.predict_dist({"x": [2.2, 1.5, 0.0]}).to_frame()
    assert frame["model"].is_monotonic_increasing
    assert frame["model"].iloc[-1] > 10 * NOISE**2
    assert frame["unfamiliar"].iloc[-1] != ""
    familiar, _ = wave(np.random.default_rng(1), 2000, 2.5, 6)
    assert np.mean(fitted.predict_dist(familiar).to_frame()["unfamiliar"] != "") < 0.01


def test_a_far_row_gets_the_same_answer_alone_and_after_saving(fitted, tmp_path):
    X = pd.DataFrame({"x": [4.0, 0.5, np.nan, 8.0]})
    fitted.save(tmp_path / "wave.howsure")
    loaded, whole = howsure.load(tmp_path / "wave.howsure"), fitted.predict_dist(X).to_frame()
    alone = pd.concat([loaded.predict_dist(X[row : row + 1]).to_frame() for row in range(4)])
    pd.testing.assert_frame_equal(alone, whole, rtol=1e-4)


def test_far_out_a_range_holds_both_the_edge_and_the_trend():
    rng = np.random.default_rng(0)
    x = rng.uniform(0, 10, 300)
    model = howsure.BayesianRegressor().fit({"x": x}, 100 + 2 * x + rng.normal(size=300))
    lower, upper = model.predict_dist({"x": 20}).interval(0.9)
    assert lower[0] < 120 and upper[0] > 140


@pytest.mark.parametrize(
    "estimator", [howsure.BayesianClassifier(), howsure.NeuralClassifier(members=4, steps=300)]
)
def test_risks_do_not_harden(estimator):
    rng = np.random.default_rng(0)
    x = rng.uniform(-2, 2, 1000)
    model = estimator.fit({"x": x}, rng.random(1000) < expit(x))
    frame = model.predict_dist({"x": [1.9, 8.0, 80.0]}).to_frame()
    # The trend alone gives 0.9997 and then 1. Half of the draws level off near 0.95.
    assert frame["probability"].max() < 0.98
    assert frame["probability_lower"][1] < frame["probability_lower"][0]


def test_the_textbook_model_has_the_closed_form_far_out():
    rng = np.random.default_rng(0)
    x = rng.normal(size=400)
    y = x + rng.normal(size=400)
    model = howsure.BayesianRegressor(family="gaussian", prior_scale=1.0, smooth=False)
    far = 1.2 * x.max()
    found = model.fit({"x": x}, y).predict_dist({"x": far}).uncertainty().iloc[0]
    leverage = 1 / 400 + (far - x.mean()) ** 2 / (400 * x.var())
    # A variance from 2,000 draws has an error of about 4%.
    assert found["model"] == pytest.approx(found["noise"] * leverage, rel=0.15)


@pytest.mark.parametrize("family", ["negative_binomial", "transformation"])
def test_doubt_through_a_curved_link_leaves_the_mean(family):
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"x": rng.uniform(0, 10, 400), "z": rng.normal(size=400)})
    y = rng.poisson(20 * np.exp(0.4 * X["z"]))
    model = howsure.BayesianRegressor(family=family, smooth=False).fit(X, y)
    near, far = model.predict_dist({"x": [10, 20], "z": [0, 0]}).to_frame().itertuples()
    assert far.mean == pytest.approx(near.mean, rel=0.08)  # the slope is known to 0.3% a unit
    assert far.lower < 0.7 * near.lower and far.upper > 1.3 * near.upper


def test_a_gate_and_a_number_of_two_values_have_doubt_too():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"age": rng.integers(10, 26, 400), "dose": rng.choice([0, 10], 400)})
    X["hours"] = pd.Series(rng.normal(20, 5, 400)).where(X["age"] >= 16)
    y = X["age"] / 2 + X["dose"] / 2 + rng.normal(size=400)
    with pytest.warns(howsure.HowsureWarning, match="Does not apply"):
        model = howsure.BayesianRegressor(family="gaussian").fit(X, y)
    new = {"age": [20, 60, 20, 12], "dose": [10, 10, 30, 30], "hours": [20, 20, 20, None]}
    frame = model.predict_dist(new).to_frame()
    assert frame["model"][0] < 0.1 and (frame["model"][1:] > y.var()).all()
    assert not frame["missing"].any()


def test_no_part_of_a_model_holds_one_persons_measurements():
    rng = np.random.default_rng(0)
    people = pd.DataFrame({"weight": rng.normal(70, 12, 40), "height": rng.normal(170, 10, 40)})
    X = people.loc[np.arange(40).repeat(25)].reset_index(names="patient")
    X["pulse"] = rng.normal(70, 8, len(X))
    y = X["weight"] / 10 + rng.normal(size=len(X))
    model = howsure.BayesianRegressor(family="gaussian", group="patient", smooth=False).fit(X, y)
    territory = model.model_.extrapolation.territory
    for region in (territory.boxes, territory.stretches):
        ends = np.vstack([region.lows, region.highs])[:, :2]
        assert np.abs(ends[:, None] - people.to_numpy()).min() > 1e-9
    assert (territory.boxes.highs - territory.boxes.lows)[:, :2].min() > 1
