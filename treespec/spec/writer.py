"""Model -> canonical spec text: the same model always gives the same bytes."""

import dataclasses
from collections.abc import Iterator
from typing import Any

from treespec.model import Combine, Condition, Feature, Leaf, Model, ScoreLeaf, Split, Tree
from treespec.spec.reader import FORMAT
from treespec.spec.scalars import is_long_key, write_condition, write_flow, write_text

_STEP = "  "


def write_spec(model: Model) -> str:
    return "\n".join(_spec_lines(model)) + "\n"


def _spec_lines(model: Model) -> Iterator[str]:
    yield f"treespec: {FORMAT}"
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
    yield f"combine: {write_flow(_stated(model.combine, 'method'))}"
    yield "trees:"
    for tree in model.trees:
        if tree.output is not None:
            yield f"  - output: {write_flow(tree.output)}"
        head = "  - tree:" if tree.output is None else "    tree:"
        yield from _tree_lines(tree, head, 3 * _STEP, keys)


def _stated(record: Feature | Combine, always: str) -> dict[str, Any]:
    """The fields that differ from their defaults."""
    values = {field: getattr(record, field.name) for field in dataclasses.fields(record)}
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
    return f"{{{', '.join(stated)}}}"
