"""Verdicts on statements. For a single tree there is always a proof or a counterexample."""

from treespec.model import Model
from treespec.model.outcomes import Effect
from treespec.model.traversal import branches_of, reachable
from treespec.prediction.cases import example_row
from treespec.review.leaf_effects import all_effects
from treespec.review.policies.claims import (
    Monotone,
    Predicts,
    ProbabilityBound,
    Statement,
    Trial,
    Verdict,
)
from treespec.review.policies.pairs import PairSearch


def verdict(model: Model, statement: Statement) -> Verdict:
    """The verdict on the first of the statement's claims that is broken, or else not proven."""
    claims = (statement.claim, *statement.more_claims)
    verdicts = [_verdict(model.guarded, statement._replace(claim=claim)) for claim in claims]
    return min(verdicts, key=lambda one: (False, None, True).index(one.holds))


def _verdict(model: Model, statement: Statement) -> Verdict:
    if isinstance(statement.claim, Monotone) and statement.claim.feature in statement.strangers:
        return Verdict(statement, False, is_vacuous=True)
    if model.combine is not None:
        from treespec.review.policies.ensembles import ensemble_verdict

        return ensemble_verdict(model, statement)
    effects, claim = all_effects(model, model.tree), statement.claim
    features = statement.features(model)

    def shown(effect: Effect) -> Effect:
        return effect if model.classes else (effect[0], ())

    if isinstance(claim, Predicts | ProbabilityBound):
        branches = branches_of(model.tree)
        for node, region in (visit for r in statement.regions for visit in reachable(branches, r)):
            if node in effects and not claim.is_kept_by(model, effects[node]):
                trial = Trial(example_row(region, features), *shown(effects[node]))
                return Verdict(statement, False, (trial,))
        return Verdict(statement, True)
    search = PairSearch(claim.feature, (f.name for f in features), isinstance(claim, Monotone))
    ranks = claim.ranks(model, effects)
    for scope in statement.pair_scopes(claim.feature):
        for region, *leaves in search.falls(model.tree, scope, ranks):
            rows = search.rows(example_row(region, [*features, search.twin]))
            pairs = zip(rows, leaves, strict=True)
            return Verdict(statement, False, tuple(Trial(r, *shown(effects[n])) for r, n in pairs))
    return Verdict(statement, True)
