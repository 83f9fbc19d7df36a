"""Rules, and lists of them."""

from collections.abc import Iterable
from typing import NamedTuple

from treespec.model import Model, Region, Split, Tree
from treespec.model.outcomes import Outcome
from treespec.model.statistics import accuracy, leaf_statistics, pooled


class Rule(NamedTuple):
    """Every row in ``region`` gets ``outcome``.

    ``leaves`` are the nodes at which those rows end. ``rows`` counts the training rows, and
    ``right`` is the share that has the rule's class, or if ``is_weighted``, their share of the
    training weight. If ``is_partial``, the rule takes only part of
    some leaves, which these figures leave out.
    ``error`` is a predicted number's mean distance from the truth, which only a recount knows.
    """

    region: Region
    outcome: Outcome
    leaves: tuple[int, ...] = ()
    rows: float | None = None
    right: float | None = None
    error: float | None = None
    is_partial: bool = False
    notes: tuple[str, ...] = ()
    is_weighted: bool = False


class RuleList(NamedTuple):
    """A row that matches no rule gets the outcome of ``otherwise``, whose region says nothing.

    Without it such a row gets no prediction, but none that the wording expects is left so.
    """

    rules: list[Rule]
    otherwise: Rule | None


def rule_over(
    model: Model, tree: Tree, region: Region, outcome: Outcome, indexes: Iterable[int]
) -> Rule:
    """The rule, with the figures of the leaves among the nodes at ``indexes``."""
    leaves = {i: node for i in indexes if not isinstance(node := tree.nodes[i], Split)}
    if not leaves:
        return Rule(region, outcome)
    statistics = pooled([leaf_statistics(model, leaf) for leaf in leaves.values()])
    notes = tuple(dict.fromkeys(leaf.note for leaf in leaves.values() if leaf.note))
    right = accuracy(model, outcome, statistics)
    is_weighted = right is not None and statistics.is_weighted
    return Rule(
        region, outcome, tuple(leaves), statistics.rows, right, notes=notes, is_weighted=is_weighted
    )
