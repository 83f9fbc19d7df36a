"""What a user should know about a tree that has just been learned."""

import shlex

import numpy as np

from treespec.errors import brief
from treespec.learning.grower.structures import Floats
from treespec.learning.settings import Settings
from treespec.model import Model, Value
from treespec.model.arrays import Forest
from treespec.model.costs import Costs, stored_costs
from treespec.model.spelling import value_text
from treespec.text.numbers import count_text, percent_text, rounded_up

_MOST_NAMED = 5


def advice(model: Model, settings: Settings, was_pruned: bool) -> list[str]:
    """Remarks on what pruning took away, and on classes that are never predicted."""
    remarks = [_on_pruning(model.tree.n_leaves, settings) if was_pruned else None]
    if model.classes is not None:
        remarks.append(_on_unpredicted_classes(model, model.classes))
    return [remark for remark in remarks if remark]


def _on_pruning(n_leaves: int, settings: Settings) -> str | None:
    """Say why the tree is smaller than the user may expect."""
    no_pruning = '--prune none (in Python, prune="none")'
    better = "clearly better on held-out rows"
    if settings.max_leaves is not None:
        reason = f", as more did not do {better}" if settings.prunes_by_folds else ""
        return (
            f"Pruning left {count_text(n_leaves, 'leaf', 'leaves')} of the {settings.max_leaves:,} "
            f"that max_leaves allows{reason}. {no_pruning} keeps every split."
        )
    if n_leaves == 1:
        reason = f"did {better}" if settings.prunes_by_folds else "survived pruning"
        return f"No split {reason}. {no_pruning} grows the tree all the same."
    return None


def _on_unpredicted_classes(model: Model, classes: tuple[Value, ...]) -> str | None:
    unpredicted = set(classes)
    for _, leaf in model.tree.leaves():
        unpredicted.discard(getattr(leaf, "predict", None))
        if not unpredicted:
            return None
    counts = Forest.of(model.trees, list(model.features.values())).leaves.values
    counts = counts[counts.any(axis=1)]
    totals = counts.sum(axis=0)
    codes = [code for code, label in enumerate(classes) if label in unpredicted and totals[code]]
    if not codes:
        return None
    named = _either([brief(classes[code]) for code in codes])
    if "policy" in model.training and model.tree.has_notes:  # No cost would change that.
        return f"Under its policy, the tree never predicts {named}."
    if len(counts) == 1:
        return f"The tree is a single leaf, so it never predicts {named}."
    code = max(codes, key=lambda code: totals[code])
    highest = (counts[:, code] / counts.sum(axis=1)).max()
    label, cost = classes[code], f"{_cost_to_predict(code, counts, stored_costs(model)):g}"
    flag = shlex.quote(f"{label if isinstance(label, str) else value_text(label)}={cost}")
    return (
        f"The tree never predicts {named}. The probability of {brief(label)} is "
        f"{percent_text(totals[code] / totals.sum())} overall and reaches {percent_text(highest)}, "
        "and treespec segments ranks the leaves by it. To have it predicted, say what missing it "
        f"costs, such as --cost {flag} (in Python, cost={{{label!r}: {cost}}})."
    )


def _either(names: list[str]) -> str:
    """Such as "a, b or c". A long list ends in a count."""
    if len(names) > _MOST_NAMED:
        names = [*names[:_MOST_NAMED], f"{len(names) - _MOST_NAMED} more"]
    return names[0] if len(names) == 1 else f"{', '.join(names[:-1])} or {names[-1]}"


def _cost_to_predict(code: int, counts: Floats, costs: Costs) -> float:
    """A round cost of missing the class ``code``, with which some leaf predicts it.

    At the cost that ties it at the root, a class wins wherever it is more common than on average.
    With more than two classes, it may need a higher one to win any leaf.

    Args:
        counts: Shape (leaves, classes).
    """
    class_costs, totals = np.array(costs or 1.0), counts.sum(axis=0)
    to_tie_the_root = (totals * class_costs).max() / totals[code]
    with_class = counts[counts[:, code] > 0]
    to_tie_a_leaf = ((with_class * class_costs).max(axis=1) / with_class[:, code]).min()
    return rounded_up(float(max(to_tie_the_root, 1.01 * to_tie_a_leaf)), 2)
