"""Verdicts on statements. For a single tree there is always a proof or a counterexample."""

import math
from collections.abc import Iterator, Sequence
from itertools import islice

from treespec.model import Model, Region
from treespec.model.traversal import Destination, branches_of, reachable
from treespec.model.twin import Twin
from treespec.review.examples import Examples
from treespec.review.leaf_effects import all_effects
from treespec.review.policies.claims import (
    Monotone,
    Predicts,
    ProbabilityBound,
    ScoredRow,
    Statement,
    Verdict,
)
from treespec.review.policies.pairs import PairSearch

_MOST_REGIONS_TRIED = 200


def verdict(
    model: Model, statement: Statement, examples: Examples | None = None, effort: float = 1.0
) -> Verdict:
    """The verdict on the first of the statement's claims that is broken, or else not proven."""
    examples = examples or Examples([model])
    verdicts = []
    for claim in (statement.claim, *statement.more_claims):
        verdicts.append(_verdict(model, statement._replace(claim=claim), examples, effort))
        if verdicts[-1].holds is False:
            return verdicts[-1]
    return next((one for one in verdicts if one.holds is None), verdicts[0])


def _verdict(model: Model, statement: Statement, examples: Examples, effort: float) -> Verdict:
    claim = statement.claim
    if isinstance(claim, Monotone) and claim.feature in statement.unknown_features:
        return Verdict(statement, False, is_vacuous=True)
    walked = None if model.combine else _tree_verdict(model.guarded, statement, examples)
    if walked is not None and (walked.holds or examples.real is None):
        return walked
    # An ensemble needs the search for its verdict, and a tree for the row nearest to the data.
    from treespec.review.policies.ensembles import searched_verdict

    searched = searched_verdict(model, statement, examples, effort)
    return walked if walked is not None and searched.holds is None else searched


def _tree_verdict(model: Model, statement: Statement, examples: Examples) -> Verdict:
    """Walk the tree. The counterexample comes from the most plausible of the first few regions
    that break the claim."""
    effects, claim = all_effects(model, model.tree), statement.claim
    features, twin = statement.features(model), None
    broken: Iterator[tuple[Region, Sequence[Destination]]]
    if isinstance(claim, Predicts | ProbabilityBound):
        branches = branches_of(model.tree)
        broken = (
            (region, [node])
            for start in statement.regions
            for node, region in reachable(branches, start)
            if node in effects and not claim.is_kept_by(model, effects[node])
        )
    else:
        twin = Twin.of(claim.feature, features)
        search, ranks = PairSearch(twin, isinstance(claim, Monotone)), claim.ranks(model, effects)
        broken = (
            (region, leaves)
            for scope in statement.pair_scopes(claim.feature)
            for region, *leaves in search.falls(model.tree, scope, ranks)
        )
    best, least = None, math.inf
    for region, leaves in islice(broken, _MOST_REGIONS_TRIED):
        if (oddness := examples.oddness(region, twin)) < least:
            best, least = (region, leaves), oddness
        if least == 0:
            break
    if best is None:
        return Verdict(statement, True)
    row, source = examples.of_region(best[0], features, twin)
    scored = (
        ScoredRow(one, effects[leaf][0], effects[leaf][1] if model.classes else ())
        for one, leaf in zip(twin.rows(row) if twin else [row], best[1], strict=True)
    )
    return Verdict(statement, False, tuple(scored), source=source)
