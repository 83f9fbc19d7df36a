"""The quick forms that work on a whole tree, against the plain ones that they stand in for."""

import pytest

from tests.support.random_models import KINDS, random_format_2_model, random_model
from treespec.model import ClassLeaf, NoPrediction, bulk
from treespec.model.condition_texts import condition_texts
from treespec.model.outcomes import leaf_outcomes
from treespec.model.paths import as_region, branch_inputs, narrowed_branches, paths_to
from treespec.model.statistics import leaf_statistics, node_rows, node_statistics
from treespec.model.traversal import inputs_taken, leaf_regions, region_of, splits_without_missing
from treespec.text.wording import Wording

MAKERS = pytest.mark.parametrize("make", [random_model, random_format_2_model])


@MAKERS
def test_paths_are_the_regions_of_the_walk(make):
    for seed in range(80):
        tree = make(seed, depth=5).tree
        conditions, nodes, paths = paths_to(tree, set(tree.leaf_indexes()))
        found = [list(as_region(conditions, path)) for path in paths]
        walked = [(list(region), leaf) for region, leaf in leaf_regions(tree) if leaf is not None]
        assert list(zip(found, nodes, strict=True)) == walked
        assert branch_inputs(tree)[1:] == [inputs_taken(tree, i) for i in range(1, tree.n_nodes)]
        assert splits_without_missing(tree) == {
            index for index, split in tree.splits() if split.destinations()[-1][1] is None
        }


@MAKERS
@pytest.mark.parametrize("fewest_for_arrays", [0, 10**9])
def test_many_conditions_are_spelled_as_each_alone(make, fewest_for_arrays, monkeypatch):
    monkeypatch.setattr(bulk, "SOME_NODES", fewest_for_arrays)
    for seed in range(60):
        model = make(seed, depth=4)
        conditions = paths_to(model.tree, set(model.tree.leaf_indexes())).conditions
        wording = Wording(model)
        assert condition_texts(conditions) == ["", *map(str, conditions[1:])]
        assert wording.phrase_each(conditions) == ["", *map(wording.phrase, conditions[1:])]


@pytest.mark.parametrize("kind", KINDS)
def test_columns_of_leaves_say_what_each_leaf_does(kind):
    for seed in range(8):
        model = random_format_2_model(seed, kind, n_trees=1)
        tree = model.trees[0]
        leaves, statistics = [leaf for _, leaf in tree.leaves()], leaf_statistics(model, tree)
        assert statistics.rows == [leaf.n_rows for leaf in leaves]
        for leaf, outcome in zip(leaves, leaf_outcomes(model, tree), strict=True):
            if isinstance(leaf, NoPrediction | ClassLeaf) and kind != "forest":
                assert outcome == leaf.predict
            elif outcome is not None:
                numbers = outcome if isinstance(outcome, tuple) else (outcome,)
                assert numbers == model.outputs.scores(leaf)
        assert node_rows(tree, statistics) == [own.rows for own in node_statistics(model, tree)]


@MAKERS
def test_narrowed_branches_take_the_same_rows_and_name_no_others(make):
    for seed in range(40):
        tree = make(seed, depth=5).tree
        narrowed = narrowed_branches(tree, range(tree.n_nodes))
        for index in range(1, tree.n_nodes):
            if (region := region_of(tree, index)) is None:
                continue
            said = narrowed.get(index, inputs_taken(tree, index))
            arriving = region.on(said.feature)
            assert region_of(tree, tree.parents[index]).on(said.feature).intersect(said) == arriving
            assert said.missing == arriving.missing
            assert said == arriving or not said.feature.is_category
