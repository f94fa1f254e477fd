import numpy as np
import pandas as pd
import pytest

import howsure
from howsure import BayesianImputer
from tests import oracles
from tests.conftest import clinic


def test_completed_tables_hold_only_possible_values_and_keep_the_answers():
    rng, X = np.random.default_rng(0), clinic(blank=0)[0]
    X["visits"], X["insured"] = rng.poisson(0.7, len(X)), rng.integers(2, size=len(X))
    X["seen"] = pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(300, size=len(X)), "D")
    holed = oracles.blanked(rng, X, 0.3)
    imputer = BayesianImputer().fit(holed)
    for table in [imputer.transform(holed), *imputer.sample(holed, 3)]:
        pd.testing.assert_frame_equal(table.mask(holed.isna()), holed)
        for name in ("age", "health", "smoker", "visits", "insured"):
            assert table[name].isin(X[name]).all()
        for name in ("bmi", "seen"):
            assert table[name].between(X[name].min(), X[name].max()).all()


def test_fills_follow_the_conditional_distribution_independently_by_row():
    X = oracles.inputs(np.random.default_rng(0), 5000, 2, rho=0.8)
    fills = BayesianImputer().fit(X).sample(np.tile([1, np.nan], (4000, 1)), 1)[0][:, 1]
    assert (fills.mean(), fills.std()) == pytest.approx((0.8, 0.6), abs=0.04)


def test_with_the_outcome_its_association_survives():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(3000, 2))
    y, holed = X[:, 0] + rng.normal(size=3000), oracles.blanked(rng, X, 0.4)
    imputer = BayesianImputer().fit(holed, y)
    using, ignoring = (
        np.mean([np.polyfit(table[:, 0], y, 1)[0] for table in imputer.sample(holed, 5, given)])
        for given in (y, None)
    )
    assert (using, ignoring) == pytest.approx((1, 0.6), abs=0.07)


def test_fills_have_the_zeros_and_the_tail_of_a_symptom_score():
    rng, rows = np.random.default_rng(0), 8000
    X = pd.DataFrame(oracles.inputs(rng, rows, 12, rho=0.3)).rename(columns=str)
    X["score"] = rng.negative_binomial(1, 1 / (1 + np.exp(1 + 0.6 * X["0"]))).clip(max=27)
    is_blank = rng.random(rows) < 0.4
    holed = X.assign(score=X["score"].mask(is_blank))
    fills = np.array(
        [own["score"][is_blank] for own in BayesianImputer().fit(holed).sample(holed, 5)]
    )
    is_high = X["0"] > 0.5
    for rows in (X["0"] < -0.5, is_high):
        real, filled = X["score"][rows], fills[:, rows[is_blank]]
        for is_counted in (lambda v: v == 0, lambda v: v >= 10):
            share = is_counted(real).mean()
            error = np.sqrt(share * (1 - share) * (1 / len(real) + 1 / filled.size))
            assert is_counted(filled).mean() == pytest.approx(share, abs=4 * error)


def test_a_cost_that_is_mostly_zero_gets_exact_zeros():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(3000, 3))).rename(columns=str)
    X["cost"] = np.round((rng.random(3000) < 0.3) * np.exp(rng.normal(5, 1, 3000)), 2)
    holed = X.assign(cost=X["cost"].mask(X.index < 1000))
    fills = np.array([own["cost"][:1000] for own in BayesianImputer().fit(holed).sample(holed, 5)])
    assert (fills == 0).mean() == pytest.approx(0.7, abs=4 * np.sqrt(0.21 * (1 / 2000 + 1 / 5000)))


def test_an_interaction_survives():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"a": rng.normal(size=3000), "b": rng.integers(2, size=3000) * 1.0})
    X["y"] = X["a"] * (2 * X["b"] - 1) + rng.normal(size=3000)
    holed = X.assign(a=X["a"].mask(rng.random(3000) < 0.4))
    tables = BayesianImputer().fit(holed).sample(holed, 10)
    slopes = [[np.polyfit(g["a"], g["y"], 1)[0] for _, g in own.groupby("b")] for own in tables]
    # One Gaussian would give 0.6 of the difference.
    assert np.diff(np.mean(slopes, axis=0))[0] == pytest.approx(2, abs=4 * np.sqrt(2 / 900))


def test_the_command_gives_numbered_tables_and_copies_what_is_kept(run):
    X = clinic(200)[0].assign(id=[f"{n:04}" for n in range(200)], row="a")
    X.loc[:4, "age"] = 999
    X.to_csv("in.csv", index=False)
    run("impute", "in.csv", "--keep", "id", "--blank", "age=999", "--tables", 3, "-o", "out.csv")
    out = pd.read_csv("out.csv", dtype={"id": str})
    assert list(out) == ["imputation", "row", *X.columns[:-1], "row_input"]
    assert out.notna().all(axis=None) and out["age"].max() <= 80
    for number, table in out.groupby("imputation"):
        table = table.set_index(table["row"] - 1).rename_axis(None)
        assert number in (1, 2, 3) and table["id"].tolist() == X["id"].tolist()
        assert (table["bmi"] == X["bmi"])[X["bmi"].notna()].all()
    assert (out.groupby("row")["bmi"].nunique() > 1).tolist() == X["bmi"].isna().tolist()


def test_a_column_comes_back_in_one_notation_and_without_codes():
    rng = np.random.default_rng(0)
    cost, age = rng.integers(1000, 9000, 80), rng.integers(20, 70, 80)
    X = pd.DataFrame({"cost": [f"${own:,}" for own in cost], "age": age})
    X.loc[:9, "cost"], X.loc[20, "age"] = None, 999
    with pytest.warns(howsure.HowsureWarning, match="'age' has a code"):
        (table,) = howsure.BayesianImputer().fit(X).sample(X, 1)
    np.testing.assert_array_equal(table["cost"][10:], cost[10:])
    assert table["cost"].between(1000, 9000).all() and table["age"].between(20, 70).all()
