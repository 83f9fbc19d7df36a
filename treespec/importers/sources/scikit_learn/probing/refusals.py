"""Finding out that the steps cannot be folded, and which step and column are the cause."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from itertools import compress, islice
from typing import Any

import numpy as np
import pandas as pd

from treespec.errors import brief
from treespec.importers.errors import SourceError, unsupported
from treespec.importers.predictors import Predictor
from treespec.importers.source import is_a
from treespec.importers.sources.scikit_learn.probing.prober import Prober, is_same
from treespec.importers.sources.scikit_learn.steps import (
    StepFailure,
    nested_steps,
    output_columns,
    transformed,
    trying,
    two_rows,
)

# A frame of raw columns -> the columns that one step gives for it.
_Run = Callable[[pd.DataFrame], list[Any]]

_COMPUTE_FIRST = "Compute that column before the pipeline, and train with it as an input."
# Vector code may round the last bit differently, by where in its batch a row stands.
ROUNDING = 1e-12
# This many changes in a row, in one direction, are a slope. Fewer may be bins, or a marker.
_SLOPE = 4


def check_batches(prober: Prober, frame: pd.DataFrame, cells: Any, batches: Iterable[Any]) -> None:
    """Refuse steps whose result for a row depends on the other rows of its batch.

    Args:
        cells: What the steps give for the whole ``frame``, shape (tested, rows).
        batches: Arrays of positions in the frame.
    """
    for batch in batches:
        try:
            found = prober.cells_for(frame.iloc[batch])
            differs = ~np.isclose(found, cells[:, batch], ROUNDING, 0, equal_nan=True).all(axis=1)
        except StepFailure:
            differs = np.ones(len(cells), bool)
        if differs.any():
            raise _batch_refusal(prober, frame, batch, int(differs.argmax()))


def check_levels(prober: Prober, output: Any, predict: Predictor) -> None:
    """Refuse levels that come from the batch, as astype("category") makes them, if the estimator
    reads their codes and not their names.

    Args:
        output: What the steps give for the user's rows.
        predict: The estimator's own.
    """
    if not is_a(output, "pandas", "DataFrame") or not any(output.dtypes == "category"):
        return
    frame = prober.rows.frame
    for start in range(0, len(frame) - 1, 1 + len(frame) // 8):
        with suppress(StepFailure):  # A booster may refuse a column that has no level at all.
            alone = transformed(prober.steps, prober.rows.passed(frame.iloc[start : start + 2]))
            among_all = two_rows(output, start)
            with trying():
                answers = predict(alone), predict(among_all)
            has_same_cells = is_same(prober.cells_in(alone), prober.cells_in(among_all)).all()
            if has_same_cells and not all(map(np.array_equal, *answers)):
                name = next(str(label) for label in output if output[label].dtype == "category")
                raise unsupported(
                    f"the steps that take the levels of {name!r} from each batch, since this "
                    "release of XGBoost reads only their codes",
                    "Give them a fixed pandas CategoricalDtype, or use XGBoost 3.1 or later.",
                )


def _batch_refusal(prober: Prober, frame: pd.DataFrame, batch: Any, index: int) -> SourceError:
    def shows_fault(run: _Run) -> bool:
        whole = run(frame)
        try:
            part = run(frame.iloc[batch])
        except StepFailure:
            return True
        return len(whole) != len(part) or any(_changed([c[batch] for c in whole], part))

    return unsupported(
        f"{_first_step_that(prober, shows_fault)}, which treats a row's "
        f"{_listed(_sources_of(prober, frame, index))} by the other rows of its batch",
        "Use a step that learns what it needs in fit, such as an encoder, SimpleImputer or "
        "QuantileTransformer.",
    )


def _sources_of(prober: Prober, frame: pd.DataFrame, index: int) -> list[str]:
    """Up to two of the raw columns on which a tested column depends, among the rows of a frame."""
    cells = prober.cells_for(frame)[index]

    def matters(name: str) -> bool:
        try:
            return not is_same(prober.cells_for(_rolled(prober, frame, name))[index], cells).all()
        except StepFailure:
            return True

    return list(islice(filter(matters, prober.rows.names), 2))


def mixing_refusal(prober: Prober, frame: pd.DataFrame, index: int) -> SourceError:
    """For a tested column that is no function of one raw column, among the rows of a frame."""
    names = _sources_of(prober, frame, index)
    if len(names) < 2:
        return unsupported(
            f"the pipeline's steps, which give more than one answer for one value of "
            f"{_listed(names)}",
            f"If it has both None and NaN, write every missing value as NaN. {_COMPUTE_FIRST}",
        )

    def shows_fault(run: _Run) -> bool:
        whole = run(frame)
        first, second = (_changed(whole, run(_rolled(prober, frame, name))) for name in names)
        return any(map(all, zip(first, second, strict=False)))

    what = f"{_first_step_that(prober, shows_fault)}, which mixes {_listed(names)}"
    return unsupported(what, f"A split tests one column. {_COMPUTE_FIRST}")


def rises_and_falls(cells: Any) -> bool:
    """Whether the cells for rising numbers have both a rising and a falling slope."""
    present = cells[~np.isnan(cells)]
    run = np.ones(_SLOPE, int)
    moves = (present[1:] > present[:-1], present[1:] < present[:-1])
    return len(present) > 1 and all(np.convolve(move, run).max() == _SLOPE for move in moves)


def monotonicity_refusal(prober: Prober, name: str, numbers: Any) -> SourceError:
    """For steps that are not monotone on these rising ``numbers`` of a column."""
    remedy = f"It must only rise or only fall, for every number. {_COMPUTE_FIRST}"

    def shows_fault(run: _Run) -> bool:
        nonlocal remedy
        for column in run(prober.writer.frame_of({name: numbers})):
            cells = np.asarray(pd.to_numeric(column, errors="coerce"), float)
            moves = np.diff(cells[np.isfinite(cells)])
            if rises_and_falls(cells) or min((moves > 0).sum(), (moves < 0).sum()) > 2 * _SLOPE:
                if column.dtype.kind in "iu" and column.dtype.itemsize < 8:
                    remedy += f" A cast to {column.dtype} wraps around, unless a clip comes first."
                return True
        return False

    what = f"{_first_step_that(prober, shows_fault)}, which is not monotone in {brief(name)}"
    return unsupported(what, remedy)


def unseen_refusal(prober: Prober, name: str, pair: Any) -> SourceError:
    """For steps that treat a ``pair`` of a category's unseen values differently."""

    def shows_fault(run: _Run) -> bool:
        columns = run(prober.writer.frame_of({name: pair}))
        passes_on = any(column.tolist() == pair.tolist() for column in columns)
        return not passes_on and any(_changed(columns, [column[::-1] for column in columns]))

    return unsupported(
        f"{_first_step_that(prober, shows_fault)}, which treats the unseen values "
        f"{_listed(pair.tolist())} of {brief(name)} differently",
        f"A spec has one answer for all values that it does not list. {_COMPUTE_FIRST} Or give it "
        "pandas' category dtype in data=, and other values than its levels get no prediction.",
    )


def date_refusal(prober: Prober, name: str) -> SourceError:
    frame = prober.rows.frame

    def shows_fault(run: _Run) -> bool:
        whole = run(frame)
        changed = _changed(whole, run(_rolled(prober, frame, name)))
        return any(cells.dtype.kind in "fiub" for cells in compress(whole, changed))

    what = f"{_first_step_that(prober, shows_fault)}, which reads {brief(name)}"
    return unsupported(what, f"That holds neither just numbers nor just text. {_COMPUTE_FIRST}")


def failing_step(prober: Prober, frame: pd.DataFrame) -> str:
    """The step that raises on a frame, in words."""

    def shows_fault(run: _Run) -> bool:
        try:
            run(frame)
        except StepFailure:
            return True
        return False

    return _first_step_that(prober, shows_fault)


def _first_step_that(prober: Prober, shows_fault: Callable[[_Run], bool]) -> str:
    """The first step, however deeply nested, whose own output shows the fault; in words."""
    for step, transform in nested_steps(prober.steps):

        def run(frame: pd.DataFrame, transform: Any = transform) -> list[Any]:
            return output_columns(transform(prober.rows.passed(frame)))

        try:
            if shows_fault(run):
                return str(step)
        except (StepFailure, ValueError, TypeError):
            continue  # Its output cannot be compared, but that of a later step will show the fault.
    return "the pipeline"


def _rolled(prober: Prober, frame: pd.DataFrame, name: str) -> pd.DataFrame:
    """The frame with one column's cells moved down by a row."""
    position, rolled = prober.rows.names.index(name), frame.copy()
    column = frame.iloc[np.roll(np.arange(len(frame)), 1), position]
    rolled[frame.columns[position]] = column.set_axis(frame.index)
    return rolled


def _changed(columns: Sequence[Any], others: Sequence[Any]) -> list[bool]:
    pairs = zip(columns, others, strict=False)
    return [not pd.Series(one).equals(pd.Series(other)) for one, other in pairs]


def _listed(names: Sequence[Any]) -> str:
    return " and ".join(map(brief, names)) or "a column"
