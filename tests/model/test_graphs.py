import networkx as nx
import pytest

import treespec
from tests.support.paths import ROOT
from tests.support.random_models import KINDS, deep_model, random_model
from treespec import Model, Tree


@pytest.mark.parametrize("kind", KINDS)
def test_graph_and_tree_agree(kind):
    for seed in range(10):
        for tree in random_model(seed, kind, depth=3, n_trees=1).trees:
            graph = tree.graph
            assert nx.is_arborescence(graph)
            assert tree.preorder() == list(nx.dfs_preorder_nodes(graph, 0))
            assert tree.postorder() == list(nx.dfs_postorder_nodes(graph, 0))
            assert tree.depth == nx.dag_longest_path_length(graph)
            assert tree.n_leaves == sum(not degree for _, degree in graph.out_degree())
            assert Tree.from_graph(graph) == Tree.from_graph(graph.copy()) == tree


def test_a_deep_tree():
    tree = deep_model().tree
    assert Tree.from_graph(tree.graph) == tree
    assert tree.postorder()[-1] == 0


def hand_made():
    graph = nx.DiGraph()
    graph.add_edge("root", "adult", condition="age >= 18")
    graph.add_edge("root", "child", condition="age < 18")
    graph.add_edge("adult", "owner", condition="housing is own")
    graph.add_edge("adult", "other", condition="else")
    nx.set_node_attributes(graph, {"child": "no", "owner": "yes", "other": "no"}, "predict")
    return graph


def test_a_graph_made_by_hand_keeps_its_node_ids():
    tree = Tree.from_graph(hand_made())
    assert tree.preorder() == ["root", "child", "adult", "owner", "other"]
    assert tree.postorder() == ["child", "owner", "other", "adult", "root"]
    model = Model(tree, classes=["no", "yes"])
    assert model.predict({"age": 18, "housing": "own"}) == "yes"
    assert model.predict({"age": 18, "housing": "rent"}) == "no"
    assert treespec.loads(treespec.dumps(model)) == model


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda g: g.add_edge("child", "owner", condition="age < 3"), "not a tree"),
        (lambda g: g.edges["root", "child"].update(condition="age < 19"), "'root'.*overlaps"),
        (lambda g: g.edges["root", "child"].clear(), "'root'.*no condition"),
        (lambda g: g.nodes["owner"].clear(), "'owner'.*says nothing"),
    ],
)
def test_a_bad_graph_names_its_node(change, message):
    graph = hand_made()
    change(graph)
    with pytest.raises(treespec.TreespecError, match=message):
        Tree.from_graph(graph)


def test_the_graph_is_frozen_and_a_copy_can_be_edited():
    model = treespec.load(ROOT / "examples" / "approval.yaml")
    with pytest.raises(nx.NetworkXError):
        model.tree.graph.remove_node(2)
    with pytest.raises(nx.NetworkXError):
        model.tree.graph.nodes[2]["predict"] = "no"
    graph = model.tree.graph.copy()
    graph.nodes[2]["predict"] = "no"
    edited = Model(Tree.from_graph(graph), model.features, model.classes)
    row = {"income": 1, "age": 30, "housing": "own"}
    assert (model.predict(row), edited.predict(row)) == ("yes", "no")
