"""Running a pipeline's steps, to see what the estimator gets for given raw values."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from treespec.importers.columns import Categories
from treespec.importers.context import Inputs
from treespec.importers.sources.scikit_learn.probing.rows import RawColumn, Rows, RowWriter
from treespec.importers.sources.scikit_learn.steps import (
    Step,
    StepFailure,
    output_columns,
    transformed,
)
from treespec.model import Feature, Model
from treespec.model.arrays import Forest
from treespec.model.floats import below

# For some raw columns, an array of cells each.
Questions: TypeAlias = Mapping[str, Any]
# The bucket of a missing value, and that of a value on which a step or the estimator raises.
MISSING_BUCKET, REFUSED_BUCKET = -1, -2
_N_PARTS = 16


@dataclass(frozen=True, eq=False)
class TestedColumn:
    """A column that the estimator's trees test, at ``position`` in the steps' output.

    Its *cells* are float64, with NaN for a missing value. A category's cells are positions among
    the feature's values, and one past the last for any other value. The rising ``cuts`` part cells
    into *buckets*, numbered from 0, within which no tree tells one cell from another.
    ``refuses_unlisted`` says that the estimator has no answer for a category's other values.
    """

    position: int
    feature: Feature
    cuts: Any
    refuses_unlisted: bool

    def cells(self, column: Any) -> Any:
        is_missing = pd.isna(column)
        if not self.feature.is_category:
            return np.where(is_missing, np.nan, column).astype(float)
        # CatBoost knows a category by its text, whatever its type.
        as_listed = str if self.feature.kind == "text" else lambda value: value
        indexes, distinct = pd.factorize(column)
        unlisted = len(self.feature.values)
        codes = [self.feature.codes.get(as_listed(value), unlisted) for value in distinct.tolist()]
        return np.array([*codes, np.nan], float)[indexes]

    def buckets(self, cells: Any) -> Any:
        return np.where(np.isnan(cells), MISSING_BUCKET, np.searchsorted(self.cuts, cells))

    def with_special_buckets(self, buckets: Any) -> Any:
        """The buckets, with MISSING_BUCKET for numbers that the estimator takes as missing, and
        REFUSED_BUCKET for values that it has no answer for."""
        if self.refuses_unlisted:
            return np.where(buckets == len(self.feature.values), REFUSED_BUCKET, buckets)
        if (span := self.feature.missing_span) is None:
            return buckets
        first, last = np.searchsorted(self.cuts, span)
        return np.where((first <= buckets) & (buckets <= last), MISSING_BUCKET, buckets)


def tested_columns(model: Model, inputs: Inputs, is_xgboost: bool) -> list[TestedColumn]:
    """The columns that the estimator's own ``model`` tests, among its ``inputs``."""
    branches = Forest.of(model.trees, model.used_features).branches
    positions = {name: position for position, name in enumerate(inputs.names)}
    # XGBoost raises on an unseen level of a pandas category, or takes it for another level.
    closed = {
        column.name
        for column in inputs.columns
        if is_xgboost and isinstance(column, Categories) and column.levels_dtype is not None
    }
    tested = []
    for number, feature in enumerate(model.used_features):
        cuts = branches.last[branches.feature == number]
        if feature.is_category:
            cuts = np.arange(len(feature.values)) + 0.5
        elif feature.missing_span is not None:
            cuts = np.append(cuts, [below(feature.missing_span[0]), feature.missing_span[1]])
        finite = np.unique(cuts[np.isfinite(cuts)])
        tested.append(
            TestedColumn(positions[feature.name], feature, finite, feature.name in closed)
        )
    return tested


def is_same(cells: Any, others: Any) -> Any:
    """Where two arrays of cells are equal, or both missing."""
    return (cells == others) | (np.isnan(cells) & np.isnan(others))


class Prober:
    """Runs the steps on made-up rows. One run answers a question about each raw column at once."""

    def __init__(self, steps: Sequence[Step], rows: Rows, tested: Sequence[TestedColumn]) -> None:
        self.steps, self.rows, self.tested = steps, rows, tested
        self.writer = RowWriter(rows, {})
        self._last_refused: list[list[float]] = []

    @property
    def columns(self) -> Mapping[str, RawColumn]:
        return self.writer.columns

    def cells_in(self, output: Any) -> Any:
        """The tested columns of the steps' output, shape (tested, rows)."""
        try:
            columns = output_columns(output, [tested.position for tested in self.tested])
            cells = [t.cells(column) for t, column in zip(self.tested, columns, strict=True)]
        except (ValueError, TypeError, IndexError) as error:
            raise StepFailure("the estimator cannot take what the steps give") from error
        return np.array(cells).reshape(len(cells), np.shape(output)[0])

    def cells_for(self, frame: pd.DataFrame) -> Any:
        """As ``cells_in``, for a frame of raw columns. Raises StepFailure."""
        cells = self.cells_in(transformed(self.steps, self.rows.passed(frame)))
        if cells.shape[1] != len(frame):
            raise StepFailure(f"{len(frame)} rows go in, and {cells.shape[1]} come out")
        return cells

    def ask(self, questions: Questions) -> Any:
        """As ``cells_for``. Row i holds the i-th cell of each question."""
        return self.cells_for(self.writer.frame_of(questions))

    def accepts(self, questions: Questions) -> bool:
        """Whether no step raises, and the estimator gets no text in place of a number."""
        try:
            output = transformed(self.steps, self.rows.passed(self.writer.frame_of(questions)))
            if getattr(output, "dtype", "object") not in ("float32", "float64"):
                self.cells_in(output)
        except StepFailure:
            return False
        return True

    def refusing(self, questions: Questions) -> list[str]:
        """The columns with a cell on which a step raises."""
        found, pending = [], [[name for name, cells in questions.items() if len(cells)]]
        while pending:
            names = pending.pop()
            if not names or self.accepts({name: questions[name] for name in names}):
                continue
            if len(names) == 1:
                found += names
            else:
                # Columns that share a step all fail, so halving would take more runs than this.
                size = 1 + len(names) // _N_PARTS
                pending += [names[at : at + size] for at in range(0, len(names), size)][::-1]
        return found

    def accepted(self, name: str, cells: Any) -> Any:
        """A mask of a category's cells on which no step raises."""
        return self._halving(name, cells, lambda run: len(run) == 1)

    def accepted_numbers(self, name: str, numbers: Any) -> Any:
        """A mask of the rising numbers on which no step raises.

        A run of them is taken to be refused throughout if its ends and its middle are, and it has
        none of the user's own. The numbers that the last column refused are tried first.
        """
        known = self.columns[name].distinct

        def is_refused(run: Any) -> bool:
            has_known = ((run[0] <= known) & (known <= run[-1])).any()
            tries = ({name: run[[at]]} for at in {0, len(run) // 2, len(run) - 1})
            return not has_known and not any(map(self.accepts, tries))

        runs = [(first <= numbers) & (numbers <= last) for first, last in self._last_refused]
        if runs and all(run.any() and is_refused(numbers[run]) for run in runs):
            mask = ~np.any(runs, axis=0)
            if self.accepts({name: numbers[mask]}):
                return mask
        mask = self._halving(name, numbers, lambda run: len(run) == 1 or is_refused(run))
        bounds = np.flatnonzero(np.diff(mask, prepend=True, append=True)).reshape(-1, 2)
        self._last_refused = numbers[bounds - [0, 1]].tolist()
        return mask

    def _halving(self, name: str, cells: Any, is_refused: Callable[[Any], bool]) -> Any:
        """A step raises for a whole batch, so halve the batch until a run ``is_refused``."""
        mask, pending = np.ones(len(cells), bool), [(0, len(cells))]
        while pending:
            start, stop = pending.pop()
            if self.accepts({name: cells[start:stop]}):
                continue
            if is_refused(cells[start:stop]):
                mask[start:stop] = False
            else:
                middle = (start + stop) // 2
                pending += [(start, middle), (middle, stop)]
        return mask
