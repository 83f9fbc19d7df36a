"""A tree under construction, whose leaves know which others a policy compares them with."""

from collections.abc import Container, Iterable, Sequence
from dataclasses import dataclass, field
from functools import reduce
from itertools import permutations
from typing import NamedTuple

import numpy as np

from treespec.learning.dataset import Dataset
from treespec.learning.grower.structures import Ints
from treespec.learning.leaf_statistics import class_counts, means
from treespec.learning.policies.constraints import Bound, Constraint, Link
from treespec.learning.policies.limits import Limits, Prediction
from treespec.learning.policies.policy_splits import Conditions, inputs_taken
from treespec.model import Condition, Feature, Region
from treespec.model.costs import Costs, best_class
from treespec.prediction.routing import passing


class Edge(NamedTuple):
    """A leaf holds one row of some pair that ``link`` compares, and ``other`` holds the other."""

    other: "Node"
    link: Link
    is_first: bool

    def allows(self, own: Prediction) -> bool:
        theirs = self.other.prediction
        return self.link.allows(own, theirs) if self.is_first else self.link.allows(theirs, own)


@dataclass(eq=False, slots=True)
class Node:
    """A leaf, or a split once it has ``children``.

    Attributes:
        weight: The weight of its rows, in ``Dataset.weight_unit``.
        observed: What its rows alone would predict; with no rows, what its parent's would.
        prediction: What it predicts. Where that is not ``observed``, the leaf is overridden.
        bounds, links: The constraints that speak of some of its region.
        limits: What ``bounds`` allow.
        edges: An ordered set, so that results do not depend on addresses in memory.
        conditions_by_name: Those of its region, for quick look-up.
    """

    region: Region
    depth: int
    rows: Ints
    weight: float
    observed: Prediction
    prediction: Prediction
    bounds: list[Bound]
    links: list[Link]
    limits: Limits
    edges: dict[Edge, None] = field(default_factory=dict)
    conditions: Conditions = ()
    children: Sequence["Node"] = ()
    conditions_by_name: dict[str, Condition] = field(init=False)

    def __post_init__(self) -> None:
        self.conditions_by_name = {condition.feature.name: condition for condition in self.region}

    @property
    def is_overridden(self) -> bool:
        return self.weight > 0 and self.prediction != self.observed

    def limits_among_neighbours(
        self, own: Limits | None = None, ignored: Container["Node"] = ()
    ) -> Limits:
        """What it may predict while every other leaf stays as it is.

        Args:
            own: What to start from, in place of its ``limits``.
        """
        labels, lowest, highest, are_probabilities = own or self.limits
        least, most = list(lowest), list(highest)
        for other, link, is_first in self.edges:
            if other in ignored:
                continue
            label, values = other.prediction
            if link.label_ranks or not link.direction:
                labels &= link.labels_beside(1 << label, is_first)
            for at in link.positions:
                if is_first and values[at] < most[at]:
                    most[at] = values[at]
                elif not is_first and values[at] > least[at]:
                    least[at] = values[at]
        return Limits(labels, tuple(least), tuple(most), are_probabilities)

    def held_back(self, own: Prediction) -> list["Node"]:
        """The overridden neighbours that this prediction forbids to follow their own rows."""
        return [
            other
            for other, link, is_first in self.edges
            if other.prediction is not other.observed
            and other.is_overridden
            and not (
                link.allows(own, other.observed) if is_first else link.allows(other.observed, own)
            )
        ]

    def broken_edges(self) -> list[Edge]:
        return [edge for edge in self.edges if not edge.allows(self.prediction)]


class Draft:
    """The tree starts as one leaf, which may not keep the constraints until it is settled.

    Args:
        rows: The training rows, which all lie in ``region``.
        region: The inputs that the root stands for; all of them, unless this is a subtree.
        exact_means: Work out means to the last digit, which takes longer.

    Attributes:
        leaves: An ordered set.
    """

    def __init__(
        self,
        data: Dataset,
        rows: Ints,
        constraints: Sequence[Constraint],
        costs: Costs = None,
        region: Region | None = None,
        exact_means: bool = False,
    ) -> None:
        self.data, self.costs, self._exact_means = data, costs, exact_means
        self.cells = {column.feature.name: column.cells for column in data.columns}
        self.no_limits = Limits.none(len(data.classes or ()))
        region = region or Region()
        bounds = [c for c in constraints if isinstance(c, Bound) and region.intersect(c.region)]
        links = [c for c in constraints if isinstance(c, Link) and region.intersect(c.scope.shared)]
        width = len(self.no_limits.least)
        unknown = Prediction(0, (1 / width,) * width)
        self.root = self._node(region, 0, rows, unknown, bounds, links)
        self.leaves = {self.root: None}

    def children(self, node: Node, conditions: Conditions) -> list[Node]:
        """The leaves that a split would make. The tree stays as it is until ``split``."""
        feature = conditions[0].feature
        cells, children = self.cells[feature.name][node.rows], []
        for taken in inputs_taken(conditions):
            region = node.region.restrict(taken)
            assert region is not None
            own = region.on(feature)
            bounds = [bound for bound in node.bounds if _meets(bound.region, own)]
            links = [link for link in node.links if _meets(link.scope.shared, own)]
            rows = node.rows[passing(taken, cells)]
            child = self._node(region, node.depth + 1, rows, node.observed, bounds, links)
            child.edges = _inherited_edges(node, child, feature)
            children.append(child)
        for link in (link for link in node.links if link.feature.name == feature.name):
            for one, other_child in permutations(children, 2):
                if link.joins(one.region, other_child.region, feature):
                    one.edges[Edge(other_child, link, True)] = None
                    other_child.edges[Edge(one, link, False)] = None
        return children

    def split(self, node: Node, conditions: Conditions, children: Sequence[Node]) -> None:
        self.remove(node)
        node.conditions, node.children, node.rows = conditions, children, node.rows[:0].copy()
        for child in children:
            self.leaves[child] = None
            for other, link, is_first in child.edges:
                other.edges[Edge(child, link, not is_first)] = None

    def remove(self, node: Node) -> None:
        """Drop a leaf and its edges, as when it is split or has no prediction."""
        del self.leaves[node]
        for other, link, is_first in node.edges:
            del other.edges[Edge(node, link, not is_first)]
        node.edges = {}

    def nearest(self, node: Node, limits: Limits) -> Prediction:
        """The prediction within ``limits`` that suits the leaf's rows best. There must be one."""
        wanted = node.observed
        if node.weight or not limits.are_probabilities:
            return self.nearest_to(wanted, limits)
        # A leaf with no rows is certain of its label where it may be, as in any other tree.
        label, values = self.nearest_to(wanted, limits)
        certain = certain_of(label, len(values))
        return certain if limits.allows(certain) else Prediction(label, values)

    def nearest_to(self, wanted: Prediction, limits: Limits) -> Prediction:
        if limits.allows(wanted):
            return wanted
        values = limits.nearest_values(wanted.values)
        allowed = [value if limits.labels >> at & 1 else -1.0 for at, value in enumerate(values)]
        label = best_class(allowed, self.costs, wanted.label) if limits.are_probabilities else 0
        return Prediction(label, values)

    def value_loss(self, node: Node, prediction: Prediction) -> float:
        """The squared error that the prediction adds to that of the rows' own values, in the
        grower's units."""
        pairs = zip(node.observed.values, prediction.values, strict=True)
        unit = self.data.target_scale[1]
        return node.weight * sum(((own - given) / unit) ** 2 for own, given in pairs)

    def label_loss(self, node: Node, prediction: Prediction) -> float:
        """The cost of the rows that the prediction gets wrong; the cheapest class costs 1."""
        if self.data.classes is None:
            return 0.0
        costs = self.costs or (1.0,) * len(prediction.values)
        expected_costs = [
            rate * cost for rate, cost in zip(node.observed.values, costs, strict=True)
        ]
        return node.weight * (sum(expected_costs) - expected_costs[prediction.label]) / min(costs)

    def override_loss(self, node: Node, prediction: Prediction) -> float:
        """All that is lost by predicting this, and not what was observed."""
        label_loss = self.label_loss(node, prediction) - self.label_loss(node, node.observed)
        return self.value_loss(node, prediction) + label_loss

    def relax(self, nodes: Iterable[Node]) -> tuple[list[Node], float]:
        """Bring overridden leaves as near to what was observed as their neighbours now allow, and
        then those neighbours. Returns the leaves that changed, and the loss that this saved."""
        waiting = {node: None for node in nodes if node.is_overridden}
        changed, saved = [], 0.0
        while waiting:
            node = next(iter(waiting))
            del waiting[node]
            old, new = node.prediction, self.nearest(node, node.limits_among_neighbours())
            old_loss, new_loss = self.override_loss(node, old), self.override_loss(node, new)
            if new_loss < old_loss * (1 - 1e-6) or new == node.observed:
                node.prediction = new
                waiting |= dict.fromkeys(node.held_back(old))
                changed.append(node)
                saved += old_loss - new_loss
        return changed, saved

    def _node(
        self,
        region: Region,
        depth: int,
        rows: Ints,
        inherited: Prediction,
        bounds: list[Bound],
        links: list[Link],
    ) -> Node:
        data = self.data
        weight = float(len(rows) if data.weights is None else data.whole_weights[rows].sum())
        observed = self._observed(rows, weight) if len(rows) else inherited
        limits = reduce(Limits.intersect, (bound.limits for bound in bounds), self.no_limits)
        return Node(region, depth, rows, weight, observed, observed, bounds, links, limits)

    def _observed(self, rows: Ints, weight: float) -> Prediction:
        """Probabilities come from the very counts that the spec will hold, to the last bit."""
        data, sizes = self.data, np.array([len(rows)])
        if data.classes is not None:
            counts = class_counts(data, rows, sizes)[0].tolist()
            total = sum(counts)
            return Prediction(best_class(counts, self.costs), tuple([n / total for n in counts]))
        if self._exact_means:
            return Prediction(0, (float(means(data, rows, sizes)[0]),))
        centre, unit = data.target_scale
        return Prediction(0, (centre + unit * (int(data.weighted_targets[rows].sum()) / weight),))


def _meets(region: Region, condition: Condition) -> bool:
    """Whether some of the region passes a condition that is not empty."""
    return len(region) == 0 or not condition.intersect(region.on(condition.feature)).is_empty


def _inherited_edges(parent: Node, child: Node, feature: Feature) -> dict[Edge, None]:
    """Those of its parent's edges that the child of a split on the feature keeps."""
    name, own = feature.name, child.region.on(feature)
    # Most links speak of all the feature's values, and most neighbours take them all.
    plain = {
        link
        for link in child.links
        if link.feature.name != name and all(c.feature.name != name for c in link.scope.shared)
    }
    kept: dict[Edge, None] = {}
    for edge in parent.edges:
        other, link, is_first = edge
        if link in plain:
            theirs = other.conditions_by_name.get(name)
            is_kept = theirs is None or not own.intersect(theirs).is_empty
        elif is_first:
            is_kept = link.joins(child.region, other.region, feature)
        else:
            is_kept = link.joins(other.region, child.region, feature)
        if is_kept:
            kept[edge] = None
    return kept


def uses_barred_feature(children: Sequence[Node]) -> bool:
    """Whether their split separates rows that a "never uses" statement wants treated alike."""
    edges = (edge for child in children for edge in child.edges)
    return any(not edge.link.direction and edge.other in children for edge in edges)


def certain_of(label: int, n_classes: int) -> Prediction:
    """The label, with probability 1."""
    return Prediction(label, tuple(float(other == label) for other in range(n_classes)))
