"""The page on every screen, to a screen reader, and on paper."""

import re
from datetime import date
from pathlib import Path

import pytest
from playwright.sync_api import expect

from tests.web.driving import answer, field, upload

HERE = Path(__file__).parent
AXE = HERE / "node_modules/axe-core/axe.min.js"
SCREENS = [(320, 640), (390, 844), (1024, 768), (1280, 800), (1920, 1080)]


def in_use(page):
    """With a caveat in every result, and the report of an upload."""
    answer(page, age=82, general_health="very good", weight="70,5")
    upload(page, "list.csv", b"name,age,general_health\nAl,40,god\nBo,250,good\n")
    return page


@pytest.mark.parametrize("site", ["one", "two", "three", "trial"])
def test_nothing_is_covered_or_cut_and_every_headline_is_in_sight(visit, site):
    page, faults = in_use(visit(site)), (HERE / "layout_faults.js").read_text()
    for width, height in SCREENS:
        page.set_viewport_size({"width": width, "height": height})
        for share in (0, 0.5, 1):
            page.evaluate("share => scrollTo(0, share * document.body.scrollHeight)", share)
            assert page.evaluate(faults, share == 1) == [], (width, share)


def test_a_phones_bar_never_covers_the_focused_field(visit):
    page = visit("two", 320, 568)
    answer(page, age=82)
    field(page, "age").focus()
    for control in page.locator("[data-key]").all()[1:]:
        page.keyboard.press("Tab")
        expect(control).to_be_focused()
        box = control.bounding_box()
        assert box["y"] + box["height"] <= page.locator("#summary").bounding_box()["y"]


@pytest.mark.skipif(not AXE.exists(), reason="axe-core is not installed: see .ci/run")
def test_axe_finds_no_fault(visit):
    def faults():
        page.evaluate(AXE.read_text())
        found = page.evaluate("axe.run({resultTypes: ['violations']})")["violations"]
        return [(one["id"], [node["html"] for node in one["nodes"]]) for one in found]

    page = in_use(visit("three"))
    assert faults() == []
    page.emulate_media(color_scheme="dark")
    expect(page.locator("html")).to_have_css("color-scheme", "dark")
    assert faults() == []
    page = in_use(visit("trial"))
    assert faults() == []
    page = visit("two", 390, 844)
    answer(page, weight=700, ID="nobody", smoker="no")
    assert faults() == []
    page.get_by_role("link", name="the API").click()
    assert faults() == []


@pytest.mark.parametrize("site", ["one", "two", "three", "trial"])
def test_a_result_prints_on_one_sheet(visit, site):
    page = in_use(visit(site))
    assert len(re.findall(rb"/Type /Page\b", page.pdf(format="Letter"))) == 1
    page.emulate_media(media="print")
    text = page.inner_text("body")
    assert f"{date.today():%B %Y}" in text and "Age: 82" in text and "extrapolation" in text
    assert ("No validation" if site in ("three", "trial") else "Log loss") in text
    assert "Clear all" not in text and "list.csv" not in text
