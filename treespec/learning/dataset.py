"""Training data, typed and ready to grow any number of trees on any of its rows."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from treespec.errors import DataError, brief
from treespec.jit import in_parallel, read_only
from treespec.learning.groups import design_effects
from treespec.learning.grower.encoding import bin_exactly
from treespec.learning.grower.structures import MAX_CLASSES, MAX_CODES, MAX_ROWS, Floats, Ints
from treespec.learning.repeats import Copies, find_copies
from treespec.learning.thresholds import equal_width_edges
from treespec.model import Feature, Value
from treespec.tables.table import Table

# For a table with fewer cells, starting threads takes longer than they save.
PARALLEL_CELLS = 200_000
# A class is oversampled if it has this many times as many copies of each row as another class.
_OVERSAMPLED = 1.5
_BLOCK_ROWS = 1 << 13


@dataclass(frozen=True, eq=False)
class Column:
    """One feature's training values.

    Attributes:
        cells: Shape (rows,); numbers with NaN for a missing value, or category positions with -1.
        codes: Shape (rows,), for a binned column. They stand for its categories, its ``levels`` or
            the intervals between its ``edges``. The code ``n_codes`` is a missing value.
        levels: The sorted distinct numbers, where there are few.
        edges: The inner edges of equal intervals, where ``bins`` was given.
    """

    feature: Feature
    cells: NDArray[Any]
    codes: NDArray[Any] | None = None
    n_codes: int = 0
    levels: Floats | None = None
    edges: Floats | None = None

    @classmethod
    def of(cls, feature: Feature, cells: NDArray[Any], bins: int | None = None) -> "Column":
        if feature.is_category:
            n_codes = len(feature.values)
            if n_codes > MAX_CODES:
                raise DataError(
                    f"column {brief(feature.name)} has {n_codes:,} different values, and the "
                    f"limit is {MAX_CODES:,}. Group its values, or drop it."
                )
            # As unsigned, -1 is the largest number, so missing and unlisted values land last.
            whole = cells.astype(np.int32) if cells.dtype.kind != "i" else cells
            unsigned = whole.view(f"u{whole.itemsize}")
            return cls(feature, cells, np.minimum(unsigned, n_codes).astype(np.uint16), n_codes)
        exact = bin_exactly(cells)
        if bins is not None and (len(exact[1]) if exact else _count_distinct(cells)) > bins:
            finite = cells[np.isfinite(cells)]
            edges = equal_width_edges(float(finite.min()), float(finite.max()), bins)
            codes = np.where(np.isnan(cells), len(edges) + 1, edges.searchsorted(cells))
            return cls(feature, cells, codes.astype(np.uint16), len(edges) + 1, edges=edges)
        if exact is None:
            return cls(feature, cells)
        return cls(feature, cells, codes=exact[0], n_codes=len(exact[1]), levels=exact[1])

    @cached_property
    def is_whole(self) -> bool:
        """Whether every number in the column is whole."""
        if self.cells.dtype.kind != "f":
            return True
        if self.levels is not None:
            return all(map(float.is_integer, self.levels[np.isfinite(self.levels)].tolist()))
        # The first rows nearly always show a fraction, if there is one.
        if any(0 < number % 1 < 1 for number in self.cells[:4].tolist()):
            return False
        return not (np.floor(self.cells) < self.cells).any()


@dataclass(frozen=True, eq=False)
class Dataset:
    """The training rows.

    Attributes:
        targets: Shape (rows,); positions in ``classes``, or numbers where ``classes`` is None.
        weights: Shape (rows,), all above zero; or None where all rows count alike.
        groups: Shape (rows,); numbers from 0 up, for rows that the user wants kept together.
    """

    columns: tuple[Column, ...]
    targets: NDArray[Any]
    classes: tuple[Value, ...] | None
    weights: Floats | None = None
    groups: Ints | None = None

    @classmethod
    def of(
        cls,
        cells: Sequence[tuple[Feature, NDArray[Any]]],
        targets: NDArray[Any],
        classes: tuple[Value, ...] | None,
        weights: Floats | None = None,
        bins: int | None = None,
        threads: int = 1,
        groups: Ints | None = None,
    ) -> "Dataset":
        """``cells`` has each feature with its column, as ``tables.read_column`` gives it."""
        if len(targets) > MAX_ROWS:
            raise DataError(f"there are over {MAX_ROWS:,} rows, which is the limit. Use a sample.")
        if len(classes or ()) > MAX_CLASSES:
            raise DataError(
                f"the target has {len(classes or ()):,} classes, and the limit is "
                f"{MAX_CLASSES:,}. Check the target, or use task regression."
            )
        threads = threads if len(targets) * len(cells) >= PARALLEL_CELLS else 1
        columns = in_parallel(lambda pair: Column.of(*pair, bins), cells, threads)
        kept = np.array(targets, dtype=np.float64 if classes is None else np.int16)
        numbered = None if groups is None else pd.factorize(groups)[0]
        return cls(tuple(columns), kept, classes, weights, numbered)

    def __len__(self) -> int:
        return len(self.targets)

    def take(self, rows: Ints, bins: int | None) -> "Dataset":
        """These rows alone, so that not even the edges of their bins depend on any others."""
        cells = [(column.feature, column.cells[rows]) for column in self.columns]
        weights = None if self.weights is None else self.weights[rows]
        groups = None if self.groups is None else self.groups[rows]
        return Dataset.of(cells, self.targets[rows], self.classes, weights, bins, groups=groups)

    @cached_property
    def copies(self) -> Copies | None:
        """None if there are no copies, or if the user has put each row in a group of its own."""
        return None if self._is_each_row_a_group else find_copies(self)

    @cached_property
    def _is_each_row_a_group(self) -> bool:
        return self.groups is not None and bool(self.groups.max() + 1 == len(self))

    @cached_property
    def without_oversampling(self) -> "Dataset":
        """If some class has been copied much more than another, the same rows with each set of
        copies weighing as one. Otherwise, this dataset itself."""
        if self.classes is None or self.copies is None:
            return self
        rows = np.bincount(self.targets)
        # Summed in order of the number of copies, so that the order of the rows changes nothing.
        by_count = np.argsort(self.copies.counts)
        cases = np.bincount(self.targets[by_count], 1 / self.copies.counts[by_count])
        rates = rows[rows > 0] / cases[rows > 0]
        if rates.max() < _OVERSAMPLED * rates.min():
            return self
        weights = (1.0 if self.weights is None else self.weights) / self.copies.counts
        reweighted = replace(self, weights=weights)
        # Both are cached properties that the weights do not change.
        vars(reweighted).update(copies=self.copies, codes=self.codes)
        return reweighted

    @property
    def fold_groups(self) -> Ints | None:
        """Shape (rows,); rows with the same number share a fold. None if each goes alone."""
        if self.groups is not None:
            return None if self._is_each_row_a_group else self.groups
        return None if self.copies is None else self.copies.groups

    @cached_property
    def design_effects(self) -> Floats:
        """Shape (columns,); the factor by which the user's groups raise what a category gains by
        chance. The part that comes from copies is left out, since the kernel counts those."""
        if self.groups is None or self._is_each_row_a_group:
            return np.ones(len(self.columns))
        categories = [c.codes if c.feature.is_category else None for c in self.columns]
        targets = self.scaled_targets if self.classes is None else self.targets
        effects = design_effects(self.groups, targets, categories)
        if self.copies is not None:
            effects /= self.copies.counts.mean()
        # Rounded, so that the order of the rows changes nothing.
        return np.maximum(effects, 1).round(2)

    @property
    def n_cases(self) -> int:
        """The rows, with each set of copies counted once."""
        return len(self) if self.copies is None else int(self.copies.groups.max()) + 1

    @property
    def n_groups(self) -> int:
        return len(self) if self.fold_groups is None else int(self.fold_groups.max()) + 1

    def table(self, rows: Ints | slice = slice(None)) -> Table:
        """The features of these rows, for a model to score."""
        cells: dict[str, Any] = {}
        for column in self.columns:
            feature, values = column.feature, column.cells[rows]
            cells[feature.name] = values
            if feature.is_category:
                codes = np.where(values < len(feature.values), values, -1)
                cells[feature.name] = pd.Categorical.from_codes(codes, pd.Index(feature.values))
        return Table(pd.DataFrame(cells, copy=False))

    @cached_property
    def codes(self) -> NDArray[np.uint16]:
        """Shape (rows, binned columns), so that a row's codes are one fetch from memory."""
        binned = [column.codes for column in self.columns if column.codes is not None]
        matrix = np.empty((len(self), len(binned)), np.uint16)
        for start in range(0, len(self), _BLOCK_ROWS):
            block = matrix[start : start + _BLOCK_ROWS]
            for slot, codes in enumerate(binned):
                block[:, slot] = codes[start : start + _BLOCK_ROWS]
        return matrix

    @cached_property
    def weight_unit(self) -> float:
        """The weight that the grower counts as 1. It sums weights as whole numbers of this unit,
        so that the order of the rows changes nothing."""
        return 1.0 if self.weights is None else _unit(float(self.weights.max()), len(self), 52)

    @cached_property
    def whole_weights(self) -> Ints:
        """Shape (rows,); the weights in ``weight_unit``, or empty where there are none."""
        if self.weights is None:
            return np.empty(0, np.int64)
        return np.maximum(np.rint(self.weights / self.weight_unit), 1).astype(np.int64)

    @cached_property
    def target_scale(self) -> tuple[float, float]:
        """``(centre, unit)``: in regression the grower sees ``(target - centre) / unit``."""
        if self.classes is not None:
            return 0.0, 1.0
        low, high = float(self.targets.min()), float(self.targets.max())
        heaviest = float(self.whole_weights.max(initial=1))
        centre, half_range = low / 2 + high / 2, high / 2 - low / 2
        return centre, _unit(half_range, len(self), bits=62) * _unit(heaviest, 1, bits=0)

    def scaled_loss(self, loss: float) -> float:
        """A gain or penalty in the user's units, in those of the squared ``scaled_targets``."""
        unit = self.target_scale[1]
        return loss / unit / unit  # The unit's square may underflow to 0.

    @cached_property
    def scaled_targets(self) -> Floats:
        centre, unit = self.target_scale
        return np.asarray((self.targets - centre) / unit, np.float64)

    @cached_property
    def weighted_targets(self) -> Ints:
        """Shape (rows,); weight times scaled target, rounded. Empty in classification."""
        if self.classes is not None:
            return np.empty(0, np.int64)
        weights = 1 if self.weights is None else self.whole_weights
        return np.asarray(np.rint(self.scaled_targets * weights), np.int64)

    @property
    def labels(self) -> NDArray[np.int16]:
        """Shape (rows,); positions in ``classes``. Empty in regression."""
        return read_only(np.empty(0, np.int16) if self.classes is None else self.targets)


def _unit(largest: float, count: int, bits: int) -> float:
    """The least power of two in which ``count`` numbers up to ``largest`` sum within ``bits``."""
    exponent = int(np.frexp(largest)[1]) + (count - 1).bit_length() - bits
    return float(np.ldexp(1.0, max(exponent, -1000)))


def _count_distinct(cells: NDArray[Any]) -> int:
    return int(np.count_nonzero(~np.isnan(np.unique(cells))))
