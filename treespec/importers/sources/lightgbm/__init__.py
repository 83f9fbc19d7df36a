"""LightGBM: a Booster, a scikit-learn wrapper, or a saved text file."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from itertools import pairwise
from typing import Any

from treespec.errors import brief
from treespec.importers.builder import Builder
from treespec.importers.columns import Numbers, from_pandas, with_seen_missing
from treespec.importers.context import Context, Inputs
from treespec.importers.errors import check_fitted, unsupported
from treespec.importers.overrides import refuse_overrides
from treespec.importers.predictors import Predictor, booster_answers, estimator_predictor
from treespec.importers.source import File, Imported, is_a
from treespec.importers.source_trees import SourceTree, bit_positions, read_trees
from treespec.importers.sources.lightgbm.levels import ColumnTests, pandas_levels
from treespec.importers.sources.lightgbm.text import SavedModel, Section, integers, parse
from treespec.importers.sources.scikit_learn.estimators import classes_of
from treespec.model import Combine, Leaf, Model, ScoreLeaf, Value, ValueLeaf
from treespec.model.combine import Link
from treespec.model.floats import below

OPTIONS = ("category_codes",)

_OBJECTIVES: dict[Link, str] = {
    "identity": "regression regression_l1 huber fair quantile mape lambdarank rank_xendcg",
    "sigmoid": "binary cross_entropy multiclassova",
    "softmax": "multiclass",
    "exp": "poisson gamma tweedie",
}
_LINKS = {objective: link for link, names in _OBJECTIVES.items() for objective in names.split()}
# LightGBM takes every number this small, or smaller, for zero.
_ZERO = 1.0000000180025095e-35
# A node's decision_type holds these flags, and above them its missing type.
_IS_CATEGORY, _DEFAULT_LEFT = 1, 2
_MISSING_NONE, _MISSING_ZERO = 0, 1
_FILE_START = re.compile(rb"(?:\xef\xbb\xbf)?\s*tree\r?\nversion=")


def recognises(source: object) -> bool:
    if isinstance(source, File):
        return bool(_FILE_START.match(source.content))
    return is_a(source, "lightgbm", "Booster", "LGBMModel")


def read(source: Any, context: Context) -> Imported:
    if isinstance(source, File):
        text = source.content.decode("utf-8-sig").replace("\r\n", "\n")
        return _read(text, context)[0]
    refuse_overrides(source)
    if is_a(source, "lightgbm", "Booster"):
        imported, placement = _read(source.model_to_string(), context)
        predict = _booster_predictor(source, imported.model)
    else:
        check_fitted(source, source.__sklearn_is_fitted__())
        classes = classes_of(source)
        imported, placement = _read(source.booster_.model_to_string(), context, classes or ())
        predict = estimator_predictor(source, imported.model.classes is not None)
    return imported._replace(predict=_with_category_dtypes(predict, placement))


def split_arrays(estimator: Any) -> Iterator[tuple[list[int], list[float]]]:
    """For each tree of a live wrapper, its splits' columns and thresholds."""
    for raw in parse(estimator.booster_.model_to_string()).trees:
        yield integers(raw, "split_feature")[0], _thresholds(raw)


def _booster_predictor(booster: Any, model: Model) -> Predictor:
    return lambda rows: booster_answers(booster.predict(rows), model)


def _with_category_dtypes(predict: Predictor, placement: Collection[int]) -> Predictor:
    """LightGBM refuses a frame with fewer category columns than training had, even where no tree
    tests them. ``placement`` gives their positions."""

    def predict_with_dtypes(rows: Any) -> tuple[Any, Any]:
        if placement and is_a(rows, "pandas", "DataFrame"):
            n_categories = sum(dtype == "category" for dtype in rows.dtypes)
            if n_categories < len(placement):
                rows = rows.astype({rows.columns[index]: "category" for index in placement})
        return predict(rows)

    return predict_with_dtypes


def _read(
    text: str, context: Context, labels: Sequence[Value] | None = None
) -> tuple[Imported, list[int]]:
    """The import, and the positions of the columns that were pandas categories.

    ``labels`` are a scikit-learn wrapper's classes; a regressor has none.
    """
    saved = parse(text)
    header, raw_trees = saved.header, saved.trees
    if any(raw.get("is_linear") == "1" for raw in raw_trees):
        raise unsupported("linear leaves", "Train with linear_tree=False.")
    classes, combine = _outputs(header, labels)
    inputs, placement = _inputs(saved, context)
    builder, width = Builder(inputs), int(header["num_tree_per_iteration"])
    sources = []
    for position, raw in enumerate(raw_trees):
        leaves = _leaves(raw, is_averaged_number=combine == Combine("mean"))
        output = classes[position % width] if classes and width > 1 else None
        sources.append(_source_tree(raw, leaves, output, inputs.is_sparse))
    trees = read_trees(builder, sources)
    return Imported(Model(trees, builder.features, classes, combine=combine), inputs), placement


def _outputs(header: Section, labels: Sequence[Value] | None) -> tuple[list[Value] | None, Combine]:
    objective, *options = header.get("objective", "custom").split()
    if objective == "custom":
        # LightGBM knows no link for it, and so even its classifier predicts the raw score.
        if int(header["num_class"]) > 1:
            raise unsupported(
                "a custom objective with a raw score for each class",
                "Train with one of LightGBM's own.",
            )
        objective, labels = "regression", ()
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


def _inputs(saved: SavedModel, context: Context) -> tuple[Inputs, list[int]]:
    names = saved.names
    if context.data is not None:
        from treespec.tables.names import matched_names

        names = matched_names(names, context.data.names, is_text=False)
    inputs = context.inputs_for(names if saved.has_names else None, len(names))
    tested = _tested_columns(saved.trees)
    levels, placement = pandas_levels(saved, inputs.columns, tested, context)
    columns = list(inputs.columns)
    for index, listed in levels.items():
        columns[index] = from_pandas(columns[index], listed)
    for index, (codes, thresholds, missing_types) in tested.items():
        if codes and index not in levels:
            if thresholds and isinstance(columns[index], Numbers):
                raise unsupported(
                    f"{brief(columns[index].name)} as both a category and a number",
                    "Continue training with the categorical_feature that it began with.",
                )
            columns[index] = columns[index].coded(codes | saved.codes(index))
        if thresholds and missing_types == {_MISSING_ZERO}:
            columns[index] = columns[index].with_hole(-_ZERO, _ZERO, None)
        elif thresholds and _MISSING_ZERO in missing_types:
            raise unsupported("a model that was trained both with and without zero_as_missing")
    seen = {index for index, tests in tested.items() if tests.missing_types != {_MISSING_NONE}}
    return inputs.with_columns(with_seen_missing(columns, seen)), placement


def _tested_columns(raw_trees: Sequence[Section]) -> dict[int, ColumnTests]:
    tested: dict[int, ColumnTests] = defaultdict(lambda: ColumnTests(set(), set(), set()))
    for raw in raw_trees:
        columns, all_flags = integers(raw, "split_feature", "decision_type")
        thresholds, category_sets = _thresholds(raw), _category_sets(raw)
        for index, flags, threshold in zip(columns, all_flags, thresholds, strict=True):
            tests = tested[index]
            tests.missing_types.add(flags >> 2)
            if flags & _IS_CATEGORY:
                tests.codes.update(category_sets[int(threshold)])
            else:
                tests.thresholds.add(threshold)
    return dict(tested)


def _thresholds(raw: Section) -> list[float]:
    return list(map(float, raw.get("threshold", "").split()))


def _category_sets(raw: Section) -> list[set[int]]:
    """The sets of codes that go left. A category split's threshold is the position of its own."""
    bounds, words = integers(raw, "cat_boundaries", "cat_threshold")
    return [bit_positions(words[start:stop]) for start, stop in pairwise(bounds)]


def _leaves(raw: Section, is_averaged_number: bool) -> list[Leaf]:
    values = list(map(float, raw["leaf_value"].split()))
    # Some releases give a tree that is one leaf a count of 0, or none.
    counts = integers(raw, "leaf_count")[0]
    rows = counts if any(counts) else [None] * len(values)
    if is_averaged_number:
        return list(map(ValueLeaf, values, rows))
    return list(map(ScoreLeaf, zip(values), rows))


def _cut(threshold: float, flags: int, is_sparse: bool) -> tuple[float, bool]:
    """The last number that goes left at a split, and whether a missing value does."""
    # Where training had no missing values, one counts as zero.
    missing_goes_left = bool(flags & _DEFAULT_LEFT) if flags >> 2 else threshold >= 0
    if -_ZERO <= threshold < _ZERO and not is_sparse:
        threshold = _ZERO if threshold >= 0 else below(-_ZERO)
    return threshold, missing_goes_left


def _source_tree(
    raw: Section, leaves: list[Leaf], output: Value | None, is_sparse: bool
) -> SourceTree:
    """The nodes are the splits and then the leaves, each in LightGBM's order."""
    keys = ("split_feature", "decision_type", "left_child", "right_child")
    columns, all_flags, lefts, rights = integers(raw, *keys)
    category_sets, categories, cuts, missing_goes_left = _category_sets(raw), {}, [], []
    for node, (threshold, flags) in enumerate(zip(_thresholds(raw), all_flags, strict=True)):
        cut, goes_left = _cut(threshold, flags, is_sparse)
        if flags & _IS_CATEGORY:
            categories[node], goes_left = category_sets[int(threshold)], False
        cuts.append(cut)
        missing_goes_left.append(goes_left)
    for_leaves = [-1] * len(leaves)

    def nodes(children: list[int]) -> list[int]:
        # LightGBM counts its leaves down from -1.
        return [child if child >= 0 else len(columns) + ~child for child in children] + for_leaves

    return SourceTree(
        left=nodes(lefts),
        right=nodes(rights),
        column=columns + for_leaves,
        threshold=cuts + for_leaves,
        missing_goes_left=missing_goes_left + for_leaves,
        inclusive=True,
        leaves=leaves,
        output=output,
        categories=categories,
    )
