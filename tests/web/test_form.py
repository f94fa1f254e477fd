"""One form for several models: its fields, their levels and their sections."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from fastapi.testclient import TestClient
from playwright.sync_api import expect

import howsure
from howsure.model import Wording
from howsure.web import create_app, figures
from howsure.web.fields import fields_of
from howsure.web.levels import in_order
from howsure.web.sections import sections_of
from tests.columns.helpers import ILL, X, fitted
from tests.web.clinic import HEALTH, STAFF
from tests.web.driving import answer, field, shows_risk


def test_one_field_serves_two_spellings_and_takes_the_second_models_wording(visit, served):
    page = visit("two")
    health = page.get_by_label("How is your health?")
    expect(health.locator("option")).to_have_text(["Not known", *HEALTH])
    expect(field(page, "staff").locator("option")).to_have_text(["Not known", *STAFF])
    answer(page, age=55, general_health="very good")
    illness, score = page.locator(".result").all()
    given = {"age": 55, "general_health": "very_good"}
    shows_risk(illness, served["illness"].predict_dist(given))
    expect(illness).to_contain_text("How is your health?: very good")
    expect(score).to_contain_text("How is your health?: very good")
    expect(page.locator("h1")).to_have_text("Illness · Symptoms")


def test_one_field_serves_two_units(visit, served):
    page = visit("three")
    answer(page, weight="100")
    expect(field(page, "weight")).to_have_accessible_description(re.compile(r" to 110\S* kg$"))
    in_pounds = served["score"].predict({"weight": 220.46})[0]
    headline = page.locator("[data-model=score] .headline")
    expect(headline).to_have_text(f"{in_pounds:.0f} points")
    answer(page, weight="220 lb")
    expect(field(page, "weight")).to_have_accessible_description(re.compile("Read as 99.79"))
    expect(headline).to_have_text(f"{in_pounds:.0f} points")


def test_units_that_do_not_convert_get_a_field_each(served):
    model = served["score"].model_
    other = replace(model, wording=Wording("", {}, {"weight": "mmol/l"}))
    fields = fields_of({"a": model, "b": other})
    assert [key for key in fields if "weight" in key] == ["weight", "b: weight"]
    assert list(fields["age"].questions) == ["a", "b"]


def test_levels_that_one_model_tells_apart_stay_apart():
    def model(*levels):
        table = X[["age"]].assign(gene=np.resize(levels, len(X)))
        return fitted(table)[0].model_

    gene = fields_of({"a": model("BB", "cc"), "b": model("BB", "Bb", "dd")})["gene"]
    assert gene.choices == ["BB", "Bb", "cc", "dd"]
    assert [gene.questions["b"].value_of(text) for text in gene.choices] == ["BB", "Bb", None, "dd"]


@pytest.mark.parametrize(
    "levels",
    [
        ["never", "rarely", "Sometimes", "often", "almost_always", "Don't know"],
        ["none", "<5", "5-9", "10-1,000", "over 1,000", "Refused"],
        ["under 3 months", "6 months", "1 year", "10 years"],
        ["Asian", "site 2", "site 10", "white", "other"],
        ["-2", "-1.5", "0", "2", "10"],
    ],
    ids=lambda levels: levels[1],
)
def test_levels_come_in_their_natural_order(levels):
    assert in_order(reversed(levels)) == in_order(sorted(levels)) == levels


def test_the_wording_file_sets_levels_sections_and_words(run):
    X.assign(ill=ILL).to_csv("a.csv", index=False)
    Path("words.toml").write_text(
        'cases = "clients"\nnotice = "Ask <us>."\n[levels]\nhealth = ["fair", "good"]\n'
        '[sections]\nHabits = ["smok*"]\nBody = ["bmi", "age"]'
    )
    fit = ["fit", "a.csv", "--target", "ill", "--wording", "words.toml", "-o", "m"]
    run(*fit)
    html = TestClient(create_app({"m": howsure.load("m")}), "http://localhost").get("/").text
    form = html[html.index("<fieldset") : html.index("</form>")]
    assert " ".join(re.findall(r"<(?:legend|label|option value=\"\w)[^>]*>([^<]+)", form)) == (
        "Habits Smoker no yes Body Bmi Age Other questions Health fair good poor"
    )
    assert "Ask &lt;us&gt;." in html and "for clients unlike them" in html
    Path("words.toml").write_text('[levels]\nhealth = "fair"')
    assert "must be a list" in run(*fit, fails=True)


def test_a_long_form_is_grouped_without_any_wording():
    rng = np.random.default_rng(0)
    names = [*"abcdefghijklm", *(f"mood_item_{number}" for number in range(4))]
    table = pd.DataFrame(rng.normal(size=(200, len(names))), columns=names)
    models = {"m": fitted(table, table["m"] + rng.normal(size=200) > 0)[0].model_}
    sections = sections_of(list(fields_of(models).values()), models)
    keys = {heading: [one.key for one in own] for heading, own in sections.items()}
    assert list(keys) == ["Most telling questions", "Other questions", "Mood item"]
    assert "m" in keys["Most telling questions"]
    assert sorted(key for own in keys.values() for key in own) == sorted(names)


@pytest.mark.parametrize(
    "lower, upper, words",
    [
        (0, 0.004, "all under 1%"),
        (0.004, 0.124, "up to 12%"),
        (0, 1, "under 1% to over 99%"),
        (0.121, 0.124, "all about 12%"),
        (0.996, 1, "all over 99%"),
    ],
)
def test_no_range_is_certain_or_repeats_itself(lower, upper, words):
    assert figures.span(figures.percent(lower), figures.percent(upper)) == words
