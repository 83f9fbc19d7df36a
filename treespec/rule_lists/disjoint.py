"""One rule for each region of one outcome, so that no row matches two."""

from collections import defaultdict

from treespec.model import Model, Region, Split, Tree
from treespec.model.merging import merge_regions
from treespec.model.outcomes import Outcome, outcome_of
from treespec.model.traversal import subtree_stops
from treespec.rule_lists.rule import Rule, RuleList, rule_over
from treespec.text.wording import Wording


def disjoint_rules(model: Model, tree: Tree, wording: Wording) -> RuleList:
    """The rules in the tree's order. Rows that match none get no prediction."""
    pruned, stops = _collapsed(model, tree), subtree_stops(tree)
    by_outcome: dict[Outcome, list[tuple[Region, int]]] = defaultdict(list)
    otherwise = None
    for region, index in pruned.regions():
        if index is None:
            if wording.is_expected(region):
                otherwise = Rule(Region(), None)
        elif not isinstance(leaf := pruned.nodes[index], Split):
            by_outcome[outcome_of(model, leaf)].append((region, index))
    rules = []
    for outcome, parts in by_outcome.items():
        for region, sources in merge_regions(region for region, _ in parts):
            tops = [parts[source][1] for source in sources]
            below = (index for top in tops for index in range(top, stops[top]))
            rules.append(rule_over(model, tree, region, outcome, below))
    rules.sort(key=lambda rule: rule.leaves[0])
    return RuleList(rules, otherwise)


def _collapsed(model: Model, tree: Tree) -> Tree:
    """The tree with a leaf in place of each subtree of one outcome.

    Nodes keep their indexes, so those below a new leaf are merely out of reach.
    """
    nodes = list(tree.nodes)
    for index, split in reversed(list(tree.splits())):
        leaves = [node for child in split.children if not isinstance(node := nodes[child], Split)]
        if (
            len(leaves) == len(split.children)
            and len({outcome_of(model, leaf) for leaf in leaves}) == 1
            and any(condition.missing for condition in split.conditions)
        ):
            nodes[index] = leaves[0]
    return Tree(tuple(nodes))
