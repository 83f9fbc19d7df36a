"""The few of a leaf's neighbours that can stand in the way of a split."""

import math
from typing import NamedTuple

from treespec.learning.policies.draft import Draft, Edge, Node, entropy
from treespec.model import Feature


class Nearest(NamedTuple):
    """
    Attributes:
        edges: Children that agree with these agree with all the leaf's neighbours.
        lasting: Those of them that every child inherits.
    """

    edges: list[Edge]
    lasting: list[Edge]


class Neighbours:
    """A leaf's edges, for as long as its neighbours stay as they are.

    A leaf may have hundreds. Of those that limit the same thing from the same side, the tightest
    that all its children would inherit makes every looser one idle.
    """

    def __init__(self, node: Node) -> None:
        self._node = node
        self._equal = [edge for edge in node.edges if not edge.link.direction]
        self._ranked: dict[object, list[Edge]] = {}
        for edge in node.edges:
            if edge.link.direction:
                key = edge.link.label_ranks, edge.link.positions, edge.is_first
                self._ranked.setdefault(key, []).append(edge)
        for edges in self._ranked.values():
            edges.sort(key=_rank, reverse=not edges[0].is_first)

    def across(self, feature: Feature) -> Nearest:
        """Those that matter to a split on the feature."""
        own, found = self._node.region.on(feature), Nearest(self._equal.copy(), [])
        for edges in self._ranked.values():
            for edge in edges:
                found.edges.append(edge)
                if edge.link.feature.name != feature.name and (
                    own.intersect(edge.other.region.on(feature)) == own
                    and own.intersect(edge.link.scope.shared.on(feature)) == own
                ):
                    found.lasting.append(edge)
                    break
        return found


def _rank(edge: Edge) -> float:
    link, (label, values) = edge.link, edge.other.prediction
    return link.label_ranks[label] if link.label_ranks else values[link.positions[0]]


def most_gain(draft: Draft, node: Node, lasting: list[Edge], uses_entropy: bool) -> float:
    """No split gains more if its children agree with these neighbours, and are not overridden.

    The best that it could do is to send each value to the two ends of its range.
    """
    limits = draft.no_limits
    for other, link, is_first in lasting:
        limits = link.narrowed(limits, limits.only(other.prediction), is_first)
    _, least, most, _ = limits.tightened()
    unit, gain = draft.data.target_scale[1], 0.0
    for low, value, high in zip(least, node.observed.values, most, strict=True):
        if not low < value < high:
            continue
        if math.isinf(high - low):
            return math.inf
        if uses_entropy:
            share = (value - low) / (high - low)
            gain += entropy([value]) - (1 - share) * entropy([low]) - share * entropy([high])
        else:
            gain += (high - value) / unit * (value - low) / unit
    return node.weight * gain
