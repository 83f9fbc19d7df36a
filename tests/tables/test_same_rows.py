"""Every command and function sees the same rows of an awkward file."""

import io
import sys

import pandas as pd
import pytest

import treespec
from tests.support.paths import ROOT, library
from treespec.errors import DataError
from treespec.learning.updating.retraining import update_report
from treespec.tables.sources import as_table, read_table

APPROVAL = ROOT / "examples" / "approval.yaml"
ROWS = "1000,30,own,yes,1\n,,,,\n\n50000,19,rent,no,2\n61000,50,free,yes,3\n2000,41,rent,no,4\n"
HEADER, END = "income,age,housing,approved,visits\n", ",,,,\nTotal,,,,10\n,,,,\n"
TITLES = {
    "export details": "Applicants,exported,2024-01-31,by,Sales\n",
    "sentence": "Applicants, by income, age, housing type, outcome, and visits\n",
    "like a header": "Applicants,of,the,northern,branch\n",
}
# The rows that the file stands for.
FRAME = pd.read_csv(io.StringIO(HEADER + ROWS))
PREDICTIONS = ["yes", "no", "no", "yes", "no"]


@pytest.fixture(params=TITLES)
def path(request, saved):
    return saved(TITLES[request.param] + HEADER + ROWS + END)


@pytest.fixture
def model():
    return treespec.load(APPROVAL)


def ways_to_pass(path):
    return path, read_table(path), FRAME


def test_predict(path, model, cli):
    lines = cli("predict", APPROVAL, path).out.splitlines()
    assert [line.split(",")[-1] for line in lines[1:]] == PREDICTIONS
    for data in ways_to_pass(path):
        assert list(model.predict(data)) == PREDICTIONS


def test_evaluate(path, model, cli):
    printed = cli("evaluate", APPROVAL, path).out
    for data in ways_to_pass(path):
        assert f"{treespec.evaluate(model, data)}\n" == printed


def test_rules(path, model, cli):
    printed = cli("rules", APPROVAL, "--data", path).out
    for data in ways_to_pass(path):
        assert treespec.rules(model, data=data).format("text") == printed


def test_diff(path, model, cli, saved):
    new = saved(APPROVAL.read_text().replace("42000", "55000"), "new.yaml")
    printed = cli("diff", APPROVAL, new, "--data", path).out
    assert "5 rows" in printed
    for data in ways_to_pass(path):
        assert treespec.diff(model, treespec.load(new), data).format("text") == printed


def test_render(path, model, cli):
    for row in range(len(FRAME)):
        printed = cli("render", APPROVAL, "--format", "dot", "--data", path, "--row", row + 1).out
        for data in ways_to_pass(path):
            lit = as_table(data, list(model.features)).rows(row, row + 1)
            assert treespec.render(model, format="dot", row=lit) == printed
    assert "Choose from 1 to 5" in cli("render", APPROVAL, "--data", path, "--row", 6).err


def test_update(path, model, cli):
    done = cli("update", APPROVAL, path)
    for data in ways_to_pass(path):
        updated = treespec.update(model, data)
        assert treespec.dumps(updated) == done.out
        assert update_report(model, updated, data).format() in done.err


@pytest.mark.parametrize("title", ["export details", "sentence"])
def test_fit(title, saved, cli):
    path = saved(TITLES[title] + HEADER + ROWS + END)
    done = cli("fit", path, "--target", "approved", "--prune", "none")
    assert "1 of 5 rows" in done.err
    for data in (path, read_table(path), FRAME.dropna()):
        assert treespec.dumps(treespec.fit(data, target="approved", prune="none")) == done.out


def test_fit_names_the_header_where_a_title_looks_like_one(saved):
    with pytest.raises(DataError, match=r"Line 2 has that name.*--header-line"):
        treespec.fit(saved(TITLES["like a header"] + HEADER + ROWS), target="approved")


def test_an_empty_row_does_not_hide_an_identifier(saved):
    rows = "".join(f"{n},{n % 3},{'ab'[n % 2]}\n" for n in range(20)).replace("\n", "\n,,\n", 1)
    assert list(treespec.fit(saved("id,x,y\n" + rows), target="y").features) == ["x"]


def test_a_sheet(tmp_path, model, cli):
    book = library("openpyxl").Workbook()
    for line in (TITLES["like a header"] + HEADER + ROWS + END).splitlines():
        book.active.append([int(c) if c.isdigit() else c or None for c in line.split(",")])
    book.save(path := tmp_path / "t.xlsx")
    expected = ["yes", "no", "yes", "no"]  # A sheet's empty row is like a blank line.
    assert [
        line.split(",")[-1] for line in cli("predict", APPROVAL, path).out.split()[1:]
    ] == expected
    assert list(model.predict(path)) == list(model.predict(read_table(path))) == expected


@pytest.mark.parametrize("blocks", ["one block", "small_blocks"])
def test_empty_rows_at_the_end_of_a_table_of_features(blocks, request, saved, model, cli):
    if blocks == "small_blocks":
        request.getfixturevalue(blocks)
    path = saved("income,age,housing\n" + '1,2,"own"\n\n' * 20 + ",,\n" * 30)
    table = read_table(path)
    assert cli("predict", APPROVAL, path).out.count("\n") == 51
    for data in (path, table, table):
        assert list(model.predict(data)) == ["yes"] * 20 + ["no"] * 30
    assert as_table(table, list(model.features)).lines[[1, -1]].tolist() == [4, 71]


@pytest.mark.parametrize(("total", "n_rows"), [(120, 60), (7, 61)])
def test_totals_of_a_column_that_the_model_does_not_read(
    total, n_rows, saved, cli, small_blocks, monkeypatch, caplog
):
    text = "firm,visits,income,age,housing\n" + "Sum Ltd,2,1,2,own\n" * 60 + f"Total,{total},,,\n"
    said = "Skipped the totals in line 62" if n_rows == 60 else "Line 62 of"
    assert len(read_table(saved(text))) == n_rows
    assert said in caplog.text
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(text.encode())))
    for source in (saved(text), "-"):
        done = cli("predict", APPROVAL, source)
        assert done.out.count("\n") == 1 + n_rows
        assert done.err.count(said) == 1
