"""The leaf column, and the comments that name a small tree's leaves."""

import re

import pandas as pd
import pytest

import treespec
from tests.codegen import engines, suite
from tests.codegen.engines import DIALECTS
from tests.codegen.harness import Case
from tests.codegen.runners import sql
from tests.codegen.suite import APPROVAL, APPROVAL_PATH
from tests.codegen.warehouses import WAREHOUSES
from treespec.codegen.sql import dialects
from treespec.model import Model

ALIKE = treespec.loads("""
treespec: 2
classes: [a, b]
features: {x: {type: number, range: [0, 9]}, leaf: {type: number}}
tree:
  x <= 1:
    leaf <= 1: {predict: a, counts: [9, 1]}
    leaf > 1 or missing: {predict: a, counts: [6, 4], note: "See {{ memo }}"}
  1 < x <= 2: {predict: null}
  x > 2: {predict: b, counts: [1.5, 4.5], rows: 3}
""")


@pytest.mark.parametrize("dialect", [*DIALECTS, *WAREHOUSES])
def test_leaves_are_numbered_as_apply_numbers_them(dialect):
    many = suite.boosted_stumps(410)
    n_trees = 210 if dialect in ("sqlite", "duckdb", "mysql") else 3  # Over one batch or array.
    first_trees = Model(many.model.trees[:n_trees], None, "ab", combine=many.model.combine)
    cases = [suite.edge_case("alike", ALIKE), Case("many", first_trees, many.rows[:10])]
    if dialect in DIALECTS[:-1]:
        cases += [*suite.format_2(1), suite.edge_case("large", suite.balanced(150), 50)]
    else:
        cases.append(next(c for c in suite.format_2(1) if c.name == "format 2 forest 0"))
    with sql.engine_for(dialect) as engine:
        for number, case in enumerate(sql.storable(cases, dialect)):
            model, proba = case.model, bool(case.model.classes)
            _, found = sql.added_values(engine, f"t{number}", case, dialect, leaf=True, proba=proba)
            wanted = model.apply(pd.DataFrame(case.rows, dtype=object)).reshape(len(found), -1)
            leaves = [list(row[-len(model.trees) :]) for row in found]
            assert leaves == [[leaf or None for leaf in row] for row in wanted.tolist()], case.name


def test_the_columns_are_named_as_predict_names_them(cli):
    with engines.duckdb() as engine:
        types = {"income": "FLOAT8", "age": "FLOAT8", "housing": "TEXT", "x": "FLOAT8"}
        engine.load("data", types | {"y": "FLOAT8"}, [(5e4, 30, "rent", 0, 0)])
        done = cli("export", APPROVAL_PATH, "--to", "sql", "--dialect", "duckdb", "--leaf")
        names, (row,) = engine.query(done.out)
        assert (names[-2:], row[-2:]) == (["prediction", "leaf"], ("yes", 4))
        stumps = suite.boosted_stumps(410).model
        two = Model(stumps.trees[:2], None, stumps.classes, combine=stumps.combine)
        names, _ = engine.query(treespec.export(two, "sql", dialect="duckdb", leaf=True))
        assert names[-3:] == ["prediction", "leaf_1", "leaf_2"]
    assert 'AS "leaf_2"' in treespec.export(ALIKE, "sql", dialect="duckdb", leaf=True)


def test_a_comment_pools_the_leaves_that_predict_alike():
    text = treespec.export(ALIKE, "sql", dialect="duckdb")
    assert "'a' -- leaves 1, 2: 75% of 20 rows (See \\u007b\\u007b memo }})\n" in text
    assert "'b' -- leaf 4: 3 rows\n" in text  # Its counts are weights, and no share of the rows.
    assert "NULL -- leaf 3\n" in text and "NULL -- no prediction\n" in text


@pytest.mark.parametrize("dialect", ["sqlite", "mysql", "sqlserver"])
def test_a_long_read_is_written_once_and_leaves_the_tests_short(dialect):
    text = treespec.export(APPROVAL, "sql", dialect=dialect, proba=True)
    assert re.search(r"WHEN (tree_inputs\.)?.age. < 21\S* THEN N?'no' -- leaf 3", text)
    assert len(re.findall(r"CAST\(source_row\..age. AS (REAL|DOUBLE)", text)) <= 2


@pytest.mark.parametrize(
    "dialect", sorted(set(dialects.DIALECTS) - {"sqlite", "mysql", "sqlserver"})
)
def test_a_small_tree_is_one_plain_case(dialect):
    text = treespec.export(APPROVAL, "sql", dialect=dialect)
    lines = [line.split()[0] for line in text.splitlines() if not line.startswith("--")]
    assert " ".join(lines) == "SELECT *, CASE WHEN WHEN ELSE END WHEN ELSE END FROM"
    assert "-- leaf 4: 96% of 125 rows\n" in text
