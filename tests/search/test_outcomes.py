"""Questions about one row, against brute force. None may come back undecided."""

import math
import random

import pytest

from tests.search.brute_force import all_rows, conditions_of, effects, model_counts, small_models
from tests.support.random_models import KINDS, close_vote
from tests.support.reference import decide
from treespec.model import Region
from treespec.search import Budget, Outcomes, cheapest, find


def some_regions(model, rng):
    conditions = [c for c in conditions_of(model) if not c.is_empty]
    if not conditions or rng.random() < 0.3:
        return [Region()]
    return [Region([rng.choice(conditions)]) for _ in range(rng.choice([1, 1, 2]))]


def questions(model, regions, results, rng):
    """Pairs of a question and its test. Bounds lie on and just beside the extremes."""
    outcomes = Outcomes(model, regions)
    choices = [*(model.classes or ()), None]
    for size in range(1, len(choices)):
        labels = rng.sample(choices, size)
        yield outcomes.decision_in(labels), lambda effect, labels=labels: effect[0] in labels
    code = rng.randrange(len(model.classes)) if model.classes else None

    def measure(effect):
        return math.nan if effect[0] is None else effect[0] if code is None else effect[1][code]

    seen = sorted(m for m in map(measure, results) if m == m) or [0.5]
    inf, middle = math.inf, rng.choice(seen)
    spans = [(seen[-1], inf), (math.nextafter(seen[-1], inf), inf), (middle, middle)]
    spans += [(-inf, seen[0]), (-inf, math.nextafter(seen[0], -inf)), (-inf, seen[0] - 0.01)]
    for low, high in spans:
        if low <= high and low < inf:
            question = outcomes.measure_in([(low, high)], code if code is None else choices[code])
            yield question, lambda effect, low=low, high=high: low <= measure(effect) <= high


@pytest.mark.parametrize("kind", KINDS)
@model_counts(plain=3, compiled=10, slow=30)
def test_a_row_is_found_just_where_there_is_one(kind, kernel_mode, n_models):
    for seed, model in small_models(kind, n_models):
        rng = random.Random(seed)
        regions = some_regions(model, rng)
        rows = [row for row in all_rows(model) if any(region.takes(row) for region in regions)]
        results = effects(model, rows)
        for question, is_wanted in questions(model, regions, results, rng):
            found, is_complete = find(question)
            assert is_complete, seed
            assert (found is not None) == any(map(is_wanted, results)), seed
            if found:
                assert any(region.takes(found.row()) for region in regions)
                assert is_wanted(model.scorer.effect(found.row()))
                assert found.region.takes(found.row())


@pytest.mark.parametrize("kind", KINDS)
@model_counts(plain=1, compiled=5, slow=10)
def test_the_cheapest_row_costs_what_brute_force_finds(kind, kernel_mode, n_models):
    for seed, model in small_models(kind, n_models):
        rng, rows = random.Random(seed), all_rows(model)
        results = effects(model, rows)
        prices = {}

        def cost(cell, prices=prices, rng=rng):
            return prices.setdefault(cell, rng.choice([0, 1, 1, rng.random(), 5, math.inf]))

        for question, is_wanted in [*questions(model, [Region()], results, rng)][:3]:
            found, is_complete = cheapest(question, cost)
            price_of = {
                (name, value): price
                for cell, price in prices.items()
                for name in [cell.feature.name]
                for value in {row[name] for row in rows}
                if cell.takes(value)
            }
            costs = [
                sum(price_of[item] for item in row.items())
                for row, effect in zip(rows, results, strict=True)
                if is_wanted(effect)
            ]
            least = sum(map(cost, found.cells)) if found else math.inf
            assert is_complete and least == pytest.approx(min(costs, default=math.inf)), seed


@pytest.mark.parametrize(("n_trees", "n_classes"), [(4, 2), (12, 3), (100, 4)])
def test_ties_go_to_the_earliest_vote(n_trees, n_classes):
    model, rows = close_vote(n_trees, n_classes)
    for label in model.classes:
        found, is_complete = find(Outcomes(model).decision_in([label]))
        assert is_complete and bool(found) == any(decide(model, r)[0] == label for r in rows)


def test_a_spent_budget_proves_nothing():
    _, model = next(small_models("binary", 1))
    assert find(Outcomes(model).decision_in(model.classes), Budget(0)) == (None, False)
