"""Leaving out the numbers that a step turns into NaN, where following them copies too many nodes.

After an imputer, a logarithm turns negative numbers into NaN, which the trees may send down another
branch than the filled missing values. Two ranges then lead to one subtree, which is copied, and
each such column on a path can double the copies. A spec's branch takes one range, so no smaller
tree is exact. Those numbers are then put outside the feature's ``range``.
"""

import logging
from collections.abc import Sequence

from treespec.errors import brief
from treespec.importers.errors import PASS_DATA, SourceError
from treespec.importers.sources.scikit_learn.probing.functions import Pieces, RawFunction
from treespec.importers.sources.scikit_learn.probing.prober import (
    MISSING_BUCKET,
    REFUSED_BUCKET,
    Prober,
)
from treespec.importers.sources.scikit_learn.probing.substitution import Substitution
from treespec.model import Model

logger = logging.getLogger("treespec")

_MOST_GROWTH, _NODES_ALWAYS_ALLOWED = 4, 100_000


def without_costly_ranges(
    prober: Prober, folded: list[RawFunction], exact: Substitution, inner: Model, has_rows: bool
) -> list[RawFunction]:
    """``folded`` itself, unless ``exact`` would copy too much of the estimator's ``inner`` model.

    Only numbers among which the user has no row are given up, so that needs the rows.
    """
    spans = _undefined_spans(prober, folded)
    if not spans or not _grows_too_much(exact, inner):
        return folded
    names = list(dict.fromkeys(name for name, _, _ in spans))
    columns = brief(names[0]) + (f" and {len(names) - 1} more" if len(names) > 1 else "")
    problem = (
        f"the steps turn some numbers of {columns} into NaN, as a logarithm does negative ones, "
        "and following those would copy the trees many times over"
    )
    if not has_rows:
        raise SourceError(f"{problem}. They can be left out if no row has them. {PASS_DATA}")
    logger.warning(
        "%s. None of your rows has them, so they are outside each feature's range, and get no "
        "prediction.",
        problem[0].upper() + problem[1:],
    )
    result = []
    for name, function in folded:
        for own_name, first, last in spans:
            if own_name == name and isinstance(function, Pieces):
                function = function.with_bucket(first, last, REFUSED_BUCKET)
        result.append(RawFunction(name, function))
    return result


def _undefined_spans(
    prober: Prober, folded: Sequence[RawFunction]
) -> list[tuple[str, float, float]]:
    """The ranges, up to either infinity, that become NaN though a missing value does not, and hold
    none of the user's numbers: the raw column of each, and its first and last number."""
    spans = []
    for name, function in folded:
        if not isinstance(function, Pieces) or function.missing == MISSING_BUCKET:
            continue
        own = prober.columns[name].distinct
        for end in (0, len(function.edges)):
            first, last = function.span(end)
            if (
                function.buckets[end] == MISSING_BUCKET
                and not ((first <= own) & (own <= last)).any()
            ):
                spans.append((name, first, last))
    return spans


def _grows_too_much(exact: Substitution, inner: Model) -> bool:
    """Estimated from the largest tree."""
    largest = max(inner.trees, key=lambda tree: tree.n_nodes)
    try:
        growth = exact.tree(largest).n_nodes / largest.n_nodes
    except SourceError:
        return True
    n_nodes = growth * sum(tree.n_nodes for tree in inner.trees)
    return growth > _MOST_GROWTH and n_nodes > _NODES_ALWAYS_ALLOWED
