"""Every language is really compiled and run, and every SQL engine really queried, but for those
in ``warehouses``."""

import importlib

import pytest

from tests.codegen import suite
from tests.codegen.engines import DIALECTS
from tests.codegen.harness import mismatches
from tests.codegen.runners import sql
from tests.codegen.suite import each_suite
from tests.codegen.warehouses import WAREHOUSES
from treespec.codegen import languages


@each_suite
@pytest.mark.parametrize("language", sorted(set(languages()) - {"sql"}))
def test_compiled_code_agrees(language, suite_cases, tmp_path):
    run = importlib.import_module(f"tests.codegen.runners.{language}").run
    cases = suite_cases()
    assert mismatches(cases, run(cases, tmp_path))[:5] == []


def assert_sql_agrees(cases, dialect, expression=False):
    cases = sql.storable(cases, dialect)
    answers = sql.run(cases, dialect, expression)
    assert mismatches(cases, answers, with_proba=not expression)[:5] == []


@each_suite
@pytest.mark.parametrize("dialect", DIALECTS)
def test_a_select_agrees(dialect, suite_cases):
    if suite_cases is suite.quick:
        cases = [*suite.quick(), suite.boosted_stumps(410)]  # Over one batch in every dialect.
    else:
        # Spark takes about as long over one query as the others do over all of theirs.
        cases = suite.thorough(1 if dialect == "spark" else 6)
    assert_sql_agrees(cases, dialect)


@pytest.mark.parametrize("dialect", DIALECTS)
def test_a_bare_expression_agrees(dialect):
    cases = suite.randomised(1) + suite.calibrated() + suite.tied()[:3]
    assert_sql_agrees(cases, dialect, expression=True)


@pytest.mark.slow
@pytest.mark.parametrize("dialect", ["sqlite", "duckdb", "postgres", "mysql"])
def test_more_bare_expressions_agree(dialect):
    cases = [case for case in suite.quick() + suite.thorough() if len(case.model.trees) <= 100]
    assert_sql_agrees(cases, dialect, expression=True)


@pytest.mark.parametrize("expression", [False, True])
@pytest.mark.parametrize("dialect", WAREHOUSES)
def test_a_translation_agrees(dialect, expression):
    """sqlglot is slow, so these are few."""
    wanted = ("referrals", "saturated softmax")
    cases = [case for case in suite.hand_written() if case.name.startswith(wanted)]
    assert_sql_agrees([*cases, *suite.calibrated()[5:7], suite.tied()[0]], dialect, expression)


@pytest.mark.slow
@pytest.mark.parametrize("expression", [False, True])
@pytest.mark.parametrize("dialect", WAREHOUSES)
def test_more_translations_agree(dialect, expression):
    # SQL Server refuses the subnormal cuts.
    cases = [case for case in suite.hand_written() if case.name != "extreme cuts"]
    cases += [*suite.calibrated(), *suite.tied()[:2]]
    if not expression:
        deep = suite.edge_case("", suite.balanced(300), 99)
        cases += [*suite.format_2(1), *suite.hostile(), deep]
    assert_sql_agrees(cases, dialect, expression)
