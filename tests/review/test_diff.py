import json
import math
from dataclasses import replace

import pytest

import treespec
from tests.review.material import MAKERS, decision, random_pair, rows_for, seeds, spec
from tests.support.conditions import either_side
from tests.support.random_models import KINDS, deep_model, random_model
from tests.support.reference import decide
from treespec.model import Feature, Model, Split, Tree, ValueLeaf
from treespec.model.parsing import parse_condition
from treespec.review.diff import trees
from treespec.review.diff.ensembles import counterparts

FLOAT32 = "x: {type: float32}"


def stump(threshold, features="x: {type: number}"):
    return spec(f"{{x {threshold} or missing: a, else: b}}", features)


@MAKERS
@pytest.mark.parametrize("kind", ["tree", "regression"])
@pytest.mark.parametrize("seed", seeds(quick=10, total=40))
def test_a_row_is_in_one_region_if_it_differs_and_else_in_none(seed, kind, make):
    old, new = random_pair(seed, kind, make)
    report = treespec.diff(old, new)
    for row in rows_for(old, new):
        (was, old_proba), (now, new_proba) = decide(old, row), decide(new, row)
        holders = [(c.old, c.new) for c in report.changes if c.region.takes(row)]
        assert holders == ([] if was == now else [(was, now)])
        is_shifted = was == now and old_proba != pytest.approx(new_proba, abs=1e-12)
        assert sum(shift.region.takes(row) for shift in report.shifts) == is_shifted
    for change in report.changes[:60]:
        assert change.old != change.new
        assert (decision(old, change.example), decision(new, change.example)) == (
            change.old,
            change.new,
        )
    assert report.equivalent is (not report.changes)


@MAKERS
@pytest.mark.parametrize("seed", seeds(quick=6, total=12))
def test_json_conditions_read_back_with_the_features_beside_them(seed, make):
    old, new = random_pair(seed, make=make)
    report = treespec.diff(old, new)
    document = json.loads(report.format("json"))
    features = {name: Feature(name, **keys) for name, keys in document["features"].items()}
    regions = [[parse_condition(t, features) for t in c["if"]] for c in document["changes"]]
    for row in rows_for(old, new, count=40):
        holders = sum(all(c.takes(row[c.feature.name]) for c in region) for region in regions)
        assert holders == (decision(old, row) != decision(new, row))
    for change in document["changes"][:5]:
        assert new.predict(change["example"]) == change["new"]
    assert report.format() and report.format("markdown")


def test_differently_shaped_trees_are_proven_alike():
    old = spec("{x <= 1 or missing: {y <= 2: a, else: b}, else: b}")
    new = spec("{y <= 2: {x <= 1 or missing: a, else: b}, else: b}")
    report = treespec.diff(old, new)
    assert report.equivalent is True
    assert str(report) == "No decision changes: proven for every input."


def test_neighbouring_regions_merge_into_one_rule():
    new = spec("{y <= 2: {x <= 1: b, 1 < x <= 5: b, else: a}, else: {x <= 5: b, else: a}}")
    (change,) = treespec.diff(spec("a"), new).changes
    assert (change.conditions, change.old, change.new) == (["x <= 5"], "a", "b")


def test_probabilities_and_declarations_are_reported_apart():
    old = spec("{predict: a, counts: [3, 1]}", "x: {type: number}", "[a, b]")
    new = spec("{predict: a, counts: [1, 9, 0], note: Ask}", "z: {type: number}", "[b, a, c]")
    report = treespec.diff(old, new)
    assert report.equivalent is True
    assert [shift.new for shift in report.shifts] == [{"a": 0.9, "b": 0.1, "c": 0.0}]
    for line in ("P(a) 75% → 90%", "classes: [a, b] → [b, a, c]", "x removed", "added: Ask"):
        assert line in str(report)


def test_float32_slivers_get_one_line_but_still_count_as_a_difference():
    report = treespec.diff(stump("<= 128.5", FLOAT32), stump("<= 128.5"))
    assert report.equivalent is False
    assert [change.is_sliver for change in report.changes] == [True]
    assert "in 1 sliver" in str(report) and "e.g." not in str(report)


@pytest.mark.parametrize(
    ("old", "new", "features"),
    [
        ("< 18", "<= 18", FLOAT32),
        ("< 2.45", "<= 2.45", "x: {type: number}"),
        ("<= 1700000010", "<= 1700000020", "x: {type: number}"),
    ],
)
def test_a_number_that_people_write_is_never_hidden_as_a_sliver(old, new, features):
    (change,) = treespec.diff(stump(old, features), stump(new, features)).changes
    assert not change.is_sliver


def test_a_sliver_that_holds_a_row_of_the_data_is_shown_in_full():
    old, new = stump("< 2.45", FLOAT32), stump("<= 2.45")
    assert "in 1 sliver" in str(treespec.diff(old, new, {"x": [2.4]}))
    assert "b → a (1 row)" in str(treespec.diff(old, new, {"x": [2.45]}))


def test_the_headline_says_when_only_unmet_inputs_are_affected():
    report = treespec.diff(stump("<= 1"), spec("{x <= 1: a, else: b}"))
    assert "1 region, only for missing values" in str(report)


def test_a_sliver_does_not_hide_a_change_for_missing_values():
    new = spec("{x <= 128.5: a, else: b}")
    changes = treespec.diff(stump("<= 128.5", FLOAT32), new).changes
    assert [(c.is_sliver, c.example["x"] is None) for c in changes] == [
        (False, True),
        (True, False),
    ]


def test_tolerance_passes_over_small_moves_but_never_over_a_lost_prediction():
    old = spec("{x <= 1: 10, else: 20}", classes=None)
    new = spec("{x <= 1: 10.5, else: 23}", classes=None)
    assert [change.new for change in treespec.diff(old, new).changes] == [23, 10.5]
    assert [change.new for change in treespec.diff(old, new, tolerance=0.5).changes] == [23]
    assert treespec.diff(old, new, tolerance=3).equivalent
    strict = spec("{x <= 1: 10, x > 1: 20}", classes=None)
    assert [change.new for change in treespec.diff(old, strict, tolerance=99).changes] == [None]
    for wrong in (-1, math.nan):
        with pytest.raises(treespec.TreespecError, match="tolerance"):
            treespec.diff(old, new, tolerance=wrong)


def test_text_against_a_number_is_unknown():
    text = spec("{x is p: a, else: b}", "x: {type: category, values: [p, q]}")
    report = treespec.diff(stump("<= 1"), text)
    assert (report.equivalent, report.changes) == (None, [])
    assert "changed type" in str(report)


def test_a_long_report_shows_the_largest_and_counts_the_rest():
    bins = [
        f"{i} <= x < {i + 1}: {{predict: {'bc'[i % 2]}, counts: [0, {i + 1}, 0]}}"
        for i in range(30)
    ]
    report = treespec.diff(spec("a"), spec(f"{{{', '.join(bins)}, else: a}}"))
    assert len(report.changes) == 30
    assert str(report).count("e.g.") == 10 and "And 20 smaller regions" in str(report)
    assert "x < 1\n" not in str(report)
    assert report.format(limit=0).count("e.g.") == 30


def ladder(feature, steps, offset=0, note=None):
    def expand(span):
        low, high = span
        if high - low == 1:
            return ValueLeaf(float(low), note=note)
        middle = (low + high) // 2
        sides = either_side(Feature(feature), middle + offset, missing="low")
        return [(sides[0], (low, middle)), (sides[1], (middle, high))]

    return Model(Tree.build((0, steps), expand))


def test_leaves_that_share_no_row_never_meet(monkeypatch):
    monkeypatch.setattr(trees, "MOST_OVERLAPS", 2 * 2000)
    report = treespec.diff(ladder("x", 2000), ladder("x", 2000, offset=0.5))
    assert (len(report.changes), report.obstacle) == (1999, None)


def test_past_the_limit_nothing_is_claimed_that_was_not_seen(monkeypatch):
    monkeypatch.setattr(trees, "MOST_OVERLAPS", 20)
    assert treespec.diff(ladder("x", 30), ladder("x", 30)).equivalent is True
    assert treespec.diff(ladder("x", 30), ladder("x", 30, note="seen")).equivalent is None
    report = treespec.diff(ladder("x", 30), ladder("y", 30))
    assert report.equivalent is False and "at least" in str(report)


def test_deep_trees():
    report = treespec.diff(deep_model(450), deep_model(448))
    assert {change.new for change in report.changes} == {"b"}


def test_markdown_keeps_users_text_as_text():
    features = "'a|b <i>': {type: category, values: ['*x*', y]}"
    new = spec("{'\"a|b <i>\" is *x*': b, else: a}", features)
    row = treespec.diff(spec("a", features), new).format("markdown").splitlines()[4]
    assert row.replace("\\|", "").count("|") == 4
    assert "\\<i>" in row and "\\*x\\*" in row


@MAKERS
@pytest.mark.parametrize("kind", KINDS[2:])
def test_ensembles_name_the_changed_trees_and_claim_only_what_is_known(kind, make):
    for seed in range(2):
        old = make(seed, kind, awkward=False, depth=3)
        assert treespec.diff(old, treespec.loads(treespec.dumps(old))).equivalent is True
        first = old.trees[0]
        leaves = [leaf for _, leaf in first.leaves()]
        nodes = tuple(node if isinstance(node, Split) else leaves.pop() for node in first.nodes)
        new = replace(old, trees=(treespec.Tree(nodes, first.output), *old.trees[1:]))
        report = treespec.diff(old, new)
        assert report.trees in ([], [("changed", 1, 1)])
        if any(decision(old, row) != decision(new, row) for row in rows_for(old, count=60)):
            assert report.equivalent is False
        if report.equivalent is False:
            assert decision(old, report.witness.row) != decision(new, report.witness.row)
        assert report.equivalent is not None


def test_a_tree_put_into_an_ensemble_does_not_make_the_later_ones_look_changed():
    old = random_model(1, "boosted regression", awkward=False)
    shorter = replace(old, trees=old.trees[:1] + old.trees[2:])
    assert treespec.diff(shorter, old).trees == [("added", None, 2)]
    assert "1 tree removed: number 2" in str(treespec.diff(old, shorter))


def test_added_trees_follow_the_tree_before_them():
    new = random_model(1, "boosted regression", awkward=False, n_trees=6)
    old = replace(new, trees=(new.trees[2], new.trees[4]))
    assert counterparts(old, new) == [(None, 0), (None, 1), (0, 2), (None, 3), (1, 4), (None, 5)]


def test_ensembles_that_have_their_trees_in_another_order_are_alike():
    old = random_model(2, "vote", awkward=False)
    report = treespec.diff(old, replace(old, trees=old.trees[::-1]))
    assert report.equivalent is True and "4 trees moved" in str(report)


def test_exit_codes(cli, tmp_path):
    old, new = tmp_path / "old.yaml", tmp_path / "new.yaml"
    treespec.save(stump("<= 1"), old)
    treespec.save(stump("<= 2"), new)
    assert cli("diff", old, old).code == 0
    result = cli("diff", old, new, "--format", "json")
    assert (result.code, json.loads(result.out)["changes"][0]["if"]) == (1, ["1 < x <= 2"])
    assert "Did you mean 'markdown'" in cli("diff", old, new, "--format", "markdwn").err
    assert cli("diff", old, new, "-o", new).code == 2
    assert cli("diff", old, tmp_path / "absent.yaml").code == 2


@MAKERS
@pytest.mark.parametrize("seed", seeds(quick=7, total=12)[1:])
def test_data_counts_each_regions_rows_largest_first(seed, make):
    old, new = random_pair(seed, make=make)
    rows = rows_for(old, new)
    report = treespec.diff(old, new, rows)
    for change in report.changes + report.shifts[:20]:
        assert change.rows == sum(map(change.region.takes, rows))
    counts = [change.rows for change in report.changes if not change.is_sliver]
    assert counts == sorted(counts, reverse=True)
    differing = [n for n, row in enumerate(rows, 1) if decision(old, row) != decision(new, row)]
    assert [change.row for change in report.impact.changed] == differing
    assert f"changes for {len(differing)} of 120 rows" in str(report)


def test_data_names_the_rows_that_an_ensemble_changes():
    old = random_model(1, "boosted regression", awkward=False)
    new, rows = replace(old, trees=old.trees[1:]), rows_for(old)
    differing = [n for n, row in enumerate(rows, 1) if decision(old, row) != decision(new, row)]
    document = treespec.diff(old, new, rows).to_dict()
    assert [change["row"] for change in document["changed_rows"]] == differing != []


def test_the_report_does_not_round_nearly_all_rows_to_all():
    old, rows = replace(spec("a"), target=None), {"x": [0] + [2] * 30_000}
    text = str(treespec.diff(old, replace(stump("<= 1"), target=None), rows))
    assert "30,000 of 30,001 rows (>99.99%)" in text and "Neither spec names its target" in text


@pytest.mark.parametrize("name", ["diff", "check", "simplify", "update"])
def test_another_librarys_model_is_refused_by_name(name):
    others = [spec("a")] if name in ("diff", "update") else []
    with pytest.raises(treespec.TreespecError, match="not object"):
        getattr(treespec, name)(object(), *others)


def test_labels_spelled_otherwise_give_no_metric_rather_than_a_false_one(caplog, tmp_path):
    old, new = stump("<= 1"), stump("<= 2")
    assert treespec.diff(old, new, {"x": [0, 2], "t": ["Y", "N"]}).impact.metric is None
    assert "no value of 't' is one of the model's classes" in caplog.text
    (path := tmp_path / "data.csv").write_text("X,T\n0,a\n2,a\n")
    assert treespec.diff(old, new, path).impact.metric[1:] == (0.5, 1)


def test_the_format_follows_the_outputs_suffix(cli, tmp_path):
    treespec.save(stump("<= 1"), path := tmp_path / "tree.yaml")
    cli("diff", path, path, "-o", tmp_path / "diff.json")
    assert json.loads((tmp_path / "diff.json").read_text())["equivalent"] is True


def test_a_note_is_the_same_however_many_leaves_it_spans():
    def noted(tree):
        return spec(tree.replace("ASK", "{predict: a, note: Ask}"), "x: {type: number}")

    two = noted("{x < 1: ASK, else: ASK}")
    assert not treespec.diff(noted("ASK"), two).edits
    for other in (noted("a"), noted("{x < 1: ASK, else: a}")):
        assert [edit.subject for edit in treespec.diff(other, two).edits] == ["leaf note"]


@pytest.mark.parametrize("classes", ["[bad, good]", "[good, bad]"])
def test_a_shift_is_worded_by_the_class_that_segments_shows(classes):
    def counted(n_bad):
        counts = [n_bad, 100 - n_bad] if classes.startswith("[bad") else [100 - n_bad, n_bad]
        return spec(f"{{predict: good, counts: {counts}}}", classes=classes)

    assert "P(bad) 5% → 8%" in str(treespec.diff(counted(5), counted(8)))
