"""The shortcuts for large models, held to the plain code on small ones, and tried at size."""

import pickle
import random
import time
from dataclasses import replace

import numpy as np
import pytest
from sklearn.ensemble import RandomForestRegressor

import treespec
from tests.review.material import MAKERS, decision, random_pair, rows_for, seeds
from tests.support.conditions import either_side
from tests.support.random_models import KINDS
from treespec.learning.updating.needless import without_needless
from treespec.model import ClassLeaf, Feature, Interval, Membership, Model, Region, Tree, bulk
from treespec.model.bulk_overlay import BulkOverlay
from treespec.model.bulk_traversal import reachable_nodes
from treespec.model.conditions import interval
from treespec.model.floats import INF, above
from treespec.model.overlay import overlay
from treespec.model.traversal import branches_of, open_branches, reachable
from treespec.review.bulk_rounding import with_moved_cuts
from treespec.review.diff import trees
from treespec.review.diff.alignment import Alignment
from treespec.review.screening import suspect_splits


def with_and_without_arrays(monkeypatch, job):
    results = []
    for n_nodes in (0, INF):
        monkeypatch.setattr(bulk, "MANY_NODES", n_nodes)
        monkeypatch.setattr(bulk, "SOME_NODES", n_nodes)
        results.append(job())
    return results


def numeric_model(seed):
    """Few thresholds and two labels, so that many splits are needless or unreachable."""
    rng = random.Random(seed)
    allowed = rng.choice([None, None, (2, 30)])
    features = [Feature("x", range=allowed, required=seed % 5 == 0), Feature("y"), Feature("z")]
    n_cuts = rng.choice([4, 40])

    def expand(handle):
        depth, region = handle
        if depth == 6 or rng.random() < 0.1 * depth:
            return ClassLeaf(rng.choice("aab"))
        feature = rng.choice(features)
        cuts = [cut for cut in range(n_cuts) if region.on(feature).takes(cut + 0.5)][:-1]
        cut = rng.choice(cuts if cuts and rng.random() < 0.97 else range(n_cuts)) + 1
        sides = either_side(feature, cut, missing=rng.choice(["low", "high"]))
        return [(side, (depth + 1, region.restrict(side) or region)) for side in sides]

    return Model(Tree.build((0, Region()), expand), features, "ab")


def reviewed(model):
    smaller = [treespec.simplify(model, keep_probabilities=keep) for keep in (False, True)]
    trimmed = None if model.combine else without_needless(model.tree)
    rounded = treespec.simplify(model, round=True)
    return treespec.check(model).findings, smaller, trimmed, rounded


@pytest.mark.parametrize("seed", seeds(quick=25, total=100))
def test_the_screen_hides_no_split_on_numbers(seed, monkeypatch):
    screened, plain = with_and_without_arrays(monkeypatch, lambda: reviewed(numeric_model(seed)))
    assert screened == plain


@MAKERS
@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("seed", seeds(quick=2, total=6))
def test_the_screen_hides_nothing_in_any_kind_of_model(seed, kind, make, monkeypatch):
    model = make(seed, kind, awkward=False, n_trees=2, depth=3)
    screened, plain = with_and_without_arrays(monkeypatch, lambda: reviewed(model))
    assert screened == plain


@pytest.mark.parametrize("seed", seeds(quick=10, total=40))
def test_arrays_find_the_nodes_that_a_region_reaches(seed):
    model = numeric_model(seed)
    _, y, z = model.features.values()
    region = Region([Interval(y, 2.5, 20, missing=seed % 2 == 0), Interval(z, INF, -INF, True)])
    walked = [node for node, _ in reachable(branches_of(model.tree), region)]
    assert reachable_nodes(model.tree, region) == walked


def ladder(feature, n_leaves, label_of):
    def expand(span):
        low, high = span
        if high - low == 1:
            return ClassLeaf(label_of(low))
        middle = (low + high) // 2
        sides = either_side(feature, middle, missing="low")
        return [(sides[0], (low, middle)), (sides[1], (middle, high))]

    return Model(Tree.build((0, n_leaves), expand), [feature], "ab")


def test_thresholds_are_rounded_alike_on_arrays(monkeypatch):
    rng = np.random.default_rng(0)
    columns = rng.normal(size=(300, 4))
    source = RandomForestRegressor(3, random_state=0).fit(columns, columns.sum(axis=1))
    model = treespec.import_model(source)
    assert with_moved_cuts(model.trees[0], {}) == model.trees[0]
    in_bulk, plain = with_and_without_arrays(
        monkeypatch, lambda: treespec.simplify(model, round=True)
    )
    assert in_bulk == plain != model


def test_the_screen_clears_the_splits_that_matter():
    tree = ladder(Feature("x"), 64, lambda step: "a").tree
    codes = [0, 0, *range(1, 63)]
    assert suspect_splits(tree, Region(), codes) == [tree.parents[next(tree.leaf_indexes())]]


@MAKERS
@pytest.mark.parametrize("seed", seeds(quick=10, total=40))
def test_the_overlay_on_arrays_finds_the_same_cells(seed, make):
    old, new = (model.guarded for model in random_pair(seed, make=make))
    alignment = Alignment(old, new)
    branches = alignment.branches(old.tree), alignment.branches(new.tree)
    if not alignment.features:
        return
    both = BulkOverlay(*branches, list(alignment.features.values()))
    pairs = [pair for batch in both.batches() for pair in zip(*batch, strict=True)]
    found = [(both.left.leaves[one], both.right.leaves[other]) for one, other in pairs]
    assert found == [cell[1:] for cell in overlay(*branches)]


@MAKERS
@pytest.mark.parametrize("kind", ["tree", "regression"])
@pytest.mark.parametrize("seed", seeds(quick=6, total=20))
def test_an_abridged_report_is_true_and_still_gives_every_region(seed, kind, make, monkeypatch):
    old, new = random_pair(seed, kind, make)
    rows = rows_for(old, new)
    data, tolerance = rows if seed % 2 else None, 0.2 * (seed % 3 == 0)
    old, new = replace(old, target=None), replace(new, target=None)
    whole = treespec.diff(old, new, data, tolerance=tolerance)
    monkeypatch.setattr(trees, "MOST_MERGED", 3)
    report = treespec.diff(old, new, data, tolerance=tolerance)
    assert (report.equivalent, report.has_regions) == (whole.equivalent, whole.has_regions)
    for shown in getattr(report.change_listing, "largest", ()):
        inside = [row for row in rows if shown.region.takes(row)]
        assert shown.rows == (data and len(inside))
        for row in (shown.example, *inside):
            assert (decision(old, row), decision(new, row)) == (shown.old, shown.new)
    assert report.format() and report.format("markdown")
    for row in rows:
        for ours, theirs in ((report.changes, whole.changes), (report.shifts, whole.shifts)):
            holders = [[(c.old, c.new) for c in cs if c.region.takes(row)] for cs in (ours, theirs)]
            assert holders[0] == holders[1]


@pytest.mark.parametrize("seed", seeds(quick=10, total=40))
def test_a_wide_split_finds_the_branches_that_a_plain_scan_finds(seed):
    rng = random.Random(seed)
    tree = wide_model(rng.choice(["category", "number"]), 40, 2).tree
    (branches,) = branches_of(tree).values()
    feature = tree.features["x"]
    for _ in range(20):
        missing = rng.random() < 0.5
        if feature.is_category:
            mask = sum(1 << code for code in rng.sample(range(40), rng.choice([0, 1, 3, 40])))
            allowed = Membership(feature, mask, rng.random() < 0.5, missing)
        else:
            ends = [rng.randrange(-2, 82) / 2, above(float(rng.randrange(40)))]
            allowed = interval(feature, *ends, missing)
        if region := Region().restrict(allowed):
            assert open_branches(branches, region) == open_branches(list(branches), region)


def checkerboard(n_leaves):
    return [ladder(Feature(name), n_leaves, lambda step: "ab"[step % 2]) for name in "xy"]


def test_a_report_on_many_cells_counts_them_and_merges_only_when_asked(monkeypatch):
    monkeypatch.setattr(trees, "MOST_MERGED", 100)
    report = treespec.diff(*checkerboard(40))
    assert str(report).startswith("Decisions change in 800 regions before merging.\n")
    assert str(report).count("e.g.") == 10 and "And more;" in str(report)
    assert "all" not in vars(report.change_listing)
    assert report.format(limit=0).startswith("Decisions change in 800 regions.\n")
    assert pickle.loads(pickle.dumps(report)).changes == report.changes


def test_going_to_arrays_after_a_sample_of_cells_changes_no_region(monkeypatch):
    """The first leaves of the old tree meet many new ones, so the estimate is far too high."""
    old = ladder(Feature("x"), 200, lambda step: "a")
    steps = ladder(Feature("y"), 30, lambda step: "ab"[step % 2])
    low, high = either_side(Feature("x"), 1, missing="low")

    def expand(node):
        if node is None:
            return [(low, 0), (high, 1 + steps.tree.n_nodes)]
        if node > steps.tree.n_nodes:
            return ClassLeaf("a")
        if steps.tree.is_leaf(node):
            return steps.tree.leaf(node)
        return list(zip(*steps.tree.split(node), strict=True))

    new = Model(Tree.build(None, expand), classes="ab")
    whole = treespec.diff(old, new).changes
    monkeypatch.setattr(trees, "_SAMPLE", 20)
    monkeypatch.setattr(trees, "MOST_MERGED", 300)
    assert treespec.diff(old, new).changes == whole != []


def test_the_region_with_the_most_rows_leads_an_abridged_report(monkeypatch):
    monkeypatch.setattr(trees, "MOST_MERGED", 100)
    report = treespec.diff(*checkerboard(40), {"x": [20.5] * 3, "y": [21.5] * 3})
    assert "a → b (3 rows)\n    when 20 < x <= 21" in report.format(limit=1)


def test_past_the_limit_of_differing_cells_the_report_says_so(monkeypatch):
    monkeypatch.setattr(trees, "MOST_MERGED", 100)
    monkeypatch.setattr(trees, "MOST_DIFFERING", 500)
    report = treespec.diff(*checkerboard(40))
    assert (report.obstacle, len(report.changes)) == ("size", 500)
    assert "at least 500 regions" in str(report)


@pytest.mark.slow
def test_a_million_cells_are_reported_in_seconds():
    old, new = checkerboard(1000)
    start = time.process_time()
    assert "in 500,000 regions before merging" in str(treespec.diff(old, new))
    assert time.process_time() - start < 10


def wide_model(kind, n_branches, period):
    if kind == "category":
        feature = Feature("x", "category", tuple(f"v{code}" for code in range(n_branches)))
        conditions = [Membership(feature, 1 << code) for code in range(n_branches)]
    else:
        feature, cuts = Feature("x"), [*map(float, range(n_branches - 1))]
        spans = zip([-INF, *map(above, cuts)], [*cuts, INF], strict=True)
        conditions = [Interval(feature, first, last) for first, last in spans]
    leaves = [ClassLeaf("ab"[code % period == 0]) for code in range(n_branches)]
    branches = list(zip(conditions, leaves, strict=True))
    return Model(Tree.build(branches, lambda node: node), [feature], "ab")


@pytest.mark.parametrize("most_merged", [100, 30_000])
@pytest.mark.parametrize("kind", ["category", "number"])
def test_a_wide_split_is_compared_exactly(kind, most_merged, monkeypatch):
    monkeypatch.setattr(trees, "MOST_MERGED", most_merged)
    old, new = wide_model(kind, 300, 2), wide_model(kind, 300, 3)
    changes = treespec.diff(old, new).changes
    for code in range(300):
        row = {"x": f"v{code}" if kind == "category" else code}
        is_changed = (code % 2 == 0) != (code % 3 == 0)
        assert sum(change.region.takes(row) for change in changes) == is_changed


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["category", "number"])
def test_a_wide_split_takes_no_quadratic_time(kind):
    old, new = wide_model(kind, 5000, 2), wide_model(kind, 5000, 3)
    start = time.process_time()
    assert str(treespec.diff(old, replace(new, note="again"))).startswith("Decisions change")
    assert treespec.check(wide_model(kind, 5000, 1), ["never predict a"]).verdicts[0].holds
    assert time.process_time() - start < 10
