"""Every language is really compiled and run, and every SQL engine really queried, but for the
three in ``warehouses``."""

import importlib

import pytest

from tests.codegen import suite
from tests.codegen.engines import DIALECTS
from tests.codegen.harness import mismatches
from tests.codegen.runners import sql
from tests.codegen.warehouses import WAREHOUSES
from treespec.codegen import languages


def everyday_cases(seeds=6):
    real = [*suite.hand_written(), *suite.trained(), *suite.imported()]
    random = [*suite.randomised(seeds), *suite.format_2(min(seeds, 4))]
    return [*real, *random, *suite.calibrated(), *suite.tied(), *suite.hostile(), suite.guarded()]


@pytest.mark.parametrize("language", sorted(set(languages()) - {"sql"}))
def test_compiled_code_agrees(language, tmp_path):
    run = importlib.import_module(f"tests.codegen.runners.{language}").run
    cases = everyday_cases() + suite.large()
    assert mismatches(cases, run(cases, tmp_path))[:5] == []


@pytest.mark.parametrize("dialect", DIALECTS)
def test_a_select_agrees(dialect, tmp_path):
    # Spark takes about as long over one query as the others do over all of theirs.
    cases = sql.storable(everyday_cases(1 if dialect == "spark" else 6) + suite.large(), dialect)
    assert mismatches(cases, sql.run(cases, tmp_path, dialect))[:5] == []


@pytest.mark.parametrize("dialect", DIALECTS)
def test_a_bare_expression_agrees(dialect, tmp_path):
    if dialect == "spark":
        cases = suite.randomised(1) + suite.calibrated() + suite.tied()[:3]
    else:
        cases = sql.storable(everyday_cases() + suite.large()[:2], dialect)
    answers = sql.run(cases, tmp_path, dialect, expression=True)
    assert mismatches(cases, answers, with_proba=False)[:5] == []


@pytest.mark.parametrize("expression", [False, True])
@pytest.mark.parametrize("dialect", WAREHOUSES)
def test_a_translation_agrees(dialect, expression, tmp_path):
    # sqlglot is slow. SQL Server refuses the subnormal cuts.
    cases = [case for case in suite.hand_written() if case.name != "extreme cuts"]
    cases += [*suite.calibrated(), *suite.tied()[:2]]
    if not expression:
        cases += [
            *suite.format_2(1),
            *suite.hostile(),
            suite.edge_case("", suite.balanced(300), 99),
        ]
    cases = sql.storable(cases, dialect)
    answers = sql.run(cases, tmp_path, dialect, expression)
    assert mismatches(cases, answers, with_proba=not expression)[:5] == []
