"""A pointer to another command, where a list of rules is not what its reader needs."""

from collections.abc import Iterable

from treespec.model import Model
from treespec.model.outcomes import leaves_before
from treespec.model.statistics import leaf_statistics
from treespec.rule_lists.rates import wilson_interval
from treespec.rule_lists.tree_rules import TreeRules
from treespec.text.numbers import percent_text

# The advice is given only if one leaf is wrong at least this many times as often as another.
_LEAST_ERROR_RATIO = 2


def advice_on(model: Model, by_tree: Iterable[TreeRules]) -> str:
    """One line, or nothing."""
    if len(model.trees) > 1:
        return "For a short list of rules that follows the whole model, use treespec distill."
    if model.classes is None or model.combine:
        return ""
    (tree_rules,) = by_tree
    listed = tree_rules.listed
    shown = zip(
        tree_rules.numbers[: tree_rules.n_shown], listed.outcomes, listed.leaves, strict=False
    )
    merged = [
        (f"Rule {number}", label, leaves) for number, label, leaves in shown if len(leaves) > 1
    ]
    if last := tree_rules.otherwise:
        merged.append(("The last rule", last.outcome, last.leaves))
    if not merged:
        return ""
    statistics, positions = leaf_statistics(model, model.tree), leaves_before(model.tree)
    for name, label, leaves in merged:
        if label is None or isinstance(label, tuple):
            continue
        code, counted = model.outputs.class_codes[label], []
        for leaf in map(positions.__getitem__, leaves):
            if (sums := statistics.sums[leaf]) and (rows := statistics.rows[leaf]) and any(sums):
                counted.append((sums[code] / sum(sums), rows))
        if accuracies := _far_apart(counted):
            poor, good = map(percent_text, accuracies)
            return (
                f"{name} merges leaves that were right on as little as {poor} and as much as "
                f"{good} of their training rows. To see each leaf's rate, use treespec segments."
            )
    return ""


def _far_apart(leaves: list[tuple[float, float]]) -> tuple[float, float] | None:
    """The accuracies of a poor leaf and a good one, if chance does not explain how they differ.

    Args:
        leaves: Each leaf's accuracy and rows.
    """
    if len(leaves) < 2:
        return None
    intervals = [(*wilson_interval(right * rows, rows), right) for right, rows in leaves]
    _, poor_at_most, poor = min(intervals, key=lambda interval: interval[1])
    good_at_least, _, good = max(intervals)
    are_far_apart = poor_at_most < good_at_least and 1 - poor >= _LEAST_ERROR_RATIO * (1 - good)
    return (poor, good) if are_far_apart else None
