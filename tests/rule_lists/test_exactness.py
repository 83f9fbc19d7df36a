"""Rule lists, read back from their JSON alone, against an independent walk of the tree."""

import json

import pytest

import treespec
from tests.support.random_models import KINDS, deep_model, random_model, random_rows
from tests.support.reference import leaf_index
from treespec.model import Feature, ScoreLeaf
from treespec.model.parsing import parse_condition
from treespec.model.traversal import leaf_regions


def read_back(model, **options):
    """For each tree, a function from a row to the outcomes of the rules that it matches."""
    document = json.loads(treespec.rules(model, **options).format("json"))
    features = {name: Feature(name, **fields) for name, fields in document["features"].items()}

    def matcher(listing):
        rules = [
            ([parse_condition(text, features) for text in rule["if"]], rule["then"])
            for rule in listing["rules"]
        ]
        return lambda row: (
            [then for tests, then in rules if all(c.takes(row[c.feature.name]) for c in tests)]
            or [listing["otherwise"]]
        )

    return [matcher(listing) for listing in document.get("trees", [document])]


def expected_outcome(model, tree, row):
    index = leaf_index(tree, row)
    if index is None:
        return None
    leaf = tree.nodes[index]
    if isinstance(leaf, ScoreLeaf):
        return list(leaf.score) if len(leaf.score) > 1 else leaf.score[0]
    if model.classes and model.combine and model.combine.method == "mean":
        return list(leaf.probabilities(model.classes))
    return leaf.predict


def assert_exact(model, rows, compact):
    for tree, matches in zip(model.trees, read_back(model, compact=compact), strict=True):
        for row in rows:
            outcomes = matches(row)
            assert outcomes == [expected_outcome(model, tree, row)] * len(outcomes), row
            assert compact or len(outcomes) == 1


@pytest.mark.parametrize("compact", [False, True])
@pytest.mark.parametrize("seed", range(60))
def test_rules_decide_as_the_tree_does(seed, compact):
    model = random_model(seed, depth=5)
    assert_exact(model, random_rows(model, seed), compact)


@pytest.mark.parametrize("compact", [False, True])
@pytest.mark.parametrize("kind", KINDS[1:])
def test_every_kind_of_model(kind, compact):
    for seed in range(3):
        model = random_model(seed, kind, depth=3, n_trees=2)
        assert_exact(model, random_rows(model, seed, 60), compact)


@pytest.mark.parametrize("compact", [False, True])
def test_a_very_deep_tree(compact):
    rows = [{"x": x, "y": y} for x in (None, 3, 200.5, 999) for y in (None, 8, 449, 999)]
    assert_exact(deep_model(), rows, compact)


@pytest.mark.parametrize("seed", range(30))
def test_no_condition_of_a_compact_rule_is_needless(seed):
    model = random_model(seed, awkward=False, depth=4)
    regions = list(leaf_regions(model.tree))
    for rule in treespec.rules(model, compact=True):
        others = [
            region
            for region, index in regions
            if (None if index is None else model.tree.nodes[index].predict) != rule.outcome
        ]
        for dropped in rule.region:
            wider = type(rule.region)(c for c in rule.region if c is not dropped)
            assert any(wider.intersect(region) for region in others)
