"""Compiled tables against a plain first-match loop."""

import random
import re

import pandas as pd
import pytest

import treespec
from tests.support.random_decision_tables import random_decision_table
from tests.support.seeds import each_seed
from treespec.errors import DataError
from treespec.importers.first_match import compiling


def imported(table, folder):
    (folder / "table.csv").write_text(table.text())
    return treespec.import_model(folder / "table.csv", target="decision")


@each_seed(30, 60)
def test_the_tree_and_the_remarks_agree_with_a_loop_on_every_edge_row(seed, tmp_path, caplog):
    table = random_decision_table(seed, n_rows=2 + seed % 14, n_columns=1 + seed % 3)
    model, rows = imported(table, tmp_path), table.edge_rows()
    remarks = caplog.text
    frame = pd.DataFrame(rows, columns=table.names, dtype=object)
    assert model.predict(frame).tolist() == list(map(table.decision, rows))

    winners = set(map(table.winner, rows))
    shadowed = {int(line) - 2 for line in re.findall(r"line (\d+) is shadowed", remarks)}
    assert shadowed == set(range(len(table.rows))) - winners
    assert ("match no row" in remarks) == (None in winners)
    assert not [f for f in treespec.check(model).findings if f.kind == "unreachable"]
    assert treespec.loads(treespec.dumps(model)) == model

    for is_compact in (False, True):
        treespec.rules(model, is_compact).save(tmp_path / "again.csv", "table")
        assert treespec.diff(model, treespec.import_model(tmp_path / "again.csv")).equivalent


def test_a_lookup_table_is_one_split():
    codes = [f"code{number}" for number in range(1200)]
    frame = pd.DataFrame({"code": codes, "zone": [f"zone{n % 7}" for n in range(1200)]})
    model = treespec.import_model(frame, target="zone")
    assert (model.tree.depth, model.tree.n_leaves) == (1, 8)
    assert model.predict(frame).tolist() == frame.zone.tolist()


def test_a_lookup_table_with_several_long_keys_is_shallow():
    rng = random.Random(0)
    keys = {name: [f"k{rng.randrange(1500)}" for _ in range(900)] for name in "abc"}
    frame = pd.DataFrame(keys).assign(y=["low", "high"] * 450)
    model = treespec.import_model(frame, target="y")
    assert model.tree.depth < 6 and model.predict(frame).tolist() == frame.y.tolist()


def test_bands_that_each_overlap_the_last_are_one_split():
    frame = pd.DataFrame({"x": [f"< {n}" for n in range(1500)], "y": ["a", "b", "c"] * 500})
    model = treespec.import_model(frame, target="y")
    assert (model.tree.depth, model.predict({"x": 1000})) == (1, "c")


def test_a_feature_that_makes_no_difference_is_not_tested():
    frame = pd.DataFrame({"a": ["< 1", ">= 1 or missing", "-"], "b": ["x", "x", "-"]})
    model = treespec.import_model(frame.assign(y=["yes", "yes", "no"]), target="y")
    assert list(model.tree.features) == ["b"]


def test_a_tree_that_would_be_too_large_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(compiling, "_MOST_SPLITS_TRIED", 300)
    with pytest.raises(DataError, match=r"table\.csv: the tree .* too large"):
        imported(random_decision_table(0, 200, 12), tmp_path)


def test_rows_that_give_one_class_for_different_reasons_pass_check():
    rows = {"x": ["< 1", "-"], "y": ["refer", "refer"], "note": ["Too young.", ""]}
    model = treespec.import_model(pd.DataFrame(rows), target="y")
    assert model.tree.n_leaves == 2 and not treespec.check(model).findings
