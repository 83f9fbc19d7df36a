import pickle

import pytest
import yaml

import treespec
from tests.support.conditions import either_side
from tests.support.paths import ROOT
from tests.support.random_models import AWKWARD, KINDS, deep_model, random_model
from tests.support.seeds import seed_ranges
from treespec.model import ClassLeaf, Feature, Model, Tree
from treespec.model.conditions import among


def test_the_documented_spec_is_canonical():
    path = ROOT / "examples" / "approval.yaml"
    assert treespec.dumps(treespec.load(path)).encode() == path.read_bytes()


@pytest.mark.parametrize("kind", KINDS)
@seed_ranges(6, 25)
def test_random_models_come_back_equal_and_with_the_same_bytes(seeds, kind, tmp_path):
    path = tmp_path / "model.yaml"
    for seed in seeds:
        model = random_model(seed, kind, depth=3, n_trees=2)
        treespec.save(model, path)
        loaded = treespec.load(path)
        assert loaded == model
        assert treespec.dumps(loaded).encode() == path.read_bytes()
        assert pickle.loads(pickle.dumps(model)) == model


@pytest.mark.parametrize("kind", KINDS)
def test_stock_pyyaml_reads_the_same_values(kind):
    for seed in range(6):
        model = random_model(seed, kind, depth=2, n_trees=2)
        stock = yaml.safe_load(treespec.dumps(model))
        assert stock["target"] == model.target
        assert stock.get("classes") == (model.classes and list(model.classes))
        assert list(stock["features"]) == list(model.features)
        for name, feature in model.features.items():
            assert tuple(stock["features"][name].get("values", ())) == feature.values


@pytest.mark.parametrize("word", AWKWARD, ids=lambda word: ascii(word[:12]))
def test_every_awkward_word_in_every_place(word):
    feature = Feature(word, "category", (word, "b", "c", "d"), note=word)
    alone, others = among(feature, [word]), among(feature, ["b", "c", "d"])
    paired, rest = among(feature, [word, "b"], missing=True), among(feature, ["c", "d"])
    leaf = ClassLeaf(word, note=word)
    tree = Tree.build(
        [(alone, [(paired, leaf), (rest, leaf)]), (others, leaf)], expand=lambda node: node
    )
    number = Feature(word)
    sides = [(side, leaf) for side in either_side(number, -3)]
    for model in (
        Model(tree, [feature], [word], word, training={"drop": [word], "by": {word: 1}}, note=word),
        Model(Tree.build(sides, lambda node: node), [number], [word]),
    ):
        text = treespec.dumps(model)
        assert treespec.loads(text) == model
        stock = yaml.safe_load(text)
        assert stock["classes"] == list(stock["features"]) == [word]
        assert list(stock["tree"]) == list(map(str, model.tree.nodes[0].conditions))


@pytest.mark.parametrize("letter", ["x", "长"])
@pytest.mark.parametrize("length", [1023, 1024, 1025])
def test_a_branch_stays_on_one_line_up_to_the_key_limit(letter, length):
    feature = Feature(letter * (length - len(" <= 3")))
    sides = [(side, ClassLeaf("a")) for side in either_side(feature, 3)]
    model = Model(Tree.build(sides, lambda node: node), classes=["a"])
    text = treespec.dumps(model)
    assert ("? " in text) == (length > 1024)
    assert treespec.loads(text) == model
    assert len(yaml.safe_load(text)["tree"]) == 2


@pytest.mark.parametrize("depth", [450, 500])
def test_deep_trees(depth):
    model = deep_model(depth)
    assert treespec.loads(treespec.dumps(model)) == model
    assert model.tree.depth == depth
