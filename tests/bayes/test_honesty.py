"""Do the intervals and the split mean what they say?"""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, softmax

from howsure import BayesianClassifier, BayesianRegressor
from tests import oracles
from tests.oracles import bayesian

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")  # of short runs


def expected(linear, family):
    if family == "categorical":
        return softmax(linear, axis=1)[:, -1]
    shift = oracles.CUTS[-1] if family == "ordinal" else 0
    return {"gaussian": linear, "student": linear, "negative_binomial": np.exp(linear)}.get(
        family, expit(linear - shift)
    )


def sd_of_one_study():
    """Of the coverage of exact 90% intervals. A study's 100 rows share the errors of 7
    coefficients."""
    rng = np.random.default_rng(0)
    errors, rows = rng.normal(size=(5000, 7)), rng.normal(size=(7, 100))
    z = errors @ rows / np.linalg.norm(rows, axis=0)
    return np.mean(np.abs(z) < 1.645, axis=1).std()


@pytest.mark.parametrize("family", [*oracles.FAMILIES, "groups"])
def test_intervals_cover_the_truth_over_repeated_studies(family):
    grouped, family = family == "groups", family.replace("groups", "bernoulli")
    studies, covered = 40 if family == "bernoulli" and not grouped else 12, []
    for seed in range(studies):
        rng = np.random.default_rng(seed)
        X, sites = oracles.inputs(rng, 400, 6), rng.integers(10, size=400)
        sites[350:] += 10 * (np.arange(50) % 2)  # some that training never saw
        linear = X @ rng.normal(0, 0.4, (6, 3) if family == "categorical" else 6)
        linear += rng.normal(0, 0.7, 20)[sites] if grouped else 0
        y, truth = oracles.outcome(rng, linear, family), expected(linear[300:], family)
        old, new = oracles.blanked(rng, X[:300], 0.2), X[300:]
        tables = [old, new, oracles.blanked(rng, new, 0.5)]
        if grouped:
            parts = sites[:300], sites[300:], sites[300:]
            tables = [np.column_stack(pair) for pair in zip(tables, parts, strict=True)]
        model = bayesian(family, chains=1, draws=300, group=6 if grouped else None)
        model.fit(tables[0], y[:300])
        for p in map(model.predict_dist, tables[1:]):
            ends = np.array(p.proba_interval() if hasattr(p, "proba") else p.mean_interval())
            lower, upper = ends.reshape(2, len(truth), -1)[..., -1]
            covered.append(np.mean((lower <= truth) & (truth <= upper)))
    covered = np.reshape(covered, (studies, 2))
    print(f"{family}, complete and half blank: {covered.mean(axis=0).round(3)}")
    assert np.all(np.abs(covered.mean(axis=0) - 0.9) < 3 * sd_of_one_study() / np.sqrt(studies))


def test_each_part_of_the_split_has_its_closed_form():
    rng, rows, coef = np.random.default_rng(0), 4000, np.array([1.0, -0.8, 0.6, 0.5])
    X, correlation = oracles.inputs(rng, rows, 4), oracles.correlation(4)
    model = BayesianRegressor(smooth=False).fit(X, X @ coef + rng.normal(0, 1.5, rows))
    new = oracles.inputs(rng, 200, 4)
    for given in (4, 2):
        known, regression = new[:, :given], np.linalg.inv(correlation[:given, :given])
        cross = correlation[given:, :given]
        doubt = correlation[given:, given:] - cross @ regression @ cross.T
        missing = coef[given:] @ doubt @ coef[given:]
        # As for a least-squares fit on the given columns alone.
        leverage = (1 + np.vecdot(known @ regression, known)) / rows
        truth = np.broadcast_arrays(1.5**2, leverage * (1.5**2 + missing), missing)
        prediction = model.predict_dist(np.where(np.arange(4) < given, new, np.nan))
        is_near = ~prediction.source.are_far(np.arange(200))
        assert is_near.mean() > 0.95
        found = prediction.uncertainty()[is_near]
        np.testing.assert_allclose(found.T, np.array(truth)[:, is_near], rtol=0.15)


def test_blanks_agree_with_brute_force_for_skew_levels_curves_and_interactions():
    def people(rows):
        columns = {"skewed": rng.gamma(2, 1, rows), "curved": rng.normal(size=rows)}
        return pd.DataFrame(columns | {"kind": rng.choice(list("abc"), rows, p=[0.6, 0.3, 0.1])})

    rng = np.random.default_rng(0)
    X = people(5000)
    linear = (
        0.5 * X["skewed"] * (X["kind"] == "b") + 0.5 * X["curved"] ** 2 + (X["kind"] == "c") - 2
    )
    model = BayesianClassifier(interactions=[("skewed", "kind")], draws=250)
    model.fit(X, oracles.outcome(rng, linear, "bernoulli"))
    for given in ({}, {"kind": "b"}, {"curved": 1.0}, {"skewed": 3.0, "curved": 0.0}):
        found = model.predict_dist(given).to_frame().iloc[0]
        each = model.predict_dist(X.assign(**given)).draws(256)[..., 1]
        assert found["probability"] == pytest.approx(each.mean(), abs=0.01)
        assert found["missing"] == pytest.approx(each.var(axis=1).mean(), rel=0.15)
        ends = found[["probability_lower", "probability_upper"]].tolist()
        # From seed to seed, the share below the lower end has a mean of 0.06 and an sd of 0.012.
        np.testing.assert_allclose([np.mean(each < end) for end in ends], [0.05, 0.95], atol=0.046)


def test_one_blank_yes_no_gives_only_risks_that_an_answer_could():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"x": rng.normal(size=5000), "yes": rng.random(5000) < 0.4})
    model = BayesianClassifier().fit(
        X, oracles.outcome(rng, X["x"] + 2 * X["yes"] - 1, "bernoulli")
    )
    lower, upper = np.array(model.predict_dist({"x": 0}).proba_interval())[:, 0, 1]
    np.testing.assert_allclose([lower, upper], expit([-1, 1]), atol=0.04)


def test_a_blank_total_with_its_blank_items():
    rng = np.random.default_rng(0)
    mood = rng.normal(size=(4000, 1))
    items = np.digitize(mood + rng.normal(size=(4000, 6)), [0, 1, 2])
    X = np.column_stack([mood + rng.normal(size=(4000, 1)), items, items.sum(axis=1)])
    y = oracles.outcome(rng, 0.25 * X[:, -1] + 0.3 * X[:, 0] - 1, "bernoulli")
    model = BayesianClassifier(draws=250).fit(X[:2000], y[:2000])
    lower, upper = model.predict_dist(np.where(np.arange(8) < 1, X[2000:], np.nan)).proba_interval()
    full = model.predict_proba(X[2000:])
    assert 0.87 < np.mean((lower <= full) & (full <= upper)) < 0.93


def test_a_curved_link_between_inputs_informs_the_blank():
    rng = np.random.default_rng(0)
    x = rng.uniform(-2, 2, 2000)
    square = x**2 + rng.normal(0, 0.3, 2000)
    model = BayesianRegressor().fit(np.column_stack([x, square]), square + rng.normal(0, 1, 2000))
    grid = np.linspace(-1.8, 1.8, 7)
    found = model.predict(np.column_stack([grid, np.full(7, np.nan)]))
    np.testing.assert_allclose(found, grid**2, atol=0.25)


def test_a_blank_level_nested_in_a_known_class_keeps_the_class_mean():
    rng = np.random.default_rng(0)
    coarse, fine, noise = *rng.integers(2, size=(2, 6000)), rng.normal(size=6000)
    marker = np.where(coarse, 3 * fine - 1.5, 0) + noise  # it tells the groups of one class apart
    X = pd.DataFrame({"class": coarse, "group": 2 * coarse + fine, "marker": marker})
    y = 4.0 * (X["group"] == 3) + rng.normal(size=6000)
    model = BayesianRegressor(categorical=["group"], smooth=False).fit(X, y)
    errors = (model.predict(X.drop(columns="group")) - y).groupby(coarse)
    assert (errors.mean().abs() < 3 * errors.sem()).all()


def test_a_curve_survives_beside_inputs_that_are_collinear():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.standard_normal((800, 3)), columns=["x", "a", "b"])
    X["total"] = X["a"] + X["b"]
    y = 5 * X["x"] + 0.1 * X["x"] ** 2 + X["total"] + rng.normal(0, 0.03, len(X))
    model = BayesianRegressor(family="gaussian", draws=200).fit(X[:400], y[:400])
    lower, upper = model.predict_dist(X[400:]).interval(0.9)
    # The standard error is about 0.02, from 400 new rows and from the estimate of the noise.
    assert np.mean((lower <= y[400:]) & (y[400:] <= upper)) == pytest.approx(0.9, abs=0.06)
