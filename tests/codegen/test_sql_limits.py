"""The limits and names that the vendors' manuals state, tried on the text of the SQL."""

import re

import pytest

import treespec
from tests.codegen import suite
from tests.codegen.suite import APPROVAL, APPROVAL_PATH
from tests.codegen.test_languages import two_branches
from tests.codegen.test_sql import stump
from tests.codegen.test_sql_columns import assert_predicts, by_value, one_split
from tests.codegen.warehouses import warehouse
from tests.support.conditions import either_side
from treespec.model import ClassLeaf, Combine, Feature, Model, ScoreLeaf, Tree, ValueLeaf
from treespec.model.calibration import SigmoidCalibration
from treespec.model.conditions import only_missing


def deepest_tree(leaf_of, depth=9):
    """Full, and a little larger where tests pass, so that some are negated. Each test reads a
    missing range, which is one more CASE."""
    features = [Feature(f"x{level}", missing_range=(9, 9)) for level in range(depth + 1)]

    def expand(path):
        if len(path) > depth or (len(path) == depth and path.endswith("1")):
            return leaf_of(int(path, 2))
        sides = either_side(features[len(path)], 0.5, missing="high")
        return list(zip(sides, (path + "0", path + "1"), strict=True))

    return Tree.build("", expand)


def deepest_case(sql):
    """How deeply CASE and IIF nest, in SQL whose texts hold no brackets. sqlglot is too slow."""
    opened, deepest = [], 0
    for token in re.findall(r"\bCASE\b|\bEND\b|IIF\(|[()]", re.sub("--.*", "", sql)):
        if token in ("END", ")"):
            opened.pop()
        else:
            opened.append(token != "(")
            deepest = max(deepest, sum(opened))
    return deepest


@pytest.mark.parametrize("expression", [False, True])
@pytest.mark.parametrize("kind", ["tree", "tied vote", "calibrated"])
def test_sql_server_nests_case_at_most_ten_deep(kind, expression):
    if kind == "tree":
        model = Model(deepest_tree(lambda n: ValueLeaf(float(n))))
    elif kind == "tied vote":
        trees = [deepest_tree(lambda n: ClassLeaf("ab"[n % 2]), 8), Tree((ClassLeaf("a"),))]
        model = Model(trees, classes="ab", combine=Combine("vote", ties="earliest"))
    else:
        combine = Combine("sum", link="sigmoid", calibration=SigmoidCalibration(2, 1))
        model = Model(deepest_tree(lambda n: ScoreLeaf((n,)), 6), classes="ab", combine=combine)
    sql = treespec.export(model, "sql", dialect="sqlserver", expression=expression)
    assert 7 <= deepest_case(sql) <= 10


def long_list(count, prefix="v"):
    return two_branches(tuple(f"{prefix}{n}" for n in range(count + 1)), count)


def constants(n_trees):
    return Model([Tree((ScoreLeaf((1.0,)),))] * n_trees, combine=Combine("sum"))


@pytest.mark.parametrize(
    ("model", "options", "message"),
    [
        (lambda: long_list(65_535), {"dialect": "sqlserver"}, "65,535 names and constants"),
        (lambda: long_list(1000, "x" * 1000), {"dialect": "bigquery"}, "takes 1,000,000"),
        (lambda: constants(12_000), {"dialect": "mysql"}, "add up 12,000 trees"),
        (lambda: constants(2000), {"dialect": "postgres", "leaf": True}, "Leave out --leaf"),
        (lambda: by_value("x" * 4000, "y"), {"dialect": "sqlserver"}, "too long for SQL Server"),
        (lambda: suite.ladder(Feature("x"), [1e-310]), {"dialect": "sqlserver"}, "1e-310 as 0"),
        (lambda: stump("width (cm)"), {"dialect": "bigquery"}, "name in BigQuery.*--column"),
        (lambda: stump("x" * 65), {"dialect": "mysql"}, "64 characters.*--column"),
        (lambda: stump("x" * 129), {"dialect": "sqlserver"}, "128 characters.*--column"),
        (lambda: stump("x" * 256), {"dialect": "snowflake"}, "255 characters.*--column"),
        (lambda: stump("x", "x "), {"dialect": "sqlserver"}, "for one.*--column"),
        (lambda: APPROVAL, {"dialect": "bigquery", "table": "a`b"}, "Correct --table"),
        (lambda: APPROVAL, {"dialect": "bigquery", "name": "p(yes)"}, "another with --name"),
        (lambda: APPROVAL, {"dialect": "postgres", "keep_case": True}, "Leave out --keep-case"),
        (lambda: APPROVAL, {"dialect": "mysql", "leaf": True, "expression": True}, "out --leaf"),
    ],
)
def test_what_an_engine_cannot_take_is_refused_with_the_remedy(model, options, message):
    with pytest.raises(treespec.TreespecError, match=message):
        treespec.export(model(), "sql", **options)


def test_snowflake_folds_plain_names_unless_told_to_keep_their_case(cli):
    words = ("export", APPROVAL_PATH, "--to", "sql", "--dialect", "snowflake", "--proba")
    words += ("--column", "age=Age in years", "--table", "risk.applicants")
    folded, kept = cli(*words).out, cli(*words, "--keep-case").out
    for name in ('"income"::', '"prediction"', '"proba_no"', '"risk"."applicants"'):
        assert name.upper() in folded and name in kept
    assert '"Age in years"' in folded


@pytest.mark.parametrize(
    ("dialect", "classes", "wanted"),
    [
        ("bigquery", ("<=50K", "0.5", "a/b"), ["proba_<=50K", "proba_0_5", "proba_a_b"]),
        ("sqlserver", ("a", "a ", "$(x)"), ["proba_a", "proba_a _2", "proba_x"]),
        ("snowflake", ("a", "A", "b c"), ["PROBA_A", "PROBA_A_2", "proba_b c"]),
    ],
)
def test_a_probability_gets_a_name_that_the_engine_takes(dialect, classes, wanted):
    model = Model(Tree((ClassLeaf(classes[0]),)), classes=classes)
    with warehouse(dialect) as engine:
        engine.load("data", {"x": "FLOAT8"}, [(0.0,)])
        names, _ = engine.query(treespec.export(model, "sql", dialect=dialect, proba=True))
    assert names[2:] == wanted


def test_sql_server_counts_spaces_at_the_end_of_a_text():
    with warehouse("sqlserver") as engine:
        engine.load("data", {"x": "TEXT"}, [("own",), ("own ",), ("own  ",), ("own|",), (None,)])
        _, rows = engine.query(treespec.export(by_value("own", "own "), "sql", dialect="sqlserver"))
    assert [found for _, found in rows] == [0, 1, 2, 2, 3]


def test_sql_server_reads_empty_text_in_a_column_of_numbers_as_missing():
    x = Feature("x")
    model = one_split([*either_side(x, 0.5), only_missing(x)])
    with warehouse("sqlserver") as engine:
        engine.load("cells", {"n": "INTEGER", "x": "TEXT"}, [*enumerate(["0", "0.75", "", None])])
        assert_predicts(engine, "sqlserver", model, "cells", [0, 1, 2, 2])


def test_sqlcmd_finds_no_variable():
    word = by_value("$(x)", "y")
    model = Model(word.tree, classes=word.classes, note="$(HOME)")
    assert "$(" not in treespec.export(model, "sql", dialect="sqlserver")


def test_databricks_is_spark_by_another_name():
    spark, databricks = (
        treespec.export(APPROVAL, "sql", dialect=name) for name in ("spark", "databricks")
    )
    assert databricks == spark.replace("Spark", "Databricks") != spark
