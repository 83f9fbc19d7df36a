"""What probing learns: for each tested column, its bucket as a function of one raw column."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from treespec.importers.sources.scikit_learn.probing.prober import Prober
from treespec.model.floats import INF, above, below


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


class Lookup(NamedTuple):
    """A function of a raw category: ``buckets`` for its ``values``, then for an unlisted value, and
    last for a missing one."""

    values: Sequence[Any]
    buckets: Sequence[int]

    def at(self, values: Any) -> Any:
        found = pd.Index(self.values).get_indexer(values)
        return np.array(self.buckets)[np.where(found < 0, len(self.values), found)]


class RawFunction(NamedTuple):
    """A tested column, as a function of the raw column ``name``."""

    name: str
    function: Pieces | Lookup


def first_mismatch(
    prober: Prober, folded: Sequence[RawFunction], numbers: Mapping[str, Any]
) -> str | None:
    """The first raw column for whose ``numbers`` the steps answer otherwise than ``folded``."""
    answers = prober.ask(numbers)
    for (name, function), tested, cells in zip(folded, prober.tested, answers, strict=True):
        if name in numbers:
            buckets = tested.with_special_buckets(tested.buckets(cells[: len(numbers[name])]))
            if (buckets != function.at(numbers[name])).any():
                return name
    return None
