"""A model as templates see it: named inputs, and trees of yes-or-no tests."""

from collections.abc import Callable, Sequence
from functools import cache, cached_property, lru_cache, partial
from typing import TYPE_CHECKING, TypeVar, cast

from treespec.codegen.input_columns import LARGEST_WHOLE_DOUBLE, check_whole_numbers
from treespec.codegen.names import Names
from treespec.codegen.nodes import (
    Input,
    LeafOutcome,
    LoweredSplit,
    LoweredTree,
    Result,
    Test,
    Tests,
)
from treespec.codegen.output_stage import OutputStage
from treespec.errors import OptionError
from treespec.model import (
    ClassLeaf,
    Combine,
    Interval,
    Leaf,
    Model,
    Split,
    Tree,
    Value,
)
from treespec.model.bulk import suits_arrays
from treespec.model.features import kind_of
from treespec.model.floats import number_text, shortest_threshold
from treespec.model.lowering import Among, Compare, lower
from treespec.model.traversal import splits_without_missing

if TYPE_CHECKING:
    from treespec.codegen.lowering_arrays import ArrayLowering

# Makes a named tuple in half the time that calling its class takes.
_new = tuple.__new__
# Boosted trees repeat their cuts, and forests their leaves. This many of each are remembered.
CACHE_SIZE = 1 << 16
# Below this, numpy's cost for each call outweighs what it saves on a tree.
_FEWEST_NODES_FOR_ARRAYS = 300

Built = TypeVar("Built")


class Program:
    """What every language needs to know of a model.

    Args:
        names: The scope that gives the inputs their identifiers.
        largest_whole: The largest whole number that the language holds exactly. A model with a
            larger class or category is refused.
        numbered: Whether each outcome gets its ``node`` in the spec's own tree, or GUARD.
        calibrates: Whether the template applies a calibration. If not, writing the trees of a
            calibrated model is refused, as its predictions would be wrong.
        orders_votes: The same for ``ties: earliest``.
    """

    def __init__(
        self,
        model: Model,
        names: Names,
        largest_whole: float = LARGEST_WHOLE_DOUBLE,
        numbered: bool = False,
        calibrates: bool = False,
        orders_votes: bool = False,
    ) -> None:
        self.model, self.output_stage = model.guarded, OutputStage(model)
        self._numbered, self._calibrates = numbered, calibrates
        self._orders_votes = orders_votes
        self._guarded_tree = None if model.guarded is model else model.guarded.trees[0]
        self._cut_test = lru_cache(CACHE_SIZE)(self._new_cut_test)
        self._outcome_maker = cache(self._new_outcome_maker)
        features = model.used_features
        identifiers = names.take_all([feature.name for feature in features], fallback="feature")
        self.inputs = [Input(*pair) for pair in zip(features, identifiers, strict=True)]
        self.with_missing_range = [found for found in self.inputs if found.feature.missing_span]
        self.combine = model.combine or Combine("sum")
        self.base = self.combine.base or (0.0,) * model.outputs.width
        self.is_binary_score = model.outputs.is_binary_score
        has_class_scores = model.combine is not None and not self.is_binary_score
        self.scored_classes = (model.classes or ()) if has_class_scores else ()
        self._inputs = {found.feature.name: found for found in self.inputs}
        check_whole_numbers(model, features, largest_whole)

    @property
    def label_kind(self) -> str:
        """What a prediction is: "text", "boolean", "whole" or "number"."""
        classes = self.model.classes or (0.0,)
        return "whole" if all(type(label) is int for label in classes) else kind_of(classes[0])

    @cached_property
    def has_no_prediction_leaves(self) -> bool:
        """Whether a leaf, or a feature's guard, denies its rows a prediction."""
        return any(tree.has_null_leaves for tree in self.model.trees)

    @cached_property
    def can_abstain(self) -> bool:
        """Whether some row gets no prediction."""
        if self.has_no_prediction_leaves:
            return True
        return any(map(splits_without_missing, self.model.trees))

    @cached_property
    def tested_values(self) -> dict[str, list[Value]]:
        """By an input's identifier, the values that its tests name."""
        named: dict[str, set[Value]] = {found.name: set() for found in self.inputs}
        for tree in self.model.trees:
            tests = self.lowered_tree(tree).tests
            for found, values in zip(tests.inputs, tests.values, strict=True):
                named[found.name].update(values)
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
        end: Callable[[LeafOutcome], Built],
        fork: Callable[[Test, Built, Built], Built],
    ) -> Built:
        """Build anything from the leaves up.

        Args:
            tree: One of ``model.trees``.
            end: Builds it for a leaf's outcome.
            fork: Builds it for a test, from what has been built for the rows that pass the test
                and for those that fail it.
        """
        self._check_template()
        nothing = self._no_prediction(tree)
        outcome_of, numbers = self._outcome_maker(nothing), self._node_numbers(tree)
        built: dict[int | None, Built] = {}
        for index, node in reversed(list(enumerate(tree.nodes))):
            if not isinstance(node, Split):
                outcome = outcome_of(node)
                built[index] = end(outcome._replace(node=numbers[index]) if numbers else outcome)
                continue
            tests, default = self._lower_split(node)
            if None in tests or default is None:
                built[None] = end(nothing._replace(node=numbers[index] if numbers else None))
            rest = built.pop(default)
            for child in reversed(tests):
                rest = fork(tests[child], built.pop(child), rest)
            built[index] = rest
        return built[0]

    def lowered_tree(self, tree: Tree) -> LoweredTree:
        """One of ``model.trees`` as flat lists, with its tests in the order of ``fold``."""
        is_single = self.model.combine is None and tree is self.model.tree
        return self._single_tree if is_single else self._lower(tree)

    @cached_property
    def _single_tree(self) -> LoweredTree:
        """Kept, since a query writes it again for its probabilities and its leaves."""
        return self._lower(self.model.tree)

    def _lower(self, tree: Tree) -> LoweredTree:
        self._check_template()
        arrays = None if self._numbered or tree.has_notes else self._arrays_for(tree)
        nothing = self._no_prediction(tree)
        if arrays and (lowered := arrays.lowered_tree(tree, nothing, self._outcome_maker(nothing))):
            return lowered
        outcomes: list[LeafOutcome] = []
        tests: list[Test] = []
        sides: list[int] = []

        def add_leaf(outcome: LeafOutcome) -> int:
            outcomes.append(outcome)
            return len(outcomes) - 1

        def add_test(test: Test, passed: int, failed: int) -> int:
            tests.append(test)
            sides.extend((passed, failed))
            return -len(tests)  # Its number has to wait until the outcomes have been counted.

        self.fold(tree, add_leaf, add_test)
        nodes = [side if side >= 0 else len(outcomes) - 1 - side for side in sides]
        return LoweredTree(outcomes, Tests.of(tests), passed=nodes[::2], failed=nodes[1::2])

    def _check_template(self) -> None:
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

    def _no_prediction(self, tree: Tree) -> LeafOutcome:
        return LeafOutcome(self.result_of(tree), self.model.outputs.first_output(tree.output))

    def _arrays_for(self, tree: Tree) -> "ArrayLowering | None":
        return self._arrays if tree.n_nodes >= _FEWEST_NODES_FOR_ARRAYS else None

    @cached_property
    def _arrays(self) -> "ArrayLowering | None":
        if not suits_arrays(sum(tree.n_nodes for tree in self.model.trees)):
            return None
        from treespec.codegen.lowering_arrays import ArrayLowering

        return ArrayLowering(self.inputs, self._lower_split)

    def _new_outcome_maker(self, nothing: LeafOutcome) -> Callable[[Leaf], LeafOutcome]:
        outcome_of = partial(self._outcome, nothing)
        if self.model.outputs.leaf_type is ClassLeaf:  # Counts repeat, where numbers seldom do.
            return lru_cache(CACHE_SIZE)(outcome_of)
        return outcome_of

    def _node_numbers(self, tree: Tree) -> Sequence[int] | None:
        if not self._numbered:
            return None
        if tree is self._guarded_tree:
            return cast(Sequence[int], tree.ids)
        return range(len(tree.nodes))

    def _outcome(self, nothing: LeafOutcome, leaf: Leaf) -> LeafOutcome:
        result, first = nothing.result, nothing.first
        numbers = tuple(map(float, self.model.outputs.scores(leaf)))
        label = leaf.predict if result == "class" and isinstance(leaf, ClassLeaf) else None
        return _new(LeafOutcome, (result, first, numbers, label, leaf.note, None))

    def _lower_split(self, split: Split) -> LoweredSplit:
        conditions, children = split
        if len(children) == 2 and type(low := conditions[0]) is Interval:
            # Nearly every split: one cut, with missing values to one side.
            high = conditions[1]
            if high.takes_values and low.missing != high.missing:
                passed, failed = children[::-1] if low.missing else children
                return {passed: self._cut_test(low.feature.name, low.last, high.missing)}, failed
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
