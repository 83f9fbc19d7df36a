"""Bringing the three versions to the same names, classes and category values.

An edit to a declaration reaches into the whole tree: a new class adds a count to every leaf. Once
the other versions have that edit too, only what people changed in the tree itself still differs.
"""

import re
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace

from treespec.errors import TreespecError
from treespec.model import Condition, Feature, Membership, Model, Value
from treespec.model.spelling import name_text, value_text
from treespec.review.merging.conflicts import Choice
from treespec.review.merging.fields import Body, body_of, collection, entry_lines
from treespec.review.merging.flow import flow_text, lead_for
from treespec.review.merging.nodes import TreeContext, TreeNode
from treespec.review.merging.outline import Entry, file_text, indented
from treespec.review.merging.three_way import BASE, SIDE_NAMES, SIDE_PAIRS, Key, Three
from treespec.review.merging.versions import Version
from treespec.spec.document import Scalar
from treespec.spec.document import Sequence as ListNode
from treespec.spec.fields import numbers_of, text_of, value_of
from treespec.spec.scalars import read_plain, write_condition, write_flow, write_text


@dataclass(frozen=True)
class _Restatement:
    """What to change in one version.

    Attributes:
        features: By its old name, each feature that gets a new name or new names for its values.
        labels: New names for classes.
        classes: The classes for which leaves are to hold counts, if they are others than its own.
        values: For each category that gains values, the feature with all of them.
    """

    version: Version
    features: Mapping[str, Feature] = field(default_factory=dict)
    labels: Mapping[Value, Value] = field(default_factory=dict)
    classes: Sequence[Value] | None = None
    values: Mapping[str, Feature] = field(default_factory=dict)

    def text(self) -> str:
        model, lines = self.version.model, []
        context = TreeContext(model, {**model.features, **self.values})
        for key, entry in self.version.entries.items():
            if key == "tree":
                lines += self._tree(TreeNode(entry, context))
            elif key == "trees":
                lines += _in_block(entry, lambda item: self._item(item, context))
            elif key == "features" and self.features:
                lines += _in_block(entry, self._feature)
            elif key == "classes" and self.labels:
                lines += _with_members(entry, lambda item: _relabelled(item, self.labels))
            elif key == "training" and self.labels:
                lines += _with_members(entry, self._setting)
            else:
                lines += entry.lines
        return file_text(lines + self.version.last_comments)

    def _item(self, item: Entry, context: TreeContext) -> list[str]:
        return _in_block(
            item,
            lambda e: (
                self._tree(TreeNode(e, context)) if e.key == "tree" else _relabelled(e, self.labels)
            ),
        )

    def _feature(self, entry: Entry) -> list[str]:
        if entry.key not in self.features:
            return entry.lines
        old, new = self.version.model.features[entry.key], self.features[entry.key]
        names = {a: b for a, b in zip(old.values, new.values, strict=True) if a != b}

        def rewrite(key: Entry) -> list[str]:
            if key.key != "values":
                return key.lines
            return _with_members(key, lambda item: _relabelled(item, names))

        return _with_members(entry, rewrite, lead_for(write_text(new.name)))

    def _setting(self, entry: Entry) -> list[str]:
        if entry.key not in ("cost", "class_weight") or isinstance(entry.node, Scalar | ListNode):
            return entry.lines

        def rewrite(item: Entry) -> list[str]:
            is_text = isinstance(next(iter(self.labels)), str)
            label = item.key if is_text else read_plain(item.key)
            if label is None or label not in self.labels:
                return item.lines
            return _rewritten(item, lead_for(write_flow(self.labels[label])))

        return _with_members(entry, rewrite)

    def _tree(self, root: TreeNode) -> list[str]:
        lines: list[str] = []
        pending: list[list[str] | tuple[TreeNode, str, int]] = [(root, root.entry.lead, 0)]
        while pending:
            if isinstance(step := pending.pop(), list):
                lines += step
                continue
            node, lead, indent = step
            if node.is_leaf:
                lines += indented(self._leaf(node, lead), indent)
                continue
            lines += indented(_rewritten(node.entry, lead, Body("", [])), indent)
            pending.append(indented(node.entry.below, indent))
            inner = indent + node.entry.step
            pending += [(b, self._lead(node, b), inner) for b in reversed(node.branches)]
        return lines

    def _lead(self, split: TreeNode, branch: TreeNode) -> str:
        condition = branch.condition
        if condition is None or branch.is_else:
            return branch.entry.lead
        name = condition.feature.name
        if name in self.features:
            return _lead_of(condition._replace(feature=self.features[name]))
        # A new value starts where this version sends the values that it does not list.
        if name in self.values and isinstance(condition, Membership) and condition.missing:
            siblings = [c for c in split.conditions if isinstance(c, Membership)]
            new_values = condition.feature.all_values_mask
            for sibling in siblings:
                new_values &= ~sibling.mask
            if new_values and not any(sibling.unlisted for sibling in siblings):
                return _lead_of(condition.join(Membership(condition.feature, new_values)))
        return branch.entry.lead

    def _leaf(self, leaf: TreeNode, lead: str) -> list[str]:
        entry = leaf.entry
        if not self.labels and self.classes is None:
            return _rewritten(entry, lead)
        if isinstance(entry.node, Scalar):
            return _relabelled(entry, self.labels, lead)
        return _with_members(entry, self._field, lead)

    def _field(self, entry: Entry) -> list[str]:
        if entry.key == "predict":
            return _relabelled(entry, self.labels)
        if entry.key not in ("counts", "proba") or self.classes is None:
            return entry.lines
        node = entry.node
        words = map(flow_text, node.items if isinstance(node, ListNode) else [node])
        own = self.version.model.classes or ()
        word_of = dict(zip(own, words, strict=True))
        columns = [word_of.pop(label, "0") for label in self.classes]
        # Counts of a class that is gone stay at the end. If this leaf is kept, it cannot load.
        numbers = dict(zip(own, numbers_of(node, entry.key), strict=True))
        columns += [word for label, word in word_of.items() if numbers[label]]
        return _rewritten(entry, body=Body(f" [{', '.join(columns)}]", entry.inner_comments))


def with_same_names(versions: Three[Version]) -> tuple[Three[Version], list[str], list[str]]:
    """Give all versions each side's new names for features, values and classes.

    Returns:
        The versions; a sentence on each side that has new names; and the old names that the other
        side uses in new statements of its policy. Those are free text, and are not rewritten.
    """
    said, outdated = [], []
    for side, other in SIDE_PAIRS:
        base, edited, rival = (versions[at].model for at in (BASE, side, other))
        names = _followed(_renamed_features(base, edited), [*rival.features])
        labels = _followed(_renamed(base.classes or (), edited.classes or ()), rival.classes or ())
        values = {
            name: _followed(found, rival.features[name].values)
            for name, found in _renamed_values(base, edited).items()
            if name in rival.features
        }
        phrases = [f"the feature {name_text(a)} to {name_text(b)}" for a, b in names.items()]
        for kind, found in [("class", labels), *(("value", found) for found in values.values())]:
            phrases += [f"the {kind} {value_text(a)} to {value_text(b)}" for a, b in found.items()]
        if not phrases:
            continue
        old_names = [*names, *labels, *(value for found in values.values() for value in found)]
        outdated += _named_in_new_statements(old_names, base, rival)
        # Where the new names do not fit the other side, the edits are left to conflict.
        with suppress(TreespecError):
            old, new = (_with_names(versions[at], names, values, labels) for at in (BASE, other))
            versions = versions.with_side(BASE, old).with_side(other, new)
            said.append(
                f"{SIDE_NAMES[side].title()} renamed {', and '.join(phrases)}. "
                "The other side's edits follow."
            )
    return versions, said, outdated


def _named_in_new_statements(names: Sequence[Value], base: Model, side: Model) -> list[str]:
    policies = (model.training.get("policy") for model in (base, side))
    before, after = (policy if isinstance(policy, list | tuple) else [] for policy in policies)
    added = "\n".join(str(statement) for statement in after if statement not in before)
    words = (name if isinstance(name, str) else value_text(name) for name in names)
    return [word for word in words if re.search(rf"(?<!\w){re.escape(word)}(?!\w)", added, re.I)]


def _with_names(
    version: Version,
    names: dict[str, str],
    values: dict[str, dict[Value, Value]],
    labels: dict[Value, Value],
) -> Version:
    features = {
        name: replace(
            feature,
            name=names.get(name, name),
            values=tuple(values.get(name, {}).get(value, value) for value in feature.values),
        )
        for name, feature in version.model.features.items()
        if name in names or values.get(name)
    }
    return Version.read(_Restatement(version, features, labels).text().encode(), "")


def with_declarations(
    version: Version, classes: Sequence[Value] | None, features: Mapping[str, Feature]
) -> Version:
    """The version with its trees written for these classes and these categories' values. Its header
    and its model stay as they were."""
    own = version.model
    if classes is not None and (own.classes is None or tuple(classes) == own.classes):
        classes = None
    values = {
        name: features[name]
        for name, feature in own.features.items()
        if len(features[name].values) > len(feature.values)
        and not (feature.required or feature.listed_only)
    }
    if classes is None and not values:
        return version
    return Version(_Restatement(version, classes=classes, values=values).text(), own)


def _followed(names: dict[Key, Key], rival: Sequence[Key]) -> dict[Key, Key]:
    """The new names that the other side can take: it has the old one, and not the new."""
    return {old: new for old, new in names.items() if old in rival and new not in rival}


def _renamed(old: Sequence[Value], new: Sequence[Value]) -> dict[Value, Value]:
    """Each label that went, with the new one that stands in its place."""
    if len(old) != len(new):
        return {}
    before, after = set(old), set(new)
    return {a: b for a, b in zip(old, new, strict=True) if a not in after and b not in before}


def _renamed_values(base: Model, side: Model) -> dict[str, dict[Value, Value]]:
    """For each category whose splits are as they were, the values that have new names."""
    found = {
        name: names
        for name, old in base.features.items()
        if name in side.features and (names := _renamed(old.values, side.features[name].values))
    }
    before, after = (_tests(model) if found else {} for model in (base, side))
    return {name: names for name, names in found.items() if before.get(name) == after.get(name, [])}


def _renamed_features(base: Model, side: Model) -> dict[str, str]:
    """A feature that went was renamed if a new one is declared and tested just as it was."""
    gone = [f for name, f in base.features.items() if name not in side.features]
    new = [f for name, f in side.features.items() if name not in base.features]
    if not gone or not new:
        return {}
    before, after = _tests(base), _tests(side)
    found = [
        (a.name, b.name)
        for a in gone
        for b in new
        if replace(a, name=b.name, note=b.note) == b and before.get(a.name) == after.get(b.name, [])
    ]
    is_clear = len({a for a, _ in found}) == len({b for _, b in found}) == len(found)
    return dict(found) if is_clear else {}


def _tests(model: Model) -> dict[str, list[object]]:
    """Each feature's splits in the order of the spec, as conditions without the feature."""
    tests: dict[str, list[object]] = {}
    for _, split in (found for tree in model.trees for found in tree.splits()):
        tests.setdefault(split.feature.name, []).append([c[1:] for c in split.conditions])
    return tests


def _lead_of(condition: Condition) -> str:
    return lead_for(write_condition(str(condition)))


def _relabelled(entry: Entry, names: Mapping[Value, Value], lead: str | None = None) -> list[str]:
    """An entry whose value is one label, with any new name for that."""
    body = None
    if names:
        read = text_of if isinstance(next(iter(names)), str) else value_of
        with suppress(TreespecError, KeyError):  # It is null, or keeps its name.
            body = Body(f" {write_flow(names[read(entry.node, '')])}", entry.inner_comments)
    return _rewritten(entry, lead, body)


def _rewritten(entry: Entry, lead: str | None = None, body: Body | None = None) -> list[str]:
    same: Three[Entry | None] = Three(entry, entry, entry)
    return entry_lines(same, lead or entry.lead, body or body_of(entry), "", Choice(BASE))


def _in_block(entry: Entry, rewrite: Callable[[Entry], list[str]]) -> list[str]:
    members = [line for child in entry.children for line in rewrite(child)]
    return _rewritten(entry, body=Body("", indented(members, entry.step) + entry.below))


def _with_members(
    entry: Entry, rewrite: Callable[[Entry], list[str]], lead: str | None = None
) -> list[str]:
    members = [line for child in entry.children for line in rewrite(child)]
    if members == [line for child in entry.children for line in child.lines]:
        return _rewritten(entry, lead)
    return _rewritten(entry, lead, collection(Three(entry, entry, entry), members, entry.below))
