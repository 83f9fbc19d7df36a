"""Reading a TreeModel.

A PMML node takes its first child whose predicate is true, and a predicate may be true, false or
unknown. Each simple predicate becomes one split, which leads on to whatever is evaluated next. A
test of an invalid value fails the row, so a value is invalid only where the row's path reads it.
"""

from collections.abc import Callable, Hashable, Sequence
from enum import Enum
from typing import NamedTuple, TypeAlias
from xml.etree.ElementTree import Element, SubElement

from treespec.importers.builder import SourceBranches, build_tree
from treespec.importers.errors import SourceError
from treespec.importers.sources.pmml.document import child
from treespec.importers.sources.pmml.fields import Fields, tests_in
from treespec.importers.sources.pmml.scopes import Scope, predicate_of
from treespec.model import Condition, Leaf, Membership, NoPrediction, Tree, Value, ValueLeaf
from treespec.model.conditions import anything
from treespec.model.reshape import Expansion


class _NoNode(Enum):
    """The results of a walk that reaches no node. A Target's default stands in for NULL alone."""

    NULL = "the tree has no result"
    FAILURE = "the row is an error"


class _Visit(NamedTuple):
    """At ``node``, about to try its child at ``position``."""

    node: Element
    position: int = 0


class _Evaluate(NamedTuple):
    """About to evaluate a predicate, whose answer picks the next step. Of a compound one, ``done``
    parts have been evaluated."""

    predicate: Element
    if_true: "_Step"
    if_false: "_Step"
    if_unknown: "_Step"
    done: int = 0


class _Test(NamedTuple):
    """``answers`` pairs conditions with positions in ``steps``."""

    answers: SourceBranches
    steps: tuple["_Step", "_Step", "_Step", "_Step"]


# An Element is the Node whose prediction the row gets.
_Outcome: TypeAlias = Element | _NoNode | _Test
_Step: TypeAlias = _Visit | _Evaluate | _Outcome


def read_tree(
    scope: Scope,
    fields: Fields,
    leaf_of: Callable[[Element], Leaf],
    null_leaf: Callable[[], Leaf] | None,
    output: Value | None = None,
) -> Tree:
    """``leaf_of`` gives the leaf of a Node with a score. ``null_leaf`` gives that of rows for
    which the tree has no result, and is None if they just get no prediction."""
    return _read(scope.model, scope, fields, leaf_of, null_leaf, output)


def selected(
    scope: Scope,
    fields: Fields,
    choices: Sequence[tuple[Element, Tree]],
    otherwise: Callable[[], Leaf] | None,
) -> Tree:
    """The tree that sends a row on into the first of the ``choices`` whose predicate is true.

    The predicates are those of the Segments of ``scope``. ``otherwise`` is as ``null_leaf``.
    """
    selector = Element("TreeModel")
    root = SubElement(selector, "Node")
    SubElement(root, "True")
    for position, (predicate, _) in enumerate(choices):
        SubElement(root, "Node", score=str(position)).append(predicate)

    def marker(node: Element) -> Leaf:
        return ValueLeaf(0, note=node.attrib["score"])

    top = _read(selector, scope, fields, marker, otherwise, None)
    subtrees = {str(position): tree for position, (_, tree) in enumerate(choices)}

    def expand(node: tuple[Tree, int]) -> Expansion[tuple[Tree, int]]:
        tree, index = node
        if tree is top and tree.is_leaf(index) and tree.leaf(index).note in subtrees:
            tree, index = subtrees[str(tree.leaf(index).note)], 0
        if tree.is_leaf(index):
            return tree.leaf(index)
        return [(tree.condition(below), (tree, below)) for below in tree.children(index)]

    size = top.n_nodes + sum(tree.n_nodes for tree in subtrees.values())
    return build_tree((top, 0), expand, size, choices[0][1].output)


def _read(
    model: Element,
    scope: Scope,
    fields: Fields,
    leaf_of: Callable[[Element], Leaf],
    null_leaf: Callable[[], Leaf] | None,
    output: Value | None,
) -> Tree:
    walk = _Walk(model, scope, fields, _NoNode.NULL if null_leaf else _NoNode.FAILURE)

    def expand(outcome: _Outcome) -> Expansion[_Outcome]:
        if isinstance(outcome, _Test):
            return _without_implied_branches(walk.branches(outcome))
        if isinstance(outcome, Element):
            return leaf_of(outcome)
        if outcome is _NoNode.NULL and null_leaf:
            return null_leaf()
        return NoPrediction()

    return build_tree(walk.start(), expand, len(walk.children), output)


class _Walk:
    """PMML's walk through one TreeModel, for all rows at once."""

    def __init__(self, model: Element, scope: Scope, fields: Fields, null: _NoNode) -> None:
        self.model, self.scope, self.fields, self.null = model, scope, fields, null
        self.strategy = model.get("missingValueStrategy", "none")
        self.keeps_last = model.get("noTrueChildStrategy") == "returnLastPrediction"
        self.children = {node: node.findall("Node") for node in model.iter("Node")}
        self._can_fail: dict[Element, bool] = {}

    def start(self) -> _Outcome:
        root = child(self.model, "Node")
        return self._follow(_Evaluate(predicate_of(root), _Visit(root), self.null, self.null))[1]

    def branches(self, test: _Test) -> list[tuple[Condition, _Outcome]]:
        """One split for a run of tests on one feature. Values that end up at the same node share
        a branch, or else its subtree would be there twice."""
        feature = test.answers[0][0].feature
        # Each entry holds on to its step, which keeps a key that is an id from being used again.
        groups: dict[Hashable, tuple[_Step, _Outcome, list[Condition]]] = {}
        pending: list[tuple[Condition, _Step]] = [(anything(feature), test)]
        while pending:
            condition, step = pending.pop()
            key, outcome = self._follow(step)
            if isinstance(outcome, _Test) and outcome.answers[0][0].feature is feature:
                for part, answer in reversed(outcome.answers):
                    narrowed = condition.intersect(part)
                    if narrowed.takes_values or narrowed.missing:
                        pending.append((narrowed, outcome.steps[answer]))
                continue
            pieces = groups.setdefault(key, (step, outcome, []))[2]
            if pieces and (joined := pieces[-1].join(condition)) is not None:
                pieces[-1] = joined
            else:
                pieces.append(condition)
        return [(piece, outcome) for _, outcome, pieces in groups.values() for piece in pieces]

    def _follow(self, step: _Step) -> tuple[Hashable, _Outcome]:
        """What a step comes to, and a key that steps with the same future share."""
        key: Hashable = id(step)
        while True:
            if isinstance(step, _Visit):
                key, step = step, self._visit(*step)
            elif isinstance(step, _Evaluate):
                step = self._evaluate(step)
            else:
                return key if isinstance(step, _Test) else step, step

    def _visit(self, node: Element, position: int) -> _Step:
        children = self.children[node]
        if not children:
            return _prediction(node)
        if position == len(children):
            return node if self.keeps_last and "score" in node.attrib else self.null
        onward = _Visit(node, position + 1)
        if_unknown: _Step = onward
        if self.strategy == "defaultChild":
            named = (c for c in children if c.get("id") == node.get("defaultChild", ""))
            if_unknown = next(map(_Visit, named), _NoNode.FAILURE)
        elif self.strategy == "lastPrediction":
            if_unknown = _prediction(node)
        elif self.strategy == "nullPrediction":
            if_unknown = self.null
        tried = children[position]
        return _Evaluate(predicate_of(tried), _Visit(tried), onward, if_unknown)

    def _evaluate(self, step: _Evaluate) -> _Step:
        predicate, if_true, if_false, if_unknown, _ = step
        if predicate.tag in ("True", "False"):
            return if_true if predicate.tag == "True" else if_false
        if predicate.tag == "CompoundPredicate":
            return self._next_part(step)
        answers = self.fields.answers(self.scope, predicate)
        return _Test(answers, (if_true, if_false, if_unknown, _NoNode.FAILURE))

    def _next_part(self, step: _Evaluate) -> _Step:
        compound, if_true, if_false, if_unknown, done = step
        operator = compound.attrib["booleanOperator"]
        if done == len(compound):
            return {"and": if_true, "surrogate": if_unknown}.get(operator, if_false)

        def rest(true: _Step = if_true, false: _Step = if_false) -> _Evaluate:
            return _Evaluate(compound, true, false, if_unknown, done + 1)

        def settled(answer: _Step) -> _Step:
            """The answer is known, but the other parts are still read, and may fail the row."""
            if not self._may_fail(compound):
                return answer
            return _Evaluate(compound, answer, answer, answer, done + 1)

        if operator == "and":
            return _Evaluate(compound[done], rest(), settled(if_false), rest(true=if_unknown))
        if operator == "or":
            return _Evaluate(compound[done], settled(if_true), rest(), rest(false=if_unknown))
        if operator == "xor":
            return _Evaluate(compound[done], rest(if_false, if_true), rest(), settled(if_unknown))
        return _Evaluate(compound[done], if_true, if_false, rest())

    def _may_fail(self, compound: Element) -> bool:
        if compound not in self._can_fail:
            tests = tests_in(compound)
            self._can_fail[compound] = any(self.fields.can_fail(self.scope, t) for t in tests)
        return self._can_fail[compound]


def _prediction(node: Element) -> Element | _NoNode:
    if "score" in node.attrib:
        return node
    if node.find("ScoreDistribution") is not None:
        raise SourceError("a Node has a ScoreDistribution but no score. Give it its score.")
    return _NoNode.FAILURE


def _without_implied_branches(branches: list[tuple[Condition, _Outcome]]) -> Expansion[_Outcome]:
    """A split without a branch for missing values gives them no prediction, and unlisted values
    follow them. So a branch that only says that is left out."""
    if all(outcome is _NoNode.FAILURE for _, outcome in branches):
        return NoPrediction()
    kept = []
    for condition, outcome in branches:
        if outcome is _NoNode.FAILURE and condition.missing:
            if isinstance(condition, Membership):
                condition = condition._replace(unlisted=False)
            condition = condition.with_missing(False)
        if condition.takes_values or condition.missing:
            kept.append((condition, outcome))
    return kept
