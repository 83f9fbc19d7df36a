import re

import pytest

import treespec
from tests.codegen import engines, suite
from tests.codegen.engines import DIALECTS
from tests.codegen.suite import APPROVAL
from tests.support.reference import decide
from treespec.codegen.sql import dialects
from treespec.model import ClassLeaf, Combine, Model, Tree, ValueLeaf


def stump(*names):
    features = ", ".join(f"'{name}': {{type: number}}" for name in names)
    branches = f"""{{'"{names[0]}" <= 0.1': low, else: high}}"""
    spec = f"treespec: 1\nclasses: [low, high]\nfeatures: {{{features}}}\ntree: {branches}\n"
    return treespec.loads(spec)


def predictions(engine, model, dialect, table, **options):
    _, rows = engine.query(treespec.export(model, "sql", dialect=dialect, table=table, **options))
    return [row[-1] for row in rows]


@pytest.mark.parametrize("dialect", DIALECTS)
def test_narrow_and_whole_columns_are_compared_as_float64(dialect):
    with getattr(engines, dialect)() as engine:
        engine.load("narrow", {"x": "FLOAT4", "n": "INTEGER"}, [(0.10000000149011612, 0)])
        assert predictions(engine, stump("x"), dialect, "narrow") == ["high"]
        assert predictions(engine, stump("n"), dialect, "narrow") == ["low"]


@pytest.mark.parametrize("dialect", DIALECTS)
def test_the_select_nests_in_another_query(dialect):
    inner = treespec.export(stump("x"), "sql", dialect=dialect)
    sql = f"WITH data AS (SELECT * FROM raw) SELECT x FROM ({inner}) AS s WHERE prediction = 'low'"
    with getattr(engines, dialect)() as engine:
        engine.load("raw", {"x": "FLOAT8"}, [(0.0,), (1.0,)])
        assert engine.query(sql)[1] == [(0.0,)]


def test_sqlite_reads_numbers_that_a_csv_import_left_as_text():
    with engines.sqlite() as engine:
        engine.load("imported", {"x": "TEXT"}, [("0.05",), ("1e-2",), ("9",), ("",)])
        assert predictions(engine, stump("x"), "sqlite", "imported") == ["low"] * 2 + ["high"] * 2


@pytest.mark.parametrize("expression", [False, True])
def test_sqlite_does_not_take_an_absent_column_for_text(expression):
    sql = treespec.export(stump("x"), "sql", dialect="sqlite", expression=expression)
    with engines.sqlite() as engine:
        engine.load("data", {"y": "REAL"}, [(0,)])
        with pytest.raises(Exception, match="no such column"):
            engine.query(f"SELECT {sql} FROM data" if expression else sql)


def test_the_result_is_the_table_and_then_the_named_columns():
    with engines.duckdb() as engine:
        types = {"id": "INTEGER", "pay": "FLOAT8", "age": "INTEGER", "housing": "TEXT"}
        engine.load("people", types, [(7, 5e4, 30, "rent")])
        options = {"table": "main.people", "name": "decision", "columns": {"income": "pay"}}
        sql = treespec.export(APPROVAL, "sql", dialect="duckdb", proba=True, **options)
        assert '"income": a number; from the column "pay"' in sql
        assert engine.query(sql) == (
            [*types, "decision", "proba_no", "proba_yes"],
            [(7, 5e4, 30, "rent", "yes", 0.04, 0.96)],
        )


@pytest.mark.parametrize(
    ("dialect", "table", "wanted"),
    [
        ("sqlserver", "[dbo].[new]]s]", "[dbo].[new]]s]"),
        ("postgres", '"2024.q1".orders', '"2024.q1"."orders"'),
        ("postgres", 'a"b.[c', '"a""b"."[c"'),
        ("snowflake", 'shop."orders"', '"SHOP"."orders"'),
        ("bigquery", "`my-project.shop.orders`", "`my-project`.`shop`.`orders`"),
    ],
)
def test_a_table_may_be_named_in_quotes(dialect, table, wanted):
    sql = treespec.export(APPROVAL, dialect=dialect, table=table)
    assert re.search(f"^FROM {re.escape(wanted)}( AS source_row)?$", sql, re.MULTILINE)


def test_a_postgres_view_can_still_use_the_tables_index():
    with engines.postgres() as engine:
        engine.load("data", {"id": "INTEGER PRIMARY KEY", "x": "FLOAT8"}, [(1, 0.0)])
        sql = treespec.export(stump("x"), "sql", dialect="postgres")
        engine.connection.execute(f"CREATE VIEW scored AS {sql}")
        _, plan = engine.query("EXPLAIN SELECT prediction FROM scored WHERE id = 1")
        assert "Index Scan" in str(plan)


@pytest.mark.parametrize("dialect", dialects.DIALECTS)
def test_dbt_finds_no_template_in_the_values(dialect):
    sql = treespec.export(suite.hostile()[1].model, "sql", dialect=dialect, expression=True)
    assert "{" not in sql


@pytest.mark.parametrize(
    ("model", "options", "message"),
    [
        (stump("age", "Age"), {"dialect": "duckdb"}, "'age' and 'Age'.*--column"),
        (stump("x" * 63 + "a", "x" * 63 + "b"), {"dialect": "postgres"}, "for one.*--column"),
        (stump(""), {"dialect": "postgres"}, "empty name"),
        (stump("Prediction"), {"dialect": "sqlite"}, "Add --name"),
        (APPROVAL, {}, "--dialect sqlite"),
        (APPROVAL, {"dialect": "duckdb", "columns": {"age": 3}}, "must be text, not 3"),
        (APPROVAL, {"dialect": "duckdb", "proba": "yes"}, "proba must be True or False"),
        (APPROVAL, {"dialect": "mssql"}, "'mssql'. Choose from .*sqlserver"),
        (APPROVAL, {"dialect": "spark", "columns": {"incom": "pay"}}, "Did you mean 'income'"),
        (APPROVAL, {"dialect": "spark", "proba": True, "expression": True}, "Leave out --proba"),
    ],
)
def test_what_an_engine_cannot_take_is_refused(model, options, message):
    with pytest.raises(treespec.TreespecError, match=message):
        treespec.export(model, "sql", **options)


def test_too_many_trees_for_an_expression_leaves_nothing_written(cli, tmp_path):
    spec, output = tmp_path / "many.yaml", tmp_path / "many.sql"
    treespec.save(suite.boosted_stumps(410).model, spec)
    done = cli("export", spec, "--to", "sql", "--dialect", "sqlite", "--expression", "-o", output)
    assert (done.code, output.exists()) == (2, False)
    assert "Leave out --expression" in done.err


@pytest.mark.parametrize("combine", [None, Combine("mean")])
def test_sqlite_has_stack_enough_for_a_full_tree_inside_a_view(combine):
    nodes = [
        ClassLeaf("a", proba=(node.predict, 1 - node.predict)) if type(node) is ValueLeaf else node
        for node in suite.balanced(2**12).tree.nodes
    ]
    model = Model(Tree(tuple(nodes)), classes="ab", combine=combine)
    row = dict.fromkeys(model.features, 0.5)
    with engines.sqlite() as engine:
        engine.load("data", dict.fromkeys(row, "REAL"), [tuple(row.values())])
        sql = treespec.export(model, "sql", dialect="sqlite", proba=True)
        engine.connection.execute(f"CREATE VIEW scored AS {sql}")
        _, (shares,) = engine.query("SELECT proba_a, proba_b FROM scored")
    assert list(shares) == pytest.approx(decide(model, row)[1], rel=1e-12)


def test_sqlite_refuses_more_classes_than_a_function_has_arguments():
    model = Model(Tree((ClassLeaf(0),)), classes=range(128), combine=Combine("vote"))
    with pytest.raises(treespec.TreespecError, match="SQLite has no room"):
        treespec.export(model, "sql", dialect="sqlite")


def test_a_threshold_that_sqlite_needs_in_full_is_short_in_a_comment():
    sql = treespec.export(stump("x"), "sql", dialect="sqlite")
    assert "WHEN `x` <= 1.0000000000000001e-01 THEN 'low' -- x <= 0.1; leaf 1\n" in sql
