"""A page made with a table holds none of its rows, and asks for nothing outside itself."""

import json
import random
import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import treespec
from tests.pictures.samples import NAMES, boosted, customers, large_tree
from tests.support.random_models import KINDS, random_format_2_model, random_rows
from treespec.model import Model, ValueLeaf
from treespec.pictures.page.gains import bands_of
from treespec.pictures.page.pooling import Pools
from treespec.rule_lists.leaf_totals import LeafTotals


def data_of(page):
    return json.loads(re.search(r'id="data">(.*?)</script>', page)[1])


def test_the_page_is_one_offline_file():
    page = treespec.render(boosted(), format="html", data=customers())
    assert not re.search(r"\b(src|href)=|url\(|@import|fetch\(", page)
    assert "default-src 'none'" in page


@pytest.mark.parametrize("seed", range(12))
def test_no_sum_or_difference_of_shown_figures_is_a_small_leaf_s(seed):
    rng, tree = random.Random(seed), large_tree(25).tree
    known = [0, *rng.choices([0, 1, 2, 3, 20], [1, 1 + seed, 1, 1, 12 - seed], k=25)]
    pools = Pools(tree, LeafTotals(known, known, None))
    leaves, withheld = list(tree.leaf_indexes()), pools.withheld_nodes()
    shown = [
        [node <= leaf < tree.stops[node] for leaf in leaves]
        for node in range(tree.n_nodes)
        if node not in withheld
    ]
    shown += [[number in group for number in range(1, 26)] for group in pools.groups]
    sums = np.array(shown, float) * (np.array(known[1:]) > 0)
    assert 0 not in withheld and all(size == 0 or size >= 3 for size in sums @ known[1:])
    for position in np.flatnonzero(np.isin(known[1:], [1, 2])):
        with_leaf = np.vstack([sums, np.eye(25)[position]])
        assert np.linalg.matrix_rank(with_leaf) > np.linalg.matrix_rank(sums)


def test_outcomes_can_move_within_a_pool_without_changing_the_tree_or_its_tables():
    tree = large_tree(40).tree
    tree = tree.with_leaves([ValueLeaf(float(n), rows=5) for n in range(40)])
    model, table = Model(tree, target="y"), customers(150)[NAMES]
    table["y"] = np.random.default_rng(0).integers(700_000, 800_000, len(table))
    leaves = model.apply(table)
    sizes = np.bincount(leaves, minlength=41).tolist()
    moved = table.copy()
    for group in Pools(tree, LeafTotals(sizes, sizes, None)).groups:
        rows = np.isin(leaves, group)
        moved.loc[rows, "y"] = np.roll(table["y"][rows], 1)
    alone = table[np.array(sizes)[leaves] == 1]
    assert len(alone) > 2 and (moved["y"][alone.index] != alone["y"]).all()

    page, other = (treespec.render(model, format="html", data=own) for own in (table, moved))
    scripts = re.compile(r'<script type="application/json".*')
    assert scripts.findall(page) == scripts.findall(other)
    assert not any(f"{y}" in page or f"{y:,}" in page for y in alone["y"])
    assert "1 row\\noutcomes withheld" in page
    segments = data_of(page)["segments"][0]
    column = [own["title"] for own in segments["columns"]].index("Mean")
    for line in segments["rows"]:
        rows = table["y"][np.isin(leaves, [int(n) for n in line["cells"][0].split(", ")])]
        assert line["keys"][column] == (pytest.approx(rows.mean(), 1e-5) if len(rows) else None)


@pytest.mark.parametrize("kind", KINDS)
def test_any_model_makes_a_page_of_any_table(kind):
    for seed in range(4):
        model = random_format_2_model(seed, kind, depth=3)
        model = replace(model, target="outcome")
        table = pd.DataFrame(random_rows(model, seed, 30), dtype=object)
        if seed:
            table["outcome"] = random.Random(seed).choices(
                [*(model.classes or (1, -2)), None], k=30
            )
        page = treespec.render(model, format="html", data=table)
        assert "Evaluation on the table" in page and "never seen" not in page


def test_an_ensemble_s_trees_are_not_counted():
    with_table, without = (
        treespec.render(boosted(), format="html", data=data) for data in (customers(), None)
    )
    scripts = re.compile(r'<script type="application/json".*')
    assert scripts.findall(with_table)[1:] == scripts.findall(without)[1:]
    page = treespec.render(boosted(has_weights=False), format="html", data=customers(60))
    assert data_of(page)["shap"] is None and "could give its rows away" in page


def test_gains_have_no_point_for_a_single_row():
    bands = bands_of([1] * 25, [1] * 5 + [0] * 20, most=10, fewest_rows=10)
    assert [tuple(band) for band in bands] == [(10, 0.5, 0.4, 1), (15, 0, 1, 1)]
    assert bands_of([5, 5], [-1, 9], most=10)[0].capture is None


def test_an_ensemble_s_gains_are_those_of_its_ranking():
    model, table = boosted(), customers()
    scores, is_yes = model.predict_proba(table)[:, 1], table["subscribed"] == "yes"
    page = treespec.render(model, format="html", data=table)
    bands = np.array(re.findall(r"<td>(\d+)</td><td>[\d.]+%</td><td>([\d.]+)%", page), float)
    assert len(bands) == 10
    for n_rows, capture in zip(bands[:, 0].cumsum().astype(int), bands[:, 1], strict=True):
        is_top = scores >= np.sort(scores)[-n_rows]
        assert is_top.sum() == n_rows
        assert capture == pytest.approx(100 * is_yes[is_top].sum() / is_yes.sum(), abs=0.051)


@pytest.mark.parametrize(("head", "lone"), [("classes: [1, 2]\n", 2), ("", 987654)])
def test_a_single_row_with_no_leaf_has_no_outcome(head, lone):
    spec = "treespec: 1\ntarget: y\nfeatures: {x: {type: number}}\ntree: {x < 1: 1, x >= 1: 2}\n"
    table = pd.DataFrame({"x": [0, 0, 0, None], "y": [1, 1, 2, lone]})
    page = treespec.render(treespec.loads(spec + head), format="html", data=table)
    segments = data_of(page)["segments"][0]
    titles = [column["title"] for column in segments["columns"]]
    cells = dict(zip(titles, segments["rows"][-1]["cells"], strict=True))
    assert (cells["Rows"], cells["Rate" if head else "Mean"]) == ("1", "") and "987" not in page


def test_a_table_of_one_row_is_refused():
    with pytest.raises(treespec.TreespecError, match="--row"):
        treespec.render(boosted(), format="html", data=customers(1))
