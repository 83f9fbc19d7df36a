"""Changes to what two specs declare: classes, features, settings and notes."""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import asdict, fields
from operator import eq
from typing import Any

from treespec.model import Combine, Feature, Model
from treespec.review.diff.records import Edit


def edits(old: Model, new: Model) -> list[Edit]:
    found = [
        Edit(key, None, getattr(old, key), getattr(new, key))
        for key in ("target", "classes", "note")
        if repr(getattr(old, key)) != repr(getattr(new, key))
    ]
    for name in {**old.features, **new.features}:
        found += _feature_edits(name, old.features.get(name), new.features.get(name))
    shared = [
        [name for name in a.features if name in b.features] for a, b in [(old, new), (new, old)]
    ]
    if shared[0] != shared[1]:
        found.append(Edit("feature order", None, *shared))
    if old.combine and new.combine:
        found += _entry_edits("combine", _settings(old.combine), _settings(new.combine))
    elif old.combine or new.combine:
        methods = (model.combine and model.combine.method for model in (old, new))
        found.append(Edit("combine", "method", *methods))
    found += _entry_edits("training", old.training, new.training)
    before, after = _leaf_notes(old), _leaf_notes(new)
    if before != after and not _have_same_splits(old, new):
        # Equivalent trees may spread one note over more or fewer leaves.
        before, after = (Counter(dict.fromkeys(notes, 1)) for notes in (before, after))
    found += [Edit("leaf note", None, note, None) for note in before - after]
    found += [Edit("leaf note", None, None, note) for note in after - before]
    return found


def _settings(combine: Combine) -> dict[str, Any]:
    """A base of zero is the same as none."""
    return asdict(combine) | {"base": combine.base if any(combine.base) else ()}


def _feature_edits(name: str, old: Feature | None, new: Feature | None) -> Iterator[Edit]:
    if old is None or new is None:
        yield Edit("feature", name, old and old.type, new and new.type)
        return
    for key in (field.name for field in fields(Feature)):
        if repr(getattr(old, key)) != repr(getattr(new, key)):
            yield Edit(key, name, getattr(old, key), getattr(new, key))


def _entry_edits(subject: str, old: Mapping[str, Any], new: Mapping[str, Any]) -> list[Edit]:
    pairs = {key: (old.get(key), new.get(key)) for key in {**old, **new}}
    return [Edit(subject, str(key), *pair) for key, pair in pairs.items() if pair[0] != pair[1]]


def _leaf_notes(model: Model) -> Counter[str]:
    return Counter(note for tree in model.trees for note in tree.notes)


def _have_same_splits(old: Model, new: Model) -> bool:
    return len(old.trees) == len(new.trees) and all(
        a.n_nodes == b.n_nodes and all(map(eq, a.splits(), b.splits()))
        for a, b in zip(old.trees, new.trees, strict=True)
    )
