"""Treatments side by side, on the page and in the API."""

import jsonschema
import pandas as pd
import pytest
from fastapi.testclient import TestClient
from playwright.sync_api import expect

from tests.web.clinic import MARKUP
from tests.web.driving import answer, field


def points(difference):
    return f"{100 * difference:+.1f}".replace("-", "\N{MINUS SIGN}")


def test_the_page_shows_every_arm_with_the_librarys_figures(visit, served):
    page, model = visit("trial"), served["therapy"]
    answer(page, age=70)
    arms, exact = page.locator(".arms li"), model.contrast({"age": 70}).set_index("treatment")
    expect(arms.locator(".arm")).to_have_text(["placebo", MARKUP, "drug"])
    drug = arms.nth(2)
    difference, lower, upper, highest = exact.loc["drug", "difference":"best"]
    expect(drug.locator(".difference")).to_have_text(f"{points(difference)} points")
    expect(drug.locator(".ends")).to_have_text(f"{points(lower)} to {points(upper)} points")
    assert highest < 0.01
    expect(drug.locator(".highest")).to_have_text("under 1%")
    assert arms.nth(0).bounding_box()["y"] == arms.nth(1).bounding_box()["y"]
    expect(page.locator(".arms")).to_contain_text("only if treatment was randomised")
    expect(page.locator(".arms")).to_contain_text("None is chosen")

    answer(page, arm="drug")
    expect(page.locator(".arms .chosen .figure")).to_have_text(page.inner_text(".headline"))
    expect(drug.locator(".difference")).to_have_text(f"{points(difference)} points")


def test_the_treatment_is_never_the_next_question(visit):
    page = visit("trial")
    expect(field(page, "arm").locator("option").first).to_have_text("Not chosen")
    answer(page, age=70, weight=80, general_health="good")
    expect(page.locator('[data-action="ask"]')).to_have_count(0)


def test_the_api_gives_the_librarys_contrast_as_its_schema_says(sites, served):
    client, rows = TestClient(sites, base_url="http://localhost"), [{"age": 70, "arm": "drug"}, {}]
    reply = client.post("/trial/api/contrast", json={"rows": rows}).json()
    found, exact = pd.DataFrame(reply["lines"]), served["therapy"].contrast(rows)
    pd.testing.assert_frame_equal(found, exact)
    (chosen, _) = client.post("/trial/api/predict", json={"rows": rows}).json()["rows"]
    # A contrast takes pairs of a fill and a draw, and a prediction takes a quadrature.
    assert found["mean"][2] == pytest.approx(chosen["probability"], abs=0.01)

    schemas = client.get("/trial/openapi.json").json()["components"]["schemas"]
    jsonschema.validate(reply, schemas["Contrasts"])
    assert set(found) <= set(schemas["Contrasts"]["properties"]["lines"]["items"]["properties"])
    assert "api/contrast?model=therapy" in client.get("/trial/docs").text
    refusal = client.post("/one/api/contrast", json={"rows": [{}]})
    assert refusal.status_code == 422 and "no treatment" in refusal.json()["detail"]
