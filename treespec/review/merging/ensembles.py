"""Merging the list of an ensemble's trees."""

from collections.abc import Iterator

from treespec.review.merging.conflicts import Choice, Conflict, Hunk, Piece, write_pieces
from treespec.review.merging.fields import Entries, key_lines, merged_below, merged_entry, step_of
from treespec.review.merging.matching import pair_trees
from treespec.review.merging.nodes import TreeContext, TreeNode
from treespec.review.merging.outline import ITEM, Entry, indented
from treespec.review.merging.recounts import is_only_recounted
from treespec.review.merging.three_way import (
    OURS,
    THEIRS,
    Three,
    is_kept,
    merged_order,
    preferred,
    winner,
)
from treespec.review.merging.trees import TreeMerger

# One tree, in each version that has it.
TreeVersions = Three[TreeNode | None]


class EnsembleMerger:
    """Merges ``trees``.

    Attributes:
        n_trees: How many trees there are, if every conflict is settled for each version.
        count_conflicts: The conflicts on which that number hangs.
        stale: As in ``TreeMerger``.
        has_rival_additions: Whether each side added trees that the other lacks.
    """

    def __init__(self, entries: Three[Entry], contexts: Three[TreeContext]) -> None:
        self._entries = entries
        self._item_of: dict[TreeNode, Entry] = {}
        self._trees = Three(*map(self._read, entries, contexts))
        self.n_trees = [0, 0, 0]
        self.count_conflicts: list[Conflict] = []
        self.stale: list[str] = []
        self.has_rival_additions = False

    def merge(self) -> list[Piece] | None:
        """None if both sides reordered the trees, or both trained them anew."""
        members = self._members()
        member_of = {tree: member for member in members for tree in member}
        order = merged_order(self._trees.map(lambda ts: [member_of[t] for t in ts]), self._rank)
        added = {(not m.ours, not m.theirs) for m in members if m.base is None}
        self.has_rival_additions = added >= {(True, False), (False, True)}
        if order.is_disputed or (self.has_rival_additions and _keeps_no_tree(members)):
            return None
        entries: Entries = Three(*self._entries)
        pieces = write_pieces(lambda choice: key_lines(entries, "trees", choice), 0)
        indent = step_of(entries)
        for member in order.keys:
            pieces += self._merged(member, indent)
        return pieces + write_pieces(lambda choice: merged_below(entries, "trees", choice), 0)

    def _read(self, entry: Entry, context: TreeContext) -> list[TreeNode]:
        items = {TreeNode(item.by_key["tree"], context): item for item in entry.children}
        self._item_of |= items
        return [*items]

    def _members(self) -> list[TreeVersions]:
        base, output = self._trees.base, self._output
        ours, theirs = (pair_trees(base, self._trees[side], output) for side in (OURS, THEIRS))
        members: list[TreeVersions] = [Three(old, ours.get(old), theirs.get(old)) for old in base]
        paired = {*ours.values(), *theirs.values()}
        # A tree that both sides added is kept once.
        theirs_new: dict[object, list[TreeNode]] = {}
        for tree in (tree for tree in self._trees.theirs if tree not in paired):
            theirs_new.setdefault(self._identity(tree), []).append(tree)
        for tree in (tree for tree in self._trees.ours if tree not in paired):
            twins = theirs_new.get(self._identity(tree)) if theirs_new else None
            members.append(Three(None, tree, twins.pop(0) if twins else None))
        return members + [Three(None, None, tree) for some in theirs_new.values() for tree in some]

    def _identity(self, tree: TreeNode) -> object:
        return tree.content, self._output(tree)

    def _output(self, tree: TreeNode) -> str | None:
        output = self._item_of[tree].by_key.get("output")
        return None if output is None else str(output.node[1])

    def _rank(self, member: TreeVersions) -> str:
        return min(self._item_of[tree].body for tree in member if tree)

    def _merged(self, member: TreeVersions, indent: int) -> Iterator[Piece]:
        items: Entries = member.map(lambda tree: None if tree is None else self._item_of[tree])
        lines = items.map(lambda item: item.lines if item else [])
        name = f"tree {self.n_trees[OURS] + 1}"
        side = winner(lines)
        outputs = member.map(lambda tree: tree and self._output(tree))
        if side is None and not (member.ours and member.theirs):
            old, kept = member.base, member.ours or member.theirs
            assert old is not None and kept is not None
            has_comments = self._item_of[kept].comments - self._item_of[old].comments
            if (
                is_only_recounted(old, kept)
                and not has_comments
                and self._output(kept) == outputs[0]
            ):
                return
            subject = f"tree {self._trees.base.index(old) + 1} of the base"
            conflict = Conflict.over_removal(subject, member)
            self.count_conflicts.append(conflict)
            self.n_trees = [n + bool(tree) for n, tree in zip(self.n_trees, member, strict=True)]
            yield Hunk(lines.map(lambda some: indented(some, indent)), [conflict])
            return
        if is_kept(member.map(bool)):
            self.n_trees = [n + 1 for n in self.n_trees]
        if side is not None:
            yield indented(lines[side], indent)
            return

        def write_output(choice: Choice) -> list[str]:
            found = items.map(lambda item: item and item.by_key.get("output"))
            return merged_entry(found, "output", f"the output of {name}", choice)

        inner = indent + preferred(items.map(lambda item: item.step if item else 0))
        merger = TreeMerger(name)
        yield from write_pieces(lambda choice: key_lines(items, name, choice, ITEM), indent)
        yield from write_pieces(write_output, inner)
        yield from merger.merge(member, inner)
        yield from write_pieces(lambda choice: merged_below(items, name, choice), indent)
        self.stale += merger.stale


def _keeps_no_tree(members: list[TreeVersions]) -> bool:
    """Whether a side has none of the base's trees as it was. Trees that were fitted to follow
    those would make no sense after its own."""
    return any(
        not any(m.base and (tree := m[side]) and m.base.content == tree.content for m in members)
        for side in (OURS, THEIRS)
    )
