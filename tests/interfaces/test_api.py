import gzip
import io

import pandas as pd
import pytest
from fastapi.testclient import TestClient

from howsure.web import create_app, view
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
        ("?model=other", {}, 404, "'other'"),
    ],
)
def test_a_refusal_names_its_cause(client, query, row, status, cause):
    reply = client.post(f"/api/predict{query}", json={"rows": [row]})
    assert reply.status_code == status
    assert cause in reply.json()["detail"]


def test_guards(client):
    assert client.get("/", headers={"Host": "elsewhere.test"}).status_code == 400
    assert (
        client.post("/api/view", json={}, headers={"Origin": "http://elsewhere.test"}).status_code
        == 403
    )
    assert client.post("/api/predict", content=b" " * 6_000_000).status_code == 413
    assert client.post("/api/predict", content=iter([b" " * 10**6] * 6)).status_code == 413
    for path in ("/", "/docs", "/page.js", "/openapi.json"):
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


def test_nothing_is_shown_as_certain():
    assert [view.percent(risk) for risk in (0, 0.004, 0.124, 0.996)] == [
        "under 1%",
        "under 1%",
        "12%",
        "over 99%",
    ]


def test_a_tick_all_answer_comes_whole_or_box_by_box():
    model, _ = fitted(X[["age"]].assign(q=["a", "b", "a;b", "c"] * 100))
    client = TestClient(create_app({"ill": model}), base_url="http://localhost")
    rows = [{"q": "a;b"}, {"q[a]": "yes", "q[b]": "yes", "q[c]": "no"}]
    whole, boxes = client.post("/api/predict", json={"rows": rows}).json()["rows"]
    assert whole == pytest.approx(boxes)
    assert whole["blanks"] == 1
    assert "Q[a]: yes" in client.post("/api/view", json={"q[a]": "yes"}).json()["results"][0]


def test_an_upload_of_too_many_cells_is_refused(client):
    body = gzip.compress(b"age\n" + b"1\n" * 1_000_000)
    reply = client.post("/api/table?model=bayes risk&ending=.csv.gz", content=body)
    assert reply.status_code == 422
    assert "limit of 200,000 rows" in reply.json()["detail"]
