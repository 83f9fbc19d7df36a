"""``diff`` of ensembles, against brute force. None may come back unknown."""

import math
import random
from collections import Counter
from dataclasses import replace

import pytest

import treespec
from tests.review.material import _redeclared
from tests.search.brute_force import (
    MOST_ROWS,
    all_rows,
    distinct_values,
    effects,
    model_counts,
    small_models,
)
from tests.support.random_models import KINDS, random_tree
from treespec.model import Model, Region, Split, Tree
from treespec.review.diff import searching
from treespec.review.examples.made_up import usual_inputs


def versions(old, rng):
    """Models that are changed a little, or a lot."""
    trees, position = list(old.trees), rng.randrange(len(old.trees))
    leaves = [leaf for _, leaf in trees[position].leaves()]
    nodes = [
        n if isinstance(n, Split) or rng.random() < 0.6 else rng.choice(leaves)
        for n in trees[position].nodes
    ]
    trees[position] = Tree(tuple(nodes), trees[position].output)
    yield replace(old, trees=trees)
    yield replace(old, trees=old.trees[::-1])
    yield replace(old, trees=[*old.trees[:1], trees[position], *old.trees[1:]])
    yield replace(
        old, combine=replace(old.combine, ties="last" if old.combine.ties == "first" else "first")
    )
    if old.outputs.leaf_type is treespec.model.ScoreLeaf:
        yield replace(
            old,
            combine=replace(
                old.combine, scale=old.combine.scale * 1.01 + (old.combine.scale == 1 / 1.01)
            ),
        )
    if old.combine.method == "vote" or old.outputs.leaf_type is treespec.model.ValueLeaf:
        yield Model(old.trees[0], old.features, old.classes)
    features = [
        _redeclared(rng, replace(f, required=False, listed_only=False, ordered=False))
        for f in old.used_features
    ]
    if features:
        others = [
            random_tree(rng, features, lambda: rng.choice(leaves), 1, t.output) for t in old.trees
        ]
        yield Model(others, features, old.classes, combine=old.combine)


def gap(model, one, other):
    if model.classes is None and None not in (one, other) and one != other:
        return abs(one - other)
    return 0 if one == other else math.inf


def largest_change(model, results):
    gaps = [gap(model, one[0], other[0]) for one, other in results]
    shifts = [abs(p - q) for a, b in results for p, q in zip(a[1], b[1], strict=False)]
    return max((one for one in shifts or gaps if one < math.inf), default=0)


def largest_leaf(model):
    leaves = (leaf for tree in model.trees for _, leaf in tree.leaves())
    scores = (score for leaf in leaves for score in model.outputs.scores(leaf) or ())
    return max((abs(score) for score in scores if math.isfinite(score)), default=0)


@pytest.mark.parametrize("kind", KINDS[2:])
@model_counts(plain=1, compiled=2, slow=8)
def test_diff_equals_brute_force(kind, kernel_mode, n_models, monkeypatch):
    monkeypatch.setattr(searching, "_N_PROBES", 0)  # They would hide a wrong bound.
    for seed, old in small_models(kind, n_models):
        rng = random.Random(seed)
        for number, new in enumerate(versions(old, rng)):
            if math.prod(map(len, distinct_values(old, new).values())) > MOST_ROWS:
                continue
            rows = all_rows(old, new)
            results = [*zip(effects(old, rows), effects(new, rows), strict=True)]
            gaps = [gap(old, one[0], other[0]) for one, other in results]
            has_probabilities = any(one[1] and other[1] for one, other in results)
            largest = largest_change(old, results)
            tolerance = largest * rng.choice([0, 0.9, 1, 1.1])
            report, case = treespec.diff(old, new, tolerance=tolerance), (seed, number)
            if report.is_up_to_rounding and old.classes is None and not tolerance:
                assert report.equivalent and Counter(old.trees) == Counter(new.trees), case
            else:
                assert report.equivalent is (max(gaps) <= tolerance), case
            if not report.equivalent:
                was, now = (model.scorer.effect(report.witness.row)[0] for model in (old, new))
                assert gap(old, was, now) > tolerance, case
            if has_probabilities and tolerance and report.largest:
                assert report.shifts_are_within is (largest <= tolerance), case
            if report.largest and report.largest.score != "raw score":
                # Some models have leaves of 1e22, which blur all that is small beside them.
                blur = 1e-9 * max(1, largest, largest_leaf(old), largest_leaf(new))
                found = abs(report.largest.new - report.largest.old)
                shown = largest
                if report.largest.usual_only:
                    usual = Region(map(usual_inputs, report.features.values()))
                    assert usual.takes(report.largest.row), case
                    pairs = [pair for r, pair in zip(rows, results, strict=True) if usual.takes(r)]
                    shown = largest_change(old, pairs)
                assert found == pytest.approx(shown, abs=blur), case
                assert largest <= report.largest.ceiling <= largest + blur, case
            assert report.format("markdown") and report.format("json")
