"""A PMML TreeModel -> a tree.

A PMML node takes its first child whose predicate is true, and a predicate may be true, false or
unknown. Each simple predicate becomes one split, which leads on to whatever is asked next.
"""

from collections.abc import Callable, Hashable
from typing import NamedTuple, TypeAlias
from xml.etree.ElementTree import Element

from treespec.errors import brief
from treespec.importers.builder import LEFT, RIGHT, Ways, build_tree
from treespec.importers.columns import Categories
from treespec.importers.errors import SourceError, unsupported
from treespec.importers.sources.pmml.document import child, literals
from treespec.importers.sources.pmml.fields import ORDERINGS, Fields
from treespec.model import Condition, Leaf, Tree, Value
from treespec.model.conditions import anything
from treespec.model.floats import INF
from treespec.model.leaves import NoPrediction
from treespec.model.reshape import Expansion

_PREDICATES = ("True", "False", "SimplePredicate", "SimpleSetPredicate", "CompoundPredicate")
_STRATEGIES = ("none", "lastPrediction", "nullPrediction", "defaultChild")
_UNKNOWN = 2
_STAND_IN = "no branch in the source; predicts as the node above"


class _Visit(NamedTuple):
    """At ``node``, about to try its child at ``position``."""

    node: Element
    position: int = 0


class _Stop(NamedTuple):
    """The walk ends at ``node``, with its prediction or with none."""

    node: Element
    predicts: bool


class _Ask(NamedTuple):
    """Goes on by a predicate's answer. For a compound one, ``done`` parts are behind it."""

    predicate: Element
    if_true: "_Step"
    if_false: "_Step"
    if_unknown: "_Step"
    done: int = 0


class _Fork(NamedTuple):
    ways: Ways
    sides: tuple["_Step", "_Step", "_Step"]


_Step: TypeAlias = _Visit | _Stop | _Ask | _Fork


def read_tree(
    model: Element,
    fields: Fields,
    leaf_of: Callable[[Element], Leaf | None],
    output: Value | None = None,
) -> Tree:
    strategy = model.get("missingValueStrategy", "none")
    if strategy not in _STRATEGIES:
        raise unsupported(
            f"the missingValueStrategy {brief(strategy)}, which blends several leaves",
            "Export the model with lastPrediction or defaultChild.",
        )
    keeps_last = model.get("noTrueChildStrategy") == "returnLastPrediction"
    children = {node: node.findall("Node") for node in model.iter("Node")}

    def visit(node: Element, position: int) -> _Step:
        if position == len(children[node]):
            return _Stop(node, keeps_last or not position)
        onward = _Visit(node, position + 1)
        if_unknown: _Step = onward
        if strategy == "defaultChild":
            named = (c for c in children[node] if c.get("id") == node.get("defaultChild", ""))
            if_unknown = next(map(_Visit, named), _Stop(node, False))
        elif strategy != "none":
            if_unknown = _Stop(node, strategy == "lastPrediction")
        tried = children[node][position]
        return _Ask(_predicate(tried), _Visit(tried), onward, if_unknown)

    def follow(step: _Step) -> tuple[Hashable, _Stop | _Fork]:
        """What a step comes to, and a key that steps with the same future share."""
        key: Hashable = id(step)
        while isinstance(step, _Visit | _Ask):
            key = step if isinstance(step, _Visit) else key
            step = visit(*step) if isinstance(step, _Visit) else _asked(step, fields)
        return ("stop", step) if isinstance(step, _Stop) else key, step

    def expand(end: _Stop | _Fork) -> Expansion[_Stop | _Fork]:
        if isinstance(end, _Fork):
            return _branches(end, follow)
        if (leaf := leaf_of(end.node)) is not None and end.predicts:
            return leaf
        return NoPrediction()

    root = child(model, "Node")
    start: _Step = _Ask(_predicate(root), _Visit(root), _Stop(root, False), _Stop(root, False))
    return build_tree(follow(start)[1], expand, len(children), output)


def _branches(
    fork: _Fork, follow: Callable[[_Step], tuple[Hashable, _Stop | _Fork]]
) -> list[tuple[Condition, _Stop | _Fork]]:
    """One split for a run of tests on one feature. Values that end up at the same place share a
    branch, or else its subtree would be there twice."""
    feature = fork.ways[0][0].feature
    # Each entry holds on to its step, which keeps a key that is an id from being used again.
    groups: dict[Hashable, tuple[_Step, _Stop | _Fork, list[Condition]]] = {}
    pending: list[tuple[Condition, _Step]] = [(anything(feature), fork)]
    while pending:
        condition, step = pending.pop()
        key, end = follow(step)
        if isinstance(end, _Fork) and end.ways[0][0].feature is feature:
            narrowed = ((condition.intersect(way), end.sides[side]) for way, side in end.ways[::-1])
            pending += [way for way in narrowed if way[0].takes_values or way[0].missing]
            continue
        pieces = groups.setdefault(key, (step, end, []))[2]
        joined = pieces[-1].join(condition) if pieces else None
        pieces[len(pieces) - (joined is not None) :] = [joined or condition]
    return [(piece, end) for _, end, pieces in groups.values() for piece in pieces]


def _predicate(node: Element) -> Element:
    if (found := next((part for part in node if part.tag in _PREDICATES), None)) is None:
        raise SourceError(f"Node {brief(node.get('id'))} has no predicate. Export the model again.")
    return found


def _asked(ask: _Ask, fields: Fields) -> _Step:
    predicate, if_true, if_false, if_unknown, _ = ask
    if predicate.tag in ("True", "False"):
        return if_true if predicate.tag == "True" else if_false
    if predicate.tag == "CompoundPredicate":
        return _next_part(ask)
    name = predicate.attrib["field"]
    index, builder = fields.index[name], fields.builder
    operator = predicate.get("operator") or predicate.attrib["booleanOperator"]
    if operator in ("greaterThan", "greaterOrEqual", "notEqual", "isNotIn", "isMissing"):
        if_true, if_false = if_false, if_true
    sides = (if_true, if_false, if_unknown)
    values = [fields.literal(name, text) for text in literals(predicate)]
    is_category = isinstance(fields.columns[index], Categories)
    if operator in ("isMissing", "isNotMissing"):
        present = builder.among(index, (), RIGHT, RIGHT) if is_category else None
        return _Fork(present or builder.cut(index, INF, True, RIGHT), sides)
    if operator in ORDERINGS:
        inclusive = operator in ("lessOrEqual", "greaterThan")
        return _Fork(builder.cut(index, values[0], inclusive, _UNKNOWN), sides)
    if operator not in ("equal", "notEqual", "isIn", "isNotIn"):
        raise unsupported(f"the operator {brief(operator)}", "Export the model again.")
    if is_category:
        return _Fork(builder.among(index, set(values), LEFT, _UNKNOWN), sides)
    # A number equals a value where it is not below it and not above it.
    step = if_false
    for value in sorted(values, reverse=True):
        step = _Fork(builder.cut(index, value, True, _UNKNOWN), (if_true, step, if_unknown))
        step = _Fork(builder.cut(index, value, False, _UNKNOWN), (if_false, step, if_unknown))
    return step


def _next_part(ask: _Ask) -> _Step:
    compound, if_true, if_false, if_unknown, done = ask
    operator = compound.attrib["booleanOperator"]
    if done == len(compound):
        return {"and": if_true, "or": if_false, "xor": if_false, "surrogate": if_unknown}[operator]

    def rest(true: _Step = if_true, false: _Step = if_false) -> _Ask:
        return _Ask(compound, true, false, if_unknown, done + 1)

    if compound[done].tag not in _PREDICATES:
        return rest()
    outcomes: dict[str, tuple[_Step, _Step, _Step]] = {
        "and": (rest(), if_false, rest(true=if_unknown)),
        "or": (if_true, rest(), rest(false=if_unknown)),
        "xor": (rest(if_false, if_true), rest(), if_unknown),
        "surrogate": (if_true, if_false, rest()),
    }
    return _Ask(compound[done], *outcomes[operator])
