"""Parquet, Excel, Arrow and Polars."""

import datetime
import sys

import pandas as pd
import pytest

import treespec
from tests.support.paths import ROOT, library
from treespec.errors import TreespecError
from treespec.tables import read_table

APPROVAL = ROOT / "examples" / "approval.yaml"
FRAME = pd.DataFrame(
    {
        "income": [100.5, None, 50000.0, 61000.0, 0.1, 99999.0],
        "age": [30, 41, 19, 50, 22, 35],
        "housing": ["rent", "own", "own", None, "free", "own"],
        "approved": ["no", "yes", "no", "yes", "no", "yes"],
    }
)


def spec_of(data):
    return treespec.dumps(treespec.fit(data, target="approved", prune="none"))


def workbook(path, **sheets):
    book = library("openpyxl").Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(path)
    return path


@pytest.mark.parametrize(("suffix", "needs"), [("parquet", "pyarrow"), ("xlsx", "openpyxl")])
def test_files_give_the_frames_model_and_predictions(suffix, needs, tmp_path, cli, monkeypatch):
    library(needs)
    path = tmp_path / f"table.{suffix}"
    if suffix == "parquet":
        FRAME.set_axis([9, 3, 5, 1, 0, 7]).to_parquet(path)
    else:
        FRAME.to_excel(path, index=False, startrow=2)
    assert spec_of(path) == spec_of(FRAME)
    lines = cli("predict", APPROVAL, path).out.splitlines()
    assert lines[:3] == [",".join([*FRAME, "prediction"]), "100.5,30,rent,no,no", ",41,own,yes,yes"]
    assert [line.split(",")[-1] for line in lines[1:]] == list(FRAME["approved"])

    path.with_stem("cut").write_bytes(path.read_bytes()[:200])
    assert "again" in cli("predict", APPROVAL, path.with_stem("cut")).err
    monkeypatch.setitem(sys.modules, needs, None)
    assert f"pip install {needs}" in cli("predict", APPROVAL, path).err


def test_arrow_and_polars_tables():
    pyarrow, polars = library("pyarrow"), library("polars")
    arrow = pyarrow.table(FRAME)
    frame = polars.from_arrow(arrow)
    for data in (arrow, frame, frame.with_columns(polars.col("housing").cast(polars.Categorical))):
        assert spec_of(data) == spec_of(FRAME)
        assert list(treespec.load(APPROVAL).predict(data)) == list(FRAME["approved"])


def test_typed_cells_keep_their_digits_and_text_stays_text(tmp_path, cli):
    library("pyarrow")
    extra = {"id": pd.array([2**60 + 1, None], "Int64"), "note": ["=1+1", "a,\nb"], "n": [-1, -2]}
    FRAME[:2].assign(**extra).to_parquet(tmp_path / "t.parquet")
    out = cli("predict", APPROVAL, tmp_path / "t.parquet").out
    assert out.endswith(f'100.5,30,rent,no,{2**60 + 1},\'=1+1,-1,no\n,41,own,yes,,"a,\nb",-2,yes\n')


def test_sheets(tmp_path, caplog):
    rows = [["Title"], [], ["code", "day", "n"], ["007", datetime.date(2024, 1, 31), 1.234], ["8"]]
    path = workbook(tmp_path / "t.xlsx", First=[["a"], [1]], Second=rows)
    assert read_table(path).names == ["a"]
    assert "such as 'Second', use --sheet" in caplog.text
    table = read_table(path, sheet="Second", decimal=",")
    assert [table.column(name)[0] for name in table.names] == ["007", "2024-01-31", 1.234]
    assert "row 2 (line 5)" in table.place("n", 1)
    with pytest.raises(TreespecError, match="Did you mean 'Second'"):
        read_table(path, sheet="second")


def test_a_formula_without_a_value_is_not_taken_for_a_gap(tmp_path):
    with pytest.raises(TreespecError, match="cell B2: this formula has never been calculated"):
        read_table(workbook(tmp_path / "t.xlsx", Sheet=[["a", "b"], [1, "=A2*2"]]))
