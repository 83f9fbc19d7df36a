"""XGBoost: a Booster, a scikit-learn wrapper, or a saved JSON or UBJSON file."""

import copy
import json
import math
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple

from treespec.errors import OptionError, brief
from treespec.importers.builder import Builder
from treespec.importers.context import Context, Inputs
from treespec.importers.errors import SourceError, check_fitted, damaged, unsupported
from treespec.importers.overrides import refuse_overrides
from treespec.importers.predictors import Predictor, booster_answers, on_sparse_rows
from treespec.importers.source import File, Imported, is_a
from treespec.importers.source_trees import read_trees
from treespec.importers.sources.xgboost import ubjson
from treespec.importers.sources.xgboost.categories import with_categories
from treespec.importers.sources.xgboost.missing import (
    check_zeros_are_values,
    missing_marker,
    with_missing_values,
)
from treespec.importers.sources.xgboost.trees import check_tree, has_vector_leaves, source_tree
from treespec.importers.user_rows import is_sparse_matrix
from treespec.model import Combine, Model, Value
from treespec.model.combine import Link
from treespec.model.floats import to_float32

OPTIONS = ("missing", "rounds", "category_codes")

_OBJECTIVES: dict[Link, str] = {
    "identity": "reg:squarederror reg:linear reg:squaredlogerror reg:pseudohubererror "
    "reg:absoluteerror reg:quantileerror reg:expectileerror binary:logitraw "
    "rank:pairwise rank:ndcg rank:map",
    "sigmoid": "binary:logistic reg:logistic",
    "softmax": "multi:softprob multi:softmax",
    "exp": "count:poisson reg:gamma reg:tweedie survival:cox survival:aft",
    "step": "binary:hinge",
}
_LINKS = {objective: link for link, names in _OBJECTIVES.items() for objective in names.split()}
# base_score is stored as a prediction, except where that cannot be undone.
_MARGINS: dict[Link, Callable[[float], float]] = {
    "sigmoid": lambda probability: math.log(probability / (1 - probability)),
    "exp": math.log,
}
_FLOAT32_TOLERANCE, _DRIFT_PER_TREE = 1e-5, 5e-7
_UBJSON_START = b"{L" + len("learner").to_bytes(8, "big") + b"learner"


class _Wrapper(NamedTuple):
    """What a scikit-learn wrapper knows and its Booster does not. None stands for unknown.

    ``role`` is "classifier" or "regressor".
    """

    role: str | None = None
    missing: float | None = None
    classes: Sequence[Value] = ()


def recognises(source: object) -> bool:
    if isinstance(source, File):
        if source.content.startswith(_UBJSON_START):
            return True
        learner = source.json.get("learner")
        # What save_config writes has the same outline, but no trees.
        is_model = isinstance(learner, dict) and "learner_train_param" not in learner
        return is_model and "version" in source.json
    return is_a(source, "xgboost", "Booster", "XGBModel")


def read(source: Any, context: Context) -> Imported:
    if isinstance(source, File):
        document = source.json or ubjson.loads(source.content)
        wrapper = _saved_wrapper(document)
        rounds = context.rounds or ("best" if wrapper.role else None)
        return _read(document, wrapper, rounds, context)
    refuse_overrides(source)
    if is_a(source, "xgboost", "Booster"):
        document = _document(source)
        wrapper = _Wrapper(missing=_saved_wrapper(document).missing)
        rounds, predictor_of = context.rounds or "all", _booster_predictor
    else:
        check_fitted(source, source.__sklearn_is_fitted__())
        document = _document(source.get_booster())
        role = "classifier" if is_a(source, "xgboost", "XGBClassifier") else "regressor"
        wrapper = _Wrapper(role, math.nan if source.missing is None else source.missing)
        rounds, predictor_of = context.rounds or "best", _wrapper_predictor
    # The library no longer reads this, so it says nothing of how a live model predicts.
    document["learner"]["attributes"].pop("best_ntree_limit", None)
    imported = _read(document, wrapper, rounds, context)
    best = _best_rounds(document["learner"])
    total = (source.get_booster() if wrapper.role else source).num_boosted_rounds()
    n_rounds = min(best, total) if best and rounds == "best" else total
    marker = missing_marker(wrapper.missing, context.missing)
    predict = predictor_of(source, imported.model, marker, n_rounds)
    if context.inputs is None and is_sparse_matrix(context.raw_data):
        predict = on_sparse_rows(predict, "float32")
    return imported._replace(predict=predict)


def _document(booster: Any) -> Any:
    try:
        return json.loads(booster.save_raw("json"))
    except ValueError:
        raise SourceError("this Booster is not trained. Train it, or load a model.") from None


def split_arrays(estimator: Any) -> Iterator[tuple[list[int], list[float]]]:
    """For each tree of a live wrapper, its nodes' columns and thresholds. A leaf's column is -1."""
    forest = _forest(_document(estimator.get_booster())["learner"]["gradient_booster"])
    for raw in forest.get("trees", ()):
        pairs = zip(raw["split_indices"], raw["left_children"], strict=True)
        yield [column if left >= 0 else -1 for column, left in pairs], raw["split_conditions"]


def _forest(booster: Any) -> Any:
    return booster.get("gbtree", booster)["model"]


def _saved_wrapper(document: Any) -> _Wrapper:
    """A wrapper's file names its role. Before 2.0, it also holds the wrapper's attributes."""
    saved = json.loads(document["learner"].get("attributes", {}).get("scikit_learn", "{}"))
    if not saved:
        return _Wrapper()
    role = saved.get("_estimator_type", "classifier" if "classes_" in saved else "regressor")
    return _Wrapper(role, saved.get("missing"), saved.get("classes_", ()))


def _read(document: Any, wrapper: _Wrapper, rounds: str | None, context: Context) -> Imported:
    """``rounds`` is "best" or "all", or None where neither the source nor the user has said."""
    learner = document["learner"]
    booster = learner["gradient_booster"]
    if booster["name"] == "gblinear":
        raise unsupported("the booster gblinear, which has no trees", "Use gbtree or dart.")
    forest = _forest(booster)
    classes, combine = _outputs(learner, wrapper)
    factors = _tree_factors(booster, forest)
    _check_forest(learner, forest, factors)
    if context.rounds == "best" and _best_rounds(learner) is None:
        raise OptionError(
            "this model records no best round, as it was trained without early stopping. "
            "Leave out --rounds (in Python, rounds=)."
        )
    raw_trees = forest["trees"][: _trees_in_use(learner, forest, rounds)]
    inputs = _inputs(document, forest, raw_trees, wrapper, context)
    builder, sources = Builder(inputs), []
    for raw, factor, group in zip(raw_trees, factors, forest["tree_info"], strict=False):
        is_for_one_class = combine.link == "softmax" and not has_vector_leaves(raw)
        output = classes[group] if classes and is_for_one_class else None
        sources.append(source_tree(raw, factor, output))
    trees = read_trees(builder, sources)
    model = Model(trees, builder.features, classes, combine=combine)
    # XGBoost sums in float32, and so drifts a little with each tree.
    drift = _DRIFT_PER_TREE * len(trees) / model.outputs.width
    return Imported(model, inputs, tolerance=max(_FLOAT32_TOLERANCE, drift))


def _tree_factors(booster: Any, forest: Any) -> Sequence[float]:
    """What dart multiplies each tree by."""
    factors = booster["weight_drop"] if "gbtree" in booster else forest.get("weight_drop")
    return factors or [1] * len(forest["trees"])


def _check_forest(learner: Any, forest: Any, factors: Sequence[float]) -> None:
    count, groups = int(forest["gbtree_model_param"]["num_trees"]), forest["tree_info"]
    if not len(forest["trees"]) == len(groups) == len(factors) == count:
        raise damaged(f"it should have {count} trees, and a class and a weight for each")
    if min(groups, default=0) < 0:
        raise damaged("a tree is for a class that the model does not have")
    n_features = int(learner["learner_model_param"]["num_feature"])
    if len(learner.get("feature_names", ())) not in (0, n_features):
        raise damaged(f"it should have a name for each of its {n_features} columns")
    for position, raw in enumerate(forest["trees"]):
        check_tree(raw, position, n_features)


def _outputs(learner: Any, wrapper: _Wrapper) -> tuple[list[Value] | None, Combine]:
    objective, settings = learner["objective"]["name"], learner["learner_model_param"]
    link, role = _LINKS.get(objective), wrapper.role
    if link is None or (role == "classifier" and link in ("identity", "exp")):
        raise unsupported(f"the objective {brief(objective)}", "Train with a usual one.")
    if int(settings.get("num_target", 1)) > 1:
        raise unsupported("a model with several targets", "Fit one model for each target.")
    width = max(1, int(settings["num_class"]))
    base = [float(number) for number in settings["base_score"].strip("[]").split(",")]
    if link in _MARGINS:
        base = [_MARGINS[link](to_float32(number)) for number in base]
    is_regressor = role == "regressor" if role else objective == "reg:logistic"
    is_number = link in ("identity", "exp") or (link == "sigmoid" and is_regressor)
    classes: list[Value] | None = None if is_number else list(range(max(2, width)))
    if classes and len(wrapper.classes) == len(classes) and list(wrapper.classes) != classes:
        classes = list(wrapper.classes)
    return classes, Combine("sum", tuple(base * width if len(base) == 1 else base), link)


def _best_rounds(learner: Any) -> int | None:
    """The number of rounds up to the best, if the model records it."""
    best = learner.get("attributes", {}).get("best_iteration")
    return None if best is None else int(best) + 1


def _trees_in_use(learner: Any, forest: Any, rounds: str | None) -> int:
    """After early stopping, a wrapper uses the rounds up to the best, and a Booster all."""
    total, best = len(forest["trees"]), _best_rounds(learner)
    if best is None or rounds == "all":
        return total
    # Before 1.6, only best_ntree_limit shows how many trees a round grows for each class. It is
    # stale, and then smaller than this, if a later release has trained the model further.
    per_class = max(
        best * int(forest["gbtree_model_param"].get("num_parallel_tree", 1)),
        int(learner["attributes"].get("best_ntree_limit", 0)),
    )
    up_to_best = per_class * (int(max(forest["tree_info"], default=0)) + 1)
    if up_to_best < total and rounds is None:
        raise SourceError(
            f"early stopping found the first {up_to_best} of this model's {total} trees best. "
            "XGBClassifier and XGBRegressor predict with those, and a Booster with all. Pass "
            '--rounds best or --rounds all (in Python, rounds="best" or rounds="all").'
        )
    return min(up_to_best, total)


def _inputs(
    document: Any, forest: Any, raw_trees: Sequence[Any], wrapper: _Wrapper, context: Context
) -> Inputs:
    learner = document["learner"]
    count = int(learner["learner_model_param"]["num_feature"])
    inputs = context.inputs_for(learner.get("feature_names") or None, count)
    inputs = inputs.with_columns([column.rounded() for column in inputs.columns])
    inputs = inputs.with_columns(with_categories(inputs, document, forest, raw_trees, context))
    marker = missing_marker(wrapper.missing, context.missing)
    # XGBoost notes the types of a frame's columns, and a frame is never sparse to it.
    was_frame = bool(learner.get("feature_types"))
    is_settled = (
        context.missing is not None
        or not math.isnan(marker)
        or inputs.is_sparse
        or is_sparse_matrix(context.raw_data)
        or (wrapper.missing is not None and (was_frame or inputs.by_name))
    )
    if not is_settled:
        check_zeros_are_values(inputs, raw_trees, was_frame, context)
    return inputs.with_columns(with_missing_values(inputs, raw_trees, marker, context))


def _wrapper_predictor(source: Any, model: Model, marker: float, n_rounds: int) -> Predictor:
    wrapper = source
    if source.missing != marker and not math.isnan(marker):
        wrapper = copy.copy(source)
        wrapper.missing = marker
    # Unless the user chose other rounds, the wrapper's own choice is part of what is checked.
    own_rounds = getattr(wrapper, "best_iteration", n_rounds - 1) + 1
    options = {} if own_rounds == n_rounds else {"iteration_range": (0, n_rounds)}
    is_classifier = model.classes is not None and hasattr(wrapper, "predict_proba")

    def predict(rows: Any) -> tuple[Any, Any]:
        probabilities = wrapper.predict_proba(rows, **options) if is_classifier else None
        return wrapper.predict(rows, **options), probabilities

    return predict


def _booster_predictor(source: Any, model: Model, marker: float, n_rounds: int) -> Predictor:
    in_place = partial(source.inplace_predict, missing=marker, iteration_range=(0, n_rounds))

    def predict(rows: Any) -> tuple[Any, Any]:
        if model.combine is not None and model.combine.link == "softmax":
            import numpy as np

            # multi:softmax gives no probabilities of its own.
            margins = in_place(rows, predict_type="margin").astype(float)
            powers = np.exp(margins - margins.max(axis=1, keepdims=True))
            return margins.argmax(axis=1), powers / powers.sum(axis=1, keepdims=True)
        return booster_answers(in_place(rows), model)

    return predict
