"""A row is never lost: where a table starts and ends."""

import io

import pytest

from howsure import HowsureError, HowsureWarning
from howsure.files.options import Options
from howsure.files.reading import read_whole

PEOPLE = "id,age,sex,note\n" + "".join(f"{100 + n},{30 + n},{'fm'[n % 2]},\n" for n in range(15))
MEASURED = "id,age,crp\n" + "".join(f"P{n},{20 + n},{3.1 + n / 10:.1f}\n" for n in range(30))


@pytest.mark.parametrize(
    "content, rows",
    [
        ("name,city\nAnn,Bern\n,\nBo,Chur\nCy,Bern\n", 4),
        ("name,city\nAnn,Bern\n\nBo,Chur\n1,2\n", 3),
        ("name,,city\nAnn,f,Bern\nBo,m,Chur\nCy,m,Sion\n", 3),
        (",name\n0,Ann\n1,Bo\n", 2),
        ("name,age,city\nAnn,,Bern\nBo,unknown,Chur\nCy,30,Sion\nDi,40,Sion\n", 4),
        ("name,a,b,c\nAnn,refused,refused,refused\nBo,1,2,3\nCy,2,3,4\n", 3),
        ("name,a,b,c\nAnn,refused,not asked,skipped\nBo,1,2,3\nCy,2,3,4\n", 3),
        (PEOPLE + "119b,,,\n", 16),
        (PEOPLE + ",,,\n119b,,,\n", 17),
        (PEOPLE + "119,,,withdrew before the first visit\n", 16),
        (PEOPLE + "\n131,,,moved away before visit\n", 16),
        ("id,a,b,c,d,e,f,g,h\n" + "P1,1,2,3,4,5,6,7,8\n" * 9 + "P99,refused,refused,,,,,,\n", 10),
        (MEASURED + "Sum,41,2.2\n", 31),
        (MEASURED + "Mean,41,2.2\nMax,49,6.0\n", 32),
        ("name,age,sex\nAnn,30,f\nBo,40,m\nMary Jo,,\n", 3),
        ("name,age,sex\nAnn,30,f\nBo,40,m\n\nMary Jo,,\n", 3),
        ("name,age,sex,note\nAnn,30,f,\nBo,40,m,\nMary Jo,,,moved away in May\n", 3),
        ("rating,age\ngood,30\npoor,41\ngood,28\naverage,52\n", 4),
        ("surgery,age\n" + "partial,30\n" * 20 + "total,52\n", 21),
        ("id,height\n1,5'10\"\n2,6'1\"\n3,5'2\"\n", 3),
    ],
)
def test_every_row_is_kept(read, content, rows):
    table = read(content)
    assert len(table) == rows
    assert content.split("\n")[0].split(",")[-1] == table.columns[-1]


@pytest.mark.parametrize(
    "notes",
    [
        "Total,555,,\n",
        "Mean,37,,\nTotal,555,,\n",
        "\nExported by the clinic,,,\n",
        ",,,\nAges are at the first visit\n\nPrinted on Monday\n",
        "Source: the clinic\n",
        "Total,555,,\n\n* as reported\n" + ",,,\n" * 500,
    ],
)
def test_what_is_set_off_or_a_total_is_a_note(read, notes):
    with pytest.warns(HowsureWarning, match="From line 1[78] on"):
        assert len(read(PEOPLE + notes)) == 15


@pytest.mark.parametrize(
    "summary",
    [
        "Total (n=30),1035,136.5\n",
        "Summe,1035,136.5\n",
        ",,\n,1035,136.5\n",
        "Mean,34.5,4.55\nSD,8.8,0.88\n",
        ",,\nMean,34.5,4.55\nSD,8.8,0.88\n",
    ],
)
def test_a_total_is_known_by_its_arithmetic(read, summary):
    with pytest.warns(HowsureWarning, match="taken for notes"):
        assert len(read(MEASURED + summary)) == 30


@pytest.mark.parametrize("last, rows", [("Total,20100", 200), ("Mean,100.5", 200), ("Sum,41", 201)])
def test_a_total_under_a_long_table(read, last, rows, recwarn):
    assert len(read("id,n\n" + "".join(f"P{n},{n}\n" for n in range(1, 201)) + last)) == rows


def test_a_total_may_have_any_exponent(read):
    assert len(read("name,x\na,1\nb,2\nTotal,9e" + "9" * 25 + "\n")) == 3
    with pytest.warns(HowsureWarning, match="taken for notes"):
        assert len(read("name,x\na,1040\nb,1440\nTotal,2.5e3\n")) == 2


def test_scattered_words_under_a_table_are_notes(read):
    table = "name,a,b,c,d,e\n" + "Ann,1,2,3,4,5\n" * 5 + "Bo,refused,,,,6\n"
    with pytest.warns(HowsureWarning, match="From line 8 on"):
        assert len(read(table + "Typed,,,,,\n,,by the,office,,\n")) == 6


def test_a_total_under_a_category_is_known_by_its_sum(read):
    with pytest.warns(HowsureWarning, match="taken for notes"):
        assert len(read("site,cases\na,3\nb,4\na,5\nTotal,12\n")) == 3


@pytest.mark.parametrize("line", [2, 9, 16])
def test_a_stray_separator_is_reported_on_its_line(read, line):
    lines = PEOPLE.replace(",\n", ",none\n").splitlines()
    lines[line - 1] = lines[line - 1].replace(",", ",Smith, Jo,", 1)
    with pytest.raises(HowsureError, match=f"Line {line} has more cells"):
        read("\n".join(lines))


@pytest.mark.parametrize("later", ["", '5,say "hi" now\n'])
def test_a_stray_quote_swallows_no_rows(read, later):
    with pytest.raises(HowsureError, match="Line 202 opens a quote"):
        read("id,note\n" + "1,fine\n" * 200 + '2,"so-so\n3,fine\n' + later)


def test_qualtrics_rows_become_wording(read):
    head = 'Q1,Q2\nHow old are you?,Do you smoke?\n"{""ImportId"":""QID1""}","{""ImportId"":""2""}"'
    with pytest.warns(HowsureWarning, match="Line [23] is taken for"):
        table = read(f"{head}\n30,yes\n40,no\n")
    assert table.to_dict("list") == {"Q1": [30, 40], "Q2": ["yes", "no"]}
    assert table.attrs == {"labels": {"Q1": "How old are you?", "Q2": "Do you smoke?"}}


@pytest.mark.parametrize("units", [",m,g/cm3", "-,(m),[g/cm3]"])
def test_a_row_of_units_becomes_units(read, units):
    with pytest.warns(HowsureWarning, match="Line 2 is taken for the columns' units"):
        table = read(f"well,depth,density\n{units}\nA,100,2.5\nB,101,2.4\n")
    assert table["depth"].tolist() == [100, 101]
    assert table.attrs == {"units": {"depth": "m", "density": "g/cm3"}}


@pytest.mark.parametrize("first", ["P1,n/d", "P1,#DIV/0!", "P1,(missing)", "-,-", ",-"])
def test_a_first_row_without_known_units_is_a_row(read, first):
    table = read(f"id,crp\n{first}\nP2,20.5\nP3,3.5\nP4,5\n")
    assert table["crp"].tolist() == [first.split(",")[1], "20.5", "3.5", "5"]
    assert not table.attrs


def test_only_figures_have_units(read):
    with pytest.warns(HowsureWarning, match="units"):
        table = read("name,alt,phi\nin full,U/L,unitless\nAnn,20,0.1\nBo,30,0.2\n")
    assert table.attrs == {"units": {"alt": "U/L", "phi": "unitless"}}


def test_repeated_names_get_suffixes(read):
    assert list(read("why,a,why,why_2,why\n1,2,3,4,5\n")) == ["why", "a", "why_3", "why_2", "why_4"]


@pytest.mark.parametrize("content", ["63,1,145,?\n67,1,160,3\n", "Ann,30,70\nBo,40,80\n"])
def test_a_file_without_a_header_says_so(read, content):
    with pytest.raises(HowsureError, match=r"Line 1 looks like data.*--no-header"):
        read(content)
    table = read(content, header=False)
    assert (len(table), table.columns[0]) == (2, "x0")


def test_labels_without_a_header_say_so(read):
    with pytest.raises(HowsureError, match="Line 1 looks like data"):
        read("red,round\nblue,flat\n" * 5)


@pytest.mark.parametrize(
    "header",
    [
        "land,2019,2020,2021",
        "country,2000,2005,2010",
        "id,0,6,24",
        "rat,5 mg,10 mg,20 mg",
        "site,2024-01-01,2024-02-01,2024-03-01",
    ],
)
def test_figures_can_be_names(read, header):
    with pytest.warns(HowsureWarning, match="taken for the header"):
        table = read(f"{header}\nc1,5,3,12\nc2,6,9,14\n")
    assert (list(table), len(table)) == (header.split(","), 2)


def test_the_header_and_the_last_row_can_be_stated(read):
    table = read(f"a;b;c;d\n{PEOPLE}one,more,thing,here,too\n", header=2, last_row=17)
    assert table.shape == (15, 4)


def test_known_names_find_the_header():
    content = b"site,Bern\nname,ill\nAnn,ill\nBo,well\n"
    with pytest.warns(HowsureWarning, match="header is taken to be line 2"):
        table = read_whole("a.csv", Options(known=("ILL",)), io.BytesIO(content))
    assert table.to_dict("list") == {"name": ["Ann", "Bo"], "ill": ["ill", "well"]}


def test_details_of_an_export_above_a_narrow_table(read):
    with pytest.warns(HowsureWarning, match="header is taken to be line 4"):
        table = read("Exported,2024-01-31\nBy,Jo\n\nname,age\nAnn,30\nBo,40\nCy,50\n")
    assert table["age"].tolist() == [30, 40, 50]
