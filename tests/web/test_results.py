"""A result has the library's figures, and never looks surer than it is."""

import re
import signal

import pytest
from playwright.sync_api import expect

from tests.web.clinic import MARKUP
from tests.web.driving import answer, field, settled, shows_risk


def test_filling_and_clearing_give_the_librarys_figures(visit, served):
    page, model = visit("one"), served["illness"]
    answer(page, age=47, ward=MARKUP, general_health="very good")
    given = {"age": 47, "ward": MARKUP, "general_health": "very_good"}
    shows_risk(page.locator(".result"), model.predict_dist(given))
    expect(page.locator("#printed-answers")).to_contain_text(f"Ward: {MARKUP}")
    expect(page.locator("img, .result .alert")).to_have_count(0)
    page.get_by_role("button", name="Clear all").click()
    expect(page.locator(".result")).to_contain_text("before any answer is known")
    expect(page.locator(".headline")).to_have_text(f"{model.predict_proba({})[0, 1]:.0%}")


def test_a_far_value_withholds_the_result_until_it_is_confirmed_or_cleared(visit, served):
    page = visit("one", 390, 700)
    card, bar = page.locator(".result"), page.locator("#summary")
    for key, slip in [("age", 250), ("age", -34), ("weight", 0.07), ("cigarettes", -1)]:
        answer(page, **{key: slip})
        expect(card).to_contain_text("No result until this answer is checked")
        expect(bar).to_have_text(re.compile(rf"No result\s+{key.title()} needs checking"))
        expect(bar).to_be_in_viewport()
        assert "%" not in card.inner_text()
        page.get_by_role("button", name="Clear it").click()
        expect(card.locator(".headline")).to_be_visible()
        expect(field(page, key)).to_have_value("")

    answer(page, age=45, weight=130)
    page.get_by_role("button", name="It is right").click()
    shows_risk(card, served["illness"].predict_dist({"age": 45, "weight": 130}))
    expect(card).to_contain_text("Weight: 130. Far outside the training data (50 to 110), so")
    expect(bar).to_contain_text("Weight is extrapolated.")
    answer(page, weight=1300)
    expect(card.locator(".headline")).to_have_count(0)


def test_whatever_is_dropped_or_doubted_is_named_in_the_result_and_the_bar(visit):
    page = visit("one", 390, 700)
    for key, typed, in_result, in_bar in [
        ("age", "forty", "Age: forty. Enter a number", "Age cannot be read."),
        ("age", "9999", "Age: 9999. Taken for “no answer”", "Age is left out."),
        ("age", "83", "Age: 83. Outside the training data (18 to 80)", "Age is extrapolated."),
        ("weight", "1,100", "Enter 1100 or 1.100", "Weight cannot be read."),
        ("seen", "02/31/2015", "Seen: 02/31/2015. Enter a date that exists", "Seen cannot be"),
        ("ID", "0O7", "ID: 0O7. The model does not know it", "ID is new to the model."),
    ]:
        answer(page, **{key: typed})
        expect(page.locator(".result .alert")).to_contain_text(in_result)
        expect(page.locator("#summary")).to_contain_text(in_bar)
        expect(field(page, key)).to_have_accessible_description(re.compile(r"\w\.$"))
        field(page, key).clear()
    answer(page, ID="007", seen="2015-02-28")
    expect(page.locator(".result .alert, .caveat")).to_have_count(0)


def test_a_decimal_comma_is_read(visit, served):
    page = visit("one")
    answer(page, age="45,5")
    shows_risk(page.locator(".result"), served["illness"].predict_dist({"age": 45.5}))
    expect(field(page, "age")).to_have_accessible_description("18 to 80 Read as 45.5.")


def test_an_unusual_combination_is_said(visit):
    page = visit("one", 390, 700)
    answer(page, weight=55, waist=70)
    expect(page.get_by_text("seldom go together")).to_have_count(0)
    answer(page, waist=120)
    expect(page.locator(".result")).to_contain_text("seldom go together")
    expect(page.locator("#summary")).to_contain_text("seldom go together")


def test_a_question_that_does_not_apply_is_disabled_and_its_answer_unused(visit, served):
    page = visit("one")
    answer(page, age=50, cigarettes=400, smoker="no")
    expect(field(page, "cigarettes")).to_be_disabled()
    expect(page.locator(".result")).to_contain_text("400. Does not apply, given “Smoker”.")
    shows_risk(page.locator(".result"), served["illness"].predict_dist({"age": 50, "smoker": "no"}))
    answer(page, smoker="yes")
    expect(field(page, "cigarettes")).to_be_enabled()


def test_a_hung_server_leaves_no_old_result(visit, command):
    page = visit(command.url)
    answer(page, age=60)
    command.process.send_signal(signal.SIGSTOP)
    try:
        page.get_by_role("button", name="Clear all").click()
        page.wait_for_function(
            """() => document.querySelector(".headline")
                && getComputedStyle(document.querySelector(".result-body")).opacity < 0.5"""
        )
        expect(page.get_by_text("Out of date")).to_be_visible()
        expect(page.locator("#results")).to_contain_text("The server has not answered yet.")
        assert "%" not in page.locator(".outcome").text_content()
    finally:
        command.process.send_signal(signal.SIGCONT)
    expect(page.locator(".result")).to_contain_text("before any answer is known")
    expect(page.locator("#trouble")).to_be_hidden()


@pytest.mark.parametrize(
    "fail, words",
    [
        (lambda route: route.fulfill(status=502, body="<html>"), "The server is not running."),
        (lambda route: route.abort("connectionrefused"), "The server cannot be reached."),
    ],
    ids=["502", "stopped"],
)
def test_a_failure_is_said_in_the_pages_words(visit, fail, words):
    page = visit("one")
    page.route("**/api/*", fail)
    answer(page, age=60)
    expect(page.locator("#trouble")).to_contain_text(words)
    expect(page.locator(".headline")).to_have_count(0)
    page.set_input_files("#file", {"name": "a.csv", "mimeType": "text/csv", "buffer": b"age\n40"})
    expect(page.locator("#report")).to_contain_text(words)
    page.unroute_all()
    page.get_by_role("button", name="Try again").click()
    expect(page.locator(".result")).to_contain_text("Age: 60")


def test_a_reply_keeps_the_focus_where_it_was(visit, served):
    page, held = visit("one"), []
    page.route("**/api/view", lambda route: held.append(route))
    with page.expect_request("**/api/view"):
        field(page, "age").fill("50")
    button = page.locator("[data-action=ask]")
    button.focus()
    held.pop().continue_()
    settled(page)
    expect(button).to_be_focused()
    page.keyboard.press("Enter")
    expect(field(page, served["illness"].ask_next({"age": 50}).iloc[0].idxmax())).to_be_focused()


def test_an_ordered_outcome_is_explained_by_one_named_measure(visit, served):
    page, model = visit("three"), served["grade"]
    card = page.locator("[data-model=grade]")
    likeliest = set()
    for age in (25, 75):
        answer(page, age=age)
        likeliest.add(card.locator(".headline small").inner_text())
        expect(card.locator(".next-measure")).to_contain_text(f"“Grade {MARKUP}” is at least mild")
        risk = model.predict_dist({"age": age, "general_health": "fair"}).at_least("mild").proba()
        shown = "over 99%" if risk[0, 1] > 0.99 else f"{risk[0, 1]:.0%}"
        expect(card.locator(".outcomes li").nth(1)).to_have_text(f"fair {shown}")
    assert likeliest == {"none", "severe"}
    expect(card.locator(".classes tbody th")).to_have_text(["none", "mild", "severe"])


def test_thresholds_and_times_are_chosen_on_the_page(visit, served):
    page, given = visit("three"), {"age": 55}
    grade, score, relapse = page.locator(".result").all()
    answer(page, **given)
    grade.get_by_label("Show the chance of").select_option("severe")
    score.get_by_label("Side of the threshold").select_option("at most")
    score.get_by_label("Show the chance of").fill("45,5")
    relapse.get_by_label("Show the risk by").fill("4")
    settled(page)
    shows_risk(grade, served["grade"].predict_dist(given).at_least("severe"))
    shows_risk(score, served["score"].predict_dist(given).at_most(45.5))
    shows_risk(relapse, served["relapse"].predict_dist(given).at_most(4))
    expect(score.locator(".measure")).to_have_text("Chance that “Symptoms” is at most 45.5 points")
    expect(page.locator("#summary")).to_contain_text("Relapse by 4 weeks")
    relapse.get_by_label("Show the risk by").fill("27")
    expect(relapse).to_contain_text("Enter a time from 0 to 26 weeks")
    expect(relapse.locator(".headline")).to_have_count(0)


def test_sentences_fit_the_outcome(visit, served):
    page = visit("two")
    answer(page, age=18, general_health="excellent", smoker="no")
    illness, score = page.locator(".result").all()
    expect(illness.locator(".measure")).to_have_text("Chance of “Illness”")
    expect(illness).to_contain_text("fewer than 1 in 100 patients with these answers")
    assert "under 1% to under 1%" not in page.inner_text("main")
    expected = served["score"].predict({"age": 18, "General Health": "excellent"})[0]
    expect(score.locator(".headline")).to_have_text(f"{expected:.0f} points")
    expect(score.locator(".range")).to_have_text(re.compile(r"\d+ to \d+ points"))
    assert "diagnosis" not in page.inner_text("body")
