"""Rule lists, read back from their JSON alone, against an independent walk of the tree."""

import json
import random
from dataclasses import replace
from functools import partial

import pytest

import treespec
from tests.support.conditions import either_side
from tests.support.random_models import (
    KINDS,
    deep_model,
    random_format_2_model,
    random_model,
    random_rows,
)
from tests.support.reference import decide, leaf_index
from treespec.model import ClassLeaf, Feature, Model, NoPrediction, Region, ScoreLeaf, Tree
from treespec.model.conditions import among
from treespec.model.parsing import parse_condition
from treespec.model.traversal import leaf_regions
from treespec.rule_lists import rule_book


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
    if isinstance(leaf, NoPrediction):
        return None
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
@pytest.mark.parametrize(
    "seed", [*range(15), *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(15, 60))]
)
@pytest.mark.parametrize("make", [random_model, random_format_2_model])
def test_rules_decide_as_the_tree_does(make, seed, compact):
    model = make(seed, depth=5)
    assert_exact(model, random_rows(model, seed), compact)


@pytest.mark.parametrize("compact", [False, True])
@pytest.mark.parametrize("kind", KINDS[1:])
@pytest.mark.parametrize("make", [random_model, random_format_2_model])
def test_every_kind_of_model(make, kind, compact):
    for seed in range(3):
        model = make(seed, kind, depth=3, n_trees=2)
        assert_exact(model, random_rows(model, seed, 60), compact)


@pytest.mark.parametrize("compact", [False, True])
def test_a_very_deep_tree(compact):
    rows = [{"x": x, "y": y} for x in (None, 3, 200.5, 999) for y in (None, 8, 449, 999)]
    assert_exact(deep_model(), rows, compact)


@pytest.mark.parametrize("seed", range(30))
@pytest.mark.parametrize("make", [random_model, random_format_2_model])
def test_no_condition_of_a_compact_rule_is_needless(make, seed):
    model = make(seed, awkward=False, depth=4)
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


@pytest.mark.parametrize("compact", [False, True])
def test_the_json_says_which_rows_the_features_turn_away(compact):
    def is_admitted(fields, value):
        if value is None or ("values" in fields and value not in fields["values"]):
            return not (fields.get("required") or (value is not None and fields.get("listed_only")))
        low, high = fields.get("range", (value, value))
        return low <= value <= high

    turned_away = 0
    for seed in range(60):
        model = random_format_2_model(seed, awkward=False, depth=3)
        if any(f.missing_range or f.is_float32 for f in model.used_features):
            continue
        features = json.loads(treespec.rules(model, compact).format("json"))["features"]
        (matches,) = read_back(model, compact=compact)
        for row in random_rows(model, seed, 40):
            has_rule = all(is_admitted(fields, row[name]) for name, fields in features.items())
            turned_away += not has_rule
            assert (matches(row)[0] if has_rule else None) == decide(model, row)[0]
    assert turned_away > 20


def grid_tree(seed):
    """Few features, cuts and classes, so that many regions merge, and unions merge again."""
    rng = random.Random(seed)
    colour = Feature("colour", "category", tuple("abcd"), seen_missing=seed % 2)
    features = [Feature("x", seen_missing=True), Feature("y"), Feature("z"), colour]

    def expand(region):
        feature = rng.choice(features)
        if feature.is_category:
            one = among(feature, rng.sample(feature.values, 2), missing=True)
            sides = [one, *one.complement()]
        else:
            sides = either_side(feature, rng.randrange(4), missing="low")
        parts = [region.restrict(side) for side in sides]
        if None in parts and rng.random() < 0.8:
            return expand(region)
        if None in parts or not all(part.on(feature).takes_values for part in parts):
            return ClassLeaf(rng.choice("aaab"), rows=1)
        return list(zip(sides, parts, strict=True))

    return Model(Tree.build(Region(), expand), features, ["a", "b"])


@pytest.mark.parametrize("make", [grid_tree, partial(random_format_2_model, depth=2)])
def test_rules_from_arrays_are_the_same(make, use_arrays):
    n_from_arrays = 0
    for seed in range(40):
        model, found = make(seed), []
        for is_bulk in (False, True):
            use_arrays(is_bulk)
            book = treespec.rules(model)
            found.append(
                [*map(book.format, ("text", "csv", "json")), list(book), treespec.show(model)]
            )
        assert found[0] == found[1], seed
        n_from_arrays += not isinstance(book.by_tree[0].listed.conditions, list)
    assert n_from_arrays > 3


def test_which_regions_merge_does_not_hang_on_python_s_hashes_of_the_names():
    """Those hashes differ from process to process. Other names stand in for that here."""
    model, merged = grid_tree(292), set()
    for number in range(200):
        features = {name: replace(f, name=f"{name}{number}") for name, f in model.features.items()}
        renamed = Model(
            model.tree.renamed(features, {"a": "a", "b": "b"}), classes=["a", "b"], check=False
        )
        merged.add(tuple(treespec.rules(renamed).by_tree[0].listed.leaves))
    assert len(merged) == 1


@pytest.mark.parametrize("kind", ["forest", "vote", "multiclass"])
def test_rules_that_are_made_on_demand_are_the_same(kind, monkeypatch):
    def all_of(book):
        return [*map(book.format, ("text", "markdown", "csv", "json")), list(book), len(book)]

    models = [random_format_2_model(seed, kind, depth=2) for seed in range(8)]
    kept = [all_of(treespec.rules(model)) for model in models]
    monkeypatch.setattr(rule_book, "_MOST_NODES_KEPT", 0)
    assert not isinstance(treespec.rules(models[0]).by_tree, list)
    assert [all_of(treespec.rules(model)) for model in models] == kept
