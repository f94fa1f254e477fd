"""A model reads a new file's columns as it read those of its training file."""

import io
from pathlib import Path

import numpy as np
import pandas as pd
import pyreadstat
import pytest

from tests.columns.helpers import ILL, X

LABELS = {
    "smoker": {1: "no", 2: "yes"},
    "pain": {0: "none", 10: "worst"},
    "age": {99: "Refused"},
    "ill": {1: "no", 2: "yes"},
}
CODED = pd.DataFrame(
    {
        "smoker": X["smoker"].map({"no": 1.0, "yes": 2.0}),
        "pain": np.resize(np.arange(11.0), 400),
        "age": X["age"].mask(X.index < 8, 99).astype(float),
        "ill": ILL.map({"no": 1.0, "yes": 2.0}),
    }
)
LAS = "~V\nVERS. 2.0:\nWRAP. NO:\n~W\nNULL. -999.25:\n~C\nNPHI.{} :\nDT.us/ft :\n~A\n"


def predicted(run, name):
    return pd.read_csv(io.StringIO(run("predict", "model", name)[0]), keep_default_na=False)


def write_labelled(table, name):
    write = getattr(pyreadstat, f"write_{name[-3:]}")
    nominal = {"variable_measure": dict.fromkeys(table, "nominal")} if name[-3:] == "sav" else {}
    write(table, name, variable_value_labels=LABELS, **nominal)


@pytest.mark.parametrize("ending", ["sav", "dta"])
def test_codes_and_labels_are_one_answer(run, ending):
    write_labelled(CODED, f"old.{ending}")
    notes = run("fit", f"old.{ending}", "--target", "ill", "-o", "model")[1]
    assert "99 is labelled 'Refused'" in notes
    assert "0 to 10" in notes
    clean = predicted(run, f"old.{ending}")

    write_labelled(CODED.assign(smoker=CODED["smoker"].mask(X.index == 5, 9)), f"stray.{ending}")
    changed = (predicted(run, f"stray.{ending}")["probability"] - clean["probability"]).abs() > 1e-6
    assert changed[changed].index.tolist() == [5]

    write_labelled(CODED[::11], f"zeros.{ending}")
    pd.testing.assert_frame_equal(
        predicted(run, f"zeros.{ending}"), clean[::11].reset_index(drop=True)
    )

    CODED.to_csv("codes.csv", index=False)
    CODED.replace(LABELS).to_csv("labels.csv", index=False)
    for name in ("codes.csv", "labels.csv"):
        pd.testing.assert_frame_equal(predicted(run, name), clean)
    assert run("evaluate", "model", "codes.csv")[0] == run("evaluate", "model", f"old.{ending}")[0]


def test_a_labelled_answer_can_be_declared_blank_by_its_code(run):
    write_labelled(CODED.assign(pain=CODED["pain"] % 2 * 10, age=X["age"]), "old.sav")
    run("fit", "old.sav", "--target", "ill", "--blank", "smoker=2", "-o", "model")
    assert "'smoker'" in run("show", "model")[0].partition("Left out (constant)")[2]


def test_another_unit_is_converted_or_refused(run):
    logs = np.column_stack([X["bmi"], X["age"] + 2 * X["bmi"]])

    def write(name, unit, scale):
        Path(name).write_text(LAS.format(unit) + "".join(f"{a * scale} {b}\n" for a, b in logs))

    write("percent.las", "%", 1)
    write("fraction.las", "V/V", 0.01)
    write("counts.las", "CPS", 1)
    Path("wording.toml").write_text('[units]\nNPHI = "of the volume, in hundredths"')
    run("fit", "percent.las", "--target", "DT", "--wording", "wording.toml", "-o", "model")
    pd.testing.assert_frame_equal(predicted(run, "fraction.las"), predicted(run, "percent.las"))
    refusal = run("predict", "model", "counts.las", fails=True)
    assert "'NPHI' is in 'CPS', and the model learned it in '%'" in refusal


def test_declared_codes_stay_as_written_at_fit_and_at_prediction(run):
    table = X[["age"]].assign(icd=np.where(X["smoker"] == "yes", "250.1", "250.10"), ill=ILL)
    table.to_csv("old.csv", index=False)
    run("fit", "old.csv", "--target", "ill", "--categorical", "icd", "-o", "model")
    Path("new.csv").write_text("age,icd\n50,250.1\n50,250.10\n")
    smoker, other = predicted(run, "new.csv")["probability"]
    assert smoker > other + 0.1


def test_an_outcome_of_two_classes_and_a_code_is_a_risk(run):
    X.assign(ill=(ILL == "yes").astype(int).mask(X.index < 9, 999)).to_csv("old.csv", index=False)
    notes = run("fit", "old.csv", "--target", "ill", "-o", "model")[1]
    assert "999 is taken for a code" in notes
    assert "probability" in predicted(run, "old.csv")


def test_one_changed_cell_changes_only_its_own_row(run):
    rng = np.random.default_rng(0)
    table = X.assign(ratio=rng.integers(1000, 9999, 400) / 1000, q=["a", "b", "a;b", "c"] * 100)
    table.assign(ill=ILL).to_csv("old.csv", index=False)
    run("fit", "old.csv", "--target", "ill", "-o", "model")
    clean = predicted(run, "old.csv").drop(columns="unfamiliar")
    for _ in range(40):
        row, name = rng.integers(400), rng.choice(list(table))
        cells = ["", "NA", "999", "007", "1e30", "-5", "<3", "1 200", "0.5"]
        cells += ["total", "Poor", "1,2", "2024-01-31"] * (table[name].dtype.kind == "O")
        changed = table.astype(object)
        changed.loc[row, name] = rng.choice(cells)
        changed.to_csv("new.csv", index=False)
        found = predicted(run, "new.csv").drop(columns="unfamiliar")
        np.testing.assert_allclose(found.drop(index=row), clean.drop(index=row), atol=1e-6)


def test_value_labels_that_name_people_are_not_saved(run):
    table = CODED.assign(carer=X.index % 100, site=X.index % 2 + 1, twin=X.index % 100)
    names = {code: f"Zelda Quill{'x' * code}" for code in range(100)}
    labels = LABELS | {"carer": names, "twin": names, "site": {1: "north", 2: "south"}}
    pyreadstat.write_sav(table, "old.sav", variable_value_labels=labels)
    run("fit", "old.sav", "--target", "ill", "--drop", "twin", "--group", "site", "-o", "model")
    assert b"Zelda" not in Path("model").read_bytes()
    table.to_csv("codes.csv", index=False)
    pd.testing.assert_frame_equal(predicted(run, "codes.csv"), predicted(run, "old.sav"))
