import numpy as np
import pandas as pd
import pytest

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
