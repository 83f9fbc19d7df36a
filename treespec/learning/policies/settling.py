"""Giving every leaf a prediction that keeps the policy, with the splits that this takes.

Each leaf's limits are passed along its edges until none narrows any more. If a leaf is left with
nothing that it may predict, one of the leaves involved is split along a condition of the
statements involved, and the search starts again. Once no such split remains, those statements
cannot tell one row of those leaves from another, so no tree could keep them: they contradict.
"""

from collections.abc import Iterable, Mapping, Sequence
from itertools import combinations
from typing import NamedTuple

from treespec.errors import OptionError
from treespec.learning.policies.constraints import Bound, Constraint, Link
from treespec.learning.policies.draft import Draft, Edge, Node, certain_of
from treespec.learning.policies.limits import Limits, Prediction
from treespec.learning.policies.policy_splits import Conditions, splits_along
from treespec.model import Region

# Keeping the statements apart may take this many splits.
_MOST_SPLITS = 2000
# A split that resolves a conflict between leaves takes a pass over them all, so it may take fewer.
_MOST_SEARCHES = 200


class Contradiction(Exception):
    """No prediction for the rows of ``region`` keeps all the ``constraints``.

    Unless it ``is_proven``, there may be one that the search missed. That takes several statements
    on different classes out of three or more, for which no quick search is complete.
    """

    def __init__(self, region: Region, constraints: list[Constraint], is_proven: bool) -> None:
        super().__init__(region, constraints, is_proven)
        self.region, self.constraints, self.is_proven = region, constraints, is_proven


class _Conflict(NamedTuple):
    """The first of ``nodes`` has no prediction left, because of the others and ``constraints``."""

    nodes: list[Node]
    constraints: list[Constraint]
    is_proven: bool = True


def settle(draft: Draft, wanted: Mapping[Node, Prediction] | None = None) -> None:
    """Make the draft keep its constraints, or raise Contradiction.

    Args:
        wanted: What some leaves should predict if they may. The others go by their rows.
    """
    most_leaves = len(draft.leaves) + _MOST_SPLITS
    waiting = list(draft.leaves)
    while waiting and len(draft.leaves) <= most_leaves:
        if (node := waiting.pop()).limits.is_empty:
            waiting += _refine(draft, _Conflict([node], [*_clashing(node.bounds)]))
    for _ in range(0 if waiting else _MOST_SEARCHES):
        if (conflict := _assign(draft, wanted or {})) is None:
            draft.relax(draft.leaves)
            return
        _refine(draft, conflict)
    raise OptionError(
        "it would take too many splits to keep the policy's statements apart. "
        "Use fewer statements, or fewer conditions in them."
    )


def _clashing(bounds: Sequence[Bound]) -> Sequence[Bound]:
    """Two bounds that allow nothing together, or else all of them."""
    distinct = {bound.limits: bound for bound in reversed(bounds)}.values()
    for one, other in combinations(distinct, 2):
        if one.limits.intersect(other.limits).is_empty:
            return other, one
    return bounds


def _refine(draft: Draft, conflict: _Conflict) -> list[Node]:
    """Split one of the conflict's leaves, and give its children."""
    conditions = [c for constraint in conflict.constraints for c in constraint.conditions]
    for at_every_run in (False, True):
        choices = [
            (node, split)
            for node in conflict.nodes
            for split in splits_along(conditions, node.region, at_every_run)
        ]
        if choices:
            node, split = min(choices, key=lambda one: _split_order(one[0], one[1], conflict))
            children = draft.children(node, split)
            draft.split(node, split, children)
            return children
    raise Contradiction(conflict.nodes[0].region, conflict.constraints, conflict.is_proven)


def _split_order(node: Node, split: Conditions, conflict: _Conflict) -> tuple[float, ...]:
    """A good split is on a feature that may be used, and leaves each side the fewest bounds."""
    feature = split[0].feature
    is_barred = any(not k.direction and k.feature.name == feature.name for k in node.links)
    regions = (node.region.restrict(side) for side in split)
    met = [[b for b in node.bounds if region and region.intersect(b.region)] for region in regions]
    involved = [sum(bound in conflict.constraints for bound in bounds) for bounds in met]
    before = sum(bound in conflict.constraints for bound in node.bounds)
    return is_barred, max(involved) - before, sum(involved) - 2 * before, sum(map(len, met))


def _assign(draft: Draft, wanted: Mapping[Node, Prediction]) -> _Conflict | None:
    """Set each leaf's prediction, or say what prevents that."""
    leaves = sorted(draft.leaves, key=lambda node: -node.weight)

    def preferred(node: Node, limits: Limits) -> Prediction:
        if node in wanted:
            return draft.nearest_to(wanted[node], limits)
        return draft.nearest(node, limits)

    for node in leaves:
        node.prediction = preferred(node, node.limits)
    if not any(node.broken_edges() for node in leaves):
        return None
    start = _Propagation({node: node.limits.tightened() for node in leaves})
    if (conflict := start.propagate(leaves)) is not None:
        return conflict
    # The heaviest leaves choose first. With up to two classes that cannot fail. With more it can,
    # and then every leaf tries to come near one and the same class.
    n_classes = len(draft.data.classes or ())
    for common in (None, *(certain_of(label, n_classes) for label in range(n_classes))):
        propagation = _Propagation(dict(start.limits), start.causes)
        for node in leaves:
            limits = propagation.limits[node]
            node.prediction = (
                draft.nearest_to(common, limits) if common else preferred(node, limits)
            )
            propagation.limits[node] = limits.only(node.prediction)
            if (conflict := propagation.propagate([node])) is not None:
                break
        else:
            return None
    return conflict._replace(is_proven=False) if conflict else None


class _Propagation:
    """Each leaf's limits, and the edges that have narrowed them."""

    def __init__(
        self, limits: dict[Node, Limits], causes: Mapping[Node, list[Edge]] | None = None
    ) -> None:
        self.limits = limits
        self.causes = {node: list(edges) for node, edges in (causes or {}).items()}

    def propagate(self, nodes: Iterable[Node]) -> _Conflict | None:
        """Pass on the limits of these leaves, and of all that they narrow."""
        waiting = dict.fromkeys(nodes)
        while waiting:
            node, _ = waiting.popitem()
            for other, link, is_first in node.edges:
                old = self.limits[other]
                new = link.narrowed(old, self.limits[node], not is_first)
                if new == old:
                    continue
                self.causes.setdefault(other, []).append(Edge(node, link, not is_first))
                if new.is_empty:
                    return self._conflict(other)
                self.limits[other], waiting[other] = new.tightened(), None
        return None

    def _conflict(self, stuck: Node) -> _Conflict:
        nodes, seen = [stuck], {stuck}
        constraints: dict[Bound | Link, None] = {}
        for node in nodes:
            constraints |= dict.fromkeys(node.bounds)
            for other, link, _ in self.causes.get(node, ()):
                constraints[link] = None
                if other not in seen:
                    seen.add(other)
                    nodes.append(other)
        return _Conflict(nodes, list(constraints))
