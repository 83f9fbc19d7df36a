"""Recounting rules on a table, and explaining its rows."""

import json
import re
from functools import partial

import numpy as np
import pandas as pd
import pytest

import treespec
from tests.rule_lists.test_text import APPROVAL, SPEC
from tests.support.random_models import random_model, random_rows
from tests.support.reference import decide
from treespec.explanations.paths import PathExplainer
from treespec.model.parsing import parse_condition

ROWS = "income,age,housing,approved\n1,30,own,yes\n,30,own,no\n1,30,own,\n50000,,boat,yes\n"


@pytest.mark.parametrize("compact", [False, True])
@pytest.mark.parametrize("seed", range(12))
def test_a_recount_agrees_with_counting_by_hand(seed, compact):
    model = random_model(seed, "vote" if seed % 3 else "tree", awkward=False, depth=3, n_trees=2)
    if model.target in model.features:
        model = treespec.Model(model.trees, model.features, model.classes, "y", model.combine)
    rows = random_rows(model, seed, 80)
    for position, row in enumerate(rows):
        row[model.target] = model.classes[position % len(model.classes)]
    for rule in treespec.rules(model, compact, data=rows):
        truths = [row[model.target] for row in rows if rule.region.takes(row)]
        is_judged = truths and rule.outcome is not None
        assert rule.rows == len(truths)
        assert rule.right == (truths.count(rule.outcome) / len(truths) if is_judged else None)


def test_rows_with_no_target_are_counted_but_not_judged(cli, tmp_path):
    (tmp_path / "rows.csv").write_text(ROWS)
    listed = cli("rules", SPEC, "--data", tmp_path / "rows.csv", "--format", "json").out
    assert [(rule["rows"], rule["right"]) for rule in json.loads(listed)["rules"]] == [
        *((3, 0.5), (0, None), (0, None), (1, 1.0))
    ]
    unlabelled = pd.read_csv(tmp_path / "rows.csv").drop(columns="approved")
    frame = treespec.rules(APPROVAL, compact=True, data=unlabelled).to_frame()
    assert frame["rows"].tolist() == [0, 0, 4] and frame["right"].isna().all()


@pytest.mark.parametrize("compact", [False, True])
def test_rules_say_where_the_table_s_missing_and_new_values_go(compact):
    rows = {"income": [9e4, 1], "age": [None, 30], "housing": ["own", "boat"]}
    book = treespec.rules(APPROVAL, compact, data=rows, label="yes")
    assert "age >= 21 or missing" in str(book) and book.assumption == (
        "Assumes no missing values in housing."
    )


def test_numpy_s_whole_numbers_choose_a_tree_and_a_depth():
    one = np.int64(1)
    for job in (treespec.show, partial(treespec.render, format="html")):
        assert job(APPROVAL, tree=one, max_depth=one) == job(APPROVAL, tree=1, max_depth=1)


def test_a_regression_s_recount_gives_errors_and_rows_without_a_prediction():
    model = treespec.loads(
        "treespec: 1\ntarget: y\nfeatures: {x: {type: number}}\ntree: {x < 1: 5, x >= 1: 6}"
    )
    text = str(treespec.rules(model, data={"x": [0, 0, None], "y": [4, 8, 1]}))
    assert "then y = 5  (2 rows, mean error 2)" in text
    assert text.endswith("Otherwise no prediction  (1 row)")


def test_choosing_by_rows_needs_rows():
    model = treespec.loads("treespec: 1\nfeatures: {x: {type: number}}\ntree: {x < 1: 5, else: 6}")
    with pytest.raises(treespec.TreespecError, match="--data"):
        treespec.rules(model, min_rows=2)


def test_explanations_spell_out_only_the_surprises():
    rows = {"income": [9e4, 9e4, 1, 1], "age": [30, None, None, 1], "housing": [*"aaa", "rent"]}
    assert PathExplainer(APPROVAL)(rows) == [
        "income > 42000 and age >= 21",
        "income > 42000 and (age >= 21 or missing)",
        "(income <= 42000 or missing) and (housing is not own or missing)",
        "(income <= 42000 or missing) and housing is not own",
    ]
    assert PathExplainer(APPROVAL)(pd.DataFrame(rows).iloc[:0]) == []


@pytest.mark.parametrize("kind", ["tree", "regression", "forest", "binary"])
@pytest.mark.parametrize("seed", range(5))
def test_an_explanation_holds_for_its_row_and_settles_the_prediction(seed, kind):
    model = random_model(seed, kind, awkward=False, depth=3, n_trees=3)
    rows = random_rows(model, seed, 80)
    decided = {}
    for row, text in zip(rows, PathExplainer(model)(rows), strict=True):
        phrases = [] if text == "always" else re.split(r"\)? and \(?", text.strip("()"))
        for condition in (parse_condition(phrase, model.features) for phrase in phrases):
            assert condition.takes(row[condition.feature.name])
        assert decided.setdefault(text, decide(model, row)) == decide(model, row)


def test_labels_spelled_otherwise_are_refused_and_not_counted_as_wrong(tmp_path):
    rows = {"income": [1], "age": [30], "housing": ["own"]}
    with pytest.raises(treespec.TreespecError, match="no value of 'approved'"):
        treespec.rules(APPROVAL, data=rows | {"approved": ["Y"]})
    pd.DataFrame(rows | {"Approved": ["yes"]}).to_csv(path := tmp_path / "data.csv", index=False)
    assert next(iter(treespec.rules(APPROVAL, data=path))).right == 1
