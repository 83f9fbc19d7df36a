"""Decision tables as people type them and spreadsheets save them."""

import datetime
import zipfile

import openpyxl
import pandas as pd
import pytest

import treespec
from tests.support.paths import ROOT
from treespec.errors import TreespecError

TRIAGE = ROOT / "examples" / "triage.csv"


def of_cells(*cells, name="x", **options):
    """A table of one feature, whose first row gives "hit"."""
    frame = pd.DataFrame({name: cells, "y": ["hit", *["miss"] * (len(cells) - 1)]})
    return treespec.import_model(frame, target="y", **options)


@pytest.fixture
def of_text(tmp_path):
    def read(text, target="y", **options):
        (tmp_path / "table.csv").write_text(text, "utf-8")
        return treespec.import_model(tmp_path / "table.csv", target=target, **options)

    return read


@pytest.mark.parametrize(
    ("cells", "taken", "left"),
    [
        (
            ["<= 2", "≤2", "=< 2", " < = 2 ", "'<=2", "x <= 2", "＜＝２", "not > 2"],
            [2],
            [2.1, None],
        ),
        (["[1..5)", "[1..5[", "[1, 5)", ">= 1 and < 5", "1 <= x < 5", "[1…5)"], [1, 4.9], [0, 5]),
        (["< 1,5", "<1.5"], [1.4], [1.5]),
        (["> −3 or missing", "> -3, Missing"], [-2, None], [-3]),
        (["1, 5", "in [1, 5]", "1,5,5", "=1, =5", "1 or 5"], [1, 5], [1.5, None]),
        (["not [1..5]", "< 1, > 5", "<1 or >5"], [0, 6], [1, 5, None]),
        (["not a", "!= a", "<> a", "NOT(a)", "not in [a]", "≠a"], ["b"], ["a", None]),
        (["not a, b", "not (a, b)", "not a, not b"], ["c"], ["a", "b", None]),
        (["not a or missing"], ["b", None], ["a"]),
        (["NA, none, ?"], ["NA", "none", "?"], [None, "b"]),
        (['"-", "1-5", "a, b"', "“-”, “1-5”, 'a, b'"], ["-", "1-5", "a, b"], ["a", None]),
        (['"missing"'], ["missing"], [None]),
        (["007, 12"], ["007", "12"], ["7"]),
        (["TRUE", "true", True], [True], [False, None]),
        (["", "-", "–", "'-", None], [3, None], []),
    ],
)
def test_cells(cells, taken, left):
    for cell in cells:
        model = of_cells(cell, "-")
        found = [model.predict({"x": value}) for value in (*taken, *left)]
        assert found == ["hit"] * len(taken) + ["miss"] * len(left), cell


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["1,5"], "list or a number"),
        (["1,000"], "list or a number"),
        (["< 1,000"], "--decimal"),
        *(([cell], r"\[18\.\.65\)") for cell in ("1-5", "1..5", "1 to 5", "[1, 5]", "05-Jan")),
        (["2027-01-05"], "date"),
        (["> 1, < 5"], "overlap"),
        (["[5..1]"], "lower end first"),
        (["< 90%"], "number alone"),
        (["5 kg"], "without its unit"),
        (["65+"], "comparison"),
        (["<= C4"], "ordered: true"),
        *(([cell], "Write -") for cell in ("any", "All", "either", "all others")),
        *(([cell], "Write not a") for cell in ("except a", "all but a", "other than a")),
        *(([cell, "home", "near"], "commas") for cell in ("home/near", "Home and near")),
        (["#NAME?"], "spreadsheet's error"),
        (["a or b"], "commas"),
        (["a, not b"], "mixes"),
        (["not a, missing"], "two ways"),
        (["not known"], "one value"),
        (["a,"], "empty"),
        (["NA", "< 5"], "not a test of numbers"),
        (["many", "2"], "row 2 has a number"),
        (["Aa", "aa"], "only in case"),
    ],
)
def test_ambiguous_cells_are_refused_by_their_place(cells, message):
    with pytest.raises(TreespecError, match=f"row 1, column 'x': .*{message}"):
        of_cells(*cells)


def test_a_value_may_join_words_that_are_not_all_values():
    assert of_cells("radio/tv", "radio").predict({"x": "radio/tv"}) == "hit"


def test_a_unit_is_read_where_the_columns_name_has_it():
    assert of_cells("> 38 °C", "-", name="temp (°C)").predict({"temp (°C)": 38.5}) == "hit"


def test_spellings_that_differ_in_case_are_one_value(of_text, caplog):
    model = of_text("x,n,y\nYes,< 1,Red\nyes,< 2,red\nno,-,green\n")
    assert (model.features["x"].values, model.classes) == (("yes", "no"), ("red", "green"))
    assert "line 2, column 'x': read 'Yes' as 'yes'" in caplog.text


def test_numbers_as_the_target(of_text):
    with pytest.raises(TreespecError, match="--task classification or --task regression"):
        of_text("x,y\na,1\nb,2\n")
    assert of_text("x,y\na,1\nb,2\n", task="classification").classes == (1, 2)
    assert of_text("x,y\na,1\nb,2\n", task="regression").classes is None
    assert of_text("x;y\na;1\nb;2,5\n").predict({"x": "b"}) == 2.5
    with pytest.raises(TreespecError, match="line 3, column 'y': 'n/a' is text"):
        of_text("x,y\na,1.5\nb,n/a\n")


def test_the_row_of_types(of_text):
    model = of_text(
        "grade,age,y\n"
        '"type: category, values: [A, B, C], ordered: true",'
        '"type: number, required: true, range: [0, 120]",\n'
        "<= B,-,yes\n-,-,no\n"
    )
    rows = [("B", 30), ("C", 30), ("new", 30), ("A", None), ("A", 130)]
    found = [model.predict({"grade": grade, "age": age}) for grade, age in rows]
    assert found == ["yes", "no", "no", None, None]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("x,z,y,note\nhome, near,a,red,\nfar,b,green,\n", "line 2 has 5 cells.*quotes"),
        ("x,y\na,\n", "line 2, column 'y': this row decides nothing"),
        ("x,y\na,b\nx,y\n", "repeats the header"),
        ("x,x,y\n> 1,< 5,a\n", "two columns 'x'"),
        ("x,y,comment\na,b,Agreed in May\n", "Name it 'note'"),
        ("id,x,y\n1,a,b\n2,c,d\n", "may be a feature"),
        ("x;y\n< 1.000;a\n", "--decimal"),
        ("x,why\na,b\n", "no target column 'y'"),
        ("x,y\n", "0 rows"),
        ("x,y\na,red.\nb,red\n", "line 2.*only in its last character"),
        ("x,y\na,1.5\nb,2\nTotal,3.5\n", "line 4 looks like totals"),
        ("x,z,y\ntype: number,kg,\n1,2,b\n", "line 2, column 'z': this is the row of types"),
        ('x,y\n"type: category, values: [own]",\nowm,b\n', "line 3.*Did you mean 'own'"),
        ('x,y\n"type: number, required: yes",\n1,b\n', "line 2.*true or false"),
    ],
)
def test_faulty_tables(of_text, text, message):
    with pytest.raises(TreespecError, match=message):
        of_text(text)


def test_every_source_gives_one_model(of_text, tmp_path):
    model = treespec.import_model(TRIAGE, target="triage")
    frame = pd.read_csv(TRIAGE)
    frame.to_excel(tmp_path / "table.xlsx", index=False)
    for source in (frame, tmp_path / "table.xlsx", treespec.read_table(TRIAGE)):
        assert treespec.import_model(source, target="triage") == model
    assert of_text("Triage\n\n" + frame.to_csv(sep=";"), target="triage") == model
    assert model.predict(dict.fromkeys(model.features)) is None
    assert model.tree.notes[0] == "Call the doctor."


def test_merged_cells_and_dates_in_a_workbook(tmp_path):
    book, path = openpyxl.Workbook(), tmp_path / "table.xlsx"
    for row in (["kind", "n", "y"], ["a", 1.125, "one"], [None, "< 0,5", "two"]):
        book.active.append(row)
    book.active.merge_cells("A2:A3")
    book.save(path)
    model = treespec.import_model(path, target="y")
    rows = [("a", 1.125), ("a", 0), ("b", 0)]
    assert [model.predict({"kind": kind, "n": n}) for kind, n in rows] == ["one", "two", None]
    book.active["B2"] = datetime.date(2027, 1, 5)
    book.save(path)
    with pytest.raises(TreespecError, match=r"cell B2 \(column 'n'\): this is the date"):
        treespec.import_model(path, target="y")


def test_the_command_reads_as_its_flags_say_and_reports(cli, tmp_path):
    (tmp_path / "table.csv").write_text("x;y\n< 1.000;1\n< 5;2\n-;3\n")
    flags = ["--target", "y", "--decimal", ",", "--task", "classification"]
    done = cli("import", tmp_path / "table.csv", *flags)
    assert treespec.loads(done.out).predict({"x": 999}) == 1
    assert "line 3 is shadowed: line 2 takes all its inputs. Move it above line 2" in done.err
    assert "nothing filled in gets 3, since line 4" in done.err


def test_a_row_that_several_rows_shadow_gets_an_example(of_text, caplog):
    of_text("x,y\n< 5,a\n>= 5,b\n[4..6],c\n")
    assert "line 4 is shadowed: earlier rows together" in caplog.text


def test_without_a_target_the_header_is_offered(of_text):
    with pytest.raises(TreespecError, match="Choose from 'x', 'y', 'note'"):
        of_text("x,y,note\n< 1,a,\n", target=None)


def test_data_is_refused_and_not_ignored():
    with pytest.raises(TreespecError, match="update --counts-only"):
        treespec.import_model(TRIAGE, target="triage", data={"spo2": [90]})


def test_a_table_of_data_is_pointed_to_fit(caplog):
    of_cells(*range(40))
    assert "use fit" in caplog.text


def test_an_opendocument_sheet_is_refused_by_name(tmp_path):
    with zipfile.ZipFile(tmp_path / "table.ods", "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
    with pytest.raises(TreespecError, match=r"OpenDocument file. Save it as \.xlsx"):
        treespec.import_model(tmp_path / "table.ods", target="y")


@pytest.mark.parametrize(
    ("start", "repeated"),
    [("[", "1.."), ("[", "a;"), ("", "„ "), ("a", " or missing"), ("", '"a",')],
)
def test_a_huge_cell_is_refused_without_backtracking(start, repeated):
    with pytest.raises(TreespecError):
        of_cells(start + repeated * 140_000 + ",,")
