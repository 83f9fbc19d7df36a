"""Telling a recount from an edit.

Retraining changes the counts of every leaf. That must not conflict with the other side's edits.
"""

import math

from treespec.review.merging.fields import Body
from treespec.review.merging.matching import aligned
from treespec.review.merging.nodes import TreeNode
from treespec.review.merging.outline import entry_of, in_brackets
from treespec.spec.fields import setting_of
from treespec.spec.scalars import write_flow


def is_recounted(base: TreeNode, side: TreeNode) -> bool:
    """Whether the side has statistics there that the base has not."""
    for old, new in aligned(base, side):
        if old.entry.body != new.entry.body and (old.is_leaf or new.is_leaf):
            known = [leaf.statistics for leaf in old.leaves()]
            if any(leaf.statistics and leaf.statistics not in known for leaf in new.leaves()):
                return True
    return False


def is_only_recounted(base: TreeNode, side: TreeNode) -> bool:
    """Whether a side changed nothing in a subtree but statistics and spelling."""
    if base.entry.body == side.entry.body:
        return True
    has_no_new_comment = set(side.entry.inner_comments) <= set(base.entry.inner_comments)
    return (
        base.conditions == side.conditions and has_no_new_comment and base.content == side.content
    )


def with_sums(leaf: TreeNode, base: TreeNode, recounted: TreeNode) -> Body | None:
    """If a side pruned a subtree to a leaf that adds up its counts, that leaf with the new sums."""
    if not leaf.is_leaf or not leaf.statistics or leaf.entry.inner_comments:
        return None
    members = []
    for key, entry in leaf.fields.items():
        if key in leaf.statistics:
            stated, old, new = (_total(node, key) for node in (leaf, base, recounted))
            is_sum = len(stated) == len(old) and all(map(math.isclose, stated, old))
            if key == "mean" or not is_sum or not new:
                return None
            entry = entry_of([f"{key}: {write_flow(new if key == 'counts' else new[0])}"])
        members += entry.lines
    return Body(f" {in_brackets(members)}", [])


def _total(node: TreeNode, key: str) -> list[float]:
    """One statistic, added up over a subtree's leaves; empty if some leaf lacks it."""
    rows = []
    for leaf in node.leaves():
        if key not in leaf.fields:
            return []
        value = setting_of(leaf.fields[key].node)
        rows.append(value if isinstance(value, list) else [value])
    if len(set(map(len, rows))) > 1:
        return []
    return [math.fsum(column) for column in zip(*rows, strict=True)]
