"""Bisecting the float64 line for the numbers at which a tested column changes its bucket."""

from typing import Any, NamedTuple

import numpy as np

from treespec.model.floats import INF, above, below, rank_of

# A run of the steps costs about as much as this many more rows in it.
_ROWS_PER_RUN = 3000
_MOST_POINTS_PER_GAP = 63
_FEWEST_NEIGHBOURS, _MOST_NEIGHBOURS = 2, 64
_FLOAT32_STRIDE = 1 << 29


class Pieces(NamedTuple):
    """A step function of a raw number. Piece i ends with ``edges[i]``, the last at infinity.

    ``buckets`` has an entry for each piece, and ``missing`` is the bucket of a missing value.
    """

    edges: Any
    buckets: Any
    missing: int

    def at(self, numbers: Any) -> Any:
        found = self.buckets[np.searchsorted(self.edges, numbers)]
        return np.where(np.isnan(numbers), self.missing, found)

    def span(self, piece: int) -> tuple[float, float]:
        """The first and last number of a piece."""
        first = above(self.edges[piece - 1]) if piece else -INF
        last = float(self.edges[piece]) if piece < len(self.edges) else INF
        return first, last

    def with_bucket(self, first: float, last: float, bucket: int) -> "Pieces":
        """The function that gives ``bucket`` for the numbers from ``first`` to ``last``."""
        ends = np.union1d(self.edges, [below(first) if first > -INF else INF, last, INF])
        buckets = np.where((first <= ends) & (ends <= last), bucket, self.at(ends))
        return Pieces(ends[:-1], buckets, self.missing).joined()

    def joined(self) -> "Pieces":
        """Without the edges between equal buckets."""
        changes = np.flatnonzero(np.diff(self.buckets))
        return Pieces(self.edges[changes], self.buckets[np.append(changes, -1)], self.missing)


class EdgeSearch:
    """Narrows every gap between known numbers whose buckets differ, until they are neighbours.

    Library code such as a normal quantile wobbles in its last bits, and so may cross a cut more
    than once. The neighbours of each edge are therefore tried too. Numbers are held as their ranks
    among all floats, so that a gap is halved at most 63 times.
    """

    def __init__(self, is_float32: bool) -> None:
        self._ranks = self._buckets = self._examined = np.empty(0, np.int64)
        self._stride = _FLOAT32_STRIDE if is_float32 else 1

    @property
    def n_changes(self) -> int:
        return int(np.count_nonzero(np.diff(self._buckets)))

    def questions(self) -> Any:
        """The numbers to ask about next; none once the search is over."""
        changes = np.flatnonzero(np.diff(self._buckets))
        low, high = self._ranks[changes], self._ranks[changes + 1]
        if (is_open := low + 1 < high).any():
            low, high = low[is_open, None], high[is_open, None]
            count = int(np.clip(_ROWS_PER_RUN // len(low), 1, _MOST_POINTS_PER_GAP))
            step = np.maximum(high // (count + 1) - low // (count + 1), 1)
            return _numbers(np.minimum(low + step * np.arange(1, count + 1), high - 1))
        is_crossing = np.minimum(self._buckets[changes], self._buckets[changes + 1]) >= 0
        fresh = np.setdiff1d(low[is_crossing], self._examined)
        self._examined = np.concatenate([self._examined, fresh])
        reach = np.clip(_ROWS_PER_RUN // max(1, len(low)), _FEWEST_NEIGHBOURS, _MOST_NEIGHBOURS)
        nearby = fresh[:, None] + self._stride * np.arange(-reach, reach + 2)
        return _numbers(nearby[np.abs(nearby) < rank_of(INF)])

    def learn(self, numbers: Any, buckets: Any) -> None:
        ranks = np.concatenate([self._ranks, _ranks(numbers)])
        ranks, firsts = np.unique(ranks, return_index=True)
        buckets = np.concatenate([self._buckets, buckets])[firsts]
        # A number between two with its own bucket tells nothing more.
        changes = np.diff(buckets) != 0
        is_kept = np.append(changes, True) | np.append(True, changes)
        self._ranks, self._buckets = ranks[is_kept], buckets[is_kept]

    def pieces(self, missing: int) -> Pieces:
        return Pieces(_numbers(self._ranks[:-1]), self._buckets, missing).joined()


def _ranks(numbers: Any) -> Any:
    sizes = np.abs(numbers).view(np.int64)
    return np.where(numbers < 0, -sizes, sizes)


def _numbers(ranks: Any) -> Any:
    ranks = ranks.ravel()
    return np.copysign(np.abs(ranks).view(np.float64), ranks)
