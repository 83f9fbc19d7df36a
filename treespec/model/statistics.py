"""What is known of the training rows that reached a node."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

from treespec.model import ClassLeaf, Model, Tree
from treespec.model.columns import (
    COUNTS,
    LABEL_ALONE,
    LARGEST_EXACT_WHOLE,
    NO_PREDICTION,
    PROBABILITIES,
)
from treespec.model.outcomes import Outcome, decides_classes, leaf_values
from treespec.model.weighting import row_counts


class Statistics(NamedTuple):
    """Some training rows. Each field is None where a leaf does not say.

    ``sums`` holds how many of the rows each class has or, where leaves give a number, its total.
    If ``is_weighted``, those are sums of training weights, which add up to ``weight``.
    """

    rows: float | None = None
    weight: float | None = None
    sums: tuple[float, ...] | None = None
    is_weighted: bool = False

    @property
    def probabilities(self) -> tuple[float, ...] | None:
        total = sum(self.sums or ())
        return tuple([part / total for part in self.sums]) if self.sums and total else None

    @property
    def mean(self) -> float | None:
        return self.sums[0] / self.weight if self.sums and self.weight else None


class LeafStatistics(NamedTuple):
    """The fields of ``Statistics`` as lists, with one entry for each leaf, in pre-order."""

    rows: list[Any]
    weight: list[Any]
    sums: list[Any]
    is_weighted: list[bool]

    def pooled(self, leaves: Sequence[int]) -> Statistics:
        """The statistics of some leaves together, given their positions."""
        return pooled([[column[leaf] for column in self] for leaf in leaves])


def leaf_statistics(model: Model, tree: Tree) -> LeafStatistics:
    leaves, class_weights = tree.leaf_columns, model.class_weights
    found = LeafStatistics([], [], [], [])
    all_rows, weights, all_sums, are_weighted = found
    rows: Any
    weight: Any
    sums: Any
    kinds, all_values = list(leaves.kind), list(leaf_values(tree))
    for number, observed in leaves.observed.items():
        all_values[number] = observed
        if kinds[number] == PROBABILITIES:
            kinds[number] = COUNTS
    for kind, rows, weight, values in zip(
        kinds, leaves.rows, leaves.weight, all_values, strict=True
    ):
        rows = int(rows) if rows == rows else None  # An unknown number is stored as NaN.
        if kind == COUNTS:
            sums, weight = values, sum(values)
            if rows is None:
                is_whole = weight < LARGEST_EXACT_WHOLE and all(map(float.is_integer, values))
                rows = int(weight) if is_whole else weight
            if class_weights and (counted := row_counts(values, rows, class_weights)):
                sums, weight = counted, rows
            is_weighted = weight != rows
        else:
            weight = weight if weight == weight else rows
            is_weighted, sums = weight != rows, None
            if kind == NO_PREDICTION:
                if weight == 0:  # An empty leaf must not make its ancestors' sums unknown.
                    n_sums = model.outputs.width if model.outputs.leaf_type is ClassLeaf else 1
                    rows, sums, is_weighted = 0, (0,) * n_sums, False
            elif weight is not None and kind != LABEL_ALONE:
                if kind == PROBABILITIES:
                    sums = tuple([weight * probability for probability in values])
                elif len(values) == 1:
                    sums = (weight * values[0],)
        all_rows.append(rows)
        weights.append(weight)
        all_sums.append(sums)
        are_weighted.append(is_weighted)
    return found


def pooled(parts: Sequence[Sequence[Any]]) -> Statistics:
    """The statistics of several groups of rows together. Each part has the same four fields."""
    rows, weights, sums, are_weighted = zip(*parts, strict=True)
    return Statistics(
        None if None in rows else sum(rows),
        None if None in weights else sum(weights),
        None if None in sums else tuple(map(sum, zip(*sums, strict=True))),
        any(are_weighted),
    )


def node_statistics(model: Model, tree: Tree) -> list[Statistics]:
    """The statistics of every node; a split's are those of its leaves, pooled."""
    found = [Statistics()] * tree.n_nodes
    of_leaves = map(Statistics, *leaf_statistics(model, tree))
    for index, statistics in zip(tree.leaf_indexes(), of_leaves, strict=True):
        found[index] = statistics
    for index in reversed(list(tree.split_indexes())):
        found[index] = pooled([found[child] for child in tree.children(index)])
    return found


def node_rows(tree: Tree, leaves: LeafStatistics) -> list[float | None]:
    """The ``rows`` of ``node_statistics`` alone, in a fraction of the time."""
    totals: list[float] = [0] * tree.n_nodes
    for index, rows in zip(tree.leaf_indexes(), leaves.rows, strict=True):
        totals[index] = math.nan if rows is None else rows
    for index, parent in zip(range(tree.n_nodes - 1, 0, -1), reversed(tree.parents), strict=False):
        totals[parent] += totals[index]
    return [total if total == total else None for total in totals]


def accuracies(
    model: Model, outcomes: Sequence[Outcome], sums: Sequence[tuple[float, ...] | None]
) -> list[float | None]:
    """For each outcome, the fraction of its ``sums`` that has that class; None where the outcome
    is no class, or the sums are unknown."""
    if not decides_classes(model):
        return [None] * len(outcomes)
    codes: dict[Any, int] = model.outputs.class_codes
    return [
        own[codes[outcome]] / total if own and outcome is not None and (total := sum(own)) else None
        for outcome, own in zip(outcomes, sums, strict=True)
    ]
