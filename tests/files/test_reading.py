import bz2
import gzip
import io
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pyreadstat
import pytest

from howsure import HowsureError, HowsureWarning, read_table

CLEAN = """id,weight,city,drinks,seen
1,61.5,Zürich,None,2024-01-31
2,1070.25,Bern,Some,2024-02-01
3,,Zürich,None,2024-03-02
4,80,Bern,Some,2024-12-25
"""
EXPECTED = pd.DataFrame(
    {
        "id": [1, 2, 3, 4],
        "weight": [61.5, 1070.25, np.nan, 80],
        "city": ["Zürich", "Bern"] * 2,
        "drinks": ["None", "Some"] * 2,
        "seen": pd.to_datetime(["2024-01-31", "2024-02-01", "2024-03-02", "2024-12-25"]),
    }
)
EUROPEAN = CLEAN.replace(",", ";").replace(".", ",")


def dated(form):
    return EXPECTED.to_csv(index=False, date_format=form)


def zipped():
    with zipfile.ZipFile(stream := io.BytesIO(), "w") as archive:
        archive.writestr("inside.csv", CLEAN)
    return stream.getvalue()


FORMS = {
    "clean.csv": CLEAN,
    "tabs.tsv": CLEAN.replace(",", "\t"),
    "semicolons.csv": EUROPEAN,
    "thousands.csv": EUROPEAN.replace("1070", "1.070"),
    "quoted thousands.csv": CLEAN.replace("1070.25", '"1,070.25"'),
    "sep line.csv": f"sep=;\n{EUROPEAN}",
    "mark.csv": CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
    "utf16.txt": CLEAN.replace(",", "\t").encode("utf-16"),
    "windows.csv": CLEAN.encode("cp1252"),
    "title.csv": f"Clinic export,,,,\n,,,,\n{CLEAN}",
    "empty rows.csv": f"{CLEAN},,,,\n\n,,,,\n",
    "spaces.csv": CLEAN.replace(",", " , "),
    "blank words.csv": CLEAN.replace("3,,", "3,N/A,"),
    "day first.csv": dated("%d/%m/%Y"),
    "month first.csv": dated("%m/%d/%Y"),
    "month names.csv": dated("%d-%b-%Y"),
    "packed.csv.gz": gzip.compress(CLEAN.encode()),
    "packed.csv.bz2": bz2.compress(CLEAN.encode()),
    "packed.zip": zipped(),
    "lines.jsonl": EXPECTED.astype({"seen": str}).to_json(orient="records", lines=True),
    "array.json": EXPECTED.astype({"seen": str}).to_json(orient="records", indent=2),
    "columns.parquet": EXPECTED.to_parquet(),
}


def assert_expected(table):
    pd.testing.assert_frame_equal(table, EXPECTED, check_dtype=False)


@pytest.mark.parametrize("name", FORMS)
def test_every_form_reads_like_the_clean_file(read, name):
    assert_expected(read(FORMS[name], name))


@pytest.mark.parametrize("notes", ["\nSource: the clinic's records\n", "Total,1211.75,,,\n"])
def test_notes_below_are_left_out_and_mentioned(read, notes):
    with pytest.warns(HowsureWarning, match="taken for notes"):
        assert_expected(read(CLEAN + notes))


def test_a_last_row_with_only_an_id_is_a_row(read):
    assert read("id,age,sex\nA1,30,f\nA2,40,m\nA3,,\n")["id"].tolist() == ["A1", "A2", "A3"]


def test_excel_with_a_title_and_another_sheet(tmp_path):
    book = openpyxl.Workbook()
    sheet = book.create_sheet("data")
    rows = EXPECTED.astype(object).where(EXPECTED.notna(), None).to_numpy().tolist()
    for row in [["Clinic export"], [], list(EXPECTED), *rows]:
        sheet.append(row)
    book.save(tmp_path / "book.xlsx")
    assert_expected(read_table(tmp_path / "book.xlsx", sheet="data"))
    with pytest.raises(HowsureError, match=r"no sheet 'date'.*'data'"):
        read_table(tmp_path / "book.xlsx", sheet="date")


def test_spss_labels_order_and_declared_blanks_carry_over(tmp_path):
    pyreadstat.write_sav(
        pd.DataFrame({"health": [3.0, 1, 2, 9], "age": [30.0, 999, 50, 60]}),
        tmp_path / "survey.sav",
        column_labels={"health": "How is your health?"},
        variable_value_labels={"health": {1: "poor", 2: "fair", 3: "good", 9: "refused"}},
        missing_ranges={"health": [9], "age": [999]},
        variable_measure={"health": "ordinal"},
    )
    table = read_table(tmp_path / "survey.sav")
    assert table["health"].dtype == pd.CategoricalDtype(["poor", "fair", "good"], ordered=True)
    assert table["health"].cat.codes.tolist() == [2, 0, 1, -1]
    np.testing.assert_array_equal(table["age"], [30, np.nan, 50, 60])
    assert table.attrs["labels"] == {"health": "How is your health?"}


def test_stata_labels_and_sas_zeros(tmp_path):
    table = pd.DataFrame({"item": [0.0, 1, 0]})
    pyreadstat.write_dta(
        table, tmp_path / "a.dta", variable_value_labels={"item": {0: "no", 1: "yes"}}
    )
    pyreadstat.write_xport(table, tmp_path / "a.xpt")
    assert read_table(tmp_path / "a.dta")["item"].tolist() == ["no", "yes", "no"]
    assert read_table(tmp_path / "a.xpt")["item"].tolist() == [0, 1, 0]


def test_las_nulls_and_units(read):
    header = (
        "~V\nVERS. 2.0:\nWRAP. NO:\n~W\nNULL. -999.25:\n~C\nDEPT.m : depth\nNPHI.v/v : porosity\n"
    )
    table = read(f"{header}~A\n100 0.2\n101 -999.25\n", "well.las")
    np.testing.assert_array_equal(table["NPHI"], [0.2, np.nan])
    assert table.attrs["units"] == {"DEPT": "m", "NPHI": "v/v"}


@pytest.mark.parametrize(
    "content, remedy, option, value",
    [
        (
            "a,b\n03/04/2024,1\n05/06/2024,2\n",
            "--dayfirst",
            {"dayfirst": True},
            pd.Timestamp("2024-04-03"),
        ),
        ("a;b\n1,234;x\n5,678;y\n", "--decimal", {"decimal": ","}, 1.234),
    ],
)
def test_an_ambiguous_file_names_the_option_that_settles_it(read, content, remedy, option, value):
    with pytest.raises(HowsureError, match=f"'a'.*line 2.*{remedy}"):
        read(content)
    assert read(content, **option)["a"][0] == value


@pytest.mark.parametrize(
    "content, name, cause",
    [
        ("", "a.csv", "is empty"),
        ("a,b\n" + "1,2\n" * 30 + "1,2,3\n", "a.csv", "Line 32 has more cells"),
        (",".join(map("c{}".format, range(60_000))) + "\n1\n", "a.csv", "limit is 50,000"),
        (FORMS["columns.parquet"][:-20], "a.parquet", "cannot be read as PARQUET"),
        (FORMS["packed.csv.gz"][:-20], "a.csv.gz", "cannot be read"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_faulty_file_is_named_with_its_cause(read, content, name, cause):
    with pytest.raises(HowsureError, match=f"{name}.*{cause}"):
        read(content, name)
