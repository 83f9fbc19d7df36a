"""Model -> canonical spec text: the same model always gives the same bytes."""

import dataclasses
from collections.abc import Iterator
from typing import Any

from treespec.model import (
    Combine,
    Condition,
    Feature,
    Leaf,
    Model,
    NoPrediction,
    ScoreLeaf,
    Split,
    Tree,
)
from treespec.spec.scalars import is_long_key, write_condition, write_flow, write_text

_STEP = "  "
_FORMAT_2_FEATURE_KEYS = ("ordered", "required", "listed_only", "range")
_FORMAT_2_TRAINING_KEYS = ("cost", "policy", "metric", "group")


def write_spec(model: Model) -> str:
    return "\n".join(_spec_lines(model)) + "\n"


def _lowest_format(model: Model) -> int:
    """The oldest format that holds the model, so that a tree that uses nothing newer keeps its
    bytes."""
    needs_format_2 = (
        model.combine is not None
        or any(key in model.training for key in _FORMAT_2_TRAINING_KEYS)
        or any(getattr(f, key) for f in model.features.values() for key in _FORMAT_2_FEATURE_KEYS)
        or any(
            leaf.weight is not None or isinstance(leaf, NoPrediction)
            for _, leaf in model.tree.leaves()
        )
    )
    return 2 if needs_format_2 else 1


def _spec_lines(model: Model) -> Iterator[str]:
    yield f"treespec: {_lowest_format(model)}"
    for key in ("note", "target", "classes"):
        if (value := getattr(model, key)) is not None:
            yield f"{key}: {write_flow(value)}"
    yield "features:" if model.features else "features: {}"
    for name, feature in model.features.items():
        yield f"{_key(write_text(name), _STEP)} {write_flow(_stated(feature, 'type'))}"
    if model.training:
        yield f"training: {write_flow(model.training)}"
    keys: dict[Condition, str] = {}
    if model.combine is None:
        yield from _tree_lines(model.tree, "tree:", _STEP, keys)
        return
    combine = {"method": None, "trees": len(model.trees)} | _stated(model.combine, "method")
    if model.combine.calibration is not None:
        combine["calibration"] = dataclasses.asdict(model.combine.calibration)
    yield f"combine: {write_flow(combine)}"
    yield "trees:"
    for tree in model.trees:
        if tree.output is not None:
            yield f"  - output: {write_flow(tree.output)}"
        head = "  - tree:" if tree.output is None else "    tree:"
        yield from _tree_lines(tree, head, 3 * _STEP, keys)


def _stated(record: Feature | Combine, always: str) -> dict[str, Any]:
    """The fields that differ from their defaults, with any note last."""
    fields = sorted(dataclasses.fields(record), key=lambda field: field.name == "note")
    values = {field: getattr(record, field.name) for field in fields}
    return {
        field.name: value
        for field, value in values.items()
        if field.name == always or field.default not in (value, dataclasses.MISSING)
    }


def _tree_lines(tree: Tree, head: str, indent: str, keys: dict[Condition, str]) -> Iterator[str]:
    """``keys`` remembers spelled conditions, which the trees of an ensemble share widely."""
    heads = {0: head}
    for index, (node, depth) in enumerate(zip(tree.nodes, tree.depths, strict=True)):
        if not isinstance(node, Split):
            yield f"{heads.pop(index)} {_leaf_text(node)}"
            continue
        yield heads.pop(index)
        for condition, child in zip(node.conditions, node.children, strict=True):
            if (key := keys.get(condition)) is None:
                key = keys[condition] = write_condition(str(condition))
            heads[child] = _key(key, indent + depth * _STEP)


def _key(text: str, indent: str) -> str:
    return f"{indent}? {text}\n{indent}:" if is_long_key(text) else f"{indent}{text}:"


def _leaf_text(leaf: Leaf) -> str:
    values: tuple[Any, ...] = leaf
    if isinstance(leaf, ScoreLeaf) and len(leaf.score) == 1:
        values = (leaf.score[0], *leaf[1:])
    entries = zip(leaf._fields, values, strict=True)
    stated = [f"{key}: {write_flow(value)}" for key, value in entries if value is not None]
    if isinstance(leaf, NoPrediction):
        stated.insert(0, "predict: null")
    return f"{{{', '.join(stated)}}}"
