"""Example rows that a person believes, and what a diff says of a table's changed rows."""

import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import GradientBoostingClassifier
from sklearn.metrics import roc_auc_score

import treespec
from tests.review.material import MAKERS, rows_for, seeds, slow, spec
from tests.support.random_models import KINDS
from treespec.model.parsing import parse_condition
from treespec.model.spelling import quoted, value_text

FEATURES = (
    "age: {type: number}, debts: {type: number}, rate: {type: number}, "
    "job: {type: category, values: [clerk, cook]}"
)
BOOSTED = """treespec: 2
target: t
classes: [a, b]
features: {%s}
combine: {method: sum, trees: 4, link: sigmoid, base: [-1.5]}
trees:
  - tree: {debts < 0 or missing: {score: 3}, 0 <= debts < 4: {score: 0}, debts >= 4: {score: 1}}
  - tree: {"job in [clerk, cook]": {score: 0}, else: {score: 3}}
  - tree: {age < 30 or missing: {score: 0}, 30 <= age < 60: {score: 0.25}, age >= 60: {score: 1}}
  - tree: {rate < 0.002 or missing: {score: 0}, 0.002 <= rate < 0.006: {score: 0.1}, rate >= 0.006: {score: 0.2}}
"""  # noqa: E501
TABLE = pd.DataFrame(
    {"age": [25, 58, 70], "debts": [0, 5, 1], "rate": [0.001, 0.004, 0.003], "job": "cook"}
)


def counterexample(model, statement, data=None):
    found = treespec.check(model, [statement], data=data).verdicts[0]
    return found.counterexample[0].row, found.source


def test_without_data_values_are_listed_and_near_the_thresholds():
    row, source = counterexample(treespec.loads(BOOSTED % FEATURES), "never predict b")
    assert (row["age"], row["debts"], row["job"], source) == (60, 4, "clerk", None)
    assert 0 <= row["rate"] < 0.01


def test_an_odd_value_is_shown_where_nothing_else_breaks_the_statement():
    row, _ = counterexample(treespec.loads(BOOSTED % FEATURES), "when age < 30, never predict b")
    assert row["debts"] == -1


def test_a_tree_shows_its_most_ordinary_region_and_fills_in_the_rest():
    tree = "{debts < 0 or missing: b, 0 <= debts < 4: {age < 40: a, else: c}, debts >= 4: b}"
    row, _ = counterexample(spec(tree, FEATURES), "never predict b")
    assert row == {"age": 40, "debts": 4}


@pytest.mark.parametrize("is_ensemble", [False, True])
def test_with_data_the_row_is_real_or_next_to_a_real_one(is_ensemble):
    model = spec("{age >= 60: {debts >= 4: b, else: a}, else: a}", FEATURES)
    model = treespec.loads(BOOSTED % FEATURES) if is_ensemble else model
    row, source = counterexample(model, "never predict b", TABLE)
    assert source == (2, {"age": 58}) and (row["age"], row["debts"]) == (70, 5)
    with_one = pd.concat([TABLE, TABLE.tail(1).assign(debts=9)])
    assert counterexample(model, "never predict b", with_one)[1] == (4, {})


def test_the_command_names_the_real_row(cli, tmp_path):
    paths = [tmp_path / name for name in ("model.yaml", "policy.txt", "rows.csv")]
    texts = BOOSTED % FEATURES, "never predict b", TABLE.to_csv(index=False)
    for path, text in zip(paths, texts, strict=True):
        path.write_text(text)
    words = "check", paths[0], "--policy", paths[1], "--data", paths[2]
    assert "(like row 2 of the data, but that has age = 58)" in cli(*words).out
    (entry,) = json.loads(cli(*words, "--format", "json").out)["policy"]
    assert entry["source"] == {"row": 2, "replaced": {"age": 58}}
    assert "not proven" in cli(*words, "--effort", "1e-9").out
    assert "above 0" in cli(*words, "--effort", "0").err
    TABLE.drop(columns="job").to_csv(paths[2], index=False)
    assert "no column 'job'" in cli(*words).err


@pytest.mark.parametrize("seed", seeds(quick=1, total=3))
def test_what_a_diff_says_of_the_changed_rows_is_true(seed):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(
        {"x": rng.normal(size=400), "n": rng.integers(0, 9, 400), "z": rng.random(400)}
    )
    labels = [X.x + X.z > 0.5, (X.x + X.z > 0.5) ^ ((X.n >= 6) & (X.z < 0.5))]
    sources = [
        GradientBoostingClassifier(n_estimators=8, learning_rate=0.5).fit(X, y) for y in labels
    ]
    old, new = (replace(treespec.import_model(source), target="t") for source in sources)
    report = treespec.diff(old, new, X.assign(t=labels[1]))
    document, rows = json.loads(report.format("json")), X.to_dict("records")
    before, after = (source.predict(X) for source in sources)
    assert any(move["rules"] for move in document["moves"])
    for move in document["moves"]:
        eligible = before == move["old"]
        moved, covered = eligible & (after == move["new"]), np.zeros(len(X), bool)
        assert (move["eligible"], move["changed"]) == (eligible.sum(), moved.sum())
        for rule in move["rules"]:
            conditions = [parse_condition(text, new.features) for text in rule["if"]]
            meets = np.array([all(c.takes(r[c.feature.name]) for c in conditions) for r in rows])
            assert (rule["rows"], rule["changed"]) == (
                (meets & eligible).sum(),
                (meets & moved).sum(),
            )
            assert f"{rule['changed']} of the {rule['rows']} where" in str(report)
            covered |= meets & moved
        assert move["covered"] == covered.sum()
    areas = [roc_auc_score(labels[1], source.predict_proba(X)[:, 1]) for source in sources]
    assert [document["auc"]["old"], document["auc"]["new"]] == pytest.approx(areas)
    changes = abs(sources[0].decision_function(X) - sources[1].decision_function(X))
    assert changes.max() <= abs(report.largest.new - report.largest.old) + 1e-6
    assert report.witness.source == (np.flatnonzero(before != after)[0] + 1, {})


def test_a_sum_in_another_order_is_told_apart_only_where_it_can_be():
    def boosted(*scores, head="classes: [a, b]\n", link="sigmoid"):
        trees = "".join(f"  - tree: {{score: {score}}}\n" for score in scores)
        combine = f"combine: {{method: sum, trees: {len(scores)}, link: {link}}}"
        return treespec.loads(
            f"treespec: 2\n{head}features: {{x: {{type: number}}}}\n{combine}\ntrees:\n{trees}"
        )

    assert (
        treespec.diff(boosted(0.1, 0.2, 0.3, -0.6), boosted(0.3, 0.2, 0.1, -0.6)).equivalent
        is False
    )
    report = treespec.diff(boosted(0.1, 0.2, 0.3), boosted(0.3, 0.2, 0.1))
    assert report.equivalent and not report.is_up_to_rounding
    numbers = [
        boosted(*order, head="", link="identity") for order in ((0.1, 0.2, 0.3), (0.3, 0.2, 0.1))
    ]
    report = treespec.diff(*numbers)
    assert report.equivalent and report.is_up_to_rounding
    assert treespec.diff(*numbers, tolerance=1e-300).equivalent is False
    assert treespec.diff(*numbers, tolerance=1e-12).equivalent is True


@MAKERS
@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("seed", [1, *slow(0, 2)])
def test_rows_near_awkward_data_still_break_the_statement(seed, kind, make):
    model = make(seed, kind, awkward=seed == 1, depth=3, n_trees=2)
    rows, name = (
        rows_for(model, count=4 + 20 * (seed % 2), seed=seed),
        [*model.features][seed % len(model.features)],
    )
    label = model.classes[0] if model.classes else 0
    word = quoted(label) if isinstance(label, str) else value_text(label)
    policy = [f"predict {word}", f"never uses {quoted(name)}"]
    report, without = treespec.check(model, policy, data=rows), treespec.check(model, policy)
    assert [v.holds for v in report.verdicts] == [v.holds for v in without.verdicts]
    for found in (found for found in report.verdicts if not found.holds):
        trials, (number, replaced) = found.counterexample, found.source
        assert [t.prediction for t in trials] == [model.predict(t.row or rows[0]) for t in trials]
        assert trials[0][1:] != trials[1][1:] if trials[1:] else trials[0].prediction != label
        assert trials[0].row | replaced == {key: rows[number - 1][key] for key in trials[0].row}
    assert report.format("json") and str(report)
    if model.combine:
        shorter = replace(model, trees=model.trees[:-1])
        diff = treespec.diff(model, shorter, rows, tolerance=0.01)
        assert diff.equivalent == treespec.diff(model, shorter, tolerance=0.01).equivalent
        assert diff.format("json") and diff.format("markdown")


def test_a_pair_starts_from_a_real_row_even_if_that_is_far_from_the_step():
    model = treespec.loads(BOOSTED % FEATURES)
    table = pd.DataFrame({"age": [25, 70], "debts": 5, "rate": 0.001, "job": "cook"})
    statement = "a never falls as age rises"
    (verdict,) = treespec.check(model, [statement], data=table).verdicts
    assert verdict.source == (1, {})
    assert [(t.row["age"], t.prediction) for t in verdict.counterexample] == [(25, "a"), (70, "b")]
    (verdict,) = treespec.check(model, [f"when age >= 30, {statement}"], data=table).verdicts
    assert all(trial.row["age"] >= 30 for trial in verdict.counterexample)


def test_the_largest_change_is_shown_for_a_listed_category():
    old = treespec.loads(BOOSTED % FEATURES)
    text = (BOOSTED % FEATURES).replace("else: {score: 3}", "else: {score: 9}")
    assert treespec.diff(old, treespec.loads(text)).largest.row["job"] == "never seen"
    report = treespec.diff(old, treespec.loads(text.replace("score: 0.25", "score: 0.75")))
    largest = report.largest
    assert largest.row["job"] == "clerk" and 30 <= largest.row["age"] < 60
    assert (largest.new - largest.old, largest.ceiling) == pytest.approx((0.5, 6.5))
    assert "among rows with no new category" in str(report)
