"""What the children of a split predict, and whether the policy allows that."""

from collections.abc import Sequence
from operator import mul

from treespec.learning.policies.draft import (
    Draft,
    Edge,
    Node,
)
from treespec.learning.policies.limits import Prediction
from treespec.model.costs import best_class


def opposed_siblings(children: Sequence[Node]) -> list[Edge]:
    """The edges along which a split goes against a statement by its very nature.

    A statement on classes alone would allow a split whose rates go the wrong way, for as long as
    the labels do not. But the labels would soon have to, and the tree would be stuck.
    """
    opposed = []
    for child in children:
        for edge in child.edges:
            if edge.is_first and edge.other in children:
                ranks = edge.link.label_ranks or ()
                own, theirs = (sum(map(mul, ranks, n.observed.values)) for n in (child, edge.other))
                first, second = child.observed.values, edge.other.observed.values
                falls = own > theirs or any(first[at] > second[at] for at in edge.link.positions)
                if not edge.link.direction or (falls and child.weight and edge.other.weight):
                    opposed.append(edge)
    return opposed


def place(
    draft: Draft, parent: Node, children: Sequence[Node], may_override: bool = False
) -> list[Edge]:
    """Give the children the predictions of their rows, within their own bounds, and give the
    edges that this breaks. What was overridden in the parent may be so in them, and with
    ``may_override`` so may their values."""
    unplaced = {child for child in children if not child.weight}
    for child in children:
        child.prediction = draft.nearest(child, child.limits)
    broken = [
        edge
        for child in children
        if child.weight
        for edge in child.broken_edges()
        if edge.other not in unplaced
    ]
    if broken and (parent.is_overridden or may_override):
        own = [child.prediction for child in children]
        place_from_parent(draft, parent, children)
        label_is_free = parent.prediction.label != parent.observed.label
        values_are_free = may_override or parent.prediction.values != parent.observed.values
        is_no_worse = all(
            (label_is_free or _has_own_label(child, wanted, draft))
            and (values_are_free or child.prediction.values == wanted.values)
            for child, wanted in zip(children, own, strict=True)
            if child.weight
        )
        return [] if is_no_worse else broken
    for child in () if broken else (child for child in children if not child.weight):
        unplaced.remove(child)
        if (limits := child.limits_among_neighbours(ignored=unplaced)).is_empty:
            return list(child.edges)
        child.prediction = draft.nearest(child, limits)
    return broken


def _has_own_label(node: Node, wanted: Prediction, draft: Draft) -> bool:
    """Whether its label is the wanted one, or just follows its overridden probabilities."""
    label, values = node.prediction
    return label in (wanted.label, best_class(values, draft.costs))


def place_from_parent(draft: Draft, parent: Node, children: Sequence[Node]) -> None:
    """The parent's prediction suits every child. From there, each moves as near to its own as the
    others allow, heaviest first."""
    for child in children:
        child.prediction = parent.prediction
    for child in 2 * sorted(children, key=lambda child: -child.weight):
        child.prediction = draft.nearest(child, child.limits_among_neighbours())
