"""What single languages promise beyond agreeing with the model."""

import json
import math
import random
import re
import subprocess

import pytest

import treespec
from tests.codegen import suite
from tests.codegen.harness import Case, execute, mismatches, tool, write
from tests.codegen.runners import csharp, java
from tests.codegen.suite import APPROVAL, APPROVAL_PATH, LARGE_CODES
from treespec.codegen import languages
from treespec.codegen.names import Names
from treespec.model import ClassLeaf, Combine, Feature, Model, Tree, ValueLeaf
from treespec.model.calibration import PiecewiseCalibration
from treespec.model.conditions import among
from treespec.model.traversal import reached_node


def in_node(folder, model, expression, **options):
    write(folder, "model.mjs", treespec.export(model, "javascript", **options))
    script = f'import * as model from "./model.mjs"; console.log(JSON.stringify({expression}));'
    return json.loads(execute([tool("node"), write(folder, "main.mjs", script)], folder))


def two_branches(values, n_first):
    word = Feature("word", "category", values)
    first = among(word, values[:n_first])
    branches = [(first, ClassLeaf("a")), (first.complement()[0], ClassLeaf("b"))]
    return Model(Tree.build(branches, lambda node: node), classes="ab")


def calibrated_at(scores):
    probabilities = [position / len(scores) for position in range(len(scores))]
    combine = Combine("vote", calibration=PiecewiseCalibration(scores, probabilities))
    return Model(Tree((ClassLeaf("a"),)), classes="ab", combine=combine)


@pytest.mark.parametrize("row", ["{income: 1, housing: null}", '{income: 1, age: "30"}'])
def test_javascript_names_an_absent_or_mistyped_column(row, tmp_path):
    attempt = (
        f"(() => {{ try {{ model.predict({row}) }} catch (error) {{ return `${{error}}` }} }})()"
    )
    assert in_node(tmp_path, APPROVAL, attempt).startswith('TypeError: "age" must be a number')


def test_javascript_takes_a_boolean_for_a_number_as_the_source_libraries_do(tmp_path):
    model = treespec.import_model({"member": {"<= 0.5": "no", "> 0.5": "yes"}})
    found = in_node(tmp_path, model, "[{member: true}, {member: false}].map(model.predict)")
    assert found == ["yes", "no"]


def test_javascript_can_tell_where_a_row_ends(tmp_path):
    for case in suite.randomised(1)[:4]:
        rows = f"{json.dumps(case.rows)}.map(model.end_nodes)"
        wanted = [[reached_node(tree, row) for tree in case.model.trees] for row in case.rows]
        assert in_node(tmp_path, case.model, rows, trace=True) == wanted


def test_javascript_traces_the_specs_own_nodes_below_guards(tmp_path):
    case = suite.guarded(8)
    admitted = [row for row, (found, _) in zip(case.rows, case.expected, strict=True) if found]
    wanted = [[reached_node(case.model.tree, row) if row in admitted else -1] for row in case.rows]
    assert {node for (node,) in wanted} == {-1, 1, 2}
    rows = f"{json.dumps(case.rows)}.map(model.end_nodes)"
    assert in_node(tmp_path, case.model, rows, trace=True) == wanted


@pytest.mark.parametrize("language", languages())
def test_the_comments_describe_the_users_model_and_its_guards(language):
    options = {"dialect": "duckdb"} if language == "sql" else {}
    text = treespec.export(suite.guarded(8).model, language, **options)
    assert "1 decision tree of 2 leaves" in text
    assert '"x0": a number; no prediction outside 0.0 to 1.0' in text


def test_javascript_is_safe_in_a_script_element():
    for case in suite.hostile():
        text = treespec.export(case.model, "javascript")
        assert "</" not in text and "<!" not in text


def test_c_needs_no_heap_and_refuses_fast_math(tmp_path):
    gcc, source = tool("gcc"), write(tmp_path, "model.c", treespec.export(APPROVAL, "c"))
    execute([gcc, "-std=c99", "-O2", "-fno-stack-protector", "-c", source], tmp_path)
    needed = execute([tool("nm"), "-u", "-j", "model.o"], tmp_path)
    assert set(needed.split()) <= {"strcmp"}
    fast = subprocess.run([gcc, "-ffast-math", "-c", source], cwd=tmp_path, capture_output=True)
    assert b"compile without -ffast-math" in fast.stderr


def test_java_read_in_the_wrong_encoding_fails_rather_than_mispredicts(tmp_path):
    source = treespec.export(two_branches(("né", "x"), 1), "java")
    main = "class Main { public static void main(String[] a) { Model.predict(new Model.Row()); } }"
    files = [write(tmp_path, "Model.java", source), write(tmp_path, "Main.java", main)]
    execute([tool("javac"), "-encoding", "ISO-8859-1", *files], tmp_path)
    done = subprocess.run([tool("java"), "-cp", ".", "Main"], cwd=tmp_path, capture_output=True)
    assert b"with -encoding UTF-8" in done.stderr


@pytest.mark.slow
def test_java_takes_more_constants_than_one_class_holds(tmp_path):
    tree = suite.large()[1].model.tree
    shifted = [
        Tree(tuple(ValueLeaf(n.predict + k) if isinstance(n, ValueLeaf) else n for n in tree.nodes))
        for k in range(3)
    ]
    cases = [Case("", Model(shifted, combine=Combine("mean")), suite.large()[1].rows)]
    assert mismatches(cases, java.run(cases, tmp_path)) == []


def test_java_spreads_its_trees_over_classes(tmp_path):
    model = Model([suite.balanced(300).tree] * 10, combine=Combine("mean"))
    cases = [suite.edge_case("", model, 20)]
    assert "class Trees2" in treespec.export(model, "java")
    assert mismatches(cases, java.run(cases, tmp_path)) == []


def test_csharp_reads_every_threshold_to_the_last_bit_and_takes_long_lists(tmp_path):
    rng = random.Random(0)
    cuts = sorted(rng.random() * 10.0 ** rng.randint(-300, 300) for _ in range(400))
    rows = [{"x": x} for cut in cuts for x in (cut, math.nextafter(cut, math.inf))]
    listed = two_branches(tuple(map(str, range(5001))), 5000)
    cases = [
        Case("cuts", suite.ladder(Feature("x"), cuts), rows),
        Case("list", listed, [{"word": "4999"}, {"word": "5000"}]),
    ]
    assert csharp.run(cases, tmp_path) == [list(map(tuple, case.expected)) for case in cases]


@pytest.mark.parametrize(
    ("model", "language", "message"),
    [
        (treespec.loads(LARGE_CODES), "javascript", "too large a number"),
        (two_branches(("a\0b", "a"), 1), "c", "zero byte"),
        (two_branches(("长" * 30_000, "a"), 1), "java", "too long for a string"),
        (two_branches(tuple(range(5002)), 5001), "java", "5001 values of 'word'"),
        (calibrated_at(range(2001)), "java", "2001 points"),
        (calibrated_at([0, 5e-324]), "python", "too close"),
    ],
)
def test_what_a_language_cannot_hold_is_refused(model, language, message):
    with pytest.raises(treespec.TreespecError, match=message):
        treespec.export(model, language)


def test_a_branch_for_values_and_missing_ones_is_written_once():
    word = Feature("word", "category", ("a", "b"))
    deeper = among(word, ["a"], missing=True)

    def expand(level):
        if level is None or level == 12:
            return ValueLeaf(1.0)
        return [(deeper, level + 1), (deeper.complement()[0], None)]

    assert treespec.export(Model(Tree.build(0, expand)), "python").count("return 1.0") == 13


@pytest.mark.parametrize(
    ("style", "texts", "wanted"),
    [
        ("as is", ["a.b", "a_b", "Age", "age", "if"], ["a_b_2", "a_b", "Age", "age", "if_2"]),
        ("as is", ["年龄", "3rd", ""], ["年龄", "value_3rd", "value"]),
        ("snake", ["MonthlyCharges", "petal length (cm)"], ["monthly_charges", "petal_length_cm"]),
        ("camel", ["fixed acidity", "HTTPCode"], ["fixedAcidity", "httpCode"]),
        ("pascal", ["age", "年龄"], ["Age", "Value年龄"]),
        ("upper", ["<=50K", ">50K", "a -1"], ["UP_TO_50K", "OVER_50K", "A_1"]),
    ],
)
def test_identifiers_stay_close_to_the_names(style, texts, wanted):
    assert Names(style, reserved="if").take_all(texts) == wanted


@pytest.mark.parametrize("language", languages())
def test_a_long_cut_has_the_specs_threshold_in_a_comment(language):
    model = treespec.loads(APPROVAL_PATH.read_text().replace("number}", "float32}"))
    options = {"dialect": "duckdb"} if language == "sql" else {}
    text = treespec.export(model, language, **options)
    assert re.search(r"<= (20\.99999\d+|0x1\.4f+p).* (#|//|/\*|--) [Aa]ge < 21", text)
