"""The nested dict of textbook code: ``{feature: {value: subtree or label}}``."""

import json
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

from treespec.errors import brief
from treespec.importers.builder import build_tree
from treespec.importers.context import Context
from treespec.importers.errors import SourceError
from treespec.importers.source import File, Imported
from treespec.model import (
    ClassLeaf,
    Condition,
    Feature,
    Interval,
    Leaf,
    Membership,
    Model,
    NoPrediction,
    ValueLeaf,
)
from treespec.model.conditions import among, only_missing
from treespec.model.features import plain_value, plain_values
from treespec.model.floats import INF, above, below
from treespec.model.parsing import parse_condition
from treespec.model.spelling import NUMBER_PATTERN, name_text
from treespec.model.splits import branch_order

# How JSON writes booleans and numbers. It never writes 1.10 or 01, so such a key was text.
_JSON_KINDS = (
    re.compile("true|false"),
    re.compile(r"0|-?[1-9]\d{0,17}|-?(0|[1-9]\d*)\.(0|\d*[1-9])", re.ASCII),
)


def recognises(source: object) -> bool:
    return len(source.json) == 1 if isinstance(source, File) else isinstance(source, Mapping)


def read(source: Any, context: Context) -> Imported:
    root = _from_json(source.content) if isinstance(source, File) else source
    splits = _splits(root)
    features = {name: _feature(name, list(found)) for name, found in _keys(splits).items()}
    labels = _labels(splits)
    is_regression = any(isinstance(label, float) for label in labels)
    classes = plain_values(labels, "the labels")

    def expand(node: Any) -> Leaf | list[tuple[Condition, Any]]:
        if isinstance(node, NoPrediction):
            return node
        if not isinstance(node, Mapping):
            return ValueLeaf(float(node)) if is_regression else ClassLeaf(plain_value(node))
        name, subtrees = _split(node)
        feature = features[name]
        branches = [(_condition(feature, key), subtree) for key, subtree in subtrees.items()]
        branches += _unanswered_branches([condition for condition, _ in branches])
        branch_order([condition for condition, _ in branches])  # Refuses keys that overlap.
        return branches

    tree = build_tree(root, expand, sum(len(branches) for _, branches in splits))
    return Imported(Model(tree, features, None if is_regression else sorted(classes)))


def _split(node: Mapping[Any, Any]) -> tuple[str, Mapping[Any, Any]]:
    name, branches = next(iter(node.items()), (None, None))
    if len(node) != 1 or not isinstance(branches, Mapping) or not branches:
        raise SourceError(
            f"the dict with the keys {brief(list(node))} is not a node of a tree. "
            "Write each as {feature: {value: subtree or label, ...}}."
        )
    return str(name), branches


def _splits(root: Mapping[Any, Any]) -> list[tuple[str, Mapping[Any, Any]]]:
    """Every split in pre-order. One that several branches share comes once."""
    splits, pending, seen = [], [root], set()
    while pending:
        if id(node := pending.pop()) not in seen:
            seen.add(id(node))
            splits.append(_split(node))
            pending += [sub for sub in splits[-1][1].values() if isinstance(sub, Mapping)][::-1]
    return splits


def _keys(splits: list[tuple[str, Any]]) -> dict[str, dict[Any, None]]:
    """The keys of each feature's branches, in the order in which they first come."""
    keys: dict[str, dict[Any, None]] = {}
    for name, branches in splits:
        keys.setdefault(name, {}).update(dict.fromkeys(branches))
    return keys


def _from_json(content: bytes) -> Any:
    """JSON writes every key as text. This turns None, numbers and booleans back."""
    root = json.loads(content, object_pairs_hook=_without_repeats)
    splits: list[tuple[str, Any]] = _splits(root)
    is_typed = {
        name: any(all(map(kind.fullmatch, keys.keys() - {"null"})) for kind in _JSON_KINDS)
        for name, keys in _keys(splits).items()
    }
    for name, branches in splits:
        typed = [
            (json.loads(key) if is_typed[name] or key == "null" else key, subtree)
            for key, subtree in branches.items()
        ]
        branches.clear()
        branches.update(_without_repeats(typed))
    return root


def _without_repeats(pairs: list[tuple[Any, Any]]) -> dict[Any, Any]:
    if len(unique := dict(pairs)) < len(pairs):
        repeated = Counter(key for key, _ in pairs).most_common(1)[0][0]
        raise SourceError(f"a dict has the key {brief(repeated)} twice. Remove or rename one.")
    return unique


def _labels(splits: list[tuple[str, Mapping[Any, Any]]]) -> list[Any]:
    subtrees = (subtree for _, branches in splits for subtree in branches.values())
    labels = (plain_value(subtree) for subtree in subtrees if not isinstance(subtree, Mapping))
    # True equals 1, and must not be taken for it.
    return list({(type(label), label): label for label in labels}.values())


def _unanswered_branches(conditions: list[Condition]) -> list[tuple[Condition, NoPrediction]]:
    """Branches without a prediction, for the values that a split has no key for."""
    feature = conditions[0].feature
    uncovered: Sequence[Condition]
    if feature.is_category:
        taken = sum(condition.mask for condition in conditions if isinstance(condition, Membership))
        uncovered = [Membership(feature, feature.all_values_mask & ~taken)]
    else:
        uncovered = _between(feature, [c for c in conditions if isinstance(c, Interval)])
    branches = [(piece, NoPrediction()) for piece in uncovered if piece.takes_values]
    if feature.has_unlisted and any(condition.missing for condition in conditions):
        branches.append((Membership(feature, 0, unlisted=True), NoPrediction()))
    return branches


def _between(feature: Feature, intervals: list[Interval]) -> list[Interval]:
    """The numbers below, between and above the intervals."""
    pieces, start = [], -INF
    for interval in sorted((i for i in intervals if i.takes_values), key=lambda i: i.first):
        if start < interval.first:
            pieces.append(Interval(feature, start, below(interval.first)))
        if interval.last == INF:
            return pieces
        start = above(interval.last)
    return [*pieces, Interval(feature, start, INF)]


def _feature(name: str, keys: list[Any]) -> Feature:
    values = [key for key in keys if key is not None]
    subject, number = re.escape(name_text(name)), NUMBER_PATTERN
    comparison = re.compile(rf"(?:(?:{number} <=? )?{subject} )?[<>]=? ?{number}( or missing)?")
    found = [isinstance(key, str) and comparison.fullmatch(key.strip()) for key in values]
    if all(found):
        return Feature(
            name, seen_missing=None in keys or any(match and match[1] for match in found)
        )
    return Feature(name, "category", tuple(values), seen_missing=None in keys)


def _condition(feature: Feature, key: Any) -> Condition:
    if key is None:
        return only_missing(feature)
    if feature.is_category:
        return among(feature, [key])
    text = key.strip()
    if text.startswith(("<", ">")):
        text = f"{name_text(feature.name)} {text}"
    return parse_condition(text, {feature.name: feature})
