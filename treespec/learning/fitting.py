"""``fit``: a table becomes a model."""

import dataclasses
import inspect
import logging
from collections.abc import Callable, Iterable, Mapping
from typing import Any, NamedTuple, Never

from treespec.errors import OptionError
from treespec.files import PathLike
from treespec.jit import thread_count
from treespec.learning.advice import advice
from treespec.learning.assembly import assemble
from treespec.learning.growing import grow
from treespec.learning.preparing import Prepared, Roles, prepare
from treespec.learning.pruning import prune_at_alpha, within_limits
from treespec.learning.settings import Settings, check_keywords
from treespec.learning.validation import CrossValidation, cross_validate, given_alpha
from treespec.model import Model, Tree


def fit(
    data: Any,
    y: Any = None,
    *,
    target: str | None = None,
    algorithm: str = "cart",
    criterion: str | None = None,
    task: str | None = None,
    metric: str | None = None,
    cost: Mapping[Any, float] | None = None,
    max_depth: int | None = None,
    max_leaves: int | None = None,
    min_samples_split: int | None = None,
    min_samples_leaf: float | None = None,
    min_gain: float | None = None,
    prune: str | float = "auto",
    bins: int | None = None,
    drop: Iterable[str] | str | None = None,
    keep: Iterable[str] | str | None = None,
    categorical: Iterable[str] | str | None = None,
    ordered: Mapping[str, Iterable[Any] | str] | None = None,
    group: Any = None,
    policy: "PathLike | Iterable[str] | None" = None,
    weights: Any = None,
    class_weight: Mapping[Any, float] | str | None = None,
    seed: int = 0,
    threads: int | None = None,
    **unknown: Never,
) -> Model:
    """Learn a tree from a table. Numbers, categories and missing values need no preprocessing.

    The same rows give the same model, in any order and with any number of threads.

    Args:
        data: A DataFrame, the path of a table, or an array of rows.
        y: The values to predict, one for each row and in the same order, as in scikit-learn.
        target: The name of the column to predict, in place of ``y``.
        algorithm: "cart" (two-way splits), "id3" or "c4.5" (a branch for each category).
        criterion: "gini" or "entropy", as in the textbooks. By default, CART lowers entropy if
            it is pruned for probabilities and otherwise Gini.
        task: "classification" or "regression"; by default it follows from the target.
        metric: What cross-validation selects by: "brier" (the default), "log_loss", "auc" or
            "accuracy"; in regression, "rmse" (the default) or "mae".
        cost: The cost of missing a class, such as ``{"bad": 10}``; any other costs 1. It picks
            the leaves' labels, and leaves their counts and probabilities true.
        max_depth, max_leaves, min_samples_split, min_samples_leaf: Limits on the tree's size.
            ``min_samples_leaf`` may be a fraction of the rows, such as 0.02.
        min_gain: A node stays a leaf if its best split lowers its impurity by less.
        prune: "auto" prunes CART by cross-validation and C4.5 by expected errors, and "none"
            nothing. "cv" prunes any algorithm as CART is. A number is the penalty for each leaf.
        bins: Cut numbers with more distinct values than this into that many equal intervals.
        drop, keep, categorical: Columns to leave out, to use although they look like
            identifiers, and to take as categories although they hold numbers.
        ordered: For each ordered category, its values from the lowest up, or "sorted". A column
            of pandas' ordered dtype needs no mention.
        group: A column's name, or one value for each row. Rows that agree in it, such as one
            customer's, are held out together.
        policy: A file's path, or a list of statements, as for ``check``. The tree is grown so
            that it keeps them, and is proven to.
        weights: A column's name, or one weight for each row.
        class_weight: "balanced", or a weight for each class.
        seed: Decides the folds of the cross-validation.
        threads: By default, every core.

    Returns:
        The model. For its cross-validated scores too, call ``fit_report`` with the same arguments.
    """
    if unknown:
        check_keywords(unknown, _keywords_of(fit))
    settings = Settings(
        algorithm=algorithm,
        criterion=criterion,
        max_depth=max_depth,
        max_leaves=max_leaves,
        min_samples_split=min_samples_split,
        min_samples_leaf=min_samples_leaf,
        min_gain=min_gain,
        prune=prune,
        bins=bins,
        seed=seed,
        metric=metric,
        cost=cost,
    )
    roles = Roles(
        target=_one_target(y, target),
        task=task,
        drop=drop,
        keep=keep,
        categorical=categorical,
        weights=weights,
        class_weight=class_weight,
        ordered=ordered,
        group=group,
        policy=policy,
    )
    n_threads = thread_count(threads)
    prepared = prepare(data, roles, settings, n_threads)
    log_remarks(prepared.remarks)
    fitted = fit_prepared(prepared, settings, n_threads)
    log_remarks(fitted.advice)
    return fitted.model


def log_remarks(remarks: Iterable[str]) -> None:
    for remark in remarks:
        logging.getLogger("treespec").warning(remark)


class Fitted(NamedTuple):
    """A model, and how it came about.

    Attributes:
        settings: With the defaults that depend on the data filled in.
        ccp_alpha: What it was pruned with, as ``prune_at_alpha`` takes it.
        advice: Remarks for the user.
    """

    model: Model
    settings: Settings
    ccp_alpha: float | None
    validation: CrossValidation | None
    advice: list[str]


def fit_prepared(
    prepared: Prepared, settings: Settings, threads: int, wants_scores: bool = False
) -> Fitted:
    """Grow and prune. It cross-validates if pruning needs that, or if scores are wanted."""
    data, validation = prepared.data, None
    settings = settings.for_data(data, prepared.target)
    if (settings.prunes_by_folds or wants_scores) and data.n_groups > 1:
        also = []
        if wants_scores and data.classes is not None:
            also = ["auc", "accuracy", *(["cost"] if settings.cost else [])]
        if prepared.policy and prepared.policy.constraints:
            from treespec.learning.policies.validation import cross_validate_keeping

            validation = cross_validate_keeping(prepared.policy, data, settings, threads, also)
        else:
            validation = cross_validate(data, settings, threads, also)
    return grow_and_prune(prepared, settings, validation, threads)


def grow_and_prune(
    prepared: Prepared, settings: Settings, validation: CrossValidation | None, threads: int
) -> Fitted:
    """Grow on all the rows, and prune as the settings say or as ``validation`` has chosen."""
    data = prepared.data
    ccp_alpha = validation.ccp_alpha if validation else given_alpha(data, settings)
    if prepared.policy and prepared.policy.constraints:
        from treespec.learning.policies.fitting import remarks_on, tree_keeping

        tree, was_pruned = tree_keeping(prepared.policy, data, settings, ccp_alpha)
        model = _model_of(tree, prepared, settings)
        remarks = [*advice(model, settings, was_pruned), *remarks_on(tree)]
        return Fitted(model, settings, ccp_alpha, validation, remarks)
    grown = grow(data, settings, threads=threads)
    splits = unpruned = within_limits(grown, settings)
    if ccp_alpha is not None:
        splits = prune_at_alpha(grown, splits, ccp_alpha)
    elif settings.prunes_by_errors:
        unpruned = within_limits(grown, dataclasses.replace(settings, prune="none"))
    tree = assemble(grown, splits)
    if prepared.policy:
        from treespec.learning.policies.fitting import without_needless

        tree = without_needless(tree, data, settings)
    model = _model_of(tree, prepared, settings)
    was_pruned = bool((splits != unpruned).any())
    return Fitted(model, settings, ccp_alpha, validation, advice(model, settings, was_pruned))


def _model_of(tree: Tree, prepared: Prepared, settings: Settings) -> Model:
    data, training = prepared.data, settings.stated() | prepared.training
    features = [column.feature for column in prepared.columns]
    model = Model(tree, features, data.classes, prepared.target, training=training, check=False)
    if prepared.policy:
        prepared.policy.prove(model)
    return model


def roles_and_settings(
    y: Any, target: Any, keywords: Mapping[str, Any], caller: Callable[..., Any]
) -> tuple[Roles, Settings]:
    """Sort ``fit``'s keywords, for a ``caller`` that takes any of them besides its own."""
    role_names = [field.name for field in dataclasses.fields(Roles) if field.name != "target"]
    setting_names = [field.name for field in dataclasses.fields(Settings)]
    check_keywords(keywords, [*_keywords_of(caller), *setting_names, *role_names])
    roles = {name: keywords[name] for name in role_names if name in keywords}
    return Roles(_one_target(y, target), **roles), Settings.from_training(keywords)


def _keywords_of(function: Callable[..., Any]) -> list[str]:
    parameters = inspect.signature(function).parameters.values()
    return [own.name for own in parameters if own.kind != own.VAR_KEYWORD]


def _one_target(y: Any, target: Any) -> Any:
    if y is not None and target is not None:
        raise OptionError("the target is given twice. Pass either its values or target=.")
    return target if y is None else y
