import itertools
import os
import random
import re
import subprocess
import sys
import xml.etree.ElementTree as ET

import pytest

import treespec
from tests.support.paths import LOANS, ROOT
from tests.support.random_models import (
    KINDS,
    deep_model,
    random_format_2_model,
    random_model,
    random_rows,
)
from tests.support.reference import decide
from treespec.model import ClassLeaf, Feature, Model, Tree
from treespec.model.conditions import among
from treespec.pictures import notebook_svg
from treespec.pictures.tidy import centres

SPEC = ROOT / "examples" / "approval.yaml"
APPROVAL = treespec.load(SPEC)


def nodes_of(svg):
    return list(ET.fromstring(svg).find(".//*[@class='nodes']"))


def words_of(element):
    return [text.text for text in element.iterfind(".//{*}text")]


def lit_words(svg):
    return [words_of(node) for node in nodes_of(svg) if node.get("class") == "lit"]


def stump(name, values):
    feature = Feature(name, "category", values)
    half = len(values) // 2
    branches = [(among(feature, values[:half]), "a"), (among(feature, values[half:]), "b")]
    tree = Tree.build(None, lambda label: ClassLeaf(label, (3, 1)) if label else branches)
    return Model(tree, classes=["a", "b"])


def test_every_node_says_its_condition_feature_and_rows():
    assert [words_of(node) for node in nodes_of(treespec.render(APPROVAL))] == [
        ["income", "208 rows"],
        ["≤ 42000", "or missing", "housing", "76 rows"],
        ["own", "yes", "94% of 33 rows"],
        ["not own", "no", "93% of 43 rows"],
        ["> 42000", "age", "132 rows"],
        ["< 21", "no", "86% of 7 rows"],
        ["≥ 21", "yes", "96% of 125 rows"],
    ]


def test_edge_widths_and_bars_are_in_proportion():
    svg = treespec.render(APPROVAL)
    widths = [float(edge.get("stroke-width")) for edge in ET.fromstring(svg).iterfind(".//{*}path")]
    assert widths[0] / widths[3] == pytest.approx(76 / 132, rel=0.01)
    no, yes = (float(bar.get("width")) for bar in nodes_of(svg)[0].findall("{*}rect")[1:])
    assert no / yes == pytest.approx(53 / 155, rel=0.01)


@pytest.mark.parametrize("direction", ["down", "right"])
@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("make", [random_model, random_format_2_model])
def test_nothing_overlaps_or_leaves_the_picture(make, kind, direction):
    for seed in range(3):
        svg = treespec.render(make(seed, kind, n_trees=1), direction=direction)
        root = ET.fromstring(svg)
        left, top = map(int, re.findall(r"\d+", root.find("*[@class='tree']").get("transform")))
        boxes = []
        for node in nodes_of(svg):
            x, y = map(int, re.findall(r"-?\d+", node.get("transform")))
            for rect in node.iterfind("{*}rect[@rx]"):
                dx, dy, width, height = (int(rect.get(k)) for k in ("x", "y", "width", "height"))
                boxes.append((x + dx, y + dy, x + dx + width, y + dy + height))
        for a, b in itertools.combinations(boxes, 2):
            assert a[2] <= b[0] or b[2] <= a[0] or a[3] <= b[1] or b[3] <= a[1]
        for x0, y0, x1, y1 in boxes:
            assert 0 <= left + x0 < left + x1 <= int(root.get("width"))
            assert 0 <= top + y0 < top + y1 <= int(root.get("height"))


@pytest.mark.parametrize("seed", range(20))
def test_the_layout_keeps_order_and_centres_parents(seed):
    rng = random.Random(seed)
    parents, depths, trail = [None], [0], [0]
    for node in range(1, 80):
        del trail[rng.randint(max(1, len(trail) - 2), len(trail)) :]
        parents.append(trail[-1])
        depths.append(len(trail))
        trail.append(node)
    breadths = [rng.randint(10, 200) for _ in parents]
    at = centres(parents, breadths)
    assert min(x - breadth / 2 for x, breadth in zip(at, breadths, strict=True)) == 0
    for depth in set(depths):
        for a, b in itertools.pairwise(n for n in range(80) if depths[n] == depth):
            assert at[b] - at[a] >= (breadths[a] + breadths[b]) / 2
    for parent in set(parents[1:]):
        children = [node for node in range(80) if parents[node] == parent]
        assert at[parent] == pytest.approx((at[children[0]] + at[children[-1]]) / 2)


@pytest.mark.parametrize("name", ["R&D", 'size 5"', "09:30", "<b>", "年龄"])
def test_text_is_unchanged(name):
    root, first, _ = map(words_of, nodes_of(treespec.render(stump(name, (name, "other")))))
    assert root[0] == first[0] == name


def test_long_names_and_large_sets_wrap_with_nothing_lost():
    values = tuple(f"town{number}" for number in range(200))
    root, first, _ = map(words_of, nodes_of(treespec.render(stump("长" * 60, values))))
    assert len(root) > 3 and "".join(root[:-1]) == "长" * 60
    assert len(first) > 8 and " ".join(first[:-2]) == ", ".join(values[:100])


def test_a_threshold_of_many_digits_stays_on_one_line():
    cut = "1.0000000180025095e-35"
    head = "treespec: 1\nfeatures: {x: {type: number}}\n"
    model = treespec.loads(f"{head}tree: {{x <= {cut}: 1, {cut} < x <= 9: 2, x > 9: 3}}")
    _, low, middle, _ = map(words_of, nodes_of(treespec.render(model)))
    assert (low[0], middle[0]) == (f"≤ {cut}", f"> {cut}")


def test_max_depth_says_what_it_hides():
    nodes = nodes_of(treespec.render(APPROVAL, max_depth=1))
    assert [words_of(node)[-1] for node in nodes] == ["208 rows", "2 more leaves", "2 more leaves"]


def test_a_lone_leaf_and_a_very_deep_tree():
    leaf = treespec.loads("treespec: 1\nfeatures: {}\ntree: {predict: 2.34567, rows: 9}")
    assert [words_of(node) for node in nodes_of(treespec.render(leaf))] == [["2.346", "9 rows"]]
    assert len(nodes_of(treespec.render(deep_model()))) == 901
    assert len(nodes_of(notebook_svg(deep_model()))) == 19


def test_one_tree_of_an_ensemble():
    model = random_model(1, "multiclass", awkward=False)
    svg = treespec.render(model, tree=2)
    assert len(nodes_of(svg)) == len(model.trees[1].nodes)
    assert f"Tree 2 of {len(model.trees)}, for {model.classes[1]}" in words_of(ET.fromstring(svg))


def test_a_path_needs_only_its_own_features_and_explains_missing_values():
    lit = lit_words(treespec.render(APPROVAL, row={"income": 50000, "age": None}))
    assert [words[0] for words in lit] == ["income", "> 42000", "≥ 21"]
    assert lit[-1][1] == "or missing"


def test_a_path_explains_a_new_category():
    model = treespec.fit(LOANS, target="类别", algorithm="id3")
    lit = lit_words(treespec.render(model, row={"有自己的房子": "?!", "有工作": "是"}))
    assert lit[1][:2] == ["not 是", "or missing"]


def test_a_path_from_the_command_line(cli, tmp_path):
    table = tmp_path / "rows.csv"
    table.write_text("income,housing\n1,rent\n,own\n")
    typed = cli("render", SPEC, "--highlight", "income=", "--highlight", "housing=own")
    assert lit_words(typed.out)[-1][:2] == ["own", "yes"]
    assert cli("render", SPEC, "--data", table, "--row", 2).out == typed.out


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["-o", "tree.gif"], "End it in one of .svg"),
        (["--format", "sgv"], "Did you mean 'svg'?"),
        (["--direction", "up"], "Choose from 'down', 'right'"),
        (["--tree", 0], "no tree 0"),
        (["--max-depth", -1], "from 0 up"),
        (["--row", 1], "--data FILE with --row N"),
        (["--highlight", "incme=3"], "Did you mean 'income'?"),
        (["--highlight", "income=lots"], "'lots' is not a number"),
        (["--highlight", "income=3"], "also depends on 'housing'"),
        (["-o", SPEC, "--format", "svg"], "would overwrite the input"),
    ],
)
def test_bad_options(cli, words, message):
    result = cli("render", SPEC, *words)
    assert (result.code, result.out) == (2, "") and message in result.err


def test_the_same_bytes_under_another_hash_seed_and_without_graphviz(tmp_path):
    model = random_model(5)
    treespec.save(model, tmp_path / "tree.yaml")
    command = [sys.executable, "-m", "treespec", "render", "tree.yaml", "-o", "tree.svg"]
    settings = {"PYTHONHASHSEED": "7", "PATH": "", "PYTHONPATH": str(ROOT)}
    subprocess.run(command, cwd=tmp_path, env=os.environ | settings, check=True)
    assert (tmp_path / "tree.svg").read_bytes() == treespec.render(model).encode()


def test_a_mean_of_zero_is_not_shown_as_its_rounding_error():
    model = treespec.loads(
        "treespec: 1\nfeatures: {x: {type: number}}\n"
        "tree: {x < 1: {predict: 0.1, rows: 3}, else: {predict: -0.3, rows: 1}}"
    )
    assert ">4 rows, mean 0<" in treespec.render(model)


@pytest.mark.parametrize("kind", ["tree", "regression"])
def test_a_row_is_said_to_get_no_prediction_exactly_when_it_gets_none(kind):
    said = []
    for seed in range(20):
        model = random_format_2_model(seed, kind, awkward=False, depth=2)
        for row in random_rows(model, seed, 5):
            text = treespec.render(model, format="mermaid", row=row)
            said.append("This row gets no prediction." in text)
            assert said[-1] == (decide(model, row)[0] is None)
    assert any(said) and not all(said)
