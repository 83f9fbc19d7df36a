"""Model -> canonical spec text: the same model always gives the same bytes."""

from collections.abc import Iterator
from functools import lru_cache
from itertools import pairwise
from typing import Any, TypeAlias

from treespec.model import (
    Feature,
    Leaf,
    Model,
    NoPrediction,
    ScoreLeaf,
    Tree,
)
from treespec.model.bulk import suits_arrays
from treespec.model.features import stated_fields
from treespec.model.spelling import name_text
from treespec.spec.scalars import (
    is_long_key,
    is_plain_name,
    write_condition,
    write_flow,
    write_text,
)

# For each node, its branch as a key, and what follows that key on its line.
_Pieces: TypeAlias = tuple[list[str], list[str]]

_STEP = "  "
_FORMAT_2_FEATURE_KEYS = ("ordered", "required", "listed_only", "range")
_FORMAT_2_TRAINING_KEYS = ("cost", "policy", "metric", "group", "keep_top")


def spec_pieces(model: Model) -> list[str]:
    """The spec, in pieces. A large one is written sooner if they are never joined."""
    return [piece for line in _spec_lines(model) for piece in (line, "\n")]


def _lowest_format(model: Model) -> int:
    """The oldest format that holds the model, so that a tree that uses nothing newer keeps its
    bytes."""
    needs_format_2 = (
        model.combine is not None
        or any(key in model.training for key in _FORMAT_2_TRAINING_KEYS)
        or any(getattr(f, key) for f in model.features.values() for key in _FORMAT_2_FEATURE_KEYS)
        or model.tree.has_weights
        or model.tree.has_null_leaves
        or model.tree.has_overrides
    )
    return 2 if needs_format_2 else 1


def _spec_lines(model: Model) -> Iterator[str]:
    yield f"treespec: {_lowest_format(model)}"
    for key in ("note", "target", "classes"):
        if (value := getattr(model, key)) is not None:
            yield f"{key}: {write_flow(value)}"
    yield "features:" if model.features else "features: {}"
    for name, feature in model.features.items():
        key = _key(write_text(name), "\n" + _STEP)
        yield f"{_STEP}{key}: {write_flow(stated_fields(feature, 'type'))}"
    if model.training:
        yield f"training: {write_flow(model.training)}"
    bodies = _tree_texts(model, _STEP * (3 if model.combine else 1))
    if model.combine is None:
        yield "tree" + next(bodies)
        return
    combine = {"method": None, "trees": len(model.trees)} | stated_fields(model.combine, "method")
    if model.combine.calibration is not None:
        combine["calibration"] = {
            key: value
            for key, value in vars(model.combine.calibration).items()
            if value is not False
        }
    yield f"combine: {write_flow(combine)}"
    yield "trees:"
    for tree, body in zip(model.trees, bodies, strict=True):
        if tree.output is not None:
            yield f"  - output: {write_flow(tree.output)}"
        yield ("  - tree" if tree.output is None else "    tree") + body


def _tree_texts(model: Model, indent: str) -> Iterator[str]:
    """For each tree, all from the colon of its ``tree:`` on. ``indent`` is the first branches'."""
    is_large = suits_arrays(sum(tree.n_nodes for tree in model.trees))
    pieces = _pieces_in_bulk(model) if is_large else map(_pieces, model.trees)
    may_have_long_keys = not all(map(_has_plain_keys, model.used_features))
    for tree, (keys, rests) in zip(model.trees, pieces, strict=True):
        margins = ["", *(f"\n{indent}{_STEP * depth}" for depth in range(tree.depth))]
        words = [""] * (3 * tree.n_nodes)
        words[0::3], words[1::3], words[2::3] = map(margins.__getitem__, tree.depths), keys, rests
        if may_have_long_keys and is_long_key(max(keys, key=len)):
            words[1::3] = map(_key, keys, words[0::3])
        yield "".join(words)


def _pieces(tree: Tree) -> _Pieces:
    keys = ["", *(write_condition(str(tree.condition(i))) for i in range(1, tree.n_nodes))]
    rests = [":"] * tree.n_nodes
    for index, leaf in tree.leaves():
        rests[index] = f": {_leaf_text(leaf)}"
    return keys, rests


def _pieces_in_bulk(model: Model) -> Iterator[_Pieces]:
    """As ``_pieces`` for each tree, spelling each different threshold and leaf only once."""
    import numpy as np

    from treespec.model.arrays import Forest, batches
    from treespec.model.branch_texts import branch_texts, strings

    features = model.used_features
    is_plain = map(_has_plain_keys, features)
    may_need_quotes = ~np.array([*is_plain, True])
    quoted, leaf_text = lru_cache(1 << 16)(write_condition), lru_cache(1 << 16)(_leaf_text)
    for trees in batches(model.trees):
        # Arrays hold no notes or overrides, and give all leaves as many scores as the widest has.
        has_extras = any(tree.has_notes or tree.has_overrides for tree in trees)
        if has_extras or len({t.output is None for t in trees}) > 1:
            yield from map(_pieces, trees)
            continue
        forest = Forest.of(trees, features)
        keys, unsure = branch_texts(forest.branches), may_need_quotes[forest.branches.feature]
        keys[unsure] = strings([*map(quoted, keys[unsure])])
        leaves, choices = forest.leaves.distinct()
        rests = np.full(len(keys), ":", object)
        rests[forest.is_leaf] = strings([f": {leaf_text(leaf)}" for leaf in leaves])[choices]
        for start, end in pairwise(forest.roots.tolist()):
            yield keys[start:end].tolist(), rests[start:end].tolist()


def _has_plain_keys(feature: Feature) -> bool:
    return not feature.is_category and is_plain_name(name_text(feature.name))


def _key(text: str, margin: str) -> str:
    """A key, without its colon, on the line that ``margin`` starts."""
    return f"? {text}{margin}" if is_long_key(text) else text


def _leaf_text(leaf: Leaf) -> str:
    values: tuple[Any, ...] = leaf
    if isinstance(leaf, ScoreLeaf) and len(leaf.score) == 1:
        values = (leaf.score[0], *leaf[1:])
    entries = dict(zip(leaf._fields, values, strict=True))
    entries["note"] = entries.pop("note")  # It is the longest, so it goes last.
    stated = [f"{key}: {write_flow(value)}" for key, value in entries.items() if value is not None]
    if isinstance(leaf, NoPrediction):
        stated.insert(0, "predict: null")
    return f"{{{', '.join(stated)}}}"
