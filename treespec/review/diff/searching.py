"""What the search can say of two models, of which at least one is an ensemble."""

from dataclasses import replace
from functools import cached_property
from typing import Any

from treespec.model import ClassLeaf, Model, Region
from treespec.model.outcomes import Decision
from treespec.prediction.cases import Row
from treespec.review.diff.ensembles import is_only_reordered
from treespec.review.diff.listing import distance
from treespec.review.diff.records import Diff, ScoreChange, Witness
from treespec.review.examples import Example
from treespec.review.examples.made_up import usual_inputs
from treespec.search import Budget, Found, Question, find
from treespec.search.comparisons import Pairing
from treespec.search.versions import Versions

_N_PROBES = 100
# Fractions of the budget: for the largest change, and for rows that the order of a sum decides.
_LARGEST_FRACTION, _ORDER_FRACTION = 1 / 20, 1 / 200
# Laying the models out takes about this much work for each node.
_WORK_PER_NODE = 20


class EnsembleSearch:
    """Adds the search's answers to a diff.

    Args:
        reordered: The new model. If changes that come only from the order of a sum do not count,
            its trees are in the old order.
    """

    def __init__(self, diff: Diff, pairing: Pairing, reordered: Model, effort: float) -> None:
        self._reordered = reordered
        self._diff, self._pairing, self._effort = diff, pairing, effort
        self._old, self._new, self._features = diff.old, diff.new, [*diff.features.values()]
        self._is_regression = diff.old.classes is None and diff.new.classes is None

    def completed(self, is_brief: bool) -> Diff:
        """The diff with its verdict and a witness; unless ``is_brief``, also with what moves."""
        diff = self._diff
        n_nodes = sum(tree.n_nodes for model in (diff.old, diff.new) for tree in model.trees)
        can_search = self._budget().left > n_nodes * _WORK_PER_NODE
        if witness := self._witness_at_hand():
            diff = replace(diff, equivalent=False, witness=witness)
        else:
            diff = self._searched(diff, can_search)
        if is_brief or not can_search:
            return diff
        diff = replace(diff, largest=self._largest())
        if diff.tolerance and diff.old.classes is not None and diff.old.classes == diff.new.classes:
            found, is_complete = find(
                self._versions.probability_shifts(diff.tolerance), self._budget()
            )
            shift = found and self._witness(self._example(found), is_shift=True)
            diff = replace(diff, shift=shift, shifts_are_within=not found and (is_complete or None))
        return diff

    @cached_property
    def _versions(self) -> Versions:
        return Versions(self._old, self._new, self._features, self._pairing)

    def _budget(self, fraction: float = 1.0) -> Budget:
        return Budget.for_effort(self._effort * fraction)

    def _differ(self, old: Decision, new: Decision) -> bool:
        return distance(old, new, self._is_regression) > self._diff.tolerance

    def _witness_at_hand(self) -> Witness | None:
        """A changed row of the data or, without data, one of a few made-up rows. After a
        retraining there nearly always is one, and no search has to start."""
        impact, examples = self._diff.impact, self._diff.examples
        if examples.real is None:
            rows = map(Example, examples.made_up.random_rows(self._features, _N_PROBES))
            return next(filter(self._is_change, map(self._witness, rows)), None)
        if not (impact and impact.changed):
            return None
        anything = map(Region().on, self._features)
        return self._witness(examples.real.moved(impact.changed[0].row - 1, anything))

    def _is_change(self, witness: Witness) -> bool:
        return self._differ(witness.old, witness.new) and self._differ(
            witness.old, self._reordered.scorer.effect(witness.row)[0]
        )

    def _searched(self, diff: Diff, can_search: bool) -> Diff:
        """Search for a row whose decision changes.

        Trees in another order can round their sum differently. Proving that no row lies that close
        to a tie is usually too hard, so that is a second question, with a small budget.
        """
        is_reordered = is_only_reordered(diff.old, diff.new, diff.trees)
        if not can_search:
            equivalent = True if is_reordered and not diff.tolerance else None
            return replace(diff, equivalent=equivalent, is_up_to_rounding=bool(equivalent))
        versions = self._versions

        def changes(allows_for_order: bool) -> Question:
            return versions.decision_changes(self._differ, diff.tolerance, allows_for_order)

        found, is_complete = None, True
        if not is_reordered or (self._is_regression and diff.tolerance):
            found, is_complete = find(changes(not versions.order_may_matter), self._budget())
        if found is None and is_complete and versions.order_may_matter:
            is_exact = False
            if self._reordered is self._new:
                found, is_exact = find(changes(True), self._budget(_ORDER_FRACTION))
            diff = replace(diff, is_up_to_rounding=not is_exact)
        if found is None:
            return replace(diff, equivalent=is_complete or None)
        return replace(diff, equivalent=False, witness=self._witness(self._example(found)))

    def _example(self, found: Found) -> Example:
        return self._diff.examples.of_answer(found, self._features, self._budget())

    def _witness(self, example: Example, is_shift: bool = False) -> Witness:
        old, new = (_result(m, example.row, is_shift) for m in (self._old, self._new))
        return Witness(example.row, old, new, example.source)

    def _largest(self) -> ScoreChange | None:
        work = self._budget(_LARGEST_FRACTION).left
        if (largest := self._versions.largest_change(work)) is None:
            return None
        ceiling, usual_only = largest.ceiling, False
        usual = Region(map(usual_inputs, self._features))
        if largest.found.region.intersect(usual) is None:
            among_usual = self._versions.largest_change(work, within=usual)
            if among_usual is not None and among_usual.old != among_usual.new:
                largest, usual_only = among_usual, True
        region = largest.found.region.intersect(usual) or largest.found.region
        model = self._new
        link = model.combine.link if model.combine else "identity"
        score = "prediction" if model.classes is None else "probability"
        if link != "identity" or (model.combine and model.combine.calibration):
            score = "raw score"
        label = model.classes[largest.output - model.outputs.width] if model.classes else None
        row = self._diff.examples.of_region(region, self._features).row
        if score == "probability" and all(
            m.outputs.leaf_type is ClassLeaf for m in (self._old, model)
        ):
            ceiling = min(ceiling, 1.0)  # The margin for rounding may have taken it beyond.
        return ScoreChange(score, label, row, largest.old, largest.new, ceiling, usual_only)


def _result(model: Model, row: Row, is_shift: bool) -> Any:
    decision, probabilities = model.scorer.effect(row)
    return dict(zip(model.classes or (), probabilities, strict=True)) if is_shift else decision
