"""CatBoost: a live model, or a saved .cbm or JSON file."""

import json
import tempfile
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeAlias

from treespec.errors import brief
from treespec.importers.builder import LEFT, RIGHT, Builder, SourceBranches, build_tree
from treespec.importers.columns import REFUSED, Categories, Column
from treespec.importers.context import Context, Inputs
from treespec.importers.errors import PASS_DATA, SourceError, check_fitted, damaged, unsupported
from treespec.importers.overrides import refuse_overrides
from treespec.importers.predictors import Predictor
from treespec.importers.source import File, Imported, is_a, library
from treespec.model import Combine, Condition, Leaf, Model, ScoreLeaf, Tree, Value
from treespec.model.combine import Link
from treespec.model.floats import to_float32

_LOSSES: dict[Link, str] = {
    "identity": "RMSE MAE Quantile MAPE Huber Lq Expectile LogCosh "
    "YetiRank YetiRankPairwise PairLogit PairLogitPairwise QueryRMSE LambdaMart "
    "PythonUserDefinedPerObject",
    "sigmoid": "Logloss CrossEntropy Focal MultiClassOneVsAll",
    "softmax": "MultiClass",
    "exp": "Poisson Tweedie",
}
_LINKS = {loss: link for link, names in _LOSSES.items() for loss in names.split()}
_NAN_SIDES = {"AsIs": LEFT, "AsFalse": LEFT, "AsTrue": RIGHT}
_HASHES = 1 << 32
_MOST_NODES = 1 << 17  # CatBoost grows at most 16 levels.
_TEXT_FEATURES = "CatBoost's text and embedding features"
_TEXT_REMEDY = "Train without text_features and embedding_features."
_SplitReader: TypeAlias = Callable[[Any], SourceBranches]


def recognises(source: object) -> bool:
    if isinstance(source, File):
        return source.content.startswith(b"CBM1") or "features_info" in source.json
    return is_a(source, "catboost", "CatBoost")


def read(source: Any, context: Context) -> Imported:
    if isinstance(source, File):
        if source.json:
            return _read(source.json, context)
        catboost = library("catboost", "reading CatBoost's binary format")
        try:
            source = catboost.CatBoost().load_model(blob=source.content)
        except catboost.CatBoostError as error:
            raise damaged("CatBoost cannot load it") from error
    refuse_overrides(source)
    check_fitted(source, source.is_fitted())
    if source.get_text_feature_indices() or source.get_embedding_feature_indices():
        raise unsupported(_TEXT_FEATURES, _TEXT_REMEDY)
    document = _exported(source)
    if "class_params" not in document["model_info"] and len(source.classes_) == 2:
        # With a custom loss, only the live classifier knows that its raw score decides a class.
        document["model_info"]["class_params"] = {"class_names": source.classes_.tolist()}
    imported = _read(document, context)
    return imported._replace(predict=_predictor(source, imported.model, _features(document)))


def _read(document: Any, context: Context) -> Imported:
    described = document["features_info"]
    if described.get("ctrs"):
        raise unsupported(
            "CatBoost's CTR features",
            "Train with a one_hot_max_size as large as the longest list of categories.",
        )
    if described.get("text_features") or described.get("embedding_features"):
        raise unsupported(_TEXT_FEATURES, _TEXT_REMEDY)
    scale, bias = document.get("scale_and_bias", (1, 0))
    classes, combine = _outputs(document["model_info"], bias if isinstance(bias, list) else [bias])
    inputs, positions = _inputs(document, context)
    builder = Builder(inputs)
    numbers = {f["feature_index"]: f for f in described.get("float_features", ())}
    categories = {f["feature_index"]: f for f in described.get("categorical_features", ())}

    def branches_of(split: Any) -> SourceBranches:
        """LEFT where the split's test fails."""
        if split["split_type"] == "OneHotFeature":
            column = categories[split["cat_feature_index"]]["flat_feature_index"]
            return builder.among(positions[column], {split["value"] % _HASHES}, RIGHT, LEFT)
        if split["split_type"] != "FloatFeature":
            raise unsupported(_TEXT_FEATURES, _TEXT_REMEDY)
        feature = numbers[split["float_feature_index"]]
        position, border = positions[feature["flat_feature_index"]], to_float32(split["border"])
        return builder.cut(position, border, True, _NAN_SIDES[feature["nan_value_treatment"]])

    width = len(classes) if classes and (len(classes) > 2 or combine.link == "softmax") else 1
    symmetric = document.get("oblivious_trees", ())
    trees = [_symmetric_tree(raw, branches_of, scale, width) for raw in symmetric]
    trees += [_nested_tree(raw, branches_of, scale) for raw in document.get("trees", ())]
    return Imported(Model(trees, builder.features, classes, combine=combine), inputs)


def _outputs(info: Any, bias: list[float]) -> tuple[list[Value] | None, Combine]:
    link = _link(info)
    if link == "identity" and len(bias) > 1:
        raise unsupported("a custom loss with several raw scores", "Train with one of CatBoost's.")
    if link == "identity" and info.get("class_params", {}).get("class_names"):
        link = "sigmoid"
    combine = Combine("sum", tuple(bias), link)
    if link in ("identity", "exp"):
        return None, combine
    if link == "sigmoid" and len(bias) == 2:
        raise unsupported("MultiClassOneVsAll on two classes", "Train with Logloss.")
    labels = info.get("class_params", {})
    # A class that was declared but had no training rows has no output, and is never predicted.
    codes = labels.get("class_to_label", (0, 1))
    classes = [labels["class_names"][int(i)] if labels.get("class_names") else i for i in codes]
    threshold = float(info.get("binclass_probability_threshold", 0.5))
    return classes, replace(combine, threshold=threshold)


def _link(info: Any) -> Link:
    # sum_models keeps each summand's parameters, as "model0:params" and so on.
    own = ["params"] if "params" in info else [key for key in info if key.endswith(":params")]
    parameters = [json.loads(info[key]) if isinstance(info[key], str) else info[key] for key in own]
    losses = sorted({each["loss_function"]["type"] for each in parameters})
    if not losses:
        raise unsupported("a model that does not name its loss function", "Train it again.")
    for loss in losses:
        if loss not in _LINKS:
            raise unsupported(f"the loss function {brief(loss)}", "Train with a usual one.")
    if len({_LINKS[loss] for loss in losses}) > 1:
        raise unsupported(
            f"a sum of models with the loss functions {' and '.join(losses)}",
            "Import each model by itself.",
        )
    return _LINKS[losses[0]]


def _features(document: Any) -> dict[int, Any]:
    """The features by their column in training. drop_unused_features leaves some columns out."""
    described = document["features_info"]
    features = [*described.get("float_features", ()), *described.get("categorical_features", ())]
    return dict(sorted((feature["flat_feature_index"], feature) for feature in features))


def _inputs(document: Any, context: Context) -> tuple[Inputs, dict[int, int]]:
    """The inputs, and the position among them of each column of the training rows."""
    features = _features(document)
    names = [feature.get("feature_id", "") for feature in features.values()]
    positions = {index: index for index in features}
    if context.inputs is None and all(names) and names != list(map(str, features)):
        inputs = context.inputs_for(names, len(names))
        positions = {index: position for position, index in enumerate(features)}
    else:
        # Only an array of training rows can show that the last columns were dropped.
        is_array = hasattr(context.raw_data, "shape") and not hasattr(context.raw_data, "columns")
        width = context.raw_data.shape[1] if is_array else 0
        inputs = context.inputs_for(None, max(width, max(features) + 1))
    described = document["features_info"]
    known = {entry["value"]: entry["hash"] for entry in described.get("cat_features_hash", ())}
    columns = list(inputs.columns)
    for feature in described.get("float_features", ()):
        position = positions[feature["flat_feature_index"]]
        column = columns[position].rounded()
        columns[position] = column.with_seen_missing() if feature["has_nans"] else column
    for feature in described.get("categorical_features", ()):
        position = positions[feature["flat_feature_index"]]
        tested = {value % _HASHES for value in feature.get("values", ())}
        columns[position] = _one_hot_column(columns[position], tested, known, context)
    return inputs.with_columns(columns), positions


def _one_hot_column(
    column: Column, tested: set[int], known: dict[str, int], context: Context
) -> Column:
    """The model holds only hashes of the values that its splits test."""
    levels = (
        list(column.groups)
        if isinstance(column, Categories)
        else context.categories(column.name, has_missing=False)
    )
    if levels is None:
        hashes = {name: known[name] for name in sorted(known) if known[name] in tested}
    else:
        # A pipeline's imputer may add a level that the table lacks.
        cells = dict.fromkeys([*levels, column.missing_cell])
        levels = [cell for cell in cells if cell is not None and cell is not REFUSED]
        hashes = dict(zip(levels, _hashes([_hashed_text(level) for level in levels]), strict=True))
    if not tested <= set(hashes.values()):
        raise SourceError(
            f"CatBoost keeps only hashes of the categories of {brief(column.name)}. {PASS_DATA}"
        )
    return column.encoded(hashes, REFUSED, -1) if hashes else column.with_missing_as(REFUSED)


def _hashed_text(cell: Any) -> str:
    """The text that CatBoost hashes. To it, True and 1.0 are both 1."""
    is_whole = isinstance(cell, bool) or (isinstance(cell, float) and cell.is_integer())
    return str(int(cell) if is_whole else cell)


def _hashes(words: list[str]) -> list[int]:
    """CatBoost shows its hashes only in the export of a model, so this trains a tiny one."""
    catboost = library("catboost", "naming CatBoost's categories")
    rows = [[word, position % 2] for position, word in enumerate([*words, *words[:1]])]
    pool = catboost.Pool(rows, list(range(len(rows))), cat_features=[0])
    settings = {"iterations": 1, "depth": 1, "thread_count": 1, "allow_writing_files": False}
    stump = catboost.CatBoost(settings).fit(pool, silent=True)
    entries = _exported(stump, pool)["features_info"]["cat_features_hash"]
    by_word = {entry["value"]: entry["hash"] for entry in entries}
    return [by_word[word] for word in words]


def _exported(model: Any, pool: Any = None) -> Any:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "model.json")
        model.save_model(str(path), format="json", pool=pool)
        return json.loads(path.read_bytes())


def _leaf(values: list[float], weight: float | None, scale: float) -> ScoreLeaf:
    # Nothing shows whether a weight counts rows, or sums sample and class weights.
    scores = tuple(float(scale * value) for value in values)
    return ScoreLeaf(scores, weight=None if weight is None else float(weight))


def _symmetric_tree(raw: Any, branches_of: _SplitReader, scale: float, width: int) -> Tree:
    """Each level has one test, and the file's test number d sets bit d of the leaf's number.

    The last test is the root, as in CatBoost's own contributions, which depend on that order.
    Each leaf has ``width`` scores.
    """
    levels = [branches_of(split) for split in reversed(raw["splits"] or ())]
    values, n_leaves = raw["leaf_values"], 1 << len(levels)
    if len(values) != width * n_leaves:
        raise damaged(f"a tree of {n_leaves} leaves has {len(values)} scores")
    weights = raw.get("leaf_weights") or [None] * n_leaves
    if len(weights) != n_leaves:
        raise damaged(f"a tree of {n_leaves} leaves has {len(weights)} weights")

    def expand(node: tuple[int, int]) -> Leaf | list[tuple[Condition, tuple[int, int]]]:
        level, leaf = node
        if level == len(levels):
            return _leaf(values[leaf * width : (leaf + 1) * width], weights[leaf], scale)
        return [(condition, (level + 1, 2 * leaf + side)) for condition, side in levels[level]]

    return build_tree((0, 0), expand, 2 * n_leaves)


def _nested_tree(root: Any, branches_of: _SplitReader, scale: float) -> Tree:
    def expand(node: Any) -> Leaf | list[tuple[Condition, Any]]:
        if "split" not in node:
            value = node["value"]
            return _leaf(value if isinstance(value, list) else [value], node.get("weight"), scale)
        children = node["left"], node["right"]
        return [(condition, children[side]) for condition, side in branches_of(node["split"])]

    return build_tree(root, expand, _MOST_NODES)


def _predictor(source: Any, model: Model, features: dict[int, Any]) -> Predictor:
    def predict(rows: Any) -> tuple[Any, Any]:
        rows = _as_in_training(rows, features, source.get_cat_feature_indices())
        if model.classes is not None:
            probabilities = source.predict(rows, "Probability")
            if probabilities.shape[1] > len(model.classes):
                declared = source.classes_.tolist()
                probabilities = probabilities[:, [declared.index(label) for label in model.classes]]
            return source.predict(rows, "Class"), probabilities
        is_exp = model.combine is not None and model.combine.link == "exp"
        # A ranker's own predict takes no kind of output.
        predict = library("catboost", "checking the import").CatBoost.predict
        return predict(source, rows, "Exponent" if is_exp else "RawFormulaVal"), None

    return predict


def _as_in_training(rows: Any, features: dict[int, Any], categories: list[int]) -> Any:
    """The rows with each feature in its column of the training rows, and categories as text."""
    import numpy as np
    import pandas as pd

    if not isinstance(rows, pd.DataFrame | np.ndarray):
        return rows
    frame = pd.DataFrame(rows).copy()
    names = {index: feature.get("feature_id") for index, feature in features.items()}
    if set(names.values()) <= set(frame.columns):
        order = [names.get(index, f"dropped column {index}") for index in range(max(names) + 1)]
        frame = frame.reindex(columns=order)
    for index in categories:
        frame[frame.columns[index]] = [_hashed_text(cell) for cell in frame.iloc[:, index]]
    return frame
