"""Statements about two rows of an ensemble, against brute force. None may come back undecided."""

import random
from collections import defaultdict
from itertools import permutations

import pytest

import treespec
from tests.search.brute_force import all_rows, conditions_of, effects, model_counts, small_models
from tests.support.random_models import KINDS
from treespec.model.conditions import is_missing
from treespec.model.spelling import quoted, value_text
from treespec.review.policies.proving import verdict
from treespec.review.policies.reading import read_policy


def claims(model, feature, rng):
    """Statements, each with a test of two values and their effects for whether they break it."""
    name = quoted(feature.name)
    yield f"never uses {name}", lambda x, y, one, other: one != other
    yield f"the decision never uses {name}", lambda x, y, one, other: one[0] != other[0]
    if feature.is_category and not feature.ordered:
        return
    measures = {}
    if model.classes:
        code = rng.randrange(len(model.classes))
        label = model.classes[code]
        word = quoted(label) if isinstance(label, str) else value_text(label)
        measures[word] = lambda effect: effect[0] == label
        measures[f"probability of {word}"] = lambda effect: effect[1][code] if effect[1] else None
    if not model.classes or (len(model.classes) > 2 and not isinstance(model.classes[0], str)):
        measures["prediction"] = lambda effect: effect[0]

    def rank(value):
        if feature.ordered:
            return feature.codes.get(value)
        return None if is_missing(feature, value) else value

    for subject, of in measures.items():
        verb, sign = rng.choice([("falls", 1), ("rises", -1)])

        def is_broken(x, y, one, other, of=of, sign=sign):
            if None in (rank(x), rank(y), of(one), of(other)):
                return False
            return rank(x) < rank(y) and sign * of(one) > sign * of(other)

        yield f"{subject} never {verb} as {name} rises", is_broken


@pytest.mark.parametrize("kind", KINDS)
@model_counts(plain=1, compiled=8, slow=20)
def test_verdicts_equal_brute_force(kind, kernel_mode, n_models):
    for seed, model in small_models(kind, n_models):
        rng, conditions = random.Random(seed), [c for c in conditions_of(model) if not c.is_empty]
        if not conditions:
            continue
        chosen = rng.choices(conditions, k=seed % 3)
        when = f"when {' or '.join(map(str, chosen))}, " if chosen else ""

        def meets(row, chosen=chosen):
            return not chosen or any(c.takes(row[c.feature.name]) for c in chosen)

        rows, feature = [*filter(meets, all_rows(model))], rng.choice(model.used_features)
        lines = defaultdict(list)
        for row, effect in zip(rows, effects(model, rows), strict=True):
            lines[tuple((row | {feature.name: 0}).values())].append((row[feature.name], effect))
        pairs = [pair for line in lines.values() for pair in permutations(line, 2)]
        for claim, is_broken in claims(model, feature, rng):
            found = verdict(model, *read_policy(when + claim, model))
            holds = not any(is_broken(x, y, one, other) for (x, one), (y, other) in pairs)
            assert found.holds is holds, (seed, when + claim)
            if not holds:
                first, second = (trial.row for trial in found.counterexample)
                x, y = first[feature.name], second[feature.name]
                assert meets(first) and meets(second) and first | {feature.name: y} == second
                assert is_broken(x, y, *effects(model, [first, second]))


def test_a_fall_across_rows_with_no_prediction_is_found():
    model = treespec.loads(
        "treespec: 2\nfeatures: {x: {type: number}}\ncombine: {method: sum, trees: 1}\ntrees:\n"
        "  - tree: {x < 1: {score: 2}, 1 <= x < 2: {predict: null}, else: {score: 1}}\n"
    )
    (found,) = treespec.check(model, ["prediction never falls as x rises"]).verdicts
    assert [trial.prediction for trial in found.counterexample] == [2, 1]
