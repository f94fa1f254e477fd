"""A column is read one way, whatever comes first and wherever the parts begin."""

import csv
import io
import logging
import warnings

import numpy as np
import pandas as pd
import pytest

from howsure import HowsureError
from howsure.files import records
from howsure.files.options import Options
from howsure.files.reading import read_parts


def joined(content, **options):
    parts = read_parts("table.csv", Options(**options), io.BytesIO(content))
    return pd.concat(list(parts))


@pytest.mark.parametrize("order", [1, -1])
def test_a_mark_for_thousands_may_come_late(read, order):
    incomes = [*range(700, 1000), 8996, 12500][::order]
    content = "income;bmi\n" + "".join(f"{n:,};22,5\n".replace(",", ".", n > 999) for n in incomes)
    with pytest.raises(HowsureError, match=r"'income'.* 2 of 302 rows.*--decimal"):
        read(content)
    assert read(content, decimal=",")["income"].tolist() == incomes
    assert read(content + "1.200.000;\n")["income"].tolist() == [*incomes, 1_200_000]


def test_a_padded_number_does_not_hide_a_doubtful_mark(read):
    with pytest.raises(HowsureError, match="--decimal"):
        read("income;sex\n0950;f\n1.200;m\n")


def test_ticked_boxes_are_no_decimals_and_settle_no_other_column(read):
    content = 'boxes,income\n"1,2","45,000"\n3,"52,500"\n"2,3",900\n'
    with pytest.raises(HowsureError, match=r"'income'.*--decimal"):
        read(content)
    table = read(content, decimal=".")
    assert table.to_dict("list") == {"boxes": ["1,2", "3", "2,3"], "income": [45000, 52500, 900]}


@pytest.mark.parametrize(
    "cells, expected",
    [
        (["1,5", "2,5", "3"], [1.5, 2.5, 3]),
        (["1,2", "2,1"], [1.2, 2.1]),
        (["2,44", "2,59", "2,50"], [2.44, 2.59, 2.5]),
        (["3,6", "3,8", "4,7", "4"], [3.6, 3.8, 4.7, 4]),
        (["1", "2", "1,2", "2,2"], [1, 2, 1.2, 2.2]),
        (["0,1,2", "2,1"], ["0,1,2", "2,1"]),
        (["(1)", "(2)", "(3)"], ["(1)", "(2)", "(3)"]),
        (["61,2 mL/min", "2D"], ["61.2 mL/min", "2D"]),
        (["14MAR2024:13:05:00"], [pd.Timestamp("2024-03-14 13:05")]),
        (["03.04.2024"], [pd.Timestamp("2024-04-03")]),
        (["03.04.2024", "04.25.2024"], [pd.Timestamp("2024-03-04"), pd.Timestamp("2024-04-25")]),
        (["1.234", "2.345"], [1.234, 2.345]),
        (["1 234,5", "1'200", "\N{MINUS SIGN}3"], [1234.5, 1200, -3]),
        (["12,34,567", "(5.5)", "1E3"], [1234567, -5.5, 1000]),
        (["007", "12"], ["007", "12"]),
        (["1E3", "1A3", "2B1"], ["1E3", "1A3", "2B1"]),
        (["52,1%", "<2,0", "?"], ["52.1 %", "<2.0", "?"]),
        (["$5,200", "$800"], ["5200 $", "$800"]),
        (["50mg", ">6m", "none"], ["50mg", ">6m", "none"]),
        (["TRUE", "false"], [True, False]),
    ],
)
def test_cells_are_read_as_what_they_mean(read, cells, expected):
    assert read("x,y\n" + "".join(f'"{cell}",a\n' for cell in cells))["x"].tolist() == expected


@pytest.mark.parametrize("separator", ",;\t")
@pytest.mark.parametrize("cells", ["1 2 3 1,2 2,3", "1 2 3 2,1 1,3", "0 1 2 0,1 1,2"])
def test_what_could_be_ticks_or_decimals_is_asked_about(read, cells, separator):
    cells = cells.split()
    content = f"id{separator}q\n" + "".join(f'a{separator}"{cell}"\n' for cell in cells)
    with pytest.raises(HowsureError, match=r"'q'.*numbers or ticked boxes"):
        read(content)
    assert read(content, decimal=".")["q"].tolist() == cells
    assert read(content, decimal=",")["q"].tolist() == [float(c.replace(",", ".")) for c in cells]


def test_boxes_count_as_alone_in_any_part():
    content = b"id;q\n" + b"a;1\na;2\n" * 300 + b"a;1,2\n"
    with pytest.raises(HowsureError, match="ticked boxes"):
        joined(content, cells=1)


def test_a_point_in_kronor_may_be_for_thousands(read):
    with pytest.raises(HowsureError, match="--decimal"):
        read("cost\nkr 1.200\nkr 950\n")


@pytest.mark.parametrize("first, dayfirst", [("03/04/2024", True), ("25/04/2024", None)])
def test_a_date_against_its_columns_order_is_refused(read, first, dayfirst):
    with pytest.raises(HowsureError, match=r"day first, and the other.*line 3: '04/25/2024'"):
        read(f"id,seen\n1,{first}\n2,04/25/2024\n", dayfirst=dayfirst)


def test_the_decoding_library_stays_silent(read, monkeypatch, capsys):
    monkeypatch.setattr(
        logging.getLogger("bs4"), "propagate", False
    )  # as without pytest's handlers
    logging.getLogger("bs4.dammit").warning("Some characters could not be decoded")
    assert not capsys.readouterr().err


def test_codes_can_be_kept_as_written(read):
    assert read("icd\n250.1\n250.10\n", text="icd")["icd"].tolist() == ["250.1", "250.10"]


@pytest.mark.parametrize("date", ["15/03/45", "15-Mar-65", "15.03.45 10:30"])
def test_a_two_digit_year_is_never_put_in_the_future(read, date):
    with pytest.raises(HowsureError, match=f"'born' has two-digit years.*line 3: '{date}'"):
        read(f"born,id\n20/01/85,1\n{date},2\n")


def test_one_message_has_every_columns_problem(read):
    with pytest.raises(HowsureError, match=r"(?s)2 columns.*'a'.*--decimal.*'b'.*--dayfirst"):
        read("a;b\n1,234;03/04/2024\n")


def test_a_stated_encoding_is_obeyed(read):
    content = "city,n\nZürich,1\n".encode() + b"Gen\xe8ve,2\n"
    with pytest.raises(HowsureError, match="Line 3 is not utf-8 text"):
        read(content, encoding="utf-8")
    with pytest.raises(HowsureError, match="no encoding 'utf-9'"):
        read(content, encoding="utf-9")
    assert read("a\nŁódź\n".encode("cp1250"), encoding="cp1250")["a"][0] == "Łódź"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "cp1252"])
@pytest.mark.parametrize("opening", range(40, 46))
def test_the_encoding_of_a_long_file_is_found_from_its_opening(
    read, monkeypatch, encoding, opening
):
    monkeypatch.setattr("howsure.files.text.OPENING_BYTES", opening)
    assert read(("a\n" + "éé\n" * 50).encode(encoding))["a"].tolist() == ["éé"] * 50


def test_a_long_cell_and_a_long_file_without_newlines(read, monkeypatch):
    assert len(read(f'id,note\n1,"{"x" * 200_000}"\n2\n')["note"][0]) == 200_000
    monkeypatch.setattr("howsure.files.text.LONGEST_LINE", 1000)
    assert len(read("id,age\r" + "1,30\r" * 5000)) == 5000


WORDS = ["Bern", "Zürich", "a, b", 'say "hi"', "x;y", "two\nlines", "None", "total", "average"]


def any_table(rng):
    """Columns of every kind. What settles a column's style is in one row, anywhere."""
    rows = int(rng.choice([3, 30, 450]))
    days = pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(12, size=rows), "D")
    columns = {
        "count": (rng.integers(0, 50, rows), 7),
        "income": (rng.integers(0, 90_000, rows), 1_200_000),
        "ratio": (rng.integers(1000, 9999, rows) / 1000, 0.25),
        "city": (rng.choice(WORDS, rows), "Chur"),
        "seen": (days, pd.Timestamp("2020-02-25")),
        "code": (rng.integers(10, 99, rows).astype(str), "007"),
    }
    table = {"id": pd.Series([f"p{n}" for n in range(rows)])}
    for name in rng.permutation(list(columns))[: rng.integers(2, 7)].tolist():
        cells, telling = columns[name]
        table[name] = pd.Series(cells).mask(rng.random(rows) < rng.choice([0, 0.3]))
        table[name].iloc[rng.integers(rows)] = telling
    return pd.DataFrame(table)


def in_any_style(table, rng):
    marks = str.maketrans(".,", rng.choice([".,", ",.", ", ", ".'"]))
    date = rng.choice(["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%Y", "%d %b %Y", "%d.%m.%Y"])
    blank, grouping = rng.choice(["", "NA", "N/A", "."]), rng.choice(["", ","])

    def written(cell):
        if pd.isna(cell):
            return blank
        if isinstance(cell, pd.Timestamp):
            return cell.strftime(date)
        return cell if isinstance(cell, str) else f"{cell:{grouping}.10g}".translate(marks)

    rows = [list(table), *([*map(written, row)] for row in table.itertuples(index=False))]
    above = [[], [["Clinic export"]], [["Clinic export"], []]][rng.integers(3)]
    below = [[], [[]], [[], ["Printed by the clinic's office"]], [[""] * 3] * 300][rng.integers(4)]
    writer = csv.writer(
        text := io.StringIO(),
        delimiter=rng.choice(list(",;\t|")),
        lineterminator=rng.choice(["\n", "\r\n"]),
        quoting=rng.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]).item(),
    )
    writer.writerows([*above, *rows, *below])
    return text.getvalue().encode(rng.choice(["utf-8", "utf-8-sig", "utf-16", "cp1252"]))


@pytest.mark.parametrize("seed", range(150))
def test_any_table_in_any_style_reads_back_whole_or_streamed(seed, monkeypatch, read):
    rng = np.random.default_rng(seed)
    table = any_table(rng)
    content = in_any_style(table, rng)
    with warnings.catch_warnings(action="ignore"):
        whole = joined(content)
        monkeypatch.setattr("howsure.files.straight.LEAST_BYTES", 0)
        pd.testing.assert_frame_equal(read(content), table, check_dtype=False)
        monkeypatch.setattr(records, "BLOCK_CHARACTERS", int(rng.integers(1, 3000)))
        monkeypatch.setattr(records, "BLOCK_CHARACTERS_PER_COLUMN", 0)
        streamed = joined(content, cells=int(rng.integers(1, 8000)))
    pd.testing.assert_frame_equal(whole.reset_index(drop=True), table, check_dtype=False)
    pd.testing.assert_frame_equal(streamed, whole, check_dtype=False)


@pytest.mark.parametrize("odd", ["0x1F", "-" + "9" * 16])
def test_an_odd_whole_number_counts_the_same_in_any_part(odd, monkeypatch):
    content = "\n".join(["x", "1%", *["12"] * 400, odd, *["12"] * 400]).encode()

    def parts(**options):
        return pd.concat(read_parts("a.csv", Options(**options), io.BytesIO(content)))

    whole = parts()
    monkeypatch.setattr(records, "BLOCK_CHARACTERS", 30)
    monkeypatch.setattr(records, "BLOCK_CHARACTERS_PER_COLUMN", 0)
    pd.testing.assert_frame_equal(parts(cells=1), whole)
    assert odd in whole["x"].tolist()
