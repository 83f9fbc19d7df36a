"""The trees, their sums and the output stage as SQL expressions. No prediction is NULL."""

from collections.abc import Mapping, Sequence
from functools import partial

from treespec.codegen.expressions import Expressions
from treespec.codegen.nodes import LeafOutcome
from treespec.codegen.output_stage import (
    Piece,
    filled,
    log_odds_ends,
    logit_of,
    near_threshold,
    pieces,
)
from treespec.codegen.program import Program
from treespec.codegen.sql.comments import LeafComments, leaf_numbering
from treespec.codegen.sql.inputs import Inputs
from treespec.codegen.sql.spelling import Spelling, indented
from treespec.model import Model, Tree, Value
from treespec.model.calibration import Calibration, PiecewiseCalibration, SigmoidCalibration
from treespec.model.guards import GUARD

_LONGEST_CHAIN = 50  # Of additions, in a dialect that has another way to add.


class Results:
    """Throughout, ``raws`` are the raw scores' expressions, one for each of the model's outputs.

    Args:
        unguarded: The model as the spec has it, by which leaves are numbered.
        is_bare: Whether the output stage is written round the trees, and not in later stages.
        comments: Whether a single tree's leaves get comments.
    """

    def __init__(
        self,
        program: Program,
        spelling: Spelling,
        inputs: Inputs,
        unguarded: Model,
        *,
        is_bare: bool,
        comments: bool,
    ) -> None:
        self._program, self._model, self._stage = program, program.model, program.output_stage
        self._spelling, self._arithmetic = spelling, spelling.arithmetic
        dialect = spelling.dialect
        negation = filled(dialect.negation, x="%s", true=dialect.true)
        nesting = dialect.nesting
        if is_bare and self._model.combine:
            nesting = dialect.bare_nesting or nesting
        self._cases = Expressions(program, inputs.test, inputs.comment, nesting, negation=negation)
        self._unguarded = unguarded
        self._leaf_comment = LeafComments(unguarded) if comments else None
        self._classes = self._model.classes or ()
        self._labels_are_floats = program.label_kind == "number"

    def label(self, value: Value) -> str:
        if self._labels_are_floats:
            return self._spelling.constant(float(value))
        dialect, literal = self._spelling.dialect, self._spelling.literal(value)
        if isinstance(value, str) and dialect.unusual_text and dialect.unusual_text(value):
            return filled(dialect.unusual_label, x=literal)
        return literal

    def leaf_prediction(self) -> str:
        """A single tree's class or number."""
        value = self._label_of if self._classes else self._number_of
        return self._cases(self._model.tree, value, self._leaf_comment)

    def admitted(self) -> str:
        """NULL for a row that a feature's own limits turn away, and otherwise 1."""
        return self._cases(self._model.trees[0], lambda it: "NULL" if it.node == GUARD else "1")

    def leaf_numbers(self, admitted: str | None) -> list[str]:
        """For each tree, the row's leaf as ``Model.apply`` numbers it, or NULL for none.

        Only the first tree holds the features' limits. The others take them from ``admitted``.
        """
        first, *later = (
            self._cases(tree, partial(_leaf_number, leaf_numbering(own)))
            for tree, own in zip(self._model.trees, self._unguarded.trees, strict=True)
        )
        if admitted:
            later = [f"CASE WHEN {admitted} = 1 THEN {leaf} END" for leaf in later]
        return [first, *later]

    def leaf_values(self, tree: Tree) -> list[str]:
        """What the tree adds to each score that it feeds. In a single tree, these are the
        probabilities."""
        width = self._model.outputs.width if tree.output is None else 1

        def values(outcome: LeafOutcome) -> list[str]:
            return list(map(self._spelling.constant, outcome.numbers)) or ["NULL"] * width

        null = self._spelling.dialect.null_number
        return [null if found == "NULL" else found for found in self._cases.each(tree, values)]

    def total(self, start: str, terms: Sequence[str]) -> str:
        """``start`` plus the terms, added in order."""
        form = self._spelling.dialect.long_sum
        if form and len(terms) > _LONGEST_CHAIN:
            return filled(form, start=start, terms=indented(",\n".join(terms)))
        return "\n+ ".join([start, *map(indented, terms)])

    def with_bonus(self, terms: list[str], first_tree: int, earlier: str) -> list[str]:
        """One class's terms, and under ``ties: earliest`` one more for its first vote's bonus.

        Args:
            terms: The class's votes from a run of trees, which starts at ``first_tree``.
            earlier: Its score from the trees before those.
        """
        constant, bonuses = self._spelling.constant, self._stage.bonuses[first_tree:]
        if not bonuses:
            return terms
        whens = [f"WHEN {earlier} > 0 THEN {constant(0)}"] if first_tree else []
        for term, bonus in zip(terms, bonuses, strict=False):
            whens.append(f"WHEN {indented(term)} > 0 THEN {constant(bonus)}")
        return [*terms, _case("CASE", [*whens, f"ELSE {constant(0)}"])]

    def raw(self, total: str, slot: int) -> str:
        raw = self._stage.divided(total, slot)
        return f"({raw})" if slot in self._stage.divisors and self._stage.scale != 1 else raw

    def linked(self, raw: str) -> str:
        return self._stage.linked(raw, self._arithmetic)

    def power(self, raws: list[str], slot: int) -> str:
        """The numerator of softmax."""
        top = self._spelling.greatest(raws)
        exponent = self._stage.softmax_exponent(raws[slot], top, self._arithmetic)
        return self._arithmetic.apply("exp", exponent)

    def calibrated(self, calibration: Calibration, score: str) -> str:
        """The second class's probability, from what the link gives it."""
        if isinstance(calibration, SigmoidCalibration):
            logit = logit_of(calibration, score, self._arithmetic)
            sigmoid = self._arithmetic.apply("sigmoid", f"({logit})")
            if not (found := log_odds_ends(calibration, score, self._arithmetic)):
                return sigmoid
            found.append(Piece(f"{score} IS NOT NULL", sigmoid))
        else:
            found = pieces(calibration, score, self._arithmetic)
        return _case("CASE", [f"WHEN {test} THEN {probability}" for test, probability in found])

    def prediction(self, raws: list[str], calibrated: str | None = None) -> str:
        """An ensemble's number or class. ``calibrated`` is the second class's probability, if a
        stage has worked it out."""
        stage = self._stage
        if stage.decision == "number":
            return self.linked(raws[0])
        if stage.decision == "cutoff":
            compared = calibrated or self._compared(raws[-1])
            return self._second_if(stage.second_wins(compared, self._spelling.number(stage.cutoff)))
        if len(raws) == 2:
            return self._second_if(stage.second_wins(raws[1], raws[0]))
        whens = [
            f"WHEN {raw} THEN {self.label(label)}"
            for raw, label in zip(raws, self._classes, strict=True)
        ]
        if stage.ties == "last":
            whens.reverse()
        return self._if_decided(_case(f"CASE {self._spelling.greatest(raws)}", whens), raws)

    def probabilities(
        self, raws: list[str], powers: list[str], calibrated: str | None
    ) -> list[str]:
        """An ensemble's probabilities. ``powers`` are softmax's numerators, if that is the link."""
        if self._stage.probabilities == "pair":
            second = calibrated or self.linked(raws[0])
            return [f"1 - {second}", second]
        if self._stage.probabilities == "softmax":
            return [f"{power} / ({' + '.join(powers)})" for power in powers]
        return [self._if_decided(self.linked(raw), raws) for raw in raws]

    def _compared(self, raw: str) -> str:
        """What meets the cutoff, in one expression."""
        calibration = self._stage.calibration
        if calibration is None:
            return raw
        if isinstance(calibration, PiecewiseCalibration):
            # Each piece repeats all the trees, so only those that bear on the class are written.
            calibration = near_threshold(calibration, self._stage.cutoff)
        return self.calibrated(calibration, f"({self.linked(raw)})")

    def _label_of(self, outcome: LeafOutcome) -> str:
        return "NULL" if outcome.label is None else self.label(outcome.label)

    def _number_of(self, outcome: LeafOutcome) -> str:
        return self._spelling.constant(outcome.numbers[0]) if outcome.numbers else "NULL"

    def _second_if(self, test: str) -> str:
        first, second = map(self.label, self._classes)
        return self._spelling.either(test, second, first)

    def _if_decided(self, value: str, raws: list[str]) -> str:
        """A row that one class's trees give no prediction has none at all."""
        if self._model.outputs.has_class_trees and self._program.can_abstain:
            return f"CASE WHEN {' + '.join(raws)} IS NOT NULL THEN {value} END"
        return value


def _leaf_number(numbering: Mapping[int | None, int], outcome: LeafOutcome) -> str:
    return str(numbering.get(outcome.node, "NULL"))


def _case(opening: str, whens: list[str]) -> str:
    return "\n  ".join([opening, *whens]) + "\nEND"
