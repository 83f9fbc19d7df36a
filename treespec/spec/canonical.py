"""A quick reading of trees that are laid out just as the writer does it: one branch to a line.

Whatever else it meets, valid or not, raises ``NotCanonical``, and the YAML reader takes over.
"""

import json
import math
import re
from collections.abc import Iterator, Mapping
from functools import cache
from typing import Any

from treespec.model import (
    ClassLeaf,
    Condition,
    Feature,
    Interval,
    Leaf,
    NoPrediction,
    ScoreLeaf,
    Split,
    Tree,
    Value,
    ValueLeaf,
)
from treespec.model.floats import INF, above, cut_at, written_threshold
from treespec.model.outputs import Outputs
from treespec.model.parsing import parse_condition
from treespec.model.spelling import name_text
from treespec.model.splits import branch_order
from treespec.model.tree import MAX_DEPTH
from treespec.spec.scalars import is_long_key, write_condition, write_flow

_NUMBER = r"-?[0-9]{1,30}(?:\.[0-9]+)?(?:e[-+][0-9]+)?"
_SIZE = r"(?:, rows: ([0-9]{1,15}))?(?:, weight: ([0-9]{1,15}(?:\.[0-9]+)?(?:e-[0-9]+)?))?\}"
_NUMBER_LEAVES = {
    ScoreLeaf: re.compile(rf"score: ({_NUMBER}){_SIZE}"),
    ValueLeaf: re.compile(rf"predict: ({_NUMBER}){_SIZE}"),
}
_CLASS_LEAF = re.compile(
    rf"(?:predict: (.+?), )?(counts|proba): (\[{_NUMBER}(?:, {_NUMBER})*\]){_SIZE}"
)
_VECTOR_LEAF = re.compile(rf"score: \[({_NUMBER}(?:, {_NUMBER})*)\]{_SIZE}")
_NO_PREDICTION = re.compile(rf"predict: null{_SIZE}")
_ONE_BOUND = re.compile(rf"([^<>]+) ([<>])(=?) ({_NUMBER})( or missing)?")
_ENSEMBLE_ITEM = re.compile(r"^  - (?:output: (.+)\n    )?tree:", re.MULTILINE)
_make: Any = tuple.__new__


class NotCanonical(Exception):
    pass


def tree_texts(body: str, is_ensemble: bool) -> Iterator[tuple[str | None, str]]:
    """For each tree, its output as it is spelled, and all that follows its ``tree:``."""
    parts = _ENSEMBLE_ITEM.split(body) if is_ensemble else ["\n", None, body]
    if parts[0] != "\n" or len(parts) == 1:
        raise NotCanonical
    return zip(parts[1::2], parts[2::2], strict=True)  # type: ignore[arg-type]


class CanonicalReader:
    """Reads the trees of one spec. A tree that breaks a rule may raise ModelError as well."""

    def __init__(self, features: Mapping[str, Feature], outputs: Outputs) -> None:
        self._features, self._outputs = features, outputs
        self._labels = {write_flow(label): label for label in outputs.classes or ()}
        self._plain_numbers = {
            name: feature
            for name, feature in features.items()
            if not feature.is_category and write_condition(name_text(name)) == name
        }
        self._condition = cache(self._read_condition)
        self._cut = cache(_cut)

    def read(self, output_text: str | None, text: str, indent: int) -> Tree:
        """``indent`` is that of the root's branches."""
        output = None if output_text is None else self._label(output_text)
        self._outputs.first_output(output)
        read_leaf, condition_of = self._leaf_reader(output), self._condition
        head, *lines = text.removesuffix("\n").split("\n")
        if bool(head) == bool(lines) or head[:2] not in ("", " {"):
            raise NotCanonical
        nodes: list[Any] = [read_leaf(head[2:]) if head else ([], [])]
        splits = [] if head else [0]
        # The branches so far of each split on the way down to the current line.
        path, is_opened = nodes[:], True
        for line in lines:
            branch = line.lstrip(" ")
            depth, odd = divmod(len(line) - len(branch) - indent, 2)
            if odd or not (depth == len(path) - 1 if is_opened else 0 <= depth < len(path)):
                raise NotCanonical
            del path[depth + 1 :]
            conditions, children = path[depth]
            children.append(len(nodes))
            key, is_leaf, leaf = branch.partition(": {")
            if is_leaf:
                nodes.append(read_leaf(leaf))
            elif key[-1:] == ":" and depth + 1 < MAX_DEPTH:
                key = key[:-1]
                splits.append(len(nodes))
                nodes.append(([], []))
                path.append(nodes[-1])
            else:
                raise NotCanonical
            conditions.append(condition_of(key))
            is_opened = not is_leaf
        for index in splits:
            conditions, children = nodes[index]
            if (order := branch_order(conditions)) != sorted(order):
                raise NotCanonical
            nodes[index] = _make(Split, (tuple(conditions), tuple(children)))
        return Tree(tuple(nodes), output)

    def _read_condition(self, key: str) -> Condition:
        if is_long_key(key):
            raise NotCanonical
        bound = _ONE_BOUND.fullmatch(key)
        if bound and (feature := self._plain_numbers.get(bound[1])):
            _, side, or_equal, number, or_missing = bound.groups()
            cut = self._cut(number, (side == "<") == bool(or_equal), feature.is_float32)
            if -INF < cut < INF:
                ends = (-INF, cut) if side == "<" else (above(cut), INF)
                return _make(Interval, (feature, *ends, bool(or_missing)))  # type: ignore[no-any-return]
        text = key[1:-1].replace("''", "'") if key[:1] == "'" else key
        if write_condition(text) != key or not key.isprintable():
            raise NotCanonical
        return parse_condition(text, self._features)

    def _leaf_reader(self, output: Value | None) -> Any:
        leaf_type = self._outputs.leaf_type
        if leaf_type is ClassLeaf:
            return self._class_leaf
        if output is None and self._outputs.width > 1:
            return self._vector_leaf
        match = _NUMBER_LEAVES[leaf_type].fullmatch

        def number_leaf(text: str) -> Any:
            if not (found := match(text)):
                return self._no_prediction(text)
            if not math.isfinite(number := float(found[1])):
                raise NotCanonical
            value = (number,) if leaf_type is ScoreLeaf else number
            return _make(leaf_type, (value, *_size(found[2], found[3]), None))

        return number_leaf

    def _vector_leaf(self, text: str) -> Leaf:
        if not (found := _VECTOR_LEAF.fullmatch(text)):
            return self._no_prediction(text)
        scores = tuple(map(float, found[1].split(", ")))
        return self._outputs.checked(_make(ScoreLeaf, (scores, *_size(found[2], found[3]), None)))

    def _class_leaf(self, text: str) -> Leaf:
        if not (found := _CLASS_LEAF.fullmatch(text)):
            return self._no_prediction(text)
        label, key, listed, rows, weight = found.groups()
        try:
            shares = tuple(json.loads(listed))
        except ValueError:
            raise NotCanonical from None
        both = (shares, None) if key == "counts" else (None, shares)
        leaf = _make(ClassLeaf, (label and self._label(label), *both, *_size(rows, weight), None))
        return self._outputs.checked(leaf)

    def _no_prediction(self, text: str) -> Leaf:
        if not (found := _NO_PREDICTION.fullmatch(text)) or "null" in self._outputs.class_codes:
            raise NotCanonical
        return NoPrediction(*_size(*found.groups()))

    def _label(self, text: str) -> Value:
        if text not in self._labels:
            raise NotCanonical
        return self._labels[text]


def _size(rows: str | None, weight: str | None) -> tuple[int | None, float | None]:
    return int(rows) if rows else None, float(weight) if weight else None


def _cut(number: str, inclusive: bool, is_float32: bool) -> float:
    return cut_at(written_threshold(float(number), is_float32), inclusive, is_float32)
