"""Sums of trees, and their form for the kernel: whole numbers, rounded so that no row is lost."""

import math
from collections.abc import Sequence
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from treespec.jit import read_only
from treespec.model.arrays import Floats, Ints
from treespec.search.boxes import Boxes
from treespec.search.kernel.state import COUNT, HEADER, HIGH, ROOM, TERM, Problem
from treespec.search.space import Space

# The greatest total of a sum, as a power of two. That leaves room to add up every term's losses.
SUM_BITS = 44
# Stands for infinity as a floor.
BEYOND_ANY_TOTAL = Fraction(2**2000)


class Sum(NamedTuple):
    """The claim that the trees' values at a point add up to at least ``floor``, or to more if it
    ``is_strict``. This is exact arithmetic; the maker allows for the rounding of ``predict``.

    Attributes:
        values: Shape (boxes,). NaN rules out a box's points.
        is_partial: Whether the trees leave some points in no box. Those are ruled out too.
    """

    boxes: Boxes
    values: Floats
    floor: Fraction = Fraction(0)
    is_strict: bool = False
    is_partial: bool = False


class Packed:
    """Sums as the kernel reads them.

    Attributes:
        pool: The entries of all the terms.
        floors, constants, units: For each sum. Its value at a point is at most
            ``unit * (constant + the terms' whole numbers)``.
        highest: For each sum, the most that the constant and the terms can add up to.
    """

    def __init__(self, space: Space, sums: Sequence[Sum]) -> None:
        self.floors: list[int] = []
        self.constants: list[int] = []
        self.highest: list[int] = []
        self.units: list[Fraction] = []
        # Many sums may share their boxes, which take most of the memory.
        shared = {id(one.boxes): one.boxes for one in sums}
        sizes = [len(boxes.limits) for boxes in shared.values()]
        first_box = dict(zip(shared, np.cumsum([0, *sizes]).tolist(), strict=False))
        n_slots = max(boxes.columns.shape[1] for boxes in shared.values())
        limits = _stacked([boxes.limits for boxes in shared.values()], n_slots)

        entries, columns, widths, sum_of_term, values, value_offsets = [], [], [], [], [], []
        n_terms = n_values = 0
        for number, one in enumerate(sums):
            whole, trees, order = self._add(one)
            counts = np.bincount(one.boxes.tree_of_box[order], minlength=one.boxes.n_trees)[trees]
            entries.append(_entries(n_terms, counts, order + first_box[id(one.boxes)]))
            columns.append(one.boxes.columns[trees])
            widths.append(one.boxes.widths[trees])
            sum_of_term.append(np.full(len(trees), number))
            values.append(whole)
            value_offsets.append(np.full(len(trees), n_values - first_box[id(one.boxes)]))
            n_terms, n_values = n_terms + len(trees), n_values + len(whole)
        self.pool = np.concatenate(entries)
        all_columns, all_widths = _stacked(columns, n_slots), np.concatenate(widths)
        terms, slots = np.nonzero(np.arange(n_slots) < all_widths[:, None])
        slot_of = np.full((n_terms, space.n_columns), -1, np.int32)
        slot_of[terms, all_columns[terms, slots]] = slots
        n_edges = space.whole[:, HIGH] + 2
        self.n_edges = int(n_edges.sum())
        problem = Problem(
            limits=limits,
            columns=_int32(all_columns),
            widths=_int32(all_widths),
            slots=_int32(slot_of[:, space.first_columns[:-1]]),
            sums=_int32(np.concatenate(sum_of_term)),
            values=np.concatenate(values),
            value_offsets=np.concatenate(value_offsets).astype(np.int64),
            first_columns=_int32(space.first_columns),
            variable_of_column=_int32(space.variable_of_column),
            first_edges=_int32(np.cumsum(n_edges) - n_edges),
        )
        self.problem = Problem._make(map(read_only, problem))

    @property
    def is_hopeless(self) -> bool:
        return any(most < floor for most, floor in zip(self.highest, self.floors, strict=True))

    def _add(self, one: Sum) -> tuple[Ints, Ints, Ints]:
        """Returns the whole numbers, the trees that become terms, and those trees' boxes in order.
        A tree that is worth the same everywhere goes into the constant."""
        starts, tree_of_box = one.boxes.starts[:-1], one.boxes.tree_of_box
        is_allowed = ~np.isnan(one.values)
        values = np.where(is_allowed, one.values, 0.0)
        n_allowed = np.bincount(tree_of_box, is_allowed, len(starts))
        if not n_allowed.all():
            return self._add_hopeless()
        exponent = unit_exponent(np.maximum.reduceat(abs(values), starts), SUM_BITS)
        with np.errstate(under="ignore"):
            whole = np.ceil(np.ldexp(values, -exponent)).astype(np.int64)
        whole[(values > 0) & (whole == 0)] = 1
        least = np.minimum.reduceat(whole, starts)
        most = np.maximum.reduceat(np.where(is_allowed, whole, least[tree_of_box]), starts)
        is_term = (least < most) | (n_allowed < np.diff(one.boxes.starts)) | one.is_partial
        unit = Fraction(2) ** exponent
        floor = math.floor(one.floor / unit) + 1 if one.is_strict else math.ceil(one.floor / unit)
        self.floors.append(min(max(floor, int(least.sum())), int(most.sum()) + 1))
        self.constants.append(int(most[~is_term].sum()))
        self.highest.append(int(most.sum()))
        self.units.append(unit)
        boxes = np.flatnonzero(is_allowed & is_term[tree_of_box])
        order = np.lexsort(
            (-whole[boxes], tree_of_box[boxes].astype(np.min_scalar_type(len(starts))))
        )
        return whole, np.flatnonzero(is_term), boxes[order]

    def _add_hopeless(self) -> tuple[Ints, Ints, Ints]:
        self.floors.append(1)
        self.constants.append(0)
        self.highest.append(0)
        self.units.append(Fraction(1))
        nothing = np.zeros(0, np.int64)
        return nothing, nothing, nothing


def unit_exponent(sizes: Floats, bits: int) -> int:
    """The power of two in which the total of ``sizes`` is a number of at most ``bits`` bits."""
    largest = math.frexp(sizes.max(initial=0.0))[1]
    with np.errstate(under="ignore"):
        return largest + math.frexp(np.ldexp(sizes, -largest).sum())[1] - bits


def _int32(array: Ints) -> Ints:
    return np.ascontiguousarray(array, np.int32)


def _entries(first_term: int, counts: Ints, boxes: Ints) -> Ints:
    """The pool's entries for consecutive terms: each one's header, and then its boxes."""
    headers = np.cumsum(counts + HEADER) - counts - HEADER
    entries = np.empty(len(boxes) + HEADER * len(counts), np.int32)
    entries[headers + TERM] = first_term + np.arange(len(counts))
    entries[headers + COUNT] = entries[headers + ROOM] = counts
    entries[np.arange(len(boxes)) + HEADER * np.repeat(np.arange(len(counts)) + 1, counts)] = boxes
    return entries


def _stacked(arrays: Sequence[Ints], n_slots: int) -> Ints:
    """Arrays end to end, each widened to ``n_slots`` along its second axis."""
    if len(arrays) == 1:
        return arrays[0]
    stacked = np.zeros((sum(map(len, arrays)), n_slots, *arrays[0].shape[2:]), np.int32)
    start = 0
    for array in arrays:
        stacked[start : start + len(array), : array.shape[1]] = array
        start += len(array)
    return stacked
