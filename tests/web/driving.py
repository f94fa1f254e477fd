"""What a person does on the page."""

import socket

from playwright.sync_api import expect

PROXY_NAME = "clinic.localhost"  # browsers take any such name for this machine


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def settled(page):
    page.wait_for_function("() => document.getElementById('results').ariaBusy === 'false'")
    return page


def field(page, key):
    return page.locator(f'[data-key="{key}"]')


def answer(page, **answers):
    for key, text in answers.items():
        control = field(page, key)
        if control.evaluate("one => one.tagName") == "SELECT":
            control.select_option(label=text)
        else:
            control.fill(str(text))
            control.blur()
    settled(page)


def upload(page, name, content):
    """Gives the report."""
    page.set_input_files("#file", {"name": name, "mimeType": "text/plain", "buffer": content})
    expect(page.locator("#report h3")).to_have_text(name)
    expect(page.locator("#report")).not_to_contain_text("Predicting")
    return page.locator("#report")


def download(page):
    with page.expect_download() as started:
        page.get_by_role("link", name="Download").click()
    return started.value


def shows_risk(card, prediction):
    """The card has the library's figures."""
    risk = prediction.to_frame().iloc[0]
    expect(card.locator(".headline")).to_have_text(f"{risk.probability:.0%}")
    expect(card.locator(".range")).to_contain_text(f"to {risk.probability_upper:.0%}")
    expect(card.locator(".dots .filled")).to_have_count(round(100 * risk.probability))
    span = card.locator(".range-bar .span")
    start, width = (float(span.get_attribute(name).rstrip("%")) / 100 for name in ("x", "width"))
    assert abs(start - risk.probability_lower) < 1e-5
    assert abs(start + width - risk.probability_upper) < 1e-5
