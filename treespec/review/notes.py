"""Keeping people's notes when the leaves that bear them go."""

from collections.abc import Iterable
from dataclasses import replace

from treespec.model import Model
from treespec.model.traversal import written_path
from treespec.text.wording import conjunction


def joined_notes(notes: Iterable[str | None]) -> str | None:
    return "\n".join(dict.fromkeys(note for note in notes if note)) or None


def with_lost_notes(old: Model, new: Model) -> Model:
    """``new``, with the notes of leaves that it no longer has added to its own note."""
    notes = {note for tree in new.trees for note in tree.notes}
    kept = {line for note in notes for line in note.split("\n")}
    lost = []
    for tree in (tree for tree in old.trees if tree.notes):
        gone = {
            i: leaf.note
            for i, leaf in tree.leaves()
            if leaf.note and not kept.issuperset(leaf.note.split("\n"))
        }
        for index in gone:
            path = conjunction(list(map(str, written_path(tree, index)))) or "for every row"
            lost.append(f"On the former leaf {path}: {gone[index]}")
    return replace(new, note=joined_notes([new.note, *lost])) if lost else new
