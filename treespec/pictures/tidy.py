"""Tidy tree layout, after Reingold and Tilford, for nodes of any breadth. Linear in the nodes."""

from collections.abc import Sequence
from dataclasses import dataclass

_COUSIN_SPACING = 6


@dataclass(slots=True)
class _Side:
    """One side of a subtree's outline, deepest level first; ``shift`` adds to every entry."""

    edges: list[float]
    shift: float = 0

    def at(self, level: int) -> float:
        return self.edges[-1 - level] + self.shift

    def before(self, other: "_Side") -> "_Side":
        """This side where it has levels, and ``other`` below them. Both are used up."""
        if len(self.edges) >= len(other.edges):
            return self
        moved = self.shift - other.shift
        other.edges[-len(self.edges) :] = [edge + moved for edge in self.edges]
        return other


def centres(parents: Sequence[int | None], breadths: Sequence[float]) -> list[float]:
    """Where each node's centre lies across the tree, whose near side is at 0.

    Nodes come in pre-order. Those of one level never overlap, and a parent is centred on its
    first and last child.
    """
    children: list[list[int]] = [[] for _ in parents]
    for node, parent in enumerate(parents):
        if parent is not None:
            children[parent].append(node)
    offsets = [0.0] * len(parents)
    outlines: dict[int, tuple[_Side, _Side]] = {}
    for node in reversed(range(len(parents))):
        near, far = _Side([]), _Side([])
        if own := children[node]:
            near, far = outlines.pop(own[0])
            for child in own[1:]:
                next_near, next_far = outlines.pop(child)
                offsets[child] = max(
                    far.at(level) - next_near.at(level) + _COUSIN_SPACING * (level > 0)
                    for level in range(min(len(far.edges), len(next_near.edges)))
                )
                next_near.shift += offsets[child]
                next_far.shift += offsets[child]
                near, far = near.before(next_near), next_far.before(far)
            middle = offsets[own[-1]] / 2
            near.shift -= middle
            far.shift -= middle
            for child in own:
                offsets[child] -= middle
        near.edges.append(-breadths[node] / 2 - near.shift)
        far.edges.append(breadths[node] / 2 - far.shift)
        outlines[node] = near, far
    offsets[0] = -min(near.edges) - near.shift
    for node, parent in enumerate(parents):
        if parent is not None:
            offsets[node] += offsets[parent]
    return offsets
