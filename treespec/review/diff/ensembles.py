"""Which trees of two ensembles differ, and a search for a row that shows it."""

from collections.abc import Iterator
from difflib import SequenceMatcher
from itertools import islice, zip_longest

from treespec.model import Model, Region
from treespec.model.overlay import overlay
from treespec.model.traversal import reachable
from treespec.review.admitted import admitted_rows
from treespec.review.diff.alignment import Alignment
from treespec.review.diff.listing import distance
from treespec.review.diff.records import TreeChange, Witness
from treespec.review.leaf_effects import LazyEffects
from treespec.review.probing import MOST_PROBES, predictions, probe_rows


def changed_trees(old: Model, new: Model, alignment: Alignment) -> list[TreeChange]:
    """The trees that do not give every row the scores that their counterpart gives."""
    found = []
    for a, b in _counterparts(old, new):
        if a is None:
            found.append(TreeChange("added", None, b))
        elif b is None:
            found.append(TreeChange("removed", a, None))
        elif not _is_alike(old, a, new, b, alignment):
            found.append(TreeChange("changed", a, b))
    return found


def is_proven_alike(old: Model, new: Model, trees: list[TreeChange]) -> bool:
    return not trees and (old.combine, old.classes) == (new.combine, new.classes)


def find_witness(
    old: Model, new: Model, alignment: Alignment, trees: list[TreeChange], tolerance: float
) -> Witness | None:
    """Try rows from where the trees differ. Finding none proves nothing."""
    suspects = trees or [TreeChange("added", None, n + 1) for n in range(len(new.trees))]
    each = max(1, MOST_PROBES // len(suspects))
    regions = []
    for _, a, b in suspects[:MOST_PROBES]:
        if a and b:
            found = _differences(old, a, new, b, alignment)
        else:
            tree = old.trees[a - 1] if a else new.trees[(b or 0) - 1]
            start = _rows_that_matter(old, a, b, alignment)
            found = (region for _, region in reachable(alignment.branches(tree), start))
        regions += list(islice(found, each))
    rows = probe_rows(regions or [Region()], alignment.features.values(), old.trees + new.trees)
    is_regression = old.classes is None and new.classes is None
    tried = map(Witness, rows, predictions(old, rows), predictions(new, rows))
    differing = (one for one in tried if distance(one.old, one.new, is_regression) > tolerance)
    return next(differing, None)


def _counterparts(old: Model, new: Model) -> Iterator[tuple[int | None, int | None]]:
    """Pairs of tree numbers that may differ. Equal trees anchor the pairing where counts differ."""
    blocks = [("replace", 0, len(old.trees), 0, len(new.trees))]
    if len(old.trees) != len(new.trees):
        blocks = [*SequenceMatcher(None, old.trees, new.trees, autojunk=False).get_opcodes()]
    for kind, old_start, old_stop, new_start, new_stop in blocks:
        if kind != "equal":
            old_numbers = range(old_start + 1, old_stop + 1)
            yield from zip_longest(old_numbers, range(new_start + 1, new_stop + 1))


def _is_alike(old: Model, a: int, new: Model, b: int, alignment: Alignment) -> bool:
    one, other = old.trees[a - 1], new.trees[b - 1]
    if one == other and old.outputs == new.outputs:
        return True
    tested = {*one.features, *other.features}
    if one.output != other.output or not tested.isdisjoint(alignment.conflicts):
        return False
    return next(_differences(old, a, new, b, alignment), None) is None


def _rows_that_matter(old: Model, a: int | None, b: int | None, alignment: Alignment) -> Region:
    """A first tree holds its model's guards, so the others matter only for the rows that pass."""
    return Region() if 1 in (a, b) else alignment.around(admitted_rows(old))


def _differences(old: Model, a: int, new: Model, b: int, alignment: Alignment) -> Iterator[Region]:
    """Where old tree number ``a`` and new tree number ``b`` give different scores."""
    one, other = old.trees[a - 1], new.trees[b - 1]
    start = _rows_that_matter(old, a, b, alignment)
    before, after = LazyEffects(old, one), LazyEffects(new, other)
    cells = overlay(alignment.branches(one), alignment.branches(other), (start, 0, 0))
    return (region for region, was, now in cells if before[was][1] != after[now][1])
