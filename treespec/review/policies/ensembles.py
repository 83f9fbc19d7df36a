"""Verdicts on an ensemble, whose regions are too many to visit: proofs come from single trees
and from bounds, and counterexamples from a search. Where both fail, the verdict is open."""

import math
from collections.abc import Iterator, Sequence
from itertools import islice

import numpy as np

from treespec.model import Model, Region, Tree
from treespec.model.bulk import suits_arrays
from treespec.model.bulk_traversal import reachable_nodes
from treespec.model.outcomes import Decision
from treespec.model.traversal import Branch, Destination, LazyBranches, next_split, reachable
from treespec.prediction.cases import Row, example_row
from treespec.prediction.links import argmax, linked
from treespec.review.admitted import admitted_rows
from treespec.review.leaf_effects import LazyEffects, all_effects
from treespec.review.policies.claims import (
    Ignores,
    Monotone,
    Predicts,
    ProbabilityBound,
    Statement,
    Trial,
    Verdict,
)
from treespec.review.policies.pairs import PairSearch
from treespec.review.probing import MOST_PROBES, predictions, probe_rows

_MOST_VISITS = 200_000


def ensemble_verdict(model: Model, statement: Statement) -> Verdict:
    if len(statement.regions) > 1 or isinstance(statement.claim, ProbabilityBound):
        return Verdict(statement, None)
    if isinstance(statement.claim, Predicts):
        return _Bounds(model, statement, statement.claim).verdict()
    return _pair_verdict(model, statement, statement.claim)


def _trials(model: Model, rows: list[Row]) -> list[Trial]:
    probabilities = model.scorer.predict_proba(rows).tolist() if model.classes else [()] * len(rows)
    return [
        Trial(row, outcome, () if outcome is None else tuple(own))
        for row, outcome, own in zip(rows, predictions(model, rows), probabilities, strict=True)
    ]


def _pair_verdict(model: Model, statement: Statement, claim: Monotone | Ignores) -> Verdict:
    """What holds in every tree holds for their sum."""
    features = statement.features(model)
    search = PairSearch(claim.feature, (f.name for f in features), isinstance(claim, Monotone))
    # The first tree holds the guards, so the others matter only for the rows that pass them.
    admitted = statement.regions[0].intersect(admitted_rows(model))
    trees = [
        (tree, region)
        for position, tree in enumerate(model.trees)
        if (region := admitted if position else statement.regions[0])
        and claim.feature.name in tree.features
    ]
    each = max(1, MOST_PROBES // max(1, len(trees)))
    suspects = [
        cell[0]
        for tree, region in trees
        for ranks in _tree_ranks(model, tree, claim)
        for cell in islice(
            search.falls(
                tree, statement._replace(regions=(region,)).pair_scopes(claim.feature)[0], ranks
            ),
            each,
        )
    ]
    if not suspects:
        return Verdict(statement, True)
    pairs = map(search.rows, probe_rows(suspects, [*features, search.twin], model.trees))
    trials = _trials(model, [row for pair in pairs for row in pair])
    ranks = claim.ranks(model, {position: trial[1:] for position, trial in enumerate(trials)})
    for first in range(0, len(trials), 2):
        drop = ranks.get(first, math.nan) - ranks.get(first + 1, math.nan)
        if drop > 0 or (drop and isinstance(claim, Ignores)):
            return Verdict(statement, False, (trials[first], trials[first + 1]))
    return Verdict(statement, None)


def _tree_ranks(
    model: Model, tree: Tree, claim: Monotone | Ignores
) -> Iterator[dict[Destination, float]]:
    """Rankings of the tree's leaves: the claim follows if no ranking of any tree falls."""
    effects, outputs = all_effects(model, tree), model.outputs
    if isinstance(claim, Ignores) or (claim.label is None and model.classes):
        # Among many classes that are numbers, only a tree that never changes is sure to be safe.
        ranks = Ignores(claim.feature).ranks(model, effects)
        yield from (ranks, {leaf: -rank for leaf, rank in ranks.items()})
        return
    refusing = [leaf for leaf, (_, scores) in effects.items() if not scores]
    undecided = dict.fromkeys(refusing if claim.measure == "class" else (), -claim.sign * math.inf)
    for leaf in refusing:
        del effects[leaf]
    # The class's own score must go in the claimed direction, and its rivals' scores against it.
    own = 0 if claim.label is None else outputs.class_codes[claim.label] - outputs.is_binary_score
    for offset in range(outputs.width if tree.output is None else 1):
        sign = claim.sign if outputs.first_output(tree.output) + offset == own else -claim.sign
        yield {leaf: sign * scores[offset] for leaf, (_, scores) in effects.items()} | undecided


class _Bounds:
    """Bounds each raw score over a region, and splits the region until the bounds settle it."""

    def __init__(self, model: Model, statement: Statement, claim: Predicts) -> None:
        self.model, self.statement, self.claim = model, statement, claim
        self.branches = [LazyBranches(tree) for tree in model.trees]
        self.effects = [LazyEffects(model, tree) for tree in model.trees]
        self.visits = 0

    def verdict(self) -> Verdict:
        model, whole = self.model, self.statement.regions[0]
        features = self.statement.features(model)
        each = max(1, MOST_PROBES // len(self.branches))
        probes = [
            rows
            for branches in self.branches
            for _, rows in islice(reachable(branches, whole), each)
        ]
        rows, pending = probe_rows(probes, features, model.trees), [whole]
        while (broken := self._first_broken(rows)) is None and pending:
            if self.visits > _MOST_VISITS:
                return Verdict(self.statement, None)
            region = pending.pop()
            outcomes, split = self._possible(region)
            allowed = set(map(self.claim.allows, outcomes))
            # Numbers between two that are forbidden may be allowed, so those need a point.
            is_lost = allowed == {False} and (model.classes or not split)
            rows = [example_row(region, features)] if is_lost else []
            if False in allowed:
                pending += [region.replace(condition) for condition, _ in split]
        return Verdict(self.statement, not broken, (broken,) if broken else ())

    def _first_broken(self, rows: list[Row]) -> Trial | None:
        trials = _trials(self.model, rows) if rows else []
        return next((trial for trial in trials if not self.claim.allows(trial.prediction)), None)

    def _possible(self, region: Region) -> tuple[list[Decision], list[Branch]]:
        """The outcomes that the region may get, or the extremes of them; and the best split."""
        model, outputs, combine = self.model, self.model.outputs, self.model.combine
        assert combine is not None
        bounds = np.zeros((2, outputs.width)) + (combine.base or 0.0)
        undecided: list[Decision] = []
        spreads = []
        for tree, branches, effects in zip(model.trees, self.branches, self.effects, strict=True):
            nodes: Sequence[Destination] | None = None
            # Later regions are small, and quicker to walk than a whole tree's arrays.
            if region is self.statement.regions[0] and suits_arrays(tree.n_nodes):
                nodes = reachable_nodes(tree, region)
                effects.update(all_effects(model, tree))
            if nodes is None:
                nodes = [node for node, _ in reachable(branches, region)]
            self.visits += len(nodes) + 5
            reached = {effects[node][1] for node in nodes if node not in branches}
            scores = np.array([own for own in reached if own])
            if not len(scores):
                return [None], []
            first = outputs.first_output(tree.output)
            bounds[:, first : first + scores.shape[1]] += scores.min(axis=0), scores.max(axis=0)
            spreads.append(math.inf if () in reached else np.ptp(scores, axis=0).sum())
            if () in reached:
                undecided = [None]
        _, split = next_split(self.branches[int(np.argmax(spreads))], 0, region)
        bounds /= model.divisors
        if model.classes is None:
            return [*linked(model, [*bounds.T])[0].tolist(), *undecided], split
        if not outputs.is_binary_score:
            # A class that can win at all wins with its own score highest and the others lowest.
            bounds = np.where(np.eye(outputs.width, dtype=bool), bounds[1], bounds[0])
        if combine.ties != "earliest":
            codes = argmax(model, [*bounds.T])
        elif max(spreads) > 0:  # The order of the votes may favour any class that can tie.
            codes = np.flatnonzero(bounds.diagonal() == bounds.max(axis=1))
        else:
            return predictions(model, [example_row(region, model.used_features)]), split
        return [*(model.classes[code] for code in codes), *undecided], split
