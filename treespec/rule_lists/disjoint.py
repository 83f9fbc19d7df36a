"""One rule for each region of one outcome, so that no row matches two."""

from collections import defaultdict

from treespec.model import Model, Region, Tree
from treespec.model.merging import merge_regions
from treespec.model.outcomes import Outcome, outcome_of
from treespec.model.traversal import BranchMap, Destination, branches_of, reachable
from treespec.rule_lists.rule import Rule, RuleList, rule_over
from treespec.text.wording import Wording


def disjoint_rules(model: Model, tree: Tree, wording: Wording) -> RuleList:
    """The rules in the tree's order. Rows that match none get no prediction."""
    (ways, outcomes), stops = _collapsed(model, tree), tree.stops
    by_outcome: dict[Outcome, list[tuple[Region, int]]] = defaultdict(list)
    otherwise = None
    for index, region in reachable(ways):
        if index is None:
            if wording.is_expected(region):
                otherwise = Rule(Region(), None)
        elif index in outcomes:
            by_outcome[outcomes[index]].append((region, index))
    rules = []
    for outcome, parts in by_outcome.items():
        for region, sources in merge_regions(region for region, _ in parts):
            tops = [parts[source][1] for source in sources]
            below = (index for top in tops for index in range(top, stops[top]))
            rules.append(rule_over(model, tree, region, outcome, below))
    rules.sort(key=lambda rule: rule.leaves[0])
    return RuleList(rules, otherwise)


def _collapsed(model: Model, tree: Tree) -> tuple[BranchMap, dict[Destination, Outcome]]:
    """The splits that lead to several outcomes, and the one outcome of every other node."""
    ways = branches_of(tree)
    outcomes: dict[Destination, Outcome] = {i: outcome_of(model, leaf) for i, leaf in tree.leaves()}
    for index, branches in reversed(list(ways.items())):
        children = [child for _, child in branches]
        if (
            all(child in outcomes for child in children)
            and len({*map(outcomes.get, children)}) == 1
        ):
            outcomes[index] = outcomes[children[0]]
            del ways[index]
    return ways, outcomes
