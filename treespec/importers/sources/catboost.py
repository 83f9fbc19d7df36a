"""CatBoost: a live model, or a saved .cbm or JSON file."""

import json
import tempfile
from dataclasses import replace
from pathlib import Path
from typing import Any

from treespec.errors import brief
from treespec.importers.asking import Ask
from treespec.importers.builder import LEFT, RIGHT, Builder, Ways, build_tree
from treespec.importers.columns import REFUSED, Categories, Column
from treespec.importers.context import Context, Inputs
from treespec.importers.errors import SourceError, check_fitted, unsupported
from treespec.importers.source import File, Imported, is_a, library
from treespec.model import Combine, Condition, Leaf, Model, ScoreLeaf, Tree, Value
from treespec.model.combine import Link

_LOSSES: dict[Link, str] = {
    "identity": "RMSE MAE Quantile MAPE Huber Lq Expectile LogCosh "
    "YetiRank YetiRankPairwise PairLogit PairLogitPairwise QueryRMSE LambdaMart",
    "sigmoid": "Logloss CrossEntropy Focal MultiClassOneVsAll",
    "softmax": "MultiClass",
    "exp": "Poisson Tweedie",
}
_LINKS = {loss: link for link, names in _LOSSES.items() for loss in names.split()}
_HASHES = 1 << 32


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
            raise ValueError(error) from error
    check_fitted(source, source.is_fitted())
    imported = _read(_exported(source), context)
    return imported._replace(ask=_asking(source, imported.model))


def _read(document: Any, context: Context) -> Imported:
    described = document["features_info"]
    if described.get("ctrs"):
        raise unsupported(
            "CatBoost's CTR features",
            "Train with a one_hot_max_size as large as the longest list of categories.",
        )
    if described.get("text_features") or described.get("embedding_features"):
        raise unsupported("CatBoost's text and embedding features")
    scale, bias = document.get("scale_and_bias", (1, 0))
    classes, combine = _outputs(document["model_info"], bias if isinstance(bias, list) else [bias])
    inputs = _inputs(described, context)
    builder = Builder(inputs)
    numbers = {f["feature_index"]: f for f in described.get("float_features", ())}
    categories = {f["feature_index"]: f for f in described.get("categorical_features", ())}

    def ways_of(split: Any) -> Ways:
        """LEFT where the split's test fails."""
        if split["split_type"] == "OneHotFeature":
            column = categories[split["cat_feature_index"]]["flat_feature_index"]
            return builder.among(column, {split["value"] % _HASHES}, RIGHT, LEFT)
        feature = numbers[split["float_feature_index"]]
        missing = RIGHT if feature["nan_value_treatment"] == "AsTrue" else LEFT
        return builder.cut(feature["flat_feature_index"], split["border"], True, missing)

    trees = [_symmetric_tree(raw, ways_of, scale) for raw in document.get("oblivious_trees", ())]
    trees += [_nested_tree(raw, ways_of, scale) for raw in document.get("trees", ())]
    return Imported(Model(trees, builder.features, classes, combine=combine), inputs)


def _outputs(info: Any, bias: list[float]) -> tuple[list[Value] | None, Combine]:
    loss = info["params"]["loss_function"]["type"]
    if (link := _LINKS.get(loss)) is None:
        raise unsupported(f"the loss function {brief(loss)}", "Train with a usual one.")
    combine = Combine("sum", tuple(bias), link)
    if link in ("identity", "exp"):
        return None, combine
    if link == "sigmoid" and len(bias) == 2:
        raise unsupported("MultiClassOneVsAll on two classes", "Train with Logloss.")
    labels = info.get("class_params", {})
    places = labels.get("class_to_label", (0, 1))
    classes = [labels["class_names"][int(i)] if labels.get("class_names") else i for i in places]
    threshold = float(info.get("binclass_probability_threshold", 0.5))
    return classes, replace(combine, threshold=threshold)


def _inputs(described: Any, context: Context) -> Inputs:
    features = [*described.get("float_features", ()), *described.get("categorical_features", ())]
    features.sort(key=lambda feature: feature["flat_feature_index"])
    names = [feature.get("feature_id", "") for feature in features]
    is_named = all(names) and names != [str(index) for index in range(len(names))]
    inputs = context.inputs_for(names if is_named else None, len(names))
    known = {entry["value"]: entry["hash"] for entry in described.get("cat_features_hash", ())}
    columns: list[Column] = []
    for feature, column in zip(features, inputs.columns, strict=True):
        if "nan_value_treatment" in feature:
            columns.append((column.noting_gaps() if feature["has_nans"] else column).rounded())
        else:
            tested = {value % _HASHES for value in feature.get("values", ())}
            columns.append(_hashed(column, tested, known, context))
    return inputs.with_columns(columns)


def _hashed(column: Column, tested: set[int], known: dict[str, int], context: Context) -> Column:
    """A one-hot column. The model holds only hashes of the values that its splits test."""
    levels = (
        list(column.groups)
        if isinstance(column, Categories)
        else context.categories(column.name, has_gaps=False)
    )
    if levels is None:
        hashes = {name: known[name] for name in sorted(known) if known[name] in tested}
    else:
        # A pipeline's imputer may add a level that the table lacks.
        cells = dict.fromkeys([*levels, column.gap])
        levels = [cell for cell in cells if cell is not None and cell is not REFUSED]
        hashes = dict(zip(levels, _hashes([_word(level) for level in levels]), strict=True))
    if not tested <= set(hashes.values()):
        raise SourceError(
            f"CatBoost keeps only hashes of the categories of {brief(column.name)}. "
            "Pass the table that it was trained on with --data (in Python, data=)."
        )
    return column.encoded(hashes, REFUSED, -1) if hashes else column.with_gap(REFUSED)


def _word(cell: Any) -> str:
    """The text that CatBoost hashes. To it, True and 1.0 are both 1."""
    is_whole = isinstance(cell, bool) or (isinstance(cell, float) and cell.is_integer())
    return str(int(cell) if is_whole else cell)


def _hashes(words: list[str]) -> list[int]:
    """CatBoost shows its hashes only in the export of a model, so train the least there is."""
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


def _leaf(values: list[float], weight: float, scale: float) -> ScoreLeaf:
    # Weights are sums of sample weights, and whole where they count rows.
    rows = int(weight) if float(weight).is_integer() else None
    return ScoreLeaf(tuple(float(scale * value) for value in values), rows)


def _symmetric_tree(raw: Any, ways_of: Any, scale: float) -> Tree:
    """Each level has one test, and the test at level d sets bit d of the leaf's number."""
    levels = [ways_of(split) for split in raw["splits"] or ()]
    values, weights = raw["leaf_values"], raw["leaf_weights"]
    width = len(values) >> len(levels)

    def expand(place: tuple[int, int]) -> Leaf | list[tuple[Condition, tuple[int, int]]]:
        level, leaf = place
        if level == len(levels):
            return _leaf(values[leaf * width : (leaf + 1) * width], weights[leaf], scale)
        return [(condition, (level + 1, leaf | side << level)) for condition, side in levels[level]]

    return build_tree((0, 0), expand, 2 * len(weights))


def _nested_tree(root: Any, ways_of: Any, scale: float) -> Tree:
    def expand(node: Any) -> Leaf | list[tuple[Condition, Any]]:
        if "split" not in node:
            value = node["value"]
            return _leaf(value if isinstance(value, list) else [value], node["weight"], scale)
        children = node["left"], node["right"]
        return [(condition, children[side]) for condition, side in ways_of(node["split"])]

    return build_tree(root, expand, 1 << 17)


def _asking(source: Any, model: Model) -> Ask:
    def ask(rows: Any) -> tuple[Any, Any]:
        import pandas as pd

        frame = pd.DataFrame(rows.toarray() if hasattr(rows, "toarray") else rows)
        for index in source.get_cat_feature_indices():
            frame[frame.columns[index]] = [_word(cell) for cell in frame.iloc[:, index]]
        if model.classes is not None:
            return source.predict(frame, "Class"), source.predict(frame, "Probability")
        is_exp = model.combine is not None and model.combine.link == "exp"
        # A ranker's own predict takes no kind of output.
        predict = library("catboost", "checking the import").CatBoost.predict
        return predict(source, frame, "Exponent" if is_exp else "RawFormulaVal"), None

    return ask
