"""What columns become in training, and how a model's types read them afterwards."""

from decimal import Decimal

import numpy as np
import pandas as pd
import pytest

import treespec
from tests.support.paths import library
from treespec.errors import DataError
from treespec.model import Feature
from treespec.tables.columns import read_column
from treespec.tables.inference import infer_column
from treespec.tables.sources import as_table, read_table

NUMBERS = [str(number) for number in range(20, 50)]


@pytest.fixture
def column(saved):
    """A table whose column x has these cells."""

    def table(cells, **options):
        return read_table(saved("x,y\n" + "".join(f"{cell},y\n" for cell in cells)), **options)

    return table


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["None", "none", "unknown", "NA", "?"], ("None", "none", "unknown")),
        (["true", "FALSE", "True", ""], (False, True)),
        (["7", "007", "12"], ("007", "12", "7")),
        (["2", "3", "more", "more"], ("2", "3", "more")),
        (["05", "1.5"], ()),
        ([*NUMBERS, "inf", "-1e3", " ", "nan"], ()),
    ],
)
def test_types(column, cells, values):
    assert infer_column(column(cells), "x").feature.values == values


@pytest.mark.parametrize("late", ["007", "9007199254740993"])
def test_a_late_block_can_make_a_whole_column_text(column, late, small_blocks):
    typed = infer_column(column([*NUMBERS * 3, late]), "x", as_category=True)
    assert [str(typed.feature.values[code]) for code in typed.cells] == [*NUMBERS * 3, late]


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        ([*NUMBERS * 2, "about 3", *NUMBERS], r"row 61 \(line 62\), column 'x': 'about 3' stands"),
        (["0", "1", "1", "#DIV/0!"], "row 4.*--na.*--categorical"),
        ([f"${number}" for number in NUMBERS], r"'\$20' is a number with a unit"),
    ],
)
def test_numbers_never_become_a_category_quietly(column, cells, message, small_blocks):
    with pytest.raises(DataError, match=message):
        infer_column(column(cells), "x")
    assert infer_column(column(cells), "x", as_category=True).feature.is_category


@pytest.mark.parametrize("codes", [("250.1", "250.10"), ("250", "250.0"), ("1000", "1e3")])
def test_codes_that_are_equal_as_numbers_stay_apart(codes, saved, cli, tmp_path):
    path = saved("code,y\n" + f"{codes[0]},a\n{codes[1]},b\n3.5,a\n" * 4)
    spec = tmp_path / "m.yaml"
    cli("fit", path, "--target", "y", "--categorical", "code", "--prune", "none", "-o", spec)
    model = treespec.load(spec)
    assert set(model.features["code"].values) == {*codes, "3.5"}
    assert list(model.predict(path)) == list("aba" * 4)
    assert [line[-1] for line in cli("predict", spec, path).out.split()[1:]] == list("aba" * 4)
    assert [model.predict({"code": code}) for code in codes] == ["a", "b"]


def test_numbers_with_one_spelling_each_stay_numbers_as_categories(column):
    assert infer_column(column(["1.50", "2.0", ""]), "x", True).feature.values == (1.5, 2)


def test_na_replaces_the_missing_words(column):
    typed = infer_column(column(["NA", "FR", "-", ""], na="-"), "x")
    assert (typed.feature.values, typed.n_missing) == (("FR", "NA"), 2)
    for cells in (["1", "-999", "-999.0"], ["1 000", "-999", "-999.0"]):
        assert infer_column(column(cells, na=["-999"]), "x").n_missing == 2


@pytest.mark.parametrize(
    ("values", "cells", "codes"),
    [
        (("007", "7", "1.50"), ["007", "7", "1.50", "07"], [0, 1, 2, 3]),
        ((0, 1), ["1", "1.0", "TRUE", " 0 ", "2", "NA"], [1, 1, 1, 0, 2, -1]),
        ((False, True), ["1", "0.0", "TRUE", "false"], [1, 0, 1, 0]),
        (("1", "3+", "True"), ["1.0", "TRUE", "01"], [0, 2, 3]),
        (("NA", "?"), ["NA", " ?", "NULL", ""], [0, 1, -1, -1]),
        (("own", " rent"), ["Own ", "rent", "owm"], [0, 1, 2]),
        (("ab", "AB", " c", "c"), ["AB", "ab", "Ab", " c", "c"], [1, 0, 4, 2, 3]),
        ((2**53, 2**53 + 1), [str(2**53 + 1), ""], [1, -1]),
    ],
)
def test_cells_find_their_category(column, values, cells, codes):
    assert read_column(column(cells), Feature("x", "category", values)).tolist() == codes


def test_a_listed_number_is_never_missing(column):
    table = column(["-1", "2", "9"], na=["-1", "9"])
    assert read_column(table, Feature("x", "category", (-1, 2))).tolist() == [0, 1, -1]


def test_a_frames_text_is_taken_as_it_is():
    table = as_table(pd.DataFrame({"x": ["own", "Own", " own", "NA", None]}))
    assert read_column(table, Feature("x", "category", ("own",))).tolist() == [0, 1, 1, 1, -1]
    assert infer_column(table, "x").feature.values == (" own", "NA", "Own", "own")


@pytest.mark.parametrize("dtype", ["int64", "float32", "Int64", "object"])
def test_a_frames_numbers_stay_numbers_as_categories(dtype):
    table = as_table(pd.DataFrame({"x": pd.Series(list(np.array([2, 1, 2])), dtype=dtype)}))
    assert infer_column(table, "x", as_category=True).feature.values == (1, 2)


def test_decimals_are_numbers():
    table = as_table({"x": [Decimal("1.5"), Decimal(2)]})
    assert infer_column(table, "x").cells.tolist() == [1.5, 2]


def test_headers_match_across_case_only_where_one_reading_is_possible(saved):
    assert as_table(saved(" AGE ,b\n1,2\n"), ["age"]).names == ["age", "b"]
    assert as_table(read_table(saved("AGE,b\n1,2\n")), ["age"]).names == ["age", "b"]
    assert as_table(saved("AGE,Age\n1,2\n"), ["age"]).names == ["AGE", "Age"]
    assert as_table(saved("a,b\n1,2\n"), ["a", "A"]).names == ["a", "b"]


def test_a_frames_names_match_only_as_other_libraries_respell_them():
    frame = pd.DataFrame({"net pay": [1], "Age": [2]})
    assert as_table(frame, ["net_pay", "age"]).names == ["net_pay", "Age"]
    assert as_table(pd.DataFrame([[1, 2]]), ["x0", "x1"]).names == ["x0", "x1"]
    assert as_table(pd.DataFrame([[1, 2]]), ["1", "0"]).names == ["0", "1"]
    assert list(frame) == ["net pay", "Age"]


def test_a_sparse_matrix_is_refused_with_the_remedy():
    with pytest.raises(DataError, match="toarray"):
        as_table(library("scipy.sparse").eye(2))


@pytest.mark.parametrize(
    "form", ["%Y-%m-%d", "%d/%m/%Y", "%d.%m.%y", "%d %b %Y", "%Y-%m-%dT%H:%M:%SZ", None]
)
@pytest.mark.parametrize("n_days", [3, 30])
def test_dates_are_left_out_by_that_name(form, n_days, caplog):
    days = pd.Timestamp("2024-01-20") + pd.to_timedelta(np.arange(30) % n_days, "D")
    frame = pd.DataFrame({"day": days.strftime(form) if form else days, "x": 1, "y": [0, 1] * 15})
    assert list(treespec.fit(frame, target="y", prune="none").features) == ["x"]
    assert "Left out as dates: day." in caplog.text
    assert "identifier" not in caplog.text
    assert "day" in treespec.fit(frame, target="y", prune="none", keep="day").features


def test_an_empty_margin_is_no_feature(saved):
    model = treespec.fit(saved(",,a,b,y\n,,1,,p\n,,2,,q\n"), target="y", prune="none")
    assert list(model.features) == ["a", "b"]


def test_fit_reports_missing_values_and_spellings_that_nearly_agree(saved, cli):
    path = saved("home,pay,ok\nown,1,yes\nOwn ,?,Yes\nrent,NA,no\n")
    said = cli("fit", path, "--target", "ok").err
    assert "pay: number, 2 missing" in said
    assert "'Own' and 'own'" in said
    assert "'Yes' and 'yes'" in said


def test_fit_names_values_that_differ_by_a_full_stop(saved, caplog):
    treespec.fit(saved("kind,y\n" + "own,a\nown.,a\nrent,b\n" * 3), target="y")
    assert "'own' and 'own.'" in caplog.text


def test_a_cell_of_invisible_padding_is_missing_to_fit_and_to_predict(saved):
    path = saved("x,y\n1,a\n2,b\n\u200b,a\n")
    assert list(treespec.fit(path, target="y", prune="none").predict(path)) == ["a", "b", "a"]
