"""Comparing two models, as exactly as their kinds allow."""

import math
from dataclasses import replace
from numbers import Real
from typing import TYPE_CHECKING

from treespec.errors import OptionError, brief
from treespec.model import Model
from treespec.review.diff.alignment import Alignment
from treespec.review.diff.edits import edits
from treespec.review.diff.ensembles import (
    Pairing,
    changed_trees,
    counterparts,
    in_old_order,
    is_proven_alike,
)
from treespec.review.diff.records import Diff
from treespec.review.diff.trees import compare_trees
from treespec.review.examples import Examples

if TYPE_CHECKING:
    from treespec.model.arrays import Floats
    from treespec.tables.table import Table


def compare(
    old: Model,
    new: Model,
    table: "Table | None" = None,
    tolerance: float = 0.0,
    weights: "Floats | None" = None,
    *,
    effort: float = 1.0,
    is_brief: bool = False,
) -> Diff:
    """What ``diff`` finds.

    Args:
        table: Bound to both models.
        weights: Shape (rows,); the rows' weights in the table's metric.
        is_brief: Do not search for how far the scores of ensembles move.
    """
    if not isinstance(tolerance, Real) or not 0 <= float(tolerance) < math.inf:
        raise OptionError(f"tolerance is {brief(tolerance)}, but must be a number from 0 up.")
    tolerance = float(tolerance)
    examples = Examples([old, new], table)
    guarded = old.guarded, new.guarded
    alignment = Alignment(*guarded, examples=examples)
    pairs = counterparts(old, new) if old.combine or new.combine else []
    # A predicted number does not count as changed if only the order of its sum has moved it.
    ignores_order = old.classes is None and new.classes is None and not tolerance
    reordered = in_old_order(new, pairs) if ignores_order else new
    impact = None
    if table is not None:
        from treespec.review.diff.impact import impact_on

        impact = impact_on(table, *guarded, reordered.guarded, alignment, tolerance, weights)
    equivalent = False if impact and impact.changed else None
    diff = Diff(
        old, new, tolerance, equivalent, alignment.features, edits(*guarded), impact, examples
    )
    if old.combine or new.combine:
        return _with_ensembles(diff, pairs, reordered, alignment, effort, is_brief)
    if alignment.conflicts:
        return replace(diff, obstacle="types")
    counter = None
    if table is not None:
        from treespec.review.diff.impact import RegionCounter

        counter = RegionCounter(table, *guarded, alignment)
    changes, shifts, is_complete = compare_trees(*guarded, alignment, tolerance, counter)
    if changes or (is_complete and equivalent is None):
        diff = replace(diff, equivalent=not changes)
    diff = replace(diff, change_listing=changes, shift_listing=shifts)
    return diff if is_complete else replace(diff, obstacle="size")


def _with_ensembles(
    diff: Diff,
    pairs: Pairing,
    reordered: Model,
    alignment: Alignment,
    effort: float,
    is_brief: bool,
) -> Diff:
    old, new = diff.old, diff.new
    diff = replace(diff, trees=changed_trees(old, new, pairs, alignment))
    if diff.equivalent is None and is_proven_alike(old, new, diff.trees):
        return replace(diff, equivalent=True)
    if alignment.conflicts:
        return replace(diff, obstacle="types")
    from treespec.review.diff.searching import EnsembleSearch

    diff = EnsembleSearch(diff, pairs, reordered, effort).completed(is_brief)
    return diff if diff.equivalent else replace(diff, obstacle="ensemble")
