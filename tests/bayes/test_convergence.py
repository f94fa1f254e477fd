"""Tables that stall a plain Gibbs sampler."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.exceptions import ConvergenceWarning

import howsure
from howsure import BayesianClassifier, BayesianRegressor, HowsureError, HowsureWarning, bayes
from howsure.families import Rescaling
from tests import oracles


def table(rows=400, seed=0):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(oracles.inputs(rng, rows, 3), columns=["a", "b", "c"])
    return rng, X, X["a"] - 0.5 * X["b"] + rng.standard_normal(rows)


def test_a_column_with_three_answers_is_as_if_it_were_not_there():
    _, X, y = table()
    model = BayesianRegressor(family="gaussian", smooth=False)
    without = model.fit(X, y).summary()
    with pytest.warns(HowsureWarning, match="hardly ever answered beside an outcome.*'rare'"):
        model.fit(X.assign(rare=pd.Series([0.3, 1.2, -0.7])), y)
    assert model.summary().equals(without)
    assert model.predict({"a": 1, "rare": 5}) == model.predict({"a": 1})


def test_baseline_columns_that_never_share_a_row_with_the_outcome_are_named(tmp_path):
    rng, X, y = table()
    is_baseline = np.arange(len(X)) % 4 == 0
    X["age"] = np.where(is_baseline, rng.normal(50, 10, len(X)), np.nan)
    X["drugs"] = np.where(
        is_baseline, rng.choice(["aspirin;statin", "statin", "insulin;aspirin"], len(X)), None
    )
    with pytest.warns(HowsureWarning) as notes:
        model = BayesianClassifier(smooth=False).fit(X, (y > 0).astype(float).mask(is_baseline))
    assert any("beside an outcome): 'age', 'drugs'" in str(note.message) for note in notes)
    assert model.converged_
    model.save(tmp_path / "model")
    np.testing.assert_array_equal(
        howsure.load(tmp_path / "model").predict_proba(X), model.predict_proba(X)
    )

    with pytest.raises(HowsureError, match="in the same row"):
        BayesianRegressor().fit(X[["age"]], y.mask(is_baseline))


@pytest.mark.filterwarnings("ignore::howsure.HowsureWarning")
@pytest.mark.parametrize("blank", [0, 0.03])
def test_an_outcome_that_collinear_inputs_determine_converges(blank):
    rng, X, _ = table(200)
    X["total"], y = X.sum(axis=1), 2 * X["a"] + X["c"]
    seen = X.copy()
    seen.loc[rng.random(len(X)) < blank, ["a", "c"]] = np.nan
    model = BayesianRegressor(family="gaussian").fit(seen, y)
    assert model.converged_
    # The few outermost rows are left out, as they are partly held at the edge of the data.
    assert np.quantile(np.abs(model.predict(X) - y), 0.95) < 1e-3 * y.std()


@pytest.mark.filterwarnings("ignore::howsure.HowsureWarning")
def test_columns_that_are_never_answered_together_converge():
    _, X, y = table(1200)
    is_early = np.arange(len(X)) < 600
    X = X.assign(b=X["b"].mask(is_early), c=X["c"].mask(~is_early))
    model = BayesianRegressor(family="gaussian", smooth=False).fit(X, y)
    assert model.converged_
    _, new, truth = table(4000, seed=1)
    # Given a and b, the noise is all that is left.
    assert np.std(model.predict(new[["a", "b"]]) - truth) == pytest.approx(1, abs=0.04)


def test_the_warning_names_the_slowest_column():
    _, X, y = table()
    with pytest.warns(ConvergenceWarning, match="The slowest are .*'c'"):
        model = BayesianRegressor(family="gaussian", smooth=False, prior_scale=1.0, draws=200)
        model.fit(X.assign(c=X["c"][:14]), y)


def test_a_fit_that_is_worse_than_no_inputs_is_refused(monkeypatch):
    def reversed_fit(*arguments):
        predictor = fit(*arguments).rescaled(Rescaling(np.zeros(1), -np.ones(1), np.zeros(1)))
        return replace(predictor, posterior=replace(predictor.posterior, r_hat=2.9))

    fit, model = bayes.fit, BayesianRegressor(family="gaussian", draws=50)
    monkeypatch.setattr(bayes, "fit", reversed_fit)
    with pytest.raises(HowsureError, match="worse than no inputs"):
        model.fit(*table()[1:])
    assert not hasattr(model, "model_")
