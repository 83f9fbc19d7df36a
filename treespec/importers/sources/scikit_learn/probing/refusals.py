"""Finding out that the steps cannot be folded, and which step and column are the cause."""

from collections.abc import Callable, Iterable, Sequence
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd

from treespec.errors import brief
from treespec.importers.errors import SourceError, unsupported
from treespec.importers.sources.scikit_learn.probing.prober import Prober, Questions, is_same
from treespec.importers.sources.scikit_learn.steps import StepFailure, nested_steps, output_columns

# A frame of raw columns -> the columns that one step gives for it.
_Run = Callable[[pd.DataFrame], list[Any]]

COMPUTE_FIRST = "Compute that column before the pipeline, and train with it as an input."
# Vector code may round the last bit differently, by where in its batch a row stands.
ROUNDING = 1e-12
# So many moves in one direction are a slope. Fewer may be the edges of bins, or a marker.
_SLOPE = 4


def check_batches(prober: Prober, frame: pd.DataFrame, cells: Any, batches: Iterable[Any]) -> None:
    """Refuse steps that give a row other cells in other company.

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


def _batch_refusal(prober: Prober, frame: pd.DataFrame, batch: Any, index: int) -> SourceError:
    def is_guilty(run: _Run) -> bool:
        whole = run(frame)
        try:
            part = run(frame.iloc[batch])
        except StepFailure:
            return True
        return len(whole) != len(part) or any(_changed([c[batch] for c in whole], part))

    return unsupported(
        f"{culprit(prober, is_guilty)}, which treats a row's "
        f"{_listed(sources_of(prober, frame, index))} by the other rows of its batch",
        "Use a step that learns what it needs in fit, such as an encoder, SimpleImputer or "
        "QuantileTransformer.",
    )


def sources_of(prober: Prober, frame: pd.DataFrame, index: int, most: int = 2) -> list[str]:
    """Some of the raw columns on which a tested column depends, among the rows of a frame."""
    cells = prober.cells_for(frame)[index]

    def matters(name: str) -> bool:
        try:
            return not is_same(prober.cells_for(_rolled(prober, frame, name))[index], cells).all()
        except StepFailure:
            return True

    return list(islice(filter(matters, prober.rows.names), most))


def mixing_refusal(prober: Prober, frame: pd.DataFrame, index: int) -> SourceError:
    """For a tested column that is no function of one raw column, among the rows of a frame."""
    names = sources_of(prober, frame, index)
    if len(names) < 2:
        return unsupported(
            f"the pipeline's steps, which give more than one answer for one value of "
            f"{_listed(names)}",
            f"If it has both None and NaN, write every missing value as NaN. {COMPUTE_FIRST}",
        )

    def is_guilty(run: _Run) -> bool:
        whole = run(frame)
        first, second = (_changed(whole, run(_rolled(prober, frame, name))) for name in names)
        return any(map(all, zip(first, second, strict=False)))

    what = f"{culprit(prober, is_guilty)}, which mixes {_listed(names)}"
    return unsupported(what, f"A split tests one column. {COMPUTE_FIRST}")


def turns(cells: Any) -> bool:
    """Whether the cells for rising numbers have both a rising and a falling slope."""
    present = cells[~np.isnan(cells)]
    run = np.ones(_SLOPE, int)
    moves = (present[1:] > present[:-1], present[1:] < present[:-1])
    return len(present) > 1 and all(np.convolve(move, run).max() == _SLOPE for move in moves)


def turning_refusal(prober: Prober, name: str, numbers: Any) -> SourceError:
    """For steps that are not monotone on these rising ``numbers`` of a column."""
    remedy = f"It must only rise or only fall, for every number. {COMPUTE_FIRST}"

    def is_guilty(run: _Run) -> bool:
        nonlocal remedy
        for column in run(prober.writer.frame_of({name: numbers})):
            cells = np.asarray(pd.to_numeric(column, errors="coerce"), float)
            moves = np.diff(cells[np.isfinite(cells)])
            if turns(cells) or min((moves > 0).sum(), (moves < 0).sum()) > 2 * _SLOPE:
                if column.dtype.kind in "iu" and column.dtype.itemsize < 8:
                    remedy += f" A cast to {column.dtype} wraps around, unless a clip comes first."
                return True
        return False

    what = f"{culprit(prober, is_guilty)}, which is not monotone in {brief(name)}"
    return unsupported(what, remedy)


def unseen_refusal(prober: Prober, name: str, pair: Any) -> SourceError:
    """For steps that treat a ``pair`` of a category's unseen values differently."""
    questions: Questions = {name: pair}

    def is_guilty(run: _Run) -> bool:
        columns = run(prober.writer.frame_of(questions))
        passes_on = any(column.tolist() == pair.tolist() for column in columns)
        return not passes_on and any(_changed(columns, [column[::-1] for column in columns]))

    return unsupported(
        f"{culprit(prober, is_guilty)}, which treats the unseen values {_listed(pair.tolist())} of "
        f"{brief(name)} differently",
        f"A spec has one answer for all values that it does not list. {COMPUTE_FIRST} Or give it "
        "pandas' category dtype in data=, and other values than its levels get no prediction.",
    )


def date_refusal(prober: Prober, name: str) -> SourceError:
    frame = prober.rows.frame

    def is_guilty(run: _Run) -> bool:
        whole = run(frame)
        changed = _changed(whole, run(_rolled(prober, frame, name)))
        return any(
            c and cells.dtype.kind in "fiub" for c, cells in zip(changed, whole, strict=False)
        )

    what = f"{culprit(prober, is_guilty)}, which reads {brief(name)}"
    return unsupported(what, f"That holds neither just numbers nor just text. {COMPUTE_FIRST}")


def failing_step(prober: Prober, frame: pd.DataFrame) -> str:
    """The step that raises on a frame, in words."""

    def is_guilty(run: _Run) -> bool:
        try:
            run(frame)
        except StepFailure:
            return True
        return False

    return culprit(prober, is_guilty)


def culprit(prober: Prober, is_guilty: Callable[[_Run], bool]) -> str:
    """The first step, however deeply nested, whose own output shows the fault; in words."""
    for step, transform in nested_steps(prober.steps):

        def run(frame: pd.DataFrame, transform: Any = transform) -> list[Any]:
            return output_columns(transform(prober.rows.passed(frame)))

        try:
            if is_guilty(run):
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
