"""A column is read at prediction as it was in training."""

import io

import numpy as np
import pandas as pd
import pytest

from howsure import HowsureError, read_table
from howsure.columns import Codebook, Schema
from howsure.columns.units import factor
from howsure.files.expected import expecting
from howsure.files.options import Options
from howsure.files.reading import read_whole
from howsure.saved.columns import read_schema, write_schema


def table_of(cells, **attrs):
    table = pd.DataFrame({"x": cells})
    table.attrs = {kind: {"x": own} for kind, own in attrs.items()}
    return table


def learned(table):
    """The schema, as it comes back from a saved model."""
    return read_schema(write_schema(Schema.learn(table, True, codebook=Codebook.of(table))))


def from_text(content, options=None):
    return read_whole("table.csv", options or Options(), io.BytesIO(content.encode()))


def values(schema, table):
    return schema.read(table).values[0].tolist()


def test_a_model_that_learned_decimal_commas_takes_no_point_for_decimal(run, tmp_path):
    incomes = range(1234, 90_000, 1111)
    rows = [f"{n // 1000}.{n % 1000:03}\t{n // 10_000},{n % 97:02}\n" for n in incomes]
    (tmp_path / "de.tsv").write_text("income\ty\n" + "".join(rows))
    run("fit", "de.tsv", "--target", "y", "--decimal", ",", "-o", "model")
    assert "--decimal" in run("predict", "model", "de.tsv", fails=True)
    found = pd.read_csv(io.StringIO(run("predict", "model", "de.tsv", "--decimal", ",")[0]))
    np.testing.assert_allclose(found["mean"], np.array(incomes) / 10_000, atol=0.3)


def test_a_model_that_learned_the_month_first_takes_no_day_for_first():
    schema = learned(from_text("x\n" + "".join(f"04.{day}.2024\n" for day in range(10, 30))))
    with pytest.raises(HowsureError, match="--monthfirst"):
        from_text("x\n03.04.2024\n", expecting(schema, Options()))


def test_a_workbooks_percentages_are_never_a_hundred_times_too_small(tmp_path):
    schema = learned(table_of([f"{n}.5%" for n in range(95)]))

    def workbook(*cells):
        pd.DataFrame({"x": cells}).to_excel(tmp_path / "new.xlsx", index=False)
        return read_table(tmp_path / "new.xlsx")

    with pytest.raises(HowsureError, match=r"'x' in %.*Save the sheet as CSV"):
        schema.read(workbook(0.9, 0.1, 1.2))
    assert values(schema, workbook(90, 10, 0.5)) == [90, 10, 0.5]
    with pytest.warns(UserWarning, match="units"):
        assert values(schema, workbook("fraction", 0.9, 0.1)) == pytest.approx([90, 10])


def test_only_numbers_in_use_keep_a_unit():
    table = pd.DataFrame({"note": [f"n{n}" for n in range(30)], "x": range(30)})
    table.attrs["units"] = {"note": "Olga Ivanova", "x": "kg"}
    assert learned(table).codebook.units == {"x": "kg"}


def test_times_have_one_form():
    short, long = [f"59:{n:02}" for n in range(30)], [f"1:02:{n:02}" for n in range(40)]
    with pytest.raises(HowsureError, match=r"'59:00'.*one form"):
        learned(table_of(short + long))
    with pytest.raises(HowsureError, match=r"'59:30'.*one form"):
        learned(table_of(long)).read(table_of(["59:30"]))
    schema = learned(table_of([f"9:{n:02} PM" for n in range(30)]))
    assert values(schema, table_of(["9:30 PM", "12:15 AM", "21:45"])) == [21.5, 0.25, 21.75]


@pytest.mark.parametrize("labels", [["1:10", "1:20", "1:40"], ["01:01", "02:01", "24:02"]])
def test_a_few_repeated_values_with_a_colon_are_labels(labels):
    assert list(learned(table_of(labels * 40)).columns[0].levels) == labels


def test_codes_that_are_also_labels_are_settled_for_the_column():
    labels = {1: "0", 2: "1", 3: "2", 4: "3 or more"}
    schema = learned(table_of(pd.Categorical(list(labels.values()) * 20), codes=labels))
    assert values(schema, table_of([1, 2, 3, 4])) == [0, 1, 2, 3]
    assert values(schema, table_of([1, 2, 3, 4, 0]))[:4] == [0, 1, 2, 3]
    assert values(schema, table_of([0, 0, 1, 2, 4]))[:4] == [0, 0, 1, 2]
    assert values(schema, table_of(["1"])) == [1]  # as the page sends it
    for cells in ([1, 2], [1, 2, 4], [0, 0, 1, 4, 4]):
        with pytest.raises(HowsureError, match="1 could be a label, or the code for '0'"):
            schema.read(table_of(cells))
    with pytest.raises(HowsureError, match="could be a label"):
        schema.read(from_text("x\n1\n2\n", expecting(schema, Options())))


def test_a_code_is_blank_in_another_unit_too():
    schema = learned(table_of(np.linspace(50, 110, 61), units="kg"))
    cells = schema.read(table_of([999, 200, 99], units="lb"))
    np.testing.assert_allclose(cells.values[0], [np.nan, 90.718, 44.906], atol=1e-3)
    assert cells.unfamiliar[0, 0]


@pytest.mark.parametrize(
    "given, wanted, expected",
    [
        ("mPa", "MPa", 1e-9),
        ("MPA", "MPa", 1),
        ("D", "mD", 1000),
        ("DECP", "V/V", 1),
        ("y", "years", 1),
        ("Mg/m3", "g/cm3", 1),
    ],
)
def test_units_convert(given, wanted, expected):
    assert factor(given, wanted) == pytest.approx(expected)
