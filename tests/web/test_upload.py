"""A whole table, through the page."""

import codecs
import io
import re
from pathlib import Path

import pandas as pd
import pytest
from fastapi.testclient import TestClient
from playwright.sync_api import expect

from tests.web.clinic import MARKUP, people
from tests.web.driving import download, upload


def workbook(**sheets):
    with pd.ExcelWriter(stream := io.BytesIO()) as writer:
        for name, rows in sheets.items():
            pd.DataFrame(rows).to_excel(writer, sheet_name=name, index=False, header=False)
    return stream.getvalue()


def test_an_upload_says_all_that_predict_says(visit, served, run):
    march = [
        ["Clinic list", "March", None, None],
        ["name", "age", "wieght", "general_health"],
        ["Al", 40, 70, "god"],
        ["Bo", 250, 80, "good"],
        [None] * 4,
        ["Source: the front desk", None, None, None],
    ]
    content = workbook(March=march, April=[["age"], [30], [50], [70]])
    Path("list.xlsx").write_bytes(content)
    served["illness"].save("m")
    notes = run("predict", "m", "list.xlsx")[1].splitlines()
    assert len(notes) == 7

    page = visit("one")
    report = upload(page, "list.xlsx", content)
    for note in notes:
        expect(report).to_contain_text(
            re.split(r" (?:Pass|If not)", note.removeprefix("Note: "))[0]
        )
    expect(report).to_contain_text("2 read, and 2 returned.")
    expect(report.locator("details")).to_have_text(
        ["2 columnsage, general_health", "2 columnsname, wieght"]
    )
    assert "--" not in report.inner_text()
    page.get_by_label("Sheet").select_option("April")
    expect(report).to_contain_text("3 read, and 3 returned.")


def test_every_column_comes_back_in_a_file_that_excel_opens_rightly(visit, served):
    page, X = visit("two"), people(5, seed=1)[0].assign(name=["Åsa", "=1+1", MARKUP, "b", "c"])
    upload(page, "Ward 3.csv", X.to_csv(index=False).encode())
    book = download(page)
    assert book.suggested_filename == "Ward 3-illness.xlsx"
    found = pd.read_excel(book.path(), engine="openpyxl", dtype=object)
    assert list(found)[: X.shape[1]] == list(X)
    for name in ("ID", "name", "age", "weight"):
        assert found[name].tolist() == X[name].tolist()
    assert found["probability"].tolist() == pytest.approx(served["illness"].predict_proba(X)[:, 1])

    page.locator("[data-model=score]").get_by_label("Show the chance of").fill("45")
    page.get_by_label("Model", exact=True).select_option("Symptoms")
    page.get_by_label("Download as").select_option("CSV")
    expect(page.locator("#report")).to_contain_text("Download Ward 3-score.csv")
    expect(page.locator("#report")).to_contain_text("that of score at least 45")
    text = download(page).path().read_bytes()
    assert text.startswith(codecs.BOM_UTF8) and "Åsa" in text.decode() and b"'=1+1" in text
    assert "Chance of score at least 45, with 90% ranges" in text.decode()

    page.locator("[data-model=score]").get_by_label("Show the chance of").fill("50")
    expect(page.locator("#report")).to_contain_text("that of score at least 50")
    assert b"score at least 50" in download(page).path().read_bytes()


def test_the_readers_question_is_answered_on_the_page(visit, served):
    page = visit("one")
    report = upload(page, "a.csv", b"age,seen\n40,03/04/2015\n")
    expect(report).to_contain_text("Choose the order of day and month.")
    expect(report.get_by_role("link")).to_have_count(0)
    page.get_by_label("Order of day and month").select_option("Month first")
    (risk,) = pd.read_excel(download(page).path(), engine="openpyxl")["probability"]
    given = {"age": 40, "seen": "2015-03-04"}
    assert risk == pytest.approx(served["illness"].predict_proba(given)[0, 1])
    expect(upload(page, "b.csv", b"age,seen\n40,05/06/2015\n")).to_contain_text("Choose the order")


@pytest.mark.parametrize(
    "content, remedy, settled_by",
    [
        (b"age\n40\nforty\n", "Correct it in the file", None),
        (b"age\n40\nabout 40\n", "Write a number there", None),
        (b"age,seen\n1,2015-01-01\n1,2015-01-02\n2,soon\n", "Correct it in the file", None),
        (b"age\n", "The file has no rows.", None),
        (b"age;weight\n40;1.100\n", "Choose the decimal mark", {"decimal": "."}),
        (b"age,ward\n40,\x81\x8d\n", "give its encoding", {"encoding": "cp437"}),
        (b"1,2\n3,4\n", "Give the header", None),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_refusal_has_a_remedy_that_needs_no_command_line(sites, content, remedy, settled_by):
    client = TestClient(sites, "http://localhost/one/api/")
    for_page = client.post("upload", content=content).json()
    for_program = client.post("table", content=content).json()["detail"]
    for text in (for_page["report"], for_program):
        assert remedy in text
        assert not re.search(r"--\w|read_table|Python|upload\.", text)
    for name in settled_by or {}:
        assert name in for_page["asked"] and f"?{name}=" in for_program
        assert client.post("table", params=settled_by, content=content).status_code == 200
