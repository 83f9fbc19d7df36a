"""Parquet, Excel, Arrow and Polars."""

import datetime
import sys
import zipfile

import pandas as pd
import pytest

import treespec
from tests.support.paths import ROOT, library
from treespec.errors import TreespecError
from treespec.tables import worksheet
from treespec.tables.sources import read_table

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


def with_cell(path, xml):
    """Replace the cell B2 of a workbook, to save it as other programs do."""
    with zipfile.ZipFile(workbook(path, Sheet=[["a", "b"], [1, 77], [2, 3]])) as archive:
        parts = {name: archive.read(name) for name in archive.namelist()}
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in parts.items():
            archive.writestr(name, content.replace(b'<c r="B2" t="n"><v>77</v></c>', xml.encode()))
    return path


@pytest.mark.parametrize("chunk_bytes", [1 << 20, *range(200, 210)])
def test_a_formula_without_a_value_is_refused_in_any_row(chunk_bytes, tmp_path, monkeypatch):
    monkeypatch.setattr(worksheet, "_CHUNK_BYTES", chunk_bytes)
    n_rows = 3000 if chunk_bytes > 1000 else 30
    rows = [["a", "b"], *[[1, 2]] * (n_rows - 2), [1, "=A2*2"]]
    with pytest.raises(
        TreespecError, match=f"cell B{n_rows}: this formula has never been calculated"
    ):
        read_table(workbook(tmp_path / "t.xlsx", Sheet=rows))


@pytest.mark.parametrize(
    "xml",
    [
        '<c r="B2" t="n"><f>A2</f></c>',
        '<c t="str"><f>A2</f></c>',
        '<c r="B2"><f t="shared" si="0"/><v/></c>',
        '<c r="B2"><f>A2</f><v>0</v></c>',  # In a workbook that asks to be calculated on loading.
    ],
)
def test_other_programs_uncalculated_formulas(xml, tmp_path):
    with pytest.raises(TreespecError, match="cell B2: this formula has never been calculated"):
        read_table(with_cell(tmp_path / "t.xlsx", xml))


def test_a_calculated_formula_gives_its_value(tmp_path):
    table = read_table(with_cell(tmp_path / "t.xlsx", '<c r="B2"><f>A2*5</f><v>5</v></c>'))
    assert table.column("b").tolist() == [5, 3]
    table = read_table(with_cell(tmp_path / "t.xlsx", '<c r="B2" t="str"><f>""</f><v></v></c>'))
    assert table.column("b").isna().tolist() == [True, False]


def test_a_sheets_cells_are_typed_as_a_text_files_are(tmp_path, saved):
    rows = [[1, "007", "2.5", True, 2**53 + 2, 1], [2.5, 7, "NA", False, 1, -999]] * 1100
    rows = [list("abcdef"), *rows, ["late", 8, 3, True, 2, None]]
    text = "".join(",".join("" if c is None else str(c) for c in row) + "\n" for row in rows)
    sheet = read_table(workbook(tmp_path / "t.xlsx", Sheet=rows), na=["NA", "-999"])
    pd.testing.assert_frame_equal(sheet.frame, read_table(saved(text), na=["NA", "-999"]).frame)


def test_parquet_cells_are_written_as_pandas_writes_them(tmp_path, cli):
    library("pyarrow")
    frame = FRAME[:2].assign(
        day=pd.to_datetime(["2024-01-31", None]),
        wait=pd.to_timedelta([90, None], "s"),
        small=pd.Series([0.1, None], dtype="float32"),
        flag=[True, None],
        kind=pd.Categorical(["a", None]),
    )
    frame.to_parquet(tmp_path / "t.parquet")
    expected = frame.assign(prediction=["no", "yes"]).to_csv(index=False, lineterminator="\n")
    assert cli("predict", APPROVAL, tmp_path / "t.parquet").out == expected
