"""Labels that differ stay different, useful columns are used, and no person is saved."""

import numpy as np
import pandas as pd
import pytest

import howsure
from howsure.columns import Schema
from howsure.columns.labels import match, tally
from tests.columns.helpers import ILL, X, fitted, flags, outcomes, risks, saved

FIRST = ["Zelda", "Yusuf", "Xenia", "Walter", "Vera", "Ulrich", "Tamsin", "Sven", "Rosa", "Quentin"]
LAST = ["Quill", "Okoro", "Nakai", "Marsh", "Lund", "Kovac", "Jarvis", "Ibarra", "Holt", "Grieg"]
NAMES = [f"{first} {last}" for first in FIRST for last in LAST]


@pytest.mark.parametrize(
    "labels", [["BB", "Bb", "bb"], ["AABB", "AaBb", "aabb"], ["V1", "2.1", "2.10"]]
)
def test_short_codes_that_are_each_common_stay_apart(labels):
    codes = pd.Series(np.repeat(labels, 200), name="code")
    y = outcomes(np.repeat([0.1, 0.1, 0.8], 200))
    model, _ = fitted(codes.to_frame(), y)
    assert risks(model, code=labels) == pytest.approx([0.1, 0.1, 0.8], abs=0.04)
    assert sorted(fitted(y.to_frame(), codes)[0].classes_) == sorted(labels)


def test_spellings_of_a_word_merge_and_that_is_said():
    model, notes = fitted(pd.DataFrame({"sex": ["Male", "Male", "male", "Female"] * 100}))
    assert model.terms_ == ["sex[Female]"]
    assert "'male' as 'Male'" in notes


def test_declared_levels_stay_as_declared():
    table = pd.DataFrame(
        {"icd": ["250.1", "250.10"] * 200, "region": pd.Categorical(["EU", "EU", "EU", "NA"] * 100)}
    )
    model, _ = fitted(table, categorical=["icd"])
    assert model.terms_ == ["icd[250.10]", "region[NA]"]
    assert flags(model, icd=["250.10"], region=["NA"]) == [(0, "")]


def test_predict_returns_the_callers_labels():
    model, _ = fitted(X, ILL + " ")
    assert model.score(X, ILL + " ") == fitted(X)[0].score(X, ILL)


def test_a_rare_label_gets_the_pooled_risk_and_a_flag():
    jobs = [*["nurse", "clerk"] * 150, *(f"job {n // 2}" for n in range(100))]
    model, _ = fitted(pd.DataFrame({"job": jobs}), outcomes(np.repeat([0.1, 0.8], [300, 100])))
    assert risks(model, job=["job 7", "never seen"]) == pytest.approx([0.8, 0.8], abs=0.06)
    assert flags(model, job=["job 7"]) == [(0, "job")]


RNG = np.random.default_rng(0)


@pytest.mark.parametrize(
    "name, cells, terms",
    [
        ("diagnosis", [f"F{n}" for n in range(250)] * 20, 249),
        ("diagnosis", RNG.choice([f"F{n}" for n in range(250)], 3500), 249),
        ("site_name", ["North Shore", "South Bank", "Old Town"] * 30, 2),
        ("grade", [*["9", "10", "11", "12"] * 875, *["other"] * 6], 4),
        ("mood", ["1", "2", "3", "?"] * 50, 3),
        ("size", ["<5", ">=5"] * 50, 1),
        ("often", ["Yes, often", "Yes, rarely", "Yes", "No", "No, never"] * 20, 4),
        ("rating", ["very good", "good", "fair", "poor", "very poor"] * 20, 4),
        ("lists", [["a", "b"], ["a"], ["b"], ["b", "c"], ["c"]] * 20, 3),
        ("pt", RNG.integers(10, 40, 300), 1),
        ("NO", RNG.integers(0, 900, 300), 1),
        ("id_score", RNG.permutation(300), 1),
        ("lipid", RNG.permutation(300), 1),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_useful_column_is_used(name, cells, terms):
    assert len(Schema.learn(pd.DataFrame({name: cells}), True).terms) == terms


@pytest.mark.parametrize(
    "boxes, separator", [(["sleep", "appetite", "mood"], ";"), ("123", ","), ("123", " ")]
)
def test_a_tick_all_answer_is_one_yes_no_column_for_each_box(boxes, separator):
    ticked = (np.arange(700)[:, None] // 100 + 1) >> np.arange(3) & 1
    answers = [separator.join(np.array(list(boxes))[row == 1]) for row in ticked]
    model, _ = fitted(pd.DataFrame({"q": answers}), outcomes(np.where(ticked[:, 1], 0.8, 0.1)))
    assert sorted(model.terms_) == sorted(f"q[{box}]" for box in boxes)
    new = [boxes[0], f"{boxes[1]}{separator} {boxes[0]}"]
    assert risks(model, q=new) == pytest.approx([0.1, 0.8], abs=0.05)
    assert model.explain({"q": new}).iloc[1].idxmax() == f"q[{boxes[1]}]"


@pytest.mark.parametrize(
    "name, people, visits",
    [
        ("patient_name", NAMES[:60], 2),
        ("patient_id", [f"P-{n:04}x" for n in range(90)], 5),
        ("Nom", NAMES[:90], 5),
        ("Nom", [", ".join(name.split()[::-1]) for name in NAMES[:60]], 6),
        ("pacjent", NAMES[:12], 12),
        ("SubjectID", [f"S-{n:04}x" for n in range(8)], 50),
        ("id", list(range(7_654_321, 7_654_351)), 8),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
@pytest.mark.parametrize("dtype", [None, "category"])
def test_people_with_several_rows_are_left_out(name, people, visits, dtype, tmp_path):
    rows = len(people) * visits
    table = pd.DataFrame({name: pd.Series(people * visits, dtype=dtype), "age": np.arange(rows)})
    model, notes = fitted(table, np.resize(ILL, rows))
    assert model.terms_ == ["age"]
    assert "group=" in notes
    assert not any(str(person).encode() in saved(model, tmp_path) for person in people[:5])


def test_small_groups_are_saved_as_hashes_and_still_known(tmp_path):
    people = [*np.repeat(NAMES[:40], 8), *["ward A"] * 80]
    y = np.repeat(np.arange(50) % 2 * 10.0, 8) + X["bmi"] / 10
    model, _ = fitted(
        X[["age"]].assign(visitor=people), y, howsure.BayesianRegressor, group="visitor"
    )
    content = saved(model, tmp_path)
    assert b"ward A" in content
    assert not any(name.encode() in content for name in FIRST + LAST)
    rows = {"visitor": [NAMES[0], NAMES[1].upper(), "Nobody"]}
    loaded = howsure.load(tmp_path / "model")
    assert loaded.predict(rows)[:2] == pytest.approx([2.6, 12.6], abs=1)
    assert flags(loaded, age=[40] * 3, **rows) == [(0, ""), (0, ""), (0, "visitor")]


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("seed", range(12))
def test_no_label_of_under_five_rows_is_saved(seed, tmp_path):
    rng = np.random.default_rng(seed)
    rows = int(rng.choice([15, 60, 400]))
    table = X[["age"]][:rows].copy()
    for name in ("text", "category", "declared", "group", "ticks"):
        draws = rng.zipf(rng.uniform(1.2, 2.5), rows) % 1000
        table[name] = [f"{name}{draw:03}z" for draw in draws]
    rare = [k for name in list(table)[1:] for k, n in table[name].value_counts().items() if n < 5]
    table["ticks"] += rng.choice(["", ";sleep", ";mood", ";sleep;mood"], rows)
    table["category"] = table["category"].astype("category")
    if seed % 3:
        model, _ = fitted(table, ILL[:rows], categorical=["declared"], group="group")
    else:
        model = howsure.BayesianImputer(categorical=["declared"]).fit(table)
    content = saved(model, tmp_path)
    assert rare
    assert not [label for label in rare if label.encode() in content]


def test_an_amount_is_one_label_however_it_is_spaced():
    cells = pd.Series(["50 mg", "50MG", ">6m", "1000 mg", "2.5mg", "<6m", "5mg"])
    places, _ = match(cells, ("50mg", ">6 m", "1,000mg", "2,5 mg"))
    np.testing.assert_array_equal(places, [0, 0, 1, 2, 3, np.nan, np.nan])
    assert tally(pd.Series(["50mg"] * 20 + ["50 mg"] * 10)) == {"50mg": 30}
