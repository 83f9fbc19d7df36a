"""Bisecting the float64 line for the numbers at which a tested column changes its bucket."""

from collections import defaultdict
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from treespec.importers.sources.scikit_learn.probing import refusals
from treespec.importers.sources.scikit_learn.probing.domains import Domain
from treespec.importers.sources.scikit_learn.probing.functions import Pieces
from treespec.importers.sources.scikit_learn.probing.prober import (
    REFUSED_BUCKET,
    Prober,
    TestedColumn,
)
from treespec.importers.sources.scikit_learn.steps import StepFailure
from treespec.model.floats import INF, rank_of

# A run of the steps costs about as much as this many more rows in it.
_ROWS_PER_RUN = 3000
_MOST_POINTS_PER_INTERVAL = 63
_FEWEST_NEIGHBOURS, _MOST_NEIGHBOURS = 2, 64
# The number of float64s from one float32 to the next.
_FLOAT32_STRIDE = 1 << 29
# A monotone step crosses each cut once, and a few times more by rounding or at a marker.
_CROSSINGS_PER_CUT, _OTHER_CROSSINGS = 16, 1000


class EdgeSearch:
    """Finds the *edges* of one tested column: the raw numbers after which its bucket changes.

    Each interval between two numbers with different buckets is divided until they are neighbouring
    floats. Numbers are held as their ranks among all floats, so that takes at most 63 halvings.
    Code such as a normal quantile is not monotone in its last bits, and may cross a cut more than
    once, so the floats around each edge are tried too.

    Args:
        name: The raw column, whose probes are in ``domain``.
        cells: The tested column's cells for ``domain.cells``.
    """

    def __init__(self, name: str, domain: Domain, tested: TestedColumn, cells: Any) -> None:
        self.name, self.domain, self.tested = name, domain, tested
        self._ranks = self._buckets = self._examined = np.empty(0, np.int64)
        self._stride = _FLOAT32_STRIDE if domain.column.dtype == "float32" else 1
        buckets = tested.buckets(cells)
        self._missing = REFUSED_BUCKET
        if domain.takes_missing:
            self._missing = int(tested.with_special_buckets(buckets)[-1])
        refused = np.full(len(domain.refused), REFUSED_BUCKET)
        tried = np.append(domain.known, domain.refused)
        self.learn(tried, np.append(buckets[: len(domain.known)], refused))

    @property
    def has_too_many_edges(self) -> bool:
        most = _CROSSINGS_PER_CUT * len(self.tested.cuts) + _OTHER_CROSSINGS
        return int(np.count_nonzero(np.diff(self._buckets))) > most

    def next_numbers(self) -> Any:
        """The numbers to try next; none once the search is over."""
        changes = np.flatnonzero(np.diff(self._buckets))
        low, high = self._ranks[changes], self._ranks[changes + 1]
        if (is_open := low + 1 < high).any():
            low, high = low[is_open, None], high[is_open, None]
            count = int(np.clip(_ROWS_PER_RUN // len(low), 1, _MOST_POINTS_PER_INTERVAL))
            # Dividing before subtracting keeps this from overflowing.
            step = np.maximum(high // (count + 1) - low // (count + 1), 1)
            return _numbers(np.minimum(low + step * np.arange(1, count + 1), high - 1))
        crosses_cut = np.minimum(self._buckets[changes], self._buckets[changes + 1]) >= 0
        fresh = np.setdiff1d(low[crosses_cut], self._examined)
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

    def pieces(self) -> Pieces:
        buckets = self.tested.with_special_buckets(self._buckets)
        return Pieces(_numbers(self._ranks[:-1]), buckets, self._missing).joined()


def run_searches(prober: Prober, searches: Mapping[int, EdgeSearch]) -> None:
    """Run the searches side by side, so that each run of the steps serves them all.

    Args:
        searches: By the position of each one's column in ``prober.tested``.
    """
    wanted = {index: search.next_numbers() for index, search in searches.items()}
    while wanted := {index: numbers for index, numbers in wanted.items() if len(numbers)}:
        parts = defaultdict(list)
        for index, numbers in wanted.items():
            parts[searches[index].name].append(numbers)
        questions = {name: np.unique(np.concatenate(own)) for name, own in parts.items()}
        try:
            answers = prober.ask(questions)
        except StepFailure:
            for name in prober.refusing(questions):
                questions[name] = questions[name][prober.accepted_numbers(name, questions[name])]
            answers = prober.ask(questions)
        for index, numbers in wanted.items():
            search = searches[index]
            rows = pd.Index(questions[search.name]).get_indexer(numbers)
            buckets = search.tested.buckets(answers[index, rows])
            search.learn(numbers, np.where(rows < 0, REFUSED_BUCKET, buckets))
            if search.has_too_many_edges:
                raise refusals.monotonicity_refusal(prober, search.name, search.domain.known)
        wanted = {index: searches[index].next_numbers() for index in wanted}


def _ranks(numbers: Any) -> Any:
    """``floats.rank_of`` for each number."""
    sizes = np.abs(numbers).view(np.int64)
    return np.where(numbers < 0, -sizes, sizes)


def _numbers(ranks: Any) -> Any:
    ranks = ranks.ravel()
    return np.copysign(np.abs(ranks).view(np.float64), ranks)
