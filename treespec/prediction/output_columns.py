"""The names of the columns that predictions are written to, in files, frames and SQL."""

from collections.abc import Callable, Iterable, Sequence
from itertools import count
from typing import NamedTuple

from treespec.model import Model, Value

PREDICTION = "prediction"


class OutputColumns(NamedTuple):
    """The new columns' ``names``. Where the table already has one of the usual names, that is
    ``clash``, and every new name ends in ``suffix``."""

    names: list[str]
    clash: str | None = None
    suffix: str = ""


def proba_column(label: Value) -> str:
    return f"proba_{label}"


def leaf_column_names(model: Model) -> list[str]:
    """One for a single tree, and one for each tree of an ensemble."""
    if model.combine is None:
        return ["leaf"]
    return [f"leaf_{number}" for number in range(1, len(model.trees) + 1)]


def reason_columns(n_reasons: int) -> list[str]:
    ranks = range(1, n_reasons + 1)
    return [name for rank in ranks for name in (f"reason_{rank}", f"contribution_{rank}")]


def output_columns(
    classes: Iterable[Value] = (),
    *,
    extra: Iterable[str] = (),
    taken: Iterable[str] = (),
    key: Callable[[str], str] = str,
) -> OutputColumns:
    """Name the columns to add to a table: the prediction, probabilities, and then ``extra``.

    Args:
        classes: The classes whose probabilities are wanted.
        extra: The names of further columns, such as an explanation.
        taken: The table's own column names.
        key: Gives the same text for names that the table's reader takes for one.
    """
    names = [PREDICTION, *map(proba_column, classes), *extra]
    present = set(map(key, taken))
    clash = next((name for name in names if key(name) in present), None)
    if clash is None:
        return OutputColumns(names)
    suffixes = (f"_{number}" for number in count(2))
    suffix = next(s for s in suffixes if present.isdisjoint(key(name + s) for name in names))
    return OutputColumns([name + suffix for name in names], clash, suffix)


def distinct_columns(
    names: Sequence[str],
    *,
    taken: Iterable[str] = (),
    key: Callable[[str], str] = str,
    max_bytes: int | None = None,
) -> list[str]:
    """``names``, changed only where a database could not tell one from another or from ``taken``.

    Such a name gets a number. Any name is cut to ``max_bytes``. ``key`` is as in
    ``output_columns``.
    """

    def fitted(name: str, suffix: str = "") -> str:
        room = None if max_bytes is None else max_bytes - len(suffix)
        return name.encode()[:room].decode(errors="ignore") + suffix

    columns, present, repeats = list(map(fitted, names)), set(map(key, taken)), []
    for position, column in enumerate(columns):
        if key(column) in present:
            repeats.append(position)
        present.add(key(column))
    # Numbers are given last, so that none takes a name that another column has by right.
    for position in repeats:
        numbered = (fitted(names[position], f"_{number}") for number in count(2))
        columns[position] = next(name for name in numbered if key(name) not in present)
        present.add(key(columns[position]))
    return columns
