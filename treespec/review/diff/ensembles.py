"""Which trees of two ensembles differ, and a search for a row that shows it."""

from collections.abc import Iterator
from difflib import SequenceMatcher
from itertools import islice, zip_longest

from treespec.model import Model, Region, Tree
from treespec.model.outcomes import effects
from treespec.model.overlay import overlay
from treespec.model.traversal import reachable
from treespec.review.diff.alignment import Alignment
from treespec.review.diff.records import TreeChange, Witness
from treespec.review.diff.trees import gap
from treespec.review.probing import MOST_PROBES, predictions, probe_rows


def changed_trees(old: Model, new: Model, alignment: Alignment) -> list[TreeChange]:
    """The trees that do not give every row the scores that their counterpart gives."""
    found = []
    for a, b in _counterparts(old, new):
        if a is None:
            found.append(TreeChange("added", None, b))
        elif b is None:
            found.append(TreeChange("removed", a, None))
        elif not _is_alike(old, old.trees[a - 1], new, new.trees[b - 1], alignment):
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
            found = _differences(old, old.trees[a - 1], new, new.trees[b - 1], alignment)
        else:
            tree = old.trees[a - 1] if a else new.trees[(b or 0) - 1]
            found = (region for _, region in reachable(alignment.ways(tree)))
        regions += list(islice(found, each))
    rows = probe_rows(regions or [Region()], alignment.features.values(), old.trees + new.trees)
    is_regression = old.classes is None and new.classes is None
    tried = map(Witness, rows, predictions(old, rows), predictions(new, rows))
    return next((one for one in tried if gap(one.old, one.new, is_regression) > tolerance), None)


def _counterparts(old: Model, new: Model) -> Iterator[tuple[int | None, int | None]]:
    """Pairs of tree numbers that may differ. Equal trees anchor the pairing where counts differ."""
    blocks = [("replace", 0, len(old.trees), 0, len(new.trees))]
    if len(old.trees) != len(new.trees):
        blocks = [*SequenceMatcher(None, old.trees, new.trees, autojunk=False).get_opcodes()]
    for kind, old_start, old_stop, new_start, new_stop in blocks:
        if kind != "equal":
            old_numbers = range(old_start + 1, old_stop + 1)
            yield from zip_longest(old_numbers, range(new_start + 1, new_stop + 1))


def _is_alike(old: Model, one: Tree, new: Model, other: Tree, alignment: Alignment) -> bool:
    if one == other and old.outputs == new.outputs:
        return True
    tested = {*one.features, *other.features}
    if one.output != other.output or not tested.isdisjoint(alignment.conflicts):
        return False
    return next(_differences(old, one, new, other, alignment), None) is None


def _differences(
    old: Model, one: Tree, new: Model, other: Tree, alignment: Alignment
) -> Iterator[Region]:
    before, after = effects(old, one), effects(new, other)
    cells = overlay(alignment.ways(one), alignment.ways(other))
    return (region for region, a, b in cells if before[a][1] != after[b][1])
