"""What templates see of a tree's nodes: yes-or-no tests, and outcomes."""

from collections.abc import Iterator, Sequence
from itertools import repeat
from typing import Literal, NamedTuple, TypeAlias

from treespec.model import Feature, Value

Result: TypeAlias = Literal["class", "number", "scores"]


class Input(NamedTuple):
    """A feature that the model tests, and its identifier."""

    feature: Feature
    name: str


class Test(NamedTuple):
    """``input operator threshold``, which a missing input fails. With no operator: the input is
    one of ``values``, or it is missing and the test takes ``missing``.

    ``hint`` is the comparison as the spec has it, where the exact one is longer.
    """

    input: Input
    operator: str = ""
    threshold: float = 0.0
    values: tuple[Value, ...] = ()
    missing: bool = False
    hint: str = ""


# A lowered split: each branch's test by its child, in order; and the child of the rows that pass
# none. The child None is no prediction.
LoweredSplit: TypeAlias = tuple[dict[int | None, Test], int | None]


class LeafOutcome(NamedTuple):
    """Where a row stops in one tree. It has no ``numbers`` where it gets no prediction.

    ``numbers`` go to the scores from ``first`` on; in a single tree they are the probabilities,
    or the predicted number. ``result`` is what the tree gives: a class, a number or scores.
    """

    result: Result
    first: int
    numbers: tuple[float, ...] = ()
    label: Value | None = None
    note: str | None = None
    node: int | None = None


class Tests(NamedTuple):
    """Many tests, as a column for each field of ``Test``."""

    inputs: Sequence[Input] = ()
    operators: Sequence[str] = ()
    thresholds: Sequence[float] = ()
    values: Sequence[tuple[Value, ...]] = ()
    missing: Sequence[bool] = ()
    hints: Sequence[str] = ()

    @classmethod
    def of(cls, tests: Sequence[Test]) -> "Tests":
        return cls(*zip(*tests, strict=True))

    def at(self, position: int) -> Test:
        return Test._make([column[position] for column in self])

    def each(self) -> Iterator[Test]:
        return map(tuple.__new__, repeat(Test), zip(*self, strict=True))


class LoweredTree(NamedTuple):
    """A tree of yes-or-no tests, as flat lists.

    The nodes are numbered through the ``outcomes``, which leaves may share, and then through the
    ``tests``. A test comes after the nodes for the rows that have ``passed`` and ``failed`` it, so
    the last node is the root.
    """

    outcomes: list[LeafOutcome]
    tests: Tests
    passed: list[int]
    failed: list[int]
