"""Deeper trees and a category of many values, on a grid that brute force can still cover."""

import random
from dataclasses import replace
from itertools import product

import numpy as np
import pytest

import treespec
from tests.support.conditions import either_side
from treespec import jit
from treespec.model import Combine, Feature, Membership, Model, ScoreLeaf, Tree
from treespec.search import Outcomes, cheapest, find, running, strategies, tasks

CITY = Feature("city", "category", tuple(range(70)))
NUMBERS = Feature("x"), Feature("y")
STEPS = [*range(9), None]
ROWS = [{"city": city, "x": x, "y": y} for city, x, y in product([*range(71), None], STEPS, STEPS)]


@pytest.fixture(autouse=True)
def short_rounds(monkeypatch):
    """So that searches pause, restart and outgrow their stack, as they do on large models."""
    monkeypatch.setattr(jit, "PLAIN_STEPS", -1)
    monkeypatch.setattr(strategies, "FIRST_ROUND", 1000)
    monkeypatch.setattr(tasks, "FIRST_ROUND", 1000)
    monkeypatch.setattr(running, "_FIRST_DEPTH", 2)


def boosted(seed):
    rng = random.Random(seed)

    def expand(depth):
        if depth == 5:
            return ScoreLeaf((rng.gauss(0, 1),))
        if rng.random() < 0.3:
            one = Membership(CITY, rng.getrandbits(70), missing=rng.random() < 0.5)
            conditions = one, *one.complement()
        else:
            side = rng.choice(["low", "high"])
            conditions = either_side(rng.choice(NUMBERS), rng.randrange(8) + 0.5, missing=side)
        return [(condition, depth + 1) for condition in conditions]

    trees = [Tree.build(0, expand) for _ in range(12)]
    return Model(trees, [CITY, *NUMBERS], combine=Combine("sum"))


@pytest.mark.parametrize("seed", range(4))
def test_the_highest_number_and_the_cheapest_high_one(seed):
    model = boosted(seed)
    numbers, outcomes = model.scorer.predict(ROWS), Outcomes(model)
    assert find(outcomes.measure_in([(numbers.max(), np.inf)])).found
    assert find(outcomes.measure_in([(numbers.max() + 1e-9, np.inf)])) == (None, True)

    def price(value):
        return 20 if value is None else abs(value - 4)

    def cost(cell):
        return min(price(value) for value in [*range(71), None] if cell.takes(value))

    high = np.quantile(numbers, 0.99)
    found, is_complete = cheapest(outcomes.measure_in([(high, np.inf)]), cost)
    least = min(sum(map(price, ROWS[row].values())) for row in np.flatnonzero(numbers >= high))
    assert is_complete and sum(map(cost, found.cells)) == least


@pytest.mark.parametrize("seed", range(4))
def test_the_largest_change_is_found_or_at_least_bounded(seed):
    old, new = boosted(seed), boosted(seed + 10)
    largest = abs(old.scorer.predict(ROWS) - new.scorer.predict(ROWS)).max()
    assert treespec.diff(old, new, tolerance=largest - 1e-9).equivalent is False
    report = treespec.diff(old, new, tolerance=largest + 1e-9)
    assert report.equivalent and report.largest.ceiling == pytest.approx(largest)
    for effort in (0.004, 0.02):
        if found := treespec.diff(old, new, effort=effort).largest:
            assert abs(found.new - found.old) <= largest + 1e-9 <= found.ceiling + 1e-9


@pytest.mark.parametrize("seed", range(4))
def test_pairs_of_rows(seed):
    model = boosted(seed)
    numbers = model.scorer.predict(ROWS).reshape(72, 10, 10)
    for city, y in product(range(seed, 70, 23), (0, 8)):
        for x in range(0, 8, 3):
            when = (
                f"when city is {city} and {x - 0.1} < x < {x + 1.1} and {y - 0.1} < y < {y + 0.1}"
            )
            (found,) = treespec.check(
                model, [f"{when}, prediction never falls as x rises"]
            ).verdicts
            assert found.holds == (numbers[city, x, y] <= numbers[city, x + 1, y])


@pytest.mark.parametrize("seed", range(2))
def test_scouts_agree_with_brute_force_on_a_rare_class(seed):
    """The second class wins for a few rows or for none, so one sum decides the question."""
    trees = boosted(seed).trees
    numbers = boosted(seed).scorer.predict(ROWS)
    for cutoff in (np.quantile(numbers, 0.999) - 1e-6, numbers.max() + 1e-6):
        combine = Combine("sum", link="sigmoid", base=(-float(cutoff),))
        model = Model(trees, [CITY, *NUMBERS], classes=[0, 1], combine=combine)
        labels = model.scorer.predict(ROWS).reshape(72, 10, 10)[:, :9]
        (verdict,) = treespec.check(model, ["1 never falls as x rises"]).verdicts
        assert verdict.holds is bool((np.diff(labels, axis=1) >= 0).all())


@pytest.mark.parametrize("effort", [1, 1e-9])
def test_a_regression_with_its_trees_reordered_is_equivalent(effort):
    old = boosted(0)
    new, rows = replace(old, trees=old.trees[::-1]), ROWS[::7]
    assert (old.scorer.predict(rows) != new.scorer.predict(rows)).any()
    for data in (None, rows):
        report = treespec.diff(old, new, data, effort=effort)
        assert report.equivalent and report.is_up_to_rounding
    assert not report.impact.changed


def test_a_real_change_shows_apart_from_a_reordering():
    old, rows = boosted(0), ROWS[::7]
    stump = zip(either_side(NUMBERS[0], 6.5, missing="low"), (0.0, 0.25), strict=True)
    branches = [(condition, ScoreLeaf((score,))) for condition, score in stump]
    extra = Tree.build(None, lambda node: node or branches)
    new = replace(old, trees=[extra, *old.trees[::-1]])
    report = treespec.diff(old, new, rows)
    expected = [number for number, row in enumerate(rows, 1) if row["x"] in (7, 8)]
    assert [change.row for change in report.impact.changed] == expected
    assert f"{len(expected)} rise and 0 fall. The median change is 0.25" in str(report)
    witness = treespec.diff(old, new).witness
    assert witness.new - witness.old == pytest.approx(0.25)
