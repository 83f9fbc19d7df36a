"""Trees -> drafts, and drafts -> trees with true counts, and notes on overridden leaves."""

import math
from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from treespec.learning.leaf_statistics import class_counts, total_weights
from treespec.learning.policies.draft import Draft, Node, certain_of, uses_barred_feature
from treespec.learning.policies.limits import Prediction
from treespec.learning.policies.policy_splits import without_unreachable
from treespec.model import ClassLeaf, Condition, Leaf, NoPrediction, Tree, Value, ValueLeaf
from treespec.model.costs import best_class
from treespec.review.notes import joined_notes

POLICY_NOTE = "Set by the policy"


def own_note(leaf: Leaf) -> str | None:
    """A leaf's note, without the line that says why the policy overrides it."""
    lines = (leaf.note or "").split("\n")
    return joined_notes(line for line in lines if not line.startswith(POLICY_NOTE))


def tree_of(root: Node, leaves: Mapping[Node, Leaf]) -> Tree:
    """The tree from ``root`` down to these leaves, which may since have been split."""

    def expand(node: Node) -> Leaf | list[tuple[Condition, Node]]:
        if node in leaves:
            return leaves[node]
        return list(zip(node.conditions, node.children, strict=True))

    return Tree.build(root, expand)


def bare_leaf(prediction: Prediction, classes: Sequence[Value] | None) -> Leaf:
    label, values = prediction
    return ValueLeaf(values[0]) if classes is None else ClassLeaf(classes[label], proba=values)


def prediction_of(leaf: Leaf, classes: tuple[Value, ...] | None) -> Prediction:
    if isinstance(leaf, ValueLeaf):
        return Prediction(0, (leaf.predict,))
    assert isinstance(leaf, ClassLeaf) and classes is not None
    return Prediction(classes.index(leaf.predict), leaf.probabilities(classes))


def load_tree(
    draft: Draft, tree: Tree, start: Node | None = None, cuts_off_barred: bool = False
) -> dict[Node, Leaf]:
    """Give a draft the splits of ``tree``, and give the leaf that each new node stands for.

    Leaves with no prediction are taken out of the draft's own. Missing values that had no branch
    get the first, since a policy speaks of them too.

    Args:
        start: The leaf to put them below; by default the root.
        cuts_off_barred: Leave out any split on a feature that may not be used there.
    """
    leaves: dict[Node, Leaf] = {}
    pending = [(start or draft.root, 0)]
    while pending:
        node, index = pending.pop()
        if tree.is_leaf(index):
            leaves[node] = tree.leaf(index)
            if isinstance(leaves[node], NoPrediction):
                draft.remove(node)
            continue
        split = tree.split(index)
        branches = list(zip(*split, strict=True))
        if not (split.feature.required or any(c.missing for c in split.conditions)):
            branches[0] = split.conditions[0].with_missing(), split.children[0]
        conditions, targets = zip(*without_unreachable(branches, node.region), strict=True)
        if len(conditions) == 1:
            pending.append((node, targets[0]))
            continue
        children = draft.children(node, conditions)
        if not (cuts_off_barred and uses_barred_feature(children)):
            draft.split(node, conditions, children)
            pending += zip(children, targets, strict=True)
    return leaves


def counted_tree(draft: Draft, sources: Mapping[Node, Leaf]) -> Tree:
    """The settled draft as a tree. ``sources`` is what ``load_tree`` gave, for its notes."""
    leaves: dict[Node, Leaf] = {
        node: NoPrediction(len(node.rows), note=leaf.note)
        for node, leaf in sources.items()
        if isinstance(leaf, NoPrediction)
    }
    for node in draft.leaves:
        if not node.weight and draft.data.classes is not None:
            certain = certain_of(node.prediction.label, len(draft.data.classes))
            limits = node.limits_among_neighbours()._replace(labels=1 << certain.label)
            node.prediction = draft.nearest_to(certain, limits)
    for node in draft.leaves:
        note = own_note(sources[node]) if node in sources else None
        leaves[node] = _counted_leaf(draft, node, note)
    return tree_of(draft.root, leaves)


def is_same_mean(one: float, other: float) -> bool:
    return math.isclose(one, other, rel_tol=1e-12)


def _counted_leaf(draft: Draft, node: Node, note: str | None) -> Leaf:
    data, sizes = draft.data, np.array([len(node.rows)])
    (label, values), n_rows = node.prediction, len(node.rows)
    if data.classes is None:
        (number,), (mean,) = values, node.observed.values
        weight = None if data.weights is None else total_weights(data, node.rows, sizes)[0]
        is_set = not is_same_mean(number, mean)
        reasons = _reasons(node, node.observed) if is_set else []
        stated_mean = mean if is_set and n_rows else None
        return ValueLeaf(number, n_rows, weight, _noted(note, reasons), stated_mean)
    counts = tuple(class_counts(data, node.rows, sizes)[0].tolist())
    wanted = node.observed if n_rows else certain_of(label, len(values))
    if best_class(wanted.values, draft.costs, label) == label:  # Winning a tie is no override.
        wanted = wanted._replace(label=label)
    proba = None if values == wanted.values else values
    reasons = _reasons(node, wanted) if node.prediction != wanted else []
    if not n_rows:
        # With no rows of its own, it would have had its parent's prediction.
        setting = [
            bound.text
            for bound in node.bounds
            if bound.region.covers(node.region) or not bound.limits.allows(node.observed)
        ]
        reasons = [*setting, *reasons]
    # ``check`` wants a note wherever a label goes against the probabilities.
    is_odd = node.prediction != wanted and best_class(values, draft.costs, label) != label
    stated_rows = None if data.weights is None and proba is None else n_rows
    leaf = ClassLeaf(data.classes[label], counts, proba, stated_rows, note=_noted(note, reasons))
    return leaf._replace(note=f"{POLICY_NOTE}.") if is_odd and not leaf.note else leaf


def _reasons(node: Node, wanted: Prediction) -> list[str]:
    """The statements that keep a leaf from predicting what it otherwise would."""
    bounds = [bound.text for bound in node.bounds if not bound.limits.allows(wanted)]
    return bounds or [edge.link.text for edge in node.edges if not edge.allows(wanted)]


def _noted(note: str | None, reasons: Iterable[str]) -> str | None:
    said = "; ".join(dict.fromkeys(filter(None, reasons)))
    return joined_notes([note, f"{POLICY_NOTE}: {said}" if said else None])
