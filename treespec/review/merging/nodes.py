"""A tree's entries, read as splits and leaves."""

from collections.abc import Hashable, Iterator, Mapping
from contextlib import suppress
from functools import cached_property

from treespec.errors import BranchError
from treespec.model import ClassLeaf, Condition, Feature, Interval, Model, ScoreLeaf, ValueLeaf
from treespec.model.parsing import parse_condition
from treespec.model.splits import with_else
from treespec.review.merging.fields import meaning
from treespec.review.merging.flow import flow_text
from treespec.review.merging.outline import Entry, entry_of
from treespec.spec import document
from treespec.spec.document import Scalar

_LEAF_KEYS = frozenset({*ClassLeaf._fields, *ValueLeaf._fields, *ScoreLeaf._fields})
_LEAF_STARTS = tuple(f" {{{key}:" for key in _LEAF_KEYS)


class TreeContext:
    """What it takes to read the trees of one version.

    Attributes:
        bare_key: The field that a bare label or number stands for.
        statistics: The fields that describe a leaf's rows, and decide nothing.
    """

    def __init__(self, model: Model, features: Mapping[str, Feature]) -> None:
        self.bare_key = "score" if model.outputs.leaf_type is ScoreLeaf else "predict"
        counts_decide = model.combine is not None and model.combine.method == "mean"
        self.statistics = {"rows", "weight", "mean"} | (set() if counts_decide else {"counts"})
        self._features = features
        self._conditions: dict[str, Condition] = {}

    def condition(self, text: str) -> Condition:
        if text not in self._conditions:
            self._conditions[text] = parse_condition(text, self._features)
        return self._conditions[text]


class TreeNode:
    """A split or a leaf, with the branch that leads to it.

    ``condition`` is None for a root, and for an ``else`` that takes numbers on both sides.
    """

    def __init__(
        self, entry: Entry, context: TreeContext, condition: Condition | None = None
    ) -> None:
        self.entry, self.context, self.condition = entry, context, condition

    @property
    def is_else(self) -> bool:
        return self.entry.key == "else"

    @cached_property
    def is_leaf(self) -> bool:
        if self.entry.value.startswith(_LEAF_STARTS):
            return True
        return not self.entry.children or not _LEAF_KEYS.isdisjoint(self.entry.by_key)

    @cached_property
    def branches(self) -> "list[TreeNode]":
        """The children, in the order in which they are written."""
        entries = [] if self.is_leaf else self.entry.children
        conditions = [self.context.condition(e.key) for e in entries if e.key != "else"]
        found: list[Condition | None] = [*conditions]
        if len(conditions) < len(entries):
            left = remainder(conditions)
            found.append(left[0] if len(left) == 1 else None)
        return [TreeNode(e, self.context, c) for e, c in zip(entries, found, strict=True)]

    @cached_property
    def in_order(self) -> "list[TreeNode]":
        """The branches in an order that does not depend on how they are written."""
        return sorted(self.branches, key=lambda branch: _rank(branch.condition))

    @property
    def feature(self) -> Feature | None:
        first = self.branches[0].condition if self.branches else None
        return None if first is None else first.feature

    @cached_property
    def conditions(self) -> list[Condition | None]:
        return [branch.condition for branch in self.in_order]

    @cached_property
    def fields(self) -> dict[str, Entry]:
        """A leaf's entries by key. A bare label or number is given its key."""
        if isinstance(node := self.entry.node, Scalar):
            key = self.context.bare_key
            return {key: entry_of([f"{key}: {flow_text(node)}"])}
        return self.entry.by_key

    @cached_property
    def meanings(self) -> dict[str, Hashable]:
        """What each field of a leaf says."""
        node = self.entry.node
        if not isinstance(node, document.Mapping):
            return {self.context.bare_key: meaning(node)}
        return {key: meaning(value, key) for key, (_, value) in node.entries.items()}

    @property
    def statistics(self) -> dict[str, Hashable]:
        return {key: said for key, said in self.meanings.items() if key in self.context.statistics}

    @property
    def decision(self) -> dict[str, Hashable]:
        """What a leaf says, apart from its statistics and its note."""
        others = self.context.statistics | {"note"}
        return {key: said for key, said in self.meanings.items() if key not in others}

    @property
    def is_null(self) -> bool:
        return self.meanings.get("predict") == meaning(Scalar(0, "null", is_plain=True))

    @cached_property
    def content(self) -> tuple[Hashable, ...]:
        """All that the subtree says, apart from statistics and comments."""
        return tuple(
            (frozenset(node.decision.items()), node.meanings.get("note"))
            if node.is_leaf
            else tuple(node.conditions)
            for node, _ in self.walk()
        )

    def leaves(self) -> "Iterator[TreeNode]":
        return (node for node, _ in self.walk() if node.is_leaf)

    def walk(self) -> "Iterator[tuple[TreeNode, tuple[TreeNode, ...]]]":
        """Each node from this one down, in pre-order, with the nodes that lead to it and itself."""
        pending: list[tuple[TreeNode, tuple[TreeNode, ...]]] = [(self, ())]
        while pending:
            node, route = pending.pop()
            yield node, route
            pending += [(child, (*route, child)) for child in reversed(node.in_order)]


def remainder(conditions: list[Condition]) -> list[Condition]:
    """What an ``else`` beside these would take."""
    with suppress(BranchError):
        branches = with_else([(condition, None) for condition in conditions], None)
        return [condition for condition, _ in branches[len(conditions) :]]
    return []


def _rank(condition: Condition | None) -> tuple[float, ...]:
    if condition is None:
        return (2,)
    if isinstance(condition, Interval):
        return 0, condition.first
    return condition.unlisted, (condition.mask & -condition.mask).bit_length()
