"""Comparing two models, as exactly as their kinds allow."""

import math
from dataclasses import replace
from typing import TYPE_CHECKING

from treespec.errors import OptionError, brief
from treespec.model import Model
from treespec.review.diff.alignment import Alignment
from treespec.review.diff.edits import edits
from treespec.review.diff.ensembles import changed_trees, find_witness, is_proven_alike
from treespec.review.diff.records import Diff
from treespec.review.diff.trees import compare_trees

if TYPE_CHECKING:
    from treespec.model.arrays import Floats
    from treespec.tables.table import Table


def compare(
    old: Model,
    new: Model,
    table: "Table | None" = None,
    tolerance: float = 0.0,
    weights: "Floats | None" = None,
) -> Diff:
    """``table`` is bound to both models. ``weights``, one for each row, weigh its metric."""
    if not isinstance(tolerance, int | float) or not 0 <= tolerance < math.inf:
        raise OptionError(f"tolerance is {brief(tolerance)}, but must be a number from 0 up.")
    return replace(_compare(old.guarded, new.guarded, table, tolerance, weights), old=old, new=new)


def _compare(
    old: Model, new: Model, table: "Table | None", tolerance: float, weights: "Floats | None"
) -> Diff:
    alignment = Alignment(old, new)
    impact = counter = None
    if table is not None:
        from treespec.review.diff.impact import RegionCounter, impact_on

        impact = impact_on(table, old, new, tolerance, weights)
        if not (old.combine or new.combine or alignment.conflicts):
            counter = RegionCounter(table, old, new, alignment)
    known = False if impact and impact.changed else None
    diff = Diff(old, new, tolerance, known, alignment.features, edits(old, new), impact)
    if old.combine or new.combine:
        return _with_ensembles(diff, alignment)
    if alignment.conflicts:
        return replace(diff, obstacle="types")
    changes, shifts, is_complete = compare_trees(old, new, alignment, tolerance, counter)
    if changes or (is_complete and known is None):
        diff = replace(diff, equivalent=not changes)
    diff = replace(diff, change_listing=changes, shift_listing=shifts)
    return diff if is_complete else replace(diff, obstacle="size")


def _with_ensembles(diff: Diff, alignment: Alignment) -> Diff:
    old, new = diff.old, diff.new
    trees = changed_trees(old, new, alignment)
    if diff.equivalent is None and is_proven_alike(old, new, trees):
        return replace(diff, equivalent=True)
    if alignment.conflicts:
        return replace(diff, trees=trees, obstacle="types")
    witness = find_witness(old, new, alignment, trees, diff.tolerance)
    equivalent = False if witness else diff.equivalent
    return replace(diff, equivalent=equivalent, trees=trees, witness=witness, obstacle="ensemble")
