"""Testing a split against the policy: what its children would predict, and what it would gain."""

import math
from collections.abc import Iterable, Sequence
from functools import reduce
from operator import mul
from typing import NamedTuple

from treespec.learning.policies.draft import Draft, Node, uses_barred_feature
from treespec.learning.policies.limits import Limits, Prediction
from treespec.learning.policies.policy_splits import Conditions
from treespec.learning.policies.scan.structures import CLIPPED_CREDIT, TIE
from treespec.learning.pruning import BITS_FOR_A_MISS
from treespec.learning.settings import Settings
from treespec.model.costs import best_class


class Proposal(NamedTuple):
    """A split that keeps the policy, and is yet to be made.

    Attributes:
        priority: What it is expected to gain, in the grower's units. The highest is made first.
        saved: The fall in the training loss that pruning goes by.
    """

    conditions: Conditions
    children: list[Node]
    priority: float
    saved: float


class Proposer:
    """Turns splits of a draft's leaves into proposals. None means that the policy forbids the
    split, or that it gains nothing."""

    def __init__(self, draft: Draft, settings: Settings) -> None:
        self._draft = draft
        has_classes = draft.data.classes is not None
        self.uses_entropy = has_classes and settings.uses_entropy
        self._prunes_by_errors = has_classes and not settings.wants_probabilities
        counts_errors = settings.has_default_criterion and not draft.costs
        self._loss_per_error = BITS_FOR_A_MISS if counts_errors else 0.0

    def data_split(
        self, node: Node, conditions: Conditions, gain: float, credit: float
    ) -> Proposal | None:
        """A split that the search has found. ``gain`` and ``credit`` are its Candidate's."""
        draft = self._draft
        children = draft.children(node, conditions)
        if _are_opposed(children) or not _predict_children(draft, node, children, may_clip=True):
            return None
        priority = gain - credit * self._lost_to_overrides(node, children)
        saved = credit * self._errors_saved(node, children)
        if not self._prunes_by_errors:
            saved = priority + self._loss_per_error * saved
        if not any(map(_is_clipped_by_neighbour, children)):
            return Proposal(conditions, children, priority, saved)
        if priority <= TIE * gain:
            return None
        return Proposal(conditions, children, CLIPPED_CREDIT * priority, CLIPPED_CREDIT * saved)

    def policy_split(
        self, node: Node, conditions: Conditions, blocked_gain: float
    ) -> Proposal | None:
        """A split along a statement's condition. It is worth the overrides that it ends, or what
        it lets later splits gain.

        Args:
            blocked_gain: What the statement keeps the leaf from gaining by a split in the data.
        """
        draft = self._draft
        children = draft.children(node, conditions)
        if uses_barred_feature(children):
            return None
        if not _predict_children(draft, node, children):
            if not node.is_overridden:
                return None
            _predict_from_parent(draft, node, children)
        before = sum(draft.override_loss(child, node.prediction) for child in children)
        after = sum(draft.override_loss(child, child.prediction) for child in children)
        later = self._later_gain(node, children)
        if blocked_gain:
            unlinked = sum(c.weight for c in children if len(c.links) < len(node.links))
            later = max(later, blocked_gain * unlinked / node.weight / 2)
        priority = max(before - after if node.is_overridden else 0.0, later)
        if priority <= TIE * before:
            return None
        saved = self._errors_saved(node, children)
        if not self._prunes_by_errors:
            gain = sum(self.value_loss(child, node.observed) for child in children)
            saved += gain - self._lost_to_overrides(node, children)
        return Proposal(conditions, children, priority, saved)

    def value_loss(self, node: Node, prediction: Prediction) -> float:
        """As ``Draft.value_loss``, but in bits if the criterion is entropy."""
        if prediction.values == node.observed.values:
            return 0.0
        if not self.uses_entropy:
            return self._draft.value_loss(node, prediction)
        pairs = zip(node.observed.values, prediction.values, strict=True)
        # A class that a policy rules out counts as rarer than one of the rows.
        rarest = 1 / (len(self._draft.data) + 1)
        bits = sum(own * math.log2(own / (given or rarest)) for own, given in pairs if own)
        return node.weight * bits

    def _later_gain(self, node: Node, children: Iterable[Node]) -> float:
        """What a child that escapes one statement would gain by escaping the others too, divided
        among the splits that this would take."""
        draft, later = self._draft, 0.0
        for child in children:
            if child.is_overridden and len(child.bounds) < len(node.bounds):
                lasting = [b.limits for b in child.bounds if b.region.covers(child.region)]
                limits = reduce(Limits.intersect, lasting, draft.no_limits)
                best = draft.nearest(child, child.limits_among_neighbours(limits))
                loss = draft.override_loss(child, child.prediction)
                n_splits = 1 + len(child.bounds) - len(lasting)
                later += (loss - draft.override_loss(child, best)) / n_splits
        return later

    def _lost_to_overrides(self, node: Node, children: Sequence[Node]) -> float:
        """How much of a split's fall in impurity its children's overrides take back."""
        after = sum(self.value_loss(child, child.prediction) for child in children)
        return after - self.value_loss(node, node.prediction)

    def _errors_saved(self, node: Node, children: Sequence[Node]) -> float:
        draft = self._draft
        after = sum(draft.label_loss(child, child.prediction) for child in children)
        saved = draft.label_loss(node, node.prediction) - after
        return saved * min(draft.costs or [1.0]) if saved > TIE * after else 0.0


def _is_clipped_by_neighbour(leaf: Node) -> bool:
    values = leaf.prediction.values
    return leaf.is_overridden and values != leaf.limits.nearest_values(leaf.observed.values)


def _are_opposed(children: Sequence[Node]) -> bool:
    """Whether the children's own rates or means are in the wrong order for a statement.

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


def _predict_children(
    draft: Draft, parent: Node, children: Sequence[Node], may_clip: bool = False
) -> bool:
    """Give the children the predictions of their rows, within their own bounds, and say whether
    their neighbours allow that. If not, they may be overridden in whatever way the parent was.
    With ``may_clip``, their probabilities or numbers may be overridden in any case."""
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
    if not (parent.is_overridden or may_clip):
        return False
    _predict_from_parent(draft, parent, children)
    label_is_free = parent.prediction.label != parent.observed.label
    values_are_free = may_clip or parent.prediction.values != parent.observed.values
    return all(
        (label_is_free or _has_own_label(child, wanted, draft))
        and (values_are_free or child.prediction.values == wanted.values)
        for child, wanted in own.items()
    )


def _has_own_label(node: Node, wanted: Prediction, draft: Draft) -> bool:
    """Whether its label is the wanted one, or just follows its overridden probabilities."""
    label, values = node.prediction
    return label == wanted.label or label == best_class(values, draft.costs)


def _predict_from_parent(draft: Draft, parent: Node, children: Sequence[Node]) -> None:
    """The parent's prediction suits every child. From there, each moves as near to its own as the
    others allow, heaviest first."""
    for child in children:
        child.prediction = parent.prediction
    by_weight = sorted(children, key=lambda child: -child.weight)
    for child in by_weight + by_weight[:-1]:
        if child.prediction != child.observed or not child.weight:
            child.prediction = draft.nearest(child, child.limits_among_neighbours())
