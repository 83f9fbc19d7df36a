"""One rule for each region of one outcome, so that no row matches two."""

from treespec.model import Model, Region, Tree
from treespec.model.merging import merge_paths
from treespec.model.outcomes import Outcome
from treespec.model.paths import Path, paths_to
from treespec.model.traversal import region_of, splits_without_missing
from treespec.rule_lists.outline import is_large
from treespec.rule_lists.rule import Conditions, LeafFacts, Rule, RuleList
from treespec.text.wording import Wording


def disjoint_rules(model: Model, tree: Tree, wording: Wording) -> RuleList:
    """The rules in the tree's order. Rows that match none get no prediction."""
    facts, incomplete = LeafFacts(model, tree), splits_without_missing(tree)
    outcome_at, leaves_at = _uniform_subtrees(tree, facts.outcomes(), incomplete)
    conditions, nodes, paths, unions = _regions(tree, outcome_at)
    outcomes = [outcome_at[node] for node in nodes]
    leaves = [leaves_at.get(node) or (node,) for node in nodes]
    if unions:
        for path, sources in unions:
            paths[sources[0]] = path
            leaves[sources[0]] = tuple(leaf for source in sources for leaf in leaves[source])
        absorbed = {source for _, sources in unions for source in sources[1:]}
        kept = [position for position in range(len(nodes)) if position not in absorbed]
        paths = [paths[position] for position in kept]
        outcomes = [outcomes[position] for position in kept]
        leaves = [leaves[position] for position in kept]
    notes = {}
    if tree.has_notes:
        notes = {rule: own for rule, own in enumerate(map(facts.notes, leaves)) if own}
    otherwise = Rule(Region(), None) if stops_expected_rows(tree, incomplete, wording) else None
    statistics = facts.statistics(leaves, outcomes)
    return RuleList(conditions, paths, outcomes, leaves, statistics, notes, otherwise)


def _regions(
    tree: Tree, outcome_at: dict[int, Outcome]
) -> tuple[Conditions, list[int], list[Path], list[tuple[Path, list[int]]]]:
    """The fields of ``paths_to``, and the unions of its regions that have the same outcome."""
    if is_large(tree):
        from treespec.rule_lists.bulk_paths import BulkPaths

        if bulk := BulkPaths.to(tree, outcome_at):
            paths = bulk.paths()
            unions = bulk.merge(paths, groups=[outcome_at[node] for node in bulk.nodes])
            return bulk.conditions, bulk.nodes, paths, unions
    conditions, nodes, paths = paths_to(tree, outcome_at)
    unions = merge_paths(conditions, paths, groups=[outcome_at[node] for node in nodes])
    return conditions, nodes, paths, unions


def stops_expected_rows(tree: Tree, incomplete: set[int], wording: Wording) -> bool:
    """Whether a row that the wording speaks of can stop at one of the ``incomplete`` splits, which
    have no branch for missing values."""
    for index in sorted(incomplete):
        unrouted, _ = tree.split(index).destinations()[-1]
        if wording.is_expected([unrouted]):
            region = region_of(tree, index)
            stopped = region and region.restrict(unrouted)
            if stopped and wording.is_expected(stopped):
                return True
    return False


def _uniform_subtrees(
    tree: Tree, outcomes: list[Outcome], incomplete: set[int]
) -> tuple[dict[int, Outcome], dict[int, tuple[int, ...]]]:
    """The nodes below which every row gets the same outcome.

    Returns:
        The outcome of each, and the leaves below the topmost of those that are splits.
    """
    outcome_at = dict(zip(tree.leaf_indexes(), outcomes, strict=True))
    leaves_at: dict[int, tuple[int, ...]] = {}
    stops = tree.stops
    for index in reversed(list(tree.split_indexes())):
        if index + 1 not in outcome_at or index in incomplete:
            continue
        outcome, child = outcome_at[index + 1], stops[index + 1]
        while child < stops[index] and child in outcome_at and outcome_at[child] == outcome:
            child = stops[child]
        if child == stops[index]:
            outcome_at[index] = outcome
            below = (leaves_at.pop(child, (child,)) for child in tree.children(index))
            leaves_at[index] = tuple(leaf for leaves in below for leaf in leaves)
    return outcome_at, leaves_at
