"""The predict command."""

import csv
import gzip
import io

import pytest

import treespec
from tests.support.paths import ROOT
from tests.support.random_models import KINDS, random_model
from treespec.tables.cells import read_word

APPROVAL = ROOT / "examples" / "approval.yaml"
HEADER = "income,age,housing"


def test_every_row_and_cell_passes_through_as_it_is(saved, cli, small_blocks):
    rows = {
        ' own ,"007", 1.50 ,"a\r\n""b""",30': "yes",
        'rent,=1+1,NA,5" disk,3e1': "no",
        ",,50000,é,19.0": "no",
    }
    header = "Housing ,id,INCOME,note,age"
    done = cli("predict", APPROVAL, saved("\r\n".join([header, *list(rows) * 9])))
    lines = [f"{row},{label}\n" for row, label in rows.items()]
    assert (done.out, done.err) == (f"{header},prediction\n" + "".join(lines * 9), "")


@pytest.mark.parametrize("kind", KINDS)
def test_it_agrees_with_the_api_on_edge_cases(kind, tmp_path, cli):
    model, spec, cases = random_model(3, kind), tmp_path / "m.yaml", tmp_path / "cases.csv"
    treespec.save(model, spec)
    cli("cases", spec, "-o", cases, "--limit", 60)
    done = cli("predict", spec, cases, "--raw-labels", *["--proba"] * bool(model.classes))
    rows = list(csv.DictReader(io.StringIO(done.out, newline="")))
    assert rows, done.err
    for row in rows:
        assert read_word(row["prediction_2"]) == read_word(row["prediction"])
        assert read_word(row["prediction"]) is not None or row["prediction_2"] == row["prediction"]
    assert len(rows) == len(treespec.cases(model, 60))


def test_added_columns_follow_the_files_separator_and_decimal_mark(saved, cli):
    path = saved("income;age;housing\n42000,5;20;own\n")
    assert cli("predict", APPROVAL, path, "--proba", "--explain").out.splitlines() == [
        "income;age;housing;prediction;proba_no;proba_yes;explanation",
        f"42000,5;20;own;no;{6 / 7};{1 / 7};income > 42000 and age < 21".replace(".", ","),
    ]


def test_an_existing_prediction_is_kept(saved, cli):
    done = cli("predict", APPROVAL, saved(f"{HEADER},Prediction,prediction_2\n1,2,own,a,b\n"))
    assert done.out == f"{HEADER},Prediction,prediction_2,prediction_3\n1,2,own,a,b,yes\n"
    assert "end in _3" in done.err


def test_unseen_values_and_undecided_rows_are_reported(saved, cli, small_blocks):
    spec = """
    treespec: 1
    features: {home: {type: category, values: [own, rent]}}
    tree: {home is own: 1.5, home is rent: -2}
    """
    path = saved("id,home\n" + "1,own\n" * 40 + "2,rnet\n3,boat\n4,\n5,rent\n" * 10)
    done = cli("predict", saved(spec, "m.yaml"), path)
    assert done.out.endswith("2,rnet,\n3,boat,\n4,,\n5,rent,-2.0\n")
    assert "in 20 of 80 rows: 'rnet' (did you mean 'rent'?), 'boat'." in done.err
    assert "No prediction for 30 of 80 rows, first row 41" in done.err


def test_empty_cells_are_a_row_except_where_a_spreadsheet_left_them(saved, cli, small_blocks):
    assert cli("predict", APPROVAL, saved(f"{HEADER}\n,,\n\n")).out.endswith("prediction\n,,,no\n")
    done = cli(
        "predict", APPROVAL, saved(f"id,{HEADER}\n" + (",,,\n" * 50 + "7,1,2,own\n") + ",,,\n" * 50)
    )
    assert done.out == f"id,{HEADER},prediction\n" + ",,,,no\n" * 50 + "7,1,2,own,yes\n"
    assert "empty rows from line 53" in done.err


def test_a_table_without_a_header(saved, cli):
    done = cli("predict", APPROVAL, saved("1,2,own\n"), "--names", HEADER)
    assert done.out == f"{HEADER},prediction\n1,2,own,yes\n"
    assert "--names" in cli("predict", APPROVAL, saved("1,2,own\n")).err


@pytest.mark.parametrize(
    ("label", "written"),
    [("<=50K", "<=50K"), ("-1", "-1"), ("+", "+"), ("=A1", "'=A1"), ("-ve", "'-ve"), ("@x", "'@x")],
)
def test_only_labels_that_would_run_as_formulas_are_guarded(label, written, saved, cli):
    spec = saved(f"treespec: 1\nclasses: ['{label}']\nfeatures: {{}}\ntree: '{label}'", "m.yaml")
    done = cli("predict", spec, path := saved("id\n1\n"))
    assert done.out == f"id,prediction\n1,{written}\n"
    assert ("--raw-labels" in done.err) == (written != label)
    assert cli("predict", spec, path, "--raw-labels").out == f"id,prediction\n1,{label}\n"


def test_output_files(saved, cli, tmp_path):
    path = saved(f"{HEADER}\n1,2,own\n")
    cli("predict", APPROVAL, path, "--bom", "-o", tmp_path / "out.csv.gz")
    text = gzip.decompress((tmp_path / "out.csv.gz").read_bytes()).decode()
    assert text == "\ufeff" + cli("predict", APPROVAL, path).out
    assert (
        "not in the .xlsx format" in cli("predict", APPROVAL, path, "-o", tmp_path / "out.xlsx").err
    )
    assert "overwrite the input" in cli("predict", APPROVAL, path, "-o", path).err


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (f"{HEADER}\n" + "1,2,own\n" * 99 + "\n1,x,own\n", "row 100 (line 102), column 'age': 'x'"),
        ("incme,age,housing\n", "no column 'income'. Did you mean 'incme'?"),
        (f"{HEADER},age\n1,2,own,3\n", "2 columns named 'age'"),
    ],
    ids=["late cell", "absent column", "repeated column"],
)
def test_bad_input_leaves_the_old_output(text, message, saved, cli, tmp_path, small_blocks):
    output = saved("old", "out.csv")
    done = cli("predict", APPROVAL, saved(text), "-o", output)
    assert done.code == 2
    assert message in done.err
    assert output.read_text() == "old"
    assert len(list(tmp_path.iterdir())) == 2
