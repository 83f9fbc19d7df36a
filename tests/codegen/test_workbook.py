import io
import math
import random
import re
import sys

import pytest

import treespec
from tests.codegen import suite
from tests.codegen.format_cases import spec, writable
from tests.codegen.harness import Case, mismatches
from tests.codegen.runners import xlsx as runner
from tests.codegen.runners.xlsx import Error
from tests.support.conditions import either_side
from tests.support.paths import library
from treespec.model import Feature, Model, Tree, ValueLeaf
from treespec.model.traversal import branches_of, cuts_of

openpyxl = library("openpyxl")
library("xlsxwriter")

MODEL = spec("""
classes: [low, high, own, OWN, star, seven, day, other]
features:
  amount: {type: number}
  home: {type: category, values: [own, OWN, 'r*', '007', '1-2', NA]}
  unread: {type: number}
tree:
  amount <= 0.3: {predict: low, counts: [1, 0, 0, 0, 0, 0, 0, 0]}
  amount > 0.3:
    home is own: own
    home is OWN: OWN
    home is r*: star
    home is 007: seven
    home in [1-2, NA]: day
    home is missing: high
    else: other""")
# A pasted row, its prediction, and a word of its remark.
PASTED = [
    ([0.3, "own"], "low", None),
    ([0.1 + 0.2, "own"], "own", None),
    ([1, "OWN"], "OWN", None),
    ([1, "Own"], "other", "does not list"),
    ([1, "rent"], "other", "does not list"),
    ([1, "r*"], "star", None),
    ([1, "*"], "other", "does not list"),
    ([1, 7], "seven", None),
    ([1, 46024], None, "no longer text"),
    ([1, "NA"], "day", None),
    ([1, "n/a"], "high", None),
    ([1, None], "high", None),
    ([None, "own"], None, "No branch takes this value of amount"),
    ([None, None], None, "No branch"),
    (["0.20", "own"], "low", None),
    ([" 12 ", "own"], "own", None),
    (["1,5", "own"], None, "amount is not a number"),
    (["1/2", "own"], None, "amount is not a number"),
    (["many", "own"], None, "amount is not a number"),
    (["NaN", "own"], None, "No branch"),
    ([True, "own"], "own", None),
    (["false", "own"], "low", None),
    ([Error("1/0"), "own"], None, "amount holds an error"),
    ([1, Error("1/0")], None, "home holds an error"),
    ([1, Error("NA()")], "high", None),
    ([0, "own"], "low", None),
]
TABLES = {
    "cells": [["amount", "home"], *(row for row, _, _ in PASTED)],
    "other order": [["id", "home", "x", "amount"], [1, "OWN", "y", 5]],
    "second header": [["amount", "home"], ["home", "amount"], ["OWN", 5]],
    "absent column": [["amount", "Home"], [0, "own"]],
    "column twice": [["amount", "home", "amount"], [0, "own", 1]],
    "too long": [["amount", "home"], *[[0, "own"]] * 31],
    "empty": [["amount", "home"]],
}


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    content = treespec.export(MODEL, "xlsx", rows=30)
    workbooks = [runner.pasted(content, table) for table in TABLES.values()]
    found = runner.recalculated(workbooks, tmp_path_factory.mktemp("workbooks"))
    return dict(zip(TABLES, found, strict=True))


def fits_a_cell(value):
    return not isinstance(value, float) or value == 0 or sys.float_info.min <= abs(value) < math.inf


def has_extreme_cut(tree):
    """Such a tree is refused. Cuts at 0 and at infinity are not extreme."""
    sizes = [abs(cut) for cuts in cuts_of([branches_of(tree)]).values() for cut in cuts]
    return any(5e-324 < size < 1e-290 or 1e290 < size < sys.float_info.max for size in sizes)


def random_cuts():
    """Cuts with all 17 digits and of every size, each with the floats around it."""
    rng, x = random.Random(0), Feature("x")
    cuts = [rng.choice([-1, 1]) * rng.random() * 10.0 ** rng.randint(-280, 280) for _ in range(60)]
    cuts = sorted([*cuts, 1.0, -1.0, 1e15, 2.0**53, 1 - 2.0**-53, 0.0, 1e-290, 1e290])

    def expand(span):
        first, last = span
        if first == last:
            return ValueLeaf(float(first))
        low, high = either_side(x, cuts[middle := (first + last) // 2])
        return [(low, (first, middle)), (high, (middle + 1, last))]

    near = [math.nextafter(cut, side) for cut in cuts for side in (-math.inf, cut, math.inf)]
    return Case("cuts", Model(Tree.build((0, len(cuts)), expand)), [{"x": value} for value in near])


def test_libreoffice_agrees(tmp_path):
    wanted = ("referrals", "labels 10", "format 2 tree 0", "format 2 regression", "values")
    few = [case for case in suite.quick() if case.name.startswith(wanted)]
    assert_agrees([*few, random_cuts()], tmp_path)


@pytest.mark.slow
def test_libreoffice_agrees_on_every_tree(tmp_path):
    assert_agrees([*suite.quick(), *suite.thorough()], tmp_path)


def assert_agrees(given, folder):
    cases = []
    for case in writable(given, lambda text: not text or "\r" in text):
        if case.model.combine is None and not has_extreme_cut(case.model.tree):
            rows = [row for row in case.rows if all(map(fits_a_cell, row.values()))]
            rows = rows[:: max(1, case.model.tree.depth // 10)]  # Each level is a formula.
            cases.append(Case(case.name, case.model, rows, case.with_proba))
    assert mismatches(cases, runner.run(cases, folder))[:5] == []


def test_cells_as_people_paste_them(results):
    header, *rows = results["cells"]
    assert header == ["prediction", "rule", "if", "remark"]
    for (cells, wanted, word), (prediction, _, _, remark) in zip(PASTED, rows, strict=False):
        assert prediction == wanted, cells
        assert remark is None if word is None else word in remark, cells
    assert rows[len(PASTED) :] == [[None] * 4] * (30 - len(PASTED))


def test_the_rule_is_the_one_that_rules_gives(results):
    listed = treespec.rules(MODEL).to_frame()
    rules = {rule: (text, then) for rule, text, then in listed[["rule", "if", "then"]].to_numpy()}
    decided = [row for row in results["cells"][1:] if row[0]]
    assert len({rule for _, rule, _, _ in decided}) == 8
    assert all(rules[rule] == (text, prediction) for prediction, rule, text, _ in decided)


def test_columns_are_found_by_name(results):
    assert results["other order"][1][0] == "OWN"
    assert [row[0] for row in results["second header"][1:3]] == [None, "OWN"]
    for table, name in (("absent column", "home"), ("column twice", "amount")):
        assert results[table][1] == [None] * 3 + [f"{name} must stand in the header exactly once"]


def test_rows_past_the_formulas_and_no_rows_are_pointed_out(results):
    assert results["too long"][0][-1].startswith("Rows lack formulas")
    assert results["empty"][1][-1].startswith("Paste a table")


def test_formulas_are_short_and_plain_and_hold_no_users_text():
    """They keep far within 8,192 characters and 64 levels, and to Excel 2007's functions."""
    model = spec("""
classes: [Xclass, =Xother]
features:
  Xa: {type: number}
  Xb: {type: category, values: [Xv, '{=Xw}']}
  Xc: {type: category, values: [1, 2]}
tree: {Xa < 1: Xclass, else: {Xb is Xv: Xclass, else: {Xc is 1: Xclass, else: =Xother}}}""")
    book = openpyxl.load_workbook(io.BytesIO(treespec.export(model, "xlsx", rows=2, proba=True)))
    visible = [sheet.title for sheet in book if sheet.sheet_state == "visible"]
    assert visible == ["Predict", "Rules", "Help"]
    cells = [cell for sheet in book for row in sheet.rows for cell in row]
    formulas = " ".join(cell.value for cell in cells if cell.data_type == "f")
    assert max(len(str(cell.value)) for cell in cells) < 600
    assert not re.search("X[a-z]", formulas)
    assert set(re.findall(r"([\w.]+)\(", formulas)) == {
        *("AND", "CHOOSE", "COLUMN", "COUNTA", "EXACT", "IF", "IFERROR", "INDEX", "ISBLANK"),
        *("ISERROR", "ISNA", "ISNUMBER", "ISTEXT", "LEN", "MATCH", "MAX", "MIN", "N", "OR"),
        *("ROW", "ROWS", "SUMPRODUCT", "TRIM", "VALUE"),
    }


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("features: {}\ncombine: {method: mean, trees: 1}\ntrees: [{tree: 1}]", {}, "distill"),
        ("features: {x: {type: number}}\ntree: {x < 1e300: 1, else: 2}", {}, "Rescale it"),
        ("classes: [1234567890123456, 1]\nfeatures: {}\ntree: 1", {}, "more digits than the 15"),
        (f"classes: [{'x' * 40_000}, a]\nfeatures: {{}}\ntree: a", {}, "a cell cannot hold"),
        ("features: {}\ntree: 1", {"proba": True}, "no probabilities"),
        ("features: {}\ntree: 1", {"rows": 0}, "must be from 1"),
        ("features: {}\ntree: 1", {"rows": 1_000_000}, "Ask for at most"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_what_cannot_be_exact_is_refused(text, options, message):
    with pytest.raises(treespec.TreespecError, match=message):
        treespec.export(spec(text), "xlsx", **options)


@pytest.mark.parametrize("n_rows", [1, 2, 12])
def test_the_formulas_are_filled_down_as_a_spreadsheet_would(n_rows):
    content = treespec.export(MODEL, "xlsx", rows=n_rows)
    sheet = openpyxl.load_workbook(io.BytesIO(content), read_only=True).worksheets[0]
    _, first, *later = sheet.rows
    assert (sheet.max_row, len(later)) == (n_rows + 1, n_rows - 1)
    translator = library("openpyxl.formula.translate").Translator
    for row in later:
        for top, cell in zip(first, row, strict=True):
            wanted = top.value and translator(top.value, top.coordinate).translate_formula(
                cell.coordinate
            )
            assert cell.value == wanted


def test_it_is_the_same_workbook_each_time():
    assert len({treespec.export(suite.APPROVAL, "xlsx", rows=3) for _ in range(2)}) == 1
