"""Networks on simulations whose truth is known."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.special import expit

import howsure
from howsure import NeuralClassifier, NeuralRegressor
from tests import oracles

pytestmark = pytest.mark.filterwarnings("ignore:The outcome is all but given away")


def quick(**settings):
    return NeuralRegressor(**{"members": 4, "steps": 600} | settings)


def test_both_modes_and_their_weights_and_one_peak_where_there_is_one():
    rng = np.random.default_rng(0)
    x = rng.uniform(-1, 1, 5000)
    y = np.where(rng.random(5000) < 0.3, 2, -2) * np.maximum(x, 0) + rng.normal(0, 0.2, 5000)
    modes = quick().fit(x[:, None], y).predict_dist([[-0.5], [0.7]]).modes()
    assert modes["row"].tolist() == [0, 1, 1]
    np.testing.assert_allclose(modes["value"], [0, -1.4, 1.4], atol=0.08)
    np.testing.assert_allclose(modes["weight"], [1, 0.7, 0.3], atol=0.05)


@pytest.mark.parametrize("settings", [{}, {"members": 1}, {"members": 1, "dropout": 0.1}])
def test_an_sd_that_varies_with_the_input(settings):
    rng, grid = np.random.default_rng(0), np.linspace(-0.8, 0.8, 5)
    x = rng.uniform(-1, 1, 5000)
    model = quick(components=1, **settings).fit(x[:, None], rng.normal(x, np.exp(x)))
    p = model.predict_dist(grid[:, None])
    # The sds are calibrated on about 700 held-out rows, and then raised by one standard error.
    np.testing.assert_allclose(p.std(), np.exp(grid), rtol=(1 + 4) / np.sqrt(2 * 700))
    assert np.abs((p.mean() - grid) / np.exp(grid)).max() < 0.15
    assert p.uncertainty()["model"].isna().all() == (settings == {"members": 1})


def test_model_doubt_grows_in_a_gap_and_beyond_the_edges():
    rng = np.random.default_rng(0)
    x = rng.uniform(1, 3, 600) * rng.choice([-1, 1], 600)
    model = NeuralRegressor(steps=1000).fit(x[:, None], np.sin(2 * x) + rng.normal(0, 0.1, 600))
    doubt = model.predict_dist(np.c_[[-2, 2, 0, -5, 5]]).uncertainty()["model"]
    assert doubt[2:].min() > 5 * doubt[:2].max()


def test_repeated_values_earn_no_spike():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(2000, 1))
    y = np.round(x[:, 0])
    assert (
        quick().fit(x, y).predict_dist(x).log_prob(y).max()
        < stats.norm.logpdf(0, 0, 12**-0.5) + 1e-4
    )


def test_targets_that_move_together():
    rng = np.random.default_rng(0)
    x, side = rng.normal(size=(3000, 1)), rng.choice([-2, 2], (3000, 1))
    samples = quick().fit(x, side + rng.normal(0, 0.5, (3000, 2))).predict_dist([[0]]).sample(2000)
    assert np.corrcoef(samples[:, 0].T)[0, 1] == pytest.approx(4 / 4.25, abs=0.03)


def two_targets(rng, rows):
    x = rng.normal(size=(rows, 1))
    errors = rng.multivariate_normal([0, 0], [[1, 0.72], [0.72, 1]], rows)
    return x, pd.DataFrame((x * [1, -1] + errors) * [1, 10], columns=["a", "b"])


def test_one_component_holds_a_correlation_and_a_row_teaches_the_targets_that_it_has(tmp_path):
    rng = np.random.default_rng(0)
    x, y = two_targets(rng, 4000)
    y.loc[y["a"] > 0.5, "b"] = np.nan  # complete rows alone would put the mean of a at -0.4
    y.iloc[:100] = np.nan
    with pytest.warns(howsure.HowsureWarning, match="is blank in"):
        quick(components=1).fit(x, y).save(tmp_path / "model")
    model = howsure.load(tmp_path / "model")
    cohort, partly = model.model_.cohort, int(y["b"].isna().sum()) - 100
    assert (cohort.rows, cohort.blank_outcomes) == (3900, 100)
    assert f"'b' is blank in {partly:,} rows with another" in cohort.notes[-1]
    samples = model.predict_dist([[0]]).sample(20_000)[:, 0] / [1, 10]
    # About 1,000 rows lie near x = 0. The standard errors are 0.02 and 0.035.
    assert np.corrcoef(samples.T)[0, 1] == pytest.approx(0.72, abs=0.06)
    np.testing.assert_allclose(samples.mean(axis=0), 0, atol=0.12)

    x, y = two_targets(rng, 1500)
    y.iloc[:500, 0] = y.iloc[500:1000, 1] = np.nan
    p, result = model.predict_dist(x), howsure.evaluate(model, x, y)
    scores, errors = result.scores["estimate"], y / [1, 10] - x * [1, -1]
    exact = np.concatenate(
        [
            stats.norm.logpdf(errors["b"][:500]) - np.log(10),
            stats.norm.logpdf(errors["a"][500:1000]),
            stats.multivariate_normal(cov=[[1, 0.72], [0.72, 1]]).logpdf(errors[1000:])
            - np.log(10),
        ]
    )
    assert scores["nll"] == pytest.approx(-p.log_prob(y).mean())
    assert scores["nll"] == pytest.approx(-exact.mean(), abs=0.03)
    squares = np.square(y - p.mean()).mean()
    np.testing.assert_allclose(scores[["rmse_a", "rmse_b"]], np.sqrt(squares))
    assert model.score(x, y) == pytest.approx(np.mean(1 - squares / y.var(ddof=0)))
    assert result.scores.notna()["upper"].all()
    assert result.fewer_answers["coverage"].between(0.8, 0.97).all()
    assert not result.findings
    moved = model.recalibrate(x, y + np.array([1, -20])).predict(x) - p.mean()
    np.testing.assert_allclose(moved.mean(axis=0) / [1, 10], [1, -2], atol=0.12)


def test_compare_scores_the_targets_that_a_row_has():
    x, y = two_targets(np.random.default_rng(0), 1000)
    y.iloc[::2, 0] = np.nan
    result = howsure.compare([quick(components=1, steps=200)], x, y, folds=2)
    of_b = stats.norm(0, 10).entropy()
    of_a_given_b = stats.norm(0, np.sqrt(1 - 0.72**2)).entropy()
    assert result.scores["estimate"].iloc[0] == pytest.approx(of_b + of_a_given_b / 2, abs=0.12)


def test_blanks_give_the_true_missing_part_and_one_peak():
    rng = np.random.default_rng(0)
    X = oracles.inputs(rng, 4000, 2)
    y = X.sum(axis=1) + rng.normal(0, 0.05, 4000)
    model = quick().fit(oracles.blanked(rng, X, 0.1), y)
    new = oracles.inputs(rng, 500, 2)
    p = model.predict_dist(np.column_stack([new[:, 0], np.full(500, np.nan)]))
    assert p.uncertainty()["missing"].mean() == pytest.approx(0.75, rel=0.15)
    assert len(p[:50].modes()) == 50
    exact = stats.norm.logpdf(new.sum(axis=1), 1.5 * new[:, 0], np.sqrt(0.7525))
    assert p.log_prob(new.sum(axis=1)).mean() > exact.mean() - 0.05


@pytest.mark.parametrize("wells", [3, 12])
def test_with_groups_intervals_hold_for_a_new_one(wells):
    def logs(offsets):
        well = np.repeat(np.arange(len(offsets)), 1800 // len(offsets))
        # A marker that tells the wells apart invites memorising them.
        marker = rng.normal(size=(len(offsets), 2))[well] + rng.normal(0, 0.02, (1800, 2))
        X = pd.DataFrame(
            {"x": rng.normal(size=1800), "a": marker[:, 0], "b": marker[:, 1], "well": well}
        )
        return X, X["x"] + offsets[well] + rng.normal(0, 0.3, 1800)

    rng, covered = np.random.default_rng(0), {}
    X, y = logs(rng.permutation(stats.norm.ppf((np.arange(wells) + 0.5) / wells)))
    new, truth = logs(rng.normal(size=600))
    for name, model, rows in (("groups", quick(group="well"), X), ("rows", quick(), X.iloc[:, :3])):
        lower, upper = model.fit(rows, y).predict_dist(new).interval()
        covered[name] = np.mean((lower <= truth) & (truth <= upper))
    assert covered["groups"] > 0.82
    assert covered["groups"] > covered["rows"] + 0.1


def test_risks_are_calibrated():
    rng = np.random.default_rng(0)
    X = oracles.inputs(rng, 6000, 4)
    linear = X[:, 0] * X[:, 1] + X[:, 2] - 1
    model = NeuralClassifier(members=4, steps=600).fit(X, oracles.outcome(rng, linear, "bernoulli"))
    assert np.abs(model.predict_proba(X)[:, 1] - expit(linear)).mean() < 0.04


@pytest.mark.parametrize("family", ["ordinal", "negative_binomial", "student"])
def test_other_families_serve_as_heads(family):
    X, y = oracles.cohort(5000, 3, family=family)
    kind = NeuralClassifier if family == "ordinal" else NeuralRegressor
    models = kind(family=family, members=2, steps=400), oracles.bayesian(family, smooth=False)
    ours, right = (
        m.fit(X[:3000], y[:3000]).predict_dist(X[3000:]).log_prob(y[3000:]) for m in models
    )
    assert ours.mean() > right.mean() - 0.02
