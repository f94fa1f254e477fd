"""Formats that carry more than text, and the limits on every format."""

import gzip
import io
from types import SimpleNamespace

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pyreadstat
import pytest

from howsure import HowsureError, HowsureWarning, read_table
from howsure.files.options import Limits, Options
from howsure.files.reading import read_parts, read_whole

LAS = "~V\nVERS. {}:\nWRAP. NO:\n~W\nNULL. {}:\n~C\nDEPT.m : depth\nNPHI.v/v : porosity\n~A\n"


def test_a_stray_code_leaves_the_other_labels(tmp_path):
    table = pd.DataFrame({"smokes": [1.0, 2, 9, 1], "pain": [0.0, 3, 7, 10]})
    labels = {"smokes": {1: "no", 2: "yes"}, "pain": {0: "none", 10: "worst"}}
    nominal = dict.fromkeys(table, "nominal")
    pyreadstat.write_sav(
        table, tmp_path / "a.sav", variable_value_labels=labels, variable_measure=nominal
    )
    found = read_table(tmp_path / "a.sav")
    assert found.to_dict("list") == {"smokes": ["no", "yes", "9", "no"], "pain": [0, 3, 7, 10]}
    assert found.attrs["codes"] == labels


@pytest.mark.parametrize(
    "writer, ending, form, stored, expected",
    [
        ("sav", "sav", "TIME8", 90_000, pd.Timedelta(hours=25)),
        ("sav", "sav", "DATE11", 86_400 * 141_428, pd.Timestamp("1970-01-01")),
        ("dta", "dta", "%tdDD/NN/CCYY", 366, pd.Timestamp("1961-01-01")),
        ("dta", "dta", "%tcCCYY.NN.DD_HH:MM", 60_000, pd.Timestamp("1960-01-01 00:01")),
        ("xport", "xpt", "DDMMYY10.", 366, pd.Timestamp("1961-01-01")),
        ("xport", "xpt", "TIME8.", 90_000, pd.Timedelta(hours=25)),
    ],
)
def test_dates_and_durations_in_any_display_format(
    tmp_path, writer, ending, form, stored, expected
):
    path, table = tmp_path / f"a.{ending}", pd.DataFrame({"t": [stored, np.nan], "n": [1, 2]})
    getattr(pyreadstat, f"write_{writer}")(table, path, variable_format={"t": form})
    assert read_table(path)["t"].tolist() == [expected, pd.NaT]


def test_a_portable_spss_file(tmp_path):
    pyreadstat.write_por(pd.DataFrame({"AGE": [30.0, 40]}), tmp_path / "a.por")
    assert read_table(tmp_path / "a.por")["AGE"].tolist() == [30, 40]


def test_a_sas_catalogue_beside_its_data_gives_the_labels(tmp_path, monkeypatch):
    """No library writes these two formats, so their readers are stood in for."""
    pyreadstat.write_xport(pd.DataFrame({"sex": [1.0, 2]}), tmp_path / "a.sas7bdat")
    (tmp_path / "formats.sas7bcat").touch()

    def data(stream, **options):
        table, meta = pyreadstat.read_xport(stream, **options)
        meta.variable_to_label = {"sex": "SEX"}
        return table, meta

    catalogue = SimpleNamespace(value_labels={"SEX": {1.0: "male", 2.0: "female"}})
    monkeypatch.setattr(pyreadstat, "read_sas7bdat", data)
    monkeypatch.setattr(pyreadstat, "read_sas7bcat", lambda path, encoding: (None, catalogue))
    with pytest.warns(HowsureWarning, match="formats.sas7bcat"):
        assert read_table(tmp_path / "a.sas7bdat")["sex"].tolist() == ["male", "female"]


@pytest.mark.parametrize("null, word", [("****", "****"), ("-999.25", "-999.2500")])
def test_las_nulls_beside_a_word(read, null, word):
    table = read(LAS.format("2.0", null) + f"100 0.2\n101 {word}\n102 ERR\n", "a.las")
    assert table["NPHI"].isna().tolist() == [False, True, False]


def test_las_3_is_refused_by_name(read):
    with pytest.raises(HowsureError, match=r"LAS 3\.0 cannot be read"):
        read(LAS.format("3.0", -999.25).replace("~A", "~Log_Data") + "100,0.2\n", "a.las")


def workbook(**cells):
    book = openpyxl.Workbook()
    for place, value in cells.items():
        book.active[place] = value
    return book


def saved(book):
    book.save(stream := io.BytesIO())
    return stream.getvalue()


def test_the_first_visible_sheet_is_read_and_the_others_are_named(read):
    book = workbook(A1="lookup", A2="x")
    book.create_sheet("data").append(["age"])
    book["data"].append([30])
    book.active.sheet_state, book.active = "hidden", 1
    with pytest.warns(HowsureWarning, match="'data' is read, and not 'Sheet'"):
        assert read(saved(book), "a.xlsx").to_dict("list") == {"age": [30]}


def test_a_sheets_cells_keep_their_own_types(read):
    book = workbook(B3="dose", B4=1.234, B5="2,5", B6="n/a", C3="id", C4="007", C5=8, C6=9)
    table = read(saved(book), "a.xlsx")
    np.testing.assert_array_equal(table["dose"], [1.234, 2.5, np.nan])
    assert table["id"].tolist() == ["007", 8, 9]


@pytest.mark.parametrize("cells", [None, 1])
def test_a_parquet_folder_comes_whole_and_in_order(tmp_path, cells):
    for part in range(12):
        site = "001" if part < 11 else "__HIVE_DEFAULT_PARTITION__"
        table = pd.DataFrame({"age": [part]}, pd.RangeIndex(part, part + 1, name="person"))
        (tmp_path / f"site={site}").mkdir(exist_ok=True)
        table = table.assign(late="x") if part > 5 else table
        table.to_parquet(tmp_path / f"site={site}" / f"part.{part}.parquet")
    (tmp_path / "_SUCCESS").touch()
    table = pd.concat(read_parts(tmp_path, Options(cells=cells))).fillna("blank")
    assert table.to_dict("list") == {
        "person": list(range(12)),
        "age": list(range(12)),
        "site": ["001"] * 11 + ["blank"],
        "late": ["blank"] * 6 + ["x"] * 6,
    }


def as_parquet(**columns):
    pq.write_table(pa.table(columns), stream := io.BytesIO(), store_schema=False)
    return stream.getvalue()


def as_labelled(function, folder):
    getattr(pyreadstat, function)(
        pd.DataFrame(np.ones((400, 3)), columns=list("abc")), folder / "a"
    )
    return (folder / "a").read_bytes()


OVERSIZED = {
    "far.xlsx": lambda _: saved(workbook(A1="a", XFD1048576=1)),
    "low.xlsx": lambda _: saved(workbook(A1="a", A5000=1)),
    "long.csv": lambda _: b"a,b,c\n" + b"1,2,3\n" * 400,
    "short rows.csv": lambda _: b"a,b,c\n" + b"1\n" * 400,
    "long.csv.gz": lambda _: gzip.compress(b"a\n" + b"1\n" * 600),
    "one cell.csv.gz": lambda _: gzip.compress(b"a\n" + b"x" * 200_000),
    "long.parquet": lambda _: as_parquet(a=np.ones(400), b=np.ones(400), c=np.ones(400)),
    "lists.parquet": lambda _: as_parquet(a=[[0] * 2000]),
    "texts.parquet": lambda _: as_parquet(a=["x" * 1000] * 200),
    "keys.jsonl": lambda _: "".join(f'{{"c{n}": 1}}\n' for n in range(40)).encode(),
    "long.las": lambda _: (LAS.format("2.0", 0) + "1 2\n" * 600).encode(),
    "long.sav": lambda folder: as_labelled("write_sav", folder),
    "long.xpt": lambda folder: as_labelled("write_xport", folder),
}


@pytest.mark.parametrize("name", OVERSIZED)
def test_every_format_obeys_the_limits(name, tmp_path):
    options = Options(limits=Limits(cells=1000, rows=500, unpacked=100_000))
    with pytest.raises(HowsureError, match=r"more than the limit of (1,000 cells|500 rows|0 MB)"):
        read_whole(name, options, io.BytesIO(OVERSIZED[name](tmp_path)))
