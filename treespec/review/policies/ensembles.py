"""Verdicts by branch and bound, since an ensemble has too many regions to visit them all."""

import math
from collections.abc import Iterator
from functools import partial

from treespec.model import Model
from treespec.model.floats import above, below
from treespec.model.twin import Twin
from treespec.review.examples import Examples
from treespec.review.policies.claims import (
    Ignores,
    Monotone,
    Predicts,
    ProbabilityBound,
    ScoredRow,
    Statement,
    Verdict,
)
from treespec.review.policies.real_pairs import breaks, real_pair
from treespec.search import Budget, Outcomes, Question, find
from treespec.search.comparisons import Comparison
from treespec.search.questions import Goal
from treespec.search.row_pairs import RowPairs


def searched_verdict(
    model: Model, statement: Statement, examples: Examples, effort: float
) -> Verdict:
    question, twin = _breaking_question(model, statement)
    found, is_complete = find(question, Budget.for_effort(effort))
    if found is None:
        return Verdict(statement, is_complete or None)
    features = statement.features(model)
    row, source = examples.of_answer(found, features, Budget.for_effort(effort), twin)
    if twin and source and source.replaced and examples.real:
        row, source = real_pair(model, statement, twin, examples.real) or (row, source)
    rows = twin.rows(row) if twin else [row]
    scored = tuple(ScoredRow(one, *model.scorer.effect(one)) for one in rows)
    return Verdict(statement, False, scored, source=source)


def _breaking_question(model: Model, statement: Statement) -> tuple[Question, Twin | None]:
    """The question whether some row breaks the claim. If the claim compares two rows, it comes with
    the twin feature that holds the second row's value."""
    claim = statement.claim
    if isinstance(claim, Predicts | ProbabilityBound):
        outcomes = Outcomes(model, statement.regions)
        if isinstance(claim, Predicts) and claim.labels is not None:
            return outcomes.decision_in({*(model.classes or ()), None} - claim.labels), None
        is_probability = isinstance(claim, ProbabilityBound)
        lowest, highest = (0, 1) if is_probability else (-math.inf, math.inf)
        spans = [(-math.inf, below(claim.least))] if claim.least > lowest else []
        spans += [(above(claim.most), math.inf)] if claim.most < highest else []
        label = claim.label if isinstance(claim, ProbabilityBound) else None
        return outcomes.measure_in(spans, label, or_no_prediction=True), None

    scopes = statement.pair_scopes(claim.feature)
    is_monotone = isinstance(claim, Monotone)
    pairs = RowPairs(model, statement.features(model), claim.feature, scopes, is_monotone)
    if isinstance(claim, Monotone):
        goals = _falls(pairs.comparison if claim.sign > 0 else pairs.comparison.reversed(), claim)
    else:
        goals = _changes(pairs.comparison, claim)
    return pairs.question(goals, partial(breaks, model, claim)), pairs.twin


def _falls(comparison: Comparison, claim: Monotone) -> Iterator[Goal]:
    """Goals that are met where the claim's measure is higher in the first result."""
    model = comparison.first.model
    code = None if claim.label is None else model.outputs.class_codes[claim.label]
    if claim.measure == "class":
        assert code is not None
        yield from comparison.class_changes(code)
        yield from comparison.refusals(code)
    elif code is None and model.classes is not None:
        numbers = [*map(float, model.classes)]
        for code, number in enumerate(numbers):
            lower = [other for other in range(len(numbers)) if numbers[other] < number]
            yield from comparison.class_changes(code, to=lower)
    elif code is not None and comparison.first.is_softmax:
        yield from comparison.softmax_falls(code)
    else:
        yield from comparison.falls(code, code)


def _changes(comparison: Comparison, claim: Ignores) -> Iterator[Goal]:
    """Either row of a pair may come first, so a change in one direction is enough to look for."""
    scores = comparison.first
    codes = range(len(scores.model.classes or ()))
    yield from comparison.refusals()
    if not codes:
        yield from comparison.falls(None, None)
    elif not claim.decision_only and scores.is_softmax:
        yield from (Goal([comparison.excess(scores.at_least(code, 0))]) for code in codes)
    elif not claim.decision_only:
        for code in codes[-scores.width :]:
            yield from comparison.falls(code, code)
    for code in codes[:-1]:
        yield from comparison.class_changes(code)
