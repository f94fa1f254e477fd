"""Predictions rebuilt from the exported equation: by its instructions, and by a spreadsheet."""

import io
import shutil
import subprocess
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest
from scipy.special import expit

import howsure
from howsure.bayes.equation import Equation
from howsure.bayes.workbook import write_workbook
from tests.columns.helpers import fitted
from tests.conftest import clinic, follow_up
from tests.trials import looked_up

X, ILL, SCORE = clinic(300, blank=0)
FORMULA = '=HYPERLINK("x")'
ROW = {"age": 44.5, "bmi": 27.3, "health": "poor", "smoker": "no"}


def test_risks_follow_from_the_csv(run):
    rng = np.random.default_rng(0)
    table = X.assign(
        site=rng.choice(list("abcd"), 300), health=X["health"].replace("fair", FORMULA)
    )
    table["cigarettes"] = np.where(X["smoker"] == "yes", rng.integers(1, 40, 300), np.nan)
    linear = 2 - ((X["age"] - 50) / 12) ** 2 + (table["site"] == "a")  # an inverted U
    y = np.where(rng.random(300) < expit(linear), "case", "well")
    settings = {"group": "site", "slopes": ["bmi"], "interactions": [("age", "health")]}
    model, _ = fitted(table, y, event="case", **settings)
    model.save("model")
    out, notes = run("show", "model", "--equation")
    assert "1 / (1 + exp(-score))" in notes and f"'{FORMULA[:5]}" in out and ',"=' not in out
    equation = pd.read_csv(io.StringIO(out), keep_default_na=False).replace(f"'{FORMULA}", FORMULA)
    risks = expit(looked_up(equation, table, "score")).mean(axis=1)
    is_near = ~model.predict_dist(table).source.are_far(np.arange(300))
    assert is_near.mean() > 0.9 and not np.isnan(risks).any()
    np.testing.assert_allclose(risks[is_near], model.predict_proba(table)[is_near, 0], atol=0.003)


def test_a_workbook_keeps_the_users_text_as_text(run):
    table = X.rename(columns={"age": FORMULA}).replace("fair", "{=1+1}")
    fitted(table, ILL.rename("=ill"), smooth=False)[0].save("model")
    run("show", "model", "--equation", "-o", "model.xlsx")
    cells = [
        cell for sheet in openpyxl.load_workbook("model.xlsx") for row in sheet for cell in row
    ]
    theirs = [
        one for one in cells if any(own in str(one.value) for own in ("HYPER", "1+1", "=ill"))
    ]
    assert len(theirs) > 5 and {cell.data_type for cell in theirs} == {"s"}


def test_a_network_has_no_equation(run):
    old = Path(__file__).parents[1] / "files/saved/format1/neural_risk.howsure"
    assert "Only the Bayesian" in run("show", old, "--equation", fails=True)


def cases():
    """By name: a model, the answers, and what the workbook's results should be."""

    def of(y, kind=None, table=X, row=ROW, **settings):
        model = fitted(table, y, kind, **settings)[0]
        return model, model.predict_dist(row)

    sites = X.assign(site=np.resize(list("abc"), 300))
    for site in ("b", "new"):
        row = ROW | {"site": site}
        model, p = of(ILL, table=sites, row=row, group="site", interactions=[("age", "health")])
        yield f"risk {site}", model, row, [p.proba()[0, 1]]
    yield "blank", model, {"age": 40}, None
    grades = pd.qcut(SCORE, 3, ["low", "middle", "high"])
    model, p = of(grades, smooth=False)
    yield "ordinal", model, ROW, p.proba()[0, [1, 2, 0]]
    model, p = of(grades.astype(str), smooth=False)
    yield "classes", model, ROW, p.proba()[0]
    model, p = of(follow_up(300)[1], howsure.BayesianRegressor, smooth=False)
    yield "time", model, ROW | {"weeks": 9}, [p.at_most(9).proba()[0, 1]]
    for family, y in (("student", SCORE), ("transformation", np.exp(SCORE / 8))):
        model, p = of(y, howsure.BayesianRegressor, family=family, smooth=False)
        yield family, model, ROW | {"score": 33}, [p.quantile(0.5)[0], p.cdf(33)[0]]
    bands = ((SCORE / 4).round() * 4).clip(upper=36)
    model, p = of(bands, howsure.BayesianRegressor, family="gaussian", smooth=False)
    for value in (24, 27, 36):  # a band, a value that no row can have, and the ceiling
        exact = [p.quantile(0.5)[0], p.at_most(value).proba()[0, 1]]
        yield f"rounded {value}", model, ROW | {"score": value}, exact
    table = X.assign(cigarettes=(2 * SCORE - 30).round().where(X["smoker"] == "yes"))
    model, _ = of(ILL, table=table, smooth=False)
    for smoker in ("no", "yes"):
        row = ROW | {"smoker": smoker, "cigarettes": 45}
        yield f"smoker {smoker}", model, row, [model.predict_proba(row)[0, 1]]
    yield "unasked", model, ROW, [model.predict_proba(ROW)[0, 1]]
    yield "asked", model, ROW | {"smoker": "yes", "cigarettes": "(does not apply)"}, None


@pytest.mark.skipif(not shutil.which("soffice"), reason="LibreOffice is not on PATH")
def test_a_spreadsheet_works_out_the_predictions(tmp_path):
    wanted = {}
    for name, model, answers, wanted[name] in cases():
        write_workbook(Equation.of(model.model_), stream := io.BytesIO())
        book = openpyxl.load_workbook(stream)
        for question, cell, *_ in book["predict"].iter_rows(min_row=2, max_row=8):
            if question.value in answers:
                cell.value = answers[question.value]
        book.save(tmp_path / f"{name}.xlsx")
    profile = f"-env:UserInstallation={(tmp_path / 'profile').as_uri()}"
    convert = ["soffice", profile, "--headless", "--convert-to", "csv", "--outdir", tmp_path]
    subprocess.run([*convert, *tmp_path.glob("*.xlsx")], check=True, capture_output=True)
    for name, exact in wanted.items():
        sheet = pd.read_csv(tmp_path / f"{name}.csv", index_col=0, dtype=str)["Answer"]
        found = sheet[sheet.index.str.match("Chance|Risk|Median", na=False)]
        if exact is None:
            assert found.item().startswith("Answer every question")
            continue
        numbers = [float(text.rstrip("%")) / (100 if "%" in text else 1) for text in found]
        np.testing.assert_allclose(numbers, exact, atol=0.004, rtol=0.01, err_msg=name)
