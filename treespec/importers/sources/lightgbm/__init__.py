"""LightGBM: a Booster, a scikit-learn wrapper, or a saved text file."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from itertools import zip_longest
from typing import Any

from treespec.errors import brief
from treespec.importers.builder import Builder
from treespec.importers.columns import Numbers, from_pandas, with_seen_missing
from treespec.importers.context import Context, Inputs
from treespec.importers.errors import check_fitted, unsupported
from treespec.importers.overrides import refuse_overrides
from treespec.importers.predictors import Predictor, booster_answers, estimator_predictor
from treespec.importers.source import File, Imported, is_a
from treespec.importers.source_trees import SourceTree, read_trees
from treespec.importers.sources.lightgbm.levels import ColumnSplits, pandas_levels
from treespec.importers.sources.lightgbm.text import (
    MISSING_NONE,
    MISSING_ZERO,
    SavedModel,
    SavedTree,
    file_text,
    is_model_file,
    parse,
)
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


def recognises(source: object) -> bool:
    if isinstance(source, File):
        return is_model_file(source.content)
    return is_a(source, "lightgbm", "Booster", "LGBMModel")


def read(source: Any, context: Context) -> Imported:
    if isinstance(source, File):
        return _read(file_text(source.content), context)[0]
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
    for tree in parse(estimator.booster_.model_to_string()).trees:
        yield tree.columns, tree.thresholds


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
    classes, combine = _outputs(saved.header, labels)
    inputs, placement = _inputs(saved, context)
    builder, width = Builder(inputs), int(saved.header["num_tree_per_iteration"])
    sources = []
    for position, tree in enumerate(saved.trees):
        leaves = _leaves(tree, is_averaged_number=combine == Combine("mean"))
        output = classes[position % width] if classes and width > 1 else None
        sources.append(_source_tree(tree, leaves, output, inputs.is_sparse))
    trees = read_trees(builder, sources)
    return Imported(Model(trees, builder.features, classes, combine=combine), inputs), placement


def _outputs(
    header: dict[str, str], labels: Sequence[Value] | None
) -> tuple[list[Value] | None, Combine]:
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
    if labels and len(labels) == 1:
        raise unsupported("a classifier of only one class", "Train it on rows of two or more.")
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
    splits = _splits_by_column(saved.trees)
    levels, placement = pandas_levels(saved, inputs.columns, splits, context)
    columns = list(inputs.columns)
    for index, listed in levels.items():
        columns[index] = from_pandas(columns[index], listed)
    for index, (codes, thresholds, missing_types) in splits.items():
        if codes and index not in levels:
            if thresholds and isinstance(columns[index], Numbers):
                raise unsupported(
                    f"{brief(columns[index].name)} as both a category and a number",
                    "Continue training with the categorical_feature that it began with.",
                )
            columns[index] = columns[index].coded(codes | saved.codes(index))
        if thresholds and missing_types == {MISSING_ZERO}:
            columns[index] = columns[index].with_hole(-_ZERO, _ZERO, None)
        elif thresholds and MISSING_ZERO in missing_types:
            raise unsupported("a model that was trained both with and without zero_as_missing")
    seen = {index for index, own in splits.items() if own.missing_types != {MISSING_NONE}}
    return inputs.with_columns(with_seen_missing(columns, seen)), placement


def _splits_by_column(trees: Sequence[SavedTree]) -> dict[int, ColumnSplits]:
    by_column: dict[int, ColumnSplits] = defaultdict(lambda: ColumnSplits(set(), set(), set()))
    for tree in trees:
        for split, index in enumerate(tree.columns):
            own = by_column[index]
            own.missing_types.add(tree.missing_types[split])
            if split in tree.categories:
                own.codes.update(tree.categories[split])
            else:
                own.thresholds.add(tree.thresholds[split])
    return dict(by_column)


def _leaves(tree: SavedTree, is_averaged_number: bool) -> list[Leaf]:
    pairs = zip_longest(tree.leaf_values, tree.leaf_counts)
    if is_averaged_number:
        return [ValueLeaf(value, rows) for value, rows in pairs]
    return [ScoreLeaf((value,), rows) for value, rows in pairs]


def _source_tree(
    tree: SavedTree, leaves: list[Leaf], output: Value | None, is_sparse: bool
) -> SourceTree:
    """The nodes are the splits and then the leaves, each in LightGBM's order."""
    cuts, missing_goes_left = list(tree.thresholds), list(tree.default_left)
    for split, threshold in enumerate(tree.thresholds):
        if split in tree.categories:
            missing_goes_left[split] = False
        elif tree.missing_types[split] == MISSING_NONE:
            # Where training had no missing values, one counts as zero.
            missing_goes_left[split] = threshold >= 0
        # The numbers that are taken for zero stay together. A sparse matrix keeps them as they are.
        if -_ZERO <= threshold < _ZERO and not is_sparse:
            cuts[split] = _ZERO if threshold >= 0 else below(-_ZERO)
    n_splits, for_leaves = len(cuts), [-1] * len(leaves)

    def nodes(children: list[int]) -> list[int]:
        return [child if child >= 0 else n_splits + ~child for child in children] + for_leaves

    return SourceTree(
        left=nodes(tree.lefts),
        right=nodes(tree.rights),
        column=tree.columns + for_leaves,
        threshold=cuts + for_leaves,
        missing_goes_left=missing_goes_left + for_leaves,
        inclusive=True,
        leaves=leaves,
        output=output,
        categories=tree.categories,
    )
