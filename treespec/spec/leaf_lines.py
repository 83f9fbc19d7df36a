"""Leaves as the writer spells them, read without YAML."""

import re

from treespec.model import ClassLeaf, Leaf, NoPrediction, ScoreLeaf, Value, ValueLeaf
from treespec.model.outputs import Outputs
from treespec.spec.scalars import write_flow

_NUMBER = r"-?[0-9]{1,30}(?:\.[0-9]+)?(?:e[-+][0-9]+)?"
_NUMBERS = rf"{_NUMBER}(?:, {_NUMBER})*"
_SIZE = rf"(?:, rows: ([0-9]{{1,15}}))?(?:, weight: ({_NUMBER}))?\}}"
_NO_PREDICTION = re.compile(rf": \{{predict: null{_SIZE}")
_VALUE_LEAF = re.compile(rf": \{{predict: ({_NUMBER}){_SIZE}")
_SCORE_LEAF = re.compile(rf": \{{score: (?:({_NUMBER})|\[({_NUMBERS})\]){_SIZE}")
_CLASS_LEAF = re.compile(rf": \{{(?:predict: (.+?), )?(counts|proba): \[({_NUMBERS})\]{_SIZE}")
_LABEL_LEAF = re.compile(rf": \{{predict: (.+?){_SIZE}")


class NotCanonical(Exception):
    """The text is not laid out just as the writer does it. It may still be a valid spec."""


class LeafReader:
    """Reads the leaves of one spec. One that breaks a rule may raise ModelError as well."""

    def __init__(self, outputs: Outputs, format_number: int) -> None:
        self._outputs = outputs
        self._labels = {write_flow(label): label for label in outputs.classes or ()}
        self._null_is_label = format_number == 1 and "null" in outputs.class_codes

    def label(self, text: str) -> Value:
        if text not in self._labels:
            raise NotCanonical
        return self._labels[text]

    def leaf(self, text: str, output: Value | None) -> Leaf:
        """``text`` is a branch's line from its colon on, in a tree that feeds ``output``."""
        return self._outputs.checked(self._unchecked(text), output)

    def _unchecked(self, text: str) -> Leaf:
        leaf_type = self._outputs.leaf_type
        if leaf_type is ScoreLeaf and (found := _SCORE_LEAF.fullmatch(text)):
            return ScoreLeaf(_numbers(found[1] or found[2]), *_size(found))
        if leaf_type is ValueLeaf and (found := _VALUE_LEAF.fullmatch(text)):
            return ValueLeaf(float(found[1]), *_size(found))
        if leaf_type is ClassLeaf and (found := _CLASS_LEAF.fullmatch(text)):
            label, numbers = found[1] and self.label(found[1]), _numbers(found[3])
            counts, proba = (numbers, None) if found[2] == "counts" else (None, numbers)
            return ClassLeaf(label, counts, proba, *_size(found))
        if not self._null_is_label and (found := _NO_PREDICTION.fullmatch(text)):
            return NoPrediction(*_size(found))
        if leaf_type is ClassLeaf and (found := _LABEL_LEAF.fullmatch(text)):
            return ClassLeaf(self.label(found[1]), None, None, *_size(found))
        raise NotCanonical


def _numbers(listed: str) -> tuple[float, ...]:
    return tuple(map(float, listed.split(", ")))


def _size(found: re.Match[str]) -> tuple[int | None, float | None]:
    rows, weight = found.groups()[-2:]
    return int(rows) if rows else None, float(weight) if weight else None
