import json
import random
import sys

import numpy as np
import pytest

import treespec
from tests.codegen import suite
from tests.codegen.format_cases import spec, without_texts, writable
from tests.codegen.harness import Case, mismatches
from tests.codegen.runners import onnx as runner
from tests.support.conditions import either_side
from tests.support.paths import library
from tests.support.random_models import KINDS, random_model, random_rows, random_tree
from treespec.errors import ModelError, OptionError
from treespec.model import ClassLeaf, Combine, Feature, Model, ScoreLeaf, Tree

onnx = library("onnx")


def is_empty(text):
    return not text


@suite.each_suite
def test_onnxruntime_agrees(suite_cases):
    cases = writable(suite_cases(), is_empty)
    assert mismatches(cases, runner.run(cases, threads=2))[:5] == []


def test_one_matrix_may_stand_for_the_named_inputs():
    models = [random_model(seed, kind, depth=2, n_trees=3) for seed in range(9) for kind in KINDS]
    cases = [*suite.quick(), *(Case("", m, random_rows(m, 0, 30)) for m in models)]
    cases.append(suite.boosted_stumps(100))
    kinds = set()
    for case in writable(cases, is_empty):
        features = case.model.features.values()
        if not features or any(feature.kind == "text" for feature in features):
            continue
        kinds |= {(feature.kind, feature.is_category) for feature in features}
        answers = runner.answers(case.model, case.rows, matrix=True)
        assert mismatches([case], [answers])[:5] == []
    assert kinds >= {("number", False), ("number", True)}


@pytest.mark.parametrize(
    ("model", "options", "message"),
    [
        (suite.APPROVAL, {}, "'housing' is text.*Leave out --matrix"),
        (spec("features: {}\ntree: 1"), {}, "has no features"),
        (spec("features: {x: {type: number}}\ntree: 1"), {"columns": {"x": "y"}}, "out --column"),
    ],
)
def test_what_a_matrix_cannot_hold_is_refused(model, options, message):
    with pytest.raises(OptionError, match=message):
        treespec.export(model, "onnx", matrix=True, **options)


@pytest.mark.parametrize("seeds", [[0], pytest.param([1, 2, 3], marks=pytest.mark.slow)], ids=str)
@pytest.mark.parametrize("kind", KINDS[2:])
def test_many_trees_agree(kind, seeds):
    """From 30 trees on, the rows are sorted and the matrix is mirrored."""
    models = [random_model(seed, kind, depth=2, n_trees=32) for seed in seeds]
    cases = [without_texts(Case(kind, m, random_rows(m, 0, 60)), is_empty) for m in models]
    assert mismatches(cases, runner.run(cases, threads=3))[:5] == []


def test_sets_of_hundreds_of_values():
    """onnxruntime keeps small sets as bits, and large ones in another way."""
    rng = random.Random(0)
    features = [Feature(f"c{size}", "category", tuple(range(size))) for size in (31, 33, 65, 300)]
    trees = [random_tree(rng, features, lambda: ScoreLeaf((rng.random(),)), 3) for _ in range(8)]
    model = Model(trees, features, combine=Combine("sum"))
    case = Case("sets", model, random_rows(model, 0, 300))
    assert mismatches([case], runner.run([case]))[:5] == []


def stumps(leaves, classes, combine, outputs=(None,), n_trees=40):
    """Trees whose ``leaves`` are such round numbers that many rows all but tie."""
    rng, features = random.Random(0), [Feature(f"x{number}") for number in range(12)]
    trees = []
    for number in range(n_trees):
        pair = leaves[number % len(leaves)]
        sides = either_side(rng.choice(features), 0.5, missing=rng.choice(["low", "high"]))
        branches = list(zip(sides, pair, strict=True))
        trees.append(Tree.build(branches, lambda node: node, outputs[number % len(outputs)]))
    rows = [{f.name: rng.choice([0.0, 1.0, None]) for f in features} for _ in range(600)]
    return Case(repr(combine), Model(trees, features, classes, combine=combine), rows)


def test_close_calls_do_not_depend_on_the_order_of_adding():
    scores = [(ScoreLeaf((size,)), ScoreLeaf((-size,))) for size in (0.1, 0.2, 0.3, 0.1, 0.1)]
    pairs = [(ClassLeaf("a", c), ClassLeaf("b", c[::-1])) for c in ((2, 1), (3, 2), (2, 1))]
    triples = [(ClassLeaf("a", (3, 2, 1)), ClassLeaf("b", (2, 3, 1)))]
    cases = [
        stumps(scores, "ab", Combine("sum", link="sigmoid")),
        stumps(scores, "ab", Combine("sum", link="step", ties="last")),
        stumps(scores, "abc", Combine("sum", link="softmax"), outputs="abc", n_trees=36),
        stumps(pairs, "ab", Combine("mean")),
        stumps(pairs, "ab", Combine("mean", threshold=0.5 + 1 / 120)),
        stumps(triples, "abc", Combine("mean", ties="last")),
    ]
    assert mismatches(cases, runner.run(cases, threads=4))[:5] == []


def test_trees_for_one_class_among_trees_for_all():
    model = spec("""
classes: [a, b, c]
features: {x: {type: number}}
combine: {method: sum, trees: 2, base: [0.1, 0.2, 0.3], link: softmax}
trees:
  - {output: b, tree: {x < 1: {score: 2}, x >= 1: {score: -2}}}
  - tree: {x < 2: {score: [1, 0, 0.5]}, else: {score: [0, 0, 3]}}""")
    case = Case("mixed", model, random_rows(model, 0, 30))
    assert mismatches([case], runner.run([case])) == []


@pytest.mark.parametrize("n_rows", [0, 9000])
def test_no_rows_and_several_blocks_of_them(n_rows):
    leaves = [(ClassLeaf("a", (3, 2, 1)), ClassLeaf("b", (1, 3, 3)))]
    for case in stumps(leaves, "abc", Combine("mean")), suite.boosted_stumps(100):
        model = case.model
        matrix = np.random.default_rng(0).random((n_rows, len(model.features)))
        feeds = {name: matrix[:, [n]] for n, name in enumerate(model.features)}
        labels, shares = runner.session(treespec.export(model, "onnx")).run(None, feeds)
        assert labels.tolist() == model.predict(matrix).tolist()
        np.testing.assert_allclose(shares, model.predict_proba(matrix), rtol=1e-12)


def test_the_inputs_and_outputs():
    content = treespec.export(suite.APPROVAL, "onnx", columns={"age": "label"})
    session = runner.session(content)
    assert [(column.name, column.type, column.shape) for column in session.get_inputs()] == [
        (name, f"tensor({'string' if feature.is_category else 'double'})", ["rows", 1])
        for feature in suite.APPROVAL.features.values()
        for name in ["label" if feature.name == "age" else feature.name]
    ]
    assert [column.name for column in session.get_outputs()] == ["label_2", "probabilities"]
    classes = session.get_modelmeta().custom_metadata_map["classes"]
    assert tuple(json.loads(classes)) == suite.APPROVAL.classes


@pytest.mark.parametrize(
    ("classes", "last", "wanted"),
    [
        ("[1, 2]", "else: 2", "int64"),
        ("[1, 2]", "x >= 1: 2", "double"),
        ("[false, true]", "else: true", "bool"),
    ],
)
def test_a_label_is_a_double_only_if_it_can_be_absent(classes, last, wanted):
    first = json.dumps(json.loads(classes)[0])
    model = spec(
        f"classes: {classes}\nfeatures: {{x: {{type: number}}}}\ntree: {{x < 1: {first}, {last}}}"
    )
    label, _ = runner.session(treespec.export(model, "onnx")).get_outputs()
    assert label.type == f"tensor({wanted})"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("features: {'': {type: number}}\ntree: 1", "its name is empty.*--column"),
        (
            "features: {c: {type: category, values: ['', a]}}\ntree: {'c is \"\"': 1, else: 2}",
            "empty text is missing",
        ),
        ("classes: ['', a]\nfeatures: {}\ntree: {predict: null}", "a class is named ''"),
        (f"classes: [{2**60}, 1]\nfeatures: {{}}\ntree: 1", "too large a number"),
    ],
)
def test_what_cannot_be_exact_is_refused(text, message):
    with pytest.raises(treespec.TreespecError, match=message):
        treespec.export(spec(text), "onnx")


def test_the_size_limit_is_met_before_protobuf_meets_it(monkeypatch):
    model = suite.balanced(3000)
    size = len(treespec.export(model, "onnx"))
    monkeypatch.setattr("treespec.codegen.onnx_model.graph.MAX_BYTES", 0.98 * size)
    with pytest.raises(ModelError, match="2 GiB"):
        treespec.export(model, "onnx")


def test_an_absent_library_is_named(monkeypatch):
    for name in [name for name in sys.modules if name.startswith("treespec.codegen.onnx_model")]:
        monkeypatch.delitem(sys.modules, name)
    monkeypatch.setitem(sys.modules, "onnx", None)
    with pytest.raises(OptionError, match="pip install onnx"):
        treespec.export(suite.APPROVAL, "onnx")
