"""A model as templates see it: named inputs, and trees of yes-or-no tests."""

from collections.abc import Callable, Sequence
from functools import cached_property, lru_cache, partial
from typing import Literal, NamedTuple, TypeAlias, TypeVar, cast

from treespec.codegen.names import Names
from treespec.codegen.output_stage import OutputStage
from treespec.errors import ModelError, OptionError, brief
from treespec.model import (
    ClassLeaf,
    Combine,
    Feature,
    Interval,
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

# Makes a named tuple in half the time that calling its class takes.
_new = tuple.__new__
# Boosted trees repeat their cuts, and forests their leaves. This many of each are remembered.
CACHE_SIZE = 1 << 16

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


class Program:
    """What every language needs to know of a model.

    The language holds whole numbers exactly up to ``largest_whole``; a model that has a larger
    class or category is refused. With ``numbered``, each outcome tells its node in the spec's own
    tree, or GUARD. A template that does not say that it ``calibrates`` cannot write the trees of a
    calibrated model, as its predictions would be wrong. The same goes for ``orders_votes``
    and a model with ``ties: earliest``.
    """

    def __init__(
        self,
        model: Model,
        names: Names,
        largest_whole: float = 2**53,
        numbered: bool = False,
        calibrates: bool = False,
        orders_votes: bool = False,
    ) -> None:
        self.model, self.output_stage = model.guarded, OutputStage(model)
        self._numbered, self._calibrates = numbered, calibrates
        self._orders_votes = orders_votes
        self._guarded_tree = None if model.guarded is model else model.guarded.trees[0]
        self._cut_test = lru_cache(CACHE_SIZE)(self._new_cut_test)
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
    def has_no_prediction_leaves(self) -> bool:
        """Whether a leaf, or a feature's guard, denies its rows a prediction."""
        return any(NoPrediction in map(type, tree.nodes) for tree in self.model.trees)

    @cached_property
    def can_abstain(self) -> bool:
        """Whether some row gets no prediction."""
        if self.has_no_prediction_leaves:
            return True
        for tree in self.model.trees:
            for node in tree.nodes:
                if isinstance(node, Split):
                    for condition in node.conditions:
                        if condition.missing:
                            break
                    else:
                        return True
        return False

    @cached_property
    def tested_values(self) -> dict[str, list[Value]]:
        """By an input's identifier, the values that its tests name."""
        named: dict[str, set[Value]] = {found.name: set() for found in self.inputs}
        for tree in self.model.trees:
            self.fold(tree, lambda _: None, lambda t, _, __: named[t.input.name].update(t.values))
        return {
            name: [value for value in feature.values if value in named[name]]
            for feature, name in self.inputs
        }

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
        """Build anything from the leaves up.

        Args:
            tree: One of ``model.trees``.
            end: Builds it for an outcome.
            fork: Builds it for a test, from what has been built for the rows that pass the test
                and for those that fail it.
        """
        if self.output_stage.calibration and not self._calibrates:
            raise OptionError(
                "the model has a calibration, which this template does not apply. Write its "
                "predictions with entry_points, and pass calibrates=true to program."
            )
        if self.output_stage.bonuses and not self._orders_votes:
            raise OptionError(
                "the model has ties: earliest, which this template does not apply. Write it with "
                "functions and entry_points, and pass orders_votes=true to program."
            )
        nothing = Outcome(self.result_of(tree), self.model.outputs.first_output(tree.output))
        outcome_of: Callable[[Leaf], Outcome] = partial(self._outcome, nothing)
        if self.model.outputs.leaf_type is ClassLeaf:  # Counts repeat, where numbers seldom do.
            outcome_of = lru_cache(CACHE_SIZE)(outcome_of)
        nodes, numbers, cut_test = tree.nodes, self._node_numbers(tree), self._cut_test
        built: dict[int | None, Built] = {}
        for index in reversed(range(len(nodes))):
            node = nodes[index]
            if not isinstance(node, Split):
                outcome = outcome_of(node)
                built[index] = end(outcome._replace(node=numbers[index]) if numbers else outcome)
                continue
            conditions, children = node
            if len(children) == 2 and type(low := conditions[0]) is Interval:
                # Nearly every split of a large model: one cut, with missing values to one side.
                feature, _, cut, low_takes_missing = low
                if conditions[1].takes_values and low_takes_missing != conditions[1].missing:
                    passed, failed = children[::-1] if low_takes_missing else children
                    test = cut_test(feature.name, cut, not low_takes_missing)
                    built[index] = fork(test, built.pop(passed), built.pop(failed))
                    continue
            tests, default = self._tests(node)
            if None in tests or default is None:
                built[None] = end(nothing._replace(node=numbers[index] if numbers else None))
            rest = built.pop(default)
            for child in reversed(tests):
                rest = fork(tests[child], built.pop(child), rest)
            built[index] = rest
        return built[0]

    def _node_numbers(self, tree: Tree) -> Sequence[int] | None:
        if not self._numbered:
            return None
        if tree is self._guarded_tree:
            return cast(Sequence[int], tree.ids)
        return range(len(tree.nodes))

    def _outcome(self, nothing: Outcome, leaf: Leaf) -> Outcome:
        result, first, _, _, _, _ = nothing
        numbers = tuple(map(float, self.model.outputs.scores(leaf)))
        label = leaf.predict if result == "class" and isinstance(leaf, ClassLeaf) else None
        return _new(Outcome, (result, first, numbers, label, leaf.note, None))

    def _tests(self, split: Split) -> tuple[dict[int | None, Test], int | None]:
        """Each branch's test by its child, in order; and the child of the rows that pass none.
        The child None is no prediction."""
        feature, lowered, default = lower(split)
        found = self._inputs[feature.name]
        tests: dict[int | None, Test] = {}
        for test, (child, _) in lowered:
            if isinstance(test, Compare):
                tests[child] = self._cut_test(feature.name, test.cut, test.low_side)
            elif isinstance(test, Among):
                # A branch may have a test for missing and one for values. It is written once.
                values = tuple(feature.values[code] for code in test.codes)
                tests[child] = Test(found, values=values, missing=child in tests)
            else:
                tests[child] = Test(found, missing=True)
        return tests, default.child

    def _new_cut_test(self, name: str, cut: float, low_side: bool) -> Test:
        found = self._inputs[name]
        if not found.feature.is_float32:
            operator, threshold = _new(Compare, (cut, low_side)).written()
            return _new(Test, (found, operator, threshold, (), False, ""))
        # The exact cut lies halfway between two float32s, where no number is short.
        short, stays_low = shortest_threshold(cut, True)
        if low_side:
            operator, sign = "<=", "<=" if stays_low else "<"
        else:
            operator, sign = ">", ">" if stays_low else ">="
        return _new(Test, (found, operator, cut, (), False, f"{sign} {number_text(short)}"))
