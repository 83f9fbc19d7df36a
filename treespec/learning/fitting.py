"""``fit``: a table becomes a model."""

import inspect
import logging
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any, Never

from treespec.errors import OptionError
from treespec.jit import thread_count
from treespec.learning.assembly import assemble
from treespec.learning.dataset import Dataset
from treespec.learning.growing import grow
from treespec.learning.preparing import Prepared, Roles, prepare
from treespec.learning.pruning import prune_at_alpha, within_limits
from treespec.learning.settings import Settings, check_keywords
from treespec.learning.validation import CrossValidation, cross_validate
from treespec.model import Model, Tree

if TYPE_CHECKING:
    from treespec.learning.report import FitReport

logger = logging.getLogger("treespec")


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
    prune: str = "auto",
    bins: int | None = None,
    drop: Iterable[str] | str | None = None,
    keep: Iterable[str] | str | None = None,
    categorical: Iterable[str] | str | None = None,
    ordered: Mapping[str, Iterable[Any] | str] | None = None,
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
        y: The target's values, one for each row, where ``target`` does not name its column.
        algorithm: "cart" (two-way splits), "id3" or "c4.5" (a branch for each category).
        criterion: "gini" (CART's default) or "entropy" (ID3's).
        task: "classification" or "regression"; by default it follows from the target.
        metric: What pruning judges a tree by: "brier", "log_loss", "auc" or "accuracy"; in
            regression, "rmse" or "mae".
        cost: The cost of missing a class, such as ``{"bad": 10}``; any other costs 1. It picks
            the leaves' labels, and leaves their counts and probabilities true.
        max_depth, max_leaves, min_samples_split, min_samples_leaf: Limits on the tree's size.
            ``min_samples_leaf`` may be a fraction of the rows, such as 0.02.
        min_gain: A node stays a leaf if its best split lowers its impurity by less.
        prune: "auto" prunes CART by cross-validation and C4.5 by expected errors; or "none".
        bins: Cut numbers with more distinct values than this into that many equal intervals.
        drop, keep, categorical: Columns to leave out, to use although they look like
            identifiers, and to take as categories although they hold numbers.
        ordered: For each ordered category, its values from the lowest up, or "sorted". A column
            of pandas' ordered dtype needs no mention.
        weights: A column's name, or one weight for each row.
        class_weight: "balanced", or a weight for each class.
        seed: Decides the folds of the cross-validation.
        threads: By default, every core.
    """
    check_keywords(unknown, list(inspect.signature(fit).parameters)[:-1])
    settings = Settings(
        algorithm,
        criterion,
        max_depth,
        max_leaves,
        min_samples_split,
        min_samples_leaf,
        min_gain,
        prune,
        bins,
        seed,
        metric,
        cost,
    )
    roles = Roles(
        one_target(y, target), task, drop, keep, categorical, weights, class_weight, ordered
    )
    n_threads = thread_count(threads)
    prepared = prepare(data, roles, settings, n_threads)
    settings = settings.for_target(prepared.data.classes, prepared.target)
    for remark in prepared.remarks:
        logger.warning(remark)
    tree, _ = learn(prepared.data, settings, n_threads)
    return model_of(tree, prepared, settings)


def fit_with_report(
    data: Any, roles: Roles, settings: Settings, threads: int | None = None
) -> "FitReport":
    """As ``fit``, with what was decided and a cross-validated score."""
    from treespec.learning.report import FitReport

    n_threads = thread_count(threads)
    prepared = prepare(data, roles, settings, n_threads)
    settings = settings.for_target(prepared.data.classes, prepared.target)
    tree, validation = learn(prepared.data, settings, n_threads, wants_score=True)
    return FitReport(model_of(tree, prepared, settings), prepared, settings, validation)


def one_target(y: Any, target: Any) -> Any:
    if y is not None and target is not None:
        raise OptionError("the target is given twice. Pass either its values or target=.")
    return target if y is None else y


def learn(
    data: Dataset, settings: Settings, threads: int = 1, wants_score: bool = False
) -> tuple[Tree, CrossValidation | None]:
    """Grow and prune. It cross-validates if pruning needs that, or if the score is wanted."""
    validation = None
    if (settings.prunes_by_folds or wants_score) and len(data) > 1:
        validation = cross_validate(data, settings, threads)
    ccp_alpha = validation.ccp_alpha if validation else None
    return pruned_tree(data, settings, ccp_alpha, threads), validation


def pruned_tree(data: Dataset, settings: Settings, ccp_alpha: float | None, threads: int) -> Tree:
    """Grow on all the rows, and prune with ``ccp_alpha`` unless it is None."""
    grown = grow(data, settings, threads=threads)
    splits = within_limits(grown, settings)
    if ccp_alpha is not None:
        splits = prune_at_alpha(grown, splits, ccp_alpha)
    return assemble(grown, splits)


def model_of(tree: Tree, prepared: Prepared, settings: Settings) -> Model:
    data, training = prepared.data, settings.stated() | prepared.training
    features = [column.feature for column in data.columns]
    return Model(tree, features, data.classes, prepared.target, training=training, check=False)
