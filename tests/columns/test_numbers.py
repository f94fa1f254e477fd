"""A real value is never discarded, and none can wreck a fit."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import howsure
from howsure import HowsureError
from howsure.columns import Number
from tests.columns.helpers import ILL, X, fitted, flags, outcomes, risks, saved
from tests.files.keep_models import FOLDER


@pytest.mark.parametrize("dose, rows", [(500, 79), (500, 15), (50_000, 79), (-500, 79)])
def test_a_far_dose_keeps_its_risk(dose, rows):
    doses = np.append(np.resize([0, 5, 10], 1000 - rows), [dose] * rows)
    model, _ = fitted(pd.DataFrame({"dose": doses}), outcomes(np.where(doses == dose, 0.8, 0.1)))
    error = np.sqrt(0.8 * 0.2 / rows)  # the prior may pull the estimate by about that much
    assert risks(model, dose=[dose])[0] == pytest.approx(0.8, abs=1.5 * error)
    assert risks(model, dose=[5])[0] == pytest.approx(0.1, abs=0.03)


@pytest.fixture(scope="module", params=["Bayesian", "Neural"])
def rising(request):
    crp = np.sort(np.random.default_rng(0).uniform(0, 38, 600)).round(1)
    kind = getattr(howsure, f"{request.param}Classifier")
    settings = {"members": 4, "steps": 150} if request.param == "Neural" else {}
    return kind(**settings).fit(pd.DataFrame({"crp": crp}), outcomes(expit((crp - 25) / 8)))


def test_going_further_out_never_lowers_a_rising_risk(rising):
    far = [38, 50, 87, 88, 89, 150, 200, 1000, 1e6, 1e300, np.inf]
    found = risks(rising, crp=far)
    assert np.diff(found).min() > -0.005
    assert flags(rising, crp=far[1:]) == [(0, "crp")] * 10


def test_only_a_far_code_is_a_blank(rising):
    assert flags(rising, crp=[999, -999.25, 998.5]) == [(1, "crp"), (1, "crp"), (0, "crp")]


@pytest.mark.parametrize("seed", range(10))
def test_a_skewed_column_is_kept_whole_and_in_order(seed):
    values = pd.Series(np.sort(np.random.default_rng(seed).lognormal(0, 2, 500)))
    column = Number.learn("x", values)
    cells, _ = column.read(values)
    np.testing.assert_array_equal(cells, values)
    assert (np.diff(column.encode(cells)[0]) > 0).all()


@pytest.mark.parametrize("slip", [-1726, 329, 19850312, 1e30])
def test_a_slip_has_bounded_influence(slip):
    clean = fitted(X)[0].predict_proba(X[1:])
    model, notes = fitted(X.assign(age=X["age"].astype(float).mask(X.index == 0, slip)))
    assert "in 1 row, are used with bounded influence" in notes
    # Two fits of 100 draws to the same rows differ by about 0.01.
    assert np.abs(model.predict_proba(X[1:]) - clean).mean() < 0.025


@pytest.mark.parametrize("code", [999, -999.25, 777, 99999999999])
def test_a_code_is_a_blank_and_is_named(code):
    model, notes = fitted(X.assign(age=X["age"].astype(float).mask(X.index < 40, code)))
    clean, _ = fitted(X.assign(age=X["age"].mask(X.index < 40)))
    assert f"'age': {code} looks like a code, and counts as blank in 40 rows" in notes
    np.testing.assert_allclose(model.predict_proba(X), clean.predict_proba(X))


def test_a_codes_form_beside_real_values_is_real():
    days = pd.Series([*np.resize(range(15), 400), 88, 90, 120, 9999])
    assert np.isnan(Number.learn("days", days).read(days)[0]).tolist() == [False] * 403 + [True]


@pytest.mark.parametrize("code", [999, -999.25])
def test_a_code_in_the_outcome_is_a_blank_too(code):
    porosity, kind = (X["bmi"] / 100).rename("porosity"), howsure.BayesianRegressor
    model, notes = fitted(X[["age"]], porosity.mask(X.index < 40, code), kind)
    clean, _ = fitted(X[["age"]], porosity.mask(X.index < 40), kind)
    assert f"'porosity': {code} is taken for a code, and counts as blank in 40 rows" in notes
    np.testing.assert_allclose(model.predict(X), clean.predict(X))


@pytest.mark.parametrize("values", [[2, 3, 5, 8], range(10), range(100), [95, 96, 97, 98, 99]])
def test_ordinary_values_are_not_suspected(values):
    assert not fitted(X.assign(month=np.resize(values, 400)))[1]


@pytest.mark.parametrize(
    "form",
    [
        "{:.1f}%",
        "${:,.0f}00",
        "{} kg",
        "EUR {}",
        "£{:.2f}",
        "{:.0f}:30",
        "{} U/L",
        "{} mL/min",
        "{} mmol/mol",
        "{}y",
        "{}°",
        "kr {}",
        "Rs. {}",
        "{}*",
    ],
)
def test_amounts_are_numbers(form):
    written = X["age"].map(form.format)
    model, _ = fitted(pd.DataFrame({"amount": written}))
    plain, _ = fitted(X[["age"]])
    np.testing.assert_allclose(risks(model, amount=written), risks(plain, age=X["age"]), atol=0.03)


def test_a_cell_in_another_unit_is_converted_or_refused():
    model, _ = fitted(pd.DataFrame({"weight": X["age"].map("{} kg".format)}))
    assert len(set(risks(model, weight=["50 kg", "50000 g", "50"]))) == 1
    with pytest.raises(HowsureError, match=r"'50 cm'.*one unit"):
        risks(model, weight=["50 cm"])


@pytest.mark.parametrize(
    "form", ["1{}/80", "${}k", "{},5", "{},500", "{:.0f}+2", "19{:.0f}-03", "~{:.1f}"]
)
def test_amounts_that_cannot_be_read_are_refused_and_not_left_out(form):
    with pytest.raises(HowsureError, match=r"'amount' holds text in 400 of 400 rows \(row 0"):
        fitted(X.assign(amount=X["age"].map(form.format)))


def test_a_detection_limit_stays_low():
    low = X["age"].astype(object).mask(X["age"] < 44, "<44")
    model, notes = fitted(pd.DataFrame({"lead": low}))
    assert "counts as its own number" in notes
    assert (np.diff(risks(model, lead=["<44", "60", "80"])) > 0).all()


def test_one_message_has_every_columns_stray_word():
    table = X.astype(object)
    table.loc[:99, "age"], table.loc[7, "bmi"] = "?", "below 15"
    cause = r"(?s)'age' holds text in 100 of 400.*--blank '\?'.*'bmi'.*'below 15'.*Write a number"
    with pytest.raises(HowsureError, match=cause):
        fitted(table)


def test_no_extreme_value_can_be_worked_out_from_a_curve(tmp_path):
    from safetensors.numpy import load

    cost = np.random.default_rng(0).gamma(4, 1800, 400)
    cost[0] = 22042.96878845
    model, _ = fitted(pd.DataFrame({"cost": cost}), ILL.where(np.abs(cost - 8000) < 3000, "yes"))
    stored = np.concatenate([array.ravel() for array in load(saved(model, tmp_path)).values()])
    for form in (cost[0], (cost[0] - cost.mean()) / cost.std()):
        assert not np.isclose(stored, form, rtol=1e-6).any()


def test_a_model_of_the_first_release_keeps_a_far_number_too():
    model = howsure.load(FOLDER / "format1" / "neural_risk.howsure")
    assert flags(model, age=[400, 999], smoker=["no"] * 2) == [(0, "age"), (1, "age")]


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("null", [-999.25, -999, float(np.float32(-999.99))])
def test_a_null_among_large_positive_numbers_is_blank(null):
    rng = np.random.default_rng(0)
    velocity = rng.uniform(2000, 4500, 200)
    X, y = pd.DataFrame({"VP": velocity}), 2.2 * velocity + rng.normal(0, 2000, 200).clip(-4000)
    gone = np.arange(200) % 10
    coded, blank = (
        howsure.BayesianRegressor(chains=1, draws=20).fit(
            X.mask(gone[:, None] == 0, value), np.where(gone == 1, value, y)
        )
        for value in (null, np.nan)
    )
    np.testing.assert_allclose(coded.predict(X), blank.predict(X))
    np.testing.assert_allclose(blank.predict({"VP": null}), blank.predict({}))


def test_a_likely_code_in_the_outcome_is_pointed_out():
    rng = np.random.default_rng(0)
    y = np.where(np.arange(200) % 20, rng.integers(0, 40, 200), 99)
    with pytest.warns(UserWarning) as notes:
        howsure.BayesianRegressor(chains=1, draws=20).fit(rng.normal(size=(200, 1)), y)
    assert any("99 may be a code" in str(note.message) for note in notes)


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_score_reads_the_outcome_as_fit_does():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(200, 1))
    kg = np.round(70 + 5 * X[:, 0] + rng.normal(0, 3, 200), 1)
    written = pd.Series([f"{value} kg" for value in kg], name="mass")
    model = howsure.BayesianRegressor(chains=1, draws=20).fit(X, written)
    exact = 1 - np.mean((model.predict(X) - kg)[1:] ** 2) / kg[1:].var()
    assert model.score(X, written.mask(written.index == 0)) == pytest.approx(exact)
