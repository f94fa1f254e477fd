import gzip
import io
import json
import shutil
import subprocess

import jsonschema
import numpy as np
import pandas as pd
import pytest
from fastapi.testclient import TestClient
from starlette.responses import PlainTextResponse

from howsure.web import create_app
from howsure.web.guard import Guard
from tests.columns.helpers import X, fitted


@pytest.fixture(scope="module")
def client(models):
    return TestClient(create_app(models), base_url="http://localhost")


@pytest.mark.parametrize("name", ["bayes risk", "neural score"])
def test_predictions_equal_the_librarys(client, models, name):
    rows = [{"age": 40, "smoker": True}, {}, {"health": "Poor", "bmi": None}]
    reply = client.post("/api/predict", params={"model": name}, json={"rows": rows})
    exact = models[name].predict_dist(rows).to_frame()
    pd.testing.assert_frame_equal(pd.DataFrame(reply.json()["rows"]), exact)


@pytest.mark.parametrize(
    "query, row, status, cause",
    [
        ("?model=bayes risk", {"age": "forty"}, 422, "'age'"),
        ("?model=bayes risk", {"aeg": 40}, 422, "'aeg'"),
        ("?model=bayes risk", {"age": [40]}, 422, "age"),
        ("?model=bayes risk", {"age": 40, "AGE": 50}, 422, "'age'"),
        ("", {}, 422, "?model="),
        ("?model=bayes score&at_least=high", {}, 422, "'high'"),
        ("?model=bayes score&at_least=1&at_most=2", {}, 422, "not both"),
        ("?model=other", {}, 404, "'other'"),
    ],
)
def test_a_refusal_names_its_cause(client, query, row, status, cause):
    reply = client.post(f"/api/predict{query}", json={"rows": [row]})
    assert reply.status_code == status
    assert cause in reply.json()["detail"]
    assert "pass --" not in reply.json()["detail"].lower()


def test_guards(client):
    assert client.get("/", headers={"Host": "elsewhere.test"}).status_code == 400
    assert (
        client.post("/api/view", json={}, headers={"Origin": "http://elsewhere.test"}).status_code
        == 403
    )
    assert client.post("/api/predict", content=b" " * 6_000_000).status_code == 413
    assert client.post("/api/predict", content=iter([b" " * 10**6] * 6)).status_code == 413
    for path in ("/", "/docs", "/static/page.js", "/openapi.json"):
        reply = client.get(path)
        assert reply.status_code == 200
        assert "default-src 'none'" in reply.headers["Content-Security-Policy"]
        assert "://" not in reply.text


def test_an_upload_keeps_its_other_columns(client, models):
    reply = client.post(
        "/api/table?model=bayes score", content="id;age;bmi\n007;40;22,5\n".encode("utf-16")
    )
    (row,) = pd.read_csv(io.StringIO(reply.text), dtype={"id": str}).itertuples()
    assert row.id == "007"
    assert row.mean == pytest.approx(models["bayes score"].predict({"age": 40, "bmi": 22.5})[0])


def test_a_tick_all_answer_comes_whole_or_box_by_box():
    model, _ = fitted(X[["age"]].assign(q=["a", "b", "a;b", "c"] * 100))
    client = TestClient(create_app({"ill": model}), base_url="http://localhost")
    rows = [{"q": "a;b"}, {"q[a]": "yes", "q[b]": "yes", "q[c]": "no"}]
    whole, boxes = client.post("/api/predict", json={"rows": rows}).json()["rows"]
    assert whole == pytest.approx(boxes)
    assert whole["blanks"] == 1
    assert (
        "Q: a: <b>yes"
        in client.post("/api/view", json={"answers": {"q[a]": "yes"}}).json()["answers"]
    )


def test_an_upload_of_too_many_cells_is_refused(client):
    body = gzip.compress(b"age\n" + b"1\n" * 1_000_000)
    reply = client.post("/api/table?model=bayes risk&ending=.csv.gz", content=body)
    assert reply.status_code == 422
    assert "limit of 200,000 rows" in reply.json()["detail"]


def test_a_model_of_an_array_takes_its_columns_by_name():
    model, _ = fitted(X[["age", "bmi"]].to_numpy())
    client = TestClient(create_app({"ill": model}), base_url="http://localhost")
    exact = pytest.approx(model.predict_proba([[np.nan, 25]])[0, 1])
    (row,) = client.post("/api/predict", json={"rows": [{"x1": 25}]}).json()["rows"]
    table = pd.read_csv(io.StringIO(client.post("/api/table", content="id,x1\na,25").text))
    assert row["probability"] == exact and table["probability"][0] == exact


def test_a_duration_is_given_in_days():
    waited = pd.to_timedelta(X["age"], unit="D")
    model, _ = fitted(pd.DataFrame({"waited": waited}))
    client = TestClient(create_app({"ill": model}), base_url="http://localhost")
    (row,) = client.post("/api/predict", json={"rows": [{"waited": 70}]}).json()["rows"]
    exact = model.predict_proba({"waited": pd.Timedelta(days=70)})[0, 1]
    assert row["probability"] == pytest.approx(exact)


def test_a_threshold_is_a_number_or_a_grade_and_keeps_the_check_of_combinations(sites, served):
    client, row = TestClient(sites, "http://localhost/three/api/"), {"age": 55, "weight": 100}
    for name, value in [("score", 45), ("grade", "mild")]:
        query = {"model": name, "at_least": value}
        (found,) = client.post("predict", params=query, json={"rows": [row]}).json()["rows"]
        exact = served[name].predict_dist(row).at_least(value).to_frame()
        pd.testing.assert_frame_equal(pd.DataFrame([found]), exact)


def test_a_file_comes_back_with_its_group_its_notes_and_the_models_name(sites):
    client = TestClient(sites, "http://localhost/one/api/")
    reply = client.post("table", content=b"ID,age,ward\n007,40,north\n")
    assert reply.text.startswith("ID,probability,") and "\n007," in reply.text
    assert 'filename="illness-predictions.csv"' in reply.headers["Content-Disposition"]
    assert "'ward' is unlike" in json.loads(reply.headers["X-Notes"])[-1]


def test_long_notes_do_not_outgrow_a_proxys_buffer():
    names = [f"{'問' * 40}{number}" for number in range(30)]
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(len(X), 30)), columns=names)
    client = TestClient(create_app({"m": fitted(table)[0]}), "http://localhost")
    notes = client.post("/api/table", content=f"{names[0]}\n1\n").headers["X-Notes"]
    assert len(notes) < 3000 and "no room for 1 more note" in notes


def test_under_a_path_an_upload_keeps_its_own_limit(sites):
    client = TestClient(sites, "http://localhost/one/api/")
    content = b"age,remark\n" + (b"55," + b"x" * 30_000 + b"\n") * 200
    assert client.post("table", content=content).status_code == 200
    assert client.post("predict", content=content).status_code == 413
    assert client.post("table", content=content * 4).status_code == 413


@pytest.mark.parametrize(
    "host, origin, status",
    [
        ("127.0.0.1:8000", "https://clinic.test:8443", 200),
        ("clinic.test", "https://clinic.test:8443", 200),
        ("clinic.test:8443", "https://clinic.test:8443", 200),
        ("[::1]:8000", "http://[::1]:8000", 200),
        ("127.0.0.1:8000", "http://127.0.0.1:3000", 403),
        ("127.0.0.1:8000", "https://clinic.test.elsewhere.test", 403),
        ("elsewhere.test", "https://clinic.test:8443", 400),
    ],
)
def test_a_proxys_name_is_allowed_whatever_host_it_passes_on(host, origin, status):
    app = Guard(PlainTextResponse(), ["Clinic.test:8443"])
    assert TestClient(app).post("/", headers={"Host": host, "Origin": origin}).status_code == status


def test_the_schema_matches_the_server(sites):
    client = TestClient(sites, "http://localhost/three/")
    document = client.get("openapi.json").json()

    def is_valid(value, schema):
        return jsonschema.Draft202012Validator(schema | document).is_valid(value)

    predict, table = (document["paths"][f"/api/{name}"]["post"] for name in ("predict", "table"))
    schemas, statuses = document["components"]["schemas"], set()
    good = schemas["Answers"]["examples"][0]
    for model, body, headers in [
        *((model, good, {}) for model in ("grade", "score", "relapse")),
        ("score", {"rows": [{"age": [1]}]}, {}),
        ("score", {"row": []}, {}),
        ("nobody", good, {}),
        ("score", good, {"Host": "elsewhere.test"}),
        ("score", good, {"Origin": "http://elsewhere.test"}),
        ("score", {"rows": [{"age": " " * 6_000_000}]}, {}),
    ]:
        reply = client.post("api/predict", params={"model": model}, json=body, headers=headers)
        statuses.add(status := str(reply.status_code))
        asked = predict["requestBody"]["content"]["application/json"]["schema"]
        assert is_valid(body, asked) == (status != "422")
        told = predict["responses"][status]["content"]["application/json"]["schema"]
        assert is_valid(reply.json(), told)
        keys = schemas["Predictions"]["properties"]["rows"]["items"]["properties"]
        assert all(keys[key]["description"] for row in reply.json().get("rows", []) for key in row)
    assert statuses == set(predict["responses"]) == set(table["responses"])

    assert table["requestBody"]["required"]
    for name in ("csv", "xlsx"):
        reply = client.post(
            "api/table", params={"model": "score", "format": name}, content="age\n40"
        )
        assert (
            reply.headers["Content-Type"].partition(";")[0] in table["responses"]["200"]["content"]
        )


@pytest.mark.skipif(not shutil.which("curl"), reason="curl is not installed")
def test_the_calls_in_the_docs_give_the_reply_shown(visit, tmp_path):
    page = visit("two")
    page.get_by_role("link", name="the API").click()
    page.wait_for_url("**/docs")
    (tmp_path / "table.csv").write_text("age\n40\n")
    for_rows, for_file = (
        subprocess.run(call, shell=True, cwd=tmp_path, capture_output=True, check=True).stdout
        for call in page.locator(".command code").all_text_contents()[:2]
    )
    assert json.loads(for_rows) == json.loads(page.locator(".reply").first.text_content())
    assert b"x-notes" in for_file and len(pd.read_csv(tmp_path / "predictions.csv")) == 1
