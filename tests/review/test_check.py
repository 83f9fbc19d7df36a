import json

import pytest
from sklearn.ensemble import GradientBoostingClassifier

import treespec
from tests.review.material import MAKERS, decision, rows_for, spec
from tests.support.paths import ROOT
from tests.support.random_models import KINDS, random_format_2_model, random_model
from treespec.model.guards import admitted
from treespec.model.traversal import ancestry, reached_node, written_path


def found(model):
    return [(f.kind, [*map(str, f.path)], f.is_remark) for f in treespec.check(model).findings]


def test_the_example_is_sound(cli):
    result = cli("check", ROOT / "examples" / "approval.yaml")
    assert (result.code, result.out) == (
        0,
        "A row with nothing filled in gets no.\nPassed: no faults.\n",
    )


def test_an_unreachable_branch():
    model = spec("{x <= 5: {x <= 7 or missing: a, x > 7: {y <= 1: b, else: c}}, else: b}")
    assert found(model) == [("unreachable", ["x <= 5", "x > 7"], False)]


def test_a_needless_split_is_reported_once_at_its_top():
    model = spec("{x <= 5: {y <= 1: {x <= 2: a, else: a}, else: a}, else: b}")
    assert found(model) == [("needless", ["x <= 5"], False)]


def test_a_split_that_refines_probabilities_is_only_a_remark():
    model = spec("{x <= 5: {predict: a, counts: [9, 1, 0]}, else: {predict: a, counts: [6, 4, 0]}}")
    assert found(model) == [("needless", [], True)]
    assert treespec.check(model).passed


def test_an_ensembles_needless_splits_and_unreachable_branches_are_only_remarks(cli, tmp_path):
    path = tmp_path / "boosted.yaml"
    path.write_text(
        "treespec: 1\nfeatures: {x: {type: number}}\ncombine: {method: sum}\ntrees:\n"
        "- tree: {x <= 5: 1, else: 1}\n"
        "- tree: {x <= 5: {x <= 7 or missing: 1, x > 7: 2}, else: 3}\n"
    )
    assert found(path) == [("needless", [], True), ("unreachable", ["x <= 5", "x > 7"], True)]
    for format in ("text", "markdown"):
        result = cli("check", path, "--format", format)
        assert result.code == 0 and "1 needless split and 1 unreachable branch." in result.out
        assert "tree 2" not in result.out
        listed = cli("check", path, "--format", format, "--limit", 0).out
        assert "the split on x changes nothing" in listed and "at tree 2" in listed


def test_an_imported_ensemble_passes_though_its_source_refuses_missing_values():
    source = GradientBoostingClassifier(n_estimators=3).fit([[0], [1], [2], [3]], [0, 0, 1, 1])
    model = treespec.import_model(source, feature_names=["x"])
    report = treespec.check(model)
    assert report.passed and "no prediction if it has a missing value in x." in str(report)
    assert not treespec.check(model, ["predict one of [0, 1]"]).passed


@pytest.mark.parametrize(("note", "passed"), [("", False), (", note: the law says so", True)])
def test_a_label_against_its_counts_fails_unless_a_note_says_why(note, passed):
    report = treespec.check(spec(f"{{predict: a, counts: [1, 9, 0]{note}}}"))
    assert "predicts a, but its counts favour b" in str(report)
    assert report.passed is bool(report) is passed


def test_tied_counts_suit_either_label():
    assert found(spec("{predict: b, counts: [4, 4, 0]}")) == []


@pytest.mark.parametrize("kind", KINDS)
def test_inputs_with_no_prediction_are_found_exactly(kind):
    for seed in range(8):
        model = random_model(seed, kind, depth=3)
        report = treespec.check(model)
        examples = [f.example for f in report.findings if f.kind == "no-prediction"]
        assert all(decision(model, row) is None for row in examples)
        assert examples or all(decision(model, row) is not None for row in rows_for(model))
        assert report.format() and report.format("markdown") and json.loads(report.format("json"))


@pytest.mark.parametrize("kind", KINDS)
def test_findings_speak_only_of_rows_that_the_features_admit(kind):
    for seed in range(10):
        model = random_format_2_model(seed, kind, depth=3)
        findings = treespec.check(model).findings
        guards = [admitted(feature) for feature in model.features.values()]

        def is_admitted(row, guards=guards):
            return all(g.takes(row[g.feature.name]) for g in guards if g.feature.name in row)

        def stoppers(row, model=model):
            stops = [(tree, reached_node(tree, row)) for tree in model.trees]
            return {tree.split(at).feature.name for tree, at in stops if not tree.is_leaf(at)}

        reported = {f.feature: f.example for f in findings if f.kind == "no-prediction"}
        assert all(is_admitted(row) and name in stoppers(row) for name, row in reported.items())
        unreachable = [(f.tree or 1, f.path) for f in findings if f.kind == "unreachable"]
        for row in filter(is_admitted, rows_for(model)):
            assert stoppers(row) <= set(reported)
            for number, tree in enumerate(model.trees, 1):
                for node in ancestry(tree, reached_node(tree, row)):
                    assert (number, written_path(tree, node)) not in unreachable


@MAKERS
@pytest.mark.parametrize("seed", range(30))
def test_simplify_mends_the_unreachable_branches_that_check_finds(seed, make):
    smaller = treespec.simplify(make(seed, awkward=False))
    assert "unreachable" not in [finding.kind for finding in treespec.check(smaller).findings]


def test_a_required_feature_needs_no_branch_for_missing_values():
    tree = "{x <= 1: a, x > 1: b}"
    assert found(spec(tree, "x: {type: number}")) == [("no-prediction", [], False)]
    assert found(spec(tree, "x: {type: number, required: true}")) == []


def test_a_null_leaf_is_no_fault():
    assert found(spec("{x <= 1: a, x > 1: b, x is missing: {predict: null}}")) == []
    assert found(spec("{x <= 1: {predict: null}, else: b}")) == []


def test_a_branch_outside_the_range_is_unreachable():
    model = spec(
        "{x <= 1: a, 1 < x <= 9 or missing: b, x > 9: c}", "x: {type: number, range: [0, 5]}"
    )
    assert found(model) == [("unreachable", ["x > 9"], False)]


def test_the_command_checks_many_files_and_can_pass_over_other_yaml(cli, tmp_path):
    strict, other = tmp_path / "strict.yaml", tmp_path / "ci.yaml"
    treespec.save(spec("{x <= 1: a, x > 1: b}"), strict)
    other.write_text("treespec:\n  version: 1\n")
    result = cli("check", "--only-specs", other, strict)
    assert result.code == 1 and "a row where x is missing" in result.out
    assert cli("check", strict, "--ignore", "no-prediction").code == 0
    assert cli("check", strict, other).code == 2
    assert "Did you mean 'needless'" in cli("check", strict, "--ignore", "needles").err


@pytest.mark.parametrize("kind", KINDS)
def test_it_says_what_a_row_with_nothing_filled_in_gets(kind):
    for seed in range(6):
        model = random_format_2_model(seed, kind, depth=2, n_trees=2)
        expected, report = model.predict(dict.fromkeys(model.features)), treespec.check(model)
        assert report.to_dict()["blank_row"] == expected
        for format in ("text", "markdown"):
            assert ("filled in gets no prediction" in report.format(format)) == (expected is None)
