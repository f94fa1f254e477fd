"""The page, served by the command and driven in Chromium."""

import shutil
import socket
import subprocess
import sys
from contextlib import contextmanager

import pandas as pd
import pytest
from playwright.sync_api import expect, sync_playwright

import howsure
from tests.conftest import clinic, follow_up
from tests.imputation.test_skips import survey

CHROMIUM = next(
    filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None
)
pytestmark = pytest.mark.skipif(not CHROMIUM, reason="Chromium is not on PATH")
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]
MARKUP = "<img src=x onerror=alert(1)>"


@contextmanager
def serving(folder, *names):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    words = [sys.executable, "-m", "howsure", "serve", *names, "--port", str(port)]
    with subprocess.Popen(words, cwd=folder, stderr=subprocess.PIPE, text=True) as server:
        try:
            assert "Serving on" in server.stderr.readline()
            yield f"http://127.0.0.1:{port}/"
        finally:
            server.terminate()
        assert not server.stderr.read(), "nothing may be logged"


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder, (X, ill, score) = tmp_path_factory.mktemp("site"), clinic()
    X = X.replace("fair", MARKUP)
    X.attrs = {"labels": {"smoker": f"Do you smoke? {MARKUP}"}, "units": {"age": "years"}}
    models = howsure.BayesianClassifier().fit(X, ill), howsure.BayesianRegressor().fit(X, score)
    for model in models:
        model.save(folder / model.model_.outcome.name)
    with serving(folder, "ill", "score") as address, sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=CHROMIUM, args=QUIET), address, models


@pytest.fixture
def page(site):
    browser, address, _ = site
    page, errors, requests = browser.new_page(), [], []
    page.on("console", lambda message: errors.append(message.text))
    page.on("pageerror", errors.append)
    page.on("request", lambda request: requests.append(request.url))
    page.goto(address)
    yield page
    page.close()
    assert not errors
    assert all(url.startswith((address, "blob:")) for url in requests)


def shows(page, site, answers):
    risk, score = (model.predict_dist(answers).to_frame().iloc[0] for model in site[2])
    expect(page.locator(".headline")).to_have_text(
        [f"{risk.probability:.0%}", f"{score['mean']:.3g}"]
    )
    ranges = (
        f"{risk.probability_lower:.0%} to {risk.probability_upper:.0%}",
        f"{score.lower:.3g} to {score.upper:.3g}",
    )
    expect(page.locator(".range")).to_have_text(list(ranges))
    expect(page.locator("circle.ink")).to_have_count(round(100 * risk.probability))


def test_filling_and_clearing_give_the_librarys_figures(page, site):
    shows(page, site, {})
    page.get_by_label("Age", exact=True).fill("71")
    page.get_by_label("Health").select_option(MARKUP)
    shows(page, site, {"age": 71, "health": MARKUP})
    expect(page.get_by_text(f"Health: {MARKUP}").first).to_be_visible()
    expect(page.locator("img")).to_have_count(0)
    page.get_by_role("button", name="Clear all").click()
    shows(page, site, {})


def test_bad_and_unfamiliar_values_are_flagged_at_their_field(page, site):
    age = page.get_by_label("Age", exact=True)
    age.fill("forty")
    expect(age).to_have_attribute("aria-invalid", "true")
    age.fill("999")
    expect(age).to_have_accessible_description(
        "18 to 80 years Unlike the training data (18 to 80). It counts as blank."
    )
    shows(page, site, {})


@pytest.mark.filterwarnings("ignore:Does not apply")
def test_a_question_that_does_not_apply_is_disabled(site, tmp_path):
    howsure.BayesianClassifier().fit(*survey(500)).save(tmp_path / "model")
    with serving(tmp_path, "model") as address, site[0].new_page() as page:
        page.goto(address)
        cigarettes = page.get_by_label("Cigarettes", exact=True)
        cigarettes.fill("20")
        page.get_by_label("Smoker", exact=True).select_option("no")
        expect(cigarettes).to_be_disabled()
        expect(cigarettes).to_have_accessible_description("1 to 40 Does not apply, given: Smoker.")
        expect(page.get_by_text("Cigarettes: 20")).to_have_count(0)
        page.get_by_label("Smoker", exact=True).select_option("yes")
        expect(cigarettes).to_be_enabled()
        expect(page.get_by_text("Cigarettes: 20")).to_be_visible()


def test_the_next_question_is_reached_by_keyboard(page, site):
    best = site[2][0].ask_next({}).iloc[0].idxmax()
    page.locator("[data-focus]").first.press("Enter")
    expect(page.locator(f"[data-name={best}]")).to_be_focused()


def test_an_upload_comes_back_with_predictions(page, site, tmp_path):
    X = clinic(20, seed=1)[0]
    X.to_excel(tmp_path / "people.xlsx", index=False)
    with page.expect_download() as download:
        page.get_by_label("Upload a table").set_input_files(tmp_path / "people.xlsx")
    found = pd.read_csv(download.value.path())["probability"]
    assert found.tolist() == pytest.approx(site[2][0].predict_proba(X)[:, 1])


def test_a_phone_needs_no_sideways_scrolling(page, site):
    page.set_viewport_size({"width": 340, "height": 700})
    page.get_by_label("Age", exact=True).fill("50")
    shows(page, site, {"age": 50})
    assert page.locator("html").evaluate("root => root.scrollWidth") <= 340


def test_a_time_model_shows_the_risk_by_the_chosen_time(site, tmp_path):
    model = howsure.BayesianRegressor().fit(*follow_up(300))
    model.save(tmp_path / "relapse")
    with serving(tmp_path, "relapse") as address, site[0].new_page() as page:
        page.goto(address)
        page.get_by_label("Age", exact=True).fill("60")
        page.get_by_label("Show the risk by").fill("4")
        risk = model.predict_dist({"age": 60}).at_most(4).to_frame().iloc[0]
        expect(page.locator(".headline")).to_have_text(f"{risk.probability:.0%}")
        expect(page.locator(".range")).to_have_text(
            f"{risk.probability_lower:.0%} to {risk.probability_upper:.0%}"
        )
        expect(page.locator("circle.ink")).to_have_count(round(100 * risk.probability))
        page.get_by_label("Show the risk by").fill("27")
        expect(page.locator(".result")).to_contain_text("Enter a time from 0 to 26")
        expect(page.locator(".headline")).to_have_count(0)
