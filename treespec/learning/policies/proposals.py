"""What the children of a split predict, and whether the policy allows that."""

from collections.abc import Sequence
from operator import mul

from treespec.learning.policies.draft import Draft, Node
from treespec.learning.policies.limits import Prediction
from treespec.model.costs import best_class


def are_opposed(children: Sequence[Node]) -> bool:
    """Whether a split goes against a statement by its very nature.

    A statement on classes alone would allow a split whose rates go the wrong way, for as long as
    the labels do not. But the labels would soon have to, and the tree would be stuck.
    """
    for child in children:
        for other, link, is_first in child.edges:
            if is_first and other in children:
                first, second = child.observed.values, other.observed.values
                ranks = link.label_ranks or ()
                falls = sum(map(mul, ranks, first)) > sum(map(mul, ranks, second))
                falls |= any(first[at] > second[at] for at in link.positions)
                if not link.direction or (falls and child.weight and other.weight):
                    return True
    return False


def predict_children(
    draft: Draft, parent: Node, children: Sequence[Node], may_override: bool = False
) -> bool:
    """Give the children the predictions of their rows, within their own bounds, and say whether
    their neighbours allow that. What was overridden in the parent may be so in them, and with
    ``may_override`` so may their values."""
    empty = {child for child in children if not child.weight}
    for child in children:
        child.prediction = draft.nearest(child, child.limits)
    own = {child: child.prediction for child in children if child.weight}
    if all(child.limits_among_neighbours(ignored=empty).allows(own[child]) for child in own):
        for child in (child for child in children if not child.weight):
            empty.remove(child)
            if (limits := child.limits_among_neighbours(ignored=empty)).is_empty:
                break
            child.prediction = draft.nearest(child, limits)
        else:
            return True
    if not (parent.is_overridden or may_override):
        return False
    predict_from_parent(draft, parent, children)
    label_is_free = parent.prediction.label != parent.observed.label
    values_are_free = may_override or parent.prediction.values != parent.observed.values
    return all(
        (label_is_free or _has_own_label(child, wanted, draft))
        and (values_are_free or child.prediction.values == wanted.values)
        for child, wanted in own.items()
    )


def _has_own_label(node: Node, wanted: Prediction, draft: Draft) -> bool:
    """Whether its label is the wanted one, or just follows its overridden probabilities."""
    label, values = node.prediction
    return label == wanted.label or label == best_class(values, draft.costs)


def predict_from_parent(draft: Draft, parent: Node, children: Sequence[Node]) -> None:
    """The parent's prediction suits every child. From there, each moves as near to its own as the
    others allow, heaviest first."""
    for child in children:
        child.prediction = parent.prediction
    by_weight = sorted(children, key=lambda child: -child.weight)
    for child in by_weight + by_weight[:-1]:
        if child.prediction != child.observed or not child.weight:
            child.prediction = draft.nearest(child, child.limits_among_neighbours())
