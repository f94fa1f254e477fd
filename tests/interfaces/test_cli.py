import io
import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pyarrow
import pyarrow.parquet as pq
import pyreadstat
import pytest

import howsure
from howsure.columns import Schema
from tests.conftest import clinic

FIT = ["fit", "clinic.csv", "--target", "ill", "--drop", "sc*", "-o", "new.howsure"]
HOWSURE = [sys.executable, "-m", "howsure"]


@pytest.fixture(autouse=True)
def table(models, tmp_path):
    X, ill, score = clinic(300, seed=4)
    table = X.assign(id=[f"{n:05}" for n in range(300)], ill=ill, score=score)
    table.to_csv(tmp_path / "clinic.csv", index=False)
    models["bayes risk"].save(tmp_path / "risk.howsure")
    return table


def test_fit_predict_and_show_agree_with_the_library(run, table):
    _, notes = run(*FIT)
    assert all(text in notes for text in ("yes/no", "category", "'id'", "converged", "ill = yes"))
    out, notes = run("predict", "new.howsure", "clinic.csv", "--keep", "id")
    found = pd.read_csv(io.StringIO(out), dtype={"id": str})
    assert found["id"].tolist() == table["id"].tolist()
    assert "that of ill = yes" in notes
    library = howsure.BayesianClassifier().fit(table.iloc[:, :4], table["ill"])
    np.testing.assert_allclose(found["probability"], library.predict_proba(table)[:, 1], atol=1e-6)
    assert "health[poor]" in run("show", "new.howsure")[0]


@pytest.mark.parametrize(
    "options, said",
    [
        (["--target", "score", "--drop", "ill"], "family gaussian, picked"),
        (["--target", "score", "--family", "student", "--weight", "w"], "Kish"),
        (
            ["--target", "score", "--group", "health", "--interaction", "age:smoker"],
            "3 labels are saved",
        ),
        (["--target", "score", "--method", "mean-sd"], "1 Gaussian component"),
        (["--target", "ill", "--method", "dropout"], "MC dropout"),
        (
            ["--target", "health", "--order", "good", "--order", "fair", "--order", "poor"],
            "ordinal",
        ),
        (["--target", "ill", "--event", "no", "--blank", "health=poor"], "ill = no"),
    ],
)
def test_fit_options_reach_the_model(run, table, options, said):
    table.assign(w=table.index + 9).to_csv("clinic.csv", index=False)
    assert said in run("fit", "clinic.csv", *options, "-o", "new.howsure")[1]
    assert len(run("predict", "new.howsure", "clinic.csv")[0].splitlines()) == 301


def test_evaluate_store_recalibrate_compare_and_shortlist(run):
    check = ["evaluate", "risk.howsure", "clinic.csv"]
    found = json.loads(run(*check, "--by", "smoker", "--json", "--store", "--report", "r.html")[0])
    assert f"{found['scores']['auc']['estimate']:.3f}" in run("show", "risk.howsure")[0]
    assert found["summary"][0] in Path("r.html").read_text()
    assert "better than" in run(*check)[0]
    run("recalibrate", "risk.howsure", "clinic.csv", "-o", "new.howsure")
    assert "Recalibrated on 300 rows" in run("show", "new.howsure")[0]
    methods = ["--method", "bayes", "--method", "mean-sd", "--folds", 2]
    found = json.loads(run("compare", "clinic.csv", "--target", "score", *methods, "--json")[0])
    assert set(found["scores"]) == {"bayes", "mean-sd", "no inputs"}
    assert "age" in run("shortlist", "risk.howsure", "clinic.csv")[0].splitlines()[1]


def test_every_row_gets_a_row_and_text_stays_text(run):
    Path("new.csv").write_text("who,Age,helth\n=1+1,40,poor\n,,\n007,999,\n8,120,\n")
    out, notes = run("predict", "risk.howsure", "new.csv", "--keep", "who")
    assert [line.split(",")[0] for line in out.splitlines()] == ["who", "'=1+1", "", "007", "8"]
    assert "Did you mean 'helth'?" in notes
    for fate in ("counts as blank", "is extrapolated"):
        assert f"'age' is unlike the training data in 1 row, and there it {fate}" in notes
    for name in ("out.xlsx", "out.parquet"):
        run("predict", "risk.howsure", "new.csv", "--keep", "who", "-o", name)
    cells = openpyxl.load_workbook("out.xlsx").active["A"]
    assert [(c.value, c.data_type) for c in cells[1::2]] == [("=1+1", "s"), ("007", "s")]
    assert pd.read_parquet("out.parquet")["who"][::2].tolist() == ["=1+1", "007"]


@pytest.mark.parametrize("ending", ["csv", "csv.gz", "parquet", "jsonl", "sav", "dta"])
def test_a_long_file_streams_to_the_same_result(run, models, monkeypatch, ending):
    X = clinic(2050, seed=1)[0].drop(columns="smoker").assign(id=[f"{n:04}" for n in range(2050)])
    X.loc[:1500, "bmi"], X.loc[:1500, "age"] = None, 18  # late keys; a scale's one labelled point
    if ending == "jsonl":
        Path("long.jsonl").write_text("\n".join(r.dropna().to_json() for _, r in X.iterrows()))
    elif ending in ("sav", "dta"):
        labels = {"age": {18: "youngest"}, "health": {1: "good", 2: "fair", 3: "poor"}}
        coded = X.assign(health=X["health"].map({"good": 1, "fair": 2, "poor": 3}))
        getattr(pyreadstat, f"write_{ending}")(
            coded, f"long.{ending}", variable_value_labels=labels
        )
    else:
        getattr(X, f"to_{ending.removesuffix('.gz')}")(f"long.{ending}", index=False)
    kind, sizes = Schema, []
    exact, predict = models["bayes risk"].predict_proba(X)[:, 1], kind.read
    monkeypatch.setattr("howsure.cli.predicting.CELLS_AT_ONCE", 1)
    monkeypatch.setattr(kind, "read", lambda m, X: sizes.append(len(X)) or predict(m, X))
    out, notes = run("predict", "risk.howsure", f"long.{ending}", "--keep", "id")
    found = pd.read_csv(io.StringIO(out), dtype={"id": str})
    assert found["id"].tolist() == X["id"].tolist()
    assert found["probability"].to_numpy() == pytest.approx(exact, abs=1e-7)
    assert max(sizes) <= 1000
    assert notes.count("Absent") == 1


def test_kept_cells_are_written_as_they_were(run):
    kept = {"text": ['a,"b"\nc', "-2+3", "-2.5e-3"], "long": [123456789012.0, None, 1]}
    kept |= {"longer": pd.array([2**53 + 1, None, 1]), "model": "a", "model_input": b"\xff"}
    table = pd.DataFrame({"age": [30, 40, 50], "seen": pd.Timestamp("2024", tz="UTC"), **kept})
    pq.write_table(pyarrow.table(table).replace_schema_metadata(), "new.parquet")
    words = ["predict", "risk.howsure", "new.parquet", "--keep", "*"]
    found = pd.read_csv(io.StringIO(run(*words)[0]), dtype=str)
    assert found["text"].tolist() == ['a,"b"\nc', "'-2+3", "-2.5e-3"]
    names = ["long", "longer", "model_input_input", "model_input", "blanks"]
    assert found.loc[0, names].tolist() == ["123456789012", str(2**53 + 1), "a", "ff", "3"]
    run(*words, "-o", "out.xlsx")
    found = pd.read_excel("out.xlsx", dtype=object, engine="openpyxl")
    assert found.loc[0, ["longer", "seen"]].tolist() == [
        str(2**53 + 1),
        "2024-01-01 00:00:00+00:00",
    ]


def test_json_rows_without_answers_get_the_base_rate(run, models):
    Path("new.jsonl").write_text("{}\n{}\n")
    found = pd.read_csv(io.StringIO(run("predict", "risk.howsure", "new.jsonl")[0]))
    assert found["probability"].tolist() == pytest.approx(
        models["bayes risk"].predict_proba([{}] * 2)[:, 1]
    )


@pytest.mark.parametrize(
    "words, cause",
    [
        ("fit clinic.csv --target ll -o old", "Did you mean 'ill'?"),
        ("fit clinic.csv --target ill --drop scor -o old", "Did you mean 'score'?"),
        ("fit clinic.csv --target ill -o ./clinic.csv", "would overwrite the input"),
        ("fit clinic.csv --target ill --method mdn -o old", "holds classes"),
        ("fit absent.csv --target ill -o old", "absent.csv: No such file"),
        (
            "fit typo.csv --target ill -o old",
            "typo.csv: Column 'age' holds text in 1 of 300 rows (line 19",
        ),
        ("predict risk.howsure typo.csv -o old", "(line 19: 'forty')"),
        ("predict clinic.csv clinic.csv -o old", "not a howsure model"),
        ("predict risk.howsure old", "none of the model's columns"),
        ("predict risk.howsure clinic.csv -o /dev/full", "No space left"),
        ("predict risk.howsure clinic.csv -o new.xpt", "Cannot write"),
        ("predict risk.howsure clinic.csv -o new.nc", "Cannot write"),
        ("evaluate risk.howsure clinic.csv --report new.pdf", "a report is HTML"),
        ("fit clinic.csv --target ill --no-header -o old", "'ill', which is not a column"),
        ("evaluate risk.howsure header.csv", "two rows with an outcome, not 0"),
        ("recalibrate risk.howsure header.csv -o old", "5 rows with an outcome, not 0"),
        ("compare header.csv --target ill", "blank in every row"),
        ("shortlist risk.howsure header.csv", "20 typical rows"),
    ],
)
def test_failure_is_one_message_and_harms_no_file(run, table, words, cause):
    table.assign(age=table["age"].astype(object).mask(table.index == 17, "forty")).to_csv(
        "typo.csv", index=False
    )
    table[:0].to_csv("header.csv", index=False)
    Path("old").write_text("kept,as\nit,was\n")
    before = {path: path.read_bytes() for path in Path().iterdir()}
    assert cause in run(*words.split(), fails=True)
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_standard_input_is_never_overwritten(run, monkeypatch):
    before = Path("clinic.csv").read_bytes()
    with Path("clinic.csv").open() as stream:
        monkeypatch.setattr(sys, "stdin", stream)
        words = ["predict", "risk.howsure", "-", "-o"]
        assert "would overwrite" in run(*words, "clinic.csv", fails=True)
        run(*words, "out.csv")
    assert Path("clinic.csv").read_bytes() == before
    assert len(pd.read_csv("out.csv")) == 300


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_while_writing_leaves_nothing_behind(tmp_path, stop):
    words = [*HOWSURE, "predict", "risk.howsure", "-", "-o", "out.csv"]
    with subprocess.Popen(
        words, cwd=tmp_path, stdin=subprocess.PIPE, stderr=subprocess.PIPE
    ) as child:
        child.stdin.write(b"age,bmi\n" + b"40,25\n" * 100_000)  # returns once it is being read
        child.stdin.flush()
        child.send_signal(stop)
        assert b"Traceback" not in child.communicate()[1]
    assert child.returncode == 128 + stop
    assert {path.name for path in tmp_path.iterdir()} == {"clinic.csv", "risk.howsure"}


def imported(*words, **settings):
    done = subprocess.run(
        [sys.executable, "-X", "importtime", *HOWSURE[1:], *words],
        capture_output=True, text=True, check=True, **settings
    )  # fmt: skip
    return {line.split("|")[-1].strip() for line in done.stderr.splitlines()}, done.stderr


def test_commands_import_only_what_they_need(tmp_path):
    assert not {"numpy", "pandas"} & imported("--help")[0]
    modules, _ = imported("predict", "risk.howsure", "clinic.csv", cwd=tmp_path)
    assert "pandas" in modules
    assert not {"jax", "torch", "matplotlib", "arviz_stats"} & modules


def test_a_repeated_command_compiles_nothing(models, tmp_path):
    models["neural score"].save(tmp_path / "score.howsure")
    settings = {"XDG_CACHE_HOME": str(tmp_path), "JAX_EXPLAIN_CACHE_MISSES": "1"}
    words = "predict", "score.howsure", "clinic.csv"
    logs = [imported(*words, cwd=tmp_path, env=os.environ | settings)[1] for _ in range(2)]
    assert ["PERSISTENT COMPILATION CACHE MISS" in log for log in logs] == [True, False]


def test_the_demos(run):
    out, _ = run("demo")
    assert "not a diagnosis" in out
    assert [line.split()[-1] for line in out.splitlines() if "the other" in line] == ["0%"]
    _, where_rocks_overlap, _, _ = run("demo", "porosity")[0].split("\n\n")
    lines = {line.split("  ")[0]: line for line in where_rocks_overlap.splitlines()}
    assert " or " in lines["Mixture density network"]
    assert " or " not in lines["Mean and sd"]
    assert Path("howsure-porosity.png").read_bytes().startswith(b"\x89PNG")
