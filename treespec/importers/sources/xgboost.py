"""XGBoost: a Booster, a scikit-learn wrapper, or a saved JSON or UBJSON file."""

import json
import math
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from itertools import pairwise
from typing import Any

from treespec.errors import brief
from treespec.importers.asking import Ask, asking, booster_answers
from treespec.importers.builder import LEFT, RIGHT, Builder, build_tree
from treespec.importers.columns import Column, from_pandas, noting_gaps
from treespec.importers.context import Context, Inputs
from treespec.importers.errors import SourceError, check_fitted, unsupported
from treespec.importers.source import File, Imported, is_a, library
from treespec.model import Combine, Condition, Leaf, Model, ScoreLeaf, Tree, Value
from treespec.model.combine import Link
from treespec.model.floats import above, cut_at, to_float32

_OBJECTIVES: dict[Link, str] = {
    "identity": "reg:squarederror reg:linear reg:squaredlogerror reg:pseudohubererror "
    "reg:absoluteerror reg:quantileerror binary:logitraw rank:pairwise rank:ndcg rank:map",
    "sigmoid": "binary:logistic reg:logistic",
    "softmax": "multi:softprob multi:softmax",
    "exp": "count:poisson reg:gamma reg:tweedie survival:cox survival:aft",
    "step": "binary:hinge",
}
_LINKS = {objective: link for link, names in _OBJECTIVES.items() for objective in names.split()}
# base_score is stored as a prediction, except where that cannot be undone.
_MARGINS: dict[Link, Callable[[float], float]] = {
    "sigmoid": lambda share: math.log(share / (1 - share)),
    "exp": math.log,
}
_INTEGER_TYPES = dict(enumerate((f"{u}int{n}" for n in (8, 16, 32, 64) for u in ("", "u")), 9))
_FLOAT32_TOLERANCE, _DRIFT_PER_TREE = 1e-5, 5e-7
_UBJSON_START = b"{L"


def recognises(source: object) -> bool:
    if isinstance(source, File):
        return source.content.startswith(_UBJSON_START) or (
            "version" in source.json and isinstance(source.json.get("learner"), dict)
        )
    return is_a(source, "xgboost", "Booster", "XGBModel")


def read(source: Any, context: Context) -> Imported:
    if isinstance(source, File):
        document = source.json
        if not document:
            xgboost = library("xgboost", "reading XGBoost's binary format")
            document = _document(xgboost.Booster(model_file=bytearray(source.content)))
        wrapper = json.loads(document["learner"].get("attributes", {}).get("scikit_learn", "{}"))
        return _read(document, context, wrapper.get("_estimator_type"), context.missing)
    if is_a(source, "xgboost", "Booster"):
        imported = _read(_document(source), context, None, context.missing)
        return imported._replace(ask=_asking_booster(source, imported.model, context.missing))
    check_fitted(source, source.__sklearn_is_fitted__())
    if callable(source.objective):
        raise unsupported("a custom objective", "Train with one of XGBoost's own.")
    role = "classifier" if is_a(source, "xgboost", "XGBClassifier") else "regressor"
    imported = _read(_document(source.get_booster()), context, role, source.missing)
    return imported._replace(ask=asking(source, role == "classifier"))


def _document(booster: Any) -> Any:
    try:
        return json.loads(booster.save_raw("json"))
    except ValueError:
        raise SourceError("this Booster is not trained. Train it, or load a model.") from None


def _read(document: Any, context: Context, role: str | None, marker: Any) -> Imported:
    """``role`` is that of the scikit-learn wrapper, if any, and ``marker`` stands for a gap."""
    learner = document["learner"]
    booster = learner["gradient_booster"]
    if booster["name"] == "gblinear":
        raise unsupported("the booster gblinear, which has no trees,", "Use gbtree or dart.")
    forest = booster.get("gbtree", booster)["model"]
    classes, combine = _outputs(learner, role)
    raw_trees = forest["trees"][: _trees_in_use(learner, forest) if role else None]
    weights = booster.get("weight_drop") or forest.get("weight_drop") or [1] * len(raw_trees)
    inputs = _inputs(document, forest, raw_trees, context, marker)
    builder, trees = Builder(inputs), []
    for raw, weight, group in zip(raw_trees, weights, forest["tree_info"], strict=False):
        by_class = combine.link == "softmax" and "leaf_weights" not in raw
        trees.append(_tree(raw, weight, builder, group if by_class else None))
    model = Model(trees, builder.features, classes, combine=combine)
    # XGBoost sums in float32, and so drifts a little with each tree.
    drift = _DRIFT_PER_TREE * len(trees) / model.outputs.width
    return Imported(model, inputs, tolerance=max(_FLOAT32_TOLERANCE, drift))


def _outputs(learner: Any, role: str | None) -> tuple[list[Value] | None, Combine]:
    objective, settings = learner["objective"]["name"], learner["learner_model_param"]
    link = _LINKS.get(objective)
    if link is None or (role == "classifier" and link in ("identity", "exp")):
        raise unsupported(f"the objective {brief(objective)}", "Train with a usual one.")
    if int(settings.get("num_target", 1)) > 1:
        raise unsupported("a model with several targets", "Fit one model for each target.")
    width = max(1, int(settings["num_class"]))
    base = [float(number) for number in settings["base_score"].strip("[]").split(",")]
    if link in _MARGINS:
        base = [_MARGINS[link](to_float32(number)) for number in base]
    is_number = link in ("identity", "exp") or (
        link == "sigmoid" and (role == "regressor" if role else objective == "reg:logistic")
    )
    classes: list[Value] | None = None if is_number else list(range(max(2, width)))
    return classes, Combine("sum", tuple(base * width if len(base) == 1 else base), link)


def _trees_in_use(learner: Any, forest: Any) -> int | None:
    """After early stopping, a wrapper uses the rounds up to the best, and a Booster all."""
    best = learner["attributes"].get("best_iteration")
    if best is None:
        return None
    per_round = int(forest["gbtree_model_param"].get("num_parallel_tree", 1))
    per_round *= int(max(forest["tree_info"])) + 1
    return (int(best) + 1) * per_round


def _inputs(
    document: Any, forest: Any, raw_trees: Sequence[Any], context: Context, marker: Any
) -> Inputs:
    learner = document["learner"]
    count = int(learner["learner_model_param"]["num_feature"])
    inputs = context.inputs_for(learner.get("feature_names"), count)
    columns = [column.rounded() for column in inputs.columns]
    seen: set[int] = set()
    codes: dict[int, set[int]] = {}
    for raw in raw_trees:
        tested = raw["split_indices"]
        for node, members in _category_sets(raw).items():
            codes.setdefault(tested[node], set()).update(members)
        sides = zip(tested, raw["default_left"], raw["left_children"], strict=True)
        seen.update(column for column, goes_left, child in sides if goes_left and child >= 0)
    encodings = forest.get("cats", {}).get("enc") or [{}] * count
    for index, encoding in enumerate(encodings):
        if encoding.get("values"):
            columns[index] = _named(columns[index], encoding, document["version"], context)
        elif index in codes:
            columns[index] = columns[index].coded(range(max(codes[index]) + 1))
    columns = noting_gaps(columns, seen)
    if marker is not None and marker == marker:
        single = to_float32(marker)
        span = above(cut_at(single, False, True)), cut_at(single, True, True)
        columns = [column.with_hole(*span, None) for column in columns]
    if inputs.is_sparse:
        # What a sparse matrix leaves out is missing to XGBoost, not zero.
        columns = [column.with_hole(0.0, 0.0, None) for column in columns]
    return inputs.with_columns(columns)


def _named(column: Column, encoding: Any, version: list[int], context: Context) -> Column:
    """A column that was a pandas category, whose levels XGBoost has stored."""
    if "offsets" not in encoding:
        return from_pandas(column, encoding["values"], _INTEGER_TYPES[encoding["type"]])
    stored = bytes(byte & 0xFF for byte in encoding["values"])
    spans = list(pairwise(encoding["offsets"]))
    if stored.isascii() or version >= [3, 4]:
        with suppress(UnicodeDecodeError):
            return from_pandas(column, [stored[start:stop].decode() for start, stop in spans])
    # Older releases keep as many bytes as the levels have characters, which cuts them short.
    levels = list(map(str, context.categories(column.name) or ()))
    lengths_agree = [len(level) for level in levels] == [stop - start for start, stop in spans]
    if not lengths_agree or not "".join(levels).encode().startswith(stored):
        raise SourceError(
            f"XGBoost before 3.4 garbles category names that are not ASCII, as in "
            f"{brief(column.name)}. Pass the training table with --data (in Python, data=)."
        )
    return from_pandas(column, levels)


def _category_sets(raw: Any) -> dict[int, set[int]]:
    keys = ("categories_nodes", "categories_segments", "categories_sizes")
    segments = zip(*(raw.get(key, ()) for key in keys), strict=True)
    return {node: set(raw["categories"][start : start + size]) for node, start, size in segments}


def _tree(raw: Any, weight: float, builder: Builder, output: Value | None) -> Tree:
    lefts, rights, numbers = raw["left_children"], raw["right_children"], raw["split_conditions"]
    columns, gaps_go_left, category_sets = (
        raw["split_indices"],
        raw["default_left"],
        _category_sets(raw),
    )
    width = int(raw["tree_param"]["size_leaf_vector"])

    def expand(node: int) -> Leaf | list[tuple[Condition, int]]:
        if lefts[node] < 0:
            if width <= 1:
                return ScoreLeaf((float(numbers[node]) * weight,))
            start = rights[node] * width
            return ScoreLeaf(tuple(s * weight for s in raw["leaf_weights"][start : start + width]))
        children, missing = (lefts[node], rights[node]), LEFT if gaps_go_left[node] else RIGHT
        if node in category_sets:
            ways = builder.among(columns[node], category_sets[node], RIGHT, missing)
        else:
            ways = builder.cut(columns[node], to_float32(numbers[node]), False, missing)
        return [(condition, children[side]) for condition, side in ways]

    return build_tree(0, expand, len(lefts), output)


def _asking_booster(booster: Any, model: Model, marker: float | None) -> Ask:
    predict = partial(booster.inplace_predict, missing=math.nan if marker is None else marker)

    def ask(rows: Any) -> tuple[Any, Any]:
        if model.combine is not None and model.combine.link == "softmax":
            import numpy as np

            # multi:softmax gives no probabilities of its own.
            margins = predict(rows, predict_type="margin").astype(float)
            powers = np.exp(margins - margins.max(axis=1, keepdims=True))
            return margins.argmax(axis=1), powers / powers.sum(axis=1, keepdims=True)
        return booster_answers(predict(rows), model)

    return ask
