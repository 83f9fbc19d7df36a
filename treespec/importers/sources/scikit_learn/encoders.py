"""What scikit-learn's fitted encoders make of their columns."""

from dataclasses import replace
from typing import Any

from treespec.errors import brief
from treespec.importers.columns import REFUSED, Cell, Column, Numbers, asking_about_none, cell_of
from treespec.importers.context import Inputs
from treespec.importers.errors import unsupported


def ordinal(encoder: Any, inputs: Inputs) -> Inputs:
    is_lenient = encoder.handle_unknown == "use_encoded_value"
    other = cell_of(encoder.unknown_value) if is_lenient else REFUSED
    encoded = []
    for position, column in enumerate(inputs.columns):
        levels = encoder.categories_[position].tolist()
        # NaN has a code of its own, whatever its frequency; None is a category like any other.
        codes = _codes(encoder, position, [level for level in levels if level == level])
        if len(codes) < len(levels):
            codes[levels[-1]] = cell_of(encoder.encoded_missing_value)
        encoded.append(_encoded(column, codes, other))
    return inputs.with_columns(encoded).with_dtype(_output_dtype(encoder))


def one_hot(encoder: Any, inputs: Inputs) -> Inputs:
    columns: list[Column] = []
    idle = list(inputs.idle)
    for position, column in enumerate(inputs.columns):
        levels = encoder.categories_[position].tolist()
        codes = _codes(encoder, position, levels)
        slots = sorted(set(codes.values()))
        other = REFUSED if encoder.handle_unknown == "error" else -1
        if encoder.handle_unknown not in ("error", "ignore") and _rare(encoder, position):
            other = slots[-1]
        if encoder.drop_idx_ is not None and encoder.drop_idx_[position] is not None:
            slots.remove(codes[levels[encoder.drop_idx_[position]]])
        coded = _encoded(column, codes, other)
        columns += map(coded.one_hot, slots)
        idle += [] if slots else [coded]
    encoded = replace(inputs, columns=columns, idle=idle, is_sparse=encoder.sparse_output)
    return encoded.with_dtype(_output_dtype(encoder))


def by_target(encoder: Any, inputs: Inputs) -> Inputs:
    """Each column becomes the target's mean for its category, or one such column for each class."""
    overall, columns = encoder.target_mean_.reshape(-1).tolist(), []
    for index, means in enumerate(encoder.encodings_):
        position, output = divmod(index, len(overall))
        codes = dict(zip(encoder.categories_[position].tolist(), means.tolist(), strict=True))
        columns.append(_encoded(inputs.columns[position], codes, overall[output]))
    return inputs.with_columns(columns).with_dtype("float64")


def _output_dtype(encoder: Any) -> str:
    import numpy as np

    return str(np.dtype(encoder.dtype).name)


def _rare(encoder: Any, position: int) -> list[Any]:
    rare = getattr(encoder, "infrequent_categories_", None)
    return [] if rare is None or rare[position] is None else list(rare[position].tolist())


def _codes(encoder: Any, position: int, levels: list[Any]) -> dict[Any, Cell]:
    """Frequent levels count up from 0, and infrequent ones share the next code."""
    rare = set(map(cell_of, _rare(encoder, position)))
    frequent = [level for level in levels if cell_of(level) not in rare]
    return dict.fromkeys(levels, len(frequent)) | {v: code for code, v in enumerate(frequent)}


def _encoded(column: Column, codes: dict[Any, Cell], other: Cell) -> Column:
    missing = [level for level in codes if cell_of(level) is None]
    if missing == [None] and isinstance(column, Numbers) and column.none_risk:
        if column.missing_cell is not None and column.missing_cell in codes:
            raise asking_about_none(column.name)
        # The imputer's filling is no category, so training had None and never NaN.
        column = replace(column, missing_cell=None)
    if len(missing) > 1 or (missing == [None] and column.missing_cell is not None):
        raise unsupported(
            f"a model that tells None from NaN in {brief(column.name)}",
            "Write every missing value as NaN before fitting.",
        )
    if missing:
        column = replace(column, seen_missing=True, blank=None if None in missing else column.blank)
    present = {level: code for level, code in codes.items() if cell_of(level) is not None}
    return column.encoded(present, codes[missing[0]] if missing else other, other)
