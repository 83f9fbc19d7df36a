"""Merging one tree, from its root down to where only one side changed it."""

from itertools import pairwise
from typing import NamedTuple, TypeAlias

from treespec.errors import shortened
from treespec.model import NoPrediction
from treespec.model.spelling import name_text
from treespec.review.merging.branches import (
    BranchVersions,
    leads,
    matched_branches,
    merged_conditions,
    own_conditions,
)
from treespec.review.merging.conflicts import Choice, Conflict, Hunk, Piece, write_pieces
from treespec.review.merging.fields import (
    Body,
    Entries,
    body_of,
    collection,
    entry_lines,
    key_order,
    merged_below,
    merged_entry,
    parts,
    step_of,
)
from treespec.review.merging.flow import flow_text
from treespec.review.merging.matching import KEPT, Relation, pair_branches, relate
from treespec.review.merging.nodes import TreeNode
from treespec.review.merging.outline import Entry, indented
from treespec.review.merging.recounts import is_only_recounted, is_recounted, with_sums
from treespec.review.merging.three_way import (
    BASE,
    OURS,
    SIDE_NAMES,
    SIDE_PAIRS,
    THEIRS,
    Three,
    is_kept,
    preferred,
    rival_replacements,
    winner,
)
from treespec.spec.document import Scalar

_FIELD_NAMES = {"predict": "prediction", "proba": "probabilities"}
_RECOUNT = "Keep either, then recount with treespec update --counts-only."


class NodeTask(NamedTuple):
    """A node that is still to be merged and written.

    Attributes:
        heads: The entries whose comments stand at its key.
        leads: That key, for each way to settle ``conflict``; all alike if there is none.
        nodes: What to merge below the key.
        path: The keys from the root to here.
        route: If a side lowered ``nodes``, its new splits and last the node that they lead to.
    """

    heads: Entries
    leads: Three[str]
    nodes: BranchVersions
    indent: int
    path: tuple[str, ...] = ()
    conflict: Conflict | None = None
    route: tuple[TreeNode, ...] = ()


Step: TypeAlias = Piece | NodeTask


class TreeMerger:
    """Merges one tree of a spec.

    Attributes:
        stale: Where counts no longer describe the rows, each as a phrase.
        is_rerouted: Whether one side changed which rows come to a part that the other changed.
    """

    def __init__(self, tree_name: str = "") -> None:
        self._tree_name = tree_name
        self.stale: list[str] = []
        self.is_rerouted = False

    def merge(self, roots: BranchVersions, indent: int) -> list[Piece]:
        heads = _entries(roots)
        lead = preferred(parts(heads, lambda entry: entry.lead))
        pieces: list[Piece] = []
        pending: list[Step] = [NodeTask(heads, Three(lead, lead, lead), roots, indent)]
        while pending:
            step = pending.pop()
            if isinstance(step, NodeTask):
                pending += reversed(self._steps(step))
            else:
                pieces.append(step)
        return pieces

    def _steps(self, task: NodeTask) -> list[Step]:
        if len(task.route) > 1:
            return self._new_split(task)
        base, ours, theirs = task.nodes
        assert ours is not None and theirs is not None
        if (side := winner(parts(_entries(task.nodes), lambda entry: entry.body))) is not None:
            return self._written(task, body_of((ours if side == OURS else theirs).entry))
        if base is None:
            return self._alike(task, ours, theirs) or self._disputed(task)
        nodes = Three(base, ours, theirs)
        if all(node.is_leaf for node in nodes):
            return self._leaf(task, nodes)
        relations = Three(KEPT, relate(base, ours), relate(base, theirs))
        if relations.ours is relations.theirs is KEPT and (steps := self._split(task, nodes)):
            return steps
        self.is_rerouted = True
        for mover, other in SIDE_PAIRS:
            relation = relations[mover]
            can_follow = relation not in (None, KEPT) and relations[other] is KEPT
            if relation and can_follow and (moved := _moved(task, nodes, relation, mover, other)):
                self._check_counts(task, base, nodes[other], mover)
                return [moved]
        if moved := _lowered_alike(task, nodes, relations):
            return [moved]
        for editor, other in SIDE_PAIRS:
            if is_only_recounted(base, nodes[other]):
                return self._written(task, self._over_recount(task, nodes, editor, other))
        return self._alike(task, ours, theirs) or self._disputed(task, relations)

    def _leaf(self, task: NodeTask, leaves: Three[TreeNode]) -> list[Step]:
        entries, location = _entries(task.nodes), self._location(task)
        fields = leaves.map(lambda leaf: dict(leaf.fields))
        for editor, other in SIDE_PAIRS:
            # A leaf that is rewritten without its counts is not meant to get new ones.
            if leaves.base.statistics and not leaves[editor].statistics:
                for key in leaves[other].statistics:
                    if not fields[other][key].comments:
                        del fields[other][key]
                if leaves[other].statistics not in ({}, leaves.base.statistics):
                    self._note_stale(task, editor, "removed the counts")
            # A leaf that gives no prediction has no room for what the other side adds.
            added = fields[other].keys() - fields.base.keys() - {"predict", *NoPrediction._fields}
            if added and leaves[editor].is_null:
                return self._disputed(task)

        def write(choice: Choice) -> list[str]:
            members = []
            for key in key_order(fields):
                versions = Three(*(found.get(key) for found in fields))
                subject = f"the {_FIELD_NAMES.get(key, key)} {location}"
                own = Choice(choice.side)
                members += merged_entry(versions, key, subject, own)
                is_count = key in leaves.base.context.statistics
                choice.conflicts += [c.advised(_RECOUNT) if is_count else c for c in own.conflicts]
            below = merged_below(entries, f"the leaf {location}", choice)
            body = collection(entries, members, below)
            is_bare = preferred(leaves.map(lambda leaf: isinstance(leaf.entry.node, Scalar)))
            key, _, label = members[0].partition(":") if len(members) == 1 else ("", "", "")
            if is_bare and key == leaves.base.context.bare_key:
                body = Body(label, below)
            return self._entry_lines(task, body, choice)

        return [*write_pieces(write, task.indent)]

    def _split(self, task: NodeTask, splits: Three[TreeNode]) -> list[Step] | None:
        branches = matched_branches(splits)
        removed = [b for b in branches if b.base and not is_kept(b.map(bool))]
        present = Three(*([branch for branch in branches if branch[side]] for side in range(3)))
        is_lossless = rival_replacements(present) < 2 and all(map(_is_safe_to_remove, removed))
        merged = merged_conditions(branches) if is_lossless else None
        conflict = None
        if merged is None:
            conflict = self._split_conflict(task, splits, removed)
            options = [
                (is_lossless and merged_conditions(branches, side))
                or own_conditions(branches, side)
                for side in range(3)
            ]
        else:
            options = [merged] * 3
            self._note_rerouting(task, branches)
        spelled = [leads(options[OURS])] * 3 if conflict is None else [*map(leads, options)]
        if spelled[OURS] is None or spelled[THEIRS] is None:
            return None
        entries = _entries(task.nodes)
        indent = task.indent + step_of(entries)
        steps = self._written(task, Body("", []))
        for branch in branches:
            base, ours, theirs = ((found or {}).get(branch) for found in spelled)
            if ours is None or theirs is None:
                if conflict is not None and (ours or theirs):
                    lines = map(_lines_under, (base, ours, theirs), branch)
                    steps.append(Hunk(Three(*(indented(x, indent) for x in lines)), [conflict]))
                continue
            nodes = branch
            if branch.ours is None or branch.theirs is None:
                only = branch.ours or branch.theirs
                nodes = Three(only, only, only)
            path = (*task.path, preferred(parts(_entries(nodes), lambda entry: entry.key)))
            keys = Three(base or "", ours, theirs)
            steps.append(NodeTask(_entries(nodes), keys, nodes, indent, path, conflict))
        subject = f"the split {self._location(task)}"
        return steps + write_pieces(
            lambda choice: merged_below(entries, subject, choice), task.indent
        )

    def _new_split(self, task: NodeTask) -> list[Step]:
        """Copy a split that one side put above what both changed."""
        split, *route = task.route
        indent = task.indent + split.entry.step
        steps = self._written(task, Body("", []))
        for branch in split.branches:
            entry = branch.entry
            if branch is route[0]:
                heads: Entries = Three(entry, entry, entry)
                keys, path = Three(entry.lead, entry.lead, entry.lead), (*task.path, entry.key)
                steps.append(NodeTask(heads, keys, task.nodes, indent, path, route=tuple(route)))
            else:
                steps.append(indented(entry.lines, indent))
        return [*steps, indented(split.entry.below, task.indent)]

    def _over_recount(
        self, task: NodeTask, nodes: Three[TreeNode], editor: int, other: int
    ) -> Body:
        """One side's new subtree, where the other only recounted the old one."""
        edited = nodes[editor]
        if is_recounted(nodes.base, nodes[other]):
            if (pruned := with_sums(edited, nodes.base, nodes[other])) is not None:
                return pruned
            self._note_stale(task, editor, "replaced what the other side recounted")
        return body_of(edited.entry)

    def _alike(self, task: NodeTask, ours: TreeNode, theirs: TreeNode) -> list[Step] | None:
        """Where both sides wrote the same subtree, in their own spelling."""
        if (
            ours.content != theirs.content
            or is_recounted(ours, theirs)
            or is_recounted(theirs, ours)
        ):
            return None
        for one, other in ((ours, theirs), (theirs, ours)):
            if set(one.entry.inner_comments) >= set(other.entry.inner_comments):
                return self._written(task, body_of(one.entry))
        return None

    def _disputed(
        self, task: NodeTask, relations: Three[Relation | None] | None = None
    ) -> list[Step]:
        base = task.nodes.base
        ours, theirs = (
            _edit_text(base, node, relations and relations[side])
            for side in (OURS, THEIRS)
            if (node := task.nodes[side])
        )
        subject = f"{'the subtree' if base is None else _named(base)} {self._location(task)}"
        conflict = Conflict(subject, ours, theirs)

        def write(choice: Choice) -> list[str]:
            node = choice.settle(task.nodes, conflict)
            return [] if node is None else self._entry_lines(task, body_of(node.entry), choice)

        return [*write_pieces(write, task.indent)]

    def _split_conflict(
        self, task: NodeTask, splits: Three[TreeNode], removed: list[BranchVersions]
    ) -> Conflict:
        subject = f"{_named(splits.base)} {self._location(task)}"
        for branch in removed:
            if branch.base and not _is_safe_to_remove(branch):
                return Conflict.over_removal(
                    f"the branch {branch.base.entry.key} of {subject}", branch
                )
        said = splits.map(lambda split: shortened(" | ".join(split.entry.by_key)))
        return Conflict(subject, f"makes it {said.ours}", f"makes it {said.theirs}", said.base)

    def _note_rerouting(self, task: NodeTask, branches: list[BranchVersions]) -> None:
        for editor, other in SIDE_PAIRS:
            for branch in branches:
                old, edited, rival = branch.base, branch[editor], branch[other]
                if old and edited and edited.condition == old.condition:
                    continue
                self.is_rerouted = True
                # Counts are still good if the side that took them made the same edit.
                if old and rival and not (edited and edited.condition == rival.condition):
                    self._check_counts(task, old, rival, editor)

    def _check_counts(self, task: NodeTask, base: TreeNode, other: TreeNode, editor: int) -> None:
        if is_recounted(base, other):
            self._note_stale(task, editor, "changed the split after the other side's count")

    def _note_stale(self, task: NodeTask, editor: int, edit: str) -> None:
        phrase = f"{self._location(task)}, {SIDE_NAMES[editor]} {edit}"
        if phrase not in self.stale[-2:]:
            self.stale.append(phrase)

    def _written(self, task: NodeTask, body: Body) -> list[Step]:
        return [*write_pieces(lambda choice: self._entry_lines(task, body, choice), task.indent)]

    def _entry_lines(self, task: NodeTask, body: Body, choice: Choice) -> list[str]:
        lead = task.leads.ours
        if task.conflict is not None and task.leads.ours != task.leads.theirs:
            lead = choice.settle(task.leads, task.conflict)
        if not lead:
            return []
        return entry_lines(task.heads, lead, body, f"the node {self._location(task)}", choice)

    def _location(self, task: NodeTask) -> str:
        location = f"at {' / '.join(task.path) or 'the root'}"
        return f"{location} of {self._tree_name}" if self._tree_name else location


def _entries(nodes: BranchVersions) -> Entries:
    return nodes.map(lambda node: None if node is None else node.entry)


def _lines_under(lead: str | None, node: TreeNode | None) -> list[str]:
    if lead is None or node is None:
        return []
    entry = node.entry
    return entry_lines(Three(entry, entry, entry), lead, body_of(entry), "", Choice(BASE))


def _is_safe_to_remove(branch: BranchVersions) -> bool:
    """Whether a branch that a side removed holds no edit of the other's."""
    old, kept = branch.base, branch.ours or branch.theirs
    if old is None or kept is None:
        return True
    return kept.entry.comments <= old.entry.comments and is_only_recounted(old, kept)


def _moved(
    task: NodeTask, nodes: Three[TreeNode], move: Relation, mover: int, other: int
) -> NodeTask | None:
    """The task that takes one side's edits to where the other moved the subtree, if all can go."""
    old, edited = nodes.base, nodes[other]
    if move.kind == "lowered":
        # A new label may be meant for all the leaf's rows, or for those that it has kept.
        if old.is_leaf and old.decision != edited.decision:
            return None
        lowered = task.nodes.with_side(mover, move.route[-1])
        return task._replace(nodes=lowered, route=(nodes[mover], *move.route))
    for step in move.route:
        if old.conditions != edited.conditions or edited.entry.below not in ([], old.entry.below):
            return None
        pairs = pair_branches(old, edited)
        for before in old.branches:
            if (after := pairs.get(before)) is None or after.condition != before.condition:
                return None
            if not _key_comments(after.entry) <= _key_comments(before.entry):
                return None
            if before is not step and not is_only_recounted(before, after):
                return None
        old, edited = step, pairs[step]
    return task._replace(nodes=task.nodes.with_side(BASE, old).with_side(other, edited), route=())


def _lowered_alike(
    task: NodeTask, nodes: Three[TreeNode], moves: Three[Relation | None]
) -> NodeTask | None:
    """What to write for a subtree that both sides put below the same new splits."""
    surroundings, routes = [], []
    for side in (OURS, THEIRS):
        if (move := moves[side]) is None or move.kind != "lowered" or nodes.base.is_leaf:
            return None
        routes.append((nodes[side], *move.route))
        surroundings.append(
            [
                (split.entry.below, branch.entry.lead, _key_comments(branch.entry))
                if branch is step
                else branch.entry.lines
                for split, step in pairwise(routes[-1])
                for branch in split.branches
            ]
        )
    if surroundings[0] != surroundings[1]:
        return None
    return task._replace(nodes=Three(nodes.base, routes[0][-1], routes[1][-1]), route=routes[0])


def _key_comments(entry: Entry) -> set[str]:
    return {line.strip() for line in (*entry.above, entry.comment)} - {""}


def _named(node: TreeNode) -> str:
    return "the leaf" if node.feature is None else f"the split on {name_text(node.feature.name)}"


def _edit_text(base: TreeNode | None, node: TreeNode, relation: Relation | None) -> str:
    """What a side did to a node, in a few words."""
    if node.feature is None:
        leaf = shortened(flow_text(node.entry.node))
        return f"prunes it to {leaf}" if base and not base.is_leaf else f"makes it {leaf}"
    name = name_text(node.feature.name)
    if base is None or base.is_leaf:
        return f"splits it on {name}"
    if relation is None:
        return f"replaces it by another split, on {name}"
    return {
        "kept": "edits it, or what is below it",
        "lowered": f"moves it below a new split on {name}",
        "raised": f"removes it, and keeps the split on {name} from below it",
    }[relation.kind]
