"""Counterfactuals against trying every row."""

import itertools
import math
import random

import numpy as np
import pandas as pd
import pytest
from sklearn import ensemble

import treespec
from tests.support import reference
from tests.support.paths import ROOT
from tests.support.random_models import KINDS, probes, random_format_2_model, random_rows
from treespec.model.conditions import is_missing

APPROVAL, APPLICANTS = ROOT / "examples" / "approval.yaml", ROOT / "examples" / "applicants.csv"
DECLINED = {"income": 30000, "age": 19, "housing": "rent"}


def spec(tree, features="{x: {type: number}, y: {type: number}}", classes="classes: [a, b]\n"):
    return treespec.loads(f"treespec: 2\n{classes}features: {features}\ntree: {tree}\n")


def new_values(model, feature):
    """A value for each way in which the model can see the feature."""
    if feature.is_category:
        return list(feature.values)
    conditions = [
        condition
        for tree in model.guarded.trees
        for _, split in tree.splits()
        for condition in split.conditions
        if condition.feature == feature
    ]
    numbers = [x for x in probes(model, feature) if abs(x) < 1e30 and not is_missing(feature, x)]
    return list({tuple(c.takes(x) for c in conditions): x for x in numbers}.values())


@pytest.mark.parametrize("kind", KINDS)
def test_no_row_with_fewer_changes_will_do(kind):
    n_changed = 0
    for seed in range(10):
        model, rng = random_format_2_model(seed, kind, depth=3, n_trees=3), random.Random(seed)
        row, *others = random_rows(model, seed, 6)
        free = rng.sample(list(model.features), min(3, len(model.features)))
        choices = [
            [(value, 0), *((new, 1) for new in new_values(model, model.features[name]))]
            if name in free
            else [(value, 0)]
            for name, value in row.items()
        ]
        combinations = list(itertools.product(*choices))
        rows = [dict(zip(row, (v for v, _ in cells), strict=True)) for cells in combinations]
        if model.classes:
            to = rng.choice(model.classes)
            is_wanted = [to].__contains__
        else:
            bound = float(np.nan_to_num(model.predict(others), nan=0.5).max()) - 1e-3
            to, is_wanted = f">= {bound}", bound.__le__
        counts = [
            sum(count for _, count in cells)
            for cells, predicted in zip(combinations, model.predict(rows).tolist(), strict=True)
            if predicted is not None and is_wanted(predicted)
        ]
        answer = treespec.counterfactual(model, row, to, set(row) - set(free))
        assert answer.is_proven and str(answer)
        assert (None if answer.row is None else len(answer.changes)) == min(counts, default=None)
        if answer.changes:
            assert is_wanted(reference.decide(model, answer.row)[0])
            assert answer.row == row | {name: new for name, (_, new) in answer.changes.items()}
            assert set(answer.changes) <= set(free)
            n_changed += 1
    assert n_changed


@pytest.mark.parametrize(
    "source",
    [
        ensemble.RandomForestClassifier(5, max_depth=4, random_state=0),
        ensemble.GradientBoostingClassifier(n_estimators=4, learning_rate=0.5, random_state=0),
    ],
)
def test_no_row_of_whole_numbers_is_nearer(source):
    sizes = np.array([6, 25, 12])
    grid = pd.DataFrame(itertools.product(*map(range, sizes + 1)), columns=["kids", "age", "debt"])
    worth = (grid / sizes).sum(axis=1) + np.random.default_rng(0).normal(0, 0.2, len(grid))
    source.fit(grid[::7], pd.qcut(worth, 3, labels=False)[::7])
    model, predicted = treespec.import_model(source), source.predict(grid)
    for position in range(0, len(grid), 190):
        row, to = grid.iloc[position], (predicted[position] + 2) % 3
        moves = ((grid[predicted == to] - row).abs() / sizes).to_numpy()
        least = min(zip((moves > 0).sum(axis=1), moves.sum(axis=1), strict=True))
        answer = treespec.counterfactual(model, row, to, data=grid)
        changed = pd.DataFrame([answer.row])
        assert source.predict(changed) == to and (changed.dtypes == "int64").all()
        found = len(answer.changes), ((changed - row).abs() / sizes).to_numpy().sum()
        assert found == pytest.approx(least)


@pytest.mark.parametrize(
    ("tree", "start", "data", "expected"),
    [
        ("{x <= 2.5: a, else: b}", 1, None, 3),
        ("{x <= 2.45: a, else: b}", 1.4, None, 2.46),
        ("{x < 2.45: a, else: b}", 1.4, None, 2.45),
        ("{x <= 2.45: a, else: b}", 1.4, [1.0, 1.4, 6.9], 2.5),
        ("{x <= 0.0031: a, else: b}", 0, None, 0.00311),
        ("{x <= 1.0e-35: b, else: a}", 7, None, 0),
        ("{x <= 3: a, 3 < x <= 3.5: b, x > 3.5: a}", 1, None, 3.1),
        ("{x <= 3: a, 3 < x <= 3.5: b, x > 3.5: a}", 1, [0, 9], None),
        ("{x <= 3: a, 3 < x <= 3.5: b, x > 3.5: {y <= 1: b, else: a}}", 1, None, 4),
        ("{x <= 2: a, x > 2: b}", None, [0, 6, 7], 6),
        ("{x is missing: b, else: a}", 1, None, None),
        ("{x <= 1.0e+300: a, else: b}", 1, None, None),
        ("{x <= 2: a, else: b}", -math.inf, None, 3),
    ],
)
def test_values_are_short(tree, start, data, expected):
    data = data and {"x": data, "y": [0] * len(data)}
    answer = treespec.counterfactual(spec(tree), {"x": start, "y": 0}, "b", data=data)
    assert answer.is_proven and repr(answer.row and answer.row["x"]) == repr(expected)


def test_the_ranges_of_the_data_are_left_only_where_they_must_be():
    model = spec("{x < 0: b, 0 <= x < 5: a, x >= 5: {y < 5: a, else: b}}")
    row, data = {"x": 1, "y": 1}, {"x": [0, 9], "y": [0, 9]}
    assert treespec.counterfactual(model, row).changes == {"x": (1, -1)}
    assert treespec.counterfactual(model, row, data=data).row == {"x": 5, "y": 5}
    beyond = treespec.counterfactual(model, row, fixed="y", data=data)
    assert beyond.changes == {"x": (1, -1)} and "It leaves the ranges" in str(beyond)


def test_categories_go_to_the_nearest_in_order_or_else_the_commonest():
    features = "{x: {type: category, values: [p, q, r, s], ordered: %s}}"
    data = {"x": list("ppqrr")}
    for is_ordered, expected in (("true", "q"), ("false", "r")):
        model = spec("{x is p: a, else: b}", features % is_ordered)
        assert treespec.counterfactual(model, {"x": "p"}, data=data).row == {"x": expected}


def test_other_cells_stay_as_they_were():
    row = DECLINED | {"housing": "boat", "id": "007"}
    answer = treespec.counterfactual(APPROVAL, row, fixed=["housing", "id"])
    assert answer.row == row | {"income": 42001, "age": 21}


@pytest.mark.parametrize(("to", "x"), [(20, 3), (">= 20", 3), ("> 20", 5), (0, -1), ("< 11", 1)])
def test_regression_takes_a_bound(to, x):
    model = spec("{x < 0: 0, 0 <= x < 3: 10, 3 <= x < 5: 20, x >= 5: 30}", classes="")
    assert treespec.counterfactual(model, {"x": 1}, to).row == {"x": x}
    with pytest.raises(treespec.TreespecError, match="must be a bound"):
        treespec.counterfactual(model, {"x": 1})


def test_a_probability_just_past_the_threshold_is_told_apart_from_it():
    model = spec("{x <= 1: a, else: {predict: b, counts: [4999, 5001]}}")
    assert "(probability 50.01%)" in str(treespec.counterfactual(model, {"x": 0}))


def test_a_spent_budget_proves_nothing(caplog):
    answer = treespec.counterfactual(APPROVAL, DECLINED, effort=1e-12)
    assert answer.row is None and not answer.is_proven
    assert "Unknown" in str(answer) and "--effort" in caplog.text


def test_the_command(cli, tmp_path):
    rows = tmp_path / "rows.csv"
    rows.write_text("id,Income,age,housing\n1,30000,19,rent\n")
    words = ["explain", APPROVAL, rows, "--row", 1, "--to", "yes"]
    assert cli(*words, "--format", "csv").out == "feature,from,to\nhousing,rent,own\n"
    done = cli(*words, "--fixed", "housing", "--background", APPLICANTS)
    assert "  income  30000 -> 42001\n  age     19 -> 21\n" in done.out and done.code == 0
    done = cli(*words, "--fixed", "housing", "--fixed", "Income")
    assert "No change gives approved = yes" in done.out and done.code == 1
    rows.write_text("income;age;housing\n30000,5;?;rent\n")
    assert "already has" in cli(*words[:-1], "no").out
    assert "Did you mean 'housing'" in cli(*words, "--fixed", "housng").err
    assert "--row" in cli(*words[:3], "--to", "yes").err
    assert "go with --to" in cli(*words[:5], "--fixed", "age").err
