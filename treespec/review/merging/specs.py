"""Merging whole specs: the header key by key, then the trees, and last a check that it loads."""

import re
from contextlib import suppress
from typing import NamedTuple

from treespec.errors import SpecError, brief
from treespec.model import Feature, Model, ScoreLeaf, Value
from treespec.model.spelling import name_text
from treespec.review.merging.conflicts import (
    Choice,
    Conflict,
    Hunk,
    Piece,
    hunks,
    marked_text,
    settled_text,
    write_pieces,
)
from treespec.review.merging.ensembles import EnsembleMerger
from treespec.review.merging.fields import (
    Entries,
    key_lines,
    merged_below,
    merged_comments,
    merged_entry,
    parts,
    step_of,
    value_conflict,
    with_key_disputed,
)
from treespec.review.merging.flow import flow_text
from treespec.review.merging.nodes import TreeContext, TreeNode
from treespec.review.merging.outline import Entry, entry_of
from treespec.review.merging.restating import with_declarations, with_same_names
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
from treespec.review.merging.versions import BOM, Version
from treespec.spec import dumps, loads
from treespec.spec.fields import values_of
from treespec.spec.reader import read_spec

_TREE_KEYS = ("tree", "trees")
_TREE_COUNT = re.compile(r"""^([^#]*\btrees["']? *: *)[^\s,}]+""")
_FORMAT = re.compile(r"^(treespec: +)(\d+)", re.MULTILINE)
_MOST_SUSPECTS = 4
# A top-level key, with the name of a feature if it is one of ``features``.
_Path = tuple[str, ...]


class MergeResult(NamedTuple):
    """``model`` is None if there are conflicts.

    Attributes:
        stale: Where counts no longer describe the rows, each as a phrase.
        remarks: Sentences on whatever else the merge decided.
        to_compare: The three models under the merged names, unless it is certain that each row
            gets a decision that one side chose for it.
    """

    text: str
    model: Model | None
    conflicts: list[Conflict]
    stale: list[str]
    remarks: list[str]
    to_compare: Three[Model] | None = None


def merge_versions(
    base: Version | None, ours: Version, theirs: Version, style: str, marker_size: int = 7
) -> MergeResult:
    """``base`` is None where each side added the file."""
    texts = Three(base and base.text, ours.text, theirs.text)
    if (side := winner(texts)) is not None:
        taken = ours if side == OURS else theirs
        return MergeResult(taken.text, taken.model, [], [], [])
    if base is None and (canonical := dumps(ours.model)) == dumps(theirs.model):
        base = Version(canonical, ours.model)
    if base is None:
        text, conflicts = marked_text(_side_by_side(ours, theirs), style, marker_size)
        merged = MergeResult(text, None, conflicts, [], [])
    else:
        merged = _SpecMerger(Three(base, ours, theirs)).merge(style, marker_size)
    files = Three(base or ours, ours, theirs).map(lambda version: version.text)
    return merged._replace(text=_saved_alike(merged.text, files))


class _SpecMerger:
    def __init__(self, versions: Three[Version]) -> None:
        self._as_given = versions
        versions, self._remarks, outdated = with_same_names(versions)
        self._models = versions.map(lambda version: version.model)
        self._versions = versions
        # Declarations that conflict although their text would merge, each with the reason.
        self._disputed: dict[_Path, str] = {}
        if outdated:
            self._disputed["training",] = (
                f"A new statement of the policy names {', '.join(map(brief, outdated))}, which the "
                "other side renamed. Write it with the new name."
            )
        self._stale: list[str] = []
        # Edits to leaves alone cannot surprise, unless the leaves of several trees add up.
        features = self._models.base.features
        self._may_surprise = any(m.combine or m.features != features for m in self._models)
        self._n_trees: Three[int] | None = None
        self._count_conflicts: list[Conflict] = []
        self._trees = self._merged_trees()

    def merge(self, style: str, marker_size: int) -> MergeResult:
        pieces = self._pieces()
        if not any(isinstance(piece, Hunk) for piece in pieces):
            text = settled_text(pieces, OURS)
            try:
                model = read_spec(text.encode(), "<spec>", self._as_given.ours.known)
            except SpecError as error:
                pieces = self._with_cause_disputed(error.problem)
            else:
                text = self._with_format(text, model)
                to_compare = self._models if self._may_surprise else None
                return MergeResult(text, model, [], self._stale, self._remarks, to_compare)
        text, conflicts = marked_text(pieces, style, marker_size)
        return MergeResult(text, None, conflicts, self._stale, self._remarks)

    def _with_format(self, text: str, model: Model) -> str:
        """One side may have gone back to an older format, while the other uses the newer."""
        _, ours, theirs = self._formats()
        if ours == theirs or (needed := _FORMAT.match(dumps(model))) is None:
            return text
        is_needed = needed[2] == max(ours, theirs)
        return _FORMAT.sub(rf"\g<1>{needed[2]}", text, count=1) if is_needed else text

    def _formats(self) -> Three[str]:
        return parts(self._entries("treespec"), lambda entry: flow_text(entry.node))

    def _entries(self, key: str) -> Entries:
        return self._versions.map(lambda version: version.entries.get(key))

    def _pieces(self) -> list[Piece]:
        pieces: list[Piece] = []
        for key in merged_order(self._versions.map(lambda version: [*version.entries])).keys:
            if key in _TREE_KEYS:
                pieces += self._trees[key]
            elif key == "features":
                pieces += self._features()
            else:
                pieces += self._declaration((key,), self._entries(key), 0)
        last = self._versions.map(lambda version: version.last_comments)
        return pieces + write_pieces(lambda choice: merged_comments(last, "the spec", choice), 0)

    def _features(self) -> list[Piece]:
        entries = self._entries("features")
        features = parts(entries, lambda entry: entry.by_key)
        order = merged_order(features.map(list))
        if order.is_disputed:
            self._disputed["features",] = "Both sides reordered them."
        is_one_sided = winner(parts(entries, lambda entry: entry.lines)) is not None
        is_any_disputed = any(len(path) > 1 for path in self._disputed)
        if ("features",) in self._disputed or (is_one_sided and not is_any_disputed):
            return self._declaration(("features",), entries, 0)
        members: list[Piece] = []
        for name in order.keys:
            found = Three(*(by_name.get(name) for by_name in features))
            members += self._declaration(("features", name), found, step_of(entries))
        if not any(members):
            return self._declaration(("features",), entries, 0)
        head = write_pieces(lambda choice: key_lines(entries, "features", choice), 0)
        return (
            head
            + members
            + write_pieces(lambda choice: merged_below(entries, "features", choice), 0)
        )

    def _declaration(self, path: _Path, entries: Entries, indent: int) -> list[Piece]:
        subject = f"feature {name_text(path[1])}" if path[1:] else path[0]

        def write(choice: Choice) -> list[str]:
            versions = self._with_tree_count(entries, choice) if path == ("combine",) else entries
            if path in self._disputed:
                if path == ("training",) and versions.ours and versions.theirs:
                    advice = self._disputed[path]
                    return with_key_disputed(versions, subject, "policy", advice, choice)
                conflict = value_conflict(versions, subject).advised(self._disputed[path])
                return list(choice.settle(parts(versions, lambda e: e.lines, []), conflict))
            return merged_entry(versions, "" if path[1:] else path[0], subject, choice)

        return write_pieces(write, indent)

    def _with_tree_count(self, entries: Entries, choice: Choice) -> Entries:
        """The number of trees is not merged, but counted."""
        if self._n_trees is None:
            return entries
        if self._n_trees.ours != self._n_trees.theirs:
            choice.conflicts += self._count_conflicts
        count = rf"\g<1>{self._n_trees[choice.side]}"
        return parts(entries, lambda e: entry_of([_TREE_COUNT.sub(count, x) for x in e.lines]))

    def _merged_trees(self) -> dict[str, list[Piece]]:
        classes, obstacle = self._merged_classes()
        features = self._shared_features()
        if obstacle is None:
            self._versions = Three(
                *(
                    with_declarations(v, classes, f)
                    for v, f in zip(self._versions, features, strict=True)
                )
            )
        contexts = Three(*map(TreeContext, self._models, features))
        return {key: self._merged_key(key, contexts, obstacle) for key in _TREE_KEYS}

    def _merged_key(
        self, key: str, contexts: Three[TreeContext], obstacle: str | None
    ) -> list[Piece]:
        entries = self._entries(key)
        lines = parts(entries, lambda entry: entry.lines, [])
        side = winner(lines)
        if side is not None and (("classes",) not in self._disputed or lines.ours == lines.theirs):
            return [lines[side]]
        base, ours, theirs = entries
        if obstacle is None and base and ours and theirs:
            if key == "tree":
                merger = TreeMerger()
                pieces = merger.merge(Three(*map(TreeNode, (base, ours, theirs), contexts)), 0)
                self._stale += merger.stale
                self._may_surprise |= merger.is_rerouted
                return pieces
            if (found := self._ensemble(Three(base, ours, theirs), contexts)) is not None:
                return found
            obstacle = "Both sides reordered the trees, or added some while one replaced them all."
        subject = "the tree" if key == "tree" else "the list of trees"
        conflict = Conflict.over_removal(subject, entries)
        conflict = conflict.advised(obstacle) if obstacle else conflict
        if key == "trees" and ours and theirs:
            self._n_trees = self._models.map(lambda model: len(model.trees))
            self._count_conflicts = [conflict]
        return hunks(lines, [conflict])

    def _ensemble(self, entries: Three[Entry], contexts: Three[TreeContext]) -> list[Piece] | None:
        merger = EnsembleMerger(entries, contexts)
        if (pieces := merger.merge()) is not None:
            self._n_trees, self._count_conflicts = Three(*merger.n_trees), merger.count_conflicts
            self._stale += merger.stale
            if merger.has_rival_additions:
                self._remarks.append(
                    "Both sides added trees, and all are kept. Neither side's were fitted beside "
                    "the other's, so measure the merged model again."
                )
        return pieces

    def _merged_classes(self) -> tuple[tuple[Value, ...] | None, str | None]:
        """The merged classes; and why the two sides' leaves cannot stand in one tree, if so."""
        models = self._models
        lines = merged_entry(self._entries("classes"), "classes", "classes", choice := Choice(OURS))
        own = models.map(lambda model: model.classes)
        if choice.conflicts and winner(own) is None:
            self._disputed["classes",] = "Take the tree from the same side."
            return None, "Its leaves follow each side's classes."
        kinds = {(m.outputs.leaf_type, m.combine and m.combine.method == "vote") for m in models}
        is_scored = models.base.outputs.leaf_type is ScoreLeaf
        if len(kinds) > 1 or len({*own.map(bool)}) > 1 or (is_scored and len({*own}) > 1):
            return None, "The leaves of the two sides do not mean the same."
        if "null" in (own.base or ()) and len({*self._formats()}) > 1:
            return None, "The two formats read the class null differently."
        return (values_of(entry_of(lines).node, "classes") if lines else None), None

    def _shared_features(self) -> Three[dict[str, Feature]]:
        """Each version's features, changed so that equal conditions of any version are equal."""
        found = self._models.map(lambda model: dict(model.features))
        for name in {name: None for features in found for name in features}:
            versions = Three(*(features.get(name) for features in found))
            declared = [feature for feature in versions if feature]
            if len({(feature.is_category, feature.kind) for feature in declared}) > 1:
                continue
            order = merged_order(versions.map(lambda feature: feature.values if feature else ()))
            values = tuple(dict.fromkeys([*order.keys, *declared[0].values]))
            is_ordered = any(feature.ordered for feature in declared)
            if is_ordered and order.is_tied and is_kept(versions.map(bool)):
                self._disputed["features", name] = "Give all its values, in their order."
            kind = preferred(versions.map(lambda feature: feature and feature.type))
            shared = Feature(name, kind or declared[0].type, values, ordered=is_ordered)
            for features in found:
                if name in features:
                    features[name] = shared
        return found

    def _with_cause_disputed(self, problem: str) -> list[Piece]:
        """Edits that merge one by one may not load together, as when one side removes a feature and
        the other tests it. The markers then go round the declaration that is to blame."""
        reason = f"Together with the other side's edits, the spec would not load: {problem}"
        for path in self._suspects(problem):
            self._disputed[path] = reason
            pieces = self._pieces()
            for side in (OURS, THEIRS):
                with suppress(SpecError):
                    loads(settled_text(pieces, side))
                    return pieces
            del self._disputed[path]
        return _side_by_side(self._as_given.ours, self._as_given.theirs, reason)

    def _suspects(self, problem: str) -> list[_Path]:
        """The declarations on which the sides differ, those that the problem names first."""
        _, ours, theirs = self._models
        features = [
            ("features", name)
            for name in {**ours.features, **theirs.features}
            if ours.features.get(name) != theirs.features.get(name)
        ]
        others = [(k,) for k in ("classes", "combine") if getattr(ours, k) != getattr(theirs, k)]
        paths: list[_Path] = [*features, *others]
        paths.sort(key=lambda path: (brief(path[-1]) not in problem, path[-1] not in problem))
        return paths[:_MOST_SUSPECTS] + [("features",)] * (len(features) > 1)


def _side_by_side(ours: Version, theirs: Version, reason: str | None = None) -> list[Piece]:
    """Every difference between two specs as a conflict, where there is no telling who made it."""
    pieces: list[Piece] = []
    advice = reason or "There is no common base, as when each side adds the file."
    for key in merged_order(Three([], [*ours.entries], [*theirs.entries])).keys:
        entries: Entries = Three(None, ours.entries.get(key), theirs.entries.get(key))
        edits = ["has its own" if entry else "has none" for entry in entries[OURS:]]
        conflict = Conflict(key, edits[0], edits[1], advice=advice)
        pieces += hunks(parts(entries, lambda entry: entry.lines, []), [conflict])
    last = Conflict("the last comment", "has one", "has another").advised(advice)
    pieces += hunks(Three([], ours.last_comments, theirs.last_comments), [last])
    if not any(isinstance(piece, Hunk) for piece in pieces):
        lines: Three[list[str]] = Three([], *(v.text.splitlines() for v in (ours, theirs)))
        return [Hunk(lines, [Conflict("the spec", "has one", "has another").advised(advice)])]
    return pieces


def _saved_alike(text: str, files: Three[str]) -> str:
    """With the line ends and the BOM that the files have, or that a side gave its file."""
    if preferred(files.map(lambda file: "\r\n" in file)):
        text = text.replace("\n", "\r\n")
    return BOM + text if preferred(files.map(lambda file: file.startswith(BOM))) else text
