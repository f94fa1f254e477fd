"""What the page calls things, where that could mislead."""

import re

import pandas as pd
import pytest
from fastapi.testclient import TestClient

import howsure
from howsure.web import create_app
from howsure.web.remedies import Route, reworded
from tests.columns.helpers import fitted
from tests.conftest import clinic, follow_up

X, ILL, _ = clinic(300, blank=0)


def client_of(**models):
    return TestClient(create_app(models), "http://localhost")


@pytest.fixture(scope="module")
def course():
    """Neither of its classes reads as yes."""
    y = ILL.map({"no": "better", "yes": "worse"}).rename("course")
    return fitted(X[["age", "smoker"]], y, smooth=False)[0]


def test_of_two_classes_the_headline_is_always_the_same_one(course):
    client, ages = client_of(m=course), [18, 80]
    risks = course.predict_proba({"age": ages})[:, 1]
    assert risks[0] < 0.5 < risks[1]
    for age, risk in zip(ages, risks, strict=True):
        reply = client.post("/api/view", json={"answers": {"age": age}}).json()
        assert f'"headline">{risk:.0%}' in reply["results"][0]
        assert "Chance that “Course” is worse" in reply["results"][0]
        assert "worse" in reply["summary"] and "better" not in reply["summary"]


def test_a_limit_is_said_in_the_result(course):
    reply = client_of(m=course).post("/api/view", json={"answers": {"age": ">60"}}).json()
    assert "“&gt;60” is only a limit" in reply["results"][0]
    assert "Age is taken as exact" in reply["summary"]


def test_a_mistyped_parameter_is_refused(course):
    reply = client_of(m=course).post("/api/predict?atmost=3", json={"rows": [{}]})
    assert reply.status_code == 422 and "atmost" in reply.json()["detail"]


def test_fields_with_one_label_name_their_models(course):
    other = fitted(pd.DataFrame({"age": X["age"], "smoker": X["bmi"]}), ILL, smooth=False)[0]
    labels = re.findall(r'for="field[^>]*>([^<]*)', client_of(a=course, b=other).get("/").text)
    assert labels == ["Age", "Smoker (for Course)", "Smoker (for Ill)"]


def test_an_outcomes_wording_is_its_own(run, tmp_path):
    inputs, y = follow_up(150)
    table = pd.DataFrame({"age": inputs["age"], "weeks": y["weeks"], "relapse": y["relapse"]})
    table.to_csv("times.csv", index=False)
    labels = 'age = "Age at entry"\nweeks = "Weeks since surgery"\nrelapse = "Readmission"'
    (tmp_path / "w.toml").write_text(f"[labels]\n{labels}")
    outcome = ["--target", "weeks", "--status", "relapse"]
    run("fit", "times.csv", *outcome, "--no-smooth", "--wording", "w.toml", "-o", "m")
    plain = fitted(inputs[["age"]], y, howsure.BayesianRegressor, smooth=False)[0]
    client = client_of(plain=plain, worded=howsure.load("m"))
    first, second = client.post("/api/view", json={}).json()["results"]
    assert "“Readmission” by 10 (Weeks since surgery)" in second
    assert "“Relapse” by 10 (Weeks)" in first and "Age at entry" in first


def test_the_users_own_text_is_no_sign_of_a_remedy():
    cause = "The model's column 'a --sheet. B' holds text (line 2: \"it's --decimal\")."
    found = reworded(f"{cause} Correct it, or pass --blank --sheet.", Route.PAGE)
    assert found == (f"{cause} Correct it in the file, or empty the cell.", [])
