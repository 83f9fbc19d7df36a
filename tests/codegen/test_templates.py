import json
import sys

import pytest

import treespec
from tests.codegen.harness import execute, write
from tests.codegen.suite import APPROVAL, APPROVAL_PATH, calibrated, tied
from tests.support.paths import ROOT
from treespec.codegen import languages


def test_the_shipped_example_extends_ours(cli, tmp_path):
    example = ROOT / "examples" / "script.py.j2"
    cli("export", APPROVAL_PATH, "--template", example, "-o", tmp_path / "approval.py")
    rows = [{"income": 5e4, "age": age, "housing": "rent"} for age in (20, 30)]
    lines = "\n".join(map(json.dumps, rows))
    answers = execute([sys.executable, "-I", "-S", "approval.py"], tmp_path, lines)
    assert answers == '{"approved": "no"}\n{"approved": "yes"}\n'


@pytest.mark.parametrize("language", languages())
def test_every_language_has_both_blocks(language, tmp_path):
    blocks = "{% block header %}TOP\n{% endblock %}{% block extra %}MORE\n{% endblock %}"
    write(tmp_path, "mine.j2", f'{{% extends "code/{language}.j2" %}}{blocks}')
    options = {"dialect": "duckdb"} if language == "sql" else {}
    text = treespec.export(APPROVAL, template=tmp_path / "mine.j2", **options)
    assert "TOP" in text and "MORE" in text and "Predicts" not in text


def test_a_template_takes_options_and_includes_its_neighbours(tmp_path):
    write(tmp_path, "owner.txt", '{{ option("owner", "nobody") }}')
    write(tmp_path, "mine.j2", '\ufeff{{ model.target }}\r\n{% include "owner.txt" %}')
    assert treespec.export(APPROVAL, template=tmp_path / "mine.j2", owner="us") == "approved\nus"


def test_a_template_can_fold_a_tree_its_own_way(tmp_path):
    text = """{% macro end(it) %}{{ it.label }}{% endmacro %}
{% macro fork(it, yes, no) %}IF({{ it.input.name }}, {{ yes }}, {{ no }}){% endmacro %}
{{ program(Names()).fold(model.tree, end, fork) }}"""
    write(tmp_path, "mine.j2", text)
    wanted = "IF(income, IF(age, no, yes), IF(housing, yes, no))"
    assert treespec.export(APPROVAL, template=tmp_path / "mine.j2") == wanted


def test_a_template_that_would_leave_out_a_calibration_is_refused(tmp_path):
    macros = "{% macro end(it) %}{% endmacro %}{% macro fork(it, yes, no) %}{% endmacro %}"
    write(tmp_path, "mine.j2", macros + "{{ program(Names()).fold(model.tree, end, fork) }}")
    with pytest.raises(treespec.TreespecError, match="calibrates=true"):
        treespec.export(calibrated()[0].model, template=tmp_path / "mine.j2")


def test_a_template_that_would_break_ties_otherwise_is_refused(tmp_path):
    macros = "{% macro end(it) %}{% endmacro %}{% macro fork(it, yes, no) %}{% endmacro %}"
    write(tmp_path, "mine.j2", macros + "{{ program(Names()).fold(model.trees[0], end, fork) }}")
    with pytest.raises(treespec.TreespecError, match=r"ties: earliest.*orders_votes=true"):
        treespec.export(tied()[0].model, template=tmp_path / "mine.j2")


def test_a_template_can_write_the_link_by_itself(tmp_path):
    text = """{% import "code/_shared.j2" as shared with context %}
{{ shared.linked("s", "EXP", "ABS", "STEP(%s)") }} {{ shared.beats }} {{ shared.below_top("s") }}"""
    write(tmp_path, "mine.j2", text)
    found = treespec.export(calibrated()[5].model, template=tmp_path / "mine.j2")
    assert found == "1.0 / (1.0 + EXP(-2.0 * s)) > 2.0 * (s - top)"


def test_a_block_in_sql_can_quote_names_and_values(tmp_path):
    block = '{% block extra %}WHERE {{ identifier(name) }} = {{ literal("it\'s") }}{% endblock %}'
    write(tmp_path, "mine.j2", '{% extends "code/sql.j2" %}' + block)
    found = treespec.export(APPROVAL, template=tmp_path / "mine.j2", dialect="duckdb")
    assert found.endswith("\nWHERE \"prediction\" = 'it''s'")


def test_an_edited_template_is_read_again(tmp_path):
    for text in ("one", "two"):
        write(tmp_path, "mine.j2", text)
        assert treespec.export(APPROVAL, template=tmp_path / "mine.j2") == text


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("{% if %}", "Expected an expression"),
        ("{{ modle }}", "'modle' is undefined"),
        ("{{ 1 / (model.trees | length - 1) }}", "division by zero"),
        ('{% extends "code/cobol.j2" %}', "cannot find code/cobol.j2"),
    ],
)
def test_a_fault_in_a_template_names_its_line(text, message, tmp_path):
    write(tmp_path, "mine.j2", f"first\n{text}")
    with pytest.raises(treespec.TreespecError, match=f"mine.j2, line 2: .*{message}"):
        treespec.export(APPROVAL, template=tmp_path / "mine.j2")
