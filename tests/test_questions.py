"""`explain`, `ask_next` and `shortlist`."""

from itertools import permutations

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import howsure
from tests import oracles
from tests.conftest import clinic

COEF = np.array([1.0, 0.0, 0.7, 0.0])


def people(rng, rows):
    a, b, idle = rng.normal(size=(3, rows))
    return pd.DataFrame(
        {"a": a, "copy": a + rng.normal(0, 0.2, rows), "b": b + a / 2, "idle": idle}
    )


@pytest.fixture(scope="module", params=["BayesianClassifier", "NeuralClassifier"])
def known(request):
    rng = np.random.default_rng(0)
    X = people(rng, 10_000)
    quick = {"smooth": False} if request.param[0] == "B" else {"members": 4, "steps": 400}
    return getattr(howsure, request.param)(**quick).fit(
        X, oracles.outcome(rng, X @ COEF, "bernoulli")
    )


@pytest.mark.parametrize("given", [{}, {"a": 0.5}])
def test_ask_next_agrees_with_brute_force(known, given):
    crowd = people(np.random.default_rng(1), 1_000_000)
    crowd = crowd[np.abs(crowd["a"] - 0.5) < 0.02] if given else crowd[:20_000]
    risk = pd.Series(known.predict_proba(crowd)[:, 1], crowd.index)
    exact = {n: risk.groupby(pd.qcut(crowd[n], 50)).mean().var() * (n not in given) for n in crowd}
    assert known.ask_next(given).iloc[0].to_dict() == pytest.approx(exact, rel=0.2, abs=8e-4)


def test_explain_gives_the_shapley_values(known):
    row, exact = {"a": 1.0, "copy": 1.1, "b": -1.0}, dict.fromkeys(["a", "copy", "b", "idle"], 0.0)
    for order in permutations(row):
        steps = known.predict_proba([{n: row[n] for n in order[:size]} for size in range(4)])[:, 1]
        for name, move in zip(order, np.diff(steps), strict=True):
            exact[name] += move / 6
    assert known.explain(row).iloc[0].to_dict() == pytest.approx(exact, abs=0.015)


@pytest.mark.parametrize("kind", ["BayesianRegressor", "NeuralRegressor"])
def test_many_independent_answers_each_get_their_own_effect(kind):
    """For a sum of independent inputs, a Shapley value is that term less its mean. With so many,
    each order has only a few fills, among which a level must still keep its share."""
    rng = np.random.default_rng(0)
    X = pd.DataFrame(np.c_[rng.normal(size=(4000, 5)), rng.random((4000, 5)) < 0.07])
    terms = (X - X.mean()) * np.repeat([0.5, 2], 5)
    quick = {"smooth": False, "family": "gaussian"} if kind[0] == "B" else {"steps": 400}
    model = getattr(howsure, kind)(**quick).fit(X, terms.sum(axis=1) + rng.normal(0, 0.3, len(X)))
    errors = model.explain(X[:100]).to_numpy() - terms[:100].to_numpy()
    # Rounding 7% to an eighth would put half of the values off by 0.11.
    assert np.sqrt(np.mean(errors**2)) < 0.05


def test_the_shortlist_skips_copies_and_idle_items(known):
    X = people(np.random.default_rng(1), 500)
    found, risk = howsure.shortlist(known, X), expit(X @ COEF)
    assert found["item"].tolist()[:2] == ["a", "b"]
    first = 1 - np.var(risk - np.polyval(np.polyfit(X["a"], risk, 3), X["a"])) / risk.var()
    assert found["share"].tolist() == pytest.approx([first, 1, 1, 1], abs=0.06)


def test_rows_add_up_and_blanks_and_answers_get_their_zeros(model):
    X = clinic(20, seed=1, blank=0.4)[0].set_axis(range(100, 120))
    explained, worth = model.explain(X), model.ask_next(X)
    moves = (model.predict_dist(X).expected() - model.predict_dist({}).expected())[:, -1]
    np.testing.assert_allclose(explained.sum(axis=1), moves, atol=1e-7)
    pd.testing.assert_frame_equal(explained == 0, X.isna())
    pd.testing.assert_frame_equal(worth == 0, X.notna())
    pd.testing.assert_frame_equal(model.explain(X[3:4]), explained[3:4], atol=1e-6)
