"""What a user should know about a tree that has just been learned."""

import shlex

import numpy as np

from treespec.errors import brief
from treespec.learning.settings import Settings
from treespec.model import Model, Value
from treespec.model.arrays import Forest
from treespec.model.costs import stored_costs
from treespec.model.spelling import value_text
from treespec.text.numbers import count_text, percent_text, rounded_up

_MOST_NAMED = 5


def advice(model: Model, settings: Settings, was_pruned: bool) -> list[str]:
    """Remarks on what pruning took away, and on classes that are never predicted."""
    n_leaves, remarks = model.tree.n_leaves, []
    to_keep = '--prune none (in Python, prune="none")'
    if was_pruned and settings.max_leaves is not None:
        reason = (
            ", as more did not do clearly better on held-out rows"
            if settings.prunes_by_folds
            else ""
        )
        remarks.append(
            f"Pruning left {count_text(n_leaves, 'leaf', 'leaves')} of the {settings.max_leaves:,} "
            f"that max_leaves allows{reason}. {to_keep} keeps every split."
        )
    elif was_pruned and n_leaves == 1:
        reason = (
            "did clearly better on held-out rows"
            if settings.prunes_by_folds
            else "survived pruning"
        )
        remarks.append(f"No split {reason}. {to_keep} grows the tree all the same.")
    if model.classes is not None and (remark := _on_unpredicted_classes(model, model.classes)):
        remarks.append(remark)
    return remarks


def _on_unpredicted_classes(model: Model, classes: tuple[Value, ...]) -> str | None:
    unseen = set(classes)
    for _, leaf in model.tree.leaves():
        unseen.discard(getattr(leaf, "predict", None))
        if not unseen:
            return None
    counts = Forest.of(model.trees, list(model.features.values())).leaves.values
    counts = counts[counts.any(axis=1)]
    totals = counts.sum(axis=0)
    codes = [code for code, label in enumerate(classes) if label in unseen and totals[code]]
    if not codes:
        return None
    names = [brief(classes[code]) for code in codes[:_MOST_NAMED]]
    names += [f"{len(codes) - _MOST_NAMED} more"] if len(codes) > _MOST_NAMED else []
    named = " or ".join(filter(None, [", ".join(names[:-1]), names[-1]]))
    if "policy" in model.training and model.tree.has_notes:  # No cost would change that.
        return f"Under its policy, the tree never predicts {named}."
    if len(counts) == 1:
        return f"The tree is a single leaf, so it never predicts {named}."
    code = max(codes, key=lambda code: totals[code])
    highest = (counts[:, code] / counts.sum(axis=1)).max()
    # At the cost that ties it at the root, it wins where it is more common than on average. Among
    # many classes, it may take more to win any leaf.
    costs, having = np.array(stored_costs(model) or 1.0), counts[counts[:, code] > 0]
    to_win_a_leaf = ((having * costs).max(axis=1) / having[:, code]).min()
    cost = float(max((totals * costs).max() / totals[code], 1.01 * to_win_a_leaf))
    label, cost_text = classes[code], f"{rounded_up(cost, 2):g}"
    flag = shlex.quote(f"{label if isinstance(label, str) else value_text(label)}={cost_text}")
    return (
        f"The tree never predicts {named}. The probability of {brief(label)} is "
        f"{percent_text(totals[code] / totals.sum())} overall and reaches {percent_text(highest)}, "
        "and treespec segments ranks the leaves by it. To have it predicted, say what missing it "
        f"costs, such as --cost {flag} (in Python, cost={{{label!r}: {cost_text}}})."
    )
