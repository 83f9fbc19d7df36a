"""An example row, and where it comes from."""

from typing import NamedTuple

from treespec.prediction.cases import Row


class Source(NamedTuple):
    """A row of the data, counted from 1 below the header, and its own values wherever an example
    departs from it."""

    row: int
    replaced: Row


class Example(NamedTuple):
    row: Row
    source: Source | None = None
