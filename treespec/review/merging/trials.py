"""Rows on which to try a merged ensemble, whose regions are too many to visit."""

import random
from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import cycle, islice, product
from typing import TypeVar

from treespec.model import Model, Region, Tree, Value
from treespec.model.traversal import reachable
from treespec.prediction.cases import Row, example_row, example_value
from treespec.review.diff.alignment import Alignment
from treespec.review.merging.three_way import Three

T = TypeVar("T")

N_ROWS = 2000
# Of each side, so many changed trees are read, up to so many nodes, for so many changed leaves.
_MOST_TREES, _MOST_NODES, _MOST_LEAVES = 10, 5000, 200


def trial_rows(sides: Three[Model], alignment: Alignment) -> list[Row]:
    """Rows that reach a changed leaf of each side, if any do. The features that those leaves leave
    free get values from the other trees' branches, so that the ensemble is met in many states."""
    rng = random.Random(0)
    ours, theirs = (_changed_regions(sides.base, side, alignment, rng) for side in sides[1:])
    shared = [both for one, other in product(ours, theirs) if (both := one.intersect(other))]
    regions = _sample(shared, N_ROWS, rng) or ours + theirs
    values: dict[str, list[Value | None]] = defaultdict(list)
    for tree in rng.choices(sides.ours.trees + sides.theirs.trees, k=N_ROWS):
        if tree.n_nodes > 1:
            condition = tree.condition(rng.randrange(1, tree.n_nodes))
            values[condition.feature.name].append(example_value(condition))
    plain = example_row(Region(), alignment.features.values())
    return [
        plain | {name: rng.choice(known) for name, known in values.items()} | example
        for example in islice(cycle(map(example_row, regions)), N_ROWS)
    ]


def _changed_regions(
    base: Model, side: Model, alignment: Alignment, rng: random.Random
) -> list[Region]:
    """Some regions in which a side's trees add other scores than the base's."""

    def leaves(model: Model, trees: list[Tree]) -> dict[tuple[Region, object], None]:
        found: dict[tuple[Region, object], None] = {}
        for tree in trees[:_MOST_TREES]:
            branches = alignment.branches(tree)
            for node, region in islice(reachable(branches), _MOST_NODES):
                if node is not None and node not in branches:
                    found[region, model.outputs.scores(tree.leaf(node))] = None
        return found

    old, new = Counter(base.trees), Counter(side.trees)
    before, after = leaves(base, [*(old - new)]), leaves(side, [*(new - old)])
    changed = [leaf[0] for leaf in before | after if (leaf in before) != (leaf in after)]
    return _sample(changed, _MOST_LEAVES, rng) or [Region()]


def _sample(items: Sequence[T], at_most: int, rng: random.Random) -> list[T]:
    return rng.sample(items, min(at_most, len(items)))
