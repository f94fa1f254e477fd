"""What `fit` makes of a table as it comes, and what it says about it."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import howsure
from howsure import HowsureError
from tests.columns.helpers import ILL, X, fitted


def test_useless_columns_are_left_out_and_named():
    extra = {
        "patient_id": range(400),
        "comment": [f"seen on day {n}" for n in range(400)],
        "wave": 1,
    }
    with pytest.warns(howsure.HowsureWarning, match="Left out"):
        model = howsure.BayesianClassifier().fit(X.assign(**extra), ILL)
    assert all(repr(name) in " ".join(model.model_.cohort.notes) for name in extra)
    assert model.terms_ == ["age", "bmi", "health[fair]", "health[poor]", "smoker"]


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("kind", ["BayesianClassifier", "NeuralClassifier", "BayesianImputer"])
def test_no_planted_name_or_value_reaches_a_saved_model(kind, tmp_path):
    table = X.assign(name=[f"Zelda Quill {n}" for n in range(400)]).astype({"age": float})
    table.loc[[3, 4, 5], "health"] = ["Zelda is fine", "Zelda is fine", "ask Dr Quill"]
    table.loc[6, "age"] = 5550123456
    table["remark"] = ["Zelda phoned"] + [None] * 399
    table["ward"] = pd.Categorical(["Quill", *["east"] * 199, *["west"] * 200])
    table.index = table["name"]
    quick = {"members": 4, "steps": 20} if kind[0] == "N" else {}
    getattr(howsure, kind)(**quick).fit(table, ILL).save(tmp_path / "model")
    saved = (tmp_path / "model").read_bytes().lower()
    assert b"poor" in saved
    assert not any(planted in saved for planted in (b"zelda", b"quill", b"5550123456", b"5.55012"))


def test_a_near_code_is_named_and_can_be_declared():
    table = X.assign(mood=np.where(X.index < 15, 9, X.index % 4 + 1))
    assert "--blank mood=9" in fitted(table)[1]
    model, notes = fitted(table, blank={"mood": [9]})
    assert not notes
    assert model.predict_dist(table[14:16]).to_frame()["blanks"].tolist() == [1, 0]


def test_dates_are_numbers_however_they_are_written():
    days = pd.Timestamp("2020-01-01") + pd.to_timedelta(X["age"] * 30, "D")
    model, _ = fitted(pd.DataFrame({"seen": days}))
    risks = model.predict_proba({"seen": days})[:, 1]
    assert np.corrcoef(risks, X["age"])[0, 1] > 0.95
    for form in ("%Y-%m-%d", "%d %b %Y", "%d/%m/%Y"):
        np.testing.assert_allclose(
            model.predict_proba({"seen": days.dt.strftime(form)})[:, 1], risks
        )


def test_none_is_an_answer_and_listed_integers_are_levels():
    table = pd.DataFrame(
        {"drinks": ["None", "Some", "NA", "Many"] * 100, "ward": [1, 2, 3, 4] * 100}
    )
    model, _ = fitted(table, categorical=["ward"], skips=None)
    assert model.predict_dist(table[:4]).to_frame()["blanks"].tolist() == [0, 0, 1, 0]
    assert "ward[3]" in model.terms_


def test_yes_and_no_merge_their_spellings_beside_a_stray_answer():
    model, _ = fitted(pd.DataFrame({"smoker": ["maybe", *["Yes", "Y", "No"] * 133]}))
    assert model.terms_ == ["smoker"]


def test_giveaways_and_telling_blanks_are_pointed_out():
    _, notes = fitted(X.assign(treated=ILL, bmi=X["bmi"].mask((ILL == "yes") & (X.index % 3 > 0))))
    assert "given away by 'treated'" in notes
    assert "Being blank predicts the outcome in 'bmi'" in notes


def test_a_stray_word_among_numbers_is_an_error():
    with pytest.raises(
        HowsureError, match=r"'age' holds text in 1 of 400 rows \(row 17: 'forty'\)"
    ):
        fitted(X.assign(age=X["age"].astype(object).mask(X.index == 17, "forty")))


CELLS = [
    st.floats(),
    st.floats(-5, 5),
    st.integers(-3, 3),
    st.integers(),
    st.booleans(),
    st.text(max_size=3),
    st.sampled_from(["yes", "No", "NA", "1", "1.0", " a", "2024-01-31", "999"]),
    st.datetimes(),
]


@st.composite
def tables(draw, rows=12):
    kinds = draw(st.lists(st.sampled_from(CELLS), min_size=1, max_size=3))
    cells = [st.lists(st.none() | kind | kind, min_size=rows, max_size=rows) for kind in kinds]
    return [pd.DataFrame({f"c{n}": draw(one) for n, one in enumerate(cells)}) for _ in range(2)]


@pytest.mark.filterwarnings("ignore::UserWarning")
@settings(max_examples=150, deadline=None, derandomize=True, database=None)
@given(tables(), st.booleans())
def test_any_table_gives_ordered_intervals_or_our_own_error(pair, classes):
    kind = howsure.BayesianClassifier if classes else howsure.BayesianRegressor
    try:
        model = kind(chains=1, draws=10).fit(pair[0], np.arange(12) % (2 if classes else 7))
        frames = [model.predict_dist(table).to_frame() for table in pair]
    except HowsureError:
        return
    for frame in frames:
        assert len(frame) == 12
        assert np.isfinite(frame.drop(columns="unfamiliar")).all(axis=None)
        assert (
            frame.filter(like="lower").to_numpy() <= frame.filter(like="upper").to_numpy()
        ).all()
