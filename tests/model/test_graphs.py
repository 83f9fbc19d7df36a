import copy
import io
import json
import pickle
from dataclasses import replace

import networkx as nx
import pandas as pd
import pytest

import treespec
from tests.support.paths import ROOT
from tests.support.random_models import KINDS, deep_model, random_format_2_model, random_model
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


def through_graphml(graph):
    file = io.BytesIO()
    nx.write_graphml(graph, file)
    return nx.parse_graphml(file.getvalue())


def through_json(graph):
    return nx.node_link_graph(json.loads(json.dumps(nx.node_link_data(graph))))


def through_pickle(graph):
    return pickle.loads(pickle.dumps(graph))


@pytest.mark.filterwarnings("ignore::FutureWarning")
@pytest.mark.parametrize("kind", ["tree", "regression"])
@pytest.mark.parametrize("through", [through_graphml, through_json, through_pickle, copy.deepcopy])
def test_a_graph_that_was_written_and_read_is_the_same_model(kind, through):
    for seed in range(25):
        model = random_format_2_model(seed, kind, depth=3, awkward=through is not through_graphml)
        weights = {"class_weight": {model.classes[0]: 2.5}} if model.classes else {}
        model = replace(model, training={"algorithm": "cart", **weights})
        for graph in (model.tree.graph, model.tree.graph.copy()):
            assert treespec.dumps(through(graph)) == treespec.dumps(model)


@pytest.mark.parametrize("target", ["approved", "age"])
def test_a_split_describes_its_rows_and_can_become_their_leaf(target):
    frame = pd.read_csv(ROOT / "examples" / "applicants.csv").dropna(subset=target)
    deep, shallow = (
        treespec.fit(frame, target=target, max_depth=depth, prune="none") for depth in (3, 1)
    )
    graph = deep.tree.graph.copy()
    assert graph.nodes[0]["rows"] == len(frame)
    if deep.classes:
        assert graph.nodes[0]["counts"] == tuple(frame[target].value_counts()[list(deep.classes)])
    graph.remove_nodes_from([node for node, depth in enumerate(deep.tree.depths) if depth > 1])
    pruned = treespec.loads(treespec.dumps(graph))
    for (_, found), (_, expected) in zip(pruned.tree.leaves(), shallow.tree.leaves(), strict=True):
        assert found[1:] == expected[1:]
        assert found.predict == pytest.approx(expected.predict)


def test_functions_take_an_edited_graph_as_it_is(tmp_path):
    model = treespec.load(ROOT / "examples" / "approval.yaml")
    graph = model.tree.graph.copy()
    graph.edges[4, 5]["condition"], graph.edges[4, 6]["condition"] = "age < 18", "else"
    graph.graph["features"]["age"]["note"] = "In years."
    assert "note" not in model.tree.graph.graph["features"]["age"]
    treespec.save(graph, tmp_path / "edited.yaml")
    edited = treespec.load(tmp_path / "edited.yaml")
    assert (edited.target, edited.classes) == (model.target, model.classes)
    assert edited.features["age"].note == "In years."
    assert edited.predict({"income": 50000, "age": 19, "housing": "own"}) == "yes"
    assert str(treespec.rules(graph)) == str(treespec.rules(edited))
    assert treespec.render(graph) == treespec.render(edited)
    assert treespec.export(graph, "python") == treespec.export(edited, "python")


def test_a_graph_made_by_hand_is_a_model():
    assert treespec.loads(treespec.dumps(hand_made())).classes == ("no", "yes")


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda g: g.nodes["owner"].update(counts=[1, 2]), "List classes"),
        (lambda g: g.nodes["owner"].update(counts="[1, "), "'owner'.*counts is the text"),
        (lambda g: g.nodes["owner"].update(score=0.5), "boosted"),
        (lambda g: g.graph.update(features=["age"]), "not as a spec has them"),
        (lambda g: g.graph.update(features={"age": {"kind": 1}}), "not as a spec has them"),
        (lambda g: g.graph.update(classes=["no"]), "'yes' is not one of the classes"),
    ],
)
def test_a_graph_that_is_no_model_says_why(change, message):
    graph = hand_made()
    change(graph)
    with pytest.raises(treespec.TreespecError, match=message):
        treespec.rules(graph)
