"""Questions that do not apply."""

import numpy as np
import pandas as pd
import pytest

import howsure
from howsure.columns import Schema, find_skips
from howsure.errors import HowsureError, HowsureWarning

NON_SMOKER = {"age": 50, "smoker": "no"}


def survey(rows=3000):
    """Cigarettes are asked of smokers alone, and a few refuse. A non-smoker's risk is 8%."""
    rng = np.random.default_rng(0)
    smokes, cigarettes = rng.random(rows) < 0.3, rng.integers(1, 41, rows)
    X = pd.DataFrame(
        {
            "age": rng.integers(20, 80, rows),
            "smoker": np.where(smokes, "yes", "no"),
            "cigarettes": np.where(smokes & (rng.random(rows) > 0.05), cigarettes, np.nan),
        }
    )
    return X, pd.Series(rng.random(rows) < np.where(smokes, risk_of(cigarettes), 0.08), name="ill")


def risk_of(cigarettes):
    return 1 / (1 + np.exp(3 - cigarettes / 10))


def found(X, setting="auto"):
    schema = Schema.learn(X, True)
    skips = find_skips(schema, schema.read(X).values, setting)
    return [(schema.columns[own.column].name, own.where(schema.columns)) for own in skips]


@pytest.fixture(scope="module", params=["bayes", "neural"])
def model(request):
    neural = howsure.NeuralClassifier(members=4, steps=300)
    with pytest.warns(HowsureWarning, match="Does not apply where 'smoker' is no: 'cigarettes'"):
        return (neural if request.param == "neural" else howsure.BayesianClassifier()).fit(
            *survey()
        )


def test_a_non_smoker_has_nothing_missing_and_nothing_to_be_asked(model):
    row = model.predict_dist(NON_SMOKER).to_frame().iloc[0]
    assert row["probability"] == pytest.approx(0.08, abs=0.025)
    assert row["probability_upper"] - row["probability_lower"] < 0.05
    assert (row["missing"], row["blanks"], row["unfamiliar"]) == (0, 0, "")
    assert not model.ask_next(NON_SMOKER).any(axis=None)
    assert model.explain(NON_SMOKER)["cigarettes"][0] == 0


def test_an_answer_that_does_not_apply_is_ignored_and_named(model):
    frame = model.predict_dist([NON_SMOKER, NON_SMOKER | {"cigarettes": 0}]).to_frame()
    assert frame["probability"].nunique() == 1
    assert frame["unfamiliar"].tolist() == ["", "cigarettes"]


def test_a_smokers_blank_has_the_spread_of_smokers_answers(model):
    risks, smoker = risk_of(np.arange(1, 41)), {"age": 50, "smoker": "yes"}
    row = model.predict_dist(smoker).to_frame().iloc[0]
    assert row["probability"] == pytest.approx(risks.mean(), abs=0.05)
    assert np.sqrt(row["missing"]) == pytest.approx(risks.std(), abs=0.05)
    assert model.ask_next(smoker).iloc[0].idxmax() == "cigarettes"


def test_a_blank_gate_mixes_its_answers_unless_the_question_was_answered(model):
    rows = [
        {},
        {"smoker": "no"},
        {"smoker": "yes"},
        {"cigarettes": 30},
        {"cigarettes": 30, "smoker": "yes"},
    ]
    blank, no, yes, implied, stated = model.predict_proba(pd.DataFrame(rows).assign(age=50))[:, 1]
    assert blank == pytest.approx(0.7 * no + 0.3 * yes, abs=0.02)
    assert implied == pytest.approx(stated)


def test_skips_are_saved(model, tmp_path):
    model.save(tmp_path / "model")
    rows = survey(50)[0].mask(np.random.default_rng(0).random((50, 3)) < 0.3)
    frames = [
        own.predict_dist(rows).to_frame() for own in (model, howsure.load(tmp_path / "model"))
    ]
    pd.testing.assert_frame_equal(*frames)


def test_the_imputer_leaves_such_cells_blank():
    X, _ = survey()
    X.loc[:299, "smoker"] = None
    with pytest.warns(HowsureWarning, match="Does not apply"):
        imputer = howsure.BayesianImputer().fit(X)
    for table in [imputer.transform(X), *imputer.sample(X, 2)]:
        assert (table["cigarettes"].isna() == (table["smoker"] == "no")).all()
        assert table["smoker"].notna().all()


def test_a_chain_of_gates_is_found_and_chance_blanks_are_not():
    rng = np.random.default_rng(0)
    ever, now = rng.random((2, 1000)) < 0.5
    X = pd.DataFrame(
        {
            "per_day": np.where(ever & now, rng.integers(1, 99, 1000), np.nan),
            "now": np.where(ever, now, np.nan),
            "ever": np.where(ever, "yes", "no"),
            "site": rng.choice(40, 1000).astype(str),
            **{
                f"rare {n}": np.where(rng.random(1000) < 0.9, np.nan, rng.normal(size=1000))
                for n in range(20)
            },
        }
    )
    gates = [("now", "'ever' is no"), ("per_day", "'ever' is no"), ("per_day", "'now' is 0")]
    assert found(X) == gates


def test_the_setting_overrides_what_is_found():
    X, _ = survey()
    assert found(X, None) == found(X, {"cigarettes": None}) == []
    X.loc[X["smoker"].eq("no").idxmax(), "cigarettes"] = 0
    assert found(X) == []
    assert found(X, {"cigarettes": {"smoker": "No"}}) == [("cigarettes", "'smoker' is no")]


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ("none", "skips is 'auto', None, or such as"),
        ({"cigarette": None}, "Did you mean 'cigarettes'"),
        ({"cigarettes": {"smoker": ["no", "never"]}}, "and not 'never'"),
        ({"smoker": {"smoker": "no"}}, "depend on itself"),
    ],
)
def test_a_bad_setting_is_named(setting, message):
    with pytest.raises(HowsureError, match=message):
        found(survey()[0], setting)


def test_the_command_line_finds_declares_and_lifts_skips(run):
    X, ill = survey(400)
    X.assign(ill=ill).to_csv("survey.csv", index=False)
    fit = "fit", "survey.csv", "--target", "ill", "-o", "model"
    assert "Does not apply" not in run(*fit, "--applies", "cig*")[1]
    assert "COL:GATE=ANSWER" in run(*fit, "--skip", "cigarettes", fails=True)
    assert "where 'smoker' is no" in run(*fit, "--skip", "cigarettes:smoker=no")[1]
    pd.DataFrame([NON_SMOKER | {"cigarettes": 5}]).to_csv("new.csv", index=False)
    assert "does not apply, and is ignored" in run("predict", "model", "new.csv")[1]


def test_columns_from_two_versions_of_a_form_do_not_gate_each_other():
    rng = np.random.default_rng(0)
    is_old = np.arange(300) < 100
    X = pd.DataFrame({"age": rng.normal(40, 10, 300)})
    X["job"] = pd.Series(rng.choice(["yes", "no"], 300)).where(is_old)
    X["diagnosis"] = pd.Series(rng.choice(["yes", "no"], 300)).mask(is_old)
    model = howsure.BayesianClassifier().fit(X, rng.random(300) < 0.5)
    assert not model.model_.schema.skips
