"""Comparing two trees whose leaves overlap in too many cells to make a region of each."""

from collections.abc import Iterator, Mapping
from functools import cached_property, partial

import numpy as np

from treespec.model.arrays import Floats, Ints
from treespec.model.bulk_overlay import BulkOverlay, ConditionArrays, Pairs, UnfoldedTree
from treespec.model.outcomes import Decision, Effect
from treespec.model.overlay import Cell
from treespec.model.traversal import Destination
from treespec.review.diff.listing import TreePair
from treespec.review.diff.records import Abridged, Change, Listing
from treespec.review.diff.sizes import NEVER_SEEN, SEEN_MISSING

# How many of the largest cells are merged into the regions that a report shows.
_LARGEST_CELLS = 3000
# Each pair that is sized at once takes a few arrays of one entry for each of its conditions.
_SIZED_AT_ONCE = 20_000


class LargeTreePair:
    """Holds each cell as a pair of leaf numbers, and makes regions only of those that are shown."""

    def __init__(self, trees: TreePair) -> None:
        self._trees = trees
        self._overlay = BulkOverlay(*trees.branches, list(trees.features.values()))
        codes: dict[Decision, int] = {}
        self._old, self._old_probabilities = self._outcomes(self._overlay.left, trees.before, codes)
        self._new, self._new_probabilities = self._outcomes(self._overlay.right, trees.after, codes)

    def scan(self, most_cells: int, most_differing: int) -> tuple[list[Pairs], list[Pairs], bool]:
        """The cells that change their decision and those that only shift probabilities, both in
        batches; and whether every cell was seen before either limit was passed."""
        changed, shifted = [], []
        for pairs in self._overlay.batches():
            is_changed = self._distances(pairs) > self._trees.tolerance
            is_shifted = ~is_changed & (self._shifts(pairs) > self._trees.shift_tolerance)
            n_differing = np.cumsum(is_changed | is_shifted)
            n_allowed = min(most_cells, int(n_differing.searchsorted(most_differing, "right")))
            changed.append(pairs.take(np.flatnonzero(is_changed[:n_allowed])))
            shifted.append(pairs.take(np.flatnonzero(is_shifted[:n_allowed])))
            if n_allowed < len(pairs.left):
                return changed, shifted, False
            most_cells -= n_allowed
            most_differing -= int(n_differing[-1])
        return changed, shifted, True

    def listing(self, batches: list[Pairs], *, is_shift: bool, most_merged: int) -> Listing:
        """The regions of some of ``scan``'s cells, abridged if there are over ``most_merged``."""
        pairs = Pairs(*map(np.concatenate, zip(*batches, strict=True)))
        merge_all = partial(self._merged, pairs, is_shift)
        if len(pairs.left) <= most_merged:
            return merge_all()
        priority = np.concatenate([self._priorities(part, is_shift) for part in _parts(batches)])
        if (counter := self._trees.counter) is not None:
            left, right = self._overlay.left.leaves, self._overlay.right.leaves
            rows = counter.count_pairs(left, right, pairs)
            priority = rows + priority / (2 * priority.max() or 1.0)
        n_largest = min(_LARGEST_CELLS, max(1, most_merged))
        chosen = np.sort(np.argpartition(-priority, n_largest - 1)[:n_largest])
        largest = [c for c in self._merged(pairs.take(chosen), is_shift) if not c.is_sliver]
        # Only the whole list can show that nothing but slivers differs.
        return Abridged(largest, len(pairs.left), merge_all) if largest else merge_all()

    def _merged(self, pairs: Pairs, is_shift: bool) -> list[Change]:
        return self._trees.merged(self._cells(pairs), is_shift=is_shift)

    def _cells(self, pairs: Pairs) -> Iterator[Cell]:
        left, right = self._overlay.left, self._overlay.right
        for one, other in zip(pairs.left.tolist(), pairs.right.tolist(), strict=True):
            region = left.regions[one].intersect(right.regions[other])
            assert region is not None
            yield region, left.leaves[one], right.leaves[other]

    def _outcomes(
        self, tree: UnfoldedTree, effects: Mapping[Destination, Effect], codes: dict[Decision, int]
    ) -> tuple[Floats, Floats]:
        """The leaves' predicted numbers or else ``codes``, shape (leaves,), and their
        probabilities, shape (classes, leaves). NaN stands for none."""
        decisions, probabilities = zip(*(effects[leaf] for leaf in tree.leaves), strict=True)
        if not self._trees.is_regression:
            decisions = tuple(codes.setdefault(decision, len(codes)) for decision in decisions)
        unknown = (np.nan,) * len(self._trees.classes)
        by_class = np.array([own or unknown for own in probabilities]).T
        return np.array(decisions, float), by_class

    def _distances(self, pairs: Pairs) -> Floats:
        """``listing.distance`` for each pair."""
        old, new = self._old[pairs.left], self._new[pairs.right]
        if not self._trees.is_regression:
            return np.where(old == new, 0.0, np.inf)
        with np.errstate(over="ignore"):
            distances = np.abs(old - new)
        distances[np.isnan(distances)] = np.inf
        distances[np.isnan(old) & np.isnan(new)] = 0.0
        return distances

    def _shifts(self, pairs: Pairs) -> Floats:
        """The most that any class's probability moves, for each pair."""
        shifts = np.zeros(len(pairs.left))
        for old, new in zip(self._old_probabilities, self._new_probabilities, strict=True):
            shifts = np.fmax(shifts, np.abs(old[pairs.left] - new[pairs.right]))
        return shifts

    def _priorities(self, pairs: Pairs, is_shift: bool) -> Floats:
        """Each cell's size, estimated much as ``Sizes`` does, times how far its outcome moves."""
        weights = self._shifts(pairs) if is_shift else self._distances(pairs)
        weights[np.isinf(weights)] = 1.0
        pair, own, narrowed = self._overlay.narrowings(pairs)
        log_ratios = np.log(self._fractions(narrowed) / self._left_fractions[own])
        kept = np.exp(np.bincount(pair, log_ratios, len(weights)))
        volumes, old_densities, new_densities = self._leaf_sizes
        densities = np.minimum(old_densities[pairs.left], new_densities[pairs.right])
        return np.asarray(volumes[pairs.left] * kept * densities * weights)

    @cached_property
    def _leaf_sizes(self) -> tuple[Floats, Floats, Floats]:
        """The volumes of the old leaves, and the densities of the old and of the new."""
        sizes, left, right = self._trees.sizes, self._overlay.left, self._overlay.right
        return (
            np.array([sizes.volume(region) for region in left.regions]),
            np.array([sizes.old_densities.get(leaf, 1.0) for leaf in left.leaves]),
            np.array([sizes.new_densities.get(leaf, 1.0) for leaf in right.leaves]),
        )

    @cached_property
    def _left_fractions(self) -> Floats:
        fractions = self._fractions(self._overlay.left_conditions)
        fractions[: len(self._overlay.features)] = 1.0  # These conditions take everything.
        return fractions

    @cached_property
    def _feature_facts(self) -> Floats:
        """Shape (4, features): each one's range, number of values, and fraction of missing ones."""
        return np.array(
            [
                (
                    *self._trees.sizes.range_of(feature),
                    len(feature.values) or 1,
                    SEEN_MISSING if feature.seen_missing else NEVER_SEEN,
                )
                for feature in self._overlay.features
            ]
        ).T.copy()

    def _fractions(self, conditions: ConditionArrays) -> Floats:
        """The fraction of all rows that each condition takes. Unlike in ``Sizes``, a narrow
        interval is not widened, so that slivers come last."""
        low, high, n_values, if_missing = self._feature_facts.take(conditions.feature, axis=1)
        width = conditions.last.clip(low, high) - conditions.first.clip(low, high)
        fractions = np.maximum(width, 0.0) / (high - low)
        fractions += np.where(conditions.missing, if_missing, NEVER_SEEN)
        if conditions.values is not None:
            counts: Ints = np.fromiter(map(int.bit_count, conditions.values), np.int64)
            fractions += counts / n_values
        return np.asarray(fractions)


def _parts(batches: list[Pairs]) -> Iterator[Pairs]:
    for pairs in batches:
        for start in range(0, len(pairs.left), _SIZED_AT_ONCE):
            yield pairs.take(slice(start, start + _SIZED_AT_ONCE))
