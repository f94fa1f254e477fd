"""Networks on outcomes that are piled up, skewed or censored, with a known truth."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import howsure
from howsure import NeuralRegressor
from howsure.neural.judging import Judge
from tests.neural.test_truth import quick

pytestmark = pytest.mark.filterwarnings("ignore:The outcome is all but given away")

GRID = np.array([-0.5, 0, 0.5])
QUARTILES = np.array([[0.25], [0.5], [0.75]])


def is_warped(model):
    return "log-like scale" in " ".join(model.describe())


@pytest.mark.parametrize("family", ["auto", "student"])
def test_piles_at_both_bounds_get_their_probability(family):
    rng = np.random.default_rng(0)
    x = rng.uniform(-1, 1, 8000)
    y = np.clip(rng.normal(2 + x, 0.5), 1.5, 2.5)
    p = quick(family=family, members=2, steps=400).fit(x[:, None], y).predict_dist(GRID[:, None])
    # About 1,000 rows lie within a ramp of each point, so a standard error is 0.016 at most.
    np.testing.assert_allclose(np.exp(p.log_prob(1.5)), stats.norm.cdf(-0.5, GRID, 0.5), atol=0.05)
    np.testing.assert_allclose(np.exp(p.log_prob(2.5)), stats.norm.sf(0.5, GRID, 0.5), atol=0.05)


def test_a_count_at_its_ceiling_stands_for_that_many_or_more():
    rng = np.random.default_rng(0)
    x = rng.uniform(-1, 1, 4000)
    y = np.minimum(rng.poisson(np.exp(1 + x)), 4)
    model = quick(family="negative_binomial", members=2, steps=400).fit(x[:, None], y)
    at_ceiling = np.exp(model.predict_dist(GRID[:, None]).log_prob(4))
    np.testing.assert_allclose(at_ceiling, stats.poisson.sf(3, np.exp(1 + GRID)), atol=0.05)


def test_a_cost_that_is_mostly_zero_keeps_its_mean():
    rng = np.random.default_rng(0)
    x = rng.uniform(-1, 1, 8000)
    y = np.round((rng.random(8000) < 0.25) * rng.lognormal(5.7 + 0.5 * x, 1), 2)
    p = quick().fit(x[:, None], y).predict_dist(x[:500, None])
    true_mean = 0.25 * np.exp(6.2 + 0.5 * x[:500]).mean()
    assert abs(p.mean().mean() - true_mean) < 4 * y.std() / np.sqrt(len(y))
    assert p.cdf(0).mean() == pytest.approx(0.75, abs=0.02)


def test_an_amount_over_many_decades_is_right_in_each():
    rng = np.random.default_rng(0)
    x = rng.uniform(-1, 1, 4000)
    model = quick().fit(x[:, None], rng.lognormal(6 * x, 0.5))
    assert is_warped(model)
    quartiles = model.predict_dist(GRID[:, None]).quantile(QUARTILES)
    np.testing.assert_allclose(
        np.log(quartiles), stats.norm.ppf(QUARTILES, 6 * GRID, 0.5), atol=0.1
    )


def test_calibrating_under_a_warp_leaves_the_mean_where_it_was(monkeypatch):
    rng, means = np.random.default_rng(0), []
    x = rng.uniform(-1, 1, (1000, 1))
    y = rng.lognormal(x[:, 0], 1.2)
    for log_factor in (0.0, 0.3):  # by itself, the second would raise the mean by about 60%
        monkeypatch.setattr(Judge, "log_temperature", log_factor)
        means.append(quick(steps=100).fit(x, y).predict(x).mean())
    assert means[1] == pytest.approx(means[0], rel=0.03)


def test_held_out_rows_refuse_a_warp_for_a_skewed_outcome_with_even_noise():
    rng = np.random.default_rng(0)
    level = rng.choice(4, 4000, p=[0.55, 0.25, 0.15, 0.05])
    X = pd.DataFrame({"level": np.array(list("abcd"))[level]})
    y = np.array([0, 3, 10, 40])[level] + rng.normal(size=4000)
    assert is_warped(quick(components=1, steps=1).fit(X, y))
    assert not is_warped(NeuralRegressor(components=1, members=2).fit(X, y))


def test_rounded_values_earn_no_spike_under_a_warp():
    rng = np.random.default_rng(0)
    x = rng.integers(3, size=(3000, 1))
    y = np.where(x == 0, 2, np.round(rng.lognormal(2 * x, 0.3)))[:, 0]
    model = quick(bounds=(0, None)).fit(x, y)
    assert is_warped(model)
    # 2 stands for 1.5 to 2.5. High up, the same step must not blur an sd of 30%.
    lower, upper = model.predict_dist([[0], [2]]).interval(0.5)
    widths = [0.5, np.ptp(stats.lognorm.interval(0.5, 0.3, scale=np.exp(4)))]
    np.testing.assert_allclose(upper - lower, widths, rtol=0.2)


def test_censored_times_teach_the_distribution_that_they_hide():
    rng = np.random.default_rng(0)
    x = rng.uniform(-1, 1, 4000)
    time, followed = rng.lognormal(x, 1), rng.exponential(4, 4000)
    y = howsure.censored(np.minimum(time, followed), time <= followed)
    model = quick().fit(x[:, None], y)
    assert is_warped(model)
    horizons = np.array([[0.3], [1], [3]])
    risks = model.predict_dist(GRID[:, None]).cdf(horizons)
    np.testing.assert_allclose(risks, stats.norm.cdf(np.log(horizons), GRID), atol=0.05)


def test_two_targets_with_floors_keep_their_correlation():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(4000, 1))
    y = np.maximum(x + rng.multivariate_normal([0, 0], [[1, 0.72], [0.72, 1]], 4000), 0)
    samples = quick(components=1, members=2).fit(x, y).predict_dist([[0]]).sample(20_000)
    both_at_floor = 1 / 4 + np.arcsin(0.72) / (2 * np.pi)  # Sheppard's formula
    assert (samples == 0).all(axis=-1).mean() == pytest.approx(both_at_floor, abs=0.04)
