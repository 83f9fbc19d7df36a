import random

import treespec
from tests.support import reference
from tests.support.conditions import either_side
from tests.support.random_models import random_model, random_rows
from tests.support.seeds import each_seed
from treespec.model import ClassLeaf, Feature, Model, NoPrediction, Split, ValueLeaf
from treespec.model.conditions import among
from treespec.model.reshape import reshape
from treespec.prediction.cases import edge_rows


def reshaped(model):
    def expand(index):
        node = model.tree.nodes[index]
        return list(zip(*node, strict=True)) if isinstance(node, Split) else node

    return Model(reshape(0, expand), model.features, model.classes)


def tree_text(features, tree):
    spec = f"treespec: 1\nclasses: [a, b, c]\nfeatures: {features}\ntree: {tree}"
    return treespec.dumps(reshaped(treespec.loads(spec))).partition("tree:\n")[2].splitlines()


@each_seed(30, 150)
def test_decides_as_before_with_no_more_leaves(seed):
    model = random_model(seed, "tree", awkward=False, depth=5)
    tidy = treespec.loads(treespec.dumps(reshaped(model)))
    for row in [*random_rows(model, seed, 40), *edge_rows(model, 60), *edge_rows(tidy, 60)]:
        assert reference.decide(tidy, row) == reference.decide(model, row), row
    assert tidy.tree.n_leaves <= model.tree.n_leaves
    assert reshaped(tidy).tree.n_leaves == tidy.tree.n_leaves


def test_chain_merges_and_unreachable_branch_drops_out():
    tree = "{x <= 5: {x <= 1: a, else: {x <= 9: b, else: a}}, else: c}"
    assert tree_text("{x: {type: number}}", tree) == [
        "  x <= 1: {predict: a}",
        "  1 < x <= 5: {predict: b}",
        "  x > 5 or missing: {predict: c}",
    ]


def test_categories_that_cannot_arrive_go_unnamed():
    features = "{x: {type: number}, k: {type: category, values: [p, q, r, s, t]}}"
    inner = "{'k in [p, s, t]': a, else: b}"
    tree = f"{{'k in [p, q, r]': {{x <= 1: {inner}, else: c}}, else: c}}"
    assert tree_text(features, tree)[2:4] == [
        "      k is p: {predict: a}",
        "      k is not p or missing: {predict: b}",
    ]


def test_depth_limit_applies_after_merging():
    city = Feature("city", "category", tuple(range(3000)))

    def expand(handle):
        if isinstance(handle, ValueLeaf) or handle == 2999:
            return ValueLeaf(-1.0) if handle == 2999 else handle
        hot = among(city, [handle])
        return [(hot, ValueLeaf(float(handle))), (hot.complement()[0], handle + 1)]

    tree = reshape(0, expand)
    assert (tree.depth, tree.n_leaves) == (1, 3000)


def test_each_node_is_expanded_once():
    features, calls = [Feature("x"), Feature("y")], []

    def expand(level):
        calls.append(level)
        if level < 0 or level == 200:
            return ClassLeaf("a")
        low, high = either_side(features[level // 2 % 2], level, missing="low")
        return [(low, -level - 1), (high, level + 1)]

    assert reshape(0, expand).n_leaves == 201
    assert len(calls) == len(set(calls)) == 401


def test_no_prediction_for_unlisted_values_alone_keeps_its_branch():
    features = "{k: {type: category, values: [p, q]}}"
    tree = "{k is p: a, k is q or missing: b, 'k not in [p, q]': null}"
    assert tree_text(features, tree)[-1] == "  k not in [p, q]: {predict: null}"


@each_seed(25, 100)
def test_leaves_without_a_prediction_stay_so(seed):
    model = random_model(seed, "tree", awkward=False)
    rng = random.Random(seed)
    leaves = [NoPrediction() if rng.random() < 0.3 else leaf for _, leaf in model.tree.leaves()]
    model = Model(model.tree.with_leaves(leaves), model.features, model.classes)
    tidy = treespec.loads(treespec.dumps(reshaped(model)))
    for row in [*edge_rows(model, 60), *edge_rows(tidy, 60)]:
        assert reference.decide(tidy, row) == reference.decide(model, row), row
