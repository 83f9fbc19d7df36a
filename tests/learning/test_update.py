from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import treespec
from benchmarks.bench_review import changed_conditions
from tests.review.material import decision, rows_for, seeds, spec
from tests.support.paths import LOANS, public
from tests.support.random_models import random_format_2_model, random_model
from treespec.model import NoPrediction
from treespec.model.guards import admitted
from treespec.model.traversal import reached_node
from treespec.prediction.cases import frame_of

COLOURS = "x: {type: number}, c: {type: category, values: [blue, red]}"


def table(rule, n_rows=1500, noise=0.05, seed=0):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(rng.integers(0, 100, (n_rows, 3)), columns=["x", "y", "z"])
    is_b = frame.eval(rule) ^ (rng.random(n_rows) < noise)
    return frame.assign(t=np.where(is_b, "b", "a"))


def conditions(model):
    return [str(c) for _, split in model.tree.splits() for c in split.conditions]


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"algorithm": "c4.5"},
        {"algorithm": "id3", "bins": 3},
        {"class_weight": "balanced"},
        {"weights": "z"},
    ],
)
def test_the_same_data_gives_the_same_bytes(options):
    frame = table("x > 50 and y > 20")
    model = treespec.fit(frame, target="t", **options)
    assert treespec.dumps(treespec.update(model, frame[::-1])) == treespec.dumps(model)


def test_a_real_table_with_a_few_more_rows_changes_far_less_than_a_fresh_fit():
    frame = pd.read_csv(public("uci/car.csv")).sample(frac=1, random_state=0)
    target, known = frame.columns[-1], frame[:1300]
    old = treespec.fit(known[:1238], target=target)
    updated, fresh = treespec.update(old, known), treespec.fit(known, target=target)
    assert 4 * changed_conditions(old, updated) <= changed_conditions(old, fresh) > 0


def test_labels_that_are_pure_noise_grow_nothing():
    for seed in range(5):
        assert (
            treespec.update(
                spec("a", classes="[a, b]"), table("x < 0", noise=0.5, seed=seed)
            ).tree.n_leaves
            == 1
        )


def test_a_flipped_segment_is_followed_and_the_rest_left_alone():
    rule = "(x > 50 and y > 20) or (x <= 20 and y > 70)"
    old = treespec.fit(table(rule, 3000), target="t")
    new = treespec.update(old, table(f"({rule}) != (x > 50 and y > 20 and z > 80)", 3000))
    assert set(conditions(old)) < set(conditions(new))
    inside = {"x": 70, "y": 50, "z": 90}
    (change,) = treespec.diff(old, new).changes
    assert change.region.takes(inside) and (change.old, change.new) == ("b", "a")
    assert not change.region.takes(inside | {"z": 75})


@pytest.mark.parametrize("kind", ["number", "float32"])
def test_a_threshold_that_has_moved_is_moved(kind):
    features = f"x: {{type: {kind}}}, y: {{type: number}}"
    old = spec("{x <= 4.95: a, else: {y <= 20.5: a, else: b}}", features, "[a, b]")
    frame = table("x > 61 and y > 20", noise=0)
    new = treespec.update(old, frame.assign(x=frame.x / 10))
    assert [text.replace("< ", "<= ") for text in conditions(new)][::2] == [
        "x <= 6.15",
        "y <= 20.5",
    ]
    assert treespec.loads(treespec.dumps(new)) == new


def test_the_limits_of_the_first_fit_still_hold():
    frame = table("(x > 50 and y > 50) or (x <= 50 and z > 70)")
    for limit, size in (("max_depth", lambda t: t.depth), ("max_leaves", lambda t: t.n_leaves - 2)):
        old = treespec.fit(table("x > 50"), target="t", **{limit: 1 if limit == "max_depth" else 3})
        assert size(treespec.update(old, frame).tree) == 1


def test_regression_follows_a_new_step_and_refreshes_means():
    frame = table("x > 0").drop(columns="t")
    old = treespec.fit(frame.assign(t=10.5 * (frame.x > 50)), target="t", task="regression")
    new = treespec.update(old, frame.assign(t=12.0 * (frame.x > 50) + 5 * (frame.y > 90)))
    assert new.predict(frame).tolist() == (12.0 * (frame.x > 50) + 5 * (frame.y > 90)).tolist()
    assert conditions(new)[:2] == conditions(old)


def test_notes_survive_and_a_noted_override_stands():
    old = spec(
        "{x <= 50: {predict: a, counts: [1, 9], note: the law}, "
        "else: {predict: a, counts: [9, 1], note: checked in May}}",
        "x: {type: number, note: years}, y: {type: number}",
        "[a, b]",
    )
    new = treespec.update(replace(old, note="ours"), table("x <= 50 or y > 50"))
    law = new.tree.nodes[1]
    assert (law.predict, law.note) == ("a", "the law") and law.counts[1] > 600
    assert new.note == "ours\nOn the former leaf x > 50 or missing: checked in May"
    assert new.features["x"].note == "years" and new.predict({"x": 70, "y": 90}) == "b"


def test_new_categories_classes_and_missing_values():
    old = spec("{c is blue: a, c is red: b}", COLOURS, "[a, b]")
    cells = {"c": ["blue"] * 30 + ["red"] * 20 + ["green"] * 20 + [None] * 2}
    new = treespec.update(
        old, pd.DataFrame(cells | {"t": [*"a" * 30, *"b" * 20, *"n" * 20, *"aa"]})
    )
    assert new.classes == ("a", "b", "n") and "x" in new.features
    assert new.features["c"].values == ("blue", "red", "green") and new.features["c"].seen_missing
    assert new.predict({"c": ["blue", "red", "green", None]}).tolist() == ["a", "b", "n", "a"]


@pytest.mark.parametrize("kind", ["tree", "regression"])
@pytest.mark.parametrize("seed", seeds(quick=6, total=15))
def test_any_tree_can_be_recounted_and_updated(seed, kind):
    model = replace(random_model(seed, kind, depth=3), target="the target")
    rows = rows_for(model, count=150)
    first = next(iter(model.features))
    truth = [(model.classes or (1.0, 2.5))[row[first] is None] for row in rows]
    frame = frame_of(model, rows).assign(**{"the target": truth})
    counted = treespec.update(model, frame, counts_only=True, weights=False)
    assert treespec.diff(model, counted).equivalent
    reached = sum(decision(model, row) is not None for row in rows)
    assert sum(leaf.n_rows for _, leaf in counted.tree.leaves()) == reached
    updated = treespec.update(model, frame, weights=False)
    assert treespec.loads(treespec.dumps(updated)) == updated
    assert sum(leaf.n_rows for _, leaf in updated.tree.leaves()) == len(rows)


@pytest.mark.parametrize("kind", ["tree", "regression"])
@pytest.mark.parametrize("seed", seeds(quick=6, total=20))
def test_an_update_keeps_what_format_2_adds(seed, kind):
    model = replace(random_format_2_model(seed, kind, depth=3), target="the target")
    rows = rows_for(model, count=300)
    features = model.features.values()
    truth = [(model.classes or (1.0, 2.5))[row[next(iter(row))] is None] for row in rows]
    frame = frame_of(model, rows).assign(**{"the target": truth})
    n_admitted = sum(all(admitted(f).takes(row[f.name]) for f in features) for row in rows)
    counted = treespec.update(model, frame, counts_only=True, weights=False)
    assert treespec.diff(model, counted).equivalent
    updated = treespec.update(model, frame, weights=False)
    assert treespec.loads(treespec.dumps(updated)) == updated
    assert sum(leaf.n_rows for _, leaf in updated.tree.leaves()) == n_admitted
    for feature in features:
        if feature.ordered:
            assert (
                replace(updated.features[feature.name], seen_missing=feature.seen_missing)
                == feature
            )
    for row in rows:
        if isinstance(model.tree.nodes[reached_node(model.tree, row)], NoPrediction):
            assert decision(updated, row) is None


def test_a_new_value_does_not_become_the_highest_of_an_ordered_category():
    model = spec("{c is blue: a, else: b}", features=COLOURS, classes="[a, b]")
    ordered = replace(model.features["c"], ordered=True)
    tree = model.tree.renamed({"c": ordered}, {"a": "a", "b": "b"})
    model = treespec.Model(tree, [ordered], model.classes, model.target)
    frame = pd.DataFrame({"c": ["blue", "red", "amber"] * 20, "t": ["a", "b", "b"] * 20})
    assert treespec.update(model, frame).features["c"].values == ("blue", "red")


@pytest.mark.parametrize(
    ("model", "frame", "message"),
    [
        (random_model(0, "forest"), table("x > 1"), "single tree"),
        (replace(spec("a"), target=None), table("x > 1"), "--target"),
        (spec("a"), table("x > 1").assign(t="A"), "no value of 't' is one of the model's classes"),
        (spec("{y <= 1: a, else: b}"), table("x > 1").drop(columns="y"), "no column 'y'"),
        (spec("a"), table("x > 1")[:0], "no row"),
    ],
)
def test_what_cannot_be_updated(model, frame, message):
    with pytest.raises(treespec.TreespecError, match=message):
        treespec.update(model, frame)


def test_the_command_prints_the_diff_with_the_metric(cli, tmp_path):
    path, data = tmp_path / "tree.yaml", tmp_path / "data.csv"
    treespec.save(spec("{x <= 50: a, else: b}", classes="[a, b]"), path)
    frame = table("x > 70", noise=0)
    frame.to_csv(data, index=False)
    assert "No decision changes" in cli("update", path, data, "--counts-only").err
    result = cli("update", path, data, "-o", path)
    moved = frame.x.between(51, 70)
    assert result.code == 0 and f"b → a ({moved.sum()} rows)" in result.out
    assert f"Accuracy: {1 - moved.mean():.2%} → 100.00%" in result.out
    assert cli("update", path, data, "-o", data).code == 2


def test_a_textbook_tree_in_chinese():
    model = treespec.fit(LOANS, target="类别", algorithm="id3")
    assert treespec.update(model, LOANS) == model


@pytest.mark.parametrize(("rule", "left"), [("x < 0", []), ("y > 50", ["y <= 50", "y > 50"])])
def test_a_split_that_new_labels_make_needless_goes(rule, left):
    old = spec("{x <= 50: {y <= 50: a, else: b}, else: {y <= 50: b, else: a}}", classes="[a, b]")
    frame = table(rule, noise=0)
    new = treespec.update(old, frame)
    assert [text.removesuffix(" or missing") for text in conditions(new)] == left
    assert sum(leaf.n_rows for _, leaf in new.tree.leaves()) == len(frame)


def test_a_tree_from_few_rows_yields_to_less_proof():
    frame = table("x > 50", 400, noise=0)
    frame.loc[:15, ["x", "y", "z"]] = -1
    frame.loc[:15, "t"] = [*"b" * 11, *"a" * 5]

    def leaves_after(rows):
        leaves = f"{{predict: a, counts: [{rows}, 0]}}, else: {{predict: b, counts: [0, {rows}]}}"
        old = spec(f"{{x <= 50.5: {leaves}}}", classes="[a, b]")
        return treespec.update(old, frame).tree.n_leaves

    assert (leaves_after(200), leaves_after(20)) == (2, 3)
