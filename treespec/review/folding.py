"""Folding a split's branches together where one of them can do the other's work."""

from collections import defaultdict
from collections.abc import Hashable
from typing import NamedTuple

from treespec.model import ClassLeaf, Condition, Leaf, Model, Region, Split, Tree, Value
from treespec.model.outcomes import effects
from treespec.model.overlay import overlay
from treespec.model.reshape import reshape
from treespec.model.traversal import Destination, branches_of, reachable
from treespec.review.notes import joined_notes


class _Branch(NamedTuple):
    written: Condition
    taken: Condition  # With the unlisted values that come here unsaid.
    child: int


class Folding:
    """Folds one tree of a model, from the bottom up.

    Branches fold where they decide alike. With ``keep_probabilities``, and always in an ensemble,
    they must also give the same scores. ``needless`` are the splits left with one way to go.
    """

    def __init__(self, model: Model, tree: Tree, keep_probabilities: bool) -> None:
        self._model, self._output = model, tree.output
        self._is_strict = keep_probabilities or model.combine is not None
        self._nodes, self._ways = list(tree.nodes), branches_of(tree)
        self._effects: dict[Destination, Hashable] = {
            place: effect if self._is_strict else effect[0]
            for place, effect in effects(model, tree).items()
        }
        self.needless: set[int] = set()
        for place, region in reversed([*reachable(self._ways)]):
            if place is not None and isinstance(split := self._nodes[place], Split):
                self._fold(place, split, region)

    def tree(self) -> Tree:
        return reshape(0, self._expand, self._output)

    def _expand(self, index: int) -> Leaf | list[tuple[Condition, int]]:
        node = self._nodes[index]
        return list(zip(*node, strict=True)) if isinstance(node, Split) else node

    def _fold(self, place: int, split: Split, region: Region) -> None:
        taken = [way for way, _ in self._ways[place]]
        branches = list(map(_Branch, split.conditions, taken, split.children))
        allowed = region.on(split.feature)
        unreached = [branch for branch in branches if allowed.intersect(branch.taken).is_empty]
        kept: list[_Branch] = []
        lookalikes: dict[Hashable, list[int]] = defaultdict(list)
        for branch in (branch for branch in branches if branch not in unreached):
            # Trying every pair would be quadratic in the values of a large category.
            node = self._nodes[branch.child]
            look = node.conditions if isinstance(node, Split) else self._effects[branch.child]
            partners = [*lookalikes[look][-8:], *range(len(kept))[-1:]]
            for at in dict.fromkeys(partners) if branch.written.takes_values else range(len(kept)):
                if (union := self._union(kept[at], branch, region)) is not None:
                    kept[at] = union
                    break
            else:
                lookalikes[look].append(len(kept))
                kept.append(branch)
        if len(kept) == 1 < len(branches) - len(unreached):
            self.needless.add(place)
        conditions, _, children = zip(*kept, *unreached, strict=True)
        folded = self._nodes[place] = Split(conditions, children)
        self._ways[place] = folded.destinations()

    def _union(self, one: _Branch, other: _Branch, region: Region) -> _Branch | None:
        written, taken = one.written.join(other.written), one.taken.join(other.taken)
        if written is not None and taken is not None:
            for source, heir in ((other, one), (one, other)):
                rows = region.restrict(source.taken)
                if rows is not None and self._hand_over(rows, source.child, heir.child):
                    return _Branch(written, taken, heir.child)
        return None

    def _hand_over(self, rows: Region, source: int, heir: int) -> bool:
        """Give ``heir`` the counts and notes of ``source``, if both treat these rows alike."""
        heirs: dict[int, int] = {}
        for _, old, new in overlay(self._ways, self._ways, (rows, source, heir)):
            if self._effects[old] != self._effects[new]:
                return False
            if old is not None and new is not None:
                is_parted = heirs.setdefault(old, new) != new
                if is_parted and _weight_of(self._leaf(old)):
                    return False  # Nothing says how many of its rows each part would get.
        for old, new in heirs.items():
            self._nodes[new] = self._pooled(self._leaf(new), self._leaf(old))
        return True

    def _leaf(self, index: int) -> Leaf:
        leaf = self._nodes[index]
        assert not isinstance(leaf, Split)
        return leaf

    def _pooled(self, one: Leaf, other: Leaf) -> Leaf:
        known = [leaf.n_rows for leaf in (one, other) if leaf.n_rows is not None]
        rows = round(sum(known)) if known else None
        note = joined_notes([one.note, other.note])
        weight = None
        if one.weight is not None or other.weight is not None:
            weight = _weight_of(one) + _weight_of(other)
        if isinstance(one, ClassLeaf) and isinstance(other, ClassLeaf):
            pooled = _pooled_classes(one, other, rows, self._model.classes or ())
            scores = self._model.outputs.scores
            if not self._is_strict or scores(pooled) == scores(one):
                return pooled._replace(weight=weight, note=note)
        return one._replace(rows=rows, weight=weight, note=note)


def _weight_of(leaf: Leaf) -> float:
    if leaf.weight is not None:
        return leaf.weight
    return sum(leaf.counts) if isinstance(leaf, ClassLeaf) and leaf.counts else leaf.rows or 0


def _pooled_classes(
    one: ClassLeaf, other: ClassLeaf, rows: int | None, classes: tuple[Value, ...]
) -> ClassLeaf:
    if one.proba is None and other.proba is None:
        counted = [leaf.counts for leaf in (one, other) if leaf.counts is not None]
        counts = tuple(map(sum, zip(*counted, strict=True))) or None
        is_implied = one.rows is None and other.rows is None
        return ClassLeaf(one.predict, counts, rows=None if is_implied else rows)
    share = (_weight_of(other) or 1) / ((_weight_of(one) or 1) + (_weight_of(other) or 1))
    pairs = zip(one.probabilities(classes), other.probabilities(classes), strict=True)
    return ClassLeaf(one.predict, proba=tuple(a + (b - a) * share for a, b in pairs), rows=rows)
