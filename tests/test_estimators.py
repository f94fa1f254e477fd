"""What holds for every estimator."""

import inspect
import pickle
import re
from dataclasses import replace

import numpy as np
import pandas as pd
import polars
import pytest
from sklearn.base import clone, is_classifier
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

import howsure
from howsure import HowsureError
from howsure.scales import Scale
from tests.conftest import clinic
from tests.oracles import cohort

NEW = clinic(80, seed=1, blank=0.3)[0]


def frame(model, X):
    return model.predict_dist(X).to_frame()


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    "estimator",
    [
        howsure.BayesianClassifier(chains=1, draws=40, smooth=False),
        howsure.BayesianRegressor(chains=1, draws=40),
        howsure.BayesianImputer(),
        howsure.NeuralClassifier(members=1, steps=100, hidden=(8,)),
        howsure.NeuralRegressor(members=1, steps=100, hidden=(8,), components=1),
    ],
    ids=lambda estimator: type(estimator).__name__,
)
def test_scikit_learns_checks(estimator, hurried):
    waived = {"check_sample_weight_equivalence_on_dense_data": "Weights are relative."}
    results = check_estimator(estimator, expected_failed_checks=waived, on_fail=None)
    assert not {r["check_name"]: r["exception"] for r in results if r["status"] == "failed"}


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_grid_search_in_a_pipeline_rejects_a_crushing_prior():
    pipeline = make_pipeline(StandardScaler(), howsure.BayesianClassifier(chains=1, draws=50))
    grid = {"bayesianclassifier__prior_scale": [0.001, 1.0]}
    search = GridSearchCV(pipeline, grid, scoring="neg_log_loss", cv=2).fit(*cohort(300, 3, 0.2))
    assert search.best_params_ == {"bayesianclassifier__prior_scale": 1.0}


def test_a_row_gets_the_same_answer_in_any_company(model, tmp_path):
    whole = frame(model, NEW)
    model.save(tmp_path / "model")
    others = [
        frame(model, NEW[::-1].iloc[:, ::-1])[::-1],
        pd.concat([frame(model, NEW[row : row + 1]) for row in range(len(NEW))]),
        frame(model, polars.from_pandas(NEW)),
        frame(howsure.load(tmp_path / "model"), NEW),
        frame(pickle.loads(pickle.dumps(model)), NEW),
    ]
    for other in others:
        pd.testing.assert_frame_equal(other, whole, rtol=1e-7, atol=1e-7)


def test_a_table_with_too_many_blanks_is_refused(model, monkeypatch):
    monkeypatch.setattr("howsure.imputation.gaussian.MOST_PAIRS", 10)
    with pytest.raises(HowsureError, match="pairs of blanks"):
        clone(model).fit(NEW, [0, 1] * 40)


def latent(regressor):
    """Without its floor. A thinned mixture has the whole one's moments on this scale."""
    model = regressor.model_
    return replace(model, outcome=replace(model.outcome, scales=(Scale(),)))


@pytest.mark.parametrize("name", ["bayes score", "neural score"])
def test_the_thinned_mixture_keeps_the_mean_and_sd(models, name):
    p = latent(models[name]).predict_dist(NEW)
    parts = p.components()
    mean, square = (
        (parts["weight"] * values).groupby(parts["row"]).sum()
        for values in (parts["mean"], parts["mean"] ** 2 + parts["sd"] ** 2)
    )
    np.testing.assert_allclose([mean, np.sqrt(square - mean**2)], [p.mean(), p.std()], rtol=1e-7)


def test_the_parts_add_up_and_only_blanks_are_missing(model):
    p = (model if is_classifier(model) else latent(model)).predict_dist(NEW)
    parts, complete = p.uncertainty(), NEW.notna().all(axis=1)
    if is_classifier(model):
        variance = p.proba().prod(axis=1)
    else:  # of the density itself, which is worked out apart from the parts
        grid = np.linspace(-50, 110, 2000)[:, None]
        shares = np.exp(p.log_prob(grid)) * (grid[1] - grid[0])
        variance = np.sum(shares * grid**2, axis=0) - np.sum(shares * grid, axis=0) ** 2
    np.testing.assert_allclose(parts.sum(axis=1), variance, rtol=1e-5)
    assert (parts["missing"][complete] == 0).all()
    assert (parts["missing"][~complete] > 0).all()
    assert (parts["model"] > 0).all()


def test_an_absent_column_is_blank(model):
    absent = frame(model, NEW.drop(columns="age"))
    pd.testing.assert_frame_equal(absent, frame(model, NEW.assign(age=pd.NA)))


def test_intervals_widen_on_average_as_answers_go(model):
    X, widths = clinic(200, seed=2, blank=0)[0], []
    for given in (X, X[["age", "bmi"]], X[["bmi"]]):
        p = model.predict_dist(given)
        lower, upper = p.proba_interval() if is_classifier(model) else p.mean_interval()
        widths.append(np.mean(upper - lower))
    assert widths[0] < widths[1] < widths[2]


def test_an_all_blank_row_gets_the_base_rate(model):
    _, ill, score = clinic()
    y = ill == "yes" if is_classifier(model) else score
    assert abs(frame(model, {}).iloc[0, 0] - y.mean()) < 2 * y.std() / np.sqrt(len(y))


def test_spelling_does_not_matter(model):
    clean = {"age": 40, "health": "poor", "smoker": "yes"}
    typed = {" Age": "40.0", "HEALTH": " Poor ", "smoker": True, "bmi": "N/A"}
    pd.testing.assert_frame_equal(frame(model, typed), frame(model, clean))


def test_codes_and_unseen_levels_count_as_blank_and_are_named(model):
    odd = frame(model, {"age": 999, "health": "superb", "bmi": 25})
    assert odd["unfamiliar"][0] == "age, health"
    pd.testing.assert_frame_equal(odd.assign(unfamiliar=""), frame(model, {"bmi": 25}))
    beyond = frame(model, {"age": 100})
    assert (beyond["unfamiliar"][0], beyond["blanks"][0]) == ("age", 3)


@pytest.mark.parametrize("name", ["bayes score", "neural score"])
def test_units_do_not_matter(models, name):
    X, _, score = clinic()
    scaled = clone(models[name]).fit(X.assign(bmi=X["bmi"] * 1000), score * 1000)
    p, q = models[name].predict_dist(NEW), scaled.predict_dist(NEW.assign(bmi=NEW["bmi"] * 1000))
    assert np.abs(q.mean() / 1000 - p.mean()).max() < 0.05 * p.std().min()
    gaps = q.log_prob(p.mean() * 1000) + np.log(1000) - p.log_prob(p.mean())
    assert np.abs(gaps).max() < 0.03


@pytest.mark.parametrize("name", ["bayes score", "neural score"])
def test_densities_integrate_to_one_and_samples_match(models, name):
    p, grid = models[name].predict_dist(NEW[:10]), np.linspace(-30, 90, 1200)
    density = np.exp(p.log_prob(grid[:, None]))
    np.testing.assert_allclose(np.trapezoid(density, grid, axis=0), 1, atol=1e-3)
    errors = (p.sample(4000).mean(axis=0) - p.mean()) / (p.std() / np.sqrt(4000))
    assert np.abs(errors).max() < 4.5


@pytest.mark.parametrize("name", [n for n in howsure.__all__ if n.startswith(("Bayes", "Neural"))])
def test_help_describes_every_setting(name):
    estimator = getattr(howsure, name)
    described = re.findall(r"^ {4}(\w+): ", inspect.getdoc(estimator), re.MULTILINE)
    assert sorted(described) == sorted(estimator().get_params())


def test_a_plot_names_the_outcome(model):
    assert model.model_.outcome.name in model.predict_dist(NEW).plot(0).get_xlabel()


@pytest.mark.parametrize(
    "X, cause",
    [
        (np.zeros((2, 3)), "3 features"),
        (pd.DataFrame({"height": [1]}), "none of the model's columns"),
        (pd.DataFrame({"age": ["40", "forty"]}), "'age' holds text.*row 1: 'forty'"),
    ],
)
def test_bad_tables_are_refused(models, X, cause):
    with pytest.raises(HowsureError, match=cause):
        models["bayes risk"].predict(X)


@pytest.mark.parametrize(
    "estimator, y, cause",
    [
        (howsure.BayesianClassifier(), [np.nan] * 80, "blank in every row"),
        (howsure.BayesianClassifier(), ["no"] * 80, "one class only"),
        (howsure.BayesianClassifier(event="ill"), ["a", "b"] * 40, "'ill' is not a class"),
        (howsure.BayesianRegressor(), [np.inf, *range(79)], "infinity"),
        (howsure.BayesianRegressor(prior="flat"), range(80), "'normal', 'sparse'"),
        (howsure.BayesianRegressor(group="cite"), range(80), "'cite', which is not a column"),
        (howsure.NeuralRegressor(dropout=1), range(80), "under 1"),
        (howsure.NeuralRegressor(), range(79), "80 rows, and y has 79"),
    ],
)
def test_bad_outcomes_and_settings_are_refused(estimator, y, cause):
    with pytest.raises(HowsureError, match=cause):
        estimator.fit(NEW, list(y))
