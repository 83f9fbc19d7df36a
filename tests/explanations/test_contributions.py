"""Contributions against Shapley's own formula, over every subset of the features."""

import gc
import itertools
import math
import random
import weakref
from collections import Counter
from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest

import treespec
from tests.support import reference
from tests.support.conditions import either_side
from tests.support.paths import ROOT
from tests.support.random_models import KINDS, deep_model, random_format_2_model, random_rows
from treespec.explanations import tree_shap
from treespec.explanations.explainer import Explainer
from treespec.model import Feature, Model, NoPrediction, Split, Tree, ValueLeaf
from treespec.model.conditions import among

APPROVAL, APPLICANTS = ROOT / "examples" / "approval.yaml", ROOT / "examples" / "applicants.csv"
BY_HAND = treespec.loads(
    "treespec: 1\nfeatures: {x: {type: number}, y: {type: number}}\n"
    "tree: {x <= 1: {y <= 1: 0, else: 4}, else: {y <= 1: 10, else: 30}}\n"
)


def expected_score(model, tree, weights, code, row, known):
    """One tree's part of the score where only the ``known`` features are followed."""

    def leaves(index):
        inside = range(index, tree.stops[index])
        return [i for i in inside if not isinstance(tree.nodes[i], Split | NoPrediction)]

    def mean(index, known):
        node = tree.nodes[index]
        if not isinstance(node, Split):
            scores = dict(enumerate(model.outputs.scores(node), first))
            return scores.get(code, 0.0)
        children = [child for child in node.children if leaves(child)]
        if node.feature.name in known:
            taken = [c for cond, c in node.destinations() if cond.takes(row[node.feature.name])]
            return mean(taken[0], known) if taken[0] in children else mean(index, ())
        parts = [sum(weights[leaf] for leaf in leaves(child)) for child in children]
        parts = parts if any(parts) else [1] * len(parts)
        return sum(p / sum(parts) * mean(c, known) for p, c in zip(parts, children, strict=True))

    first = model.outputs.first_output(tree.output)
    return mean(0, known) / model.divisors[code]


def shapley_values(model, weights, row, code):
    """The base, and then each feature's value."""
    sign = -1 if model.outputs.is_binary_score and code == 0 else 1
    code = 0 if model.outputs.is_binary_score else code
    start = model.combine.base[code] if model.combine and model.combine.base else 0
    names, n = list(model.features), len(model.features)
    subsets = [frozenset(s) for k in range(n + 1) for s in itertools.combinations(names, k)]
    pairs = list(zip(model.trees, weights, strict=True))
    worth = {s: sum(expected_score(model, *pair, code, row, s) for pair in pairs) for s in subsets}
    values = [
        sum(
            (worth[s | {name}] - worth[s]) / (n * math.comb(n - 1, len(s)))
            for s in subsets
            if name not in s
        )
        for name in names
    ]
    return sign * np.array([start + worth[frozenset()], *values])


def with_weights(model, seed):
    """The model with a weight on each leaf, many of them 0; and the weights by tree and node."""
    rng, trees, weights = random.Random(seed), [], []
    for tree in model.trees:
        own = {index: rng.choice([0.0, 0.0, 1.0, 7.0, 0.01]) for index in tree.leaf_indexes()}
        trees.append(tree.with_leaves(leaf._replace(weight=own[i]) for i, leaf in tree.leaves()))
        weights.append(own)
    return replace(model, trees=trees), weights


def assert_shapley(model, weights, rows, explanation, output=None):
    leaves = [leaf for tree in model.trees for _, leaf in tree.leaves()]
    size = max(abs(score) for leaf in leaves for score in (1, *model.outputs.scores(leaf)))
    bases = pd.Series(explanation.base, range(len(rows)))
    for position, row in enumerate(rows):
        found = np.array([bases[position], *explanation.contributions.iloc[position]])
        predicted, _ = reference.decide(model, row)
        if predicted is None:
            assert np.isnan(found[1:]).all()
            continue
        classes = model.classes or (None,)
        label = classes[-1] if len(classes) <= 2 else predicted
        expected = shapley_values(
            model, weights, row, classes.index(label if output is None else output)
        )
        np.testing.assert_allclose(found, expected, rtol=0, atol=1e-12 * size)


@pytest.mark.parametrize("kind", KINDS)
def test_they_are_the_shapley_values(kind):
    for seed in range(8):
        model, weights = with_weights(random_format_2_model(seed, kind, depth=3, n_trees=2), seed)
        rows = random_rows(model, seed, 4)
        output = model.classes[0] if model.classes and seed % 2 else None
        assert_shapley(model, weights, rows, treespec.explain(model, rows, output), output)


@pytest.mark.parametrize("kind", KINDS)
def test_weights_are_counted_on_the_background(kind):
    n_tried = 0
    for seed in range(10, 14):
        model = random_format_2_model(seed, kind, depth=3, n_trees=2)
        rows = random_rows(model, seed, 20)
        decided = [row for row in rows if reference.decide(model, row)[0] is not None]
        weights = [Counter(reference.leaf_index(t, row) for row in decided) for t in model.trees]
        if max(map(len, weights)) > 1:
            explanation = treespec.explain(model, rows[:3], background=rows)
            assert_shapley(model, weights, rows[:3], explanation)
            n_tried += 1
    assert n_tried


def test_compiled_and_threaded_blocks_give_the_same_bits(kernel_mode, monkeypatch):
    monkeypatch.setattr(tree_shap, "_BLOCK_ROWS", 8)
    monkeypatch.setattr(tree_shap, "_CELLS_FOR_A_THREAD", 1)
    model, _ = with_weights(random_format_2_model(5, "vector"), 0)
    rows = random_rows(model, 0, 21)
    together = treespec.explain(model, rows, threads=2).contributions.to_numpy()
    monkeypatch.setattr("treespec.jit.PLAIN_STEPS", math.inf)
    alone = [treespec.explain(model, row).contributions.iloc[0] for row in rows]
    assert np.isfinite(together).any()
    np.testing.assert_array_equal(together, alone)


def test_trees_are_prepared_once_and_freed_with_their_model():
    model = treespec.load(APPROVAL)
    prepared = weakref.ref(Explainer.for_training(model).tree_shap)
    assert Explainer.for_training(model).tree_shap is prepared()
    del model
    gc.collect()
    assert prepared() is None


def test_a_deep_tree():
    model = deep_model()
    rows = [{"x": 440.0, "y": 460.0}, {"x": 3.0, "y": None}]
    explanation = treespec.explain(model, rows, "b")
    assert explanation.score.tolist() == pytest.approx(model.predict_proba(rows)[:, 1])


def test_a_path_of_many_features():
    """Only the row's own leaf has a score, and its features are alike, so they share it evenly."""
    features = [Feature(f"x{level}") for level in range(90)]

    def expand(level):
        if not isinstance(level, int):
            return level
        if level == len(features):
            return ValueLeaf(9.0, weight=0.9**level)
        low, high = either_side(features[level], 0, missing="low")
        return [(low, ValueLeaf(0.0, weight=0.1 * 0.9**level)), (high, level + 1)]

    found = treespec.explain(Model(Tree.build(0, expand)), np.ones((1, 90))).contributions
    np.testing.assert_allclose(found, 9 * (1 - 0.9**90) / 90, rtol=1e-10)


@pytest.mark.parametrize("size", [9, 63, 66, 300])
def test_a_category_of_many_values(kernel_mode, size):
    city = Feature("city", "category", tuple(range(size)))
    groups = [(among(city, range(k, size, 3)), ValueLeaf(float(k), rows=1)) for k in range(3)]
    model = Model(Tree.build(groups, lambda node: node))
    found = treespec.explain(model, {"city": list(range(size))}).contributions["city"]
    assert found.tolist() == pytest.approx([value % 3 - 1 for value in range(size)])


def test_a_spec_without_weights_says_that_it_counts_the_table(caplog):
    rows = pd.DataFrame({"x": [0, 0, 2, 2], "y": [0, 2, 0, 0]}, index=list("abcd"))
    explanation = treespec.explain(BY_HAND, rows)
    assert explanation.base == pytest.approx(BY_HAND.predict(rows).mean())
    assert list(explanation.contributions.index) == list("abcd")
    assert "counted on the 4 rows of the table" in caplog.text
    assert "mean of the 4 rows of the table" in str(explanation[0])


@pytest.mark.parametrize("rows", [{"x": 0, "y": 0}, {"x": [0, 1], "y": [0, 1]}, {"x": [], "y": []}])
def test_rows_that_all_go_one_way_are_no_weights(rows):
    with pytest.raises(treespec.TreespecError, match="background="):
        treespec.explain(BY_HAND, rows)


def test_counts_beside_probabilities_are_weights():
    model = treespec.loads(
        "treespec: 2\nclasses: [a, b]\nfeatures: {x: {type: number}}\ntree:\n"
        "  x <= 1: {predict: a, counts: [1, 2], proba: [1, 0]}\n"
        "  x > 1: {predict: b, counts: [0, 1]}\n"
    )
    assert treespec.explain(model, {"x": 0}).base == 0.25
    assert treespec.importances(model).tolist() == [1]


def test_a_lone_leaf_and_an_empty_table():
    lone = treespec.loads("treespec: 1\nfeatures: {x: {type: number}}\ntree: 2.5\n")
    explanation = treespec.explain(lone, {"x": 1})
    assert (explanation.base, explanation.contributions["x"].tolist()) == (2.5, [0])
    assert explanation.reasons().shape == (1, 0) and "2.50  this row" in str(explanation)
    empty = treespec.explain(APPROVAL, pd.read_csv(APPLICANTS).iloc[:0])
    assert empty.contributions.shape == (0, 3) and "in 0 rows" in str(empty)
    assert empty.reasons(2).shape == (0, 4)


@pytest.mark.parametrize("kind", KINDS)
def test_reasons_are_the_largest_contributions_to_the_prediction(kind):
    model, _ = with_weights(random_format_2_model(7, kind, depth=3), 1)
    rows = random_rows(model, 1, 10)
    reasons = treespec.explain(model, rows).reasons(2)
    for row, (_, found) in zip(rows, reasons.iterrows(), strict=True):
        output = model.predict(row) if model.classes else None
        own = treespec.explain(model, row, output).contributions.iloc[0]
        strengths = own if model.classes else own.abs()
        best = strengths[strengths > 1e-11 * own.abs().sum()].nlargest(2).index
        assert found.dropna().tolist() == [cell for name in best for cell in (name, own[name])]


@pytest.mark.parametrize("kind", KINDS)
def test_awkward_names_stay_text_in_every_format(kind):
    model, _ = with_weights(random_format_2_model(2, kind, depth=3), 2)
    explanation = treespec.explain(model, random_rows(model, 2, 6))
    for each in (explanation, *explanation):
        assert ElementTree.fromstring(each.format("svg", limit=2)).tag.endswith("svg")
        assert "nan" not in each.format("text") + each.format("svg")
    assert explanation.to_frame().columns.is_unique


def test_the_command(cli, tmp_path):
    assert cli("explain", APPROVAL, APPLICANTS, "--row", 3, "--limit", 1).out.splitlines()[1:] == [
        "Path: income > 42000 and age >= 21",
        "",
        "Contributions to the probability of yes",
        "   0.745  mean in training",
        "  +0.248  income = 60900",
        "  -0.034  2 other features",
        "   0.960  this row",
    ]
    cli("explain", APPROVAL, APPLICANTS, "--class", "no", "-o", tmp_path / "all.csv")
    written = pd.read_csv(tmp_path / "all.csv")
    assert list(written) == ["income", "age", "housing", "base", "score", "output"]
    probabilities = treespec.load(APPROVAL).predict_proba(APPLICANTS)[:, 0]
    assert written["score"].tolist() == pytest.approx(probabilities)
    cli("explain", APPROVAL, APPLICANTS, "--row", 3, "-o", tmp_path / "row.svg")
    explanation = treespec.explain(APPROVAL, APPLICANTS)
    assert (tmp_path / "row.svg").read_text() == explanation[2]._repr_svg_()


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["--row", 251], "Choose from 1 to 250"),
        (["--class", "yess"], "Did you mean 'yes'"),
        (["--format", "png"], "unknown format"),
        (["--limit", -1], "0 or more"),
    ],
)
def test_bad_options(cli, words, message):
    done = cli("explain", APPROVAL, APPLICANTS, *words)
    assert done.code == 2 and message in done.err
