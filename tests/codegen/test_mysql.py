"""What MySQL's settings and column types could change."""

import pandas as pd
import pytest

import treespec
from tests.codegen import engines, suite
from tests.codegen.harness import Case, mismatches
from tests.codegen.runners import sql
from tests.codegen.test_sql_columns import assert_predicts, by_value, one_split
from tests.support.conditions import either_side
from treespec.model import Combine, Feature, Model, ScoreLeaf, Tree
from treespec.model.conditions import only_missing


@pytest.fixture(scope="module")
def engine():
    with engines.mysql() as started:
        yield started


@pytest.mark.parametrize("mode", ["NO_BACKSLASH_ESCAPES", "ANSI", "TRADITIONAL"])
def test_no_sql_mode_changes_a_text(engine, mode):
    case, table = suite.hostile()[1], f"words_{mode}"
    engine.load(table, {"word": "TEXT"}, [(row["word"],) for row in case.rows])
    query = treespec.export(case.model, "sql", dialect="mysql", table=table)
    engine.execute(f"SET sql_mode = '{mode}'")
    try:
        engine.execute(f"CREATE VIEW scored_{mode} AS {query}")
        for statement in (query, f"SELECT * FROM scored_{mode}"):
            found = [label for _, label in engine.query(statement)[1]]
            assert found == [label for label, _ in case.expected]
    finally:
        engine.execute("SET sql_mode = DEFAULT")


@pytest.mark.parametrize(
    ("name", "kind"),
    [
        ("latin", "VARCHAR(9) CHARACTER SET latin1"),
        ("wide", "VARCHAR(9) CHARACTER SET utf16"),
        ("padded", "CHAR(9)"),
        ("listed", "ENUM('ne', 'né', 'x') COLLATE utf8mb4_bin"),
    ],
)
def test_text_is_found_in_any_encoding(engine, name, kind):
    engine.load(name, {"n": "INTEGER", "x": kind}, list(enumerate(["né", "ne", "x", None])))
    assert_predicts(engine, "mysql", by_value("né", "ne"), name, [0, 1, 2, 3])


def test_a_digit_of_another_script_is_not_a_numeral(engine):
    cells = ["1", "\uff11", "\u00b9", "1\u200b", "1 "]
    engine.load("digits", {"n": "INT", "x": "TEXT COLLATE utf8mb4_unicode_ci"}, [*enumerate(cells)])
    assert_predicts(engine, "mysql", by_value("1", "2"), "digits", [0, 2, 2, 2, 2])


@pytest.mark.parametrize(
    ("name", "kind", "cut", "cells"),
    [
        ("longs", "BIGINT", 2.0**53, [2**53, 2**53 + 1, 2**53 + 2]),
        ("decimals", "DECIMAL(30, 20)", 0.1, ["0.1", "0.10000000000000000001", "0.1000000001"]),
        ("rounded", "DOUBLE(8, 2)", 0.249, [0.24, 0.25]),
    ],
)
def test_any_type_of_number_is_compared_as_float64(engine, name, kind, cut, cells):
    model = one_split(either_side(Feature("x"), cut))
    engine.load(name, {"n": "INTEGER", "x": kind}, list(enumerate(cells)))
    wanted = model.predict(pd.DataFrame({"x": [*map(float, cells)]}))
    assert_predicts(engine, "mysql", model, name, wanted)


@pytest.mark.parametrize("encoding", ["latin1", "utf8mb4", "utf16"])
def test_text_that_is_no_number_is_missing_and_not_zero(engine, encoding):
    x, table = Feature("x"), f"typed_{encoding}"
    model = one_split([*either_side(x, 0.5), only_missing(x)])
    cells = {"0": 0, "-.5": 0, "5.": 1, " 1E2": 1, "7\r": 1}
    cells |= dict.fromkeys(["", "n/a", "12 kg", "1,5", "$3", "1e", ".", "0x1", "\u00a07", None], 2)
    engine.load(table, {"n": "INT", "x": f"TEXT CHARACTER SET {encoding}"}, [*enumerate(cells)])
    assert_predicts(engine, "mysql", model, table, cells.values())


def test_labels_of_several_scripts_can_be_filtered_under_any_connection(engine):
    model = treespec.import_model({"x": {"<= 1": "né", "> 1": "no"}})
    engine.load("labelled", {"x": "DOUBLE"}, [(0,), (2,)])
    query = treespec.export(model, "sql", dialect="mysql", table="labelled")
    engine.execute("SET NAMES utf8mb4 COLLATE utf8mb4_unicode_ci")
    assert engine.query(f"SELECT x FROM ({query}) AS s WHERE prediction = 'no'")[1] == [(2,)]


def test_scores_pass_between_stages_to_the_last_bit(engine):
    x, scores = Feature("x"), [0.1 + 0.2, 1 / 3, -1.2345678901234567e-7, 1.2345678901234567e17]
    scores += [1.2345678901234567e-15, -2.2250738585072014e-308, 1.7976931348623157e308]
    for number, score in enumerate(scores):
        branches = [(side, ScoreLeaf((score,))) for side in either_side(x, 0)]
        model = Model(Tree.build(branches, lambda node: node), combine=Combine("sum"))
        case = Case("", model, [{"x": 0.0}, {"x": None}])
        assert sql.added_values(engine, f"bits_{number}", case, "mysql")[1] == [(score,), (None,)]


def test_an_ensemble_works_as_a_view(engine):
    case = next(case for case in suite.randomised(1) if case.name == "multiclass 0")
    (case,) = sql.storable([case], "mysql")

    class Viewing(engines.MySQL):
        def query(self, query):
            self.execute(f"CREATE VIEW ensemble AS {query}")
            return super().query("SELECT * FROM ensemble")

    answers = sql.answers(Viewing(engine.connection), "rows_of_ensemble", case, "mysql")
    assert mismatches([case], [answers]) == []
