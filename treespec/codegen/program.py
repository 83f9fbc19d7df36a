"""A model as templates see it: named inputs, and trees of yes-or-no tests."""

from collections.abc import Callable
from functools import cached_property
from operator import attrgetter
from typing import Literal, NamedTuple, TypeAlias, TypeVar

from treespec.codegen.names import Names
from treespec.errors import ModelError, brief
from treespec.model import (
    ClassLeaf,
    Combine,
    Feature,
    Leaf,
    Model,
    NoPrediction,
    Split,
    Tree,
    Value,
)
from treespec.model.features import kind_of
from treespec.model.floats import number_text, shortest_threshold
from treespec.model.lowering import Among, Compare, lower
from treespec.model.lowering import Test as LoweredTest

_takes_missing = attrgetter("missing")

Built = TypeVar("Built")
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


class Outcome(NamedTuple):
    """Where a row ends in one tree. It has no ``numbers`` where it gets no prediction.

    ``numbers`` go to the scores from ``first`` on; in a single tree they are the probabilities,
    or the predicted number. ``result`` is what the tree gives: a class, a number or scores.
    """

    result: Result
    first: int
    numbers: tuple[float, ...] = ()
    label: Value | None = None
    note: str | None = None
    node: int | None = None


class Block(NamedTuple):
    """Code before it is laid out: the ``text`` of a leaf, or of a test with each answer's code."""

    text: str
    size: int
    depth: int = 0
    comment: str = ""
    passed: "Block | None" = None
    failed: "Block | None" = None


class Program:
    """What every language needs to know of a model.

    The language holds whole numbers exactly up to ``largest_whole``; a model that has a larger
    class or category is refused. With ``numbered``, each outcome tells its node.
    """

    def __init__(
        self, model: Model, names: Names, largest_whole: float = 2**53, numbered: bool = False
    ) -> None:
        self.model, self._numbered = model, numbered
        features = model.used_features
        identifiers = names.take_all([feature.name for feature in features], fallback="feature")
        self.inputs = [Input(*pair) for pair in zip(features, identifiers, strict=True)]
        self.with_missing_range = [found for found in self.inputs if found.feature.missing_span]
        self.combine = model.combine or Combine("sum")
        self.base = self.combine.base or (0.0,) * model.outputs.width
        self.is_binary_score = model.outputs.is_binary_score
        self.scored_classes = (model.combine and not self.is_binary_score and model.classes) or ()
        self._inputs = {found.feature.name: found for found in self.inputs}
        for values in (model.classes or (), *(feature.values for feature in features)):
            for value in values:
                if isinstance(value, int) and abs(value) > largest_whole:
                    raise ModelError(
                        f"the class or category {brief(value)} is too large a number for this "
                        "language to hold exactly. Put quotes round it, and those beside it, in "
                        "the spec to make them text."
                    )

    @property
    def label_kind(self) -> str:
        """What a prediction is: "text", "boolean", "whole" or "number"."""
        classes = self.model.classes or (0.0,)
        return "whole" if all(type(label) is int for label in classes) else kind_of(classes[0])

    @cached_property
    def can_abstain(self) -> bool:
        """Whether some row gets no prediction."""
        leaves = (leaf for tree in self.model.trees for _, leaf in tree.leaves())
        if any(isinstance(leaf, NoPrediction) for leaf in leaves):
            return True
        splits = (split for tree in self.model.trees for _, split in tree.splits())
        return not all(any(map(_takes_missing, split.conditions)) for split in splits)

    def result_of(self, tree: Tree) -> Result:
        if self.model.combine is None and self.model.classes is not None:
            return "class"
        return "scores" if self.scored_classes and tree.output is None else "number"

    def fold(
        self,
        tree: Tree,
        end: Callable[[Outcome], Built],
        fork: Callable[[Test, Built, Built], Built],
    ) -> Built:
        """Build anything from the leaves up: ``end`` makes it for an outcome, and ``fork`` for a
        test and what has been built for the rows that pass it and for those that fail it."""
        nothing = Outcome(self.result_of(tree), self.model.outputs.first_output(tree.output))
        built: dict[int | None, Built] = {}
        for index in reversed(range(len(tree.nodes))):
            node, place = tree.nodes[index], index if self._numbered else None
            if not isinstance(node, Split):
                built[index] = end(self._outcome(node, nothing, place))
                continue
            feature, lowered, default = lower(node)
            found = self._inputs[feature.name]
            tests: dict[int | None, Test] = {}
            for test, (child, _) in lowered:
                # A branch may have a test for missing and one for values. It is written once.
                tests[child] = _test(found, test, child in tests)
            if None in tests or default.child is None:
                built[None] = end(nothing._replace(node=place))
            rest = built.pop(default.child)
            for child in reversed(tests):
                rest = fork(tests[child], built.pop(child), rest)
            built[index] = rest
        return built[0]

    def _outcome(self, leaf: Leaf, nothing: Outcome, place: int | None) -> Outcome:
        numbers = tuple(map(float, self.model.outputs.scores(leaf)))
        label = leaf.predict if nothing.result == "class" and isinstance(leaf, ClassLeaf) else None
        return Outcome(nothing.result, nothing.first, numbers, label, leaf.note, place)


def _test(found: Input, test: LoweredTest, missing: bool) -> Test:
    if isinstance(test, Among):
        values = tuple(found.feature.values[code] for code in test.codes)
        return Test(found, values=values, missing=missing)
    if not isinstance(test, Compare):
        return Test(found, missing=True)
    if not found.feature.is_float32:
        return Test(found, *test.written())
    # The exact cut lies halfway between two float32s, where no number is short.
    short, stays_low = shortest_threshold(test.cut, True)
    operator, sign = ("<=", "<") if test.low_side else (">", ">")
    hint = f"{sign}{'=' * (stays_low == test.low_side)} {number_text(short)}"
    return Test(found, operator, test.cut, (), False, hint)
