"""What a picture says of the rows at each node: those of training, or those of a table."""

import math
from collections.abc import Container, Sequence
from operator import add
from pathlib import PurePath
from typing import TYPE_CHECKING, NamedTuple

from treespec.errors import DataError, brief
from treespec.model import Model, Tree, ValueLeaf
from treespec.model.statistics import node_statistics
from treespec.rule_lists.leaf_totals import LeafTotals, totals_by_leaf
from treespec.rule_lists.outline import OutlineNode
from treespec.text.phrases import is_distilled, label_text

if TYPE_CHECKING:
    from treespec.tables.table import Table


class CardStatistics(NamedTuple):
    """Each field is None where it is not known.

    Attributes:
        rates: The fraction of the rows that each class has.
        mean: That of their targets or, in a boosted tree, of their leaves' scores.
        qualifier: "weighted" or "expected", if rates and means are not plainly those of the rows.
        with_target: How many of the rows those describe, if some lack a target.
        stated: A leaf's own probabilities, if the spec sets them apart from its counts.
    """

    rows: float | None
    rates: tuple[float, ...] | None = None
    mean: float | None = None
    qualifier: str = ""
    with_target: float | None = None
    stated: tuple[float, ...] | None = None


class Counts(NamedTuple):
    """A table's rows in one tree. The outcomes at the ``withheld`` nodes are not to be shown."""

    table_name: str
    totals: LeafTotals
    withheld: Container[int] = ()


def count_rows(model: Model, number: int, table: "Table") -> Counts:
    """Send a bound table down tree ``number``. It is for the caller to warn of its values."""
    from treespec.prediction.scorer import leaves_by_tree

    tree = model.trees[number - 1]
    alone = Model(tree, model.features, check=False) if model.combine else model
    leaves = leaves_by_tree(alone, table)[:, 0]
    totals = totals_by_leaf(model, table, leaves, tree.n_leaves)
    if not all(math.isfinite(total) for sums in totals.sums or () for total in sums):
        raise DataError(
            f"{table.source}: the target {brief(model.target)} has an infinite value, and so no "
            "mean. Correct it, or leave it empty."
        )
    return Counts(name_of(table), totals)


def name_of(table: "Table") -> str:
    """The table's name without its folders, since a picture is passed on."""
    return label_text(PurePath(table.source).name)


def training_statistics(
    model: Model, tree: Tree, entries: Sequence[OutlineNode]
) -> list[CardStatistics]:
    plain = "expected" if is_distilled(model) else ""
    statistics = [
        CardStatistics(
            entry.rows,
            entry.probabilities,
            entry.number if entry.feature else None,
            "weighted" if entry.is_weighted else plain,
        )
        for entry in entries
    ]
    if tree.has_overrides:
        counted = node_statistics(model, tree)
        for position, entry in enumerate(entries):
            rates = counted[entry.node].probabilities
            if entry.probabilities and rates != entry.probabilities:
                statistics[position] = statistics[position]._replace(
                    rates=rates, stated=entry.probabilities
                )
    return statistics


def counted_statistics(
    model: Model, tree: Tree, entries: Sequence[OutlineNode], counts: Counts
) -> list[CardStatistics]:
    """A split has the rows of its leaves, and so not those that reach none."""
    totals = counts.totals
    all_sums = totals.sums or [()] * len(totals.rows)
    # For each node: its rows, those with a target, and then their sums.
    by_node: list[list[float]] = [[0] * (2 + len(all_sums[0]))] * tree.n_nodes
    for number, node in enumerate(tree.leaf_indexes(), 1):
        by_node[node] = [totals.rows[number], totals.known[number], *all_sums[number]]
    for node in range(tree.n_nodes - 1, 0, -1):
        parent = tree.parents[node]
        by_node[parent] = list(map(add, by_node[parent], by_node[node]))

    def statistics_at(node: int) -> CardStatistics:
        rows, known, *sums = by_node[node]
        if not known or node in counts.withheld:
            return CardStatistics(rows)
        means = tuple([total / known for total in sums])
        with_target = None if known == rows else known
        if model.classes:
            return CardStatistics(rows, rates=means, with_target=with_target)
        if model.outputs.leaf_type is ValueLeaf:
            return CardStatistics(rows, mean=means[0], with_target=with_target)
        return CardStatistics(rows)  # A boosted tree's scores are not in the target's units.

    return [statistics_at(entry.node) for entry in entries]
