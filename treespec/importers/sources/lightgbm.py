"""LightGBM: a Booster, a scikit-learn wrapper, or a saved text file."""

import json
import re
from collections.abc import Sequence
from typing import Any

from treespec.errors import brief
from treespec.importers.asking import asking, booster_answers
from treespec.importers.builder import LEFT, RIGHT, Builder, build_tree
from treespec.importers.columns import Column, from_pandas, noting_gaps
from treespec.importers.context import Context, Inputs
from treespec.importers.errors import SourceError, check_fitted, unsupported
from treespec.importers.source import File, Imported, is_a
from treespec.importers.sources.scikit_learn.estimators import bit_positions, classes_of
from treespec.model import Combine, Condition, Leaf, Model, ScoreLeaf, Tree, Value, ValueLeaf
from treespec.model.combine import Link

_OBJECTIVES: dict[Link, str] = {
    "identity": "regression regression_l1 huber fair quantile mape lambdarank rank_xendcg",
    "sigmoid": "binary cross_entropy multiclassova",
    "softmax": "multiclass",
    "exp": "poisson gamma tweedie",
}
_LINKS = {objective: link for link, names in _OBJECTIVES.items() for objective in names.split()}
# LightGBM takes every number this small, or smaller, for zero.
_ZERO = 1.0000000180025095e-35
# A node's decision_type holds these flags, and above them the kind of gap that training had.
_IS_CATEGORY, _GAPS_GO_LEFT = 1, 2
_NO_GAPS, _ZERO_IS_GAP = 0, 1
_FILE_START = re.compile(rb"(?:\xef\xbb\xbf)?\s*tree\r?\nversion=")

Section = dict[str, str]


def recognises(source: object) -> bool:
    if isinstance(source, File):
        return bool(_FILE_START.match(source.content))
    return is_a(source, "lightgbm", "Booster", "LGBMModel")


def read(source: Any, context: Context) -> Imported:
    if isinstance(source, File):
        return _read(source.content.decode("utf-8-sig").replace("\r\n", "\n"), context)
    if is_a(source, "lightgbm", "Booster"):
        imported = _read(source.model_to_string(), context)
        return imported._replace(ask=lambda x: booster_answers(source.predict(x), imported.model))
    check_fitted(source, source.__sklearn_is_fitted__())
    classes = classes_of(source)
    imported = _read(source.booster_.model_to_string(), context, classes or ())
    return imported._replace(ask=asking(source, classes is not None))


def _read(text: str, context: Context, labels: Sequence[Value] | None = None) -> Imported:
    """``labels`` are a scikit-learn wrapper's classes; a regressor has none."""
    body, end, tail = text.partition("\nend of trees\n")
    header, *raw_trees = map(_section, body.split("\nTree="))
    expected = len(header["tree_sizes"].split()) if "tree_sizes" in header else len(raw_trees)
    is_ended = "\nparameters:\n" not in tail or "\nend of parameters" in tail
    if (
        len(raw_trees) != expected
        or not is_ended
        or ("\npandas_categorical:" not in text and not end)
    ):
        raise SourceError("the LightGBM model is cut short. Save or copy it again.")
    if any(raw.get("is_linear") == "1" for raw in raw_trees):
        raise unsupported("linear leaves", "Train with linear_tree=False.")
    classes, combine = _outputs(header, labels)
    inputs = _inputs(header, raw_trees, tail or body, context)
    builder, width = Builder(inputs), int(header["num_tree_per_iteration"])
    trees = []
    for position, raw in enumerate(raw_trees):
        leaves = _leaves(raw, is_averaged_number=combine == Combine("mean"))
        output = classes[position % width] if classes and width > 1 else None
        trees.append(_tree(raw, leaves, builder, output, inputs.is_sparse))
    return Imported(Model(trees, builder.features, classes, combine=combine), inputs)


def _section(text: str) -> Section:
    return dict(line.partition("=")[::2] for line in text.split("\n"))


def _outputs(header: Section, labels: Sequence[Value] | None) -> tuple[list[Value] | None, Combine]:
    objective, *options = header.get("objective", "custom").split()
    if objective == "custom":
        raise unsupported("a custom objective", "Train with one of LightGBM's own.")
    link = _LINKS.get(objective)
    if link is None or (labels and link in ("identity", "exp")):
        raise unsupported(f"the objective {brief(objective)}", "Train with a usual one.")
    settings = dict(option.partition(":")[::2] for option in options)
    if labels is None and link in ("sigmoid", "softmax"):
        labels = range(max(2, int(header["num_class"])))
    combine = Combine(
        "mean" if "average_output" in header else "sum",
        link="signed_square" if "sqrt" in settings else link,
        scale=float(settings.get("sigmoid", 1)),
    )
    return list(labels) if labels else None, combine


def _inputs(header: Section, raw_trees: Sequence[Section], tail: str, context: Context) -> Inputs:
    names, ranges = header["feature_names"].split(" "), header["feature_infos"].split(" ")
    is_unnamed = all(name == f"Column_{index}" for index, name in enumerate(names))
    if context.data is not None:
        spelled = {name.replace(" ", "_"): name for name in context.data.names}
        names = [spelled.get(name, name) for name in names]
    inputs = context.inputs_for(None if is_unnamed else names, len(names))
    columns = list(inputs.columns)
    codes = {
        index: {int(code) for code in text.split(":")} - {-1}
        for index, text in enumerate(ranges)
        if text != "none" and not text.startswith("[")
    }
    for index, levels in _pandas_levels(tail, columns, ranges, codes, context).items():
        columns[index] = from_pandas(columns[index], levels)
    gap_kinds: dict[int, set[int]] = {}
    for raw in raw_trees:
        for index, flags in zip(*_integers(raw, "split_feature", "decision_type"), strict=True):
            gap_kinds.setdefault(index, set()).add(flags >> 2)
    for index, kinds in gap_kinds.items():
        if index in codes:
            columns[index] = columns[index].coded(codes[index])
        elif kinds == {_ZERO_IS_GAP}:
            columns[index] = columns[index].with_hole(-_ZERO, _ZERO, None)
        elif _ZERO_IS_GAP in kinds:
            raise unsupported("a model that was trained both with and without zero_as_missing")
    seen = {index for index, kinds in gap_kinds.items() if kinds != {_NO_GAPS}}
    return inputs.with_columns(noting_gaps(columns, seen))


def _pandas_levels(
    tail: str,
    columns: Sequence[Column],
    ranges: Sequence[str],
    codes: dict[int, set[int]],
    context: Context,
) -> dict[int, list[Any]]:
    """The levels of each column that was a pandas category, by the column's index.

    The model lists the levels in column order, but does not say which columns they belong to.
    """
    _, found, listing = tail.rpartition("\npandas_categorical:")
    lists = json.loads(listing) if found else None
    if not lists:
        return {}

    def fits(index: int, levels: list[Any]) -> bool:
        if context.data is not None:
            return set(context.categories(columns[index].name) or ()) <= set(levels)
        if index in codes or ranges[index] == "none":
            return max(codes.get(index, ()), default=0) < len(levels)
        ends = map(float, ranges[index].strip("[]").split(":"))
        return all(end.is_integer() and 0 <= end < len(levels) for end in ends)

    declared = re.search(r"\n\[categorical_feature: ([\d,]+)\]", tail)
    places = sorted(map(int, declared[1].split(","))) if declared else sorted(codes)
    if len(places) != len(lists) or not all(map(fits, places, lists)):
        # Ordered categories are split as numbers. Where they fit is certain only if the earliest
        # columns that would do are also the latest.
        forward, backward = iter(range(len(columns))), reversed(range(len(columns)))
        places = [next((i for i in forward if fits(i, levels)), -1) for levels in lists]
        latest = [next((i for i in backward if fits(i, levels)), -2) for levels in lists[::-1]]
        if places != latest[::-1]:
            raise SourceError(
                "the model does not say which columns were ordered pandas categories. "
                "Pass the training table with --data (in Python, data=)."
            )
    return dict(zip(places, lists, strict=True))


def _leaves(raw: Section, is_averaged_number: bool) -> list[Leaf]:
    values = list(map(float, raw["leaf_value"].split()))
    # Some releases give a tree that is one leaf a count of 0, or none.
    rows = [count or None for count in _integers(raw, "leaf_count")[0] or [0] * len(values)]
    if is_averaged_number:
        return list(map(ValueLeaf, values, rows))
    return list(map(ScoreLeaf, zip(values), rows))


def _integers(raw: Section, *keys: str) -> list[list[int]]:
    return [list(map(int, raw.get(key, "").split())) for key in keys]


def _tree(
    raw: Section, leaves: Sequence[Leaf], builder: Builder, output: Value | None, is_sparse: bool
) -> Tree:
    columns, flags, lefts, rights, bounds, words = _integers(
        raw,
        *("split_feature", "decision_type", "left_child", "right_child"),
        *("cat_boundaries", "cat_threshold"),
    )
    thresholds = list(map(float, raw.get("threshold", "").split()))

    def expand(node: int) -> Leaf | list[tuple[Condition, int]]:
        if node < 0:
            return leaves[~node]
        threshold, inclusive = thresholds[node], True
        if flags[node] & _IS_CATEGORY:
            start, stop = bounds[int(threshold) : int(threshold) + 2]
            ways = builder.among(columns[node], bit_positions(words[start:stop]), LEFT, RIGHT)
        else:
            # Where training had no gaps, one counts as zero.
            goes_left = flags[node] & _GAPS_GO_LEFT if flags[node] >> 2 else threshold >= 0
            if -_ZERO <= threshold < _ZERO and not is_sparse:
                threshold, inclusive = (_ZERO, True) if threshold >= 0 else (-_ZERO, False)
            ways = builder.cut(columns[node], threshold, inclusive, LEFT if goes_left else RIGHT)
        children = lefts[node], rights[node]
        return [(condition, children[side]) for condition, side in ways]

    return build_tree(0 if columns else -1, expand, 2 * len(leaves), output)
